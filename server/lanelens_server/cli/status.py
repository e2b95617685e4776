"""Exit statuses."""

CLEAN = 0
FAULTY = 1
"""There is an error or a mismatch."""
BAD_INPUT = 2
"""Bad usage, or a file that cannot be read."""
INTERRUPTED = 130
