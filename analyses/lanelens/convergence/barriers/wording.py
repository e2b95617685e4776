"""Puts a fault into words: two threads, where they part, on what, and the way out."""

from collections.abc import Iterator

from lanelens.convergence.barriers.causes import chain
from lanelens.convergence.barriers.faults import Fault, Kind
from lanelens.convergence.barriers.search import barrier_faults
from lanelens.convergence.threads.meanings import SIZES, Team
from lanelens.convergence.threads.run import Turn
from lanelens.convergence.threads.values import of_thread
from lanelens.convergence.threads.wording import circumstances, place
from lanelens.core.analysis import Lens
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem

_MOST_OTHERS = 50
_BALLOT = "take the mask from a ballot before the branch, or let all its lanes come here"


def problems(fn: FunctionFacts, *, about_masks: bool) -> Iterator[Problem]:
    for fault in barrier_faults(fn):
        if (fault.kind not in (Kind.ABSENT, Kind.TOO_FEW)) == about_masks:
            call = fault.meeting.node.calls()[0][1]
            yield Problem(call.span, _message(fault), tuple(dict.fromkeys(_notes(fault))))


def lenses(fn: FunctionFacts) -> Iterator[Lens]:
    for fault in barrier_faults(fn)[:1]:
        threads = (fault.present, fault.absent)
        names = " and ".join(fault.run.launch.name(each) for each in threads if each is not None)
        yield Lens(fault.meeting.node.calls()[0][1].span, f"Show {names}", graph="threads")


def _message(fault: Fault) -> str:
    run, meeting, turn = fault.run, fault.meeting, fault.turn
    launch, sync, calls = run.launch, meeting.sync, meeting.node.calls()
    present = launch.name(fault.present)
    absent = "" if fault.absent is None else launch.name(fault.absent)
    noun = f"{sync.team.value} {sync.noun}" if "mask" not in meeting.operands else "warp operation"
    what = f"the {noun} in {calls[-1][0].fn.function.name}" if calls[1:] else f"this {noun}"
    mask = f"the mask {of_thread(meeting.operands.get('mask'), fault.present) or 0:#010x} of {what}"
    match fault.kind:
        case Kind.ABSENT:
            said, advice = f"{present} waits at {what} without {absent}", _advice(fault, turn)
        case Kind.TOO_FEW:
            count = of_thread(meeting.operands["count"], fault.present)
            said = f"{what} waits for {count} threads, and only {fault.arrivals} wait there"
            said += f"; {present} does, but not {absent}" if turn else ""
            advice = "make the count that of the threads that come"
        case Kind.NOT_IN_MASK:
            said = f"{mask} leaves out lane {launch.lane(fault.present)}, yet {present} runs it"
            advice = "add the lane to the mask, or branch around the call"
        case Kind.MASK_WAITS:
            is_same_call = meeting.threads >> (fault.absent or 0) & 1
            does = "gives it another mask" if is_same_call else "waits elsewhere"
            said = f"{mask} makes {present} wait for {absent}, which {does}"
            advice = "give all lanes of a mask the same one" if is_same_call else _BALLOT
        case Kind.MASK_READS:
            said = (
                f"{mask} names {absent}, which goes past it, so {present} reads an undefined value"
            )
            advice = _BALLOT
    if turn:
        said += f": they part at the branch in {place(turn.segment)}"
    return f"{said}{circumstances(run, fault.present)}{_launch(fault)}; {advice}"


def _launch(fault: Fault) -> str:
    launch, team = fault.run.launch, fault.meeting.sync.team
    last = max(fault.present, fault.absent or 0) % launch.size
    said = [] if fault.is_size_stated else [f"workgroups of {launch}"]
    uses_size = launch.position or any(id_ in SIZES for id_, _ in fault.run.asked)
    if said and launch.size == launch.shape[0] and not uses_size and fault.kind is not Kind.TOO_FEW:
        said = [f"workgroups of more than {last} threads"] if last > 1 else []
    if team is Team.CLUSTER and launch.threads > launch.size:
        said.append(f"clusters of {launch.threads // launch.size}")
    elif team is Team.SUBGROUP and "mask" not in fault.meeting.operands:
        said.append(f"subgroups of {launch.subgroup}")
    return f", if launched in {' and '.join(said)}" if said else ""


def _advice(fault: Fault, turn: Turn | None) -> str:
    segment = fault.meeting.node.segment
    assert segment
    if turn is None:
        return "let all threads run it"
    loop = turn.segment.loop
    if loop and loop.contains(segment) and not all(map(loop.contains, turn.segment.successors)):
        return "give all threads one trip count"
    is_in_loop = segment.loop and not segment.loop.contains(turn.segment)
    return "move it past the join" + (", or give all threads one trip count" if is_in_loop else "")


def _notes(fault: Fault) -> Iterator[Note]:
    node, turn = fault.meeting.node, fault.turn
    if len(calls := node.calls()) > 1:
        for frame, call in calls[1:-1]:
            yield frame.fn.note(call.span, "by way of this call")
        yield node.note(f"the {fault.meeting.sync.noun} is here")
    if fault.elsewhere and turn and fault.absent is not None:
        yield fault.elsewhere.node.note(f"{fault.run.launch.name(fault.absent)} waits here")
    if turn and turn.segment.branch and fault.part:
        yield from chain(fault.run, fault.part, turn.segment.branch)
    cause = "depends on the same branch" if turn else "has the same fault"
    for other in fault.others[:_MOST_OTHERS]:
        frame, call = other.calls()[0]
        if call is not calls[0][1]:
            yield frame.fn.note(call.span, f"this {other.detail.sync.noun} {cause}")
