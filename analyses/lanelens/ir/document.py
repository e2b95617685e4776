"""One version of a file's text. An edit makes a new version that shares the untouched chunks."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from lanelens.ir.chunks import Chunk, has_comment_bracket, split
from lanelens.ir.index import FileIndex
from lanelens.ir.module import BodyCache, Module
from lanelens.ir.span import Span

MAX_FILE_SIZE = 256 * 1024 * 1024


class Splice(NamedTuple):
    """Chunks `first` to `first + removed` became `added` new ones."""

    first: int
    removed: int
    added: int


class Document:
    """The whole text is never held as one string, since joining it would cost every edit."""

    def __init__(self, text: str = "") -> None:
        pieces = split(text) if len(text) <= MAX_FILE_SIZE else [text]
        self.chunks = [Chunk(piece) for piece in pieces]
        self._lengths = [len(piece) for piece in pieces]
        self._breaks = [chunk.line_breaks for chunk in self.chunks]
        self._bodies = BodyCache()
        self._modules: dict[int, Module] = {}
        self._index: FileIndex | None = None

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def span(self) -> Span:
        return Span(0, len(self))

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each chunk, and then of the end."""
        return list(accumulate(self._lengths, initial=0))

    @cached_property
    def _first_lines(self) -> list[int]:
        return list(accumulate(self._breaks, initial=0))

    @property
    def index(self) -> FileIndex:
        if self._index is None:
            self._index = FileIndex(self.chunks)
        return self._index

    def module(self, section: int) -> Module:
        if section not in self._modules:
            self._modules[section] = Module(self.chunks, self.index.modules[section], self._bodies)
        return self._modules[section]

    def chunk_at(self, offset: int) -> int:
        return max(0, min(bisect_right(self.starts, offset), len(self.chunks)) - 1)

    def text(self, span: Span | None = None) -> str:
        start, end = span or self.span
        first, last = self.chunk_at(start), self.chunk_at(max(start, end - 1))
        joined = "".join([chunk.text for chunk in self.chunks[first : last + 1]])
        return joined[start - self.starts[first] : end - self.starts[first]]

    @property
    def line_count(self) -> int:
        return self._first_lines[-1] + 1

    def locate(self, offset: int) -> tuple[int, str]:
        """The line of `offset`, counted from 0, and that line's text before it."""
        index = self.chunk_at(offset)
        chunk, within = self.chunks[index], max(0, offset - self.starts[index])
        line = bisect_right(chunk.line_starts, within) - 1
        return self._first_lines[index] + line, chunk.text[chunk.line_starts[line] : within]

    def line(self, number: int) -> tuple[int, str]:
        """The offset at which a line starts, and its text without the line break."""
        if number >= self.line_count:
            return len(self), ""
        index = min(bisect_right(self._first_lines, number), len(self.chunks)) - 1
        chunk = self.chunks[index]
        within = number - self._first_lines[index]
        start, end, *_ = *chunk.line_starts[within : within + 2], len(chunk.text)
        return self.starts[index] + start, chunk.text[start:end].rstrip("\r\n")

    def edited(self, span: Span, text: str) -> tuple["Document", Splice]:
        if not 0 <= span.start <= span.end <= len(self):
            raise ValueError(f"cannot edit {tuple(span)}: the text has {len(self)} characters")
        # The edit may undo its chunk's first line, which then joins the chunk before.
        window = range(max(0, self.chunk_at(span.start) - 1), self.chunk_at(span.end) + 1)
        old, new = self._rewrite(window, span, text)
        is_oversized = len(self) + len(new) - len(old) > MAX_FILE_SIZE
        if is_oversized or has_comment_bracket(old) or has_comment_bracket(new):
            window = range(len(self.chunks))
            _, new = self._rewrite(window, span, text)
        return self._spliced(window, [new] if is_oversized else split(new))

    def _rewrite(self, window: range, span: Span, text: str) -> tuple[str, str]:
        start = self.starts[window.start]
        old = self.text(Span(start, self.starts[window.stop]))
        return old, old[: span.start - start] + text + old[span.end - start :]

    def _spliced(self, window: range, pieces: list[str]) -> tuple["Document", Splice]:
        old = self.chunks[window.start : window.stop]
        same = min(len(old), len(pieces))
        head = next((n for n in range(same) if old[n].text != pieces[n]), same)
        tail = next((n for n in range(same - head) if old[~n].text != pieces[~n]), same - head)
        removed = old[head : len(old) - tail]
        reusable = {chunk.text: chunk for chunk in removed}
        added = [
            reusable.pop(piece) if piece in reusable else Chunk(piece)
            for piece in pieces[head : len(pieces) - tail]
        ]
        splice = Splice(window.start + head, len(removed), len(added))
        before, after = slice(splice.first), slice(splice.first + splice.removed, None)

        document = Document()
        document.chunks = self.chunks[before] + added + self.chunks[after]
        document._lengths = self._lengths[before] + [len(c.text) for c in added]
        document._lengths += self._lengths[after]
        document._breaks = self._breaks[before] + [c.line_breaks for c in added]
        document._breaks += self._breaks[after]
        document._bodies = self._bodies
        self._bodies.forget(set(removed).difference(added))
        if self._index and len(document) <= MAX_FILE_SIZE:
            is_same = [c.outline for c in removed] == [c.outline for c in added]
            document._index = self._index if is_same else FileIndex(document.chunks, self._index)
        return document, splice
