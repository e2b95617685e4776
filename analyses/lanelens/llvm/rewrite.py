"""Text altered for LLVM's sake, with the way back to the offsets that the user sees."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from lanelens.ir.span import Span

# llvmlite takes UTF-8 alone, and ends the input at a NUL, which `llvm-as` reads as a space.
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


class Rewritten:
    def __init__(self, original: str, edits: Iterable[tuple[Span, str]]) -> None:
        self._new_starts = [0]
        self._stretches = [Span(0, len(original))]
        pieces, length, at = [], 0, 0
        for span, replacement in sorted(edits):
            if span.start < at:
                continue
            pieces += [original[at : span.start], replacement]
            length += span.start - at + len(replacement)
            self._stretches[-1] = Span(at, span.start)
            at = span.end
            self._new_starts.append(length)
            self._stretches.append(Span(at, len(original)))
        self.text = "".join([*pieces, original[at:]])

    def original_offset(self, line: int, byte_column: int) -> int:
        """From a place as LLVM counts it: from 1, by line feeds and in bytes."""
        start = 0
        for _ in range(line - 1):
            start = self.text.find("\n", start) + 1 or len(self.text)
        before = self.text[start : start + byte_column].encode()[: byte_column - 1]
        offset = start + len(before.decode(errors="ignore"))
        index = bisect_right(self._new_starts, offset) - 1
        stretch = self._stretches[index]
        return min(stretch.start + offset - self._new_starts[index], stretch.end)


def sendable(text: str) -> list[tuple[Span, str]]:
    """Edits after which llvmlite reads what `llvm-as` would read in the file."""
    edits = []
    if "\0" in text or not text.isascii():
        for found in _UNSENDABLE.finditer(text):
            escape = f"\\{ord(found[0]) & 0xFF:02X}" if found[0] != "\0" else " "
            edits.append((Span(*found.span()), escape))
    if "\r" in text:  # LLVM counts columns from a lone carriage return, but not lines.
        edits += [(Span(*found.span()), "\n") for found in re.finditer("\r(?!\n)", text)]
    return edits
