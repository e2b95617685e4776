"""What a caller of `verify` grants, and how much work it allows."""

import math
from dataclasses import dataclass
from typing import Protocol, TypeVar

from lanelens.core.settings import Grant
from lanelens.worker.client import Failure
from lanelens.worker.jobs import Job

Result = TypeVar("Result")


@dataclass(frozen=True)
class Options:
    grants: frozenset[Grant] = frozenset()
    may_reorder_fp: bool = False
    """Something outside the IR lets the loop vectorizer reorder floating point."""
    is_quick: bool = False
    """A pair that takes more than a second or two is to stay unknown."""


@dataclass(slots=True)
class Allowance:
    """The work that all attempts at one pair may yet do."""

    left: float = math.inf


class OutOfBudgetError(Exception):
    """The work must wait."""


class Budget(Protocol):
    """Either method may raise `OutOfBudgetError`."""

    def spend(self, nodes: int) -> None:
        """Is told of each walk over that many nodes, before it begins."""

    def offload(self, job: Job[Result]) -> Result | Failure:
        """The result of work that only a worker may do."""
