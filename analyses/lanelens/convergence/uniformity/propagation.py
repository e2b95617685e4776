"""Spreads divergence from its sources, and keeps the first cause of each divergent value.

It spreads through operands, through PHIs where parted threads meet, and to uses after a cycle that
threads leave on different iterations. The search is breadth first, so chains of causes are short.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from lanelens.convergence.uniformity.joins import JoinFinder
from lanelens.ir.cycles import Cycle
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block, Instruction, Phi
from lanelens.ir.values import Constant, Poison, Undef, Value

_MAX_STEPS = 400_000
"""Finding joins is quadratic at worst. This is about half a second of it."""


class Way(Enum):
    SOURCE = auto()
    OPERAND = auto()
    JOIN = auto()
    TEMPORAL = auto()
    IRREDUCIBLE = auto()


class Cause(NamedTuple):
    way: Way
    through: Value | None = None
    """The operand, or the divergent branch."""
    cycle: Cycle | None = None
    text: str = ""
    """What makes a source divergent, or the name of the value that is read after a cycle."""


class Divergence:
    """A terminator counts as divergent if threads may leave it by different edges."""

    def __init__(
        self,
        function: Function,
        sources: Mapping[Value, str],
        is_shielded: Callable[[Instruction], bool],
    ) -> None:
        """Nothing spreads to an instruction for which `is_shielded` holds."""
        self.causes = {value: Cause(Way.SOURCE, text=text) for value, text in sources.items()}
        self.branches: dict[Block, Cause] = {}
        self.late_cycles: dict[Cycle, Instruction] = {}
        """Those that threads leave on different iterations, with a branch that does it."""
        self.by_control: set[Value] = set()
        """What is divergent by a join or an irreducible cycle, whatever its first cause."""
        self.is_complete = True
        """False if it gave up on some branches, so that more may be divergent."""
        self._function, self._is_shielded = function, is_shielded
        self._tangled: set[Cycle] = set()
        self._joined: set[Block] = set()
        self._pending: deque[Value] = deque(sources)
        self._branches: deque[Instruction] = deque()
        while self._pending or self._branches:
            if self._pending:
                value = self._pending.popleft()
                for user, _ in function.uses(value):
                    self._mark(user, Cause(Way.OPERAND, value))
            else:
                self._part_at(self._branches.popleft())

    def chain(self, start: Value, cause: Cause) -> Iterator[tuple[Value, Cause]]:
        """From a divergent value or branch back to a source."""
        yield start, cause
        while (step := cause.through) is not None:
            if cause.way is Way.OPERAND:
                cause = self.causes[step]
            else:
                assert isinstance(step, Instruction)
                cause = self.branches[step.block]
            yield step, cause

    def cycles_left(self, value: Value, block: Block) -> list[Cycle]:
        """Those with a divergent exit that define `value` and lack `block`, innermost first."""
        cycles, left = self._function.cycles, []
        cycle = cycles.innermost(value.block) if isinstance(value, Instruction) else None
        while cycle and not cycles.contains(cycle, block):
            if cycle in self.late_cycles:
                left.append(cycle)
            cycle = cycle.parent
        return left

    @cached_property
    def _finder(self) -> JoinFinder:
        return JoinFinder(self._function)

    def _mark(self, instruction: Instruction, cause: Cause) -> None:
        if instruction.is_terminator and instruction.block not in self.branches:
            self.branches[instruction.block] = cause
            self._branches.append(instruction)
        if (
            instruction.name
            and instruction not in self.causes
            and not self._is_shielded(instruction)
        ):
            self.causes[instruction] = cause
            self._pending.append(instruction)

    def _part_at(self, branch: Instruction) -> None:
        function = self._function
        if len(branch.targets) < 2 or branch.block not in function.cfg.reachable:
            return
        if self._finder.steps > _MAX_STEPS:
            self.is_complete = False
            return
        parting = self._finder.parting(branch.block)
        for join in parting.joins:
            if cycle := self._tangle(branch.block, join):
                self._assume_divergent(cycle, branch)
            elif join not in self._joined:
                self._joined.add(join)
                for phi in join.instructions:
                    if isinstance(phi, Phi) and self._can_differ(phi):
                        self.by_control.add(phi)
                        self._mark(phi, Cause(Way.JOIN, branch))
        for target in parting.late_exits:
            cycle = function.cycles.innermost(branch.block)
            assert cycle
            while cycle.parent and not function.cycles.contains(cycle.parent, target):
                cycle = cycle.parent
            self._leave_late(cycle, branch)

    def _can_differ(self, phi: Phi) -> bool:
        """Undefined values may be taken to equal the others."""
        # Constants compare by identity, so they go by their text.
        distinct = {
            self._function.source(each.span) if isinstance(each.value, Constant) else each.value
            for each in phi.operands
            if each.value is not phi and not isinstance(each.value, Undef | Poison)
        }
        return len(distinct) > 1

    def _tangle(self, branch: Block, join: Block) -> Cycle | None:
        """The irreducible cycle whose iterations fall out of step when threads meet at `join`.

        That is so if they enter it by different ways, or may pass different entries within it.
        """
        cycles, cfg = self._function.cycles, self._function.cfg
        around, entered = cycles.innermost(join), None
        while around and not cycles.contains(around, branch):
            around, entered = around.parent, around

        def is_above(block: Block) -> bool:
            return block is not join and cfg.dominates(block, join)

        if around and not (around.is_reducible or is_above(branch) or is_above(around.header)):
            while around.parent and not is_above(around.parent.header):
                around = around.parent
            return around
        return entered if entered and not entered.is_reducible else None

    def _assume_divergent(self, cycle: Cycle, branch: Instruction) -> None:
        if cycle not in self._tangled:
            self._tangled.add(cycle)
            for block in cycle.blocks():
                self._finder.steps += 1
                for instruction in block.instructions[:-1]:
                    self.by_control.add(instruction)
                    self._mark(instruction, Cause(Way.IRREDUCIBLE, branch, cycle))

    def _leave_late(self, cycle: Cycle, branch: Instruction) -> None:
        if cycle in self.late_cycles:
            return
        self.late_cycles[cycle] = branch
        for block in cycle.blocks():
            self._finder.steps += 1
            for instruction in block.instructions:
                for user, _ in self._function.uses(instruction):
                    if not self._function.cycles.contains(cycle, user.block):
                        self._mark(user, Cause(Way.TEMPORAL, branch, cycle, instruction.name))
