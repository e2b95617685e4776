"""What may be taken for granted while one obligation is settled."""

from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic.context import Context
from lanelens.lanes.proof.terms.sets import UB
from lanelens.lanes.proof.terms.terms import Term

_MAX_HOLDERS = 32
_MAX_DEPTH = 16
_MAX_FAILURES = 24


class Premises:
    """None of `excuses` holds."""

    def __init__(self, context: Context, facts: Facts, excuses: UB) -> None:
        self.context, self.terms = context, context.terms
        self.facts, self.excuses = facts, excuses | facts.known
        self._impossible: dict[Term, bool] = {}
        self._covers: dict[Term, Term] = {}
        self.failures = 0

    def is_impossible(self, condition: Term) -> bool:
        if condition is self.terms.false:
            return True
        found = self._impossible.get(condition)
        if found is None:
            if self.failures > _MAX_FAILURES or self.facts.is_exhausted:
                return False
            facts = self.facts
            can_hold = facts.can_hold_alone(condition)
            if can_hold is None or (can_hold and facts.related([condition], self.excuses, 1)):
                can_hold = facts.may_hold(condition, self.excuses)
            found = self._impossible[condition] = not can_hold
            self.failures += not found
        return found

    def entail(self, guard: Term, condition: Term) -> bool:
        terms = self.terms
        if terms.implies(guard, condition):
            return True
        return self.is_impossible(terms.both(guard, terms.negation(condition)))

    def plainly_rule_out(self, atom: Term, guard: Term) -> bool:
        return atom is self.terms.false or self.terms.implies(guard, self._cover(atom))

    def rule_out(self, atom: Term, guard: Term) -> bool:
        """Whether the condition, with the guard, would make one of the excuses hold."""
        if self.plainly_rule_out(atom, guard):
            return True
        cover = self._cover(atom)
        return cover is not self.terms.false and self.entail(guard, cover)

    def _cover(self, atom: Term, depth: int = 0) -> Term:
        """Where this holds, the atom is an excuse."""
        terms = self.terms
        if UB(atom.atom) & self.excuses:
            return terms.true
        found = self._covers.get(atom)
        if found is None:
            found = terms.false
            for each in terms.holders(atom)[-_MAX_HOLDERS:] if depth < _MAX_DEPTH else ():
                if (outer := self._cover(each, depth + 1)) is not terms.false:
                    found = terms.either(found, terms.both(outer, each.args[0]))
            self._covers[atom] = found
        return found
