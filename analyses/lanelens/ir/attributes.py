"""Attributes as written. Unknown ones are kept, so newer and vendor IR still reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lanelens.ir.types import Type


@dataclass(frozen=True, slots=True)
class Attributes:
    """Keywords and string attributes, each with the text of its argument.

    `align 4` is `{"align": "4"}`, `memory(none)` is `{"memory": "none"}`, and a string attribute
    keeps the quotes of its key alone: `{'"target-cpu"': "gfx90a"}`. Linkage, calling conventions
    and flags that stand among attributes are held the same way.
    """

    entries: Mapping[str, str] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    """The `#N` named here. `Scope.expand` merges them in."""
    type: Type | None = None
    """The argument of `byval`, `sret`, `elementtype` and their like."""

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def get(self, name: str) -> str | None:
        return self.entries.get(name)

    def integer(self, name: str) -> int | None:
        text = self.entries.get(name, "")
        return int(text) if text.isascii() and text.isdigit() and len(text) < 30 else None


NO_ATTRIBUTES = Attributes()
