"""The values of a run. A plain `int` is the bits of an integer or a floating-point number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from lanelens.ir.types import Type
from lanelens.lanes.graph.formula import number
from lanelens.lanes.graph.nodes import Node
from lanelens.semantics.formats import format_of


class Special(Enum):
    POISON = "poison"
    NONDETERMINISTIC = "some value"
    """One of several that LLVM allows, none of them poison."""
    MAYBE_POISON = "some value or poison"


POISON, NONDETERMINISTIC, MAYBE_POISON = (
    Special.POISON,
    Special.NONDETERMINISTIC,
    Special.MAYBE_POISON,
)


class KnownFPClass(int):
    """A NaN from arithmetic, or a zero under `nsz`: its class is known, but not its bits."""


class Rough(KnownFPClass):
    """A finite number that fast-math, or a maths library, lets differ in its last bits."""

    error: float


MARGIN = 16
"""How many times their errors two numbers must be apart to count as different."""


@dataclass(eq=False, slots=True)
class Object:
    """An allocation. Offsets count from the first pointer into it, and may be negative."""

    name: str
    ordinal: int
    low: int = 0
    high: int = 0
    can_grow: bool = True
    starts_at_zero: bool = False
    """As a global does, even one whose size is not known."""
    residue: int = 0
    modulus: int = 1
    """What is settled of the address at offset 0."""
    address: int | None = None
    is_local: bool = False
    """It dies when the function returns."""
    is_private: bool = False
    """No call and no other pointer reaches it."""
    is_constant: bool = False
    is_dead: bool = False
    """It is outside its lifetime."""
    is_unknown: bool = False
    """Its definition is missing, so that no access to it can be called invalid."""
    initial: dict[int, "Cells"] = field(default_factory=dict)
    """What it holds at first, and after each call that overwrote it."""


class Pointer(NamedTuple):
    object: Object | None
    offset: int
    via: tuple[int, ...] = ()
    """The parameters that it is based on, numbered through all the calls of a run."""


Value = int | Pointer | Special
NULL = Pointer(None, 0)


Touch = tuple[Node, Pointer, int, int, bool, int]
"""An access: its node and pointer, its first byte and size, whether it writes, and its time."""


class Cell(NamedTuple):
    """A value in memory."""

    value: Value
    type: Type
    start: int
    size: int
    store: Node | None = None
    time: int = 0
    """The visit of a block in which it was stored."""


class Cells:
    """Some bytes of an object. Every `grain`-th has an entry, so an array has one per element."""

    __slots__ = ("entries", "grain")

    def __init__(self) -> None:
        self.entries: dict[int, Cell] = {}
        self.grain = 0

    def __iter__(self) -> Iterator[Cell]:
        """Each cell that is at least partly there, by address."""
        return iter(dict.fromkeys(self.entries[at] for at in sorted(self.entries)))

    def copy(self) -> "Cells":
        other = Cells()
        other.entries, other.grain = dict(self.entries), self.grain
        return other

    def at(self, byte: int) -> Cell | None:
        return self.entries.get(byte - byte % self.grain) if self.grain else None

    def put(self, cell: Cell) -> None:
        start, size, old = cell.start, cell.size, self.grain
        self.grain = grain = math.gcd(old, start, size)
        if grain < old:
            self.entries = {
                at + step: each
                for at, each in self.entries.items()
                for step in range(0, old, grain)
            }
        for at in range(start, start + size, grain):
            self.entries[at] = cell


class Fault(Enum):
    """What is wrong where a run is UB."""

    VALUE = auto()
    BOUNDS = auto()
    ALIGNMENT = auto()
    PROMISE = auto()
    """An attribute or metadata is untrue."""


class UBError(Exception):
    def __init__(self, node: Node, what: str, fault: Fault = Fault.VALUE) -> None:
        super().__init__(what)
        self.node, self.what, self.fault = node, what, fault


class InconclusiveError(Exception):
    """The run went beyond what is modelled."""

    call = ""
    """Says which call could not be run, if that is the cause."""


class TooLongError(InconclusiveError):
    pass


def require_definite(node: Node, value: Value, what: str) -> None:
    if value is POISON:
        raise UBError(node, what)
    if isinstance(value, Special):
        raise InconclusiveError


def differs(src: Value, tgt: Value, of: Type) -> bool:
    """Whether `tgt` certainly fails to refine `src`."""
    if src is POISON or src is MAYBE_POISON:
        return False
    if tgt is POISON:
        return True
    if isinstance(src, Special) or isinstance(tgt, Special):
        return False
    if isinstance(src, Pointer) and isinstance(tgt, Pointer):
        are_local = all(each.object and each.object.is_local for each in (src, tgt))
        return not are_local and src[:2] != tgt[:2]  # Each run has allocas of its own.
    if isinstance(src, Pointer) or isinstance(tgt, Pointer):
        return False
    format_ = format_of(of)
    is_vague = isinstance(src, KnownFPClass) or isinstance(tgt, KnownFPClass)
    if format_ and is_vague and isinstance(src, int) and isinstance(tgt, int):
        both_nan = format_.is_nan(src) and format_.is_nan(tgt)
        a, b = format_.decode(src), format_.decode(tgt)
        error = sum(each.error for each in (src, tgt) if isinstance(each, Rough))
        if error and not math.isfinite(a - b):  # A number near the end of the range may overflow.
            size = min((abs(each) for each in (a, b) if math.isfinite(each)), default=math.inf)
            return size + MARGIN * error < format_.decode(format_.infinity - 1) / 2
        if error:
            return abs(a - b) > MARGIN * error
        return not both_nan and a != b
    return src != tgt


def shown(value: Value, of: Type) -> str:
    if isinstance(value, Special):
        return value.value
    if isinstance(value, Pointer):
        name = value.object.name if value.object else "null"
        return f"{name}{value.offset:+}" if value.offset else name
    return number(value, of)
