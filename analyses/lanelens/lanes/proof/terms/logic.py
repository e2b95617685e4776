"""Conditions in normal form, and sets of conditions under a guard.

A condition is a conjunction of literals, or the negation of one. The tests here are syntactic:
"no" means only that it does not show.
"""

from collections.abc import Hashable, Iterable, Iterator

from lanelens.lanes.proof.terms.forms import Form
from lanelens.lanes.proof.terms.operations import EXACT_BITS, AtLeast, Guarded
from lanelens.lanes.proof.terms.sets import ALWAYS_POISON, NO_POISON, Poison, each_bit
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, PROBE, Table, Term
from lanelens.semantics.integers import And, Xor
from lanelens.semantics.operations import Operation, signed

_AND, _XOR, _AT_LEAST = And.wide(1), Xor.wide(1), AtLeast.wide(EXACT_BITS, 1)
_MAX_COMPOUND = 12
_MAX_UNWRAPPED = 16
_MAX_DEPTH = 40

Args = tuple[Term, ...]


def _key(form: Form, bits: int) -> Hashable:
    """Powers of two have only 61 hashes between them, so the key says where the last leaf lies."""
    return form, bits, form.counts[-1][1].bit_length() if form.counts else 0


class Logic(Table):
    def __init__(self) -> None:
        super().__init__()
        self.leaves: list[Term] = []
        self.leaves_by_trait = dict.fromkeys((NONDETERMINISTIC, COUNTER, DATA, PROBE), 0)
        self._unstable_leaves = 0
        self._negations = {self.true: self.false, self.false: self.true}
        self._conjunctions: dict[tuple[Term, Term], Term] = {}
        self._opposites: dict[Term, int] = {}
        self._compound = 0
        """The leaves that are bounds, or negated conjunctions."""
        self._guards = NO_POISON
        self.searched = 0
        """How many guards have been looked through."""
        self._holders: dict[Term, list[Term]] = {}
        """The guards that have each condition inside."""

    def form(self, family: Hashable, term: Term) -> Form:
        if term.value is not None:
            return Form(family, (), term.value)
        if term.form is not None and term.form.family == family:
            return term.form  # type: ignore[no-any-return]
        return Form(family, ((1, term.leaf or self.leaf(term)),))

    def leaf(self, term: Term) -> int:
        if not term.leaf:
            term.leaf = 1 << len(self.leaves)
            self.leaves.append(term)
            for trait in self.leaves_by_trait if term.traits else ():
                self.leaves_by_trait[trait] |= term.leaf if term.traits & trait else 0
            if term.traits & NONDETERMINISTIC:
                self._unstable_leaves |= term.leaf
            elif term.bits == 1 and self._is_compound(term):
                self._compound |= term.leaf
        return term.leaf

    def traits_of(self, leaves: int) -> int:
        found = 0
        for trait, those in self.leaves_by_trait.items():
            if those & leaves:
                found |= trait
        return found

    def leaves_of(self, leaves: int) -> Iterator[Term]:
        return (self.leaves[at] for at in each_bit(leaves))

    def shares_unstable_leaf(self, a: Form, b: Form) -> int:
        return self._unstable_leaves and a.leaves & b.leaves & self._unstable_leaves

    def having(self, form: Form, bits: int) -> Term | None:
        return self.table.get(_key(form, bits))

    def with_form(self, form: Form, op: Operation, args: Args) -> Term:
        """The term that has this form; `op` on `args` if it is the first."""
        counts = form.counts
        if not counts:
            return self.constant(op.bits, form.constant or 0)
        if form.constant is None and len(counts) == 1:
            count, leaves = counts[0]
            if count == 1 and not leaves & (leaves - 1):
                return self.leaves[leaves.bit_length() - 1]
        key = _key(form, op.bits)
        term = self.table.get(key)
        if term is None:
            term = self.new(key, op, args)
            term.form = form
            if term.traits & ~NONDETERMINISTIC:  # A leaf may have cancelled out.
                term.traits = self.traits_of(form.leaves) | term.traits & NONDETERMINISTIC
        return term

    def negation(self, condition: Term) -> Term:
        found = self._negations.get(condition)
        if found is None:
            form = self.form(Xor, condition)
            flipped = Form(Xor, form.counts, None if form.constant else 1)
            found = self.with_form(flipped, _XOR, (condition, self.true))
            self._negations[condition], self._negations[found] = found, condition
        return found

    @staticmethod
    def is_negation(condition: Term) -> bool:
        return condition.kind is Xor and bool(condition.form and condition.form.constant)

    def at_least(self, total: Term, bound: int) -> Term:
        """`total` has `EXACT_BITS`, and is read as signed."""
        if total.value is not None:
            return self.constant(1, signed(total.value, EXACT_BITS) >= bound)
        return self.plain(_AT_LEAST, (total, self.constant(EXACT_BITS, bound)))

    def literals(self, condition: Term) -> list[Term]:
        if condition.kind is And and condition.form:
            return list(self.leaves_of(condition.form.leaves))
        return [] if condition is self.true else [condition]

    def both(self, a: Term, b: Term) -> Term:
        if a.value is not None:
            return b if a.value else a
        if b.value is not None:
            return a if b.value else b
        found = self._conjunctions.get((a, b))
        if found is None:
            found = self._conjunctions[a, b] = self._both(a, b)
        return found

    def all_of(self, conditions: Iterable[Term]) -> Term:
        whole = self.true
        for each in conditions:
            whole = self.both(whole, each)
        return whole

    def either(self, a: Term, b: Term) -> Term:
        if a.value is not None or b.value is not None:
            return self.true if self.true in (a, b) else b if a is self.false else a
        first, second = self._literals(a), self._literals(b)
        common = first & second & ~self._unstable_leaves
        if common:
            a, b = self._joined(first & ~common), self._joined(second & ~common)
        rest = self.negation(self.both(self.negation(a), self.negation(b)))
        return self.both(self._joined(common), rest)

    def relative(self, condition: Term, guard: Term) -> Term:
        """Equal to the condition wherever the guard holds."""
        if guard.value is not None or condition.value is not None:
            return condition
        own = self._literals(condition)
        common = own & self._literals(guard) & ~self._unstable_leaves
        return self._joined(own & ~common) if common else condition

    def implies(self, a: Term, b: Term) -> bool:
        if b is self.true or a is self.false:
            return True
        if a is self.true or b is self.false or b.traits & NONDETERMINISTIC:
            return False
        first, second = self._literals(a), self._literals(b)
        missing = second & ~first
        return not missing or (not missing & ~self._compound and self.both(a, b) is a)

    def excludes(self, a: Term, b: Term) -> bool:
        if a.value is not None or b.value is not None:
            return self.false in (a, b)
        first, second = self._literals(a), self._literals(b)
        if first & self._opposite(b):
            return True
        if not second & self._compound and not self._may_clash(first, second):
            return False
        return self.both(a, b) is self.false

    def _may_clash(self, literals: int, plain: int) -> bool:
        """Whether a negated conjunction among the first has at most one part that is left open."""
        for each in self.leaves_of(literals & self._compound):
            inner = self.negation(each)
            if inner.kind is And and (parts := self._literals(inner)) & plain:
                left = parts & ~(literals | plain | self._compound)
                if not left & (left - 1):
                    return True
        return False

    def _literals(self, condition: Term) -> int:
        if condition.kind is And and condition.form:
            return int(condition.form.counts[0][1])
        return condition.leaf or self.leaf(condition)

    def _opposite(self, condition: Term) -> int:
        """The negation of each literal."""
        found = self._opposites.get(condition)
        if found is None:
            found = sum(self.leaf(self.negation(each)) for each in self.literals(condition))
            found = self._opposites[condition] = found & ~self._unstable_leaves
        return found

    def _is_compound(self, literal: Term) -> bool:
        if self.is_negation(literal):
            inner = self.negation(literal)
            return inner.kind is AtLeast or (inner.kind is And and inner.form is not None)
        return literal.kind is AtLeast

    def _joined(self, literals: int) -> Term:
        found = self.having(Form(And, ((1, literals),)), 1)
        if found is None:
            found, so_far = self.true, 0
            for each in self.leaves_of(literals):
                so_far |= each.leaf
                found = self.with_form(Form(And, ((1, so_far),)), _AND, (found, each))
        return found

    def _both(self, a: Term, b: Term) -> Term:
        first, second = self._literals(a), self._literals(b)
        literals, opposite = first | second, self._opposite(a) | self._opposite(b)
        if literals & opposite:
            return self.false
        if (
            0 < (literals & self._compound).bit_count() <= _MAX_COMPOUND
            and (simpler := self._simplified(literals, opposite)) is not None
        ):
            return simpler
        found = self.with_form(Form(And, ((1, literals),)), _AND, (a, b))
        self._opposites[found] = opposite
        return found

    def _bound(self, literal: Term) -> tuple[Term, bool, int] | None:
        """A sum, whether the bound is a lower one, and the bound."""
        is_upper = self.is_negation(literal)
        atom = self.negation(literal) if is_upper else literal
        if atom.kind is not AtLeast or atom.traits & NONDETERMINISTIC:
            return None
        return atom.args[0], not is_upper, signed(atom.args[1].value or 0, EXACT_BITS) - is_upper

    def _simplified(self, literals: int, opposite: int) -> Term | None:
        """Without weaker bounds, and with what the others decide of a negated conjunction."""
        tightest: dict[tuple[Term, bool], tuple[int, Term]] = {}
        negated, kept = [], literals
        for each in self.leaves_of(literals & self._compound):
            if (bound := self._bound(each)) is None:
                negated.append(each)
                continue
            total, is_lower, limit = bound
            other = tightest.setdefault((total, is_lower), (limit, each))
            if other[1] is not each:
                is_tighter = (limit > other[0]) == is_lower
                kept &= ~(other[1] if is_tighter else each).leaf
                tightest[total, is_lower] = (limit, each) if is_tighter else other

        def holds(literal: Term) -> bool:
            bound = self._bound(literal)
            known = bound and tightest.get(bound[:2])
            return bool(
                bound and known and (known[0] >= bound[2] if bound[1] else known[0] <= bound[2])
            )

        if any(holds(self.negation(each)) for _, each in tightest.values()):
            return self.false
        for each in negated:
            parts = self._literals(self.negation(each))
            bounds = list(self.leaves_of(parts & self._compound)) if tightest else []
            if parts & opposite or any(holds(self.negation(part)) for part in bounds):
                kept &= ~each.leaf
            elif true := parts & literals | sum(part.leaf for part in bounds if holds(part)):
                rest = self.negation(self._joined(parts & ~true))
                return self.both(self._joined(kept & ~each.leaf), rest)
        return None if kept == literals else self._joined(kept)

    def guard(self, condition: Term, inner: Poison) -> Term:
        """`condition` and any of `inner`."""
        key = Guarded, condition, inner, int(inner).bit_length()
        term = self.table.get(key)
        if term is None:
            term = self.new(key, Guarded.wide(1), (condition,))
            term.inner = inner
            self._guards |= self.when(term)
            for each in self.members(inner):
                self._holders.setdefault(each, []).append(term)
        return term

    def holders(self, condition: Term) -> list[Term]:
        """The guards that have it inside."""
        return self._holders.get(condition, [])

    def guarded(self, condition: Term, inner: Poison) -> Poison:
        if not inner or condition is self.true:
            return inner
        if inner & ALWAYS_POISON or condition is self.false:
            return self.when(condition)
        found = NO_POISON
        if inner.bit_count() <= _MAX_UNWRAPPED:
            for each in self.members(inner):
                if each.inner:
                    inner &= ~each.atom
                    found |= self.guarded(self.both(condition, each.args[0]), each.inner)
                elif each.leaf and self.excludes(condition, each):
                    inner &= ~each.atom
        return found | self.guard(condition, inner).atom if inner else found

    def unwrapped(self, conditions: Poison, guard: Term) -> Poison:
        """With those inside each guard that `guard` implies."""
        for each in self.members(conditions & self._guards):
            if self.implies(guard, each.args[0]):
                conditions = conditions & ~each.atom | self.unwrapped(each.inner, guard)
        return conditions

    def denying(self, condition: Term) -> Poison:
        """The conditions that are false when this one holds."""
        found = NO_POISON
        for each in self.literals(condition):
            found |= self.when(self.negation(each))
        return found

    def beyond(self, own: Poison, others: Poison, guard: Term, depth: int = 0) -> Poison:
        """Those of `own` that may hold under `guard` although none of `others` does."""
        left = own & ~others
        if not left or others & ALWAYS_POISON or guard is self.false:
            return NO_POISON
        for each in self.members(left):
            if each.inner and depth < _MAX_DEPTH:
                deeper = self.both(guard, each.args[0])
                is_covered = bool(deeper.atom & others) or not self.beyond(
                    each.inner, others, deeper, depth + 1
                )
            else:
                is_covered = (
                    guard is not self.true and bool(each.leaf) and self.excludes(guard, each)
                )
            if is_covered or self.is_among(each, others, guard):
                left &= ~each.atom
        return left

    def is_among(self, condition: Term, others: Poison, guard: Term, depth: int = 0) -> bool:
        """Whether one of `others` holds when both `condition` and `guard` do."""
        if condition.atom & others:
            return True
        holders = self._holders.get(condition, ()) if guard is not self.true else ()
        self.searched += len(holders)
        if len(holders) > _MAX_UNWRAPPED:  # The usual case needs no search.
            same = [each for each in holders if each.args[0] is guard]
            holders = [*same, *holders[:_MAX_UNWRAPPED], *holders[-_MAX_UNWRAPPED:]]
        return depth < _MAX_DEPTH and any(
            self.implies(guard, each.args[0]) and self.is_among(each, others, guard, depth + 1)
            for each in holders
        )
