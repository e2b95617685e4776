"""What each node does to the threads' registers and memory. Control flow is in `machine`."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from lanelens.convergence.threads.inputs import Inputs
from lanelens.convergence.threads.kernel import Node, Op, Space
from lanelens.convergence.threads.launch import Launch
from lanelens.convergence.threads.meanings import Id
from lanelens.convergence.threads.memory import ATOMIC, Memory, pointee
from lanelens.convergence.threads.nodes import member_count
from lanelens.convergence.threads.slicing import Slice
from lanelens.convergence.threads.values import (
    Held,
    Scalar,
    Threads,
    blended,
    by_value,
    common,
    element,
    gathered,
    lifted,
    members,
    of_thread,
    scalar,
)
from lanelens.ir.instructions import Call
from lanelens.ir.types import I8, I32, IntType, PointerType, Type, member_type, struct_body
from lanelens.ir.values import Argument
from lanelens.semantics.operations import signed

_LONGEST_COPY = 512
_THREADS_PER_STEP = 8
"""An operation on so many threads' own values takes about as long as one on a uniform value."""


class Registers:
    def __init__(self, part: Slice, launch: Launch, inputs: Inputs, *, is_open: bool) -> None:
        """With `is_open`, callers and unknown callees may give each thread its own values."""
        self.kernel, self.pointers = part.kernel, part.pointers
        self.launch, self.count, self.inputs = launch, launch.threads, inputs
        self.memory = Memory(self.kernel, launch, inputs, self.pointers.untracked)
        self.values: dict[Node, Held] = {}
        self.varied: set[Node] = set()
        self.work = 0
        self._is_open = is_open
        self._calls: dict[tuple[str | None, int], int] = {}

    def read(self, node: Node) -> Held:
        if node.op is Op.CONSTANT:
            return node.detail  # type: ignore[no-any-return]
        if node.op is Op.ARGUMENT and node not in self.values:
            self.values[node] = self._argument(node.detail, node.type, node.detail.index)
            if isinstance(self.values[node], tuple):
                self.varied.add(node)
        return self.values.get(node)

    def execute(self, node: Node, threads: Threads) -> Held:
        operands = [self.read(each) for each in node.operands]
        self.work += 1
        if node.op not in (Op.LOAD, Op.STORE) and tuple in map(type, operands):
            self.work += self.count // _THREADS_PER_STEP
        return _HANDLERS[node.op](self, node, operands, threads)

    def forget_written(self, node: Node) -> None:
        for target in self.pointers.written(node):
            self.memory.forget(target)

    def _argument(self, argument: Argument, of: Type, key: int) -> Held:
        is_bound = "range" in argument.attributes or "nofpclass" in argument.attributes
        if is_bound or not (self._is_open or self.kernel.takes_any_arguments):
            return None
        if count := member_count(of):
            return [
                self._argument(argument, member_type(of, n) or of, 1000 * (key + 1) + n)
                for n in range(count)
            ]
        if isinstance(of, PointerType):
            return pointee(self.kernel, key % 1000)
        if self._is_open and not self.kernel.is_entry_point and "inreg" not in argument.attributes:
            return gathered(self.inputs.argument(key, of, thread) for thread in range(self.count))
        return self.inputs.argument(key, of)

    def _query(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        axis = common(operands[0], threads)
        if axis is None:
            return None
        self.memory.asked.add((node.detail, axis))
        return self.launch.answer(node.detail, axis)

    def _lanes_below(self, node: Node, operands: list[Held], _: Threads) -> Held:
        def count(lane: int, mask: int, base: int) -> int:
            return (int(mask << node.detail) % (1 << lane)).bit_count() + base & 0xFFFF_FFFF

        return lifted(count, self.launch.answer(Id.LANE, 0), *map(scalar, operands))

    def _compute(self, node: Node, operands: list[Held], _: Threads) -> Held:
        if not node.type.fixed_lanes:
            return lifted(node.detail, *map(scalar, operands))
        return [
            lifted(node.detail, *(scalar(element(each, lane)) for each in operands))
            for lane in range(member_count(node.type) or 0)
        ]

    def _select(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        condition, first, second = operands
        if isinstance(condition, list):
            lanes = ([element(each, n) for each in operands] for n in range(len(condition)))
            return [self._select(node, each, threads) for each in lanes]
        choices = by_value(condition, threads)
        if len(choices) == 1:
            return first if 1 in choices else second if 0 in choices else None
        chosen = blended(second, first, choices.get(1, 0), self.count)
        return blended(chosen, None, choices[None], self.count) if None in choices else chosen

    def _address(self, node: Node, operands: list[Held], _: Threads) -> Held:
        offset, steps = node.detail
        address = scalar(operands[0])
        for index, (stride, width) in zip(operands[1:], steps, strict=True):
            address = lifted(
                lambda at, n, stride=stride, width=width: at + stride * signed(n, width),
                address,
                scalar(index),
            )
        return lifted(int.__add__, address, offset) if offset else address

    def _extract(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        if node.detail:
            return reduce(element, node.detail, operands[0])
        return self._by_index(operands[1], threads, lambda index: element(operands[0], index))

    def _by_index(self, index: Held, threads: Threads, at: Callable[[int | None], Held]) -> Held:
        """Each thread may name another lane."""
        value: Held = None
        for number, (each, who) in enumerate(by_value(index, threads).items()):
            value = blended(value, at(each), who, self.count) if number else at(each)
            self.work += number and self.count // _THREADS_PER_STEP
        return value

    def _insert(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        def within(whole: Held, of: Type | None, indices: list[int | None]) -> Held:
            if not indices:
                return operands[1]
            index = indices[0]
            if of is None or index is None:
                return None
            return [
                within(element(whole, n), member_type(of, n), indices[1:])
                if n == index
                else element(whole, n)
                for n in range(member_count(of) or 0)
            ]

        if node.detail:
            return within(operands[0], node.type, list(node.detail))
        return self._by_index(operands[2], threads, lambda at: within(operands[0], node.type, [at]))

    def _shuffle(self, node: Node, operands: list[Held], _: Threads) -> Held:
        width = member_count(node.operands[0].type) or 0
        both: Held = [element(each, n) for each in operands[:2] for n in range(width)]
        mask = operands[2]
        return (
            [element(both, of_thread(each, 0)) for each in mask] if isinstance(mask, list) else None
        )

    def _load(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        if isinstance(operands[0], tuple):
            self.work += threads.bit_count()
        value = self.memory.load(scalar(operands[0]), node.type, threads)
        if node.instruction and "!range" in node.instruction.metadata:
            # Only that of a `bool` is kept to; any other range might rule the value out.
            is_own = all(each.layout for each in self.pointers.read(node))
            if not is_own:
                is_flag = node.type == I8
                return lifted(lambda bits: bits if is_flag and bits < 2 else None, scalar(value))
        return value

    def _store(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        if any(each.space is not Space.PRIVATE for each in self.pointers.written(node)):
            self.work += threads.bit_count()
        if not self.memory.store(scalar(operands[1]), node.operands[0].type, operands[0], threads):
            self.forget_written(node)
        return None

    def _atomic(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        of, olds = node.operands[-1].type, list[int | None]([None] * self.count)
        self.work += threads.bit_count()
        for thread in members(threads):
            address, *given = (of_thread(each, thread) for each in operands)
            # The order of the threads is ours to choose, so two functions need not agree on it.
            found = None if self._is_open else self.memory.update(address, of, thread)
            if found is None or address is None:
                self.forget_written(node)
                return None
            target, size, olds[thread] = found
            new = of_thread(lifted(node.detail, olds[thread], *given), 0)
            self.memory.write(target, address, size, new, thread, ATOMIC)
        old = gathered(olds)
        if struct_body(node.type):
            return [old, lifted(lambda a, b: int(a == b), old, scalar(operands[1]))]
        return old

    def _pieces(
        self, node: Node, operands: list[Held], threads: Threads
    ) -> list[tuple[int, Type]] | None:
        """The scalars that a copy or a fill writes, with bytes for the padding between them."""
        size, layout = common(operands[2], threads), self.kernel.layout
        if size is None or size > _LONGEST_COPY:
            return None
        pointers = operands[:2] if node.op is Op.COPY_BYTES else operands[:1]
        typed = (list(self.memory.pieces(scalar(each), size, threads)) for each in pointers)
        found = max(typed, key=len) or [(at, I32) for at in range(0, size - 3, 4)]
        covered = {at + n for at, of in found for n in range(layout.store_size(of) or 0)}
        self.work += len(found)
        return found + [(at, I8) for at in range(size) if at not in covered]

    def _copy_bytes(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        def at(pointer: Held, offset: int) -> Scalar:
            return lifted(int.__add__, scalar(pointer), offset)

        def value(offset: int, of: Type) -> Held:
            if node.op is Op.COPY_BYTES:
                return self.memory.load(at(operands[1], offset), of, threads)
            size = self.kernel.layout.store_size(of) or 0
            return lifted(lambda byte: int.from_bytes([byte % 256] * size), scalar(operands[1]))

        pieces = self._pieces(node, operands, threads)
        values = [(at(operands[0], offset), of, value(offset, of)) for offset, of in pieces or ()]
        if pieces is None or not all(self.memory.store(*each, threads) for each in values):
            self.forget_written(node)
        return None

    def _opaque(self, node: Node, operands: list[Held], threads: Threads) -> Held:
        self.forget_written(node)
        call = node.instruction
        if not (self._is_open and isinstance(call, Call) and isinstance(node.type, IntType)):
            return None
        if not self.kernel.is_arbitrary(node) or None in operands or list in map(type, operands):
            return None
        results: list[int | None] = [None] * self.count
        for thread in members(threads):
            key = call.callee_name, thread
            if node.detail:
                self._calls[key] = self._calls.get(key, 0) + 1
            given = tuple(of_thread(each, thread) for each in operands)
            # Without effects, it is a function of its operands.
            about = (key, self._calls[key]) if node.detail else (call.callee_name, given)
            results[thread] = None if None in given else self.inputs.value(about, node.type)
        self.work += threads.bit_count()
        return gathered(results)


_HANDLERS: dict[Op, Callable[[Registers, Node, Any, Threads], Held]] = {
    Op.QUERY: Registers._query,
    Op.LANES_BELOW: Registers._lanes_below,
    Op.COMPUTE: Registers._compute,
    Op.COPY: lambda _self, _node, operands, _threads: operands[0],
    Op.SELECT: Registers._select,
    Op.ADDRESS: Registers._address,
    Op.EXTRACT: Registers._extract,
    Op.INSERT: Registers._insert,
    Op.SHUFFLE: Registers._shuffle,
    Op.LOAD: Registers._load,
    Op.STORE: Registers._store,
    Op.ATOMIC: Registers._atomic,
    Op.COPY_BYTES: Registers._copy_bytes,
    Op.FILL_BYTES: Registers._copy_bytes,
    Op.OPAQUE: Registers._opaque,
}
