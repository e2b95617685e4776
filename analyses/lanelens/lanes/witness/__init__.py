"""Looks for an input on which the two functions differ, by running both lane graphs.

The scalar function runs first and shapes the input: memory is made up as it is read, and each
object ends up just as large and as aligned as that run needs. The vector function then runs on the
same input. Wherever LLVM allows the scalar function several results, the interpreter keeps a value
that matches anything, so a difference that it reports holds for all of them.
"""
