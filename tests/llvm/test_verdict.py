"""LLVM's messages, each in its place."""

import pytest

from lanelens import Severity, Snapshot
from lanelens.llvm import client
from support.cases import CASES
from support.programs import program
from support.text import check, rules, snapshot


@pytest.fixture(params=["bundled", "llvm-as"])
def llvm(request):
    return {"assembler": program("llvm-as") if request.param == "llvm-as" else ""}


def test_a_verifier_message_lands_on_the_use_and_links_the_definition(llvm):
    [finding] = check(
        """
        define i32 @fine(i1 %0) {
          %20 = add i32 1, 2
          %30 = add i32 %20, 1
          ret i32 %30
        }
        define i32 @same_text(i1 %0) {
          br i1 %0, label %10, label %25
        10:
          %20 = add i32 1, 2
          br label %25
        25:
          %30 = add i32 %20, 1
        ; ^ llvm/verify does not dominate all uses
          %40 = add i32 %20, 2
          ret i32 %30
        }
        """,
        llvm=llvm,
    )
    assert "(LLVM 22." in finding.message
    assert [(note.range.line, note.message) for note in finding.related] == [
        (10, "defined here"),
        (15, "also used here"),
    ]


def test_each_function_gets_its_own_verdict_whatever_is_wrong_with_the_others(llvm):
    check(
        """
        define i32 @half_typed(i32 %a) {
          %b = add i32 %a,
          ;              ^ syntax/unexpected-text
          ret i32 %b
        }
        define i64 @wrong_type(i32 %"é😀", i32 %a) {
          %"ü😀" = add i64 %a, 1
          ;               ^ llvm/parse defined with type 'i32'
          ret i64 0
        }
        define void @wrong_cast(i32 %a) {
          %b = zext i32 %a to i8
          ;         ^ llvm/parse invalid cast
          ret void
        }
        define i32 @unverified() {
          %a = add i32 %a, 1
        ; ^ llvm/verify Only PHI nodes
          ret i32 %a
        }
        """,
        llvm=llvm,
    )


def test_messages_about_globals_blocks_and_metadata_find_them():
    check("""
        declare void @f(ptr readnone readonly)
        ;            ^ llvm/verify are incompatible
        define void @g() {
        top:
        ;^ llvm/verify Entry block
          br label %top
        }
        define i8 @h(ptr %p) {
          %v = load i8, ptr %p, !range !7
          ret i8 %v
        }
        !3 = !{i8 0, i8 1}
        !7 = !{i8 0}
        ;^ llvm/verify Unfinished range
    """)


def test_a_message_that_names_nothing_is_traced_to_its_function():
    check("""
        define void @innocent(ptr %p) {
          %indirect = call i32 %p()
          ret void
        }
        define void @guilty(ptr %p) {
          %first = load ptr, ptr %p
          %tile = call x86_amx %first()
        ; ^ llvm/verify which does not say where
          ret void
        }
    """)


DEBUG_INFO = """
    define i32 @f() {
      %a = add i32 OPERAND, 1, !dbg !1
      ret i32 %a
    }
    !llvm.module.flags = !{!0}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = !{}
"""


def test_bad_debug_info_alone_is_a_warning_and_hides_no_error(llvm):
    [finding] = snapshot(DEBUG_INFO.replace("OPERAND", "1"), llvm=llvm).findings()
    assert (finding.rule, finding.severity, finding.range.line) == (
        "llvm/debug-info",
        Severity.WARNING,
        3,
    )
    assert "llvm/verify" in rules(DEBUG_INFO.replace("OPERAND", "%a"), llvm=llvm)


def test_bytes_that_llvmlite_cannot_take_are_read_as_llvm_as_reads_them():
    valid = '@s = constant [4 x i8] c"caf\udce9"\0\n'
    assert rules(valid) == []
    [finding] = snapshot(
        valid + 'define void @"\\FF"(ptr readnone readonly) { ret void }'
    ).findings()
    assert (finding.rule, finding.range[:2]) == ("llvm/verify", (2, 13))


def test_a_summary_does_not_upset_what_follows_it():
    assert rules('^0 = blockcount: 1\n!0 = !DIFile(filename: "a", directory: "")\n') == []


def test_ir_of_an_older_llvm_is_said_to_be_that():
    [finding] = snapshot(
        "@a = global i8 0\n@b = global i64 zext (i32 ptrtoint (ptr @a to i32) to i64)"
    ).findings()
    assert "older LLVM" in finding.message


KILLERS = sorted((CASES / "kills-llvmlite").glob("*.ll"))


@pytest.mark.parametrize(
    "path", [each for each in KILLERS if "codegen" not in each.name], ids=lambda path: path.stem
)
def test_what_kills_llvm_is_one_finding_and_the_next_text_is_judged(path):
    doomed = snapshot(path.read_text(), llvm={"timeout": 2})
    assert [each.rule for each in doomed.findings() if not each.rule.startswith("limit/")] == [
        "llvm/unavailable"
    ]
    edited = doomed.edit(0, len(doomed.text), "define i64 @f(i32 %a) {\n  ret i64 %a\n}")
    assert [each.rule for each in edited.findings()] == ["llvm/parse"]


def test_our_own_rules_still_run_when_llvm_is_down():
    faulty = (CASES / "convergence/invalid-loop-without-heart.ll").read_text()
    found = rules(faulty, llvm={"assembler": "no-such-llvm-as"})
    assert found == ["llvm/unavailable", "convergence/use-in-cycle", "convergence/use-in-cycle"]


def test_text_that_killed_llvm_is_not_sent_again(monkeypatch):
    doomed = Snapshot((CASES / "kills-llvmlite/halftyped-x86-upgrade.ll").read_text())
    before = doomed.findings()
    monkeypatch.setattr(client, "stream", None)
    assert doomed.edit(0, 0, " ").edit(0, 1, "").findings() == before
