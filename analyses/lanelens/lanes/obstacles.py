"""What keeps a pair from being compared at all."""

from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction, Phi
from lanelens.lanes.graph import MAX_LANES, LaneGraph
from lanelens.pairs import have_one_signature

MAX_NODES = 50_000
"""The sets of conditions in a proof take memory that grows with the square of this."""


class Titles(NamedTuple):
    """What messages call the two functions."""

    src: str
    tgt: str


class Obstacle(NamedTuple):
    reason: str
    at: Instruction | None = None
    is_error: bool = False
    """The function is no valid IR."""


def unreadable(src: FunctionFacts, tgt: FunctionFacts, titles: Titles) -> Obstacle | None:
    """What shows without a lane graph."""
    for fn, title in ((tgt, titles.tgt), (src, titles.src)):
        function = fn.function
        if not function.cfg.is_complete or function.has_errors or function.has_type_conflict:
            return Obstacle(f"{title} is not valid IR", is_error=True)
    return None


def obstacle_in(src: LaneGraph, tgt: LaneGraph, titles: Titles) -> Obstacle | None:
    for graph, title in ((tgt, titles.tgt), (src, titles.src)):
        if flaw := flaw_in(graph):
            return Obstacle(f"{title} is not valid IR", flaw if graph is tgt else None, True)
        if graph.is_truncated:
            return Obstacle(f"{title} has a vector of over {MAX_LANES:,} lanes")
    if len(src.nodes) + len(tgt.nodes) > MAX_NODES:
        return Obstacle(f"the two functions have over {MAX_NODES:,} lanes and instructions in all")
    if not have_one_signature(src.fn, tgt.fn):
        return Obstacle(f"it does not take and return the same types as {titles.src}")
    return None if src.fn.scope is tgt.fn.scope else _between_modules(src, tgt)


def flaw_in(graph: LaneGraph) -> Instruction | None:
    return graph.flaw or graph.fn.derive(_out_of_order)


def _out_of_order(fn: FunctionFacts) -> Instruction | None:
    """An instruction that breaks the rules of SSA form, on which everything else relies."""
    function = fn.function
    cfg = function.cfg
    if cfg.predecessors[function.blocks[0]]:
        return function.blocks[0].instructions[0]
    for block in cfg.reverse_post_order:
        takes_phis = block is not function.blocks[0]
        for each in block.instructions:
            takes_phis &= isinstance(each, Phi)
            if isinstance(each, Phi):
                is_sound = takes_phis and all(
                    cfg.dominates(value.value.block, label.value)
                    for value, label in each.incoming
                    if isinstance(value.value, Instruction) and isinstance(label.value, Block)
                )
            else:
                is_sound = len(function.blocks) == 1 or all(
                    cfg.precedes(used.value, each)
                    for used in each.used_values()
                    if isinstance(used.value, Instruction)
                )
            if not is_sound or (each.is_terminator and each is not block.terminator):
                return each
    return None


def _between_modules(src: LaneGraph, tgt: LaneGraph) -> Obstacle | None:
    if src.layout.text != tgt.layout.text and _sizes(src) != _sizes(tgt):
        return Obstacle("the two modules have different data layouts")
    return None


def _sizes(graph: LaneGraph) -> object:
    """Offsets are worked out under each module's own layout, so only these must agree."""
    spaces = range(16)
    layout = graph.layout
    return layout.big_endian, [
        (layout.pointer_bits(each), layout.index_bits(each)) for each in spaces
    ]
