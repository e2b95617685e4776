"""The manual of the token rules that concern control flow."""

from lanelens.convergence.faults import Broken
from lanelens.convergence.rules.errors import verifier_rule

TOKEN_DOMINANCE = verifier_rule(
    Broken.TOKEN_DOMINANCE,
    """A token is used where some path has not defined it.

    ```llvm
    declare void @sync() convergent

    define void @f(i1 %c) convergent {
    start:
      br i1 %c, label %then, label %join
    then:
      %some = call token @llvm.experimental.convergence.anchor()
      br label %join
    join:
      call void @sync() [ "convergencectrl"(token %some) ]
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f(i1 %c) convergent {
    start:
      %some = call token @llvm.experimental.convergence.anchor()
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      call void @sync() [ "convergencectrl"(token %some) ]
      ret void
    }
    ```
    """,
)

REGION_NESTING = verifier_rule(
    Broken.REGION_NESTING,
    """A token is used after the use of an outer token has closed its region.

    A token's region runs from its definition to its uses. A region that holds a use of another
    token must hold that token's definition too.

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      %some = call token @llvm.experimental.convergence.anchor()
      call void @sync() [ "convergencectrl"(token %all) ]
      call void @sync() [ "convergencectrl"(token %some) ]
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f() convergent {
      %all = call token @llvm.experimental.convergence.entry()
      %some = call token @llvm.experimental.convergence.anchor()
      call void @sync() [ "convergencectrl"(token %some) ]
      call void @sync() [ "convergencectrl"(token %all) ]
      ret void
    }
    ```
    """,
)

USE_IN_CYCLE = verifier_rule(
    Broken.USE_IN_CYCLE,
    """A call in a cycle uses a token from outside the cycle.

    Threads with the same token run the call together, but one thread runs it many times, so the
    token cannot say which of those executions meet. A loop heart in the header counts them.

    ```llvm
    declare void @sync() convergent

    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      call void @sync() [ "convergencectrl"(token %all) ]
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```

    ```llvm
    declare void @sync() convergent

    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
      call void @sync() [ "convergencectrl"(token %trip) ]
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```
    """,
)

HEART_POSITION = verifier_rule(
    Broken.HEART_POSITION,
    """A loop intrinsic brings a token into a cycle, but is not in the header of a reducible one.

    Every iteration must pass the heart. So each cycle of a nest needs its own, and a cycle with
    several entries can have none.

    ```llvm
    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      br label %body
    body:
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
      br label %body
    body:
      br i1 %c, label %head, label %done
    done:
      ret void
    }
    ```
    """,
)

SECOND_HEART = verifier_rule(
    Broken.SECOND_HEART,
    """Two loop intrinsics bring tokens into the same cycle.

    ```llvm
    define void @f(i1 %c) convergent {
    start:
      %all = call token @llvm.experimental.convergence.entry()
      br label %head
    head:
      %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
      %twin = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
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

RULES = (TOKEN_DOMINANCE, REGION_NESTING, USE_IN_CYCLE, HEART_POSITION, SECOND_HEART)
