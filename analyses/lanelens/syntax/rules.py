"""The rules that the parser and the module index raise."""

from lanelens.core.findings import Severity
from lanelens.core.rules import Rule

UNEXPECTED_TEXT = Rule(
    "syntax/unexpected-text",
    Severity.ERROR,
    """The text cannot be read as LLVM IR.

    Only the instruction or top-level entity that holds it is lost. Its name stays defined.

    ```llvm
    define i32 @f(i32 %a) {
      %b = add i32 %a,
      ret i32 %b
    }
    ```

    ```llvm
    define i32 @f(i32 %a) {
      %b = add i32 %a, 1
      ret i32 %b
    }
    ```
    """,
)

UNDEFINED_NAME = Rule(
    "syntax/undefined-name",
    Severity.ERROR,
    """A value, label, global, type, comdat or metadata node is used but never defined.

    Intrinsics need no declaration. In a pass dump of functions alone, only locals are checked.

    ```llvm
    define i32 @f(i32 %count) {
      ret i32 %cuont
    }
    ```

    ```llvm
    define i32 @f(i32 %count) {
      ret i32 %count
    }
    ```
    """,
)

REPEATED_NAME = Rule(
    "syntax/repeated-name",
    Severity.ERROR,
    """A name is defined twice in one function or one module.

    ```llvm
    define i32 @f(i32 %a) {
      %a = add i32 1, 2
      ret i32 %a
    }
    ```

    ```llvm
    define i32 @f(i32 %a) {
      %b = add i32 1, 2
      ret i32 %b
    }
    ```
    """,
)

VALUE_NUMBER = Rule(
    "syntax/value-number",
    Severity.ERROR,
    """A numbered value or label does not come after the numbers before it.

    Numbers may have gaps, but must rise. Unnamed arguments, blocks and results each take one.

    ```llvm
    define i32 @f(i32 %0) {
      %1 = add i32 %0, 1
      ret i32 %1
    }
    ```

    The entry block has taken `%1`:

    ```llvm
    define i32 @f(i32 %0) {
      %2 = add i32 %0, 1
      ret i32 %2
    }
    ```
    """,
)

MISSING_TERMINATOR = Rule(
    "syntax/missing-terminator",
    Severity.ERROR,
    """A block does not end in a terminator. Control never falls through to the next label.

    ```llvm
    define void @f() {
    entry:
    done:
      ret void
    }
    ```

    ```llvm
    define void @f() {
    entry:
      br label %done
    done:
      ret void
    }
    ```
    """,
)

UNKNOWN_RULE = Rule(
    "syntax/unknown-rule",
    Severity.WARNING,
    """An `ignore` comment names no rule or family, so it silences nothing.

    ```llvm
    declare void @f() ; lanelens: ignore[lanes/mismtach]
    ```

    ```llvm
    declare void @f() ; lanelens: ignore[lanes/mismatch]
    ```
    """,
)

NOT_IR = Rule(
    "syntax/not-ir",
    Severity.ERROR,
    """The file is bitcode or a Flex scanner, not the text form of LLVM IR.

    Nothing else is reported for it. A Flex scanner is information only, since `.ll` is its usual
    suffix too.
    """,
)

NESTING = Rule(
    "limit/nesting",
    Severity.INFORMATION,
    """A type, constant or metadata node nests more than 500 deep, and is not analysed.""",
)

FILE_SIZE = Rule(
    "limit/file-size",
    Severity.INFORMATION,
    """The file is larger than 256 MB, and is not analysed.

    `llvm-extract` cuts out the functions that matter.
    """,
)

TOO_MANY_FINDINGS = Rule(
    "limit/findings",
    Severity.INFORMATION,
    """The editor is sent only the 300 most severe and nearest findings of a file.

    `lanelens check` prints them all.
    """,
)

RULES = (
    UNEXPECTED_TEXT,
    UNDEFINED_NAME,
    REPEATED_NAME,
    VALUE_NUMBER,
    MISSING_TERMINATOR,
    UNKNOWN_RULE,
    NOT_IR,
    NESTING,
    FILE_SIZE,
    TOO_MANY_FINDINGS,
)
