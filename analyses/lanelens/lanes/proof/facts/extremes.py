"""The lemma behind a loop that finds the last round in which a condition held.

Each lane keeps `c ? i : old`. The indices only rise, so the greatest of the lanes is the index of
the last lane whose condition holds, or else the greatest of the old values.
"""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise

from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, Term
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Select, Sub
from lanelens.semantics.operations import signed


def is_not_past(terms: Algebra, op: Extreme, a: Term, b: Term) -> Term:
    """That the extreme of the two is `b`."""
    return terms.compare(("s" if op.is_signed else "u") + ("le" if op.is_maximum else "ge"), a, b)


def as_last_found(terms: Algebra, term: Term, entails: Callable[[Term], bool]) -> Term | None:
    op = term.op
    if not isinstance(op, Extreme) or not term.form or term.form.constant is not None:
        return None
    rows: list[tuple[int, Term, Term, Term]] = []
    for leaf in terms.leaves_of(term.form.leaves):
        if leaf.kind is not Select:
            return None
        condition, index, old = leaf.args
        if old.traits & (COUNTER | DATA) == COUNTER:
            condition, index, old = terms.negation(condition), old, index
        distance = terms.of(Sub, index, rows[0][2] if rows else index).value
        if distance is None or index.traits & (COUNTER | DATA) != COUNTER:
            return None
        rows.append((signed(distance, op.bits), condition, index, old))
    rows.sort(key=lambda row: row[0], reverse=not op.is_maximum)
    indices, olds = [row[2] for row in rows], [row[3] for row in rows]
    pairs = [*((old, indices[0]) for old in olds), *pairwise(indices)]
    if not all(entails(is_not_past(terms, op, a, b)) for a, b in pairs):
        return None
    found = reduce(lambda a, b: terms.apply(op, (a, b)), olds)
    for _, condition, index, _ in rows:
        found = terms.select(condition, index, found)
    return found
