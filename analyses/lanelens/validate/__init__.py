"""Runs the user's compiler, and judges what its passes did to each function.

`commands` says what to run and `compilers` how; `changes` gets the IR around each change, which
`excerpt` cuts down to a pair and `judging` decides.
"""
