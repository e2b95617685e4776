"""Runs loops that have few rounds left to their end, once for each way that their tests can go.

That settles tails which the two sides cut up differently, such as 3 × 4 + 2 rounds against 8 + 6.
"""

from functools import partial

from lanelens.lanes.proof.align.attempt import Attempt, Lanes, State
from lanelens.lanes.proof.align.crossing import Crossing, LateFactsError
from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic.context import GapError
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.terms.sets import NO_UB
from lanelens.lanes.proof.terms.terms import Term

_MAX_CASES = 130
_EFFORT_A_CASE = 1500
_UNMATCHED = "its last rounds are not known to match those of the scalar loop"
_TOO_MANY = "its branches can go too many ways"


class ImpatienceError(GapError):
    """One case has left an obligation open, and the others were not run."""


def cross(
    attempt: Attempt,
    state: State,
    outside: tuple[Lanes, Lanes] | None = None,
    *,
    most: int = 0,
) -> list[State]:
    """`most` says how many rounds to run of the loops that the state is at."""
    pending, context = [state.facts], attempt.context
    states: list[State] = []
    bounded = dict.fromkeys((state.src, state.tgt), most)
    for _ in range(_MAX_CASES):
        if not pending:
            return states
        if attempt.open and not context.strategy.is_patient:
            raise ImpatienceError(_UNMATCHED, attempt.open[0].node)
        context.effort.left += _EFFORT_A_CASE
        region = Region(context, attempt.floats, pending.pop(), state.version, is_bounded=True)
        region.choose = partial(_choose, region, pending)
        try:
            states += Crossing(attempt, state, region, outside, bounded).cross()
        except LateFactsError:
            pending.append(region.facts)
    raise GapError(_TOO_MANY)


def _choose(region: Region, pending: list[Facts], bit: Term) -> Term:
    terms, facts = region.context.terms, region.facts
    if facts.is_exhausted or len(pending) > _MAX_CASES:
        raise GapError(_TOO_MANY)
    if not facts.may_hold(bit):
        return terms.false
    if facts.may_hold(terms.negation(bit)):
        pending.append(facts.given(NO_UB, terms.negation(bit)))
        region.facts = facts.given(NO_UB, bit)
    return terms.true
