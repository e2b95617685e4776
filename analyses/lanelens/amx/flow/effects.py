"""What intrinsics do: the tile instructions, and those that move bytes."""

from dataclasses import replace
from math import prod

from lanelens.amx.flow import integers
from lanelens.amx.flow.calls import touch_memory
from lanelens.amx.flow.configuration import SIZE, Configuration
from lanelens.amx.flow.integers import Number, Symbolic
from lanelens.amx.flow.machine import Machine
from lanelens.amx.flow.trace import Step, TileUse
from lanelens.amx.flow.unit import Register, Released, Reset, Unit
from lanelens.amx.flow.values import (
    Cell,
    Field,
    Fill,
    Known,
    Pointer,
    Region,
    Saved,
    Shape,
    Site,
    Storage,
    Tile,
)
from lanelens.amx.intrinsics import GROUP, MAX_COLSB, MAX_ROWS, REGISTERS, Kind, TileCall, Usage
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.types import X86_AMX, PointerType
from lanelens.ir.values import Operand
from lanelens.semantics.operations import signed

_MARKERS = {"invariant", "stackrestore"}
"""LLVM says that they write, but only so that nothing is moved across them."""
_IDENTITIES = {"threadlocal", "launder", "strip", "expect"}


def run_intrinsic(machine: Machine, call: Call, name: str) -> Known | None:
    """Any intrinsic other than AMX's."""
    family, operands = name.split(".")[1], call.operands
    if name.startswith(("@llvm.memcpy.", "@llvm.memmove.")) and len(operands) == 4:
        to, source = machine.pointer(operands[0]), machine.pointer(operands[1])
        machine.copy(to, source, machine.number(operands[2]))
    elif family == "memset" and len(operands) == 4:
        byte, size = machine.number(operands[1]), machine.number(operands[2])
        written = machine.frame.fn.note(call.span)
        cells = (Cell(0, size, Fill(byte & 0xFF), written),) if size and byte is not None else ()
        machine.write(machine.pointer(operands[0]), size, cells)
    elif name.startswith("@llvm.masked.store.") and len(operands) >= 3:
        machine.masked_store(call)
    elif family == "lifetime" and operands:
        region = machine.pointer(operands[-1]).region
        if region.storage is Storage.STACK and name.startswith("@llvm.lifetime.start"):
            machine.begin_lifetime(region)
        else:
            machine.state.memory.set(region, ())
    elif family in _IDENTITIES and operands:
        return machine.read(operands[0])
    elif family in integers.BINARY and len(operands) == 2:
        return machine.arithmetic(call, family)
    elif family not in _MARKERS and any(isinstance(o.type.scalar, PointerType) for o in operands):
        touch_memory(machine, call)
    return None


def run_calloc(machine: Machine, call: Call) -> Known | None:
    """The optimiser makes `calloc` of a `malloc` that is then cleared."""
    size = prod(machine.number(each) or 0 for each in call.operands)
    if len(call.operands) != 2 or not size or not isinstance(call.type, PointerType):
        return None
    region = Region(call.name, Storage.FOREIGN)
    machine.state.memory.set(region, (Cell(0, size, Fill(0), machine.frame.fn.note(call.span)),))
    return Pointer(region, 0)


def run_cast(machine: Machine, cast: Instruction, source: Operand) -> Known | None:
    value, site, run = machine.read(source), Site(machine.frame, cast), machine.run
    if cast.type != X86_AMX:
        if isinstance(value, Tile) and machine.frame.caller is None:
            run.trace.unpackings[site] = value
        return value if isinstance(value, Tile | Saved) else None
    if isinstance(value, Tile) and value.vector is None:
        return replace(value, born=run.budget.time)
    writers = value.writers if isinstance(value, Tile | Saved) else frozenset()
    return Tile(Shape(), writers, site, run.budget.time, vector=site)


def run_tile_call(machine: Machine, call: TileCall) -> Known | None:
    state, run = machine.state, machine.run
    step = Step(Site(machine.frame, call.call), call, state.unit, run.budget.time)
    run.trace.steps.append(step)
    if "p" in call.parts:
        step.pointer = machine.pointer(call.operand("p"))
    if "s" in call.parts and isinstance(stride := machine.read(call.operand("s")), Number):
        step.stride = signed(stride.value, stride.bits)
    if call.kind is Kind.RELEASE:
        state.unit = state.unit.reconfigured(step.site, Released(step.site))
    elif call.kind is Kind.CONFIGURE and step.pointer:
        state.unit = _configure(machine, step, step.pointer)
    elif call.kind is Kind.SAVE_CONFIG and step.pointer:
        machine.write(step.pointer, SIZE)
    else:
        state.unit = (_run_managed if call.is_managed else _run_numbered)(machine, step)
        if call.kind is Kind.STORE and step.pointer:
            _store_tile(machine, step, step.pointer)
    if machine.frame.fn.derive(Usage).is_mixed:  # Whose configuration wins is up to llc.
        state.unit = Unit()
    return step.result


def room(pointer: Pointer) -> int | None:
    """The most bytes that can lie between a pointer and the end of its object."""
    size = pointer.region.size
    return None if size is None else size - (pointer.offset or 0)


def is_cut_short(source: Pointer) -> bool:
    """Whether there is no room for a configuration."""
    left = room(source)
    return left is not None and left < SIZE


def _configure(machine: Machine, step: Step, source: Pointer) -> Unit:
    loaded = step.loaded = Configuration(machine.fetch(source, SIZE), frozenset({step.site}))
    unit = step.unit
    if loaded.defects or loaded.unwritten or is_cut_short(source):
        unit = unit.reconfigured(step.site, replace(loaded, is_trusted=False))
    elif loaded.palette.number == 0:
        unit = unit.reconfigured(step.site, Released(step.site, loaded))
    else:
        unit = unit.reconfigured(step.site, loaded)
    return replace(unit, reset=Reset(step.time, step.site)) if step.call.is_managed else unit


def _store_tile(machine: Machine, step: Step, to: Pointer) -> None:
    is_forward = step.stride is not None and step.stride >= 0
    machine.write(to, (MAX_ROWS - 1) * (step.stride or 0) + MAX_COLSB if is_forward else None)


def _roles(call: TileCall) -> tuple[str, ...]:
    return ("C", "A", "B") if call.kind is Kind.DOT else ("",)


def _run_numbered(machine: Machine, step: Step) -> Unit:
    unit, call, uses = step.unit, step.call, []
    registers = list(unit.registers)
    for role, operand in zip(_roles(call), call.tiles, strict=True):
        number, writers = operand.as_unsigned(), frozenset[Site]()
        if number is None or number >= REGISTERS:
            registers = [Register(each.writers) for each in registers]
        elif call.kind not in (Kind.ZERO, Kind.LOAD):
            writers = registers[number].writers
            registers[number] = Register(writers)
        uses.append(TileUse(role, operand, unit.shape(number), register=number, writers=writers))
    step.uses = tuple(uses)
    if call.writes_tile and (number := uses[0].register) is not None and number < REGISTERS:
        unread = None if call.kind is Kind.ZERO else step.site
        registers[number] = Register(frozenset({step.site}), unread)
    return replace(unit, registers=tuple(registers), is_fresh=False)


def _size(machine: Machine, operand: Operand) -> Field:
    value = machine.read(operand)
    known = value if isinstance(value, Number | Symbolic) else None
    return Field(known, machine.frame.fn.note(operand.span))


def _run_managed(machine: Machine, step: Step) -> Unit:
    call = step.call
    own = Shape(_size(machine, call.operand("m")), _size(machine, call.operand("n")))
    stated = [own]
    if call.kind is Kind.DOT:
        inner = _size(machine, call.operand("k"))
        groups = inner.value and integers.binary(
            "udiv", inner.value, Number(GROUP, inner.value.bits)
        )
        stated += [Shape(own.rows, inner), Shape(Field(groups, inner.written), own.colsb)]
    uses = []
    for role, operand, shape in zip(_roles(call), call.tiles, stated, strict=False):
        value = machine.read(operand)
        tile = value if isinstance(value, Tile) else None
        writers = value.writers if isinstance(value, Tile | Saved) else frozenset()
        uses.append(
            TileUse(role, operand, tile.shape if tile else Shape(), shape, None, tile, writers)
        )
    step.uses = tuple(uses)
    if call.writes_tile:
        step.result = Tile(own, frozenset({step.site}), step.site, step.time)
    if machine.frame.fn.derive(Usage).is_preconfigured:
        return replace(step.unit, is_fresh=False)
    return Unit(has_run_managed=True)
