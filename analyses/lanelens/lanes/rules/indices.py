"""Constant indices past the last lane."""

from collections.abc import Iterator

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.ir.instructions import Instruction
from lanelens.ir.values import Argument


def is_out_of_range(instruction: Instruction) -> bool:
    if instruction.opcode not in ("extractelement", "insertelement"):
        return False
    count, lane = instruction.operands[0].type.fixed_lanes, instruction.operands[-1].as_unsigned()
    return bool(count) and lane is not None and lane >= (count or 0)


@rule("lanes/index-out-of-range", Severity.WARNING)
def index_out_of_range(fn: FunctionFacts) -> Iterator[Problem]:
    """An `extractelement` or `insertelement` names a lane that its vector does not have.

    LLVM accepts this, and the result is poison: for an insert, in every lane. Lanes count from 0,
    and the index is unsigned, so -1 is not the last lane.

    ```llvm
    define i8 @last(<4 x i8> %v) {
      %last = extractelement <4 x i8> %v, i32 4
      ret i8 %last
    }
    ```

    ```llvm
    define i8 @last(<4 x i8> %v) {
      %last = extractelement <4 x i8> %v, i32 3
      ret i8 %last
    }
    ```
    """
    for instruction in filter(is_out_of_range, fn.function.instructions):
        vector, index = instruction.operands[0], instruction.operands[-1]
        last = (vector.type.fixed_lanes or 0) - 1
        lost = "the result" if instruction.opcode == "extractelement" else "the whole result"
        written = fn.function.source(index.span)[:40]
        unsigned = ", read as unsigned," if written.startswith("-") else ""
        source = vector.value
        is_local = isinstance(source, Instruction | Argument)
        yield Problem(
            index.span,
            f"lane {written}{unsigned} is past the last lane of {vector.type}, so {lost} is "
            f"poison; use an index from 0 to {last}",
            (fn.note(source.span, f"the last lane is {last}"),) if is_local else (),  # type: ignore[attr-defined]
        )
