"""One cause gives one finding, with the other places linked. The manuals cover each rule alone."""

import pytest

from convergence.shorthand import marked, module
from lanelens import Snapshot
from support.programs import llvm_accepts
from support.text import rules


def test_the_uses_in_a_nest_without_hearts_are_one_cause():
    marked("""
        define void @f(i1 %c) convergent {
          %all = entry()   ; ~ %all is defined here
          br label %outer
        outer:             ; ~ header
          sync() <%all>    ; ! use-in-cycle add a loop heart to %outer
          br label %inner
        inner:
          %h = loop() <%all> ; ~ the same fault
          sync() <%h>
          br i1 %c, label %inner, label %latch
        latch:
          sync() <%all>    ; ~ the same fault
          br i1 %c, label %outer, label %done
        done:
          ret void
        }
    """)


def test_a_stray_use_does_not_close_the_hearts_region():
    marked("""
        define void @f(i1 %c) convergent {
          %all = entry()     ; ~ defined
          br label %head
        head:                ; ~ header
          %h = loop() <%all> ; ~ heart
          sync() <%all>      ; ! use-in-cycle use the cycle's heart, %h
          sync() <%h>
          br i1 %c, label %head, label %done
        done:
          ret void
        }
    """)


def test_an_early_tokenless_call_does_not_hide_a_cycle_error():
    marked("""
        define void @f(i1 %c) {
          sync()           ; ! mixed-control
          %some = anchor() ; ~ tokens are used ; ~ defined
          br label %head
        head:              ; ~ header
          sync() <%some>   ; ! use-in-cycle ; ~ tokens are used
          br i1 %c, label %head, label %done
        done:
          ret void
        }
    """)


def test_an_irreducible_cycle_links_its_other_entry():
    marked("""
        define void @f(i1 %c) convergent {
          %all = entry()  ; ~ defined
          br i1 %c, label %ping, label %pong
        ping:             ; ~ another entry
          sync() <%all>   ; ! use-in-cycle also entered at %ping
          br label %pong
        pong:             ; ~ header
          br label %ping
        }
    """)


def test_the_use_that_closed_the_region_is_on_the_way_to_the_fault():
    marked("""
        define void @f(i32 %n) convergent {
          %all = entry()
          %some = anchor() ; ~ defined
          switch i32 %n, label %elsewhere [ i32 0, label %closes  i32 1, label %join ]
        elsewhere:
          sync() <%all>
          ret void
        closes:
          sync() <%all>    ; ~ closes the region
          br label %join
        join:
          sync() <%some>   ; ! region-nesting in %closes
          sync() <%some>   ; ~ the same fault
          ret void
        }
    """)


def test_a_token_through_a_phi_is_one_fault():
    marked("""
        define void @f() convergent {
        start:
          %all = entry()
          br label %next
        next:
          %same = phi token [ %all, %start ] ; ~ defined here
          sync() <%same>                     ; ! token-source
          ret void
        }
    """)


def test_another_value_that_is_used_too_early_is_still_reported():
    assert rules(
        module("""
        define void @f() {
          sync() <%some>
          %some = anchor()
          %a = add i32 %b, 1
          %b = add i32 1, 1
          ret void
        }
    """)
    ) == ["convergence/token-dominance", "llvm/verify"]


FAULTY = """
    define void @f(i1 %c) convergent {
      %all = entry()
      br label %head
    head:
      sync() <%all>
      br i1 %c, label %head, label %done
    done:
      ret void
    }
"""


@pytest.mark.parametrize(
    "typed",
    [
        "define void @g() {\n  %x = add i32 1,\n  ret void\n}\n",
        "define void @g() {\n  br i1 ",
        "define void @g(",
    ],
)
def test_rules_run_while_another_function_is_half_typed(typed):
    assert "convergence/use-in-cycle" in rules(typed + "\n" + module(FAULTY))


@pytest.mark.parametrize("heart", ["%h = call token @llvm.experimental.conv", "%h = ", ""])
def test_a_half_typed_heart_raises_only_a_syntax_error(heart):
    text = module(FAULTY.replace("sync() <%all>", f"{heart}\n      sync() <%h>"))
    assert [each.partition("/")[0] for each in rules(text)] == ["syntax"]


def test_a_dump_without_attribute_groups_is_not_blamed_for_them():
    function = module(FAULTY).partition("\ndeclare")[0].replace(") convergent {", ") #0 {")
    found = rules(f"; *** IR Dump After LICM on f ***{function}")
    assert [each for each in found if each != "lanes/unproved"] == ["convergence/use-in-cycle"]


def test_an_edit_to_a_declaration_reaches_its_callers():
    text = module("define void @f() {\n  %a = anchor()\n  call i1 @choose()\n  ret void\n}")
    before = Snapshot(text)
    assert before.findings() == []
    at = text.index("declare i1 @choose()") + len("declare i1 @choose()")
    assert [each.rule for each in before.edit(at, at, " convergent").findings()] == [
        "convergence/mixed-control"
    ]


@pytest.mark.parametrize(
    ("call", "declaration", "is_convergent"),
    [
        ("i1 @llvm.is.constant.i32(i32 0)", "", True),
        ("void @llvm.amdgcn.s.barrier()", "declare void @llvm.amdgcn.s.barrier() nounwind", True),
        (
            "i32 @llvm.amdgcn.wqm.i32(i32 0)",
            "declare i32 @llvm.amdgcn.wqm.i32(i32) convergent",
            False,
        ),
        ("void @llvm.x86.sse2.pause()", "declare void @llvm.x86.sse2.pause() convergent", False),
        ("void @llvm.amdgcn.s.barrier.next()", "declare void @llvm.amdgcn.s.barrier.next()", False),
        ("void @llvm.vendor.meet()", "declare void @llvm.vendor.meet() convergent", True),
        ("void @llvm.nvvm.barrier0() <%a>", "declare void @llvm.nvvm.barrier0()", True),
    ],
)
def test_llvm_decides_which_intrinsics_are_convergent(call, declaration, is_convergent):
    text = module(
        f"define void @f() {{\n  %a = anchor()\n  call {call}\n  ret void\n}}\n{declaration}"
    )
    assert rules(text) == ["convergence/mixed-control"] * is_convergent
    assert llvm_accepts(text) != is_convergent
