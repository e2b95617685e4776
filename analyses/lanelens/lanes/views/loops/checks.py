"""Reads the condition under which a vector loop is skipped."""

from collections.abc import Iterator, Set
from enum import Enum
from typing import NamedTuple

from lanelens.ir.types import I1, PointerType
from lanelens.lanes.graph import Kind, Node
from lanelens.lanes.graph.inductions import Sum, Sums
from lanelens.semantics.integers import And, ICmp, Or, Xor

_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_MIRRORED = {"gt": "lt", "ge": "le"}
_MAX_PARTS = 512


class Purpose(Enum):
    COUNT = "trip count"
    OVERLAP = "overlap"
    STRIDE = "stride"
    OVERFLOW = "overflow"
    OTHER = "run-time"
    REMAINDER = "remainder"


class Check(NamedTuple):
    """One reason to skip the loop: that `node` is `value`."""

    purpose: Purpose
    node: Node
    value: bool
    ranges: tuple[tuple[Sum, Sum], ...] = ()
    """For a check by bounds: two ranges of addresses that must not meet."""
    distance: tuple[Sum, Sum, Sum] | None = None
    """For one by distance: the first address must not lie less than the third past the second."""


class _Comparison(NamedTuple):
    left: Node
    relation: str
    """`eq`, `ne`, `lt` or `le`."""
    right: Node


def checks_in(condition: Node, value: bool, sums: Sums, bounds: Set[Node]) -> Iterator[Check]:
    """The loop is skipped if `condition` is `value`. Its trip count is made from `bounds`."""
    for node, held in _parts(condition, value, is_any=True):
        check = _check(node, held, sums)
        tested = [each for operand in node.args for each in (operand, *operand.args)]
        counts = any(each in bounds for each in tested if each.op is not Kind.CONSTANT)
        if check.purpose is Purpose.COUNT and not counts:
            check = Check(Purpose.OTHER, node, held)
        elif check.distance and node.args[0] in bounds:  # It runs from one pointer to another.
            check = Check(Purpose.COUNT, node, held)
        yield check


def _check(node: Node, value: bool, sums: Sums) -> Check:
    tests = [_comparison(*each) for each in _parts(node, value, is_any=False)]
    less = [each for each in tests if each and each.relation in ("lt", "le")]
    if len(less) == len(tests) == 2 and isinstance(less[0].left.type, PointerType):
        (a, _, b_end), (b, _, a_end) = less
        ranges = (sums.of(a), sums.of(a_end)), (sums.of(b), sums.of(b_end))
        return Check(Purpose.OVERLAP, node, value, ranges)
    test = tests[0]
    if test is None or tests[1:]:
        return Check(Purpose.OVERFLOW, node, value)
    left, right = sums.of(test.left), sums.of(test.right)
    pointers = {n: scale for n, scale in left.terms.items() if isinstance(n.type, PointerType)}
    if less and sorted(pointers.values()) == [-1, 1]:
        earlier = Sum({min(pointers, key=pointers.__getitem__): 1})
        limit = right.plus(Sum({}, int(test.relation == "le")))
        return Check(Purpose.OVERLAP, node, value, (), (left.plus(earlier), earlier, limit))
    if test.relation == "ne" and right == Sum({}, 1):
        return Check(Purpose.STRIDE, node, value)
    is_few = less and _is_threshold(test.right, sums)
    return Check(Purpose.COUNT if is_few else Purpose.OVERFLOW, node, value)


def _is_threshold(node: Node, sums: Sums) -> bool:
    """A positive constant, or the larger of two, as for a scalable loop."""
    parts = [sums.of(each) for each in node.args] if sums.of(node).terms else [sums.of(node)]
    return bool(parts) and all(not each.terms and each.constant > 0 for each in parts)


def _comparison(node: Node, value: bool) -> _Comparison | None:
    if not isinstance(node.op, ICmp):
        return None
    (left, right), relation = node.args, node.op.detail[-2:]
    relation = relation if value else _OPPOSITES[relation]
    if relation in _MIRRORED:
        return _Comparison(right, _MIRRORED[relation], left)
    return _Comparison(left, relation, right)


def _parts(condition: Node, value: bool, *, is_any: bool) -> Iterator[tuple[Node, bool]]:
    """Bits and values, of which any or all hold just if `condition` is `value`."""
    pending = [(condition, value)]
    for _ in range(_MAX_PARTS):
        if not pending:
            break
        node, held = pending.pop()
        joint, operands = _joined(node)
        if node.op is Kind.FREEZE or (
            isinstance(node.op, Xor) and node.args[1].op is Kind.CONSTANT
        ):
            pending.append((node.args[0], held ^ bool(node.args[1:] and node.args[1].detail)))
        elif operands and (joint is Or) == (held == is_any):
            pending += [(each, held) for each in reversed(operands)]
        elif is_any and (bits := _packed(node, held)):
            pending += [(each, True) for each in reversed(bits)]
        else:
            yield node, held
    yield from pending


def _joined(node: Node) -> tuple[type[Or | And], tuple[Node, ...]]:
    op = node.detail if node.op is Kind.REDUCE else node.op
    if op is Kind.SELECT:
        condition, taken, other = node.args
        if taken.op is Kind.CONSTANT and taken.detail:
            return Or, (condition, other)
        if other.op is Kind.CONSTANT and not other.detail:
            return And, (condition, taken)
    return (type(op), node.args) if isinstance(op, Or | And) else (Or, ())


def _packed(node: Node, value: bool) -> tuple[Node, ...]:
    """The bits of a mask, if this says that it is not zero."""
    test = _comparison(node, value)
    if test is None or test.relation != "ne" or test.left.op is not Kind.CONCAT:
        return ()
    is_zero = test.right.op is Kind.CONSTANT and not test.right.detail
    return test.left.args if is_zero and test.left.args[0].type == I1 else ()
