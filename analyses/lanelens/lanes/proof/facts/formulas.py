"""Linear expressions over whole numbers, and formulas about them."""

from collections.abc import Iterable
from math import gcd
from typing import NamedTuple

from lanelens.lanes.proof.facts.simplex import Sum


def _scaled(total: Sum, factor: int) -> Sum:
    return total if factor == 1 else tuple([(each, n * factor) for each, n in total])


class Linear(NamedTuple):
    total: Sum = ()
    constant: int = 0

    def plus(self, other: "Linear", factor: int = 1) -> "Linear":
        constant = self.constant + factor * other.constant
        if not other.total or not factor:
            return Linear(self.total, constant)
        if not self.total:
            return Linear(_scaled(other.total, factor), constant)
        found = dict(self.total)
        for each, coefficient in other.total:
            found[each] = found.get(each, 0) + factor * coefficient
        return Linear(tuple(sorted([each for each in found.items() if each[1]])), constant)

    def times(self, factor: int) -> "Linear":
        return Linear(_scaled(self.total, factor) if factor else (), self.constant * factor)

    def shifted(self, number: int) -> "Linear":
        return Linear(self.total, self.constant + number)

    def reduced(self) -> tuple[Sum, int]:
        """The sum with no common factor and a positive first coefficient, and that factor."""
        factor = gcd(*[n for _, n in self.total]) * (1 if self.total[0][1] > 0 else -1)
        return self.total if factor == 1 else tuple(
            [(x, n // factor) for x, n in self.total]
        ), factor


class Limit(NamedTuple):
    total: Sum
    is_lower: bool
    limit: int


class Junction(NamedTuple):
    is_all: bool
    parts: tuple["Formula", ...]


Formula = Limit | Junction
TRUE, FALSE = Junction(True, ()), Junction(False, ())


def nonnegative(value: Linear) -> Formula:
    if not value.total:
        return TRUE if value.constant >= 0 else FALSE
    total, factor = value.reduced()
    if factor > 0:
        return Limit(total, True, -(value.constant // factor))
    return Limit(total, False, value.constant // -factor)


def at_most(a: Linear, b: Linear) -> Formula:
    return nonnegative(b.plus(a, -1))


def within(value: Linear, low: int, high: int) -> Formula:
    return every([nonnegative(value.shifted(-low)), nonnegative(value.times(-1).shifted(high))])


def equal(a: Linear, b: Linear) -> Formula:
    return within(a.plus(b, -1), 0, 0)


def _junction(is_all: bool, parts: Iterable[Formula]) -> Formula:
    kept: list[Formula] = []
    for each in parts:
        if isinstance(each, Limit):
            kept.append(each)
        elif each.is_all == is_all:
            kept += each.parts
        elif each.parts:
            kept.append(each)
        else:
            return each
    return kept[0] if len(kept) == 1 else Junction(is_all, tuple(kept))


def every(parts: Iterable[Formula]) -> Formula:
    return _junction(True, parts)


def some(parts: Iterable[Formula]) -> Formula:
    return _junction(False, parts)


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Limit):
        total, is_lower, limit = formula
        return Limit(total, not is_lower, limit - 1 if is_lower else limit + 1)
    return Junction(not formula.is_all, tuple([negated(each) for each in formula.parts]))
