"""Valid IR whose threads may not meet as its author meant."""

import re
from collections.abc import Iterator, Mapping

from lanelens.convergence.breaks import break_blocks
from lanelens.convergence.faults import label_of
from lanelens.convergence.operations import Operation, operations
from lanelens.convergence.uniformity.analysis import from_thread_id, uniformity
from lanelens.convergence.uniformity.dependence import controlled_by
from lanelens.convergence.uniformity.propagation import Divergence
from lanelens.convergence.uniformity.targets import callee_of, is_thread_id
from lanelens.convergence.uniformity.wording import steps
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block, Call

BREAK_BLOCK = "convergence/break-block"

_BARRIER = re.compile(
    r"llvm\.(amdgcn\.s\.barrier|r600\.group\.barrier|"
    r"nvvm\.(barrier0(\.\w+)?|barrier\.n|bar\.sync|barrier\.cta\.(sync|red\.\w+)\.aligned\.all)|"
    r"(dx|spv)\.group\.memory\.barrier\.with\.group\.sync)|"
    r"_Z7barrierj|_Z18work_group_barrierj\w*"
)
_UNALIGNED_BARRIER = re.compile(r"llvm\.nvvm\.barrier\.(sync|cta\.(sync|red\.\w+)\.all)")
_SPLIT_BARRIER = re.compile(r"llvm\.amdgcn\.s\.barrier\.(signal(\.isfirst)?|wait)")
_WHOLE_WORKGROUP = -1


def _workgroup_barriers(fn: FunctionFacts) -> list[Call]:
    """Those that every thread of the workgroup must reach. One with a thread count is not."""
    found, unaligned = [], []
    for call in fn.instructions(Call):
        callee = callee_of(call)
        if "bar" not in callee:
            continue
        is_whole = bool(call.operands) and call.operands[0].as_signed() == _WHOLE_WORKGROUP
        if _BARRIER.fullmatch(callee) or (is_whole and _SPLIT_BARRIER.fullmatch(callee)):
            found.append(call)
        elif _UNALIGNED_BARRIER.fullmatch(callee):
            unaligned.append(call)
    # Threads may wait for each other at different unaligned barriers.
    return found + unaligned if len(unaligned) == 1 else found


def divergent_barriers(fn: FunctionFacts) -> Iterator[Problem]:
    function = fn.function
    barriers = _workgroup_barriers(fn)
    if not barriers or not function.cfg.is_complete or len(function.blocks) < 2:
        return
    if not any(map(is_thread_id, fn.instructions(Call))):
        return
    divergence = from_thread_id(fn)
    branches = [
        block for block in divergence.branches if block.instructions[-1].opcode in ("br", "switch")
    ]
    owners = controlled_by(function, branches) if branches else {}
    by_branch: dict[Block, list[Call]] = {}
    for barrier in barriers:
        if barrier.block in owners:
            by_branch.setdefault(owners[barrier.block], []).append(barrier)
    for block, (first, *others) in by_branch.items():
        chain = steps(divergence, block.instructions[-1], divergence.branches[block])
        cycle = function.cycles.innermost(block)
        ends_loop = (
            cycle
            and function.cycles.contains(cycle, first.block)
            and any(
                not function.cycles.contains(cycle, each) for each in function.cfg.successors[block]
            )
        )
        advice = "give all threads one trip count" if ends_loop else "move it past the join"
        message = (
            f"the branch in {block.name} decides whether this workgroup barrier runs, and depends "
            f"on the thread id {chain[-1][0]}, so some threads may wait for others that never "
            f"come; {advice}"
        )
        notes = [Note(note.span, f"{name} is divergent: {note.message}") for name, note in chain]
        notes += [Note(each.span, "this barrier depends on the same branch") for each in others]
        yield Problem(first.span, message, tuple(notes))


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
