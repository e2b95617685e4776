"""Guesses how each PHI of `src` that is no induction follows from the PHIs of `tgt`.

The best guess is what `tgt` itself makes of them once the loop is over.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.ir.types import IntType
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.align.attempt import Lanes
from lanelens.lanes.proof.align.rounds import Ghost, Rounds
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.terms.operations import Regrouped
from lanelens.lanes.proof.terms.rules import LATTICES
from lanelens.lanes.proof.terms.sets import NO_POISON
from lanelens.lanes.proof.terms.terms import Lane, Term
from lanelens.semantics.floats import FAdd
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Add, Mul, SExt, Trunc, ZExt

_MAX_BLOCKS = 12
_MAX_SUMMARIES = 24


class Relation(NamedTuple):
    phis: frozenset[Node]
    """Those of `tgt` that it reads."""
    value: Callable[[Lanes, Region], Lane | None]
    """From the lanes of all PHIs of `tgt`."""

    def competes_with(self, other: "Relation") -> bool:
        """The place of a minimum reads the lanes of the minimum as well as its own."""
        return bool(self.phis & other.phis) and not self.phis > other.phis


class Relations:
    def __init__(self, src: Rounds, tgt: Rounds, carried: list[Node], stops: set[Block]) -> None:
        self._src, self._tgt, self._terms, self._carried = src, tgt, src.terms, carried
        loop = tgt.loop
        self._through: dict[Node, Node] = {}
        """Reads what a round leaves as the PHI that takes it, and a later PHI as what it takes."""
        for phi in carried:
            if (node := loop.next_of(phi)) and loop.holds(node) and node not in loop.phis:
                self._through.setdefault(node, phi)
                if type(node.op) in (ZExt, SExt) and type(node.args[0].op) is Trunc:
                    self._through.setdefault(node.args[0], phi)  # A narrowed reduction.
        for node in loop.nodes:
            if node.op is Kind.SELECT and node not in self._through:
                a, b = node.args[1:]
                if self._through.get(a) is b or self._through.get(b) is a:
                    self._through[node] = a if a in carried else b
        self._reads = {node: frozenset([phi]) for node, phi in self._through.items()}
        self._after: dict[Block, None] = {}
        self._results: list[Node] = []
        self._follow(stops)

    def _follow(self, stops: set[Block]) -> None:
        loop, side, reads = self._tgt.loop, self._tgt.loop.side, self._reads
        pending = {target for _, target in loop.exits}
        while pending and len(self._after) < _MAX_BLOCKS:
            block = min(pending, key=side.order.__getitem__)
            pending.remove(block)
            for phi in side.phis[block]:
                for source, node in zip(phi.detail, phi.args, strict=True):
                    if node in reads and (source in self._after or source in loop.blocks):
                        self._results.append(node)
                        if block not in stops:
                            self._through[phi], reads[phi] = node, reads[node]
            if block in stops:
                self._results += [node for node in side.live[block] if node in reads]
                continue
            self._after[block] = None
            for node in side.bodies[block]:
                if found := [reads[each] for each in node.args if each in reads]:
                    if node.op in (Kind.STORE, Kind.RET, Kind.CALL):
                        self._results += [each for each in node.args if each in reads]
                    else:
                        reads[node] = reduce(frozenset.union, found)
            pending |= set(side.cfg.successors[block]) - self._after.keys()

    def of(self, phi: Node, start: Lane) -> Iterator[Relation]:
        """The likeliest come first."""
        groups: dict[object, list[Node]] = {}
        by_type: dict[object, list[Node]] = {}
        for each in self._carried:
            groups.setdefault(each.instruction, []).append(each)
            by_type.setdefault(each.type, []).append(each)
        is_by_hand = self._src.region.context.compares_values_only
        for lanes in by_type.values() if is_by_hand else ():
            yield from self._folds(phi, start, tuple(lanes))
        own = self._src.carried
        if [(e.type, e.lane) for e in own] == [(e.type, e.lane) for e in self._carried]:
            yield self._equal_to(self._carried[own.index(phi)])  # In-loop sums keep their order.
        results = [each for each in dict.fromkeys(self._results) if each.type == phi.type]
        is_extreme = phi in self._src.nexts and isinstance(self._src.nexts[phi].term.op, Extreme)

        def rank(node: Node) -> tuple[bool, int]:
            last = node.detail if node.op is Kind.REDUCE else node.op
            return is_extreme != isinstance(last, Extreme), min(e.number for e in self._reads[node])

        for each in sorted(results[:_MAX_SUMMARIES], key=rank):
            yield self._summary(each, self._through)
        for lanes in groups.values():
            if lanes[-1].type == phi.type:
                yield self._equal_to(lanes[-1])
        for node in self._tgt.loop.nodes:  # With an explicit length, the last lane is not fixed.
            if node.op is Kind.EXTRACT and node.type == phi.type and node.args[-1] in self._carried:
                yield self._summary(node, {})._replace(phis=frozenset(node.args[-1:]))
        sets = [*by_type.values(), *groups.values()]
        sets += [lanes[at::2] for lanes in sets if len(lanes) > 1 for at in (0, 1)]
        for members in dict.fromkeys(map(tuple, sets)):
            yield from self._folds(phi, start, members)
        others = [n for n in self._reads if n.type == phi.type and n not in results]
        yield from (self._summary(each, self._through) for each in others[:-_MAX_SUMMARIES:-1])

    def _equal_to(self, twin: Node) -> Relation:
        return self._summary(twin, {})._replace(phis=frozenset([twin]))

    def _summary(self, node: Node, through: dict[Node, Node]) -> Relation:
        tgt, after = self._tgt, self._after

        def is_known(each: Node) -> bool:
            block = each.instruction and each.instruction.block
            return block not in after and block not in tgt.loop.blocks

        def value(lanes: Lanes, region: Region) -> Lane:
            ghost = Ghost(region, tgt.loop, tgt.outside)
            ghost.give(lanes)
            return ghost.cone(node, is_known, through)

        return Relation(self._reads.get(node, frozenset()), value)

    def _folds(self, phi: Node, start: Lane, members: tuple[Node, ...]) -> Iterator[Relation]:
        """For a loop whose lanes are joined only after a later one."""
        terms, src = self._terms, self._src
        update = src.nexts[phi].term if phi in src.nexts else None
        if (
            update is None
            or not update.form
            or not update.form.leaves & terms.leaf(src.probes[phi])
        ):
            return
        op = update.op
        is_sum = update.form.family is Add
        if members[0].type != phi.type and not (is_sum and isinstance(members[0].type, IntType)):
            return

        def fold(parts: list[tuple[Term, int]], is_signed: bool) -> Term | None:
            if is_sum:
                return terms.total(
                    op.bits, [(terms.resized(t, op.bits, is_signed), n) for t, n in parts]
                )
            if isinstance(op, Regrouped) and op.detail[0] is FAdd:
                return src.region.floats.sums.summed(op, parts)
            if update.kind in LATTICES or update.kind is Mul:
                return reduce(lambda a, b: terms.apply(op, (a, b)), [t for t, n in parts if n > 0])
            return None

        def relation(*, has_start: bool, is_signed: bool) -> Relation:
            def value(lanes: Lanes, _: Region) -> Lane | None:
                parts, poison = [(lanes[each].term, 1) for each in members], NO_POISON
                for each in members:
                    poison |= lanes[each].poison
                if has_start:
                    parts += [
                        (start.term, 1),
                        *((self._tgt.entry[each].term, -1) for each in members),
                    ]
                    poison |= start.poison
                term = fold(parts, is_signed)
                return Lane(term, poison) if term else None

            return Relation(frozenset(members), value)

        yield relation(has_start=False, is_signed=False)
        yield relation(has_start=True, is_signed=False)
        if src.entry[phi].term.bits > self._tgt.entry[members[0]].term.bits:
            yield relation(has_start=True, is_signed=True)
