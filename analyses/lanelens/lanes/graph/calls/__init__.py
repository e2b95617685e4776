"""Gives lanes to calls by rewriting a copy of the function, whose graph is then built as usual.

What takes the place of a call has that call's span, so findings and graphs point at it.
"""

from collections import Counter
from typing import NamedTuple

from lanelens.ir.instructions import Call
from lanelens.lanes.graph.calls import copies, inlining, lifetimes, variants
from lanelens.lanes.graph.calls.draft import Draft
from lanelens.lanes.graph.nodes import Kind, LaneGraph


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


def through_calls(src: LaneGraph, tgt: LaneGraph, *, is_values_only: bool) -> Rewritten | None:
    """With callees inlined and small copies spelt out. None if there is nothing of the kind.

    It serves proofs alone: the new `src` may be defined where the old one is not.
    """
    old, new = _callees(src), _callees(tgt)
    has_bodies = any(map(src.fn.scope.has_body, old)) or any(map(tgt.fn.scope.has_body, new))
    uneven = (old - new) + (new - old)
    if not has_bodies and not any(e.startswith((*copies.NAMES, lifetimes.NAME)) for e in uneven):
        return None
    graphs, assumed = [], []
    for graph in (src, tgt):
        draft = Draft(graph)
        inlining.inline(draft, keeps_ub=graph is tgt, is_values_only=is_values_only)
        assumed += copies.expand(draft, keeps_ub=graph is tgt, is_values_only=is_values_only)
        lifetimes.drop(draft)
        graphs.append(draft.graph if draft.is_changed else graph)
    if graphs == [src, tgt]:
        return None
    return Rewritten(graphs[0], graphs[1], tuple(dict.fromkeys(assumed)))


def _callees(graph: LaneGraph) -> Counter[str]:
    """Of the calls that are left whole."""
    calls = (each for each in graph.fn.instructions(Call) if each.callee_name)
    return Counter(
        each.callee_name or ""
        for each in calls
        if any(node.op is Kind.CALL for node in graph.made[each])
    )
