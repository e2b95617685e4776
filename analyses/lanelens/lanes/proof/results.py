"""What a proof tells its caller."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.nodes import Node

Given = Mapping[tuple[Hashable, int | None], tuple[int, int | None]]
"""Inputs that the solver suggests. By an argument's index and lane or a global's name, and by the
offset behind it: a width, and the bits or None for poison."""


class Gap(NamedTuple):
    """Something that stops the proof."""

    reason: str
    tgt: Node | None = None
    src: Node | None = None


class LoopPair(NamedTuple):
    """One round of the loop of `tgt` stands for up to `rounds` rounds of that of `src`."""

    src: Block
    tgt: Block
    rounds: int


@dataclass(eq=False)
class Outcome:
    gap: Gap | None = None
    """None for a proof."""
    needed_solver: bool = False
    is_vacuous: bool = False
    """`src` is UB on every input."""
    assumptions: Sequence[str] = ()
    """Beyond what the options grant."""
    loops: Sequence[LoopPair] = ()
    twins: Mapping[Node, Node] = field(default_factory=dict)
    """Each node of `tgt` that has the value of a node of `src`, with the first such node."""
    effects: Mapping[Node, Node] = field(default_factory=dict)
    """The twin of each store, call and return that is proved to have one."""
    suggestions: Sequence[Given] = ()
