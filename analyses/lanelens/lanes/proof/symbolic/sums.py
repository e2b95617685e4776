"""Floating-point sums and products in any order, as forms that count their leaves.

An induction adds its step as often as a counter says. Such a count is no number, so it is kept in a
`Multiple`, of which a sum has at most one for each leaf.
"""

import math
from fractions import Fraction

from lanelens.lanes.proof.symbolic.context import Context
from lanelens.lanes.proof.terms.forms import Counts, Form, joined, scaled, shared
from lanelens.lanes.proof.terms.operations import EXACT_BITS, Multiple, Regrouped
from lanelens.lanes.proof.terms.rules import MAX_COUNTS
from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Term
from lanelens.semantics.floats import FAdd, FNeg, SIToFP, UIToFP
from lanelens.semantics.formats import INF, NAN, format_of
from lanelens.semantics.integers import Add
from lanelens.semantics.operations import Operation, signed

MULTIPLIED = "that a floating-point induction may be computed as start + round × step"

_MAX_REPEATS = 4096
_UNIT = Fraction(1, 1 << 32)
"""A constant step is counted in these."""
_MAX_COUNT_BITS = 64
_MAX_FACTOR_BITS = 72
"""So that no count wraps."""


class Sums:
    def __init__(self, context: Context) -> None:
        self._context, self._terms = context, context.terms
        self._multiples = 0
        """Their leaves."""

    def _number(self, op: Operation, term: Term) -> Fraction | None:
        format_ = format_of(op.result)
        value = format_.decode(term.value) if format_ and term.value is not None else math.nan
        return Fraction(value) if math.isfinite(value) else None

    def product(self, adding: Operation, op: Operation, args: list[Term]) -> Term | None:
        numbers = [self._number(op, each) for each in args]
        for at, number in enumerate(numbers if len(args) == 2 else ()):
            # `x * 3.0` is how the vectorizer writes `x + x + x`.
            if number and number.denominator == 1 and 1 < number <= _MAX_REPEATS:
                return self.summed(adding, [(args[1 - at], int(number))])
        if len(args) == 2 and self._context.src.has_float_induction:
            for step, rounds in (args, args[::-1]):
                if found := self._as_multiple(adding, step, rounds):
                    return found
        counts: Counts = ()
        constant = Fraction(1)
        for term, number in zip(args, numbers, strict=True):
            if number:
                constant *= number
                continue
            form = self._form(op, term)
            counts, constant = joined(counts, form.counts), constant * (form.constant or 1)
        return self._built(op, counts, constant, constant == 1, args)

    def _form(self, op: Operation, term: Term) -> Form:
        if term.form and term.form.family is op:
            return term.form  # type: ignore[no-any-return]
        return Form(op, ((1, self._terms.leaf(term)),))

    def summed(self, op: Operation, parts: list[tuple[Term, int]]) -> Term | None:
        counts: Counts = ()
        constant, relaxed = Fraction(0), op.detail[1].relaxed
        for term, weight in parts:
            if term.kind is FNeg:
                term, weight = term.args[0], -weight  # noqa: PLW2901
            number = self._number(op, term)
            if number or (number == 0 and ("nsz" in relaxed or (weight > 0) == bool(term.value))):
                constant += weight * number
                continue
            form = self._form(op, term)
            more = form.counts if weight == 1 else scaled(form.counts, weight)
            if self._terms.shares_unstable_leaf(Form(op, counts), Form(op, more)):
                return None
            counts, constant = joined(counts, more), constant + weight * (form.constant or 0)
        if any(leaves & self._multiples for _, leaves in counts):
            return self._gathered(op, counts, constant)
        return self._built(op, counts, constant, not constant, [term for term, _ in parts])

    def _built(
        self,
        op: Operation,
        counts: Counts,
        constant: Fraction,
        is_neutral: bool,
        written: list[Term],
    ) -> Term | None:
        terms, format_ = self._terms, format_of(op.result)
        assert format_ is not None
        is_dense = len(counts) > MAX_COUNTS or any(abs(count) >> 32 for count, _ in counts)
        if is_dense or max(abs(constant.numerator), constant.denominator).bit_length() > 4096:
            return None
        if not counts:
            is_zero = is_neutral and op.detail[0] is FAdd
            if is_zero and any(each.value is None for each in written):
                return None
            is_negative = is_zero and all(each.value for each in written)
            return terms.constant(op.bits, format_.encode(constant) | format_.sign * is_negative)
        return terms.regrouped(Form(op, counts, None if is_neutral else constant))

    def factored(self, condition: Term, a: Term, b: Term) -> Term | None:
        """`c ? s + x : s` as `s + (c ? x : -0.0)`, for sums and products that may be regrouped."""
        terms, op = self._terms, (a if a.kind is Regrouped else b).op
        if not isinstance(op, Regrouped) or condition.value is not None or a is b:
            return None
        if a.kind is b.kind and a.op is not b.op and terms.leaf(a) & b.form.leaves:
            op = b.op
        first, second = self._form(op, a), self._form(op, b)
        counts, format_ = shared(first.counts, second.counts), format_of(op.result)
        if not counts or format_ is None:
            return None
        is_sum = op.detail[0] is FAdd
        base = (first if first.counts == counts != second.counts else second).constant
        rests = []
        for form in (first, second):
            left = joined(form.counts, scaled(counts, -1))
            if is_sum:
                number = Fraction(form.constant or 0) - (base or 0)
            else:
                number = Fraction(form.constant or 1) / (base or 1)
            rests.append(self._built(op, left, number, number == (not is_sum), []))
        if rests[0] is None or rests[1] is None:
            return None
        chosen = terms.leaf(terms.select(condition, rests[0], rests[1]))
        return terms.regrouped(Form(op, joined(counts, ((1, chosen),)), base))

    def stepped(self, op: Operation, start: Term, step: Term, count: Term) -> Term | None:
        """`start`, with `step` added `count` times."""
        if count.value == 0:
            return start
        multiple = self._multiple(op, step, count)
        return multiple and self.summed(op, [(start, 1), (multiple, 1)])

    def unstepped(self, op: Operation, start: Term) -> Term | None:
        """`start + 0.0`, which is what folding leaves of the first lane of an induction."""
        nothing = self._multiple(op, self._unit(op), self._terms.constant(EXACT_BITS, 0))
        return nothing and self.summed(op, [(start, 1), (nothing, 1)])

    def _as_multiple(self, op: Operation, step: Term, rounds: Term) -> Term | None:
        """`step * rounds`, as the vectorizer starts and resumes an induction."""
        terms, number, (excluded, relaxed) = self._terms, self._number(op, rounds), op.detail[1]
        if "nsz" not in relaxed:
            return None
        if is_converted_count(rounds):
            return self._multiple(op, step, terms.exact(rounds.args[0], rounds.kind is SIToFP))
        if number is None or number.denominator > 1 or not 0 <= number < 1 << _MAX_COUNT_BITS:
            return None
        if number == 0 and (NAN | INF) & ~excluded:
            return None
        return self._multiple(op, step, terms.constant(EXACT_BITS, int(number)))

    def _multiple(self, op: Operation, step: Term, count: Term) -> Term | None:
        terms, number = self._terms, self._number(op, step)
        form = self._form(op, step) if number is None else Form(op, (), number)
        parts, units = terms.parts(form), _in_units(form.constant or Fraction(0))
        if units is None or number == 0 or op.bits not in (32, 64):
            return None
        if (step.traits | count.traits) & NONDETERMINISTIC:
            return None
        self._context.assumptions[MULTIPLIED] = None
        parts += [(self._unit(op), units)] if units else []
        totals = {each: terms.times(count, times) for each, times in parts}
        return self._with_multiples(op, (), Fraction(0), totals)

    def _unit(self, op: Operation) -> Term:
        format_ = format_of(op.result)
        assert format_ is not None
        return self._terms.constant(op.bits, format_.encode(_UNIT))

    def _gathered(self, op: Operation, counts: Counts, constant: Fraction) -> Term | None:
        """With all that counts one leaf in one `Multiple`."""
        terms, parts = self._terms, self._terms.parts(Form(op, counts))
        totals = {e.args[0]: terms.constant(EXACT_BITS, 0) for e, _ in parts if e.kind is Multiple}
        rest: Counts = ()
        unit = self._unit(op)
        if unit in totals and (units := _in_units(constant)):
            parts, constant = [*parts, (unit, units)], Fraction(0)
        for each, count in parts:
            if each.kind is Multiple:
                leaf, times = each.args
                totals[leaf] = terms.of(Add, totals[leaf], terms.times(times, count))
            elif each in totals:
                totals[each] = terms.plus(totals[each], count)
            else:
                rest = joined(rest, ((count, terms.leaf(each)),))
        return self._with_multiples(op, rest, constant, totals)

    def _with_multiples(
        self, op: Operation, counts: Counts, constant: Fraction, totals: dict[Term, Term]
    ) -> Term | None:
        """A count that is known is written out, unless the sum would then be a bare leaf."""
        terms = self._terms
        for leaf, total in totals.items():
            form = terms.form(Add, total)
            known = signed(form.constant or 0, EXACT_BITS)
            factors = [known, *(signed(factor, EXACT_BITS) for factor, _ in form.counts)]
            if any(each.bit_length() > _MAX_FACTOR_BITS for each in factors):
                return None
            if not form.counts and known and leaf is self._unit(op):
                constant += known * _UNIT
            elif not form.counts and known and (known != 1 or counts or constant):
                counts = joined(counts, ((known, terms.leaf(leaf)),))
            else:
                multiple = terms.plain(Multiple.at(op.result, op.result, op), (leaf, total))
                self._context.partial_sums[multiple] = op.detail[1].excluded
                self._multiples |= terms.leaf(multiple)
                counts = joined(counts, ((1, terms.leaf(multiple)),))
        return self._built(op, counts, constant, not constant, list(totals))


def is_converted_count(term: Term) -> bool:
    """An integer as a `float` or a `double` that is long enough for it to be finite."""
    is_converted = isinstance(term.op, UIToFP) and term.bits in (32, 64)
    return is_converted and term.args[0].bits <= _MAX_COUNT_BITS


def _in_units(number: Fraction) -> int | None:
    units = number / _UNIT
    is_whole = units.denominator == 1 and units.numerator.bit_length() <= _MAX_FACTOR_BITS
    return units.numerator if is_whole else None
