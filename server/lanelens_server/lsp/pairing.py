"""Which scalar file each open file is compared with, and what that file holds now.

The user's choice counts first, and otherwise the file's name. An open buffer counts over the disk.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from lanelens.snapshot.files import read_text, sibling_name
from lanelens.snapshot.snapshot import Snapshot
from lanelens_server.lsp.stamps import stamp_of
from lanelens_server.lsp.store import Pairing, View, path_of


class Pairings:
    def __init__(self, views: Mapping[str, View]) -> None:
        self._views = views
        self.chosen: dict[str, str | None] = {}
        """The scalar file's URI by the vector file's. None ends a pairing by name too."""

    def current(self, view: View) -> View:
        """With the same snapshot, unless its scalar file is another one by now or has changed."""
        pairing, scalar = self._find(view)
        old = view.snapshot.scalar
        if (scalar and scalar.document) is not (old and old.document):
            return replace(view, snapshot=view.snapshot.with_scalar(scalar), pairing=pairing)
        return replace(view, pairing=pairing)

    def read(self, uri: str, view: View) -> tuple[Pairing, Snapshot | None]:
        """The file at `uri`, as the scalar file of `view`. What `view` has of it is used again."""
        path = path_of(uri)
        shown = path or Path(unquote(uri).partition(":")[2])
        pairing = Pairing(uri, shown.name)
        if buffer := self._buffer(uri, path):
            pairing = replace(pairing, uri=buffer.uri)
            # Not the buffer's own snapshot, which would keep its own scalar file alive, and so on.
            scalar = Snapshot(buffer.snapshot.document, path=shown)
        elif path is None:
            return replace(pairing, fault="it is neither open nor a file"), None
        else:
            pairing = replace(pairing, stamp=stamp_of(path))
            known, old = view.pairing, view.snapshot.scalar
            if known and pairing.stamp and (known.uri, known.stamp) == (uri, pairing.stamp):
                return replace(pairing, fault=known.fault), old
            try:
                if not path.is_file():
                    return replace(pairing, fault="there is no such file"), None
                text = read_text(path)
            except OSError as error:
                return replace(pairing, fault=error.strerror or "it cannot be read"), None
            is_same = old is not None and old.path == path and old.text == text
            scalar = old if old and is_same else Snapshot(text, path=path)
        if scalar.refusal:
            return replace(pairing, fault=scalar.refusal.problem.message), None
        return pairing, scalar

    def _find(self, view: View) -> tuple[Pairing | None, Snapshot | None]:
        if view.uri in self.chosen:
            uri = self.chosen[view.uri]
            return self.read(uri, view) if uri else (None, None)
        sibling = view.snapshot.path and sibling_name(view.snapshot.path.absolute())
        if sibling is None or not (self._buffer("", sibling) or stamp_of(sibling)):
            return None, None
        pairing, scalar = self.read(sibling.as_uri(), view)
        return replace(pairing, is_by_name=True), scalar

    def _buffer(self, uri: str, path: Path | None) -> View | None:
        """Clients spell one path's URI in several ways."""
        same = (each for each in self._views.values() if path and each.snapshot.path == path)
        return self._views.get(uri) or next(same, None)
