"""Turns spans that count from a chunk into places in a file."""

from pathlib import Path
from typing import NamedTuple

from lanelens.core.findings import Note, Range
from lanelens.core.world import World
from lanelens.ir.document import Document
from lanelens.ir.span import Span


class Place(NamedTuple):
    span: Span
    range: Range
    path: Path | None = None
    """Set only for a place in the baseline file."""


def range_of(document: Document, span: Span) -> Range:
    (line, before), (end_line, before_end) = document.locate(span.start), document.locate(span.end)
    return Range(line + 1, len(before) + 1, end_line + 1, len(before_end) + 1)


def place_in(document: Document, chunk: int, span: Span) -> Place:
    # A result that is about to be replaced may reach past a chunk that has since shrunk.
    start, end = (max(0, min(len(document), document.starts[chunk] + each)) for each in span)
    if start == end:  # An empty range has no squiggle.
        line_start, text = document.line(document.locate(start)[0])
        end = max(end, line_start + len(text))
    return Place(Span(start, end), range_of(document, Span(start, end)))


def place_of(world: World, chunk: int, note: Note, baseline_path: Path | None) -> Place | None:
    """None if the entity that the note is anchored to has gone."""
    if note.anchor is None:
        return place_in(world.document, chunk, note.span)
    name, hop = note.anchor
    module = world.module(world.document.index.section_of(chunk), hop)
    holder = module.index.symbols.get(name) if module else None
    if holder is None:
        return None
    if hop is None and world.baseline:
        return place_in(world.baseline, holder, note.span)._replace(path=baseline_path)
    return place_in(world.document, holder, note.span)
