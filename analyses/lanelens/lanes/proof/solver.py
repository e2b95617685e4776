"""Asks Z3 about the obligations that normalisation left. Runs in the worker.

The limit counts Z3's own steps rather than time, so every run gives the same answer.
"""

from typing import Any

import z3

from lanelens.ir.types import FloatType
from lanelens.lanes.proof.encoding import encode, width
from lanelens.lanes.proof.queries import Answer, Query

_STEPS = {"cut": 400_000, "whole": 2_000_000, "floats": 600_000}
_MAX_FLOAT_OPERATIONS = 6
_MAX_UNFOLDED = 600
_KEPT_WHEN_SHARED = frozenset(["constant", "zext", "sext", "trunc", "slice", "lshr", "ashr"])


class _TooLooseError(Exception):
    pass


def answer(queries: tuple[Query, ...]) -> Answer:
    context = z3.Context()
    for number, query in enumerate(queries):
        models, outcome = [], z3.unknown
        floats = sum(isinstance(each.result, FloatType) for each in query.rows)
        has_floats = floats > 0
        for stage in ("cut", "whole", "floats")[: 2 + (0 < floats <= _MAX_FLOAT_OPERATIONS)]:
            try:
                problem = _Problem(query, stage, context)
                if stage == "cut" and not problem.cut:
                    continue
                solver = (
                    z3.Solver(ctx=context)
                    if problem.is_loose or has_floats
                    else z3.SolverFor("QF_UFBV", ctx=context)
                )
                solver.set(rlimit=_STEPS[stage])
                solver.add(problem.counterexample())
            except _TooLooseError:
                break
            outcome = solver.check()
            if outcome == z3.unsat:
                break
            if outcome == z3.sat and stage != "cut":
                models.append(problem.values(solver.model()))
        if outcome != z3.unsat:
            return Answer(number, tuple(models[::-1]), outcome == z3.unknown)
    return Answer(None)


class _Problem:
    """In the `cut` stage, whatever both sides have in common is a variable."""

    def __init__(self, query: Query, stage: str, context: Any) -> None:
        self._query, self._stage, self._context = query, stage, context
        self._loose: list[bool] = []
        for row in query.rows:
            self._loose.append(row.name == "undef" or any(self._loose[each] for each in row.args))
        self.is_loose = any(self._loose)
        self.cut = self._shared() if stage == "cut" else set()
        self._chosen: list[Any] = []
        self._unfolded = 0
        self._firm: list[Any] = []
        for number, row in enumerate(query.rows):
            is_firm = not self._loose[number]
            self._firm.append(is_firm and self._encoded(number, [self._firm[a] for a in row.args]))
        self._scalar: dict[int, Any] = {}

    def counterexample(self) -> Any:
        """For every choice of the scalar side's `undef`, some choice of the vector side's fails."""
        query = self._query
        fails = [self._of_vector(each) == 1 for each in query.poison]
        fails.append(self._of_scalar(query.scalar) != self._of_vector(query.vector))
        claim = z3.And(z3.Or(fails), *(self._of_scalar(each) == 0 for each in query.excuses))
        return z3.ForAll(self._chosen, claim) if self._chosen else claim

    def values(self, model: Any) -> tuple[tuple[int, int], ...]:
        return tuple(
            (number, model.eval(self._firm[number], model_completion=True).as_long())
            for number, row in enumerate(self._query.rows)
            if row.name == "symbol"
        )

    def _shared(self) -> set[int]:
        query = self._query
        ours, theirs = {query.scalar, *query.excuses}, {query.vector, *query.poison}
        for number in reversed(range(len(query.rows))):
            for side in (ours, theirs):
                if number in side:
                    side.update(query.rows[number].args)
        return {
            number
            for number in ours & theirs
            if (row := query.rows[number]).args
            and row.name not in _KEPT_WHEN_SHARED
            and not self._loose[number]
        }

    def _variable(self, number: int) -> Any:
        return z3.FreshConst(z3.BitVecSort(width(self._query.rows[number].result), self._context))

    def _encoded(self, number: int, args: list[Any]) -> Any:
        row = self._query.rows[number]
        if row.name == "constant":
            return z3.BitVecVal(row.detail, width(row.result), self._context)
        if not args or number in self.cut:
            return self._variable(number)
        if row.name == "guard":
            return args[0] & (z3.BVRedOr(z3.Concat(*args[1:])) if len(args) > 2 else args[1])
        return encode(*row[:4], args, floats=self._stage == "floats")

    def _of_scalar(self, number: int, depth: int = 0) -> Any:
        row = self._query.rows[number]
        if not self._loose[number]:
            return self._firm[number]
        if row.name == "undef":
            self._chosen.append(self._variable(number))
            return self._chosen[-1]
        if number not in self._scalar:
            self._count(depth)
            self._scalar[number] = self._encoded(
                number, [self._of_scalar(a, depth + 1) for a in row.args]
            )
        return self._scalar[number]

    def _of_vector(self, number: int, depth: int = 0) -> Any:
        """Each use of a value that depends on `undef` may see another value."""
        if not self._loose[number]:
            return self._firm[number]
        self._count(depth)
        return self._encoded(
            number, [self._of_vector(a, depth + 1) for a in self._query.rows[number].args]
        )

    def _count(self, depth: int) -> None:
        self._unfolded += 1
        if self._unfolded > _MAX_UNFOLDED or depth > 100:
            raise _TooLooseError
