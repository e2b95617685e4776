"""The rules about valid IR."""

from collections.abc import Iterator

from lanelens.convergence.barriers.wording import problems
from lanelens.convergence.hazards import BREAK_BLOCK, break_problems
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule


@rule("convergence/divergent-barrier", Severity.WARNING)
def divergent_barrier(fn: FunctionFacts) -> Iterator[Problem]:
    """Some threads wait at a barrier or a collective that others of their group never reach.

    Every thread of the workgroup, cluster or subgroup must run it; if some do not, the others may
    hang or run on too early. The finding comes from running all the threads. It names two of them,
    the branch where they part and the inputs, and its notes lead back to the thread id.

    ```llvm
    define amdgpu_kernel void @f() {
    start:
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %low = icmp ult i32 %id, 16
      br i1 %low, label %then, label %done
    then:
      call void @llvm.amdgcn.s.barrier()
      br label %done
    done:
      ret void
    }
    ```

    ```llvm
    define amdgpu_kernel void @f() {
    start:
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %low = icmp ult i32 %id, 16
      br i1 %low, label %then, label %done
    then:
      br label %done
    done:
      call void @llvm.amdgcn.s.barrier()
      ret void
    }
    ```
    """
    return problems(fn, about_masks=False)


@rule("convergence/warp-mask", Severity.WARNING)
def warp_mask(fn: FunctionFacts) -> Iterator[Problem]:
    """The mask of a warp operation does not match the lanes that run it.

    Each lane that runs `shfl.sync`, `vote.sync`, `bar.warp.sync` or their like must be in its own
    mask. Each lane in the mask must run the same kind of operation with the same mask, or exit.
    `__ballot_sync` of the condition, taken before the branch, gives the right mask.

    ```llvm
    define ptx_kernel void @f(i32 %v) {
    start:
      %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
      %low = icmp ult i32 %lane, 16
      br i1 %low, label %then, label %done
    then:
      %w = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %v, i32 8, i32 31)
      br label %done
    done:
      call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
      ret void
    }
    ```

    ```llvm
    define ptx_kernel void @f(i32 %v) {
    start:
      %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
      %low = icmp ult i32 %lane, 16
      br i1 %low, label %then, label %done
    then:
      %w = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 u0xFFFF, i32 %v, i32 8, i32 31)
      br label %done
    done:
      call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
      ret void
    }
    ```
    """
    return problems(fn, about_masks=True)


@rule(BREAK_BLOCK, Severity.HINT)
def break_block(fn: FunctionFacts) -> Iterator[Problem]:
    """A convergent call without a token is in a block that breaks out of a loop.

    In the source the block is inside the loop, so its author expects the threads of one iteration.
    In the CFG it is outside, and LLVM may let all threads leave the loop first. The loop's heart
    token says the former, and the token from outside the loop says the latter. A loop that all
    threads are known to leave together raises nothing.

    ```llvm
    declare i1 @found()
    declare void @vote() convergent

    define void @f() convergent {
    start:
      br label %search
    search:
      %hit = call i1 @found()
      br i1 %hit, label %break, label %search
    break:
      call void @vote()
      br label %done
    done:
      ret void
    }
    ```

    ```llvm
    declare i1 @found()
    declare void @vote() convergent

    define void @f() convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %search
    search:
      %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
      %hit = call i1 @found()
      br i1 %hit, label %break, label %search
    break:
      call void @vote() [ "convergencectrl"(token %trip) ]
      br label %done
    done:
      ret void
    }
    ```
    """
    return break_problems(fn)


RULES = (divergent_barrier, warp_mask, break_block)
