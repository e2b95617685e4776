"""Works through many inputs, on several cores when that pays."""

import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Generic, Protocol, TypeVar

from lanelens.snapshot.outcome import failure_message
from lanelens.validate.commands import BuildError
from lanelens_server.cli.garbage import collect_leftovers
from lanelens_server.cli.status import BAD_INPUT, CLEAN, FAULTY, InputError, complain


class Named(Protocol):
    @property
    def shown_name(self) -> str: ...


Item = TypeVar("Item", bound=Named)
Result = TypeVar("Result")

_FILES_WORTH_A_PROCESS = 16
"""Starting one, with its worker, costs about as much as checking this many small files."""


class Batch(Generic[Item]):
    def __init__(
        self,
        inputs: Sequence[Item],
        errors: Sequence[str],
        jobs: int | None,
        *,
        is_slow: bool = False,
    ) -> None:
        """With `is_slow`, each input is worth a process."""
        self.failed = False
        self._inputs = inputs
        self._reported: set[str] = set()
        worthwhile = len(inputs) // (1 if is_slow else _FILES_WORTH_A_PROCESS)
        self._jobs = min(jobs or min(_cores(), worthwhile), len(inputs))
        self._shows_progress = sys.stderr.isatty() and (is_slow or len(inputs) > 1)
        for error in errors:
            self.report(error)

    @contextmanager
    def results(self, work: Callable[[Item], Result]) -> Iterator[Iterator[tuple[Item, Result]]]:
        """In the order given. An input that cannot be read is reported and left out."""
        with closing(self._attempts(partial(_attempt, work))) as attempts:
            try:
                yield self._successes(attempts)
            finally:
                self._progress("")

    def report(self, error: str) -> None:
        self.failed = True
        if error not in self._reported:
            self._reported.add(error)
            complain(error)

    def status(self, *, is_faulty: bool) -> int:
        return BAD_INPUT if self.failed else FAULTY if is_faulty else CLEAN

    def _successes(self, attempts: Iterator[Result | InputError]) -> Iterator[tuple[Item, Result]]:
        for done, source in enumerate(self._inputs):
            self._progress(f"{done} of {len(self._inputs)} files")
            result = next(attempts)
            self._progress("")
            if isinstance(result, InputError):
                self.report(str(result))
            else:
                yield source, result

    def _attempts(self, attempt: Callable[[Item], Result]) -> Generator[Result | InputError]:
        if self._jobs < 2:
            yield from map(attempt, self._inputs)
            return
        from lanelens_server.cli.pool import Died, in_order  # noqa: PLC0415 - slow to import.

        with closing(in_order(attempt, self._inputs, self._jobs)) as results:
            for source, result in zip(self._inputs, results, strict=True):
                if isinstance(result, Died):
                    yield InputError(
                        f"{source.shown_name} is not checked: its process died ({result.how}); "
                        "if memory ran out, use fewer --jobs"
                    )
                else:
                    yield result

    def _progress(self, text: str) -> None:
        if self._shows_progress:
            sys.stdout.flush()
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _attempt(work: Callable[[Item], Result], source: Item) -> Result | InputError:
    collect_leftovers()
    try:
        return work(source)
    except InputError as error:
        return error
    except BuildError as error:
        return InputError(f"{source.shown_name}: {error}")
    except OSError as error:
        where = f" ('{error.filename}')" if error.filename else ""
        return InputError(f"{source.shown_name}: {error.strerror or error}{where}")
    except Exception as error:  # noqa: BLE001 - confined to this file, and reported.
        return InputError(f"{source.shown_name}: {failure_message('working on', error)}")
