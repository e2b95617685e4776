"""Chooses a token for a call, and brings it into cycles through their hearts."""

from collections.abc import Sequence
from itertools import islice

from lanelens.convergence.fixes.rewrite import DeclinedError, Rewrite
from lanelens.convergence.operations import Operation, Role, operations
from lanelens.convergence.regions import regions
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle

_MAX_CHOICES = 4


def irreducible(cycle: Cycle) -> DeclinedError:
    return DeclinedError(
        f"the cycle at {cycle.header.name} is also entered at {cycle.entries[1].name}, so it can "
        "have no heart; make it reducible first ('opt -passes=fix-irreducible')"
    )


def cycle_left(fn: FunctionFacts, token: Operation, use: Operation) -> Cycle | None:
    """The cycle that defines `token`, if `use` comes after it."""
    cycle = fn.function.cycles.innermost(token.block)
    return cycle if cycle and not fn.function.cycles.contains(cycle, use.block) else None


def choices(fn: FunctionFacts, use: Operation) -> list[Operation]:
    """The tokens that a call could take, the likeliest first.

    The innermost open token closes no region. One from a loop that has been left comes later,
    since it keeps threads apart by iteration. One that a heart stands for adds nothing.
    """
    flow, found = regions(fn), []
    for token in islice(flow.open_before(use), 4 * _MAX_CHOICES):
        entered = flow.cycles_entered(token, use.block)
        if not any(flow.hearts.get(cycle) in found for cycle in entered):
            found.append(token)
    found.sort(key=lambda token: cycle_left(fn, token, use) is not None)
    return found[:_MAX_CHOICES]


class Wiring(Rewrite):
    def __init__(self, fn: FunctionFacts) -> None:
        super().__init__(fn)
        self.new_hearts: dict[Cycle, str] = {}
        self._root = ""

    def root(self, role: Role) -> str:
        """A token at the very start of the function: its entry token, or a new one of `role`."""
        if not self._root:
            first = self._fn.function.blocks[0]
            found = operations(self._fn)
            entry = next((each for each in found.all if each.role is Role.ENTRY), None)
            if entry and (entry.block is not first or found.all[0] is not entry):
                self.move_to_top(entry, first)
            self._root = self.name_of(entry) if entry else self.define(role, self.top_of(first))
        return self._root

    def carry(self, token: str, entered: Sequence[Cycle], use: Operation) -> str:
        """What `token` becomes within the cycles `entered`, given from the innermost out."""
        for cycle in reversed(entered):
            if not cycle.is_reducible:
                raise irreducible(cycle)
            if cycle not in self.new_hearts:
                in_header = operations(self._fn).in_block.get(cycle.header, [])
                heart = next((each for each in in_header if each.role is Role.LOOP), None)
                if heart is use:
                    break
                if heart:
                    if heart is not in_header[0]:
                        self.move_to_top(heart, cycle.header)
                    token = self.name_of(heart)
                    continue
                self.new_hearts[cycle] = self.define(Role.LOOP, self.top_of(cycle.header), token)
            token = self.new_hearts[cycle]
        return token

    def attach(self, use: Operation, token: Operation) -> str:
        entered = regions(self._fn).cycles_entered(token, use.block)
        name = self.carry(token.call.name, entered, use)
        self.set_token(use, name)
        return name

    def attach_root(self, use: Operation, role: Role, left: Cycle | None = None) -> str:
        """With `left`, a call in a break block takes the heart of the cycle that it has left."""
        cycles = self._fn.function.cycles
        entered, cycle = [], cycles.innermost(use.block)
        if left and (cycle is None or cycles.contains(cycle, left.header)):
            cycle = left
        while cycle:
            entered.append(cycle)
            cycle = None if cycle in self.new_hearts else cycle.parent
        name = self.carry(self.root(role), entered, use)
        self.set_token(use, name)
        return name
