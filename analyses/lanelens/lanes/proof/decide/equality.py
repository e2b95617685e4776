"""Shows two terms equal under a guard: by their parts, by cases, or as whole numbers."""

from collections.abc import Iterator

from lanelens.lanes.proof.decide.bitwise import have_one_truth_table
from lanelens.lanes.proof.decide.premises import Premises
from lanelens.lanes.proof.facts.integers import READ
from lanelens.lanes.proof.symbolic.addresses import offset_between
from lanelens.lanes.proof.terms.forms import Form, joined, scaled, shared
from lanelens.lanes.proof.terms.operations import PtrAdd, Undef
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Term
from lanelens.semantics.float_intrinsics import FAbs
from lanelens.semantics.floats import FNeg, OnFloats
from lanelens.semantics.formats import format_of
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import And, Select, Xor

_MAX_DEPTH = 100
_MAX_MISSES = 300
_MAX_SPLITS = 160
_WORK_A_SPLIT = 50
_MAX_PARTNERS = 8
_MAX_SEARCHED = 200
_MAX_BITS = 160


class Equality:
    """`src` may give each of its `undef`s any value."""

    def __init__(self, premises: Premises) -> None:
        self._premises, self._terms = premises, premises.terms
        self._answers: dict[tuple[Term, Term, Term], bool] = {}
        self._misses = self._splits = 0

    def holds(self, src: Term, tgt: Term, guard: Term, depth: int = 0) -> bool:
        if src is tgt or guard is self._terms.false:
            return True
        if src.bits != tgt.bits or src.kind is Undef:
            return src.bits == tgt.bits
        found = self._answers.get((src, tgt, guard))
        if found is None:
            if depth > _MAX_DEPTH or self._misses > _MAX_MISSES or self._splits > _MAX_SPLITS:
                return False
            found = self._answers[src, tgt, guard] = self._holds(src, tgt, guard, depth + 1)
            self._misses += not found
        return found

    def _holds(self, src: Term, tgt: Term, guard: Term, depth: int) -> bool:
        facts = self._premises.facts
        if src.traits & NONDETERMINISTIC:
            if self._are_congruent(src, tgt, guard, depth):
                return True
            picks = (self._pick(src, choice, {}) for choice in range(4))
            return any(
                not e.traits & NONDETERMINISTIC and self.holds(e, tgt, guard, depth) for e in picks
            )
        if depth == 1 and self._are_always_equal(src, tgt):
            return True
        a, b = facts.restricted(src, guard), facts.restricted(tgt, guard)
        if a.kind is not b.kind:
            a, b = self._on_bits(a), self._on_bits(b)
        if a is b or have_one_truth_table(a, b):
            return True
        is_counting = (a.traits | b.traits) & (COUNTER | DATA) == COUNTER
        if is_counting and self._as_numbers(a, b, guard):
            return True
        if self._are_congruent(a, b, guard, depth):
            return True
        condition = self._undecided(a, b, guard)
        is_boolean = a.bits == 1 and not (condition and (a.traits | b.traits) & COUNTER)
        if is_boolean and self._as_numbers(a, b, guard):
            return True
        if condition:
            self._splits += 1
            self._premises.context.spend(_WORK_A_SPLIT)
            cases = (
                self._terms.both(guard, e) for e in (condition, self._terms.negation(condition))
            )
            return all(self.holds(a, b, e, depth) or self._premises.is_impossible(e) for e in cases)
        return self._as_numbers(a, b, guard)

    def _are_always_equal(self, a: Term, b: Term) -> bool:
        """With each extreme over a loop's lanes as a variable."""
        terms = self._terms

        def cut(part: Term) -> Term:
            is_cut = isinstance(part.op, Extreme) and part.traits & COUNTER and part.traits & DATA
            return terms.symbol(part.bits, "cut", part) if is_cut else part

        if a.bits > _MAX_BITS or a.kind not in READ or b.kind not in READ:
            return False
        done: dict[Term, Term] = {}
        a, b = (terms.rewritten(each, done, cut, COUNTER) for each in (a, b))
        return self._premises.facts.can_hold_alone(terms.compare("ne", a, b)) is False

    def _on_bits(self, term: Term) -> Term:
        """People write these two with a mask."""
        if term.kind not in (FNeg, FAbs) or format_of(term.op.source) is None:
            return term
        mask = self._terms.constant(term.bits, term.op.sign - (term.kind is FAbs))
        return self._terms.of(And if term.kind is FAbs else Xor, term.args[0], mask)

    def _as_numbers(self, a: Term, b: Term, guard: Term) -> bool:
        terms = self._terms
        if PtrAdd in (a.kind, b.kind):
            bases = [each.args[0] if each.kind is PtrAdd else each for each in (a, b)]
            if bases[0] is not bases[1]:
                return False
            a = offset_between(terms, a, b)
            b = terms.constant(a.bits, 0)
        if a.bits > _MAX_BITS or (a.bits > 1 and any(isinstance(e.op, OnFloats) for e in (a, b))):
            return False
        return self._premises.entail(guard, terms.compare("eq", a, b))

    def _are_congruent(self, a: Term, b: Term, guard: Term, depth: int) -> bool:
        terms = self._terms
        if a.form and b.form and a.form.family == b.form.family:
            if self._have_equal_leaves(a.form, b.form, guard, depth):
                return True
            if not a.traits & NONDETERMINISTIC:
                return False
        if a.op is not b.op or not a.args or len(a.args) != len(b.args) or a.inner or b.inner:
            return False
        if a.kind is Select and not a.args[0].traits & NONDETERMINISTIC:
            cases = (terms.both(guard, each) for each in (a.args[0], terms.negation(a.args[0])))
            return self.holds(a.args[0], b.args[0], guard, depth) and all(
                self.holds(x, y, case, depth) or self._premises.is_impossible(case)
                for x, y, case in zip(a.args[1:], b.args[1:], cases, strict=True)
            )
        orders = [b.args]
        if a.op.is_commutative or a.op.detail in ("eq", "oeq", "one", "ord"):
            swapped = (b.args[1], b.args[0], *b.args[2:])
            is_crossed = a.args[0] is swapped[0] or a.args[1] is swapped[1]
            orders = [swapped, b.args] if is_crossed else [b.args, swapped]
        return any(
            all(self.holds(x, y, guard, depth) for x, y in zip(a.args, order, strict=True))
            for order in orders
        )

    def _own_leaves(self, a: Form, b: Form) -> Iterator[list[tuple[Term, int]]]:
        common = scaled(shared(a.counts, b.counts), -1)
        return (self._terms.parts(Form(None, joined(each.counts, common))) for each in (a, b))

    def _have_equal_leaves(self, a: Form, b: Form, guard: Term, depth: int) -> bool:
        own, others = self._own_leaves(a, b)
        if a.constant != b.constant or len(own) != len(others):
            return False
        for leaf, count in own:
            near = [each for each in others[: 4 * _MAX_PARTNERS] if each[1] == count]
            near.sort(key=lambda each: -self._likeness(leaf, each[0]))
            found = (e for e in near[:_MAX_PARTNERS] if self.holds(leaf, e[0], guard, depth))
            if (partner := next(found, None)) is None:
                return False
            others.remove(partner)
        return True

    def _likeness(self, a: Term, b: Term) -> int:
        support = self._premises.facts.support
        return (a.op is b.op) + sum(each in b.args for each in a.args) - (support(a) != support(b))

    def _undecided(self, a: Term, b: Term, guard: Term) -> Term | None:
        """The condition of the outermost select that only one of them has."""
        terms, pending, seen = self._terms, [a, b], {a, b}
        if a.form and b.form and a.form.family == b.form.family:
            pending = [leaf for own in self._own_leaves(a.form, b.form) for leaf, _ in own]
        elif a.op is b.op and a.kind is not Select:
            pending = [
                each for each in (*a.args, *b.args) if each not in a.args or each not in b.args
            ]
        for term in pending:
            if (
                term.kind is Select
                and not (condition := term.args[0]).traits & NONDETERMINISTIC
                and not terms.implies(guard, condition)
                and not terms.excludes(guard, condition)
            ):
                [first, *_] = terms.literals(terms.relative(condition, guard))
                inner = first.traits & COUNTER and self._undecided(first, terms.true, guard)
                return inner or first
            if len(seen) < _MAX_SEARCHED:
                parts = terms.leaves_of(term.form.leaves) if term.form else term.args
                fresh = [each for each in parts if each not in seen]
                seen.update(fresh)
                pending += fresh
        return None

    def _pick(self, term: Term, choice: int, done: dict[Term, Term], depth: int = 0) -> Term:
        """With each `undef` as 0, all ones, 1 or a NaN, as LLVM's constant folder picks them."""
        if not term.traits & NONDETERMINISTIC or not term.args or term.inner or depth > _MAX_DEPTH:
            return term
        if term not in done:
            terms, format_ = self._terms, format_of(term.op.source)
            one, nan = (format_.encode(1.0), format_.nan) if format_ else (1, 0)
            args = [
                terms.constant(each.bits, (0, -1, one, nan)[choice])
                if each.kind is Undef
                else self._pick(each, choice, done, depth + 1)
                for each in term.args
            ]
            done[term] = terms.apply(term.op, tuple(args))
        return done[term]
