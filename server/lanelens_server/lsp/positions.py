"""The one module that knows LSP positions and their encodings."""

from lsprotocol import types as lsp

from lanelens.ir.document import Document
from lanelens.ir.span import Span

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, document: Document, encoding: str) -> None:
        self._document = document
        self._codec, self._unit = _CODECS[encoding]

    def width(self, text: str) -> int:
        if text.isascii():
            return len(text)
        return len(text.encode(self._codec, "surrogatepass")) // self._unit

    def offset(self, position: lsp.Position) -> int:
        """Past the end of a line or of the file means that end, as the protocol says."""
        start, line = self._document.line(position.line)
        if line.isascii():
            return start + min(position.character, len(line))
        low, high = 0, min(position.character, len(line))
        while low < high:  # The longest prefix that fits, so never the middle of a character.
            middle = (low + high + 1) // 2
            if self.width(line[:middle]) <= position.character:
                low = middle
            else:
                high = middle - 1
        return start + low

    def span(self, lines: lsp.Range) -> Span:
        return Span(*sorted((self.offset(lines.start), self.offset(lines.end))))

    def position(self, offset: int) -> lsp.Position:
        line, before = self._document.locate(offset)
        return lsp.Position(line, self.width(before))

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(span.start), self.position(span.end))
