"""What follows from the rounds that a loop of `src` has yet to run.

The whole run is defined, so its first and its last round are. That is why its counters and its
addresses do not wrap, and why a check of their bounds means that two ranges are apart.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.nodes import WHOLE, Node
from lanelens.lanes.proof.align import hints
from lanelens.lanes.proof.align.attempt import Lanes
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.align.trips import Test, affine, staying, trip_of
from lanelens.lanes.proof.symbolic.addresses import locate
from lanelens.lanes.proof.symbolic.context import Family, Span
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.run import Edges, Run
from lanelens.lanes.proof.symbolic.values import Overlay
from lanelens.lanes.proof.terms.operations import PROVENANCE_BITS, PtrAdd
from lanelens.lanes.proof.terms.sets import ALWAYS_UB, NO_POISON, NO_UB, UB
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.integers import Add, Sub, URem


class Stream(NamedTuple):
    """The addresses of one access: `offset` past an origin that moves by `stride` each round."""

    family: Family
    first: Term
    """The origin in the first round."""
    stride: int
    offset: int


def first_round(header: Block, region: Region, lanes: Lanes) -> UB:
    """What `src` rules out from a header to the next ones."""
    return _ruled_out(Run(region, region.context.src, Overlay(lanes)), header)


def _ruled_out(run: Run, header: Block) -> UB:
    edges: Edges = {}
    loop = run.side.loops.get(header)
    stops = {*run.side.headers, *(target for _, target in (loop.exits if loop else ()))}
    run.flow(edges, run.block(header, run.terms.true, edges), stops)
    run.next_phase()
    return run.region.known[0]


def streams_of(
    rounds: Rounds, region: Region, counter: Term, accesses: list[Node]
) -> dict[Node, Stream]:
    terms, found = rounds.terms, {}
    ghost = rounds.ghost(terms.exact(counter), region)
    for node in accesses:
        pointer = ghost.of(node.args[0]).term
        if pointer.traits & (PROBE | NONDETERMINISTIC):
            continue
        family, offset = locate(region.context, rounds.loop.side, pointer, node.args[0])
        zero, origin = {counter: terms.constant(counter.bits, 0)}, family.origin
        steps = (
            affine(terms, origin.args[1], counter, is_exact=True)
            if origin.kind is PtrAdd
            else (origin, 0)
        )
        if steps and terms.rewritten(family.base, zero, traits=COUNTER) is family.base:
            first = terms.rewritten(origin, zero, traits=COUNTER)
            found[node] = Stream(family, first, steps[1], offset + node.detail.offset)
    return found


class Future:
    def __init__(self, rounds: Rounds) -> None:
        self.rounds, self._terms, self._loop = rounds, rounds.terms, rounds.loop
        self._region = region = rounds.region
        self.trip = trip_of(rounds)
        self.last = self.trip.last(self._terms)
        self.spans: dict[Node, Span] = {}
        """All that each access may touch, up to the round `last`."""
        self.facts = region.facts.given(
            first_round(self._loop.header, region.scratch(), rounds.outside)
        )
        self.starts = not self.facts.known & ALWAYS_UB
        """Its first round may be defined."""
        counter = rounds.counter()
        self.is_certain = self._must_run(counter)
        """It reaches the round `last`."""
        facts = self.facts
        if self.last and self.is_certain:
            self.facts = facts = facts.given(self._last_round(self.last))
        if self.last:
            facts = facts.given(NO_UB, self.not_past(self._terms.exact(counter)))
        inside = region.scratch(facts, is_counted=True)
        self.streams = streams_of(rounds, inside, counter, self._loop.accesses)
        if self.last:
            self.facts = self.facts.given(self._spans(self.last))
        if self.is_certain and len(self.trip.tests) == 1:
            self.facts = self.facts.given(self._misses(self.trip.tests[0]))

    def not_past(self, count: Term) -> Term:
        assert self.last is not None
        return self._terms.at_least(self._terms.of(Sub, self.last, count), 0)

    def _must_run(self, counter: Term) -> bool:
        terms, rounds = self._terms, self.rounds
        if (
            not self.trip.is_whole
            or not self.last
            or self.facts.bounds(self.last)[1] >> counter.bits
        ):
            return False
        if any(node.op in WHOLE and not node.detail.returns for node in self._loop.nodes):
            return False
        count = terms.exact(counter)
        facts = self.facts.given(NO_UB, self.not_past(terms.plus(count, 1)))
        return all(
            lane and not facts.may_hold(terms.negation(lane.term), UB(lane.poison))
            for lane in staying(rounds.ghost(count), rounds)
        )

    @cached_property
    def ends(self) -> bool:
        """Whether it runs no round after `last`."""
        if not self.last:
            return False
        terms, lanes = self._terms, staying(self.rounds.ghost(self.last), self.rounds)
        tests = [each for each in lanes if each]
        poison = UB(sum(int(each.poison) for each in tests[:1]))
        return not self.facts.may_hold(terms.all_of(each.term for each in tests), poison)

    def _last_round(self, last: Term) -> UB:
        terms, rounds, side = self._terms, self.rounds, self._loop.side
        region = self._region.scratch(self.facts, self._region.version.after(self._loop.writers))
        run = Run(region, side, Overlay(rounds.outside))
        run.lanes.update(rounds.lanes(run, last))
        for phi in rounds.carried:
            run.lanes[phi] = Lane(terms.fresh(rounds.entry[phi].term.bits, DATA), NO_POISON)
        return _ruled_out(run, self._loop.header)

    def _runs_always(self, node: Node, *, in_last_round: bool = True) -> bool:
        assert node.instruction is not None
        loop, block = self._loop, node.instruction.block
        ends = [*loop.latches, *(each for each, _ in loop.exits if in_last_round)]
        return node.mask is None and all(loop.side.cfg.dominates(block, each) for each in ends)

    def _spans(self, last: Term) -> UB:
        groups: dict[Family, dict[Node, Stream]] = {}
        for node, stream in self.streams.items():
            if stream.family.bits == stream.first.bits - PROVENANCE_BITS:
                groups.setdefault(stream.family, {})[node] = stream
        known, terms, context = NO_UB, self._terms, self._region.context
        for family, streams in groups.items():
            whole = self._span(streams, last)
            whole.fields = self._fields(streams, last, whole.wraps)
            self.spans |= dict.fromkeys(streams, whole)
            sure = {n: s for n, s in streams.items() if self._runs_always(n)}
            span = whole if len(sure) == len(streams) else sure and self._span(sure, last)
            if not span and self.facts.entails(terms.at_least(last, 1)):
                sure = {
                    n: s for n, s in streams.items() if self._runs_always(n, in_last_round=False)
                }
                span = sure and self._span(sure, terms.plus(last, -1))
            if span and self.is_certain:
                known |= UB(terms.when(span.atom)) | span.wraps
                context.spans.setdefault(family.base, []).append(span)
        return known

    def _fields(self, streams: dict[Node, Stream], last: Term, wraps: UB) -> dict[Hashable, Span]:
        """A part cannot wrap unless the whole does."""
        groups: dict[Hashable, dict[Node, Stream]] = {}
        for node, stream in streams.items():
            groups.setdefault(self._loop.side.metadata.of(node.instruction).type, {})[node] = stream
        if len(groups) == 1:
            return {}
        return {tag: replace(self._span(each, last), wraps=wraps) for tag, each in groups.items()}

    def _span(self, streams: Mapping[Node, Stream], last: Term) -> Span:
        """Neighbours in one object are their stride apart, so the first and the last bound all."""
        terms, (family, first, stride, _) = self._terms, next(iter(streams.values()))
        low = min(each.offset for each in streams.values())
        high = max(each.offset + node.detail.size for node, each in streams.items())
        back = terms.times(terms.resized(last, family.bits), min(stride, 0))
        start = terms.moved(first, terms.plus(back, low))
        length = terms.plus(terms.times(last, abs(stride)), high - low)
        end = terms.of(Add, terms.exact(terms.resized(start, family.bits)), length)
        wraps = terms.when(terms.at_least(end, 1 << family.bits))
        wraps |= terms.when(terms.at_least(length, 1 << family.bits - 1))
        epoch = Run(self._region.scratch(), self._loop.side, {}).memory.epoch(family)
        return Span(start, length, terms.fresh(1), epoch, UB(wraps))

    def _misses(self, test: Test) -> UB:
        """That it steps over its bound, where running on would be UB."""
        terms, size, loop = self._terms, abs(test.step), self._loop
        if test.distance is None or size == 1:
            return NO_UB
        if size & size - 1:
            # It would wrap before it came back.
            is_doomed = any(
                self._is_tested_without_wrap(phi, size) for phi in self.rounds.inductions
            )
        else:
            is_walking = any(s.stride and self._runs_always(n) for n, s in self.streams.items())
            is_silent = not any(node.op in WHOLE for node in loop.nodes)
            is_doomed = is_walking or (is_silent and hints.must_progress(loop.side, loop.header))
            is_doomed |= any(
                self._is_tested_without_wrap(phi, size) for phi in self.rounds.inductions
            )
        rest = terms.of(URem, test.distance, terms.constant(test.distance.bits, size))
        misses = terms.compare("ne", rest, terms.constant(rest.bits, 0))
        return UB(terms.when(misses)) if is_doomed else NO_UB

    def _is_tested_without_wrap(self, phi: Node, size: int) -> bool:
        induction, loop = self.rounds.inductions[phi], self._loop
        [(block, _)] = loop.exits
        test = loop.side.bodies[block][-1].args[0]
        is_tested = not {phi, loop.next_of(phi)}.isdisjoint(test.args) and len(test.args) == 2
        has_flag = induction.is_inbounds or True in induction.exact_steps
        has_flag |= bool(induction.exact_steps) and (induction.stride or 0) > 0
        return is_tested and has_flag and abs(induction.stride or 0) == size
