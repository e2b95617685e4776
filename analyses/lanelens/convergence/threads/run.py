"""What happened in one run: who met where, and who parted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.convergence.threads.kernel import Kernel, Node, Segment
from lanelens.convergence.threads.launch import Launch
from lanelens.convergence.threads.meanings import Id, Sync
from lanelens.convergence.threads.values import Held, Threads
from lanelens.ir.types import Type


@dataclass(eq=False, slots=True)
class Meeting:
    """One execution of a convergent call. Its threads may belong to several teams."""

    node: Node
    sync: Sync
    threads: Threads
    operands: Mapping[str, Held]
    turns: int
    """How many of the run's turns came before."""
    is_certain: bool
    """False once the run has guessed at a branch, or passed over convergent calls."""


class Turn(NamedTuple):
    segment: Segment
    ways: Mapping[Segment, Threads]


@dataclass(eq=False, slots=True)
class Run:
    kernel: Kernel
    launch: Launch
    meetings: list[Meeting] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    exited: Threads = 0
    is_certain: bool = True
    work: int = 0
    arguments: dict[Node, Held] = field(default_factory=dict)
    memory: dict[int, tuple[Type, int | None]] = field(default_factory=dict)
    """The inputs that were read."""
    asked: set[tuple[Id, int]] = field(default_factory=set)
    varied: set[Node] = field(default_factory=set)
    """The nodes that gave threads different values."""

    @property
    def everyone(self) -> Threads:
        return (1 << self.launch.threads) - 1

    @property
    def is_finished(self) -> bool:
        return self.exited == self.everyone

    def parting(self, meeting: Meeting, first: int, second: int) -> Turn | None:
        """The last branch before a meeting at which two threads went different ways."""
        both = 1 << first | 1 << second
        for index in reversed(range(meeting.turns)):
            turn = self.turns[index]
            if sum(bool(who & both) for who in turn.ways.values()) == 2:
                return turn
        return None
