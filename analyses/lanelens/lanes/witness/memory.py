"""The memory of one run."""

from lanelens.ir.types import FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.aa_metadata import AAMetadata
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.witness.inputs import Inputs
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    POISON,
    Cell,
    InconclusiveError,
    KnownFPClass,
    Object,
    Pointer,
    Special,
    UBError,
    Value,
    shown,
)


class Memory:
    """`is_src` lets the run shape the objects: they grow to fit it, and align as it needs."""

    def __init__(self, inputs: Inputs, *, is_src: bool) -> None:
        self.inputs = inputs
        self.written: dict[Object, dict[int, Cell]] = {}
        self.epochs: dict[Object | None, int] = {}
        """The last call that overwrote each object; under None, all that are not private."""
        self._is_src = is_src
        self._reach = 1 << min(32, max(10, inputs.layout.pointer_bits() - 12))
        self._claims: dict[tuple[Object, int], set[tuple[AAMetadata, int | None, bool]]] = {}

    def copy(self) -> "Memory":
        other = Memory(self.inputs, is_src=self._is_src)
        other.written = {each: dict(cells) for each, cells in self.written.items()}
        other.epochs = dict(self.epochs)
        return other

    def covers(self, of: Object, start: int, end: int) -> bool:
        if of.low <= start and end <= of.high:
            return True
        if not of.can_grow or not (self._is_src or self.inputs.style.is_roomy or of.is_unknown):
            return False
        if max(-start, end) > self._reach:
            raise InconclusiveError
        of.low, of.high = min(of.low, start), max(of.high, end)
        return True

    def is_aligned(self, pointer: Pointer, align: int) -> bool:
        of, offset = pointer[:2]
        if of is None or align == 1:
            return offset % align == 0
        if of.is_unknown:
            return True
        may_choose = self._is_src or self.inputs.style.is_roomy
        if of.address is None and may_choose and (of.can_grow or align <= of.modulus):
            if (of.residue + offset) % min(align, of.modulus):
                return False
            if align > of.modulus:
                of.residue, of.modulus = -offset % align, align
            return True
        # Where an alloca lies is no input, so the scalar side gets no luck that its twin lacks.
        return (
            self.inputs.address(of, is_final=of.is_local or not self._is_src) + offset
        ) % align == 0

    def locate(
        self, node: Node, pointer: Value, offset: int, size: int, align: int
    ) -> tuple[Object, int]:
        verb = "writes" if node.op is Kind.STORE else "reads" if node.op is Kind.LOAD else "needs"
        if pointer is POISON:
            raise UBError(node, f"{verb} memory through a poison pointer")
        if not isinstance(pointer, Pointer) or pointer.object is None:
            raise InconclusiveError
        of, start = pointer.object, pointer.offset + offset
        if not self.covers(of, start, start + size):
            place = shown(Pointer(of, start), node.type)
            raise UBError(
                node, f"{verb} {size} bytes at {place}, which need not be dereferenceable"
            )
        if not self.is_aligned(pointer, align):
            claim = f"claims that {shown(pointer, node.type)} is aligned to {align} bytes"
            raise UBError(node, f"{claim}, which it need not be")
        if node.op is Kind.STORE and of.is_constant:
            raise UBError(node, f"writes to the constant {of.name}")
        return of, start

    def claim(self, node: Node, of: Object, start: int, tags: AAMetadata, via: int | None) -> None:
        """Checks an access against `noalias` and alias metadata."""
        writes = node.op is Kind.STORE
        for at in range(start, start + node.detail.size):
            seen = self._claims.setdefault((of, at), set())
            for other, through, wrote in seen:
                is_apart = tags.excludes(other) or (self._is_src and tags.might_exclude(other))
                if (writes or wrote) and (through != via or is_apart):
                    promise = "its alias metadata" if through == via else "'noalias'"
                    place = shown(Pointer(of, at), node.type)
                    raise UBError(node, f"touches {place} in breach of {promise}")
            seen.add((tags, via, writes))

    def write(self, of: Object, cell: Cell) -> None:
        covered = dict.fromkeys(range(cell.start, cell.start + cell.size), cell)
        self.written.setdefault(of, {}).update(covered)

    def overwrite(self, of: Object | None, epoch: int) -> None:
        """What a call may do: the object then holds values that are yet to be made up."""
        for each in [of] if of else [each for each in self.written if not each.is_private]:
            self.written.pop(each, None)
        self.epochs[of] = epoch

    def _epoch(self, of: Object) -> int:
        if of.is_constant or not self.epochs:
            return 0
        return max(self.epochs.get(of, 0), 0 if of.is_private else self.epochs.get(None, 0))

    def copy_bytes(self, node: Node, to: Value, source: Value, size: int) -> None:
        """`memcpy` and `memmove`; `memset` if the source is no pointer."""
        of, start = self.locate(node, to, 0, size, 1)
        values: list[Value] = [source] * size
        if isinstance(source, Pointer):
            origin, first = self.locate(node, source, 0, size, 1)
            cells = self.cells(origin, first, size, IntType(8 * size))
            values = [self._byte(cell, at) for at, cell in enumerate(cells, first)]
        for at, value in enumerate(values, start):
            self.write(of, Cell(value, IntType(8), at, 1))

    def cells(
        self, of: Object, start: int, size: int, like: Type, node: Node | None = None
    ) -> list[Cell]:
        written, epoch = self.written.get(of, {}), self._epoch(of)
        places = range(start, start + size)
        if not all(at in written for at in places):
            self.inputs.fill(of, epoch, start, size, like, node)
        return [written.get(at) or of.initial[epoch][at] for at in places]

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

    def _byte(self, cell: Cell, at: int) -> int | Special:
        value, of = cell.value, cell.type
        if isinstance(value, Special):
            return value
        if isinstance(value, Pointer | KnownFPClass) or not isinstance(of, IntType | FloatType):
            return NONDETERMINISTIC
        index = at - cell.start
        index = cell.size - 1 - index if self.inputs.layout.big_endian else index
        is_padded = cell.store is not None and 8 * index + 8 > of.bits
        return NONDETERMINISTIC if is_padded else value >> 8 * index & 0xFF
