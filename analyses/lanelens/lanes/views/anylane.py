"""One formula for every lane of a vector that the graph keeps whole: a scalable or huge one."""

from typing import Any

from lanelens.ir.instructions import Call, Compare, Instruction
from lanelens.ir.types import I1, I64, VectorType
from lanelens.ir.values import (
    Argument,
    FloatConstant,
    IntConstant,
    Operand,
    Poison,
    Undef,
    Value,
    Zero,
    element_of,
)
from lanelens.lanes.graph import Formulas, Kind, LaneGraph, Node
from lanelens.lanes.graph.formula import number, short_name
from lanelens.lanes.graph.intrinsics import base_name
from lanelens.lanes.graph.nodes import NO_FLAGS, Op
from lanelens.lanes.views.origins import Origins
from lanelens.lanes.views.wires import LANEWISE
from lanelens.semantics.folding import of_intrinsic, of_opcode
from lanelens.semantics.integers import ICmp

_DEPTH = 3


def any_lane(graph: LaneGraph, value: Value, letter: str) -> str:
    """The formula of the lane whose number is `letter`."""
    return Formulas(through=graph.fn.derive(Origins).resolve).of(
        _Lane(graph, letter).of(value, _DEPTH)
    )


class _Lane:
    def __init__(self, graph: LaneGraph, letter: str) -> None:
        self._graph, self._letter = graph, letter

    def of(self, value: Value, depth: int) -> Node:
        if isinstance(value, Instruction) and (known := self._instruction(value, depth)):
            return known
        if isinstance(value, Instruction | Argument):
            return _text(value, f"{short_name(value.name)}[{self._letter}]")
        element = element_of(value, 0) if not hasattr(value, "elements") else None
        match element:
            case IntConstant(value=bits) | FloatConstant(bits=bits):
                return _text(value, number(bits, element.type))
            case Zero() | Poison() | Undef():
                return _text(value, {Zero: "null", Poison: "poison"}.get(type(element), "undef"))
        return _text(value, f"constant[{self._letter}]")

    def _operand(self, operand: Operand, depth: int) -> Node:
        lanes = self._graph.lanes(operand)
        if lanes and not isinstance(operand.type, VectorType):
            return lanes[0]
        return self.of(operand.value, depth)

    def _first_lane(self, vector: Value, depth: int) -> Node | None:
        if not isinstance(vector, Instruction | Argument):
            return None
        if isinstance(vector, Instruction) and vector.opcode == "insertelement" and depth >= 0:
            _, element, index = vector.operands
            if index.as_unsigned() == 0:
                return self._operand(element, -1)
        return _text(vector, f"{short_name(vector.name)}[0]")

    def _instruction(self, instruction: Instruction, depth: int) -> Node | None:
        op, operands = instruction.opcode, instruction.operands
        name = base_name(instruction) if isinstance(instruction, Call) else ""
        if name.endswith("stepvector"):
            return _text(instruction, self._letter)
        if op == "shufflevector" and isinstance(operands[2].value, Zero):
            return self._first_lane(operands[0].value, depth)
        if op == "insertelement" and depth > 0:
            old, new, index = (self._operand(each, depth - 1) for each in operands)
            here = _node(
                instruction, ICmp.at(I64, I1, "eq"), (_text(instruction, self._letter), index)
            )
            return _node(instruction, Kind.SELECT, (here, new, old))
        if op == "load" and (pointer := getattr(operands[0].value, "name", "")):
            return _text(instruction, f"{short_name(pointer)}[{self._letter}]")
        kind = of_intrinsic(name) or of_opcode(op)
        if depth <= 0 or not (kind or op in LANEWISE) or op == "phi":
            return None
        args = tuple(self._operand(each, depth - 1) for each in operands)
        detail = instruction.predicate if isinstance(instruction, Compare) else None
        # A formula shows no types, so any will do.
        return _node(instruction, kind.at(I64, I64, detail) if kind else Kind(op), args)


def _node(value: Value, op: Op, args: tuple[Node, ...], detail: Any = None) -> Node:
    return Node(0, op, value.type.scalar, args, detail, None, None, NO_FLAGS)


def _text(value: Value, text: str) -> Node:
    return _node(value, Kind.EXPRESSION, (), text)
