"""The manual of the token rules that concern one call and its block."""

from lanelens.convergence.faults import Broken
from lanelens.convergence.rules.errors import verifier_rule

BUNDLE_REPEATED = verifier_rule(
    Broken.BUNDLE_REPEATED,
    """A call has more than one `convergencectrl` bundle.

    One token decides which threads run a call together.

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"(token %all), "convergencectrl"(token %all) ]
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"(token %all) ]
      ret void
    }
    ```
    """,
)

BUNDLE_SHAPE = verifier_rule(
    Broken.BUNDLE_SHAPE,
    """A `convergencectrl` bundle holds something other than exactly one token.

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"() ]
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"(token %all) ]
      ret void
    }
    ```
    """,
)

TOKEN_SOURCE = verifier_rule(
    Broken.TOKEN_SOURCE,
    """A token does not come from the entry, anchor or loop intrinsic.

    `poison` is what a pass leaves when it deletes a token that is still in use. A token cannot
    pass through a PHI either.

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"(token poison) ]
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"(token %all) ]
      ret void
    }
    ```
    """,
)

ENTRY_FUNCTION = verifier_rule(
    Broken.ENTRY_FUNCTION,
    """The entry intrinsic is in a function that is not `convergent`.

    Its token stands for the threads that make the call together, and only the attribute obliges
    callers to preserve that set. A kernel needs the attribute too.

    ```llvm
    define void @f() {
      %all = call token @llvm.experimental.convergence.entry()
      ret void
    }
    ```

    ```llvm
    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      ret void
    }
    ```
    """,
)

ENTRY_BLOCK = verifier_rule(
    Broken.ENTRY_BLOCK,
    """The entry intrinsic is outside the first block.

    ```llvm
    define void @f() convergent {
    start:
      br label %next
    next:
      %all = call token @llvm.experimental.convergence.entry()
      ret void
    }
    ```

    ```llvm
    define void @f() convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %next
    next:
      ret void
    }
    ```
    """,
)

ENTRY_NOT_FIRST = verifier_rule(
    Broken.ENTRY_NOT_FIRST,
    """The entry intrinsic follows a convergent operation in its block.

    ```llvm
    define void @f() convergent {
      %some = call token @llvm.experimental.convergence.anchor()
      %all = call token @llvm.experimental.convergence.entry()
      ret void
    }
    ```

    ```llvm
    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      %some = call token @llvm.experimental.convergence.anchor()
      ret void
    }
    ```
    """,
)

TOKEN_FORBIDDEN = verifier_rule(
    Broken.TOKEN_FORBIDDEN,
    """An entry or anchor intrinsic is given a token.

    Each begins a chain of tokens. Only the loop intrinsic derives one token from another.

    ```llvm
    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      %some = call token @llvm.experimental.convergence.anchor() [ "convergencectrl"(token %all) ]
      ret void
    }
    ```

    ```llvm
    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      %some = call token @llvm.experimental.convergence.anchor()
      ret void
    }
    ```
    """,
)

LOOP_NEEDS_TOKEN = verifier_rule(
    Broken.LOOP_NEEDS_TOKEN,
    """A loop intrinsic has no token.

    It groups threads by how often they have run it since they got an outer token.

    ```llvm
    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      %trip = call token @llvm.experimental.convergence.loop()
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```

    ```llvm
    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```
    """,
)

LOOP_NOT_FIRST = verifier_rule(
    Broken.LOOP_NOT_FIRST,
    """A loop intrinsic follows a convergent operation in its block.

    ```llvm
    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      %some = call token @llvm.experimental.convergence.anchor()
      %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```

    ```llvm
    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
      %some = call token @llvm.experimental.convergence.anchor()
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```
    """,
)

MIXED_CONTROL = verifier_rule(
    Broken.MIXED_CONTROL,
    """A convergent call has no token, in a function that uses tokens.

    A call is convergent if it or its direct callee has the attribute, or if LLVM defines the
    intrinsic so, whatever its declaration says. Where the tokenless call comes first, LLVM
    blames every other call; this rule blames the tokenless one.

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync()
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      call void @sync() [ "convergencectrl"(token %all) ]
      ret void
    }
    ```
    """,
)

RULES = (
    BUNDLE_REPEATED,
    BUNDLE_SHAPE,
    TOKEN_SOURCE,
    ENTRY_FUNCTION,
    ENTRY_BLOCK,
    ENTRY_NOT_FIRST,
    TOKEN_FORBIDDEN,
    LOOP_NEEDS_TOKEN,
    LOOP_NOT_FIRST,
    MIXED_CONTROL,
)
