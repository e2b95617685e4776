"""The 64 bytes that `ldtilecfg` reads, as Intel's manual lays them out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from lanelens.amx.flow.cells import UNWRITTEN, integer, window
from lanelens.amx.flow.values import Cells, Field, Shape, Site
from lanelens.amx.intrinsics import MAX_COLSB, MAX_ROWS, REGISTERS

SIZE = 64
COLSB_AT = 16
ROWS_AT = 48
_RESERVED_RUNS = (range(2, 16), range(32, 48), range(56, 64))
RESERVED = tuple(chain.from_iterable(_RESERVED_RUNS))
_LAST_PALETTE = 2
"""Palette 2 belongs to the ACE extension, whose layout is not modelled."""


class Defect(NamedTuple):
    """A reason for #GP."""

    text: str
    field: Field
    subject: str
    repair: int
    """A value that the field could have instead."""


@dataclass(frozen=True)
class Configuration:
    cells: Cells
    loaded_by: frozenset[Site]
    is_trusted: bool = True
    """False once `ldtilecfg` itself is at fault, so that nothing is derived from it."""

    def field(self, offset: int, size: int = 1) -> Field:
        return integer(window(self.cells, offset, size), size)

    @cached_property
    def palette(self) -> Field:
        return self.field(0)

    @cached_property
    def start_row(self) -> Field:
        return self.field(1)

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        return tuple(
            Shape(self.field(ROWS_AT + tile), self.field(COLSB_AT + 2 * tile, 2))
            for tile in range(REGISTERS)
        )

    @property
    def is_decoded(self) -> bool:
        """Whether the tiles are known to have `shapes`."""
        return self.is_trusted and self.palette.number == 1

    @cached_property
    def unwritten(self) -> list[int]:
        """The bytes that `ldtilecfg` checks and nothing wrote."""
        runs = (range(cell.start, cell.end) for cell in self.cells if cell.content == UNWRITTEN)
        offsets = [offset for run in runs for offset in run]
        return offsets if self.palette.number == 1 or 0 in offsets else []

    @cached_property
    def defects(self) -> list[Defect]:
        palette = self.palette.number
        if palette is not None and palette > _LAST_PALETTE:
            text = f"the palette is {palette}, and AMX has only 0 and 1"
            return [Defect(text, self.palette, "the palette", 1)]
        return [*self._tile_defects(), *self._reserved_defects()] if palette == 1 else []

    def _tile_defects(self) -> Iterator[Defect]:
        for tile, (rows, colsb) in enumerate(self.shapes):
            for size, other, most, unit, other_unit in (
                (rows, colsb, MAX_ROWS, "rows", "bytes per row"),
                (colsb, rows, MAX_COLSB, "bytes per row", "rows"),
            ):
                if (size.number or 0) > most:
                    text = f"tmm{tile} has {size} {unit}, and the most is {most}"
                elif size.number == 0 and other.number:
                    text = f"tmm{tile} has {other} {other_unit} but 0 {unit}"
                else:
                    continue
                yield Defect(text, size, f"the {unit} of tmm{tile}", most)

    def _reserved_defects(self) -> Iterator[Defect]:
        nonzero = (run for run in _RESERVED_RUNS if self.field(run.start, len(run)).number != 0)
        for offset in chain.from_iterable(nonzero):
            if (byte := self.field(offset)).number:
                text = f"reserved byte {offset} is {byte}, not 0"
                if offset >= COLSB_AT:
                    text += f" (there is no tmm{tile_at(offset)})"
                yield Defect(text, byte, f"reserved byte {offset}", 0)


def tile_at(offset: int) -> int:
    """The tile whose shape a byte from `COLSB_AT` on belongs to."""
    return offset - ROWS_AT if offset >= ROWS_AT else (offset - COLSB_AT) // 2
