"""Walks both functions block by block, and gathers what is left to prove."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.alias import Objects
from lanelens.lanes.graph.nodes import LaneGraph, Node
from lanelens.lanes.proof.algebra import Algebra
from lanelens.lanes.proof.calls import RENUMBERED, alias_claims, is_renumbered
from lanelens.lanes.proof.context import Context, Gap, Obligation, Strategy
from lanelens.lanes.proof.matching import Matcher
from lanelens.lanes.proof.memory import Ledger
from lanelens.lanes.proof.phis import Class, Edge, Lessons, Phis
from lanelens.lanes.proof.side import Event, Side, Trace
from lanelens.lanes.proof.terms import ALWAYS, Lane, each_bit
from lanelens.lanes.proof.validity import Validity

_ROUNDS = 12
_NODES_FOR_MORE_ROUNDS = 60_000
"""Lanes that pass a value on, as a delay line does, take a round each to tell apart."""

Spend = Callable[[int], None]
"""Is told the number of nodes before each walk over them, and may raise to end the proof."""


@dataclass(eq=False)
class Attempt:
    context: Context
    scalar: dict[Node, Lane]
    vector: dict[Node, Lane]
    open: list[Obligation]
    effects: dict[Node, Node]
    """The scalar twin of each store, call and terminator that has one."""
    is_vacuous: bool = False
    """The scalar function is undefined on every input."""

    @property
    def is_proof(self) -> bool:
        return not self.open and not self.context.gaps

    def twins(self) -> dict[Node, Node]:
        """Each vector node that has the value of a scalar node, with the first such node."""
        firsts = {lane.term: node for node, lane in reversed(self.scalar.items())}
        return {
            node: firsts[lane.term] for node, lane in self.vector.items() if lane.term in firsts
        }


def correspondence(scalar: LaneGraph, vector: LaneGraph) -> dict[Block, Block] | None:
    """Each reachable block's twin, if the two control-flow graphs have the same shape."""
    ours, theirs = scalar.fn.function.cfg, vector.fn.function.cfg
    twins = {ours.blocks[0]: theirs.blocks[0]}
    for block in ours.reverse_post_order:
        for a, b in zip_longest(ours.successors[block], theirs.successors[twins[block]]):
            if a is None or b is None or twins.setdefault(a, b) is not b:
                return None
    return twins if len(set(twins.values())) == len(twins) else None


def attempt(
    scalar: LaneGraph, vector: LaneGraph, terms: Algebra, strategy: Strategy, spend: Spend
) -> Attempt:
    """May raise `NeedsBytesError`."""
    lessons = Lessons()
    objects = Objects(scalar), Objects(vector, scalar)
    has_nusw = any("nusw" in each.flags for each in vector.nodes)
    size = len(scalar.nodes) + len(vector.nodes)
    for _ in range(max(_ROUNDS, _NODES_FOR_MORE_ROUNDS // size)):
        spend(size)
        context = Context(terms, strategy, objects[0].escaped | objects[1].escaped, has_nusw)
        walk = _Walk(context, scalar, vector, objects, lessons)
        if not walk.run():
            break
    else:
        context.gaps.append(Gap("the PHI lanes did not settle into classes"))
    return walk.result()


@dataclass(eq=False)
class _Reached:
    known: int
    """Where the block ends."""
    validity: Validity
    version: Hashable


class _Walk:
    def __init__(
        self,
        context: Context,
        scalar: LaneGraph,
        vector: LaneGraph,
        objects: tuple[Objects, Objects],
        lessons: Lessons,
    ) -> None:
        self._context, self._terms = context, context.terms
        self._scalar = Side(context, scalar, objects[0], is_scalar=True)
        self._vector = Side(context, vector, objects[1], is_scalar=False)
        self._phis = Phis(context, self._scalar, self._vector, lessons)
        self._cfg = scalar.fn.function.cfg
        self._twins = correspondence(scalar, vector)
        self._reached: dict[Block, _Reached | None] = {}
        """None for a block that no defined run of the scalar function leaves."""
        self._classes: dict[Block, list[Class]] = {}
        self._obligations: list[Obligation] = []
        self._paired: dict[Node, Node] = {}
        self._is_vacuous = True
        effects = [
            n for g in (scalar, vector) for n in g.nodes if n.op in ("call", "opaque", "store")
        ]
        self._may_free = any(each.op != "store" and each.detail.writes for each in effects)
        self._may_write = self._may_free or any(each.op == "store" for each in effects)

    def run(self) -> bool:
        """True if a back edge refuted an assumption, so that another round is needed."""
        headers = []
        for number, block in enumerate(
            self._cfg.reverse_post_order if self._twins else self._cfg.blocks[:1]
        ):
            self._context.block = number
            before = [each for each in self._cfg.predecessors[block] if each in self._cfg.reachable]
            if back := [each for each in before if each not in self._reached]:
                headers.append((block, back))
            self._reached[block] = self._block(block, before, is_header=bool(back))
        learnt = [
            self._phis.learn(self._classes.get(block, []), self._edges(back))
            for block, back in headers
        ]
        self._is_vacuous &= not any(self._edges(back) for _, back in headers)
        return any(learnt)

    def result(self) -> Attempt:
        for block, classes in self._classes.items():
            edges = self._edges(self._cfg.predecessors[block])
            self._obligations += self._phis.obligations(classes, edges)
        self._check_tags()
        matcher = Matcher(self._terms)
        left = [each for each in self._obligations if not matcher.holds(each)]
        return Attempt(
            self._context,
            self._scalar.lanes,
            self._vector.lanes,
            left,
            self._paired,
            self._is_vacuous,
        )

    def _edges(self, blocks: Iterable[Block]) -> list[Edge]:
        return [
            Edge(each, self._twins[each], reached.known & ~self._terms.licences)
            for each in dict.fromkeys(blocks)
            if self._twins and (reached := self._reached.get(each))
        ]

    def _block(self, block: Block, before: list[Block], *, is_header: bool) -> _Reached | None:
        scalar, vector, is_entry = self._scalar, self._vector, block is self._cfg.blocks[0]
        above = None if is_entry else self._reached[self._cfg.immediate_dominators[block]]
        edges = self._edges(before)
        if not is_entry and (above is None or not (edges or is_header)):
            return None
        twin = self._twins[block] if self._twins else vector.graph.fn.function.blocks[0]
        ours, theirs = scalar.graph.blocks[block], vector.graph.blocks[twin]
        if is_entry:
            ours, theirs = [*scalar.graph.leaves, *ours], [*vector.graph.leaves, *theirs]
        else:
            phis = ([each for each in nodes if each.op == "phi"] for nodes in (ours, theirs))
            self._classes[block] = self._phis.enter(
                next(phis), next(phis), edges, is_header=is_header
            )
        versions = {reached.version for each in before if (reached := self._reached.get(each))}
        is_kept = len(versions) == 1 and not (is_header and self._may_write)
        ledger = Ledger(versions.pop() if is_kept else ("entering", self._context.block))
        first = scalar.run(ours, ledger, [])
        known = _known(first, above.known if above else 0)
        if known[0] & ALWAYS:
            return None
        if self._twins is None:
            self._is_vacuous = False
            self._context.gaps.append(Gap("the two functions branch differently"))
            return None
        self._is_vacuous &= not first.phase and first.events[-1].node.op != "ret"
        second = vector.run(theirs, ledger, known)
        validity = Validity(
            self._context,
            first.touches,
            above.validity if above else None,
            is_lasting=not self._may_free,
        )
        self._check_definedness(second, known, validity)
        self._obligations += self._effects(first, second, known)
        if known[-1] & ALWAYS:
            return None
        is_changed = first.memory.is_changed or second.memory.is_changed
        return _Reached(
            known[-1], validity, ("leaving", self._context.block) if is_changed else ledger.version
        )

    def _check_definedness(self, trace: Trace, known: list[int], validity: Validity) -> None:
        terms, steps = self._terms, self._context.steps
        safe = Lane(terms.true, 0)
        for phase, conditions, node in trace.risks:
            given = known[min(phase, len(known) - 1)]
            if (left := conditions & ~given) and not given & ALWAYS:
                for atom in terms.members(left):
                    if step := steps.get(atom.atom):
                        family, *ends = step
                        if validity.holds(family, min(ends), max(ends), phase, None):
                            left &= ~atom.atom
                self._obligations.append(Obligation(safe, Lane(terms.true, left), given, node))
        for touch in trace.touches:
            given = known[min(touch.phase, len(known) - 1)]
            if not given & ALWAYS and (fault := validity.fault(touch, given)):
                self._context.gaps.append(Gap(f"the memory that it touches {fault}", touch.node))

    def _effects(self, first: Trace, second: Trace, known: list[int]) -> Iterator[Obligation]:
        gaps, facts = self._context.gaps, [each & ~self._terms.licences for each in known]
        needed = second.memory.observed & first.memory.observed
        stores = first.memory.stores
        self._paired |= {
            b.node: stores[at].node for at, b in second.memory.stores.items() if at in stores
        }
        for ours, theirs in zip_longest(first.events, second.events):
            if ours and facts[ours.phase] & ALWAYS and (not theirs or theirs.phase >= ours.phase):
                break
            if gap := _difference(ours, theirs, first, second):
                gaps.append(gap)
                return
            calls = ours.node.instruction, theirs.node.instruction
            if calls[0] and calls[1] and is_renumbered(calls[0], calls[1]):
                self._context.assumptions[RENUMBERED] = None
            needed |= theirs.visible
            self._paired[theirs.node] = ours.node
            for a, b in zip(ours.operands, theirs.operands, strict=True):
                yield Obligation(a, b, facts[ours.phase], theirs.node, ours.node)
        for name in each_bit(needed):
            a, b = first.memory.stores[name], second.memory.stores[name]
            yield Obligation(a.value, b.value, facts[min(a.phase, b.phase)], b.node, a.node)
        for place, (phase, node) in second.memory.written.items():
            is_private = all(root.kind == "alloca" for root in place.family.roots)
            twin = first.memory.written.get(place)
            if not (
                is_private
                or facts[min(phase, len(facts) - 1)] & ALWAYS
                or (twin and twin[0] <= phase)
            ):
                gaps.append(Gap("the scalar function does not store there", node))

    def _check_tags(self) -> None:
        uses = self._context.tag_uses
        for (own, fact), node in uses.items():
            if own != fact and any(own.excludes(a) and not fact.excludes(b) for a, b in uses):
                reason = "its alias metadata promises more than the scalar function's"
                self._context.gaps.append(Gap(reason, node))


def _known(trace: Trace, inherited: int) -> list[int]:
    known = [inherited] + [0] * trace.phase
    for phase, conditions, _ in trace.risks:
        known[phase] |= conditions
    for phase in range(trace.phase):
        known[phase + 1] |= known[phase]
    return known


def _difference(
    ours: Event | None, theirs: Event | None, first: Trace, second: Trace
) -> Gap | None:
    if ours is None or theirs is None or ours.identity != theirs.identity:
        is_extra = theirs is not None and theirs.node.op in ("call", "opaque")
        reason = (
            "the scalar function has no such effect here"
            if is_extra
            else "an effect of the scalar function is missing before it"
        )
        return Gap(reason, theirs.node if theirs else None, ours.node if ours else None)
    a, b = ours.node, theirs.node
    if len(ours.operands) != len(theirs.operands) or a.detail != b.detail:
        return Gap("its operands or attributes are not those of its scalar twin", b, a)
    if (
        a.instruction
        and b.instruction
        and not alias_claims(b.instruction) <= alias_claims(a.instruction)
    ):
        return Gap("it has alias metadata that its scalar twin lacks", b, a)
    if extra := theirs.visible & ~ours.visible:
        node = second.memory.stores[next(each_bit(extra))].node
        return Gap(
            "no scalar store has the same address, size and order among accesses that may alias",
            node,
        )
    if missing := ours.visible & ~theirs.visible:
        node = first.memory.stores[next(each_bit(missing))].node
        return Gap("a store of the scalar function has no twin before it", b, node)
    return None
