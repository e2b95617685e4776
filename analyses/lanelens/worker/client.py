"""Runs a function in a worker process, under time and memory caps.

A worker is idle, busy or dead. One that fails in any way is ended and never used again, and the
next call starts another, so a failure costs exactly the call that caused it.

Time is CPU time, so that the machine's load cannot change a result. A longer limit on the clock
ends a worker that only waits.
"""

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import IO, Any, TypeVar, cast

Result = TypeVar("Result")

_START_SECONDS = 60
_POLL_SECONDS = 0.02
_MAX_IDLE = 2
_LARGE_REQUEST = 16 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 10.0
    """Of CPU time."""
    megabytes: int = 2048

    @property
    def clock_seconds(self) -> float:
        """Windows has no timer for CPU time."""
        return self.seconds if sys.platform == "win32" else 10 * self.seconds + 5


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    """Completes "The worker ...": `crashed (SIGSEGV)`, `ran out of memory`."""
    is_transient: bool = False
    """The job was not at fault, so it is worth asking again."""


_KILLED = Failure("was killed from outside", is_transient=True)


class CancelledError(Exception):
    """The caller no longer wanted the result."""


class _Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `end`.
        self._process = subprocess.Popen(
            # `-P` keeps the user's folder, and any Python file in it, off the import path.
            [sys.executable, "-P", "-m", "lanelens.worker.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,
        )
        self._replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with cast("IO[bytes]", self._process.stdout) as replies:
            with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    self._replies.put(pickle.load(replies))
            self._replies.put(("died", None))

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: bytes) -> None:
        self._log.seek(0)
        self._log.truncate()
        requests = cast("IO[bytes]", self._process.stdin)
        with contextlib.suppress(OSError):  # Its death arrives as a reply.
            requests.write(len(request).to_bytes(8))
            requests.write(request)
            requests.flush()

    def receive(self, deadline: float, cancelled: Event | None) -> tuple[str, Any]:
        while True:
            if cancelled and cancelled.is_set():
                raise CancelledError
            try:
                return self._replies.get(timeout=_POLL_SECONDS)
            except Empty:
                if time.monotonic() > deadline:
                    return "late", None

    def failure(self, limits: Limits) -> Failure:
        status = self._process.wait()
        name = next((each.name for each in signal.Signals if each == -status), None)
        if name in ("SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"):
            return _KILLED
        if name == "SIGPROF":
            return Failure(f"gave no answer within {limits.seconds:.3g} s of CPU time")
        return Failure(self._last_words() or f"crashed ({name or f'exit status {status}'})")

    def _last_words(self) -> str | None:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 4096))
        lines = self._log.read().decode(errors="replace").splitlines()
        if any("out of memory" in line or "bad_alloc" in line for line in lines):
            return "ran out of memory"
        if fatal := [line for line in lines if "LLVM ERROR: " in line or "error: " in line]:
            return f"stopped: {fatal[-1].removeprefix('LLVM ERROR: ')[:300]}"
        if failed := [line for line in lines if "Assertion" in line]:
            return f"failed an assertion ({failed[-1].partition('Assertion')[2].strip()[:200]})"
        return None

    def end(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform != "win32" and self.is_alive:
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            cast("IO[bytes]", self._process.stdin).close()
        self._log.close()


_idle: list[_Worker] = []
_lock = Lock()


def _take() -> _Worker:
    with _lock:
        while _idle:
            worker = _idle.pop()
            if worker.is_alive:
                return worker
            worker.end()
    return _Worker()


def _give_back(worker: _Worker) -> None:
    with _lock:
        if len(_idle) < _MAX_IDLE:
            _idle.append(worker)
            return
    worker.end()


@atexit.register
def end_idle_workers() -> None:
    with _lock:
        while _idle:
            _idle.pop().end()


def stream(
    function: Callable[..., Iterator[Result]],
    *arguments: object,
    limits: Limits,
    cancelled: Event | None = None,
) -> Iterator[Result | Failure]:
    """What a top-level generator yields in a worker. A `Failure`, if there is one, comes last."""
    request = pickle.dumps((function, arguments, limits.seconds, limits.megabytes))
    given = 0
    # If someone else ends the worker, another gets the job, and repeats what the first has said.
    for is_last in (False, True):
        for number, answer in enumerate(_attempt(request, limits, cancelled)):
            if answer is _KILLED and not is_last:
                break
            if number >= given or isinstance(answer, Failure):
                given += 1
                yield answer
        else:
            return


def _attempt(request: bytes, limits: Limits, cancelled: Event | None) -> Iterator[Any]:
    try:
        worker = _take()
    except OSError as error:
        yield Failure(f"could not be started: {error}", is_transient=True)
        return
    kind = ""
    try:
        worker.send(request)
        # Starting and importing take their own time on a busy machine, and are not the job's fault.
        deadline = time.monotonic() + _START_SECONDS
        while kind != "done":
            kind, value = worker.receive(deadline, cancelled)
            if kind == "started":
                deadline = time.monotonic() + limits.clock_seconds
            elif kind == "item":
                yield value
            elif kind == "late":
                late = f"gave no answer within {limits.clock_seconds:.3g} s"
                yield Failure(late, is_transient=True)
                return
            elif kind != "done":
                yield worker.failure(limits) if kind == "died" else Failure(value)
                return
    finally:
        # Only a new process gives back what a large module took.
        if kind == "done" and len(request) < _LARGE_REQUEST:
            _give_back(worker)
        else:
            worker.end()


def call(
    function: Callable[..., Result],
    *arguments: object,
    limits: Limits,
    cancelled: Event | None = None,
) -> Result | Failure:
    """What a top-level function returns in a worker."""
    as_generator = cast("Callable[..., Iterator[Result]]", function)
    return list(stream(as_generator, *arguments, limits=limits, cancelled=cancelled))[-1]
