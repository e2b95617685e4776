"""What keeps a pair from being compared at all."""

from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction, Phi
from lanelens.lanes.graph import MAX_LANES, LaneGraph, lane_graph
from lanelens.pairs import Pair, have_one_signature

MAX_NODES = 50_000
"""The sets of conditions in a proof take memory that grows with the square of this."""


class Obstacle(NamedTuple):
    reason: str
    at: Instruction | None = None
    is_error: bool = False
    """The function is no valid IR."""


def obstacle_in(pair: Pair) -> Obstacle | None:
    for fn, title in ((pair.tgt, pair.tgt_title), (pair.src, pair.src_title)):
        function = fn.function
        is_read = (
            function.cfg.is_complete and not function.has_errors and not function.has_type_conflict
        )
        flaw = (lane_graph(fn).flaw or _out_of_order(fn)) if is_read else None
        if flaw or not is_read:
            return Obstacle(
                f"{title} is not valid IR", flaw if fn is pair.tgt else None, is_error=True
            )
        if lane_graph(fn).is_truncated:
            return Obstacle(f"{title} has a vector of over {MAX_LANES:,} lanes")
    if sum(len(lane_graph(each).nodes) for each in (pair.src, pair.tgt)) > MAX_NODES:
        return Obstacle(f"the two functions have over {MAX_NODES:,} lanes and instructions in all")
    if not have_one_signature(pair.src, pair.tgt):
        return Obstacle(f"it does not take and return the same types as {pair.src_title}")
    if pair.src.scope is not pair.tgt.scope:
        return _between_modules(lane_graph(pair.src), lane_graph(pair.tgt))
    return None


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


def _between_modules(scalar: LaneGraph, vector: LaneGraph) -> Obstacle | None:
    """A name must mean the same in both."""
    if scalar.layout.text != vector.layout.text and _sizes(scalar) != _sizes(vector):
        return Obstacle("the two modules have different data layouts")
    for name in dict.fromkeys(each.detail for each in vector.leaves if each.op == "global"):
        ours, theirs = (_definition(each, name) for each in (scalar, vector))
        if ours and theirs and ours != theirs:
            return Obstacle(f"the two modules define {name} differently")
    return None


def _sizes(graph: LaneGraph) -> object:
    """Offsets are worked out under each module's own layout, so only these must agree."""
    spaces = range(16)
    layout = graph.layout
    return layout.big_endian, [
        (layout.pointer_bits(each), layout.index_bits(each)) for each in spaces
    ]


def _definition(graph: LaneGraph, name: str) -> object:
    scope = graph.fn.scope
    variable = scope.variable(name)
    if variable is None:
        return None
    content, source = variable.initializer, scope.source(name)
    text = None
    if variable.kind != "global" and content and source:
        start = variable.name_span.start
        text = "".join(source[content.start - start : content.end - start].split())
    return variable.kind, graph.layout.alloc_size(variable.value_type), text
