"""Bounds on the value of a term, which tell when narrow arithmetic cannot have wrapped."""

from itertools import product

from lanelens.lanes.proof.terms.terms import Term
from lanelens.semantics.conditions import Overflow
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Add, And, LShr, Mul, Select, SExt, Sub, ZExt
from lanelens.semantics.operations import signed

_MAX_DEPTH = 24

Bounds = tuple[int, int]


def limits(bits: int, is_signed: bool) -> Bounds:
    return (-1 << bits - 1, (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


class Ranges:
    def __init__(self) -> None:
        self._known: dict[tuple[Term, bool], Bounds | None] = {}

    def bounds(self, term: Term, is_signed: bool, depth: int = 0) -> Bounds:
        return self.exact(term, is_signed, depth) or limits(term.bits, is_signed)

    def exact(self, term: Term, is_signed: bool, depth: int = 0) -> Bounds | None:
        """Bounds, if its operation gives the same on operands that are read as whole numbers."""
        key = term, is_signed
        if key not in self._known:
            found = self._of(term, is_signed, depth + 1) if depth < _MAX_DEPTH else None
            least, most = limits(term.bits, is_signed)
            self._known[key] = found if found and least <= found[0] and found[1] <= most else None
        return self._known[key]

    def cannot_overflow(self, test: Term) -> bool:
        op = test.op
        assert isinstance(op, Overflow)
        ends = product(*(self.bounds(each, op.is_signed) for each in test.args))
        return not any(op.value(a % (2 * op.sign), b % (2 * op.sign)) for a, b in ends)

    def _of(self, term: Term, is_signed: bool, depth: int) -> Bounds | None:
        kind, args = term.kind, term.args
        if term.value is not None:
            value = signed(term.value, term.bits) if is_signed else term.value
            return value, value
        if kind in (ZExt, SExt):
            return self.bounds(args[0], kind is SExt, depth)
        if kind is LShr and args[1].value:
            return 0, self.bounds(args[0], False, depth)[1] >> min(term.bits, args[1].value)
        if kind is And:
            return 0, min(self.bounds(each, False, depth)[1] for each in args)
        if kind not in (Add, Sub, Mul, Select) and not issubclass(kind, Extreme):
            return None
        a, b = (self.bounds(each, is_signed, depth) for each in args[-2:])
        if kind in (Add, Sub):
            return (a[0] + b[0], a[1] + b[1]) if kind is Add else (a[0] - b[1], a[1] - b[0])
        ends = [x * y for x, y in product(a, b)] if kind is Mul else [*a, *b]
        return min(ends), max(ends)
