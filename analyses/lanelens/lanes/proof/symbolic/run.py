"""Runs one side over a region, from a state and under a path condition.

Where paths meet, their guards are joined and their values become selects. A block may be run
again in a later pass.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.aa_metadata import AAMetadata
from lanelens.lanes.graph.alias import UnderlyingObjects
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.symbolic import calls
from lanelens.lanes.proof.symbolic.accesses import Accesses
from lanelens.lanes.proof.symbolic.context import Aliasing, GapError, MetadataClaim, Place
from lanelens.lanes.proof.symbolic.memory import Memory
from lanelens.lanes.proof.symbolic.region import Offer, Region
from lanelens.lanes.proof.symbolic.side import Side
from lanelens.lanes.proof.symbolic.values import PURE, Values
from lanelens.lanes.proof.terms.sets import ALWAYS_POISON, ALWAYS_UB, NO_POISON, NO_UB, UB, Poison
from lanelens.lanes.proof.terms.terms import DATA, NONDETERMINISTIC, Lane, Term
from lanelens.semantics.integers import And, Select
from lanelens.semantics.operations import Operation
from lanelens.semantics.promises import PromiseKind

_MANY_EDGES = 64
"""Past this, the select for a PHI is left as it is written."""


class Edge(NamedTuple):
    source: Block
    guard: Term


Edges = dict[Block, list[Edge]]
"""By the block that they lead to."""


class Risk(NamedTuple):
    """`tgt` is UB if the guard holds, and one of the conditions."""

    conditions: UB
    guard: Term
    phase: int
    node: Node


class Return(NamedTuple):
    guard: Term
    lanes: list[Lane]
    node: Node


class Run(Values):
    is_ghost = False

    def __init__(self, region: Region, side: Side, lanes: dict[Node, Lane]) -> None:
        super().__init__(region, side, lanes)
        self.memory, self.accesses = Memory(region, self), Accesses(self)
        self.events: list[calls.Event] = []
        self.risks: list[Risk] = []
        self.returns: list[Return] = []
        self.metadata_claims: dict[MetadataClaim, Node] = {}
        self.phase = self.passes = 0
        self.aliasing_of: Callable[[Node], Aliasing] = self._stated
        self.staying: dict[Block, tuple[Block, Term]] = {}
        """For a branch out of a loop: where it leads, and what is known to keep the loop going."""
        self.cases: dict[Node, Term] = {}
        """The bits that this run takes to have one value. Another run has the other."""
        self._frozen: dict[Term, Lane] = {}
        self._ruled_out: dict[Term, UB] = {}
        self.steps: dict[Hashable, Callable[[Node], Lane | None]] = {
            Kind.FREEZE: self.freeze,
            Kind.VECTOR_LENGTH: self.vector_length,
            Kind.ARBITRARY: self._arbitrary,
            Kind.ALLOCA: self.accesses.alloca,
            Kind.LOAD: self.accesses.load,
            Kind.STORE: self.accesses.store,
            Kind.ASSUME: self._assume,
            Kind.CHECK: self._check,
            Kind.CALL: self._call,
            Kind.OPAQUE: self._call,
            Kind.RESULT: lambda node: calls.result(self, node),
            Kind.RET: self._return,
            Kind.BR: self._branch,
            Kind.SWITCH: self._branch,
            Kind.UNREACHABLE: lambda node: self.risk(node, ALWAYS_UB),
        }

    def risk(self, node: Node, undefined: UB, guard: Term | None = None) -> None:
        if not undefined:
            return
        guard = guard or self.guard
        if self.is_src:
            self._ruled_out[guard] = self._ruled_out.get(guard, NO_UB) | undefined
        elif undefined := undefined & ~self._excuses(guard):
            self.risks.append(Risk(undefined, guard, self.phase, node))

    def _excuses(self, guard: Term) -> UB:
        region = self.region
        return region.known_in(self.phase) | region.known_under.get((self.phase, guard), NO_UB)

    def next_phase(self) -> None:
        """Nothing after a call that may not return excuses what comes before it."""
        if self.is_src:
            region, known = self.region, self.region.known_in(self.phase)
            for guard, conditions in self._ruled_out.items():
                region.known_under[self.phase, guard] = conditions
                known |= UB(self.terms.guarded(guard, Poison(conditions)))
            region.known.append(known)
            self._ruled_out = {}
        self.phase += 1

    def next_pass(self) -> None:
        self.made.clear()
        self.passes += 1

    def offered(self, key: Hashable, poison: tuple[Poison, ...]) -> Offer | None:
        """For `src`, its own earlier choice on these operands."""
        offers = self.region.offers.get(key, ())
        if self.is_src or not offers:
            return next((each for each in offers if each.poison == poison), None)
        known = Poison(self._excuses(self.guard))
        for offer in offers:
            pairs = zip(poison, offer.poison, strict=True)
            if not any(self.terms.beyond(a, b | known, self.guard) for a, b in pairs):
                return offer
        return None

    def claim_metadata(
        self,
        node: Node,
        own: AAMetadata,
        shown: Aliasing,
        objects: UnderlyingObjects,
        place: Place | None = None,
    ) -> None:
        claim = MetadataClaim(
            own,
            shown,
            objects,
            node.op is not Kind.LOAD,
            self.is_in_round or bool(shown.span),
            place,
        )
        self.metadata_claims.setdefault(claim, node)

    def _stated(self, node: Node) -> Aliasing:
        return self.context.aliasing(self.side.metadata.of(node.instruction))

    def run(self, nodes: Iterable[Node]) -> None:
        lanes, made, steps, compute = self.lanes, self.made, self.steps, self.compute
        cases = self.cases
        for node in nodes:
            if isinstance(node.op, Operation):
                lane: Lane | None = compute(node)
            elif step := steps.get(node.op):
                lane = step(node)
            else:
                lane = PURE[node.op](self, node)
            if lane is not None:
                if node in cases:
                    lane = self._in_case(node, lane)
                lanes[node] = self._kept(node, node, lane) if node.promises else lane
                made.add(node)
            if node.claims and node.op not in _JUDGE_CLAIMS:
                about = tuple(lanes[each].term for each in node.args), node.op
                for claim in node.claims:
                    self.risk(node, UB(self.terms.flag(claim, about)))

    def _in_case(self, node: Node, lane: Lane) -> Lane:
        if lane.term.traits & NONDETERMINISTIC:
            raise GapError("it may be undef", node)
        return Lane(self.cases[node], lane.poison)

    def run_leaves(self) -> None:
        """Every region sees them, so the facts of this one must not shape them."""
        simplifies, self.region.simplifies = self.region.simplifies, False
        self.run(self.side.graph.leaves)
        self.region.simplifies = simplifies

    def _kept(self, node: Node, value: Node, lane: Lane) -> Lane:
        """The lane of `value` under the promises that `node` makes about it."""
        is_header = node.op in (Kind.ARGUMENT, Kind.RET)
        if is_header and self.context.compares_values_only and not self.is_src:
            return lane
        for promise in node.promises:
            lane = self.promised(node, value.type, lane, promise)
            if promise.kind is PromiseKind.DEREFERENCEABLE and isinstance(value.type, PointerType):
                place = Place(*self.accesses.locate(lane.term, value), promise.numbers[0])
                self.risk(node, self.accesses.touch(place))
                if node.op is Kind.ARGUMENT and self.is_src:
                    self.context.extend(lane.term, place.size)
        return lane

    def block(self, block: Block, guard: Term, edges: Edges) -> list[Block]:
        """Runs a block whose PHIs have their values, and adds its edges. Returns its successors."""
        side, lanes = self.side, self.lanes
        successors, body = side.cfg.successors[block], side.bodies[block]
        self.guard = guard
        if guard is self.terms.false:
            return list(dict.fromkeys(successors))
        self.context.spend(len(body))
        for phi in side.phis[block]:
            if phi.flags:
                lanes[phi] = self.flagged(phi, lanes[phi])
        self.run(body)
        taken = self._taken(block, successors) if successors else {}
        for target, condition in taken.items():
            if (whole := self.terms.both(guard, condition)) is not self.terms.false:
                edges.setdefault(target, []).append(Edge(block, whole))
        return list(taken)

    def _taken(self, block: Block, successors: Iterable[Block]) -> dict[Block, Term]:
        """The condition of each successor, in an order that does not depend on its spelling."""
        terms, targets = self.terms, [each.value for each in block.instructions[-1].targets]
        taken = dict.fromkeys(successors, terms.false)
        last = next(
            e for e in reversed(self.side.bodies[block]) if e.op not in (Kind.RESULT, Kind.CHECK)
        )
        if last.op is Kind.BR and len(taken) == 1:
            return dict.fromkeys(taken, terms.true)
        if last.op is Kind.BR:
            bit = self._chosen(self._thawed(self._firm(last)))
            if known := self.staying.get(block):
                bit = terms.negation(known[1]) if targets[0] is known[0] else known[1]
            rows = [(targets[0], bit), (targets[1], terms.negation(bit))]
            rows = rows[::-1] if terms.is_negation(bit) else rows
        else:
            if last.op is Kind.SWITCH:
                value, cases = self._firm(last), [each.detail for each in last.args[1:]]
            elif last.op in (Kind.CALL, Kind.OPAQUE):
                value = terms.symbol(32, "successor", self.lanes[last].term)
                cases = list(range(1, len(targets)))
            else:
                raise GapError("it is not modelled", last)
            rows = [
                (
                    target,
                    self._chosen(
                        self.simplified(terms.compare("eq", value, terms.constant(value.bits, n)))
                    ),
                )
                for n, target in sorted(zip(cases, targets[1:], strict=True), key=lambda r: r[0])
            ]
            rows.append((targets[0], terms.all_of(terms.negation(each) for _, each in rows)))
        ordered: dict[Block, Term] = {}
        for target, condition in rows:
            assert isinstance(target, Block)
            ordered[target] = terms.either(ordered.get(target, terms.false), condition)
        return ordered

    def _firm(self, terminator: Node) -> Term:
        """A branch on a value that may differ between uses is UB, so there it has one value."""
        term = self.lanes[terminator.args[0]].term
        return (
            self.terms.symbol(term.bits, "firm", term) if term.traits & NONDETERMINISTIC else term
        )

    def _chosen(self, bit: Term) -> Term:
        choose = self.region.choose
        return choose(bit) if choose and bit.value is None and not bit.traits & DATA else bit

    def _thawed(self, bit: Term) -> Term:
        """Without each `freeze` whose operand is not poison where the other operands let it count.

        That is how a loop looks at all lanes for an early exit, though `src` stops at the first.
        """
        terms = self.terms
        if not self._frozen or self.is_src:
            return bit
        if terms.is_negation(bit) and terms.negation(bit).kind is And:
            return terms.negation(self._thawed(terms.negation(bit)))
        literals, known = terms.literals(bit), Poison(self._excuses(self.guard))
        whole = terms.all_of(each for each in literals if each not in self._frozen)
        frozen = [(*self._frozen[each], each) for each in literals if each in self._frozen]
        for term, poison, literal in sorted(frozen, key=lambda each: each[0].number):
            is_needed = terms.beyond(poison, known, terms.both(self.guard, whole))
            whole = terms.both(whole, literal if is_needed else term)
        return whole

    def flow(self, edges: Edges, first: Iterable[Block], stops: Container[Block]) -> None:
        """Follows the edges into `first` until only those into `stops` are left."""
        successors, waiting = self.side.cfg.successors, dict.fromkeys(first, 1)
        pending = [each for each in waiting if each not in stops]
        ready = pending[::-1]
        while pending:
            for each in dict.fromkeys(successors[pending.pop()]):
                if each not in waiting and each not in stops:
                    pending.append(each)
                waiting[each] = waiting.get(each, 0) + 1
        while ready:
            block = ready.pop()
            waiting[block] -= 1
            if not waiting[block]:
                guard, values = self.merged(block, edges.pop(block, []))
                self.give(values)
                ready += [e for e in reversed(self.block(block, guard, edges)) if e not in stops]

    def merged(
        self, block: Block, edges: list[Edge], phis: Sequence[Node] | None = None
    ) -> tuple[Term, dict[Node, Lane]]:
        """The guard of a block, and the values of its PHIs."""
        terms, side, lanes = self.terms, self.side, self.lanes
        if not edges:
            return terms.false, {}
        guard = reduce(terms.either, [each.guard for each in reversed(edges)])
        phis = side.phis[block] if phis is None else phis
        picks = [terms.relative(each.guard, guard) for each in edges[:-1]] if phis else []
        values = {
            phi: self.chosen(picks, [lanes[side.incoming(phi, each.source)] for each in edges])
            for phi in phis
        }
        if self.context.narrows:
            values = {phi: self.demanded(phi, lane) for phi, lane in values.items()}
        return guard, values

    def chosen(self, picks: list[Term], lanes: list[Lane]) -> Lane:
        """The first lane whose pick holds, or else the last."""
        found, terms = lanes[-1], self.terms
        if len(lanes) > _MANY_EDGES and all(each.poison == found.poison for each in lanes):
            term, select = found.term, Select.wide(found.term.bits)
            for pick, lane in zip(picks[len(lanes) - 2 :: -1], lanes[-2::-1], strict=True):
                term = term if lane.term is term else terms.plain(select, (pick, lane.term, term))
            return Lane(term, found.poison)
        for at in reversed(range(len(lanes) - 1)):
            found = self.choice(picks[at], lanes[at], found)
        return found

    def freeze(self, node: Node) -> Lane:
        """`src` may pick any value, so it picks what its twin does."""
        terms, (term, poison) = self.terms, self.lanes[node.args[0]]
        is_unstable = term.traits & NONDETERMINISTIC
        if not is_unstable and (not poison or (self.is_src and self.context.strategy.is_exact)):
            return Lane(term, NO_POISON)
        offers = self.region.offers.setdefault(("freeze", term), [])
        if not self.is_src and (offer := self.offered(("freeze", term), (poison,))):
            offers.remove(offer)
            return offer.result
        left = terms.beyond(poison, Poison(self._excuses(self.guard)), self.guard)
        picked = terms.fresh(term.bits, self.loaded)
        if not is_unstable and not left & ALWAYS_POISON:
            is_poison = terms.guard(terms.true, left) if left else terms.false
            picked = terms.select(is_poison, picked, term)
        if term.bits == 1 and not is_unstable:
            self._frozen[picked] = Lane(term, left)
            self._frozen[terms.negation(picked)] = Lane(terms.negation(term), left)
        if self.is_src:
            offers.append(Offer((poison,), Lane(picked, NO_POISON)))
        return Lane(picked, NO_POISON)

    def vector_length(self, node: Node) -> Lane:
        count, (left, taken) = self.lanes[node.args[0]], self.region.vector_length or (None, None)
        if taken and count.term is left and self.is_in_round and not self.is_src:
            return Lane(taken, count.poison)
        if count.term.value is not None and count.term.value <= node.detail:
            return Lane(self.terms.constant(self.width(node.type), count.term.value), count.poison)
        term = self.terms.symbol(self.width(node.type), "length", count.term, node.detail)
        return Lane(term, count.poison)

    def _arbitrary(self, node: Node) -> Lane:
        poison = NO_POISON
        for each in node.args if not self.is_src else ():
            poison |= self.lanes[each].poison
        return Lane(self.terms.fresh(self.width(node.type), self.loaded), poison)

    def _call(self, node: Node) -> Lane:
        return self.flagged(node, calls.call(self, node))

    def _assume(self, node: Node) -> None:
        lane = self.lanes[node.args[0]]
        self.risk(node, self.indefinite(lane) | UB(self.terms.denying(lane.term)))

    def _check(self, node: Node) -> None:
        for each in node.args:
            self._kept(node, each, self.lanes[each])

    def _branch(self, node: Node) -> None:
        if node.args:
            self.risk(node, self.indefinite(self.lanes[node.args[0]]))

    def _return(self, node: Node) -> None:
        lanes = [self._kept(node, each, self.lanes[each]) for each in node.args]
        self.returns.append(Return(self.guard, lanes, node))


_JUDGE_CLAIMS = (Kind.LOAD, Kind.STORE, Kind.CALL, Kind.OPAQUE)
