"""What an analysis offers. The snapshot, the server and the command line know it by this alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.core.findings import Anchor
from lanelens.core.graph import Graph
from lanelens.core.prose import Passage
from lanelens.core.rules import Rule
from lanelens.ir.instructions import Block
from lanelens.ir.span import Span


class RequestError(Exception):
    """A request that cannot be met. The message tells the user why, and what to do."""


@dataclass(frozen=True, slots=True)
class Explanation:
    span: Span
    passages: Sequence[Passage]


class Edit(NamedTuple):
    span: Span
    text: str
    """With line feeds. The snapshot gives them the file's own line ending."""


@dataclass(frozen=True, slots=True)
class Action:
    title: str
    edits: Sequence[Edit]
    """Within the function's chunk, and not overlapping. Declarations go after the function."""
    fixes: str = ""
    """The rule whose finding this removes. Without one, the action is a refactoring."""
    is_preferred: bool = False
    declined: str = ""
    """Why it cannot be done here. It then has no edits."""
    anchor: Anchor | None = None
    """Another entity of the module, if the edits lie in its chunk instead."""


@dataclass(frozen=True, slots=True)
class Lens:
    span: Span
    title: str
    graph: str = ""
    """The kind of graph that a click opens."""
    report: str = ""
    """The report that a click runs."""
    objection: "Comparison | None" = None
    """A second analysis's verdict on a pair. The snapshot shows this lens or the first one's."""


@dataclass(frozen=True, slots=True)
class InlayHint:
    offset: int
    """The label is shown after this offset."""
    label: str


@dataclass(frozen=True, slots=True)
class GraphRequest:
    focus: str | None = None
    """A value such as `%v`, or one lane such as `%v[2]`."""
    depth: int | None = None
    paths: Sequence[Sequence[str]] | None = None
    """For `threads`: each thread's blocks."""


@dataclass(frozen=True, slots=True)
class GraphKind:
    name: str
    description: str
    build: Callable[[FunctionFacts, GraphRequest], Graph]
    applies: Callable[[FunctionFacts], bool]
    """Whether to offer it for this function."""


@dataclass(frozen=True, slots=True)
class ReportRequest:
    options: Mapping[str, str] = field(default_factory=dict)
    progress: Callable[[str], None] = lambda _: None
    cancelled: Event = field(default_factory=Event)
    """To pass on to the worker."""


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    passages: Sequence[Passage]
    data: Mapping[str, Any] = field(default_factory=dict)
    """The same for programs, as JSON values."""
    action: Action | None = None
    """For a report that rewrites the file. The command line then prints the result instead."""


@dataclass(frozen=True, slots=True)
class ReportKind:
    """Slow work on one function, asked for as `lanelens NAME` or the command `lanelens.NAME`."""

    name: str
    description: str
    run: Callable[[FunctionFacts, ReportRequest], Report]
    options: Mapping[str, str] = field(default_factory=dict)
    """The help text of each, by name."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """The verdict on one pair of functions."""

    scalar: str
    vector: str
    verdict: str
    """`equivalent`, `mismatch` or `unknown`."""
    reason: str
    assumptions: Sequence[str] = ()
    witness: Mapping[str, Any] | None = None
    """For a mismatch: the inputs, and what each function did with them, as JSON values."""
    reproducer: str | None = None
    """A module that shows the witness when `lli` runs it."""
    is_broken: bool = False
    """The verdict is `unknown` because one of the functions is no valid IR."""
    span: Span | None = None
    """Where the vector side goes wrong, or what stopped the proof; else its name. An analysis
    counts it from the function's chunk, and the snapshot from the file."""
    pass_name: str = ""
    """For a dump or CHECK lines: the pass that made the vector side, as `opt` spells it."""
    c_test: str | None = None
    """A C program that calls both functions on the witness."""


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, slots=True)
class Analysis:
    wants: Callable[[Scope, str, str], bool]
    """Given a function's name and text, whether a rule, lens or comparison could concern it.

    It runs on every function of a file, and one that nothing wants may never be parsed.
    The text is in its `usual_spelling`, but may have any spacing.
    """
    rules: Sequence[Rule] = ()
    explain: Callable[[FunctionFacts, int], Explanation | None] = lambda _fn, _offset: None
    prepare: Callable[[FunctionFacts], object] = _nothing
    """Derives the facts that `explain` needs wherever in the function it is asked."""
    actions: Callable[[FunctionFacts, Span], Iterable[Action]] = _nothing
    lenses: Callable[[FunctionFacts], Iterable[Lens]] = _nothing
    inlay_hints: Callable[[FunctionFacts], Iterable[InlayHint]] = _nothing
    comparisons: Callable[[FunctionFacts], Iterable[Comparison]] = _nothing
    """Each pair belongs to its vector function, so that it is listed once.

    The first analysis that judges pairs gives each one lens for the `compare` graph, in order.
    """
    block_roles: Callable[[FunctionFacts], Mapping[Block, str]] = lambda _: {}
    """What blocks are there for, for the `cfg` graph. A header speaks for its cycle."""
    graphs: Sequence[GraphKind] = ()
    reports: Sequence[ReportKind] = ()
