"""Reads a finished run backwards: which value each node had in each round, and from where."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block
from lanelens.lanes.graph.nodes import Kind, Node, Op
from lanelens.lanes.witness.machine import Run
from lanelens.lanes.witness.values import Pointer, Value

MAX_EVENTS = 5000
"""Of one walk."""


class Event(NamedTuple):
    """One evaluation of a node. Arguments and constants have time 0."""

    node: Node
    time: int


class Trace:
    def __init__(self, run: Run) -> None:
        self.run, self.graph = run, run.program.graph
        self.cycles = self.graph.fn.function.cycles
        self._operands: dict[Op, set[tuple[Value | None, ...]]] = {}
        self.times: dict[Block, list[int]] = {}
        for time, (code, _) in enumerate(run.visits, 1):
            self.times.setdefault(code.block, []).append(time)

    def block(self, time: int) -> Block:
        return self.run.visits[max(time, 1) - 1][0].block

    def cycle(self, time: int) -> Cycle | None:
        return self.cycles.innermost(self.block(time)) if time else None

    def at(self, node: Node, time: int) -> Event:
        """Its last evaluation by then."""
        times = self.times.get(node.instruction.block, []) if node.instruction else []
        before = bisect_right(times, time)
        return Event(node, times[before - 1] if before else 0)

    def events(self, node: Node) -> list[Event]:
        times = self.times.get(node.instruction.block, []) if node.instruction else [0]
        return [Event(node, time) for time in times]

    def value(self, event: Event) -> Value | None:
        node, time = event
        if not time:
            return None if node.instruction else self.run.values[node.number]
        code, values = self.run.visits[time - 1]
        value: Value | None = values[node.number - code.numbers.start]
        return value

    def operands(self, event: Event) -> list[Event]:
        if event.node.op is Kind.PHI:
            return [each for each in [self.source(event)] if each]
        return [self.at(each, event.time) for each in event.node.args]

    def source(self, event: Event) -> Event | None:
        """What a PHI picked, or what was stored where a load read."""
        node, time = event
        if node.op is Kind.PHI and time > 1:
            return self.at(node.args[node.detail.index(self.block(time - 1))], time - 1)
        cell = self.run.memory.forwarded.get((node, time))
        if cell is None or cell.store is None or cell.type != node.type:
            return None
        return self.at(cell.store.args[1], cell.time)

    def chosen(self, event: Event) -> Event | None:
        """Like `source`, and also what a `select`, a `freeze` or a copy passed on."""
        node = event.node
        if node.op is Kind.SELECT:
            condition, taken, other = self.operands(event)
            bit = self.value(condition)
            return (taken if bit else other) if isinstance(bit, int) else None
        if node.op is Kind.FREEZE or (node.op is Kind.BITCAST and node.type == node.args[0].type):
            [operand] = self.operands(event)
            return operand if self.value(operand) == self.value(event) else None
        return self.source(event)

    def settled(self, event: Event) -> Event:
        """Where the value was computed, before PHIs and memory carried it."""
        while earlier := self.source(event):
            event = earlier
        return event

    def place(self, event: Event) -> Pointer | None:
        """The first byte of a load or store."""
        pointer = self.value(self.at(event.node.args[0], event.time))
        if not isinstance(pointer, Pointer):
            return None
        return Pointer(pointer.object, pointer.offset + event.node.detail.offset)

    def cone(self, roots: Iterable[Event]) -> Iterator[Event]:
        """All that they were computed from, the nearest first."""
        pending = list(roots)
        seen = set(pending)
        for event in pending:
            yield event
            for each in (*self.operands(event), self.source(event)):
                if each and each not in seen and len(seen) < MAX_EVENTS:
                    seen.add(each)
                    pending.append(each)

    def has_made(self, op: Op, operands: tuple[Value | None, ...]) -> bool:
        if op not in self._operands:
            events = (e for node in self.graph.nodes if node.op is op for e in self.events(node))
            self._operands[op] = {tuple(map(self.value, self.operands(e))) for e in events}
        return operands in self._operands[op]

    def round(self, time: int) -> int:
        """Of the innermost loop, counted from 0 since it was entered."""
        cycle, count = self.cycle(time), -1
        while cycle and time and self.cycles.contains(cycle, block := self.block(time)):
            count += block is cycle.header
            time -= 1
        return max(count, 0)
