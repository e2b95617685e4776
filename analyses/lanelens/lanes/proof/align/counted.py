"""Proves a loop of `tgt` against several rounds of its twin at a time, for every trip count.

The invariant at the two headers is about a counter of the rounds that `tgt` has run. Each
induction of either side is a function of it, and it has not passed the last round. Every other
PHI of `src` is a function of the PHIs of `tgt`. Memory is the same on both sides.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.ir.types import I1
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.align import cases, effects
from lanelens.lanes.proof.align.attempt import Attempt, Lanes, State
from lanelens.lanes.proof.align.crossing import Arrivals, Crossing
from lanelens.lanes.proof.align.future import Future
from lanelens.lanes.proof.align.relations import Relation, Relations
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.align.scalar_loop import Unrolling, one_round
from lanelens.lanes.proof.align.vector_loop import VectorLoop
from lanelens.lanes.proof.results import LoopPair
from lanelens.lanes.proof.symbolic.context import FinalGapError, GapError, MetadataClaim, Obligation
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.side import Loop
from lanelens.lanes.proof.symbolic.values import Overlay, Values
from lanelens.lanes.proof.terms.operations import EXACT_BITS
from lanelens.lanes.proof.terms.sets import ALWAYS_UB, NO_POISON, NO_UB
from lanelens.lanes.proof.terms.terms import DATA, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.float_intrinsics import Fma

SCOPES_IN_NEST = "that the alias scopes of a vector loop speak of one run of that loop"

_MAX_TRIES = 8
_EFFORT_A_LOOP = 4000
_DOOMED = "the scalar loop is undefined behaviour by its last round, whatever the input"
_STEPS = "it may not step as an induction"
_RESUMES = "it may not carry on the value of the scalar loop"
_BOUNDED = "its counter may pass the last round"


class Progress(NamedTuple):
    """`src` is at the header of a loop that an earlier loop of `tgt` has done part of."""

    future: Future
    done: Term
    claims: dict[MetadataClaim, Node]


class Step(NamedTuple):
    """One round of `tgt`, and all that both sides do up to the next cuts."""

    crossing: Crossing
    src: Arrivals
    tgt: Arrivals
    after: Term
    """What the counter then is."""
    back: State | None


def cross(attempt: Attempt, state: State) -> list[State]:
    """Where the two sides are once the loop of `tgt` has ended."""
    context = attempt.context
    loops = context.src.loops[state.src], context.tgt.loops[state.tgt]
    for loop in loops:
        branch = context.tgt.bodies[loops[1].latches[0]][-1]
        if any(loop.next_of(phi) is None for phi in loop.phis):
            raise GapError("its loop has several back edges", branch)
        if any(node.op is Kind.ALLOCA for node in loop.nodes):
            raise GapError("its loop allocates on the stack", branch)
    known = dict(state.facts.constants)
    src = _pinned(attempt, Overlay(attempt.src_lanes, state.src_values), loops[0], known)
    tgt = _pinned(attempt, Overlay(attempt.tgt_lanes, state.tgt_values), loops[1], known)
    outer = Region(context, attempt.floats, state.facts, state.version)
    if isinstance(state.progress, Progress):
        progress = state.progress
    else:
        progress = Progress(
            Future(Rounds(loops[0], outer, src)), attempt.terms.constant(EXACT_BITS, 0), {}
        )
        state = state._replace(facts=progress.future.facts)
    if state.facts.known & ALWAYS_UB:
        if progress.future.starts:  # Compiled, it may well run, and "equivalent" would mislead.
            raise FinalGapError(_DOOMED)
        return []
    vector = VectorLoop(Rounds(loops[1], outer.scratch(state.facts), tgt), *progress[:2])
    return Induction(attempt, state, src, progress, vector).prove()


def _pinned(attempt: Attempt, lanes: Lanes, loop: Loop, known: dict[Term, Term]) -> Lanes:
    for node in loop.inputs if known else ():
        lanes[node] = Lane(attempt.terms.rewritten(lanes[node].term, known), lanes[node].poison)
    return lanes


class Induction:
    def __init__(
        self, attempt: Attempt, state: State, src: Lanes, progress: Progress, vector: VectorLoop
    ) -> None:
        self._attempt, self._terms, self._future, self._vector = (
            attempt,
            attempt.terms,
            progress.future,
            vector,
        )
        self._state, self._src, self._claims = state, src, dict(progress.claims)
        self._entry = state._replace(src_values=src, tgt_values=vector.rounds.entry)

    def prove(self) -> list[State]:
        attempt, terms, vector = self._attempt, self._terms, self._vector
        room = vector.has_room() if vector.own_rate > 1 else terms.true
        if room is not terms.true and not self._state.facts.may_hold(
            terms.rewritten(room, {vector.counter: terms.constant(vector.counter.bits, 0)})
        ):
            return cases.cross(attempt, self._state, most=vector.rate + vector.own_rate)
        attempt.context.effort.left += _EFFORT_A_LOOP
        step, relations, left = self._best_step(room)
        crossing, back = step.crossing, step.back
        self._require_tgt(
            self._entry,
            terms.constant(EXACT_BITS, 0),
            Values(vector.rounds.region, vector.loop.side, {}),
        )
        if back:
            for obligation in left:
                attempt.require(obligation)
            self._require_tgt(back, step.after, crossing.tgt)
            crossing.stale = dict.fromkeys(crossing.stale, terms.negation(back.guard))
        pair = self._state.src, self._state.tgt
        states = crossing.finish(step.src, step.tgt, pair)
        self._check_scopes(crossing)
        attempt.loops[LoopPair(*pair, vector.width)] = None
        states = [
            self._resumed(each, step, relations) for each in states if (each.src, each.tgt) != pair
        ]
        if crossing.stale and room is not terms.true:
            raise GapError("a store of the scalar loop has no twin in it", vector.branch)
        if vector.undoes:
            states += self._undone(relations)
        if crossing.stops_at_once:
            states = [later for each in states for later in cases.cross(attempt, each)]
        return states + (self._without_room(room, relations) if room is not terms.true else [])

    def _undone(self, relations: dict[Node, Relation]) -> list[State]:
        """From the invariant, where `tgt` drops its round and `src` does not move."""
        vector, step = self._vector, self._step(relations, self._terms.true, is_undone=True)
        if step.back:
            raise GapError("its loop may go on after a round that it drops", vector.branch)
        states = step.crossing.finish(step.src, step.tgt, (self._state.src, self._state.tgt))
        self._check_scopes(step.crossing)
        progress = Progress(self._future, vector.scalar_count(vector.count), self._claims)
        return [self._unpinned(each)._replace(progress=progress) for each in states]

    def _without_room(self, room: Term, relations: dict[Node, Relation]) -> list[State]:
        """From the invariant, where too few rounds are left for a step."""
        vector, rounds = self._vector, self._future.rounds
        if self._region(self._terms.true).facts.entails(room):
            return []
        region = self._region(self._terms.negation(room))
        values = Values(region, vector.loop.side, {})
        phis = vector.as_modelled(vector.symbols) | vector.counted(values, vector.count)
        own = self._carried(relations, phis, region)
        own |= rounds.lanes(Values(region, rounds.loop.side, {}), vector.scalar_count(vector.count))
        state = self._state._replace(facts=region.facts, version=region.version)
        outside = Overlay(self._src, own), Overlay(vector.rounds.outside, phis)
        return cases.cross(self._attempt, state, outside, most=vector.rate + vector.own_rate)

    def _best_step(self, room: Term) -> tuple[Step, dict[Node, Relation], list[Obligation]]:
        """With the first relations that the step keeps, or else the likeliest, and what is then
        left to show of them."""
        vector, rounds = self._vector, self._future.rounds
        guesses = Relations(rounds, vector.rounds, vector.carried, self._attempt.tgt_stops)
        relations: dict[Node, Relation] = {}
        candidates = {phi: self._candidates(phi, guesses, relations) for phi in rounds.carried}
        wrong, first = rounds.carried, None
        for _ in range(_MAX_TRIES):
            has_changed = first is None
            for phi in wrong:
                relations.pop(phi, None)
            for phi in wrong:
                if found := next(candidates[phi], None):
                    relations[phi], has_changed = found, True
            if not has_changed:
                break
            step = self._step(relations, room)
            kept = zip(relations, self._kept(step, relations), strict=False)
            left = {phi: each for phi, each in kept if not self._attempt.holds(each)}
            tried = step, dict(relations), list(left.values())
            if not left and (first is None or first[1].keys() <= relations.keys()):
                return tried
            first, wrong = first or tried, list(left)
        assert first is not None
        return first

    def _candidates(
        self, phi: Node, guesses: Relations, chosen: dict[Node, Relation]
    ) -> Iterator[Relation]:
        """Those that hold on entry. Those that compete with a chosen one come last."""
        rounds, seen, later = self._vector.rounds, set[Term](), list[Relation]()
        lanes = rounds.entry | self._vector.symbols
        for is_last, relations in ((False, guesses.of(phi, self._src[phi])), (True, later)):
            for relation in relations:
                if not is_last and any(map(relation.competes_with, chosen.values())):
                    later.append(relation)
                    continue
                lane = self._related(phi, relation, lanes, rounds.region)
                if not lane or lane.term.traits & PROBE or lane.term in seen:
                    continue
                seen.add(lane.term)
                first = self._related(phi, relation, rounds.entry, rounds.region)
                if first and self._attempt.holds(
                    _at(self._entry, self._start(phi), first, None, phi, "")
                ):
                    yield relation

    def _region(self, room: Term) -> Region:
        """Under the invariant."""
        terms, state, vector = self._terms, self._state, self._vector
        bounds = terms.all_of(vector.bounds(vector.count, vector.symbols))
        facts = state.facts.given(NO_UB, bounds).given(NO_UB, room)
        version = state.version.after(self._future.rounds.loop.writers)
        region = vector.rounds.region.scratch(facts, version, is_counted=True)
        region.entry_facts = state.facts
        region.unfuses = not any(isinstance(each.op, Fma) for each in vector.loop.nodes)
        return region

    def _carried(self, relations: dict[Node, Relation], phis: Lanes, region: Region) -> Lanes:
        """The PHIs of `src` that are no inductions. One without a relation may be anything."""
        carried = {}
        for phi in self._future.rounds.carried:
            lane = self._related(phi, relations[phi], phis, region) if phi in relations else None
            carried[phi] = lane or Lane(
                self._terms.fresh(self._src[phi].term.bits, DATA), NO_POISON
            )
        return carried

    def _step(
        self, relations: dict[Node, Relation], room: Term, *, is_undone: bool = False
    ) -> Step:
        terms, state, vector, region = self._terms, self._state, self._vector, self._region(room)
        after = vector.advance(region)
        crossing = Crossing(self._attempt, state, region, (self._src, vector.rounds.outside))
        crossing.stops_at_once = (state.src, state.tgt) in self._attempt.lessons.by_cases
        run, header = crossing.tgt, vector.loop.header
        phis = vector.as_modelled(vector.symbols) | vector.counted(run, vector.count)
        counts = vector.scalar_count(vector.count), vector.scalar_count(after)
        unrolling = Unrolling(crossing, self._future, *counts, vector.width)
        unrolling.allow_hoisting(vector.stores)
        carried = self._carried(relations, phis, region)
        own = unrolling.look_ahead(carried) if is_undone else unrolling.run(carried)
        if vector.undoes:
            run.cases[vector.undoes] = terms.constant(1, is_undone)
        for at in reversed(range(vector.own_rate)):
            run.next_pass()
            run.lanes.update(phis)
            edges = one_round(run, vector.loop, terms.true)
            if at:
                guard, phis = run.merged(header, edges.get(header, []))
                if not region.facts.entails(guard):
                    raise GapError(
                        "its loop may end in the middle of a scalar round", vector.branch
                    )
        others = crossing.onward(run, edges, list(edges))
        if state.src not in own or state.tgt not in others:
            return Step(crossing, own, others, after, None)
        (stays, src), (goes_on, tgt) = own[state.src], others[state.tgt]
        guard = terms.both(stays, goes_on)
        facts = region.facts.given(region.known[-1], guard)
        back = state._replace(src_values=src, tgt_values=tgt, facts=facts, guard=guard)
        return Step(crossing, own, others, after, back)

    def _related(self, phi: Node, relation: Relation, lanes: Lanes, region: Region) -> Lane | None:
        lane = relation.value(self._vector.as_modelled(lanes), region)
        return lane and Values(region, self._future.rounds.loop.side, {}).demanded(phi, lane)

    def _start(self, phi: Node) -> Lane:
        """A NaN is as good as poison to a PHI whose users all exclude it."""
        lane, excluded = self._src[phi], self._future.rounds.loop.excluded_by_users(phi)
        return Lane(
            lane.term, lane.poison | self._attempt.floats.classes(lane.term, phi.type, excluded)
        )

    def _kept(self, step: Step, relations: dict[Node, Relation]) -> Iterator[Obligation]:
        back = step.back
        for phi, relation in relations.items() if back else ():
            assert back is not None
            lane = self._related(phi, relation, back.tgt_values, step.crossing.region)
            if lane is None:
                raise GapError(_RESUMES, self._vector.branch, phi)
            node = min(relation.phis, key=lambda each: each.number, default=self._vector.branch)
            yield _at(back, back.src_values[phi], lane, node, phi, _RESUMES)

    def _require_tgt(self, state: State, count: Term, values: Values) -> None:
        """That the PHIs of `tgt` are as the invariant has them."""
        terms, vector, require = self._terms, self._vector, self._attempt.require
        for phi, lane in vector.counted(values, count).items():
            lanes = lane, state.tgt_values[phi]
            if phi.type == I1 and lane.term is not lanes[1].term:  # One bound serves a whole mask.
                a, b = (Lane(state.facts.simplified(each.term), each.poison) for each in lanes)
                lanes = (a, b) if a.term is b.term else lanes
            require(_at(state, *lanes, phi, None, _STEPS))
        for phi, model in vector.symbols.items():
            lane = state.tgt_values[phi]
            if lane.term.traits & ~model.term.traits & NONDETERMINISTIC:
                raise GapError("it may become undef", phi)
            if not model.poison:
                require(_at(state, Lane(lane.term, NO_POISON), lane, phi, None, ""))
        fits = terms.negation(terms.at_least(count, 1 << vector.counter.bits))
        for bound in (*vector.bounds(count, state.tgt_values), fits):
            lanes = Lane(terms.true, NO_POISON), Lane(bound, NO_POISON)
            require(_at(state, *lanes, vector.branch, None, _BOUNDED))

    def _check_scopes(self, crossing: Crossing) -> None:
        claims, every = self._claims, self._attempt.metadata_claims
        claims |= {c: node for c, node in crossing.tgt.metadata_claims.items() if c.is_in_round}
        for (claim, loop), node in list(every.items()):  # Loads that have left the loop.
            if claim.place and (shown := crossing.region.shown.get((claim.place, False))):
                claims[claim._replace(shown=shown[0].aliasing)] = node
                every[claim, self._state.src] = every.pop((claim, loop))
        if culprit := effects.false_claim(self._attempt, claims, crossing.region.overlaps):
            raise GapError(effects.FALSE_METADATA, culprit)
        has_new_scopes = any(each.metadata.scopes != each.shown.metadata.scopes for each in claims)
        if has_new_scopes and self._vector.loop.cycle.parent:
            self._attempt.context.assumptions[SCOPES_IN_NEST] = None

    def _resumed(self, state: State, step: Step, relations: dict[Node, Relation]) -> State:
        """With the PHIs of `src` in the terms that `tgt` goes on with, such as its bound."""
        terms, vector, rounds = self._terms, self._vector, self._future.rounds
        state = self._unpinned(state)
        if state.src is not self._state.src:
            return state
        src, count, run = state.src_values, step.after, step.crossing.tgt
        left = {
            phi: run.lanes[n]
            for phi in vector.loop.phis
            if (n := vector.loop.next_of(phi)) and n in run.lanes
        }
        for phi, relation in relations.items() if len(left) == len(vector.loop.phis) else ():
            lane = self._related(phi, relation, left, step.crossing.region)
            if (
                lane
                and lane.term is not src[phi].term
                and self._attempt.holds(_at(state, src[phi], lane, None, phi, ""))
            ):
                src[phi] = Lane(lane.term, src[phi].poison)
        done = vector.scalar_count(count)
        for test in vector.tests:
            if test.distance is not None and vector.own_rate == 1 and vector.rate % test.step == 0:
                whole = terms.plus(terms.exact(test.distance), abs(test.step))
                bound = terms.total(
                    EXACT_BITS,
                    [(done, 1), (count, -vector.rate), (whole, vector.rate // abs(test.step))],
                )
                if state.facts.entails(terms.compare("eq", bound, done)):
                    src |= {
                        e: Lane(rounds.value(e, bound), src[e].poison) for e in rounds.inductions
                    }
                    done = bound
                    break
        return state._replace(src_values=src, progress=Progress(self._future, done, self._claims))

    def _unpinned(self, state: State) -> State:
        before, own, other = self._state, self._future.rounds, self._vector.rounds
        return state._replace(
            src_values=_unpinned(state.src_values, before.src_values, self._src, own.loop),
            tgt_values=_unpinned(state.tgt_values, before.tgt_values, other.outside, other.loop),
        )


def _at(
    state: State, src: Lane, tgt: Lane, node: Node | None, twin: Node | None, claim: str
) -> Obligation:
    return Obligation(src, tgt, state.guard, NO_UB, state.facts, node, twin, claim)


def _unpinned(values: Lanes, before: Lanes, pinned: Lanes, loop: Loop) -> Lanes:
    """Values from before the loop are as they were, so that they meet those of other paths."""
    return {
        node: before[node]
        if node in before and not loop.holds(node) and lane is pinned[node]
        else lane
        for node, lane in values.items()
    }
