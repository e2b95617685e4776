"""Tries the strategies that could matter for a pair, the cheapest first."""

from collections.abc import Iterator

from lanelens.lanes.graph.nodes import LaneGraph
from lanelens.lanes.proof.algebra import Algebra
from lanelens.lanes.proof.context import Gap, NeedsBytesError, Strategy
from lanelens.lanes.proof.headers import added_promise, flushes_denormals
from lanelens.lanes.proof.lockstep import Attempt, Spend, attempt


def attempts(scalar: LaneGraph, vector: LaneGraph, spend: Spend) -> Iterator[Attempt]:
    """Ends after the first that is a proof."""

    def run(strategy: Strategy) -> Attempt:
        terms = Algebra()
        terms.flushes_denormals = flushes_denormals(scalar) or flushes_denormals(vector)
        return attempt(scalar, vector, terms, strategy, spend)

    promise, needs_bytes = added_promise(scalar, vector), False
    for strategy in _strategies(scalar, vector):
        try:
            result = run(strategy._replace(bytewise=strategy.bytewise or needs_bytes))
        except NeedsBytesError:
            result, needs_bytes = run(strategy._replace(bytewise=True)), True
        if promise and not result.is_vacuous:
            result.context.gaps.insert(0, Gap(f"unlike its scalar twin it has {promise}"))
        yield result
        if result.is_proof or promise:
            return


def _strategies(scalar: LaneGraph, vector: LaneGraph) -> Iterator[Strategy]:
    best = Strategy()
    yield best
    if any("reassoc" in each.flags or "fast" in each.flags for each in scalar.nodes):
        yield (best := Strategy(reassociates=True))
    if _shapes(scalar) != _shapes(vector):
        yield best._replace(bytewise=True)
    if any(each.op == "phi" for each in scalar.nodes):
        yield best._replace(guesses=True)
    if any(each.op == "getelementptr" and len(each.args) > 1 for each in scalar.nodes):
        yield best._replace(widens=False)


def _shapes(graph: LaneGraph) -> set[tuple[str, int]]:
    return {(each.op, each.detail.size) for each in graph.nodes if each.op in ("load", "store")}
