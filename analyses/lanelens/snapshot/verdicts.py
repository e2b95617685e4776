"""Joins what several analyses say of one pair: one of values, another of which threads meet.

A pair is a mismatch if either says so, and equivalent only if both do.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lanelens.core.analysis import Analysis, Comparison, Lens
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem

_WEIGHTS = {"equivalent": 0, "unknown": 1, "mismatch": 2}


def _outweighs(row: Comparison, other: Comparison) -> bool:
    return _WEIGHTS[row.verdict] > _WEIGHTS[other.verdict]


def _is_same_pair(row: Comparison, other: Comparison) -> bool:
    return (row.scalar, row.vector) == (other.scalar, other.vector)


def joined_rows(fn: FunctionFacts, analyses: Iterable[Analysis]) -> list[Comparison]:
    """One for each pair. Of two verdicts that weigh the same, the first analysis words it."""
    rows: list[Comparison] = []
    for analysis in analyses:
        earlier = dict(enumerate(rows))
        for row in analysis.comparisons(fn):
            index = next((n for n, each in earlier.items() if _is_same_pair(each, row)), None)
            if index is None:
                rows.append(row)
            elif _outweighs(row, first := earlier.pop(index)):
                rows[index] = row
            elif first.verdict == "equivalent":
                more = (each for each in row.assumptions if each not in first.assumptions)
                rows[index] = replace(first, assumptions=(*first.assumptions, *more))
    return rows


def outweighed(
    fn: FunctionFacts, analyses: Sequence[Analysis], lenses: Sequence[Lens]
) -> Iterator[tuple[Lens, Comparison, Comparison]]:
    """For each pair with an objection: the lens and the row that lose, and the row that wins."""
    objections = [(each, each.objection) for each in lenses if each.objection]
    if not objections:
        return
    rows = next((found for each in analyses if (found := [*each.comparisons(fn)])), [])
    rivals = list(zip((each for each in lenses if each.graph == "compare"), rows, strict=False))
    for lens, objection in objections:
        for rival, row in rivals:
            if _is_same_pair(objection, row):
                yield (
                    (rival, row, objection)
                    if _outweighs(objection, row)
                    else (lens, objection, row)
                )


def is_settled(problem: Problem, loser: Comparison, winner: Comparison) -> bool:
    """Whether a finding says that a pair is not proved, which the other analysis has refuted."""
    is_refuted = (loser.verdict, winner.verdict) == ("unknown", "mismatch")
    return is_refuted and problem.span == loser.span and problem.message.endswith(loser.reason)
