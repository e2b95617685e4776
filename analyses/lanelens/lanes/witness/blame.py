"""Follows a wrong lane back to the instruction where it first goes wrong.

Both functions are walked back side by side, into the operands that differ on the witness. Where
their shapes part, the walk goes on alone into operands that the scalar function never computes.
"""

from collections.abc import Container
from typing import NamedTuple

from lanelens.ir.instructions import Instruction
from lanelens.ir.types import IntType
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.values import POISON, differs
from lanelens.semantics.integers import Division
from lanelens.semantics.operations import Operation

Step = tuple[Node | None, Node]
"""The scalar node whose value a node of the vector function should have, and that node."""

_MAX_LEAVES = 1024


class Blame(NamedTuple):
    instruction: Instruction | None
    path: list[Step]
    """From the effect that shows the difference back to its origin."""
    cause: str = ""
    """Why the origin is poison."""


def blame(witness: Witness, matched: Container[Node]) -> Blame:
    """`matched` holds the vector nodes that are proved to equal some scalar node."""
    return _Walk(witness, matched).blame()


class _Walk:
    def __init__(self, witness: Witness, matched: Container[Node]) -> None:
        self._witness, self._matched = witness, matched
        self._ours, self._theirs = witness.src, witness.tgt
        self._graph = witness.tgt.program.graph
        self._computed = set(self._ours.values.values())
        self._low_bits: dict[int, set[int]] = {}

    def blame(self) -> Blame:
        difference, values = self._witness.difference, self._theirs.values
        effect, lane = difference.tgt[:2]
        if effect is None:
            return Blame(None, [])
        path: list[Step] = [(difference.src.effect, effect)]
        steps: list[Step] = [(difference.src.lane, lane)] if lane else []
        if is_undefined := difference.kind == "undefined":
            operands = effect.args[isinstance(effect.op, Division) :][:1]
            steps = [(None, each) for each in operands if values.get(each) is POISON]
        elif difference.src.lane is None and lane and values.get(lane) is not POISON:
            steps = []  # The store itself is one too many.
        seen = {effect}
        while steps and steps[-1][1] not in seen:
            path += steps
            seen.add(steps[-1][1])
            if not is_undefined and (mover := self._mover(path[-2][1], *path[-1])):
                return Blame(mover, path)
            steps = self._earlier(*path[-1])
            if len(path) == 2 and effect.op is Kind.STORE and self._is_misplaced(*path[-1]):
                return Blame(effect.instruction, path[:1])
        origin = path[-1][1]
        cause = (
            self._theirs.arithmetic.causes.get(origin, "") if values.get(origin) is POISON else ""
        )
        cause = origin.detail if origin.op is Kind.POISON else cause
        if is_undefined or len(path) == 1:
            return Blame(effect.instruction, path, cause)
        chain = _chain(self._graph, path[-2][1], origin)
        if chain and origin.instruction is None and origin.op is not Kind.CONSTANT:
            return Blame(chain[-1], path, cause)
        return Blame(origin.instruction or path[-2][1].instruction, path, cause)

    def _is_misplaced(self, ours: Node | None, theirs: Node) -> bool:
        """A result that the scalar function has too, but stores elsewhere."""
        is_result = (
            ours is not None and ours.op == theirs.op is not Kind.LOAD and len(theirs.args) > 1
        )
        return is_result and theirs in self._matched and self._theirs.values[theirs] is not POISON

    def _earlier(self, ours: Node | None, theirs: Node) -> list[Step]:
        values, sources = self._theirs.values, self._theirs.sources
        if values.get(theirs) is POISON:
            passed = (sources[theirs],) if theirs in sources else ()
            poison = [each for each in (*passed, *theirs.args) if values.get(each) is POISON]
            return [(None, each) for each in poison[:1]]
        if theirs.op in (Kind.PHI, Kind.LOAD):
            twin = self._ours.sources.get(ours) if ours and ours.op == theirs.op else ours
            return [(twin, sources[theirs])] if twin and theirs in sources else []
        if theirs.op in (Kind.GETELEMENTPTR, Kind.CALL, Kind.OPAQUE, Kind.RESULT):
            return []
        if _family(theirs) and (steps := self._among_leaves(ours, theirs)):
            return steps
        if ours and _are_alike(ours, theirs):
            return self._wrong_operands(ours, theirs)[:1]
        foreign = [
            each for each in theirs.args if self._is_foreign(each) and (not ours or ours.args)
        ]
        is_identity = (
            theirs in self._matched and theirs.args[:1] and values[theirs.args[0]] == values[theirs]
        )
        return [(ours, theirs.args[0])] if is_identity else [(None, each) for each in foreign[:1]]

    def _is_foreign(self, node: Node) -> bool:
        """Whether the scalar function has no such value. One bit is too little to tell by."""
        if node.instruction is None or node in self._matched:
            return False
        value = self._theirs.values.get(node)
        if not isinstance(node.type, IntType) or not isinstance(value, int):
            return value not in self._computed
        mask = (1 << node.type.bits) - 1  # The vector side may work at a narrower width.
        if mask not in self._low_bits:
            self._low_bits[mask] = {each & mask for each in self._computed if isinstance(each, int)}
        return mask == 1 or value not in self._low_bits[mask]

    def _among_leaves(self, ours: Node | None, theirs: Node) -> list[Step]:
        """In a sum or the like, whatever its order: the way to a term that its twin lacks."""
        users = _leaves(theirs)
        is_sum = ours and _family(ours) == _family(theirs)
        spare = list(_leaves(ours)) if ours and is_sum else []
        if len(users) == len(spare) <= len(theirs.args) and theirs.op is not Kind.REDUCE:
            return []
        extra = []
        for leaf in users:
            value = self._theirs.values.get(leaf)
            twin = next((each for each in spare if self._ours.values.get(each) == value), None)
            if twin is None or self._is_foreign(leaf):
                extra.append(leaf)
            else:
                spare.remove(twin)
        suspects = [*filter(self._is_foreign, extra), *(extra if spare else ())]
        if not suspects:
            return []
        leaf = suspects[0]
        way: list[Step] = [(None, each) for each in users[leaf]]
        is_replacement = len(extra) == len(spare) == 1
        return (
            [*way, (spare[0] if is_replacement else None, leaf)]
            if is_replacement or self._is_foreign(leaf)
            else way
        )

    def _wrong_operands(self, ours: Node, theirs: Node) -> list[Step]:
        """None are wrong if they are merely swapped: then the instruction itself is."""
        wrong = self._wrong(ours.args, theirs.args)
        if len(ours.args) < 2:
            return wrong
        swapped = self._wrong((ours.args[1], ours.args[0], *ours.args[2:]), theirs.args)
        is_better = len(swapped) < len(wrong) and (
            (isinstance(theirs.op, Operation) and theirs.op.is_commutative) or not swapped
        )
        return swapped if is_better else wrong

    def _wrong(self, ours: tuple[Node, ...], theirs: tuple[Node, ...]) -> list[Step]:
        steps: list[Step] = []
        for a, b in zip(ours, theirs, strict=True):
            x, y = self._ours.values.get(a), self._theirs.values.get(b)
            if x is not None and y is not None and a.type == b.type and differs(x, y, a.type):
                steps.append((a, b))
        return steps

    def _mover(self, user: Node, ours: Node | None, theirs: Node) -> Instruction | None:
        """The bypassed instruction that passed the wrong lane on, although it had the right one."""
        graph, values = self._graph, self._theirs.values
        chain = [each for each in _chain(graph, user, theirs) if each.opcode != "insertelement"]
        if (
            ours is None
            or not chain
            or values.get(theirs) is POISON
            or (self._is_foreign(theirs) and user.op is not Kind.PHI)
        ):
            return None
        wanted = ours.type, self._ours.values.get(ours)
        for instruction in chain:
            offered = [
                each for operand in instruction.operands[:2] for each in graph.lanes(operand)
            ]
            if any((each.type, values.get(each)) == wanted for each in offered):
                return instruction
        # In a loop only the last trip's values are kept, and by then every lane may be wrong.
        is_crossed = user.op is Kind.PHI and theirs.lane != user.lane and ours.op == theirs.op
        return chain[-1] if is_crossed else None


def _family(node: Node) -> Operation | None:
    op = node.detail if node.op is Kind.REDUCE else node.op
    return op if isinstance(op, Operation) and op.is_associative else None


def _leaves(root: Node) -> dict[Node, tuple[Node, ...]]:
    """Each term of a sum or the like, with the last few partial sums on the way to it."""
    leaves: dict[Node, tuple[Node, ...]] = {}
    pending: list[tuple[Node, tuple[Node, ...]]] = [(each, ()) for each in reversed(root.args)]
    for _ in range(_MAX_LEAVES):
        if not pending:
            break
        node, way = pending.pop()
        if _family(node) == _family(root):
            pending += [(each, (*way[-3:], node)) for each in reversed(node.args)]
        else:
            leaves.setdefault(node, way)
    return leaves


def _are_alike(ours: Node, theirs: Node) -> bool:
    return (ours.op, ours.type, len(ours.args)) == (theirs.op, theirs.type, len(theirs.args))


def _chain(graph: LaneGraph, user: Node, origin: Node) -> list[Instruction]:
    """The bypassed instructions between a node and its user, from the user back."""
    operands = user.instruction.operands if user.instruction else []
    starts = [
        (each, at)
        for each in operands
        for at, node in enumerate(graph.lanes(each))
        if node is origin
    ]
    if not starts:
        return []
    operand, lane = next((each for each in starts if each[1] == user.lane), starts[0])
    chain: list[Instruction] = []
    while isinstance(operand.value, Instruction) and operand.value in graph.routes:
        chain.append(operand.value)
        route = graph.routes[operand.value][lane]
        if route is None:
            break
        operand, lane = operand.value.operands[route.operand], route.lane
    return chain
