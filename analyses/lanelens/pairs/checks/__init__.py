"""Pairs a function in a regression test with what its CHECK lines say that `opt` makes of it.

`runs` reads the `RUN:` lines, and `lines` finds the CHECK lines that each of them applies to a
function. `rebuild` turns those into IR, with `variables` for names and `attachments` for metadata
and attribute groups.

FileCheck matches less than a whole function, so some of it is a guess. Every guess is listed as an
assumption. One that could make a right output look wrong is also a doubt, which rules out a
mismatch.
"""

from collections.abc import Iterator, Sequence

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.pairs.checks.lines import Line, body_of, lines_about
from lanelens.pairs.checks.rebuild import rebuilt_pair
from lanelens.pairs.checks.runs import Run, runs_of
from lanelens.pairs.pair import Pair


def may_be_paired(scope: Scope, name: str) -> bool:
    return bool(runs_of(scope) and scope.ask(lines_about, name))


def pairs(fn: FunctionFacts) -> Iterator[Pair]:
    """One for each distinct body, however many `RUN:` lines check it."""
    runs = runs_of(fn.scope)
    lines = fn.scope.ask(lines_about, fn.function.name) if runs else ()
    bodies: dict[tuple[Line, ...], list[Run]] = {}
    for run in runs:
        if body := body_of(fn.function.name, lines, run.prefixes):
            bodies.setdefault(body, []).append(run)
    for body in sorted(bodies, key=lambda body: lines.index(body[-1])):
        yield rebuilt_pair(fn, _title(body), body, bodies[body])


def _title(body: Sequence[Line]) -> str:
    """The prefixes of a body, without the one that it shares its label through."""
    prefixes = list(dict.fromkeys(line.prefix for line in body))
    return ",".join(prefixes[1:] or prefixes)
