"""The way in: looks for a witness, quickly and then thoroughly, and picks the most telling one."""

from collections.abc import Iterable
from dataclasses import replace

from lanelens.core.settings import Grant, with_implied
from lanelens.lanes.graph.nodes import Kind, LaneGraph
from lanelens.lanes.options import Budget, Options
from lanelens.lanes.proof.results import Given
from lanelens.lanes.witness.search import Search, Witness
from lanelens.lanes.witness.values import Fault, Rough
from lanelens.semantics.floats import FDiv

_QUICK_STEPS = 3000
_FURTHER_STEPS = 15_000
_THOROUGH_STEPS = 150_000
_STEPS_WITH_LOOPS = 400_000
_STEPS_UNDER_A_GRANT = 20_000


class Refuter:
    def __init__(self, src: LaneGraph, tgt: LaneGraph, options: Options, budget: Budget) -> None:
        self._search, self._budget = Search(src, tgt, options), budget
        self._size = len(src.nodes) + len(tgt.nodes)

    def quick(self) -> Witness | None:
        """A few trials, which fit between two keystrokes."""
        return self._best(self._search.find(max(_QUICK_STEPS, 4 * self._size)))

    def further(self) -> Witness | None:
        """Some tens of milliseconds more, which spare most wrong pairs the solver."""
        steps = _FURTHER_STEPS * (4 if self._search.hints.loops else 1)
        self._budget.spend(steps)
        return self._best(self._search.find(max(steps, 12 * self._size)))

    def confirm(self, suggestions: Iterable[Given]) -> Witness | None:
        return self._best(next(filter(None, map(self._search.confirm, suggestions)), None))

    def thorough(self) -> Witness | None:
        search = self._search
        steps = _STEPS_WITH_LOOPS if search.hints.loops else _THOROUGH_STEPS
        self._budget.spend(steps)
        return self._best(search.find_thoroughly(max(steps, 24 * self._size)))

    def account(self) -> str:
        """What a search that found nothing has shown."""
        search = self._search
        if search.unchecked:
            return f"no run counts as a witness, since '{search.unchecked}' is not modelled"
        if search.doubt:
            return f"a run differs, but is no witness, since '{search.doubt}' is not modelled"
        if not search.runs and not search.unfinished:
            return f"no run could be compared, since {search.obstacle}"
        said = f"no difference in {search.runs:,} run{'s' * (search.runs != 1)}"
        low, high = min(search.trip_counts, default=0), max(search.trip_counts, default=0)
        if high:
            said += (
                f", trip count {high:,}" if low == high else f", trip counts {low:,} to {high:,}"
            )
        if search.unmodelled:
            said += f"; others were not compared, since {search.unmodelled}"
        elif search.unfinished:
            said += f"; in {search.unfinished:,} more it was still running long after the other"
        return said

    def _best(self, witness: Witness | None) -> Witness | None:
        """One that no grant would excuse, if there is any. Else it names the grants."""
        if witness is None:
            return None
        search = wider = self._search
        excuses: list[Grant] = []
        while (excuse := _excuse(witness)) and excuse not in search.options.grants:
            excuses.append(excuse)
            grants = with_implied([*search.options.grants, excuse])
            wider = search.granting(replace(search.options, grants=grants))
            other = wider.trial(witness.inputs.plan, witness.inputs.given)
            if not other and not wider.runs and witness.difference.fault:
                break  # The same input has no other outcome under the grant.
            other = other or wider.find(
                max(_STEPS_UNDER_A_GRANT, 12 * self._size, 4 * witness.src.steps)
            )
            if other is None:
                if Grant.VALUES_ONLY in excuses and Grant.DEFINED_INPUTS in excuses:
                    excuses.remove(Grant.DEFINED_INPUTS)
                small = search.shrunk(witness)
                small = search.nearest(small) if excuse is Grant.REASSOCIATE else small
                is_excused = wider.runs and _excuse(small) is excuse
                return replace(small, ways_out=tuple(excuses) if is_excused else ())
            search, witness = wider, other
        return search.shrunk(witness)


def _excuse(witness: Witness) -> Grant | None:
    """The grant that rules this witness out, or may."""
    difference, inputs = witness.difference, witness.inputs
    if inputs.has_poison:
        return Grant.DEFINED_INPUTS
    is_read = difference.tgt.effect is not None and difference.tgt.effect.op is not Kind.STORE
    if inputs.guests or difference.fault in (Fault.ALIGNMENT, Fault.PROMISE):
        return Grant.VALUES_ONLY
    if difference.fault is Fault.BOUNDS and is_read:
        return Grant.VALUES_ONLY
    if difference.ulps is None or witness.src.program.mode.rounds_freely:
        return None
    is_approximate = any(isinstance(each.value, Rough) for each in difference[1:3])
    ours, theirs = (_has_reciprocal(run.program.graph) for run in (witness.src, witness.tgt))
    return None if is_approximate or ours != theirs else Grant.REASSOCIATE


def _has_reciprocal(graph: LaneGraph) -> bool:
    """To multiply by one in place of dividing is no regrouping."""
    return any(isinstance(n.op, FDiv) and n.args[0].op is Kind.CONSTANT for n in graph.nodes)
