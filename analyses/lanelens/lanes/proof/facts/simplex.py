"""The simplex method of Dutertre and de Moura, on whole numbers.

Every bound carries its *reason*, a set of decisions as bits, so that a conflict says which of them
it rests on. Variables outside the basis always have whole values, so no fraction is ever stored.
"""

from fractions import Fraction
from math import gcd

Sum = tuple[tuple[int, int], ...]
"""Each variable, in order, with its coefficient."""
Bound = tuple[int, int]
"""A limit, and its reason."""

_MAX_PIVOTS = 400
_FREE_PIVOTS = 24
"""After these, Bland's rule also picks the variable that enters the basis."""
_CELLS_A_ROW = 8


class TooHardError(Exception):
    pass


class _Row:
    """`divisor * basic` is `total` now, and moves with each variable by its coefficient."""

    __slots__ = ("coefficients", "divisor", "total")

    def __init__(self, divisor: int, coefficients: dict[int, int], total: int) -> None:
        self.divisor, self.coefficients, self.total = divisor, coefficients, total

    def substitute(self, variable: int, other: "_Row", change: int) -> None:
        """`change` is how far the variable moves meanwhile, times the divisor of its row."""
        own = self.coefficients
        factor, scale = own.pop(variable), other.divisor
        if scale != 1:
            common = gcd(factor, scale)
            factor, scale = factor // common, scale // common
            if scale != 1:
                for each in own:
                    own[each] *= scale
                self.divisor *= scale
                self.total *= scale
        self.total += factor * change
        for each, coefficient in other.coefficients.items():
            if each not in own:
                own[each] = factor * coefficient
            elif value := own[each] + factor * coefficient:
                own[each] = value
            else:
                del own[each]
        if self.divisor != 1 and (common := gcd(self.divisor, self.total, *own.values())) != 1:
            for each in own:
                own[each] //= common
            self.divisor //= common
            self.total //= common


class Simplex:
    """The caller's variables count from 0. Those for sums are negative."""

    def __init__(self) -> None:
        self.rows: dict[int, _Row] = {}
        self.values: dict[int, int] = {}
        """Of those outside the basis."""
        self.lower: dict[int, Bound] = {}
        self.upper: dict[int, Bound] = {}
        self.sums: dict[int, Sum] = {}
        self._variables: dict[Sum, int] = {}
        self._trail: list[tuple[dict[int, Bound], int, Bound | None]] = []
        self._count = 0
        self._fixed: set[int] = set()
        """Those that have one value for good. Outside the basis, no row needs them."""
        self._suspects: set[int] = set()
        """All that may break their bounds."""
        self.work = 0
        """About the cells that pivots have read and written. The caller resets it."""

    def copy(self) -> "Simplex":
        other = Simplex()
        other.rows = {
            each: _Row(row.divisor, dict(row.coefficients), row.total)
            for each, row in self.rows.items()
        }
        other.values, other.lower, other.upper = (
            dict(self.values),
            dict(self.lower),
            dict(self.upper),
        )
        other.sums, other._variables, other._count = (
            dict(self.sums),
            dict(self._variables),
            self._count,
        )
        other._fixed, other._suspects = set(self._fixed), set(self._suspects)
        return other

    def declare(self, variable: int, low: int, high: int) -> None:
        self.values[variable] = max(low, min(high, 0))
        self.lower[variable], self.upper[variable] = (low, 0), (high, 0)

    def existing(self, total: Sum) -> int | None:
        return total[0][0] if len(total) == 1 else self._variables.get(total)

    def variable(self, total: Sum) -> int:
        """The coefficients have no common factor, and the first is positive."""
        found = self.existing(total)
        if found is None:
            self._count -= 1
            found = self._variables[total] = self._count
            self.sums[found] = total
            row = _Row(1, dict(total), sum(self.values.get(each, 0) * n for each, n in total))
            for each, _ in total:
                if each in self._fixed and each in self.values:
                    del row.coefficients[each]
                elif other := self.rows.get(each):
                    row.substitute(each, other, other.total)
            self.rows[found] = row
        return found

    def value(self, variable: int) -> int | Fraction:
        row = self.rows.get(variable)
        if row is None:
            return self.values[variable]
        whole, rest = divmod(row.total, row.divisor)
        return Fraction(row.total, row.divisor) if rest else whole

    def mark(self) -> int:
        return len(self._trail)

    def undo(self, mark: int) -> None:
        while len(self._trail) > mark:
            bounds, variable, old = self._trail.pop()
            if old is None:
                del bounds[variable]
            else:
                bounds[variable] = old

    def commit(self) -> None:
        """No bound so far will be undone."""
        for _, variable, _ in self._trail:
            low, high = self.lower.get(variable), self.upper.get(variable)
            if low and high and low[0] == high[0] and variable not in self._fixed:
                self._fixed.add(variable)
                for row in self.rows.values() if variable in self.values else ():
                    row.coefficients.pop(variable, 0)
        self._trail.clear()

    def tidy(self) -> None:
        """Forgets the sums that nothing bounds."""
        for each in [e for e in self.rows if e < 0 and e not in self.lower and e not in self.upper]:
            del self.rows[each], self._variables[self.sums.pop(each)]

    def restrict(self, variable: int, is_lower: bool, limit: int, reason: int) -> int | None:
        """The reason of a conflict, if one shows at once."""
        own, others = (self.lower, self.upper) if is_lower else (self.upper, self.lower)
        old, opposite, sign = own.get(variable), others.get(variable), 1 if is_lower else -1
        if old and sign * old[0] >= sign * limit:
            return None
        if opposite and sign * opposite[0] < sign * limit:
            return reason | opposite[1]
        self._trail.append((own, variable, old))
        own[variable] = limit, reason
        if variable not in self.values:
            self._suspects.add(variable)
        elif sign * self.values[variable] < sign * limit:
            self._move(variable, limit)
        return None

    def check(self) -> int | None:
        """The reason why no real numbers meet the bounds; None once the values do."""
        lower, upper, values = self.lower, self.upper, self.values
        for pivots in range(_MAX_PIVOTS):
            if (broken := self._broken()) is None:
                return None
            basic, must_rise, (limit, reason) = broken
            row, entering = self.rows[basic], None
            gap = abs(limit * row.divisor - row.total) if pivots < _FREE_PIVOTS else 0
            for each, coefficient in sorted(row.coefficients.items()):
                blocking = (upper if (coefficient > 0) == must_rise else lower).get(each)
                if blocking and blocking[0] == values[each]:
                    reason |= blocking[1]
                elif not blocking or abs((blocking[0] - values[each]) * coefficient) >= gap:
                    entering = each  # It has room for the whole move, which saves pivots.
                    break
                elif entering is None:
                    entering = each
            if entering is None:
                return reason
            self._pivot(basic, entering, limit)
        raise TooHardError

    def _broken(self) -> tuple[int, bool, Bound] | None:
        """A basic variable out of bounds, whether it must rise, and the bound."""
        for basic in sorted(self._suspects):  # Bland's rule, against cycling.
            if row := self.rows.get(basic):
                if (bound := self.lower.get(basic)) and row.total < bound[0] * row.divisor:
                    return basic, True, bound
                if (bound := self.upper.get(basic)) and row.total > bound[0] * row.divisor:
                    return basic, False, bound
            self._suspects.remove(basic)
        return None

    def optimise(self, goal: int, is_least: bool, enough: int | None = None) -> bool:
        """From values that meet the bounds, to those at which `goal` is least or greatest.

        False if it stopped early, because `goal` had come as far as `enough`.
        """
        sign = -1 if is_least else 1
        for _ in range(_MAX_PIVOTS):
            row = self.rows.get(goal)
            if enough is not None and row and sign * (row.total - enough * row.divisor) >= 0:
                return False
            for each, coefficient in sorted(row.coefficients.items()) if row else [(goal, 1)]:
                rises = (coefficient > 0) != is_least
                blocking = (self.upper if rises else self.lower).get(each)
                if blocking is None or blocking[0] != self.values[each]:
                    self._advance(each, rises, blocking)
                    self._suspects.clear()  # It moved within all bounds.
                    break
            else:
                return True
        raise TooHardError

    def _advance(self, variable: int, rises: bool, own: Bound | None) -> None:
        """Moves a variable until it, or a basic one, meets a bound."""
        room = (abs(own[0] - self.values[variable]), 1) if own else None
        leaving = None
        for basic, row in self._rows_with(variable):
            coefficient = row.coefficients[variable]
            bound = (self.upper if (coefficient > 0) == rises else self.lower).get(basic)
            if bound:
                slack, rate = abs(bound[0] * row.divisor - row.total), abs(coefficient)
                excess = slack * room[1] - room[0] * rate if room else -1
                if excess < 0 or (excess == 0 and leaving and basic < leaving[0]):
                    room, leaving = (slack, rate), (basic, bound[0])
        if leaving:
            self._pivot(leaving[0], variable, leaving[1])
        elif own:
            self._move(variable, own[0])
        else:
            raise TooHardError

    def _rows_with(self, variable: int) -> list[tuple[int, _Row]]:
        return [each for each in self.rows.items() if variable in each[1].coefficients]

    def _move(self, variable: int, value: int) -> None:
        change, self.values[variable] = value - self.values[variable], value
        for basic, row in self._rows_with(variable):
            row.total += row.coefficients[variable] * change
            self._suspects.add(basic)

    def _pivot(self, basic: int, entering: int, value: int) -> None:
        """`basic` leaves the basis, at `value`."""
        old = self.rows.pop(basic)
        coefficient = old.coefficients.pop(entering)
        sign = 1 if coefficient > 0 else -1
        coefficients = {each: -sign * n for each, n in old.coefficients.items()}
        if basic not in self._fixed:
            coefficients[basic] = sign * old.divisor
        divisor, change = sign * coefficient, sign * (value * old.divisor - old.total)
        new = _Row(divisor, coefficients, divisor * self.values.pop(entering) + change)
        self.values[basic] = value
        changed = self._rows_with(entering)
        for each, row in changed:
            row.substitute(entering, new, change)
            self._suspects.add(each)
        self.rows[entering] = new
        self._suspects.add(entering)
        self.work += len(self.rows) + len(changed) * (len(coefficients) + _CELLS_A_ROW)
