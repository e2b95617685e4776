"""The normal form of `select`, in which a branch and its if-converted form meet."""

from lanelens.ir.types import FloatType
from lanelens.lanes.proof.terms.algebra import Algebra, rule
from lanelens.lanes.proof.terms.forms import Form, shared
from lanelens.lanes.proof.terms.logic import Args
from lanelens.lanes.proof.terms.operations import PtrAdd
from lanelens.lanes.proof.terms.rules import LATTICES, family_of, neutral_of
from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Term
from lanelens.semantics.floats import FAdd
from lanelens.semantics.integer_intrinsics import SMax, SMin, UMax, UMin
from lanelens.semantics.integers import Add, ICmp, Mul, Select, Sub
from lanelens.semantics.operations import Operation

_EXTREMES = {"slt": (SMin, SMax), "ult": (UMin, UMax)}
_MAX_DEPTH = 24


@rule(Select)
def _select(terms: Algebra, op: Operation, args: Args) -> Term | None:
    condition, a, b = args
    if condition.value is not None or a is b:
        return b if condition.value == 0 else a
    if terms.is_negation(condition):
        return terms.select(terms.negation(condition), b, a)
    if op.bits == 1 and (a.value is not None or b.value is not None):
        known, other = (a, b) if a.value is not None else (b, a)
        picks = condition if known is a else terms.negation(condition)
        return (
            terms.either(picks, other) if known.value else terms.both(terms.negation(picks), other)
        )
    if (condition.traits | a.traits | b.traits) & NONDETERMINISTIC or terms.depth > _MAX_DEPTH:
        return None
    if (
        condition.kind is ICmp
        and condition.op.detail != "eq"
        and condition.args in ((a, b), (b, a))
    ):
        return terms.of(_EXTREMES[condition.op.detail][condition.args[0] is b], a, b)
    terms.depth += 1
    found = _nested(terms, condition, a, b) or _factored(terms, condition, a, b)
    terms.depth -= 1
    return found


def _nested(terms: Algebra, condition: Term, a: Term, b: Term) -> Term | None:
    if a.kind is Select and b.kind is Select and {*a.args[1:]} == {*b.args[1:]}:
        second = b.args[0] if a.args[1] is b.args[1] else terms.negation(b.args[0])
        return terms.select(terms.select(condition, a.args[0], second), *a.args[1:])
    for picks, inner, other in ((condition, a, b), (terms.negation(condition), b, a)):
        if inner.kind is not Select:
            continue
        second, x, y = inner.args
        for then, taken, left in ((second, x, y), (terms.negation(second), y, x)):
            if terms.implies(picks, then):
                return terms.select(picks, taken, other)
            if left is other:
                return terms.select(terms.both(picks, then), taken, other)
    return None


def _factored(terms: Algebra, condition: Term, a: Term, b: Term) -> Term | None:
    """What both arms have goes outside: `c ? s + x : s` is `s + (c ? x : 0)`."""
    if a.bits == 1:
        return _of_conditions(terms, condition, a, b)
    for first, second, picks in ((a, b, condition), (b, a, terms.negation(condition))):
        if (
            first.kind is PtrAdd
            and first.args[0] in (second, *second.args[:1])
            and (second.kind is PtrAdd or second is first.args[0])
        ):
            base, offset = first.args
            other = terms.constant(offset.bits, 0) if second is base else second.args[1]
            return terms.moved(base, terms.select(picks, offset, other))
        if (
            first.kind is FAdd
            and second in first.args
            and isinstance(first.op.source, FloatType)
            and first.op.source.bits <= 64
        ):
            added = first.args[first.args[0] is second]
            terms.alters_nan = True
            zero = terms.constant(first.bits, first.op.sign)
            return terms.apply(first.op, (second, terms.select(picks, added, zero)))
    for each in (a, b):
        family = each.form and each.form.family
        if family is None or not terms.form(family, a).leaves & terms.form(family, b).leaves:
            continue
        if family is Add:
            return _common_sum(terms, condition, a, b)
        if each.kind is Mul or each.kind in LATTICES:
            return _common(terms, each.op, condition, a, b)
    return None


def _common_sum(terms: Algebra, condition: Term, a: Term, b: Term) -> Term | None:
    first, second = terms.form(Add, a), terms.form(Add, b)
    counts = shared(first.counts, second.counts)
    if not counts:
        return None
    for whole, form in ((b, second), (a, first)):
        if form.counts == counts:
            common = whole
            break
    else:
        common = terms.total(a.bits, terms.parts(Form(Add, counts)), second.constant or 0)
    rests = (terms.of(Sub, each, common) for each in (a, b))
    return terms.of(Add, common, terms.select(condition, *rests))


def _of_conditions(terms: Algebra, condition: Term, a: Term, b: Term) -> Term | None:
    """A conjunction that is all in the other, or a disjunction that is."""
    for first, second, picks in ((a, b, condition), (b, a, terms.negation(condition))):
        for flips in (False, True):
            x, y = (terms.negation(each) if flips else each for each in (first, second))
            mine, common = terms.literals(x), terms.literals(y)
            if len(mine) > len(common) and set(common) <= set(mine):
                rest = terms.all_of(each for each in mine if each not in common)
                found = terms.both(y, terms.either(terms.negation(picks), rest))
                return terms.negation(found) if flips else found
    return None


def _common(terms: Algebra, op: Operation, condition: Term, a: Term, b: Term) -> Term | None:
    family, neutral = family_of(op), 1 if type(op) is Mul else neutral_of(op)
    first, second = terms.form(family, a), terms.form(family, b)
    if neutral is None or any(count != 1 for count, _ in (*first.counts, *second.counts)):
        return None
    leaves = first.leaves & second.leaves
    same = first.constant if first.constant == second.constant else None

    def built(members: int, constant: int | None) -> Term:
        found = terms.having(Form(family, ((1, members),), constant), op.bits)
        if found is None:
            parts = list(terms.leaves_of(members))
            parts += [terms.constant(op.bits, constant)] if constant is not None else []
            found = parts[0] if parts else terms.constant(op.bits, neutral)
            for each in parts[1:]:
                found = terms.apply(op, (found, each))
        return found

    x, y = (
        built(each.leaves & ~leaves, each.constant if same is None else None)
        for each in (first, second)
    )
    terms.alters_nan |= family is op
    return terms.apply(op, (built(leaves, same), terms.select(condition, x, y)))
