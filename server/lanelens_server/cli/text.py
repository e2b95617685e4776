"""Findings and verdicts for a terminal, laid out as a compiler's."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator

from lanelens.core.analysis import Comparison
from lanelens.core.findings import Finding, Range, Severity
from lanelens.core.prose import printable
from lanelens.ir.document import Document
from lanelens.snapshot.snapshot import Snapshot

_COLOURS = {
    Severity.ERROR: "1;31",
    Severity.WARNING: "1;35",
    Severity.INFORMATION: "1;34",
    Severity.HINT: "1;36",
}
_BOLD, _FAINT, _CARET = "1", "2", "1;32"
_WIDTH = 160
_MAX_NOTES = 10


def wants_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in text)
    return len(text) + wide - sum(bool(unicodedata.combining(each)) for each in text)


def _visible(text: str) -> str:
    return printable(text).replace("\t", "    ")


class Printer:
    def __init__(self, snapshot: Snapshot, name: str, *, colour: bool) -> None:
        self._snapshot, self._name, self._colour = snapshot, name, colour

    def finding(self, finding: Finding) -> Iterator[str]:
        headline, *details = finding.message.split("\n")
        label = self._paint(f"{finding.severity}:", _COLOURS[finding.severity])
        rule = self._paint(f"[{finding.rule}]", _FAINT)
        place = self._place(self._name, finding.range)
        yield f"{place} {label} {self._paint(headline, _BOLD)} {rule}"
        if self._snapshot.refusal is None:
            yield from self._excerpt(self._snapshot.document, finding.range)
        yield from (f"      = {line.strip()}" for line in details if line.strip())
        for note in finding.related[:_MAX_NOTES]:
            holder = (note.path and self._snapshot.scalar) or self._snapshot
            place = self._place(str(note.path or self._name), note.range)
            yield f"{place} {self._paint('note:', _BOLD)} {note.message}"
            yield from self._excerpt(holder.document, note.range)
        if (more := len(finding.related) - _MAX_NOTES) > 0:
            yield f"      = and {more} more places; --format json lists them all"

    def _place(self, name: str, lines: Range) -> str:
        return self._paint(f"{_visible(name)}:{lines.line}:{lines.column}:", _BOLD)

    def _excerpt(self, document: Document, lines: Range) -> Iterator[str]:
        text = document.line(lines.line - 1)[1]
        start = lines.column - 1
        end = lines.end_column - 1 if lines.end_line == lines.line else len(text)
        left = max(0, start - _WIDTH // 2) if len(text) > _WIDTH and end > _WIDTH else 0
        right = left + _WIDTH
        before = ("..." if left else "") + _visible(text[left:start])
        marked = _visible(text[start : min(end, right)])
        after = _visible(text[min(end, right) : right]) + ("..." if len(text) > right else "")
        number = f"{lines.line:5}"
        caret = self._paint("^".ljust(_columns(marked), "~"), _CARET)
        yield f"{number} | {before}{marked}{after}"
        yield f"{' ' * len(number)} | {' ' * _columns(before)}{caret}"

    def _paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour else text


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def summary(severities: Counter[Severity], files: int) -> str:
    nouns = {Severity.INFORMATION: "remark"}
    parts = [_counted(n, nouns.get(level, str(level))) for level, n in sorted(severities.items())]
    return f"{', '.join(parts) or 'No findings'} in {_counted(files, 'file')}."


def verdict_totals(verdicts: Counter[str]) -> str:
    proved, unknown = verdicts["equivalent"], verdicts["unknown"]
    wrong = f"{verdicts['mismatch']} mismatch{'' if verdicts['mismatch'] == 1 else 'es'}"
    return f"{proved} equivalent, {wrong}, {unknown} unknown"


def comparison(name: str, row: Comparison) -> Iterator[str]:
    headline, *details = row.reason.split("\n")
    yield _visible(f"{name}: {row.scalar} -> {row.vector}: {row.verdict}: {headline}")
    yield from (_visible(f"    {line.strip()}") for line in details if line.strip())
    yield from (_visible(f"    assuming {each}") for each in row.assumptions)
