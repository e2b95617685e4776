"""Where threads that part at a branch meet again, and which cycles they then leave apart.

Each successor of the branch starts a colour, and colours flow forward. A block that two colours
reach is a join, and starts a colour of its own. Blocks are taken in an order that puts a cycle's
header after its body and before its exits; a colour that reaches the header stands for the threads
that go round again, and passes straight to the exits. This follows Rosemann, Moll and Hack, "An
abstract interpretation for SPMD divergence on reducible control flow graphs", as LLVM does.
"""

from dataclasses import dataclass, field
from heapq import heappop, heappush

from lanelens.ir.cycles import Cycle
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block


@dataclass(slots=True)
class Parting:
    joins: dict[Block, None] = field(default_factory=dict)
    late_exits: dict[Block, None] = field(default_factory=dict)
    """Those that some threads take while others are still in a cycle around the branch."""


class JoinFinder:
    """For one analysis: what it has reported for one branch, it may leave out for the next."""

    def __init__(self, function: Function) -> None:
        self._successors, self._cycles = function.cfg.successors, function.cycles
        self._blocks = _headers_last(function)
        self._rank = {block: rank for rank, block in enumerate(self._blocks)}
        self._exits: dict[Cycle, dict[Block, None]] = {cycle: {} for cycle in function.cycles}
        self._seen: set[tuple[Cycle | None, int, int]] = set()
        self.steps = 0
        for block in self._blocks:
            for successor in self._successors[block]:
                cycle = self._cycles.innermost(block)
                while cycle and not self._cycles.contains(cycle, successor):
                    if successor in self._exits[cycle]:
                        break
                    self._exits[cycle][successor] = None
                    cycle = cycle.parent

    def parting(self, branch: Block) -> Parting:
        found, home = Parting(), self._cycles.innermost(branch)
        colours: dict[Block, Block] = {}
        pending: list[int] = []
        queued: set[Block] = set()

        def paint(block: Block, colour: Block, joins: dict[Block, None]) -> None:
            self.steps += 1
            old = colours.get(block)
            if old is colour:
                return
            if old is not block and block not in queued:
                queued.add(block)
                heappush(pending, self._rank[block])
            colours[block] = block if old else colour
            if old:
                joins[block] = None

        for successor in self._successors[branch]:
            paint(successor, successor, found.joins)
            if home and not self._cycles.contains(home, successor):
                found.late_exits[successor] = None
        tangles = [each for each in _enclosing(home) if not each.is_reducible]
        self.steps += home.depth if home else 0
        while pending:
            block = self._blocks[pending[0]]
            if len(pending) == 1 and not (tangles and self._cycles.contains(tangles[-1], block)):
                break
            # With two colours left, the rest depends on their blocks alone. This keeps a long
            # run of early exits linear.
            are_two = len(pending) == 2 and colours[block] is not colours[self._blocks[pending[1]]]
            if are_two and not tangles:
                if (state := (home, pending[0], pending[1])) in self._seen:
                    break
                self._seen.add(state)
            heappop(pending)
            queued.remove(block)
            cycle = self._cycles.innermost(block)
            if cycle and cycle.header is block and cycle.is_reducible:
                joins = found.late_exits if self._cycles.contains(cycle, branch) else found.joins
                for target in self._exits[cycle]:
                    paint(target, colours[block], joins)
            elif block is not branch:
                for target in self._successors[block]:
                    paint(target, colours[block], found.joins)
        for cycle in tangles:
            again = colours.get(cycle.header)
            found.late_exits |= {e: None for e in self._exits[cycle] if colours.get(e) is not again}
        return found


def _enclosing(cycle: Cycle | None) -> list[Cycle]:
    found = []
    while cycle:
        found.append(cycle)
        cycle = cycle.parent
    return found


def _headers_last(function: Function) -> list[Block]:
    """A topological order in which each cycle is one run of blocks, ending with its header."""
    cycles = function.cycles
    members: dict[Cycle | None, list[Block | Cycle]] = {None: []}
    for block in cycles.search_order:
        cycle = cycles.innermost(block)
        if cycle and cycle.header is block:
            members[cycle] = []
            members[cycle.parent].append(cycle)
        else:
            members[cycle].append(block)
    order, pending = [], members[None][::-1]
    while pending:
        item = pending.pop()
        if isinstance(item, Cycle):
            pending += [item.header, *reversed(members[item])]
        else:
            order.append(item)
    return order
