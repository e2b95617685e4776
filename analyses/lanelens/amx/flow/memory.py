"""The known bytes of memory at one point, and what a write may overwrite."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from lanelens.amx.flow.cells import join_cells, overwritten
from lanelens.amx.flow.values import Cells, Known, Pointer, Region, Storage


class Escapes:
    """The stack objects that an unknown pointer may point to. The set only grows."""

    def __init__(self) -> None:
        self.regions: set[Region] = set()
        self.changes = 0

    def add(self, regions: Iterable[Region]) -> None:
        pending = list(regions)
        while pending:
            region = pending.pop()
            if region.storage is Storage.STACK and region not in self.regions:
                self.regions.add(region)
                self.changes += 1
                pending += region.holds

    def lose(self, values: Iterable[Known | None]) -> None:
        """These values go where they are not followed."""
        self.add(each.region for each in values if isinstance(each, Pointer))

    def keep(self, holder: Region, regions: Iterable[Region]) -> None:
        """The addresses of `regions` are stored in `holder`."""
        if holder.storage is not Storage.STACK or holder in self.regions:
            self.add(regions)
        elif new := {each for each in regions if each.storage is Storage.STACK} - holder.holds:
            holder.holds |= new
            self.changes += 1


@dataclass(slots=True)
class Memory:
    """An object that is not listed is unknown."""

    stack: dict[Region, Cells] = field(default_factory=dict)
    outer: dict[Region, Cells] = field(default_factory=dict)

    def copy(self) -> "Memory":
        return Memory(self.stack.copy(), self.outer.copy())

    def cells(self, region: Region) -> Cells:
        return self._table(region).get(region, ())

    def set(self, region: Region, cells: Cells) -> None:
        if cells:
            self._table(region)[region] = cells
        else:
            self._table(region).pop(region, None)

    def write(self, to: Pointer, size: int | None, cells: Cells, escapes: Escapes) -> None:
        region = to.region
        is_placed = to.offset is not None and size is not None
        new = overwritten(self.cells(region), to.offset or 0, size or 0, cells) if is_placed else ()
        if region.storage is Storage.FOREIGN:
            self.forget_shared(escapes)
        elif self.outer and (region.storage is Storage.GLOBAL or region in escapes.regions):
            self.outer = {r: c for r, c in self.outer.items() if r.storage is Storage.GLOBAL}
        self.set(region, new)

    def forget_shared(self, escapes: Escapes) -> None:
        self.outer = {}
        for region in escapes.regions:
            self.stack.pop(region, None)

    def joined(self, other: "Memory") -> "Memory":
        return Memory(_join(self.stack, other.stack), _join(self.outer, other.outer))

    def _table(self, region: Region) -> dict[Region, Cells]:
        return self.stack if region.storage is Storage.STACK else self.outer


def _join(left: dict[Region, Cells], right: dict[Region, Cells]) -> dict[Region, Cells]:
    return {
        region: shared
        for region, cells in left.items()
        if (
            shared := cells
            if (other := right.get(region, ())) is cells
            else join_cells(cells, other)
        )
    }
