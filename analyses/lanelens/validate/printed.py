"""A module as LLVM printed it. It may have megabytes of which a few lines are wanted, so nothing
is parsed: LLVM's layout, one entity to a line, is relied on."""

import re
from functools import cached_property

from lanelens.core.locations import Locations

NAME = r'(?:[-\w$.]+|"[^"\n]*")'

_FUNCTION = re.compile(rf'\nde(?:fine|clare) (?:[^@"\n]|"[^"\n]*")*+(@{NAME})')
_HEAD_ENTITY = re.compile(rf"\n([@%]{NAME}) = ")
_TARGET = re.compile(r"\n(target (?:datalayout|triple) = [^\n]*)")
_GROUP = re.compile(r"\nattributes (#\d+) = ([^\n]*)")


class PrintedModule:
    def __init__(self, text: str) -> None:
        self.text = text
        self.functions = {found[1]: found.start() + 1 for found in _FUNCTION.finditer(text)}
        """Where each one that is defined or declared starts."""
        self._head_end = min(self.functions.values(), default=len(text))
        self._tail_start = max(self.functions.values(), default=0)

    @cached_property
    def locations(self) -> Locations:
        return Locations(self.node)

    @property
    def target(self) -> list[str]:
        return _TARGET.findall(self.text, 0, self._head_end)

    def header(self, name: str) -> str | None:
        return self._line(self.functions[name]) if name in self.functions else None

    def definition(self, name: str) -> str | None:
        """Of a function, with its body."""
        start = self.functions.get(name)
        if start is None or not self.text.startswith("define", start):
            return None
        end = self.text.find("\n}\n", start)
        return self.text[start : end + 2] if end >= 0 else None

    def variable_or_type(self, name: str) -> str | None:
        return self._line(self._head[name]) if name in self._head else None

    def attributes(self, group: str) -> str | None:
        return self._groups.get(group)

    def node(self, name: str) -> str | None:
        """What follows `!12 = `."""
        number = int(name[1:]) if name[1:].isdecimal() else len(self._nodes)
        line = self._nodes[number] if number < len(self._nodes) else ""
        return line[len(name) + 3 :] if line.startswith(f"{name} = ") else None

    def named_metadata(self, name: str) -> str | None:
        start = self.text.find(f"\n{name} = ", self._tail_start)
        return self._line(start + 1) if start >= 0 else None

    def _line(self, start: int) -> str:
        end = self.text.find("\n", start)
        return self.text[start:end] if end >= 0 else self.text[start:]

    @cached_property
    def _head(self) -> dict[str, int]:
        return {f[1]: f.start(1) for f in _HEAD_ENTITY.finditer(self.text, 0, self._head_end)}

    @cached_property
    def _groups(self) -> dict[str, str]:
        return dict(_GROUP.findall(self.text, self._tail_start))

    @cached_property
    def _nodes(self) -> list[str]:
        """They are printed in the order of their numbers."""
        start = self.text.find("\n!0 = ", self._tail_start)
        return self.text[start + 1 :].split("\n") if start >= 0 else []
