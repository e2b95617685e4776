"""The verdict on each pair that a function owns, within the time that typing leaves."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from lanelens.core.facts import FunctionFacts
from lanelens.lanes.graph import Node
from lanelens.lanes.obstacles import Titles
from lanelens.lanes.options import Options, OutOfBudgetError
from lanelens.lanes.verify import EQUIVALENT, MISMATCH, UNKNOWN, Result, verify
from lanelens.lanes.witness import wording
from lanelens.lanes.witness.c_test import c_test
from lanelens.lanes.witness.reproducer import reproducer
from lanelens.pairs import Pair, pairs_of
from lanelens.worker.client import Failure
from lanelens.worker.jobs import Job

__all__ = ["EQUIVALENT", "MISMATCH", "UNKNOWN", "Verdict", "verdicts"]

Answer = TypeVar("Answer")

_INSTRUCTIONS_WHILE_TYPING = 400
_NODES_WHILE_TYPING = 2400


@dataclass(frozen=True, eq=False)
class Verdict(Result):
    pair: Pair = field(kw_only=True)

    @cached_property
    def matched(self) -> Mapping[Node, Node]:
        """Each node of `tgt` that has the value of a node of `src`, with that node."""
        if self.outcome is None:
            return {}
        wrong = {node for _, node in self.path}
        matched = {**self.outcome.twins, **self.outcome.effects}
        return {node: twin for node, twin in matched.items() if node not in wrong}

    @property
    def record(self) -> dict[str, Any] | None:
        return wording.record(self.witness) if self.witness else None

    @property
    def reproducer(self) -> str | None:
        return reproducer(self.witness, self.reason.splitlines()) if self.witness else None

    @property
    def c_test(self) -> str | None:
        return c_test(self.witness, self.reason.splitlines()) if self.witness else None


def verdicts(fn: FunctionFacts) -> list[Verdict]:
    """For each pair that the function owns."""
    return fn.derive(_verdicts)


def _verdicts(fn: FunctionFacts) -> list[Verdict]:
    return [Verdict(**vars(_result(fn, pair)), pair=pair) for pair in pairs_of(fn)]


def _result(owner: FunctionFacts, pair: Pair) -> Result:
    if pair.obstacle:
        return Result(UNKNOWN, pair.obstacle)
    budget, waiting = _TypingBudget(owner, pair), "it is decided once typing pauses"
    size = sum(len(each.function.instructions) for each in (pair.src, pair.tgt))
    if size > _INSTRUCTIONS_WHILE_TYPING and not budget.has_paused():
        return Result(UNKNOWN, waiting, is_pending=True)
    options = Options(pair.grants, pair.may_reorder_fp, owner.scope.settings.compare.quick)
    result = verify(pair.src, pair.tgt, options, budget, Titles(pair.src_title, pair.tgt_title))
    if result.is_pending:
        return replace(result, reason=waiting)
    if result.kind == EQUIVALENT:
        return replace(result, assumptions=(*result.assumptions, *pair.assumptions))
    if result.kind == MISMATCH and pair.doubts:
        reason = f"assuming {pair.doubts[0]}, {result.reason.splitlines()[0]}"
        return replace(result, kind=UNKNOWN, reason=reason, witness=None)
    return result


def typing_pauses(_: Hashable) -> bool:
    """A job with nothing to do. Its answer says that this version of a pair has stood a while."""
    return True


class _TypingBudget:
    """Allows what fits between two keystrokes, and anything once typing has paused."""

    def __init__(self, owner: FunctionFacts, pair: Pair) -> None:
        self._scope = owner.scope
        self._version = hash((pair.src.function.text, pair.tgt.function.text))
        self._spent = 0
        self._has_paused = False

    def has_paused(self) -> bool:
        if not self._has_paused:
            job = Job(typing_pauses, (self._version,))
            self._has_paused = self._scope.offload(job) is not None
        return self._has_paused

    def spend(self, nodes: int) -> None:
        self._spent += nodes
        if self._spent > _NODES_WHILE_TYPING and not self.has_paused():
            raise OutOfBudgetError

    def offload(self, job: Job[Answer]) -> Answer | Failure:
        answer = self._scope.offload(job)
        if answer is None:
            raise OutOfBudgetError
        return answer
