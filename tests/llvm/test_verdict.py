"""LLVM's messages, each in its place."""

import os

import pytest

from lanelens import Severity, Snapshot
from lanelens.llvm import client
from support.cases import CASES
from support.programs import lanelens, program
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
    "path",
    [each for each in KILLERS if not each.name.startswith(("codegen", "halftyped"))],
    ids=lambda path: path.stem,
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
    doomed = Snapshot((CASES / "kills-llvmlite/halftyped-maskedload.ll").read_text())
    before = doomed.findings()
    monkeypatch.setattr(client, "stream", None)
    assert doomed.edit(0, 0, " ").edit(0, 1, "").findings() == before


def test_an_intrinsic_that_aborts_llvm_is_reported_and_hides_nothing_else(llvm):
    check(
        """
        declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, i32, <2 x i1>, <2 x i8>)
        define void @older_form(ptr %p, <2 x i1> %m) {
          call void @llvm.lifetime.start.p0(i64 4, ptr poison)
          call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 2, <2 x i1> %m, <2 x i8> poison)
          ret void
        }
        define void @no_immediate(ptr %p, i32 %n, <2 x i1> %m) {
          call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 %n, <2 x i1> %m, <2 x i8> poison)
          ;             ^ llvm/intrinsic takes 3 arguments, not 4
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


@pytest.mark.parametrize("name", ["halftyped-maskedload", "halftyped-x86-upgrade"])
def test_a_file_with_such_an_intrinsic_does_not_pass(name):
    done = lanelens("check", CASES / f"kills-llvmlite/{name}.ll")
    assert (done.returncode, done.stdout.count("[llvm/intrinsic]")) == (1, 1)


def test_llvms_word_on_a_signature_gets_the_right_one():
    check("""
        define void @wrong_type(i32 %n, i64 %m) {
          call i32 @llvm.smin.i32(i32 %n, i64 %m)
          ;        ^ llvm/parse argument 2 of '@llvm.smin' must be i32, not i64
          ret void
        }
        define void @no_immediate(i32 %n, i1 %b) {
          call i32 @llvm.ctlz.i32(i32 %n, i1 %b)
        ; ^ llvm/verify argument 2 of '@llvm.ctlz.i32' is 'immarg'
          ret void
        }
    """)


def test_type_errors_are_all_reported_or_the_end_of_them_is():
    def faulty(count):
        return "".join(f"define i64 @f{n}(i32 %a) {{\n  ret i64 %a\n}}\n" for n in range(count))

    assert rules(faulty(100)) == ["llvm/parse"] * 100
    found = rules(f"; {'.' * 4_000_000}\n{faulty(100)}")
    assert found == ["llvm/parse"] * 5 + ["limit/llvm-errors"]


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(
    ("delay", "message"),
    [("sleep 2", "defined with type"), ("while :; do :; done", "within 1 s of CPU time")],
)
def test_the_time_limit_counts_computing_and_not_waiting(tmp_path, delay, message):
    slow = f'[ "$1" = --version ] || {delay}\nexec {program("llvm-as")} "$@"'
    settings = {"assembler": script(tmp_path / "llvm-as", slow), "timeout": 1}
    found = snapshot("@g = global i64 0\ndefine i64 @f(i32 %a) { ret i64 %a }", llvm=settings)
    assert [message in each.message for each in found.findings()] == [True]


def test_an_llvm_that_only_waits_is_ended_by_the_clock(tmp_path):
    settings = {"assembler": script(tmp_path / "llvm-as", "sleep 1000"), "timeout": 0.1}
    [finding] = snapshot("", llvm=settings).findings()
    assert "gave no answer within 6 s," in finding.message


@pytest.mark.parametrize("entry", ["", ".", "bin"])
def test_settings_in_a_checkout_cannot_run_its_programs(tmp_path, monkeypatch, entry):
    (tmp_path / "bin").mkdir()
    script(tmp_path / entry / "llvm-as-own", f"touch {tmp_path}/ran")
    (tmp_path / "lanelens.toml").write_text('[llvm]\nassembler = "llvm-as-own"\n')
    (tmp_path / "a.ll").write_text("declare void @f()\n")
    monkeypatch.setenv("PATH", f"{entry}:{os.environ['PATH']}")
    done = lanelens("check", "a.ll", cwd=tmp_path)
    assert "llvm-as-own" in done.stdout + done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_valid_older_form_that_llvmlite_aborts_on_is_no_error():
    check("""
        declare i1 @llvm.coro.end(ptr, i1)
        define void @f(ptr %p) {
          call i1 @llvm.coro.end(ptr %p, i1 false)
          ;       ^ llvm/unavailable while upgrading
          ret void
        }
    """)
