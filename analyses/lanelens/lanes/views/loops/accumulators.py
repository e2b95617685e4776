"""What a PHI of a vector loop gathers from round to round."""

from lanelens.lanes.graph import Kind, Node
from lanelens.lanes.views.loops.rounds import Loop
from lanelens.semantics.float_intrinsics import FloatExtreme, Fma
from lanelens.semantics.floats import FAdd, FMul, FSub
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Add, Mul, Resize, Sub

_MAX_DEPTH = 40
_GENERAL = "Accumulates"


def verb_of(loop: Loop, phi: Node) -> str:
    """Such as `Sums`. Empty unless its next value is made from itself, other than by steps."""
    last = loop.next_of(phi)
    if last is None or phi in loop.inductions:
        return ""
    known: dict[Node, frozenset[str] | None] = {phi: frozenset()}

    def verbs(node: Node, depth: int) -> frozenset[str] | None:
        """Of the operations between the PHI and this node. None if it does not lead here."""
        if node not in known:
            known[node] = None
            if depth < _MAX_DEPTH and loop.holds(node) and loop.next_of(node) is None:
                for at, each in enumerate(node.args):
                    if (below := verbs(each, depth + 1)) is not None:
                        own = filter(None, [_verb(node, at)])
                        known[node] = below.union(own, known[node] or ())
        return known[node]

    found = verbs(last, 0)
    return "" if found is None else min(found) if len(found) == 1 else _GENERAL


def _verb(node: Node, operand: int) -> str:
    op = node.detail if node.op is Kind.REDUCE else node.op
    if isinstance(op, Resize) or op is Kind.PHI or (op is Kind.SELECT and operand):
        return ""
    is_addend = operand == 0 if isinstance(op, Sub | FSub) else isinstance(op, Fma) and operand == 2
    if isinstance(op, Add | FAdd) or is_addend:
        return "Sums"
    if isinstance(op, Extreme | FloatExtreme):
        return "Compares"
    return "Multiplies" if isinstance(op, Mul | FMul) else _GENERAL
