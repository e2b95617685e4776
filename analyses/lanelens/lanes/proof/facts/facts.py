"""What is known at a cut, and the questions that a proof asks of it."""

import operator
from collections.abc import Hashable
from functools import cache, cached_property, partial

from lanelens.lanes.proof.facts.extremes import in_order
from lanelens.lanes.proof.facts.formulas import Linear, every
from lanelens.lanes.proof.facts.integers import READ, Integers
from lanelens.lanes.proof.facts.search import Effort, Search
from lanelens.lanes.proof.facts.simplex import Sum
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.operations import EXACT_BITS, AtLeast
from lanelens.lanes.proof.terms.sets import ALWAYS_UB, NO_UB, UB, Poison, each_bit
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Term
from lanelens.semantics import conditions as tests
from lanelens.semantics import integers as ops
from lanelens.semantics.integer_intrinsics import Extreme, USubSat

_MAX_FACTS = 120
_MAX_EXCUSES = 48
_MAX_HOPS = 4
_MAX_SHAPE = 80
_MAX_BITS = 128
_COPIES_A_STEP = 4

_TESTS = frozenset(
    [ops.ICmp, AtLeast, tests.OutsideRanges, tests.TruncOverflow, *tests.Overflow.__subclasses__()]
)
_NUMBERS = frozenset(
    [
        ops.ZExt,
        ops.SExt,
        ops.LShr,
        ops.AShr,
        ops.And,
        ops.UDiv,
        ops.URem,
        ops.SDiv,
        ops.SRem,
        USubSat,
    ]
).union(Extreme.__subclasses__())
SIMPLIFIED = _TESTS | _NUMBERS


class Mentions:
    """Which conditions speak of which free variables, so that a question loads only its own."""

    def __init__(self, terms: Algebra, effort: Effort) -> None:
        self.terms, self.effort = terms, effort
        self._supports: dict[Term, int] = {}
        self._atoms: dict[int, UB] = {}
        self._listed = NO_UB
        self.answers: dict[Hashable, bool] = {}
        """Whether a condition of each shape can hold."""

    def support(self, root: Term) -> int:
        supports, terms, pending = self._supports, self.terms, [root]
        while pending:
            term = pending[-1]
            if term in supports:
                pending.pop()
            elif term.kind not in READ:
                supports[pending.pop()] = terms.leaf(term) if term.value is None else 0
            elif missing := [each for each in terms.operands(term) if each not in supports]:
                pending += missing
            else:
                found = 0
                for each in terms.operands(pending.pop()):
                    found |= supports[each]
                supports[term] = found
        return supports[root]

    def related(self, support: int, among: UB, most: int, hops: int = _MAX_HOPS) -> list[Term]:
        """Those that share a variable with it, or with one that does. The nearest come first."""
        for atom in self.terms.members(among & ~self._listed):
            for at in each_bit(self.support(atom)):
                self._atoms[at] = self._atoms.get(at, NO_UB) | UB(atom.atom)
        self._listed |= among
        found: list[Term] = []
        seen = 0
        for _ in range(hops):
            atoms = NO_UB
            for at in each_bit(support & ~seen):
                atoms |= self._atoms.get(at, NO_UB)
            fresh, seen = list(self.terms.members(atoms & among)), support
            among &= ~atoms
            found += fresh[::-1][: most - len(found)]
            if not fresh or len(found) == most:
                break
            for each in fresh:
                support |= self.support(each)
        return found


class Facts:
    """None of the conditions in `known` holds."""

    def __init__(self, mentions: Mentions, known: UB, parent: "Facts | None" = None) -> None:
        self.terms, self.known = mentions.terms, known
        self._mentions, self._parent = mentions, parent
        self._integers: Integers | None = None
        self._loaded, self._covered = NO_UB, 0
        self._simplified: dict[Term, Term] = {}
        self._restricted: dict[Term, dict[Term, Term]] = {}
        self._resolved: dict[Sum, Linear] = {}
        self._sums: dict[object, Term | None] = {}
        self._children: dict[UB, Facts] = {}

    def given(self, known: UB, guard: Term | None = None) -> "Facts":
        """With more that is known."""
        known |= self.known
        if guard is not None:
            terms = self.terms
            news = UB(terms.unwrapped(Poison(known), guard) | terms.denying(guard))
            known = news | self.known
        if known == self.known:
            return self
        return self._children.get(known) or self._children.setdefault(
            known, Facts(self._mentions, known, self)
        )

    @property
    def is_exhausted(self) -> bool:
        """Nothing more can be shown."""
        return self._mentions.effort.left < 0

    def within(self, known: UB) -> "Facts":
        """With no more known than that."""
        return self if known == self.known else Facts(self._mentions, known)

    def only_of(self, condition: Term) -> "Facts":
        """Those that speak of no variable but its own. They are far quicker to search than all."""
        support, known = self.support(condition), NO_UB
        for atom in self._mentions.related(support, self.known, _MAX_FACTS, hops=1):
            if not self.support(atom) & ~support:
                known |= UB(atom.atom)
        return self.within(known)

    def support(self, term: Term) -> int:
        return self._mentions.support(term)

    def related(self, roots: list[Term], among: UB, most: int) -> list[Term]:
        support = 0
        for each in roots:
            support |= self._mentions.support(each)
        return self._mentions.related(support, among, most)

    def _about(self, *roots: Term) -> Integers:
        if self._integers is None:
            parent = self._parent
            while parent and parent._integers is None:
                parent = parent._parent
            if parent and parent._integers:
                self._integers, self._loaded = parent._integers.copy(), parent._loaded
                self._mentions.effort.report(len(self._integers.variables) // _COPIES_A_STEP)
            else:
                self._integers = Integers(self.terms, Search(self._mentions.effort))
            self._parent = None
        support = 0
        for each in roots:
            support |= self._mentions.support(each)
        if support & ~self._covered:
            fresh = self._mentions.related(support & ~self._covered, self.known, _MAX_FACTS)
            self._covered |= support
            # Plain bounds first: they decide the wraps in the others.
            for atom in sorted(fresh, key=lambda each: (bool(each.inner), each.number)):
                if not UB(atom.atom) & self._loaded:
                    self._loaded |= UB(atom.atom)
                    self._integers.assume(self._integers.denial(atom))
        return self._integers

    def may_hold(self, condition: Term, excuses: UB = NO_UB) -> bool:
        """Whether it may hold while none of `excuses` does."""
        terms, excuses = self.terms, excuses | self.known
        if condition is terms.false or excuses & ALWAYS_UB:
            return False
        if any(UB(each.atom) & excuses for each in terms.literals(condition)):
            return False
        integers = self._about(condition)
        formula = integers.formula(condition)
        if not integers.may_hold(formula):
            return False
        support = self._mentions.support(condition)
        others = self._mentions.related(support, excuses & ~self.known, _MAX_EXCUSES)
        if not others:
            return True
        self._about(*others)
        return integers.may_hold(every([*map(integers.denial, others), formula]))

    def can_hold_alone(self, condition: Term) -> bool | None:
        """Without the facts; None if that is not tried. The lanes of a vector are answered once."""
        mentions = self._mentions
        shape = None if condition.traits & COUNTER else _shape(self.terms, condition)
        if shape and shape not in mentions.answers:
            integers = Integers(self.terms, Search(mentions.effort))
            mentions.answers[shape] = integers.may_hold(integers.formula(condition))
        return mentions.answers.get(shape)

    def entails(self, condition: Term) -> bool:
        return not self.may_hold(self.terms.negation(condition))

    def bounds(self, term: Term, is_signed: bool = False) -> tuple[int, int]:
        if term.value is not None or term.bits > EXACT_BITS:
            return self.terms.ranges.bounds(term, is_signed)
        integers = self._about(term)
        value = self._exact(term, is_signed) or integers.value(term, is_signed)
        return integers.extreme(value, True, splits=True), integers.extreme(
            value, False, splits=True
        )

    def constant(self, term: Term) -> int | None:
        """Its bits, if it can have only one value."""
        if term.value is not None or term.bits > _MAX_BITS or term.traits & NONDETERMINISTIC:
            return term.value
        integers = self._about(term)
        for each in integers.congruent(term, True) or [integers.value(term)]:
            for value in integers.samples(each, splits=True):
                if integers.is_within(each, value, value, splits=True):
                    return value % (1 << term.bits)
        return None

    @cached_property
    def constants(self) -> dict[Term, Term]:
        """What the checks on the way here have pinned down, such as a stride."""
        terms, known = self.terms, self.known
        atoms = (each for each in terms.conditions_of(ops.Xor.wide(1)) if UB(each.atom) & known)
        tests = (terms.negation(each) for each in atoms if terms.is_negation(each))
        equations = (e.args for e in tests if e.kind is ops.ICmp and e.op.detail == "eq")
        return {a: b for a, b in equations if b.value is not None and not a.traits}

    def restricted(self, term: Term, guard: Term) -> Term:
        """A term that is equal where the guard holds, without the tests that it decides."""
        terms = self.terms
        if guard is terms.true and not term.traits & COUNTER and not self.constants:
            return term

        guarded = cache(partial(self.given, NO_UB, guard))

        def decided(part: Term) -> Term:
            if part.bits == 1 and part.value is None and not part.traits & NONDETERMINISTIC:
                if terms.implies(guard, part):
                    return terms.true
                if terms.excludes(guard, part):
                    return terms.false
            if part.traits & (COUNTER | DATA) == COUNTER and part.kind in _TESTS:
                found = guarded().simplified(part)
                return part if found.value is None else found
            return (part.traits & COUNTER and in_order(terms, part, self.entails)) or part

        if guard not in self._restricted:
            self._restricted[guard] = dict(self.constants)
        return terms.rewritten(term, self._restricted[guard], decided)

    def simplified(self, term: Term) -> Term:
        """An equal term, written so that the same number or comparison is the same term."""
        if term.kind not in SIMPLIFIED or term.traits & NONDETERMINISTIC:
            if term.kind is ops.Xor and self.terms.is_negation(term) and term.bits == 1:
                return self.terms.negation(self.simplified(self.terms.negation(term)))
            return term
        found = self._simplified.get(term)
        if found is None:
            if term.args[0].bits > _MAX_BITS and term.kind is not AtLeast:
                found = None
            elif term.kind in _TESTS:
                found = self._test(term)
            elif term.bits > 1:
                found = self._number(term)
            found = self._simplified[term] = found or term
        return found

    def _resolve(self, value: Linear) -> Linear:
        """Without the variables whose case the facts decide."""
        found = self._resolved.get(value.total)
        if found is None:
            found = Linear()
            for variable, factor in value.total:
                if (alone := ((variable, 1),)) not in self._resolved:
                    self._resolved[alone] = self._decided(variable)
                found = found.plus(self._resolved[alone], factor)
            self._resolved[value.total] = found
        return found.shifted(value.constant)

    def _decided(self, number: int) -> Linear:
        integers = self._about()
        variable, own = integers.variables[number], Linear(((number, 1),))
        if variable.term and variable.wraps:
            wraps, bits = self._resolve(variable.wraps), variable.term.bits
            return integers.unwrapped(wraps, bits, variable.is_signed, splits=True) or own
        for each in variable.same_as:
            if integers.is_within(own.plus(each, -1), 0, 0, splits=True):
                return self._resolve(each)
        return own

    def _exact(self, term: Term, is_signed: bool) -> Linear | None:
        """None for a sum that may wrap."""
        integers = self._about(term)
        ways = integers.congruent(term, is_signed)
        if not ways:
            return self._resolve(integers.value(term, is_signed))
        for each in ways:
            value = self._resolve(each)
            if found := integers.unwrapped(value, term.bits, is_signed, splits=True):
                return found
        return None if term.traits & COUNTER else integers.value(term, is_signed)

    def _term(self, value: Linear, bits: int) -> Term | None:
        key, terms = (value.total, bits), self.terms
        if key not in self._sums:
            variables = self._about().variables
            parts = [
                (terms.resized(own.term, bits, own.is_signed), factor)
                for each, factor in value.total
                if (own := variables[each]).term
            ]
            self._sums[key] = terms.total(bits, parts) if len(parts) == len(value.total) else None
        found = self._sums[key]
        return found and terms.plus(found, value.constant)

    def _number(self, term: Term) -> Term | None:
        if term.kind is ops.And:
            mask = term.form and term.form.constant
            if not mask:
                return None
            [whole, *others] = self.terms.leaves_of(term.form.leaves)
            is_ring = term.traits == COUNTER and not others and not mask & mask + 1
            if is_ring and self._within(self._exact(whole, False), 0, mask) is self.terms.true:
                return whole  # The vectorizer has checked that the index does not come round.
        is_extension = term.kind in (ops.ZExt, ops.SExt)
        value = (
            self._exact(term.args[0], term.kind is ops.SExt)
            if is_extension
            else self._exact(term, False)
        )
        return value and self._term(value, term.bits)

    def _nonnegative(self, value: Linear) -> Term | None:
        integers, terms = self._about(), self.terms
        if integers.is_at_least(value, 0, splits=True):
            return terms.true
        if integers.is_at_least(value.times(-1), 1, splits=True):
            return terms.false
        total, factor = value.reduced()
        low, high = integers.interval(Linear(total))
        if max(-low, high, abs(value.constant)) >> (EXACT_BITS - 2):
            return None
        if (whole := self._term(Linear(total), EXACT_BITS)) is None:
            return None
        if factor > 0:
            return terms.at_least(whole, -(value.constant // factor))
        return terms.negation(terms.at_least(whole, value.constant // -factor + 1))

    def _within(self, value: Linear | None, low: int, high: int) -> Term | None:
        if value is None:
            return None
        above = self._nonnegative(value.shifted(-low))
        if above is self.terms.false:
            return above
        below = self._nonnegative(value.times(-1).shifted(high))
        return above and below and self.terms.both(above, below)

    def _equality(self, a: Term, b: Term) -> Term | None:
        difference, found = self.terms.of(ops.Sub, a, b), None
        integers, modulus = self._about(difference), 1 << a.bits
        for each in integers.congruent(difference, False, needs_fit=False) or [
            integers.value(difference)
        ]:
            value = self._resolve(each)
            low, high = integers.interval(value)
            if high // modulus > -(-low // modulus):
                low, high = (integers.extreme(value, end, splits=True) for end in (True, False))
            if high // modulus <= (first := -(-low // modulus)):
                test = self._within(value, first * modulus, first * modulus)
                if test and (test.value is not None or not value.total):
                    return test
                found = found or test
        return found

    def _test(self, term: Term) -> Term | None:
        op, args = term.op, term.args
        inside: Term | None = None
        if isinstance(op, ops.ICmp) and op.detail == "eq":
            return self._equality(*args)
        if isinstance(op, ops.ICmp | AtLeast):
            a, b = (self._exact(each, op.detail != "ult") for each in args)
            inside = a and b and self._nonnegative(a.plus(b, -1))
            if isinstance(op, AtLeast):
                return inside
        elif isinstance(op, tests.Overflow):
            a, b = (self._exact(each, op.is_signed) for each in args)
            arithmetic = type(op).arithmetic
            if a and b and arithmetic in (operator.add, operator.sub):
                inside = self._within(a.plus(b, arithmetic(0, 1)), *op.limits)
            elif a and b and arithmetic is operator.mul and not b.total:
                inside = self._within(a.times(b.constant), *op.limits)
        elif not self.may_hold(term):
            return self.terms.false
        return inside and self.terms.negation(inside)


def _shape(terms: Algebra, root: Term) -> Hashable:
    """Equal for conditions that differ only in their free variables. None for a large one."""
    numbers, rows = {root: 0}, []
    for term in (pending := [root]):
        if term.traits & NONDETERMINISTIC or len(pending) > _MAX_SHAPE:
            return None
        is_read = term.kind in READ
        parts = (*term.args, *terms.members(term.inner)) if is_read else ()
        for each in parts:
            if each not in numbers:
                numbers[each] = len(numbers)
                pending.append(each)
        rows.append((term.op if is_read else term.bits, term.value, *map(numbers.get, parts)))
    return tuple(rows)
