"""Works through many inputs, on several cores when that pays."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from lanelens.core.prose import printable
from lanelens_server.cli.inputs import Input, InputError

Result = TypeVar("Result")

_FILES_WORTH_A_PROCESS = 16
"""Starting one, with its worker, costs about as much as checking this many small files."""


class Batch:
    def __init__(self, inputs: list[Input], errors: list[str], jobs: int | None) -> None:
        self.failed = False
        self._inputs = inputs
        self._reported: set[str] = set()
        automatic = min(os.cpu_count() or 1, len(inputs) // _FILES_WORTH_A_PROCESS)
        self._jobs = min(jobs or automatic, len(inputs))
        self._shows_progress = sys.stderr.isatty() and len(inputs) > 1
        for error in errors:
            self._report(error)

    def results(self, work: Callable[[Input], Result]) -> Iterator[tuple[Input, Result]]:
        """In the order given. An input that cannot be read is reported and left out."""
        attempts = zip(self._inputs, self._attempts(partial(_attempt, work)), strict=True)
        for done, (source, result) in enumerate(attempts, 1):
            self._progress("")
            if isinstance(result, InputError):
                self._report(str(result))
            else:
                yield source, result
            self._progress(f"{done} of {len(self._inputs)} files")
        self._progress("")

    def _attempts(self, attempt: Callable[[Input], Result]) -> Iterator[Result]:
        if self._jobs < 2:
            yield from map(attempt, self._inputs)
            return
        from concurrent.futures import ProcessPoolExecutor  # noqa: PLC0415 - slow to import.

        pool = ProcessPoolExecutor(
            self._jobs, initializer=gc.set_threshold, initargs=gc.get_threshold()
        )
        try:
            yield from pool.map(attempt, self._inputs)
        finally:
            pool.shutdown(cancel_futures=True)

    def _report(self, error: str) -> None:
        self.failed = True
        if error not in self._reported:
            self._reported.add(error)
            print(f"lanelens: error: {printable(error)}", file=sys.stderr)

    def _progress(self, text: str) -> None:
        if self._shows_progress:
            sys.stdout.flush()
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _attempt(work: Callable[[Input], Result], source: Input) -> Result | InputError:
    try:
        return work(source)
    except InputError as error:
        return error
