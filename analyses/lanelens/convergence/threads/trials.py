"""Chooses the launches and inputs to try, within a fixed amount of work."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from lanelens.convergence.threads.inputs import Hints, Inputs
from lanelens.convergence.threads.launch import CLUSTERS, Launch
from lanelens.convergence.threads.meanings import SIZES, Id
from lanelens.convergence.threads.run import Run
from lanelens.convergence.threads.sizes import Shape, Sizes

_TRIALS = 14
_WORK = 40_000
_WORK_PER_SEGMENT = 4
"""Work is counted in steps, not in time, so that results repeat."""
_SHORT_TRY = _WORK // _TRIALS
_MOST_THREADS = 2048
_GROUP_IDS = (Id.GROUP, Id.GLOBAL, Id.GLOBAL_LINEAR, Id.CLUSTER)

Runner = Callable[[Launch, Inputs, int], Sequence[Run]]
"""Runs a function, or both of a pair, within a budget."""


class _Plan(NamedTuple):
    trial: int
    is_largest: bool = False
    place: int = 0
    """In the grid, where the code tests for one."""


def trials(
    runner: Runner, sizes: Sizes, hints: Hints, segments: int, *, has_clusters: bool = False
) -> Iterator[Sequence[Run]]:
    budget = left = _WORK + _WORK_PER_SEGMENT * segments
    axes: set[int] = set()
    asked: set[Id] = set()
    done: set[Launch] = set()
    """Those whose run read no input."""
    plan = [_Plan(trial) for trial in range(_TRIALS)]
    plan[3:3] = [_Plan(2, is_largest=True), *(_Plan(2, place=each) for each in hints.places)]
    share = budget // 3
    while plan and left > 0:
        trial, is_largest, place = plan[0]
        # Code that asks for its size adapts to it, and may well not be meant for the largest.
        is_largest = is_largest and asked.isdisjoint(SIZES)
        shape = sizes.shape(axes, is_largest=is_largest)
        position = 0 if asked.isdisjoint(_GROUP_IDS) else (0, 0, 1, CLUSTERS - 1)[trial % 4]
        cluster = _cluster(sizes, shape) if has_clusters else (1, 1, 1)
        if place:
            position = place // cluster[0] // (1 if hints.places[place] else shape[0])
        launch = Launch(shape, sizes.subgroup, cluster, position)
        if launch in done:
            del plan[0]
            continue
        inputs = Inputs(trial, hints)
        runs = runner(launch, inputs, left if not trial else min(left, share))
        left -= sum(run.work for run in runs)
        if left <= 0 and not trial and share > _SHORT_TRY and any(run.memory for run in runs):
            # It may spin on what it read, as on a lock or a list, so others get a short try.
            left, share = _WORK, _SHORT_TRY
        asked |= {id_ for run in runs for id_, _ in run.asked}
        axes |= {
            axis
            for run in runs
            for id_, axis in run.asked
            if id_ in (Id.LOCAL, Id.GLOBAL) and axis < 3
        }
        if sizes.shape(axes, is_largest=is_largest) != shape:
            continue  # It has more dimensions than it was given.
        del plan[0]
        if not inputs.were_read:
            done.add(launch)
        yield runs


def _cluster(sizes: Sizes, shape: Shape) -> Shape:
    cluster = sizes.cluster or (2, 1, 1)
    return cluster if prod(cluster) * prod(shape) <= _MOST_THREADS else (1, 1, 1)
