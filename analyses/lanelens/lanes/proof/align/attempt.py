"""The obligations of one try at a proof, and what it has learnt for the next."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.align import hints
from lanelens.lanes.proof.align.cuts import Cuts
from lanelens.lanes.proof.decide import decider
from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.results import Gap, LoopPair
from lanelens.lanes.proof.symbolic.context import Context, MetadataClaim, Obligation
from lanelens.lanes.proof.symbolic.floats import Floats
from lanelens.lanes.proof.symbolic.versions import Version
from lanelens.lanes.proof.terms.sets import ALWAYS_POISON, NO_POISON, NO_UB, UB, Poison
from lanelens.lanes.proof.terms.terms import Lane, Term

Lanes = dict[Node, Lane]
_MAX_OPEN = 8


class Arrival(NamedTuple):
    """One side at a cut."""

    guard: Term
    values: Lanes
    """Of the block's PHIs, and of what is live there."""


class State(NamedTuple):
    """Both sides at a pair of cuts, with the same memory."""

    src: Block
    tgt: Block
    src_values: Lanes
    tgt_values: Lanes
    facts: Facts
    version: Version
    guard: Term
    """The path that led here. The facts have it too."""
    progress: object = None
    """What an earlier counted loop has done of the loop that `src` is at."""


@dataclass
class Lessons:
    """What earlier tries found out too late."""

    labels: dict[Hashable, int] = field(default_factory=dict)
    """Values with different labels are not equal."""
    varying: set[Hashable] = field(default_factory=set)
    unstable: set[Hashable] = field(default_factory=set)
    more_poison: set[Hashable] = field(default_factory=set)
    peels: dict[tuple[Block, Block], int] = field(default_factory=dict)
    """How many rounds of a loop run inline, by the cut that the region starts at and its header."""
    unbounded: set[tuple[Block, Block]] = field(default_factory=set)
    """The outer loops that may run past the round that their test suggests."""
    by_cases: set[tuple[Block, Block]] = field(default_factory=set)
    """The pairs of cuts after which short loops are run case by case."""
    splits: int = 0


class RestartError(Exception):
    """There is a new lesson."""


class TooMuchOpenError(Exception):
    """The solver seldom settles so much of a vectorized loop, and quick effort does not wait."""


class Attempt:
    def __init__(self, context: Context, cuts: Cuts, lessons: Lessons) -> None:
        self.context, self.cuts, self.lessons = context, cuts, lessons
        self.terms, self.floats = (
            context.terms,
            Floats(context, may_reorder=hints.may_reorder(context)),
        )
        self._counts = context.strategy.counts and bool(context.src.headers)
        joins = cuts.joins if context.strategy.cuts_joins else {}
        self.src_stops = {*context.src.headers, *joins}
        self.tgt_stops = {*context.tgt.headers, *joins.values()}
        self.src_lanes: Lanes = {}
        self.tgt_lanes: Lanes = {}
        self.open: list[Obligation] = []
        """The first is what the decider left of one. It has not seen the others."""
        self.gap: Gap | None = None
        self.is_vacuous = False
        self.loops: dict[LoopPair, None] = {}
        self.effects: dict[Node, Node] = {}
        self.metadata_claims: dict[tuple[MetadataClaim, Block | None], Node] = {}
        """With the loop of `src` whose counted twins have checked them against each other."""

    @property
    def prefers_cases(self) -> bool:
        """The vectorizer masks the rounds that are left, and people branch on their number."""
        return self.context.compares_values_only or self.context.strategy.splits

    @property
    def is_proof(self) -> bool:
        return self.gap is None and not self.open

    def require(self, obligation: Obligation) -> None:
        if self.open:
            self.context.spend(1)
            if not decider.is_plain(self.context, obligation):
                self.open.append(obligation)
            if len(self.open) > _MAX_OPEN and self.context.options.is_quick and self._counts:
                raise TooMuchOpenError
        elif left := decider.remainder(self.context, obligation):
            self.open.append(left)

    def holds(self, obligation: Obligation) -> bool:
        return decider.holds(self.context, obligation)

    def never(
        self, conditions: Poison | UB, guard: Term, facts: Facts, node: Node | None, claim: str
    ) -> Obligation:
        """That none of the conditions holds under the guard."""
        true = self.terms.true
        lanes = Lane(true, NO_POISON), Lane(true, Poison(conditions))
        return Obligation(*lanes, guard, NO_UB, facts, node, None, claim)

    def impossible(
        self, condition: Term, facts: Facts, node: Node | None, claim: str
    ) -> Obligation:
        return self.never(ALWAYS_POISON, condition, facts, node, claim)
