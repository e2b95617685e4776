"""Intrinsics under a mask, and the `vp` ones, which also have an explicit vector length."""

from lanelens.ir.instructions import Call
from lanelens.ir.types import I1, I32, VOID, FloatType, IntType, Type, VectorType
from lanelens.ir.values import Operand
from lanelens.lanes.graph.accesses import access
from lanelens.lanes.graph.builder import Builder, IllTypedError, UnmodelledError, require
from lanelens.lanes.graph.intrinsics.elementwise import REDUCTIONS, Expander, reduced
from lanelens.lanes.graph.nodes import Access, Kind, Lanes, Node
from lanelens.semantics.floats import FAdd, FMul
from lanelens.semantics.formats import format_of
from lanelens.semantics.integers import Add, ICmp, Mul, Sub, Xor
from lanelens.semantics.operations import Operation, signed

UPGRADED = frozenset(f"llvm.masked.{kind}" for kind in ("load", "store", "gather", "scatter"))
"""Before LLVM 22 their alignment was an argument; now it is the pointer's attribute."""

_MAX_MOVED = 1 << 14


def _is_false(bit: Node) -> bool:
    return bit.op is Kind.CONSTANT and not bit.detail


def chosen(b: Builder, bit: Node, taken: Node, other: Node, lane: int | None) -> Node:
    if bit.op is Kind.CONSTANT:
        return taken if bit.detail else other
    return b.add(Kind.SELECT, taken.type, (bit, taken, other), lane)


def masked_off(b: Builder, of: Type, lane: int) -> Node:
    return b.add(Kind.POISON, of, (), lane, "the lane is masked off")


def enabled(b: Builder, bits: Lanes, length: Operand) -> Lanes:
    """Whether each lane is below the length and its mask bit is set."""
    [count] = b.split(length)
    require(bits[0].type == I1 and count.type == I32)
    if count.op is Kind.CONSTANT:
        if count.detail > len(bits):
            raise UnmodelledError
        return (*bits[: count.detail], *[b.constant(I1, 0)] * (len(bits) - count.detail))
    fits = b.apply(ICmp, I1, (count, b.constant(I32, len(bits))), detail="ule")
    b.add(Kind.ASSUME, VOID, (fits,))
    lanes = []
    for lane, bit in enumerate(bits):
        is_below = b.apply(ICmp, I1, (b.constant(I32, lane), count), lane, detail="ult")
        is_set = bit.op is Kind.CONSTANT and bit.detail
        lanes.append(is_below if is_set else chosen(b, is_below, bit, b.constant(I1, 0), lane))
    return tuple(lanes)


def _lane_size(b: Builder, vector: Type) -> int:
    require(isinstance(vector, VectorType))
    bits = b.layout.size_in_bits(vector.scalar)
    if not bits or bits % 8:
        raise UnmodelledError
    return bits // 8


def masked_lane(
    b: Builder, row: tuple[Node, Node, Node], place: Access, lane: int, is_store: bool
) -> Node:
    """`row` is the value that is stored or passed through, the pointer and the mask bit."""
    value, pointer, bit = row
    if bit.type != I1 or place.align & (place.align - 1):
        raise IllTypedError
    if _is_false(bit):
        return value
    guard = () if bit.op is Kind.CONSTANT else (bit,)
    if is_store:
        return access(b, pointer, VOID, place, lane, value, *guard, op=Kind.STORE)
    loaded = access(b, pointer, value.type, place, lane, *guard, op=Kind.LOAD)
    return chosen(b, bit, loaded, value, lane)


def _accessed(
    b: Builder, of: Type, values: Lanes, pointer: Operand, bits: Lanes, align: int, is_store: bool
) -> Lanes:
    size = _lane_size(b, of)
    stride = 0 if isinstance(pointer.type, VectorType) else size
    require(len(bits) == len(values))
    rows = zip(values, b.spread(pointer, len(values)), bits, strict=True)
    lanes = [
        masked_lane(b, row, Access(lane * stride, size, align), lane, is_store)
        for lane, row in enumerate(rows)
    ]
    return () if is_store else tuple(lanes)


def _masked(b: Builder, call: Call, name: str) -> Lanes:
    is_store, operands = name.endswith(("store", "scatter")), list(call.operands)
    require(len(operands) in (3, 4))
    stated = operands.pop(1 + is_store).as_unsigned() if len(operands) == 4 else None
    data, pointer, mask = operands if is_store else (operands[2], *operands[:2])
    require(name.endswith(("load", "store")) != isinstance(pointer.type, VectorType))
    values = b.split(data)
    fallback = (b.layout.abi_align(values[0].type) or 1) if stated == 0 else 1
    align = stated or pointer.attributes.integer("align") or fallback
    return _accessed(b, data.type, values, pointer, b.split(mask), align, is_store)


def _data(b: Builder, call: Call, is_store: bool) -> tuple[Type, Lanes]:
    if is_store:
        return call.operands[0].type, b.split(call.operands[0])
    return call.type, tuple(masked_off(b, of, n) for n, of in enumerate(b.split_shape(call.type)))


def _predicated(b: Builder, call: Call, name: str) -> Lanes:
    is_store = name.endswith(("store", "scatter"))
    pointer, mask, length = call.operands[is_store:]
    of, values = _data(b, call, is_store)
    unit = of.scalar
    if isinstance(of, VectorType) and not isinstance(pointer.type, VectorType):
        unit = VectorType(of.count, of.element)
    align = pointer.attributes.integer("align") or b.layout.abi_align(unit) or 1
    return _accessed(b, of, values, pointer, enabled(b, b.split(mask), length), align, is_store)


def _strided(b: Builder, call: Call, name: str) -> Lanes:
    is_store = name.endswith("store")
    pointer, stride, mask, length = call.operands[is_store:]
    of, values = _data(b, call, is_store)
    size, (start,), (step,) = _lane_size(b, of), b.split(pointer), b.split(stride)
    align = pointer.attributes.integer("align") or b.layout.abi_align(of.scalar) or 1
    lanes = []
    for lane, (value, bit) in enumerate(
        zip(values, enabled(b, b.split(mask), length), strict=True)
    ):
        at, offset = start, 0
        if step.op is Kind.CONSTANT and isinstance(step.type, IntType):
            offset = lane * signed(step.detail, step.type.bits)
        elif lane:
            at = b.stepped(start, step, lane)
        place = Access(offset, size, align if at is start else 1)
        lanes.append(masked_lane(b, (value, at, bit), place, lane, is_store))
    return () if is_store else tuple(lanes)


def _histogram(b: Builder, call: Call, _: str) -> Lanes:
    """Lanes that meet at one address take their turns."""
    pointers, (amount,), bits = map(b.split, call.operands)
    of = amount.type
    place = Access(0, _lane_size(b, VectorType(1, of)), 1)
    for lane, (pointer, bit) in enumerate(zip(pointers, bits, strict=True)):
        if not _is_false(bit):
            old = masked_lane(b, (masked_off(b, of, lane), pointer, bit), place, lane, False)
            masked_lane(b, (b.apply(Add, of, (old, amount), lane), pointer, bit), place, lane, True)
    return ()


def _merge(b: Builder, call: Call, _: str) -> Lanes:
    mask, taken, other, pivot = call.operands
    rows = zip(enabled(b, b.split(mask), pivot), b.split(taken), b.split(other), strict=True)
    return tuple(chosen(b, *row, lane) for lane, row in enumerate(rows))


def _neutral(b: Builder, kind: type[Operation], start: Node) -> Node:
    """Where an operation has no neutral number, a second look at the start value is as good."""
    of = start.type
    if not isinstance(of, FloatType):
        return b.constant(of, int(kind is Mul)) if kind in (Add, Xor, Mul) else start
    if (format_ := format_of(of)) is None:
        raise UnmodelledError
    return (
        b.constant(of, format_.encode(1.0 if kind is FMul else -0.0))
        if kind in (FAdd, FMul)
        else start
    )


def _reduction(b: Builder, call: Call, name: str) -> Lanes:
    kind, (start,) = REDUCTIONS[name.rpartition(".")[2]], b.split(call.operands[0])
    neutral = _neutral(b, kind, start)
    rows = zip(
        enabled(b, b.split(call.operands[2]), call.operands[3]),
        b.split(call.operands[1]),
        strict=True,
    )
    lanes = [chosen(b, bit, each, neutral, lane) for lane, (bit, each) in enumerate(rows)]
    return reduced(b, call, kind, (start, *lanes))


def _moved(b: Builder, call: Call, name: str) -> Lanes:
    """`reverse`, and a `splice` that takes lanes from the end of its first operand."""
    first, of, lanes = b.split(call.operands[0]), call.type.scalar, []
    if name.endswith("reverse"):
        mask, end, length = call.operands[1], call.operands[2], call.operands[2]
        back, second = list(range(1, len(first) + 1)), first[:0]
    else:
        mask, end, length = call.operands[3:]
        taken = -(call.operands[2].as_signed() or 0)
        if not 0 < taken <= len(first):
            raise UnmodelledError
        back, second = list(range(taken, 0, -1)), b.split(call.operands[1])
    if len(back) * len(first) > _MAX_MOVED:
        raise UnmodelledError
    for lane, bit in enumerate(enabled(b, b.split(mask), length)):
        if lane < len(back):
            index = b.apply(Sub, I32, (*b.split(end), b.constant(I32, back[lane])), lane)
            value = b.add(Kind.EXTRACT, of, (index, *first), lane)
        else:
            value = second[lane - len(back)]
        lanes.append(chosen(b, bit, value, masked_off(b, of, lane), lane))
    return tuple(lanes)


EXPANDERS: dict[str, Expander] = {
    **dict.fromkeys(UPGRADED, _masked),
    **{f"llvm.vp.{kind}": _predicated for kind in ("load", "store", "gather", "scatter")},
    **{f"llvm.experimental.vp.strided.{kind}": _strided for kind in ("load", "store")},
    **{f"llvm.vp.reduce.{kind}": _reduction for kind in REDUCTIONS},
    **{f"llvm.experimental.vp.{kind}": _moved for kind in ("reverse", "splice")},
    "llvm.experimental.vector.histogram.add": _histogram,
    "llvm.vp.merge": _merge,
}
