"""Sets as integers with a bit for each member, so that union and inclusion cost next to nothing.

Each kind of set is a type of its own to the type checker, and a plain `int` when the code runs.
"""

from collections.abc import Iterator
from operator import index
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
_FEW = 16


def each_bit(members: SupportsIndex) -> Iterator[int]:
    """The position of each set bit, from the lowest."""
    left = index(members)
    if left.bit_count() < _FEW:  # Writing out a long number costs more than taking it apart.
        while left:
            lowest = left & -left
            yield lowest.bit_length() - 1
            left ^= lowest
        return
    digits = bin(left)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield at
        at = digits.find("1", at + 1)
