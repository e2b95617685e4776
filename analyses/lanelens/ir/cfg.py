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

    @cached_property
    def reverse_post_order(self) -> list[Block]:
        """The reachable blocks, as LLVM's `ReversePostOrderTraversal` gives them."""
        return list(reversed(depth_first(self.blocks[:1], self.successors.__getitem__)))

    @cached_property
    def reachable(self) -> frozenset[Block]:
        return frozenset(self.reverse_post_order)

    @cached_property
    def immediate_dominators(self) -> Mapping[Block, Block]:
        """Without the entry block and unreachable ones."""
        if len(self.reverse_post_order) < 2:
            return {}
        import networkx as nx  # noqa: PLC0415 - the import takes longer than most checks.

        graph: nx.DiGraph[Block] = nx.DiGraph()
        graph.add_edges_from(
            (block, successor)
            for block in self.reverse_post_order
            for successor in self.successors[block]
        )
        parents: dict[Block, Block] = nx.immediate_dominators(graph, self.blocks[0])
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
