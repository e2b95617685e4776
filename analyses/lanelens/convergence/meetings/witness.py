"""Runs both functions on the same threads and inputs, and looks for a meeting that differs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lanelens.convergence.meetings.proof import Side
from lanelens.convergence.operations import Role, possibly_convergent
from lanelens.convergence.threads.inputs import Hints
from lanelens.convergence.threads.kernel import Node, Op
from lanelens.convergence.threads.machine import Machine
from lanelens.convergence.threads.meanings import Team, Wait
from lanelens.convergence.threads.origins import Origins
from lanelens.convergence.threads.run import Meeting, Run
from lanelens.convergence.threads.sizes import sizes_of
from lanelens.convergence.threads.trials import trials
from lanelens.convergence.threads.values import Threads, lowest
from lanelens.convergence.threads.waiting import is_whole
from lanelens.ir.cfg import depth_first
from lanelens.ir.instructions import Call
from lanelens.semantics.calls import call_model


class Group(NamedTuple):
    """The threads of one team at one meeting."""

    run: Run
    meeting: Meeting
    threads: Threads


@dataclass(frozen=True, slots=True)
class Witness:
    src: Group
    tgt: Group
    both: int
    """A thread that is in both groups."""
    one: int
    """A thread that is in just one."""


def search(src: Side, tgt: Side) -> Witness | None:
    hints = Hints()
    for side in (src, tgt):
        side.part.include(side.calls)
        side.part.include_promises()
        side.part.include_repeated_calls()
        hints.learn(side.part.in_order(), Origins(side.kernel, side.part.pointers))
    if not (src.part.is_complete and tgt.part.is_complete):
        return None
    # An anchor may group threads in any way, so in `src` it promises nothing.
    free = {each.detail.callee for each in src.calls if _is_anchored(each)}
    free |= {each.detail.callee for each in (*src.calls, *tgt.calls) if _is_a_guess(each)}
    is_promised = all("token" in each.detail.roles for each in src.calls)
    machines = (
        Machine(src.part, is_open=True),
        Machine(tgt.part, is_open=True, splits_anchors=is_promised),
    )
    sizes = sizes_of(src.kernel, Origins(src.kernel, src.part.pointers))
    sizes.meant.clear()
    has_clusters = any(each.detail.sync.team is Team.CLUSTER for each in src.calls)
    for before, after in trials(
        lambda launch, inputs, budget: [each.run(launch, inputs, budget // 2) for each in machines],
        sizes,
        hints,
        2 * len(src.kernel.segments),
        has_clusters=has_clusters,
    ):
        is_defined = all(
            is_whole(before, m) for m in before.meetings if m.sync.wait is Wait.ALIGNED
        )
        if before.is_finished and before.is_certain and is_defined:
            groups = [_groups(run, side, free) for run, side in ((before, src), (after, tgt))]
            if found := next(
                _differences(*groups, is_whole=after.is_finished and after.is_certain), None
            ):
                # One side may read inputs that the other does not.
                before.arguments, before.memory = (
                    after.arguments | before.arguments,
                    after.memory | before.memory,
                )
                before.asked |= after.asked
                return found
    return None


def _is_anchored(call: Node) -> bool:
    token = call.detail.roles.get("token")
    chain = depth_first([token] if token else [], lambda each: each.operands)
    return any(each.op is not Op.TOKEN or each.detail is Role.ANCHOR for each in chain)


def _is_a_guess(node: Node) -> bool:
    frame, call = node.calls()[-1]
    return node.detail.sync.wait is Wait.UNKNOWN and call in frame.fn.derive(possibly_convergent)


def _groups(run: Run, side: Side, free: set[str]) -> dict[str, list[Group]]:
    """By callee, in order."""
    found: dict[str, list[Group]] = {}
    calls = set(side.calls)
    for meeting in run.meetings:
        callee = meeting.node.detail.callee
        if meeting.is_certain and meeting.node in calls and callee not in free:
            shares = (team & meeting.threads for team in run.launch.teams(meeting.sync.team))
            found.setdefault(callee, []).extend(Group(run, meeting, e) for e in shares if e)
    return found


def _differences(
    src: dict[str, list[Group]], tgt: dict[str, list[Group]], *, is_whole: bool
) -> Iterator[Witness]:
    """A call without effects may be dropped or repeated, so only a new set of threads counts."""
    for callee, after in tgt.items():
        before = src.get(callee, [])
        old, new = ({each.threads for each in side} for side in (before, after))
        for group in after:
            if group.threads not in old and (twin := _counterpart(group, after, before)):
                yield _witness(twin, group)
        for group in before if is_whole else ():
            twin = None if group.threads in new else _counterpart(group, before, after)
            if twin and _was_merged(group, twin, before):
                yield _witness(group, twin)
        if is_whole and old == new and all(_has_effects(e.meeting.node) for e in before + after):
            yield from _reordered(before, after)


def _has_effects(node: Node) -> bool:
    frame, call = node.calls()[-1]
    return isinstance(call, Call) and bool(call_model(frame.fn, call).effects.writes)


def _reordered(before: list[Group], after: list[Group]) -> Iterator[Witness]:
    """A thread has the same meetings, but not at the same calls: the order of effects is fixed."""
    for thread in dict.fromkeys(lowest(each.threads) for each in before):
        old, new = ([e for e in side if e.threads >> thread & 1] for side in (before, after))
        for src, tgt in zip(old, new, strict=True) if len(old) == len(new) else ():
            if src.threads != tgt.threads:
                yield _witness(src, tgt)


def _counterpart(group: Group, own: list[Group], other: list[Group]) -> Group | None:
    """The meeting that one of its threads has at the same count on the other side, or its last."""
    shared = next(
        (each.threads & group.threads for each in other if each.threads & group.threads), 0
    )
    if not shared:
        return None
    thread = 1 << lowest(shared)
    theirs = [each for each in other if each.threads & thread]
    count = [each for each in own if each.threads & thread].index(group)
    return theirs[min(count, len(theirs) - 1)]


def _was_merged(lost: Group, kept: Group, before: list[Group]) -> bool:
    """Whether a call now takes its result from an equal one, which other threads ran too."""
    call = _written(lost.meeting.node)
    return any(
        each.threads == kept.threads and _written(each.meeting.node) == call for each in before
    )


def _written(node: Node) -> object:
    frame, call = node.calls()[-1]
    return frame, [frame.fn.function.source(each.span) for each in call.operands]


def _witness(src: Group, tgt: Group) -> Witness:
    return Witness(src, tgt, lowest(src.threads & tgt.threads), lowest(src.threads ^ tgt.threads))
