"""Control dependence: which branches decide whether a block runs."""

from collections import deque
from collections.abc import Iterable

from lanelens.ir.cfg import depth_first, dominator_tree
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block


def controlled_by(function: Function, branches: Iterable[Block]) -> dict[Block, Block]:
    """Each block that depends on one of `branches`, directly or not, with the nearest of them.

    A path that ends in `unreachable` is left out, so that an assertion controls nothing.
    """
    successors = _towards_exit(function)
    predecessors: dict[Block | None, list[Block | None]] = {None: []}
    for block, targets in successors.items():
        for target in targets:
            predecessors.setdefault(target, []).append(block)
    after = dominator_tree(None, lambda block: predecessors.get(block, ()))
    depth: dict[Block | None, int] = {None: 0}
    for child, parent in after.items():
        depth[child] = depth[parent] + 1
    owners: dict[Block, Block] = {}
    skip: dict[Block, Block | None] = {}
    """For a block that has an owner, a later post-dominator that may have none."""
    pending = deque((each, each) for each in branches if each in after)
    while pending:
        branch, owner = pending.popleft()
        for target in successors[branch]:
            at, passed = target, []
            while at and at in after and depth[at] >= depth[branch]:
                if at not in owners:
                    owners[at], skip[at] = owner, after[at]
                    pending.append((at, owner))
                passed.append(at)
                at = skip[at]
            skip.update(dict.fromkeys(passed, at))
    return owners


def _towards_exit(function: Function) -> dict[Block, list[Block | None]]:
    """Edges, with None for the exit. In a loop that never ends, each iteration is a whole run."""
    cfg, cycles = function.cfg, function.cycles
    returns = [
        block
        for block in cfg.reverse_post_order
        if not cfg.successors[block] and block.instructions[-1].opcode != "unreachable"
    ]
    can_return = depth_first(returns, cfg.predecessors.__getitem__)
    endless = {each.header: each for each in cycles.top_level if each.header not in can_return}
    edges: dict[Block, list[Block | None]] = {
        block: [
            None if each in endless and cycles.contains(endless[each], block) else each
            for each in cfg.successors[block]
        ]
        for block in cfg.reverse_post_order
    }
    return edges | {block: [None] for block in returns}
