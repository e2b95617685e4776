"""The threads of one run, and what each learns when it asks for an id."""

from collections.abc import Callable
from functools import lru_cache
from math import prod
from typing import NamedTuple

from lanelens.convergence.threads.meanings import Id, Team
from lanelens.convergence.threads.sizes import Shape
from lanelens.convergence.threads.values import Scalar, Threads, gathered

CLUSTERS = 4
"""Along each axis of the grid, unless the run lies further out."""
_ALL_LANES = 0xFFFF_FFFF


def _coordinate(index: int, shape: Shape, axis: int) -> int:
    return index // prod(shape[:axis]) % shape[axis]


class Launch(NamedTuple):
    """Threads are numbered along x first, and one workgroup of the cluster after another."""

    shape: Shape
    subgroup: int
    cluster: Shape = (1, 1, 1)
    position: int = 0
    """Of the cluster in the grid, along each axis."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def threads(self) -> int:
        return self.size * prod(self.cluster)

    def teams(self, team: Team) -> tuple[Threads, ...]:
        return _teams(self, team)

    def team_of(self, thread: int, team: Team) -> Threads:
        return next(each for each in self.teams(team) if each >> thread & 1)

    def lane(self, thread: int) -> int:
        return thread % self.size % self.subgroup

    def answer(self, id_: Id, axis: int) -> Scalar:
        return _answer(self, id_, axis) if axis < 3 else None

    def name(self, thread: int) -> str:
        """`thread 5`, `thread (0, 1)` or `thread 5 of workgroup 1`."""
        used = 3 if self.shape[2] > 1 else 2 if self.shape[1] > 1 else 1
        ids = ", ".join(str(_coordinate(thread, self.shape, axis)) for axis in range(used))
        name = f"thread {ids}" if used == 1 else f"thread ({ids})"
        return f"{name} of workgroup {thread // self.size}" if self.threads > self.size else name

    def __str__(self) -> str:
        used = 3 if self.shape[2] > 1 else 2 if self.shape[1] > 1 else 1
        return f"{'×'.join(map(str, self.shape[:used]))} threads"


@lru_cache(maxsize=64)
def _teams(launch: Launch, team: Team) -> tuple[Threads, ...]:
    if team is Team.CLUSTER:
        return ((1 << launch.threads) - 1,)
    size = launch.size
    width = size if team is Team.WORKGROUP else launch.subgroup
    return tuple(
        (1 << min(width, size - first)) - 1 << group + first
        for group in range(0, launch.threads, size)
        for first in range(0, size, width)
    )


@lru_cache(maxsize=128)
def _answer(launch: Launch, id_: Id, axis: int) -> Scalar:
    shape, size, cluster, lane = launch.shape, launch.size, launch.cluster, launch.lane

    def group(thread: int, axis: int) -> int:
        return launch.position * cluster[axis] + _coordinate(thread // size, cluster, axis)

    def place(thread: int, axis: int) -> int:
        return group(thread, axis) * shape[axis] + _coordinate(thread, shape, axis)

    clusters = max(CLUSTERS, launch.position + 1)
    extent = [clusters * cluster[each] * shape[each] for each in range(3)]
    answers: dict[Id, Callable[[int], int]] = {
        Id.LOCAL: lambda thread: _coordinate(thread, shape, axis),
        Id.GLOBAL: lambda thread: place(thread, axis),
        Id.GROUP: lambda thread: group(thread, axis),
        Id.LOCAL_SIZE: lambda _: shape[axis],
        Id.GLOBAL_SIZE: lambda _: extent[axis],
        Id.GROUPS: lambda _: clusters * cluster[axis],
        Id.GLOBAL_OFFSET: lambda _: 0,
        Id.LOCAL_LINEAR: lambda thread: thread % size,
        Id.GLOBAL_LINEAR: lambda thread: sum(place(thread, n) * prod(extent[:n]) for n in range(3)),
        Id.LANE: lane,
        Id.SUBGROUP: lambda thread: thread % size // launch.subgroup,
        Id.SUBGROUP_SIZE: lambda _: launch.subgroup,
        Id.SUBGROUPS: lambda _: -(-size // launch.subgroup),
        Id.LANES_EQ: lambda thread: 1 << lane(thread),
        Id.LANES_LT: lambda thread: (1 << lane(thread)) - 1,
        Id.LANES_LE: lambda thread: (2 << lane(thread)) - 1,
        Id.LANES_GT: lambda thread: -(2 << lane(thread)) & _ALL_LANES,
        Id.LANES_GE: lambda thread: -(1 << lane(thread)) & _ALL_LANES,
        Id.IN_CLUSTER: lambda thread: _coordinate(thread // size, cluster, axis),
        Id.CLUSTER_RANK: lambda thread: thread // size,
        Id.CLUSTER: lambda _: launch.position,
        Id.CLUSTER_SIZE: lambda _: cluster[axis],
        Id.CLUSTER_GROUPS: lambda _: prod(cluster),
    }
    return gathered(map(answers[id_], range(launch.threads)))
