"""Loads and stores, a lane at a time."""

from collections.abc import Sequence

from lanelens.ir.instructions import MemoryAccess
from lanelens.ir.types import VOID, ArrayType, IntType, PointerType, Type, VectorType
from lanelens.lanes.graph.builder import (
    Builder,
    UnmodelledError,
    address_of,
    is_lane_type,
    members,
    require,
)
from lanelens.lanes.graph.nodes import Access, Address, Kind, Lanes, Node
from lanelens.semantics.promises import of_metadata


def access(
    b: Builder, pointer: Node, of: Type, place: Access, lane: int | None, *rest: Node, op: Kind
) -> Node:
    require(isinstance(pointer.type, PointerType))
    node = b.add(op, of, (pointer, *rest), lane, place)
    base, indices, offset = address_of(pointer)
    node.address = Address(base, indices, offset + place.offset)
    return node


def expand(b: Builder, instruction: MemoryAccess) -> Lanes:
    if instruction.flags:  # Volatile and atomic accesses keep their number, size and order.
        raise UnmodelledError
    is_store = instruction.opcode == "store"
    of = instruction.operands[0].type if is_store else instruction.type
    shape = b.split_shape(of)
    require(isinstance(instruction.pointer.type, PointerType))
    [pointer] = b.split(instruction.pointer)
    least = VectorType(of.count, of.element) if isinstance(of, VectorType) else of
    align = instruction.align or b.layout.abi_align(least) or 1
    require(align & (align - 1) == 0)
    of = b.fixed(of)
    whole = _packed(b, of)
    places = _places(b, whole or of, align)
    numbers = b.numbering(whole or of)
    if is_store:
        values = b.operand(instruction.operands[0])
        values = b.regroup(values, whole) if whole else values
        for value, place, lane in zip(values, places, numbers, strict=True):
            access(b, pointer, VOID, place, lane, value, op=Kind.STORE)
        return ()
    lanes = tuple(
        access(b, pointer, each, place, lane, op=Kind.LOAD)
        for each, place, lane in zip((whole,) if whole else shape, places, numbers, strict=True)
    )
    lanes = b.regroup(lanes, of) if whole else lanes
    if instruction.metadata and (promises := of_metadata(b.fn.scope, instruction)):
        for node in lanes:
            node.promises = promises
    return lanes


def _packed(b: Builder, of: Type) -> IntType | None:
    """The integer in which a vector lies in memory, if its lanes are not whole bytes."""
    if isinstance(of, VectorType) and (bits := b.layout.size_in_bits(of.element) or 0) % 8:
        return IntType(bits * of.count)
    return None


def _places(b: Builder, of: Type, align: int) -> Sequence[Access]:
    layout = b.layout
    if is_lane_type(of):
        return (Access(0, layout.store_size(of) or 0, align),)
    if isinstance(of, VectorType):
        size = layout.store_size(of.element) or 0
        return [Access(lane * size, size, align) for lane in range(of.count)]
    places, pending = [], [(of, 0)]
    while pending:
        each, start = pending.pop()
        if is_lane_type(each):
            places.append(Access(start, layout.store_size(each) or 0, align))
            continue
        inner = members(each) or ()
        offsets: Sequence[int] = layout.field_offsets(each) or ()
        if isinstance(each, ArrayType | VectorType):
            size_of = layout.alloc_size if isinstance(each, ArrayType) else layout.store_size
            offsets = [index * (size_of(each.element) or 0) for index in range(len(inner))]
        if _packed(b, each) or len(offsets) != len(inner):
            raise UnmodelledError
        pending += reversed([(m, start + at) for m, at in zip(inner, offsets, strict=True)])
    if sum(place.size for place in places) != layout.store_size(of):
        raise UnmodelledError  # Padding is read and written too.
    return places
