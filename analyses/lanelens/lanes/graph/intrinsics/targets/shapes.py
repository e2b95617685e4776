"""Combinators that say which lanes of the operands meet in a lane of the result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lanelens.ir.types import I1, IntType
from lanelens.lanes.graph.intrinsics.lane import (
    Lane,
    Vector,
    expect,
    folded,
    groups,
    pick,
    regrouped,
    select,
)
from lanelens.lanes.graph.intrinsics.site import Expansion, Site
from lanelens.semantics.operations import Operation

Formula = Callable[..., Lane]
Step = Formula | type[Operation]
"""What one lane computes."""

BLOCK_BITS = 128
"""Most x86 instructions treat each such block on its own."""


def _formula(step: Step, *fixed: Any) -> Formula:
    if isinstance(step, type):
        kind = step
        return lambda first, *others: first.apply(kind, *others)
    return partial(step, *fixed)


def blocks(lanes: Vector) -> list[Vector]:
    return groups(lanes, min(len(lanes), BLOCK_BITS // lanes[0].bits))


def each(step: Step, *fixed: Any) -> Expansion:
    """Lane by lane, as far as the operands and the result reach. A scalar serves every lane."""
    formula = _formula(step, *fixed)

    def expansion(site: Site, *operands: Vector) -> Vector:
        count = min([site.count, *(len(lanes) for lanes in operands if len(lanes) > 1)])
        columns = [lanes if len(lanes) > 1 else [*lanes] * count for lanes in operands]
        return [formula(*[column[lane] for column in columns]) for lane in range(count)]

    return expansion


def converted(formula: Formula, *fixed: Any) -> Expansion:
    """Like `each`, for a formula that takes the type of its result before its operands."""
    return lambda site, *operands: each(formula, *fixed, site.of)(site, *operands)


def alternating(even: Expansion, odd: Expansion) -> Expansion:
    def expansion(site: Site, *operands: Vector) -> Vector:
        both = zip(even(site, *operands), odd(site, *operands), strict=True)
        return [pair[lane % 2] for lane, pair in enumerate(both)]

    return expansion


def lowest(inner: Expansion) -> Expansion:
    """A scalar instruction on vectors: the other lanes are those of the first operand."""
    return lambda site, first, *rest: [*inner(replace(site, count=1), first, *rest), *first[1:]]


def of_second(inner: Expansion) -> Expansion:
    return lambda site, _, *rest: inner(site, *rest)


def by_lane(inner: Expansion) -> Expansion:
    """The last operand picks the one lane of the operand before it that is used."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        *others, lanes, [index] = operands
        expect(index.immediate < len(lanes))
        return inner(site, *others, [lanes[index.immediate]])

    return expansion


def mask_bits(mask: Vector) -> Vector:
    """Of an integer, a vector of `i1`, or a vector whose sign bits count."""
    if len(mask) == 1:
        return regrouped(mask, 1)
    return mask if mask[0].type == I1 else [lane.sign_bit for lane in mask]


def blended(mask: Vector, lanes: Vector, kept: Vector) -> Vector:
    return [select(*row) for row in zip(mask_bits(mask), lanes, kept, strict=False)]


def masked(inner: Expansion, at: int) -> Expansion:
    """Operand `at` has the lanes to keep where the mask, which follows it, is clear."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        lanes = inner(site, *operands[:at], *operands[at + 2 :])
        return blended(operands[at + 1], lanes, operands[at])

    return expansion


def merging(inner: Expansion, at: int, *, zeroes: bool = False) -> Expansion:
    """Operand `at` is a mask. Where it is clear, the first operand is kept, or else zero."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        lanes = inner(site, *operands[:at], *operands[at + 1 :])
        return blended(operands[at], lanes, [site.zero] * len(lanes) if zeroes else operands[0])

    return expansion


def as_lanes(inner: Expansion, bits: int, result: int = 0) -> Expansion:
    """For MMX types: `<1 x i64>` stands for lanes of `bits`, and of `result` in the result."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        width = result or bits
        split = [regrouped(e, bits) if e[0].type == IntType(64) else e for e in operands]
        if site.of != IntType(64):
            return inner(site, *split)
        return regrouped(inner(replace(site, of=IntType(width), count=64 // width), *split), 64)

    return expansion


def side_by_side(a: Vector, b: Vector) -> Vector:
    """A block of the first, a block of the second, and so on."""
    pairs = zip(blocks(a), blocks(b), strict=True)
    return [lane for pair in pairs for block in pair for lane in block]


def packed(inner: Expansion) -> Expansion:
    return lambda site, a, b: inner(site, side_by_side(a, b))


def pairwise(step: Step) -> Expansion:
    """Of neighbours, in the first operand and then in the second, a block at a time."""
    formula = _formula(step)
    return lambda _, a, b: [formula(*pair) for pair in groups(side_by_side(a, b), 2)]


def halving(step: Step, lanes: Vector) -> Lane:
    """Neighbours meet first, then neighbouring pairs, and so on."""
    formula = _formula(step)
    while len(lanes) > 1:
        lanes = [formula(*pair) for pair in groups(lanes, 2)]
    return lanes[0]


def across_floats(step: Step) -> Expansion:
    return lambda _, lanes: [halving(step, lanes)]


def across(kind: type[Operation]) -> Expansion:
    """In the lanes' own width. The instruction clears the bits above, even for a signed result."""
    return lambda site, lanes: [folded(kind, lanes).resized(site.zero.bits)]


def looked_up(site: Site, tables: Sequence[Vector], indices: Vector, kept: Vector = ()) -> Vector:
    """Past the end of the tables, a lane is zero or is kept."""
    table = [lane for lanes in tables for lane in lanes]
    return [
        select(
            index.compared("ult", len(table)), pick(index, table), kept[n] if kept else site.zero
        )
        for n, index in enumerate(indices)
    ]


def table_lookup(site: Site, *operands: Vector) -> Vector:
    return looked_up(site, operands[:-1], operands[-1])


def table_extension(site: Site, kept: Vector, *operands: Vector) -> Vector:
    return looked_up(site, operands[:-1], operands[-1], kept)


def permute(_: Site, first: Vector, indices: Vector, second: Vector = ()) -> Vector:
    table = [*first, *second]
    return [pick(index & len(table) - 1, table) for index in indices]


def nothing(_: Site) -> Vector:
    return ()


def lowest_of_second(inner: Expansion) -> Expansion:
    """Like `lowest`, but the other lanes are those of the second operand."""
    return lambda site, a, b, *rest: [*inner(replace(site, count=1), a, b, *rest), *b[1:]]
