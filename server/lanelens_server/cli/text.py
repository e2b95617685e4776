"""Findings and verdicts for a terminal, laid out as a compiler's."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator

from lanelens.core.analysis import Comparison
from lanelens.core.findings import Severity
from lanelens.core.prose import printable
from lanelens_server.cli.entries import Entry, Spot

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
    def __init__(self, *, colour: bool) -> None:
        self._colour = colour

    def entry(self, entry: Entry) -> Iterator[str]:
        headline, *details = entry.message.split("\n")
        label = self._paint(f"{entry.severity}:", _COLOURS[entry.severity])
        rule = self._paint(f"[{entry.rule}]", _FAINT)
        yield f"{self._place(entry.spot)} {label} {self._paint(headline, _BOLD)} {rule}"
        yield from self._excerpt(entry.spot)
        yield from (f"      = {line.strip()}" for line in details if line.strip())
        for spot, message in entry.related[:_MAX_NOTES]:
            yield f"{self._place(spot)} {self._paint('note:', _BOLD)} {message}"
            yield from self._excerpt(spot)
        if (more := len(entry.related) - _MAX_NOTES) > 0:
            yield f"      = and {more} more places; --format json lists them all"

    def _place(self, spot: Spot) -> str:
        return self._paint(f"{_visible(str(spot))}:", _BOLD)

    def _excerpt(self, spot: Spot) -> Iterator[str]:
        lines, text = spot.range, spot.text
        if lines is None or text is None:
            return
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


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def summary(severities: Counter[Severity], files: int, unjudged: int) -> str:
    nouns = {Severity.INFORMATION: "remark"}
    parts = [counted(n, nouns.get(level, str(level))) for level, n in sorted(severities.items())]
    gap = f" LLVM could not judge {counted(unjudged, 'file')}." if unjudged else ""
    return f"{', '.join(parts) or 'No findings'} in {counted(files, 'file')}.{gap}"


def verdict_totals(verdicts: Counter[str]) -> str:
    proved, unknown = verdicts["equivalent"], verdicts["unknown"]
    wrong = f"{verdicts['mismatch']} mismatch{'' if verdicts['mismatch'] == 1 else 'es'}"
    return f"{proved} equivalent, {wrong}, {unknown} unknown"


def comparison(name: str, row: Comparison) -> Iterator[str]:
    headline, *details = row.reason.split("\n")
    by = f" by {row.pass_name}" if row.pass_name else ""
    yield _visible(f"{name}: {row.scalar} -> {row.vector}{by}: {row.verdict}: {headline}")
    yield from (_visible(f"    {line.strip()}") for line in details if line.strip())
    yield from (_visible(f"    assuming {each}") for each in row.assumptions)
