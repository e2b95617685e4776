"""Changes as an editor sends them, in each encoding."""

import pytest
from hypothesis import given, settings
from lsprotocol import types as lsp

from lanelens import Snapshot
from lanelens_server.lsp.store import View
from support.editor import CODECS, URI, position
from support.edits import SAMPLE, edit_lists, place

# Characters of every width on most lines, so that edits land after them.
WIDE = SAMPLE.replace("\n  ", "\r\n /* é→😀 */ ")


@pytest.mark.parametrize("encoding", CODECS)
@settings(max_examples=40)
@given(steps=edit_lists)
def test_changes_leave_the_text_and_findings_of_a_fresh_start(encoding, steps):
    view, text = View(URI, 0, Snapshot(WIDE), encoding), WIDE
    for version, step in enumerate(steps, 1):
        view.snapshot.findings()
        changes = []
        for edit in step:
            start, end, inserted = place(text, edit)
            lines = lsp.Range(position(text, start, encoding), position(text, end, encoding))
            changes.append(lsp.TextDocumentContentChangePartial(lines, inserted))
            text = text[:start] + inserted + text[end:]
        view = view.changed(version, changes)
    assert view.snapshot.text == text
    findings = view.snapshot.findings()
    assert findings == Snapshot(text).findings()
    assert [view.positions.position(each.span.start) for each in findings] == [
        position(text, each.span.start, encoding) for each in findings
    ]
