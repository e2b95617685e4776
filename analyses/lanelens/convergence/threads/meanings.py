"""What a GPU call means, however it is spelt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from lanelens.ir.values import Operand


class Id(Enum):
    """What a thread can ask about its place in the launch."""

    LOCAL = auto()
    GLOBAL = auto()
    GROUP = auto()
    LOCAL_SIZE = auto()
    GLOBAL_SIZE = auto()
    GROUPS = auto()
    GLOBAL_OFFSET = auto()
    LOCAL_LINEAR = auto()
    GLOBAL_LINEAR = auto()
    LANE = auto()
    SUBGROUP = auto()
    SUBGROUP_SIZE = auto()
    SUBGROUPS = auto()
    LANES_EQ = auto()
    LANES_LT = auto()
    LANES_LE = auto()
    LANES_GT = auto()
    LANES_GE = auto()
    IN_CLUSTER = auto()
    CLUSTER_RANK = auto()
    CLUSTER = auto()
    CLUSTER_SIZE = auto()
    CLUSTER_GROUPS = auto()


SIZES = frozenset([Id.LOCAL_SIZE, Id.GLOBAL_SIZE, Id.SUBGROUPS])
PER_GROUP = frozenset([Id.GROUP, Id.IN_CLUSTER, Id.CLUSTER_RANK])
PER_THREAD = frozenset(
    [
        *(Id.LOCAL, Id.GLOBAL, Id.LOCAL_LINEAR, Id.GLOBAL_LINEAR, Id.LANE, Id.SUBGROUP),
        *(Id.LANES_EQ, Id.LANES_LT, Id.LANES_LE, Id.LANES_GT, Id.LANES_GE),
    ]
)


class Team(Enum):
    """The threads that an operation concerns: its execution scope."""

    SUBGROUP = "subgroup"
    WORKGROUP = "workgroup"
    CLUSTER = "cluster"


class Wait(Enum):
    ALIGNED = auto()
    """The whole team must run this very call together."""
    NAMED = auto()
    """For the team, or `count` threads, at any barrier of the same `name`."""
    ARRIVE = auto()
    """Counts towards such a barrier, and goes on."""
    MASKED = auto()
    """For the lanes in `mask` that have not exited, at any such operation with that mask."""
    NEVER = auto()
    """It works among whichever threads are there."""
    UNKNOWN = auto()
    """A convergent function that is not known, and may hold any of these."""


@dataclass(frozen=True, slots=True)
class Sync:
    team: Team
    wait: Wait
    noun: str = "barrier"
    result: str = ""
    """How it combines the operand `value`: a key of `collectives.RESULTS`. Empty if unknown."""
    family: str = ""
    """Calls of one family can wait for each other."""


class Special(Enum):
    EXIT = auto()
    TRAP = auto()
    LANES_BELOW_LOW = auto()
    LANES_BELOW_HIGH = auto()
    DISPATCH_PACKET = auto()
    IMPLICIT_ARGUMENTS = auto()


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """A library function that computes what one of LLVM's operations does."""

    name: str


@dataclass(frozen=True, slots=True)
class Atomic:
    """A library function that is an `atomicrmw`."""

    name: str


@dataclass(frozen=True, slots=True)
class Reading:
    meaning: Id | Sync | Special | Arithmetic | Atomic
    operands: Mapping[str, Operand | int] = field(default_factory=dict)
    """By role: `axis`; `scope`, `name`, `count`, `mask`, `if`, `unless`; `value`, `lane`,
    `clamp`; `pointer`."""
