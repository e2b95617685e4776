"""An edit costs what it touches, and leaves what opening the result would."""

from dataclasses import replace

import pytest
from hypothesis import given, settings

from lanelens import Snapshot
from lanelens.snapshot import checker, outcome
from support.edits import SAMPLE, edit_lists, place


@settings(max_examples=60)
@given(edit_lists)
def test_edits_leave_the_text_and_findings_of_a_fresh_start(steps):
    snapshot, text = Snapshot(SAMPLE), SAMPLE
    for step in steps:
        snapshot.findings()
        for edit in step:
            start, end, inserted = place(text, edit)
            snapshot, text = (
                snapshot.edit(start, end, inserted),
                text[:start] + inserted + text[end:],
            )
    fresh = Snapshot(text)
    assert [each.text for each in snapshot.document.chunks] == [
        each.text for each in fresh.document.chunks
    ]
    assert snapshot.findings() == fresh.findings()
    assert "internal/error" not in [each.rule for each in fresh.findings()]


MODULE = """\
declare token @llvm.experimental.convergence.entry()
declare void @sync() #0

define void @calls_sync() convergent {
  %all = call token @llvm.experimental.convergence.entry()
  call void @sync()
  ret void
}

define i32 @apart(i32 %a) {
  %b = add i32 %a, 1
  ret i32 %b
}

attributes #0 = { nounwind }
"""


@pytest.fixture
def analysed(monkeypatch):
    """The names in the chunks that have been analysed."""
    names = []

    def analyse(world, section, chunk, **options):
        names.extend(each.name for each in chunk.definitions)
        return outcome.analyse(world, section, chunk, **options)

    monkeypatch.setattr(checker, "analyse", analyse)
    return names


def after_edit(analysed, old, new):
    snapshot = Snapshot(MODULE)
    assert snapshot.findings() == []
    analysed.clear()
    start = MODULE.index(old)
    return [each.rule for each in snapshot.edit(start, start + len(old), new).findings()]


def test_an_edit_in_a_body_analyses_that_function_alone(analysed):
    assert after_edit(analysed, "%a, 1", "%gone, 1") == ["syntax/undefined-name"]
    assert analysed == ["@apart"]


def test_an_edit_to_an_attribute_group_reaches_the_functions_that_read_it(analysed):
    assert after_edit(analysed, "nounwind", "convergent") == ["convergence/mixed-control"]
    assert analysed == ["@calls_sync", "#0"]


def test_a_snapshot_keeps_its_answers_after_an_edit():
    before = Snapshot(MODULE)
    after = before.edit(0, 0, "oops\n")
    assert (before.text, before.findings()) == (MODULE, [])
    assert [each.rule for each in after.findings()] == ["syntax/unexpected-text"]


def test_a_failure_of_ours_is_confined_to_its_function(monkeypatch):
    def explode(fn):
        if fn.function.name == "@apart":
            raise KeyError("planted")
        return ()

    faulty = replace(outcome.ANALYSES[0], wants=lambda *_: True, lenses=explode)
    monkeypatch.setattr(outcome, "ANALYSES", (faulty, *outcome.ANALYSES[1:]))
    findings = Snapshot(MODULE.replace("nounwind", "convergent")).findings()
    assert [each.rule for each in findings] == ["convergence/mixed-control", "internal/error"]
    assert "planted" in findings[1].message
