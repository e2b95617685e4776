import re

import pytest

from lanelens.core.analysis import RequestError
from lanelens.ir.span import Span
from lanelens.snapshot import assists
from phi.oracle import TRIPLE, broken_by_opt, ladder, loop
from support.cases import EXAMPLES
from support.programs import render
from support.text import hover, snapshot

EXAMPLE = (EXAMPLES / "phi-chain.ll").read_text()
INSERT = "insertelement T {}, float 1.0, i32 {}"
SHUFFLE = "%next = shufflevector T {}, T {}, <2 x i32> <i32 1, i32 2>"


def hover_on(name, text, **settings):
    return re.sub(" +", " ", hover(text.replace(f"{name} = ", f"‸{name} = "), **settings))


def test_hover_lists_every_member_and_input():
    text = hover_on("%colour", EXAMPLE)
    for line in [
        "%source yes zeroinitializer %entry yes: a constant",
        " %pixel %fetch no: the result of load",
        "%colour no %source %fetched no: a member of this chain",
        " %rgb %grey no: %r inserts into %opaque from another block",
        "%result no %colour %filled no: a member of this chain",
        "Each PHI holds 128 bits, or 4 registers, and would become 4 × float.",
    ]:
        assert f"\n{line}\n" in text
    assert "move or copy %opaque into %grey, above %r." in text
    assert "measure before changing anything" in text


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("%next = " + INSERT.format("%b", "%i"), "no: %next inserts at an index that is not a literal"),
        ("%next = " + INSERT.format("%b", 2), "no: %next inserts past the last lane, 1"),
        ("%next = " + INSERT.format("%b", 1), "no: inserts set 1 of 2 lanes of %b, an argument"),
        ("%next = " + INSERT.format("poison", 1), "yes: inserts set 1 of 2 lanes of a constant"),
        (f"%x = {INSERT.format('%b', 0)}\n%next = {INSERT.format('%x', 1)}", "yes: inserts in one block set all 2"),
        (SHUFFLE.format("%v", "%b"), "yes: a shuffle with a source in its own block"),
        (SHUFFLE.format("%a", "%b"), "no: a shuffle with no source in its block"),
        ("%next = fdiv T %a, %b, !fpmath !{float 2.5}", "yes: the result of fdiv, already split into lanes"),
    ],
)  # fmt: skip
def test_each_input_has_its_reason(body, reason):
    assert f"%next %loop {reason}" in hover_on("%v", loop(body, vector="<2 x float>"))


def pair(body, before=""):
    return loop(body, vector="<2 x float>", before=before)


BEGUN = "%x = " + INSERT.format("poison", 0)
FINISHED = "%next = " + INSERT.format("%x", 1)
PASSED_ON = "  br label %end\nend:\n  %w = phi <4 x float> [ %v1, %b1 ]\n  ret <4 x float> "
LONE = TRIPLE + ladder([True])


@pytest.mark.parametrize(
    ("before", "name", "advice", "after"),
    [
        (pair(FINISHED, BEGUN), "%v", "move or copy %x into %loop", pair(f"{BEGUN}\n{FINISHED}")),
        (
            pair(SHUFFLE.format("poison", "%b")),
            "%v",
            "swap the operands of %next",
            pair(SHUFFLE.format("%b", "poison")),
        ),
        (
            pair("%next = " + INSERT.format("%b", 1)),
            "%v",
            "copy lane 0 of %b into %next with extractelement and insertelement in %loop",
            pair(f"%x = {INSERT.format('%b', 1)}\n%next = {INSERT.format('%x', 0)}"),
        ),
        (LONE.replace("  ret <4 x float> ", PASSED_ON), "%w", "delete %w", LONE),
        (
            LONE.replace("  ret <4 x float> %v1", f"{PASSED_ON}%w"),
            "%w",
            "use %v1 in place of %w",
            LONE,
        ),
        (
            TRIPLE + ladder([True, False]),
            "%v1",
            "replace %v0, which %v2 takes from %side2, with a constant",
            TRIPLE + ladder([True, True]),
        ),
    ],
    ids=["move", "swap", "fill", "delete", "bypass", "constant"],
)
def test_the_smallest_change_does_flip_opts_decision(before, name, advice, after):
    assert f"flip the vote: {advice}" in hover_on(name, before)
    assert not broken_by_opt(before)
    assert broken_by_opt(after)


def test_only_a_chain_one_vote_short_is_told_of_a_change():
    assert "flip" not in hover_on("%v1", TRIPLE + ladder([False, False]))
    assert "No vote to spare" in hover_on("%v1", TRIPLE + ladder([True, True, False]))
    assert "spare" not in hover_on("%v1", TRIPLE + ladder([True, True, True]))


def test_hover_names_the_ignored_flags_and_the_settings():
    flag = "-amdgpu-codegenprepare-break-large-phis=0"
    text = hover_on("%v1", f"; RUN: llc {flag} -global-isel=1\n{LONE}", phi={"threshold": 64})
    assert "phi.threshold = 64" in text
    assert f"ignored, since a test can have several: here {flag} and -global-isel=1." in text


def test_a_join_gives_the_width_of_all_its_phis():
    text = loop("%next = load T, ptr %p", vector="<7 x i8>", incoming="poison").replace(
        "  %v =", "  %n = phi i64 [ 0, %entry ], [ %n, %loop ]\n  %v ="
    )
    width = "The 2 PHIs of %loop hold 4 registers of 32 bits in all, and 6 after breaking."
    assert width in hover(text.replace("loop:", "‸loop:"))
    assert width in hover_on("%n", text)
    assert "becomes 1 × <4 x i8> and 3 × i8, in 4 registers" in hover_on("%v", text)
    [hint] = assists.inlay_hints(snapshot(text), Span(0, len(text)))
    assert (text[: hint.offset][-5:], hint.label) == ("loop:", "PHIs: 4 registers")


def test_a_small_phi_says_why_it_has_no_hint():
    assert "it has 32 bits" in hover_on("%v1", TRIPLE + ladder([True], vector="<2 x i16>"))


def test_other_targets_hear_nothing_of_amdgpu():
    assert "Chain" not in (hover(ladder([True, True]).replace("%v1 =", "‸%v1 =")) or "")


def test_a_long_chain_is_cut_around_the_hovered_member():
    text = hover_on("%v150", TRIPLE + ladder([True] * 200))
    assert "\n%v150 yes" in text
    assert "Not listed: 160 more members" in text


def test_the_graph_shows_members_inputs_and_votes():
    drawing = snapshot(EXAMPLE).graph("blend", "phi")
    places = {EXAMPLE[slice(*span)] for span in drawing.nodes.values()}
    assert places == {"%source", "%colour", "%result", "zeroinitializer", "%pixel", "%rgb", "%top"}
    svg = render(drawing.dot)
    assert (svg.count("votes to break; kept whole"), svg.count("no vote; kept whole")) == (1, 2)
    assert svg.count('class="edge') == 6


def test_focus_and_depth_choose_the_nearest_members():
    subject = snapshot(TRIPLE + ladder([True] * 9))
    drawing = subject.graph("f", "phi", focus="%v5", depth=1)
    assert sorted(drawing.focus.values()) == ["%v4", "%v5", "%v6"]
    with pytest.raises(RequestError, match="neither a large PHI"):
        subject.graph("f", "phi", focus="%c")


def test_a_huge_graph_is_truncated():
    drawing = snapshot(TRIPLE + ladder([True] * 1100)).graph("f", "phi")
    assert drawing.truncated
    assert len(drawing.nodes) == 2000


def test_an_empty_graph_says_why():
    assert "target.triple" in render(snapshot(ladder([True])).graph("f", "phi").dot)
