"""Valid IR whose threads may not meet as its author meant."""

from collections.abc import Iterator, Mapping

from lanelens.convergence.breaks import break_blocks
from lanelens.convergence.faults import label_of
from lanelens.convergence.operations import Operation, operations
from lanelens.convergence.uniformity.analysis import uniformity
from lanelens.convergence.uniformity.propagation import Divergence
from lanelens.convergence.uniformity.targets import callee_of
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem
from lanelens.ir.cycles import Cycle

BREAK_BLOCK = "convergence/break-block"


def unclear_breaks(fn: FunctionFacts) -> Mapping[Cycle, list[Operation]]:
    """The tokenless convergent calls in the break blocks of each loop."""
    found = operations(fn)
    if found.has_tokens or not found.all:
        return {}
    calls: dict[Cycle, list[Operation]] = {}
    for each in found.all:
        callee = callee_of(each.call)
        # A barrier is for all threads anyway, and `is.constant` is convergent only to pin it.
        is_exempt = "barrier" in callee or callee == "llvm.is.constant"
        if not is_exempt and (cycle := break_blocks(fn).get(each.block)):
            calls.setdefault(cycle, []).append(each)
    known = uniformity(fn) if calls else None
    if known is None:
        return calls
    return {cycle: each for cycle, each in calls.items() if _is_left_late(known.divergence, cycle)}


def _is_left_late(divergence: Divergence, cycle: Cycle | None) -> bool:
    while cycle and cycle not in divergence.late_cycles:
        cycle = cycle.parent
    return cycle is not None


def break_problems(fn: FunctionFacts) -> Iterator[Problem]:
    for cycle, (first, *others) in unclear_breaks(fn).items():
        message = (
            f"{first.name} is in a break block of the loop at {cycle.header.name} and has no "
            "token, so LLVM may run it once for the threads of all iterations together; add "
            "convergence control to say which threads meet"
        )
        notes = [Note(each.call.span, "this call breaks out of the same loop") for each in others]
        header = Note(label_of(cycle.header), "the header of the loop")
        yield Problem(first.call.span, message, (header, *notes))
