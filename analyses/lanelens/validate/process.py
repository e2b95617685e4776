"""One run of a compiler, which never outlives the block that started it."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from lanelens.validate.commands import BuildError

_POLL_SECONDS = 0.02
_COMPLAINT = re.compile(
    rb"(?!\s|[!@%;]|define |declare |attributes ).*(?:\berror\b[:\[]|ERROR|Assertion|Unknown comm)"
)
_MAX_COMPLAINTS = 3


class CompilerFailedError(BuildError):
    pass


class Run:
    """Output goes to a file. LLVM writes to standard error a token at a time, and through a pipe
    each write would wake the reader."""

    def __init__(
        self,
        arguments: Sequence[str],
        directory: Path,
        scratch: Path,
        *,
        environment: Mapping[str, str],
        patience: float,
        stdin: Path | None = None,
    ) -> None:
        """`patience` is the seconds for which it may print nothing."""
        self.log = scratch / "log"
        self._program, self._patience = arguments[0], patience
        # A masquerading ccache passes the command on, and a crash report lands in `scratch`.
        ours = {"CCACHE_DISABLE": "1", "TMPDIR": str(scratch), "RUSTC_ICE": "0"}
        if not os.path.isdir(directory):
            raise BuildError(f"the command's folder '{directory}' does not exist")
        with self.log.open("wb") as log, open(stdin or os.devnull, "rb") as given:
            try:
                self._process = subprocess.Popen(
                    arguments,
                    cwd=directory,
                    env={**os.environ, **environment, **ours},
                    stdin=given,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise BuildError(f"cannot run '{self._program}': {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        with contextlib.suppress(OSError):
            if sys.platform != "win32":
                os.killpg(self._process.pid, signal.SIGKILL)  # With what a wrapper has started.
            self._process.kill()
        self._process.wait()

    def progress(self) -> Iterator[int]:
        """The size of the log, now and then until the end. Raises if that is a failure."""
        size, heard = 0, time.monotonic()
        while not self._has_ended():
            if (grown := self.log.stat().st_size) > size:
                size, heard = grown, time.monotonic()
            elif time.monotonic() - heard > self._patience:
                raise BuildError(
                    f"'{self._program}' made no progress for {self._patience:g} s and was stopped; "
                    "if it is only slow, raise --timeout"
                )
            yield size
        if status := self._process.returncode:
            names = {-each.value: each.name for each in signal.Signals}
            how = f"crashed ({names[status]})" if status in names else f"failed (status {status})"
            raise CompilerFailedError("\n    ".join([f"'{self._program}' {how}", *self._errors()]))

    def finish(self) -> None:
        for _ in self.progress():
            pass

    def _has_ended(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_POLL_SECONDS)
        return self._process.returncode is not None

    def _errors(self) -> list[str]:
        errors: list[bytes] = []
        last = b""
        with self.log.open("rb") as log:
            for line in log:
                last = line.strip() or last
                if len(errors) < _MAX_COMPLAINTS and _COMPLAINT.match(line):
                    errors.append(last)
        return [line[:400].decode(errors="replace") for line in errors or [last] if line]
