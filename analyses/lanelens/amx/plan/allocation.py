"""Asks LLVM's -O0 code generator which registers the tiles of each group get."""

import re
from collections.abc import Sequence

from lanelens.amx.intrinsics import Kind
from lanelens.amx.plan.volatile import Group

_MARKER = "lanelens.group."
"""Before each group stands a call of a function with this name and the group's number."""

_LINE = re.compile(
    rf"^\s*call\w*\s+\S*?{re.escape(_MARKER)}(\d+)|^\s*(t\w+)\s+([^#\n]*%tmm[^#\n]*)", re.MULTILINE
)


class Sample:
    """The first group of each intrinsic in each block, which stands for the others there.

    No tile is alive between groups, so those get the same registers. And LLVM's time is more than
    quadratic in the groups of one block.
    """

    def __init__(self, groups: Sequence[Group]) -> None:
        firsts: dict[object, int] = {}
        self._groups = groups
        self._firsts = [
            firsts.setdefault((group.key.call.block, group.key.name), number)
            for number, group in enumerate(groups)
        ]

    def lines(self, number: int, group: Group) -> list[str]:
        call = group.key.call
        if self._firsts[number] == number:
            return [f"call void @{_MARKER}{number}()", *group.setup, *group.body]
        is_used = call.name and not group.key.writes_tile
        return [f"{call.name} = freeze {call.type} poison"] if is_used else []

    def registers(self, code: str) -> list[list[int] | None]:
        """For each group, the register of each slot. None for one that is unreachable."""
        emitted: dict[int, list[tuple[str, list[int]]]] = {}
        current: list[tuple[str, list[int]]] = []
        for number, mnemonic, operands in _LINE.findall(code):
            if number:
                current = emitted.setdefault(int(number), [])
            else:  # AT&T syntax has the destination last.
                tiles = [int(each) for each in re.findall(r"%tmm(\d)", operands)]
                current.append((mnemonic, tiles[::-1]))
        found = {number: _of_key(self._groups[number], each) for number, each in emitted.items()}
        return [found.get(first) for first in self._firsts]


def _of_key(group: Group, emitted: Sequence[tuple[str, list[int]]]) -> list[int] | None:
    mnemonic = group.key.name.removesuffix("64")
    tiles = next((tiles for name, tiles in emitted if name == mnemonic), None)
    if tiles and group.key.kind is Kind.DOT:
        tiles = [*tiles, tiles[0]]
    return tiles if tiles and len(tiles) == len(group.slots) else None
