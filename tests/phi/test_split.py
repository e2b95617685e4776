"""`LANELENS_PHI_FUNCTIONS=3000` runs the action on that many generated functions."""

import os
import re
from random import Random
from textwrap import dedent

import pytest

from lanelens.ir.span import Span
from lanelens.snapshot import assists
from phi.oracle import TRIPLE, hints, ladder, loop
from phi.random_phis import gpu_module, program, runnable_functions
from support.programs import llvm_accepts, run
from support.text import at_cursor, fixes, snapshot

FUNCTIONS = int(os.environ.get("LANELENS_PHI_FUNCTIONS", "120"))
BATCH = 60
AMDGCN = {"triple": "amdgcn-amd-amdhsa"}
DECLARATION = re.compile(r"^declare .*@llvm\.vector\.insert.*$", re.MULTILINE)


def with_every_chain_split(function):
    while True:
        subject = snapshot(function, target=AMDGCN)
        whole = Span(function.index("define"), len(function))
        offered = [each for each in assists.actions(subject, whole) if "slices" in each.title]
        if not offered:
            return function
        assert not offered[0].declined
        function = assists.apply(function, offered[0])


def declared_once(text):
    return DECLARATION.sub("", text) + "\n".join(sorted(set(DECLARATION.findall(text))))


def split(text):
    [after] = (after for title, after in fixes(text, target=AMDGCN).items() if "slices" in title)
    assert llvm_accepts(after), after
    assert not hints(after, target=AMDGCN)
    return after


def refusal(text):
    subject, offset = at_cursor(text, target=AMDGCN)
    [action] = (a for a in assists.actions(subject, Span(offset, offset)) if "slices" in a.title)
    assert not action.edits
    return action.declined


@pytest.mark.parametrize("seed", range(-(-FUNCTIONS // BATCH)))
def test_generated_functions_compute_the_same_after_splitting(seed):
    before = runnable_functions(Random(seed), BATCH)
    after = [with_every_chain_split(function) for function in before]
    assert sum(old != new for old, new in zip(before, after, strict=True)) > BATCH // 2
    changed = declared_once(program(after))
    run("llvm-as", "-disable-output", stdin=changed)
    expected = run("lli", "-O0", stdin=program(before)).stdout.split()
    assert len(set(expected)) > BATCH
    assert run("lli", "-O0", stdin=changed).stdout.split() == expected


def test_generated_gpu_functions_stay_valid():
    header, *functions = re.split(r"(?=define )", gpu_module(Random(1), BATCH))
    after = declared_once(header + "".join(map(with_every_chain_split, functions)))
    run("llvm-as", "-disable-output", stdin=after)
    assert not hints(after)


@pytest.mark.parametrize(
    "vector", ["<7 x i8>", "<5 x half>", "<4 x bfloat>", "<3 x i64>", "<33 x i1>", "<2 x ptr>"]
)
def test_the_slices_are_the_backends(vector):
    text = loop("%next = load T, ptr %p", vector=vector, incoming="zeroinitializer")
    by_opt = run("opt", "-S", "-passes=amdgpu-codegenprepare", stdin=text).stdout
    slices = re.compile(r"= phi (.*?) \[")
    assert slices.findall(split(text.replace("%v =", "‸%v ="))) == slices.findall(by_opt)


def test_any_member_splits_the_whole_chain_and_only_the_last_is_rebuilt():
    after = split(ladder([False, True, False]).replace("%v2 =", "‸%v2 ="))
    assert after.count("= phi float") == 12
    assert after.count("insertelement") == 4
    assert "%v2.slice3 = phi float [ %v1.slice3, %b1 ], [ 0.0, %side2 ]" in after


def test_another_chain_is_left_alone():
    text = loop("%next = fadd T %v, %w").replace(
        "  %v =", "  %w = phi <4 x float> [ %b, %entry ], [ %w, %loop ]\n  ‸%v ="
    )
    after = fixes(text)["Break %v into slices"]
    assert llvm_accepts(after)
    assert "%w = phi <4 x float>" in after


def test_self_references_repeated_predecessors_flags_and_comments():
    before = """
        define <2 x float> @f(<2 x float> %a, i32 %i, float %v.slice0) {
        entry:
          switch i32 %i, label %loop [ i32 1, label %loop ]
        loop:
          ‸%v = phi nnan <2 x float> [ %a, %entry ], [ %"a", %entry ], [ %v, %loop ], !x !{} ; note
          switch i32 %i, label %loop [ i32 2, label %done ]
        done:
          ret <2 x float> %v
        }
    """
    assert split(before) == dedent("""
        define <2 x float> @f(<2 x float> %a, i32 %i, float %v.slice0) {
        entry:
          %a.slice0 = extractelement <2 x float> %a, i64 0
          %a.slice1 = extractelement <2 x float> %a, i64 1
          switch i32 %i, label %loop [ i32 1, label %loop ]
        loop:
          %v.slice0.1 = phi nnan float [ %a.slice0, %entry ], [ %a.slice0, %entry ], [ %v.slice0.1, %loop ], !x !{}
          %v.slice1 = phi nnan float [ %a.slice1, %entry ], [ %a.slice1, %entry ], [ %v.slice1, %loop ], !x !{} ; note
          %v.upto0 = insertelement <2 x float> poison, float %v.slice0.1, i64 0
          %v = insertelement <2 x float> %v.upto0, float %v.slice1, i64 1
          switch i32 %i, label %loop [ i32 2, label %done ]
        done:
          ret <2 x float> %v
        }
    """)


def test_numbered_values_keep_their_numbers():
    after = split("""
        define <2 x i32> @f(<2 x i32> %0) {
          br label %2
        2:
          ‸%3 = phi <2 x i32> [ %0, %1 ]
          %4 = phi i32 [ 7, %1 ]
          %5 = insertelement <2 x i32> %3, i32 %4, i32 0
          ret <2 x i32> %5
        }
    """)
    assert "%3 = phi i32" in after
    assert "%5 = insertelement <2 x i32> %v3, i32 %4, i32 0" in after


def test_an_invoke_result_is_cut_on_its_edge_and_a_pad_stays_first():
    after = split("""
        declare <2 x i32> @g()
        define <2 x i32> @f(<2 x i32> %a) personality ptr null {
        entry:
          %r = invoke <2 x i32> @g() to label %join unwind label %pad
        pad:
          %early = phi <2 x i32> [ %a, %entry ]
          %caught = landingpad { ptr, i32 } cleanup
          store <2 x i32> %early, ptr null
          br label %join
        join:
          %n = phi i32 [ 0, %entry ], [ 1, %pad ]
          ‸%v = phi <2 x i32> [ %r, %entry ], [ %early, %pad ]
          ret <2 x i32> %v
        }
    """)
    assert "%n = phi i32 [ 0, %entry.edge ], [ 1, %pad ]" in after


def test_each_edge_of_a_callbr_gets_its_own_block():
    after = split("""
        define <2 x i32> @f() {
        entry:
          %r = callbr <2 x i32> asm "", "=r,!i"() to label %join [label %join]
        join:
          ‸%v = phi <2 x i32> [ %r, %entry ], [ %r, %entry ]
          ret <2 x i32> %v
        }
    """)
    assert after.count("br label %join") == 2


def test_a_constant_expression_is_cut_like_any_value():
    constant = "bitcast (i64 ptrtoint (ptr @f to i64) to <2 x i32>)"
    text = loop("%next = add T %v, %b", vector="<2 x i32>", incoming=constant)
    assert f"extractelement <2 x i32> {constant}, i64 1" in split(text.replace("%v =", "‸%v ="))


def test_a_member_that_only_debug_info_mentions_is_rebuilt():
    text = ladder([True, True]).replace("%v1 =", "‸%v1 =")
    record = "    #dbg_value(<4 x float> %v1, !{}, !DIExpression(), !{})\n"
    assert "%v1 = insertelement" in split(text.replace("  ret", f"{record}  ret"))


def test_the_intrinsic_is_declared_once():
    text = loop("%next = add T %v, %b", vector="<4 x i16>").replace("%v =", "‸%v =")
    [declaration] = DECLARATION.findall(split(text))
    assert DECLARATION.findall(split(f"{text}{declaration}\n")) == [declaration]


@pytest.mark.parametrize("line_break", ["\r\n", " "])
def test_any_layout(line_break):
    text = loop("%next = add T %v, %b", vector="<5 x i16>").replace("%v =", "‸%v =")
    after = split(text.replace("\n", line_break))
    assert line_break == " " or "\n" not in after.replace("\r\n", "")


def test_a_catchswitch_block_is_declined():
    assert "catchswitch" in refusal("""
        declare void @g()
        define void @f(<2 x i32> %a) personality ptr null {
        entry:
          invoke void @g() to label %done unwind label %dispatch
        dispatch:
          ‸%v = phi <2 x i32> [ %a, %entry ]
          %switch = catchswitch within none [label %handler] unwind to caller
        handler:
          %pad = catchpad within %switch []
          store <2 x i32> %v, ptr null
          catchret from %pad to label %done
        done:
          ret void
        }
    """)


def test_a_half_typed_function_and_a_huge_vector_are_declined():
    marked = loop("%next = fadd T %v, %b\n  store i32").replace("%v =", "‸%v =")
    assert "has errors" in refusal(marked)
    huge = TRIPLE + ladder([True], vector="<2000000000 x i8>").replace("%v1 =", "‸%v1 =")
    assert "too large" in refusal(huge)
