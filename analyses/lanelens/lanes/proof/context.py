"""What the two sides of one attempt at a proof share."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.lanes.graph.alias import Root, Roots, Tags
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.algebra import Algebra
from lanelens.lanes.proof.forms import Counts
from lanelens.lanes.proof.terms import Lane, Term


class Strategy(NamedTuple):
    """Each choice helps some pairs and hinders others. All are sound."""

    widens: bool = True
    """Address arithmetic that cannot wrap is done at full width."""
    reassociates: bool = False
    """Floating-point sums and products are flattened where their flags allow it."""
    bytewise: bool = False
    """Memory is split into bytes, for accesses of different sizes."""
    guesses: bool = False
    """PHI lanes are paired when they agree on samples, which leaves more to the solver."""


class NeedsBytesError(Exception):
    """Two accesses overlap in part."""


class Gap(NamedTuple):
    """Something that stops the proof, and that no solver could mend."""

    reason: str
    vector: Node | None = None
    scalar: Node | None = None


class Obligation(NamedTuple):
    """Unless one of `known` holds, `vector` must refine `scalar`."""

    scalar: Lane
    vector: Lane
    known: int
    """Conditions under which the scalar function is undefined."""
    node: Node
    """Where the vector function depends on it."""
    twin: Node | None = None


@dataclass(eq=False, slots=True)
class Family:
    """Addresses that differ by constants."""

    base: Term
    indices: Counts
    roots: Roots
    guard: Hashable = None
    """Set for a masked store, which may or may not replace what was there."""


class Place(NamedTuple):
    family: Family
    offset: int
    size: int


class Source(NamedTuple):
    """The input that a symbol stands for: an argument, or bytes behind an argument or global."""

    node: Node
    offset: int | None = None


@dataclass(eq=False)
class Context:
    terms: Algebra
    strategy: Strategy
    escaped: set[Root]
    has_nusw: bool
    """Some `getelementptr` of the vector side has that flag, which `inbounds` implies."""
    block: int = 0
    """Counts the pairs of blocks that have been reached."""
    gaps: list[Gap] = field(default_factory=list)
    assumptions: dict[str, None] = field(default_factory=dict)
    families: dict[tuple[Term, Counts, Hashable], Family] = field(default_factory=dict)
    sources: dict[Term, Source] = field(default_factory=dict)
    extents: dict[Term, int] = field(default_factory=dict)
    """The bytes that are dereferenceable at a pointer for as long as the function runs."""
    alignments: dict[Term, int] = field(default_factory=dict)
    steps: dict[int, tuple[Family, int, int]] = field(default_factory=dict)
    """By its atom, each way for a constant `getelementptr` to be poison: from where, to where."""
    choices: dict[Hashable, list[tuple[tuple[int, ...], int]]] = field(default_factory=dict)
    """The scalar side's `freeze`s and pure calls by operands, each with its operands' poison and
    a serial number, for the vector side to claim."""
    tag_uses: dict[tuple[Tags, Tags], Node] = field(default_factory=dict)
    """The alias metadata of each vector access, with the scalar side's for the same bytes."""

    def allocate(self, node: Node, pointer: Term, align: int) -> None:
        """Each side has its own object, and what one shows of its address must hold for both."""
        if align < self.alignments.get(pointer, 1):
            self.gaps.append(Gap("it is less aligned than its scalar twin", node))
        self.alignments[pointer] = align
