"""Tells whether a file on disk has changed, for clients that watch no files and those that do."""

import time
from pathlib import Path

_SETTLING_SECONDS = 2
"""The coarsest file times. Within them, a second write may leave the first one's time."""


def stamp_of(path: Path) -> object:
    """Differs from an earlier one if the content may. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    has_settled = abs(time.time() - status.st_mtime) > _SETTLING_SECONDS
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, has_settled
