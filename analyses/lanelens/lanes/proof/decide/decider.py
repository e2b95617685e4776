"""Settles what it can of an obligation, and leaves the rest."""

from lanelens.lanes.proof.decide.equality import Equality
from lanelens.lanes.proof.decide.premises import Premises
from lanelens.lanes.proof.decide.validity import is_safe
from lanelens.lanes.proof.facts.integers import READ
from lanelens.lanes.proof.symbolic.context import Context, Obligation
from lanelens.lanes.proof.terms.sets import ALWAYS_POISON, NO_POISON, UB, Poison
from lanelens.lanes.proof.terms.terms import Lane, Term
from lanelens.semantics.conditions import Overflow

_MAX_DEPTH = 64
_TWINS_A_STEP = 12


def is_plain(context: Context, obligation: Obligation) -> bool:
    """Whether it holds as it is written."""
    src, tgt, guard, known = obligation[:4]
    excuses = src.poison | Poison(known)
    if excuses & ALWAYS_POISON or guard is context.terms.false:
        return True
    return src.term is tgt.term and not context.terms.beyond(tgt.poison, excuses, guard)


def remainder(context: Context, obligation: Obligation) -> Obligation | None:
    """None if it holds. Otherwise the part that is still to be shown."""
    if is_plain(context, obligation):
        return None
    src, tgt, guard, known, facts = obligation[:5]
    premises = Premises(context, facts, known | UB(src.poison))
    is_equal = Equality(premises).holds(src.term, tgt.term, guard)
    poison = _possible(premises, tgt.poison, guard, 0) if is_equal else tgt.poison
    premises.failures = 0
    if (is_equal and not poison) or premises.is_impossible(guard):
        return None
    if not is_equal:
        poison = _possible(premises, poison, guard, 0)
    return obligation._replace(tgt=Lane(src.term if is_equal else tgt.term, poison))


def holds(context: Context, obligation: Obligation) -> bool:
    return remainder(context, obligation) is None


def _possible(premises: Premises, conditions: Poison, guard: Term, depth: int) -> Poison:
    """Those that are not shown to be false under the guard."""
    terms, left = premises.terms, NO_POISON
    for atom in terms.members(terms.beyond(conditions, Poison(premises.excuses), guard)):
        if atom.inner and depth < _MAX_DEPTH:
            deeper = terms.both(guard, atom.args[0])
            inner = _possible(premises, atom.inner, deeper, depth + 1)
            if inner and not premises.is_impossible(deeper):
                left |= terms.guarded(atom.args[0], inner)
        elif not _is_false(premises, atom, guard):
            left |= atom.atom
    return left


def _is_false(premises: Premises, atom: Term, guard: Term) -> bool:
    terms = premises.terms
    premises.context.spend(1)
    if atom is terms.true:
        return premises.is_impossible(guard)
    if premises.rule_out(atom, guard):
        return True
    if hazard := premises.context.hazards.get(atom):
        return is_safe(premises, hazard, guard)
    if isinstance(atom.op, Overflow) and terms.ranges.cannot_overflow(atom):
        return True
    if atom.kind in READ and premises.is_impossible(terms.both(guard, atom)):
        return True
    return bool(atom.args) and _has_twin(premises, atom, guard)


def _has_twin(premises: Premises, atom: Term, guard: Term) -> bool:
    """Whether the same test of equal operands is an excuse."""
    facts, terms = premises.facts, premises.terms
    plain = facts.restricted(atom, guard)
    if plain is terms.false or premises.rule_out(plain, guard):
        return True
    equality = Equality(premises)
    twins = [each for each in terms.conditions_of(atom.op) if each is not atom]
    premises.context.spend(len(twins) // _TWINS_A_STEP)
    twins = [each for each in twins if premises.plainly_rule_out(each, guard)]
    if any(facts.restricted(each, guard) is plain for each in twins):
        return True
    twins.sort(key=lambda each: facts.support(each) != facts.support(atom))
    return any(equality.holds(each, atom, guard) for each in twins[:4])
