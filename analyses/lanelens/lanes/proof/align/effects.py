"""Holds the stores and calls of one region of `tgt` against those of `src`."""

from itertools import combinations_with_replacement, zip_longest

from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.align.attempt import Attempt
from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic import calls
from lanelens.lanes.proof.symbolic.context import GapError, MetadataClaim, Obligation
from lanelens.lanes.proof.symbolic.overlaps import Overlaps
from lanelens.lanes.proof.symbolic.run import Run
from lanelens.lanes.proof.terms.sets import NO_POISON, UB, Writes, each_bit
from lanelens.lanes.proof.terms.terms import Lane, Term

SAME_PATHS = "it may run on other paths than its twin"
FALSE_METADATA = "its alias metadata rules out an overlap that the scalar function allows"


def match_calls(attempt: Attempt, src: Run, tgt: Run) -> None:
    region = src.region
    for twin, event in zip_longest(src.events, tgt.events):
        if event is None:
            raise GapError(
                f"{_described(twin.node)} of the scalar function has no twin", None, twin.node
            )
        if (
            twin is None
            or twin.identity != event.identity
            or len(twin.operands) != len(event.operands)
        ):
            raise GapError("it has no twin at this point of the scalar function", event.node)
        if twin.visible != event.visible:
            raise GapError("it may see other stores than its twin does", event.node, twin.node)
        about = region.known_in(twin.phase), region.facts, event.node, twin.node
        _require_same_guard(attempt, twin.guard, event.guard, about)
        for a, b in zip(twin.operands, event.operands, strict=True):
            attempt.require(Obligation(a, b, twin.guard, *about))
        calls.claim_metadata(tgt, event, twin)
        attempt.effects[event.node] = twin.node


def _described(node: Node) -> str:
    name = getattr(node.instruction, "callee_name", None)
    return f"a call of {name}" if name else f"a '{node.instruction and node.instruction.opcode}'"


def _require_same_guard(
    attempt: Attempt,
    a: Term,
    b: Term,
    about: tuple[UB, Facts, Node, Node],
    where: Term | None = None,
) -> None:
    if a is not b:
        lanes = Lane(a, NO_POISON), Lane(b, NO_POISON)
        attempt.require(
            Obligation(lanes[0], lanes[1], where or attempt.terms.true, *about, SAME_PATHS)
        )


def match_stores(
    attempt: Attempt, src: Run, tgt: Run, *, goes_on: bool, stale: dict[Writes, Term]
) -> None:
    """`stale` has the stores that need to agree only under a condition, unless they are read."""
    terms, region = attempt.terms, src.region
    own, others = (
        run.memory.live if goes_on else run.memory.live & ~run.memory.private for run in (src, tgt)
    )
    observed = src.memory.observed & tgt.memory.observed & ~src.memory.calls
    for at in each_bit(others & ~own):
        store = tgt.memory.stores[at]
        if not attempt.holds(attempt.impossible(store.guard, _facts(src), None, "")):
            raise GapError(_why_unmatched(src, tgt, at), store.node)
    for at in each_bit(own & ~others):
        twin = src.memory.stores[at]
        if (old := src.memory.before(twin)) and old.term is twin.value.term:
            known = region.known_in(twin.phase)
            attempt.require(
                Obligation(twin.value, old, twin.guard, known, region.facts, None, twin.node)
            )
        elif not attempt.holds(attempt.impossible(twin.guard, _facts(src), None, "")):
            raise GapError("a store of the scalar function has no twin", None, twin.node)
    for at in each_bit(own & others | observed):
        twin, store = src.memory.stores[at], tgt.memory.stores[at]
        where = stale.get(store.name, terms.true) if not store.name & observed else terms.true
        known = region.known_in(min(twin.phase, store.phase))
        about = known, region.facts, store.node, twin.node
        _require_same_guard(attempt, twin.guard, store.guard, about, where)
        attempt.require(Obligation(twin.value, store.value, terms.both(where, twin.guard), *about))
        attempt.effects[store.node] = twin.node


def _facts(src: Run) -> Facts:
    return src.region.facts.given(src.region.known_in(0))


def _why_unmatched(src: Run, tgt: Run, at: int) -> str:
    place = tgt.memory.stores[at].cell.place
    if any(each.cell.place == place for each in src.memory.stores.values()):
        return "it is reordered with a store or call that may touch the same bytes"
    return "the scalar function is not known to store there"


def false_claim(
    attempt: Attempt, claims: dict[MetadataClaim, Node], overlaps: Overlaps
) -> Node | None:
    """An access whose metadata says that it misses another, where `src` does not show it."""
    for a, b in combinations_with_replacement(claims, 2):
        if not claim_holds(attempt, a, b, overlaps):
            return claims[b]
    return None


def claim_holds(attempt: Attempt, a: MetadataClaim, b: MetadataClaim, overlaps: Overlaps) -> bool:
    if not (a.writes or b.writes) or not a.metadata.excludes(b.metadata):
        return True
    context = attempt.context
    # Rounds that are independent of each other may still overlap with themselves.
    shown = (context.aliasing(each.shown.metadata, each.shown.span) for each in (a, b))
    return not context.may_share(a.objects, b.objects) or overlaps.are_apart(*shown)
