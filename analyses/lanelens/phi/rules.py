"""One hint for each chain."""

from collections.abc import Iterator

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.phi.chains import Chain, Member, prediction
from lanelens.phi.wording import place_of, stance, summary


@rule("phi/break", Severity.HINT)
def broken_chain(fn: FunctionFacts) -> Iterator[Problem]:
    """The AMDGPU backend will break this chain of large vector PHIs into slices.

    PHIs that are one another's operands form a chain. LLVM 22's `amdgpu-codegenprepare` breaks
    all of them if at least two thirds have a breakable input: a constant, a run of
    `insertelement`s, or a `shufflevector` that is likely to fold. Here the constant is one:

    ```llvm
    target triple = "amdgcn-amd-amdhsa"

    define <4 x float> @f(<4 x float> %a, i1 %c) {
    entry:
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %v = phi <4 x float> [ %a, %entry ], [ zeroinitializer, %then ]
      ret <4 x float> %v
    }
    ```

    This is no fault. Breaking can save registers, cost registers or change nothing, and
    `lanelens registers` measures which. The hint appears only for an amdgcn target, and only for
    vectors of more than `phi.threshold` bits:

    ```llvm
    target triple = "amdgcn-amd-amdhsa"

    define <2 x half> @f(<2 x half> %a, i1 %c) {
    entry:
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %v = phi <2 x half> [ %a, %entry ], [ zeroinitializer, %then ]
      ret <2 x half> %v
    }
    ```
    """
    for chain in prediction(fn).chains:
        if chain.is_broken:
            yield _hint(fn, chain, next(filter(chain.breaks, chain.members)))


@rule("phi/keep", Severity.HINT)
def kept_chain(fn: FunctionFacts) -> Iterator[Problem]:
    """The AMDGPU backend will keep this chain of large vector PHIs whole.

    Fewer than two thirds of its members have a breakable input, or the function is `optnone`.
    A PHI that nothing uses is kept even if the rest of its chain is broken. Where the vote hangs
    on an analysis that LaneLens lacks, the message says that the chain may go either way.

    ```llvm
    target triple = "amdgcn-amd-amdhsa"

    define <4 x float> @f(<4 x float> %a, <4 x float> %b, i1 %c) {
    entry:
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %v = phi <4 x float> [ %a, %entry ], [ %b, %then ]
      ret <4 x float> %v
    }
    ```

    This is no fault: measure with `lanelens registers` before changing anything. Hover shows each
    member's vote. One constant input gives this PHI the vote that it lacks:

    ```llvm
    target triple = "amdgcn-amd-amdhsa"

    define <4 x float> @f(<4 x float> %a, i1 %c) {
    entry:
      br i1 %c, label %then, label %join
    then:
      br label %join
    join:
      %v = phi <4 x float> [ %a, %entry ], [ zeroinitializer, %then ]
      ret <4 x float> %v
    }
    ```
    """
    for chain in prediction(fn).chains:
        if not chain.is_broken:
            yield _hint(fn, chain, chain.members[0])
            continue
        for member in chain.members:
            if not member.is_used:
                message = (
                    f"{member.phi.name} is kept whole although its chain is broken: "
                    "nothing uses it, so the pass skips it. It still counts in the vote."
                )
                yield Problem(place_of(member.phi), message)


def _hint(fn: FunctionFacts, chain: Chain, at: Member) -> Problem:
    notes = tuple(
        fn.note(place_of(member.phi), f"{member.phi.name} {stance(member)}")
        for member in chain.members
        if member is not at
    )
    return Problem(place_of(at.phi), summary(chain), notes)


RULES = (broken_chain, kept_chain)
