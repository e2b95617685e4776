"""The size of a value on amdgcn, and the pieces that the backend cuts a vector into."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lanelens.core.facts import Scope
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import Type, VectorType

REGISTER_BITS = 32

_SHORT_POINTERS = "p2:32:32-p3:32:32-p5:32:32-p6:32:32"
_BUFFER_POINTERS = "p7:160:256-p8:128:128-p9:192:256"


def layout_of(scope: Scope) -> DataLayout:
    return _layout(scope.layout.text)


@lru_cache(maxsize=8)
def _layout(written: str) -> DataLayout:
    """LLVM supplies a missing layout, and adds the buffer pointers to an old one."""
    return DataLayout(f"{_BUFFER_POINTERS}-{written or _SHORT_POINTERS}")


def registers_for(bits: int) -> int:
    return -(-bits // REGISTER_BITS)


class Slice(NamedTuple):
    type: Type
    first_lane: int
    lanes: int


@dataclass(frozen=True, slots=True)
class Slicing:
    """8- and 16-bit lanes fill as many 32-bit subvectors as they can. The rest become scalars."""

    vector: VectorType
    lane_bits: int

    @property
    def bits(self) -> int:
        return self.vector.count * self.lane_bits

    @property
    def subvector(self) -> VectorType:
        return VectorType(max(1, REGISTER_BITS // self.lane_bits), self.vector.element)

    @property
    def subvectors(self) -> int:
        return self.bits // REGISTER_BITS if self.lane_bits in (8, 16) else 0

    @property
    def first_scalar(self) -> int:
        return self.subvectors * self.subvector.count

    @property
    def scalars(self) -> int:
        return self.vector.count - self.first_scalar

    @property
    def count(self) -> int:
        return self.subvectors + self.scalars

    @property
    def registers_whole(self) -> int:
        return registers_for(self.bits)

    @property
    def registers_broken(self) -> int:
        return self.subvectors + self.scalars * registers_for(self.lane_bits)

    def __iter__(self) -> Iterator[Slice]:
        step = self.subvector.count
        for lane in range(0, self.first_scalar, step):
            yield Slice(self.subvector, lane, step)
        for lane in range(self.first_scalar, self.vector.count):
            yield Slice(self.vector.element, lane, 1)

    def __str__(self) -> str:
        kinds = ((self.subvectors, self.subvector), (self.scalars, self.vector.element))
        return " and ".join(f"{count} × {of}" for count, of in kinds if count)


def slicing_of(of: Type, layout: DataLayout) -> Slicing | None:
    """None unless the type is a fixed-length vector of several lanes."""
    if not isinstance(of, VectorType) or of.scalable or of.count < 2:
        return None
    lane_bits = layout.size_in_bits(of.element)
    return Slicing(of, lane_bits) if lane_bits else None
