"""Writes open obligations as plain data for the solver's process.

Each is numbered from its own roots, so that the lanes of one vector give one query.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.lanes.proof.symbolic.context import Obligation
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.operations import Regrouped, Symbol
from lanelens.lanes.proof.terms.sets import UB, Poison
from lanelens.lanes.proof.terms.terms import COUNTER, NONDETERMINISTIC, Term
from lanelens.semantics.operations import Operation

_MAX_ROWS = 4000
_MAX_FACTS = 48
_MAX_FACT_SIZE = 60
_MAX_FACTS_READ = 400


class Row(NamedTuple):
    op: Operation
    value: int | None
    args: tuple[int, ...]
    """For a guard: the condition, then those inside."""


class Query(NamedTuple):
    """Unless one of `excuses` holds, `tgt` is `src` and none of `poison` holds."""

    rows: tuple[Row, ...]
    src: int
    tgt: int
    excuses: tuple[int, ...]
    poison: tuple[int, ...]


class Answer(NamedTuple):
    failed: int | None
    """The first query that was not proved."""
    models: tuple[tuple[tuple[int, int], ...], ...] = ()
    """Values for its symbols, by row, that may make a witness."""
    gave_up: bool = False


def solve(queries: tuple[Query, ...]) -> Answer:
    """The worker's job."""
    from lanelens.lanes.proof.smt.solver import answer  # noqa: PLC0415 - only the worker loads Z3.

    return answer(queries)


class Writer:
    def __init__(self, terms: Algebra) -> None:
        self._terms = terms
        self._symbols: dict[Term, frozenset[Term] | None] = {}

    def write(self, obligation: Obligation) -> tuple[Query, list[Term]] | None:
        """With the term of each row. None if it is too large."""
        terms, (src, tgt, guard, known, facts) = self._terms, obligation[:5]
        known |= facts.known
        a, b = facts.restricted(src.term, guard), facts.restricted(tgt.term, guard)
        a, b = (terms.true, terms.true) if a is b else (a, b)
        poison = list(terms.members(tgt.poison & ~(src.poison | Poison(known))))
        excuses = list(terms.members(src.poison & ~Poison(known)))
        if guard.traits & NONDETERMINISTIC:
            guard = terms.true  # Each side has its own use of it.
        excuses += [terms.negation(each) for each in terms.literals(guard)]
        numbers: dict[Term, int] = {}
        if not self._number([a, b, *poison, *excuses], numbers):
            return None
        others = self._facts(known, numbers)
        if any(each.traits & COUNTER for each in numbers):
            others = list(dict.fromkeys(others + facts.related(list(numbers), known, _MAX_FACTS)))
        if not self._number(others, numbers):
            return None
        rows = tuple(
            Row(
                Symbol.wide(term.bits) if term.kind is Regrouped else term.op,
                term.value,
                tuple(numbers[each] for each in self._children(term)),
            )
            for term in numbers
        )
        roots = (tuple(numbers[each] for each in atoms) for atoms in (excuses + others, poison))
        return Query(rows, numbers[a], numbers[b], *roots), list(numbers)

    def _children(self, term: Term) -> tuple[Term, ...]:
        return (*term.args, *self._terms.members(term.inner)) if term.inner else term.args

    def _number(self, roots: list[Term], numbers: dict[Term, int]) -> bool:
        pending: list[tuple[Term, Iterator[Term]]] = [(self._terms.true, iter(roots))]
        while pending:
            child = next((each for each in pending[-1][1] if each not in numbers), None)
            if child is None:
                numbers.setdefault(pending.pop()[0], len(numbers))
            else:
                pending.append((child, iter(self._children(child))))
        return len(numbers) <= _MAX_ROWS

    def _facts(self, known: UB, numbers: dict[Term, int]) -> list[Term]:
        """Those that are about nothing but the symbols at hand."""
        facts: list[Term] = []
        for at, atom in enumerate(self._terms.members(known)):
            if atom in numbers:
                facts.append(atom)
            elif at < _MAX_FACTS_READ and atom.args and len(facts) < _MAX_FACTS:
                symbols = self._symbols_of(atom)
                if symbols and (any if atom.inner else all)(each in numbers for each in symbols):
                    facts.append(atom)
        return facts

    def _symbols_of(self, atom: Term) -> frozenset[Term] | None:
        if atom not in self._symbols:
            seen, pending = {atom}, [atom]
            while pending and len(seen) <= _MAX_FACT_SIZE:
                fresh = [each for each in self._children(pending.pop()) if each not in seen]
                seen.update(fresh)
                pending += fresh
            symbols = frozenset(each for each in seen if each.kind is Symbol)
            self._symbols[atom] = None if pending else symbols
        return self._symbols[atom]
