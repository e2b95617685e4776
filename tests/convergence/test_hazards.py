"""The barrier warning and the break-block hint."""

import pytest

from convergence.shorthand import marked, module
from support.text import fixes, rules

BARRIER = ["convergence/divergent-barrier"]
BREAK = ["convergence/break-block"]


def guarded(condition, *, otherwise="ret void", barrier="llvm.amdgcn.s.barrier()", attributes=""):
    return rules(
        module(f"""
        target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @f(i32 %argument, ptr addrspace(1) %p) {attributes} {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          {condition}
          br i1 %c, label %then, label %else
        then:
          call void @{barrier}
          ret void
        else:
          {otherwise}
        }}
    """)
    )


def test_the_chain_leads_to_the_thread_id():
    marked("""
        define ptx_kernel void @f(i32 %n) {
        start:
          %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() ; ~ it is the thread id
          %low = icmp ult i32 %id, 16                     ; ~ it uses %id
          br i1 %low, label %then, label %join            ; ~ it uses %low
        then:
          br label %join
        join:
          %trips = phi i32 [ 1, %then ], [ 2, %start ]    ; ~ parted at the branch in %start
          br label %loop
        loop:
          %i = phi i32 [ 0, %join ], [ %next, %latch ]
          %wanted = icmp ult i32 %i, %n
          br i1 %wanted, label %wait, label %latch
        wait:
          call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) ; ! divergent-barrier one trip count
          call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) ; ~ the same branch
          br label %latch
        latch:
          %next = add i32 %i, 1
          %again = icmp ult i32 %next, %trips             ; ~ it uses %trips
          br i1 %again, label %loop, label %done          ; ~ it uses %again
        done:
          call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
          ret void
        }
    """)


@pytest.mark.parametrize(
    "condition",
    [
        "%c = icmp ult i32 %id, 1023",
        "%v = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)\n%c = icmp eq i32 %v, 0",
        "%v = call i32 @llvm.umin.i32(i32 %id, i32 4)\n%c = icmp eq i32 %v, 4",
        "%q = getelementptr i1, ptr addrspace(1) %p, i32 %id\n%c = load i1, ptr addrspace(1) %q",
    ],
)
def test_a_condition_that_derives_from_the_thread_id(condition):
    assert guarded(condition) == BARRIER


@pytest.mark.parametrize(
    "condition",
    [
        "%c = icmp eq i32 %argument, 0",
        "%c = call i1 @choose()",
        "%c = load i1, ptr null",
        "%v = call i32 @sum(i32 %id)\n%c = icmp eq i32 %v, 0",
        "%c = icmp ult i32 %id, 1024",
        "%v = lshr i32 %id, 10\n%c = icmp eq i32 %v, 0",
    ],
)
def test_divergence_that_is_only_assumed_is_silent(condition):
    assert guarded(condition) == []


def test_the_size_of_the_workgroup_counts():
    low = "%c = icmp ult i32 %id, 64"
    assert guarded(low, attributes='"amdgpu-flat-work-group-size"="1,64"') == []
    assert guarded(low, attributes='"amdgpu-flat-work-group-size"="1,65"') == BARRIER
    assert guarded(low, attributes="!reqd_work_group_size !{i32 64, i32 2, i32 1}") == []


def test_an_assertion_controls_nothing():
    assert (
        guarded("%c = icmp ult i32 %id, 9", otherwise="call void @llvm.trap()\nunreachable") == []
    )


@pytest.mark.parametrize(
    ("barrier", "expected"),
    [
        ("llvm.amdgcn.wave.barrier()", []),
        ("llvm.amdgcn.s.barrier.signal(i32 -1)", BARRIER),
        ("llvm.amdgcn.s.barrier.signal(i32 3)", []),
        ("llvm.nvvm.barrier.cta.sync.aligned.count(i32 1, i32 32)", []),
    ],
)
def test_only_barriers_for_the_whole_workgroup(barrier, expected):
    assert guarded("%c = icmp ult i32 %id, 32", barrier=barrier) == expected


@pytest.mark.parametrize(("inside", "after", "expected"), [("", "{}", []), ("{}", "", BARRIER)])
def test_a_loop_that_never_ends(inside, after, expected):
    barrier = "call void @llvm.amdgcn.s.barrier()"
    assert (
        rules(f"""
        define amdgpu_kernel void @f() {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %first = icmp eq i32 %id, 0
          br label %poll
        poll:
          br i1 %first, label %fetch, label %work
        fetch:
          {inside.format(barrier)}
          br label %work
        work:
          {after.format(barrier)}
          br label %poll
        }}
    """)
        == expected
    )


def search(*, found="", done="", limit="%id"):
    return module(f"""
        define amdgpu_kernel void @f(i32 %n) {{
        start:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          br label %scan
        scan:
          %i = phi i32 [ 0, %start ], [ %next, %latch ]
          %hit = icmp eq i32 %i, {limit}
          br i1 %hit, label %found, label %latch
        found:
          {found}
          br label %done
        latch:
          %next = add i32 %i, 1
          %more = icmp ult i32 %next, 16
          br i1 %more, label %scan, label %done
        done:
          {done}
          ret void
        }}
    """)


def test_only_a_break_that_threads_take_apart_is_hinted_at():
    assert rules(search(found="sync()")) == BREAK
    assert rules(search(done="sync()")) == []
    assert rules(search(found="sync()", limit="%n")) == []
    assert rules(search(found="call i1 @choose()")) == []


def test_the_hint_has_a_fix_for_either_meaning():
    regrouped, by_iteration = fixes(search(found="‸sync()")).values()
    assert '@sync() [ "convergencectrl"(token %entry.token) ]' in regrouped
    assert '@sync() [ "convergencectrl"(token %scan.heart) ]' in by_iteration
    assert rules(regrouped) == rules(by_iteration) == []


@pytest.mark.parametrize(("operand", "expected"), [("%first", BREAK), ("%own", [])])
def test_the_only_exit_counts_in_a_waterfall_loop(operand, expected):
    assert (
        rules(
            module(f"""
        define i32 @f(i32 %own) {{
          br label %pick
        pick:
          %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)
          %mine = icmp eq i32 %first, %own
          br i1 %mine, label %leave, label %pick
        leave:
          %total = call i32 @sum(i32 {operand})
          ret i32 %total
        }}
    """)
        )
        == expected
    )


@pytest.mark.parametrize(
    ("thread_id", "barrier"),
    [
        (
            "llvm.dx.flattened.thread.id.in.group()",
            "llvm.dx.group.memory.barrier.with.group.sync()",
        ),
        ("llvm.spv.thread.id.i32(i32 0)", "llvm.spv.group.memory.barrier.with.group.sync()"),
        ("llvm.nvvm.read.ptx.sreg.tid.y()", "llvm.nvvm.barrier.cta.sync.all(i32 0)"),
        ("_Z12get_local_idj(i32 0)", "_Z7barrierj(i32 1)"),
    ],
)
def test_other_targets_and_opencl(thread_id, barrier):
    assert (
        rules(f"""
        declare i32 @_Z12get_local_idj(i32)
        declare void @_Z7barrierj(i32) convergent
        define void @f() {{
          %id = call i32 @{thread_id}
          %first = icmp eq i32 %id, 0
          br i1 %first, label %then, label %done
        then:
          call void @{barrier}
          br label %done
        done:
          ret void
        }}
    """)
        == BARRIER
    )
