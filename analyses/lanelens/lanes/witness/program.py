"""A lane graph made ready to run. Each block becomes a list of steps when it is first reached."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from lanelens.ir.instructions import Block
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.build import build
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.lanes.obstacles import flaw_in
from lanelens.lanes.witness.arithmetic import Mode
from lanelens.lanes.witness.shortcuts import Shortcuts, Step
from lanelens.lanes.witness.values import NULL, POISON

if TYPE_CHECKING:
    from lanelens.core.facts import FunctionFacts


@dataclass(eq=False, slots=True)
class Code:
    """One block."""

    block: Block
    steps: list[Step]
    size: int
    numbers: slice
    """Covers those of its nodes."""
    phis: slice
    incoming: dict[Block, Callable[[list[Any]], Any]]
    """Picks the values of the PHIs, for each predecessor."""
    last: Node
    condition: int | None
    """The number of the node that a conditional `br` tests."""
    successors: list["Code | None"]


@dataclass(eq=False)
class Program:
    """What all the runs of one function share."""

    graph: LaneGraph
    mode: Mode = field(default_factory=Mode)
    untraced: frozenset[str] = frozenset()
    """Callees that the other side may do without, such as one that it has replaced."""
    bodies: dict[str, "FunctionFacts"] = field(default_factory=dict)
    """The callees that can be run."""
    callees: dict[str, "Program | None"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._codes: dict[Block, Code] = {}
        self._shortcuts = Shortcuts(self.mode, self.graph.layout)
        self.blank: list[Any] = [None] * len(self.graph.nodes)
        """The values before a run: those of constants."""
        self.opening: list[Node] = []
        for node in self.graph.leaves:
            if node.op is Kind.CONSTANT:
                self.blank[node.number] = (
                    NULL if isinstance(node.type, PointerType) else node.detail
                )
            elif node.op is Kind.POISON:
                self.blank[node.number] = POISON
            else:
                self.opening.append(node)

    def code(self, block: Block) -> Code:
        if block not in self._codes:
            self._codes[block] = self._compiled(block)
        return self._codes[block]

    def callee(self, name: str) -> "Program | None":
        if name not in self.callees:
            self.callees[name] = None
            if fn := self.bodies.get(name):
                graph = build(fn, self.graph.layout, self.graph.vscale)
                if not flaw_in(graph) and not graph.is_truncated:
                    made = Program(graph, self.mode, self.untraced, self.bodies, self.callees)
                    self.callees[name] = made
        return self.callees[name]

    def _compiled(self, block: Block) -> Code:
        nodes = self.graph.blocks[block]
        phis = list(takewhile(lambda each: each.op is Kind.PHI, nodes))
        first, last = nodes[0].number, nodes[-1]
        incoming: dict[Block, Callable[[list[Any]], Any]] = {}
        for before in phis[0].detail if phis else ():
            picked = [each.args[each.detail.index(before)].number for each in phis]
            incoming[before] = (
                itemgetter(*picked) if picked[1:] else itemgetter(slice(picked[0], picked[0] + 1))
            )
        rest = [each for each in phis if each.flags] + nodes[len(phis) :]
        return Code(
            block,
            [self._shortcuts.step(each) for each in rest if each.op is not Kind.BR],
            len(nodes),
            slice(first, last.number + 1),
            slice(first, first + len(phis)),
            incoming,
            last,
            last.args[0].number if last.op is Kind.BR and last.args else None,
            [None] * len(self.graph.fn.function.cfg.successors[block]),
        )
