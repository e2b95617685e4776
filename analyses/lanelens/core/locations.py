"""Debug locations: from a `!dbg` attachment to a line of the user's own source file."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from lanelens.ir.names import string_text

_KIND = re.compile(r"!(DI\w+)\s*\(")
_FIELD = re.compile(r'(\w+)\s*:\s*("[^"]*"|!?\w+)')
_LIBRARY_FILE = re.compile(
    r"^/(?:usr/(?!src/)|opt/|rustc/|Library/|Applications/)|/lib/clang/|/include/c\+\+/"
    r"|/\.cargo/|/rustlib/"
)
_MAX_DEPTH = 1000
"""Of scopes or of inlining. Hand-written nodes may form a cycle."""


class SourcePlace(NamedTuple):
    """Lines and columns count from 1."""

    file: str
    directory: str
    """That of the compilation, which a relative `file` counts from."""
    line: int
    column: int

    def path(self, near: Path | None = None) -> Path:
        """IR may come from another machine, so the file is also sought in and above `near`."""
        recorded = Path(self.directory, self.file)
        folders = [near.absolute(), *near.absolute().parents] if near else []
        candidates = [recorded] * recorded.is_absolute()
        candidates += [folder / name for folder in folders for name in (recorded, self.file)]
        return Path(os.path.normpath(next(filter(os.path.isfile, candidates), recorded)))


class Locations:
    """Reads the nodes as text, and only those that it is led to: debug info is most of a module."""

    def __init__(self, definition: Callable[[str], str | None]) -> None:
        """`definition` gives the text that defines a node such as `!12`."""
        self._definition = definition
        self._nodes: dict[str, dict[str, str]] = {}
        self._places: dict[str, SourcePlace | None] = {}
        self._files: dict[str, tuple[str, str] | None] = {}

    def place(self, node: str) -> SourcePlace | None:
        """Of a `DILocation` or a `DISubprogram`.

        Of inlined code, the innermost frame in the compiled file; else the innermost one that is
        in no library's header; else the outermost.
        """
        if node not in self._places:
            frames = list(self._chain(node, "inlinedAt"))
            places = [place for frame in frames if (place := self._frame(frame))]
            main = self._main_file(frames[-1]) if len(places) > 1 else None
            own = [each for each in places if _joined(each.file, each.directory) == main] or [
                each
                for each in places
                if not _LIBRARY_FILE.search(_joined(each.file, each.directory))
            ]
            self._places[node] = next(iter(own or places[-1:]), None)
        return self._places[node]

    def name(self, subprogram: str) -> str:
        """As the source spells it."""
        return string_text(self._fields(subprogram).get("name", '""'))

    def _fields(self, node: str) -> dict[str, str]:
        if node not in self._nodes:
            text = self._definition(node) or ""
            kind = _KIND.search(text)
            self._nodes[node] = dict(reversed(_FIELD.findall(text, kind.end()))) if kind else {}
        return self._nodes[node]

    def _chain(self, node: str, link: str) -> Iterator[str]:
        for _ in range(_MAX_DEPTH):
            yield node
            node = self._fields(node).get(link, "")
            if not node.startswith("!"):
                return

    def _nearest(self, node: str, field: str) -> str:
        values = (self._fields(scope).get(field) for scope in self._chain(node, "scope"))
        return next(filter(None, values), "")

    def _file(self, node: str) -> tuple[str, str] | None:
        if node not in self._files:
            fields = self._fields(node)
            file, directory = (string_text(fields.get(k, '""')) for k in ("filename", "directory"))
            self._files[node] = (file, directory) if file and "\0" not in file + directory else None
        return self._files[node]

    def _frame(self, node: str) -> SourcePlace | None:
        """None for line 0, which marks code that has no one line."""
        fields = self._fields(node)
        line, column = (_number(fields.get(key, "")) for key in ("line", "column"))
        file = self._file(self._nearest(node, "file")) if line else None
        return SourcePlace(*file, line, max(1, column)) if file else None

    def _main_file(self, frame: str) -> str | None:
        file = self._file(self._nearest(self._nearest(frame, "unit"), "file"))
        # rustc appends the name of the codegen unit.
        return _joined(file[0].partition("/@/")[0], file[1]) if file else None


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 11 else 0


def _joined(file: str, directory: str) -> str:
    return os.path.normpath(os.path.join(directory, file))
