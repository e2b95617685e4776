"""Each way to write a barrier is reported behind a test of the id, and not behind a uniform one."""

import pytest

from lanelens import Snapshot
from lanelens.snapshot import assists, outcome
from support.text import rules

NVPTX = "nvptx64", "ptx_kernel", "llvm.nvvm.read.ptx.sreg.tid.x"
AMDGCN = "amdgcn", "amdgpu_kernel", "llvm.amdgcn.workitem.id.x"
BARRIER = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 5)"


def kernel(call, tested="%id", target=NVPTX):
    triple, convention, thread_id = target
    return f"""target triple = "{triple}"
        define {convention} void @f(i32 %n) "nvvm.reqntid"="128" {{
          %id = call i32 @{thread_id}()
          %c = icmp ult i32 {tested}, 7
          br i1 %c, label %then, label %join
        then:
          {call}
          br label %join
        join:
          {BARRIER if target is NVPTX else ""}
          ret void
        }}
        declare void @llvm.nvvm.barrier0()
        declare void @llvm.nvvm.barrier(i32, i32)
    """


def assembly(text):
    return f'call void asm sideeffect "{text}", ""()'


@pytest.mark.parametrize(
    ("call", "target"),
    [
        ("call void @llvm.nvvm.barrier0()", NVPTX),
        ("call void @llvm.nvvm.barrier(i32 1, i32 128)", NVPTX),
        ("call void @llvm.nvvm.wgmma.fence.sync.aligned()", NVPTX),
        ('call void asm sideeffect "bar.sync $0, $1;", "r,r"(i32 1, i32 128)', NVPTX),
        ('call void asm sideeffect "@$0 bar.sync 0;", "b"(i1 true)', NVPTX),
        (assembly("bar.sync 0x1, 0x80;"), NVPTX),
        (assembly(r"barrier.cluster.arrive.aligned;\0Abarrier.cluster.wait.aligned;"), NVPTX),
        (assembly("bar.warp.sync -1;"), NVPTX),
        (assembly("tcgen05.wait::ld.sync.aligned;"), NVPTX),
        (assembly("{ .reg .pred p; elect.sync _|p, 0xffffffff; }"), NVPTX),
        (assembly(r";;;WARNING\0As_waitcnt lgkmcnt(0)\0As_barrier ; all"), AMDGCN),
        (assembly(r"s_barrier_signal -1\0As_barrier_wait -1"), AMDGCN),
    ],
)
def test_a_spelling(call, target):
    [rule] = rules(kernel(call, "%id", target))
    assert rule in ("convergence/divergent-barrier", "convergence/warp-mask")
    assert rules(kernel(call, "%n", target)) == []


def test_a_barrier_in_a_comment_is_none():
    assert rules(kernel(assembly("s_nop 0 ; s_barrier"), target=AMDGCN)) == []
    assert rules(kernel(assembly("// bar.sync 0;"))) == []


def test_a_misplaced_phi_is_left_to_llvm():
    body = "%x = add i32 %id, 1\n%y = phi i32 [%id, %0]\n"
    body += 'call void asm sideeffect "bar.warp.sync $0;", "r"(i32 %y)'
    assert {each.partition("/")[0] for each in rules(kernel(body))} == {"llvm"}


def test_the_lens_of_a_finding_opens_the_graph_on_its_two_threads():
    subject = Snapshot(kernel(BARRIER))
    [lens] = assists.lenses(subject)
    assert (lens.title, lens.graph) == ("Show thread 0 and thread 7", "threads")
    dot = subject.graph(lens.span.start, lens.graph).dot
    assert all(each in dot for each in ("thread 0", "thread 7", "threads 0-6", "the branch in"))


def test_an_edit_to_a_helper_rechecks_only_its_callers(monkeypatch):
    text = "".join(
        f"""define i1 @goes{n}(i32 %id) {{\n  %c = icmp ult i32 %id, 200{n}\n  ret i1 %c\n}}
        define ptx_kernel void @kernel{n}() {{
          %id = call i32 @{NVPTX[2]}()
          %c = call i1 @goes{n}(i32 %id)
          br i1 %c, label %then, label %join
        then:\n  {BARRIER}\n  ret void
        join:\n  ret void\n}}\n"""
        for n in range(3)
    )
    before, checked, run_rules = Snapshot(text), set(), outcome._run_rules
    assert before.findings() == []

    def record(result, analyses, fn):
        checked.add(fn.function.name)
        run_rules(result, analyses, fn)

    monkeypatch.setattr(outcome, "_run_rules", record)
    at = text.index("2001")
    [finding] = before.edit(at, at + len("2001"), "9").findings()
    assert "without thread 9" in finding.message
    assert checked - {"@goes1"} == {"@kernel1"}
