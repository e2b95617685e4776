"""What an SSA value or a run of bytes is known to hold. `None` stands for unknown."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from lanelens.amx.flow.integers import Integer, Number
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.ir.instructions import Instruction
from lanelens.ir.values import Operand


@dataclass(slots=True, eq=False)
class Frame:
    """A function, as reached by one chain of calls from the one being analysed."""

    fn: FunctionFacts
    caller: "Site | None" = None


class Site(NamedTuple):
    frame: Frame
    instruction: Instruction

    def note(self, message: str = "") -> Note:
        return self.frame.fn.note(self.instruction.span, message)

    def chain(self) -> list["Site"]:
        """The calls that lead here, outermost first, and then this."""
        sites = [self]
        while caller := sites[-1].frame.caller:
            sites.append(caller)
        return sites[::-1]


def in_order(sites: Iterable[Site]) -> list[Site]:
    return sorted(sites, key=lambda site: [each.instruction.index for each in site.chain()])


class Storage(Enum):
    STACK = auto()
    GLOBAL = auto()
    CONSTANT = auto()
    FOREIGN = auto()
    """Whatever an unknown pointer points to: perhaps a global, or a stack object that escaped."""


@dataclass(slots=True, eq=False)
class Region:
    name: str
    storage: Storage
    size: int | None = None
    place: Note | None = None
    initializer: Operand | None = None
    """Only of a constant."""
    is_buffer: bool = False
    """An array too large to be worth following through a loop."""
    holds: set["Region"] = field(default_factory=set)
    """Every stack object whose address was ever stored here."""

    def notes(self, message: str) -> list[Note]:
        return [replace(self.place, message=message)] if self.place else []


@dataclass(slots=True)
class Pointer:
    region: Region
    offset: int | None


class Field(NamedTuple):
    value: Integer | None = None
    written: Note | None = None
    """The store, initializer or operand that gave it."""

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    @property
    def number(self) -> int | None:
        return self.value.value if isinstance(self.value, Number) else None


class Shape(NamedTuple):
    rows: Field = Field()
    colsb: Field = Field()

    def __str__(self) -> str:
        sizes = (f"({each})" if set(str(each)) & set("+-*/&|^") else str(each) for each in self)
        return "×".join(sizes)

    @property
    def is_unknown(self) -> bool:
        return self.rows.value is None and self.colsb.value is None

    @property
    def is_unused(self) -> bool:
        return self.rows.number == self.colsb.number == 0

    def filled_from(self, other: "Shape") -> "Shape":
        return Shape(*(b if a.value is None else a for a, b in zip(self, other, strict=True)))


@dataclass(slots=True)
class Tile:
    """An `x86_amx` value, or a vector that is a cast of one."""

    shape: Shape
    writers: frozenset[Site]
    """The instructions whose result this may be."""
    definition: Site = field(compare=False)
    born: int = field(compare=False)
    """When it was defined, on the clock of `Step.time`."""
    vector: Site | None = field(default=None, compare=False)
    """The cast that made it from a vector that was no tile."""


@dataclass(slots=True)
class Saved:
    """Tile data that went through memory or a call. It may be read back under any shape."""

    writers: frozenset[Site]


@dataclass(slots=True)
class Fill:
    byte: int | None
    """None for stack bytes that were never written."""


class Cell(NamedTuple):
    start: int
    end: int
    content: Integer | Pointer | Saved | Fill
    written: Note | None = None


Cells = tuple[Cell, ...]
"""In order and disjoint. The bytes between them are unknown."""


@dataclass(slots=True)
class Bytes:
    """A vector, array or struct."""

    cells: Cells


Known = Integer | Pointer | Tile | Saved | Bytes


def join_pointers(left: Pointer, right: Pointer) -> Pointer | None:
    if left.region is not right.region:
        return None
    return left if left.offset == right.offset else Pointer(left.region, None)


def join_shapes(left: Shape, right: Shape) -> Shape:
    return Shape(*(a if a.value == b.value else Field() for a, b in zip(left, right, strict=True)))
