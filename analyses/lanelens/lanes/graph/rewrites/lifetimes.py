"""Drops the lifetime markers that change nothing, so that only one side needs to have them."""

from lanelens.ir.cfg import depth_first
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.alias import Objects, is_hidden, may_share_object
from lanelens.lanes.graph.nodes import ACCESSES, WHOLE, Kind, LaneGraph, Node
from lanelens.lanes.graph.rewrites.draft import Draft

NAME = "@llvm.lifetime."


def drop(draft: Draft) -> None:
    markers = [each for each in draft.calls if (each.callee_name or "").startswith(NAME)]
    if not markers:
        return
    graph = draft.graph
    objects, by_alloca = Objects(graph), dict[Node, list[Call]]()
    for marker in markers:
        for pointer in (node for each in marker.operands[-1:] for node in graph.lanes(each)):
            by_alloca.setdefault(pointer, []).append(marker)
    idle = [each for row in by_alloca.items() if _are_idle(graph, objects, *row) for each in row[1]]
    for marker in idle:
        draft.open(marker)
        draft.close()


def _are_idle(graph: LaneGraph, objects: Objects, alloca: Node, markers: list[Call]) -> bool:
    """Whether the object's life starts once, and it is only used until that life ends."""
    function, own = graph.fn.function, objects.of(alloca)
    starts = [each for each in markers if (each.callee_name or "").startswith(f"{NAME}start")]
    if alloca.op is not Kind.ALLOCA or len(starts) != 1 or any(each.bundles for each in markers):
        return False
    [target] = own
    if function.cycles.innermost(starts[0].block) or not is_hidden(target, objects.escaped):
        return False
    users: set[Instruction] = {
        node.instruction
        for node in graph.nodes
        if node.instruction and node.op in (*ACCESSES, *WHOLE, Kind.CHECK, Kind.RET)
        for each in node.args
        if isinstance(each.type, PointerType)
        and may_share_object(objects.of(each), own, objects.escaped)
    }.difference(markers)
    if any(isinstance(e, Call) and (e.callee_name or "").startswith(NAME) for e in users):
        return False
    cfg = function.cfg
    for end in (each for each in markers if each is not starts[0]):
        later = depth_first(cfg.successors[end.block], cfg.successors.__getitem__)
        if any(e.block in later or (e.block is end.block and e.index > end.index) for e in users):
            return False
    return all(cfg.precedes(starts[0], each) for each in users)
