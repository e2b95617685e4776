"""Normal forms for operations that are associative and commutative.

A form counts how often each leaf occurs. Leaves of one count share a bit set, so that joining two
long sums takes a few integer operations.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

Counts = tuple[tuple[int, int], ...]
"""Each count, in order, with the set of leaves that have it."""


class Form(NamedTuple):
    family: Hashable
    counts: Counts
    constant: Any = None

    @property
    def leaves(self) -> int:
        return sum(leaves for _, leaves in self.counts)


def joined(left: Counts, right: Counts, modulus: int = 0) -> Counts:
    """Adds the counts of each leaf."""
    if not left or not right:
        return left or right
    total: dict[int, int] = {}
    common = sum(leaves for _, leaves in left) & sum(leaves for _, leaves in right)
    for count, leaves in (*left, *right):
        total[count] = total.get(count, 0) | (leaves & ~common if common else leaves)
    for first, these in left if common else ():
        for second, those in right if these & common else ():
            count = (first + second) % modulus if modulus else first + second
            total[count] = total.get(count, 0) | these & those
    return tuple(sorted(each for each in total.items() if all(each)))


def scaled(counts: Counts, factor: int, modulus: int = 0) -> Counts:
    total: dict[int, int] = {}
    for count, leaves in counts:
        product = count * factor % modulus if modulus else count * factor
        total[product] = total.get(product, 0) | leaves
    return tuple(sorted(each for each in total.items() if all(each)))


def shared(left: Counts, right: Counts) -> Counts:
    """The leaves that have one count in both."""
    others = dict(right)
    found = ((count, leaves & others.get(count, 0)) for count, leaves in left)
    return tuple(each for each in found if each[1])
