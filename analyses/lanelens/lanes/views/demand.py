"""Which lanes matter: those that reach a store, a return, a branch, a divisor or a call."""

from collections.abc import Iterator

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.types import VectorType
from lanelens.ir.values import Value
from lanelens.lanes.graph import Kind
from lanelens.lanes.graph.nodes import WHOLE, Route, constant_of
from lanelens.lanes.views.wires import DIVISIONS, LANEWISE, Wires, inputs


def bits(mask: int) -> Iterator[int]:
    """The lanes of a mask, in which lane 0 is the lowest bit."""
    while mask:
        low = mask & -mask
        yield low.bit_length() - 1
        mask ^= low


class Demand:
    """Get it by `fn.derive(Demand)`. In doubt, a lane counts as used."""

    def __init__(self, fn: FunctionFacts) -> None:
        self._wires = fn.derive(Wires)
        self._graph = self._wires.graph
        self._used: dict[Value, int] = {}
        self._pending: dict[Value, int] = {}
        self._settled: set[Value] = set()
        """Instructions that need all their inputs, whichever of their own lanes are used."""
        self._is_known = not (
            fn.function.has_errors or self._graph.flaw or self._graph.is_truncated
        )
        if self._is_known:
            self._solve(fn.function.instructions)

    def unused(self, value: Value) -> list[int]:
        if not self._is_known:
            return []
        return list(bits(self._everything(value) & ~self._used.get(value, 0)))

    def _solve(self, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            first = self._first_needed(instruction)
            for operand in inputs(instruction)[first:]:
                self._use(operand.value, -1)
            if not first:
                self._settled.add(instruction)
        # One sweep from the end settles everything but loops and blocks that are out of order.
        for instruction in reversed(instructions):
            if fresh := self._pending.pop(instruction, 0):
                self._pass_on(instruction, fresh)
        while self._pending:
            value, fresh = self._pending.popitem()
            if isinstance(value, Instruction):
                self._pass_on(value, fresh)

    def _first_needed(self, instruction: Instruction) -> int:
        """The inputs from this one on matter even if the result is thrown away."""
        if instruction.opcode in DIVISIONS:
            return 1
        if instruction.opcode not in LANEWISE:
            if not self._graph.values[instruction]:
                return 0
            for node in self._graph.made[instruction]:
                is_unknown = node.op in WHOLE and not node.detail.is_pure
                if is_unknown or node.op in (Kind.LOAD, Kind.CHECK):
                    return 0
        return len(inputs(instruction))

    def _pass_on(self, instruction: Instruction, fresh: int) -> None:
        operands = inputs(instruction)
        routes = self._graph.routes.get(instruction)
        if routes is not None and instruction.opcode == "shufflevector":
            masks = [0, 0, 0]
            for lane, route in enumerate(routes):
                if route and fresh >> lane & 1:
                    masks[route[0]] |= 1 << route[1]
        elif routes and routes[0] and instruction.opcode == "insertelement":
            new = 1 << routes.index(Route(1, 0))
            masks = [fresh & ~new, bool(fresh & new), 1]
        elif self._wires.is_whole(instruction):
            masks = [-1] * len(operands)
        elif instruction.opcode in LANEWISE or instruction.opcode == "getelementptr":
            masks = [fresh if isinstance(each.type, VectorType) else -1 for each in operands]
        else:
            masks = [0] * len(operands)
            for lane in bits(fresh):
                for at, source in self._wires.sources(instruction, lane):
                    masks[at] |= 1 << source
            if instruction.opcode in ("extractelement", "insertelement"):
                masks[-1] = 1
            elif isinstance(instruction, Call):  # A control vector leaves no trace in the nodes.
                for at, operand in enumerate(operands):
                    if all(constant_of(each) is not None for each in self._graph.lanes(operand)):
                        masks[at] = -1
        for operand, mask in zip(operands, masks, strict=True):
            self._use(operand.value, mask)

    def _use(self, value: Value, mask: int) -> None:
        before = self._used.get(value, 0)
        if mask & ~before and (fresh := mask & self._everything(value) & ~before):
            self._used[value] = before | fresh
            if value not in self._settled:
                self._pending[value] = self._pending.get(value, 0) | fresh

    def _everything(self, value: Value) -> int:
        return (1 << len(self._graph.values.get(value, ()))) - 1
