"""Builds terms in normal form. Every rule keeps the value for all operands, and is tested so."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import reduce
from typing import TypeVar

from lanelens.lanes.proof.terms.forms import Counts, Form, joined, scaled
from lanelens.lanes.proof.terms.logic import Args, Logic
from lanelens.lanes.proof.terms.operations import EXACT_BITS, AnyNaN, PtrAdd, Regrouped, Undef
from lanelens.lanes.proof.terms.ranges import Ranges
from lanelens.lanes.proof.terms.sets import NO_POISON
from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Term
from lanelens.semantics.floats import Arithmetic, Binary, FAdd, FNeg, FRem
from lanelens.semantics.formats import format_of
from lanelens.semantics.integer_intrinsics import BitReverse, BSwap, Extreme
from lanelens.semantics.integers import (
    Add,
    Concat,
    ICmp,
    Mul,
    Select,
    SExt,
    Slice,
    Sub,
    Trunc,
    Xor,
    ZExt,
)
from lanelens.semantics.operations import Operation

Rule = Callable[["Algebra", Operation, Args], Term | None]
AnyRule = TypeVar("AnyRule", bound=Callable[..., Term | None])
RULES: dict[type[Operation], Rule] = {}

_SURJECTIVE = frozenset([Add, Sub, Xor, Trunc, Slice, FNeg, BSwap, BitReverse])


def rule(*kinds: type[Operation]) -> Callable[[AnyRule], AnyRule]:
    """A rule gives the normal form of an operation, or None to leave it as it is."""

    def register(function: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


def rank(term: Term) -> tuple[bool, int]:
    """Constants go last."""
    return term.value is not None, term.number


class Algebra(Logic):
    def __init__(self) -> None:
        super().__init__()
        self.ranges = Ranges()
        self.depth = 0
        """Of the rules that are pushing an operation towards the leaves."""
        self.alters_nan = False
        """A rule has taken `x * 1.0` or its like for `x`."""
        self._built: dict[tuple[Operation, Args], Term] = {}

    def apply(self, op: Operation, args: Args) -> Term:
        term = self._built.get((op, args))
        if term is None:
            term = self._built[op, args] = self._normalised(op, args)
        return term

    def of(self, kind: type[Operation], *args: Term) -> Term:
        """An integer operation whose result is as wide as its operands."""
        return self.apply(kind.wide(args[-1].bits), args)

    def plus(self, term: Term, number: int) -> Term:
        return self.of(Add, term, self.constant(term.bits, number)) if number else term

    def times(self, term: Term, number: int) -> Term:
        return self.of(Mul, term, self.constant(term.bits, number)) if number != 1 else term

    def total(self, bits: int, parts: Iterable[tuple[Term, int]], constant: int = 0) -> Term:
        found = self.constant(bits, constant)
        for term, count in parts:
            found = self.of(Add, self.times(term, count), found)
        return found

    def compare(self, predicate: str, a: Term, b: Term) -> Term:
        return self.apply(ICmp.wide(a.bits, 1, predicate), (a, b))

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        return self.of(Select, condition, a, b)

    def resized(self, term: Term, bits: int, is_signed: bool = False) -> Term:
        if bits == term.bits:
            return term
        kind = Trunc if bits < term.bits else SExt if is_signed else ZExt
        return self.apply(kind.wide(term.bits, bits), (term,))

    def exact(self, term: Term, is_signed: bool = False) -> Term:
        return self.resized(term, EXACT_BITS, is_signed)

    def slice(self, term: Term, low: int, bits: int) -> Term:
        return self.apply(Slice.wide(term.bits, bits, low), (term,))

    def concat(self, pieces: list[Term]) -> Term:
        whole = pieces[0]
        for piece in pieces[1:]:
            whole = self.apply(Concat.wide(whole.bits, whole.bits + piece.bits), (whole, piece))
        return whole

    def moved(self, pointer: Term, offset: Term) -> Term:
        return self.apply(PtrAdd.wide(pointer.bits, pointer.bits, offset.bits), (pointer, offset))

    def regrouped(self, form: Form) -> Term:
        """The form's family is the operation. It has no operands, so nothing looks inside."""
        op = form.family
        assert isinstance(op, Regrouped)
        count = self.count
        term = self.with_form(form, op, ())
        if self.count > count:
            term.traits = self.traits_of(form.leaves)
        return term

    def parts(self, form: Form) -> list[tuple[Term, int]]:
        """Each leaf with its count."""
        return [(each, count) for count, leaves in form.counts for each in self.leaves_of(leaves)]

    def rewritten(
        self,
        root: Term,
        done: dict[Term, Term],
        after: Callable[[Term], Term] = lambda term: term,
        traits: int = 0,
    ) -> Term:
        """Rebuilds a term from the leaves up. `done` holds replacements, and gains the results.

        With `traits`, terms that have none of them are left as they are.
        """
        pending = [root]
        while pending:
            term = pending[-1]
            if term in done:
                pending.pop()
            elif traits and not term.traits & traits and not term.inner:
                done[pending.pop()] = term
            elif missing := [each for each in self.operands(term) if each not in done]:
                pending += missing
            else:
                done[pending.pop()] = after(self._rebuilt(term, done))
        return done[root]

    def _rebuilt(self, term: Term, done: dict[Term, Term]) -> Term:
        if term.kind is Regrouped:
            return self._regrouped_anew(term, done)
        if term.form and isinstance(term.op, Extreme):
            old = self.operands(term)
            new = [done[each] for each in old]
            return (
                term if tuple(new) == old else reduce(lambda a, b: self.apply(term.op, (a, b)), new)
            )
        args = tuple([done[each] for each in term.args])
        if not term.inner:
            return term if args == term.args else self.apply(term.op, args)
        inner = NO_POISON
        for each in self.members(term.inner):
            inner |= self.when(done[each])
        return self.guard(args[0], inner) if inner and args[0] is not self.false else self.false

    def _regrouped_anew(self, term: Term, done: dict[Term, Term]) -> Term:
        counts: Counts = ()
        op, constant = term.op, term.form.constant
        format_, is_sum = format_of(op.result), op.detail[0] is FAdd
        assert format_ is not None
        for old, count in self.parts(term.form):
            leaf = done[old]
            if leaf.value == (format_.sign if is_sum else format_.encode(1.0)) and count > 0:
                continue
            number = format_.decode(leaf.value) if leaf.value is not None else 0.0
            inner = leaf.form if leaf.op is op else Form(op, ((1, self.leaf(leaf)),))
            if number and math.isfinite(number):
                inner = Form(op, (), Fraction(number))
            counts = joined(counts, scaled(inner.counts, count))
            if inner.constant and is_sum:
                constant = (constant or 0) + count * inner.constant or None
            elif inner.constant:
                constant = (constant or 1) * inner.constant**count
        return self.regrouped(Form(op, counts, constant)) if counts else term

    def operands(self, term: Term) -> tuple[Term, ...]:
        if term.kind is Regrouped:
            return tuple(self.leaves_of(term.form.leaves))
        if term.form and isinstance(term.op, Extreme):  # A rule about extremes needs them whole.
            bound = term.form.constant
            constants = () if bound is None else (self.constant(term.bits, bound),)
            return (*self.leaves_of(term.form.leaves), *constants)
        return super().operands(term)

    def _normalised(self, op: Operation, args: Args) -> Term:
        kind, values, traits = type(op), [], 0
        for each in args:
            traits |= each.traits
            if each.value is not None:
                values.append(each.value)
        if len(values) == len(args) and (folded := self._folded(op, values)):
            return folded
        if traits & NONDETERMINISTIC:
            undefs = [each.kind is Undef for each in args]
            if (kind in _SURJECTIVE and any(undefs)) or (
                isinstance(op, Binary | FRem) and all(undefs)
            ):
                return self.undef(op.bits)
        if op.is_commutative and rank(args[1]) < rank(args[0]):
            args = (args[1], args[0], *args[2:])
        found = RULES.get(kind)
        return (found and found(self, op, args)) or self.plain(op, args)

    def _folded(self, op: Operation, values: list[int]) -> Term | None:
        value = None if isinstance(op, AnyNaN | PtrAdd) else op.value(*values)
        if value is None or (isinstance(op, Arithmetic) and op.is_approximate):
            return None
        if isinstance(op, Arithmetic) and op.new and op.new.is_nan(value):
            return self.plain(AnyNaN.at(op.result), (self.constant(op.bits, value),))
        return self.constant(op.bits, value)
