"""The bytes of one run. A value that two threads race for is unknown, so no finding rests on it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.convergence.threads.inputs import Inputs
from lanelens.convergence.threads.kernel import OBJECT_BITS, Kernel, Object, Space
from lanelens.convergence.threads.launch import Launch
from lanelens.convergence.threads.meanings import Id
from lanelens.convergence.threads.nodes import constant_value, member_count
from lanelens.convergence.threads.values import (
    Held,
    Scalar,
    Threads,
    blended,
    by_value,
    element,
    gathered,
    lifted,
    members,
    of_thread,
    scalar,
)
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import ArrayType, IntType, PointerType, Type, VectorType, member_type
from lanelens.ir.values import Value, element_of

ATOMIC = -1
_SEVERAL = -2
"""In place of a thread, as the writer of a cell."""
_WIDEST_CELL = 16
_POINTEES = 1 << 12
"""How many buffers the pointers in global memory may lead to."""


class _Cell(NamedTuple):
    size: int
    value: Scalar
    """In private memory, that of every thread."""
    writer: int = 0
    epoch: int = -1


@dataclass(slots=True)
class _Bytes:
    cells: dict[int, _Cell] = field(default_factory=dict)
    """By address, and disjoint."""
    grain: int | None = 0
    """The size and alignment of every access so far, which then cannot overlap in part."""
    is_pristine: bool = True
    """What no cell covers is still as the run began."""

    def overlapping(self, address: int, size: int) -> list[int]:
        self.grain = size if self.grain in (0, size) and address % size == 0 else None
        if self.grain:
            return [address] if address in self.cells else []
        near = range(address - _WIDEST_CELL + 1, address + size)
        return [at for at in near if at in self.cells and at + self.cells[at].size > address]


def parts(layout: DataLayout, of: Type) -> list[tuple[int, Type]] | None:
    """The offset and type of each member."""
    count = member_count(of)
    if count is None:
        return None
    if isinstance(of, ArrayType | VectorType):
        stride, bits = layout.alloc_size(of.element), layout.size_in_bits(of.element)
        is_packed = isinstance(of, VectorType) and bits != 8 * (stride or 0)
        return None if not stride or is_packed else [(n * stride, of.element) for n in range(count)]
    offsets = layout.field_offsets(of) or ()
    return [(at, member) for n, at in enumerate(offsets) if (member := member_type(of, n))]


class Memory:
    def __init__(
        self, kernel: Kernel, launch: Launch, inputs: Inputs, untracked: set[Object]
    ) -> None:
        self._kernel, self._layout, self._launch = kernel, kernel.layout, launch
        self._inputs, self._untracked, self._count = inputs, untracked, launch.threads
        self._size = launch.size
        self._bytes: dict[tuple[Object, int], _Bytes] = {}
        self.epoch = 0
        """Counts the barriers that all threads have passed."""
        self.alive: Threads = (1 << self._count) - 1
        self.initial: dict[int, tuple[Type, int | None]] = {}
        """What was read of the memory that the run began with, by address."""
        self.asked: set[tuple[Id, int]] = set()

    def forget(self, target: Object) -> None:
        for group in range(self._count // self._size):
            self._bytes[target, group] = _Bytes(is_pristine=False)

    def load(self, address: Scalar, of: Type, threads: Threads) -> Held:
        if (found := parts(self._layout, of)) is not None:
            return [self.load(_plus(address, at), member, threads) for at, member in found]
        size = self._cell_size(of)
        if size is None:
            return None
        values: list[int | None] = [None] * self._count
        groups = by_value(address, threads)
        for at, who in groups.items():
            target = self._kernel.object_at(at)
            if at is None or target is None or target in self._untracked:
                continue
            value: Scalar
            if target.space is Space.PRIVATE or target.layout:
                value = self._own(target, at, size, of)
            elif who.bit_count() > 1 and self._count == self._size:
                value = self._read(target, at, size, of, _SEVERAL - 1)
            else:
                for thread in members(who) if who & who - 1 else [who.bit_length() - 1]:
                    values[thread] = self._read(target, at, size, of, thread)
                continue
            if len(groups) == 1:
                return value
            for thread in members(who):
                values[thread] = of_thread(value, thread)
        return gathered(values)

    def store(self, address: Scalar, of: Type, value: Held, threads: Threads) -> bool:
        """False if it cannot tell which bytes change."""
        if (found := parts(self._layout, of)) is not None:
            return all(
                self.store(_plus(address, at), member, element(value, n), threads)
                for n, (at, member) in enumerate(found)
            )
        size = self._cell_size(of)
        for at, who in by_value(address, threads).items():
            target = self._kernel.object_at(at)
            if at is None or target is None or size is None:
                return False
            if target.space is Space.PRIVATE:
                if who != self.alive:
                    old = self._own(target, at, size, of)
                    self._put(
                        self._of(target, 0),
                        at,
                        _Cell(size, scalar(blended(old, value, who, self._count))),
                    )
                else:
                    self._put(self._of(target, 0), at, _Cell(size, scalar(value)))
                continue
            for thread in members(who) if who & who - 1 else [who.bit_length() - 1]:
                self.write(target, at, size, of_thread(value, thread), thread, thread)
        return True

    def update(
        self, address: int | None, of: Type, thread: int
    ) -> tuple[Object, int, int | None] | None:
        """For an atomic operation: the object, the size and the value that is there."""
        target, size = self._kernel.object_at(address), self._cell_size(of)
        if address is None or target is None or size is None or target.space is Space.PRIVATE:
            return None
        is_tracked = target not in self._untracked
        return (
            target,
            size,
            self._read(target, address, size, of, thread, ATOMIC) if is_tracked else None,
        )

    def write(
        self, target: Object, at: int, size: int, value: int | None, thread: int, writer: int
    ) -> None:
        held = self._of(target, thread)
        old = held.cells.get(at)
        if old and old.epoch == self.epoch and old.writer != writer and writer != ATOMIC:
            value, writer = value if old.value == value else None, _SEVERAL
        self._put(held, at, _Cell(size, value, writer, self.epoch))

    def _cell_size(self, of: Type) -> int | None:
        size = self._layout.store_size(of) if of.scalar is of else None
        return size if size and size <= _WIDEST_CELL and not isinstance(of, ArrayType) else None

    def _of(self, target: Object, thread: int) -> _Bytes:
        key = target, max(0, thread) // self._size if target.space is Space.SHARED else 0
        if key not in self._bytes:
            self._bytes[key] = _Bytes()
        return self._bytes[key]

    @staticmethod
    def _put(held: _Bytes, at: int, cell: _Cell) -> None:
        for start in held.overlapping(at, cell.size):
            old = held.cells.pop(start)
            for byte in (
                range(start, start + old.size) if old.size != cell.size or start != at else ()
            ):
                if not at <= byte < at + cell.size:
                    held.cells[byte] = old._replace(
                        size=1, value=_slice(old.value, byte - start, 1)
                    )
        held.cells[at] = cell

    def _own(self, target: Object, at: int, size: int, of: Type) -> Scalar:
        """Each thread's own bytes."""
        if target.layout:
            id_, axis, width = target.layout.get(at - target.address, (Id.LOCAL, 0, 0))
            if width != size:
                return None
            self.asked.add((id_, axis))
            return self._launch.answer(id_, axis)
        held = self._of(target, 0)
        return self._assembled(held, held.overlapping(at, size), at, size, of)

    def _read(
        self, target: Object, at: int, size: int, of: Type, thread: int, also: int | None = None
    ) -> int | None:
        held = self._of(target, thread)
        starts = held.overlapping(at, size)
        if not starts and held.is_pristine and target.space is Space.GLOBAL:
            value = self._initial(target, at, size, of)
            held.cells[at] = _Cell(size, value)
            return value
        for start in starts:
            cell = held.cells[start]
            if cell.epoch == self.epoch and cell.writer not in (thread, also):
                return None
        return of_thread(self._assembled(held, starts, at, size, of), 0)

    def _assembled(self, held: _Bytes, starts: list[int], at: int, size: int, of: Type) -> Scalar:
        if starts == [at] and held.cells[at].size == size:
            value = held.cells[at].value
            is_narrow = isinstance(of, IntType) and of.bits < 8 * size
            return lifted(lambda bits: bits & 1, value) if is_narrow and of == IntType(1) else value
        value, covered = 0, 0
        for start in () if self._layout.big_endian else starts:
            cell = held.cells[start]
            first, end = max(at, start), min(at + size, start + cell.size)
            piece = _slice(cell.value, first - start, end - first)
            value = lifted(lambda a, b, shift: a | b << shift, value, piece, 8 * (first - at))
            covered += end - first
        return value if covered == size else None

    def _initial(self, target: Object, at: int, size: int, of: Type) -> int | None:
        if target.initializer:
            return self._constant(target.initializer.value, at - target.address, size)
        if isinstance(of, PointerType):
            return pointee(self._kernel, self._inputs.pick(at, range(_POINTEES)))
        value = self._inputs.value((target.name, at - target.address), of)
        self.initial[at] = of, value
        return value

    def _constant(self, value: Value | None, offset: int, size: int) -> int | None:
        while value and isinstance(value.type, ArrayType | VectorType):
            stride = self._layout.alloc_size(value.type.element) or 1
            value, offset = element_of(value, offset // stride), offset % stride
        fields = self._layout.field_offsets(value.type) if value else None
        if value and fields:
            index = max((n for n, at in enumerate(fields) if at <= offset), default=0)
            return self._constant(element_of(value, index), offset - fields[index], size)
        is_whole = value and offset == 0 and self._layout.store_size(value.type) == size
        return of_thread(constant_value(value), 0) if is_whole else None

    def pieces(self, address: Scalar, size: int, threads: Threads) -> Iterator[tuple[int, Type]]:
        """The scalars of which so many bytes at an address consist, if its object has a type."""
        at = of_thread(address, members(threads)[0])
        target = self._kernel.object_at(at)
        if at is None or target is None or target.type is None:
            return
        pending = [(target.address - at, target.type)]
        while pending:
            start, of = pending.pop()
            end = start + (self._layout.store_size(of) or 0)
            if (found := parts(self._layout, of)) is not None:
                if start < size and end > 0:
                    pending += [(start + offset, member) for offset, member in found]
            elif 0 <= start < end <= size:
                yield start, of


def pointee(kernel: Kernel, number: int) -> int:
    """The address of one of the buffers that no argument points to directly."""
    return kernel.objects[0].address + number * ((1 << OBJECT_BITS - 1) // _POINTEES)


def _plus(address: Scalar, offset: int) -> Scalar:
    return lifted(int.__add__, address, offset) if offset else address


def _slice(value: Scalar, first: int, size: int) -> Scalar:
    return lifted(lambda bits: (bits >> 8 * first) % (1 << 8 * size), value)
