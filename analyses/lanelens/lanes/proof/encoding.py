"""Operations as Z3 bit-vector expressions. Only the worker imports this."""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import z3

from lanelens.ir.types import FloatType, IntType, Type
from lanelens.lanes.proof.terms import PROVENANCE_BITS
from lanelens.lanes.semantics.floats import format_of
from lanelens.lanes.semantics.integers import RELATIONS, pairs
from lanelens.lanes.semantics.operations import COMMUTATIVE

Expression = Any

_UNSIGNED = {"lt": z3.ULT, "le": z3.ULE, "gt": z3.UGT, "ge": z3.UGE}
_EXACT = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}
_DIRECT: dict[str, Callable[..., Expression]] = {
    **_EXACT,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lshr": z3.LShR,
    "ashr": operator.rshift,
    "udiv": z3.UDiv,
    "urem": z3.URem,
    "sdiv": operator.truediv,
    "srem": z3.SRem,
    "concat": lambda low, high: z3.Concat(high, low),
    "select": lambda c, a, b: z3.If(c == 1, a, b),
    "smin": lambda a, b: z3.If(a < b, a, b),
    "smax": lambda a, b: z3.If(a < b, b, a),
    "umin": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "umax": lambda a, b: z3.If(z3.ULT(a, b), b, a),
    "abs": lambda a: z3.If(a < 0, -a, a),
}


def width(of: Type) -> int:
    assert isinstance(of, IntType | FloatType)
    return of.bits


def bit(condition: Expression) -> Expression:
    one = z3.BitVecVal(1, 1, condition.ctx)
    return z3.If(condition, one, ~one)


def encode(
    name: str, source: Type, result: Type, detail: Any, args: list[Expression], *, floats: bool
) -> Expression:
    """Without `floats`, floating-point arithmetic is a function of which nothing is known."""
    if isinstance(source, IntType) and isinstance(result, IntType):
        encoded = _integer(name, result.bits, detail, args)
    else:
        encoded = _on_bits(name, source, detail, args)
        if encoded is None and floats:
            encoded = _float(name, source, result, detail, args)
    if encoded is not None:
        return encoded
    if name in COMMUTATIVE:
        is_ordered = z3.ULE(args[0], args[1])
        args = [z3.If(is_ordered, *args[:2]), z3.If(is_ordered, args[1], args[0]), *args[2:]]
    sorts = [*(each.sort() for each in args), z3.BitVecSort(width(result), args[0].ctx)]
    return z3.Function(f"{name} {source} {result} {detail} {sorts}", *sorts)(*args)


def _resized(
    value: Expression, bits: int, extend: Callable[..., Expression] = z3.ZeroExt
) -> Expression:
    return (
        z3.Extract(bits - 1, 0, value)
        if bits <= value.size()
        else extend(bits - value.size(), value)
    )


def _integer(name: str, bits: int, detail: Any, args: list[Expression]) -> Expression | None:
    a, size = args[0], args[0].size()
    extend = z3.SignExt if name[0] == "s" else z3.ZeroExt
    if name in _DIRECT:
        return _DIRECT[name](*args)
    if name in ("trunc", "zext", "sext", "slice"):
        return (
            z3.Extract(detail + bits - 1, detail, a)
            if name == "slice"
            else _resized(a, bits, extend)
        )
    if name == "ptradd" and args[1].size() == size - PROVENANCE_BITS:
        low = args[1].size()
        return z3.Concat(z3.Extract(size - 1, low, a), _resized(a, low) + args[1])
    if name[1:4] in _EXACT and name[4:] in (".overflow", ".sat"):
        return _checked(name, extend, a, args[1])
    if name in ("fshl", "fshr"):
        amount, both = _resized(z3.URem(args[2], size), 2 * size), z3.Concat(a, args[1])
        return (
            z3.Extract(2 * size - 1, size, both << amount)
            if name == "fshl"
            else _resized(z3.LShR(both, amount), size)
        )
    if name in ("scmp", "ucmp"):
        less = operator.lt if name == "scmp" else z3.ULT
        return _resized(bit(less(args[1], a)), bits) - _resized(bit(less(a, args[1])), bits)
    if name in ("ctpop", "ctlz", "cttz", "bswap", "bitreverse") and 1 < size <= 256:
        return _counted(name, a)
    condition = _test(name, detail, a, args[-1])
    return None if condition is None else bit(condition)


def _checked(
    name: str, extend: Callable[..., Expression], a: Expression, b: Expression
) -> Expression:
    size, kind = a.size(), name[1:4]
    spare = 1 if kind in ("add", "sub") else size
    amount = z3.If(z3.ULT(b, size), b, size) if kind == "shl" else b
    exact = _EXACT[kind](extend(spare, a), (z3.ZeroExt if kind == "shl" else extend)(spare, amount))
    wrapped = _resized(exact, size)
    overflows = extend(spare, wrapped) != exact
    if name.endswith("overflow"):
        return bit(z3.And(overflows, z3.ULT(b, size)) if kind == "shl" else overflows)
    sign, zero = 1 << (size - 1), a ^ a
    limit = (
        z3.If(exact < 0, zero + sign, zero + sign - 1)
        if name[0] == "s"
        else zero - int(kind != "sub")
    )
    return z3.If(overflows, limit, wrapped)


def _counted(name: str, a: Expression) -> Expression:
    size = a.size()
    step = 8 if name == "bswap" and size % 16 == 0 else 1
    pieces = [z3.Extract(at + step - 1, at, a) for at in range(0, size, step)]
    if name == "ctpop":
        return reduce(operator.add, [_resized(each, size) for each in pieces])
    if name in ("bswap", "bitreverse"):
        return z3.Concat(*pieces)
    count = z3.BitVecVal(size, size, a.ctx)
    for at, each in enumerate(pieces if name == "ctlz" else pieces[::-1]):
        count = z3.If(each == 1, size - 1 - at, count)
    return count


def _test(name: str, detail: Any, a: Expression, b: Expression) -> Expression | None:
    size = a.size()
    sign = 1 << (size - 1)
    tests: dict[str, Callable[[], Expression]] = {
        "icmp": lambda: (_UNSIGNED if detail[0] == "u" else RELATIONS)[detail[-2:]](a, b),
        "shift.too-far": lambda: z3.UGE(b, size),
        "shift.inexact": lambda: z3.And(z3.ULT(b, size), z3.LShR(a, b) << b != a),
        "udiv.inexact": lambda: z3.And(b != 0, z3.URem(a, b) != 0),
        "sdiv.inexact": lambda: z3.And(b != 0, z3.SRem(a, b) != 0),
        "or.overlap": lambda: a & b != 0,
        "signs.differ": lambda: a ^ b < 0,
        "is.negative": lambda: a < 0,
        "is.zero": lambda: a == 0,
        "is.minimum": lambda: a == sign,
        "utrunc.overflow": lambda: _resized(_resized(a, detail), size) != a,
        "strunc.overflow": lambda: _resized(_resized(a, detail), size, z3.SignExt) != a,
        "divisor.zero": lambda: b == 0,
        "sdiv.overflow": lambda: z3.And(a == sign, b == -1),
        "range.outside": lambda: z3.And(
            [z3.UGE(a - low, high - low) for low, high in pairs(detail)]
        ),
    }
    return tests[name]() if name in tests else None


def _on_bits(name: str, source: Type, detail: Any, args: list[Expression]) -> Expression | None:
    format_, a = format_of(source), args[0]
    if format_ is None:
        return None
    sign, size = format_.sign, a & (format_.sign - 1)
    if name in ("fneg", "fabs", "copysign"):
        return a ^ sign if name == "fneg" else size if name == "fabs" else size | args[1] & sign
    is_nan = [z3.UGT(each & (sign - 1), format_.infinity) for each in args]
    if name == "fcmp":
        a, b = (z3.If(each < 0, -(each & (sign - 1)), each) for each in args)
        holds = RELATIONS.get(detail[1:])
        ordered = holds(a, b) if holds else z3.BoolVal(detail in ("ord", "true"), a.ctx)
        return bit(z3.If(z3.Or(is_nan), detail == "true" or detail[0] == "u", ordered))
    if name != "is.fpclass":
        return None
    starts = [
        0,
        1,
        1 << format_.fraction,
        format_.infinity,
        format_.infinity + 1,
        format_.nan,
        sign,
    ]
    cases = [
        z3.And(z3.UGE(a, low | half), z3.ULE(a, (high - 1) | half))
        for low, high in pairwise(starts)
        for half in (0, sign)
        if format_.class_of(low | half) & detail
    ]
    return bit(z3.Or([z3.BoolVal(False, a.ctx), *cases]))


def _float(
    name: str, source: Type, result: Type, detail: Any, args: list[Expression]
) -> Expression | None:
    context = args[0].ctx
    old, new = (
        each and z3.FPSort(each.bits - each.fraction - 1, each.fraction + 1, context)
        for each in (format_of(source), format_of(result))
    )
    nearest = z3.RNE(context)
    numbers = (
        [z3.fpBVToFP(each, old, context) for each in args]
        if old is not None and name not in ("powi", "ldexp")
        else []
    )
    rounded = {
        "fadd": z3.fpAdd,
        "fsub": z3.fpSub,
        "fmul": z3.fpMul,
        "fdiv": z3.fpDiv,
        "fma": z3.fpFMA,
        "sqrt": z3.fpSqrt,
    }
    if new is None:
        return None
    if numbers and name in rounded:
        value = rounded[name](nearest, *numbers, ctx=context)
    elif numbers and name in ("fpext", "fptrunc"):
        value = z3.fpFPToFP(nearest, numbers[0], new, context)
    elif name in ("sitofp", "uitofp"):
        convert = z3.fpSignedToFP if name == "sitofp" else z3.fpUnsignedToFP
        value = convert(nearest, args[0], new, context)
    else:
        return None
    format_ = format_of(result)
    assert format_ is not None
    return z3.If(z3.fpIsNaN(value, context), format_.nan, z3.fpToIEEEBV(value, context))
