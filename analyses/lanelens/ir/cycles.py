"""LLVM's cycles (its document "Cycle Terminology"), irreducible ones included.

A depth-first search that takes the last successor first fixes the headers. A block heads a cycle
if an edge returns to it from its own subtree; the cycle is what reaches that edge within the
subtree. Trying headers from the deepest up finds inner cycles first, and an outer one then steps
over each of them whole, so the work stays linear however deep the nest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lanelens.ir.cfg import ControlFlow, depth_first
from lanelens.ir.instructions import Block


@dataclass(eq=False, slots=True, repr=False)
class Cycle:
    header: Block
    entries: list[Block]
    """The header first."""
    own_blocks: list[Block]
    """Those in no child cycle."""
    children: list["Cycle"] = field(default_factory=list)
    parent: "Cycle | None" = None
    depth: int = 1

    def __repr__(self) -> str:
        return f"<cycle {self.header.name}>"

    @property
    def is_reducible(self) -> bool:
        return len(self.entries) == 1

    def blocks(self) -> list[Block]:
        """With those of nested cycles, in text order."""
        nested = depth_first([self], lambda cycle: cycle.children)
        members = [block for cycle in nested for block in cycle.own_blocks]
        return sorted(members, key=lambda block: block.index)


class CycleInfo:
    def __init__(self, cfg: ControlFlow) -> None:
        self._predecessors = cfg.predecessors
        self._subtrees = depth_first(cfg.blocks[:1], lambda block: reversed(cfg.successors[block]))
        self._innermost: dict[Block, Cycle] = {}
        self._merged_into: dict[Cycle, Cycle] = {}
        deepest_first = sorted(self._subtrees, key=lambda block: -self._subtrees[block].start)
        found = [cycle for block in deepest_first if (cycle := self._cycle_headed_by(block))]
        found.sort(key=lambda cycle: cycle.header.index)
        for cycle in found:
            if cycle.parent:
                cycle.parent.children.append(cycle)
        self.top_level = [cycle for cycle in found if cycle.parent is None]
        self._nested = depth_first(self.top_level, lambda cycle: cycle.children)
        for cycle in self:
            cycle.depth = cycle.parent.depth + 1 if cycle.parent else 1

    def __iter__(self) -> Iterator[Cycle]:
        """Every cycle, each before its children."""
        return iter(sorted(self._nested, key=lambda cycle: self._nested[cycle].start))

    @property
    def search_order(self) -> list[Block]:
        """The reachable blocks in an order in which only edges to a header go backwards."""
        return list(reversed(self._subtrees))

    def innermost(self, block: Block) -> Cycle | None:
        return self._innermost.get(block)

    def contains(self, cycle: Cycle, block: Block) -> bool:
        inner = self._innermost.get(block)
        return inner is not None and self._nested[inner].start in self._nested[cycle]

    def _cycle_headed_by(self, header: Block) -> Cycle | None:
        subtree = self._subtrees[header]
        pending, _ = self._edges_into(header, subtree)
        if not pending:
            return None
        cycle = self._innermost[header] = Cycle(header, [header], [header])
        while pending:
            block = pending.pop()
            if block not in self._innermost:
                self._innermost[block] = cycle
                cycle.own_blocks.append(block)
                frontier = [block]
            elif (inner := self._outermost(self._innermost[block])) is not cycle:
                inner.parent = self._merged_into[inner] = cycle
                frontier = inner.entries
            else:
                continue
            for member in frontier:
                inside, is_entry = self._edges_into(member, subtree)
                pending += inside
                if is_entry:
                    cycle.entries.append(member)
        return cycle

    def _edges_into(self, block: Block, subtree: range) -> tuple[list[Block], bool]:
        """The predecessors within `subtree`, and whether a reachable one lies outside it."""
        reachable = [each for each in self._predecessors[block] if each in self._subtrees]
        inside = [each for each in reachable if self._subtrees[each].start in subtree]
        return inside, len(inside) < len(reachable)

    def _outermost(self, cycle: Cycle) -> Cycle:
        path = []
        while cycle in self._merged_into:
            path.append(cycle)
            cycle = self._merged_into[cycle]
        self._merged_into.update(dict.fromkeys(path, cycle))
        return cycle
