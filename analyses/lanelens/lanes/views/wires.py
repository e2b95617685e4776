"""The lane graph seen an instruction at a time: which operand lanes each lane reads.

The graph bypasses shuffles, so one node may be a lane of many values. A `Port` tells them apart.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.keywords import BINARY, CASTS
from lanelens.ir.types import VectorType
from lanelens.ir.values import Constant, Operand, Value
from lanelens.lanes.graph import Kind, Node, lane_graph
from lanelens.lanes.graph.nodes import WHOLE, Route

DIVISIONS = frozenset(["udiv", "sdiv", "urem", "srem"])
LANEWISE = (BINARY | CASTS | {"icmp", "fcmp", "fneg", "select", "freeze", "phi"}) - {"bitcast"}
MAX_WHOLE_LANES = 16
"""Each lane of what is not expanded reads every lane, so only this many are wired."""
_CROSSING = ("@llvm.x86.", "@llvm.aarch64.", "@llvm.arm.", "@llvm.vector.", "@llvm.experimental.")


class Port(NamedTuple):
    """One lane of an argument or instruction. A scalar has lane 0."""

    value: Value
    lane: int


def has_vectors(instruction: Instruction) -> bool:
    return isinstance(instruction.type, VectorType) or any(
        isinstance(each.type, VectorType) for each in instruction.operands
    )


def is_vector_code(fn: FunctionFacts) -> bool:
    return any(map(has_vectors, fn.function.instructions))


def inputs(instruction: Instruction) -> Sequence[Operand]:
    """What a `Route` counts: the operands, then a call's callee and bundles."""
    if not isinstance(instruction, Call):
        return instruction.operands
    bundled = [each for bundle in instruction.bundles for each in bundle.operands]
    return [*instruction.operands, instruction.callee, *bundled]


class Wires:
    """Get it by `fn.derive(Wires)`."""

    def __init__(self, fn: FunctionFacts) -> None:
        self.graph = lane_graph(fn)
        self._positions: dict[Instruction, dict[Node, list[Route]]] = {}
        self._readers: dict[Instruction, dict[Route, list[int]]] = {}
        self._slots: dict[Value, Mapping[int, Node]] = {}

    def slots(self, value: Value) -> Mapping[int, Node]:
        """By lane: those of a result, those that are stored or returned, or else the one node."""
        if value not in self._slots:
            slots = dict(enumerate(self.graph.lanes(value)))
            if not slots and isinstance(value, Instruction):
                made = [node for node in self.graph.made[value] if node.op is not Kind.CHECK]
                if value.opcode == "ret" and made[0].args:
                    slots = dict(enumerate(made[0].args))
                elif stores := [node for node in made if node.op is Kind.STORE]:
                    slots = {node.lane or 0: node for node in stores}
                else:
                    slots = dict(enumerate(made[:1]))
            self._slots[value] = slots
        return self._slots[value]

    def is_whole(self, instruction: Instruction) -> bool:
        """Whether the graph leaves it unexpanded."""
        made = self.graph.made[instruction]
        return bool(made) and made[0].op in WHOLE

    def sources(self, instruction: Instruction, lane: int) -> list[Route]:
        graph = self.graph
        if (routes := graph.routes.get(instruction)) is not None:
            return [route] if (route := routes[lane]) else []
        if not self.is_whole(instruction):
            counts = [len(graph.lanes(each)) for each in instruction.operands]
            if instruction.opcode in LANEWISE or instruction.opcode in ("getelementptr", "ret"):
                return [Route(at, min(lane, n - 1)) for at, n in enumerate(counts) if n]
            if instruction.opcode == "bitcast":
                old, new = counts[0], len(graph.lanes(instruction))
                covered = range(lane * old // new, -(-(lane + 1) * old // new))
                return [Route(0, each) for each in covered]
        return self._searched(instruction, lane)

    def feeding(self, port: Port) -> Iterator[Port]:
        """The lanes of arguments and results that a lane reads."""
        if isinstance(port.value, Instruction):
            operands = inputs(port.value)
            for at, lane in self.sources(port.value, port.lane):
                if lane < len(self.graph.lanes(value := operands[at].value)):
                    yield Port(value, lane)

    def readers(self, port: Port, user: Instruction) -> list[int]:
        """The lanes of `user` that read a lane."""
        places = [at for at, each in enumerate(inputs(user)) if each.value is port.value]
        if (routes := self.graph.routes.get(user)) is not None:
            wanted = {Route(at, port.lane) for at in places}
            return list(compress(count(), map(wanted.__contains__, routes)))
        if user not in self._readers:
            readers = self._readers[user] = {}
            for lane in self.slots(user):
                for route in self.sources(user, lane):
                    readers.setdefault(route, []).append(lane)
                if self.is_whole(user) and lane + 1 >= MAX_WHOLE_LANES:
                    break
        return [n for at in places for n in self._readers[user].get(Route(at, port.lane), ())]

    def _searched(self, instruction: Instruction, lane: int) -> list[Route]:
        """Follows the instruction's own nodes up to those of its operands."""
        positions = self._where(instruction)
        found: set[Route] = set()
        keeps_lanes = not (
            self.is_whole(instruction)
            or instruction.opcode == "extractelement"
            or (isinstance(instruction, Call) and _crosses_lanes(instruction))
        )
        pending = [self.slots(instruction)[lane]]
        seen = set(pending)
        while pending:
            node = pending.pop()
            if node in positions:
                routes = positions[node]
                level = [each for each in routes if each.lane == lane] if keeps_lanes else []
                is_lanewise = level and len(self.slots(instruction)) > 1
                found.update(level if is_lanewise else routes)
            elif node.instruction is instruction:
                fresh = [each for each in node.args if each not in seen]
                seen.update(fresh)
                pending += fresh
        # A mask whose lanes are known leaves no trace in the nodes, yet it is read.
        for at, operand in enumerate(instruction.operands):
            if not isinstance(operand.value, Constant):
                lanes = self.graph.lanes(operand)
                near = [lane] if keeps_lanes and lane < len(lanes) > 1 else range(len(lanes))
                found.update(Route(at, each) for each in near if lanes[each].op is Kind.CONSTANT)
        return sorted(found)

    def _where(self, instruction: Instruction) -> dict[Node, list[Route]]:
        if instruction not in self._positions:
            positions = self._positions[instruction] = {}
            for at, operand in enumerate(inputs(instruction)):
                for lane, node in enumerate(self.graph.lanes(operand)):
                    positions.setdefault(node, []).append(Route(at, lane))
        return self._positions[instruction]


def _crosses_lanes(call: Call) -> bool:
    return (call.callee_name or "").startswith(_CROSSING)
