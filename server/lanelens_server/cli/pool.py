"""Processes that each work on one item at a time.

`concurrent.futures` fails every item when one process dies, and cannot stop work that has begun.
Here a death costs one item, and leaving the pool ends its processes, which end their own children.
"""

import contextlib
import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from threading import Thread
from typing import Any, TypeVar, cast

from lanelens_server.cli.signals import Signalled, endings_raised

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_CLEAN_UP = 10
_MAX_WAITING = 1000
"""Results that are held back behind a slow item."""


@dataclass(frozen=True, slots=True)
class Died:
    how: str


class _Member:
    def __init__(self, work: Callable[[Any], object]) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.Process(
            target=_serve, args=(work, theirs, gc.get_threshold())
        )
        self.process.start()
        theirs.close()

    def end(self) -> Died:
        self.process.terminate()
        self.process.join(_SECONDS_TO_CLEAN_UP)
        self.process.kill()
        self.process.join()
        status = self.process.exitcode or 0
        names = {-each.value: each.name for each in signal.Signals}
        return Died(names.get(status, f"exit status {status}"))


def in_order(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[Result | Died]:
    members: dict[object, _Member] = {}
    busy: dict[Any, int] = {}
    finished: dict[int, Result | Died] = {}
    started = 0
    try:
        for wanted in range(len(items)):
            while wanted not in finished:
                while len(busy) < jobs and started < min(len(items), wanted + _MAX_WAITING):
                    idle = (each for pipe, each in members.items() if pipe not in busy)
                    member = next(idle, None) or _Member(work)
                    members[member.pipe], busy[member.pipe] = member, started
                    with contextlib.suppress(OSError):  # Its death arrives as the reply.
                        member.pipe.send(items[started])
                    started += 1
                for pipe in wait(list(busy)):
                    number = busy.pop(pipe)
                    try:
                        finished[number] = cast("Connection", pipe).recv()
                    except (EOFError, OSError):
                        finished[number] = members.pop(pipe).end()
            yield finished.pop(wanted)
    finally:
        for member in members.values():
            member.process.terminate()
        for member in members.values():
            member.end()


def _serve(work: Callable[[Any], object], pipe: Connection, thresholds: tuple[int, ...]) -> None:
    gc.set_threshold(*thresholds)
    with contextlib.suppress(Signalled, EOFError, OSError), endings_raised():
        Thread(target=_follow_parent, daemon=True).start()
        while True:
            pipe.send(work(pipe.recv()))


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
