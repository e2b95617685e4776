"""The arguments and the memory that a run starts with. They are made up as they are read."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from zlib import crc32

from lanelens.convergence.threads.kernel import Node, Op
from lanelens.convergence.threads.meanings import Id
from lanelens.convergence.threads.origins import Origins, opcode
from lanelens.ir.types import IntType, Type
from lanelens.semantics.formats import format_of
from lanelens.semantics.operations import signed

_COUNTS = (5, 77, 300)
"""Every integer argument in the first runs: short of a warp, of a workgroup, and past it."""
_INTEGERS = (0, 1, 2, 3, 5, 32, 77)
_REALS = (0.0, 1.0, -1.0, 0.5, 3.0, 100.0)
_LARGEST_HINT = 1 << 20
_LARGEST_PLACE = 1 << 30
_MOST_PLACES = 2


@dataclass(slots=True)
class Hints:
    """The constants that the code compares each argument with, by index, and anything else."""

    integers: dict[int | None, list[int]] = field(default_factory=dict)
    reals: list[float] = field(default_factory=list)
    places: dict[int, bool] = field(default_factory=dict)
    """Those for a place in the grid, and whether that counts workgroups rather than threads."""

    def learn(self, nodes: Iterable[Node], origins: Origins) -> None:
        for node in nodes:
            if node.op is Op.BRANCH and node.instruction and node.instruction.opcode == "switch":
                self._note(origins.of(node.operands[0]), node.operands[0].type, node.detail)
            elif opcode(node) in ("icmp", "fcmp", "and"):
                for value, constant in (node.operands, node.operands[::-1]):
                    if (number := origins.number(constant)) is not None:
                        self._note(origins.of(value), constant.type, [number])
                        if opcode(node) == "icmp" and 0 < number < _LARGEST_PLACE:
                            self._note_place(value, number, origins)

    def _note_place(self, value: Node, number: int, origins: Origins) -> None:
        if len(self.places) < _MOST_PLACES and origins.is_place(value):
            self.places[number] = origins.axis(value, Id.GROUP) is not None

    def _note(self, value: Node, of: Type, constants: Iterable[int]) -> None:
        for bits in constants:
            if encoding := format_of(of):
                real = encoding.decode(bits)
                self.reals += [real, 2 * abs(real) + 1]
            elif isinstance(of, IntType) and value.op is not Op.QUERY:
                number = signed(bits, of.bits)
                index = value.detail.index if value.op is Op.ARGUMENT else None
                if abs(number) < _LARGEST_HINT:
                    near = [number, number, number + 1, *([-1] * (number == 0))]
                    self.integers.setdefault(index, []).extend(near)


class Inputs:
    def __init__(self, trial: int, hints: Hints) -> None:
        self.trial, self._hints = trial, hints
        self.were_read = False

    def pick(self, key: Hashable, choices: Sequence[int]) -> int:
        self.were_read = True
        # Multiplying undoes the CRC's linearity, which would tie one input to another.
        mixed = crc32(repr((key, self.trial)).encode()) * 0x9E3779B1 >> 16
        return choices[mixed % len(choices)]

    def argument(self, index: int, of: Type, thread: int | None = None) -> int | None:
        if isinstance(of, IntType) and thread is None and self.trial < len(_COUNTS) and of.bits > 8:
            self.were_read = True
            return _COUNTS[self.trial]
        own = self._hints.integers.get(index)
        if own and isinstance(of, IntType) and self.pick((index, thread, "hint"), (0, 1, 1)):
            return self.pick((index, thread), own) % (1 << of.bits)
        return self.value((index, thread), of)

    def value(self, key: Hashable, of: Type) -> int | None:
        if encoding := format_of(of):
            reals = [*_REALS, *self._hints.reals]
            return encoding.encode(reals[self.pick(key, range(len(reals)))])
        if not isinstance(of, IntType):
            return None
        # A byte is often a `bool`, which may hold nothing else.
        pool = (0, 1) if of.bits <= 8 and self.trial % 2 == 0 else _INTEGERS
        hinted = self._hints.integers.get(None) if self.trial else None
        is_hinted = hinted and self.pick((key, "hint"), (0, 1))
        return self.pick(key, hinted if hinted and is_hinted else pool) % (1 << of.bits)
