"""Follows a wrong lane back to the instruction where it first goes wrong."""

from typing import NamedTuple

from lanelens.ir.instructions import Instruction
from lanelens.lanes.graph.nodes import LaneGraph, Node
from lanelens.lanes.semantics.operations import COMMUTATIVE, DIVISIONS
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.values import POISON, Value, differs

Step = tuple[Node | None, Node]
"""The scalar node whose value a node of the vector function should have, and that node."""


class Blame(NamedTuple):
    instruction: Instruction | None
    path: list[Step]
    """From the effect that shows the difference back to its origin."""
    cause: str = ""
    """Why the origin is poison."""


def blame(witness: Witness) -> Blame:
    ours, theirs = witness.difference.scalar, witness.difference.vector
    if theirs.effect is None:
        return Blame(None, [])
    path: list[Step] = [(ours.effect, theirs.effect)]
    values, seen = witness.vector.values, {theirs.effect}
    step: Step | None = (ours.lane, theirs.lane) if theirs.lane else None
    is_undefined = witness.difference.kind == "undefined"
    if is_undefined:
        operands = theirs.effect.args[theirs.effect.op in DIVISIONS :]
        step = next(((None, each) for each in operands[:1] if values.get(each) is POISON), None)
    while step and step[1] not in seen:
        path.append(step)
        seen.add(step[1])
        step = _earlier(witness, *step)
    wanted, origin = path[-1]
    cause = witness.vector.arithmetic.causes.get(origin, "") if values.get(origin) is POISON else ""
    if origin.op == "poison":
        cause = origin.detail
    if is_undefined or len(path) == 1 or (wanted is None and values.get(origin) is not POISON):
        return Blame(theirs.effect.instruction, path, cause)
    user = path[-2][1]
    if cause and origin.instruction:
        return Blame(origin.instruction, path, cause)
    mover = _mover(witness, user, origin, witness.scalar.values.get(wanted) if wanted else None)
    return Blame(mover or origin.instruction or user.instruction, path, cause)


def _earlier(witness: Witness, ours: Node | None, theirs: Node) -> Step | None:
    scalar, vector = witness.scalar, witness.vector
    is_alike = ours and ours.op == theirs.op and len(ours.args) == len(theirs.args)
    if vector.values.get(theirs) is POISON:
        candidates = (
            (vector.sources[theirs], *theirs.args) if theirs in vector.sources else theirs.args
        )
        source = next((each for each in candidates if vector.values.get(each) is POISON), None)
        if source is None:
            return None
        has_twin = is_alike and source in theirs.args and theirs.op != "phi"
        return ours.args[theirs.args.index(source)] if ours and has_twin else None, source
    if ours is None or theirs.op in ("getelementptr", "call", "opaque", "result"):
        return None
    if theirs.op in ("phi", "load"):
        twin = scalar.sources.get(ours) if ours.op == theirs.op else ours
        return (twin, vector.sources[theirs]) if twin and theirs in vector.sources else None
    if (
        not is_alike
        or ours.type != theirs.type
        or (theirs.op.endswith("cmp") and ours.detail != theirs.detail)
    ):
        return None
    orders = [ours.args]
    if theirs.op in COMMUTATIVE:
        orders.append((ours.args[1], ours.args[0], *ours.args[2:]))
    wrong = min((_wrong(witness, order, theirs.args) for order in orders), key=len)
    are_swapped = len(wrong) == 2 and not _wrong(witness, ours.args[::-1], theirs.args)
    return wrong[0] if wrong and not are_swapped else None


def _wrong(witness: Witness, ours: tuple[Node, ...], theirs: tuple[Node, ...]) -> list[Step]:
    steps: list[Step] = []
    for a, b in zip(ours, theirs, strict=True):
        x, y = witness.scalar.values.get(a), witness.vector.values.get(b)
        if x is not None and y is not None and a.type == b.type and differs(x, y, a.type):
            steps.append((a, b))
    return steps


def _mover(witness: Witness, user: Node, origin: Node, wanted: Value | None) -> Instruction | None:
    """The bypassed instruction that passed the wrong lane on, although it had the right one."""
    graph, values = witness.vector.program.graph, witness.vector.values
    chain = _chain(graph, user, origin)
    for instruction in chain:
        offered = [each for operand in instruction.operands[:2] for each in graph.lanes(operand)]
        if instruction.opcode != "insertelement" and any(
            each.type == origin.type and values.get(each) == wanted for each in offered
        ):
            return instruction
    return chain[-1] if chain and origin.instruction is None and origin.op != "constant" else None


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
