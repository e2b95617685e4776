"""The intrinsics and accesses that have no lanes in the graph, but can be run all the same."""

from typing import TYPE_CHECKING

from lanelens.ir.instructions import Call, MemoryAccess
from lanelens.lanes.graph.builder import is_lane_type
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    NULL,
    Cell,
    InconclusiveError,
    Pointer,
    UBError,
    Value,
    require_definite,
)
from lanelens.semantics.calls import CallModel

if TYPE_CHECKING:
    from lanelens.lanes.witness.machine import Run

MAX_COPIED = 4096

_INERT = frozenset(
    f"llvm.{name}"
    for name in "sideeffect pseudoprobe experimental.noalias.scope.decl donothing prefetch".split()  # noqa: SIM905
)
_LIFETIME = {"llvm.lifetime.start": False, "llvm.lifetime.end": True}
_BYTEWISE = frozenset(["llvm.memcpy", "llvm.memmove", "llvm.memset"])


def intrinsic(run: "Run", node: Node, model: CallModel, operands: list[Value]) -> Value:
    name, memory = model.intrinsic, run.memory
    if name in _BYTEWISE and len(operands) == 4:
        to, source, size, is_volatile = operands
        if not isinstance(size, int) or size > MAX_COPIED or is_volatile:
            raise InconclusiveError
        if (name == "llvm.memset") == isinstance(source, Pointer):
            raise InconclusiveError
        if name == "llvm.memcpy" and _overlap(to, source, size):
            raise InconclusiveError
        run.steps += 4 * size
        if size:
            memory.copy_bytes(node, to, source, size)
    elif name in _LIFETIME:
        pointer = operands[-1]
        of = pointer.object if isinstance(pointer, Pointer) and not pointer.offset else None
        if of is None or of.can_grow or not of.is_local:
            raise InconclusiveError
        of.is_dead = _LIFETIME[name]
        memory.written.pop(of, None)
        memory.epochs.pop(of, None)
    elif not (node.detail.is_pure or name in _INERT):
        raise InconclusiveError
    return MAYBE_POISON


def _overlap(a: Value, b: Value, size: int) -> bool:
    if not isinstance(a, Pointer) or not isinstance(b, Pointer):
        return False
    return a.object is b.object and 0 < abs(a.offset - b.offset) < size


def assume(memory: Memory, node: Node, call: Call, operands: list[Value]) -> Value:
    """One with operand bundles."""
    if len(operands) != 1 + sum(len(each.operands) for each in call.bundles) or operands[0] != 1:
        raise InconclusiveError
    rest = iter(operands[1:])
    for bundle in call.bundles:
        given = [next(rest) for _ in bundle.operands]
        for each in given if bundle.tag != "ignore" else ():
            require_definite(node, each, f"assumes '{bundle.tag}' of poison")
        match bundle.tag, given:
            case "dereferenceable", [Pointer() as pointer, int() as size]:
                memory.locate(node, pointer, 0, size, 1)
            case "align", [Pointer() as pointer, int() as align] if align.bit_count() == 1:
                memory.locate(node, pointer, 0, 0, align)
            case "nonnull", [Pointer() as pointer] if pointer[:2] != NULL[:2]:
                pass
            case "ignore", _:
                pass
            case _:
                raise InconclusiveError
    return NONDETERMINISTIC


def ordered_access(run: "Run", node: Node, access: MemoryAccess, operands: list[Value]) -> Value:
    """With one thread and plain memory, an atomic or volatile access is like any other."""
    writes, memory = access.opcode == "store", run.memory
    of = access.operands[0].type if writes else access.type
    size = run.program.graph.layout.store_size(of)
    if not (writes or access.opcode == "load") or not is_lane_type(of) or not size:
        raise InconclusiveError
    try:
        place = memory.touch(node, operands[-1], 0, size, access.align or size, writes)
    except UBError:
        raise InconclusiveError from None  # A volatile access may lie outside any object.
    if not writes:
        return memory.value(memory.cells(*place, size, of, node), place[1], of)
    memory.write(place[0], Cell(operands[0], of, place[1], size, None, memory.time))
    return NONDETERMINISTIC
