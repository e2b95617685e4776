"""An open file. pygls's own store splits lines at form feeds, and copies the file on each edit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from lanelens.core.analysis import Edit
from lanelens.ir.span import Span
from lanelens.snapshot.places import Place
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.lsp.positions import Positions


def path_of(uri: str) -> Path | None:
    """None for an untitled buffer."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path) if path and "\0" not in path else None


@dataclass(frozen=True, slots=True)
class Pairing:
    """The scalar file that an open file is compared with."""

    uri: str
    name: str
    is_by_name: bool = False
    """The user has not chosen it."""
    fault: str = ""
    """Why it cannot be compared with."""
    stamp: object = field(default=None, compare=False)
    """That of the file on disk, unless the text is an open buffer's."""


@dataclass(frozen=True, slots=True)
class View:
    """One version of an open file. It never changes, so any thread may read it."""

    uri: str
    version: int
    snapshot: Snapshot
    encoding: str
    focus: int = 0
    """The offset of the last edit."""
    pairing: Pairing | None = None

    @property
    def positions(self) -> Positions:
        return Positions(self.snapshot.document, self.encoding)

    def changed(
        self, version: int, changes: Sequence[lsp.TextDocumentContentChangeEvent]
    ) -> "View":
        view = replace(self, version=version)
        for change in changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                span = view.positions.span(change.range)
            else:
                span = view.snapshot.document.span
            view = replace(view, snapshot=view.snapshot.edit(*span, change.text), focus=span.start)
        return view

    def location(self, span: Span, path: Path | None = None) -> lsp.Location:
        """With a `path`, the span lies in the scalar file."""
        if path is None or self.snapshot.scalar is None or self.pairing is None:
            return lsp.Location(self.uri, self.positions.range(span))
        positions = Positions(self.snapshot.scalar.document, self.encoding)
        return lsp.Location(self.pairing.uri, positions.range(span))

    def link(self, place: Place) -> str | None:
        uri = self.location(place.span, place.path).uri
        is_safe = not set(uri) & set("<>\r\n")
        return f"{uri}#L{place.range.line},{place.range.column}" if is_safe else None

    def text_edits(self, edits: Iterable[Edit]) -> list[lsp.TextEdit]:
        positions = self.positions
        return [lsp.TextEdit(positions.range(span), text) for span, text in edits]
