"""Sets as integers with a bit for each member, so that union and inclusion cost next to nothing.

Each kind of set is a type of its own to the type checker, and a plain `int` when the code runs.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self, SupportsIndex

if TYPE_CHECKING:

    class _Bits:
        def __init__(self, bits: SupportsIndex) -> None: ...
        def __or__(self, other: Self) -> Self: ...
        def __and__(self, other: Self) -> Self: ...
        def __xor__(self, other: Self) -> Self: ...
        def __invert__(self) -> Self: ...
        def __bool__(self) -> bool: ...
        def __index__(self) -> int: ...
        def bit_count(self) -> int: ...

    class Poison(_Bits):
        """Conditions: a value is poison if any of them holds."""

    class UB(_Bits):
        """Conditions: a run is undefined, or not the one at hand, if any of them holds."""

    class Writes(_Bits):
        """The stores and calls of one region."""

else:
    Poison = UB = Writes = int

NO_POISON, ALWAYS_POISON = Poison(0), Poison(1)
NO_UB, ALWAYS_UB = UB(0), UB(1)
"""The first condition is `true`."""
NO_WRITES = Writes(0)


def each_bit(members: SupportsIndex) -> Iterator[int]:
    """The position of each set bit, from the lowest."""
    digits = bin(members)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield at
        at = digits.find("1", at + 1)
