"""Rewrites copies of a pair's functions so that they have more lanes in common.

Their graphs are built as usual. What takes the place of an instruction has its span, so findings
and pictures point at the text.
"""

from collections import Counter
from typing import NamedTuple

from lanelens.ir.instructions import Call
from lanelens.lanes.graph.nodes import Kind, LaneGraph
from lanelens.lanes.graph.rewrites import (
    copies,
    counters,
    elements,
    inlining,
    lifetimes,
    reversals,
    variants,
)
from lanelens.lanes.graph.rewrites.draft import Draft


class Rewritten(NamedTuple):
    src: LaneGraph
    tgt: LaneGraph
    assumptions: tuple[str, ...] = ()


def with_scalar_calls(src: LaneGraph, tgt: LaneGraph) -> Rewritten:
    """Each call of a vector variant becomes one call of its scalar function for each lane."""
    callees = _callees(src) + _callees(tgt)
    known = variants.named_in(tgt.fn) | variants.named_in(src.fn) if callees else {}
    used = {name: each for name, each in known.items() if name in callees}
    if not used:
        return Rewritten(src, tgt)
    drafts = Draft(src), Draft(tgt)
    expanded = dict.fromkeys(name for draft in drafts for name in variants.expand(draft, used))
    if not expanded:
        return Rewritten(src, tgt)
    for draft in drafts:
        variants.make_pure(draft, [used[name] for name in expanded])
    assumed = tuple(used[name].assumption for name in expanded)
    return Rewritten(drafts[0].graph, drafts[1].graph, assumed)


def for_proof(src: LaneGraph, tgt: LaneGraph, *, is_values_only: bool) -> Rewritten | None:
    """The pair in a form that may be easier to prove. None if there is no other.

    It is no good for a witness: the new `src` may be defined where the old one is not.
    """
    old, new = _callees(src), _callees(tgt)
    uneven = (old - new) + (new - old)
    if not (
        any(map(src.fn.scope.has_body, old))
        or any(map(tgt.fn.scope.has_body, new))
        or any(each.startswith((*copies.NAMES, lifetimes.NAME)) for each in uneven)
        or any(any(counters.trailing(each.fn.function.instructions)) for each in (src, tgt))
        or elements.finest(src, tgt)
        or any(
            (each.callee_name or "").startswith(reversals.NAME)
            for each in tgt.fn.instructions(Call)
        )
    ):
        return None
    drafts, assumed = (Draft(src), Draft(tgt)), []
    for draft, keeps_ub in zip(drafts, (False, True), strict=True):
        inlining.inline(draft, keeps_ub=keeps_ub, is_values_only=is_values_only)
        assumed += copies.expand(draft, keeps_ub=keeps_ub, is_values_only=is_values_only)
        lifetimes.drop(draft)
        counters.separate(draft)
        reversals.stride(draft)
    if finest := elements.finest(drafts[0].graph, drafts[1].graph):
        for draft in drafts:
            elements.split(draft, src, finest)
    if not any(each.is_changed for each in drafts):
        return None
    return Rewritten(drafts[0].graph, drafts[1].graph, tuple(dict.fromkeys(assumed)))


def _callees(graph: LaneGraph) -> Counter[str]:
    """Of the calls that are left whole."""
    calls = (each for each in graph.fn.instructions(Call) if each.callee_name)
    return Counter(
        each.callee_name or ""
        for each in calls
        if any(node.op is Kind.CALL for node in graph.made[each])
    )
