"""Sorts the PHI lanes of both sides into classes that are taken to be equal.

All lanes that agree on the edges seen so far start in one class, and a class is split when its
lanes differ on a back edge. The classes are only a guess: the obligations on each edge prove them.
"""

import random
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.ir.types import Type
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.context import Context, Obligation
from lanelens.lanes.proof.side import Side
from lanelens.lanes.proof.terms import ALWAYS, Lane, Term

_SAMPLES = 12
_MAX_PARTNERS = 32


class Edge(NamedTuple):
    """A predecessor on each side, and what is known where it ends."""

    scalar: Block
    vector: Block
    known: int


class Class(NamedTuple):
    scalars: list[Node]
    vectors: list[Node]
    partners: list[tuple[Node, Node]]
    """The scalar lane is taken to be poison whenever the vector lane is."""


class Lessons:
    """What earlier rounds found out on back edges."""

    def __init__(self) -> None:
        self.labels: dict[Node, int] = {}
        self.loose: set[Node] = set()
        self.denied: set[tuple[Node, Node]] = set()
        self.splits = 0


class Phis:
    def __init__(self, context: Context, scalar: Side, vector: Side, lessons: Lessons) -> None:
        self._context, self._terms = context, context.terms
        self._scalar, self._vector = scalar, vector
        self._lessons = lessons
        self._samples: dict[Term, tuple[int, ...]] = {}

    def enter(
        self, scalars: list[Node], vectors: list[Node], edges: list[Edge], *, is_header: bool
    ) -> list[Class]:
        """Gives each lane its value. `edges` leaves out the back edges of a loop's header."""
        terms, lessons, classes = self._terms, self._lessons, []
        for key, (ours, theirs) in self._grouped(scalars, vectors, edges).items():
            first = self._incoming((theirs or ours)[0], edges, is_scalar=not theirs)
            side, lead = (self._vector, theirs[0]) if theirs else (self._scalar, ours[0])
            if not is_header and len({each.term for each in first}) == 1:
                term = first[0].term
            else:
                is_loose = lead in lessons.loose or any(each.term.is_loose for each in first)
                term = terms.symbol(
                    side.values.width(lead.type), "phi", self._context.block, key, is_loose
                )
                term.is_loose = is_loose
            poison = {
                each: self._poison(each, edges, is_header, is_scalar=False) for each in theirs
            }
            partners = []
            for node in ours:
                own = self._poison(node, edges, is_header, is_scalar=True)
                for twin in self._partners(node, theirs, edges):
                    partners.append((node, twin))
                    own |= poison[twin]
                self._scalar.lanes[node] = self._scalar.values.with_flags(node, Lane(term, own))
            for node in theirs:
                self._vector.lanes[node] = self._vector.values.with_flags(
                    node, Lane(term, poison[node])
                )
            classes.append(Class(ours, theirs, partners))
        return classes

    def learn(self, classes: list[Class], back: list[Edge]) -> bool:
        """Splits what the back edges tell apart. True if the functions must be run again."""
        lessons, has_learnt = self._lessons, False
        for ours, theirs, partners in classes:
            groups = self._grouped(ours, theirs, back)
            if len(groups) > 1:
                has_learnt = True
                for members in groups.values():
                    lessons.splits += 1
                    lessons.labels |= dict.fromkeys([*members[0], *members[1]], lessons.splits)
                continue
            lead = (theirs or ours)[0]
            if lead not in lessons.loose and any(
                each.term.is_loose for each in self._incoming(lead, back, is_scalar=not theirs)
            ):
                lessons.loose.add(lead)
                has_learnt = True
            for pair in partners:
                if pair not in lessons.denied and not self._is_less_poison(*pair, back):
                    lessons.denied.add(pair)
                    has_learnt = True
        return has_learnt

    def obligations(self, classes: list[Class], edges: list[Edge]) -> Iterator[Obligation]:
        for ours, theirs, partners in classes:
            lead = (theirs or ours)[0]
            for edge, shared in zip(
                edges, self._incoming(lead, edges, is_scalar=not theirs), strict=True
            ):
                value = Lane(shared.term, 0)
                for node in theirs[1:]:
                    [lane] = self._incoming(node, [edge], is_scalar=False)
                    yield Obligation(value, Lane(lane.term, 0), edge.known, node)
                    yield Obligation(Lane(lane.term, 0), value, edge.known, node)
                for node in ours:
                    [lane] = self._incoming(node, [edge], is_scalar=True)
                    yield Obligation(lane, value, edge.known, lead, node)
                for node, twin in partners:
                    [lane] = self._incoming(node, [edge], is_scalar=True)
                    [other] = self._incoming(twin, [edge], is_scalar=False)
                    yield Obligation(lane, other, edge.known, twin, node)

    def _incoming(self, phi: Node, edges: list[Edge], *, is_scalar: bool) -> list[Lane]:
        lanes = (self._scalar if is_scalar else self._vector).lanes
        by_block = dict(zip(phi.detail, phi.args, strict=True))
        return [lanes[by_block[each.scalar if is_scalar else each.vector]] for each in edges]

    def _poison(self, phi: Node, edges: list[Edge], is_header: bool, *, is_scalar: bool) -> int:
        """The scalar side may leave conditions out, and the vector side may not."""
        sets = [each.poison for each in self._incoming(phi, edges, is_scalar=is_scalar)]
        common = 0 if is_header else sets[0]
        for each in sets:
            common &= each
        if is_scalar or (not is_header and all(each == common for each in sets)):
            return common
        return common | self._terms.flag("phi", phi)

    def _partners(self, node: Node, vectors: list[Node], edges: list[Edge]) -> list[Node]:
        partners = [
            each
            for each in vectors[:_MAX_PARTNERS]
            if (node, each) not in self._lessons.denied and self._is_less_poison(node, each, edges)
        ]
        return partners or vectors[: self._context.strategy.guesses]

    def _is_less_poison(self, scalar: Node, vector: Node, edges: list[Edge]) -> bool:
        ours = self._incoming(scalar, edges, is_scalar=True)
        theirs = self._incoming(vector, edges, is_scalar=False)
        return all(
            self._terms.implies(b.poison, a.poison | edge.known)
            for a, b, edge in zip(ours, theirs, edges, strict=True)
        )

    def _grouped(
        self, scalars: list[Node], vectors: list[Node], edges: list[Edge]
    ) -> dict[Hashable, tuple[list[Node], list[Node]]]:
        groups: dict[tuple[Type, int, tuple[Hashable, ...]], tuple[list[Node], list[Node]]] = {}
        labels, guesses = self._lessons.labels, self._context.strategy.guesses
        for node in vectors:
            marks = tuple(
                self._mark(each.term) for each in self._incoming(node, edges, is_scalar=False)
            )
            groups.setdefault((node.type, labels.get(node, 0), marks), ([], []))[1].append(node)
        for node in scalars:
            lanes = self._incoming(node, edges, is_scalar=True)
            key = node.type, labels.get(node, 0), tuple(self._mark(each.term) for each in lanes)
            if guesses and key not in groups:
                free = [each.term.is_loose or bool(each.poison & ALWAYS) for each in lanes]
                fitting = (
                    other
                    for other, (_, theirs) in groups.items()
                    if theirs
                    and other[:2] == key[:2]
                    and all(a == b or c for a, b, c in zip(key[2], other[2], free, strict=True))
                )
                key = next(fitting, key)
            groups.setdefault(key, ([], []))[0].append(node)
        return dict(groups.items())

    def _mark(self, term: Term) -> Hashable:
        return self._sampled(term) if self._context.strategy.guesses else term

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
        if term.value is not None or term.name == "guard":
            return (term.value or 0,) * _SAMPLES
        if not term.args:
            source = random.Random(term.number)
            return tuple(source.getrandbits(min(term.bits, 2 + at * at)) for at in range(_SAMPLES))
        rows = zip(*(self._samples[each] for each in term.args), strict=True)
        apply, limit = term.op.apply or (lambda *row: hash(row)), 1 << term.bits
        return tuple((apply(*row) or 0) % limit for row in rows)
