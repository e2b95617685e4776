"""Intrinsics that compute each lane from the same lanes of their operands, and reductions."""

from collections.abc import Callable

from lanelens.ir.instructions import Call
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import I1, VOID, FloatType, IntType
from lanelens.lanes.graph.builder import Builder, require
from lanelens.lanes.graph.nodes import Kind, Lanes
from lanelens.semantics.conditions import WITH_OVERFLOW
from lanelens.semantics.float_intrinsics import (
    Cos,
    Fractional,
    FTrunc,
    Maximum,
    MaxNum,
    Minimum,
    MinNum,
    Sin,
)
from lanelens.semantics.floats import FAdd, FMul, OnFloats
from lanelens.semantics.folding import BY_INTRINSIC
from lanelens.semantics.integer_intrinsics import SMax, SMin, UMax, UMin
from lanelens.semantics.integers import Add, And, Mul, Or, Sub, Xor
from lanelens.semantics.operations import Operation

Expander = Callable[[Builder, Call, str], Lanes]
"""Takes the name without type suffixes. May raise `UnmodelledError`."""

REDUCTIONS: dict[str, type[Operation]] = {
    "add": Add,
    "mul": Mul,
    "and": And,
    "or": Or,
    "xor": Xor,
    "fadd": FAdd,
    "fmul": FMul,
    "smin": SMin,
    "smax": SMax,
    "umin": UMin,
    "umax": UMax,
    "fmin": MinNum,
    "fmax": MaxNum,
    "fminimum": Minimum,
    "fmaximum": Maximum,
}
_TWO_RESULTS: dict[str, tuple[type[Operation], type[Operation]]] = {
    "llvm.sincos": (Sin, Cos),
    "llvm.modf": (Fractional, FTrunc),
    **{
        name: ({"add": Add, "sub": Sub, "mul": Mul}[name[6:9]], test)
        for name, test in WITH_OVERFLOW.items()
    },
}


def _elementwise(b: Builder, call: Call, name: str) -> Lanes:
    kind, shape = BY_INTRINSIC[name], b.split_shape(call.type)
    require(len(call.operands) - kind.arity in (0, 1))
    columns, detail = [b.spread(each, len(shape)) for each in call.operands], None
    if len(columns) > kind.arity:
        require(columns[-1][0].op is Kind.CONSTANT)
        detail = columns[-1][0].detail
    source = columns[0][0].type
    require(isinstance(source, FloatType if issubclass(kind, OnFloats) else IntType))
    require(isinstance(shape[0], FloatType | IntType))
    op, flags = kind.at(source, shape[0], detail), call.flags & FAST_MATH
    return tuple(
        b.add(op, shape[0], tuple(row), lane, None, flags)
        for lane, *row in zip(b.numbering(call.type), *columns, strict=True)
    )


def _two_results(b: Builder, call: Call, name: str) -> Lanes:
    rows, shape = list(zip(*map(b.split, call.operands), strict=True)), b.split_shape(call.type)
    require(len(shape) == 2 * len(rows) and isinstance(shape[0], FloatType | IntType))
    return tuple(
        b.apply(_TWO_RESULTS[name][lane >= len(rows)], of, row, lane, call.flags & FAST_MATH)
        for lane, (of, row) in enumerate(zip(shape, rows * 2, strict=True))
    )


def reduced(b: Builder, call: Call, kind: type[Operation], lanes: Lanes) -> Lanes:
    require(all(node.type == call.type for node in (lanes[0], lanes[-1])))
    require(isinstance(call.type, FloatType if issubclass(kind, OnFloats) else IntType))
    op, flags = kind.at(call.type), call.flags & FAST_MATH
    return (b.add(Kind.REDUCE, call.type, lanes, None, op, flags),)


def _reduction(b: Builder, call: Call, name: str) -> Lanes:
    kind = REDUCTIONS[name.rpartition(".")[2]]
    require(len(call.operands) == (2 if kind in (FAdd, FMul) else 1))
    return reduced(b, call, kind, tuple(node for each in call.operands for node in b.split(each)))


def _partial_sum(b: Builder, call: Call, _: str) -> Lanes:
    """Only the sum of the result's lanes is defined."""
    require(len(call.operands) == 2)
    lanes, (of, *others) = b.split(call.operands[0]) + b.split(call.operands[1]), b.shape(call.type)
    require(isinstance(of, IntType) and lanes[-1].type == of)
    first = total = b.add(Kind.REDUCE, of, lanes, 0, Add.at(of))
    rest = [b.add(Kind.ARBITRARY, of, (total,), lane) for lane, _ in enumerate(others, 1)]
    for each in rest:
        first = b.apply(Sub, of, (first, each), 0)
    return (first, *rest)


def _assume(b: Builder, call: Call, _: str) -> Lanes:
    require([each.type for each in call.operands] == [I1])
    b.add(Kind.ASSUME, VOID, b.operand(call.operands[0]))
    return ()


def _expect(b: Builder, call: Call, _: str) -> Lanes:
    return b.route(b.straight(len(b.split(call.operands[0]))))


EXPANDERS: dict[str, Expander] = {
    **dict.fromkeys(BY_INTRINSIC, _elementwise),
    **dict.fromkeys(_TWO_RESULTS, _two_results),
    **{f"llvm.vector.reduce.{kind}": _reduction for kind in REDUCTIONS},
    **dict.fromkeys(["llvm.expect", "llvm.expect.with.probability"], _expect),
    "llvm.vector.partial.reduce.add": _partial_sum,
    "llvm.assume": _assume,
}
