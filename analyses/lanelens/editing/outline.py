"""The outline and the folds. Neither parses anything, so both keep up with a million lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby

from lanelens.ir.chunks import Chunk, Definition
from lanelens.ir.document import Document
from lanelens.ir.lexer import COMMENT, LINE_STRING
from lanelens.ir.names import is_numbered
from lanelens.ir.sections import Section, SectionKind
from lanelens.ir.span import Span
from lanelens.snapshot.snapshot import Snapshot

MAX_ENTRIES = 5000
"""Editors ask again after every edit. Past this many, those nearest to the edit are given."""

_LABEL = re.compile(
    rf"^[ \t]*+((?:[-\w$.]++|{LINE_STRING})):(?![^\r\n;]*,[ \t]*\r?$)", re.MULTILINE
)
_CODE_OR_COMMENT = re.compile(rf"({LINE_STRING}|[^\s;])|{COMMENT}")
_COMMENT_RUN = re.compile(r"^[ \t]*;[^\r\n]*(?:\r?\n[ \t]*;[^\r\n]*){2,}", re.MULTILINE)


class Kind(Enum):
    SECTION = auto()
    FUNCTION = auto()
    DECLARATION = auto()
    BLOCK = auto()
    GLOBAL = auto()
    TYPE = auto()
    ATTRIBUTES = auto()
    METADATA = auto()


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    kind: Kind
    span: Span
    name_span: Span
    children: list["Entry"] = field(default_factory=list)


def kind_of(definition: Definition) -> Kind | None:
    """None for what no outline lists: numbered metadata, comdats and the target."""
    if definition.has_body:
        return Kind.FUNCTION
    if definition.name[:1] == "@":
        return Kind.GLOBAL if definition.start == definition.name_start else Kind.DECLARATION
    if definition.name[:1] == "!" and is_numbered(definition.name):
        return None
    return {"%": Kind.TYPE, "#": Kind.ATTRIBUTES, "!": Kind.METADATA}.get(definition.name[:1])


def code_end(text: str, start: int, end: int) -> int:
    """Where the last token ends, before any blank lines and comments."""
    while end > start:
        line_start = max(start, text.rfind("\n", start, end - 1) + 1)
        line = text[line_start:end]
        if ";" not in line and line.strip():
            return line_start + len(line.rstrip())
        if code := [each for each in _CODE_OR_COMMENT.finditer(line) if each[1]]:
            return line_start + code[-1].end()
        end = line_start
    return start


def _entries(chunk: Chunk, base: int, *, with_blocks: bool) -> Iterator[Entry]:
    for definition in chunk.definitions:
        if definition.name and (kind := kind_of(definition)):
            end = max(definition.name_end, code_end(chunk.text, *definition.span))
            span = Span(definition.start, end)
            blocks = _blocks(chunk.text, span, base) if with_blocks and definition.has_body else []
            name_span = definition.name_span.shifted(base)
            yield Entry(definition.name, kind, span.shifted(base), name_span, blocks)


def _blocks(text: str, function: Span, base: int) -> list[Entry]:
    labels = list(_LABEL.finditer(text, *function))
    stops = [each.start() for each in labels[1:]] + [function.end - 1]
    return [
        Entry(
            f"%{label[1]}",
            Kind.BLOCK,
            Span(label.start(1), max(label.end(), code_end(text, label.start(), stop))).shifted(
                base
            ),
            Span(*label.span(1)).shifted(base),
        )
        for label, stop in zip(labels, stops, strict=False)
    ]


def _nearest_first(document: Document, near: int) -> list[int]:
    centre = document.chunk_at(near)
    return sorted(range(len(document.chunks)), key=lambda index: abs(index - centre))


def outline(snapshot: Snapshot, near: int = 0) -> list[Entry]:
    """In a dump or a split-file test, the passes or parts, each with its own entities."""
    if snapshot.refusal:
        return []
    document, index = snapshot.document, snapshot.document.index
    found: dict[int, list[Entry]] = {}
    entities = blocks = 0
    for number in _nearest_first(document, near):
        if entities >= MAX_ENTRIES:
            break
        is_ir = index.modules[index.section_of(number)].section.kind is not SectionKind.OTHER
        chunk, base = document.chunks[number], document.starts[number]
        # Finding labels reads the text, which the budget for blocks also bounds.
        entries = list(_entries(chunk, base, with_blocks=blocks < MAX_ENTRIES)) if is_ir else []
        found[number] = entries
        entities += len(entries) + bool(chunk.opener)
        blocks += max(len(chunk.text) // 1000, sum(len(each.children) for each in entries))
    result: list[Entry] = []
    for section, members in groupby(sorted(found), index.section_of):
        entries = [entry for member in members for entry in found[member]]
        whole = index.modules[section].section
        result += [_section_entry(document, whole, entries)] if whole.title else entries
    return result


def _section_entry(document: Document, section: Section, entries: list[Entry]) -> Entry:
    first, last = document.chunks[section.chunks.start], document.chunks[section.chunks.stop - 1]
    start = document.starts[section.chunks.start]
    end = document.starts[section.chunks.stop - 1] + len(last.text.rstrip())
    banner = Span(start, start + first.ir_start)
    name = section.title.removeprefix("IR Dump ")
    return Entry(name, Kind.SECTION, Span(start, max(end, banner.end)), banner, entries)


def folds(snapshot: Snapshot, near: int = 0) -> Iterator[tuple[Span, bool]]:
    """Each span with whether it is a comment. A function's closing brace stays in view."""
    document = snapshot.document
    pending = outline(snapshot, near)
    while pending:
        entry = pending.pop()
        pending += entry.children
        end = entry.span.end
        if entry.kind is Kind.FUNCTION and document.locate(end)[1].strip() == "}":
            end -= len(document.locate(end)[1]) + 1
        yield Span(entry.span.start, max(entry.span.start, end)), False
    for number in _nearest_first(document, near)[:500] if snapshot.refusal is None else ():
        for run in _COMMENT_RUN.finditer(document.chunks[number].text):
            yield Span(*run.span()).shifted(document.starts[number]), True


def matcher(query: str) -> Callable[[str], object]:
    """Whether a name holds the query's letters in order."""
    letters = map(re.escape, query)
    return re.compile("".join(f"[^{each}]*+{each}" for each in letters), re.IGNORECASE).match


def search(snapshot: Snapshot, query: str) -> Iterator[tuple[Entry, str]]:
    """The entities that match, each with its section's title."""
    document, matches = snapshot.document, matcher(query)
    for module in document.index.modules if snapshot.refusal is None else ():
        for number in module.section.chunks if module.section.kind is not SectionKind.OTHER else ():
            chunk = document.chunks[number]
            if any(kind_of(d) and matches(d.name) for d in chunk.definitions):
                for entry in _entries(chunk, document.starts[number], with_blocks=False):
                    if matches(entry.name):
                        yield entry, module.section.title
