"""Terms of `and`, `or` and `xor` treat every bit alike, so one truth table decides any width."""

from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Term
from lanelens.semantics.integers import And, Or, Xor

_BITWISE = (And, Or, Xor)
_MAX_LEAVES = 8
_MAX_TERMS = 64
_ROWS = 1 << _MAX_LEAVES
_COLUMNS = [sum((row >> at & 1) << row for row in range(_ROWS)) for at in range(_MAX_LEAVES)]


def have_one_truth_table(a: Term, b: Term) -> bool:
    if (a.kind not in _BITWISE and b.kind not in _BITWISE) or (
        a.traits | b.traits
    ) & NONDETERMINISTIC:
        return False
    terms = [a, b]
    for term in terms:
        terms += (
            [e for e in dict.fromkeys(term.args) if e not in terms] if term.kind in _BITWISE else []
        )
        if len(terms) > _MAX_TERMS:
            return False
    tables: dict[Term, int] = {}
    columns = list(_COLUMNS)
    for term in sorted(terms, key=lambda each: each.number):
        if term.kind in _BITWISE:
            tables[term] = term.kind.wide(_ROWS).value(*(tables[e] for e in term.args)) or 0
        elif term.value in (0, term.op.mask):
            tables[term] = (1 << _ROWS) - 1 if term.value else 0
        elif columns:
            tables[term] = columns.pop()
        else:
            return False
    return tables[a] == tables[b]
