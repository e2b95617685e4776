"""A mismatch that a grant would remove says so, and a quick fix adds the comment."""

import pytest

from lanelens import Snapshot
from lanelens.snapshot import assists
from support.cases import CASES
from support.editor import editor
from support.text import snapshot
from support.witnesses import pair

POISON = pair(
    "i1 (i1 %a, i1 %b)",
    "%r = select i1 %a, i1 %b, i1 false ; ret i1 %r",
    "%r = and i1 %a, %b ; ret i1 %r",
)
OVERLAP = (CASES / "lanes" / "load-hoisted-over-aliasing-store.ll").read_text()
ALIGNMENT = (CASES / "lanes" / "load-alignment-overstated.ll").read_text()
SUM = "%s = fadd float %a, %b ; %r = fadd float %s, %c ; ret float %r"
FLOATS = "float (float %a, float %b, float %c)"
ROUNDING = pair(FLOATS, SUM, "%s = fadd float %b, %c ; %r = fadd float %s, %a ; ret float %r")
EXCUSED = {
    "defined-inputs": POISON,
    "values-only": OVERLAP,
    "values-only ": ALIGNMENT,
    "reassociate": ROUNDING,
}


def row_of(text, **grants):
    [row] = snapshot(text, compare=grants).compare()
    return row


def test_poison_is_named_first():
    assert row_of(POISON).reason.split("\n") == [
        "if b is poison, the result is a & b, which can be poison; @src returns a ? b : false",
        "witness: b = poison, a = false",
        "@src returns false; @tgt returns poison",
        "no difference was found if no input is poison: to assume that, pass --defined-inputs "
        "or add '; lanelens: assume defined-inputs'",
    ]


def test_overlap_is_named_first():
    lines = row_of(OVERLAP).reason.split("\n")
    assert lines[0].startswith("if %in overlaps %out, ")
    assert any(each.startswith("witness: %in = %out") for each in lines)


def test_a_witness_that_needs_no_poison_is_preferred():
    text = pair(
        "i1 (i1 %a, i1 %b, i16 %x)",
        "%r = select i1 %a, i1 %b, i1 false ; ret i1 %r",
        "%c = icmp ne i16 %x, 777 ; %d = and i1 %a, %c ; %r = and i1 %d, %b ; ret i1 %r",
    )
    row = row_of(text)
    assert row.witness["inputs"] == {"a": "true", "b": "true", "x": "777"}
    assert row.witness["vanishes_under"] == []


def test_rounding_is_told_from_a_wrong_formula():
    rounded = row_of(ROUNDING)
    assert 0 < rounded.witness["ulps"] < 100
    assert "in the last place away" in rounded.reason
    wrong = pair(FLOATS, SUM, "%s = fadd float %b, %c ; %r = fsub float %s, %a ; ret float %r")
    for row in (row_of(wrong), row_of(wrong, reassociate=True)):
        assert row.witness["ulps"] > 1000
        assert "--reassociate" not in row.reason


def test_a_reciprocal_is_no_regrouping():
    text = pair(
        "float (float %a, float %b)",
        "%r = fdiv float %a, %b ; ret float %r",
        "%i = fdiv float 1.0, %b ; %r = fmul float %a, %i ; ret float %r",
    )
    assert row_of(text).witness["vanishes_under"] == []


def test_an_extra_write_is_a_mismatch_whatever_is_assumed():
    text = (CASES / "lanes" / "extra-bytes-stored.ll").read_text()
    assert row_of(text).witness["vanishes_under"] == []
    assert row_of(text, values_only=True).verdict == "mismatch"


@pytest.mark.parametrize("grant", EXCUSED)
def test_the_quick_fix_removes_the_mismatch(grant):
    text, grant = EXCUSED[grant], grant.strip()
    assert row_of(text).witness["vanishes_under"] == [grant]
    [(title, fixed)] = comments_offered(text).items()
    assert title == f"Add '; lanelens: assume {grant}'"
    assert row_of(fixed).verdict != "mismatch"


def comments_offered(text):
    subject = Snapshot(text)
    [finding] = [each for each in subject.findings() if each.rule == "lanes/mismatch"]
    offered = (
        each for each in assists.actions(subject, finding.span) if each.fixes == finding.rule
    )
    return {each.title: assists.apply(text, each) for each in offered}


def test_a_plain_mismatch_offers_no_comment():
    assert not comments_offered(pair("i8 (i8 %x)", "ret i8 %x", "%r = add i8 %x, 1 ; ret i8 %r"))


async def test_the_editor_drops_the_finding_once_the_comment_is_there():
    async with editor() as ed:
        ed.open(POISON)
        [found] = await ed.expect("lanes/mismatch")
        assert found.message.startswith("if b is poison")
        [fix] = [each for each in await ed.actions("%r = and") if "assume" in each.title]
        [[edit]] = [each.edits for each in fix.edit.document_changes]
        ed.replace("define i1 @tgt", f"{edit.new_text}define i1 @tgt")
        await ed.expect()
