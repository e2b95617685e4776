"""Exit statuses, and the messages that explain them."""

import sys

from lanelens.core.prose import printable

CLEAN = 0
FAULTY = 1
"""There is an error or a mismatch."""
BAD_INPUT = 2
"""Bad usage, or a file that cannot be read or compiled."""
SIGNALLED = 128
"""Plus the signal's number, as a shell gives it."""


class InputError(Exception):
    """A file that cannot be read or written."""


def complain(message: str, level: str = "error") -> None:
    sys.stdout.flush()
    print(f"lanelens: {level}: {printable(message)}", file=sys.stderr)
