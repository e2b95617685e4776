"""The rules about valid IR."""

from collections.abc import Iterator

from lanelens.convergence.hazards import BREAK_BLOCK, break_problems, divergent_barriers
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule


@rule("convergence/divergent-barrier", Severity.WARNING)
def divergent_barrier(fn: FunctionFacts) -> Iterator[Problem]:
    """A branch that derives from the thread id decides whether a workgroup barrier runs.

    Every thread of the workgroup must reach the barrier; if some do not, the others may hang or
    run on too early. The notes lead from the branch back to the thread id. A branch that is
    divergent only by assumption, as on an argument or the result of a call, raises nothing.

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
    return divergent_barriers(fn)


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


RULES = (divergent_barrier, break_block)
