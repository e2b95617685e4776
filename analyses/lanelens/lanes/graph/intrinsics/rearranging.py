"""Intrinsics that move lanes, number them or pick one."""

from lanelens.ir.instructions import Call
from lanelens.ir.types import I1, IntType, VectorType
from lanelens.lanes.graph.builder import Builder, UnmodelledError, require
from lanelens.lanes.graph.intrinsics.elementwise import Expander
from lanelens.lanes.graph.nodes import Kind, Lanes, Route
from lanelens.semantics.integers import Add, ICmp, ZExt

SPLICE = "llvm.vector.splice"
"""Before LLVM 22 gave each direction a name of its own."""

_LANE_NUMBER_BITS = 16


def _rearranged(b: Builder, call: Call, name: str) -> Lanes:
    require(call.operands)
    counts = [len(b.split(each)) for each in call.operands]
    total, last = len(b.split_shape(call.type)), call.operands[-1].as_signed()
    routes = [Route(0, lane) for lane in range(counts[0])]
    second = [Route(1, lane) for lane in range(counts[1])] if len(counts) > 1 else []
    part = call.type if name.endswith("extract") else call.operands[len(counts) > 1].type
    scale = b.graph.vscale or 1 if isinstance(part, VectorType) and part.scalable else 1
    match name.rpartition(".")[2], last:
        case "reverse", _:
            routes.reverse()
        case "extract", int(start) if 0 <= start * scale <= counts[0] - total:
            routes = routes[start * scale :][:total]
        case "insert", int(start) if 0 <= start * scale <= total - len(second):
            routes[start * scale : start * scale + len(second)] = second
        case "splice", int(start) if -total <= start < total:
            routes = (routes + second)[start % total :][:total]
        case "left", int(start) if 0 <= start < total:
            routes = (routes + second)[start:][:total]
        case "right", int(start) if 0 <= start <= total:
            routes = (routes + second)[total - start :][:total]
        case kind, _ if kind.startswith("interleave") and len(set(counts)) == 1:
            routes = [Route(at, lane) for lane in range(counts[0]) for at in range(len(counts))]
        case kind, _ if kind.startswith("deinterleave"):
            ways = int(kind[-1])
            routes = [each for way in range(ways) for each in routes[way::ways]]
        case _:
            raise UnmodelledError
    require(len(routes) == total)
    return b.route(routes)


def _counting(b: Builder, call: Call, numbers: range) -> Lanes:
    of = call.type.scalar
    if not isinstance(of, IntType) or numbers[-1] >> of.bits:
        raise UnmodelledError
    return tuple(b.constant(of, each) for each in numbers)


def _vscale(b: Builder, call: Call, _: str) -> Lanes:
    if b.graph.vscale is None:
        raise UnmodelledError
    return _counting(b, call, range(b.graph.vscale, b.graph.vscale + 1))


def _step_vector(b: Builder, call: Call, _: str) -> Lanes:
    return _counting(b, call, range(len(b.split_shape(call.type))))


def _active_lanes(b: Builder, call: Call, _: str) -> Lanes:
    """The sum of the base and the lane's number does not wrap."""
    shape, of = b.split_shape(call.type), call.operands[0].type
    require(isinstance(of, IntType) and shape[0] == I1)
    wide = IntType((b.layout.size_in_bits(of) or 0) + _LANE_NUMBER_BITS)
    base, count = (b.apply(ZExt, wide, b.split(each)) for each in call.operands)
    lanes = []
    for lane in range(len(shape)):
        index = b.apply(Add, wide, (base, b.constant(wide, lane)), lane) if lane else base
        lanes.append(b.apply(ICmp, I1, (index, count), lane, detail="ult"))
    return tuple(lanes)


def _vector_length(b: Builder, call: Call, _: str) -> Lanes:
    count, factor, is_scalable = call.operands
    most = (factor.as_unsigned() or 0) * ((b.graph.vscale or 0) if is_scalable.as_unsigned() else 1)
    if not 0 < most < 1 << _LANE_NUMBER_BITS or is_scalable.as_unsigned() is None:
        raise UnmodelledError
    return (b.add(Kind.VECTOR_LENGTH, call.type, b.split(count), None, most),)


def _first_active(b: Builder, call: Call, _: str) -> Lanes:
    lanes, is_zero_poison = b.split(call.operands[0]), call.operands[1].as_unsigned()
    if lanes[0].type != I1 or is_zero_poison is None:
        raise UnmodelledError
    *numbers, found = _counting(b, call, range(len(lanes) + 1))
    if is_zero_poison:
        found = b.add(Kind.POISON, call.type, (), None, "no lane is active")
    for bit, number in zip(lanes[::-1], numbers[::-1], strict=True):
        found = b.add(Kind.SELECT, call.type, (bit, number, found))
    return (found,)


def _last_active(b: Builder, call: Call, _: str) -> Lanes:
    lanes, mask, (found,) = map(b.split, call.operands)
    for bit, lane in zip(mask, lanes, strict=True):
        found = b.add(Kind.SELECT, call.type, (bit, lane, found))
    return (found,)


EXPANDERS: dict[str, Expander] = {
    **{
        f"llvm.vector.{kind}": _rearranged
        for kind in ("reverse", "extract", "insert", "splice", "splice.left", "splice.right")
    },
    **{f"llvm.vector.{way}interleave{n}": _rearranged for way in ("", "de") for n in range(2, 9)},
    "llvm.vscale": _vscale,
    "llvm.stepvector": _step_vector,
    "llvm.get.active.lane.mask": _active_lanes,
    "llvm.experimental.get.vector.length": _vector_length,
    "llvm.experimental.cttz.elts": _first_active,
    "llvm.experimental.vector.extract.last.active": _last_active,
}
