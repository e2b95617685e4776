"""The control-flow graph and its dominator tree."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from lanelens.ir.instructions import INVALID, Block, Instruction

Node = TypeVar("Node")


def depth_first(
    roots: Iterable[Node], children: Callable[[Node], Iterable[Node]]
) -> dict[Node, range]:
    """Each reachable node, in post-order, with the pre-order numbers of its subtree."""
    entered: dict[Node, int] = {}
    subtrees: dict[Node, range] = {}
    path: list[Node] = []
    pending = [iter(roots)]
    while pending:
        for node in pending[-1]:
            if node not in entered:
                entered[node] = len(entered)
                path.append(node)
                pending.append(iter(children(node)))
                break
        else:
            pending.pop()
            if path:
                node = path.pop()
                subtrees[node] = range(entered[node], len(entered))
    return subtrees


def dominator_tree(root: Node, successors: Callable[[Node], Iterable[Node]]) -> dict[Node, Node]:
    """The immediate dominator of each node that `root` reaches, by Lengauer and Tarjan's method.

    A node comes after its dominator. networkx would take seconds where thousands of blocks branch
    to one.
    """
    subtrees = depth_first([root], successors)
    nodes = sorted(subtrees, key=lambda node: subtrees[node].start)
    sources: list[list[int]] = [[] for _ in nodes]
    for number, node in enumerate(nodes):
        for successor in successors(node):
            sources[subtrees[successor].start].append(number)
    # The search reached a node from the last of its predecessors to be entered before it.
    parent = [max((s for s in each if s < n), default=0) for n, each in enumerate(sources)]
    ancestor, semi, best = parent.copy(), list(range(len(nodes))), list(range(len(nodes)))
    dominator, waiting = parent.copy(), [list[int]() for _ in nodes]

    def least_semi(start: int, linked: int) -> int:
        """On the tree path up from `start`, among the nodes numbered above `linked`."""
        path, at = [], start
        while at > linked and ancestor[at] > linked:
            path.append(at)
            at = ancestor[at]
        for each in reversed(path):
            above = ancestor[each]
            if semi[best[above]] < semi[best[each]]:
                best[each] = best[above]
            ancestor[each] = ancestor[above]
        return best[start]

    for number in reversed(range(len(nodes))):
        for each in waiting[number]:
            least = least_semi(each, number)
            dominator[each] = least if semi[least] < semi[each] else number
        if number:
            semi[number] = min(semi[least_semi(each, number)] for each in sources[number])
            waiting[semi[number]].append(number)
    for number in range(1, len(nodes)):
        if dominator[number] != semi[number]:
            dominator[number] = dominator[dominator[number]]
    return {nodes[number]: nodes[dominator[number]] for number in range(1, len(nodes))}


class ControlFlow:
    """Edges are in LLVM's order, and an edge that is written twice is listed twice."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.successors: dict[Block, list[Block]] = {block: [] for block in blocks}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
        self.is_complete = bool(blocks)
        """False while half-typed text may hide an edge or a block."""
        for block in blocks:
            terminator = block.terminator
            if terminator is None or (not block.name and block.instructions[0].opcode == INVALID):
                self.is_complete = False
            for target in terminator.targets if terminator else ():
                if isinstance(target.value, Block):
                    self.successors[block].append(target.value)
                    self.predecessors[target.value].append(block)
                else:
                    self.is_complete = False

    @classmethod
    def of_edges(cls, successors: Mapping[Block, Sequence[Block]]) -> "ControlFlow":
        """For a graph that no text spells, whose blocks are empty. The first is the entry."""
        graph = cls(list(successors))
        graph.is_complete = True
        for block, targets in successors.items():
            graph.successors[block] += targets
            for target in targets:
                graph.predecessors[target].append(block)
        return graph

    @cached_property
    def reverse_post_order(self) -> list[Block]:
        """The reachable blocks, as LLVM's `ReversePostOrderTraversal` gives them."""
        return list(reversed(depth_first(self.blocks[:1], self.successors.__getitem__)))

    @cached_property
    def reachable(self) -> frozenset[Block]:
        return frozenset(self.reverse_post_order)

    @cached_property
    def immediate_dominators(self) -> Mapping[Block, Block]:
        """In reverse post-order, without the entry block and unreachable ones."""
        if not self.blocks:
            return {}
        parents = dominator_tree(self.blocks[0], self.successors.__getitem__)
        return {block: parents[block] for block in self.reverse_post_order[1:]}

    @cached_property
    def _dominated(self) -> dict[Block, range]:
        children: dict[Block, list[Block]] = {block: [] for block in self.reverse_post_order}
        for block, parent in self.immediate_dominators.items():
            children[parent].append(block)
        return depth_first(self.blocks[:1], children.__getitem__)

    def dominates(self, above: Block, below: Block) -> bool:
        """As in LLVM, a block dominates itself, and every block dominates an unreachable one."""
        subtrees = self._dominated
        if below not in subtrees:
            return True
        return above in subtrees and subtrees[below].start in subtrees[above]

    def precedes(self, first: Instruction, second: Instruction) -> bool:
        """Whether every path to `second` has run `first`."""
        if first.block is second.block:
            return first.index < second.index
        return self.dominates(first.block, second.block)
