"""The two LLVMs that can judge: the bundled one, and the user's `llvm-as`. Worker only."""

import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from lanelens.worker.child import cpu_left, limit_cpu

_KEEP_DEBUG_INFO = "-disable-auto-upgrade-debug-info"
_INCOMPLETE = "-allow-incomplete-ir"
_PARSE_ERROR = re.compile(r"<(?:string|stdin)>(?::(\d+):(\d+))?: error: ([^\n]*)")


@dataclass(frozen=True, slots=True)
class ParseError:
    line: int
    byte_column: int
    message: str


@dataclass(frozen=True, slots=True)
class VerifierReport:
    text: str


Rejection = ParseError | VerifierReport


class EngineError(Exception):
    """The engine gave no verdict."""


class AbortError(EngineError):
    """The text was its end."""


class Engine(Protocol):
    version: str

    def judge(self, text: str, *, keep_debug_info: bool, incomplete: bool) -> Rejection | None:
        """Unless debug info is kept, LLVM verifies a module that has it while still parsing, and
        aborts if the module is invalid."""
        ...


def _parse_error(output: str) -> ParseError | None:
    found = _PARSE_ERROR.search(output)
    return found and ParseError(int(found[1] or 1), int(found[2] or 1), found[3].strip())


def _message(error: RuntimeError | UnicodeDecodeError) -> str:
    """llvmlite fails to decode its own message if that quotes a name such as `@"\\FF"`."""
    if isinstance(error, UnicodeDecodeError):
        return bytes(error.object).decode(errors="surrogateescape")
    return str(error)


class Bundled:
    def __init__(self) -> None:
        from llvmlite import binding  # noqa: PLC0415 - never in the main process.

        self._llvm = binding
        self.version = ".".join(map(str, binding.llvm_version_info[:2]))

    def judge(self, text: str, *, keep_debug_info: bool, incomplete: bool) -> Rejection | None:
        # Options are process-wide, so each is set on every call.
        self._llvm.set_option("lanelens", f"{_KEEP_DEBUG_INFO}={int(keep_debug_info)}")
        self._llvm.set_option("lanelens", f"{_INCOMPLETE}={int(incomplete)}")
        # The global context leaks, and renames a struct type that it has seen before.
        with self._llvm.create_context() as context:
            try:
                module = self._llvm.parse_assembly(text, context)
            except (RuntimeError, UnicodeDecodeError) as error:
                return _parse_error(_message(error)) or ParseError(1, 1, _message(error))
            with module:
                try:
                    module.verify()
                except (RuntimeError, UnicodeDecodeError) as error:
                    return VerifierReport(_message(error))
        return None


def locate(program: str) -> str:
    """A bare name may come from a checkout's `lanelens.toml`, and must not find a file beside it.

    So entries of PATH that are empty or relative do not count.
    """
    if os.path.dirname(program):
        return program
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if (found := shutil.which(program, path=folder)) and os.path.isabs(found):
            return found
    raise EngineError(f"'{program}' cannot be run: no absolute folder on PATH holds it")


class Assembler:
    def __init__(self, program: str) -> None:
        self._program, self._path = program, locate(program)
        about = self._run(["--version"], "")[1]
        found = re.search(r"LLVM version (\d+\.\d+)", about)
        if found is None:
            raise EngineError(f"'{program}' is no llvm-as: it gave no LLVM version")
        self.version = found[1]

    def judge(self, text: str, *, keep_debug_info: bool, incomplete: bool) -> Rejection | None:
        wanted = {_KEEP_DEBUG_INFO: keep_debug_info, _INCOMPLETE: incomplete}
        flags = [flag for flag, is_on in wanted.items() if is_on and self._knows(flag)]
        status, output = self._run([*flags, "-disable-output", "-"], text)
        if status == 0:
            return None
        _, marker, report = output.partition("does not verify as correct!\n")
        if rejection := VerifierReport(report) if marker else _parse_error(output):
            return rejection
        first_line = output.strip().partition("\n")[0][:300]
        raise AbortError(f"'{self._program}' ended with status {status}: {first_line}")

    def _knows(self, flag: str) -> bool:
        """Older releases lack these options, and `--help-hidden` does not list them."""
        return self._run([flag, "-disable-output", "-"], "")[0] == 0

    def _run(self, arguments: list[str], text: str) -> tuple[int, str]:
        try:
            done = subprocess.run(
                [self._path, *arguments],
                input=text.encode(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
                preexec_fn=None if sys.platform == "win32" else partial(limit_cpu, cpu_left()),
            )
        except OSError as error:
            raise EngineError(f"'{self._program}' cannot be run: {error.strerror}") from None
        ending = -done.returncode
        if sys.platform != "win32" and ending in (signal.SIGPROF, signal.SIGKILL, signal.SIGTERM):
            signal.raise_signal(ending)  # Out of time, or killed: the worker shares its fate.
        return done.returncode, done.stdout.decode(errors="surrogateescape")


def engine(assembler: str) -> Engine:
    return Assembler(assembler) if assembler else Bundled()


def version(assembler: str) -> str:
    return engine(assembler).version
