"""Finds threads that wait for ever, where the call that they wait at need not be the same one.

Threads may meet at different `barrier.sync` or `shfl.sync` instructions. So each thread's own
sequence of meetings is played again, this time with real waiting, until nothing can move.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lanelens.convergence.threads.meanings import Team, Wait
from lanelens.convergence.threads.run import Meeting, Run
from lanelens.convergence.threads.values import Threads, by_value, common, lowest

_MOST_MEETINGS = 2000


class Stuck(NamedTuple):
    meeting: Meeting
    threads: Threads
    """Those that wait there, or at calls that count for the same."""
    missing: Threads
    elsewhere: dict[Meeting, Threads]
    """Where the missing threads wait."""
    has_passed: bool
    """The barrier has been complete before."""


@dataclass(eq=False, slots=True)
class _Party:
    """Threads of one subgroup that do the same throughout."""

    threads: Threads
    ahead: deque[Meeting]


def is_whole(run: Run, meeting: Meeting) -> bool:
    """Whether everyone that it waits for is there."""
    sync, threads = meeting.sync, meeting.threads
    if sync.wait is Wait.MASKED:
        return all(not named & ~who for who, named in masks(run, meeting))
    teams = [team for team in run.launch.teams(sync.team) if team & threads]
    return sync.wait is Wait.NEVER or ("count" not in meeting.operands and sum(teams) == threads)


def masks(run: Run, meeting: Meeting) -> Iterator[tuple[Threads, Threads]]:
    """The lanes of a subgroup that give one mask, and the threads that it names."""
    for mask, who in by_value(meeting.operands.get("mask"), meeting.threads).items():
        for team in run.launch.teams(Team.SUBGROUP) if mask is not None else ():
            if team & who:
                yield team & who, (mask or 0) << lowest(team) & team


def deadlocks(run: Run) -> list[Stuck]:
    """The earliest first."""
    meetings, is_cut = _playable(run)
    if all(is_whole(run, each) or each.sync.wait is Wait.ALIGNED for each in meetings):
        return []
    return _Replay(run, meetings, is_cut=is_cut).stuck()


def _playable(run: Run) -> tuple[list[Meeting], bool]:
    """The meetings up to the first that is not fully known, and whether there is such a one."""
    found: list[Meeting] = []
    for meeting in run.meetings:
        operands, wait = meeting.operands, meeting.sync.wait
        is_vague = (wait is Wait.UNKNOWN and meeting.threads != run.everyone) or any(
            None in by_value(operands[role], meeting.threads)
            for role in ("mask", "name", "count")
            if role in operands and wait is not Wait.ALIGNED
        )
        if is_vague or not meeting.is_certain or len(found) == _MOST_MEETINGS:
            return found, True
        is_split = wait is Wait.ARRIVE and "count" not in operands
        if wait not in (Wait.NEVER, Wait.UNKNOWN) and not is_split:
            found.append(meeting)
    return found, not (run.is_finished and run.is_certain)


class _Replay:
    def __init__(self, run: Run, meetings: Sequence[Meeting], *, is_cut: bool) -> None:
        self._run, self._launch, self._is_cut = run, run.launch, is_cut
        self._order = {meeting: index for index, meeting in enumerate(meetings)}
        sets = {each.threads for each in meetings} | {
            who
            for each in meetings
            for role in ("mask", "name", "count")
            for who in by_value(each.operands.get(role), each.threads).values()
        }
        parts = list(run.launch.teams(Team.SUBGROUP))
        for threads in sets:
            parts = [half for part in parts for half in (part & threads, part & ~threads) if half]
        self._parties = [
            _Party(part, deque(each for each in meetings if each.threads & part)) for part in parts
        ]
        self._arrived = Counter[Hashable]()
        """The threads that have arrived at a counted barrier and gone on."""
        self._passed: set[Hashable] = set()

    def stuck(self) -> list[Stuck]:
        while True:
            groups: dict[Hashable, list[_Party]] = {}
            for party in self._parties:
                if party.ahead:
                    groups.setdefault(self._key(party), []).append(party)
            done = sum(party.threads for party in self._parties if not party.ahead)
            released = [party for each in groups.items() for party in self._release(*each, done)]
            if not released:
                break
            for party in released:
                party.ahead.popleft()
        if self._is_cut and done:
            return []
        found = [self._describe(key, parties, done) for key, parties in groups.items()]
        return sorted(found, key=lambda each: (self._order[each.meeting], lowest(each.threads)))

    def _key(self, party: _Party) -> Hashable:
        meeting = party.ahead[0]
        sync, team = meeting.sync, self._launch.team_of(lowest(party.threads), meeting.sync.team)
        if sync.wait is Wait.ALIGNED and sync.family != "bar":
            return meeting, team
        role = "mask" if sync.wait is Wait.MASKED else "name"
        return sync.family, common(meeting.operands.get(role, 0), party.threads), team

    def _needed(self, party: _Party, done: Threads) -> Threads:
        meeting, first = party.ahead[0], lowest(party.threads)
        team = self._launch.team_of(first, meeting.sync.team)
        if meeting.sync.wait is Wait.MASKED:
            mask = common(meeting.operands.get("mask"), party.threads) or 0
            return mask << lowest(team) & team & ~done
        is_one_call = meeting.sync.wait is Wait.ALIGNED and meeting.sync.family != "bar"
        return team & meeting.threads if is_one_call else team

    def _release(self, key: Hashable, parties: list[_Party], done: Threads) -> list[_Party]:
        here, first = sum(each.threads for each in parties), parties[0]
        count = common(first.ahead[0].operands.get("count"), first.threads)
        if count is None:
            return [] if self._needed(first, done) & ~here else parties
        # The hardware counts whole warps, once all their lanes that have not exited are there.
        warps = [w for w in self._launch.teams(Team.SUBGROUP) if w & here and not w & ~here & ~done]
        ready = [each for each in parties if each.threads & sum(warps)]
        if self._arrived[key] + len(warps) * self._launch.subgroup >= count:
            room = max(0, count - self._arrived.pop(key, 0)) // self._launch.subgroup
            self._passed.add(key)
            return [each for each in ready if each.threads & sum(warps[: max(1, room)])]
        going = [each for each in ready if each.ahead[0].sync.wait is Wait.ARRIVE]
        leaving = sum(each.threads for each in going)
        self._arrived[key] += self._launch.subgroup * sum(bool(w & leaving) for w in warps)
        return going

    def _describe(self, key: Hashable, parties: list[_Party], done: Threads) -> Stuck:
        first = min(parties, key=lambda party: self._order[party.ahead[0]])
        here = sum(each.threads for each in parties)
        missing = self._needed(first, done) & ~here
        elsewhere: dict[Meeting, Threads] = {}
        for party in self._parties:
            if party.ahead and party.threads & missing:
                elsewhere[party.ahead[0]] = (
                    elsewhere.get(party.ahead[0], 0) | party.threads & missing
                )
        return Stuck(first.ahead[0], here, missing, elsewhere, key in self._passed)
