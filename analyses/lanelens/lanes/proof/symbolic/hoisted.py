"""Overlap checks that bound all that a nest touches, in every round of its outer loop.

Their ends are products of counts and strides, so they are compared as polynomials.
"""

from collections.abc import Iterator
from itertools import product

from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic.context import Context, Span
from lanelens.lanes.proof.terms.operations import PROVENANCE_BITS
from lanelens.lanes.proof.terms.sets import UB
from lanelens.lanes.proof.terms.terms import COUNTER, Term
from lanelens.semantics.integers import Add, And, ICmp, Mul, Sub
from lanelens.semantics.operations import signed

_MAX_SLACK = 1 << 16
_MAX_PRODUCTS = 64

Range = tuple[Term, Term]
"""The first address, and the one after the last."""


class HoistedChecks:
    def __init__(self, context: Context, facts: Facts) -> None:
        self._context, self._terms, self._facts = context, context.terms, facts
        self._expanded: dict[Term, Term] = {}

    def keep_apart(self, a: Span, b: Span) -> bool:
        """Unless one of the ranges wraps."""
        checks = list(self._checks())
        self._expanded = self._expanded or dict(self._facts.constants)
        return bool(checks) and any(
            self._covers(first, x) and self._covers(second, y)
            for x, y in product(self._ranges(a), self._ranges(b))
            for check in checks
            for first, second in (check, check[::-1])
        )

    def _checks(self) -> Iterator[tuple[Range, Range]]:
        """The pairs of ranges that are known not to overlap."""
        terms = self._terms
        for atom in terms.conditions_of(And.wide(1)):
            tests = terms.literals(atom) if UB(atom.atom) & self._facts.known else []
            if len(tests) == 2 and all(e.kind is ICmp and e.op.detail == "ult" for e in tests):
                (a, b_end), (b, a_end) = (each.args for each in tests)
                yield (a, a_end), (b, b_end)

    def _ranges(self, span: Span) -> Iterator[Range]:
        terms, bits = self._terms, span.start.bits - PROVENANCE_BITS
        start, length = (
            self._polynomial(terms.resized(e, bits)) for e in (span.start, span.length)
        )
        yield start, terms.of(Add, start, length)
        for counter, last in reversed(self._context.outer_counters):

            def at(term: Term, count: Term, counter: Term = counter) -> Term:
                return self._polynomial(terms.rewritten(term, {counter: count}, traits=COUNTER))

            zero, after = terms.constant(counter.bits, 0), terms.plus(counter, 1)
            first, stride = at(start, zero), terms.of(Sub, at(start, after), start)
            if first is start or at(stride, zero) is not stride or at(length, zero) is not length:
                continue
            final = at(start, terms.resized(last, counter.bits))
            if self._facts.entails(terms.at_least(terms.of(Sub, last, terms.exact(counter)), 0)):
                if stride.value is not None and signed(stride.value, bits) < 0:
                    yield final, terms.of(Add, first, length)
                elif self._is_known_to_rise(stride):
                    yield first, terms.of(Add, final, length)
            return

    def _is_known_to_rise(self, stride: Term) -> bool:
        terms = self._terms
        tests = terms.conditions_of(ICmp.wide(stride.bits, 1, "slt"))
        return any(
            UB(each.atom) & self._facts.known
            and each.args[1].value == 0
            and self._polynomial(each.args[0]) is stride
            for each in tests
        ) or self._facts.entails(terms.compare("sge", stride, terms.constant(stride.bits, 0)))

    def _covers(self, checked: Range, touched: Range) -> bool:
        if checked[0].bits != touched[0].bits:
            return False
        gaps = (touched[0], checked[0]), (checked[1], touched[1])
        slacks = (self._terms.of(Sub, *map(self._polynomial, each)).value for each in gaps)
        return all(each is not None and each < _MAX_SLACK for each in slacks)

    def _polynomial(self, term: Term) -> Term:
        return self._terms.rewritten(term, self._expanded, self._distributed)

    def _distributed(self, term: Term) -> Term:
        terms, simpler = self._terms, self._facts.simplified(term) if term.bits > 1 else term
        if simpler.kind is not Mul or not simpler.form or simpler.form.family is not Mul:
            return simpler
        sums = []
        for factor, count in terms.parts(simpler.form):
            form = terms.form(Add, factor)
            one = [(terms.constant(factor.bits, 1), form.constant)] if form.constant else []
            sums += [terms.parts(form) + one] * min(count, _MAX_PRODUCTS)
        found = [(terms.constant(term.bits, 1), 1)]
        for parts in sums:
            found = [(terms.of(Mul, x, y), m * n) for x, m in found for y, n in parts]
            if len(found) > _MAX_PRODUCTS or len(sums) >= _MAX_PRODUCTS:
                return simpler
        return terms.total(term.bits, found)
