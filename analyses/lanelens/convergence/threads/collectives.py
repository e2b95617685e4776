"""What the threads of one meeting each get from a vote, a shuffle or a reduction."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from lanelens.convergence.threads import folding
from lanelens.convergence.threads.values import Held, of_thread
from lanelens.ir.types import Type


class Group(NamedTuple):
    values: Mapping[int, int | None]
    """The operand of each thread that takes part, by its place in the team."""
    first: int
    """The team's first thread."""
    operands: Mapping[str, Held]
    type: Type

    def operand(self, role: str, lane: int) -> int | None:
        return of_thread(self.operands.get(role), self.first + lane)


Result = Callable[[Group], Sequence[int | None]]
"""In the order of `values`."""


def _for_all(combine: Callable[[dict[int, int]], int]) -> Result:
    def result(group: Group) -> list[int | None]:
        known = {lane: value for lane, value in group.values.items() if value is not None}
        return [combine(known) if len(known) == len(group.values) else None] * len(group.values)

    return result


def _folded(name: str) -> Result:
    def result(group: Group) -> list[int | None]:
        step, values = folding.function(name, group.type, group.type), list(group.values.values())
        total = reduce(lambda a, b: step(a, b) if step and None not in (a, b) else None, values)
        return [total] * len(values)

    return result


def shuffle_source(mode: str, lane: int, operand: int | None, clamp: int | None) -> int | None:
    """The lane that `shfl.sync` reads, as the PTX manual defines it."""
    if operand is None or clamp is None:
        return None
    operand, segment = operand & 31, clamp >> 8 & 31
    bound = lane & segment | clamp & 31 & ~segment
    if mode == "shfl.up":
        return lane - operand if lane - operand >= bound else lane
    sources = {"shfl.down": lane + operand, "shfl.bfly": lane ^ operand}
    source = sources.get(mode, lane & segment | operand & ~segment)
    return source if source <= bound else lane


def _from_lane(source: Callable[[Group, int], int | None]) -> Result:
    def result(group: Group) -> list[int | None]:
        sources = (source(group, lane) for lane in group.values)
        return [None if each is None else group.values.get(each) for each in sources]

    return result


def _shuffle(mode: str) -> Result:
    return _from_lane(
        lambda group, lane: shuffle_source(
            mode, lane, group.operand("lane", lane), group.operand("clamp", lane)
        )
    )


def _by_byte(group: Group, lane: int) -> int | None:
    address = group.operand("lane", lane)
    return None if address is None else address // 4


def _match_any(group: Group) -> list[int | None]:
    values = group.values
    if None in values.values():
        return [None] * len(values)
    return [sum(1 << lane for lane in values if values[lane] == own) for own in values.values()]


RESULTS: dict[str, Result] = {
    "any": _for_all(lambda values: any(values.values())),
    "all": _for_all(lambda values: all(values.values())),
    "uni": _for_all(lambda values: len(set(values.values())) == 1),
    "count": _for_all(lambda values: sum(map(bool, values.values()))),
    "ballot": _for_all(lambda values: sum(1 << lane for lane in values if values[lane])),
    "active": lambda group: [sum(1 << lane for lane in group.values)] * len(group.values),
    "first": _from_lane(lambda group, _: min(group.values)),
    "broadcast": _from_lane(lambda group, lane: group.operand("lane", lane)),
    "bpermute": _from_lane(_by_byte),
    "match.any": _match_any,
    "elect": lambda group: [min(group.values)] * len(group.values),
    **{f"shfl.{mode}": _shuffle(f"shfl.{mode}") for mode in ("up", "down", "bfly", "idx")},
    **{name: _folded(name) for name in ("add", "and", "or", "xor", "smin", "smax", "umin", "umax")},
}
