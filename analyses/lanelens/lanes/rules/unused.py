"""Lanes that are worked out and then dropped."""

from collections.abc import Iterator

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.ir.instructions import Instruction
from lanelens.lanes.graph import lane_graph
from lanelens.lanes.rules.screen import UNUSED_LANES
from lanelens.lanes.views.demand import Demand
from lanelens.lanes.views.poison import Poison
from lanelens.lanes.views.runs import listed
from lanelens.lanes.views.wires import is_vector_code


@rule(UNUSED_LANES, Severity.HINT, enabled=False)
def unused_lanes(fn: FunctionFacts) -> Iterator[Problem]:
    """Some lanes of a vector are computed and never used.

    A narrower vector may do, or a mask further down picks the wrong lane. The finding is on the
    last instruction that computes them, and lists those that feed it. Vectorizers drop lanes on
    purpose, and hover marks them anyway, so this is off by default.

    ```llvm
    define float @first(<2 x float> %a, <2 x float> %b) {
      %product = fmul <2 x float> %a, %b
      %first = extractelement <2 x float> %product, i32 0
      ret float %first
    }
    ```

    ```llvm
    define <2 x float> @both(<2 x float> %a, <2 x float> %b) {
      %product = fmul <2 x float> %a, %b
      ret <2 x float> %product
    }
    ```
    """
    if not is_vector_code(fn):
        return
    wasted = {each: lanes for each in fn.function.instructions if (lanes := _wasted(fn, each))}
    ends: dict[Instruction, Instruction] = {}
    feeders: dict[Instruction, list[Instruction]] = {}
    for each in reversed(wasted):
        users = (user for user, _ in fn.function.uses(each) if user in ends)
        end = ends[each] = next((ends[u] for u in users if wasted[u] == wasted[each]), each)
        feeders.setdefault(end, []).append(each)
    for end, (_, *earlier) in reversed(feeders.items()):
        many = len(wasted[end]) > 1
        yield Problem(
            end.name_span or end.span,
            f"lane{'s' * many} {listed(wasted[end])} of {end.name} {'are' if many else 'is'} "
            "computed and never used; narrow the vector, or check the masks that read it",
            tuple(fn.note(each.span, "this computes them too") for each in reversed(earlier)),
        )


def _wasted(fn: FunctionFacts, instruction: Instruction) -> list[int]:
    if not instruction.type.fixed_lanes or instruction.opcode in ("bitcast", "phi"):
        return []
    nodes, poison = lane_graph(fn).lanes(instruction), fn.derive(Poison)
    return [
        lane
        for lane in fn.derive(Demand).unused(instruction)
        if nodes[lane].instruction is instruction and nodes[lane] not in poison
    ]
