"""Integers and addresses as sums, and the PHIs that step evenly from round to round.

This describes code to a reader. It takes wide integers not to wrap, so no proof may rest on it.
"""

from collections.abc import Mapping
from typing import NamedTuple

from lanelens.ir.cycles import Cycle
from lanelens.ir.types import IntType
from lanelens.lanes.graph.nodes import Address, Kind, LaneGraph, Node
from lanelens.semantics.integers import Add, Mul, Or, Resize, Shl, Sub, Xor
from lanelens.semantics.operations import signed

_MAX_TERMS = 8
_WIDE = 32


class Sum(NamedTuple):
    """Each node times its factor, plus a constant."""

    terms: Mapping[Node, int]
    constant: int = 0

    def plus(self, other: "Sum", factor: int = 1) -> "Sum":
        terms = dict(self.terms)
        for node, scale in other.terms.items():
            terms[node] = terms.get(node, 0) + factor * scale
        kept = {node: scale for node, scale in terms.items() if scale}
        return Sum(kept, self.constant + factor * other.constant)


ZERO = Sum({})


class Induction(NamedTuple):
    start: Node
    step: int
    """Under an explicit vector length, that of a full round."""


class Sums:
    def __init__(self, graph: LaneGraph) -> None:
        self._graph = graph
        self._sums: dict[Node, Sum] = {}
        for node in graph.nodes:
            if node.args and (found := self._computed(node)) and len(found.terms) <= _MAX_TERMS:
                self._sums[node] = found

    def of(self, node: Node) -> Sum:
        if node.op is Kind.CONSTANT and isinstance(node.type, IntType):
            return Sum({}, signed(node.detail, node.type.bits))
        return self._sums.get(node) or Sum({node: 1})

    def of_address(self, address: Address) -> Sum:
        total = self.of(address.base).plus(Sum({}, address.offset))
        for index, scale in address.indices:
            total = total.plus(self.of(index), scale)
        return total

    def inductions(self, cycle: Cycle) -> dict[Node, Induction]:
        found, others = {}, {}
        for phi in self._graph.blocks[cycle.header]:
            if phi.op is Kind.PHI and (ends := ends_of(self._graph, cycle, phi)):
                terms, step = self.of(ends[1]).plus(Sum({phi: 1}), -1)
                if all(each.op is Kind.VECTOR_LENGTH for each in terms):
                    step += sum(length.detail * scale for length, scale in terms.items())
                    if step:
                        found[phi] = Induction(ends[0], step)
                else:
                    others[phi] = ends
        for phi, (start, last) in others.items():  # `i` may trail a PHI for `i + 4`.
            leader = found.get(last)
            if leader and self.of(leader.start).plus(self.of(start), -1) == Sum({}, leader.step):
                found[phi] = Induction(start, leader.step)
        return found

    def _computed(self, node: Node) -> Sum | None:
        op = node.op
        if op is Kind.GETELEMENTPTR and node.address:
            return self.of_address(node.address)
        if op in (Kind.PTRTOINT, Kind.PTRTOADDR):
            return self.of(node.args[0])
        if isinstance(op, Resize):
            inner = self.of(node.args[0])
            counts = any(each.op in (Kind.PHI, Kind.VECTOR_LENGTH) for each in inner.terms)
            is_kept = counts and min(op.width, op.bits) >= _WIDE
            return inner if is_kept or _is_small(inner, op) else None
        if not isinstance(op, Add | Sub | Mul | Shl | Or | Xor) or op.bits == 1:
            return None
        left, right = map(self.of, node.args)
        if isinstance(op, Add | Sub) or "disjoint" in node.flags:
            return left.plus(right, -1 if isinstance(op, Sub) else 1)
        if not left.terms and op.is_commutative:
            left, right = right, left
        if right.terms or isinstance(op, Or):
            return None
        if isinstance(op, Xor):
            return right.plus(left, -1) if right.constant == -1 else None
        if isinstance(op, Shl):
            return ZERO.plus(left, 1 << right.constant) if 0 <= right.constant < op.bits else None
        return ZERO.plus(left, right.constant)


def _is_small(inner: Sum, op: Resize) -> bool:
    """A constant or a vector length that the cast leaves as it is."""
    if any(each.op is not Kind.VECTOR_LENGTH for each in inner.terms):
        return False
    most = inner.constant + sum(length.detail * scale for length, scale in inner.terms.items())
    return 0 <= most < 1 << min(op.width, op.bits) - 1


def ends_of(graph: LaneGraph, cycle: Cycle, phi: Node) -> tuple[Node, Node] | None:
    """What a header's PHI is on entry, and what in the next round, if there is one of each."""
    cycles = graph.fn.function.cycles
    ends: tuple[set[Node], set[Node]] = set(), set()
    for block, value in zip(phi.detail, phi.args, strict=True):
        ends[cycles.contains(cycle, block)].add(value)
    return (ends[0].pop(), ends[1].pop()) if len(ends[0]) == len(ends[1]) == 1 else None
