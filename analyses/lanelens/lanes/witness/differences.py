"""Compares two finished runs."""

from collections import Counter
from collections.abc import Hashable, Iterable
from enum import Enum
from itertools import zip_longest
from typing import NamedTuple

from lanelens.ir.types import Type
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.witness.calls import Called
from lanelens.lanes.witness.machine import Run
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.rounding import ulps_apart
from lanelens.lanes.witness.values import (
    NONDETERMINISTIC,
    Cells,
    Fault,
    Object,
    Pointer,
    Value,
    differs,
)
from lanelens.semantics.calls import Location
from lanelens.semantics.formats import format_of

_MAX_WEIGHED = 256


class Where(Enum):
    """In what the runs differ. The value is its name in JSON."""

    UB = "undefined"
    RESULT = "result"
    MEMORY = "memory"
    ARGUMENT = "argument"
    CALL = "call"


class Seen(NamedTuple):
    """What one side shows of a difference."""

    effect: Node | None
    """The store, return or call. None if this side has none there."""
    time: int = 0
    lane: Node | None = None
    value: Value | None = None


class Difference(NamedTuple):
    kind: Where
    src: Seen
    tgt: Seen
    type: Type | None = None
    position: int = 0
    """Of the lane among the results or the arguments."""
    place: Pointer | None = None
    before: Node | None = None
    """The call that sees the memory, if it is not the caller."""
    what: str = ""
    fault: Fault | None = None

    @property
    def ulps(self) -> int | None:
        """How far two finite floating-point numbers are apart, in units in the last place."""
        format_, a, b = self.type and format_of(self.type), self.src.value, self.tgt.value
        if format_ and isinstance(a, int) and isinstance(b, int):
            return ulps_apart(a, b, format_)
        return None


def undefined(node: Node, time: int, what: str, fault: Fault) -> Difference:
    return Difference(Where.UB, Seen(None), Seen(node, time), what=what, fault=fault)


def difference_between(src: Run, tgt: Run) -> Difference | None:
    ours, theirs = src.callees.made, tgt.callees.made
    is_whole = not src.program.graph.fn.scope.is_fragment
    is_direct = all(each.is_direct for each in (*ours, *theirs))
    if not (is_whole and is_direct) and [e.callee for e in ours] != [e.callee for e in theirs]:
        return None  # The attributes that are not shown may let the calls move or go.
    if _are_rearranged(ours, theirs):
        return None
    for a, b in zip_longest(ours, theirs):
        if difference := _in_call(a, b, sees_memory=is_whole):
            return difference
    assert src.exit is not None and tgt.exit is not None
    exits = Seen(src.exit, src.memory.time), Seen(tgt.exit, tgt.memory.time)
    if found := _in_lanes(Where.RESULT, exits, src.results, tgt.results):
        return found
    lasting = [each for each in _written(src.memory, tgt.memory) if not each.is_local]
    return _in_memory(src.memory, tgt.memory, [(each, each) for each in lasting])


def _are_rearranged(src: list[Called], tgt: list[Called]) -> bool:
    """Whether the calls differ, but only in those that may move or go."""
    if not any(each.is_movable for each in (*src, *tgt)):
        return False
    ours, theirs = ([(each.callee, *map(_named, each.arguments)) for each in e] for e in (src, tgt))
    if ours == theirs:
        return False
    kept = [Counter(each.callee for each in side if not each.may_be_dropped) for side in (src, tgt)]
    is_in_order = [each.callee for each in src] == [each.callee for each in tgt]
    return Counter(ours) == Counter(theirs) if is_in_order else kept[0] == kept[1]


def _named(value: Value) -> Hashable:
    """Each run has allocas of its own."""
    if isinstance(value, Pointer):
        return value.object and value.object.name, value.offset
    return value


def _in_call(src: Called | None, tgt: Called | None, *, sees_memory: bool) -> Difference | None:
    calls = [Seen(each.node, each.time) if each else Seen(None) for each in (src, tgt)]
    if not src or not tgt or src.callee != tgt.callee or len(src.arguments) != len(tgt.arguments):
        return Difference(Where.CALL, calls[0], calls[1])
    if not (src.is_direct and tgt.is_direct):
        return None
    if found := _in_lanes(Where.ARGUMENT, (calls[0], calls[1]), src.arguments, tgt.arguments):
        return found
    if sees_memory and src.memory and tgt.memory:
        found = _in_memory(src.memory, tgt.memory, _seen_by(src, tgt, src.memory, tgt.memory))
    return found._replace(before=tgt.node) if found else None


def _in_lanes(
    kind: Where, effects: tuple[Seen, Seen], src: list[Value], tgt: list[Value]
) -> Difference | None:
    a, b = effects
    assert a.effect is not None and b.effect is not None
    rows = zip(src, tgt, a.effect.args, b.effect.args, strict=True)
    for at, (x, y, lane, twin) in enumerate(rows):
        if lane.type == twin.type and differs(x, y, lane.type):
            ours, theirs = a._replace(lane=lane, value=x), b._replace(lane=twin, value=y)
            return Difference(kind, ours, theirs, lane.type, at)
    return None


def _seen_by(src: Called, tgt: Called, ours: Memory, theirs: Memory) -> list[tuple[Object, Object]]:
    """The objects that a callee can read, as each run has them."""
    reads = src.reads & tgt.reads
    written = _written(ours, theirs) if reads & Location.OTHER else []
    seen = [(each, each) for each in written if not each.is_private]
    for a, b, is_readable in zip(src.arguments, tgt.arguments, src.readable, strict=True):
        if not (is_readable and isinstance(a, Pointer) and isinstance(b, Pointer)):
            continue
        if reads & Location.ARGMEM and a.object and b.object and a.offset == b.offset:
            seen.append((a.object, b.object))
    return seen


def _written(src: Memory, tgt: Memory) -> list[Object]:
    return list(dict.fromkeys([*src.written, *tgt.written]))


def _suspects(src: Cells, tgt: Cells) -> Iterable[tuple[int, int, Type]]:
    """The start, size and type of each cell that is not plainly the same on both sides."""
    shapes: dict[tuple[int, int, Type], None] = {}
    is_alike = src.grain == tgt.grain
    for own, other in ((tgt, src), (src, tgt)):
        twins = other.entries if is_alike else {}
        for at, cell in own.entries.items():
            twin = twins.get(at)
            if twin is None or twin[0] != cell[0] or twin[2] != cell[2] or twin[3] != cell[3]:
                shapes[cell.start, cell.size, cell.type] = None
    return sorted(shapes, key=lambda each: each[:2])


def _in_memory(src: Memory, tgt: Memory, objects: list[tuple[Object, Object]]) -> Difference | None:
    """The one that `src` stores first, of those that a store of `tgt` makes if there are any."""
    found: list[Difference] = []
    for of, twin in objects:
        layers = src.written.get(of) or Cells(), tgt.written.get(twin) or Cells()
        count = 0
        for start, size, like in _suspects(*layers):
            a, b = _seen(src, of, start, size, like), _seen(tgt, twin, start, size, like)
            if a.value is NONDETERMINISTIC and b.effect is None:
                continue  # LLVM drops a store of `undef`, even though the memory may hold poison.
            if a.value is not None and b.value is not None and differs(a.value, b.value, like):
                found.append(Difference(Where.MEMORY, a, b, like, place=Pointer(of, start)))
                if (count := count + 1) > _MAX_WEIGHED:
                    break
    return min(found, key=lambda e: (not e.tgt.effect, e.src.time or src.time), default=None)


def _seen(memory: Memory, of: Object, start: int, size: int, like: Type) -> Seen:
    cells = memory.cells(of, start, size, like)
    value = memory.value(cells, start, like)
    stored = next((each for each in cells if each.store), None)
    if stored is None or stored.store is None:
        return Seen(None, 0, None, value)
    return Seen(stored.store, stored.time, stored.store.args[1], value)
