"""The rules about a function and what a pass made of it."""

from collections.abc import Iterator

from lanelens.convergence.meetings import reports
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule


@rule("convergence/meeting-changed", Severity.ERROR)
def meeting_changed(fn: FunctionFacts) -> Iterator[Problem]:
    """Other threads meet at a convergent call than in the function that this one is paired with.

    Sinking, hoisting, unswitching and jump threading can all do that, and leave the IR valid and
    each thread's own path as it was. The finding comes from running both functions, and gives the
    threads that meet on each side.

    ```llvm
    declare i32 @sum(i32) convergent

    define i32 @src(i1 %c) convergent {
      %total = call i32 @sum(i32 1)
      br i1 %c, label %yes, label %no
    yes:
      ret i32 %total
    no:
      ret i32 0
    }

    define i32 @tgt(i1 %c) convergent {
      br i1 %c, label %yes, label %no
    yes:
      %total = call i32 @sum(i32 1)
      ret i32 %total
    no:
      ret i32 0
    }
    ```

    The call has to stay above the branch:

    ```llvm
    declare i32 @sum(i32) convergent

    define i32 @src(i1 %c) convergent {
      %total = call i32 @sum(i32 1)
      br i1 %c, label %yes, label %no
    yes:
      ret i32 %total
    no:
      ret i32 0
    }

    define i32 @tgt(i1 %c) convergent {
      %total = call i32 @sum(i32 1)
      %r = select i1 %c, i32 %total, i32 0
      ret i32 %r
    }
    ```
    """
    return reports.mismatches(fn)


@rule("convergence/meeting-unproved", Severity.INFORMATION)
def meeting_unproved(fn: FunctionFacts) -> Iterator[Problem]:
    """It could be neither proved nor refuted that the same threads meet in a pair of functions.

    This says nothing against the code. A call that not all threads run needs a counterpart whose
    conditions are computed in the same way, apart from their order, negation and place.

    ```llvm
    declare void @sync() convergent

    define void @src(i32 %x) convergent {
      %c = icmp ule i32 %x, 3
      br i1 %c, label %yes, label %no
    yes:
      call void @sync()
      ret void
    no:
      ret void
    }

    define void @tgt(i32 %x) convergent {
      %high = lshr i32 %x, 2
      %c = icmp eq i32 %high, 0
      br i1 %c, label %yes, label %no
    yes:
      call void @sync()
      ret void
    no:
      ret void
    }
    ```

    Compare the function just before and just after the pass that moves the call:

    ```llvm
    declare void @sync() convergent

    define void @src(i32 %x) convergent {
      %c = icmp ule i32 %x, 3
      br i1 %c, label %yes, label %no
    yes:
      call void @sync()
      ret void
    no:
      ret void
    }

    define void @tgt(i32 %x) convergent {
      %c = icmp ugt i32 %x, 3
      br i1 %c, label %no, label %yes
    yes:
      call void @sync()
      ret void
    no:
      ret void
    }
    ```
    """
    return reports.doubts(fn)


RULES = (meeting_changed, meeting_unproved)
