"""From paths and flags to snapshots."""

import argparse
import os
import shutil
import stat
import sys
import tempfile
import tomllib
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from lanelens.core.settings import (
    CompareSettings,
    Settings,
    SettingsError,
    check_rule_names,
    find_settings_file,
    read_settings,
)
from lanelens.ir.document import MAX_FILE_SIZE
from lanelens.ir.source import decode
from lanelens.llvm.engines import EngineError, locate
from lanelens.snapshot.files import scalar_sibling
from lanelens.snapshot.registry import RULES
from lanelens.snapshot.snapshot import Snapshot
from lanelens.validate.commands import Command, split_by_file
from lanelens.validate.routines import compile_routines
from lanelens_server.cli.status import InputError, complain

STDIN = "-"
TOO_LARGE = "this file is over 256 MB and is not analysed; cut it with 'llvm-extract'"


class TooLargeError(InputError):
    pass


@dataclass(frozen=True, slots=True)
class Input:
    """All that another process needs to make the snapshot."""

    name: str
    overrides: dict[str, Any]
    scalar: Path | None
    stdin: bytes = b""
    is_named: bool = True
    """Given by name, and not found in a folder."""
    command: Command | None = None
    """Compiles the file, which is then C or C++."""
    patience: float = 0

    @property
    def shown_name(self) -> str:
        return "<stdin>" if self.name == STDIN else self.name

    @property
    def settings(self) -> Settings:
        return settings_for(Path(self.name), self.overrides)

    def load(self) -> Snapshot:
        path = None if self.name == STDIN or self.command else Path(self.name)
        if path:
            text = _read(path, may_be_pipe=self.is_named)
        else:
            text = self._compiled(self.command) if self.command else _text(self.stdin, "<stdin>")
        settings = self.settings
        _check_assembler(settings)
        scalar_path = self.scalar or (path and scalar_sibling(path))
        scalar = _scalar_file(scalar_path) if scalar_path else None
        return Snapshot(text, settings, path=path, scalar=scalar)

    def _compiled(self, command: Command) -> str:
        names = [
            name.strip(" @") for pair in self.settings.compare.pairs for name in pair.split("=")
        ]
        with tempfile.TemporaryDirectory(prefix="lanelens-") as scratch:
            return compile_routines(command, names, Path(scratch), self.patience)


def _read(path: Path, *, may_be_pipe: bool = True) -> str:
    """A pipe that is named, as by `<(...)`, is read. One that lies in a folder may never end."""
    try:
        found = path.stat()
        if found.st_size > MAX_FILE_SIZE:
            raise TooLargeError(f"{path}: {TOO_LARGE}")
        if not may_be_pipe and not stat.S_ISREG(found.st_mode):
            raise InputError(f"cannot read '{path}': it is a pipe or a device, not a file")
        with path.open("rb") as file:
            return _text(read_bounded(file), str(path))
    except OSError as error:
        raise InputError(f"cannot read '{path}': {error.strerror}") from None


def read_bounded(file: BinaryIO) -> bytes:
    """Stops once past the size limit."""
    blocks, size = [], 0
    while size <= MAX_FILE_SIZE and (block := file.read(1 << 20)):
        blocks.append(block)
        size += len(block)
    return b"".join(blocks)


def _text(data: bytes, name: str) -> str:
    if len(data) > MAX_FILE_SIZE:
        raise TooLargeError(f"{name}: {TOO_LARGE}")
    return decode(data)


def _scalar_file(path: Path) -> Snapshot:
    try:
        scalar = Snapshot(_read(path), path=path)
    except TooLargeError as error:
        raise InputError(f"the scalar file {error}") from None
    if scalar.refusal:
        raise InputError(f"the scalar file {path}: {scalar.refusal.problem.message}")
    return scalar


def _check_assembler(settings: Settings) -> None:
    program = settings.llvm.assembler if settings.llvm.verify else ""
    try:
        if program and not shutil.which(locate(program)):
            raise EngineError(f"'{program}' cannot be run: there is no such program")
    except EngineError as error:
        raise InputError(f"{error}; correct --llvm-as or the setting 'llvm.assembler'") from None


def settings_for(path: Path, overrides: dict[str, Any]) -> Settings:
    try:
        return _settings_in(find_settings_file(Path(os.path.realpath(path)))).overridden(overrides)
    except SettingsError as error:
        raise InputError(str(error)) from None


@cache
def _settings_in(file: Path | None) -> Settings:
    return read_settings(file, list(RULES)) if file else Settings()


def _overrides(options: argparse.Namespace) -> dict[str, Any]:
    values: dict[str, dict[str, Any]] = {
        "target": {"triple": options.triple, "cpu": options.cpu},
        "llvm": {"assembler": options.llvm_as},
        "compare": {key.name: vars(options).get(key.name) for key in fields(CompareSettings)},
    }
    for assignment in [*(f"rules.{each}" for each in options.rule), *options.set]:
        path, equals, text = assignment.partition("=")
        table, dot, key = path.partition(".")
        if not equals or not dot:
            raise SettingsError(f"'{assignment}' must have the form table.key=value")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        values.setdefault(table, {})[key] = value
    check_rule_names(Settings().overridden(values), list(RULES))
    return values


def gather(paths: list[str], options: argparse.Namespace) -> tuple[list[Input], list[str]]:
    """The inputs, each once, and a message for each folder that cannot be searched."""
    overrides = _overrides(options)
    if options.compiler:
        overrides["compare"]["at_source"] = options.at_source is not False
        return [
            Input(each.file, overrides, options.scalar, command=each, patience=options.timeout)
            for each in commands_of(options.compiler)
        ], []
    names: list[str] = []
    errors: list[str] = []
    for path in paths:
        names += _search(path, errors) if path != STDIN and os.path.isdir(path) else [path]
    stdin = read_bounded(sys.stdin.buffer) if STDIN in names else b""
    named = set(paths)
    inputs = [
        Input(name, overrides, options.scalar, stdin if name == STDIN else b"", name in named)
        for name in dict.fromkeys(names)
    ]
    return inputs, errors


def commands_of(arguments: list[str]) -> list[Command]:
    """Standard input is kept, since the compiler may be run more than once."""
    has_stdin = sys.stdin is not None and not sys.stdin.isatty()
    return [
        replace(each, stdin=read_bounded(sys.stdin.buffer))
        if each.file == STDIN and has_stdin
        else each
        for each in split_by_file(arguments, Path.cwd())
    ]


def _search(folder: str, errors: list[str]) -> list[str]:
    def failed(error: OSError) -> None:
        errors.append(f"cannot read '{error.filename}': {error.strerror}")

    found: list[str] = []
    for parent, children, files in os.walk(folder, onerror=failed):
        children[:] = sorted(each for each in children if not each.startswith("."))
        found += (os.path.join(parent, each) for each in sorted(files) if each.endswith(".ll"))
    if not found:
        complain(f"there is no .ll file in '{folder}'", "note")
    return found
