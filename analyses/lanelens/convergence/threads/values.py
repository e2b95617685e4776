"""What the threads hold in one register, and sets of threads as bit masks."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import TypeAlias

Scalar: TypeAlias = int | tuple[int | None, ...] | None
"""The bits that all threads hold, or those of each. None is unknown, or poison."""
Held: TypeAlias = "Scalar | list[Held]"
"""A list has the elements of a vector or an aggregate."""
Threads: TypeAlias = int


@lru_cache(maxsize=512)
def members(threads: Threads) -> tuple[int, ...]:
    return tuple(index for index, bit in enumerate(reversed(bin(threads))) if bit == "1")


def lowest(threads: Threads) -> int:
    return (threads & -threads).bit_length() - 1


def scalar(value: Held) -> Scalar:
    return None if isinstance(value, list) else value


def of_thread(value: Held, thread: int) -> int | None:
    return value[thread] if isinstance(value, tuple) else None if isinstance(value, list) else value


def element(value: Held, index: int | None) -> Held:
    is_there = isinstance(value, list) and index is not None and index < len(value)
    return value[index or 0] if is_there and isinstance(value, list) else None


def gathered(each: Iterable[int | None]) -> Scalar:
    values = tuple(each)
    return values[0] if values.count(values[0]) == len(values) else values


def lifted(function: Callable[..., int | None], *operands: Scalar) -> Scalar:
    """Applies `function` for each thread. What is computed from an unknown is unknown."""
    if None in operands:
        return None
    vectors = [each for each in operands if isinstance(each, tuple)]
    if not vectors:
        return function(*operands)
    columns = [each if isinstance(each, tuple) else repeat(each) for each in operands]
    if any(None in each for each in vectors):
        rows = zip(*columns, strict=False)
        return gathered(None if None in row else function(*row) for row in rows)
    return gathered(map(function, *columns))


def blended(old: Held, new: Held, threads: Threads, count: int) -> Held:
    """`new` for `threads`, and `old` for the rest."""
    if isinstance(old, list) or isinstance(new, list):
        size = max(len(each) for each in (old, new) if isinstance(each, list))
        return [blended(element(old, n), element(new, n), threads, count) for n in range(size)]
    if old == new:
        return old
    values = list(old) if isinstance(old, tuple) else [old] * count
    column: Sequence[int | None] = new if isinstance(new, tuple) else [new] * count
    for thread in members(threads):
        values[thread] = column[thread]
    return gathered(values)


@lru_cache(maxsize=256)
def _holders(values: tuple[int | None, ...]) -> dict[int | None, Threads]:
    found: dict[int | None, Threads] = {}
    for thread, value in enumerate(values):
        found[value] = found.get(value, 0) | 1 << thread
    return found


def by_value(value: Held, threads: Threads) -> dict[int | None, Threads]:
    """Which of `threads` hold each value."""
    if not isinstance(value, tuple):
        return {of_thread(value, 0): threads}
    return {each: who & threads for each, who in _holders(value).items() if who & threads}


def common(value: Held, threads: Threads) -> int | None:
    """What all of `threads` hold, if they agree."""
    first, *others = by_value(value, threads)
    return None if others else first
