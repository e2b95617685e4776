"""One side's memory within a block.

A store is named by its place and by the stores and calls that it must follow, not by its value.
Stores that cannot alias therefore commute, and the two sides leave the same memory when the same
names are live and each pair of values refines. A load takes the value of the store that it
certainly reads; otherwise it is a symbol for its place and for what may have written there.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.lanes.graph.alias import NO_TAGS, Roots, Tags, may_share_object
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.context import Context, Family, NeedsBytesError, Place
from lanelens.lanes.proof.terms import Lane, each_bit

MISSING_METADATA = "that accesses whose alias metadata differs, and is not shown, do not alias"

_MAX_STORES_SIFTED = 128

Kind = tuple[Family, Tags]
"""Accesses of one kind alias the same others."""
Shape = tuple[int, bool]
"""The width of a value, and whether it is a pointer."""


class Stored(NamedTuple):
    place: Place
    shape: Shape
    value: Lane
    node: Node
    phase: int
    name: int
    """A single bit."""
    kind: Kind
    follows: int
    epoch: int


@dataclass(eq=False, slots=True)
class TagHistory:
    """The metadata of the scalar side's loads from one place, or of its stores. Each is a fact."""

    in_order: list[Tags] = field(default_factory=list)
    since: dict[Tags, int] = field(default_factory=dict)
    """The phase from which it is known."""

    def add(self, tags: Tags, phase: int) -> None:
        self.in_order.append(tags)
        self.since.setdefault(tags, phase)


@dataclass(eq=False)
class Ledger:
    """What both sides' memories in one block share."""

    version: Hashable
    """Names the memory where the block begins."""
    names: dict[Hashable, int] = field(default_factory=dict)
    tags: dict[tuple[Place, str], TagHistory] = field(default_factory=dict)
    """By place, and `load` or `store`."""


class Memory:
    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._context = context
        self._ledger = ledger
        self.stores: dict[int, Stored] = {}
        self.written: dict[Place, tuple[int, Node]] = {}
        """Every place that is stored to, with the first phase and node that do so."""
        self.observed = 0
        """The stores that something may have read, or that another store had to follow."""
        self._live: dict[Kind, int] = {}
        self._bytes: dict[Family, dict[int, Stored]] = {}
        self._generations: dict[Place, int] = {}
        self._writers: list[Callable[[Roots], bool]] = []
        self._epochs: dict[Family, tuple[int, int]] = {}
        self._rivals: dict[Kind, tuple[int, list[Kind]]] = {}
        self._kinds: list[Kind] = []

    @property
    def is_changed(self) -> bool:
        return bool(self.written or self._writers)

    def live(self, matters: Callable[[Roots], bool]) -> int:
        return sum(names for kind, names in self._live.items() if matters(kind[0].roots))

    def clobber(self, reaches: Callable[[Roots], bool]) -> None:
        self._writers.append(reaches)

    @property
    def clobbers(self) -> int:
        return len(self._writers)

    def epoch(self, family: Family) -> int:
        """Counts the calls up to the last one that may have written to, or freed, the family."""
        if not self._writers:
            return 0
        seen, epoch = self._epochs.get(family, (0, 0))
        for number in range(seen, len(self._writers)):
            epoch = number + 1 if self._writers[number](family.roots) else epoch
        self._epochs[family] = len(self._writers), epoch
        return epoch

    def load(self, place: Place, shape: Shape, tags: Tags) -> Lane:
        follows, epoch = self._follows(place, tags), self.epoch(place.family)
        if stored := self._at(place, shape):
            if not follows & ~stored.follows and epoch == stored.epoch:
                return stored.value
            follows |= stored.name
        self.observed |= follows
        terms = self._context.terms
        about = place.family.base, place.family.indices, place.offset, shape[1]
        term = terms.symbol(shape[0], "load", about, self._ledger.version, follows, epoch)
        return Lane(term, terms.flag("poison", term))

    def store(
        self, place: Place, shape: Shape, tags: Tags, value: Lane, node: Node, phase: int
    ) -> None:
        kind = place.family, tags
        follows, epoch = self._follows(place, tags), self.epoch(place.family)
        self.observed |= follows
        if old := self._at(place, shape):
            self._live[old.kind] &= ~old.name
            if old.name & self.observed:
                self._generations[place] = self._generations.get(place, 0) + 1
        names, key = (
            self._ledger.names,
            (place, shape, follows, epoch, self._generations.get(place)),
        )
        name = names.get(key) or names.setdefault(key, 1 << len(names))
        stored = Stored(place, shape, value, node, phase, name, kind, follows, epoch)
        self.stores[name.bit_length() - 1] = stored
        self.written.setdefault(place, (phase, node))
        if kind not in self._live:
            self._kinds.append(kind)
        self._live[kind] = self._live.get(kind, 0) | name
        covered = dict.fromkeys(range(place.offset, place.offset + place.size), stored)
        self._bytes.setdefault(place.family, {}).update(covered)

    def _at(self, place: Place, shape: Shape) -> Stored | None:
        known = self._bytes.get(place.family)
        if not known or known.keys().isdisjoint(range(place.offset, place.offset + place.size)):
            return None
        stored = known.get(place.offset)
        if stored is None or stored.place != place or stored.shape != shape:
            raise NeedsBytesError
        return stored

    def _follows(self, place: Place, tags: Tags) -> int:
        kind = place.family, tags
        seen, rivals = self._rivals.get(kind) or (0, [])
        if seen < len(self._kinds):
            rivals += [other for other in self._kinds[seen:] if self._may_alias(kind, other)]
            self._rivals[kind] = len(self._kinds), rivals
        base = place.family.base
        return sum(
            self._in_step(place, other) if other[0].base is base else self._live[other]
            for other in rivals
        )

    def _in_step(self, place: Place, kind: Kind) -> int:
        """The live stores of a kind with the same base, less those to `a[j].y` for `a[i].x`."""
        names = self._live[kind]
        # Addresses wrap, so only a power of two is sure to divide their distance.
        scales = [scale & -scale for scale, _ in (*place.family.indices, *kind[0].indices)]
        stride = min(scales, default=0)
        if stride <= place.size or names.bit_count() > _MAX_STORES_SIFTED:
            return names
        for name in each_bit(names):
            other = self.stores[name].place
            if place.size <= (other.offset - place.offset) % stride <= stride - other.size:
                names &= ~(1 << name)
        return names

    def _may_alias(self, a: Kind, b: Kind) -> bool:
        if a[0] is b[0] or not may_share_object(a[0].roots, b[0].roots, self._context.escaped):
            return False
        if NO_TAGS in (a[1], b[1]):
            return True
        if a[1].might_exclude(b[1]):
            self._context.assumptions[MISSING_METADATA] = None
            return False
        return not a[1].excludes(b[1])
