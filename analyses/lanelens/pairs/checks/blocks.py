"""Tells which block a FileCheck variable stands for.

A branch often binds a variable that the label does not use, as in `br label [[FOR_END:%.*]]` and
`for.end:`. The variable's name tells then. But the script keeps a variable when it updates a test,
so names go stale. Those that make no valid function are bound again, such that PHIs and branches
agree.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from lanelens.ir.entities import Function
from lanelens.pairs.checks.syntax import LABEL, VARIABLE, spellings

ENTRY = "%lanelens.entry"
"""The name of a first block that has no label."""

_TARGET = re.compile(rf"label %?{VARIABLE}|label %(?P<name>[-\w$.]+)")
_INCOMING = re.compile(rf", %?(?:{VARIABLE}|(?P<name>[-\w$.]+)) ?\](?!\])")
_MAX_TRIES = 5000
_MAX_FREE = 200


@dataclass
class _Block:
    """Other blocks are mentioned by a variable, or by their name with its `%`."""

    targets: list[str] = field(default_factory=list)
    incoming: list[str] = field(default_factory=list)


class Blocks:
    def __init__(self, function: Function, body: Sequence[str], named: Callable[[str], str]):
        """`named` gives the name in the rebuilt function for one that the lines spell out."""
        self._function, self._named = function, named
        self._of_input = {
            way: each.name for each in function.blocks for way in spellings(each.name)
        }
        self._certain: dict[str, str] = {}
        self._by_name: dict[str, str] = {}
        self._blocks: dict[str, _Block] = {}
        block = _Block()
        for line in body:
            if found := LABEL.fullmatch(line):
                block = self._blocks[self._define(found)] = _Block()
                continue
            self._blocks = self._blocks or {ENTRY: block}
            if "label " in line:
                block.targets += map(self._mention, _TARGET.finditer(line))
            elif " = phi " in line:
                block.incoming += map(self._mention, _INCOMING.finditer(line))
        self.names = list(self._blocks)
        self.guesses: list[str] = []
        self.by_variable = self._solved()

    def label(self, found: re.Match[str]) -> str:
        if found["name"]:
            return self._named(f"%{found['name']}")
        return self._certain.get(found["variable"], ENTRY)

    def _define(self, label: re.Match[str]) -> str:
        if variable := label["variable"]:
            is_taken = f"%{variable}" in self._function.locals
            name = self._of_input.get(
                variable, f"%check.{variable}" if is_taken else f"%{variable}"
            )
            self._certain[variable] = self._named(name)
            self._by_name[re.sub("^_", "DOT", variable)] = self._named(name)
        elif label["name"]:
            self._by_name |= dict.fromkeys(spellings(f"%{label['name']}"), self.label(label))
        return self.label(label)

    def _mention(self, found: re.Match[str]) -> str:
        if found["name"]:
            self._certain[f"%{found['name']}"] = self._named(f"%{found['name']}")
        return found["variable"] or f"%{found['name']}"

    def _solved(self) -> dict[str, str]:
        search = _Search(self._blocks)
        mentions = [each for each in search.places if each not in self._certain]
        named = {each: self._by_name[each] for each in mentions if each in self._by_name}
        bound = named | self._certain
        unbound = {each for each in mentions if each not in named}
        stale = {each for each in named if not search.fits(each, bound)}
        if not unbound and not stale:
            return bound
        for freed in (unbound | stale, set(mentions)):
            free = [each for each in mentions if each in freed]
            kept = {each: block for each, block in bound.items() if each not in freed}
            if found := list(islice(search.bindings(free, kept, named), 2)):
                # A search that was cut short does not show that there is only one way.
                self.guesses = [
                    f"that [[{each}]] stands for the block {found[0][each]}"
                    for each in free
                    if found[0][each] != named.get(each)
                    and (found[0][each] != found[-1][each] or search.is_cut_short)
                ]
                return found[0]
        return bound


class _Search:
    def __init__(self, blocks: dict[str, _Block]) -> None:
        self._blocks = blocks
        self._order = list(blocks)
        self._tries = 0
        self.places: dict[str, dict[tuple[str, bool], None]] = {}
        """The blocks that hold each mention, and whether as a target."""
        for name, block in blocks.items():
            for mentions, is_target in ((block.incoming, False), (block.targets, True)):
                for mention in mentions:
                    self.places.setdefault(mention, {})[name, is_target] = None

    @property
    def is_cut_short(self) -> bool:
        return self._tries >= _MAX_TRIES

    def fits(self, mention: str, bound: dict[str, str]) -> bool:
        """Whether its edges are known at both ends, or may yet be."""
        block = self._blocks.get(bound.get(mention, ""))
        if block is None:
            return True
        for holder, is_target in self.places.get(mention, ()):
            if is_target and bound[mention] == self._order[0]:
                return False
            ends = block.incoming if is_target else block.targets
            if (ends or not is_target) and all(bound.get(end, holder) != holder for end in ends):
                return False
        return True

    def bindings(
        self, free: list[str], bound: dict[str, str], named: dict[str, str]
    ) -> Iterator[dict[str, str]]:
        """Ways to give each free variable a block of its own, the likeliest first."""
        self._tries = 0
        # What a PHI mentions has the fewest choices.
        free = sorted(free, key=lambda each: all(is_target for _, is_target in self.places[each]))
        return self._extended(free, dict(bound), named) if len(free) <= _MAX_FREE else iter(())

    def _extended(
        self, free: list[str], bound: dict[str, str], named: dict[str, str]
    ) -> Iterator[dict[str, str]]:
        if not free:
            yield dict(bound)
            return
        variable, taken = free[0], {bound[each] for each in self.places if each in bound}
        holders = {holder for holder, _ in self.places[variable]}
        after = self._order.index(next(iter(self.places[variable]))[0]) + 1
        likeliest = [named.get(variable, ""), *self._order[after:], *self._order[:after]]
        for block in dict.fromkeys(likeliest):
            if block in self._blocks and block not in taken and not self.is_cut_short:
                self._tries += 1
                bound[variable] = block
                neighbours = (each for each, to in bound.items() if to in holders)
                if all(self.fits(each, bound) for each in (variable, *neighbours)):
                    yield from self._extended(free[1:], bound, named)
                del bound[variable]
