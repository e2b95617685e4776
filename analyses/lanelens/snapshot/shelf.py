"""Keeps the few functions that the user is looking at, with what hover has worked out about them.

A function's facts are filled in as they are asked for, so one thread at a time may borrow it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from lanelens.ir.span import Span
from lanelens.snapshot.subjects import Subject

CAPACITY = 6
_MAX_CHARACTERS = 400_000


class _Entry(NamedTuple):
    subject: Subject
    lock: Lock


class Shelf:
    def __init__(self) -> None:
        self._entries: dict[Span, _Entry] = {}
        """By place in the file, the last borrowed last."""
        self._lock = Lock()

    def at(self, offset: int) -> Subject | None:
        with self._lock:
            found = (each.subject for span, each in self._entries.items() if span.touches(offset))
            return next(found, None)

    @contextmanager
    def borrowed(self, subject: Subject) -> Iterator[Subject]:
        """The same function as it was left on the shelf, or `subject` if it is new here."""
        span, entries = subject.fn.function.span.shifted(subject.start), self._entries
        with self._lock:
            entry = entries[span] = entries.pop(span, _Entry(subject, Lock()))
            while len(entries) > 1 and self._is_overfull():
                del entries[next(iter(entries))]
        with entry.lock:
            yield entry.subject

    def _is_overfull(self) -> bool:
        characters = sum(each.end - each.start for each in self._entries)
        return len(self._entries) > CAPACITY or characters > _MAX_CHARACTERS
