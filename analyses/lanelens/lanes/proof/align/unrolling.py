"""Runs the rounds of a loop of `src` that one round of its twin stands for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.align.attempt import Lanes
from lanelens.lanes.proof.align.rounds import Rounds
from lanelens.lanes.proof.symbolic.run import Edges, Run
from lanelens.lanes.proof.symbolic.side import Loop
from lanelens.lanes.proof.terms.terms import Term


class Unrolled(NamedTuple):
    stays: Term
    """The condition that it comes back to the header after all of them."""
    exits: dict[tuple[Block, Block], Term]
    carried: Lanes
    """What the PHIs that are no inductions then have."""
    is_uneven: bool
    """It may leave before the last of them."""


def one_round(run: Run, loop: Loop, guard: Term) -> Edges:
    """The edges out of it, and those back to its header."""
    edges: Edges = {}
    stops = {loop.header, *(target for _, target in loop.exits)}
    run.is_in_round = True
    run.flow(edges, run.block(loop.header, guard, edges), stops)
    run.is_in_round = False
    return edges


def unroll(
    run: Run,
    rounds: Rounds,
    counts: Sequence[Term],
    carried: Lanes,
    begin: Callable[[int], Term | None],
) -> Unrolled:
    """`begin` is told of each round, and may give its guard in place of the loop's own tests.

    The values that are used after the loop are left with those of the last round that ran.
    """
    terms, loop, lanes = run.terms, rounds.loop, run.lanes
    nexts = {phi: node for phi in carried if (node := loop.next_of(phi))}
    results: Lanes = {}
    wanted = list(dict.fromkeys([*nexts.values(), *loop.results]))
    exits = dict.fromkeys(loop.exits, terms.false)
    guard, inputs, is_uneven = terms.true, dict(carried), False
    for at, count in enumerate(counts):
        guard = begin(at) or guard
        if guard is terms.false:
            return Unrolled(guard, exits, inputs, is_uneven)
        is_uneven |= guard is not terms.true
        run.next_pass()
        lanes.update(inputs | rounds.lanes(run, count))
        edges = one_round(run, loop, guard)
        ran = {n: lanes[n] for n in wanted if n in run.made or n in loop.phis or not loop.holds(n)}
        for node, lane in ran.items():
            results[node] = run.choice(guard, lane, results[node]) if node in results else lane
        # A reduction goes on from its guarded value, which is how masked lanes come to match.
        inputs = {
            phi: (results if _accumulates(loop, phi) else ran).get(node, inputs[phi])
            for phi, node in nexts.items()
        }
        guard = run.merged(loop.header, edges.pop(loop.header, []), phis=())[0]
        for target, leaving in edges.items():
            for source, condition in leaving:
                exits[source, target] = terms.either(exits[source, target], condition)
    lanes.update(results)
    if len(exits) == 1:
        exits = dict.fromkeys(exits, terms.negation(guard))
    final = {phi: results.get(node, inputs[phi]) for phi, node in nexts.items()}
    return Unrolled(guard, exits, final, is_uneven)


def _accumulates(loop: Loop, phi: Node) -> bool:
    return loop.next_of(phi) in loop.dependents(phi)
