"""Which inputs to try. A plan and a pair settle one input, so any trial can be run again."""

import random
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.witness.hints import Hints, Loop
from lanelens.lanes.witness.values import Touch

USUAL_ROUNDS = 300


class Values(Enum):
    DISTINCT = auto()
    """Small and readable, with differences that seldom repeat."""
    SMALL = auto()
    TINY = auto()
    """So few that several conditions hold at once."""
    EDGES = auto()
    RANDOM = auto()
    MIXED = auto()
    COMPARED = auto()
    """Around the constants that the code compares with."""
    SPARSE = auto()
    """One value, and now and then another: what an `and`, a product or a search needs."""
    RISING = auto()
    """Or falling: what a maximum needs."""
    MODEST = auto()
    """Of either sign, and too small to overflow."""
    SHORT = auto()
    """Of few bits and any size: products are exact, fused or not, while sums round."""
    GREATEST = auto()

    __hash__ = object.__hash__


class Overlap(NamedTuple):
    """The pointer that would lead to the object `guest` points into `host`."""

    guest: str
    host: str
    offset: int


class Plan(NamedTuple):
    values: Values
    seed: int = 0
    is_roomy: bool = False
    """Objects are well aligned and grow for the run of `tgt` too, so that values get compared."""
    aliases: bool = False
    """Pointers lead into one another's objects at random."""
    has_poison: bool = False
    calls_write: bool = False
    is_contrary: bool = False
    """Where the target has a choice, it takes an unusual one."""
    rounds: int | None = None
    """The trip count that is aimed at."""
    shape: int = 0
    """Seeds how the inputs that bound loops follow from `rounds`, and the other settings."""
    overlap: Overlap | None = None


_STRAIGHT = (
    *(Values.EDGES, Values.MIXED, Values.RANDOM, Values.SMALL, Values.EDGES, Values.MIXED),
    *(Values.DISTINCT, Values.EDGES, Values.COMPARED, Values.MIXED, Values.EDGES, Values.RANDOM),
    *(Values.SPARSE, Values.TINY, Values.TINY, Values.SMALL, Values.TINY, Values.SHORT),
)
_IN_LOOPS = (
    *(Values.COMPARED, Values.MODEST, Values.SPARSE, Values.RISING, Values.RANDOM, Values.SMALL),
    *(Values.SPARSE, Values.COMPARED, Values.EDGES, Values.DISTINCT, Values.MIXED),
    *(Values.TINY, Values.SPARSE),
)
_ON_FLOATS = (
    *(Values.SHORT, Values.TINY, Values.RANDOM, Values.COMPARED, Values.SPARSE, Values.TINY),
    *(Values.MODEST, Values.EDGES, Values.RISING, Values.SHORT, Values.SPARSE, Values.SMALL),
    Values.MIXED,
)


def straight_plans() -> Iterator[Plan]:
    """For code without loops. Those that give the most readable witness come first."""
    yield Plan(Values.DISTINCT, is_roomy=True)
    yield Plan(Values.DISTINCT, 1)
    yield Plan(Values.SMALL, 2)
    yield Plan(Values.RANDOM, 2, is_roomy=True)
    for seed in count(3):
        yield Plan(
            Values.DISTINCT if seed == 5 else _STRAIGHT[seed % len(_STRAIGHT)],
            seed,
            is_roomy=seed % 8 == 7,
            aliases=seed % 5 in (0, 3) and seed > 3,
            has_poison=seed % 11 in (0, 6, 9),
            calls_write=seed % 2 == 0,
            is_contrary=seed % 3 == 0,
        )


def steps_for(loops: Sequence[Loop], rounds: int, *, to_the_end: bool) -> int:
    """What `src` may take when that trip count is aimed at."""
    total = 0
    for loop in loops:
        inner = steps_for(loop.inner, rounds, to_the_end=to_the_end)
        allowed = 2 * rounds + 24 if not inner or loop.size * rounds > 4 * inner else 5
        if loop.rounds is not None:
            allowed = loop.rounds if to_the_end else min(loop.rounds, 64)
        total += allowed * (loop.size + inner)
    return total


def trip_counts(hints: Hints) -> list[int]:
    """Each step and threshold, their sums, and one either side."""
    widths = [each for each in hints.widths if each > 1] or [4]
    marks = {*hints.thresholds, *(each * times for each in widths for times in (1, 2, 3))}
    marks |= {a + b * times for a in marks for b in widths[1:3] for times in (1, 2) if b < a}
    near = {each + step for each in marks for step in (-1, 0, 1, 2)}
    return sorted(each for each in {0, 1, 2, 3, *near} if each <= max(USUAL_ROUNDS, 4 * widths[0]))


class Lead(NamedTuple):
    """A plan on which `src` was defined, and which took `tgt` somewhere new."""

    plan: Plan
    accesses: Sequence[Sequence[Touch]]
    """Those of `src`, for each of its nodes."""


class LoopPlans:
    """Builds on the plans that went furthest."""

    def __init__(self, hints: Hints, *, may_overlap: bool) -> None:
        self._hints, self._may_overlap = hints, may_overlap
        self._random = random.Random(0)
        self._counts = trip_counts(hints)
        widths = [each for each in hints.widths if each > 1] or [4]
        least = max([0, *(each for each in hints.thresholds if each <= 8 * widths[0])])
        self.full = max(2, -(-least // widths[0])) * widths[0] + sum(widths[1:3]) + 1
        """A trip count at which every part of a vectorized loop runs."""
        self.leads: list[Lead] = []

    def note(self, plan: Plan, touches: Sequence[Touch]) -> None:
        by_node: dict[Node, list[Touch]] = {}
        for each in touches if self._may_overlap else ():
            if (of := each[1].object) and not of.is_private and not of.is_constant:
                by_node.setdefault(each[0], []).append(each)
        self.leads.append(Lead(plan, list(by_node.values())))

    def __iter__(self) -> Iterator[Plan]:
        source, kinds = self._random, _ON_FLOATS if self._hints.has_floats else _IN_LOOPS
        yield Plan(Values.DISTINCT, 0, is_roomy=True, rounds=self.full)
        for seed in count(1):
            lead = source.choice(self.leads[-3:] + self.leads) if self.leads else None
            is_new = lead is None or (seed > 3 and source.random() < 0.25)
            shape = seed if lead is None or is_new else lead.plan.shape
            rounds = self.full if seed < 4 or source.random() < 0.3 else self._count()
            plan = Plan(
                Values.DISTINCT if is_new and seed % 2 else kinds[(seed - 1) % len(kinds)],
                seed,
                is_roomy=seed % 4 == 2,
                aliases=seed % 16 == 15,
                has_poison=seed % 7 == 6,
                calls_write=seed % 2 == 0,
                is_contrary=seed % 2 == 1,
                rounds=rounds,
                shape=shape,
            )
            yield plan
            for _ in range(2 if lead and seed > 1 else 0):
                if lead and (overlap := self._overlap(lead)):
                    values = source.choice([Values.DISTINCT, Values.MODEST, lead.plan.values])
                    yield lead.plan._replace(
                        values=values, seed=seed, has_poison=False, overlap=overlap, aliases=False
                    )

    def _count(self) -> int:
        source = self._random
        if source.random() < 0.3:
            return source.randint(0, self.full + self._hints.widths[0])
        return self._counts[int(len(self._counts) * source.random() ** 1.5)]

    def _overlap(self, lead: Lead) -> Overlap | None:
        """Makes a store meet another access: some rounds later, or at the other end."""
        source, width = (
            self._random,
            max(2, self._random.choice([*self._hints.widths[:2]] * 3 + [2])),
        )
        stores = [each for each in lead.accesses if each[0][4]]
        if not stores:
            return None
        first = source.choice(stores)
        others = [each for each in lead.accesses if each[0][1].object is not first[0][1].object]
        if not others:
            return None
        second = source.choice(others)
        if source.random() < 0.3:
            first, second = second, first
        late = source.choice([1, 1, width - 1, width - 1, width // 2, width, len(second) - 1, -1])
        late = source.randrange(len(second)) if late < 0 else min(late, len(second) - 1)
        early = source.choice([0] * 6 + [len(first) - 1, source.randrange(len(first))])
        (_, a, at, *_), (_, b, to, *_) = first[early], second[late]
        if a.object is None or b.object is None or a.object is b.object:
            return None
        if a.object.ordinal < b.object.ordinal:
            return Overlap(b.object.name, a.object.name, at - to)
        return Overlap(a.object.name, b.object.name, to - at)
