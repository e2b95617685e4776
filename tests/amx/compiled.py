"""Compiles the kernels, as they are and with one constant made wrong."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lanelens import Severity, Snapshot
from support.programs import run

FOLDER = Path(__file__).parent / "kernels"
KERNELS = sorted([*FOLDER.glob("*.c"), *FOLDER.glob("*.cpp")])
LEVELS = ("O0", "O1", "O2")
_MARK = re.compile(r"(\d+) /\*=(\d+)((?: O\d)*)\*/")


class Mutant(NamedTuple):
    label: str
    source: str
    unseen_at: list[str]


@cache
def compile_source(source, suffix, *flags):
    return run(
        "clang",
        *("-x", "c++" if suffix == ".cpp" else "c", "-", "-I", FOLDER, "-ffreestanding"),
        *("--target=x86_64-linux-gnu", "-march=graniterapids", "-w", "-S", "-emit-llvm", "-o-"),
        *flags,
        stdin=source,
    ).stdout


def compile_kernel(path, level, *flags, source=None):
    return compile_source(source or path.read_text(), path.suffix, f"-{level}", *flags)


def mutants(path):
    source = path.read_text()
    for mark in _MARK.finditer(source):
        line = source.count("\n", 0, mark.start()) + 1
        wrong = source[: mark.start()] + mark[2] + source[mark.end() :]
        yield Mutant(f"{path.name}:{line}: {mark[1]} -> {mark[2]}", wrong, mark[3].split())


def warnings(text):
    return [each for each in Snapshot(text).findings() if each.severity <= Severity.WARNING]
