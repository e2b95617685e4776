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
_COMPILED, _OWN, _LIBRARY = range(3)
"""Ranks of a file: the one that was compiled, another of the user's, or a library's header."""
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


class _File(NamedTuple):
    name: str
    directory: str
    path: str


class _Frame(NamedTuple):
    place: SourcePlace
    rank: int


class Locations:
    """Reads the nodes as text, and only those that it is led to: debug info is most of a module."""

    def __init__(self, definition: Callable[[str], str | None]) -> None:
        """`definition` gives the text that defines a node such as `!12`."""
        self._definition = definition
        self._nodes: dict[str, dict[str, str]] = {}
        self._frames: dict[str, _Frame | None] = {}
        self._files: dict[str, tuple[_File, int] | None] = {}

    def place(self, node: str) -> SourcePlace | None:
        """Of a `DILocation` or a `DISubprogram`.

        Of inlined code, the innermost frame in the compiled file; else the innermost one that is
        in no library's header; else the outermost.
        """
        best = None
        for name in self._chain(node, "inlinedAt"):
            if name not in self._frames:
                self._frames[name] = self._frame(name)
            frame = self._frames[name]
            if frame and (best is None or frame.rank < best.rank or best.rank == _LIBRARY):
                best = frame
                if best.rank == _COMPILED:
                    break
        return best and best.place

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

    def _frame(self, node: str) -> _Frame | None:
        """None for line 0, which marks code that has no one line."""
        fields = self._fields(node)
        line, column = _number(fields.get("line", "")), _number(fields.get("column", ""))
        scope = node if "file" in fields else fields.get("scope", "")
        if scope not in self._files:
            self._files[scope] = self._ranked_file(scope)
        if not line or (found := self._files[scope]) is None:
            return None
        file, rank = found
        return _Frame(SourcePlace(file.name, file.directory, line, max(1, column)), rank)

    def _ranked_file(self, scope: str) -> tuple[_File, int] | None:
        file, compiled = self._file(scope), self._file(self._nearest(scope, "unit"))
        if file is None:
            return None
        if compiled and compiled.path == file.path:
            return file, _COMPILED
        return file, _LIBRARY if _LIBRARY_FILE.search(file.path) else _OWN

    def _file(self, scope: str) -> _File | None:
        fields = self._fields(self._nearest(scope, "file"))
        name, directory = (string_text(fields.get(key, '""')) for key in ("filename", "directory"))
        if not name or "\0" in name + directory:
            return None
        # rustc appends the name of the codegen unit to that of the compiled file.
        path = os.path.normpath(os.path.join(directory, name.partition("/@/")[0]))
        return _File(name, directory, path)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 11 else 0
