"""The loop of `tgt`: its counter, its rate, and its PHIs in a round that stands for all."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

from lanelens.ir.types import I1
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.align.attempt import Lanes
from lanelens.lanes.proof.align.future import Future, Stream, streams_of
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.align.trips import trip_of
from lanelens.lanes.proof.facts.extremes import is_not_past
from lanelens.lanes.proof.symbolic.context import GapError
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.values import Values
from lanelens.lanes.proof.terms.operations import Regrouped, Unstable
from lanelens.lanes.proof.terms.sets import NO_POISON, NO_UB, UB
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Add, Select, Sub

_MAX_RATE = 4096
_MAX_OWN_RATE = 64
_MAX_STREAMS = 16


class VectorLoop:
    def __init__(self, rounds: Rounds, future: Future, done: Term) -> None:
        """Its twin has `future` ahead of it, but for the rounds that are `done`."""
        self.rounds, self.loop, self._terms = rounds, rounds.loop, rounds.terms
        self._future, self._done = future, done
        self.branch = self.loop.side.bodies[self.loop.latches[0]][-1]
        self.tests = trip_of(rounds).tests
        self.counter = rounds.counter()
        self.count = self._terms.exact(self.counter)
        self.length = rounds.lengths[0] if len(rounds.lengths) == 1 else None
        self.rate, self.own_rate = (
            (1, 1) if self.length else self._guessed_rate().as_integer_ratio()
        )
        """The rounds of `src`, and its own, for each step of the counter."""
        self.width: int = self.length.detail if self.length else self.rate
        """The most of them in one round of its own."""
        self._masks = self._mask_phis()
        self.carried = [phi for phi in rounds.carried if phi not in self._masks]
        self._finds = dict(self._found_indices())
        self.symbols = {phi: self._symbol(phi) for phi in self.carried}
        self._excluded = {
            phi: classes for phi in self.carried if (classes := self.loop.excluded_by_users(phi))
        }
        self.stores = cache(self._stores)
        self.undoes = self._undoing_bit()
        """If this is set, it drops what the round has done, and the scalar loop does it again."""

    def _undoing_bit(self) -> Node | None:
        """`maxnum` is vectorized so, for the round that meets a NaN."""
        loop = self.loop
        if not loop.exits_at_latch or not self.branch.args or self.own_rate > 1:
            return None
        for node in loop.side.bodies[loop.exits[0][1]]:
            if node.op is Kind.SELECT and node.args[1] in self.carried:
                bit, phi, other = node.args
                if (
                    bit in self.branch.args[0].args
                    and loop.holds(bit)
                    and other is loop.next_of(phi)
                ):
                    return None if loop.has_effects or self._future.rounds.loop.has_effects else bit
        return None

    def _guessed_rate(self) -> Fraction:
        rounds, own = (
            self.rounds,
            {(s.family.base, s.stride) for s in self._future.streams.values()},
        )
        accesses = list({each.instruction: each for each in self.loop.accesses}.values())
        streams = streams_of(rounds, rounds.region, self.counter, accesses[:_MAX_STREAMS])
        ratios = Counter(
            Fraction(each.stride, stride)
            for each in streams.values()
            for base, stride in own
            if base is each.family.base and stride * each.stride > 0
        )
        steps = [each.step for each in self.tests]
        steps += [each.stride or 0 for phi, each in rounds.inductions.items() if phi.lane is None]
        rate = Fraction(abs(next(filter(None, steps), 0)))
        if ratios and rate not in ratios:
            [(rate, _)] = ratios.most_common(1)
        if not 0 < rate.numerator <= _MAX_RATE or rate.denominator > _MAX_OWN_RATE:
            raise GapError(
                "no counter shows how many scalar rounds a round stands for", self.branch
            )
        return rate

    def _stores(self) -> list[Stream]:
        stores = [each for each in self.loop.accesses if each.op is Kind.STORE]
        return list(streams_of(self.rounds, self.rounds.region, self.counter, stores).values())

    def _mask_phis(self) -> list[Node]:
        """Those that say, for each lane, whether the scalar loop has a round for it."""
        bits = [phi for phi in self.rounds.carried if phi.type == I1]
        if len(bits) < self.rate or not self._future.last:
            return []
        ghost = self.rounds.ghost(self.count)
        masks = [e for e in bits if not ghost.of(self.loop.next_of(e) or e).term.traits & PROBE]
        return masks if len(masks) == self.rate else []

    def _symbol(self, phi: Node) -> Lane:
        terms, rounds = self._terms, self.rounds
        start, update = rounds.entry[phi], rounds.nexts[phi].term
        if self.loop.next_of(phi) is self.length:
            return Lane(terms.fresh(update.bits, COUNTER), NO_POISON)
        term = terms.fresh(update.bits, DATA)
        if (start.term.traits | update.traits) & NONDETERMINISTIC:
            term = terms.plain(Unstable.wide(term.bits, 0, term.number), (terms.undef(term.bits),))
        if update.kind is Regrouped:
            rounds.region.context.partial_sums[term] = update.op.detail[1].excluded
        is_flag = phi.type == I1 and (self._finds or self._is_frozen())
        is_finding = any(
            self.loop.next_of(each) in self.loop.dependents(phi) for each in self._finds
        )
        is_defined = rounds.region.context.has_defined_inputs and (is_flag or is_finding)
        return Lane(term, NO_POISON if is_defined else terms.when(terms.fresh(1)))

    def _is_frozen(self) -> bool:
        """`freeze` is harmless only where nothing is poison, which is known of inputs alone."""
        after = (node for _, block in self.loop.exits for node in self.loop.side.bodies[block])
        return any(node.op is Kind.FREEZE for node in after)

    def _found_indices(self) -> Iterator[tuple[Node, tuple[Extreme, Node]]]:
        """The lanes that keep the last index at which something held, and how they are joined."""
        rounds, loop = self.rounds, self.loop
        after = (node for _, block in loop.exits for node in loop.side.bodies[block])
        joins = [each.detail for each in after if each.op is Kind.REDUCE]
        for phi in self.carried:
            update = rounds.nexts[phi].term
            if update.kind is Select and rounds.probes[phi] in update.args[1:]:
                taken = update.args[2 if update.args[1] is rounds.probes[phi] else 1]
                leaves = self._terms.form(Add, taken).leaves
                indices = [
                    e
                    for e in rounds.inductions
                    if rounds.probes[e].leaf == leaves and e.lane is not None
                ]
                ops = [op for op in joins if isinstance(op, Extreme) and op.bits == update.bits]
                if indices and ops:
                    first = next(
                        e for e in rounds.inductions if e.instruction is indices[0].instruction
                    )
                    yield phi, (ops[-1], first)

    def as_modelled(self, lanes: Lanes) -> Lanes:
        """A lane counts as poison when it has a class that its users exclude."""
        if not self._excluded:
            return lanes
        floats, found = self.rounds.region.floats, dict(lanes)
        for phi, classes in self._excluded.items():
            term, poison = lanes[phi]
            if self.symbols[phi].term not in self.rounds.region.context.partial_sums:
                found[phi] = Lane(
                    term, poison | floats.operand_classes(lanes[phi], phi.type, classes)
                )
        return found

    def scalar_count(self, count: Term) -> Term:
        return self._terms.of(Add, self._done, self._terms.times(count, self.rate))

    def _own_count(self, count: Term) -> Term:
        return self._terms.times(count, self.own_rate)

    def has_room(self) -> Term:
        """That both loops have the rounds for a whole step."""
        terms, after = self._terms, self._terms.plus(self.count, 1)
        if not self.tests or not self._future.last:
            raise GapError("the trip count of its loop is not known", self.branch)
        last = terms.plus(self._own_count(after), -1)
        own = (terms.at_least(terms.of(Sub, each.last, last), 0) for each in self.tests)
        return terms.all_of([*own, self._future.not_past(terms.plus(self.scalar_count(after), -1))])

    def counted(self, values: Values, count: Term) -> Lanes:
        """The PHIs that the counter decides."""
        terms, lanes = self._terms, self.rounds.lanes(values, self._own_count(count))
        for at, phi in enumerate(self._masks):
            runs = self._future.not_past(terms.plus(self.scalar_count(count), at))
            lanes[phi] = Lane(values.simplified(runs), NO_POISON)
        return lanes

    def bounds(self, count: Term, lanes: Lanes) -> list[Term]:
        """The part of the invariant that is no equation."""
        terms = self._terms
        bounds = [
            terms.at_least(terms.of(Sub, each.last, self._own_count(count)), 0)
            for each in self.tests
        ]
        if self.length or not bounds or self.own_rate > 1:
            if not self._future.last:
                raise GapError("the trip count of its loop is not known", self.branch)
            bounds = [*bounds * (not self.length), self._future.not_past(self.scalar_count(count))]
        for phi in self.carried:
            if self.loop.next_of(phi) is self.length:
                length = terms.exact(lanes[phi].term)
                bounds += [terms.at_least(length, 1)]
                bounds += [terms.negation(terms.at_least(length, self.width + 1))]
        for phi, (op, index) in self._finds.items():
            bounds.append(
                is_not_past(
                    terms, op, lanes[phi].term, self.rounds.value(index, self._own_count(count))
                )
            )
        return bounds

    def advance(self, region: Region) -> Term:
        """The count after this round. The region learns what is known of its vector length."""
        terms = self._terms
        if self.length is None:
            return terms.plus(self.count, 1)
        ghost = self.rounds.ghost(self.count, region)
        wanted = ghost.of(self.length.args[0]).term
        length = terms.fresh(ghost.width(self.length.type), COUNTER)
        region.vector_length = wanted, length
        taken, left = terms.exact(length), terms.exact(wanted)
        spare, broken = terms.of(Sub, left, taken), NO_UB
        for each in (
            terms.at_least(taken, self.width + 1),
            terms.negation(terms.at_least(spare, 0)),
            terms.both(
                terms.negation(terms.at_least(left, self.width + 1)), terms.at_least(spare, 1)
            ),
            terms.both(terms.at_least(left, 1), terms.negation(terms.at_least(taken, 1))),
        ):
            broken |= UB(terms.when(each))
        region.facts, future = region.facts.given(broken), self._future
        after = terms.of(Add, self.count, taken)
        last = terms.plus(self.scalar_count(after), -1)
        is_within = terms.both(terms.at_least(taken, 1), future.not_past(last))
        is_simple = future.is_certain and future.ends and future.rounds.loop.exits_at_latch
        if not is_simple or not region.facts.entails(is_within):
            raise GapError("it is not known to stay within the scalar loop's rounds", self.length)
        region.facts = region.facts.given(NO_UB, is_within)
        return after
