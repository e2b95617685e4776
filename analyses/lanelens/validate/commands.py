"""The compiler commands of a build: one from the command line, or a compilation database."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lanelens.ir.source import decode

DATABASE = "compile_commands.json"

_LAUNCHERS = {"env", "ccache", "sccache", "buildcache", "distcc", "icecc"}
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_SOURCE = re.compile(r"[^-].*\.(?:c|cc|cp|cpp|cxx|c\+\+|cppm|C|m|mm|i|ii|cu|hip|cl|ll|bc|rs)")
_TAKES_A_VALUE = re.compile(
    r"-[oCDILU]|-M[FJQT]|-X[-\w]+|-mllvm|-include(?:-pch)?|-i(?:macros|system|quote|sysroot)"
    r"|--(?:output|config|cfg|extern|include)"
)
_MAX_NESTING = 20


class BuildError(Exception):
    """A command that cannot be run, or gives nothing to judge. The message says what to do."""


@dataclass(frozen=True, slots=True)
class Command:
    """Compiles one file."""

    arguments: tuple[str, ...]
    directory: Path
    file: str
    """Relative to `directory`, or absolute. `-` is standard input."""
    stdin: bytes = b""

    @property
    def path(self) -> Path:
        return Path(os.path.normpath(self.directory / self.file))


@dataclass(frozen=True, slots=True)
class Unwrapped:
    """A command without what stands before the compiler, and with its response files read."""

    program: str
    arguments: list[str]
    environment: dict[str, str]


def unwrap(arguments: Sequence[str], directory: Path) -> Unwrapped:
    """A cache would answer without running any pass, so launchers are left out."""
    environment = {}
    for at, word in enumerate(arguments):
        if found := _ASSIGNMENT.fullmatch(word):
            environment[found[1]] = found[2]
        elif Path(word).stem not in _LAUNCHERS:
            by_line = Path(word).name.startswith("rustc")
            rest = _expanded(arguments[at + 1 :], directory, by_line, 0)
            return Unwrapped(word, list(rest), environment)
    raise BuildError(f"'{shlex.join(arguments)}' names no compiler")


def _expanded(words: Sequence[str], directory: Path, by_line: bool, depth: int) -> Iterator[str]:
    for word in words:
        file = directory / word[1:]
        if not word.startswith("@") or not os.path.isfile(file):
            yield word
            continue
        if depth > _MAX_NESTING:
            raise BuildError(f"the response file '{file}' includes itself")
        try:
            text = decode(file.read_bytes())
            inner = text.splitlines() if by_line else shlex.split(text)
        except (OSError, ValueError) as error:
            raise BuildError(f"cannot read the response file '{file}': {error}") from None
        yield from _expanded(inner, directory, by_line, depth + 1)


def split_by_file(arguments: Sequence[str], directory: Path) -> list[Command]:
    """`clang a.c b.c -o program` compiles two files, and so is two commands."""
    command = unwrap(arguments, directory)
    words = command.arguments
    operands = [
        at for at in range(len(words)) if not at or not _TAKES_A_VALUE.fullmatch(words[at - 1])
    ]
    sources = [at for at in operands if words[at] == "-" or _SOURCE.fullmatch(words[at])]
    if not sources:  # Any name will do after `-x c`, and opt reads standard input by default.
        files = (words[at] for at in operands if os.path.isfile(directory / words[at]))
        file = next(files, "-" if "opt" in Path(command.program).name else None)
        if file is None:
            raise BuildError(f"'{shlex.join(arguments)}' names no file to compile")
        return [Command(tuple(arguments), directory, file)]
    head = [*(f"{key}={value}" for key, value in command.environment.items()), command.program]
    return [
        Command(
            (*head, *(word for at, word in enumerate(words) if at == kept or at not in sources)),
            directory,
            words[kept],
        )
        for kept in sources
    ]


def read_database(path: Path) -> list[Command]:
    """`path` is the file, or the folder that holds it."""
    file = path / DATABASE if os.path.isdir(path) else path
    try:
        entries = json.loads(decode(file.read_bytes()))
    except OSError as error:
        raise BuildError(
            f"cannot read '{file}': {error.strerror}; CMake writes one with "
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and 'bear -- make' for other builds"
        ) from None
    except ValueError as error:
        raise BuildError(f"'{file}' is no JSON: {error}") from None
    if not isinstance(entries, list):
        raise BuildError(f"'{file}' is no compilation database, which is an array of commands")
    commands = []
    for number, entry in enumerate(entries, 1):
        try:
            commands.append(_entry(entry, file.absolute().parent))
        except ValueError as error:
            raise BuildError(f"'{file}', entry {number}: {error}") from None
    return list(dict.fromkeys(commands))


def _entry(entry: object, folder: Path) -> Command:
    fields = entry if isinstance(entry, dict) else {}
    match fields:
        case {"file": str(file), "arguments": list(words)} if words:
            pass
        case {"file": str(file), "command": str(line)}:
            words = shlex.split(line)
        case _:
            raise ValueError("it needs a 'file', and 'arguments' or a 'command'")
    directory = fields.get("directory", "")
    if not all(isinstance(each, str) and "\0" not in each for each in (directory, file, *words)):
        raise ValueError("its 'directory' and each of its 'arguments' must be a string")
    return Command(tuple(words), Path(os.path.normpath(folder / directory)), file)


def compiling(commands: Sequence[Command], path: Path) -> list[Command]:
    """Those that compile a file, or any file in a folder."""
    wanted = Path(os.path.realpath(path))
    return [each for each in commands if Path(os.path.realpath(each.path)).is_relative_to(wanted)]


def find_database(source: Path) -> Path | None:
    """Where clangd looks: in each folder above the file, and in its `build`."""
    candidates = (folder / inner / DATABASE for folder in source.parents for inner in ("", "build"))
    return next(filter(os.path.isfile, candidates), None)
