"""One side's memory within a region.

A write is a store or a call. It is named by its place and by the writes that it must follow, not
by its value or its guard. Stores that cannot alias therefore commute, and the two sides leave the
same memory when the same names are live and each pair of writes agrees. A load takes the value of
the store that it certainly reads; otherwise it is a symbol for its place and for what may have
written there.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.lanes.graph.alias import ObjectKind, UnderlyingObjects
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.symbolic.context import (
    NO_ALIASING,
    Aliasing,
    Family,
    NeedsBytesError,
    Place,
)
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.values import Values
from lanelens.lanes.proof.terms.sets import NO_POISON, NO_WRITES, Writes, each_bit
from lanelens.lanes.proof.terms.terms import Lane, Term

_MAX_SIFTED = 1024
_MAX_FAMILIES_SIFTED = 48


class Cell(NamedTuple):
    """What one load or store reads or writes as a whole."""

    place: Place
    bits: int
    is_pointer: bool


class Store(NamedTuple):
    name: Writes
    cell: Cell
    value: Lane
    guard: Term
    aliasing: Aliasing
    node: Node
    phase: int
    follows: Writes
    under: "Store | None"
    """What is left in the cell if the guard does not hold."""


@dataclass(eq=False, slots=True)
class _Group:
    """Stores that may alias the same others."""

    objects: UnderlyingObjects
    aliasing: Aliasing
    names: Writes = NO_WRITES


@dataclass(eq=False, slots=True)
class _Rivals:
    groups: list[_Group] = field(default_factory=list)
    groups_seen: int = 0
    calls: Writes = NO_WRITES
    frees: Writes = NO_WRITES
    calls_seen: int = 0


@dataclass(eq=False, slots=True)
class _Written:
    """The stores of one family."""

    low: int
    high: int
    names: Writes = NO_WRITES
    by_byte: dict[int, Store] = field(default_factory=dict)


class Memory:
    def __init__(self, region: Region, values: Values) -> None:
        self._region, self._values = region, values
        self._context, self._terms = region.context, region.context.terms
        self.stores: dict[int, Store] = {}
        """By the position of their names."""
        self.live = NO_WRITES
        self.observed = NO_WRITES
        """The stores that something may have read, or that another had to follow."""
        self.calls = NO_WRITES
        self.writers: dict[Node, None] = {}
        self._calls: list[tuple[Writes, Node]] = []
        self._groups: dict[tuple[UnderlyingObjects, Aliasing], _Group] = {}
        self._group_list: list[_Group] = []
        self._rivals: dict[tuple[UnderlyingObjects, Aliasing | None], _Rivals] = {}
        self._families: dict[Family, _Written] = {}
        self._related: dict[Term | None, list[Family]] = {}
        """The families of each base; under None, those whose addresses are compared."""
        self._by_guard: dict[Term, Writes] = {}
        self._generations: dict[Place, int] = {}

    def visible(self, sees: Callable[[UnderlyingObjects], bool], guard: Term) -> Writes:
        """The live stores to those objects, which are now observed."""
        found = NO_WRITES
        for group in self._group_list:
            if group.names & self.live and sees(group.objects):
                found |= group.names
        found = self._beside(found & self.live, guard)
        self.observed |= found
        return found

    @property
    def private(self) -> Writes:
        """The stores to allocas, which die when the function returns."""
        found = NO_WRITES
        for group in self._group_list:
            if all(each.kind is ObjectKind.ALLOCA for each in group.objects):
                found |= group.names
        return found

    def clobber(self, call: Node, number: int) -> None:
        self._calls.append((self._region.name(("call", number)), call))
        self.calls |= self._calls[-1][0]
        self.writers[call] = None

    def epoch(self, family: Family) -> Hashable:
        """Changes whenever the object may have been freed, or its life may have begun."""
        if not self._context.frees:
            return None
        version = self._region.version.oldest(self._context, family.objects, frees=True)
        return version, self._rivals_of(family.objects, None).frees

    def load(self, cell: Cell, aliasing: Aliasing, guard: Term) -> Lane:
        follows = self._follows(cell.place, aliasing, guard)
        store, above = self._at(cell), []
        while store and not follows & ~store.follows:
            if self._terms.implies(guard, store.guard):
                found = store.value
                break
            if not self._terms.excludes(guard, store.guard):
                above.append(store)
            store = store.under
        else:
            found = self._unknown(cell, aliasing, follows | self._chain(store))
        for each in reversed(above):
            found = self._values.choice(each.guard, each.value, found)
        return found

    def before(self, store: Store) -> Lane | None:
        """What its cell held when the region began, if the store is ordered with no other."""
        is_alone = not (store.follows or store.under or store.name & self.observed)
        is_first = is_alone and store.cell.place not in self._generations
        return self._unknown(store.cell, NO_ALIASING, NO_WRITES) if is_first else None

    def _unknown(self, cell: Cell, aliasing: Aliasing, follows: Writes) -> Lane:
        context, terms, objects = self._context, self._terms, cell.place.family.objects
        self.observed |= follows
        version = self._region.version_for(aliasing).oldest(context, objects, frees=False)
        term = terms.symbol(
            cell.bits,
            "load",
            cell,
            version,
            follows and (follows, self._region),
            traits=self._values.loaded,
        )
        is_input = not follows and version.parent is None
        if is_input and all(each.kind not in _NOT_INPUTS for each in objects):
            context.note_input(term, cell.place)
            if context.has_defined_inputs:
                return Lane(term, NO_POISON)
        return Lane(term, terms.flag(term))

    def store(
        self, cell: Cell, aliasing: Aliasing, guard: Term, value: Lane, node: Node, phase: int
    ) -> Store:
        terms, place = self._terms, cell.place
        follows, under = self._follows(place, aliasing, guard), self._at(cell)
        while under and terms.implies(under.guard, guard):
            self._retire(under)
            under = under.under
        if under and self._can_merge(under, aliasing, follows, phase):
            common = terms.either(under.guard, guard)
            value = self._values.choice(terms.relative(guard, common), value, under.value)
            self._retire(under)
            guard, under = common, under.under
        self.observed |= follows | self._chain(under)
        key = cell, follows | self._chain(under), self._generations.get(place)
        name = self._region.name(key)
        store = Store(name, cell, value, guard, aliasing, node, phase, follows, under)
        self._record(store)
        return store

    def _can_merge(self, old: Store, aliasing: Aliasing, follows: Writes, phase: int) -> bool:
        is_alike = (old.aliasing, old.follows, old.phase) == (aliasing, follows, phase)
        return is_alike and not old.name & self.observed

    def _retire(self, store: Store) -> None:
        self.live &= ~store.name
        self._by_guard[store.guard] &= ~store.name
        self._groups[store.cell.place.family.objects, store.aliasing].names &= ~store.name
        if store.name & self.observed:
            place = store.cell.place
            self._generations[place] = self._generations.get(place, 0) + 1

    def _record(self, store: Store) -> None:
        (family, offset, size), name = store.cell.place, store.name
        self.stores[int(name).bit_length() - 1] = store
        self.live |= name
        self.writers[store.node] = None
        self._by_guard[store.guard] = self._by_guard.get(store.guard, NO_WRITES) | name
        key = family.objects, store.aliasing
        if key not in self._groups:
            self._groups[key] = _Group(*key)
            self._group_list.append(self._groups[key])
        self._groups[key].names |= name
        written = self._families.get(family)
        if written is None:
            written = self._families[family] = _Written(offset, offset + size)
            is_compared = family.base in self._context.compared
            self._related.setdefault(None if is_compared else family.base, []).append(family)
        written.low, written.high = min(written.low, offset), max(written.high, offset + size)
        written.names |= name
        written.by_byte.update(dict.fromkeys(_bytes(store.cell.place), store))

    @staticmethod
    def _chain(store: Store | None) -> Writes:
        names = NO_WRITES
        while store:
            names, store = names | store.name, store.under
        return names

    def _at(self, cell: Cell) -> Store | None:
        written = self._families.get(cell.place.family)
        if written is None or written.by_byte.keys().isdisjoint(covered := _bytes(cell.place)):
            return None
        store = written.by_byte.get(covered[0])
        if store is None or store.cell != cell:
            raise NeedsBytesError
        return store

    def _rivals_of(self, objects: UnderlyingObjects, aliasing: Aliasing | None) -> _Rivals:
        """Without `aliasing`, only calls are looked at."""
        context, side = self._context, self._values.side
        rivals = self._rivals.get((objects, aliasing))
        if rivals is None:
            rivals = self._rivals[objects, aliasing] = _Rivals()
        if aliasing and rivals.groups_seen < len(self._group_list):
            rivals.groups += [
                each
                for each in self._group_list[rivals.groups_seen :]
                if context.may_share(objects, each.objects)
                and not self._region.overlaps.are_apart(aliasing, each.aliasing)
            ]
            rivals.groups_seen = len(self._group_list)
        for name, call in self._calls[rivals.calls_seen :]:
            if context.may_write(side, call, objects, frees=False):
                rivals.calls |= name
                rivals.frees |= name if call.detail.may_free else NO_WRITES
        rivals.calls_seen = len(self._calls)
        return rivals

    def _follows(self, place: Place, aliasing: Aliasing, guard: Term) -> Writes:
        """The calls, and the live stores of other families, that may have written there."""
        if not self.writers:
            return NO_WRITES
        rivals, names = self._rivals_of(place.family.objects, aliasing), NO_WRITES
        for group in rivals.groups:
            names |= group.names
        if names and (own := self._families.get(place.family)):
            names &= ~own.names
        if names:
            base = place.family.base
            related = self._related.get(None if base in self._context.compared else base, ())
            for family in related if len(related) <= _MAX_FAMILIES_SIFTED else ():
                if near := names & self._families[family].names:
                    names &= ~self._missed(place, family, near)
        return self._beside(names, guard) | rivals.calls

    def _beside(self, names: Writes, guard: Term) -> Writes:
        """Without the stores that are on other paths."""
        if names and guard.value is None and len(self._by_guard) <= _MAX_SIFTED:
            for other, those in self._by_guard.items():
                if those & names and self._terms.excludes(guard, other):
                    names &= ~those
        return names

    def _missed(self, place: Place, family: Family, names: Writes) -> Writes:
        """Those of a family's stores that are known to lie elsewhere."""
        overlaps, written = self._region.overlaps, self._families[family]
        if not overlaps.are_related(place.family.base, family.base):
            return NO_WRITES
        distances, start, end = overlaps.distances(place.family, family), *_ends(place)
        if distances.rule_out(written.low - end + 1, written.high - start - 1):
            return names
        missed = NO_WRITES
        for at in each_bit(names) if names.bit_count() <= _MAX_SIFTED else ():
            store = self.stores[at]
            first, last = _ends(store.cell.place)
            distances.learn(first - start)
            if distances.rule_out(first - end + 1, last - start - 1):
                missed |= store.name
        return missed


_NOT_INPUTS = (ObjectKind.ALLOCA, ObjectKind.ANY)


def _ends(place: Place) -> tuple[int, int]:
    return place.offset, place.offset + place.size


def _bytes(place: Place) -> range | list[int]:
    """Offsets wrap."""
    modulus = 1 << place.family.bits
    start = place.offset % modulus
    covered = range(start, start + place.size)
    return covered if covered.stop <= modulus else [each % modulus for each in covered]
