"""Remembers what the worker has answered, failures too: what killed it is never sent again.

A failure that was not the job's fault is remembered only until the next edit or request.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Event, Lock
from typing import Any, Generic, TypeVar

from lanelens.worker.client import Failure, Limits, call

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job(Generic[Result]):
    """A call of a top-level function that depends on its arguments alone and returns no None."""

    function: Callable[..., Result]
    arguments: tuple[Hashable, ...]
    limits: Limits = Limits()  # noqa: RUF009 - frozen.


def is_transient(result: object) -> bool:
    return isinstance(result, Failure) and result.is_transient


class JobResults:
    _CAPACITY = 512

    def __init__(self) -> None:
        self._results: OrderedDict[Job[Any], Any] = OrderedDict()
        self._lock = Lock()

    def is_done(self, job: Job[Any]) -> bool:
        return job in self._results

    def result(self, job: Job[Result]) -> Result | Failure | None:
        with self._lock:
            if job in self._results:
                self._results.move_to_end(job)
            return self._results.get(job)

    def forget_transient(self) -> None:
        with self._lock:
            for job in [job for job, result in self._results.items() if is_transient(result)]:
                del self._results[job]

    def run(self, job: Job[Result], cancelled: Event | None = None) -> Result | Failure:
        result = self.result(job)
        if result is None or is_transient(result):
            result = call(job.function, *job.arguments, limits=job.limits, cancelled=cancelled)
            with self._lock:
                self._results[job] = result
                if len(self._results) > self._CAPACITY:
                    self._results.popitem(last=False)
        return result
