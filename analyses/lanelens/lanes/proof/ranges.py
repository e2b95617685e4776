"""Bounds on the value of a term, which tell when narrow arithmetic cannot have wrapped."""

from itertools import product

from lanelens.lanes.proof.terms import Term

_MAX_DEPTH = 24

Bounds = tuple[int, int]


def _limits(bits: int, is_signed: bool) -> Bounds:
    return (-1 << bits - 1, (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


class Ranges:
    def __init__(self) -> None:
        self._known: dict[tuple[Term, bool], Bounds | None] = {}

    def bounds(self, term: Term, is_signed: bool, depth: int = 0) -> Bounds:
        return self.exact(term, is_signed, depth) or _limits(term.bits, is_signed)

    def exact(self, term: Term, is_signed: bool, depth: int = 0) -> Bounds | None:
        """Bounds, if its operation gives the same on operands that are read as whole numbers."""
        key = term, is_signed
        if key not in self._known:
            found = self._of(term, is_signed, depth + 1) if depth < _MAX_DEPTH else None
            least, most = _limits(term.bits, is_signed)
            self._known[key] = found if found and least <= found[0] and found[1] <= most else None
        return self._known[key]

    def _of(self, term: Term, is_signed: bool, depth: int) -> Bounds | None:
        name, args = term.name, term.args
        if term.value is not None:
            value = term.value - (is_signed and term.value >> (term.bits - 1) << term.bits)
            return value, value
        if name in ("zext", "sext"):
            return self.bounds(args[0], name == "sext", depth)
        if name == "lshr" and args[1].value:
            return 0, self.bounds(args[0], False, depth)[1] >> min(term.bits, args[1].value)
        if name == "and":
            return 0, min(self.bounds(each, False, depth)[1] for each in args)
        if name not in ("add", "sub", "mul", "select", "smin", "smax", "umin", "umax"):
            return None
        a, b = (self.bounds(each, is_signed, depth) for each in args[-2:])
        if name in ("add", "sub"):
            return (a[0] + b[0], a[1] + b[1]) if name == "add" else (a[0] - b[1], a[1] - b[0])
        ends = [x * y for x, y in product(a, b)] if name == "mul" else [*a, *b]
        return min(ends), max(ends)
