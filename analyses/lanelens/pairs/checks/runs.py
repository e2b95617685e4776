"""Reads from a test's `RUN:` lines which passes make the output that each prefix checks."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from lanelens.core.facts import Scope
from lanelens.core.world import World
from lanelens.ir.module import Module
from lanelens.pairs.passes import Pass, Role, pass_named, passes_of_pipeline

_CONDITION = re.compile(r"%if\b.*?%\{|%else\s*%\{|%\}")
_OPT = re.compile(r"%?opt(-[0-9]+)?(\.exe)?")
_FILECHECK = re.compile(r"%?FileCheck(-[0-9]+)?(\.exe)?", re.I)
_KEEP_THE_IR = ("cat", "llvm-as", "llvm-dis", "tee")
_EDIT_THE_IR = ("sed", "grep", "awk")
_LEVEL = re.compile(r"-O[0-3sz]")
_NO_PASS = Pass("opt", Role.UNKNOWN)
"""It upgrades old IR, and an old test may name a pass by a flag that we do not know."""


class Run(NamedTuple):
    """One FileCheck of what `opt` printed."""

    command: str
    """What made the output."""
    passes: tuple[Pass, ...]
    prefixes: frozenset[str]
    constants: tuple[tuple[str, str], ...]
    """The variables that `-D` defines."""
    editor: str
    """A program, such as `sed`, that alters the text on its way."""

    @property
    def may_reorder_fp(self) -> bool:
        """A forced width counts as a hint, and a hint allows reordering."""
        width = re.search(r"-force-vector-width[= ]([0-9]{1,9})", self.command)
        is_strict = re.search(r"-hints-allow-reordering=(false|0)", self.command, re.I)
        is_vectorized = any(each.name in ("loop-vectorize", "default") for each in self.passes)
        return bool(is_vectorized and width and int(width[1]) > 1 and not is_strict)


def runs_of(scope: Scope) -> Sequence[Run]:
    runs = _runs(scope.run_commands)
    part = scope.ask(_part_name) if runs else ""
    return [run for run in runs if part in run.command] if part else runs


def _part_name(_: World, module: Module | None) -> str:
    return module.section.title if module else ""


@lru_cache(maxsize=16)
def _runs(commands: tuple[str, ...]) -> tuple[Run, ...]:
    found = []
    files: dict[str, list[list[str]]] = {}
    """What made each temporary file."""
    for pipeline in (pipeline for command in commands for pipeline in _pipelines(command)):
        made: list[list[str]] = []
        for words in pipeline:
            outputs = _values(words, ">", "-o")
            inputs = (word.rpartition("=")[2] for word in words if word not in outputs)
            made = made or next((files[name] for name in inputs if name in files), [])
            if not _FILECHECK.fullmatch(_program(words)):
                made = [*made, words]
                files |= {name: made for name in outputs if name != "-"}
                files |= {name: [] for name in _values(words, "2>")}
            elif run := _run(made, words):
                found.append(run)
    return tuple(found)


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    """Each is the words of its programs. Nothing is run or expanded."""
    command = re.sub(r"(?<!\S)2>(&1)?", lambda found: "" if found[1] else " '2>' ", command)
    lexer = shlex.shlex(_CONDITION.sub(" ; ", command), posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:  # A quote is not closed yet.
        return
    pipeline: list[list[str]] = [[]]
    for word in [*words, ";"]:
        if word in (";", "&&", "||"):
            yield [stage for stage in pipeline if stage]
            pipeline = [[]]
        elif word in ("|", "|&"):
            pipeline.append([])
        elif pipeline[-1] or not (word == "env" or "=" in word):
            pipeline[-1].append(word)


def _program(words: Sequence[str]) -> str:
    return PurePosixPath(words[0]).name


def _values(words: Sequence[str], *options: str) -> list[str]:
    """Of options that are written `-name value`, `-name=value`, or with two dashes."""
    values = []
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, equals, value = word.partition("=")
        if name.replace("--", "-", 1) in options:
            values.append(value if equals else following)
    return values


def _run(made: list[list[str]], filecheck: list[str]) -> Run | None:
    opts = [words for words in made if _OPT.fullmatch(_program(words))]
    others = [_program(words) for words in made if words not in opts]
    command = " | ".join(" ".join(words) for words in made)
    passes = tuple(each for words in opts for each in passes_run_by(words)) or (_NO_PASS,)
    is_of_this_file = "%s" in command or "%t" in command
    prints_ir = "-print-after" in command or not re.search("-disable-output|-o /dev/null", command)
    if not opts or not is_of_this_file or not prints_ir:
        return None
    if not all(program in _KEEP_THE_IR + _EDIT_THE_IR for program in others):
        return None
    prefixes = ",".join(_values(filecheck, "-check-prefix", "-check-prefixes")) or "CHECK"
    constants = (word[2:].partition("=")[::2] for word in filecheck if word.startswith("-D"))
    editor = next((program for program in others if program in _EDIT_THE_IR), "")
    return Run(command, passes, frozenset(prefixes.split(",")), tuple(constants), editor)


def passes_run_by(opt: list[str]) -> Iterator[Pass]:
    pipelines = _values(opt, "-passes", "-p")
    for pipeline in pipelines:
        yield from passes_of_pipeline(pipeline)
    for word in opt:
        if _LEVEL.fullmatch(word):
            yield pass_named("default")
        elif not pipelines and re.fullmatch(r"--?[a-z][-a-z0-9]+", word):
            named = pass_named(word.lstrip("-"))  # Before LLVM 16, each pass was a flag.
            if named.role in (Role.FUNCTION, Role.INTERPROCEDURAL, Role.INSTRUMENTING):
                yield named
