"""Pairs across two files, of which the second says that `opt` made it of the first."""

from collections.abc import Iterator
from dataclasses import replace

from lanelens.core.facts import FunctionFacts
from lanelens.pairs.checks.runs import Run, passes_run_by
from lanelens.pairs.doubts import doubts_about, globals_in, is_internal
from lanelens.pairs.pair import Pair
from lanelens.pairs.passes import Role, listed, obstacle_among, principal

VERB = "output-of"


def run_in(directive: str) -> Run | None:
    """None for a directive of another kind, or one that names no pass."""
    verb, _, command = directive.partition(" ")
    passes = tuple(passes_run_by(command.split())) if verb == VERB else ()
    return Run(command, passes, frozenset(), (), "") if passes else None


def across_passes(pair: Pair) -> Pair:
    """`pair` with what its passes may have known, if the file of `tgt` names them."""
    run = next(filter(None, map(run_in, pair.tgt.scope.directives)), None)
    if run is None:
        return pair
    return replace(
        pair,
        obstacle=obstacle_among(run.passes),
        doubts=tuple(_doubts(run, pair.src, pair.tgt)),
        is_guess=any(each.role is Role.UNKNOWN for each in run.passes),
        pass_name=principal(run.passes),
        may_reorder_fp=run.may_reorder_fp,
    )


def _doubts(run: Run, src: FunctionFacts, tgt: FunctionFacts) -> Iterator[str]:
    may_see_module = any(each.role in (Role.PIPELINE, Role.UNKNOWN) for each in run.passes)
    if may_see_module and (is_internal(src) or globals_in(src.function)):
        yield f"that {listed(run.passes)} uses no facts about other functions"
    yield from doubts_about(run.passes, src, tgt)
