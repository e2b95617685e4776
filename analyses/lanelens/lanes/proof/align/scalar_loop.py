"""The loop of `src`, run for as many rounds as one round of its twin stands for."""

from collections.abc import Callable
from functools import partial, reduce

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.aa_metadata import AAMetadata
from lanelens.lanes.graph.nodes import WHOLE, Kind, Node
from lanelens.lanes.proof.align import hints
from lanelens.lanes.proof.align.attempt import Arrival, Lanes
from lanelens.lanes.proof.align.crossing import Arrivals, Crossing
from lanelens.lanes.proof.align.future import Future, Stream
from lanelens.lanes.proof.symbolic.calls import SCOPE_DECLARATION
from lanelens.lanes.proof.symbolic.context import Aliasing
from lanelens.lanes.proof.symbolic.run import Edge, Edges, Run
from lanelens.lanes.proof.symbolic.side import Loop
from lanelens.lanes.proof.terms.terms import COUNTER, PROBE, Term
from lanelens.semantics.integers import Add, ICmp, Mul, Shl, Sub

_FEW_ROUNDS = 4


def one_round(run: Run, loop: Loop, guard: Term) -> Edges:
    """The edges out of it, and those back to its header."""
    edges: Edges = {}
    stops = {loop.header, *(target for _, target in loop.exits)}
    run.is_in_round = True
    run.flow(edges, run.block(loop.header, guard, edges), stops)
    run.is_in_round = False
    return edges


class Unrolling:
    """Runs the rounds from `first` up to `after`. There are `most` of them, unless the region has
    a vector length."""

    def __init__(
        self, crossing: Crossing, future: Future, first: Term, after: Term, most: int
    ) -> None:
        self._crossing, self._future, self._loop = crossing, future, future.rounds.loop
        self._run, self._region, self._terms = crossing.src, crossing.region, crossing.terms
        self._first, self._after, self._most = first, after, most
        entails, last = self._region.facts.entails, future.last
        self.is_full = bool(last) and entails(future.not_past(self._terms.plus(after, -1)))
        """None of them is past the last round."""
        self._is_within = self.is_full or (
            bool(last) and entails(future.not_past(first)) and future.ends
        )
        """None that runs is."""
        self._aliasings = {node: self._aliasing(node) for node in self._loop.accesses}

    def _aliasing(self, node: Node) -> Aliasing:
        side = self._loop.side
        metadata = side.metadata.of(node.instruction)
        calls = (each for each in self._loop.nodes if each.op in WHOLE)
        if metadata.scopes | metadata.excluded and SCOPE_DECLARATION in map(side.intrinsic, calls):
            metadata = AAMetadata(metadata.type)  # The scopes speak of one round.
        span = self._future.spans.get(node) if self._is_within else None
        return self._region.context.aliasing(metadata, span)

    def allow_hoisting(self, kept: Callable[[], list[Stream]]) -> None:
        """`tgt` may load from a fixed address before its loop, and store to one after it.

        `kept` gives the stores that are still in its loop.
        """
        crossing, region = self._crossing, self._region
        for node, (family, _, stride, offset) in self._future.streams.items():
            aliasing = self._aliasings[node]
            if node.op is Kind.STORE and not stride:
                if not any((each.family, each.offset) == (family, offset) for each in kept()):
                    for run in (crossing.src, crossing.tgt):
                        names = run.accesses.scramble(node, family, offset, aliasing)
                    crossing.stale |= dict.fromkeys(names, self._terms.true)
            elif node.op is Kind.LOAD and self._is_unwritten(node):
                region.invariant[aliasing] = self._future.rounds.region.version

    def _is_unwritten(self, load: Node) -> bool:
        """Whether no earlier round has written what it reads, which then is not poison either."""
        region, streams, own = self._region, self._future.streams, self._aliasings[load]
        family, stride = streams[load].family, streams[load].stride
        if not own.span or (stride and not region.context.compares_values_only):
            return False
        group = {node: each.offset for node, each in streams.items() if each.family is family}
        size = max(at + node.detail.size for node, at in group.items()) - min(group.values())
        moves_on = size <= abs(stride) and not own.span.wraps & ~region.facts.known
        return all(
            not region.context.may_write(self._loop.side, each, family.objects, frees=False)
            or (each in group and moves_on)
            or (each.op is Kind.STORE and region.overlaps.are_apart(own, self._aliasings[each]))
            for each in self._loop.writers
        )

    def run(self, carried: Lanes) -> Arrivals:
        """From these values of the PHIs that are no inductions, as far as the next cuts."""
        terms, run, loop, future = self._terms, self._run, self._loop, self._future
        stated = run.aliasing_of
        stays, exits, carried = self._rounds(carried)
        run.aliasing_of, run.staying = stated, {}
        if not self.is_full or self._region.vector_length:
            self._forget_which_round_left()
        if self._region.vector_length:
            stays = run.simplified(future.not_past(self._after))
        if exits:  # The first is taken when no other way is, which reads more plainly.
            first, *others = exits
            exits[first] = terms.negation(reduce(terms.either, [exits[e] for e in others], stays))
        live = {node: run.lanes[node] for node in loop.side.live[loop.header]}
        back = Arrival(stays, live | carried | future.rounds.lanes(run, self._after))
        edges: Edges = {}
        for (source, target), guard in exits.items():
            if guard is not terms.false:
                edges.setdefault(target, []).append(Edge(source, guard))
        run.next_pass()
        arrivals = self._crossing.onward(run, edges, list(edges))
        return arrivals | ({} if stays is terms.false else {loop.header: back})

    def look_ahead(self, carried: Lanes) -> Arrivals:
        """Stays where it is, and learns what those rounds rule out. They must have no effects."""
        run, header = self._run, self._loop.header
        self._rounds(carried)
        run.next_phase()
        live = {node: run.lanes[node] for node in run.side.live[header]}
        counted = self._future.rounds.lanes(run, self._first)
        return {header: Arrival(self._terms.true, live | carried | counted)}

    def _rounds(self, carried: Lanes) -> tuple[Term, dict[tuple[Block, Block], Term], Lanes]:
        """The values that are used after the loop are left with those of the last round run."""
        terms, run, loop, lanes = self._terms, self._run, self._loop, self._run.lanes
        nexts = {phi: node for phi in carried if (node := loop.next_of(phi))}
        wanted, parallel = (
            dict.fromkeys([*nexts.values(), *loop.results]),
            hints.parallel_accesses(loop),
        )
        results: Lanes = {}
        guard, exits = terms.true, dict.fromkeys(loop.exits, terms.false)
        for at in range(self._most):
            if length := self._region.vector_length:
                guard = run.simplified(terms.at_least(terms.exact(length[1]), at + 1))
            if guard is terms.false:
                break
            if at == 1 and self._most > _FEW_ROUNDS:
                run.hurried = self._uneventful()
            elif at == self._most - 1:
                run.hurried = ()
            run.next_pass()
            run.round_guard = guard if guard.traits == COUNTER else terms.true
            run.aliasing_of = partial(self._aliasing_in, at, parallel)
            run.staying = self._staying(at)
            lanes.update(carried | self._future.rounds.lanes(run, terms.plus(self._first, at)))
            edges = one_round(run, loop, guard)
            ran = {
                n: lanes[n] for n in wanted if n in run.made or n in loop.phis or not loop.holds(n)
            }
            for node, lane in ran.items():
                results[node] = run.choice(guard, lane, results[node]) if node in results else lane
            # A reduction goes on from its guarded value, which is how masked lanes come to match.
            carried = {
                phi: (results if node in loop.dependents(phi) else ran).get(node, carried[phi])
                for phi, node in nexts.items()
            }
            guard = run.merged(loop.header, edges.pop(loop.header, []), phis=())[0]
            for target, leaving in edges.items():
                for source, condition in leaving:
                    exits[source, target] = terms.either(exits[source, target], condition)
        run.hurried, run.round_guard = (), terms.true
        lanes.update(results)
        return (
            guard,
            exits,
            {
                phi: run.demanded(phi, results.get(node, carried[phi]))
                for phi, node in nexts.items()
            },
        )

    def _uneventful(self) -> set[Node]:
        """After the first round: what the facts have nothing to say about before the last.

        That is a count that wraps in neither, and an exit test that the trip count decides.
        """
        run, loop, rounds = self._run, self._loop, self._future.rounds
        last = rounds.ghost(self._terms.plus(self._first, self._most - 1), self._region)
        found = {
            node
            for node in (*rounds.inductions, *filter(run.made.__contains__, loop.nodes))
            if (node in rounds.inductions or (node.flags and type(node.op) in (Add, Sub, Mul, Shl)))
            and run.lanes[node].term.traits == COUNTER
            and last.of(node).poison == run.lanes[node].poison
        }
        for block, (_, stays) in run.staying.items():
            branch = loop.side.bodies[block][-1]
            test = branch.args[0]
            is_private = sum(test in each.args for each in loop.nodes) == 1
            if stays is self._terms.true and type(test.op) is ICmp and is_private:
                found.add(test)
        return found

    def _aliasing_in(self, at: int, parallel: set[Node], node: Node) -> Aliasing:
        found, context = self._aliasings[node], self._region.context
        return context.aliasing(found.metadata, found.span, at) if node in parallel else found

    def _staying(self, at: int) -> dict[Block, tuple[Block, Term]]:
        """The exit tests of a round, as far as the trip count decides them."""
        terms, future, exits = self._terms, self._future, self._loop.exits
        if not future.is_certain or not self._is_within:
            return {}
        if self._region.vector_length or (self.is_full and at + 1 < self._most):
            stays = terms.true
        elif len(exits) == 1 and future.ends:
            stays = self._run.simplified(future.not_past(terms.plus(self._first, at + 1)))
        else:
            return {}
        return {block: (target, stays) for block, target in exits}

    def _forget_which_round_left(self) -> None:
        """It is the last, so what depends on the round alone needs no select."""
        future = self._future
        if future.last and future.is_certain and self._is_within and self._loop.exits_at_latch:
            ghost = future.rounds.ghost(future.last, self._region)
            found = {node: ghost.of(node) for node in self._loop.results}
            self._run.lanes.update({n: e for n, e in found.items() if not e.term.traits & PROBE})
