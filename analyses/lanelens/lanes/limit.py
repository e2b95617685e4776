"""Says where a vector is too long to follow, so that silence is not taken for approval."""

import re
from collections.abc import Iterator

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.lanes.graph import MAX_LANES

_LONG_VECTOR = re.compile(r"<\s*[0-9]{4}")


def may_exceed(text: str) -> bool:
    return _LONG_VECTOR.search(text) is not None


@rule("limit/lanes", Severity.INFORMATION)
def too_many_lanes(fn: FunctionFacts) -> Iterator[Problem]:
    """A vector has more than 4,096 lanes, so the lane analyses do not follow it.

    It is reported once for each function. The other analyses are unaffected.

    ```llvm
    define <8192 x i8> @f(<8192 x i8> %v) {
      ret <8192 x i8> %v
    }
    ```

    ```llvm
    define <4096 x i8> @f(<4096 x i8> %v) {
      ret <4096 x i8> %v
    }
    ```
    """
    function = fn.function
    if not may_exceed(function.source(function.span)):
        return
    for instruction in function.instructions:
        for each in (instruction.type, *(operand.type for operand in instruction.operands)):
            if (lanes := each.fixed_lanes or 0) > MAX_LANES:
                message = (
                    f"this vector has {lanes:,} lanes and only {MAX_LANES:,} are followed, so its "
                    "lanes are not explained or checked; try the code on a shorter vector"
                )
                yield Problem(instruction.span, message)
                return
