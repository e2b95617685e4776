"""Runs calls, and the instructions that are not modelled."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from lanelens.ir.instructions import Call
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.aa_metadata import NO_METADATA, AAMetadata
from lanelens.lanes.graph.alias import ANY_OBJECT, ObjectKind, UnderlyingObjects
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.symbolic.context import Span
from lanelens.lanes.proof.symbolic.region import Offer
from lanelens.lanes.proof.terms.operations import Named
from lanelens.lanes.proof.terms.sets import NO_POISON, NO_UB, NO_WRITES, UB, Writes
from lanelens.lanes.proof.terms.terms import NONDETERMINISTIC, Lane, Term
from lanelens.semantics.calls import identity

if TYPE_CHECKING:
    from lanelens.lanes.proof.symbolic.run import Run

SCOPE_DECLARATION = "llvm.experimental.noalias.scope.decl"
_MAX_SIZE_BITS = 64
_NO_EFFECT_ON_ROUNDS = (SCOPE_DECLARATION, "llvm.sideeffect", "llvm.pseudoprobe")


class Event(NamedTuple):
    """A call or other effect. Both sides need the same, in the same order."""

    node: Node
    identity: Hashable
    operands: list[Lane]
    guard: Term
    visible: Writes
    """The live stores that it can see."""
    phase: int
    metadata: AAMetadata


def call(run: "Run", node: Node) -> Lane:
    terms, effects, instruction = run.terms, node.detail, node.instruction
    bits, intrinsic = run.width(node.type), run.side.intrinsic(node)
    if instruction is None:  # A value that only unreachable code defines.
        return Lane(terms.symbol(bits, node), terms.flag(node))
    if intrinsic in _NO_EFFECT_ON_ROUNDS and run.is_in_round:
        return Lane(terms.constant(bits, 0), NO_POISON)
    name = identity(run.side.graph.fn, instruction)
    if intrinsic == SCOPE_DECLARATION and run.side.graph.fn.scope.is_fragment:
        name = intrinsic  # A dump numbers its metadata afresh.
    elif instruction.opcode == "indirectbr":
        name = name, tuple(run.side.graph.fn.function.source(e.span) for e in instruction.targets)

    def sees(objects: UnderlyingObjects) -> bool:
        if not effects.returns and any(each.kind is not ObjectKind.ALLOCA for each in objects):
            return True
        locations = effects.reads | effects.writes
        return run.context.reaches(run.side, node, locations, objects)

    is_blind = effects.returns and not effects.reads and not effects.writes
    visible = NO_WRITES if is_blind else run.memory.visible(sees, run.guard)
    operands = [run.lanes[each] for each in node.args]
    metadata = run.side.metadata.of(instruction)
    if effects.returns and not effects.writes and not effects.is_convergent and not metadata.scopes:
        since = bool(visible or run.events) and (run.region, visible, len(run.events))
        state = (run.region.version, since) if effects.reads else None
        lane = _pure(run, node, (name, state, metadata), operands)
    else:
        term = terms.symbol(bits, run.region, len(run.events), traits=run.loaded)
        lane = Lane(term, terms.flag(term))
        if effects.writes:
            run.memory.clobber(node, len(run.events))
        run.events.append(Event(node, name, operands, run.guard, visible, run.phase, metadata))
    claims = NO_UB
    if intrinsic == "llvm.assume" and run.is_src and isinstance(instruction, Call):
        claims = _assumed(run, instruction)
    for claim in node.claims:
        claims |= UB(terms.flag(claim, lane.term))
    run.risk(node, claims)
    if not effects.returns:
        run.next_phase()
    return lane


def _assumed(run: "Run", call: Call) -> UB:
    """The conditions that the bundles about a pointer are false."""
    terms, graph, broken = run.terms, run.side.graph, NO_UB
    for bundle in call.bundles:
        nodes = [node for each in bundle.operands for node in graph.lanes(each)]
        if len(nodes) != 2 or not isinstance(nodes[0].type, PointerType):
            continue
        pointer, number = (run.lanes[each].term for each in nodes)
        if bundle.tag == "dereferenceable" and number.bits <= _MAX_SIZE_BITS:
            epoch = run.memory.epoch(run.accesses.locate(pointer, nodes[0])[0])
            span = Span(pointer, terms.exact(number), terms.fresh(1), epoch)
            run.context.spans.setdefault(span.base, []).append(span)
            broken |= UB(terms.when(span.atom))
        elif bundle.tag == "align" and number.value and number.value.bit_count() == 1:
            for power in range(1, number.value.bit_length()):
                broken |= UB(terms.flag("align", 1 << power, pointer))
    return broken


def _pure(run: "Run", node: Node, about: Hashable, operands: list[Lane]) -> Lane:
    """The same operands give the same result, unless those of `tgt` are poison more often."""
    terms, args = run.terms, tuple(each.term for each in operands)
    key, poison = (about, args), tuple(each.poison for each in operands)
    offer = run.offered(key, poison)
    if offer is None:
        traits = 0
        for each in args:
            traits |= each.traits | run.loaded
        term = terms.symbol(run.width(node.type), key, poison, traits=traits & ~NONDETERMINISTIC)
        if traits & NONDETERMINISTIC:
            term = terms.plain(Named.wide(term.bits, 0, "result"), (term, *args))
        offer = Offer(poison, Lane(term, terms.flag(term)))
        if run.is_src:
            run.region.offers.setdefault(key, []).append(offer)
    if not node.detail.is_speculatable:
        run.risk(node, UB(terms.flag("undefined", offer.result.term)))
    return offer.result


def result(run: "Run", node: Node) -> Lane:
    whole = run.lanes[node.args[0]].term
    op = Named.wide(whole.bits, run.width(node.type), f"result {node.lane}")
    term = run.terms.plain(op, (whole,))
    return Lane(term, run.terms.flag(term))


def claim_metadata(run: "Run", event: Event, twin: Event) -> None:
    if event.metadata is not NO_METADATA:
        aliasing = run.context.aliasing(twin.metadata)
        run.claim_metadata(event.node, event.metadata, aliasing, ANY_OBJECT)
