"""Gives each `icmp` one form, however a pass has turned it round or threaded it through PHIs."""

from collections.abc import Callable

from lanelens.convergence.meetings.predicates import FALSE, TRUE
from lanelens.convergence.meetings.terms import MOST_CHOICES, Terms
from lanelens.ir.types import IntType, Type
from lanelens.semantics.integers import ICmp

_DEEPEST_CHOICE = 3


class Comparer:
    """For operands of one type. `atom` gives the predicate of a term that is true or false."""

    def __init__(self, terms: Terms, of: Type, atom: Callable[[int], int]) -> None:
        self._terms, self._predicates, self._type, self._atom = terms, terms.predicates, of, atom
        self._bits = of.bits if isinstance(of, IntType) else 0

    def holds(self, predicate: str, left: int, right: int) -> int:
        sign, order = predicate[:-2], predicate[-2:]
        if order in ("gt", "le"):
            left, right = right, left
        result = self._test(f"{sign}lt" if sign else "eq", left, right, _DEEPEST_CHOICE)
        return self._predicates.negation(result) if order in ("ne", "ge", "le") else result

    def _test(self, predicate: str, left: int, right: int, depth: int) -> int:
        """`predicate` is `eq`, `ult` or `slt`."""
        terms, predicates = self._terms, self._predicates
        first, second = (terms.constants.get(e) if self._bits else None for e in (left, right))
        if left == right:
            return TRUE if predicate == "eq" else FALSE
        if first is not None and second is not None:
            return TRUE if ICmp.wide(self._bits, 1, predicate).value(first, second) else FALSE
        if first is not None:
            if predicate == "eq":
                return self._test(predicate, right, left, depth)
            if (first + 1) % (1 << self._bits) == self._least(predicate):
                return FALSE
            return predicates.negation(self._test(predicate, right, self._number(first + 1), depth))
        if second is not None:
            gates = terms.gates.get(left, {})
            if depth and 0 < len(gates) <= MOST_CHOICES:
                return predicates.any_of(
                    predicates.both(gate, self._test(predicate, value, right, depth - 1))
                    for value, gate in gates.items()
                )
            if predicate != "eq" and second == self._least(predicate):
                return FALSE
            if predicate != "eq" and second == self._least(predicate) + 1:
                return self._test("eq", left, self._number(second - 1), depth)
        operands = sorted([left, right]) if predicate == "eq" else [left, right]
        return self._atom(terms.make(predicate, operands))

    def _least(self, predicate: str) -> int:
        return 1 << self._bits - 1 if predicate == "slt" else 0

    def _number(self, value: int) -> int:
        return self._terms.constant(self._type, value % (1 << self._bits))
