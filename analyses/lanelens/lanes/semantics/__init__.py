"""What each scalar operation computes, and when it is poison or undefined (LangRef).

The prover folds constants with these definitions and the interpreter runs them, so the tests that
hold the interpreter against LLVM cover both.
"""
