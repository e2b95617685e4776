"""The invariant at a pair of cuts that both sides pass together.

Values that agree on every arrival so far start in one class, and a class is split when its members
differ on a back edge. The classes are only a guess: the obligations on each arrival prove them.
"""

import random
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import reduce

from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.align.attempt import Attempt, Lanes, RestartError, State
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.align.trips import trip_of
from lanelens.lanes.proof.symbolic.context import GapError, Obligation
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.values import Overlay
from lanelens.lanes.proof.symbolic.versions import common
from lanelens.lanes.proof.terms.operations import Unstable
from lanelens.lanes.proof.terms.sets import ALWAYS_POISON, NO_POISON, NO_UB, UB, Poison
from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Lane, Term
from lanelens.semantics.integers import Sub

_SAMPLES = 12
_MAX_PARTNERS = 32
_MAX_TRIED = 12
_CARRIED = "it may not carry on the value of its scalar twin"


@dataclass(eq=False)
class PhiClass:
    src: list[Node] = field(default_factory=list)
    tgt: list[Node] = field(default_factory=list)
    partners: list[tuple[Node, Node]] = field(default_factory=list)
    """The lane of `src` is taken to be poison whenever that of `tgt` is."""

    def lead(self, state: State) -> Lane:
        return state.tgt_values[self.tgt[0]] if self.tgt else state.src_values[self.src[0]]


class Lockstep:
    def __init__(self, attempt: Attempt, arrivals: Sequence[State], *, is_header: bool) -> None:
        self._attempt, self._terms, context = attempt, attempt.terms, attempt.context
        first, self._lessons = arrivals[0], attempt.lessons
        self._cut = first.src, first.tgt
        self._is_header = is_header
        self._samples: dict[Term, tuple[int, ...]] = {}
        self._twins = self._twin_phis()
        self._places = {phi: at for at, pair in enumerate(self._twins.items()) for phi in pair}
        self._rounds = self._outer_rounds(arrivals)
        self._count = self._rounds and self._terms.exact(self._rounds.counter())
        self._last = self._last_round()
        if self._twins and self._is_header:
            added = [phi for phi in context.tgt.phis[first.tgt] if phi not in self._places]
            self._places |= {phi: -at for at, phi in enumerate(added, 1)}
        src = self._varying([each.src_values for each in arrivals], context.src.phis[first.src])
        tgt = self._varying([each.tgt_values for each in arrivals], context.tgt.phis[first.tgt])
        self._classes = self._grouped(src, tgt, arrivals)
        self._variables = {*src, *tgt}
        known = reduce(UB.__and__, [each.facts.known for each in arrivals])
        version = common([each.version for each in arrivals])
        if self._is_header:
            blocks = context.src.cycle_blocks(first.src)
            version = version.after(node for each in blocks for node in context.src.writers[each])
        values = dict(first.src_values), dict(first.tgt_values)
        self.state = State(
            *self._cut, *values, first.facts.within(known), version, self._terms.true
        )
        if self._last and self._count:
            context.outer_counters.append((self._count.args[0], self._last))
            self.state = self.state._replace(
                facts=self.state.facts.given(NO_UB, self._has_round(0))
            )
        for each in self._classes:
            self._enter(each, arrivals)
        for arrival in arrivals:
            self._require(arrival)

    def _twin_phis(self) -> dict[Node, Node]:
        """In a block that was only copied, the PHIs keep their order."""
        context, (block, twin) = self._attempt.context, self._cut
        own, others = context.src.phis[block], context.tgt.phis[twin]
        cuts, added = self._attempt.cuts, len(others) - len(own)
        if self._is_header and not cuts.is_isomorphic:
            others = others[max(added, 0) :]  # The vectorizer puts its own counters first.
        if [(phi.type, phi.lane) for phi in own] != [(phi.type, phi.lane) for phi in others]:
            return {}
        is_copy = cuts.shape(block) == cuts.shape(twin)
        if cuts.is_isomorphic:
            is_copy &= self._is_header
        else:
            is_copy |= cuts.twins.get(block) is twin
        return (
            dict(zip(own, others, strict=True)) if is_copy and not context.strategy.guesses else {}
        )

    def _outer_rounds(self, arrivals: Sequence[State]) -> Rounds | None:
        """Checks in a nest may be written with the outer loop's rounds in place of its PHIs."""
        attempt, (first, *others) = self._attempt, arrivals
        loop = attempt.context.tgt.nests.get(first.tgt)
        if (
            not loop
            or others
            or attempt.cuts.is_isomorphic
            or not attempt.context.strategy.counts
            or not self._is_header
        ):
            return None
        region = Region(attempt.context, attempt.floats, first.facts, first.version)
        return Rounds(loop, region, Overlay(attempt.tgt_lanes, first.tgt_values))

    def _last_round(self) -> Term | None:
        rounds = self._rounds
        if rounds is None or self._cut in self._lessons.unbounded:
            return None
        last = trip_of(rounds).last(self._terms)
        fits = last and not rounds.region.facts.bounds(last)[1] >> rounds.counter().bits
        return last if fits else None

    def _has_round(self, ahead: int) -> Term:
        assert self._last and self._count
        return self._terms.at_least(self._terms.of(Sub, self._last, self._count), ahead)

    def _varying(self, arrivals: list[Lanes], phis: list[Node]) -> list[Node]:
        first, varying = arrivals[0], self._lessons.varying
        always = set(phis) if self._is_header else {each for each in phis if each in self._places}
        return [
            node
            for node, lane in first.items()
            if node in always
            or any(each[node] != lane for each in arrivals[1:])
            or (varying and (self._cut, node) in varying)
        ]

    def _key(self, node: Node, lanes: list[Lane]) -> Hashable:
        label = self._lessons.labels.get((self._cut, node), 0)
        if node in self._places:
            return self._places[node]
        is_guess = self._attempt.context.strategy.guesses
        marks = tuple(self._sampled(each.term) if is_guess else each.term for each in lanes)
        return lanes[0].term.bits, label, marks

    def _grouped(self, src: list[Node], tgt: list[Node], states: Sequence[State]) -> list[PhiClass]:
        groups: dict[Hashable, PhiClass] = {}
        for node in tgt:
            key = self._key(node, [each.tgt_values[node] for each in states])
            groups.setdefault(key, PhiClass()).tgt.append(node)
        strays = []
        for node in src:
            key = self._key(node, [each.src_values[node] for each in states])
            if key in groups:
                groups[key].src.append(node)
            else:
                strays.append((key, node))
        hosts = list(groups.values())
        for key, node in strays:
            (self._host(node, hosts, states) or groups.setdefault(key, PhiClass())).src.append(node)
        return list(groups.values())

    def _host(self, node: Node, hosts: list[PhiClass], states: Sequence[State]) -> PhiClass | None:
        """A class that the value equals, though it is written otherwise."""
        labels = self._lessons.labels
        label = labels.get((self._cut, node), 0)
        fitting = [
            each
            for each in hosts
            if each.tgt[0].type == node.type and labels.get((self._cut, each.tgt[0]), 0) == label
        ]
        fitting.sort(key=lambda each: bool(each.src))
        for host in fitting[:_MAX_TRIED]:
            leads = [Lane(host.lead(each).term, NO_POISON) for each in states]
            if all(
                self._attempt.holds(self._obligation(state.src_values[node], lead, state))
                for state, lead in zip(states, leads, strict=True)
            ):
                return host
        if self._attempt.context.strategy.guesses and fitting and not fitting[0].src:
            return fitting[0]
        return None

    @staticmethod
    def _obligation(
        src: Lane, tgt: Lane, state: State, node: Node | None = None, twin: Node | None = None
    ) -> Obligation:
        return Obligation(src, tgt, state.guard, NO_UB, state.facts, node, twin, _CARRIED)

    def _enter(self, members: PhiClass, arrivals: Sequence[State]) -> None:
        terms, state, lead = self._terms, self.state, (members.tgt or members.src)[0]
        leads = [members.lead(each).term for each in arrivals]
        term = leads[0]
        if self._rounds and self._count and lead in self._rounds.inductions:
            term = self._rounds.value(lead, self._count)
        elif self._is_header or any(each is not term for each in leads):
            term = terms.fresh(term.bits)
            is_unstable = any(each.traits & NONDETERMINISTIC for each in leads)
            if is_unstable or (self._cut, lead) in self._lessons.unstable:
                term = terms.plain(
                    Unstable.wide(term.bits, 0, term.number), (terms.undef(term.bits),)
                )
        for node in members.tgt:
            sets = [each.tgt_values[node].poison for each in arrivals]
            poison = self._common(sets)
            if self._is_header or any(
                terms.beyond(own, poison | Poison(each.facts.known), each.guard)
                for own, each in zip(sets, arrivals, strict=True)
            ):
                poison |= terms.when(terms.fresh(1))
            state.tgt_values[node] = Lane(term, poison)
        for node in members.src:
            poison = self._common([each.src_values[node].poison for each in arrivals])
            for twin in self._partners(node, members, arrivals):
                members.partners.append((node, twin))
                poison |= state.tgt_values[twin].poison
            state.src_values[node] = Lane(term, poison)

    def _common(self, sets: list[Poison]) -> Poison:
        return NO_POISON if self._is_header else reduce(Poison.__and__, sets)

    def _partners(self, node: Node, members: PhiClass, arrivals: Sequence[State]) -> list[Node]:
        allowed = [
            each
            for each in members.tgt[:_MAX_PARTNERS]
            if self.state.tgt_values[each].poison & ~ALWAYS_POISON
            and (self._cut, node, each) not in self._lessons.more_poison
        ]
        if node in self._twins and not self._attempt.cuts.is_isomorphic:
            return allowed
        found = [e for e in allowed if all(self._is_less_poison(node, e, s) for s in arrivals)]
        return found or allowed[: self._attempt.context.strategy.guesses]

    def _is_less_poison(self, node: Node, twin: Node, state: State) -> bool:
        lane = state.src_values[node]
        other = Lane(lane.term, state.tgt_values[twin].poison)
        return self._attempt.holds(self._obligation(lane, other, state))

    def _require(self, state: State) -> None:
        require = self._attempt.require
        for members in self._classes:
            value, lead = Lane(members.lead(state).term, NO_POISON), next(iter(members.tgt), None)
            for node in members.tgt[1:]:
                lane = Lane(state.tgt_values[node].term, NO_POISON)
                require(self._obligation(value, lane, state, node))
                require(self._obligation(lane, value, state, node))
            for node in members.src:
                require(self._obligation(state.src_values[node], value, state, lead, node))
            for node, twin in members.partners:
                lane = state.src_values[node]
                other = Lane(lane.term, state.tgt_values[twin].poison)
                require(self._obligation(lane, other, state, twin, node))

    def come_back(self, state: State) -> None:
        """Checks a back edge."""
        own, lessons = self.state, self._lessons
        if own.facts.known & ~state.facts.known or not state.version.is_within(own.version):
            raise GapError("it has a loop with several entries")
        has_learnt = False
        for kept, values in (
            (own.src_values, state.src_values),
            (own.tgt_values, state.tgt_values),
        ):
            for node, lane in kept.items():
                if values[node] != lane and node not in self._variables:
                    lessons.varying.add((self._cut, node))
                    has_learnt = True
        for members in self._classes:
            has_learnt |= self._learn(members, state)
        if self._last and not state.facts.entails(self._has_round(1)):
            lessons.unbounded.add(self._cut)
            has_learnt = True
        if has_learnt:
            raise RestartError
        self._require(state)
        rounds = self._rounds
        for phi in rounds.inductions if rounds and self._count else ():
            assert rounds and self._count
            stepped = Lane(rounds.value(phi, self._terms.plus(self._count, 1)), NO_POISON)
            lane = Lane(state.tgt_values[phi].term, NO_POISON)
            self._attempt.require(self._obligation(stepped, lane, state, phi))

    def _learn(self, members: PhiClass, state: State) -> bool:
        lessons, lead = self._lessons, (members.tgt or members.src)[0]
        groups = self._grouped(members.src, members.tgt, [state])
        if len(groups) > 1:
            for group in groups:
                lessons.splits += 1
                lessons.labels |= {
                    (self._cut, node): lessons.splits for node in group.src + group.tgt
                }
            return True
        if (
            members.lead(state).term.traits
            & ~members.lead(self.state).term.traits
            & NONDETERMINISTIC
        ):
            lessons.unstable.add((self._cut, lead))
            return True
        is_firm = self._attempt.context.strategy.guesses
        denied = {
            (self._cut, node, twin)
            for node, twin in members.partners
            if not (is_firm or node in self._twins or self._is_less_poison(node, twin, state))
        }
        lessons.more_poison |= denied
        return bool(denied)

    def _sampled(self, root: Term) -> tuple[int, ...]:
        samples, pending = self._samples, [root]
        while pending:
            term = pending[-1]
            if missing := [each for each in term.args if each not in samples]:
                pending += missing
            elif pending.pop() not in samples:
                samples[term] = self._sample(term)
        return samples[root]

    def _sample(self, term: Term) -> tuple[int, ...]:
        if term.value is not None or term.inner:
            return (term.value or 0,) * _SAMPLES
        if not term.args:
            source = random.Random(term.number)
            return tuple(source.getrandbits(min(term.bits, 2 + at * at)) for at in range(_SAMPLES))
        rows = zip(*(self._samples[each] for each in term.args), strict=True)
        values = ((term.op.value(*row), row) for row in rows)
        return tuple(
            (hash(row) if value is None else value) & term.op.mask for value, row in values
        )
