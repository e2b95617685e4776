"""Reads constants, and the objects that globals name."""

from collections.abc import Iterator, Mapping, Sequence

from lanelens.amx.flow.cells import MOST_CELLS, window
from lanelens.amx.flow.integers import MAX_BITS, Literal, Number
from lanelens.amx.flow.values import Bytes, Cell, Cells, Fill, Known, Pointer, Region, Storage
from lanelens.core.facts import Scope
from lanelens.core.layouts import layout_of
from lanelens.ir.attributes import Attributes
from lanelens.ir.types import ArrayType, IntType, PointerType, Type, VectorType, member_type
from lanelens.ir.values import (
    Aggregate,
    ByteString,
    ConstantExpr,
    GlobalRef,
    IntConstant,
    Operand,
    Splat,
    Zero,
)
from lanelens.semantics.operations import signed

Patches = Mapping[Operand, int]
"""Other values for some constants, to try a quick fix. A string counts as one wide integer."""

_REPLACEABLE = ("weak", "linkonce", "common", "extern_weak", "externally_initialized")
_LARGEST_TABLE = 256
_LARGEST_VALUE = 128
_LONGEST_RUN = 4096


def is_final(attributes: Attributes) -> bool:
    """Whether the linker must keep this definition, or one that means the same."""
    return not any(each in attributes for each in _REPLACEABLE)


def is_buffer(of: Type, size: int | None) -> bool:
    return isinstance(of, ArrayType) and (size or 0) > _LARGEST_TABLE


class Constants:
    def __init__(self, scope: Scope, patches: Patches) -> None:
        self._scope, self._patches = scope, patches
        self.layout = layout_of(scope)
        self._regions: dict[str, Region | None] = {}
        self._values: dict[Operand, Known | None] = {}

    def value(self, owner: str, operand: Operand) -> Known | None:
        if operand not in self._values:
            self._values[operand] = self._value(owner, operand)
        return self._values[operand]

    def _value(self, owner: str, operand: Operand) -> Known | None:
        value, of = operand.value, operand.type
        if isinstance(value, IntConstant) and isinstance(of, IntType) and of.bits <= MAX_BITS:
            literal = Literal(owner, operand, 0, of.bits // 8) if of.bits % 8 == 0 else None
            return Number(self._patches.get(operand, value.value), of.bits, literal)
        if isinstance(of, PointerType):
            return self._address(owner, operand)
        size = self.layout.store_size(of)
        if isinstance(value, Aggregate | Splat | ByteString | Zero) and size:
            is_small = size <= _LARGEST_VALUE or isinstance(value, Zero)
            return Bytes(self.cells(owner, operand, 0, size)) if is_small else None
        return None

    def _address(self, owner: str, operand: Operand) -> Pointer | None:
        value, steps = operand.value, []
        while isinstance(value, ConstantExpr) and value.operands:
            if value.opcode not in ("getelementptr", "bitcast"):
                return None
            if value.source_type:
                indices = [self.value(owner, each) for each in value.operands[1:]]
                steps.append(self.offset(value.source_type, indices))
            value = value.operands[0].value
        region = self._region(value.name) if isinstance(value, GlobalRef) else None
        offset = None if None in steps else sum(filter(None, steps))
        return Pointer(region, offset) if region else None

    def _region(self, name: str) -> Region | None:
        if name not in self._regions:
            variable, region = self._scope.variable(name), None
            if variable and variable.kind in ("global", "constant"):
                region = Region(name, Storage.GLOBAL)
                region.place = self._scope.note(name, variable.name_span)
                if variable.initializer and is_final(variable.attributes):
                    region.size = self.layout.alloc_size(variable.value_type)
                    region.is_buffer = is_buffer(variable.value_type, region.size)
                    if variable.kind == "constant":
                        region.storage, region.initializer = Storage.CONSTANT, variable.initializer
            self._regions[name] = region
        return self._regions[name]

    def offset(self, source: Type, indices: Sequence[Known | None]) -> int | None:
        """What a `getelementptr` adds."""
        total = 0
        of: Type | None = ArrayType(0, source)
        for index in indices:
            if not isinstance(index, Number) or of is None:
                return None
            number = signed(index.value, index.bits)
            if isinstance(of, ArrayType | VectorType):
                stride = self.layout.alloc_size(of.element)
                if stride is None:
                    return None
                total, of = total + number * stride, of.element
            else:
                offsets = self.layout.field_offsets(of) or ()
                if not 0 <= number < len(offsets):
                    return None
                total, of = total + offsets[number], member_type(of, number)
        return total

    def cells(self, owner: str, constant: Operand, start: int, size: int) -> Cells:
        """Some bytes of a constant, counted from `start`. The rest of it is never visited."""
        found: list[Cell] = []
        pending = [(constant, 0)]
        while pending and len(found) < MOST_CELLS:
            operand, at = pending.pop()
            value, end = operand.value, at + (self.layout.store_size(operand.type) or 0)
            if isinstance(value, Aggregate | Splat):
                members = list(self._members(value, operand.type, start - at, size))
                pending += [(member, at + offset) for member, offset in reversed(members)]
            elif max(at, start) >= min(end, start + size):
                continue
            elif isinstance(value, ByteString) and len(value.data) == end - at:
                first, last = max(at, start) - at, min(end, start + size, start + _LONGEST_RUN) - at
                if first < last:
                    found.append(self._run_of(owner, operand, value.data, range(first, last), at))
            elif content := self._content(owner, operand, end - at):
                found.append(Cell(at, end, content, self._scope.note(owner, operand.span)))
        return window(tuple(found), start, size)

    def _run_of(self, owner: str, string: Operand, data: bytes, part: range, at: int) -> Cell:
        if string in self._patches:
            data = self._patches[string].to_bytes(len(data), "little")
        value = int.from_bytes(data[part.start : part.stop], "little")
        number = Number(value, 8 * len(part), Literal(owner, string, part.start, len(part)))
        return Cell(at + part.start, at + part.stop, number, self._scope.note(owner, string.span))

    def _content(self, owner: str, operand: Operand, size: int) -> Number | Pointer | Fill | None:
        value = operand.value
        if isinstance(value, Zero):
            return Fill(0)
        is_whole_bytes = isinstance(value, IntConstant) and operand.type == IntType(8 * size)
        if is_whole_bytes or isinstance(operand.type, PointerType):
            known = self.value(owner, operand)
            return known if isinstance(known, Number | Pointer) else None
        return None

    def _members(
        self, value: Aggregate | Splat, of: Type, start: int, size: int
    ) -> Iterator[tuple[Operand, int]]:
        """Those that may overlap the bytes from `start`, with their offsets."""
        if not isinstance(of, ArrayType | VectorType):
            if isinstance(value, Aggregate):
                pairs = zip(value.elements, self.layout.field_offsets(of) or (), strict=False)
                for index, (member, offset) in enumerate(pairs):
                    if member.type == member_type(of, index):
                        yield member, offset
            return
        stride = self.lane_size(of) if isinstance(of, VectorType) else None
        stride = self.layout.alloc_size(of.element) if isinstance(of, ArrayType) else stride
        if stride:
            first = max(0, start // stride)
            count = of.count if isinstance(value, Splat) else min(of.count, len(value.elements))
            for index in range(first, min(count, first + MOST_CELLS, -(-(start + size) // stride))):
                member = value.element if isinstance(value, Splat) else value.elements[index]
                if member.type == of.element:
                    yield member, index * stride

    def lane_size(self, of: Type) -> int | None:
        """For a fixed vector whose lanes are whole bytes."""
        bits = self.layout.size_in_bits(of.scalar) if of.fixed_lanes else None
        return bits // 8 if bits and bits % 8 == 0 else None
