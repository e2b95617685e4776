"""Walks both functions together, from their entries through each pair of cuts."""

import heapq
from itertools import combinations_with_replacement

from lanelens.ir.instructions import Block
from lanelens.lanes.proof.align import cases, counted, effects, hints
from lanelens.lanes.proof.align.attempt import Attempt, State
from lanelens.lanes.proof.align.crossing import Crossing
from lanelens.lanes.proof.align.lockstep import Lockstep
from lanelens.lanes.proof.results import LoopPair
from lanelens.lanes.proof.symbolic.context import GapError
from lanelens.lanes.proof.symbolic.overlaps import Overlaps
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.versions import Version

_MAX_ARRIVALS = 16
Pair = tuple[Block, Block]


def walk(attempt: Attempt) -> None:
    """In the order of `tgt`, so that each pair has all its forward arrivals when its turn comes."""
    context = attempt.context
    src, tgt = context.src, context.tgt
    entry = State(src.entry, tgt.entry, {}, {}, context.facts, Version(), attempt.terms.true)
    waiting: dict[Pair, list[State]] = {(src.entry, tgt.entry): [entry]}
    blocks, queue = (list(src.order), list(tgt.order)), [(0, 0)]
    invariants: dict[Pair, Lockstep] = {}
    while queue:
        at, twin_at = heapq.heappop(queue)
        pair = blocks[0][twin_at], blocks[1][at]
        arrivals = waiting.pop(pair)
        if _is_counted(attempt, *pair):
            if len(arrivals) > _MAX_ARRIVALS:
                arrivals = [Lockstep(attempt, arrivals, is_header=False).state]
            states = [state for each in arrivals for state in counted.cross(attempt, each)]
        else:
            state, is_header = arrivals[0], pair[1] in tgt.headers
            if is_header or len(arrivals) > 1:
                invariant = Lockstep(attempt, arrivals, is_header=is_header)
                state = invariant.state
            if is_header:
                hints.check_progress(context, *pair)
                invariants[pair] = invariant
                attempt.loops[LoopPair(*pair, 1)] = None
            region = Region(context, attempt.floats, state.facts, state.version)
            if (context.strategy.splits and not is_header) or pair in attempt.lessons.by_cases:
                states = cases.cross(attempt, state)
            else:
                states = Crossing(attempt, state, region).cross()
        for state in states:
            pair = state.src, state.tgt
            if pair in invariants:
                invariants[pair].come_back(state)
            elif (tgt.order[state.tgt], src.order[state.src]) <= (at, twin_at):
                raise GapError("its loops are not nested as those of the scalar function are")
            else:
                if pair not in waiting:
                    heapq.heappush(queue, (tgt.order[state.tgt], src.order[state.src]))
                waiting.setdefault(pair, []).append(state)
    _check_metadata(attempt)


def _is_counted(attempt: Attempt, block: Block, twin: Block) -> bool:
    context, shape = attempt.context, attempt.cuts.shape
    if (
        not context.strategy.counts
        or block not in context.src.loops
        or twin not in context.tgt.loops
    ):
        return False
    own, others = context.src.loops[block].blocks, context.tgt.loops[twin].blocks
    is_apart = context.strategy.guesses or context.compares_values_only
    return is_apart or list(map(shape, own)) != list(map(shape, others))


def _check_metadata(attempt: Attempt) -> None:
    overlaps = Overlaps(attempt.context, attempt.context.facts)
    for first, second in combinations_with_replacement(attempt.metadata_claims, 2):
        (a, loop), (b, other) = first, second
        if (loop is None or loop is not other) and not effects.claim_holds(attempt, a, b, overlaps):
            raise GapError(effects.FALSE_METADATA, attempt.metadata_claims[second])
