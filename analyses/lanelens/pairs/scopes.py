"""The module as one side of a pair sees it, where that is not as the file has it."""

from collections.abc import Mapping

from lanelens.core.facts import Scope
from lanelens.ir.entities import Entity, Signature
from lanelens.ir.layout import DataLayout


class OutputScope(Scope):
    """The module as some `RUN:` lines leave it: on their target, and with what the pass added."""

    def __init__(
        self, base: Scope, commands: tuple[str, ...], layout: str | None, added: Mapping[str, str]
    ) -> None:
        super().__init__(base._world, base._section, base._reads, base._hop)
        self._commands = commands
        self._layout = base.layout if layout is None else DataLayout(layout)
        self._sources = added
        self._added = {name: base.parse(text).entity for name, text in added.items()}

    @property
    def layout(self) -> DataLayout:
        return self._layout

    @property
    def run_commands(self) -> tuple[str, ...]:
        return self._commands

    def signature(self, name: str) -> Signature | None:
        added = self._added.get(name)
        return added if isinstance(added, Signature) else super().signature(name)

    def source(self, name: str) -> str | None:
        return self._sources.get(name) or super().source(name)

    def _entity(self, name: str) -> Entity | None:
        return self._added.get(name) or super()._entity(name)


class FragmentScope(Scope):
    """A dumped module, without what a later dump of one function does not show.

    Attributes have been inferred since, and groups and metadata have been numbered anew.
    """

    def __init__(self, base: Scope) -> None:
        super().__init__(base._world, base._section, base._reads, base._hop)
        self.is_fragment = True

    def has_body(self, name: str) -> bool:
        return False

    def signature(self, name: str) -> Signature | None:
        return None

    def source(self, name: str) -> str | None:
        return None

    def _entity(self, name: str) -> Entity | None:
        return None
