"""Decides formulas by splitting only on what the simplex's current values get wrong."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from lanelens.lanes.proof.facts.formulas import (
    TRUE,
    Formula,
    Junction,
    Limit,
    Linear,
    negated,
    nonnegative,
)
from lanelens.lanes.proof.facts.simplex import Simplex, Sum, TooHardError

_MAX_STEPS = 300
_MAX_CUTS = 10
_MAX_IMPROVEMENTS = 8
_WORK_A_STEP = 128
_DISJUNCTIONS_A_STEP = 32
_FEW_VALUES = 1 << 8

_Open = tuple[Junction, int]
"""A disjunction that must hold, with its reason."""


class Extent(NamedTuple):
    """How far a sum goes one way."""

    bound: int
    reached: int
    """No better bound than this will be found."""

    def settles(self, is_least: bool, wanted: int | None) -> bool:
        """Whether the bound is the best, is as good as wanted, or can never be."""
        if wanted is None or self.bound == self.reached:
            return self.bound == self.reached
        sign = 1 if is_least else -1
        return sign * self.bound >= sign * wanted or sign * self.reached < sign * wanted


class Effort:
    """Bounds all the searches of one attempt. It counts steps, so that load changes no result."""

    def __init__(self, limit: int, report: Callable[[int], None]) -> None:
        self.left, self.report = limit, report

    def spend(self, steps: int) -> None:
        self.report(steps)
        self.left -= steps
        if self.left < 0:
            raise TooHardError


class Search:
    def __init__(self, effort: Effort) -> None:
        self._effort = effort
        self.simplex = Simplex()
        self.is_contradictory = False
        self._open: list[_Open] = []
        self._steps = 0
        self._goal: tuple[int, bool] | None = None
        self._reached: int | Fraction = 0

    def copy(self) -> "Search":
        other = Search(self._effort)
        other.simplex, other._open = self.simplex.copy(), list(self._open)
        other.is_contradictory = self.is_contradictory
        return other

    def add(self, formula: Formula) -> None:
        self.is_contradictory |= self._assert(formula, 0, self._open) is not None
        self.simplex.commit()

    def may_hold(self, formula: Formula) -> bool:
        """False only if no whole numbers meet it and all that was added."""
        try:
            return self._satisfied(formula)
        except TooHardError:
            return True

    def sample(self, total: Sum, *, splits: bool) -> int | Fraction | None:
        """A value that the sum seems able to have."""
        with suppress(TooHardError):
            if self._satisfied(TRUE) if splits else self._is_feasible():
                return sum(self.simplex.value(each) * n for each, n in total)
        return None

    def extreme(
        self, total: Sum, is_least: bool, limit: int, *, splits: bool, wanted: int | None = None
    ) -> Extent:
        """A bound on a reduced sum, no worse than `limit`. Only `splits` reads disjunctions.

        It looks no further once it has met a value beyond `wanted`.
        """
        simplex, rounded, sign = self.simplex, ceil if is_least else floor, 1 if is_least else -1
        try:
            if not self._is_feasible():
                return Extent(limit, limit)
            if not splits:
                goal = simplex.variable(total)
                enough = None if wanted is None else wanted - sign
                is_optimal = simplex.optimise(goal, is_least, enough)
                reached = rounded(simplex.value(goal))
                return Extent(reached if is_optimal else limit, reached)
            if wanted is not None:
                self._goal = simplex.variable(total), is_least
                if self._satisfied(negated(Limit(total, is_least, wanted))):
                    return Extent(limit, rounded(self._reached))
                limit = wanted
            return self._improved(total, is_least, limit)
        except TooHardError:
            return Extent(limit, limit)
        finally:
            self._goal = None
            simplex.tidy()
            self._effort.report(self._work())

    def _work(self) -> int:
        """The steps that pivots have taken since it was last asked."""
        steps, self.simplex.work = divmod(self.simplex.work, _WORK_A_STEP)
        return steps

    def _improved(self, total: Sum, is_least: bool, limit: int) -> Extent:
        best: int | None = None
        for _ in range(_MAX_IMPROVEMENTS):
            better = Limit(total, is_least, limit if best is None else best)
            self._goal = self.simplex.variable(total), is_least
            if not self._satisfied(better if best is None else negated(better)):
                return Extent(better.limit, better.limit)
            best = ceil(self._reached) if is_least else floor(self._reached)
            if best == limit:
                break
        return Extent(limit, limit)

    def _is_feasible(self) -> bool:
        self.is_contradictory = self.is_contradictory or self.simplex.check() is not None
        return not self.is_contradictory

    def _satisfied(self, formula: Formula) -> bool:
        if self.is_contradictory:
            return False
        mark, pending, self._steps = self.simplex.mark(), list(self._open), 0
        try:
            return (
                self._assert(formula, 0, pending) is None and self._conflict(pending, 1, 0) is None
            )
        finally:
            self.simplex.undo(mark)
            self.simplex.tidy()

    def _assert(self, formula: Formula, reason: int, pending: list[_Open]) -> int | None:
        if isinstance(formula, Limit):
            total, is_lower, limit = formula
            return self.simplex.restrict(self.simplex.variable(total), is_lower, limit, reason)
        if not formula.is_all:
            pending.append((formula, reason))
            return None if formula.parts else reason
        for each in formula.parts:
            if (conflict := self._assert(each, reason, pending)) is not None:
                return conflict
        return None

    def _conflict(self, pending: list[_Open], decision: int, cuts: int) -> int | None:
        """The decisions under which there is no solution; None if there may be one."""
        simplex = self.simplex
        self._steps += 1
        self._effort.spend(1 + self._work() + len(pending) // _DISJUNCTIONS_A_STEP)
        if self._steps > _MAX_STEPS:
            raise TooHardError
        if (conflict := simplex.check()) is not None:
            return conflict
        if self._goal:
            simplex.optimise(*self._goal)
            self._reached = simplex.value(self._goal[0])
        choice = self._cut(few_only=True) or self._broken(pending)
        if choice is None:
            choice, cuts = self._cut() if cuts < _MAX_CUTS else None, cuts + 1
        if choice is None:
            return None
        (_, parts), reason = choice
        whole = reason
        for each in parts:
            mark, inner = simplex.mark(), list(pending)
            conflict = self._assert(each, reason | decision, inner)
            if conflict is None:
                conflict = self._conflict(inner, decision << 1, cuts)
            simplex.undo(mark)
            if conflict is None or not conflict & decision:
                return conflict
            whole |= conflict & ~decision
        return whole

    def _broken(self, pending: list[_Open]) -> _Open | None:
        """The latest, since a question's own disjunctions come after the facts'."""
        values: dict[Sum, int | Fraction] = {}
        return next((each for each in reversed(pending) if not self._holds(each[0], values)), None)

    def _holds(self, formula: Formula, values: dict[Sum, int | Fraction]) -> bool:
        if isinstance(formula, Junction):
            for each in formula.parts:
                if self._holds(each, values) != formula.is_all:
                    return not formula.is_all
            return formula.is_all
        total, is_lower, limit = formula
        value = values.get(total)
        if value is None:
            value = 0
            for variable, coefficient in total:
                value += coefficient * self.simplex.value(variable)
            values[total] = value
        return value >= limit if is_lower else value <= limit

    def _cut(self, *, few_only: bool = False) -> _Open | None:
        """Splits around a sum that must be whole and is not."""
        simplex = self.simplex
        widths = {
            each: simplex.upper[each][0] - simplex.lower[each][0]
            for each, row in simplex.rows.items()
            if row.divisor != 1 and each >= 0 and row.total % row.divisor
        }
        if not widths:
            return None
        variable = min(widths, key=widths.__getitem__)
        whole, value = Linear(((variable, 1),)), simplex.value(variable)
        if widths[variable] > _FEW_VALUES:
            if few_only:
                return None
            # Without its whole multiples of the others, the split holds wherever they move.
            row = simplex.rows[variable]
            for each, coefficient in row.coefficients.items():
                if multiple := coefficient // row.divisor if coefficient % row.divisor == 0 else 0:
                    whole = whole.plus(Linear(simplex.sums.get(each, ((each, 1),))), -multiple)
                    value -= multiple * simplex.values[each]
        above = nonnegative(whole.shifted(-ceil(value)))
        return Junction(False, (negated(above), above)), 0
