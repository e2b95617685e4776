"""One module of a document, whose entities are parsed when they are asked for."""

import re
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from threading import Lock
from typing import NamedTuple
from weakref import WeakSet

from lanelens.ir.chunks import Chunk, Definition
from lanelens.ir.entities import Signature
from lanelens.ir.index import ModuleIndex, TypeTable
from lanelens.ir.parser import Parsed, parse, parse_signature
from lanelens.ir.sections import dump_end
from lanelens.ir.span import Span

_BODY_OPENS = re.compile(r"\{[ \t]*(?:;[^\r\n]*)?[\r\n]")


class Site(NamedTuple):
    """Where a name is defined."""

    chunk_index: int
    chunk: Chunk
    definition: Definition

    @property
    def header_end(self) -> int:
        """Where a function's body most likely begins, found without reading it."""
        _, _, end, _, name_end, has_body = self.definition
        found = _BODY_OPENS.search(self.chunk.text, name_end, end) if has_body else None
        return found.end() if found else end


class BodyCache:
    """The functions parsed last. All of a large file's would take gigabytes."""

    _CHARACTERS = 1_000_000
    _AT_LEAST = 4

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[Chunk, Definition, TypeTable], Parsed] = OrderedDict()
        self._replaced: WeakSet[Chunk] = WeakSet()
        """A thread that is still busy with an old version may bring one of these back."""
        self._characters = 0
        self._lock = Lock()

    def parse(self, chunk: Chunk, definition: Definition, types: TypeTable) -> Parsed:
        key = chunk, definition, types
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key]
        parsed = parse(chunk.text, definition.span, types)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = parsed
                self._characters += definition.end - definition.start
            while self._characters > self._CHARACTERS and len(self._entries) > self._AT_LEAST:
                self._drop(next(iter(self._entries)))
        return parsed

    def forget(self, chunks: Iterable[Chunk]) -> None:
        with self._lock:
            self._replaced.update(chunks)
            for key in [key for key in self._entries if key[0] in self._replaced]:
                self._drop(key)

    def _drop(self, key: tuple[Chunk, Definition, TypeTable]) -> None:
        del self._entries[key]
        self._characters -= key[1].end - key[1].start


class Module:
    def __init__(self, chunks: Sequence[Chunk], index: ModuleIndex, bodies: BodyCache) -> None:
        self.chunks = chunks
        """The whole document's. `section.chunks` says which are this module's."""
        self.index = index
        self.section = index.section
        self._bodies = bodies

    def find(self, name: str) -> Site | None:
        index = self.index.symbols.get(name)
        if index is None:
            return None
        return Site(index, self.chunks[index], self.chunks[index].by_name[name])

    def parse(self, chunk: Chunk, definition: Definition) -> Parsed:
        """Reads an entity without keeping it, for a pass over the whole module."""
        if definition.has_body:
            if self.section.is_dump and definition.end == len(chunk.text):
                definition = definition._replace(end=dump_end(chunk))
            return self._bodies.parse(chunk, definition, self.index.types)
        return parse(chunk.text, definition.span, self.index.types)

    def parse_preamble(self, chunk: Chunk) -> Parsed:
        """Reads what stands before a chunk's first definition."""
        end = chunk.definitions[0].start if chunk.definitions else len(chunk.text)
        return parse(chunk.text, Span(chunk.ir_start, end), self.index.types)

    def entity(self, site: Site) -> Parsed:
        """Reads an entity that others refer to, and keeps it."""
        if site.definition.has_body:
            return self.parse(site.chunk, site.definition)
        kept = self._kept(site.chunk)
        parsed = kept.get(site.definition)
        if not isinstance(parsed, Parsed):
            parsed = kept[site.definition] = self.parse(site.chunk, site.definition)
        return parsed

    def signature(self, site: Site) -> Signature | None:
        kept, key = self._kept(site.chunk), site.definition.start
        signature = kept.get(key)
        if not isinstance(signature, Signature):
            text, types = site.chunk.text, self.index.types
            signature = kept[key] = parse_signature(
                text, Span(key, site.header_end), types
            ) or parse_signature(text, site.definition.span, types)
        return signature

    def _kept(self, chunk: Chunk) -> dict[object, object]:
        if chunk.parsed.get(TypeTable) is not self.index.types:
            chunk.parsed = {TypeTable: self.index.types}
        return chunk.parsed
