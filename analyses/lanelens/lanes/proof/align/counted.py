"""Proves a loop of `tgt` against several rounds of its twin at a time, for every trip count.

The invariant at the two headers is about a counter of the rounds that `tgt` has run. Each
induction of either side is a function of it, and it has not passed the last round. Every other
PHI of `src` is a function of the PHIs of `tgt`. Memory is the same on both sides.
"""

from collections import Counter
from collections.abc import Iterator

from lanelens.ir.types import I1
from lanelens.lanes.graph.aa_metadata import AAMetadata
from lanelens.lanes.graph.nodes import WHOLE, Kind, Node
from lanelens.lanes.proof.align import effects, hints
from lanelens.lanes.proof.align.attempt import Arrival, Attempt, Lanes, State
from lanelens.lanes.proof.align.crossing import Arrivals, Crossing
from lanelens.lanes.proof.align.future import Future, streams_of
from lanelens.lanes.proof.align.relations import Relation, Relations
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.align.trips import staying, trip_of
from lanelens.lanes.proof.align.unrolling import one_round, unroll
from lanelens.lanes.proof.results import LoopPair
from lanelens.lanes.proof.symbolic.calls import SCOPE_DECLARATION
from lanelens.lanes.proof.symbolic.context import Aliasing, GapError, Obligation
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.run import Edge, Edges
from lanelens.lanes.proof.symbolic.values import Overlay, Values
from lanelens.lanes.proof.terms.operations import EXACT_BITS, Regrouped, Unstable
from lanelens.lanes.proof.terms.sets import ALWAYS_UB, NO_POISON, NO_UB, UB
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.integers import Add, ICmp, Sub

SCOPES_IN_NEST = "that the alias scopes of a vector loop speak of one run of that loop"

_MAX_RATE = 4096
_MAX_RETRIES = 8
_MAX_RELATIONS = 6
_MAX_STREAMS = 16
_STEPS = "it may not step as an induction"
_RESUMES = "it may not carry on the value of the scalar loop"
_BOUNDED = "its counter may pass the last round"


def cross(attempt: Attempt, state: State) -> list[State]:
    """Where the two sides are once the loop of `tgt` has ended."""
    loop = CountedLoop(attempt, state)
    return [] if loop.future.facts.known & ALWAYS_UB else loop.cross()


class CountedLoop:
    def __init__(self, attempt: Attempt, state: State) -> None:
        self._attempt, self._state, self._terms = attempt, state, attempt.terms
        self._context = context = attempt.context
        loops = context.src.loops[state.src], context.tgt.loops[state.tgt]
        self._branch = context.tgt.bodies[loops[1].latches[0]][-1]
        for loop in loops:
            if any(loop.next_of(phi) is None for phi in loop.phis):
                raise GapError("its loop has several back edges", self._branch)
            if any(node.op is Kind.ALLOCA for node in loop.nodes):
                raise GapError("its loop allocates on the stack", self._branch)
        self._outer = Region(context, attempt.floats, state.facts, state.version)
        known = self._constants()
        self._outside = (
            self._pinned(Overlay(attempt.src_lanes, state.src_values), loops[0].inputs, known),
            self._pinned(Overlay(attempt.tgt_lanes, state.tgt_values), loops[1].inputs, known),
        )
        self._src = Rounds(loops[0], self._outer, self._outside[0])
        self.future = Future(self._src)
        self._facts = self.future.facts
        self._tgt = Rounds(loops[1], self._outer.scratch(self._facts), self._outside[1])
        self._trip = trip_of(self._tgt)
        self._counter = self._tgt.counter()
        self._count = self._terms.exact(self._counter)
        self._length = self._tgt.lengths[0] if len(self._tgt.lengths) == 1 else None
        self._rate = 1 if self._length else self._guessed_rate()
        """The rounds of `src` for each step of the counter."""
        self._rounds: int = self._length.detail if self._length else self._rate
        self._masks = self._mask_phis()
        self._carried = [phi for phi in self._tgt.carried if phi not in self._masks]

    def _constants(self) -> dict[Term, Term]:
        """What the checks on the way here have pinned down, such as a stride."""
        terms, found = self._terms, {}
        for atom in terms.members(self._state.facts.known):
            if (
                terms.is_negation(atom)
                and (test := terms.negation(atom)).kind is ICmp
                and test.op.detail == "eq"
                and test.args[1].value is not None
                and not test.traits
            ):
                found[test.args[0]] = test.args[1]
        return found

    def _pinned(self, lanes: Lanes, nodes: list[Node], known: dict[Term, Term]) -> Lanes:
        for node in nodes if known else ():
            lanes[node] = Lane(self._terms.rewritten(lanes[node].term, known), lanes[node].poison)
        return lanes

    def _guessed_rate(self) -> int:
        tgt, own = self._tgt, {(s.family.base, s.stride) for s in self.future.streams.values()}
        accesses = list({each.instruction: each for each in tgt.loop.accesses}.values())
        streams = streams_of(tgt, tgt.region, tgt.counter(), accesses[:_MAX_STREAMS])
        ratios = Counter(
            each.stride // stride
            for each in streams.values()
            for base, stride in own
            if base is each.family.base
            and stride
            and each.stride % stride == 0 < each.stride // stride
        )
        steps = [abs(each.step) for each in self._trip.tests[:1]]
        steps += [
            abs(e.stride) for phi, e in tgt.inductions.items() if e.stride and phi.lane is None
        ]
        rate = (
            steps[0]
            if steps and (steps[0] in ratios or not ratios)
            else max(ratios, key=ratios.__getitem__, default=0)
        )
        if not 0 < rate <= _MAX_RATE:
            raise GapError(
                "no counter shows how many scalar rounds one of its rounds stands for", self._branch
            )
        return rate

    def _mask_phis(self) -> list[Node]:
        tgt = self._tgt
        bits = [phi for phi in tgt.carried if phi.type == I1]
        ghost = tgt.ghost(self._count)
        masks = [e for e in bits if not ghost.of(tgt.loop.next_of(e) or e).term.traits & PROBE]
        return masks if len(masks) == self._rate and self.future.last else []

    def _bounds(self, count: Term, lanes: Lanes) -> list[Term]:
        """The part of the invariant that is no equation."""
        terms = self._terms
        bounds = [terms.at_least(terms.of(Sub, each.last, count), 0) for each in self._trip.tests]
        if self._length or not bounds:
            if not self.future.last:
                raise GapError("the trip count of its loop is not known", self._branch)
            bounds = [self.future.not_past(terms.times(count, self._rate))]
        for phi in self._carried:
            if self._length and self._tgt.loop.next_of(phi) is self._length:
                length = terms.exact(lanes[phi].term)
                bounds += [
                    terms.at_least(length, 1),
                    terms.negation(terms.at_least(length, self._rounds + 1)),
                ]
        return bounds

    def _closed(self, values: Values, count: Term) -> Lanes:
        """The PHIs of `tgt` that the counter decides."""
        terms, lanes = self._terms, self._tgt.lanes(values, count)
        for at, phi in enumerate(self._masks):
            runs = self.future.not_past(terms.plus(terms.times(count, self._rate), at))
            lanes[phi] = Lane(values.simplified(runs), NO_POISON)
        return lanes

    def _symbols(self) -> Lanes:
        terms, tgt, lanes = self._terms, self._tgt, {}
        for phi in self._carried:
            start, is_length = tgt.entry[phi].term, tgt.loop.next_of(phi) is self._length
            term = terms.fresh(start.bits, COUNTER if is_length else DATA)
            if (start.traits | tgt.nexts[phi].term.traits) & NONDETERMINISTIC:
                term = terms.plain(
                    Unstable.wide(term.bits, 0, term.number), (terms.undef(term.bits),)
                )
            if tgt.nexts[phi].term.kind is Regrouped:
                self._context.partial_sums.add(term)
            lanes[phi] = Lane(
                term, NO_POISON if is_length or phi in self._clean else terms.when(terms.fresh(1))
            )
        return lanes

    def _at(
        self, state: State, src: Lane, tgt: Lane, node: Node | None, twin: Node | None, claim: str
    ) -> Obligation:
        return Obligation(src, tgt, state.guard, NO_UB, state.facts, node, twin, claim)

    def _candidates(self, symbols: Lanes) -> dict[Node, list[Relation]]:
        """For each PHI of `src`, the relations that hold on entry."""
        relations = Relations(self._src, self._tgt, self._carried, self._attempt.tgt_stops)
        entry, taken = self._state._replace(facts=self._facts), set[Node]()
        found: dict[Node, list[Relation]] = {}
        for phi in self._src.carried:
            fitting: dict[Term, Relation] = {}
            start = self._src.entry[phi]
            for relation in relations.of(phi):
                first = relation.value(self._tgt.entry)
                if first is None or first.term.traits & PROBE:
                    continue
                lane = relation.value(self._tgt.entry | symbols)
                if (
                    lane
                    and lane.term not in fitting
                    and self._attempt.holds(self._at(entry, start, first, None, phi, ""))
                ):
                    fitting[lane.term] = relation
                if len(fitting) >= _MAX_RELATIONS + len(found):
                    break
            found[phi] = sorted(fitting.values(), key=lambda each: not taken.isdisjoint(each.phis))
            taken.update(found[phi][0].phis if found[phi] else ())
        return found

    def cross(self) -> list[State]:
        attempt, terms = self._attempt, self._terms
        self._clean = self._never_poison()
        symbols = self._symbols()
        candidates = self._candidates(symbols) if self._src.carried else {}
        chosen = dict.fromkeys((phi for phi in candidates if candidates[phi]), 0)
        for tries_left in reversed(range(_MAX_RETRIES)):
            relations = {phi: candidates[phi][at] for phi, at in chosen.items()}
            crossing, own, others, count = self._step(symbols, relations)
            back = self._back(crossing, own, others)
            wrong = [
                each.twin
                for each in (self._kept(back, relations, count) if back and tries_left else ())
                if each.twin and len(candidates[each.twin]) > 1 and not attempt.holds(each)
            ]
            movable = [phi for phi in wrong if chosen[phi] + 1 < len(candidates[phi])]
            if not movable:
                break
            chosen |= {phi: chosen[phi] + 1 for phi in movable}
        if back:
            for obligation in self._kept(back, relations, count):
                attempt.require(obligation)
            self._require_counting(back, count, crossing.tgt)
            for phi in self._carried:
                lane, model = back.tgt_values[phi], symbols[phi]
                if lane.term.traits & ~model.term.traits & NONDETERMINISTIC:
                    raise GapError("it may become undef", phi)
                if not model.poison:
                    attempt.require(self._at(back, Lane(lane.term, NO_POISON), lane, phi, None, ""))
            crossing.stale = dict.fromkeys(crossing.stale, terms.negation(back.guard))
        entry = self._state._replace(facts=self._facts, tgt_values=self._tgt.entry)
        self._require_counting(
            entry, terms.constant(EXACT_BITS, 0), Values(self._tgt.region, crossing.tgt.side, {})
        )
        for phi in self._carried:
            if not symbols[phi].poison:
                lane = self._tgt.entry[phi]
                attempt.require(self._at(entry, Lane(lane.term, NO_POISON), lane, phi, None, ""))
        states = crossing.finish(own, others)
        self._check_scopes(crossing)
        attempt.loops[LoopPair(self._state.src, self._state.tgt, self._rounds)] = None
        pair = self._state.src, self._state.tgt
        return [self._resumed(each, count) for each in states if (each.src, each.tgt) != pair]

    def _never_poison(self) -> set[Node]:
        """`freeze` is harmless only where nothing is poison, which is known of inputs alone."""
        side, loop = self._context.tgt, self._tgt.loop
        frozen = [n for _, b in loop.exits for n in side.bodies[b] if n.op is Kind.FREEZE]
        if not frozen or not self._context.has_defined_inputs:
            return set()
        return {phi for phi in self._carried if phi.type == I1 and not self._tgt.entry[phi].poison}

    def _require_counting(self, state: State, count: Term, values: Values) -> None:
        attempt, true = self._attempt, Lane(self._terms.true, NO_POISON)
        for phi, lane in self._closed(values, count).items():
            attempt.require(self._at(state, lane, state.tgt_values[phi], phi, None, _STEPS))
        for bound in self._bounds(count, state.tgt_values):
            attempt.require(
                self._at(state, true, Lane(bound, NO_POISON), self._branch, None, _BOUNDED)
            )
        fits = self._terms.negation(self._terms.at_least(count, 1 << self._counter.bits))
        attempt.require(self._at(state, true, Lane(fits, NO_POISON), self._branch, None, _BOUNDED))

    def _kept(
        self, back: State, relations: dict[Node, Relation], count: Term
    ) -> Iterator[Obligation]:
        for phi, relation in relations.items():
            lane = relation.value(back.tgt_values)
            if lane is None:
                raise GapError(_RESUMES, self._branch, phi)
            node = min(relation.phis, key=lambda each: each.number, default=self._branch)
            yield self._at(back, back.src_values[phi], lane, node, phi, _RESUMES)

    def _back(self, crossing: Crossing, own: Arrivals, others: Arrivals) -> State | None:
        src, tgt, region = own.get(self._state.src), others.get(self._state.tgt), crossing.region
        if src is None or tgt is None:
            return None
        guard = self._terms.both(src.guard, tgt.guard)
        facts = region.facts.given(region.known[-1], guard)
        return self._state._replace(
            src_values=src.values, tgt_values=tgt.values, facts=facts, guard=guard
        )

    def _region(self, symbols: Lanes) -> tuple[Region, Term]:
        """With the count that the counter has after this round."""
        terms, loop = self._terms, self._src.loop
        facts = self._facts.given(NO_UB, terms.all_of(self._bounds(self._count, symbols)))
        writers = [node for block in loop.blocks for node in loop.side.writers[block]]
        region = self._outer.scratch(facts, self._state.version.after(writers), is_counted=True)
        if self._length is None:
            return region, terms.plus(self._count, 1)
        wanted = self._tgt.ghost(self._count, region).of(self._length.args[0]).term
        length = terms.fresh(Values(region, loop.side, {}).width(self._length.type), COUNTER)
        region.vector_length = wanted, length
        taken, left, most = terms.exact(length), terms.exact(wanted), self._rounds
        is_short = terms.negation(terms.at_least(left, most + 1))
        spare = terms.of(Sub, left, taken)
        broken = [
            terms.at_least(taken, most + 1),
            terms.negation(terms.at_least(spare, 0)),
            terms.both(is_short, terms.at_least(spare, 1)),
            terms.both(terms.at_least(left, 1), terms.negation(terms.at_least(taken, 1))),
        ]
        region.facts = facts.given(UB(sum(int(terms.when(each)) for each in broken)))
        after = terms.of(Add, self._count, taken)
        is_within = terms.both(
            terms.at_least(taken, 1), self.future.not_past(terms.plus(after, -1))
        )
        if not (
            self.future.is_certain and self._exits_at_latch() and region.facts.entails(is_within)
        ):
            raise GapError(
                "its vector length is not known to stay within the scalar loop's rounds",
                self._length,
            )
        return region, after

    def _exits_at_latch(self) -> bool:
        loop = self._src.loop
        return [block for block, _ in loop.exits] == loop.latches and len(loop.latches) == 1

    def _step(
        self, symbols: Lanes, relations: dict[Node, Relation]
    ) -> tuple[Crossing, Arrivals, Arrivals, Term]:
        terms, state = self._terms, self._state
        region, after = self._region(symbols)
        crossing = Crossing(self._attempt, state, region, self._outside)
        phis = symbols | self._closed(crossing.tgt, self._count)
        carried = {}
        for phi in self._src.carried:
            lane = relations[phi].value(phis) if phi in relations else None
            carried[phi] = lane or Lane(
                terms.fresh(self._src.entry[phi].term.bits, DATA), NO_POISON
            )
        own = self._run_src(crossing, carried, terms.times(after, self._rate))
        crossing.tgt.lanes.update(phis)
        edges = one_round(crossing.tgt, self._tgt.loop, terms.true)
        others = crossing.onward(crossing.tgt, edges, list(edges))
        return crossing, own, others, after

    def _run_src(self, crossing: Crossing, carried: Lanes, after: Term) -> Arrivals:
        terms, run, loop, region = self._terms, crossing.src, self._src.loop, crossing.region
        first = terms.times(self._count, self._rate)
        aliasings, parallel = self._aliasings(region, first), hints.parallel_accesses(loop)
        self._mark_invariants(crossing, aliasings)
        stated = run.aliasing_of

        def begin(at: int) -> Term | None:
            def aliasing_of(node: Node) -> Aliasing:
                found = aliasings[node]
                return (
                    self._context.aliasing(found.metadata, found.span, at)
                    if node in parallel
                    else found
                )

            run.aliasing_of = aliasing_of
            if region.vector_length is None:
                return None
            return run.simplified(terms.at_least(terms.exact(region.vector_length[1]), at + 1))

        counts = [terms.plus(first, at) for at in range(self._rounds)]
        stays, exits, carried, is_uneven = unroll(run, self._src, counts, carried, begin)
        run.aliasing_of = stated
        if region.vector_length is not None:
            [lane] = staying(self._src.ghost(terms.plus(after, -1), region), self._src)
            assert lane is not None
            stays, exits = lane.term, dict.fromkeys(exits, terms.negation(lane.term))
        if (
            is_uneven
            and self.future.last
            and self.future.is_certain
            and self._exits_at_latch()
            and self.future.ends()
        ):
            ghost = self._src.ghost(self.future.last, region)
            found = {node: ghost.of(node) for node in loop.results}
            run.lanes.update({n: lane for n, lane in found.items() if not lane.term.traits & PROBE})
        live = {node: run.lanes[node] for node in loop.side.live[loop.header]}
        back = Arrival(stays, live | carried | self._src.lanes(run, after))
        edges: Edges = {}
        for (source, target), guard in exits.items():
            if guard is not terms.false:
                edges.setdefault(target, []).append(Edge(source, guard))
        run.next_pass()
        own = crossing.onward(run, edges, list(edges))
        return own | ({} if stays is terms.false else {loop.header: back})

    def _aliasings(self, region: Region, first: Term) -> dict[Node, Aliasing]:
        terms, future, loop, side = self._terms, self.future, self._src.loop, self._context.src
        spans = future.spans
        if (
            spans
            and not self._length
            and not region.facts.entails(future.not_past(terms.plus(first, self._rate - 1)))
        ):
            spans = spans if region.facts.entails(future.not_past(first)) and future.ends() else {}
        # A scope that is declared in the loop speaks of one round.
        is_scoped = any(side.intrinsic(n) == SCOPE_DECLARATION for n in loop.nodes if n.op in WHOLE)
        found = {}
        for node in loop.accesses:
            metadata = side.metadata.of(node.instruction)
            metadata = AAMetadata(metadata.type) if is_scoped else metadata
            found[node] = self._context.aliasing(metadata, spans.get(node))
        return found

    def _mark_invariants(self, crossing: Crossing, aliasings: dict[Node, Aliasing]) -> None:
        """`tgt` may load from a fixed address before its loop, and store to one after it."""
        context, region, loop = self._context, crossing.region, self._src.loop
        fixed = {node: stream for node, stream in self.future.streams.items() if not stream.stride}
        writers = [node for block in loop.blocks for node in loop.side.writers[block]]
        stores = [each for each in self._tgt.loop.accesses if each.op is Kind.STORE]
        kept = streams_of(self._tgt, self._tgt.region, self._counter, stores) if fixed else {}
        for node, stream in fixed.items():
            aliasing, objects = aliasings[node], stream.family.objects
            if node.op is Kind.STORE:
                if not any(
                    (e.family, e.offset) == (stream.family, stream.offset) for e in kept.values()
                ):
                    for run in (crossing.src, crossing.tgt):
                        names = run.accesses.scramble(node, stream.family, stream.offset, aliasing)
                    crossing.stale |= dict.fromkeys(names, self._terms.true)
            elif (
                writers
                and aliasing.span
                and all(
                    not context.may_write(loop.side, each, objects, frees=False)
                    or (each in aliasings and region.overlaps.are_apart(aliasing, aliasings[each]))
                    for each in writers
                )
            ):
                region.invariant.add(aliasing)

    def _check_scopes(self, crossing: Crossing) -> None:
        claims = {c: node for c, node in crossing.tgt.metadata_claims.items() if c.is_in_round}
        if node := effects.false_claim(self._attempt, claims, crossing.region.overlaps):
            raise GapError(effects.FALSE_METADATA, node)
        if self._tgt.loop.cycle.parent and any(
            c.metadata.scopes != c.shown.metadata.scopes for c in claims
        ):
            self._context.assumptions[SCOPES_IN_NEST] = None

    def _resumed(self, state: State, count: Term) -> State:
        """With the inductions of `src` in terms of the bound that `tgt` has reached."""
        terms, values = self._terms, dict(state.src_values)
        for test in self._trip.tests if state.src is self._state.src else ():
            if test.distance is not None and self._rate % test.step == 0:
                done = terms.times(
                    terms.plus(terms.exact(test.distance), abs(test.step)),
                    self._rate // abs(test.step),
                )
                if state.facts.entails(terms.compare("eq", done, terms.times(count, self._rate))):
                    values |= {
                        e: Lane(self._src.value(e, done), values[e].poison)
                        for e in self._src.inductions
                    }
        return state._replace(
            src_values=_unpinned(values, self._state.src_values, self._src),
            tgt_values=_unpinned(state.tgt_values, self._state.tgt_values, self._tgt),
        )


def _unpinned(values: Lanes, before: Lanes, rounds: Rounds) -> Lanes:
    """Values from before the loop are as they were, so that they meet those of other paths."""
    return {
        node: before[node]
        if node in before and not rounds.loop.holds(node) and lane is rounds.outside[node]
        else lane
        for node, lane in values.items()
    }
