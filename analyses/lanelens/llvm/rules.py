"""The rules under which LLVM's messages appear."""

from lanelens.core.findings import Severity
from lanelens.core.rules import Rule

PARSE = Rule(
    "llvm/parse",
    Severity.ERROR,
    """LLVM's parser rejects text that reads as IR, most often for a type that does not fit.

    LLVM stops at the first such fault in a function. Other functions are still checked.

    ```llvm
    define i64 @f(i32 %a) {
      ret i64 %a
    }
    ```

    ```llvm
    define i32 @f(i32 %a) {
      ret i32 %a
    }
    ```
    """,
)

VERIFY = Rule(
    "llvm/verify",
    Severity.ERROR,
    """LLVM's verifier rejects the module.

    ```llvm
    define i32 @f() {
      %a = add i32 %b, 1
      %b = add i32 1, 1
      ret i32 %a
    }
    ```

    ```llvm
    define i32 @f() {
      %b = add i32 1, 1
      %a = add i32 %b, 1
      ret i32 %a
    }
    ```
    """,
)

DEBUG_INFO = Rule(
    "llvm/debug-info",
    Severity.WARNING,
    """The debug info is invalid. LLVM accepts the module, but drops all of its debug info.

    ```llvm
    !llvm.module.flags = !{!0}
    !llvm.dbg.cu = !{!0}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    ```

    ```llvm
    !llvm.module.flags = !{!0}
    !llvm.dbg.cu = !{}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    ```
    """,
)

INTRINSIC = Rule(
    "llvm/intrinsic",
    Severity.ERROR,
    """An intrinsic has a wrong signature or `immarg`, of a kind that makes LLVM abort.

    LLVM takes it for an older form of the intrinsic, and fails to upgrade it. The finding says what
    today's form is, and the other functions are still verified.

    ```llvm
    define <2 x i8> @f(ptr %p, i32 %align, <2 x i1> %m) {
      %v = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 %align, <2 x i1> %m, <2 x i8> poison)
      ret <2 x i8> %v
    }
    ```

    ```llvm
    define <2 x i8> @f(ptr %p, <2 x i1> %m) {
      %v = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr align 2 %p, <2 x i1> %m, <2 x i8> poison)
      ret <2 x i8> %v
    }
    ```
    """,
)

UNFINISHED = Rule(
    "limit/llvm-errors",
    Severity.INFORMATION,
    """LLVM's parser has rejected so many functions that the rest of the module is unchecked.

    It stops at its first error, and reads the module again for each further one: 500 times at most,
    and no more than 20 MB in all.
    """,
)

UNAVAILABLE = Rule(
    "llvm/unavailable",
    Severity.INFORMATION,
    """LLVM crashed, hung or ran out of memory on this text, so its verdict is missing.

    Valid IR can do that too. Every other rule still runs, and the next edit tries again. The caps
    are the settings `llvm.timeout`, in CPU time, and `llvm.memory`.
    """,
)

RULES = (PARSE, VERIFY, DEBUG_INFO, INTRINSIC, UNFINISHED, UNAVAILABLE)
