"""Finds break blocks: the `C` of `for (;;) { B; if (...) { C; break; } } D`.

In the source `C` is inside the loop, and in the CFG it is outside the cycle, just like `D`. The IR
does not record the difference, so this goes by shape. An exit with a single way in is a break block
if it is not the loop's ordinary exit. The ordinary exit is one only on further evidence.
"""

from collections.abc import Mapping

from lanelens.convergence.operations import operations
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block


def break_blocks(fn: FunctionFacts) -> Mapping[Block, Cycle]:
    """Each with the innermost cycle that it breaks out of."""
    return fn.derive(_find)


def _find(fn: FunctionFacts) -> dict[Block, Cycle]:
    cfg, found = fn.function.cfg, dict[Block, Cycle]()
    if not cfg.is_complete or not fn.function.cycles.top_level:
        return found
    cycles = fn.function.cycles
    exits: dict[Cycle, list[tuple[Block, Block]]] = {}
    for block in cfg.reverse_post_order:
        if (cycle := cycles.innermost(block)) and cycle.is_reducible:
            leaving = (each for each in cfg.successors[block] if not cycles.contains(cycle, each))
            exits.setdefault(cycle, []).extend((block, each) for each in leaving)
    alone: dict[Block, Cycle] = {}
    for cycle, edges in exits.items():
        latches = set(cfg.predecessors[cycle.header])
        ordinary = latches.intersection(source for source, _ in edges) or {cycle.header}
        has_several = len({target for _, target in edges}) > 1
        for source, target in edges:
            if any(each is not source for each in cfg.predecessors[target]):
                continue
            if has_several and source not in ordinary:
                found[target] = cycle
            elif _looks_like_a_break(fn, cycle, target, has_several=has_several):
                alone[target] = cycle
    for block, parent in cfg.immediate_dominators.items():
        if parent in found:
            found.setdefault(block, found[parent])
    return found | alone


def _looks_like_a_break(
    fn: FunctionFacts, cycle: Cycle, block: Block, *, has_several: bool
) -> bool:
    cfg, cycles, found = fn.function.cfg, fn.function.cycles, operations(fn)
    if len(cfg.successors[block]) == 1:
        # It goes on to meet the other exits, or stands apart from what follows for no other reason.
        is_join = len(cfg.predecessors[cfg.successors[block][0]]) > 1
        if is_join == has_several:
            return True
    # A waterfall loop: it works on what the threads of one iteration have agreed on.
    return any(
        (source := found.of.get(operand.value)) and cycles.contains(cycle, source.block)
        for operation in found.in_block.get(block, ())
        for operand in operation.call.operands
    )
