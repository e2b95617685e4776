import pytest

from convergence.kernels import compare
from convergence.shorthand import module
from support.cases import EXAMPLES
from support.text import hover


def over(example, piece):
    """The hover at ‸ in the first occurrence of a piece of an example."""
    text = (EXAMPLES / example).read_text()
    assert piece.replace("‸", "") in text
    return hover(text.replace(piece.replace("‸", ""), piece, 1))


def test_a_call_says_why_it_is_convergent_who_meets_and_its_chain():
    assert over("loop-heart-fixed.ll", "call i32 @wave‸_sum").split("\n\n") == [
        "Convergent call: @wave_sum has the attribute convergent.",
        "It is run together by all that get here among the threads on one iteration of %loop.",
        "Its chain of tokens, from the inside out:",
        "- %round: the heart of the loop at %loop\n- %all: the entry token of @sum_rounds",
    ]


@pytest.mark.parametrize(
    ("example", "piece", "words"),
    [
        (
            "loop-heart.ll",
            "call i32 @wave‸_sum",
            "undefined: @wave_sum breaks convergence/use-in-cycle",
        ),
        (
            "loop-heart-fixed.ll",
            "(token %ro‸und)",
            "on the same iteration of %loop, among the threads of one call to @sum_rounds",
        ),
        (
            "convergence/break-block.ll",
            "‸%in.c =",
            "threads that left the loop at %b on the same iteration",
        ),
        ("convergence/break-block.ll", "‸%in.d =", "meet again, whichever iteration of %b"),
        ("convergence/break-block.ll", "‸@wave_sum(i32 1)\n", "may or may not meet here"),
        (
            "convergence/entry-or-anchor.ll",
            "‸%group =",
            "whichever threads the implementation chooses",
        ),
        ("convergence/uniformity.ll", "call void ‸@llvm", "whatever its declaration says"),
        ("convergence/uniformity.ll", "‸%next = add", "%next is uniform on amdgcn"),
        ("convergence/uniformity.ll", "‸%low =", "- %low: it uses %id\n- %id: it is the thread id"),
        ("convergence/uniformity.ll", "‸br i1 %low", "This branch is divergent"),
        ("convergence/uniformity.ll", "udiv i32 ‸%next", "%next is divergent here"),
        (
            "convergence/uniformity.ll",
            "udiv i32 ‸%next",
            "uniform among the threads of the heart token %round",
        ),
        (
            "convergence/uniformity.ll",
            "‸%trips =",
            "uniform among the threads of the heart token %round",
        ),
    ],
)
def test_examples(example, piece, words):
    assert words in over(example, piece)


def test_a_value_with_a_second_cause_is_not_uniform_at_the_heart():
    text = (EXAMPLES / "convergence/uniformity.ll").read_text()
    said = hover(text.replace("%trips = udiv i32 %next, %step", "‸%trips = udiv i32 %next, %id"))
    assert "divergent" in said
    assert "heart" not in said


def test_nothing_is_called_uniform_off_a_gpu_or_in_a_half_typed_function():
    text = 'target triple = "{}"\ndefine void @f() {{\n  ‸%a = add i32 1, 1\n  {}\n  ret void\n}}'
    assert "%a is uniform on nvptx" in hover(text.format("nvptx64", ""))
    assert hover(text.format("x86_64", "")) is None
    assert hover(text.format("nvptx64", "%b = add")) is None


AMDGCN = """
    target triple = "amdgcn-amd-amdhsa"
    define amdgpu_kernel void @f(i1 %c) HEADER {
      %x = call i32 @llvm.amdgcn.workitem.id.x()
      %y = call i32 @llvm.amdgcn.workitem.id.y()
      %z = call i32 @llvm.amdgcn.workitem.id.z()
      %by32 = lshr i32 %x, 5
      %by64 = ashr i32 %x, 6
      %base = and i32 -64, %x
      %pair = call { i32, i32 } asm "", "=s,=v"()
      %scalar = extractvalue { i32, i32 } %pair, 0
      %vector = extractvalue { i32, i32 } %pair, 1
      %named = call i32 asm "", "={s4}"()
      %general = call i32 asm "", "=r"()
      %exec = call i64 @llvm.read_register.i64(metadata !{!"exec"})
      %v0 = call i32 @llvm.read_register.i32(metadata !{!"v0"})
      %if = call { i1, i64 } @llvm.amdgcn.if.i64(i1 %c)
      %taken = extractvalue { i1, i64 } %if, 0
      %mask = extractvalue { i1, i64 } %if, 1
      ret void
    }
    define amdgpu_ps void @shader(i32 inreg %scalar, i32 %vector) { ret void }
"""


@pytest.mark.parametrize(
    "header",
    [
        "",
        '"amdgpu-flat-work-group-size"="1,1"',
        "!reqd_work_group_size !{i32 256, i32 1, i32 1}",
        "!reqd_work_group_size !{i32 65, i32 2, i32 1}",
        "!reqd_work_group_size !{i32 16, i32 4, i32 4}",
        '"target-cpu"="gfx1100" !reqd_work_group_size !{i32 32, i32 4, i32 2}',
    ],
)
def test_the_special_cases_of_amdgcn_are_llvms(header):
    tally, differences = compare(module(AMDGCN.replace("HEADER", header)), "-mcpu=gfx900")
    assert (tally["values"], differences) == (19, [])


def test_an_annotation_makes_an_nvptx_kernel():
    tally, differences = compare("""
        target triple = "nvptx64-nvidia-cuda"
        define void @kernel(i32 %a) { ret void }
        define void @device(i32 %a) { ret void }
        !nvvm.annotations = !{!0}
        !0 = !{ptr @kernel, !"kernel", i32 1}
    """)
    assert (tally["divergent"], differences) == (1, [])


def test_a_branch_in_the_header_can_make_the_exit_divergent():
    """Thread 0 skips the exit on its first iteration. LLVM 22 calls %trips uniform."""
    text = """
        target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @f() {
        start:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          br label %head
        head:
          %i = phi i32 [ 0, %start ], [ %next, %latch ]
          %next = add i32 %i, 1
          %skips = icmp eq i32 %i, %id
          br i1 %skips, label %latch, label %test
        test:
          %stop = icmp ult i32 %i, 100
          br i1 %stop, label %after, label %latch
        latch:
          br label %head
        after:
          ‸%trips = add i32 %next, 0
          ret void
        }
    """
    assert "%trips is divergent" in hover(text)
    assert compare(text.replace("‸", ""))[1] == [("f", "%trips", True)]
