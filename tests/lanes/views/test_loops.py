"""Rounds, checks and shapes, on what clang makes of C loops. It keeps no names."""

import html
import re
from functools import cache

import pytest

from lanelens import Snapshot
from lanelens.snapshot import assists
from support.cases import EXAMPLES
from support.programs import render, run

SOURCE = """
void mul(int *c, int *a, int *b, long n) { for (long i = 0; i < n; i++) c[i] = a[i] * b[i]; }
int sum(int *a, long n) { int s = 0; for (long i = 0; i < n; i++) s += a[i]; return s; }
void back(float *o, float *end, float *a, long n) { for (; o != end; o++) *o = a[--n] + 1; }
void delta(int *restrict o, int *a, long n) {
  int last = 0;
  for (long i = 0; i < n; i++) { o[i] = a[i] - last; last = a[i]; }
}
void widen(int *o, char *a, long n) { for (long i = 0; i < n; i++) o[i] = a[i]; }
void twice(int *restrict a, int *restrict b, long n, long m) {
  for (long i = 0; i < n; i++) a[i] += 1;
  _Pragma("clang loop vectorize(disable) interleave(disable) unroll(disable)")
  for (long i = 0; i < m; i++) b[i] += 1;
}
"""
TARGETS = {
    "avx2": ("--target=x86_64", "-mavx2"),
    "sve": ("--target=aarch64", "-march=armv8-a+sve", "-mllvm", "-force-vector-interleave=2"),
    "rvv": ("--target=riscv64", "-march=rv64gcv"),
}
FIXED = (EXAMPLES / "loop-overlap-fixed.ll").read_text()


@cache
def compiled(target):
    return run(
        "clang", "-O3", *TARGETS[target], "-S", "-emit-llvm", "-o-", "-xc", "-", stdin=SOURCE
    ).stdout


def hover(text, function, pattern, nth=0):
    """At a match of the pattern, with columns set apart by a bar."""
    start = text.index(f"@{function}(")
    offset = list(re.compile(pattern).finditer(text, start, text.index("\n}", start)))[nth].start()
    answer = assists.explain(Snapshot(text), offset + 1)
    return re.sub("  +", " | ", answer.text) if answer else ""


def roles(text, function):
    svg = html.unescape(render(Snapshot(text).graph(function, "cfg").dot))
    return re.findall(r">([^<>%]*(?:check|loop:|epilogue|remainder)[^<>%]*)<", svg)


@pytest.mark.parametrize(
    ("target", "function", "pattern", "nth", "said"),
    [
        ("avx2", "mul", "mul nsw <8", 0, r"2 \| i \+ 2 \| .* \| %2\[i \+ 2\] \* %1\[i \+ 2\]"),
        ("avx2", "mul", "mul nsw <8", 3, r"2 \| i \+ 26 \| "),
        ("avx2", "mul", "store <4", 0, r"%0\+4\*i\+8 [^@]*this epilogue \(4 lanes\)"),
        ("avx2", "sum", "phi <8", 1, r"Sums rounds[^@]*\n2 \| 10, 42, 74…"),
        ("avx2", "sum", "phi <4", 0, r"\n1 \| each i \+ 1 "),
        ("avx2", "back", "load <8", 0, r"\n7 \| i \| .* %2\[%3 - i - 1\]"),
        ("avx2", "back", "phi i64", 0, r"8 lanes × 4\) takes rounds i to i \+ 31"),
        ("avx2", "delta", "phi <8", 0, r"\n7 \| i - 1 "),
        ("avx2", "delta", "sub nsw <8", 1, r"\n0 \| i \+ 8 \| .* %1\[i \+ 8\] - %1\[i \+ 7\]"),
        (
            "avx2",
            "mul",
            r"icmp ult i64 %\d+, 128",
            0,
            r"Keeps %0 out of the bytes \[%1, %1 \+ 128\)",
        ),
        ("avx2", "widen", "icmp ult ptr", 0, r"\[%0, %0 \+ 4\*%2\) and \[%1, %1 \+ %2\) apart"),
        ("avx2", "mul", "icmp ult i64 %3, 4", 0, "too few rounds if %3 <u 4"),
        (
            "sve",
            "mul",
            "mul nsw <vscale",
            1,
            r"%2\[i \+ 10\] \* [^@]*vscale × 4 lanes × 2.*vscale = 2",
        ),
        ("rvv", "mul", "mul nsw <vscale", 0, r"%2\[i \+ 2\] \* %1\[i \+ 2\][^@]*at most rounds"),
    ],
)
def test_hover_speaks_of_rounds_and_ranges(target, function, pattern, nth, said):
    text = hover(compiled(target), function, pattern, nth)
    assert re.search(said, text), text


def test_scalar_code_is_left_alone():
    assert hover(FIXED, "tgt", "%is.empty") == hover(FIXED, "tgt", "%i = phi") == ""
    assert roles(FIXED, "src") == []


def test_a_name_in_use_is_not_taken_for_the_round():
    renamed = re.sub(r"%i\b", "%e", FIXED).replace("%k", "%i")
    assert "in[j + 6] * i" in hover(renamed, "tgt", "%y.high")


def test_the_cfg_names_each_part():
    named = roles(compiled("avx2"), "mul")
    assert {"2 overlap checks", "main loop: 8 lanes × 4", "epilogue: 4 lanes", "remainder"} < set(
        named
    )
    assert named.count("trip count check") == 2


def test_an_unrelated_loop_is_no_remainder():
    assert roles(compiled("avx2"), "twice").count("remainder") == 1


def test_a_loop_that_counts_whole_vectors():
    text = """
define void @f(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %left = phi i64 [ %n, %entry ], [ %less, %loop ]
  %p = phi ptr [ %a, %entry ], [ %q, %loop ]
  %v = load <4 x float>, ptr %p
  %w = fneg <4 x float> %v
  store <4 x float> %w, ptr %p
  %q = getelementptr i8, ptr %p, i64 16
  %less = add i64 %left, -1
  %done = icmp eq i64 %less, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}"""
    assert "3 | i + 3 | %a+4*i+12 | -a[i + 3]" in hover(text, "f", "%w =")


def test_compare_draws_a_pass_beside_its_rounds():
    svg = html.unescape(render(Snapshot(FIXED).graph("tgt", "compare").dot))
    assert svg.count("store out[i + 7]") == svg.count("rounds i + 1 to i + 6 are alike") == 2
    assert "out[i + 3]" not in svg


def test_compare_shows_the_round_at_fault():
    lane = "%y.high = mul <4 x i32> %x.high, %k.all"
    wrong = FIXED.replace(
        lane, f"%k.odd = insertelement <4 x i32> %k.all, i32 1, i64 1\n{lane[:-3]}odd"
    )
    drawing = Snapshot(wrong).graph("tgt", "compare")
    loud = {drawing.focus[each] for each in re.findall(r'id="(\w+)", class="fault"', drawing.dot)}
    assert "%y.high[1]" in loud
    assert html.unescape(render(drawing.dot)).count("store out[i + 5]") == 2


@cache
def narrowing(routine):
    flags = "-O2 --target=x86_64 -mavx2 -ffreestanding -fno-vectorize -fno-unroll-loops -fno-discard-value-names"
    text = run("clang", *flags.split(), "-S", "-emit-llvm", "-o-", EXAMPLES / "narrow.c").stdout
    return f"; lanelens: assume values-only\n; lanelens: compare @narrow_C @{routine}\n{text}"


def test_a_counter_that_trails_another_gives_the_rounds():
    text = hover(narrowing("narrow_AVX2"), "narrow_AVX2", r"%\d+ = load <16", 1)
    assert re.search(r"in\[i \+ (16 \+ k|k\+16)\]", text), text


@pytest.mark.parametrize(
    ("routine", "verdict", "rounds"),
    [("narrow_AVX2", "equivalent", ["", " + 31"]), ("narrow_hasty", "mismatch", ["", " + 8", " + 16", " + 31"])],
)  # fmt: skip
def test_hand_written_loops_are_drawn_by_rounds(routine, verdict, rounds):
    svg = html.unescape(render(Snapshot(narrowing(routine)).graph(routine, "compare").dot))
    assert f"{verdict}: " in svg
    assert sorted(re.findall(r"store out\[i(.*?)\]", svg)) == sorted(rounds * 2)
    assert svg.count("_mm256_packus_epi16") == len(rounds)
    assert "may alias" not in svg
