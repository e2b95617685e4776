"""Where a wrong loop is blamed, and what is said of its rounds."""

import re

import pytest

from lanelens import Snapshot
from lanelens.lanes.witness.refuter import Refuter
from support.cases import CASES
from support.text import snapshot
from support.witnesses import is_refuted, search

SUM = (CASES / "loops" / "subtracting-parts-combined-right.ll").read_text()
COPY = """
define void @src(ptr %a, ptr %b, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p = getelementptr inbounds i32, ptr %b, i64 %i
  %q = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p, align 4
  store i32 %x, ptr %q, align 4
  %i.next = add i64 %i, 1
  %end = icmp eq i64 %i.next, %n
  br i1 %end, label %done, label %loop
done:
  ret void
}

define void @tgt(ptr %a, ptr %b, i64 %n) {
entry:
  %few = icmp ult i64 %n, 4
  br i1 %few, label %scalar, label %check
check:
  %to = ptrtoint ptr %a to i64
  %from = ptrtoint ptr %b to i64
  %distance = sub i64 %to, %from
  %near = icmp ult i64 %distance, 16
  br i1 %near, label %scalar, label %ready
ready:
  %rest = urem i64 %n, 4
  %whole = sub i64 %n, %rest
  br label %vector
vector:
  %j = phi i64 [ 0, %ready ], [ %j.next, %vector ]
  %ps = getelementptr inbounds i32, ptr %b, i64 %j
  %qs = getelementptr inbounds i32, ptr %a, i64 %j
  %xs = load <4 x i32>, ptr %ps, align 4
  store <4 x i32> %xs, ptr %qs, align 4
  %j.next = add i64 %j, 4
  %last = icmp eq i64 %j.next, %whole
  br i1 %last, label %middle, label %vector
middle:
  %all = icmp eq i64 %n, %whole
  br i1 %all, label %done, label %scalar
scalar:
  %resume = phi i64 [ 0, %entry ], [ 0, %check ], [ %whole, %middle ]
  br label %loop
loop:
  %i = phi i64 [ %resume, %scalar ], [ %i.next, %loop ]
  %p = getelementptr inbounds i32, ptr %b, i64 %i
  %q = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p, align 4
  store i32 %x, ptr %q, align 4
  %i.next = add i64 %i, 1
  %end = icmp eq i64 %i.next, %n
  br i1 %end, label %done, label %loop
done:
  ret void
}
"""
LATE = """%far = icmp eq i64 %j, 2048
  %ys = select i1 %far, <4 x i32> zeroinitializer, <4 x i32> %xs
  store <4 x i32> %ys"""


def mismatch_in(text):
    findings = snapshot(text, compare={"defined_inputs": True}).findings()
    [finding] = [each for each in findings if each.rule == "lanes/mismatch"]
    return text.split("\n")[finding.range.line - 1].strip(), finding.message


@pytest.mark.parametrize(
    ("text", "old", "new", "blamed", "words"),
    [
        (COPY, "br i1 %all", "br i1 true", "br i1 true", "with n = 5, round 4 is left out"),
        (COPY, "%distance, 16", "%distance, 12", "%near =", "if %b overlaps %a, "),
        (COPY, "ult i64 %n, 4", "ult i64 %n, 3", "%few =", "n = 3, it goes wrong in round 0 of"),
        (COPY, "urem i64 %n, 4", "urem i64 %n, 3", "%rest =", "of the vector loop"),
        (COPY, "store <4 x i32> %xs", LATE, "%far =", "round 2048 is run by the vector loop"),
        (
            *(SUM, "[ %6, %middle.block ], [ %budget", "[ 0, %middle.block ], [ %budget"),
            *("%bc.merge.rdx =", "the scalar remainder resumes left from 0"),
        ),
        (
            *(SUM, "%bc.resume.val = phi i64 [ %n.vec", "%bc.resume.val = phi i64 [ 1"),
            *("%bc.resume.val =", "round 0 of the scalar remainder"),
        ),
        (SUM, "<2 x i32> %4, %3", "<2 x i32> %4, %4", "%bin.rdx =", "after the vector loop"),
        (
            *(SUM, "[ zeroinitializer, %vector.ph ]", "[ splat (i32 1), %vector.ph ]"),
            *("%vec.phi1 =", "the vector loop starts vec.phi1["),
        ),
    ],
    ids=lambda each: each if len(each) < 40 else "",
)
def test_a_fault_is_placed_and_its_round_is_named(text, old, new, blamed, words):
    assert text.count(old) == 1
    line, message = mismatch_in(text.replace(old, new))
    assert line.startswith(blamed)
    assert words in message


@pytest.mark.parametrize(
    ("case", "blamed", "words"),
    [
        ("loops/subtracting-parts-combined", "%bin.rdx = sub", "with n = 4, it goes wrong after"),
        ("loops/distance-check-in-nest", "%found.conflict =", "if %w overlaps %total, "),
        ("loops/evl-recurrence-splice", "", "n = 5 and vscale = 1, round 3 is run by the vector"),
        ("loops/trip-count-divides-early", "%1 = udiv", "divides by zero"),
        ("simd/max-tail-skips-odd-element", "%tobool13.not =", "with n = 1, round 0 is left out"),
        ("simd/peak-position-on-ties", "%c", "with groups = 2, it goes wrong after the vector"),
    ],
)
def test_each_case_is_shrunk_and_placed(case, blamed, words):
    line, message = mismatch_in((CASES / f"{case}-wrong.ll").read_text())
    assert line.startswith(blamed)
    assert words in message


def test_the_loop_without_a_fault_is_not_refuted():
    assert not is_refuted(COPY, 200_000)


class Unlimited:
    def spend(self, _):
        pass


def account_of(text):
    searched = search(text)
    refuter = Refuter(searched.src.graph, searched.tgt.graph, searched.options, Unlimited())
    assert refuter.thorough() is None
    return refuter.account()


def test_a_pair_that_was_only_run_says_how_far():
    assert re.fullmatch(r"no difference in [\d,]+ runs, trip counts 1 to 300", account_of(COPY))


def test_a_difference_that_does_not_count_is_not_called_none():
    text = COPY.replace("br i1 %all", "br i1 true").replace("align 4", "align 4, !odd !{}", 1)
    assert account_of(text) == "a run differs, but is no witness, since '!odd' is not modelled"


def test_a_fault_that_needs_a_wider_register_is_found():
    body = "%v = call i64 @llvm.vscale.i64()\nret i64"
    text = f"define i64 @src() {{\n{body} %v\n}}\ndefine i64 @tgt() {{\n{body} 1\n}}\n"
    [row] = Snapshot(text).compare()
    assert row.witness["inputs"] == {"vscale": "2"}
