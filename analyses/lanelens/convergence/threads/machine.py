"""Takes all threads through a slice together.

The segment of least rank always runs next, so threads that part meet again as soon as they can:
LLVM's maximal convergence. A branch on an unknown value is passed over, and all that its arms
might change becomes unknown.
"""

from collections import Counter
from dataclasses import replace
from heapq import heappop, heappush

from lanelens.convergence.operations import Role
from lanelens.convergence.threads.collectives import RESULTS, Group
from lanelens.convergence.threads.inputs import Inputs
from lanelens.convergence.threads.kernel import Node, Op, Segment, Site, Space
from lanelens.convergence.threads.launch import Launch
from lanelens.convergence.threads.meanings import Team, Wait
from lanelens.convergence.threads.registers import Registers
from lanelens.convergence.threads.run import Meeting, Run, Turn
from lanelens.convergence.threads.slicing import Slice
from lanelens.convergence.threads.values import (
    Held,
    Threads,
    blended,
    by_value,
    common,
    gathered,
    lifted,
    lowest,
    members,
    of_thread,
    scalar,
)
from lanelens.ir.cfg import depth_first
from lanelens.ir.types import struct_body

_SPIRV_SCOPES: dict[int | None, Team] = {2: Team.WORKGROUP, 3: Team.SUBGROUP}
_ROUNDS_WITHOUT_MEETING = 100
_ROUNDS = 1100
_GUESSES = 2
"""At one branch."""
_Arrivals = list[tuple[Segment | None, Threads]]


class _StopError(Exception):
    """The run cannot go on. What happened so far stands."""


class Machine:
    """For the runs of one slice."""

    def __init__(self, part: Slice, *, is_open: bool = False, splits_anchors: bool = False) -> None:
        self.part, self.is_open, self.splits_anchors = part, is_open, splits_anchors
        self.plans = {
            segment: [node for node in segment.nodes if node in part.nodes]
            for segment in part.kernel.segments
        }
        self.outliving = {
            operand
            for node in part.nodes
            for operand in node.operands
            if node.segment and operand.segment and (loop := operand.segment.loop)
            if not loop.contains(node.segment)
        }
        """What threads that left a loop still need while others go round."""
        self.unread: set[Node] = set()
        """Masks and counts that are to be taken as unknown."""
        self._regions: dict[Segment, list[Node]] = {}

    def run(self, launch: Launch, inputs: Inputs, budget: int) -> Run:
        return _Execution(self, launch, inputs).run(budget)

    def region(self, start: Segment) -> list[Node]:
        """The nodes between a branch and its join."""
        if start not in self._regions:

            def onward(segment: Segment) -> list[Segment]:
                return [s for s in segment.successors if s is not start.join and not s.is_doomed]

            reached = depth_first(onward(start), onward)
            self._regions[start] = [node for each in reached for node in self.plans[each]]
        return self._regions[start]


class _Execution:
    def __init__(self, machine: Machine, launch: Launch, inputs: Inputs) -> None:
        self._machine, self._part, self._launch = machine, machine.part, launch
        self._registers = Registers(machine.part, launch, inputs, is_open=machine.is_open)
        self._memory = self._registers.memory
        self._run = Run(machine.part.kernel, launch)
        self._queue: list[int] = []
        self._waiting: dict[int, tuple[Segment, _Arrivals]] = {}
        self._visits = Counter[Segment]()
        """Of each branch, since its loop was entered."""
        self._rounds = Counter[Segment]()
        self._tokens: dict[tuple[int, int | None], int] = {}

    def run(self, budget: int) -> Run:
        run, registers = self._run, self._registers
        self._send(None, run.kernel.segments[0], run.everyone)
        try:
            while self._queue and registers.work < budget:
                rank = heappop(self._queue)
                segment, arrivals = self._waiting.pop(rank)
                if segment.loop and segment.loop.header is segment:
                    self._rounds[segment] = self._rounds[segment] + 1 if rank != segment.rank else 0
                self._segment(segment, arrivals)
        except _StopError:
            pass
        run.work, run.varied = registers.work, registers.varied
        run.memory, run.asked = self._memory.initial, self._memory.asked
        values = registers.values
        run.arguments = {each: values[each] for each in run.kernel.arguments if each in values}
        return run

    def _send(
        self, source: Segment | None, target: Segment | None, threads: Threads, rank: int = 0
    ) -> None:
        """`rank` is that of the segment that the threads leave."""
        if target is None:
            self._run.exited |= threads
            self._memory.alive &= ~threads
            return
        if target.is_doomed:
            raise _StopError
        loop = target.loop
        at = loop.end if loop and target.rank <= rank else target.rank
        if at not in self._waiting:
            self._waiting[at] = target, []
            heappush(self._queue, at)
        self._waiting[at][1].append((source, threads))

    def _segment(self, segment: Segment, arrivals: _Arrivals) -> None:
        registers, plan = self._registers, self._machine.plans[segment]
        threads = sum(who for _, who in arrivals)
        registers.work += 1
        phis = [(node, self._phi(node, arrivals)) for node in plan if node.op is Op.PHI]
        for node, value in phis:
            self._define(node, value, threads)
        for node in plan[len(phis) :]:
            if node.op is Op.SYNC:
                value = self._meet(node, threads)
            elif node.op is Op.TOKEN:
                value = self._token(node)
            elif node.op is Op.ASSUME:
                if 0 in by_value(registers.read(node.operands[0]), threads):
                    raise _StopError
                continue
            else:
                value = registers.execute(node, threads)
            self._define(node, value, threads)
        if segment.branch in self._part.nodes:
            self._branch(segment, threads)
        else:
            is_skipping = segment.branch is not None or not segment.successors
            self._send(
                segment,
                segment.join if is_skipping else segment.successors[0],
                threads,
                segment.rank,
            )

    def _define(self, node: Node, value: Held, threads: Threads) -> None:
        registers = self._registers
        if isinstance(value, tuple) and node not in registers.varied:
            first = value[lowest(threads)]
            if any(value[thread] != first for thread in members(threads)):
                registers.varied.add(node)
        if threads != self._memory.alive and node in self._machine.outliving:
            value = self._blended(registers.values.get(node), value, threads)
        registers.values[node] = value

    def _blended(self, old: Held, new: Held, threads: Threads) -> Held:
        self._registers.work += self._registers.count // 32
        return blended(old, new, threads, self._registers.count)

    def _phi(self, phi: Node, arrivals: _Arrivals) -> Held:
        value: Held = None
        for index, (source, threads) in enumerate(arrivals):
            is_edge = source in phi.detail
            own = self._registers.read(phi.operands[phi.detail.index(source)]) if is_edge else None
            value = self._blended(value, own, threads) if index else own
        return value

    def _branch(self, segment: Segment, threads: Threads) -> None:
        branch, ways = segment.branch, dict[Segment, Threads]()
        assert branch
        choices = by_value(self._registers.read(branch.operands[0]), threads)
        if None in choices or self._has_gone_on_too_long(segment):
            guess = self._guess(segment, threads) if choices.keys() == {None} else None
            if guess is None:
                self._pass_over(segment, threads)
                return
            ways[guess] = threads
        else:
            for value, who in choices.items():
                target = segment.successors[branch.detail.get(value, 0)]
                ways[target] = ways.get(target, 0) | who
        self._run.turns.append(Turn(segment, ways))
        for target, who in ways.items():
            self._send(segment, target, who, segment.rank)

    def _has_gone_on_too_long(self, segment: Segment) -> bool:
        loop = segment.loop
        if loop is None or self._rounds[loop.header] < _ROUNDS_WITHOUT_MEETING:
            return False
        if all(map(loop.contains, segment.successors)):
            return False
        return self._rounds[loop.header] >= _ROUNDS or not self._holds_meetings(segment)

    def _holds_meetings(self, segment: Segment) -> bool:
        return any(node.op is Op.SYNC for node in self._machine.region(segment))

    def _guess(self, segment: Segment, threads: Threads) -> Segment | None:
        """One way for all threads, so that the barriers behind a test of an unknown are seen."""
        targets = [each for each in dict.fromkeys(segment.successors) if not each.is_doomed]
        if len(targets) == 1:
            return targets[0]
        self._visits[segment] += 1
        if (
            self._machine.is_open
            or threads != self._memory.alive
            or self._visits[segment] > _GUESSES
        ):
            return None
        if not self._holds_meetings(segment):
            return None
        self._run.is_certain = False
        key = segment.rank, self._visits[segment]
        return targets[self._registers.inputs.pick(key, range(len(targets)))]

    def _pass_over(self, segment: Segment, threads: Threads) -> None:
        registers, region = self._registers, self._machine.region(segment)
        registers.work += len(region)
        if self._holds_meetings(segment):
            self._run.is_certain = False
            if threads != self._memory.alive or segment.join is None:
                raise _StopError
        for node in region:
            registers.forget_written(node)
            self._define(node, None, threads)
        self._send(None, segment.join, threads, segment.rank)

    def _token(self, node: Node) -> Held:
        """Threads hold the same number if they ran the intrinsic together, with the same token."""
        now = len(self._tokens)

        def fresh(parent: int | None) -> int:
            return self._tokens.setdefault((now, parent), len(self._tokens))

        if node.operands:
            return lifted(fresh, scalar(self._registers.read(node.operands[0])))
        if node.detail is Role.ANCHOR and self._machine.splits_anchors:
            return gathered(fresh(thread % 2) for thread in range(self._registers.count))
        return fresh(None)

    def _meet(self, node: Node, threads: Threads) -> Held:
        site: Site = node.detail
        registers, run, sync = self._registers, self._run, site.sync
        registers.work += 2
        operands = {
            role: None
            if role in ("mask", "count") and each in self._machine.unread
            else registers.read(each)
            for role, each in site.roles.items()
        }
        for role, wanted in (("if", 1), ("unless", 0)):
            if role in operands:
                choices = by_value(operands[role], threads)
                if None in choices:
                    raise _StopError
                threads = choices.get(wanted, 0)
        if "scope" in operands and threads:
            team = _SPIRV_SCOPES.get(common(operands["scope"], threads))
            sync = replace(sync, team=team) if team else replace(sync, wait=Wait.UNKNOWN)
        assert node.segment
        if threads != run.everyone and not all(each.is_reducible for each in node.segment.loops()):
            raise _StopError  # Its iterations depend on which entry is taken for the header.
        value: Held = None
        for token, who in by_value(operands.get("token", 0), threads).items() if threads else ():
            if token is None:
                raise _StopError
            meeting = Meeting(node, sync, who, operands, len(run.turns), run.is_certain)
            run.meetings.append(meeting)
            self._order_memory(meeting)
            if node in self._part.results:
                own = self._result(meeting)
                value = own if who == threads else self._blended(value, own, who)
        return value

    def _order_memory(self, meeting: Meeting) -> None:
        sync = meeting.sync
        if sync.team is Team.SUBGROUP or sync.wait in (Wait.NEVER, Wait.UNKNOWN):
            return
        if meeting.threads == self._memory.alive:
            self._memory.epoch += 1
        elif sync.wait is not Wait.ALIGNED or sync.family == "s_barrier":
            # Threads that wait at different barriers do not run in our order.
            for each in self._run.kernel.objects:
                if each.space is not Space.PRIVATE and each in self._part.pointers.writers:
                    self._memory.forget(each)

    def _result(self, meeting: Meeting) -> Held:
        sync, operands, count = meeting.sync, meeting.operands, self._registers.count
        compute, of = RESULTS.get(sync.result), meeting.node.type
        if compute is None or "count" in operands:
            return None
        self._registers.work += count // 2
        results: list[int | None] = [None] * count
        for team in self._launch.teams(sync.team):
            first = lowest(team)
            for mask, who in by_value(operands.get("mask", -1), team & meeting.threads).items():
                named = (mask or 0) << first & team & self._memory.alive
                if who and (sync.wait is Wait.NEVER or named == who):
                    values = {n - first: of_thread(operands.get("value"), n) for n in members(who)}
                    own = compute(Group(values, first, operands, of))
                    for lane, result in zip(values, own, strict=True):
                        results[first + lane] = result if result is None else int(result)
        value = gathered(results)
        if sync.result == "elect":
            lanes = gathered(map(self._launch.lane, range(count)))
            return [value, lifted(lambda a, b: int(a == b), value, lanes)]
        return [value, None] if struct_body(of) else value
