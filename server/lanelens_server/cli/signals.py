"""Turns the signals that end a program into an exception, so that it ends its children first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from lanelens.worker.client import end_idle_workers

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Signalled(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def endings_raised() -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, stays so."""
    has_ended = False

    def end(number: int, _: FrameType | None) -> None:
        nonlocal has_ended
        if not has_ended:  # A second one must not cut the cleaning up short.
            has_ended = True
            raise Signalled(number)

    heeded = [each for each in _ENDINGS if signal.getsignal(each) is not signal.SIG_IGN]
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {each: signal.signal(each, end) for each in heeded if is_main}
    try:
        yield
    finally:
        if has_ended:
            end_idle_workers()
        else:
            for each, handler in earlier.items():
                signal.signal(each, handler)
