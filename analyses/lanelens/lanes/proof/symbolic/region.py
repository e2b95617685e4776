"""What the two sides share while they run from one pair of cuts to the next."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic.context import Aliasing, Context, Family, Place
from lanelens.lanes.proof.symbolic.floats import Floats
from lanelens.lanes.proof.symbolic.overlaps import Overlaps
from lanelens.lanes.proof.symbolic.versions import Version
from lanelens.lanes.proof.terms.sets import UB, Poison, Writes
from lanelens.lanes.proof.terms.terms import Lane, Term


class Shown(NamedTuple):
    """An access of `src`. What it shows holds once it has run."""

    aliasing: Aliasing
    guard: Term
    phase: int


class Offer(NamedTuple):
    """A choice of `src`, which a twin whose operands are no more poison may take for its own."""

    poison: tuple[Poison, ...]
    result: Lane


@dataclass(eq=False)
class Region:
    context: Context
    floats: Floats
    facts: Facts
    version: Version
    is_counted: bool = False
    """It begins with several rounds of a loop of `src`, and one of its twin."""
    is_bounded: bool = False
    """Its facts decide comparisons that depend on no counter."""
    choose: Callable[[Term], Term] | None = None
    """Then this decides each branch that depends on no data, and adds that to the facts."""
    entry_facts: Facts | None = None
    """Those that held before that loop began."""
    invariant: dict[Aliasing, Version] = field(default_factory=dict)
    """The accesses whose bytes no round of that loop writes, with the memory before it."""
    unfuses: bool = False
    """In that loop, `src` takes `llvm.fmuladd` for a product and a sum, as its twin does."""
    vector_length: tuple[Term, Term] | None = None
    """How many elements are left for that loop, and how many of them this round takes."""
    known: list[UB] = field(default_factory=list)
    """What `src` rules out in each phase. A phase ends at each call that may not return."""
    known_under: dict[tuple[int, Term], UB] = field(default_factory=dict)
    """The same, by phase and guard."""
    shown: dict[tuple[Place, bool], list[Shown]] = field(default_factory=dict)
    """By place, and whether it is a store."""
    families: dict[Term, dict[Family, None]] = field(default_factory=dict)
    """Those that `src` accesses, by base."""
    offers: dict[Hashable, list[Offer]] = field(default_factory=dict)
    _names: dict[Hashable, Writes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.simplifies = self.is_counted or self.is_bounded

    def scratch(
        self,
        facts: Facts | None = None,
        version: Version | None = None,
        *,
        is_counted: bool = False,
    ) -> "Region":
        """One in which nothing has run yet."""
        return Region(
            self.context, self.floats, facts or self.facts, version or self.version, is_counted
        )

    @cached_property
    def overlaps(self) -> Overlaps:
        return Overlaps(self.context, self.facts, self.entry_facts)

    def name(self, key: Hashable) -> Writes:
        found = self._names.get(key)
        if found is None:
            found = self._names[key] = Writes(1 << len(self._names))
        return found

    def known_in(self, phase: int) -> UB:
        return self.known[min(phase, len(self.known) - 1)] if self.known else self.facts.known

    def version_for(self, aliasing: Aliasing) -> Version:
        return self.invariant.get(aliasing, self.version)
