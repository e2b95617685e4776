"""The values of a run. A plain `int` is the bits of an integer or a floating-point number."""

import math
from dataclasses import dataclass, field
from enum import Enum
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
    """A finite number that fast-math lets differ in its last bits."""

    error: float


MARGIN = 16
"""How many times their errors two numbers must be apart to count as different."""


@dataclass(eq=False)
class Object:
    """An allocation. Offsets count from the first pointer into it, and may be negative."""

    name: str
    ordinal: int
    low: int = 0
    high: int = 0
    can_grow: bool = True
    residue: int = 0
    modulus: int = 1
    """What the scalar run needs of the address at offset 0, until `address` is chosen."""
    address: int | None = None
    is_local: bool = False
    """It dies when the function returns."""
    is_private: bool = False
    """No call and no other pointer reaches it."""
    is_constant: bool = False
    is_unknown: bool = False
    """Its definition is missing, so that no access to it can be called invalid."""
    initial: dict[int, dict[int, "Cell"]] = field(default_factory=dict)
    """The cell at each byte: at first, and after each call that overwrote the object."""


class Pointer(NamedTuple):
    object: Object | None
    offset: int
    via: int | None = None
    """The `noalias` argument that it is based on."""


Value = int | Pointer | Special


class Cell(NamedTuple):
    """A value in memory. Each of its bytes refers to it."""

    value: Value
    type: Type
    start: int
    size: int
    store: Node | None = None


class UBError(Exception):
    def __init__(self, node: Node, what: str) -> None:
        super().__init__(what)
        self.node, self.what = node, what


class InconclusiveError(Exception):
    """The run went beyond what is modelled, or on for too long."""


def require_definite(node: Node, value: Value, what: str) -> None:
    if value is POISON:
        raise UBError(node, what)
    if isinstance(value, Special):
        raise InconclusiveError


def differs(src: Value, tgt: Value, of: Type) -> bool:
    """Whether `vector` certainly fails to refine `scalar`."""
    if src is POISON or src is MAYBE_POISON:
        return False
    if tgt is POISON:
        return True
    if isinstance(src, Special) or isinstance(tgt, Special):
        return False
    if isinstance(src, Pointer) and isinstance(tgt, Pointer):
        are_local = all(each.object and each.object.is_local for each in (src, tgt))
        return not are_local and src[:2] != tgt[:2]  # Each run has allocas of its own.
    format_ = format_of(of)
    is_vague = isinstance(src, KnownFPClass) or isinstance(tgt, KnownFPClass)
    if format_ and is_vague and isinstance(src, int) and isinstance(tgt, int):
        both_nan = format_.is_nan(src) and format_.is_nan(tgt)
        a, b = format_.decode(src), format_.decode(tgt)
        error = sum(each.error for each in (src, tgt) if isinstance(each, Rough))
        if error:
            return math.isfinite(a - b) and abs(a - b) > MARGIN * error
        return not both_nan and a != b
    return src != tgt


def shown(value: Value, of: Type) -> str:
    if isinstance(value, Special):
        return value.value
    if isinstance(value, Pointer):
        name = value.object.name if value.object else "null"
        return f"{name}{value.offset:+}" if value.offset else name
    return number(value, of)
