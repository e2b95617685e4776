"""Takes both sides from one pair of cuts to the next pairs."""

from collections.abc import Iterator
from functools import reduce

from lanelens.ir.instructions import Block
from lanelens.ir.types import IntType
from lanelens.lanes.graph.nodes import ACCESSES
from lanelens.lanes.proof.align import effects
from lanelens.lanes.proof.align.attempt import Arrival, Attempt, Lanes, RestartError, State
from lanelens.lanes.proof.align.future import Future, first_round
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.align.trips import trip_of
from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic.context import GapError, Obligation
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.run import Edges, Run
from lanelens.lanes.proof.symbolic.values import Overlay
from lanelens.lanes.proof.symbolic.versions import Version
from lanelens.lanes.proof.terms.sets import ALWAYS_UB, NO_UB, UB, Poison, Writes
from lanelens.lanes.proof.terms.terms import Lane, Term
from lanelens.semantics.integers import Sub
from lanelens.semantics.operations import signed

MAY_BE_UB = "it may be undefined behaviour where the scalar function has none"
OTHER_WAY = "it may branch another way than the scalar function"
_MAX_PEELED = 520

Arrivals = dict[Block | None, Arrival]
"""None is the way out of the function."""


class LateFactsError(Exception):
    """`tgt` has split a case, which may show that a loop of `src` is short."""


class Crossing:
    def __init__(
        self,
        attempt: Attempt,
        state: State,
        region: Region,
        outside: tuple[Lanes, Lanes] | None = None,
        bounded: dict[Block, int] | None = None,
    ) -> None:
        """`outside` has the lanes of both sides, if not those of the state.

        With `bounded`, loops that have few rounds left run inline. It has the most rounds
        of those for which no test shows it.
        """
        self._bounded = bounded
        self.stops_at_once = False
        """It ends at whatever blocks the first edges lead to, and any two of them are a pair."""
        self.attempt, self.state, self.region = attempt, state, region
        self.terms, context = attempt.terms, attempt.context
        attempt.src_lanes.update(state.src_values)
        attempt.tgt_lanes.update(state.tgt_values)
        own, others = map(Overlay, outside) if outside else (attempt.src_lanes, attempt.tgt_lanes)
        self.src, self.tgt = Run(region, context.src, own), Run(region, context.tgt, others)
        self.stale: dict[Writes, Term] = {}

    def cross(self) -> list[State]:
        """With each side running once from its cut."""
        src, tgt, is_entry = self.src, self.tgt, self.state.src is self.src.side.entry
        if is_entry:
            src.run_leaves()
        own, facts = self.onward(src, *self._first(src, self.state.src)), self.region.facts
        if self.region.known[0] & ALWAYS_UB:
            self.attempt.is_vacuous |= is_entry and facts is self.attempt.context.facts
            return []
        if is_entry:
            tgt.run_leaves()
        others = self.onward(tgt, *self._first(tgt, self.state.tgt))
        if self.region.facts is not facts and any(each in src.side.loops for each in own):
            raise LateFactsError
        return self.finish(own, others)

    def _first(self, run: Run, block: Block) -> tuple[Edges, list[Block]]:
        edges: Edges = {}
        return edges, run.block(block, self.terms.true, edges)

    def onward(self, run: Run, edges: Edges, first: list[Block]) -> Arrivals:
        """Follows the edges as far as the next cuts, and ends the run."""
        stops = self.attempt.src_stops if run.is_src else self.attempt.tgt_stops
        if not self.stops_at_once:
            run.flow(edges, first, stops)
        arrivals = {block: self._arrival(run, block, edges) for block in edges}
        start, peels = self.state.src if run.is_src else self.state.tgt, self.attempt.lessons.peels
        left = {
            header: count
            for (at, header), count in peels.items()
            if at is start and not self.stops_at_once
        }
        while peeled := [e for e in arrivals if self._rounds_left(run, e, arrivals[e], left)]:
            header = min(peeled, key=run.side.order.__getitem__)
            (guard, values), edges = arrivals.pop(header), {}
            left[header] -= 1
            run.next_pass()
            run.lanes.update(values)
            run.flow(edges, run.block(header, guard, edges), stops)
            for block in edges:
                arrivals[block] = _joined(
                    run, arrivals.get(block), self._arrival(run, block, edges)
                )
        found: Arrivals = dict(arrivals.items())
        if run.returns:
            found[None] = Arrival(
                reduce(self.terms.either, [e.guard for e in run.returns[::-1]]), {}
            )
        run.next_phase()
        return found

    def _rounds_left(
        self, run: Run, header: Block, arrival: Arrival, left: dict[Block, int]
    ) -> int:
        if self._bounded is not None and header not in left and header in run.side.loops:
            most = self._most_rounds(run, header, arrival, self.region.facts)
            left[header] = most or self._bounded.get(header, 0)
        return left.get(header, 0)

    def _most_rounds(self, run: Run, header: Block, arrival: Arrival, facts: Facts) -> int:
        """0 if they may be many."""
        lanes = Overlay(run.lanes, arrival.values)
        if run.is_src and self._bounded is None:  # A `range` counts once a branch depends on it.
            facts = facts.given(first_round(header, self.region.scratch(facts), lanes))
        rounds = Rounds(run.side.loops[header], self.region.scratch(facts), lanes)
        last = trip_of(rounds).last(self.terms)
        return most + 1 if last and (most := facts.bounds(last)[1]) < _MAX_PEELED else 0

    @staticmethod
    def _arrival(run: Run, block: Block, edges: Edges) -> Arrival:
        guard, values = run.merged(block, edges[block])
        live = {node: run.demanded(node, run.lanes[node]) for node in run.side.live[block]}
        return Arrival(guard, live | values)

    def finish(
        self, own: Arrivals, others: Arrivals, back: tuple[Block, Block] | None = None
    ) -> list[State]:
        """`back` is a pair that needs no proof that it can be reached."""
        attempt, region, src, tgt = self.attempt, self.region, self.src, self.tgt
        known = region.known[-1]
        states, returns, strays = [], [], []
        for block, twin, guard in self._pairs(own, others):
            if block is None and twin is None:
                returns.append(guard)
            elif block and twin and attempt.cuts.joins.get(block) is twin:
                states.append((block, twin, guard))
            elif self.stops_at_once or self._may_pair(block, twin):
                assert block and twin
                if (
                    (block, twin) == back
                    or own[block].guard is others[twin].guard
                    or not attempt.holds(self._never(guard))
                ):
                    states.append((block, twin, guard))
            elif not attempt.holds(stray := self._never(guard)):
                self._peel(block, twin, own, others, guard)
                strays.append(stray)
        for block, twin, _ in states if not back and self._bounded is None else ():
            self._catch_up(block, twin, own[block].values, others[twin].values)
        for stray in strays:
            attempt.require(stray)
        effects.match_calls(attempt, src, tgt)
        effects.match_stores(attempt, src, tgt, goes_on=bool(states), stale=self.stale)
        for guard in returns:
            self._match_returns(guard)
        self._match_risks(own)
        for claim, node in tgt.metadata_claims.items():
            loop = self.state.src if claim.is_in_round else None
            shown = attempt.context.aliasing(claim.shown.metadata)
            attempt.metadata_claims.setdefault((claim._replace(shown=shown), loop), node)
        return [
            State(
                b,
                t,
                own[b].values,
                others[t].values,
                region.facts.given(known, g),
                self._version_at(b),
                g,
            )
            for b, t, g in states
        ]

    def _may_pair(self, block: Block | None, twin: Block | None) -> bool:
        """Two headers, unless that of `tgt` is the copy of another loop's and `src`'s has none."""
        src, tgt, cuts = self.src.side, self.tgt.side, self.attempt.cuts
        if block not in src.headers or twin not in tgt.headers:
            return False
        if block in cuts.twins or self.attempt.prefers_cases or block not in src.loops:
            return True
        return twin in tgt.loops and twin not in cuts.copies

    def _version_at(self, block: Block) -> Version:
        """A path between two blocks of a loop has stayed in the loop."""
        writers, side = list(self.src.memory.writers), self.src.side
        if writers and side.headers and (inside := side.loop_around(self.state.src, block)):
            writers = [e for e in writers if e.instruction and e.instruction.block in inside]
        return self.region.version.after(writers)

    def _never(self, guard: Term) -> Obligation:
        branch = self.tgt.side.bodies[self.state.tgt][-1]
        obligation = self.attempt.impossible(guard, self.region.facts, branch, OTHER_WAY)
        return obligation._replace(known=self.region.known[-1])

    def _pairs(
        self, own: Arrivals, others: Arrivals
    ) -> Iterator[tuple[Block | None, Block | None, Term]]:
        """The guards of one side exclude each other, so an equal pair needs no look at the rest."""
        unmatched = {arrival.guard: block for block, arrival in own.items()}
        if len(unmatched) < len(own):
            raise GapError("its paths cannot be told apart")
        rest = []
        for twin, (guard, _) in others.items():
            if guard in unmatched:
                yield unmatched.pop(guard), twin, guard
            else:
                rest.append((twin, guard))
        for twin, guard in rest:
            for other, block in unmatched.items():
                if (both := self.terms.both(other, guard)) is not self.terms.false:
                    yield block, twin, both

    def _peel(
        self, block: Block | None, twin: Block | None, own: Arrivals, others: Arrivals, guard: Term
    ) -> None:
        """A loop that has only a few rounds left may have no twin."""
        attempt, facts = self.attempt, self.region.facts.given(self.region.known[-1], guard)
        for run, start, header, arrivals in (
            (self.src, self.state.src, block, own),
            (self.tgt, self.state.tgt, twin, others),
        ):
            if header in run.side.loops and (start, header) not in attempt.lessons.peels:
                assert header is not None
                if most := self._most_rounds(run, header, arrivals[header], facts):
                    pair, lessons = (self.state.src, self.state.tgt), attempt.lessons
                    if attempt.prefers_cases and pair not in lessons.by_cases:
                        lessons.by_cases.add(pair)
                    else:
                        lessons.peels[start, header] = most
                    raise RestartError

    def _catch_up(self, block: Block, twin: Block, own: Lanes, others: Lanes) -> None:
        """`tgt` may have done the first rounds without a loop."""
        src, tgt, key = self.src.side, self.tgt.side, (self.state.src, block)
        if block not in src.loops or twin not in tgt.loops or key in self.attempt.lessons.peels:
            return
        is_isomorphic, loop = self.attempt.cuts.is_isomorphic, src.loops[block]
        for phi, other in zip(src.phis[block], tgt.phis[twin], strict=False):
            a, b = own[phi].term, others[other].term
            if a is b or phi.type != other.type or is_isomorphic or self.state.src in loop.blocks:
                continue
            if isinstance(phi.type, IntType) and (ahead := self.terms.of(Sub, b, a).value):
                rounds = Rounds(loop, self.region.scratch(), Overlay(self.src.lanes, own))
                stride = phi in rounds.inductions and rounds.inductions[phi].stride
                count, rest = divmod(signed(ahead, a.bits), stride or 1)
                if stride and not rest and 1 < count < _MAX_PEELED and self._has_worked():
                    self.attempt.lessons.peels[key] = count
                    raise RestartError

    def _has_worked(self) -> bool:
        """Whether `tgt` has accessed memory more often than `src`."""
        own, others = (
            sum(e.op in ACCESSES for e in run.made) + len(run.memory.stores)
            for run in (self.src, self.tgt)
        )
        return others > own

    def _match_returns(self, guard: Term) -> None:
        region, src, tgt = self.region, self.src, self.tgt
        node, twin = tgt.returns[-1].node, src.returns[-1].node
        for a, b in zip(_returned(src), _returned(tgt), strict=True):
            self.attempt.require(
                Obligation(a, b, guard, region.known[-1], region.facts, node, twin)
            )
        self.attempt.effects[node] = twin

    def _match_risks(self, own: Arrivals) -> None:
        attempt, region, ahead = self.attempt, self.region, None
        for conditions, guard, phase, node in self.tgt.risks:
            risk = attempt.never(conditions, guard, region.facts, node, MAY_BE_UB)
            risk = risk._replace(known=region.known_in(phase))
            if phase == self.src.phase - 1 and any(each in self.src.side.headers for each in own):
                if attempt.holds(risk):
                    continue
                ahead = self._ahead(own) if ahead is None else ahead
                risk = risk._replace(known=risk.known | ahead)
            attempt.require(risk)

    def _ahead(self, own: Arrivals) -> UB:
        """What the loops that `src` is about to run rule out."""
        src, region, found = self.src, self.region, NO_UB
        for header, (guard, values) in own.items():
            if header in src.side.headers:
                assert header is not None
                facts = region.facts.given(region.known[-1], guard)
                version = region.version.after(src.memory.writers)
                lanes, inner = Overlay(src.lanes, values), region.scratch(facts, version)
                if loop := src.side.loops.get(header):
                    known = Future(Rounds(loop, inner, lanes)).facts.known
                else:
                    known = first_round(header, inner, lanes)
                found |= UB(self.terms.guarded(guard, Poison(known & ~region.known[-1])))
        return found


def _returned(run: Run) -> list[Lane]:
    whole = reduce(run.terms.either, [each.guard for each in run.returns[::-1]])
    picks = [run.terms.relative(each.guard, whole) for each in run.returns]
    columns = zip(*(each.lanes for each in run.returns), strict=True)
    return [run.chosen(picks, list(column)) for column in columns]


def _joined(run: Run, old: Arrival | None, new: Arrival) -> Arrival:
    if old is None:
        return new
    guard = run.terms.either(old.guard, new.guard)
    pick = run.terms.relative(old.guard, guard)
    values: Lanes = {
        node: run.choice(pick, old.values[node], lane) for node, lane in new.values.items()
    }
    return Arrival(guard, values)
