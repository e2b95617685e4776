"""What text and SARIF show of a finding: its places, in the IR or the source, and their lines."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lanelens.core.findings import Finding, Range, Related, Severity
from lanelens.core.locations import SourcePlace
from lanelens.ir.names import encode
from lanelens.ir.source import decode
from lanelens.snapshot.snapshot import Snapshot
from lanelens.snapshot.sources import source_at
from lanelens_server.records import Record

_MAX_SOURCE_SIZE = 64 << 20
_TOKEN = re.compile(r"\w+|.|")


@dataclass(frozen=True, slots=True)
class Spot:
    path: str
    range: Range | None = None
    text: str | None = None
    """Its first line, if that can be read."""

    def __str__(self) -> str:
        return f"{self.path}:{self.range.line}:{self.range.column}" if self.range else self.path


@dataclass(frozen=True, slots=True)
class Entry:
    rule: str
    severity: Severity
    message: str
    spot: Spot
    related: Sequence[tuple[Spot, str]] = ()


def shown_path(path: Path) -> str:
    """Relative, if it lies in the working folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def source_record(place: SourcePlace | None, near: Path) -> Record | None:
    if place is None:
        return None
    return {"path": shown_path(place.path(near)), "line": place.line, "column": place.column}


def source_spot(place: SourcePlace, near: Path) -> Spot:
    path = place.path(near)
    lines = _lines_of(path)
    text = lines[place.line - 1] if place.line <= len(lines) else None
    # Compilers count columns in bytes.
    before = decode(encode(text)[: place.column - 1]) if text else " " * min(place.column - 1, 9999)
    token = _TOKEN.match(text or "", len(before))
    column, length = len(before) + 1, max(1, len(token[0]) if token else 0)
    return Spot(shown_path(path), Range(place.line, column, place.line, column + length), text)


@lru_cache(maxsize=8)
def _lines_of(path: Path) -> list[str]:
    try:
        is_readable = os.path.isfile(path) and path.stat().st_size < _MAX_SOURCE_SIZE
        return re.split(r"\r\n?|\n", decode(path.read_bytes())) if is_readable else []
    except OSError:
        return []


def folder_of(snapshot: Snapshot) -> Path:
    return snapshot.path.parent if snapshot.path else Path()


def entry_of(snapshot: Snapshot, name: str, finding: Finding) -> Entry:
    spot = _in_ir(snapshot, name, finding)
    source = _in_source(snapshot, finding) if snapshot.settings.compare.at_source else None
    related = [(spot, "in the IR")] if source else []
    for note in finding.related:
        holder = (note.path and snapshot.scalar) or snapshot
        place = source and _in_source(holder, note)
        related.append((place or _in_ir(holder, str(note.path or name), note), note.message))
    return Entry(finding.rule, finding.severity, finding.message, source or spot, related)


def _in_ir(snapshot: Snapshot, name: str, place: Finding | Related) -> Spot:
    text = (
        None
        if snapshot.refusal or not len(snapshot.document)
        else snapshot.document.line(place.range.line - 1)[1]
    )
    return Spot(name, place.range, text)


def _in_source(snapshot: Snapshot, place: Finding | Related) -> Spot | None:
    source = source_at(snapshot, place.span.start)
    return source and source_spot(source, folder_of(snapshot))
