"""Which chunk defines which name. It lasts across every edit that leaves the outlines alone."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property

from lanelens.ir.chunks import DATA_LAYOUT, TRIPLE, Chunk
from lanelens.ir.entities import TypeDefinition
from lanelens.ir.layout import DataLayout
from lanelens.ir.lexer import tokenize
from lanelens.ir.names import is_numbered, string_text
from lanelens.ir.parser import parse
from lanelens.ir.parser.cursor import is_string
from lanelens.ir.sections import Section, SectionKind, find_sections
from lanelens.ir.span import Span
from lanelens.ir.target import run_commands
from lanelens.ir.types import NamedStruct, StructType, Type

_MAX_ALIAS_DEPTH = 100
_NEIGHBOURS = 100


class TypeTable:
    """Named types and the data layout: all that parsing depends on besides its own text."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.sources = sources
        self.layout = DataLayout(self.string(DATA_LAYOUT))
        self._bodies: dict[str, Type | None] = {}

    def string(self, name: str) -> str:
        """The value of `target triple` or `target datalayout`."""
        source = self.sources.get(name, "")
        tokens = tokenize(source, 0, len(source)).texts
        return string_text(tokens[3]) if is_string(tokens[3]) else ""

    def address_space(self, name: str) -> int:
        return self.layout.named_address_spaces.get(name, 0)

    def named_type(self, name: str) -> Type:
        """`%v = type <4 x i32>` is only another name, so it reads as the vector itself."""
        return self._named_type(name, 0)

    def _named_type(self, name: str, depth: int) -> Type:
        source = self.sources.get(name, "")
        may_be_alias = source and "type {" not in source and depth < _MAX_ALIAS_DEPTH
        body = self._body(name, depth) if may_be_alias else None
        return (
            NamedStruct(name, self._struct)
            if body is None or isinstance(body, StructType)
            else body
        )

    def _struct(self, name: str) -> StructType | None:
        body = self._body(name, 0)
        return body if isinstance(body, StructType) else None

    def _body(self, name: str, depth: int) -> Type | None:
        if name not in self._bodies:
            source = self.sources.get(name, "")
            entity = parse(source, Span(0, len(source)), _Deeper(self, depth + 1)).entity
            self._bodies[name] = entity.body if isinstance(entity, TypeDefinition) else None
        return self._bodies[name]


class _Deeper:
    """Counts names met within names, which ends a type that is defined by itself."""

    def __init__(self, table: TypeTable, depth: int) -> None:
        self._table = table
        self._depth = depth

    def named_type(self, name: str) -> Type:
        return self._table._named_type(name, self._depth)

    def address_space(self, name: str) -> int:
        return self._table.address_space(name)


def _ending(name: str) -> str:
    return name[::-1]


class ModuleIndex:
    def __init__(
        self,
        chunks: Sequence[Chunk],
        section: Section,
        known_types: dict[int, TypeTable],
        whole: "ModuleIndex | None" = None,
    ) -> None:
        self._whole = whole
        """For a dump of functions alone: the module as the log last showed it."""
        self.section = section
        self.identity = object()
        """Stands for this index in results, which must not keep an old version's tables alive."""
        self._chunks = chunks
        self._known_types = known_types

    def prepare(self) -> object:
        """Does now the scan that the first question would set off."""
        return self.types

    @property
    def symbols(self) -> Mapping[str, int]:
        """The chunk of each name's first definition."""
        return self._names[0]

    @property
    def repeated(self) -> frozenset[str]:
        return self._names[1]

    @cached_property
    def _names(self) -> tuple[dict[str, int], frozenset[str]]:
        symbols: dict[str, int] = {}
        repeated = set()
        for index in self.section.chunks:
            for definition in self._chunks[index].definitions:
                if definition.name in symbols:
                    repeated.add(definition.name)
                elif definition.name:
                    symbols[definition.name] = index
        return symbols, frozenset(repeated)

    def lookalikes(self, name: str) -> list[str]:
        """The symbols worth suggesting for a misspelt name.

        A slip leaves the start or the end of a name, so these are its neighbours in the order of
        the spelling, forwards and backwards. Searching all for each name would be quadratic.
        """
        forwards, backwards = self._by_spelling
        first, last = bisect_right(forwards, name), bisect_right(backwards, name[::-1], key=_ending)
        near = forwards[max(0, first - _NEIGHBOURS) : first + _NEIGHBOURS]
        near += backwards[max(0, last - _NEIGHBOURS) : last + _NEIGHBOURS]
        return [each for each in near if each[0] == name[0]]

    @cached_property
    def _by_spelling(self) -> tuple[list[str], list[str]]:
        worded = [name for name in self.symbols if not is_numbered(name)]
        return sorted(worded), sorted(worded, key=_ending)

    @cached_property
    def function_names(self) -> tuple[str, ...]:
        """Those with a body, in text order."""
        return tuple(
            dict.fromkeys(
                definition.name
                for index in self.section.chunks
                for definition in self._chunks[index].definitions
                if definition.has_body and definition.name
            )
        )

    @cached_property
    def directives(self) -> tuple[str, ...]:
        chunks = (self._chunks[index] for index in self.section.chunks)
        return tuple(each.text for chunk in chunks for each in chunk.directives)

    @cached_property
    def types(self) -> TypeTable:
        if self._whole:  # Passes leave named types and the target as they are.
            return self._whole.types
        sources: dict[str, str] = {}
        for index in self.section.chunks:
            chunk = self._chunks[index]
            for each in chunk.definitions:
                is_target = each.name in (TRIPLE, DATA_LAYOUT)  # The last of these counts.
                if is_target or (each.name[:1] == "%" and each.name not in sources):
                    sources[each.name] = chunk.text[each.start : each.end].rstrip()
        # The same table as before the edit, if possible: everything parsed hangs on its identity.
        key = hash(tuple(sources.values()))
        known = self._known_types.get(key)
        if known is None or known.sources != sources:
            known = self._known_types[key] = TypeTable(sources)
        return known


class FileIndex:
    _MAX_TYPE_TABLES = 16

    def __init__(self, chunks: Sequence[Chunk], earlier: "FileIndex | None" = None) -> None:
        self._chunks = chunks
        self._known_types: dict[int, TypeTable] = {}
        if earlier:
            self._known_types.update(list(earlier._known_types.items())[-self._MAX_TYPE_TABLES :])
        sections = find_sections(chunks)
        self.modules: list[ModuleIndex] = []
        whole = None
        for each in sections:
            shown = whole if each.kind is SectionKind.FRAGMENT else None
            self.modules.append(ModuleIndex(chunks, each, self._known_types, shown))
            if each.kind is SectionKind.MODULE:
                whole = self.modules[-1] if each.banner else None
        self._firsts = [each.chunks.start for each in sections]

    def section_of(self, chunk: int) -> int:
        return bisect_right(self._firsts, chunk) - 1

    @cached_property
    def run_commands(self) -> tuple[str, ...]:
        return tuple(run_commands(line for chunk in self._chunks for line in chunk.run_lines))
