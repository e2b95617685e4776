"""The memory of one run."""

from lanelens.ir.types import FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.witness.arithmetic import Mode
from lanelens.lanes.witness.inputs import Inputs
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    POISON,
    Cell,
    Cells,
    Fault,
    InconclusiveError,
    KnownFPClass,
    Object,
    Pointer,
    Special,
    Touch,
    UBError,
    Value,
    shown,
)

_BYTE = IntType(8)


class Memory:
    """The run of `src` shapes the objects: they grow to fit it, and align as it needs."""

    def __init__(self, inputs: Inputs, mode: Mode) -> None:
        self.inputs = inputs
        self.written: dict[Object, Cells] = {}
        self.epochs: dict[Object | None, int] = {}
        """The last call that overwrote each object; under None, all that are not private."""
        self.time = 0
        """Counts the blocks that the outermost function has run."""
        self.touches: list[Touch] = []
        self.forwarded: dict[tuple[Node, int], Cell] = {}
        """What each load, at each time, got from a store."""
        self._mode = mode
        self._shapes = mode.is_src or inputs.plan.is_roomy
        self.is_as_given = mode.is_src or not inputs.hints.redefined
        """Each object that no store touched holds what it does in epoch 0."""

    def copy(self) -> "Memory":
        other = Memory(self.inputs, self._mode)
        other.written = {each: cells.copy() for each, cells in self.written.items()}
        other.epochs, other.is_as_given = dict(self.epochs), self.is_as_given
        return other

    @property
    def entries(self) -> int:
        return sum(len(each.entries) for each in self.written.values())

    def covers(self, of: Object, start: int, end: int) -> bool:
        if of.low <= start and end <= of.high:
            return True
        if not of.can_grow or not (self._shapes or of.is_unknown):
            return False
        if start < 0 and of.starts_at_zero:
            return False
        reach = self.inputs.reach
        if end > reach or start < -reach:
            raise InconclusiveError
        if end > of.high:
            of.high = end
        if start < of.low:
            of.low = start
        return True

    def is_aligned(self, pointer: Pointer, align: int) -> bool:
        of, offset = pointer[:2]
        if of is None or align == 1:
            return offset % align == 0
        if of.is_unknown:
            return True
        if of.address is None and self._shapes and (of.can_grow or align <= of.modulus):
            if (of.residue + offset) % min(align, of.modulus):
                return False
            if align > of.modulus:
                of.residue, of.modulus = -offset % align, align
            return True
        # Where an alloca lies is no input, so `src` gets no luck that `tgt` lacks.
        address = self.inputs.address(of, is_final=of.is_local or not self._mode.is_src)
        return (address + offset) % align == 0

    def locate(
        self, node: Node, pointer: Value, offset: int, size: int, align: int, writes: bool = False
    ) -> tuple[Object, int]:
        verb = "writes" if writes else "reads" if node.op is Kind.LOAD else "needs"
        if pointer is POISON:
            raise UBError(node, f"{verb} memory through a poison pointer")
        if not isinstance(pointer, Pointer) or pointer.object is None:
            raise InconclusiveError
        of, start = pointer.object, pointer.offset + offset
        is_granted = self._mode.values_only and not of.is_local
        if not self.covers(of, start, start + size):
            if is_granted and not writes:
                raise InconclusiveError
            place = shown(Pointer(of, start), node.type)
            what = f"{verb} {size} bytes at {place}, which need not be dereferenceable"
            raise UBError(node, what, Fault.BOUNDS)
        if not self.is_aligned(pointer, align):
            if is_granted:
                raise InconclusiveError
            claim = f"claims that {shown(pointer, node.type)} is aligned to {align} bytes"
            raise UBError(node, f"{claim}, which it need not be", Fault.ALIGNMENT)
        if writes and of.is_constant:
            raise UBError(node, f"writes to the constant {of.name}")
        if of.is_dead:
            if not writes:
                raise InconclusiveError
            raise UBError(node, f"writes to {of.name} outside its lifetime")
        return of, start

    def touch(
        self, node: Node, pointer: Value, offset: int, size: int, align: int, writes: bool
    ) -> tuple[Object, int]:
        """Like `locate`, for an access that happens."""
        of, start = self.locate(node, pointer, offset, size, align, writes)
        assert isinstance(pointer, Pointer)
        self.touches.append((node, pointer, start, size, writes, self.time))
        return of, start

    def write(self, of: Object, cell: Cell) -> None:
        if of not in self.written:
            self.written[of] = Cells()
        self.written[of].put(cell)

    def overwrite(self, of: Object | None, epoch: int) -> None:
        """What a call may do: the object then holds values that are yet to be made up."""
        for each in [of] if of else [each for each in self.written if not each.is_private]:
            self.written.pop(each, None)
        self.epochs[of], self.is_as_given = epoch, False

    def copy_bytes(self, node: Node, to: Value, source: Value, size: int) -> None:
        """`memcpy` and `memmove`; `memset` if the source is no pointer."""
        values: list[Value] = [source] * size
        if isinstance(source, Pointer):
            origin, first = self.touch(node, source, 0, size, 1, False)
            cells = [self.cells(origin, at, 1, _BYTE)[0] for at in range(first, first + size)]
            values = [self._byte(cell, at) for at, cell in enumerate(cells, first)]
        of, start = self.touch(node, to, 0, size, 1, True)
        for at, value in enumerate(values, start):
            self.write(of, Cell(value, _BYTE, at, 1))

    def cells(
        self, of: Object, start: int, size: int, like: Type, node: Node | None = None
    ) -> list[Cell]:
        """The one at each byte."""
        written, places = self.written.get(of), range(start, start + size)
        cells = [written.at(at) for at in places] if written else [None] * size
        if not all(cells):
            given = self.inputs.fill(of, self._epoch(of), start, size, like, node)
            cells = [cell or given.at(at) for at, cell in zip(places, cells, strict=True)]
        return [each for each in cells if each]

    def value(self, cells: list[Cell], start: int, like: Type) -> Value:
        first = cells[0]
        is_whole = (first.start, first.size) == (start, len(cells))
        if is_whole and first.type == like and all(each is first for each in cells):
            return first.value
        bytes_ = [self._byte(cell, at) for at, cell in enumerate(cells, start)]
        for special in (POISON, MAYBE_POISON, NONDETERMINISTIC):
            if special in bytes_:
                return special
        if isinstance(like, PointerType) or self.inputs.layout.size_in_bits(like) != 8 * len(cells):
            return MAYBE_POISON
        data = bytes(each for each in bytes_ if isinstance(each, int))
        return int.from_bytes(data, "big" if self.inputs.layout.big_endian else "little")

    def _epoch(self, of: Object) -> int:
        if of.is_constant:
            return self.inputs.version(of, is_src=self._mode.is_src)
        return max(self.epochs.get(of, 0), 0 if of.is_private else self.epochs.get(None, 0))

    def _byte(self, cell: Cell, at: int) -> int | Special:
        value, of = cell.value, cell.type
        if isinstance(value, Special):
            return value
        if isinstance(value, Pointer | KnownFPClass) or not isinstance(of, IntType | FloatType):
            return NONDETERMINISTIC
        index = at - cell.start
        index = cell.size - 1 - index if self.inputs.layout.big_endian else index
        # The bits past a stored value are unspecified: `tgt` may well leave zeros there.
        is_padded = self._mode.is_src and cell.time and 8 * index + 8 > of.bits
        return NONDETERMINISTIC if is_padded else value >> 8 * index & 0xFF
