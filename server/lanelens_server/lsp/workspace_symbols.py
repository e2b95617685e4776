"""Finds functions, globals and types in the open files and in the workspace's `.ll` files."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from threading import Lock

from lsprotocol import types as lsp

from lanelens.core.prose import printable
from lanelens.editing import outline
from lanelens.snapshot.files import read_text
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.lsp.navigation import SYMBOL_KINDS
from lanelens_server.lsp.server import Server
from lanelens_server.lsp.store import View, path_of

_MAX_RESULTS = 500
_MAX_FILE_BYTES = 8 << 20
_MAX_KNOWN = 300_000
_READING_SECONDS = 1.0
"""For each request. What was read is kept, so a large checkout is covered as the user types on."""


def register(server: Server) -> None:
    files = _Files()

    async def search(params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation]:
        roots = [*server.workspace.folders, server.workspace.root_uri or ""]
        folders = list(filter(None, map(path_of, dict.fromkeys(roots))))
        views = list(server.views.values())
        found = await server.in_thread(files.search, params.query, views, folders, server.encoding)
        for each in found:
            each.kind = server.kind("workspace.symbol.symbol_kind", each.kind, lsp.SymbolKind.Field)
        return found

    server.feature(lsp.WORKSPACE_SYMBOL)(search)


def _symbols(view: View, query: str) -> Iterator[lsp.SymbolInformation]:
    for entry, section in outline.search(view.snapshot, query):
        location, kind = view.location(entry.name_span), SYMBOL_KINDS[entry.kind]
        container = printable(section) or None
        yield lsp.SymbolInformation(location, printable(entry.name), kind, container_name=container)


class _Files:
    def __init__(self) -> None:
        self._known: dict[Path, tuple[int, list[lsp.SymbolInformation]]] = {}
        self._count = 0
        self._lock = Lock()

    def search(
        self, query: str, views: list[View], folders: list[Path], encoding: str
    ) -> list[lsp.SymbolInformation]:
        found: list[lsp.SymbolInformation] = []
        for view in views:
            found += islice(_symbols(view, query), _MAX_RESULTS)
        matches, seen = outline.matcher(query), {view.snapshot.path for view in views}
        deadline = time.monotonic() + _READING_SECONDS
        with self._lock:
            for path in (each for folder in folders for each in _ir_files(folder)):
                if len(found) >= _MAX_RESULTS:
                    break
                if path not in seen:
                    seen.add(path)
                    symbols = self._of_file(path, encoding, may_read=time.monotonic() < deadline)
                    found += (each for each in symbols if matches(each.name))
        return found[:_MAX_RESULTS]

    def _of_file(self, path: Path, encoding: str, *, may_read: bool) -> list[lsp.SymbolInformation]:
        changed, symbols = self._known.get(path, (0, []))
        try:
            status = path.stat()
            is_affordable = status.st_size <= _MAX_FILE_BYTES and self._count < _MAX_KNOWN
            if status.st_mtime_ns != changed and may_read and is_affordable and path.is_file():
                self._count -= len(symbols)
                symbols = list(
                    _symbols(View(path.as_uri(), 0, Snapshot(read_text(path)), encoding), "")
                )
                self._count += len(symbols)
                self._known[path] = status.st_mtime_ns, symbols
        except OSError:
            return []
        return symbols


def _ir_files(folder: Path) -> Iterator[Path]:
    for parent, children, files in os.walk(folder):
        children[:] = sorted(c for c in children if not c.startswith(".") and c != "node_modules")
        yield from (Path(parent, each) for each in sorted(files) if each.endswith(".ll"))
