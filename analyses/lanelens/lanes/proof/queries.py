"""Writes open obligations as plain data for the solver's process.

Each is numbered from its own roots, so that the lanes of one vector give one query.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from lanelens.ir.types import Type
from lanelens.lanes.proof.algebra import Algebra
from lanelens.lanes.proof.context import Obligation
from lanelens.lanes.proof.terms import Term

_MAX_ROWS = 4000
_MAX_FACTS = 48
_MAX_FACT_SIZE = 40
_MAX_FACTS_READ = 400


class Row(NamedTuple):
    name: str
    source: Type
    result: Type
    detail: Hashable
    """The value of a constant."""
    args: tuple[int, ...]
    """For a `guard`: the condition, then the atoms."""


class Query(NamedTuple):
    """Unless one of `excuses` holds, `vector` is `scalar` and none of `poison` holds."""

    rows: tuple[Row, ...]
    scalar: int
    vector: int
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
    from lanelens.lanes.proof.solver import answer  # noqa: PLC0415 - only the worker loads Z3.

    return answer(queries)


class Writer:
    def __init__(self, terms: Algebra) -> None:
        self._terms = terms
        self._symbols: dict[Term, frozenset[Term] | None] = {}

    def write(self, obligation: Obligation) -> tuple[Query, list[Term]] | None:
        """With the term of each row. None if it is too large."""
        terms, (scalar, vector, known) = self._terms, obligation[:3]
        numbers: dict[Term, int] = {}
        if scalar.term is vector.term:
            scalar, vector = (each._replace(term=terms.true) for each in (scalar, vector))
        poison = list(terms.members(vector.poison & ~(scalar.poison | known)))
        excuses = list(terms.members(scalar.poison & ~known))
        if not self._number([scalar.term, vector.term, *poison, *excuses], numbers):
            return None
        facts = self._facts(known, numbers)
        self._number(facts, numbers)
        rows = tuple(
            Row(
                term.name,
                term.op.source,
                term.op.result,
                term.op.detail if term.value is None else term.value,
                tuple(numbers[each] for each in self._children(term)),
            )
            for term in numbers
        )
        roots = (tuple(numbers[each] for each in atoms) for atoms in ([*excuses, *facts], poison))
        return Query(rows, numbers[scalar.term], numbers[vector.term], *roots), list(numbers)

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

    def _facts(self, known: int, numbers: dict[Term, int]) -> list[Term]:
        """Those that are about nothing but the symbols at hand."""
        facts = []
        for at, atom in enumerate(self._terms.members(known)):
            if atom in numbers:
                facts.append(atom)
            elif at < _MAX_FACTS_READ and atom.args and len(facts) < _MAX_FACTS:
                symbols = self._symbols_of(atom)
                if symbols and all(each in numbers for each in symbols):
                    facts.append(atom)
        return facts

    def _symbols_of(self, atom: Term) -> frozenset[Term] | None:
        if atom not in self._symbols:
            seen, pending = {atom}, [atom]
            while pending and len(seen) <= _MAX_FACT_SIZE:
                fresh = [each for each in self._children(pending.pop()) if each not in seen]
                seen.update(fresh)
                pending += fresh
            symbols = frozenset(each for each in seen if each.name == "symbol")
            self._symbols[atom] = None if pending else symbols
        return self._symbols[atom]
