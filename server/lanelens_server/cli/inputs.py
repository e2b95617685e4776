"""From paths and flags to snapshots."""

import argparse
import os
import sys
import tomllib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from lanelens.core.settings import (
    CompareSettings,
    Settings,
    SettingsError,
    check_rule_names,
    find_settings_file,
    read_settings,
)
from lanelens.ir.source import decode
from lanelens.snapshot.registry import RULES
from lanelens.snapshot.snapshot import Snapshot

STDIN = "-"


class InputError(Exception):
    """A file that cannot be read or written."""


@dataclass(frozen=True, slots=True)
class Input:
    """All that another process needs to make the snapshot."""

    name: str
    overrides: dict[str, Any]
    scalar: Path | None
    stdin: str = ""
    is_named: bool = True
    """Given by name, and not found in a folder."""

    @property
    def shown_name(self) -> str:
        return "<stdin>" if self.name == STDIN else self.name

    def load(self) -> Snapshot:
        path = Path(self.name)
        try:
            settings = _settings_in(find_settings_file(path)).overridden(self.overrides)
            scalar = Snapshot.read(self.scalar) if self.scalar else None
            if self.name == STDIN:
                return Snapshot(self.stdin, settings, scalar=scalar)
            return Snapshot.read(path, settings, scalar=scalar)
        except OSError as error:
            raise InputError(f"cannot read '{error.filename or path}': {error.strerror}") from None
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
    names: list[str] = []
    errors: list[str] = []
    for path in paths:
        names += _search(path, errors) if path != STDIN and os.path.isdir(path) else [path]
    stdin = decode(sys.stdin.buffer.read()) if STDIN in names else ""
    inputs = [
        Input(name, overrides, options.scalar, stdin if name == STDIN else "", name in paths)
        for name in dict.fromkeys(names)
    ]
    return inputs, errors


def _search(folder: str, errors: list[str]) -> list[str]:
    def failed(error: OSError) -> None:
        errors.append(f"cannot read '{error.filename}': {error.strerror}")

    found: list[str] = []
    for parent, children, files in os.walk(folder, onerror=failed):
        children[:] = sorted(each for each in children if not each.startswith("."))
        found += (os.path.join(parent, each) for each in sorted(files) if each.endswith(".ll"))
    if not found:
        print(f"lanelens: note: there is no .ll file in '{folder}'", file=sys.stderr)
    return found
