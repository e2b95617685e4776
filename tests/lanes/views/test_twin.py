import random
import re
from pathlib import Path

import pytest

from lanelens import Snapshot
from lanelens.core.analysis import ReportRequest, RequestError
from lanelens.ir.span import Span
from lanelens.snapshot import assists
from support.programs import lanelens, llvm_accepts, run
from support.text import at_cursor, rules

EVERY_FORM = Path(__file__).with_name("every_form.ll")
TEXT = EVERY_FORM.read_text()


def scalarized(text, function):
    return assists.apply(
        text, assists.report(Snapshot(text), "scalarize", function, ReportRequest()).action
    )


@pytest.mark.parametrize("function", re.findall(r'(?m)^define [^@]*(@"[^"]*"|@\w+)', TEXT))
def test_the_twin_is_valid_and_proved_equivalent(function):
    text = scalarized(TEXT, function)
    assert run("llvm-as", "-disable-output", stdin=text).stderr == ""
    assert [row.verdict for row in Snapshot(text).compare()] == ["equivalent"]


def test_an_edit_after_scalarizing_is_caught():
    done = lanelens("scalarize", EVERY_FORM, "--function", "a loop")
    assert rules(done.stdout) == []
    assert rules(done.stdout.replace("<i32 1, i32 0>", "<i32 1, i32 1>")) == ["lanes/mismatch"]


def test_a_second_twin_gets_another_name_and_no_second_declaration():
    text = scalarized(scalarized(TEXT, "floats"), "floats")
    assert "@floats.scalar2(" in text
    assert llvm_accepts(text)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("%r = add <vscale x 2 x i8> zeroinitializer, zeroinitializer", "scalable"),
        ("%r = load volatile <2 x i8>, ptr %p", "load volatile"),
        (
            "%r = call <4 x float> @llvm.x86.sse.rcp.ps(<4 x float> zeroinitializer)",
            "@llvm.x86.sse.rcp.ps",
        ),
        ("%r = add <2 x i8> %nowhere, zeroinitializer", "errors"),
        ("%r = add <8192 x i8> zeroinitializer, zeroinitializer", "4096 lanes"),
    ],
)
def test_what_cannot_be_expanded_is_declined_with_a_reason(line, reason):
    subject, offset = at_cursor(f"define void ‸@f(ptr %p) {{\n  {line}\n  ret void\n}}\n")
    [action] = [e for e in assists.actions(subject, Span(offset, offset)) if "Scalarize" in e.title]
    assert reason in action.declined
    with pytest.raises(RequestError, match=reason):
        scalarized(subject.text, "f")


def test_no_view_fails_on_damaged_text():
    """An exception fails the test; so does a rule's, which would be an `internal` finding."""
    rng = random.Random(3)
    functions = re.findall(r"(?ms)^define.*?^}", TEXT)
    odd = [
        "",
        "poison",
        "0",
        "-1",
        "%v",
        "%p",
        "ptr",
        "<1 x i1>",
        "<vscale x 2 x i8>",
        "<2000000000 x i8>",
    ]
    answered = 0
    for _ in range(120):
        text = rng.choice(functions)
        word = rng.choice(list(re.finditer(r"<\d+ x \w+>|%?\w+", text))[4:])
        text = (
            text[: word.start()]
            + rng.choice(odd)
            + (text[word.end() :] if rng.random() < 0.9 else "")
        )
        subject = Snapshot(text)
        for offset in range(0, len(text), 11):
            answered += assists.explain(subject, offset) is not None
        list(assists.actions(subject, Span(0, 0)))
        list(assists.inlay_hints(subject, Span(0, len(text))))
        for kind in ("ddg", "lanes", "scalarized") if subject.subjects().at(0) else ():
            subject.graph(0, kind)
        assert not [
            each for each in rules(text, rules={"lanes": "on"}) if each.startswith("internal")
        ]
    assert answered > 1000


def test_a_twin_does_not_end_the_pair_that_was_there():
    text = (Path(__file__).parents[3] / "examples" / "hadd.ll").read_text()
    twice = scalarized(scalarized(text, "tgt"), "tgt")
    assert [(row.scalar, row.verdict) for row in Snapshot(twice).compare()] == [
        ("tgt.scalar2", "equivalent"),
        ("src", "mismatch"),
        ("tgt.scalar", "equivalent"),
    ]
    assert twice.count("compare @src @tgt") == 1
