"""The x86 instructions that shuffle, test or gather bits in a way of their own."""

from dataclasses import replace

from lanelens.lanes.graph.intrinsics.lane import (
    Lane,
    Vector,
    concat,
    folded,
    groups,
    pick,
    regrouped,
    select,
)
from lanelens.lanes.graph.intrinsics.site import Expansion, Site
from lanelens.lanes.graph.intrinsics.targets.integers import (
    field_inverse,
    long_carryless_product,
    parity,
)
from lanelens.lanes.graph.intrinsics.targets.shapes import blended, blocks, mask_bits
from lanelens.semantics.integer_intrinsics import FShr, UMin
from lanelens.semantics.integers import Or


def _with_blocks(data: Vector, controls: Vector, size: int = 0) -> list[tuple[Vector, Lane]]:
    """Each control, with the block of the data that lies at its place."""
    parts = groups(data, size) if size else blocks(data)
    return [(parts[n // len(parts[0])], control) for n, control in enumerate(controls)]


def shuffle_bytes(site: Site, data: Vector, controls: Vector) -> Vector:
    return [
        select(control.sign_bit, site.zero, pick(control & len(block) - 1, block))
        for block, control in _with_blocks(data, controls)
    ]


def permute_in_blocks(_: Site, data: Vector, controls: Vector) -> Vector:
    """For `double` the selector is bit 1."""
    return [
        pick(control >> int(len(block) == 2) & len(block) - 1, block)
        for block, control in _with_blocks(data, controls)
    ]


def shuffle_words(_: Site, data: Vector, control: Vector) -> Vector:
    return [data[control[0].immediate >> 2 * lane & 3] for lane in range(4)]


def insert_float(site: Site, a: Vector, b: Vector, control: Vector) -> Vector:
    said, lanes = control[0].immediate, list(a)
    lanes[said >> 4 & 3] = b[said >> 6]
    return [site.zero if said >> n & 1 else lane for n, lane in enumerate(lanes)]


def blend(_: Site, a: Vector, b: Vector, mask: Vector) -> Vector:
    return blended(mask, b, a)


def by_low_count(inner: Expansion) -> Expansion:
    """One count serves every lane: the low 64 bits of the second operand."""
    return lambda site, lanes, counts: inner(site, lanes, regrouped(counts, 64)[:1])


def swapped_halves(inner: Expansion) -> Expansion:
    """On the lanes of the second operand, and then on those of the first."""
    return lambda site, a, b: inner(site, [*b, *a])


def two_lowest(inner: Expansion) -> Expansion:
    return lambda site, kept, lanes: [*inner(site, lanes), *kept[2:]]


def sign_mask(site: Site, lanes: Vector) -> Vector:
    return [concat(mask_bits(lanes)).resized(site.zero.bits)]


def as_mask(inner: Expansion, at: int) -> Expansion:
    """One bit, under the lowest bit of the mask at operand `at`, as an integer."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        [bit] = inner(replace(site, count=1), *operands[:at], *operands[at + 1 :])
        return [select(mask_bits(operands[at])[0], bit, 0).resized(site.zero.bits)]

    return expansion


def tested(flags: str, *, signs: bool = False) -> Expansion:
    """`z`: no bit is set in both. `c`: the first has every bit of the second. `nzc`: neither."""

    def expansion(site: Site, a: Vector, b: Vector) -> Vector:
        pairs = list(zip(*map(mask_bits, (a, b)) if signs else (a, b), strict=True))
        zero = folded(Or, [x & y for x, y in pairs]).compared("eq", 0)
        carry = folded(Or, [~x & y for x, y in pairs]).compared("eq", 0)
        return [{"z": zero, "c": carry, "nzc": ~(zero | carry)}[flags].resized(site.zero.bits)]

    return expansion


def mask_sum(_: Site, a: Vector, b: Vector) -> Vector:
    return regrouped([concat(a) + concat(b)], 1)


def least_and_position(site: Site, lanes: Vector) -> Vector:
    least, position = folded(UMin, lanes), site.zero.like(len(lanes) - 1)
    for at in reversed(range(len(lanes) - 1)):
        position = select(lanes[at].compared("eq", least), position.like(at), position)
    return [least, position]


def conflicts(site: Site, lanes: Vector) -> Vector:
    earlier = [[each.compared("eq", lane) for each in lanes[:n]] for n, lane in enumerate(lanes)]
    return [concat(bits).resized(site.zero.bits) if bits else site.zero for bits in earlier]


def intersection(_: Site, a: Vector, b: Vector) -> Vector:
    rows = [[x.compared("eq", y) for y in b] for x in a]
    return [folded(Or, each) for each in (*rows, *zip(*rows, strict=True))]


def _byte_at(quadword: Vector, control: Lane, step: int = 0) -> Lane:
    return pick((control >> 3) + step & 7, quadword)


def unaligned_bytes(_: Site, controls: Vector, data: Vector) -> Vector:
    lanes = []
    for quadword, control in _with_blocks(data, controls, 8):
        low, high, shift = _byte_at(quadword, control), _byte_at(quadword, control, 1), control & 7
        lanes.append(select(shift.compared("eq", 0), low, high.apply(FShr, low, shift)))
    return lanes


def chosen_bits(_: Site, data: Vector, controls: Vector) -> Vector:
    rows = _with_blocks(data, controls, 8)
    return [(_byte_at(quadword, control) >> (control & 7)).resized(1) for quadword, control in rows]


def carryless_halves(_: Site, a: Vector, b: Vector, control: Vector) -> Vector:
    said, pairs = control[0].immediate, zip(blocks(a), blocks(b), strict=True)
    return regrouped([long_carryless_product(x[said & 1], y[said >> 4 & 1]) for x, y in pairs], 64)


def carryless_bytes(_: Site, a: Vector, b: Vector) -> Vector:
    return regrouped([long_carryless_product(a[0], b[0])], 8)


def affine(_: Site, data: Vector, matrices: Vector, offset: Vector) -> Vector:
    return [
        concat([parity(row & byte) for row in reversed(matrix)]) ^ offset[0]
        for matrix, byte in _with_blocks(matrices, data, 8)
    ]


def affine_of_inverse(site: Site, data: Vector, matrices: Vector, offset: Vector) -> Vector:
    return affine(site, [field_inverse(each) for each in data], matrices, offset)
