"""Reads terms as whole numbers, and conditions as formulas about them.

A sum that may wrap becomes a variable of its own, defined with a count of wraps. A definition
joins the search only while something mentions its variable.
"""

import operator
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

from lanelens.lanes.proof.facts.formulas import (
    FALSE,
    TRUE,
    Formula,
    Limit,
    Linear,
    at_most,
    equal,
    every,
    negated,
    nonnegative,
    some,
    within,
)
from lanelens.lanes.proof.facts.search import Extent, Search
from lanelens.lanes.proof.facts.simplex import Sum
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.forms import Counts
from lanelens.lanes.proof.terms.operations import AtLeast, Guarded
from lanelens.lanes.proof.terms.ranges import limits
from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Term
from lanelens.semantics import conditions as tests
from lanelens.semantics import integer_intrinsics as intrinsics
from lanelens.semantics import integers as ops
from lanelens.semantics.operations import signed

READ = frozenset(
    [
        *(ops.Add, ops.Sub, ops.Mul, ops.And, ops.Or, ops.Xor, ops.LShr, ops.AShr, ops.Select),
        *(ops.UDiv, ops.URem, ops.SDiv, ops.SRem, ops.ZExt, ops.SExt, ops.Trunc, ops.ICmp),
        *intrinsics.Extreme.__subclasses__(),
        *(intrinsics.USubSat, intrinsics.UAddSat, intrinsics.Abs, AtLeast, Guarded),
        *tests.Overflow.__subclasses__(),
        *(tests.OutsideRanges, tests.TruncOverflow, tests.SignsDiffer, tests.ShiftInexact),
    ]
)
"""Every other term is a free variable."""

_MAX_DEPTH = 48
_MAX_LEAVES = 24
_MAX_BITS = 256
_MAX_TWINS = 3


class Variable(NamedTuple):
    term: Term | None
    """None for a count of wraps."""
    is_signed: bool = False
    same_as: tuple[Linear, ...] = ()
    """What it may turn out to equal."""
    wraps: Linear | None = None
    """What it is congruent to."""


class Integers:
    def __init__(self, terms: Algebra, search: Search) -> None:
        self.terms, self.search = terms, search
        self.variables: list[Variable] = []
        self._definitions: dict[int, Formula] = {}
        """Those that the search has not been given for good."""
        self._values: dict[tuple[Term, bool], Linear] = {}
        self._sums: dict[tuple[Counts, bool | None], Linear] = {}
        self._formulas: dict[Term, Formula] = {}
        self._denials: dict[Term, Formula] = {}
        self._extents: dict[tuple[Sum, bool, bool], Extent] = {}
        self._samples: dict[tuple[Sum, bool], int | Fraction | None] = {}
        self._quotients: dict[object, tuple[tuple[Linear, Linear], ...]] = {}
        """By operation and dividend: each variable divisor, with the result."""
        self._floors: dict[tuple[Linear, int], Linear] = {}
        """By dividend and constant divisor, so that one variable serves every width."""
        self._depth = 0

    def copy(self) -> "Integers":
        other = Integers(self.terms, self.search.copy())
        other.variables = list(self.variables)
        other._definitions, other._values = dict(self._definitions), dict(self._values)
        other._formulas, other._quotients = dict(self._formulas), dict(self._quotients)
        other._floors, other._sums = dict(self._floors), dict(self._sums)
        other._denials = dict(self._denials)
        return other

    def assume(self, formula: Formula) -> None:
        self.search.add(self._defined(formula, for_good=True))
        self._extents.clear()
        self._samples.clear()

    def may_hold(self, formula: Formula) -> bool:
        return formula != FALSE and self.search.may_hold(self._defined(formula, for_good=False))

    def _defined(self, formula: Formula, *, for_good: bool) -> Formula:
        definitions, found, pending = self._definitions, {}, [formula]
        while pending and definitions:
            each = pending.pop()
            if not isinstance(each, Limit):
                pending += each.parts
                continue
            for variable, _ in each.total:
                if variable in definitions and variable not in found:
                    found[variable] = (
                        definitions.pop(variable) if for_good else definitions[variable]
                    )
                    pending.append(found[variable])
        return every([*reversed(found.values()), formula]) if found else formula

    def interval(self, value: Linear) -> tuple[int, int]:
        """From the bounds of its variables alone."""
        simplex, low, high = self.search.simplex, value.constant, value.constant
        for variable, factor in value.total:
            a, b = simplex.lower[variable][0] * factor, simplex.upper[variable][0] * factor
            low, high = (low + a, high + b) if factor > 0 else (low + b, high + a)
        return low, high

    def extreme(
        self, value: Linear, is_least: bool, *, splits: bool, wanted: int | None = None
    ) -> int:
        """With `wanted`, it need not be the best bound, unless only that is as good as wanted."""
        if not value.total:
            return value.constant
        total, factor = value.reduced()
        is_least = is_least == (factor > 0)
        if wanted is not None:
            whole, rest = divmod(wanted - value.constant, factor)
            wanted = whole + (is_least and rest != 0)
        return self._bound(total, is_least, splits, wanted) * factor + value.constant

    def _bound(self, total: Sum, is_least: bool, splits: bool, wanted: int | None) -> int:
        key, sign = (total, is_least, splits), 1 if is_least else -1
        known = self._extents.get(key)
        if known and known.settles(is_least, wanted):
            return known.bound
        if splits:
            limit = self._bound(total, is_least, False, wanted)
        else:
            self._load(total)
            limit = self.interval(Linear(total))[not is_least]
        if wanted is not None and sign * limit >= sign * wanted:
            return limit
        # A second question about a sum is seldom the last: each lane has one.
        wanted = None if known else wanted
        found = self.search.extreme(total, is_least, limit, splits=splits, wanted=wanted)
        self._extents[key] = found
        return found.bound

    def _load(self, total: Sum) -> None:
        """A definition says nothing new of other sums, so their extents stay."""
        definitions = self._definitions
        if own := [definitions.pop(each) for each, _ in total if each in definitions]:
            self.search.add(self._defined(every(own), for_good=True))

    def is_at_least(self, value: Linear, bound: int, *, splits: bool = False) -> bool:
        low, high = self.interval(value)
        if low >= bound or high < bound:
            return low >= bound
        return self.extreme(value, True, splits=splits, wanted=bound) >= bound

    def is_within(self, value: Linear, low: int, high: int, *, splits: bool) -> bool:
        return self.is_at_least(value, low, splits=splits) and self.is_at_least(
            value.times(-1), -high, splits=splits
        )

    def samples(self, value: Linear, *, splits: bool) -> set[int]:
        """The whole numbers next to one value that it seems able to have."""
        key = value.total, splits
        if key not in self._samples:
            self._load(value.total)
            self._samples[key] = self.search.sample(value.total, splits=splits)
        found = self._samples[key]
        return set() if found is None else {f(found) + value.constant for f in (floor, ceil)}

    def unwrapped(
        self, value: Linear, bits: int, is_signed: bool, *, splits: bool
    ) -> Linear | None:
        """What a type holds of it, if the number of wraps is known."""
        least, most = limits(bits, is_signed)
        low, high = self.interval(value)
        if (low - least) >> bits >= (high - least) >> bits:
            return value.shifted(-((low - least) >> bits) << bits)
        for is_split in (False, True)[: 1 + splits]:
            for wraps in {(each - least) >> bits for each in self.samples(value, splits=is_split)}:
                found = value.shifted(-wraps << bits)
                if self.is_within(found, least, most, splits=is_split):
                    return found
        return None

    def _new(self, variable: Variable, low: int, high: int) -> Linear:
        self.search.simplex.declare(len(self.variables), low, high)
        self.variables.append(variable)
        return Linear(((len(self.variables) - 1, 1),))

    def _free(self, term: Term, is_signed: bool = False, *same_as: Linear) -> Linear:
        low, high = self.terms.ranges.bounds(term, is_signed)
        return self._new(Variable(term, is_signed, same_as), low, high)

    def _define(self, variable: Linear, definition: Formula) -> Linear:
        self._definitions[variable.total[0][0]] = definition
        return variable

    def value(self, term: Term, is_signed: bool = False) -> Linear:
        if term.value is not None:
            return Linear((), signed(term.value, term.bits) if is_signed else term.value)
        if term.traits & NONDETERMINISTIC:
            return self._new(Variable(None), *limits(term.bits, is_signed))
        found = self._values.get((term, is_signed))
        if found is None:
            self._depth += 1
            found = self._values[term, is_signed] = self._value(term, is_signed)
            self._depth -= 1
        return found

    def congruent(self, term: Term, is_signed: bool, *, needs_fit: bool = True) -> list[Linear]:
        """Ways to write a sum or a cast, each right up to whole wraps. Empty for any other term."""
        terms, form = self.terms, term.form
        if term.kind in (ops.ZExt, ops.SExt):
            return [self.value(term.args[0], term.kind is ops.SExt)]
        if term.kind is ops.Trunc and term.bits > 1:
            return [self.value(term.args[0])]
        if form is None or form.leaves.bit_count() > _MAX_LEAVES:
            return []
        if form.family is ops.Xor and form.constant == term.op.mask and term.bits > 1:
            rest = terms.of(ops.Xor, term, terms.constant(term.bits, -1))
            return [self.value(rest, is_signed).times(-1).shifted(-1)]
        if form.family is not ops.Add:
            return []
        ways = []
        for flavour in (is_signed, not is_signed, None):
            total = self._leaves(term, flavour).shifted(signed(form.constant or 0, term.bits))
            ways += [total] if total not in ways else []
            if needs_fit and self._fits(total, term.bits, is_signed):
                return [total]
        return ways

    def _leaves(self, term: Term, is_signed: bool | None) -> Linear:
        """A sum without its constant, which is all that most lanes differ in.

        With None, its leaves are read as unsigned and before they are truncated.
        """
        key = term.form.counts, is_signed
        total = None if term.traits & NONDETERMINISTIC else self._sums.get(key)
        if total is None:
            total = Linear()
            for leaf, count in self.terms.parts(term.form):
                is_cast = leaf.kind in (ops.ZExt, ops.SExt) or (
                    is_signed is None and leaf.kind is ops.Trunc
                )
                inner = self.congruent(leaf, False) if is_cast else []
                part = inner[0] if inner else self.value(leaf, bool(is_signed))
                total = total.plus(part, signed(count, term.bits))
            self._sums[key] = total
        return total

    def _fits(self, value: Linear, bits: int, is_signed: bool) -> bool:
        return self.unwrapped(value, bits, is_signed, splits=False) is not None

    def _value(self, term: Term, is_signed: bool) -> Linear:
        is_read = self._depth < _MAX_DEPTH and term.bits <= _MAX_BITS and term.kind in READ
        ways = self.congruent(term, is_signed) if is_read else []
        if not ways:
            own = self._signedness(term)
            if own != is_signed:
                ways = [self.value(term, own)]
            elif term.bits == 1 and is_read:
                holds, bit = self.formula(term), self._free(term)
                is_set = nonnegative(bit.shifted(-1))
                return self._define(
                    bit, some([every([holds, is_set]), negated(some([holds, is_set]))])
                )
            else:
                return (is_read and self._operation(term, is_signed)) or self._free(term, is_signed)
        for each in ways:
            if (found := self.unwrapped(each, term.bits, is_signed, splits=False)) is not None:
                return found
        if (other := self._values.get((term, not is_signed))) is not None:
            ways = [other]
        (least, most), (low, high) = limits(term.bits, is_signed), self.interval(ways[0])
        wraps = self._new(Variable(None), (low - least) >> term.bits, (high - least) >> term.bits)
        found = self._new(Variable(term, is_signed, wraps=ways[0]), least, most)
        return self._define(found, equal(found.plus(wraps, 1 << term.bits), ways[0]))

    @staticmethod
    def _signedness(term: Term) -> bool:
        """How its operation reads it."""
        return term.bits > 1 and term.kind in (
            ops.AShr,
            ops.SDiv,
            ops.SRem,
            intrinsics.SMin,
            intrinsics.SMax,
        )

    def _operation(self, term: Term, is_signed: bool) -> Linear | None:
        op, args = term.op, term.args
        if isinstance(op, ops.RightShift | ops.Division):
            return self._division(term, is_signed)
        if isinstance(op, ops.And | ops.Or):
            return self._bitwise(term)
        if isinstance(op, ops.Select):
            return self._choice(term, self.formula(args[0]), *map(self.value, args[1:]))
        if isinstance(op, intrinsics.Abs):
            a = self.value(args[0], True)
            return self._choice(term, nonnegative(a), a, a.times(-1))
        if isinstance(op, intrinsics.Extreme):
            a, b = (self.value(each, is_signed) for each in args)
        elif isinstance(op, intrinsics.USubSat):
            a, b = self.value(args[0]).plus(self.value(args[1]), -1), Linear()
        elif isinstance(op, intrinsics.UAddSat):
            a, b = self.value(args[0]).plus(self.value(args[1])), Linear((), op.mask)
        else:
            return None
        sign = 1 if getattr(op, "is_maximum", isinstance(op, intrinsics.USubSat)) else -1
        for first, second in ((a, b), (b, a)):
            if self.is_at_least(first.plus(second, -1).times(sign), 0):
                return first
        found = self._free(term, is_signed, a, b)
        gaps = [found.plus(each, -1).times(sign) for each in (a, b)]
        is_one = some([nonnegative(each.times(-1)) for each in gaps])
        return self._define(found, every([*map(nonnegative, gaps), is_one]))

    def _choice(self, term: Term, condition: Formula, a: Linear, b: Linear) -> Linear:
        if condition in (TRUE, FALSE):
            return a if condition == TRUE else b
        found = self._free(term, False, a, b)
        cases = [every([condition, equal(found, a)]), every([negated(condition), equal(found, b)])]
        return self._define(found, some(cases))

    def _quotient(self, term: Term, dividend: Linear, divisor: int, is_signed: bool) -> Linear:
        """Rounded down."""
        if all(factor % divisor == 0 for _, factor in dividend.total):
            parts = tuple((each, factor // divisor) for each, factor in dividend.total)
            return Linear(parts, dividend.constant // divisor)
        if (found := self._floors.get((dividend, divisor))) is None:
            low, high = self.interval(dividend)
            found = self._new(Variable(term, is_signed), low // divisor, high // divisor)
            self._define(found, within(dividend.plus(found, -divisor), 0, divisor - 1))
            self._floors[dividend, divisor] = found
        return found

    def _division(self, term: Term, is_signed: bool) -> Linear | None:
        (dividend, divisor), op = term.args, term.op
        a, b = self.value(dividend, is_signed), self.value(divisor, is_signed)
        if isinstance(op, ops.RightShift):
            is_known = not b.total and 0 <= b.constant < term.bits
            return self._quotient(term, a, 1 << b.constant, is_signed) if is_known else None
        assert isinstance(op, ops.Division)
        if is_signed and not self.is_at_least(a, 0):
            return None
        if b.total or b.constant <= 0:
            if is_signed:
                return None
            found = self._free(term)
            below = at_most(found.shifted(1), b) if op.is_remainder else TRUE
            rules = [some([at_most(b, Linear()), every([at_most(found, a), below])])]
            twins = self._quotients.setdefault((op, dividend), ())
            rules += [some([negated(equal(b, other)), equal(found, twin)]) for other, twin in twins]
            self._quotients[op, dividend] = (*twins[-_MAX_TWINS:], (b, found))
            return self._define(found, every(rules))
        if not op.is_remainder:
            return self._quotient(term, a, b.constant, is_signed)
        whole = self.terms.of(ops.SDiv if is_signed else ops.UDiv, dividend, divisor)
        return a.plus(self.value(whole, is_signed), -b.constant)

    def _bitwise(self, term: Term) -> Linear:
        terms, form = self.terms, term.form
        mask = form and form.constant
        if term.kind is ops.And and mask and form.leaves.bit_count() == 1:
            [whole], low = terms.leaves_of(form.leaves), (mask & -mask).bit_length() - 1
            high = mask.bit_length()
            if mask == (1 << high) - (1 << low):
                above, beyond = (
                    self.value(terms.of(ops.LShr, whole, terms.constant(term.bits, at))).times(
                        1 << at
                    )
                    if at < term.bits
                    else Linear()
                    for at in (low, high)
                )
                return above.plus(beyond, -1)
        found, (a, b) = self._free(term), map(self.value, term.args)
        if term.kind is ops.And:
            return self._define(found, every([at_most(found, a), at_most(found, b)]))
        return self._define(
            found, every([at_most(a, found), at_most(b, found), at_most(found, a.plus(b))])
        )

    def formula(self, condition: Term) -> Formula:
        if condition.value is not None:
            return TRUE if condition.value else FALSE
        found = self._formulas.get(condition)
        if found is None:
            is_stable = not condition.traits & NONDETERMINISTIC
            self._depth += 1
            if is_stable and self._depth < _MAX_DEPTH and condition.kind in READ:
                found = self._formula(condition)
            if found is None:
                bit = self._values.get((condition, False)) or self._free(condition)
                found = nonnegative(bit.shifted(-1))
            self._depth -= 1
            if is_stable:
                self._formulas[condition] = found
        return found

    def denial(self, condition: Term) -> Formula:
        found = self._denials.get(condition)
        if found is None:
            found = negated(self.formula(condition))
            if condition in self._formulas:
                self._denials[condition] = found
        return found

    def _formula(self, condition: Term) -> Formula | None:
        terms, kind, args = self.terms, condition.kind, condition.args
        if terms.is_negation(condition):
            return self.denial(terms.negation(condition))
        if kind is ops.And:
            return every(map(self.formula, terms.literals(condition) if condition.form else args))
        if kind is Guarded:
            inner = some([self.formula(each) for each in terms.members(condition.inner)])
            return every([self.formula(args[0]), inner])
        if kind in (ops.Select, ops.Xor):
            first, *rest = map(self.formula, args)
            taken, other = rest if kind is ops.Select else (negated(rest[0]), rest[0])
            return some([every([first, taken]), every([negated(first), other])])
        if args[0].bits > _MAX_BITS:
            return None
        if kind is ops.ICmp and condition.op.detail == "eq":
            return self._equality(*args)
        if kind in (ops.ICmp, AtLeast):
            is_signed = kind is AtLeast or condition.op.detail == "slt"
            holds = at_most(self.value(args[1], is_signed), self.value(args[0], is_signed))
            return holds if kind is AtLeast else negated(holds)
        return self._test(condition)

    def _equality(self, a: Term, b: Term) -> Formula:
        difference = self.terms.of(ops.Sub, a, b)
        for each in self.congruent(difference, False, needs_fit=False):
            low, high = self.interval(each)
            if (high - low) >> a.bits > 1:
                low, high = (self.extreme(each, end, splits=False) for end in (True, False))
            first, last = -(-low >> a.bits), high >> a.bits
            if last - first < 3:
                return some(
                    [within(each, n << a.bits, n << a.bits) for n in range(first, last + 1)]
                )
        return equal(self.value(a), self.value(b))

    def _test(self, condition: Term) -> Formula | None:
        op, args = condition.op, condition.args
        if isinstance(op, tests.Overflow):
            a, b = (self.value(each, op.is_signed) for each in args)
            arithmetic = type(op).arithmetic
            if arithmetic in (operator.add, operator.sub):
                return negated(within(a.plus(b, arithmetic(0, 1)), *op.limits))
            if arithmetic is operator.mul and not b.total:
                return negated(within(a.times(b.constant), *op.limits))
        elif isinstance(op, tests.OutsideRanges):
            a, modulus = self.value(args[0]), 2 * op.sign
            starts = [
                (low - wraps, n)
                for low, n in op.ranges
                for wraps in (0, modulus)
                if low + n > wraps
            ]
            return negated(some([within(a, low, low + n - 1) for low, n in starts]))
        elif isinstance(op, tests.TruncOverflow):
            return negated(within(self.value(args[0], op.detail[1]), *limits(*op.detail)))
        elif isinstance(op, tests.SignsDiffer):
            x, y = (nonnegative(self.value(each, True)) for each in args)
            return every([some([x, y]), some([negated(x), negated(y)])])
        elif isinstance(op, tests.ShiftInexact) and (args[1].value or op.width) < op.width:
            mask = self.terms.constant(op.width, (1 << (args[1].value or 0)) - 1)
            return nonnegative(self.value(self.terms.of(ops.And, args[0], mask)).shifted(-1))
        return None
