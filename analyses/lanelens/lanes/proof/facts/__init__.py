"""Linear arithmetic on what a path has established: counts, bounds and addresses.

A loop's side conditions are many and tiny, and must be decided between two keystrokes, so they are
decided here rather than by Z3 in the worker. Whatever is not linear is a free variable, and a
search that runs out of steps answers "it may be", so an error of omission can only lose a proof.
"""
