"""From one compiler command to a verdict on each change."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lanelens.core.analysis import Comparison
from lanelens.core.locations import SourcePlace
from lanelens.core.prose import printable
from lanelens.core.settings import CompareSettings, Settings
from lanelens.snapshot.snapshot import Snapshot
from lanelens.validate.changes import DEFAULT_PASSES, Change, Changes
from lanelens.validate.commands import Command
from lanelens.validate.compilers import Compiler
from lanelens.validate.excerpt import Excerpt

DEFAULT_PATIENCE = 120

_NO_CODE = {".s", ".S", ".sx", ".asm", ".h", ".hh", ".hpp", ".hxx", ".rc"}


@dataclass(frozen=True, slots=True)
class Request:
    passes: Sequence[str] = DEFAULT_PASSES
    is_strict: bool = False
    """Arguments and memory may hold poison."""
    patience: float = DEFAULT_PATIENCE
    kept_verdicts: frozenset[str] = frozenset()
    """Those for which a row holds its pair."""
    is_quick: bool = False
    """A build has hundreds of changes, and a few of them would take most of the time."""


@dataclass(frozen=True, slots=True)
class Row:
    pass_name: str
    function: str
    title: str
    """The function's name for a reader: not mangled, where debug info has another."""
    comparison: Comparison
    source: SourcePlace | None = None
    """Of the fault, else of the changed loop or code."""
    changed: Sequence[SourcePlace] = ()
    pair: str | None = None
    """A module that holds the function before and after."""
    src: str = "@src"
    tgt: str = "@tgt"
    """What the pair, and so the reason, calls the two."""


@dataclass(frozen=True, slots=True)
class Validation:
    rows: Sequence[Row] = ()
    passes_run: frozenset[str] = frozenset()
    optimises_at_link_time: bool = False


def validate(command: Command, request: Request, settings: Settings, scratch: Path) -> Validation:
    """Raises `BuildError`. Nothing is written outside `scratch`."""
    if command.path.suffix in _NO_CODE and "-x" not in command.arguments:
        return Validation()
    compiler = Compiler(command, scratch, request.patience)
    changes = Changes(compiler, request.passes, places_src=bool(request.kept_verdicts))
    # What a project grants its hand-written routines, a compiler may not assume.
    compare = CompareSettings(defined_inputs=not request.is_strict, quick=request.is_quick)
    settings = replace(settings, compare=compare)
    rows = [_judge(change, compiler, request, settings) for change in changes.all()]
    return Validation(rows, frozenset(changes.passes_run), compiler.optimises_at_link_time)


def _judge(change: Change, compiler: Compiler, request: Request, settings: Settings) -> Row:
    name, pair = change.function, change.excerpt
    if pair is None:
        reason = "the pass may use what it knows of callers, so no function can be judged alone"
        reason = (
            reason if name else "the function has no name, so the dump does not say which it is"
        )
        return Row(change.pass_name, name, name, Comparison(name, name, "unknown", reason))
    snapshot = Snapshot(pair.text, settings)
    comparison = _compare(snapshot, pair.tgt[1:])
    fault = None
    if comparison.verdict == "mismatch" and comparison.span:
        fault = _place_near(pair, snapshot.document.locate(comparison.span.start)[0])
    is_kept = comparison.verdict in request.kept_verdicts
    return Row(
        change.pass_name,
        name,
        (name.startswith(("_Z", "_R", "?")) and pair.title) or name,
        replace(comparison, scalar=name, vector=name, span=None, reproducer=None, c_test=None),
        fault or next(iter(pair.changed), None),
        pair.changed,
        _annotated(pair, change, compiler, request) if is_kept else None,
        pair.src,
        pair.tgt,
    )


def _compare(snapshot: Snapshot, tgt: str) -> Comparison:
    rows = snapshot.compare(function=tgt)
    return next(iter(rows), Comparison(tgt, tgt, "unknown", "the function's header cannot be read"))


def _place_near(pair: Excerpt, line: int) -> SourcePlace | None:
    """Much vector code has no line, and takes that of the next instruction in its block."""
    lines = pair.text.split("\n")
    while line < len(lines) and lines[line].startswith(" "):
        if line in pair.places:
            return pair.places[line]
        line += 1
    return None


def _annotated(pair: Excerpt, change: Change, compiler: Compiler, request: Request) -> str:
    """Says where it came from, and gives the same verdict when it is opened."""
    comments = [
        f"{pair.src} is {change.function} before {change.pass_name}, and {pair.tgt} after it.",
        compiler.version,
        shlex.join(compiler.command.arguments),
        *["lanelens: assume defined-inputs"] * (not request.is_strict),
    ]
    lines, last = pair.text.split("\n"), ""
    for number, place in sorted(pair.places.items()):
        where = f"{Path(place.file).name}:{place.line}"
        if where != last:
            lines[number] += f" ; {_one_line(where)}"
        last = where
    return "\n".join([*(f"; {_one_line(each)}" for each in comments), "", *lines])


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
