"""Runs one function's blocks on terms, and records what they do."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.ir.types import PointerType, Type
from lanelens.lanes.graph.alias import NO_TAGS, Objects, Roots, TagReader, Tags
from lanelens.lanes.graph.dependences import reaches
from lanelens.lanes.graph.nodes import LaneGraph, Node
from lanelens.lanes.proof.addresses import Addresses
from lanelens.lanes.proof.calls import identity
from lanelens.lanes.proof.context import Context, Gap, Place, Source
from lanelens.lanes.proof.memory import Ledger, Memory, Shape, TagHistory
from lanelens.lanes.proof.terms import ALWAYS, PROVENANCE_BITS, Lane, Term
from lanelens.lanes.proof.validity import Touch
from lanelens.lanes.proof.values import Values
from lanelens.lanes.semantics.operations import on_bits


class Event(NamedTuple):
    """A call or other effect, or the block's terminator. Both sides need the same, in order."""

    node: Node
    identity: Hashable
    operands: list[Lane]
    visible: int
    """The live stores that it can see."""
    phase: int


@dataclass(eq=False)
class Trace:
    """What one side did in one block."""

    memory: Memory
    phase: int = 0
    """Counts the calls that may not return. Nothing after one excuses what comes before it."""
    risks: list[tuple[int, int, Node]] = field(default_factory=list)
    """The phase, conditions and node of each way to be undefined."""
    touches: list[Touch] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class Side:
    def __init__(
        self, context: Context, graph: LaneGraph, objects: Objects, *, is_scalar: bool
    ) -> None:
        self.graph = graph
        self.values = values = Values(context, graph, self._risk, is_scalar=is_scalar)
        self.lanes = values.lanes
        self._context, self._terms, self._is_scalar = context, context.terms, is_scalar
        self._addresses = Addresses(values, objects)
        self._tags = TagReader(graph.fn.scope)
        self._ledger = Ledger(None)
        self._trace = Trace(Memory(context, self._ledger))
        self._known: list[int] = []
        self._turns: dict[tuple[Place, str], int] = {}
        self._evaluators: dict[str, Callable[[Node], Lane | None]] = {
            **dict.fromkeys(
                ["argument", "constant", "global", "undef", "poison", "expression"], values.leaf
            ),
            **dict.fromkeys(["bitcast", "slice", "concat", "addrspacecast"], values.bits),
            **dict.fromkeys(["ptrtoint", "ptrtoaddr", "inttoptr"], values.bits),
            **dict.fromkeys(["extract", "insert"], values.element),
            **dict.fromkeys(["call", "opaque"], self._call),
            **dict.fromkeys(["ret", "br", "switch", "unreachable"], self._exit),
            "select": values.select,
            "freeze": values.freeze,
            "getelementptr": self._addresses.getelementptr,
            "phi": lambda node: self.lanes[node],
            "alloca": self._alloca,
            "load": self._load,
            "store": self._store,
            "result": self._result,
            "assume": self._assume,
            "check": self._check,
        }

    def run(self, nodes: Iterable[Node], ledger: Ledger, known: list[int]) -> Trace:
        """`known` is what the scalar side rules out in each phase; empty on that side itself."""
        trace = self._trace = Trace(Memory(self._context, ledger))
        self._ledger, self._known, self._turns = ledger, known, {}
        self.values.known = known[0] if known else 0
        evaluators, arithmetic, lanes = self._evaluators, self.values.arithmetic, self.lanes
        for node in nodes:
            lane = evaluators.get(node.op, arithmetic)(node)
            if lane is not None:
                lanes[node] = self._promised(node, node.type, lane) if node.promises else lane
        return trace

    def _risk(self, node: Node, conditions: int) -> None:
        if conditions:
            self._trace.risks.append((self._trace.phase, conditions, node))

    def _promised(self, node: Node, of: Type, lane: Lane, pointer: Node | None = None) -> Lane:
        for promise in node.promises:
            lane = self.values.promised(node, of, lane, promise)
            if promise.kind == "dereferenceable" and isinstance(of, PointerType):
                self.lanes.setdefault(node, lane)
                family, offset = self._addresses.locate(pointer or node)
                self._touch(node, Place(family, offset, promise.numbers[0]), offset, 1, None)
                if node.op == "argument" and self._is_scalar:
                    self._context.extents[lane.term] = promise.numbers[0]
        return lane

    def _touch(self, node: Node, place: Place, origin: int, align: int, guard: Term | None) -> None:
        trace = self._trace
        epoch = trace.memory.epoch(place.family)
        trace.touches.append(Touch(place, origin, align, guard, trace.phase, epoch, node))

    def _alloca(self, node: Node) -> Lane:
        slot, count = node.detail, [self.lanes[each] for each in node.args]
        about = slot.ordinal, slot.size, self._context.block, *(each.term for each in count)
        term = self._terms.symbol(self.values.width(node.type), "alloca", about)
        self._context.allocate(node, term, slot.align)
        for each in count:
            self._risk(node, self.values.indefinite(each))
        if not count:
            self._context.extents[term] = slot.size
        return Lane(term, 0)

    def _access(self, node: Node) -> tuple[Place, Term | None]:
        terms, pointer = self._terms, self.lanes[node.args[0]]
        family, origin = self._addresses.locate(node.args[0])
        place = Place(family, origin + node.detail.offset, node.detail.size)
        is_null = family.base.value == 0 and self.values.is_null_invalid(node.args[0].type)
        is_wild = pointer.term.name == "ptradd" and any(
            each.name == "undef" for each in pointer.term.args
        )
        undefined = ALWAYS if is_null or is_wild else self.values.indefinite(pointer)
        if node.instruction and "!invariant.load" in node.instruction.metadata:
            undefined |= terms.flag("invariant", place)
        guard = None
        if (mask := node.mask) is not None:
            guard, poison = self.lanes[mask]
            # The LangRef does not say whether a poison mask traps, so the proof holds either way.
            traps = terms.guarded(terms.symbol(1, "a poison mask traps"), poison)
            undefined = terms.guarded(guard, undefined) | traps
        self._risk(node, undefined)
        self._touch(node, place, origin, node.detail.align, guard)
        return place, guard

    def _tags_of(self, node: Node, place: Place) -> Tags:
        """Only the scalar side's metadata is a fact. The vector side's is a claim to check."""
        own, phase, seen = self._tags.of(node.instruction), self._trace.phase, self._ledger.tags
        key = place, node.op
        if self._is_scalar:
            own = NO_TAGS if node.mask else own
            seen.setdefault(key, TagHistory()).add(own, phase)
            return own
        # What a store's metadata rules out is ruled out for a load, but not the other way round.
        theirs = seen.get(key) or seen.get((place, "store"))
        if theirs is None:
            return NO_TAGS
        turn = self._turns[key] = self._turns.get(key, -1) + 1
        is_kept = node.lane is None and own in theirs.since
        tags = own if is_kept else theirs.in_order[min(turn, len(theirs.in_order) - 1)]
        tags = NO_TAGS if theirs.since[tags] > phase else tags
        if own is not NO_TAGS:
            self._context.tag_uses.setdefault((own, own if own in theirs.since else tags), node)
        return tags

    def _pieces(self, node: Node, place: Place, of: Type) -> list[tuple[Place, Shape]]:
        """The cells of an access, the least significant first."""
        bits, is_pointer = self.values.width(of), isinstance(of, PointerType)
        if not self._context.strategy.bytewise:
            return [(place, (bits, is_pointer))]
        if bits - is_pointer * PROVENANCE_BITS != 8 * place.size:
            self._context.gaps.append(
                Gap(f"an access to {of}, which is not whole bytes, overlaps another", node)
            )
        offsets = range(place.offset, place.offset + place.size)
        order = -1 if self.graph.layout.big_endian else 1
        return [(Place(place.family, each, 1), (8, False)) for each in offsets[::order]]

    def _load(self, node: Node) -> Lane:
        terms, (place, _) = self._terms, self._access(node)
        origin, pieces, poison = self._context.sources.get(place.family.base), [], 0
        for each, shape in self._pieces(node, place, node.type):
            lane = self._trace.memory.load(each, shape, self._tags_of(node, each))
            pieces.append(lane.term)
            poison |= lane.poison
            if origin and origin.offset is None and not place.family.indices:
                self._context.sources.setdefault(lane.term, Source(origin.node, each.offset))
        term, bits = terms.concat(pieces), self.values.width(node.type)
        if term.bits != bits:
            term = terms.apply(on_bits("from.bytes", term.bits, bits), (term,))
        return Lane(term, poison)

    def _store(self, node: Node) -> None:
        terms, (place, guard) = self._terms, self._access(node)
        term, poison = self.lanes[node.args[1]]
        if guard is not None:
            place = place._replace(family=self._addresses.masked(place.family, (guard, *place[1:])))
        is_split = self._context.strategy.bytewise
        if is_split and term.bits != 8 * place.size:
            term = terms.apply(on_bits("to.bytes", term.bits, 8 * place.size), (term,))
        for at, (each, shape) in enumerate(self._pieces(node, place, node.args[1].type)):
            value = Lane(terms.slice(term, 8 * at, 8) if is_split else term, poison)
            tags = self._tags_of(node, each)
            self._trace.memory.store(each, shape, tags, value, node, self._trace.phase)

    def _call(self, node: Node) -> Lane:
        terms, trace, effects = self._terms, self._trace, node.detail
        if node.instruction is None:  # A value that only unreachable code defines.
            return Lane(terms.symbol(self.values.width(node.type), node), terms.flag(node))
        operands, name = (
            [self.lanes[each] for each in node.args],
            identity(self.graph.fn, node.instruction),
        )
        objects, escaped = self._addresses.objects, self._context.escaped

        def sees(roots: Roots) -> bool:
            is_shown = not effects.returns and any(each.kind != "alloca" for each in roots)
            return is_shown or reaches(
                objects, node, effects.reads | effects.writes, roots, escaped
            )

        visible = trace.memory.live(sees)
        trace.memory.observed |= visible
        about: Hashable
        if effects.returns and not effects.writes:
            state = effects.reads and (self._ledger.version, visible, trace.memory.clobbers)
            key = "call", name, tuple(each.term for each in operands), state
            claimed = self.values.claim(
                key, tuple(each.poison for each in operands), is_reusable=True
            )
            about = key, claimed[1] if claimed else ("own", node.number)
            if not effects.is_speculatable or any(
                e.attributes.entries for e in node.instruction.operands
            ):
                self._risk(node, terms.flag("undefined", about))
        else:
            about = "event", self._context.block, len(trace.events)
            trace.events.append(Event(node, name, operands, visible, trace.phase))
            if effects.writes:
                trace.memory.clobber(
                    lambda roots: reaches(objects, node, effects.writes, roots, escaped)
                )
            if not effects.returns:
                trace.phase += 1
                self.values.known = (
                    self._known[min(trace.phase, len(self._known) - 1)] if self._known else 0
                )
        term = terms.symbol(self.values.width(node.type), about)
        if effects.returns and (loose := [each.term for each in operands if each.term.is_loose]):
            term = terms.plain(on_bits("result", term.bits), (term, *loose))
        return Lane(term, terms.flag("poison", term))

    def _result(self, node: Node) -> Lane:
        whole = self.lanes[node.args[0]].term
        op = on_bits("result", whole.bits, self.values.width(node.type), node.lane)
        term = self._terms.plain(op, (whole,))
        return Lane(term, self._terms.flag("poison", term))

    def _assume(self, node: Node) -> None:
        lane = self.lanes[node.args[0]]
        self._risk(
            node, self.values.indefinite(lane) | self._terms.when(self._terms.negation(lane.term))
        )

    def _check(self, node: Node) -> None:
        for each in node.args:
            self._risk(node, self.values.indefinite(self.lanes[each]))

    def _exit(self, node: Node) -> None:
        trace, operands = self._trace, [self.lanes[each] for each in node.args]
        if node.op == "ret":
            rows = zip(node.args, operands, strict=True)
            operands = [self._promised(node, arg.type, lane, arg) for arg, lane in rows]
        elif operands or node.op == "unreachable":
            self._risk(node, self.values.indefinite(operands[0]) if operands else ALWAYS)
        outlives = node.op != "ret"
        visible = trace.memory.live(
            lambda roots: outlives or any(r.kind != "alloca" for r in roots)
        )
        trace.events.append(Event(node, node.op, operands, visible, trace.phase))
