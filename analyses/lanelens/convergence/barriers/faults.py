"""What is wrong in one run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from lanelens.convergence.threads.collectives import shuffle_source
from lanelens.convergence.threads.kernel import Node, Op, Segment, Space
from lanelens.convergence.threads.meanings import Team, Wait
from lanelens.convergence.threads.run import Meeting, Run, Turn
from lanelens.convergence.threads.sizes import Sizes
from lanelens.convergence.threads.slicing import Slice
from lanelens.convergence.threads.values import Threads, lowest, members, of_thread
from lanelens.convergence.threads.waiting import Stuck, deadlocks, is_whole, masks
from lanelens.ir.cfg import depth_first


class Kind(Enum):
    ABSENT = auto()
    """A thread of the team is not at the barrier."""
    TOO_FEW = auto()
    """Fewer threads come than the barrier counts."""
    NOT_IN_MASK = auto()
    MASK_WAITS = auto()
    """The mask names a lane that waits elsewhere."""
    MASK_READS = auto()
    """A shuffle reads a lane that its mask names, and that has gone past it."""


@dataclass(slots=True)
class Fault:
    kind: Kind
    run: Run
    meeting: Meeting
    present: int
    absent: int | None
    """Two threads."""
    elsewhere: Meeting | None = None
    """Where the absent one waits."""
    arrivals: int = 0
    others: list[Node] = field(default_factory=list)
    """More calls that fail for the same cause."""
    part: Slice | None = None
    is_size_stated: bool = False

    @property
    def turn(self) -> Turn | None:
        if self.absent is None or self.meeting.threads >> self.absent & 1:
            return None
        return self.run.parting(self.meeting, self.present, self.absent)


def faults_in(run: Run, part: Slice, sizes: Sizes) -> list[Fault]:
    """One for each cause."""
    found = [*_absences(run), *_strangers(run)]
    if not found:
        stuck = deadlocks(run)
        found = _stuck(run, stuck, sizes) if stuck else [*_stale_reads(run, part)]
    causes: dict[object, Fault] = {}
    for fault in found:
        turn, node = fault.turn, fault.meeting.node
        mask: Node = node.detail.roles.get("mask", node)
        cause = turn.segment if turn else mask.detail if mask.op is Op.CONSTANT else mask
        first = causes.setdefault((fault.kind, cause), fault)
        first.part, first.is_size_stated = part, sizes.is_exact()
        if first is not fault:
            first.others.append(node)
    return list(causes.values())


def _absences(run: Run) -> Iterator[Fault]:
    seen: set[Node] = set()
    balances = _Balances(run)
    for meeting in run.meetings:
        sync = meeting.sync
        is_split = sync.wait is Wait.ARRIVE and "count" not in meeting.operands
        if not (sync.wait is Wait.ALIGNED or is_split) or meeting.node in seen:
            continue
        for team in run.launch.teams(sync.team) if meeting.threads != run.everyone else ():
            here = team & meeting.threads
            if here and (absent := team & ~here) and not balances.excuse(meeting, team):
                seen.add(meeting.node)
                yield Fault(Kind.ABSENT, run, meeting, lowest(here), lowest(absent))
                break


class _Balances:
    """Where threads need not be at one call together, it is enough that all come equally often."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_even: dict[tuple[object, Threads], bool] = {}
        # Waves may be staggered on purpose by a lone `s_barrier`, which the hardware only counts.
        self._is_staggered = any(
            each.sync.family == "s_barrier"
            and each.threads != run.everyone
            and _is_alone(each.node)
            for each in run.meetings
        )

    def excuse(self, meeting: Meeting, team: Threads) -> bool:
        run, sync, node = self._run, meeting.sync, meeting.node
        waves = run.launch.teams(Team.SUBGROUP)
        is_by_waves = sum(each for each in waves if each & meeting.threads) == meeting.threads
        if sync.wait is Wait.ARRIVE or (
            sync.family == "s_barrier" and self._is_staggered and is_by_waves
        ):
            alike: Iterable[Meeting] = (m for m in run.meetings if m.sync == sync)
            return self._comes_evenly(sync, team, alike)
        assert node.segment
        # With several latches, a loop may be two that a pass has merged.
        if "token" not in meeting.operands and any(e.latches > 1 for e in node.segment.loops()):
            return self._comes_evenly(node, team, (m for m in run.meetings if m.node is node))
        return False

    def _comes_evenly(self, key: object, team: Threads, meetings: Iterable[Meeting]) -> bool:
        if (key, team) not in self._is_even:
            counts = Counter(dict.fromkeys(members(team), 0))
            for threads, times in Counter(each.threads & team for each in meetings).items():
                counts.update(dict.fromkeys(members(threads), times))
            most, exited = max(counts.values()), members(team & self._run.exited)
            self._is_even[key, team] = not self._run.is_certain or all(
                counts[n] == most for n in exited
            )
        return self._is_even[key, team]


def _is_alone(barrier: Node) -> bool:
    assert barrier.segment
    return barrier.segment.frame.caller is None and len(barrier.segment.block.instructions) == 2


def _strangers(run: Run) -> Iterator[Fault]:
    seen: set[Node] = set()
    for meeting in run.meetings:
        if meeting.sync.wait is Wait.MASKED and meeting.is_certain and meeting.node not in seen:
            for who, named in masks(run, meeting):
                # A helper's callers may let in only the lanes that its mask names.
                if who & ~named and (run.kernel.is_entry_point or not named):
                    seen.add(meeting.node)
                    yield Fault(Kind.NOT_IN_MASK, run, meeting, lowest(who & ~named), None)
                    break


def _stuck(run: Run, stuck: list[Stuck], sizes: Sizes) -> list[Fault]:
    if counted := [each for each in stuck if "count" in each.meeting.operands]:
        # In a larger launch more might come, and what is left over may be down to our launch.
        first = counted[0]
        is_largest = run.launch.size == sizes.most and not first.has_passed
        if not run.kernel.is_entry_point or not (sizes.is_exact() or is_largest):
            return []
        absent = lowest(first.missing) if first.missing else None
        arrivals = first.threads.bit_count()
        return [
            Fault(Kind.TOO_FEW, run, first.meeting, lowest(first.threads), absent, None, arrivals)
        ]
    for each in stuck:
        meeting, here = each.meeting, each.threads & each.meeting.threads
        if each.missing and meeting.sync.wait is not Wait.ALIGNED:
            absent = lowest(each.missing)
            elsewhere = next((at for at, who in each.elsewhere.items() if who >> absent & 1), None)
            kind = Kind.MASK_WAITS if meeting.sync.wait is Wait.MASKED else Kind.ABSENT
            return [Fault(kind, run, meeting, lowest(here), absent, elsewhere)]
    return []


def _stale_reads(run: Run, part: Slice) -> Iterator[Fault]:
    if not (run.is_finished and run.is_certain and run.kernel.is_entry_point):
        return
    partial = [m for m in run.meetings if m.sync.wait is not Wait.ALIGNED and not is_whole(run, m)]
    for meeting in partial[:1]:
        mode, operands = meeting.sync.family, meeting.operands
        may_answer = 0
        for each in partial:
            if each.sync.family in (mode, "") and not each.threads & meeting.threads:
                may_answer |= each.threads
        for who, named in masks(run, meeting) if mode.startswith("shfl") else ():
            for thread in members(who):
                lane = run.launch.lane(thread)
                given = (of_thread(operands.get(role), thread) for role in ("lane", "clamp"))
                source = shuffle_source(mode, lane, *given)
                absent = thread if source is None else thread - lane + source
                if (named & ~meeting.threads & ~may_answer) >> absent & 1:
                    fault = Fault(Kind.MASK_READS, run, meeting, thread, absent)
                    if (turn := fault.turn) and _works_on(part, turn.segment.join):
                        yield fault
                    return


def _works_on(part: Slice, start: Segment | None) -> bool:
    """Whether threads still have a result to write, rather than just exit."""
    return any(
        node.op in (Op.STORE, Op.ATOMIC) and written.space is not Space.PRIVATE
        for segment in depth_first([start] if start else [], lambda each: each.successors)
        for node in segment.nodes
        for written in part.pointers.written(node)
    )
