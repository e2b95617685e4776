"""What the two sides share during one attempt at a proof."""

from bisect import insort
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.core.settings import Grant
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.aa_metadata import NO_METADATA, AAMetadata
from lanelens.lanes.graph.alias import ObjectKind, UnderlyingObjects, may_share_object
from lanelens.lanes.graph.dependences import reaches
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.options import Allowance, Budget, Options
from lanelens.lanes.proof.facts.facts import Facts, Mentions
from lanelens.lanes.proof.facts.search import Effort
from lanelens.lanes.proof.results import Gap
from lanelens.lanes.proof.symbolic.side import STACK_RESTORE, Side
from lanelens.lanes.proof.terms import rules, selects
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.forms import Counts
from lanelens.lanes.proof.terms.operations import PtrAdd
from lanelens.lanes.proof.terms.sets import NO_UB, UB
from lanelens.lanes.proof.terms.terms import Lane, Term
from lanelens.semantics.calls import Location

RULE_MODULES = (rules, selects)
"""Importing these is what gives the algebra its rules."""
_NOT_QUICK = "its proof takes more than quick effort allows, so try full effort"
_EFFORT, _EFFORT_A_NODE = 12_000, 12
_SEARCHES_A_STEP = 8
_WORK, _WORK_A_NODE = 120_000, 60
_ARGUMENTS = (ObjectKind.ARGUMENT, ObjectKind.NOALIAS)


class Strategy(NamedTuple):
    """Each choice helps some pairs and hinders others. All are sound."""

    widens: bool = True
    """Address arithmetic that cannot wrap is done at full width."""
    reassociates: bool = False
    """Floating-point sums and products are flattened where their flags allow it."""
    is_exact: bool = False
    """`src` makes no use of its fast-math flags."""
    undef_as: int | None = None
    """`src` takes this for every `undef`."""
    unit: int = 0
    """Accesses of different sizes are split into cells of this many bytes."""
    guesses: bool = False
    """PHI lanes are paired when they agree on samples, which leaves more to the solver."""
    cuts_joins: bool = True
    """A region ends where paths meet, and not only at a loop's header."""
    counts: bool = True
    """Loops that differ are aligned by their steps, and not in lockstep."""
    is_patient: bool = False
    """Every case of a region is run, though one has left something to the solver."""
    splits: bool = False
    """A region is run once for each way that its branches can go."""


class NeedsBytesError(Exception):
    """Two accesses overlap in part."""


class GapError(Exception):
    """The attempt cannot go on, and no solver could mend it."""

    def __init__(self, reason: str, tgt: Node | None = None, src: Node | None = None) -> None:
        super().__init__(reason)
        self.gap = Gap(reason, tgt, src)


class FinalGapError(GapError):
    """No other strategy is to be tried."""


@dataclass(eq=False, slots=True)
class Family:
    """Addresses that differ by constants."""

    base: Term
    indices: Counts
    origin: Term
    """The pointer at offset 0."""
    objects: UnderlyingObjects
    bits: int
    """Offsets wrap at this width."""
    touches: list["Touch"] = field(default_factory=list)
    """Those of `src`, by offset. The ends of an `inbounds` step have size 0."""
    alignments: list["Alignment"] = field(default_factory=list)

    def add(self, touch: "Touch") -> None:
        insort(self.touches, touch, key=lambda each: each.place.offset)


class Place(NamedTuple):
    family: Family
    offset: int
    size: int


class Touch(NamedTuple):
    """`atom` is the condition that the place is not dereferenceable, or not to be written."""

    atom: Term
    place: Place
    epoch: Hashable
    """Changes whenever the object may have been freed."""
    is_write: bool = False


class Alignment(NamedTuple):
    """`atom` is the condition that the address is not so aligned."""

    atom: Term
    family: Family
    offset: int
    align: int


class Move(NamedTuple):
    """`atom` is the condition that one step of a `getelementptr` breaks its flag."""

    atom: Term
    flag: str
    start: Term
    end: Term
    steps: Term
    scale: int
    node: Node

    @property
    def space(self) -> int:
        return self.node.type.address_space if isinstance(self.node.type, PointerType) else 0


@dataclass(eq=False)
class Span:
    """The bytes from a pointer on. Unless `atom` holds, they are all dereferenceable."""

    start: Term
    length: Term
    """Of `EXACT_BITS`."""
    atom: Term
    epoch: Hashable = None
    """None if they are never freed."""
    wraps: UB = NO_UB
    """The conditions that they do not fit the address space."""
    apart: dict["Span", UB] = field(default_factory=dict)
    """Those of the same loop that it misses, with facts under which it does."""
    fields: dict[Hashable, "Span"] = field(default_factory=dict)
    """Its part for each of several TBAA tags. A check leaves out what TBAA keeps apart."""

    @property
    def base(self) -> Term:
        return self.start.args[0] if self.start.kind is PtrAdd else self.start


@dataclass(eq=False)
class Aliasing:
    """What `src` shows of one access: its metadata, and the bytes that its whole loop touches."""

    metadata: AAMetadata = NO_METADATA
    span: Span | None = None
    round: int | None = None
    """In a loop whose rounds are promised not to depend on each other."""


NO_ALIASING = Aliasing()


class MetadataClaim(NamedTuple):
    """The alias metadata of an access or call of `tgt`, and what its twin shows."""

    metadata: AAMetadata
    shown: Aliasing
    objects: UnderlyingObjects
    writes: bool
    is_in_round: bool
    place: Place | None = None
    """For a load that has no twin."""


class Source(NamedTuple):
    """The input that a symbol stands for: an argument, or bytes behind an argument or global."""

    node: Node
    offset: int | None = None


class Obligation(NamedTuple):
    """Under `guard`, and unless one of `known` holds, `tgt` must refine `src`."""

    src: Lane
    tgt: Lane
    guard: Term
    known: UB
    facts: Facts
    node: Node | None
    """Where `tgt` depends on it."""
    twin: Node | None = None
    claim: str = ""
    """What is to be shown, if not that two values are equal."""


class Context:
    def __init__(
        self,
        src: Side,
        tgt: Side,
        options: Options,
        budget: Budget,
        strategy: Strategy,
        allowance: Allowance,
    ) -> None:
        self.src, self.tgt, self.options = src, tgt, options
        self.budget, self.strategy = budget, strategy
        self.terms = Algebra()
        self.effort = Effort(_EFFORT + _EFFORT_A_NODE * len(tgt.graph.nodes), self._note)
        self.facts = Facts(Mentions(self.terms, self.effort), NO_UB)
        self.has_defined_inputs = Grant.DEFINED_INPUTS in options.grants
        self.compares_values_only = Grant.VALUES_ONLY in options.grants
        self._allowance, self._spent, self._charged = allowance, 0, 0
        self.assumptions: dict[str, None] = {}
        self.families: dict[tuple[Term, Counts], Family] = {}
        self.families_of: dict[Term, list[Family]] = {}
        """By base."""
        self.sources: dict[Term, Source] = {}
        self.spans: dict[Term, list[Span]] = {}
        """By the base of their pointers."""
        self.alignments: dict[Term, int] = {}
        self.hazards: dict[Term, Touch | Alignment | Move] = {}
        """What each condition about memory means."""
        self.moves: dict[tuple[str, Term, Term], list[Term]] = {}
        """The conditions of the steps that have a flag, by that flag and their ends."""
        self.outer_counters: list[tuple[Term, Term]] = []
        """For the loops around others: a symbol for the round, and the last round."""
        self.partial_sums: dict[Term, int] = {}
        """The lanes of a regrouped sum, with the classes that its leaves are tested for."""
        self.compared: set[Term] = set()
        """The base pointers whose addresses have been compared, or read as numbers."""
        self.narrows = strategy.counts and bool(src.headers) and bool(src.demanded_bits)
        self.frees = src.frees or tgt.frees
        self.restores_stack = src.restores_stack or tgt.restores_stack
        self._sharing: dict[tuple[UnderlyingObjects, UnderlyingObjects], bool] = {}
        self._aliasing: dict[Hashable, Aliasing] = {(NO_METADATA, None, None): NO_ALIASING}

    def aliasing(
        self, metadata: AAMetadata, span: Span | None = None, round_: int | None = None
    ) -> Aliasing:
        key = metadata, span, round_
        return self._aliasing.get(key) or self._aliasing.setdefault(key, Aliasing(*key))

    def _note(self, steps: int) -> None:
        self.budget.spend(steps)
        self._spent += steps

    def spend(self, nodes: int) -> None:
        """Bounds the work of an attempt by the size of the pair, and by the allowance."""
        self._note(nodes)
        work = self._spent + self.terms.count + self.terms.searched // _SEARCHES_A_STEP
        self._allowance.left -= work - self._charged
        self._charged = work
        if self._allowance.left < 0 and self.options.is_quick:
            raise FinalGapError(_NOT_QUICK)
        if self._allowance.left < 0 or self.load > 1:
            raise FinalGapError("its proof takes more work than is allowed")

    @property
    def load(self) -> float:
        """The share of that work which is done."""
        size = len(self.src.graph.nodes) + len(self.tgt.graph.nodes)
        return self._charged / (_WORK + _WORK_A_NODE * size)

    def __contains__(self, target: object) -> bool:
        """Whether an object escapes."""
        return target in self.src.objects.escaped or target in self.tgt.objects.escaped

    def may_share(self, a: UnderlyingObjects, b: UnderlyingObjects) -> bool:
        found = self._sharing.get((a, b))
        if found is None:
            are_buffers = all(each.kind in _ARGUMENTS for each in a | b)
            if self.compares_values_only and are_buffers:
                found = not a.isdisjoint(b)
            else:
                found = may_share_object(a, b, self)
            self._sharing[a, b] = found
        return found

    def may_write(
        self, side: Side, writer: Node, objects: UnderlyingObjects, *, frees: bool
    ) -> bool:
        """With `frees`, whether it may end their life."""
        if writer.op is Kind.STORE:
            return not frees and self.may_share(side.objects.of(writer.args[0]), objects)
        effects = writer.detail
        if frees and not effects.may_free:
            return False
        return self.reaches(side, writer, effects.writes, objects)

    def reaches(
        self, side: Side, call: Node, locations: Location, objects: UnderlyingObjects
    ) -> bool:
        if self.restores_stack and side.intrinsic(call) == STACK_RESTORE:
            return True  # It frees allocas whose addresses it has never seen.
        return reaches(side.objects, call, locations, objects, self)

    def note_input(self, term: Term, place: Place) -> None:
        origin = self.sources.get(place.family.base)
        if origin and origin.offset is None and not place.family.indices:
            self.sources.setdefault(term, Source(origin.node, place.offset))

    def compare(self, pointer: Term) -> None:
        self.compared.add(pointer.args[0] if pointer.kind is PtrAdd else pointer)

    def allocate(self, node: Node, pointer: Term, size: int | None, align: int) -> None:
        """Each side has its own object, and what one shows of its address must hold for both."""
        if align < self.alignments.get(pointer, 1):
            raise GapError("it is less aligned than its twin", node)
        self.alignments[pointer] = align
        if size is not None and pointer not in self.spans:
            self.extend(pointer, size)

    def extend(self, pointer: Term, size: int) -> None:
        """The bytes are dereferenceable for as long as the function runs."""
        length = self.terms.exact(self.terms.constant(128, size))
        self.spans.setdefault(pointer, []).append(Span(pointer, length, self.terms.false))
