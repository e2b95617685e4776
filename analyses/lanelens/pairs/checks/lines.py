"""Finds FileCheck's directives, and among them those that speak of one function or definition."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lanelens.core.world import World
from lanelens.ir.chunks import Chunk
from lanelens.ir.document import Document
from lanelens.ir.lexer import LINE_STRING, NAME
from lanelens.ir.module import Module
from lanelens.ir.names import canonical
from lanelens.ir.span import Span

_DIRECTIVE = re.compile(
    r";[ \t]*+([A-Za-z][-\w]*?)(?:-(LABEL|NEXT|SAME|EMPTY|NOT|DAG|COUNT-[0-9]{1,4}))?"
    r"(\{LITERAL\})?:[ \t]*([^\r\n]*)"
)
_BEFORE_COMMENT = re.compile(rf'(?:[^;"]|{LINE_STRING}|")*')
_FUNCTION = re.compile(rf"@{NAME}")
_DEFINE = re.compile(r"(\{\{.*?\}\} ?)?define\b")
_DEFINITION = re.compile(
    rf"""(?:attributes[ ])?
    (?: [!#@]?\[\[(?P<variable>[$\w]+)(?::.*?)?\]\] | (?P<name>[!#][0-9]+|@{NAME}) )[ ]*=[ ]*
    (?P<value>(?:distinct[ ]|[!{{]|[a-z_ ()0-9]*?\b(?:global|constant)[ ]).*)""",
    re.VERBOSE,
)
_OUTSIDE_A_BODY = re.compile(r"\}$|declare |attributes |![-\w.]+ = |\{\{\.\*\}\}$")


class Line(NamedTuple):
    prefix: str
    kind: str
    """`LABEL`, `NEXT`, `COUNT-2` and so on. Empty for a plain `CHECK:`."""
    text: str
    """With single spaces, as FileCheck matches it, and without a comment."""
    is_literal: bool
    span: Span | None
    """None for a line that lies outside the chunk of its function."""

    @property
    def function(self) -> str | None:
        """The function whose checks begin here."""
        opens = self.kind == "LABEL" or (self.kind in ("", "NEXT") and _DEFINE.match(self.text))
        found = _FUNCTION.search(self.text) if opens else None
        if found:
            return canonical(found[0])
        bare = re.fullmatch(r"([-\w$.]+)\(", self.text) if opens else None
        return f"@{bare[1]}" if bare else None


class Defined(NamedTuple):
    """What a CHECK line gives as the value of a metadata node, attribute group or global."""

    prefix: str
    value: str


class _Checks(NamedTuple):
    lines: tuple[Line, ...]
    functions: frozenset[str]
    definitions: tuple[tuple[str, Defined], ...]


class _Index(NamedTuple):
    labels: dict[str, list[Chunk]]
    definitions: dict[str, list[Defined]]


# Both are functions of text that never changes, so they cannot go stale.
_OF_CHUNK: WeakKeyDictionary[Chunk, _Checks] = WeakKeyDictionary()
_OF_DOCUMENT: WeakKeyDictionary[Document, _Index] = WeakKeyDictionary()


def _checks(chunk: Chunk) -> _Checks:
    if chunk not in _OF_CHUNK:
        lines = tuple(_line(each) for each in _DIRECTIVE.finditer(chunk.text) if each[1] != "RUN")
        definitions = tuple(
            (found["variable"] or found["name"], Defined(line.prefix, found["value"]))
            for line in lines
            if line.kind != "NOT" and (found := _DEFINITION.fullmatch(line.text))
        )
        functions = frozenset(filter(None, (line.function for line in lines)))
        _OF_CHUNK[chunk] = _Checks(lines, functions, definitions)
    return _OF_CHUNK[chunk]


def _line(found: re.Match[str]) -> Line:
    text = found[4]
    if ";" in text and (code := _BEFORE_COMMENT.match(text)):
        text = code[0]
    span = Span(found.start(4), found.start(4) + len(text.rstrip()))
    return Line(found[1], found[2] or "", " ".join(text.split()), bool(found[3]), span)


def _index(document: Document) -> _Index:
    if document not in _OF_DOCUMENT:
        index = _Index({}, {})
        for chunk in document.chunks:
            checks = _checks(chunk)
            for name in checks.functions:
                index.labels.setdefault(name, []).append(chunk)
            for key, defined in checks.definitions:
                index.definitions.setdefault(key, []).append(defined)
        _OF_DOCUMENT[document] = index
    return _OF_DOCUMENT[document]


def lines_about(world: World, module: Module | None, name: str) -> tuple[Line, ...]:
    """A question for `Scope.ask`: the lines of each chunk that has a label for the function."""
    site = module.find(name) if module else None
    if module is None or site is None:
        return ()
    own = _checks(site.chunk)
    before = module.chunks[site.chunk_index - 1] if site.chunk_index else None
    if before and name in _checks(before).functions:  # The label stands above the function.
        return (*_unplaced(before), *own.lines)
    if name in own.functions:
        return own.lines
    if module.section.title:  # Another part of the file may have a function of this name.
        return ()
    elsewhere = _index(world.document).labels.get(name, ())
    return tuple(line for chunk in elsewhere for line in _unplaced(chunk))


def _unplaced(chunk: Chunk) -> list[Line]:
    return [line._replace(span=None) for line in _checks(chunk).lines]


def definitions_of(world: World, _: Module | None, key: str) -> tuple[Defined, ...]:
    """A question for `Scope.ask`. `key` is a FileCheck variable, or a name such as `!0`."""
    return tuple(_index(world.document).definitions.get(key, ()))


def body_of(name: str, lines: Sequence[Line], prefixes: frozenset[str]) -> tuple[Line, ...]:
    """The label of a function and the lines that follow it, as one FileCheck run sees them."""
    bodies: list[list[Line]] = []
    is_open = False
    for line in (line for line in lines if line.prefix in prefixes):
        if line.function == name:
            bodies.append([line])
            is_open = True
        elif is_open := is_open and not _ends_a_body(line):
            bodies[-1].append(line)
    # Debug output may name the function before the IR does.
    body = max(bodies, key=len, default=[])
    return tuple(body) if any(line.kind != "SAME" for line in body[1:]) else ()


def _ends_a_body(line: Line) -> bool:
    if line.kind in ("NOT", "SAME"):
        return False
    patterns = (_DEFINE.match, _OUTSIDE_A_BODY.match, _DEFINITION.fullmatch)
    is_other_label = line.kind == "LABEL" and not line.text.endswith(":")
    return is_other_label or any(matches(line.text) for matches in patterns)
