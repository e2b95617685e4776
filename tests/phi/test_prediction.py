import pytest

from phi.oracle import TRIPLE, broken_by_hints, broken_by_opt, hints, ladder, loop
from support.text import check, rules, snapshot

WHOLE = "%next = load T, ptr %p"
SMALL = "%m = and T %v, splat (i32 7)\n  "
FRACT = """%floor = call T @llvm.floor(T %v)
  %rest = fsub T %v, %floor
  %next = call nnan T @llvm.minnum(T %rest, T splat (float 0x3FEFFFFFE0000000))"""
RSQ = "%s = call contract T @llvm.sqrt(T %v)\n  %next = fdiv contract {} T %b, %s"
SELECT = "%s = select i1 %c, T splat (i32 7), T splat (i32 9)\n  %next = udiv T {}, %s"


def test_the_message_gives_the_size_the_votes_and_the_threshold():
    [hint] = hints(TRIPLE + ladder([True] * 4 + [False] * 3))
    assert hint.message == (
        "Chain of 7 <4 x float> PHIs is kept whole: 4 have a breakable input, 5 are needed."
    )
    assert len(hint.related) == 6


@pytest.mark.parametrize(
    ("header", "target", "advised"),
    [
        (TRIPLE, {}, True),
        ("; RUN: llc -mtriple=amdgcn < %s\n", {}, True),
        ("", {"triple": "amdgcn"}, True),
        ("", {}, False),
        ("; RUN: llc -march=r600 < %s\n", {}, False),
        ('target triple = "nvptx64"\n', {"triple": "amdgcn"}, False),
    ],
)
def test_only_amdgcn_gets_advice(header, target, advised):
    assert rules(header + ladder([True]), target=target) == ["phi/break"] * advised


def test_flags_on_run_lines_are_ignored():
    flag = "-amdgpu-codegenprepare-force-break-large-phis"
    assert rules(f"; RUN: llc -mtriple=amdgcn {flag}\n{ladder([False])}") == ["phi/keep"]


def test_optnone_outranks_forcing():
    text = loop(WHOLE, attributes="#0") + "attributes #0 = { noinline optnone }\n"
    [hint] = hints(text, phi={"force": True})
    assert (hint.rule, "optnone" in hint.message) == ("phi/keep", True)


def test_an_unused_member_of_a_broken_chain_has_its_own_hint():
    check("""
        target triple = "amdgcn-amd-amdhsa"
        define <2 x i32> @f() {
        entry:
          br label %loop
        loop:
          %idle = phi <2 x i32> [ poison, %entry ], [ %v, %loop ]
        ; ^ phi/keep although its chain is broken
          %v = phi <2 x i32> [ poison, %entry ], [ %v, %loop ]
        ; ^ phi/break Chain of 2
          br label %loop
        }
    """)


@pytest.mark.parametrize(
    ("vector", "body", "is_broken"),
    [
        ("<2 x i128>", "%next = udiv T %v, %b", False),
        ("<4 x i32>", SELECT.format("splat (i32 70)"), False),
        ("<4 x i32>", SELECT.format("%b"), True),
        ("<4 x i32>", "%next = mul T %v, splat (i32 3)", False),
        ("<2 x double>", RSQ.format(""), True),
        ("<2 x double>", "%next = fdiv fast T %v, %b", False),
        ("<2 x float>", RSQ.format("afn") + ", !fpmath !{float 1.0}", True),
        ("<2 x float>", RSQ.format("afn"), False),
        ("<2 x float>", "%next = shufflevector T poison, T %b, <2 x i32> <i32 2, i32 3>", False),
        ("<2 x float>", "%next = shufflevector T %b, T poison, <2 x i32> <i32 1, i32 0>", True),
    ],
)
def test_rewrites_below_the_phi(vector, body, is_broken):
    text = loop(body, vector=vector)
    [hint] = hints(text)
    assert "may be" not in hint.message
    assert bool(broken_by_opt(text)) == (hint.rule == "phi/break") == is_broken


@pytest.mark.parametrize(
    ("vector", "body", "doubt"),
    [
        ("<4 x i32>", SMALL + "%next = mul T %m, %m", "fit in 24 bits"),
        ("<4 x i16>", "%next = mul T %v, %b", "divergent"),
        ("<4 x float>", "%next = call T @llvm.sqrt(T %v), !fpmath !{float 1.0}", "denormal"),
        ("<4 x float>", FRACT, "fract"),
    ],
)
def test_a_vote_that_hangs_on_a_missing_analysis_says_so(vector, body, doubt):
    [hint] = hints(loop(body, vector=vector))
    assert "may be broken or kept whole" in hint.message
    assert doubt in hint.message
    [settled] = hints(loop(body, vector=vector, incoming="poison"))
    assert (settled.rule, "may be" in settled.message) == ("phi/break", False)


def test_a_gpu_with_16_bit_instructions_leaves_a_short_multiplication_alone():
    text = loop("%next = mul T %v, %b", vector="<4 x i16>", attributes='"target-cpu"="gfx90a"')
    [hint] = hints(text)
    assert hint.message == "Lone <4 x i16> PHI is kept whole: it has no breakable input."
    assert not broken_by_opt(text)


@pytest.mark.parametrize(("layout", "slices"), [("", 0), ('target datalayout = "e-p3:64:64"\n', 2)])
def test_pointer_sizes_come_from_the_layout_or_the_target(layout, slices):
    text = layout + loop(WHOLE, vector="<2 x ptr addrspace(3)>", incoming="poison")
    found = hints(text, phi={"threshold": 64})
    expected = broken_by_opt(text, "-amdgpu-codegenprepare-break-large-phis-threshold=64")
    assert broken_by_hints(found) == expected
    assert len(found) == slices // 2


def test_inserts_that_feed_themselves_in_unreachable_code_end_the_walk():
    check("""
        target triple = "amdgcn-amd-amdhsa"
        define <3 x i32> @f(<3 x i32> %a) {
        entry:
          br label %join
        dead:
          %x = insertelement <3 x i32> %y, i32 1, i32 0
          %y = insertelement <3 x i32> %x, i32 1, i32 1
          br label %join
        join:
          %v = phi <3 x i32> [ %a, %entry ], [ %y, %dead ]
        ; ^ phi/keep
          ret <3 x i32> %v
        }
    """)


@pytest.mark.parametrize(
    ("body", "is_advised"),
    [
        (f"{WHOLE}\n  %other = add i32", True),
        ("%next = insertelement T", False),
        ("%next = insertelement T %missing, float 1.0, i32 0", False),
        (f"%w = phi T [ %v,\n  {WHOLE}", False),
    ],
)
def test_half_typed_text_hides_only_the_advice_that_it_could_change(body, is_advised):
    assert ("phi/keep" in rules(loop(body))) == is_advised


def test_advice_follows_edits_outside_the_function():
    text = loop(WHOLE, incoming="poison", attributes="#0") + "attributes #0 = { noinline }\n"
    before = snapshot(text)
    assert [each.rule for each in before.findings()] == ["phi/break"]
    at = text.index("noinline")
    assert [each.rule for each in before.edit(at, at, "optnone ").findings()] == ["phi/keep"]
    at = text.index("amdgcn")
    assert before.edit(at, at + len("amdgcn"), "x86_64").findings() == []
