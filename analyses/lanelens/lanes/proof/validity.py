"""What the scalar function's accesses show to be dereferenceable and aligned.

Two addresses of one family are based on one object, so whatever lies between two accesses is
dereferenceable too.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.context import Context, Family, Place
from lanelens.lanes.proof.terms import Term

_MAX_ANCESTORS = 64


class Touch(NamedTuple):
    """An access, or a promise that one would be valid."""

    place: Place
    origin: int
    """The offset of the pointer that is said to be aligned."""
    align: int
    guard: Term | None
    phase: int
    epoch: int
    node: Node


class Validity:
    """For one block. A phase ends at each call that may not return."""

    def __init__(
        self, context: Context, touches: list[Touch], above: "Validity | None", *, is_lasting: bool
    ) -> None:
        """`above` is the dominator's. `is_lasting` says that nothing in the function frees."""
        self._context = context
        self._above: Validity | None = above
        self._is_lasting = is_lasting
        self._hulls: dict[tuple[Family, int], dict[int, tuple[int, int]]] = {}
        self._aligned: dict[Family, dict[tuple[int, int], int]] = {}
        self._guarded: dict[tuple[Place, Term, int], Touch] = {}
        for touch in touches:
            family, start, size = touch.place
            if touch.guard is not None:
                self._guarded.setdefault((touch.place, touch.guard, touch.epoch), touch)
                continue
            hulls = self._hulls.setdefault((family, touch.epoch), {})
            low, high = hulls.get(touch.phase) or (start, start + size)
            hulls[touch.phase] = min(low, start), max(high, start + size)
            claims = self._aligned.setdefault(family, {})
            claims.setdefault((touch.align, touch.origin % touch.align), touch.phase)

    def fault(self, touch: Touch, known: int) -> str | None:
        """Why an access of the vector side may be undefined."""
        family, start, size = touch.place
        twin = touch.guard and self._guarded.get((touch.place, touch.guard, touch.epoch))
        if (
            twin
            and twin.phase <= touch.phase
            and twin.origin == touch.origin
            and twin.align >= touch.align
        ):
            return None
        if not self.holds(family, start, start + size, touch.phase, touch.epoch):
            return "is not known to be dereferenceable"
        if touch.align > 1 and not self._is_aligned(touch, known):
            return f"is not known to be aligned to {touch.align} bytes"
        return None

    def holds(self, family: Family, start: int, end: int, phase: int, epoch: int | None) -> bool:
        """Without an epoch, whether the bytes lay within one object at some time."""
        extent = None if family.indices else self._context.extents.get(family.base)
        hulls = [] if extent is None else [(0, extent)]
        for level, limit in self._levels(phase):
            if epoch is None:
                found = [each for key, each in level._hulls.items() if key[0] is family]
            else:
                found = [level._hulls.get((family, epoch), {})]
            hulls += [hull for each in found for at, hull in each.items() if at <= limit]
            if hulls and min(hulls)[0] <= start and end <= max(high for _, high in hulls):
                return True
            if epoch is not None and not self._is_lasting:
                break
        return False

    def _levels(self, phase: int) -> Iterator[tuple["Validity", float]]:
        yield self, phase
        level = self._above
        for _ in range(_MAX_ANCESTORS):
            if level is None:
                return
            yield level, float("inf")
            level = level._above

    def _is_aligned(self, touch: Touch, known: int) -> bool:
        family, align = touch.place.family, touch.align
        for level, limit in self._levels(touch.phase):
            for (claimed, origin), at in level._aligned.get(family, {}).items():
                if at <= limit and claimed >= align and (touch.origin - origin) % align == 0:
                    return True
        if touch.origin % align or any(scale % align for scale, _ in family.indices):
            return False
        if self._context.alignments.get(family.base, 1) >= align:
            return True
        return bool(self._context.terms.flag("align", align, family.base) & known)
