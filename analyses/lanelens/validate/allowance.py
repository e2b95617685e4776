"""Limits the CPU time of one verdict, so that a few huge functions do not hold up a whole build."""

import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_RETRY_SECONDS = 0.05
_UNINTERRUPTIBLE = ("lanelens.worker.", "importlib.", "_frozen_importlib")
"""Their state outlasts the verdict: a worker's next reply would answer the wrong question."""


class OutOfTime(BaseException):
    """No `Exception`, which would be reported as a failure of ours."""


@contextmanager
def allowance(seconds: float) -> Iterator[None]:
    """Raises `OutOfTime` in the block. Load does not count, nor does a worker's own time.

    There is no limit for 0 seconds, or where signals cannot set one.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGVTALRM, _interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, _RETRY_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _interrupt(_: int, frame: FrameType | None) -> None:
    modules = (each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame))
    if not any(name.startswith(_UNINTERRUPTIBLE) for name in modules):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        raise OutOfTime
