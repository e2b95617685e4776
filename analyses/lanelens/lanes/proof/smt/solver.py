"""Asks Z3 about the obligations that are left. Runs in the worker.

The limit counts Z3's own steps rather than time, so every run gives the same answer.
"""

import sys
from enum import Enum
from typing import Any

import z3

from lanelens.lanes.proof.smt.queries import Answer, Query
from lanelens.lanes.proof.terms.operations import AnyNaN, Constant, Guarded, Symbol, Undef
from lanelens.semantics.floats import Arithmetic, OnFloats
from lanelens.semantics.formats import format_of
from lanelens.semantics.integers import AShr, LShr, SExt, Slice, Trunc, ZExt
from lanelens.semantics.smt import Smt

_MAX_FLOAT_OPERATIONS = 6
_MAX_UNFOLDED = 600
_MAX_DEPTH = 100
_KEPT_WHEN_SHARED = (ZExt, SExt, Trunc, Slice, LShr, AShr)


class Stage(Enum):
    """With the steps that Z3 may take."""

    CUT = 400_000
    """Whatever both sides have in common is a variable."""
    WHOLE = 2_000_000
    FLOATS = 600_000
    """Floating-point arithmetic is no longer uninterpreted."""


class _TooManyUsesError(Exception):
    pass


def answer(queries: tuple[Query, ...]) -> Answer:
    sys.set_int_max_str_digits(0)  # Z3 takes its numbers as decimal text.
    context = z3.Context()
    for number, query in enumerate(queries):
        models, outcome = [], z3.unknown
        floats = sum(isinstance(each.op, Arithmetic) for each in query.rows)
        has_floats = any(isinstance(each.op, OnFloats) for each in query.rows)
        for stage in list(Stage)[: 2 + (has_floats and floats <= _MAX_FLOAT_OPERATIONS)]:
            problem = _Problem(query, stage, Smt(context, has_floats=stage is Stage.FLOATS))
            if stage is Stage.CUT and not problem.cut:
                continue
            is_plain = not (problem.has_undef or has_floats)
            solver = z3.SolverFor("QF_UFBV", ctx=context) if is_plain else z3.Solver(ctx=context)
            solver.set(rlimit=stage.value)
            try:
                solver.add(problem.counterexample())
            except _TooManyUsesError:
                break
            outcome = solver.check()
            if outcome == z3.unsat:
                break
            if outcome == z3.sat and stage is not Stage.CUT:
                models.append(problem.values(solver.model()))
        if outcome != z3.unsat:
            return Answer(number, tuple(models[::-1]), outcome == z3.unknown)
    return Answer(None)


class _Problem:
    def __init__(self, query: Query, stage: Stage, z: Smt) -> None:
        self._query, self._z = query, z
        self._unstable: list[bool] = []
        for op, _, args in query.rows:
            self._unstable.append(isinstance(op, Undef) or any(self._unstable[at] for at in args))
        self.has_undef = any(self._unstable)
        self.cut = self._shared() if stage is Stage.CUT else set()
        self._chosen: list[Any] = []
        self._unfolded = 0
        self._firm: list[Any] = []
        self._src: dict[int, Any] = {}

    def counterexample(self) -> Any:
        """For every choice of the `undef`s of `src`, some choice of those of `tgt` fails."""
        query, z = self._query, self._z
        for number, row in enumerate(query.rows):
            is_firm = not self._unstable[number]
            self._firm.append(is_firm and self._encoded(number, [self._firm[a] for a in row.args]))
        src, tgt, op = self._of_src(query.src), self._of_tgt(query.tgt), query.rows[query.src].op
        differs = src != tgt
        if isinstance(op, Arithmetic | AnyNaN) and (format_ := format_of(op.result)):
            differs = z3.And(
                differs, z3.Not(z3.And(z.is_nan(src, format_), z.is_nan(tgt, format_)))
            )
        fails = z3.Or([differs, *(self._of_tgt(each) == 1 for each in query.poison)])
        claim = z3.And(fails, *(self._of_src(each) == 0 for each in query.excuses))
        return z3.ForAll(self._chosen, claim) if self._chosen else claim

    def values(self, model: Any) -> tuple[tuple[int, int], ...]:
        return tuple(
            (number, model.eval(self._firm[number], model_completion=True).as_long())
            for number, row in enumerate(self._query.rows)
            if isinstance(row.op, Symbol)
        )

    def _shared(self) -> set[int]:
        query = self._query
        src, tgt = {query.src, *query.excuses}, {query.tgt, *query.poison}
        for number in reversed(range(len(query.rows))):
            for side in (src, tgt):
                if number in side:
                    side.update(query.rows[number].args)
        return {
            number
            for number in src & tgt
            if (row := query.rows[number]).args
            and not isinstance(row.op, _KEPT_WHEN_SHARED)
            and not self._unstable[number]
        }

    def _variable(self, number: int) -> Any:
        return z3.FreshConst(z3.BitVecSort(self._query.rows[number].op.bits, self._z.context))

    def _encoded(self, number: int, args: list[Any]) -> Any:
        op, value, _ = self._query.rows[number]
        if isinstance(op, Constant):
            return self._z.number(value or 0, op.bits)
        if not args or number in self.cut:
            return self._variable(number)
        if isinstance(op, Guarded):
            return args[0] & (z3.BVRedOr(z3.Concat(*args[1:])) if len(args) > 2 else args[1])
        return op.encode(self._z, *args)

    def _of_src(self, number: int, depth: int = 0) -> Any:
        row = self._query.rows[number]
        if not self._unstable[number]:
            return self._firm[number]
        if isinstance(row.op, Undef):
            self._chosen.append(self._variable(number))
            return self._chosen[-1]
        if number not in self._src:
            self._count(depth)
            args = [self._of_src(each, depth + 1) for each in row.args]
            self._src[number] = self._encoded(number, args)
        return self._src[number]

    def _of_tgt(self, number: int, depth: int = 0) -> Any:
        """Each use of a value that depends on `undef` may see another value."""
        if not self._unstable[number]:
            return self._firm[number]
        self._count(depth)
        args = [self._of_tgt(each, depth + 1) for each in self._query.rows[number].args]
        return self._encoded(number, args)

    def _count(self, depth: int) -> None:
        self._unfolded += 1
        if self._unfolded > _MAX_UNFOLDED or depth > _MAX_DEPTH:
            raise _TooManyUsesError
