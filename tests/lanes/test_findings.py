"""What users see of a verdict: the diagnostic, the lens, the JSON row and the reproducer."""

import json
import random
import re

import pytest

from lanelens import Snapshot
from lanelens.lanes.verdict import verdicts
from support.cases import CASES, EXAMPLES
from support.editor import editor
from support.programs import lanelens, run

HADD = (EXAMPLES / "hadd.ll").read_text()
PAIRS = sorted((CASES / "lanes").glob("*.ll"))


def line_of(text, place):
    return text.split("\n")[place.range.line - 1].strip()


def test_a_mismatch_sits_where_the_lane_goes_wrong_and_names_both_stores():
    [finding] = Snapshot(HADD).findings()
    assert finding.message.split("\n") == [
        "lane 2 stored to %out+8 is in[4] + in[7]; @src stores in[4] + in[5]",
        "witness: in[4] = 16, in[5] = 22, in[7] = 37, and 5 more",
        "@src leaves 38 at %out+8; @tgt leaves 53 at %out+8",
    ]
    assert line_of(HADD, finding).startswith("%odd = shufflevector")
    assert [line_of(HADD, each)[:21] for each in finding.related] == [
        "store <4 x i32> %sums",
        "store i32 %sum2, ptr ",
    ]


@pytest.mark.parametrize(
    ("case", "instruction", "words"),
    [
        ("division-by-poison-padding-lane", "udiv <", "lane 3 of this 'udiv' divides by poison"),
        ("load-alignment-overstated", "load <", "aligned to 8 bytes"),
        ("load-hoisted-over-aliasing-store", "load <", "%in = %out-4"),
        ("nsw-spread-to-all-lanes", "add nsw <", "despite 'nsw'"),
        ("poison-lane-stored", "shufflevector", "the mask element is poison"),
        ("sub-operands-swapped-in-one-lane", "sub <", "is a[1] - b[1]; @src returns b[1] - a[1]"),
        ("narrowed-then-zero-extended", "zext <2 x i16>", "returns -5"),
        ("extra-bytes-stored", "store <", "@src has no store there"),
        ("loop-phi-lanes-crossed", "shufflevector", "n = 2"),
    ],
)
def test_each_kind_of_fault_is_placed_and_explained(case, instruction, words):
    text = (CASES / "lanes" / f"{case}.ll").read_text()
    [finding] = [each for each in Snapshot(text).findings() if each.rule == "lanes/mismatch"]
    assert instruction in line_of(text, finding)
    assert words in finding.message


def test_an_unknown_verdict_names_what_stopped_the_proof():
    text = (EXAMPLES / "hadd-fixed.ll").read_text().replace("store <4", "store volatile <4")
    [finding] = Snapshot(text).findings()
    assert (finding.rule, str(finding.severity)) == ("lanes/unproved", "information")
    assert line_of(text, finding).startswith("store volatile")


def test_a_scalar_function_that_is_always_undefined_says_so():
    text = "define i8 @src() {\n  %r = udiv i8 1, 0\n  ret i8 %r\n}\ndefine i8 @tgt() {\n  ret i8 7\n}\n"
    [row] = Snapshot(text).compare()
    assert (row.verdict, row.reason) == (
        "equivalent",
        "@src is undefined on every input, which allows anything",
    )


def test_the_command_line_writes_a_reproducer_that_shows_the_witness(tmp_path):
    done = lanelens("compare", "--format=json", "--reproducer", tmp_path, EXAMPLES / "hadd.ll")
    [row] = json.loads(done.stdout)
    assert (done.returncode, row["witness"]["inputs"]["in[7]"]) == (1, "37")
    [module] = tmp_path.iterdir()
    replay = run("lli", module, check=False)
    assert (replay.returncode, replay.stdout) == (1, f"scalar: {38:#x}\nvector: {53:#x}\n")


def test_every_difference_of_values_replays():
    reproducers = [
        row.reproducer for path in PAIRS for row in Snapshot.read(path).compare() if row.reproducer
    ]
    assert len(reproducers) >= 10
    for text in reproducers:
        replay = run("lli", stdin=text, check=False)
        assert (replay.returncode, replay.stderr) == (1, ""), text


async def lens_titles(ed):
    return [each.command.title for each in await ed.lenses()]


async def test_the_editor_refines_a_verdict_that_needs_the_solver():
    # One input in four thousand million tells these apart.
    text = """
define i32 @src(i32 %x) {
  ret i32 %x
}
define i32 @tgt(i32 %x) {
  %m = mul i32 %x, 77
  %rare = icmp eq i32 %m, 123456789
  %r = select i1 %rare, i32 0, i32 %x
  ret i32 %r
}
"""
    async with editor() as ed:
        ed.open(text)
        [found] = await ed.expect("lanes/mismatch")
        assert ed.covered(found.range).startswith("%r = select")
        assert (await lens_titles(ed))[0].startswith("✗ differs from @src: the result is")
        ed.replace("i32 0, i32 %x", "i32 %x, i32 %x")
        await ed.expect()
        assert await lens_titles(ed) == ["✓ equivalent to @src"]


def test_damaged_pairs_never_fail():
    source = random.Random(0)
    words = [
        "i1",
        "i64",
        "float",
        "ptr",
        "poison",
        "undef",
        "0",
        "-1",
        "99",
        "",
        "<2000000000 x i32>",
        "%out",
    ]
    for path in PAIRS * 3:
        text = path.read_text()
        word = source.choice(
            list(re.finditer(r"(?m)(?<= )[%\w.]+(?=.*$)", text[text.index("define") :]))
        )
        at = text.index("define") + word.start()
        damaged = text[:at] + source.choice(words) + text[at + len(word[0]) :]
        subject = Snapshot(damaged if source.random() < 0.8 else damaged[: at + 20])
        assert not [each for each in subject.compare() if "LaneLens failed" in each.reason], damaged


async def test_a_long_pair_is_decided_once_typing_pauses():
    def function(name, last):
        steps = [f"  %v{n + 1} = add i32 %v{n}, {n}" for n in range(300)]
        return "\n".join(
            [f"define i32 @{name}(i32 %v0) {{", *steps, f"  ret i32 %v{last}", "}", ""]
        )

    text = function("src", 300) + function("tgt", 299)
    [quick] = verdicts(Snapshot(text).subjects().require("tgt").fn)
    assert quick.is_pending
    async with editor() as ed:
        ed.open(text)
        await ed.expect("lanes/mismatch")
