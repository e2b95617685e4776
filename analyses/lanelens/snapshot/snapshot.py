"""One version of a file, and every question that can be asked of it."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from lanelens.core.analysis import Comparison, GraphRequest, RequestError
from lanelens.core.dot import write_dot
from lanelens.core.findings import Finding, Note, Problem, Related, Severity
from lanelens.core.prose import printable
from lanelens.core.settings import Settings
from lanelens.core.world import World
from lanelens.ir.document import MAX_FILE_SIZE, Document
from lanelens.ir.names import plain
from lanelens.ir.source import foreign_format
from lanelens.ir.span import Span
from lanelens.llvm.client import Verdicts
from lanelens.snapshot.checker import Checker
from lanelens.snapshot.files import read_text, scalar_sibling
from lanelens.snapshot.outcome import failure_message, is_enabled
from lanelens.snapshot.places import Place, place_in, place_of
from lanelens.snapshot.registry import GRAPHS
from lanelens.snapshot.shelf import Shelf
from lanelens.snapshot.shown import Shown, severity_of
from lanelens.snapshot.subjects import Subjects
from lanelens.snapshot.verdicts import joined_rows
from lanelens.syntax import rules as syntax_rules
from lanelens.worker.client import CancelledError
from lanelens.worker.jobs import JobResults

_MAX_RELATED_IN_EDITOR = 100


@dataclass(frozen=True, slots=True)
class Drawing:
    dot: str
    nodes: dict[str, Span]
    """Where each node comes from, by its id in `dot`."""
    focus: dict[str, str]
    """For nodes and lanes, by id: the `focus` argument that selects it."""
    truncated: bool
    function: str
    paths: Sequence[Sequence[str]] = ()
    """For `threads`: the blocks of each thread, as the `paths` argument takes them."""
    more_spans: dict[str, list[Span]] = field(default_factory=dict)
    """For nodes that stand for several instructions: those besides the one in `nodes`."""


class Snapshot:
    """Text in, plain values out. Offsets count characters from the start of the file.

    A snapshot never changes what it answers. `edit` returns another, which reuses every result
    that the edit leaves valid.
    """

    def __init__(
        self,
        text: str | Document,
        settings: Settings | None = None,
        *,
        path: Path | None = None,
        scalar: "Snapshot | None" = None,
    ) -> None:
        """`scalar` holds the functions that this file's are compared with, by name."""
        self.path = path
        self.scalar = scalar
        document = Document(text) if isinstance(text, str) else text
        world = World(document, settings or Settings(), JobResults())
        self.checker = Checker(_with_baseline(world, scalar), Verdicts())

    @classmethod
    def read(
        cls, path: Path, settings: Settings | None = None, *, scalar: "Snapshot | None" = None
    ) -> "Snapshot":
        """Without a `scalar`, a sibling such as `x-before.ll` for `x-after.ll` serves as one."""
        text = read_text(path)
        if scalar is None and (sibling := scalar_sibling(path)):
            scalar = cls(read_text(sibling), path=sibling)
        return cls(text, settings, path=path, scalar=scalar)

    @property
    def document(self) -> Document:
        return self.checker.world.document

    @property
    def settings(self) -> Settings:
        return self.checker.world.settings

    @property
    def text(self) -> str:
        return self.document.text()

    def edit(self, start: int, end: int, text: str) -> "Snapshot":
        span = Span(start, end)
        document, splice = self.document.edited(span, text)
        return self._next(self.checker.edited(document, splice, span, len(text)), self.scalar)

    def with_scalar(self, scalar: "Snapshot | None") -> "Snapshot":
        """Like `edit`, for a change to the other file."""
        world = _with_baseline(self.checker.world, scalar)
        return self._next(self.checker.unconfirmed(world), scalar)

    def _next(self, checker: Checker, scalar: "Snapshot | None") -> "Snapshot":
        snapshot = object.__new__(Snapshot)
        snapshot.path, snapshot.scalar, snapshot.checker = self.path, scalar, checker
        return snapshot

    def findings(self) -> list[Finding]:
        """All of them, in text order. Waits for LLVM and the solver."""
        if self.refusal is None:
            self.checker.finish()
        return self.findings_so_far()[0]

    def findings_so_far(self, limit: int | None = None, near: int = 0) -> tuple[list[Finding], int]:
        """Those known now: at most `limit`, the most severe and nearest. Also how many more."""
        if self.refusal:
            is_shown = is_enabled(self.refusal.rule, self.settings)
            return [self._finding(0, self.refusal, None)] if is_shown else [], 0
        shown, starts = self.checker.shown.copy(), self.document.starts
        holders = self.checker.with_findings()
        total = sum(map(len, shown)) if holders else 0
        if limit is not None and len(holders) > limit:
            centre = self.document.chunk_at(near)
            ranked = ((shown[n][0].severity, abs(n - centre), n) for n in holders if shown[n])
            holders = [n for _, _, n in heapq.nsmallest(limit, ranked)]
        chosen = [
            (starts[n] + each.problem.span.start, n, each) for n in holders for each in shown[n]
        ]
        if limit is not None and len(chosen) > limit:
            chosen = heapq.nsmallest(limit, chosen, lambda c: (c[2].severity, abs(c[0] - near)))
        chosen.sort(key=lambda each: (each[0], each[2].rule.id, each[2].problem.message))
        most_related = None if limit is None else _MAX_RELATED_IN_EDITOR
        findings = [self._finding(n, each, most_related) for _, n, each in chosen]
        return findings, max(0, total - len(chosen))

    def compare(
        self, *, cancelled: Event | None = None, function: str | None = None
    ) -> list[Comparison]:
        """A verdict for every pair, or for those of one vector `function`. Waits for the solver."""
        rows: list[Comparison] = []
        for subject, analyses in self.subjects(waits=True, cancelled=cancelled).wanted():
            if function not in (None, plain(subject.fn.function.name)):
                continue
            try:
                rows += [
                    replace(row, span=row.span and row.span.shifted(subject.start))
                    for row in joined_rows(subject.fn, analyses)
                ]
            except CancelledError:
                raise
            except Exception as error:  # noqa: BLE001 - confined to this function, and reported.
                reason = failure_message("comparing", error)
                rows.append(Comparison("", plain(subject.fn.function.name), "unknown", reason))
        return rows

    def graph(
        self,
        function: str | int,
        kind: str,
        *,
        focus: str | None = None,
        depth: int | None = None,
        paths: Sequence[Sequence[str]] | None = None,
        cancelled: Event | None = None,
    ) -> Drawing:
        """`function` is a name, or an offset within the function. Raises `RequestError`."""
        if kind not in GRAPHS:
            raise RequestError(f"there is no '{kind}' graph; the kinds are {', '.join(GRAPHS)}")
        if depth is not None and depth < 0:
            raise RequestError("the depth cannot be negative")
        subject = self.subjects(waits=True, cancelled=cancelled).require(function)
        graph = GRAPHS[kind].build(subject.fn, GraphRequest(focus, depth, paths))
        subject.fn.scope.check_cancelled()
        dot = write_dot(graph)

        def spans(notes: Sequence[Note]) -> list[Span]:
            places = (self.place(subject.chunk, note) for note in notes)
            return [place.span for place in places if place and not place.path]

        nodes = {name: span for name, note in dot.places.items() for span in spans([note])}
        more = {name: spans(notes) for name, notes in dot.more_places.items()}
        name = subject.fn.function.name
        return Drawing(dot.text, nodes, dot.focus, dot.truncated, name, graph.paths, more)

    @cached_property
    def refusal(self) -> Shown | None:
        """The one finding of a file that is not analysed at all."""
        if len(self.document) > MAX_FILE_SIZE:
            rule = syntax_rules.FILE_SIZE
            message = "this file is over 256 MB and is not analysed; cut it with 'llvm-extract'"
            problem = Problem(Span(0, 1), message)
        elif what := foreign_format(self.document):
            rule = syntax_rules.NOT_IR
            problem = Problem(
                Span(0, 1), what, (), Severity.INFORMATION if "Flex" in what else None
            )
        else:
            return None
        return Shown(severity_of(rule, problem, self.settings), rule, problem)

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf()

    def subjects(self, *, waits: bool = False, cancelled: Event | None = None) -> Subjects:
        return Subjects(replace(self.checker.world, waits=waits, cancelled=cancelled), self.refusal)

    def place(self, chunk: int, note: Note) -> Place | None:
        return place_of(self.checker.world, chunk, note, self.scalar.path if self.scalar else None)

    def _finding(self, chunk: int, shown: Shown, most_related: int | None) -> Finding:
        span, lines, _ = place_in(self.document, chunk, shown.problem.span)
        related = tuple(self._related(chunk, shown.problem, most_related))
        message = printable(shown.problem.message)
        return Finding(shown.rule.id, shown.severity, message, span, lines, related)

    def _related(self, chunk: int, problem: Problem, most: int | None) -> Iterator[Related]:
        for note in problem.notes[:most]:
            if place := self.place(chunk, note):
                yield Related(place.span, place.range, printable(note.message), place.path)


def _with_baseline(world: World, scalar: Snapshot | None) -> World:
    name = scalar.path.name if scalar and scalar.path else ""
    return replace(world, baseline=scalar.document if scalar else None, baseline_name=name)
