"""Stands in for the functions that a run calls. Each does something that its attributes allow."""

from collections.abc import Hashable
from typing import NamedTuple

from lanelens.ir.instructions import Call
from lanelens.lanes.graph.alias import is_allocation
from lanelens.lanes.graph.nodes import LaneGraph, Node
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    InconclusiveError,
    KnownFPClass,
    Object,
    Pointer,
    Special,
    Value,
)
from lanelens.semantics.calls import Location, call_model

_INERT = (
    "lifetime.",
    "sideeffect",
    "pseudoprobe",
    "experimental.noalias.",
    "donothing",
    "prefetch",
)
_KEEPS_MEMORY = frozenset(["readonly", "readnone", "byval"])
_BYTEWISE = ("@llvm.memcpy.p", "@llvm.memmove.p", "@llvm.memset.p")
_MAX_COPIED = 1024


class Called(NamedTuple):
    node: Node
    callee: Hashable
    arguments: list[Value]
    memory: Memory | None
    """As the callee can see it."""


class Callees:
    def __init__(
        self, graph: LaneGraph, untraced: frozenset[str], memory: Memory, values: dict[Node, Value]
    ) -> None:
        self.made: list[Called] = []
        """The calls that may write memory."""
        self._graph, self._untraced = graph, untraced
        self._memory, self._inputs, self._values = memory, memory.inputs, values
        self._keys: dict[Node, Hashable] = {}

    def call(self, node: Node, operands: list[Value]) -> Value:
        call, effects = node.instruction, node.detail
        self._keys.pop(node, None)
        name = (call.callee_name or "") if isinstance(call, Call) else ""
        if not isinstance(call, Call) or name.startswith("@llvm.") or name in self._untraced:
            return self._unmodelled(node, name, operands)
        self._pass(call)
        callee = name or getattr(call.callee.value, "text", None)
        state: Hashable = tuple(operands)
        if effects.writes:
            state = len(self.made)
            self.made.append(
                Called(node, callee, operands, self._memory.copy() if effects.reads else None)
            )
            if self._inputs.style.calls_write and not call.metadata:
                self._overwrite(node, call)
        elif any(isinstance(each, Special | KnownFPClass) for each in operands):
            return MAYBE_POISON
        return self._returned((callee, state), node)

    def _unmodelled(self, node: Node, name: str, operands: list[Value]) -> Value:
        instruction, effects = node.instruction, node.detail
        if name.startswith(_BYTEWISE) and len(operands) == 4:
            size = operands[2]
            is_set = name.startswith("@llvm.memset")
            if (
                not isinstance(size, int)
                or size > _MAX_COPIED
                or is_set == isinstance(operands[1], Pointer)
            ):
                raise InconclusiveError
            if size:
                self._memory.copy_bytes(node, operands[0], operands[1], size)
            return MAYBE_POISON
        is_harmless = effects.is_pure and not (
            instruction and instruction.opcode.endswith(("div", "rem"))
        )
        if name in self._untraced and not self._graph.fn.scope.has_body(name):
            is_harmless |= not any(isinstance(each, Pointer) for each in operands)
        if not (is_harmless or name[6:].startswith(_INERT)):
            raise InconclusiveError
        return MAYBE_POISON

    def _overwrite(self, node: Node, call: Call) -> None:
        """Lets the callee change all that it may."""
        graph, writes, epoch = self._graph, node.detail.writes, len(self.made)
        targets: list[Object | None] = [None] if writes & Location.OTHER else []
        model = call_model(graph.fn, call)
        for at, operand in enumerate(call.operands if writes & Location.ARGMEM else ()):
            pointer = next((self._values[each] for each in graph.lanes(operand)), None)
            if (
                isinstance(pointer, Pointer)
                and pointer.object
                and not model.parameter_has(at, *_KEEPS_MEMORY)
            ):
                targets.append(pointer.object)
                if pointer.object.is_local:  # Each run has its own, and both must see the same.
                    content = self._inputs.passed.setdefault((epoch, at, pointer.offset), {})
                    pointer.object.initial[epoch] = content
        for each in targets:
            self._memory.overwrite(each, epoch)

    def _pass(self, call: Call) -> None:
        model = call_model(self._graph.fn, call)
        places = range(len(call.operands))
        if model.has("noreturn") or any(model.parameter_has(at, "returned") for at in places):
            raise InconclusiveError

    def result(self, node: Node, _: list[Value]) -> Value:
        key = self._keys.get(node.args[0])
        return MAYBE_POISON if key is None else self._returned((key, node.lane), node)

    def _returned(self, key: Hashable, node: Node) -> Value:
        results = self._inputs.results
        self._keys[node] = key
        key = key, node.type
        if key not in results:
            name = node.instruction.name if node.instruction else ""
            if is_allocation(self._graph, node):
                made = self._inputs.new_object(name)
                made.is_private = made.is_unknown = True
                results[key] = node, Pointer(made, 0)
            else:
                results[key] = node, self._inputs.fresh(node.type, node, name)
        return results[key][1]
