"""Pairs in which a convergent call has moved."""

import re

import pytest

from convergence.shapes import facts
from lanelens import Severity, Snapshot
from lanelens.convergence.meetings.verdicts import verdicts
from lanelens.snapshot import assists
from support.cases import CASES
from support.programs import lanelens, program

SUNK = (CASES / "gpu" / "ballot-sunk-wrong.ll").read_text()
TOKEN = "call token @llvm.experimental.convergence."
HEADER = """target triple = "amdgcn-amd-amdhsa"
declare void @sync() convergent
declare void @work()
declare void @llvm.nvvm.bar.sync(i32)
define void @helper(i1 %c) convergent {
  br i1 %c, label %yes, label %no
yes:
  call void @sync()
  ret void
no:
  ret void
}
"""
SYNC = "call void @sync()"


def kernel(name, body):
    """`%own` differs between threads, and `%all` does not. Lines may be joined by ` / `."""
    body = re.sub(r"\bif (\S+) (\w+) (\w+)", r"br i1 \1, label %\2, label %\3", body)
    body = re.sub(r"\bgoto (\w+)", r"br label %\1", body).replace(" / ", "\n")
    return f"""define amdgpu_kernel void @{name}(i1 %all, i32 %n, ptr addrspace(1) %p) convergent {{
start:
%id = call i32 @llvm.amdgcn.workitem.id.x()
%own = icmp ult i32 %id, 16
{body}
br label %end
end:
ret void
}}
"""


def pair(src, tgt):
    return HEADER + kernel("src", src) + kernel("tgt", tgt)


def meetings(src, tgt):
    [verdict] = verdicts(facts(pair(src, tgt), "tgt"))
    assert not verdict.is_broken
    return "mismatch" if verdict.witness else "unknown" if verdict.doubt else "equivalent"


def in_both_arms(condition):
    return f"if {condition} a b / a: {SYNC} / goto end / b: {SYNC}"


def guarded(condition):
    return f"if {condition} a end / a: {SYNC}"


def loop(name, body, entry="start", limit="%n"):
    return (
        f"{name}: %{name}.i = phi i32 [0, %{entry}], [%{name}.next, %{name}_latch] / {body} / "
        f"goto {name}_latch / {name}_latch: %{name}.next = add i32 %{name}.i, 1 / "
        f"%{name}.again = icmp ult i32 %{name}.next, {limit} / if %{name}.again {name} end"
    )


def unswitched(condition):
    """The loop with a test in it, and one loop for each answer."""
    inside = loop("l", f"{SYNC} / if {condition} w l_latch / w: call void @work()")
    apart = loop("x", f"{SYNC} / call void @work()") + " / " + loop("y", SYNC)
    return f"goto l / {inside} / dead:", f"if {condition} x y / {apart} / dead:"


def flagged(test):
    return (
        "if %own set join / set: call void @work() / goto join / "
        f"join: %flag = phi i32 [7, %set], [0, %start] / %c = icmp {test} / {guarded('%c')}"
    )


def broken_out(token):
    """A call in the break block of a loop that threads leave on different iterations."""
    return (
        f"%entry = {TOKEN}entry() / goto l / l: %i = phi i32 [0, %start], [%next, %l] / "
        f'%round = {TOKEN}loop() [ "convergencectrl"(token %entry) ] / %next = add i32 %i, 16 / '
        "%again = icmp ult i32 %next, %id / if %again l out / "
        f'out: {SYNC} [ "convergencectrl"(token {token}) ]'
    )


def anchored(where):
    anchor, call = f"%t = {TOKEN}{where}()", f'{SYNC} [ "convergencectrl"(token %t) ]'
    return f"{anchor} / {call}"


THREADED = f"if %own set end / set: call void @work() / {SYNC}"
COUNTED = "goto l / l: %i = phi i32 [0, %start], [%next, %body] / %more = icmp ult i32 %i, %last"
COUNTED = f"%last = and i32 %id, 3 / {COUNTED} / "
STEP = "%next = add i32 %i, 1 / goto l"
DRAWN = "goto l / l: %job = atomicrmw add ptr addrspace(1) %p, i32 1 monotonic / %c = icmp slt i32 %job, %n / "
PAIRS = {
    "copied into uniform arms": (SYNC, in_both_arms("%all"), "equivalent"),
    "copied into divergent arms": (SYNC, in_both_arms("%own"), "mismatch"),
    "hoisted out of uniform arms": (in_both_arms("%all"), SYNC, "equivalent"),
    "hoisted out of divergent arms": (in_both_arms("%own"), SYNC, "mismatch"),
    "unswitched on an argument": (*unswitched("%all"), "equivalent"),
    "unswitched on the id": (*unswitched("%own"), "mismatch"),
    "threaded": (flagged("ne i32 %flag, 0"), THREADED, "equivalent"),
    "threaded the wrong way": (flagged("slt i32 %flag, 8"), THREADED, "mismatch"),
    "threaded through a latch": (
        DRAWN + f"if %c work latch / work: {SYNC} / goto latch / latch: if %c l out / out:",
        DRAWN + f"if %c work out / work: {SYNC} / goto l / out:",
        "equivalent",
    ),
    "a flag widened and narrowed": (
        guarded("%own"),
        "%b = zext i1 %own to i8 / %c = trunc i8 %b to i1 / " + guarded("%c"),
        "equivalent",
    ),
    "turned round": (guarded("%own"), "%c = icmp uge i32 15, %id / " + guarded("%c"), "equivalent"),
    "off by one": (guarded("%own"), "%c = icmp uge i32 16, %id / " + guarded("%c"), "mismatch"),
    "under its newer name": (
        "if %own a end / a: call void @llvm.nvvm.bar.sync(i32 0)",
        "if %own a end / a: call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
        "equivalent",
    ),
    "inlined": ("call void @helper(i1 %own)", guarded("%own"), "equivalent"),
    "inlined wrongly": ("call void @helper(i1 %own)", SYNC, "mismatch"),
    "the same token": (
        broken_out("%round"),
        "call void @work() / " + broken_out("%round"),
        "equivalent",
    ),
    "the outer token": (broken_out("%round"), broken_out("%entry"), "mismatch"),
    "an anchor for the entry": (anchored("entry"), anchored("anchor"), "mismatch"),
    "the entry for an anchor": (anchored("anchor"), anchored("entry"), "unknown"),
    "merged with the call after its loop": (
        COUNTED + f"if %more body out / body: {SYNC} / {STEP} / out: {SYNC}",
        COUNTED + f"{SYNC} / if %more body out / body: {STEP} / out:",
        "mismatch",
    ),
}


@pytest.mark.parametrize(("src", "tgt", "expected"), PAIRS.values(), ids=PAIRS)
def test_who_meets(src, tgt, expected):
    assert meetings(src, tgt) == expected
    [row] = Snapshot(pair(src, tgt)).compare()
    assert (row.verdict == "mismatch") == (expected == "mismatch"), row.reason
    assert row.verdict != "equivalent" or expected == "equivalent"


@pytest.mark.parametrize(
    "predicate", ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
)
def test_comparisons_are_taken_for_the_same_only_if_they_are(predicate):
    def test(written, number):
        return f"%x = trunc i32 %id to i2 / %c = icmp {written} i2 %x, {number} / " + guarded("%c")

    def threads(written, number):
        value = (lambda n: n - 4 * (n > 1)) if written[0] == "s" else int
        return [getattr(value(x), f"__{written[-2:]}__")(value(number)) for x in range(4)]

    for number in range(4):
        for other in [(p, n) for p in ("eq", "ult", "sgt") for n in range(4)]:
            if meetings(test(predicate, number), test(*other)) == "equivalent":
                assert threads(predicate, number) == threads(*other)


def test_the_same_meetings_do_not_excuse_other_values():
    store = "store i32 {}, ptr addrspace(1) %p / " + guarded("%own")
    assert meetings(store.format(1), store.format(2)) == "equivalent"
    [row] = Snapshot(pair(store.format(1), store.format(2))).compare()
    assert row.verdict != "equivalent"


def test_two_ballots_of_one_value_differ_where_other_threads_vote():
    ballot = "call i64 @llvm.amdgcn.ballot.i64(i1 true)"
    body = f"%a = {ballot} / if %own in end / in: %b = {ballot} / %d = sub i64 {{}} / "
    body += "store i64 %d, ptr addrspace(1) %p"
    [row] = Snapshot(pair(body.format("%a, %b"), body.format("%b, %a"))).compare()
    assert row.verdict != "equivalent"


def test_the_witness_says_who_meets_on_each_side():
    [row] = Snapshot(SUNK).compare()
    witness = row.witness
    assert witness["scalar"]["threads"] == list(range(64))
    assert witness["vector"]["threads"] == list(range(16))
    assert [each["thread"] for each in witness["threads"]] == [0, 16]


def test_the_witness_gives_the_inputs():
    [row] = Snapshot(pair(SYNC, "%c = icmp ult i32 %id, %n / " + in_both_arms("%c"))).compare()
    assert "%n = 5" in row.reason
    assert row.witness["vector"]["threads"] == list(range(5))


def test_a_pair_has_one_finding_and_one_lens():
    subject = Snapshot(SUNK)
    [finding] = subject.findings()
    assert (finding.rule, finding.severity) == ("convergence/meeting-changed", Severity.ERROR)
    [lens] = (each for each in assists.lenses(subject) if "@src" in each.title)
    assert (lens.title[0], lens.graph) == ("✗", "threads")
    unproved = Snapshot(pair(anchored("anchor"), anchored("entry")))
    assert "convergence/meeting-unproved" in [each.rule for each in unproved.findings()]
    assert [each.title[0] for each in assists.lenses(unproved) if "@src" in each.title] == ["?"]


def test_the_graph_draws_both_sides():
    dot = Snapshot(SUNK).graph("tgt", "threads").dot
    assert dot.count("subgraph") == 2
    assert all(each in dot for each in ("@src", "@tgt", "all 64 threads", "threads 0-15"))


def test_pairs_from_two_files_a_dump_and_check_lines():
    before, after = (kernel("f", each) for each in (in_both_arms("%own"), SYNC))
    dump = f"; *** IR Dump Before SimplifyCFGPass on f ***\n; ModuleID = 'k'\n{HEADER}{before}"
    dump += f"; *** IR Dump After SimplifyCFGPass on f ***\n; ModuleID = 'k'\n{HEADER}{after}"
    header, *lines = after.splitlines()
    checks = f"; CHECK-LABEL: {header}\n" + "".join(f"; CHECK-NEXT: {e}\n" for e in lines[:-1])
    test = "; RUN: opt -passes=simplifycfg -S %s | FileCheck %s\n" + HEADER
    test += before.replace("start:\n", f"{checks}start:\n", 1)
    for subject in (
        Snapshot(HEADER + after, scalar=Snapshot(HEADER + before)),
        Snapshot(dump),
        Snapshot(test),
    ):
        [row] = (each for each in subject.compare() if each.scalar == "f")
        assert (row.verdict, row.witness["kind"]) == ("mismatch", "meeting")


@pytest.mark.parametrize(
    ("attributes", "condition", "is_doubted"),
    [("convergent", "%c", True), ("convergent", "true", False), ("nounwind", "%c", False)],
)
def test_a_dump_does_not_show_which_callees_are_convergent(attributes, condition, is_doubted):
    def dumped(when, body):
        banner = f"; *** IR Dump {when} JumpThreadingPass on f ***\n; Function Attrs: {attributes}"
        return f"{banner}\ndefine void @f(i1 %c) #0 {{\n{body}\nret void\n}}\n"

    call = "call void @helper() #1"
    arms = f"br i1 {condition}, label %a, label %b\na:\n{call}\nret void\nb:\n{call}"
    subjects = Snapshot(dumped("Before", call) + dumped("After", arms)).subjects()
    found = [each for subject, _ in subjects.wanted() for each in verdicts(subject.fn)]
    assert not any(each.witness for each in found)
    assert any(each.doubt for each in found) == is_doubted


@pytest.mark.parametrize(("condition", "is_wrong"), [("%own", True), ("%all", False)])
def test_validate_judges_a_pass_that_merges_two_calls(tmp_path, condition, is_wrong):
    ballot = "call i64 @llvm.amdgcn.ballot.i64(i1 true)"
    arms = (f"{arm}: %v{arm} = {ballot} / store i64 %v{arm}, ptr addrspace(1) %p" for arm in "ab")
    body = f"if {condition} a b / " + " / goto end / ".join(arms)
    (tmp_path / "k.ll").write_text(kernel("f", body))
    command = ["--passes=gvn-sink", "--", program("opt"), "-passes=gvn-sink", "k.ll"]
    done = lanelens("validate", *command, cwd=tmp_path)
    assert "1 change" in done.stdout
    assert ("[convergence/meeting-changed]" in done.stdout) == is_wrong == bool(done.returncode)
