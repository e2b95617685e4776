"""What each instruction does to the known values and bytes. Calls and branches are elsewhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lanelens.amx.flow import integers
from lanelens.amx.flow.budget import Budget
from lanelens.amx.flow.cells import UNWRITTEN, integer, join_cells, overwritten, shifted, window
from lanelens.amx.flow.constants import Constants, is_buffer
from lanelens.amx.flow.integers import MAX_BITS, Number, Symbol, Symbolic
from lanelens.amx.flow.memory import Escapes, Memory
from lanelens.amx.flow.path import Path
from lanelens.amx.flow.trace import Trace
from lanelens.amx.flow.unit import Unit
from lanelens.amx.flow.values import (
    Bytes,
    Cell,
    Cells,
    Frame,
    Known,
    Pointer,
    Region,
    Saved,
    Site,
    Storage,
    Tile,
    join_pointers,
    join_shapes,
)
from lanelens.core.findings import Note
from lanelens.ir.instructions import Alloca, Compare, GetElementPtr, Instruction, MemoryAccess
from lanelens.ir.types import IntType, PointerType, Type
from lanelens.ir.values import Constant, Operand, Unresolved, Value, Zero, as_unsigned, element_of

_MOST_LANES = 64
_LARGEST_SCALAR = 8


@dataclass(slots=True)
class State:
    memory: Memory = field(default_factory=Memory)
    unit: Unit = field(default_factory=Unit)

    def copy(self) -> "State":
        return State(self.memory.copy(), self.unit)

    def joined(self, other: "State") -> "State":
        return State(self.memory.joined(other.memory), self.unit.joined(other.unit))


@dataclass(slots=True)
class Run:
    """What all frames of one analysis share."""

    constants: Constants
    budget: Budget
    trace: Trace = field(default_factory=Trace)
    escapes: Escapes = field(default_factory=Escapes)
    regions: dict[tuple[Site, int], Region] = field(default_factory=dict)
    unknown_calls: int = 0
    keeps_configuration: bool = False
    """Whether an unknown call is assumed to."""
    path: Path | None = None

    def join(self, left: Known | None, right: Known | None) -> Known | None:
        if isinstance(left, Pointer) and isinstance(right, Pointer):
            if pointer := join_pointers(left, right):
                return pointer
        elif left == right:
            return left
        elif isinstance(left, Bytes) and isinstance(right, Bytes):
            return Bytes(join_cells(left.cells, right.cells))
        elif isinstance(left, Tile) and isinstance(right, Tile):
            shape = join_shapes(left.shape, right.shape)
            return Tile(shape, left.writers | right.writers, left.definition, left.born)
        elif tiles := [each.writers for each in (left, right) if isinstance(each, Tile | Saved)]:
            return Saved(frozenset().union(*tiles))
        self.escapes.lose((left, right))
        return None


def unknown(name: str, of: Type) -> Known | None:
    """A value that equals itself and nothing else."""
    if isinstance(of, PointerType):
        return Pointer(Region(name, Storage.FOREIGN), 0)
    return (
        Symbolic(Symbol(name, of.bits)) if isinstance(of, IntType) and of.bits <= MAX_BITS else None
    )


def through_memory(value: Known | None) -> Known | None:
    return Saved(value.writers) if isinstance(value, Tile) else value


class Machine:
    """Runs instructions of one frame on `state`."""

    def __init__(self, run: Run, frame: Frame) -> None:
        self.run, self.frame = run, frame
        self.state = State()
        self.values: dict[Value, Known | None] = {}
        self.own_regions: list[Region] = []
        self._name = frame.fn.function.name
        self._layout = run.constants.layout

    def read(self, operand: Operand) -> Known | None:
        if isinstance(operand.value, Constant):
            return self.run.constants.value(self._name, operand)
        if isinstance(operand.value, Unresolved):  # A slip for any name at all.
            self.run.escapes.add(self.run.regions.values())
        return self.values.get(operand.value)

    def number(self, operand: Operand) -> int | None:
        value = self.read(operand)
        return value.value if isinstance(value, Number) else None

    def choice(self, instruction: Instruction) -> int | None:
        """What a branch or a select tests, if that is known or the path decides it."""
        tested, run = instruction.operands[0], self.run
        if run.path is None:
            return self.number(tested)
        return run.path.decide(Site(self.frame, instruction), self.read(tested), run.budget.time)

    def pointer(self, operand: Operand) -> Pointer:
        value = self.read(operand)
        return value if isinstance(value, Pointer) else Pointer(Region("", Storage.FOREIGN), None)

    def define(self, value: Value, name: str, known: Known | None) -> None:
        self.values[value] = known or unknown(name, value.type)

    def execute(self, instruction: Instruction) -> Known | None:
        return _HANDLERS.get(instruction.opcode, Machine.opaque)(self, instruction)

    def opaque(self, instruction: Instruction) -> None:
        self.run.escapes.lose(map(self.read, instruction.used_values()))

    def clobber(self, instruction: Instruction) -> None:
        """For what may write any memory that it can reach."""
        self.opaque(instruction)
        self.state.memory.forget_shared(self.run.escapes)

    def fetch(self, source: Pointer, size: int) -> Cells:
        region = source.region
        if source.offset is None:
            return ()
        if region.initializer:
            return self.run.constants.cells(region.name, region.initializer, source.offset, size)
        return window(self.state.memory.cells(region), source.offset, size)

    def write(self, to: Pointer, size: int | None, cells: Cells = ()) -> None:
        region = to.region
        is_table = not region.is_buffer and (region.size is None or region.size > _LARGEST_SCALAR)
        self.run.budget.table_writes += bool(is_table and cells and to.offset is not None)
        if self.run.path:
            self.run.path.written.add(region)
        self.state.memory.write(to, size, cells, self.run.escapes)

    def copy(self, to: Pointer, source: Pointer, size: int | None) -> None:
        self.run.escapes.keep(to.region, source.region.holds)
        self.write(to, size, self.fetch(source, size) if size else ())

    def allocate(
        self, site: Site, name: str, of: Type, count: int | None = 1, part: int = 0
    ) -> Pointer:
        """`part` tells apart the copies that one call makes."""
        each = self._layout.alloc_size(of)
        if (site, part) not in self.run.regions:
            self.run.regions[site, part] = Region(name, Storage.STACK, place=site.note())
        region = self.run.regions[site, part]
        region.size = None if each is None or count is None else each * count
        region.is_buffer = is_buffer(of, region.size)
        self.own_regions.append(region)
        self.begin_lifetime(region)
        return Pointer(region, 0)

    def begin_lifetime(self, region: Region) -> None:
        self.state.memory.set(region, (Cell(0, region.size, UNWRITTEN),) if region.size else ())

    def _alloca(self, alloca: Alloca) -> Known | None:
        if alloca.block.index and self.frame.fn.function.cycles.innermost(alloca.block):
            return None  # Each round makes another object.
        count = self.number(alloca.operands[0]) if alloca.operands else 1
        return self.allocate(Site(self.frame, alloca), alloca.name, alloca.allocated_type, count)

    def _load(self, load: MemoryAccess) -> Known | None:
        source, size = self.pointer(load.pointer), self._layout.store_size(load.type)
        is_plain = "volatile" not in load.flags and "atomic" not in load.flags
        if "atomic" in load.flags:
            self.state.memory.forget_shared(self.run.escapes)
        cells = self.fetch(source, size) if size and is_plain else ()
        value = _as_value(cells, load.type, size or 0)
        if not isinstance(value, Number | Symbolic | Pointer | Saved):
            self.run.escapes.add(source.region.holds)
        if value is None and size and is_plain and source.offset is not None:
            # Remembered, so that the next load is known to give the same.
            value = unknown(load.name, load.type)
            if not cells and not source.region.initializer:
                if self.run.path:
                    self.run.path.add_memory(source, value)
                known, memory = _as_cells(value, size, None), self.state.memory
                old = memory.cells(source.region)
                memory.set(source.region, overwritten(old, source.offset, size, known))
        return value

    def _store(self, store: MemoryAccess) -> None:
        value, to = self.read(store.operands[0]), self.pointer(store.pointer)
        size = self._layout.store_size(store.operands[0].type)
        if isinstance(value, Pointer):
            self.run.escapes.keep(to.region, (value.region,))
        self.write(to, size, _as_cells(value, size or 0, self.frame.fn.note(store.span)))

    def masked_store(self, store: Instruction) -> None:
        """What -Os makes of a loop that fills a table. The mask is the last operand."""
        vector, to, mask = store.operands[0], self.pointer(store.operands[1]), store.operands[-1]
        size, count = self.run.constants.lane_size(vector.type), vector.type.fixed_lanes or 0
        if size is None or to.offset is None or not 0 < count <= _MOST_LANES:
            self.clobber(store)
            return
        cells = _as_cells(self.read(vector), size * count, self.frame.fn.note(store.span))
        for lane in range(count):
            if (is_on := as_unsigned(element_of(mask.value, lane))) != 0:
                written = window(cells, lane * size, size) if is_on else ()
                self.write(Pointer(to.region, to.offset + lane * size), size, written)

    def _address(self, address: GetElementPtr) -> Known | None:
        base, *indices = map(self.read, address.operands)
        if not isinstance(base, Pointer) or not isinstance(address.type, PointerType):
            self.opaque(address)
            return None
        step = self.run.constants.offset(address.source_type, indices)
        return Pointer(
            base.region, None if None in (step, base.offset) else (base.offset or 0) + (step or 0)
        )

    def arithmetic(self, instruction: Instruction, opcode: str = "") -> Known | None:
        left, right = map(self.read, instruction.operands)
        if isinstance(left, Number | Symbolic) and isinstance(right, Number | Symbolic):
            return integers.binary(opcode or instruction.opcode, left, right)
        return None

    def _resize(self, instruction: Instruction) -> Known | None:
        value, of = self.read(instruction.operands[0]), instruction.type
        if isinstance(value, Number | Symbolic) and isinstance(of, IntType) and of.bits <= MAX_BITS:
            return integers.cast(instruction.opcode, value, of.bits)
        return None

    def _bitcast(self, instruction: Instruction) -> Known | None:
        value, size = self.read(instruction.operands[0]), self._layout.store_size(instruction.type)
        if isinstance(value, Pointer):
            return value
        return _as_value(_as_cells(value, size, None), instruction.type, size) if size else None

    def _freeze(self, instruction: Instruction) -> Known | None:
        value = self.read(instruction.operands[0])
        return None if isinstance(value, Bytes) else through_memory(value)

    def _compare(self, compare: Compare) -> Known | None:
        left, right = map(self.read, compare.operands)
        if isinstance(left, Number) and isinstance(right, Number) and left.bits == right.bits:
            return integers.compare(compare.predicate, left.value, right.value, left.bits)
        if isinstance(left, Pointer) and isinstance(right, Pointer) and left.region is right.region:
            offsets = [p.offset for p in (left, right) if p.offset is not None and p.offset >= 0]
            if len(offsets) == 2 and max(offsets) < 1 << 32:
                return integers.compare(compare.predicate, offsets[0], offsets[1], 64)
        if isinstance(left, Symbolic) and left == right:
            return integers.compare(compare.predicate, 0, 0, left.bits)
        is_object = isinstance(left, Pointer) and left.region.size and left.offset is not None
        if is_object and isinstance(compare.operands[1].value, Zero):
            return (
                integers.compare(compare.predicate, 1, 0, 64)
                if compare.predicate in ("eq", "ne")
                else None
            )
        return None

    def _select(self, select: Instruction) -> Known | None:
        first, second = map(self.read, select.operands[1:])
        if (condition := self.choice(select)) is not None:
            return through_memory(first if condition else second)
        return through_memory(self.run.join(first, second))

    def _lanes(self, operand: Operand) -> Cells:
        value = self.read(operand)
        return value.cells if isinstance(value, Bytes) else ()

    def _insert(self, insert: Instruction) -> Known | None:
        vector, element, index = insert.operands
        self.opaque(insert)
        size, lane = self.run.constants.lane_size(vector.type), self.number(index)
        if size is None or lane is None or lane >= (vector.type.fixed_lanes or 0):
            return None
        new = _as_cells(self.read(element), size, None)
        return Bytes(overwritten(self._lanes(vector), lane * size, size, new))

    def _extract(self, extract: Instruction) -> Known | None:
        vector, index = extract.operands
        size, lane = self.run.constants.lane_size(vector.type), self.number(index)
        if size is None or lane is None:
            return None
        return _as_value(window(self._lanes(vector), lane * size, size), extract.type, size)

    def _shuffle(self, shuffle: Instruction) -> Known | None:
        first, second, mask = shuffle.operands
        size, count = self.run.constants.lane_size(first.type), mask.type.fixed_lanes
        if size is None or count is None or count > _MOST_LANES:
            return None
        width = size * (first.type.fixed_lanes or 0)
        both = window(self._lanes(first), 0, width) + shifted(self._lanes(second), width)
        cells: Cells = ()
        for lane in range(count):
            if (source := as_unsigned(element_of(mask.value, lane))) is not None:
                cells += shifted(window(both, source * size, size), lane * size)
        return Bytes(cells)


def _as_cells(value: Known | None, size: int, written: Note | None) -> Cells:
    if isinstance(value, Bytes):
        cells = window(value.cells, 0, size)
        return tuple(cell._replace(written=written) for cell in cells) if written else cells
    if (
        value is None
        or not size
        or (isinstance(value, Number | Symbolic) and value.bits != 8 * size)
    ):
        return ()
    return (Cell(0, size, Saved(value.writers) if isinstance(value, Tile) else value, written),)


def _as_value(cells: Sequence[Cell], of: Type, size: int) -> Known | None:
    whole = cells[0].content if cells and cells[0][:2] == (0, size) else None
    if isinstance(of, IntType):
        return integer(tuple(cells), size).value if of.bits == 8 * size <= MAX_BITS else None
    if isinstance(of, PointerType):
        return whole if isinstance(whole, Pointer) else None
    return whole if isinstance(whole, Saved) else Bytes(tuple(cells)) if cells else None


_HANDLERS: dict[str, Callable[[Machine, Any], Known | None]] = {
    "alloca": Machine._alloca,
    "load": Machine._load,
    "store": Machine._store,
    "getelementptr": Machine._address,
    "bitcast": Machine._bitcast,
    "freeze": Machine._freeze,
    "icmp": Machine._compare,
    "select": Machine._select,
    "insertelement": Machine._insert,
    "extractelement": Machine._extract,
    "shufflevector": Machine._shuffle,
    **dict.fromkeys(integers.BINARY, Machine.arithmetic),
    **dict.fromkeys(integers.CASTS, Machine._resize),
    **dict.fromkeys(("atomicrmw", "cmpxchg", "fence", "va_arg"), Machine.clobber),
}
