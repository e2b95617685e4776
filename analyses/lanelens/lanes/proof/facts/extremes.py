"""The lemmas behind loops that find the last round in which something held.

Each lane keeps `c ? i : old`. The indices only rise, so the greatest of the lanes is the index of
the last lane whose condition holds, or else the greatest of the old values.

For the place of a minimum, each lane also keeps its own minimum, and only the lanes that hold the
least one count. Of those, a lane that has just met it has a greater index than all that have not.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Term
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import ICmp, Select, Sub
from lanelens.semantics.operations import signed

Entails = Callable[[Term], bool]


class Find(NamedTuple):
    """One lane in one round."""

    condition: Term
    found: Term
    old: Term


def is_not_past(terms: Algebra, op: Extreme, a: Term, b: Term) -> Term:
    """That the extreme of the two is `b`."""
    return terms.compare(("s" if op.is_signed else "u") + ("le" if op.is_maximum else "ge"), a, b)


def in_order(terms: Algebra, term: Term, entails: Entails) -> Term | None:
    """What joins the lanes' indices, as the scalar loop finds it: one round after the other."""
    op = term.op
    if term.traits & (COUNTER | DATA | NONDETERMINISTIC) != COUNTER | DATA:
        return None
    if term.kind is Select:
        return _unless_none(terms, term, entails)
    if term.kind is ICmp and op.detail != "eq":
        return _never_past(terms, term, entails)
    if not isinstance(op, Extreme) or not term.form or term.form.constant is not None:
        return None
    leaves = list(terms.leaves_of(term.form.leaves))
    if any(each.kind is not Select for each in leaves):
        return None
    return _last_found(terms, op, leaves, entails) or _last_best(terms, op, leaves, entails)


def _unless_none(terms: Algebra, term: Term, entails: Entails) -> Term | None:
    """`index == none ? start : index`, where `none` is no index that this round finds."""
    test, start, index = term.args
    if test.kind is not ICmp or test.op.detail != "eq" or test.args[0] is not index:
        return None
    none, finds = test.args[1], []
    if index.kind is Select and index.args[1] is none:  # An epilogue starts so, from `before`.
        before = index.args[2]
        if index.args[0] is terms.compare("eq", before, start) and all(
            each is start or none in unequal or entails(terms.compare("ne", each, none))
            for each, unequal in _values_of(terms, before)
        ):
            return before
    while index.kind is Select and none.value is not None:
        find = _find(terms, index)
        if not find or not entails(terms.compare("ne", find.found, none)):
            break
        finds.append(find)
        index = find.old
    index = terms.select(terms.compare("eq", index, none), start, index)
    for each in reversed(finds):
        index = terms.select(each.condition, each.found, index)
    return index


def _never_past(terms: Algebra, test: Term, entails: Entails) -> Term | None:
    """A comparison of a found index with a counter, if it fails whichever index was found."""
    at = int(bool(test.args[1].traits & DATA))
    index, counter = test.args[at], test.args[1 - at]
    if counter.traits & DATA or not index.traits & COUNTER or index.kind is not Select:
        return None
    rows = ((counter, each) if at else (each, counter) for each, _ in _values_of(terms, index))
    is_false = all(entails(terms.negation(terms.apply(test.op, row))) for row in rows)
    return terms.false if is_false else None


def _values_of(terms: Algebra, root: Term) -> Iterator[tuple[Term, frozenset[Term]]]:
    """Terms of which it always equals one, each with those that it then differs from."""
    pending = {(root, frozenset[Term]()): None}
    seen = set(pending)
    while pending:
        (term, unequal), _ = pending.popitem()
        parts = []
        if term.kind is Select:
            test, a, b = term.args
            is_told = test.kind is ICmp and test.op.detail == "eq" and b in test.args
            parts = [(a, unequal), (b, unequal | {*test.args} - {b} if is_told else unequal)]
        elif isinstance(term.op, Extreme):
            parts = [(each, unequal) for each in terms.operands(term)]
        else:
            yield term, unequal
        fresh = [each for each in parts if each not in seen and each[0] not in each[1]]
        seen.update(fresh)
        pending |= dict.fromkeys(fresh)


def _last_found(terms: Algebra, op: Extreme, leaves: list[Term], entails: Entails) -> Term | None:
    finds = _rising(terms, op, leaves, entails)
    if finds is None:
        return None
    index = _fold(terms, op, (each.old for each in finds))
    for each in finds:
        index = terms.select(each.condition, each.found, index)
    return index


def _last_best(terms: Algebra, op: Extreme, leaves: list[Term], entails: Entails) -> Term | None:
    """Each leaf is `lane's best == best of all ? lane's index : none`."""
    tests, lanes, nones = zip(*(each.args for each in leaves), strict=True)
    if any(e.kind is not ICmp or e.op.detail != "eq" for e in tests) or len(set(nones)) > 1:
        return None
    common = set.intersection(*(set(each.args) for each in tests))
    if len(common) != 1 or not isinstance(better := (whole := common.pop()).op, Extreme):
        return None
    bests: dict[Term, tuple[Term, Term]] = {}
    for test, lane in zip(tests, lanes, strict=True):
        if lane.kind is not Select or (keeps := lane.args[0]).kind is not ICmp:
            return None
        best, new = keeps.args[::-1] if better.is_maximum else keeps.args
        if best.bits != whole.bits or set(test.args) != {whole, terms.apply(better, (best, new))}:
            return None
        if (takes := is_not_past(terms, better, best, new)) is not terms.negation(keeps):
            return None
        bests[takes] = best, new
    finds = _rising(terms, op, list(lanes), entails)
    if not finds or any(each.condition not in bests for each in finds):
        return None
    rows = [(each, *bests[each.condition]) for each in finds]
    so_far = _fold(terms, better, (best for _, best, _ in rows))
    if _fold(terms, better, [so_far, *(new for *_, new in rows)]) is not whole:
        return None
    if not entails(is_not_past(terms, op, nones[0], finds[0].found)):
        return None
    olds = (terms.select(terms.compare("eq", b, so_far), e.old, nones[0]) for e, b, _ in rows)
    index = _fold(terms, op, olds)
    for each, _, new in rows:
        index = terms.select(is_not_past(terms, better, so_far, new), each.found, index)
        so_far = terms.apply(better, (so_far, new))
    return index


def _rising(terms: Algebra, op: Extreme, lanes: list[Term], entails: Entails) -> list[Find] | None:
    """The selects in the order of their indices, if none of the old values is past the first."""
    rows: list[tuple[int, Find]] = []
    for lane in lanes:
        if (find := _find(terms, lane)) is None:
            return None
        distance = terms.of(Sub, find.found, rows[0][1].found if rows else find.found).value
        if distance is None:
            return None
        rows.append((signed(distance, op.bits), find))
    finds = [each for _, each in sorted(rows, key=lambda row: row[0], reverse=not op.is_maximum)]
    indices = [each.found for each in finds]
    pairs = [*((each.old, indices[0]) for each in finds), *pairwise(indices)]
    return finds if all(entails(is_not_past(terms, op, a, b)) for a, b in pairs) else None


def _find(terms: Algebra, select: Term) -> Find | None:
    condition, a, b = select.args
    if b.traits & (COUNTER | DATA) == COUNTER:
        return Find(terms.negation(condition), b, a)
    return Find(condition, a, b) if a.traits & (COUNTER | DATA) == COUNTER else None


def _fold(terms: Algebra, op: Extreme, parts: Iterable[Term]) -> Term:
    return reduce(lambda a, b: terms.apply(op, (a, b)), parts)
