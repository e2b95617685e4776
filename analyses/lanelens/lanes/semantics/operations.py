"""Operations on bits, and the meaning of a node in terms of them."""

from functools import lru_cache
from typing import Any, NamedTuple

from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import I1, FloatType, IntType, Type
from lanelens.lanes.graph.nodes import Node, Promise
from lanelens.lanes.semantics import floats, integers

RELAXING = FAST_MATH - {"nnan", "ninf", "fast"}
"""The fast-math flags that allow another result, rather than make poison."""
NAN_CLASSES, INFINITE_CLASSES = 3, 516
COMMUTATIVE = frozenset(
    """add mul and or xor smin smax umin umax sadd.sat uadd.sat sadd.overflow uadd.overflow
    smul.overflow umul.overflow or.overlap signs.differ smul.fix umul.fix smul.fix.sat umul.fix.sat
    smul.fix.overflow umul.fix.overflow fadd fmul fma fmuladd minnum maxnum minimum maximum
    minimumnum maximumnum""".split()  # noqa: SIM905
)
"""In their first two operands."""


class Op:
    """One operation at one type. `source` is the type of the first operand."""

    __slots__ = ("apply", "bits", "detail", "key", "name", "result", "source")

    def __init__(self, name: str, source: Type, result: Type, detail: Any) -> None:
        assert isinstance(source, IntType | FloatType)
        assert isinstance(result, IntType | FloatType)
        self.name, self.source, self.result, self.detail = name, source, result, detail
        self.bits = result.bits
        self.key = f"{name} {source} {result} {detail}"
        """Equal for equal operations."""
        self.apply: integers.Function | None
        """None where there is no definition to run."""
        if isinstance(source, IntType) and isinstance(result, IntType):
            self.apply = integers.function(name, source.bits, result.bits, detail)
        else:
            self.apply = floats.function(name, source, result, detail)

    def __repr__(self) -> str:
        return self.key


@lru_cache(maxsize=8192)
def operation(name: str, source: Type, result: Type, detail: Any = None) -> Op:
    return Op(name, source, result, detail)


@lru_cache(maxsize=8192)
def on_bits(name: str, source: int, result: int = 0, detail: Any = None) -> Op:
    """An integer operation. The result is as wide as the operand unless it says otherwise."""
    return operation(name, IntType(source), IntType(result or source), detail)


class Test(NamedTuple):
    op: Op
    """Yields one bit from the same operands."""
    why: str


class Meaning(NamedTuple):
    op: Op
    arity: int
    """A trailing constant operand is part of `op` instead."""
    poison: tuple[Test, ...]
    undefined: tuple[Test, ...]
    excluded: int
    """The classes of floating-point operands and results that make poison."""
    relaxed: frozenset[str]


def _wrapping(op: str) -> dict[str, tuple[str, str]]:
    return {f"n{s}w": (f"{s}{op}.overflow", f"it overflows despite 'n{s}w'") for s in "su"}


_TOO_FAR = {"": ("shift.too-far", "the shift amount is not below the width")}
_NONNEGATIVE = {"nneg": ("is.negative", "the operand is negative despite 'nneg'")}
_INEXACT = "it drops bits despite 'exact'"
_POISON: dict[str, dict[str, tuple[str, str]]] = {
    **{op: _wrapping(op) for op in ("add", "sub", "mul", "trunc")},
    "shl": _TOO_FAR | _wrapping("shl"),
    **{op: _TOO_FAR | {"exact": ("shift.inexact", _INEXACT)} for op in ("lshr", "ashr")},
    **dict.fromkeys(["sshl.sat", "ushl.sat"], _TOO_FAR),
    **{op: {"exact": (f"{op}.inexact", _INEXACT)} for op in ("udiv", "sdiv")},
    "or": {"disjoint": ("or.overlap", "the operands share a bit despite 'disjoint'")},
    **dict.fromkeys(["zext", "uitofp"], _NONNEGATIVE),
    "icmp": {"samesign": ("signs.differ", "the signs differ despite 'samesign'")},
    **{op: {"": (f"{op}.overflow", "the value does not fit")} for op in ("fptosi", "fptoui")},
    "abs": {"true": ("is.minimum", "the operand is the least integer, and its flag is true")},
    **{
        op: {"true": ("is.zero", "the operand is 0, and its flag is true")}
        for op in ("ctlz", "cttz")
    },
}
_BY_ZERO = ("divisor.zero", "divides by zero")
_UNDEFINED = {
    **dict.fromkeys(["udiv", "urem"], (_BY_ZERO,)),
    **dict.fromkeys(["sdiv", "srem"], (_BY_ZERO, ("sdiv.overflow", "overflows in a division"))),
    **{op: ((f"{op}.overflow", "overflows"),) for op in ("smul.fix", "umul.fix")},
}
DIVISIONS = frozenset(["udiv", "urem", "sdiv", "srem"])
_FLAGGED = frozenset(["abs", "ctlz", "cttz"])
_SCALED = frozenset(["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat", "is.fpclass"])


def meaning_of(node: Node, source: Type | None = None) -> Meaning:
    """For arithmetic, comparisons, casts between numbers, and each step of a reduction."""
    op, args, flags, detail = node.op, node.args, node.flags, node.detail
    arity = len(args)
    if op == "reduce":
        op, arity, detail = detail, 2, None
    elif op in _FLAGGED:
        arity, flags = 1, frozenset(["true"] if args[1].detail else [])
    elif op in _SCALED:
        arity, detail = arity - 1, min(args[-1].detail, 1 << 16)
    return _meaning(op, source or args[0].type, node.type, detail, flags, arity)


@lru_cache(maxsize=8192)
def _meaning(
    name: str, source: Type, result: Type, detail: Any, flags: frozenset[str], arity: int
) -> Meaning:
    op = operation(name, source, result, detail)
    about = (
        op.bits if name in ("trunc", "fptosi", "fptoui") else detail if name in _SCALED else None
    )
    poison = tuple(
        Test(operation(test, source, I1, about), why)
        for flag, (test, why) in _POISON.get(name, {}).items()
        if not flag or flag in flags
    )
    undefined = tuple(
        Test(operation(test, source, I1, about), why) for test, why in _UNDEFINED.get(name, ())
    )
    return Meaning(op, arity, poison, undefined, *fast_math(flags))


@lru_cache(maxsize=512)
def fast_math(flags: frozenset[str]) -> tuple[int, frozenset[str]]:
    """The classes that the flags exclude, and those of the flags that relax the result."""
    flags = FAST_MATH if "fast" in flags else flags
    excluded = NAN_CLASSES * ("nnan" in flags) | INFINITE_CLASSES * ("ninf" in flags)
    return excluded, flags & RELAXING


def broken_by(promise: Promise, of: Type) -> Op | None:
    """The test that a number breaks `range` or `nofpclass`."""
    if promise.kind == "range" and isinstance(of, IntType):
        return operation("range.outside", of, I1, promise.numbers)
    if promise.kind == "nofpclass" and isinstance(of, FloatType):
        return operation("is.fpclass", of, I1, promise.numbers[0])
    return None
