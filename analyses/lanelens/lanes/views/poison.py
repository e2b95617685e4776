"""The lanes that are poison on every run, and where that began."""

from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Instruction
from lanelens.ir.span import Span
from lanelens.ir.types import IntType, VectorType
from lanelens.ir.values import Aggregate, Constant, Operand
from lanelens.lanes.graph import Kind, Node
from lanelens.lanes.views.wires import Wires, inputs
from lanelens.semantics.integers import RightShift, Shl
from lanelens.semantics.operations import Operation

_CONTAGIOUS = {
    *(Kind.BITCAST, Kind.PTRTOINT, Kind.PTRTOADDR, Kind.INTTOPTR, Kind.ADDRSPACECAST),
    *(Kind.GETELEMENTPTR, Kind.SLICE, Kind.CONCAT, Kind.REDUCE),
}


class Cause(NamedTuple):
    span: Span
    reason: str
    instruction: Instruction
    is_lane: bool
    """The poison was in a vector at some point."""


class Poison:
    """Get it by `fn.derive(Poison)`. `node in poison` tells whether a node certainly is."""

    def __init__(self, fn: FunctionFacts) -> None:
        self._wires = fn.derive(Wires)
        self._nodes: set[Node] = set()
        found = self._nodes
        nodes = self._wires.graph.nodes
        found.update(node for node in nodes if node.op is Kind.POISON or _shifts_too_far(node))
        for node in nodes if found else ():
            if not found.isdisjoint(node.args) and self._catches(node):
                found.add(node)

    def __contains__(self, node: Node) -> bool:
        return node in self._nodes

    def _catches(self, node: Node) -> bool:
        if isinstance(node.op, Operation) or node.op in _CONTAGIOUS:
            return True
        marks = [each in self._nodes for each in node.args]
        if node.op is Kind.SELECT and node.args[0].op is Kind.CONSTANT:
            return marks[1 if node.args[0].detail else 2]
        if node.op in (Kind.SELECT, Kind.EXTRACT, Kind.INSERT):
            return marks[0] or all(marks[1:])
        return node.op is Kind.PHI and all(marks)

    def cause(self, user: Instruction, operand: Operand, lane: int) -> Cause:
        """Follows a poison lane of an operand back."""
        graph, is_lane = self._wires.graph, False
        seen = set()
        while True:
            value = operand.value
            is_lane |= isinstance(operand.type, VectorType)
            if not isinstance(value, Instruction) or (value, lane) in seen:
                return Cause(_element(operand, lane), "it is written as poison", user, is_lane)
            seen.add((value, lane))
            operands = inputs(value)
            earlier = [
                (operands[at], source)
                for at, source in self._wires.sources(value, lane)
                if graph.lanes(operands[at])[source] in self._nodes
            ]
            if not earlier:
                node = graph.lanes(value)[lane]
                reason = "the shift amount is too large"
                if node.op is Kind.POISON:
                    reason = node.detail or "the lane is masked off"
                is_lane |= any(isinstance(each.type, VectorType) for each in operands)
                return Cause(_element(value.operands[-1], lane), reason, value, is_lane)
            user, (operand, lane) = value, earlier[0]


def _shifts_too_far(node: Node) -> bool:
    return (
        isinstance(node.op, Shl | RightShift)
        and node.args[1].op is Kind.CONSTANT
        and isinstance(node.type, IntType)
        and node.args[1].detail >= node.type.bits
    )


def _element(operand: Operand, lane: int) -> Span:
    value = operand.value
    is_listed = isinstance(value, Constant) and isinstance(value.type, VectorType)
    if is_listed and isinstance(value, Aggregate) and lane < len(value.elements):
        return value.elements[lane].span
    return operand.span
