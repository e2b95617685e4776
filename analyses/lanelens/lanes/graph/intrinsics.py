"""The intrinsics that have lanes. Any other call is left whole."""

import re
from collections.abc import Callable

from lanelens.ir.instructions import Call
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import (
    I1,
    VOID,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    struct_body,
)
from lanelens.lanes.graph import targets
from lanelens.lanes.graph.accesses import access
from lanelens.lanes.graph.builder import Builder, IllTypedError, UnmodelledError, require, signed
from lanelens.lanes.graph.effects import effects_of
from lanelens.lanes.graph.nodes import Access, Lanes, Node, Promise, Route

Expander = Callable[[Builder, Call, str], Lanes]
"""Takes the name without `llvm.` and type suffixes. May raise `UnmodelledError`."""

_SUFFIXES = re.compile(
    r"(\.((nx)?v[0-9]+)?([ifp][0-9]+|bf16|ppcf128|half|float|double)([if][0-9]+)?)*$"
)
_MATH = "sqrt sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10"
_ROUNDING = "floor ceil trunc rint nearbyint round roundeven"
# By signature. `i` and `f` are the first argument's integer or floating-point type, `n` is any
# integer, and `c` a constant one.
_SIGNATURES = {
    "i:i": "ctpop bswap bitreverse",
    "i:ic": "abs ctlz cttz",
    "i:ii": "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat",
    "i:iii": "fshl fshr",
    "i:iic": "smul.fix umul.fix smul.fix.sat umul.fix.sat",
    "n:ii": "scmp ucmp",
    "f:f": f"fabs canonicalize {_MATH} {_ROUNDING}",
    "f:ff": "copysign pow atan2 minnum maxnum minimum maximum minimumnum maximumnum",
    "f:fff": "fma fmuladd",
    "f:fn": "powi ldexp",
    "n:f": "lrint llrint lround llround fptosi.sat fptoui.sat",
    "n:fc": "is.fpclass",
}
ELEMENTWISE = {name: form for form, names in _SIGNATURES.items() for name in names.split()}
_LIBM = {
    f"@{name}{suffix}": {"fmin": "minnum", "fmax": "maxnum"}.get(name, name)
    for name in f"{_MATH} {_ROUNDING} fabs copysign pow atan2 fmin fmax".split()
    for suffix in ("", "f", "l")
}
_REDUCTIONS = {
    **{name: name for name in "add mul and or xor smin smax umin umax fadd fmul".split()},  # noqa: SIM905
    "fmin": "minnum",
    "fmax": "maxnum",
    "fminimum": "minimum",
    "fmaximum": "maximum",
}
_HARMLESS = frozenset(["noundef", "immarg", "align", "signext", "zeroext"])


def base_name(call: Call) -> str:
    """`smin` for `@llvm.smin.v4i32`; empty if the callee is no intrinsic."""
    name = call.callee_name or ""
    return _SUFFIXES.sub("", name[6:], count=1) if name.startswith("@llvm.") else ""


def expand(b: Builder, call: Call) -> Lanes:
    name = base_name(call) or _library_function(b, call)
    expander = EXPANDERS.get(name)
    if expander is None or call.opcode != "call" or call.bundles or "strictfp" in b.fn.attributes:
        raise UnmodelledError
    if not all(_HARMLESS.issuperset(each.attributes.entries) for each in call.operands):
        raise UnmodelledError
    lanes = expander(b, call, name)
    for each in call.operands:
        if "noundef" in each.attributes:
            b.add("check", VOID, b.operand(each)).promises = (Promise("noundef"),)
    return lanes


def is_library_function(name: str) -> bool:
    return name in _LIBM


def _library_function(b: Builder, call: Call) -> str:
    """LLVM takes a C maths function that cannot set `errno` for the intrinsic."""
    callee = call.callee_name or ""
    name = _LIBM.get(callee)
    if name is None or b.fn.scope.has_body(callee) or not isinstance(call.type, FloatType):
        return ""
    scope = b.fn.scope
    said = [scope.expand(call.attributes), scope.callee_attributes(call), b.fn.attributes]
    if any("builtin" in key and key != "builtin" for each in said for key in each.entries):
        return ""
    fits = [each.type for each in call.operands] == [call.type] * (len(ELEMENTWISE[name]) - 2)
    return name if fits and not effects_of(scope, call).writes else ""


def _elementwise(b: Builder, call: Call, name: str) -> Lanes:
    form, shape = ELEMENTWISE[name].replace(":", ""), b.split_shape(call.type)
    require(len(call.operands) == len(form) - 1)
    columns = [b.spread(each, len(shape)) for each in call.operands]
    model = columns[0][0].type
    require(isinstance(model, FloatType if form[1] == "f" else IntType))
    for letter, of in zip(form, [shape[0], *(each[0].type for each in columns)], strict=True):
        require(of == model if letter in "if" else isinstance(of, IntType))
    require(form[-1] != "c" or columns[-1][0].op == "constant")
    op, flags = "ftrunc" if name == "trunc" else name, call.flags & FAST_MATH
    return tuple(
        b.add(op, shape[0], tuple(row), lane, None, flags)
        for lane, *row in zip(b.numbering(call.type), *columns, strict=True)
    )


def _with_overflow(b: Builder, call: Call, name: str) -> Lanes:
    body = struct_body(call.type)
    require(body and len(call.operands) == 2 and call.operands[0].type == call.operands[1].type)
    rows = list(zip(*map(b.split, call.operands), strict=True))
    of = rows[0][0].type
    require(isinstance(of, IntType))
    results = [b.add(name[1:4], of, row, lane) for lane, row in enumerate(rows)]
    flagged = enumerate(rows, len(rows))
    return (*results, *(b.add(f"{name[:4]}.overflow", I1, row, lane) for lane, row in flagged))


def _reduction(b: Builder, call: Call, name: str) -> Lanes:
    kind = name.rpartition(".")[2]
    require(len(call.operands) == (2 if kind in ("fadd", "fmul") else 1))
    lanes = tuple(node for each in call.operands for node in b.split(each))
    require(all(node.type == call.type for node in (lanes[0], lanes[-1])))
    require(isinstance(call.type, FloatType if kind[0] == "f" else IntType))
    return (b.add("reduce", call.type, lanes, None, _REDUCTIONS[kind], call.flags & FAST_MATH),)


def _assume(b: Builder, call: Call, _: str) -> Lanes:
    require([each.type for each in call.operands] == [I1])
    b.add("assume", VOID, b.operand(call.operands[0]))
    return ()


def _rearranged(b: Builder, call: Call, name: str) -> Lanes:
    require(call.operands)
    counts = [len(b.split(each)) for each in call.operands]
    total, last = len(b.split_shape(call.type)), call.operands[-1].as_signed()
    routes = [Route(0, lane) for lane in range(counts[0])]
    second = [Route(1, lane) for lane in range(counts[1])] if len(counts) > 1 else []
    match name.rpartition(".")[2], last:
        case "reverse", _:
            routes.reverse()
        case "extract", int(start) if start >= 0:
            routes = routes[start : start + total]
        case "insert", int(start) if start >= 0:
            routes[start : start + len(second)] = second
        case "splice", int(start) if -total <= start < total:
            routes = (routes + second)[start % total :][:total]
        case kind, _ if kind.startswith("interleave") and len(set(counts)) == 1:
            routes = [Route(at, lane) for lane in range(counts[0]) for at in range(len(counts))]
        case kind, _ if kind.startswith("deinterleave"):
            ways = int(kind[-1])
            routes = [each for way in range(ways) for each in routes[way::ways]]
        case _:
            raise UnmodelledError
    require(len(routes) == total)
    return b.route(routes)


def _masked(b: Builder, call: Call, name: str) -> Lanes:
    """Before LLVM 22 the alignment was an argument; now it is the pointer's attribute."""
    is_store, operands = name.endswith(("store", "scatter")), list(call.operands)
    require(len(operands) in (3, 4))
    stated = operands.pop(1 + is_store).as_unsigned() if len(operands) == 4 else None
    data, pointer, mask = operands if is_store else (operands[2], *operands[:2])
    values = b.split(data)
    size = _lane_size(b, data.type)
    is_contiguous = name.endswith(("load", "store"))
    require(is_contiguous != isinstance(pointer.type, VectorType))
    fallback = (b.layout.abi_align(values[0].type) or 1) if stated == 0 else 1
    align = stated or pointer.attributes.integer("align") or fallback
    rows = zip(values, b.spread(pointer, len(values)), b.spread(mask, len(values)), strict=True)
    lanes = [
        _masked_lane(b, row, Access(lane * size * is_contiguous, size, align), lane, is_store)
        for lane, row in enumerate(rows)
    ]
    return () if is_store else tuple(lanes)


def _strided(b: Builder, call: Call, name: str) -> Lanes:
    is_store = name.endswith("store")
    require(len(call.operands) == 4 + is_store)
    pointer, stride, mask, length = call.operands[is_store:]
    of = call.operands[0].type if is_store else call.type
    shape, size, enabled = b.split_shape(of), _lane_size(b, of), length.as_unsigned()
    if enabled is None or enabled > len(shape):
        raise UnmodelledError
    require(isinstance(pointer.type, PointerType) and isinstance(stride.type, IntType))
    [start], [step] = b.split(pointer), b.split(stride)
    align = pointer.attributes.integer("align") or b.layout.abi_align(shape[0]) or 1
    lanes = []
    for lane, bit in enumerate(b.spread(mask, len(shape))):
        other = b.split(call.operands[0])[lane] if is_store else b.leaf("poison", shape[0])
        at, offset = start, 0
        if step.op == "constant" and isinstance(step.type, IntType):
            offset = lane * signed(step.detail, step.type.bits)
        elif lane:
            at = b.stepped(start, step, lane)
        row = other, at, bit if lane < enabled else b.constant(I1, 0)
        place = Access(offset, size, align if at is start else 1)
        lanes.append(_masked_lane(b, row, place, lane, is_store))
    return () if is_store else tuple(lanes)


def _lane_size(b: Builder, vector: Type) -> int:
    require(isinstance(vector, VectorType))
    bits = b.layout.size_in_bits(vector.scalar)
    if not bits or bits % 8:
        raise UnmodelledError
    return bits // 8


def _masked_lane(
    b: Builder, row: tuple[Node, Node, Node], place: Access, lane: int, is_store: bool
) -> Node:
    value, pointer, bit = row
    if bit.type != I1 or place.align & (place.align - 1):
        raise IllTypedError
    if bit.op == "constant" and not bit.detail:
        return value
    guard = () if bit.op == "constant" else (bit,)
    if is_store:
        return access(b, pointer, VOID, place, lane, value, *guard, op="store")
    loaded = access(b, pointer, value.type, place, lane, *guard, op="load")
    return b.add("select", value.type, (bit, loaded, value), lane) if guard else loaded


EXPANDERS: dict[str, Expander] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(targets.TARGET_INTRINSICS, targets.expand),
    **{f"{s}{op}.with.overflow": _with_overflow for s in "su" for op in ("add", "sub", "mul")},
    **{
        f"{era}vector.reduce.{kind}": _reduction
        for kind in _REDUCTIONS
        for era in ("", "experimental.")
    },
    **{f"vector.{kind}": _rearranged for kind in ("reverse", "extract", "insert", "splice")},
    **{f"vector.{way}interleave{n}": _rearranged for way in ("", "de") for n in range(2, 9)},
    **{f"masked.{kind}": _masked for kind in ("load", "store", "gather", "scatter")},
    **{f"experimental.vp.strided.{kind}": _strided for kind in ("load", "store")},
    **{f"dbg.{kind}": lambda *_: () for kind in ("value", "declare", "assign", "label")},
    "assume": _assume,
}
