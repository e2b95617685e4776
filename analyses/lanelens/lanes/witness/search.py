"""Tries inputs until the two runs differ."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import itemgetter

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.core.settings import Grant
from lanelens.ir.instructions import Block
from lanelens.ir.lexer import NAME
from lanelens.ir.names import canonical
from lanelens.lanes.graph.nodes import Kind, LaneGraph
from lanelens.lanes.options import Options
from lanelens.lanes.proof.results import Given
from lanelens.lanes.sameness import differing_name
from lanelens.lanes.witness import audit
from lanelens.lanes.witness.calls import bodies_of, untraced
from lanelens.lanes.witness.differences import Difference, difference_between, undefined
from lanelens.lanes.witness.freedom import mode_of
from lanelens.lanes.witness.hints import MAX_ROUNDS, Hints, hints_of, key_of
from lanelens.lanes.witness.inputs import Inputs
from lanelens.lanes.witness.machine import Run
from lanelens.lanes.witness.plans import (
    USUAL_ROUNDS,
    LoopPlans,
    Plan,
    Values,
    steps_for,
    straight_plans,
    trip_counts,
)
from lanelens.lanes.witness.program import Code, Program
from lanelens.lanes.witness.trace import Trace
from lanelens.lanes.witness.values import Fault, InconclusiveError, TooLongError, UBError
from lanelens.semantics.calls import Location

_STEPS_OF_A_TRIAL = 100
_SPARE_STEPS = 2000
_MAX_STEPS = 500_000
"""Of one run."""
_MAX_DISTANT_STEPS = 3_000_000
"""Of one run to a trip count that `tgt` singles out."""
_STEPS_TO_SHRINK = 100_000
_FEW_ULPS = 4
_FEW_RUNS = 8
_MANY_RUNS = 300
"""What so many short runs have missed, it takes a long one to find."""
_MANY_TRIALS = 24
_TOO_LONG = "the scalar function takes too many steps"
_OPEN = "it meets a value or an address that LLVM leaves open"
_ALWAYS_UB = "the scalar function was undefined on the inputs that were tried"
_GLOBAL = re.compile(f"@{NAME}")


@dataclass(frozen=True, eq=False)
class Witness:
    inputs: Inputs
    src: Run
    tgt: Run
    difference: Difference
    ways_out: tuple[Grant, ...] = ()
    """Under these together, no difference was found."""

    @property
    def is_rounding(self) -> bool:
        return Grant.REASSOCIATE in self.ways_out

    @cached_property
    def traces(self) -> tuple[Trace, Trace]:
        return Trace(self.src), Trace(self.tgt)


class Search:
    def __init__(
        self, src: LaneGraph, tgt: LaneGraph, options: Options, hints: Hints | None = None
    ) -> None:
        self.options, self.hints = options, hints or hints_of(src, tgt)
        self._obstacles = Counter[str]()
        self.runs, self.spent = 0, 0
        """The inputs on which both functions ran to the end, and the steps of all trials."""
        self.trip_counts: set[int] = set()
        self.unmodelled = ""
        """Names a call whose result some runs had to leave open."""
        self.unfinished = 0
        """The inputs on which `src` ended, and `tgt` was given up on."""
        self.doubt: str | None = None
        """The metadata of `src` for whose sake a difference was dropped."""
        self.unchecked = audit.unchecked_attribute(src.fn)
        """An attribute of `src` under which no run is a witness."""
        bodies = [each.fn.derive(bodies_of) for each in (src, tgt)]
        if hints is None and src.fn.scope is not tgt.fn.scope:
            self.hints.redefined = _redefined(src.fn.scope, [tgt.fn, *bodies[1].values()])
        mode = mode_of([src.fn, *bodies[0].values()], [tgt.fn, *bodies[1].values()], options)
        skipped = untraced(src, tgt)
        self.src = Program(src, mode, skipped, bodies[0])
        self.tgt = Program(tgt, mode._replace(is_src=False), skipped, bodies[1])
        self._audits_tgt = not mode.values_only and audit.adds_promises(src, tgt)
        self._calls_may_write = (
            not src.fn.scope.is_fragment and self.hints.memory[1] is Location.ANY
        )
        self._loops = (
            LoopPlans(self.hints, may_overlap=not mode.values_only) if self.hints.loops else None
        )
        self._plans = iter(self._loops) if self._loops else straight_plans()
        self._headers = {each.header for each in tgt.fn.function.cycles if not each.children}
        self._first_loops: dict[tuple[int | None, int], Block | None] = {}
        self._reached: set[Code] = set()
        self._runs_to_the_end = steps_for(self.hints.loops, 0, to_the_end=True) <= _MAX_STEPS

    def granting(self, options: Options) -> "Search":
        return Search(self.src.graph, self.tgt.graph, options, self.hints)

    @property
    def obstacle(self) -> str:
        """Why most of the trials that were not compared could not be."""
        return max(self._obstacles, key=self._obstacles.__getitem__, default=_TOO_LONG)

    def find(self, steps: int) -> Witness | None:
        """Goes on from the last call, for about that many steps. No run takes more."""
        end = self.spent + steps
        while self.spent < end and not self.unchecked:
            if witness := self.trial(next(self._plans), most=steps):
                return witness
        return None

    def find_thoroughly(self, steps: int) -> Witness | None:
        """Also runs loops of constant length to their end, and tries the long trip counts."""
        if self._loops is None or self.unchecked:
            return self.find(steps)
        if not self._loops.leads or (not self.hints.counts and self.runs < _FEW_RUNS):
            self._plans = iter(self._loops)  # The best plans were passed over as too long.
        start, runs = self.spent, self.runs
        while self.spent - start < steps * (2 if 0 < self.runs - runs < _FEW_RUNS else 1):
            if witness := self.trial(next(self._plans)):
                return witness
            if self.spent - start > steps // 8 and self._is_hopeless():
                return None
            if self.runs > _MANY_RUNS and self.spent - start > steps // 4:
                break
        trials = (self.trial(e, most=_MAX_DISTANT_STEPS) for e in self._long_plans(self._loops))
        return next(filter(None, trials), None)

    def _is_hopeless(self) -> bool:
        """Many trials were not compared, for a cause that neither luck nor patience has mended."""
        is_blocked = self.obstacle != _TOO_LONG and self._obstacles.total() > _MANY_TRIALS
        return is_blocked and not self.runs and not self.unfinished

    def confirm(self, given: Given) -> Witness | None:
        """Tries the values of a solver's model, with a few choices for the rest."""
        rounds = None
        if self._loops:
            keys = [key_of(each) for each in self.hints.counts if each.op is Kind.ARGUMENT]
            suggested = [given[key, None][1] or 0 for key in keys if (key, None) in given]
            rounds = max(suggested, default=self._loops.full)
        if self.unchecked or (rounds or 0) > MAX_ROUNDS:
            return None
        start, kinds = self.spent, [Values.SMALL, Values.DISTINCT] * 4
        for seed, kind in enumerate(kinds):
            plan = Plan(kind, seed, is_roomy=seed < 6, is_contrary=seed % 4 > 1, rounds=rounds)
            if (witness := self.trial(plan, given)) or self.spent - start > _STEPS_TO_SHRINK:
                return witness
        return None

    def shrunk(self, witness: Witness) -> Witness:
        """With the lowest trip count and the plainest values that still show a difference."""
        end, given = self.spent + _STEPS_TO_SHRINK, witness.inputs.given
        if not self._loops or given or witness.src.steps > _STEPS_TO_SHRINK // 2:
            return witness
        plan = witness.inputs.plan
        for simpler in ({"shape": 0}, {"values": Values.DISTINCT}, {"is_contrary": False}):
            if (other := plan._replace(**simpler)) != plan and (found := self.trial(other)):
                witness, plan = found, other
        counts = sorted({*range(34), *trip_counts(self.hints)}) if self.hints.counts else []
        for rounds in (each for each in counts if each < (plan.rounds or 0)):
            if self.spent > end:
                break
            if found := self.trial(plan._replace(rounds=rounds)):
                witness, plan = found, found.inputs.plan
                break
        if plan.values is Values.DISTINCT or not self.hints.counts:
            return witness
        end = min(end, self.spent + _STEPS_TO_SHRINK // 8)
        for seed in count():  # It took luck with the values, which fewer rounds may have too.
            rounds = witness.inputs.plan.rounds or 0
            if self.spent > end or rounds < 2:
                break
            other = plan._replace(values=Values.SMALL, seed=seed, rounds=1 + seed % (rounds - 1))
            witness = self.trial(other) or witness
        return witness

    def nearest(self, witness: Witness) -> Witness:
        """For a difference in rounding: one on usual numbers, which shows its usual size."""
        end, plan = self.spent + _STEPS_TO_SHRINK // 8, witness.inputs.plan
        for seed in count():
            if self.spent > end or (witness.difference.ulps or 0) <= _FEW_ULPS:
                break
            other = self.trial(
                plan._replace(values=(Values.RANDOM, Values.SHORT)[seed % 2], seed=seed)
            )
            if other and 0 < (other.difference.ulps or 0) < (witness.difference.ulps or 0):
                witness = other
        return witness

    def trial(
        self, plan: Plan, given: Given | None = None, most: int = _MAX_STEPS
    ) -> Witness | None:
        plan = self._allowed(plan)
        if Grant.DEFINED_INPUTS in self.options.grants and given:
            given = {key: each for key, each in given.items() if each[1] is not None}
        self.spent += _STEPS_OF_A_TRIAL
        if plan.overlap and plan.seed % 8 and self._is_turned_away(plan):
            return None
        has_null = not self.src.mode.values_only
        inputs = Inputs(self.src.graph, plan, self.hints, given, has_null=has_null)
        src, tgt = Run(self.src, inputs), Run(self.tgt, inputs)
        try:
            difference = self._compare(src, tgt, most)
        except InconclusiveError as error:
            self._obstacles[
                _TOO_LONG if isinstance(error, TooLongError) else error.call or _OPEN
            ] += 1
            self.unmodelled = self.unmodelled or error.call
            return None
        finally:
            self.spent += src.steps + src.effort + tgt.steps + tgt.effort
        if difference is None:
            return None
        if not audit.is_beyond_doubt(src):
            self.doubt = self.doubt or audit.unchecked_metadata(src)
            return None
        return Witness(inputs, src, tgt, difference)

    def _allowed(self, plan: Plan) -> Plan:
        grants = self.options.grants
        if Grant.VALUES_ONLY in grants:
            plan = plan._replace(is_roomy=True, aliases=False, overlap=None)
        return plan._replace(
            has_poison=plan.has_poison and Grant.DEFINED_INPUTS not in grants,
            calls_write=plan.calls_write and self._calls_may_write,
        )

    def _compare(self, src: Run, tgt: Run, most: int) -> Difference | None:
        plan, spare = src.inputs.plan, _SPARE_STEPS + 4 * len(src.values)
        looping = steps_for(self.hints.loops, plan.rounds or 0, to_the_end=self._runs_to_the_end)
        if self.src.bodies:
            looping = 8 * looping + 8 * _SPARE_STEPS
        if self._loops and not self.hints.counts and looping > 4 * most:
            self.spent += most  # It cannot end in time.
            return None
        try:
            src.execute(spare + min(most, looping))
        except UBError:
            self._obstacles[_ALWAYS_UB] += 1
            return None
        except TooLongError:
            self._runs_to_the_end &= bool(self.runs) or most < _MAX_STEPS
            raise
        try:
            tgt.execute(4 * src.steps + 16 * len(tgt.values) + _SPARE_STEPS)
        except UBError as error:
            return undefined(error.node, tgt.memory.time, error.what, error.fault)
        except TooLongError:
            self.unfinished += 1
            raise
        self._note(src, tgt)
        if difference := difference_between(src, tgt):
            return difference
        is_audited = self._audits_tgt and (src.inputs.guests or self.runs < 3)
        breach = audit.breach(tgt) if is_audited else None
        return undefined(*breach, Fault.PROMISE) if breach else None

    def _note(self, src: Run, tgt: Run) -> None:
        if unmodelled := src.callees.unmodelled or tgt.callees.unmodelled:
            self._obstacles[unmodelled] += 1
            self.unmodelled = self.unmodelled or unmodelled
        else:
            self.runs += 1
        if self._loops is None:
            return
        plan = src.inputs.plan
        if not unmodelled:
            self.trip_counts.add(_trip_count(src))
        reached = set(map(itemgetter(0), tgt.visits))
        if not src.inputs.guests and not reached <= self._reached:
            self._reached |= reached
            self._loops.note(plan, src.memory.touches)
            first = next(
                (code.block for code, _ in tgt.visits if code.block in self._headers), None
            )
            self._first_loops[plan.rounds, plan.shape] = first

    def _is_turned_away(self, plan: Plan) -> bool:
        """Whether the checks of `tgt` see the overlap, which its first few blocks tell."""
        wanted = self._first_loops.get((plan.rounds, plan.shape))
        if wanted is None:
            return False
        probe = Run(self.tgt, Inputs(self.src.graph, plan._replace(is_roomy=True), self.hints))
        entered = wanted
        with suppress(UBError, InconclusiveError):
            entered = probe.execute(stops=self._headers) or wanted
        self.spent += probe.steps
        return entered is not wanted

    def _long_plans(self, loops: LoopPlans) -> Iterator[Plan]:
        if not loops.leads or not self.hints.counts or not self.runs:
            return
        best = max(loops.leads, key=lambda lead: lead.plan.rounds == loops.full).plan
        best = best._replace(has_poison=False, is_roomy=False)
        yield best._replace(rounds=USUAL_ROUNDS, values=Values.DISTINCT)
        widest = self.hints.widths[0]
        odd = [each for each in self.hints.thresholds if each % widest or each > 4 * widest]
        for rounds in (each + more for each in odd[-4:] for more in (0, 2 * widest + 1)):
            yield best._replace(rounds=rounds, values=Values.MODEST, seed=rounds)
        for rounds in self.hints.distant[:2]:
            is_far = steps_for(self.hints.loops, rounds, to_the_end=False) > _MAX_STEPS
            for seed, kind in enumerate([Values.DISTINCT, Values.GREATEST, Values.GREATEST]):
                if not (seed and is_far):
                    yield best._replace(rounds=rounds, values=kind, seed=seed)


def _trip_count(run: Run) -> int:
    """Of its longest loop, on average over the times that it was entered."""
    function = run.program.graph.fn.function
    counts = {code.block: n for code, n in Counter(map(itemgetter(0), run.visits)).items()}
    above = function.cfg.immediate_dominators
    return max(
        counts.get(each.header, 0) // counts.get(above[each.header], 1) for each in function.cycles
    )


def _redefined(src: Scope, functions: list[FunctionFacts]) -> frozenset[str]:
    """The variables that these name, and that their module defines otherwise than `src` does."""
    tgt = functions[0].scope
    names = {canonical(name) for fn in functions for name in _GLOBAL.findall(fn.function.text)}
    shared = (name for name in names if src.variable(name) and tgt.variable(name))
    return frozenset(name for name in shared if differing_name(src, tgt, [name]))
