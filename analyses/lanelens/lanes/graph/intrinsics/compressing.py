"""Intrinsics that close up the active lanes, or spread consecutive elements over them."""

from itertools import accumulate
from operator import add

from lanelens.ir.instructions import Call
from lanelens.ir.types import I1, I32
from lanelens.lanes.graph.builder import Builder, require
from lanelens.lanes.graph.intrinsics.elementwise import Expander
from lanelens.lanes.graph.intrinsics.lane import Lane, Vector, constant, expect, pick, select
from lanelens.lanes.graph.intrinsics.site import Site, expanded
from lanelens.lanes.graph.nodes import Lanes

_MAX_COMPRESSED = 128


def _ranks(mask: Vector) -> Vector:
    """How many lanes before each are active."""
    require(mask[0].type == I1)
    return list(accumulate((bit.resized(32) for bit in mask[:-1]), add, initial=constant(I32, 0)))


def compress(_: Site, lanes: Vector, kept: Vector, mask: Vector) -> Vector:
    expect(len(lanes) <= _MAX_COMPRESSED)
    result, rows = list(kept), list(enumerate(zip(lanes, mask, _ranks(mask), strict=True)))
    for source, (lane, bit, rank) in reversed(rows):
        for at in range(source + 1):
            result[at] = select(select(bit, rank.compared("eq", at), 0), lane, result[at])
    return result


def expand(_: Site, lanes: Vector, kept: Vector, mask: Vector) -> Vector:
    rows = enumerate(zip(mask, _ranks(mask), kept, strict=True))
    return [select(bit, pick(rank, lanes[: n + 1]), old) for n, (bit, rank, old) in rows]


def _place(site: Site, pointer: Lane, rank: Lane, value: Lane, at: int) -> tuple[Lane, int, int]:
    """A pointer, how many elements past it, and its alignment. `at` is its operand."""
    align = site.call.operands[at].attributes.integer("align") or 1
    if rank.known is not None:
        return pointer, rank.known, align
    size = site.b.layout.store_size(value.type) or 1
    return site.address(pointer, rank, size), 0, min(align, size & -size)


def _expanding_load(site: Site, pointer: Vector, mask: Vector, kept: Vector) -> Vector:
    lanes = list(kept)
    for n, (bit, rank) in enumerate(zip(mask, _ranks(mask), strict=True)):
        base, at, align = _place(site, pointer[0], rank, kept[n], 0)
        lanes[n] = site.load(base, at, kept[n], n, bit, align)
    return lanes


def _compressing_store(site: Site, values: Vector, pointer: Vector, mask: Vector) -> Vector:
    for n, (bit, rank) in enumerate(zip(mask, _ranks(mask), strict=True)):
        base, at, align = _place(site, pointer[0], rank, values[n], 1)
        site.store(base, at, values[n], n, bit, align)
    return ()


def _memory(b: Builder, call: Call, name: str) -> Lanes:
    return expanded(b, call, _expanding_load if name.endswith("load") else _compressing_store)


def _compress(b: Builder, call: Call, _: str) -> Lanes:
    return expanded(b, call, lambda site, lanes, mask, kept: compress(site, lanes, kept, mask))


EXPANDERS: dict[str, Expander] = {
    **dict.fromkeys(["llvm.masked.expandload", "llvm.masked.compressstore"], _memory),
    "llvm.experimental.vector.compress": _compress,
}
