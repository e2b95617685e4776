"""Masked moves, gathers and scatters of x86, and the structured loads and stores of NEON."""

from dataclasses import replace

from lanelens.ir.types import IntType, PointerType
from lanelens.lanes.graph.intrinsics.lane import Lane, Vector, expect
from lanelens.lanes.graph.intrinsics.site import Expansion, Site
from lanelens.lanes.graph.intrinsics.targets.integers import Narrowing
from lanelens.lanes.graph.intrinsics.targets.shapes import converted, mask_bits


def masked_load(site: Site, pointer: Vector, mask: Vector) -> Vector:
    return [site.load(pointer[0], n, site.zero, n, bit) for n, bit in enumerate(mask_bits(mask))]


def masked_store(site: Site, pointer: Vector, mask: Vector, values: Vector) -> Vector:
    for n, (value, bit) in enumerate(zip(values, mask_bits(mask), strict=False)):
        site.store(pointer[0], n, value, n, bit)
    return ()


def masked_byte_store(site: Site, values: Vector, mask: Vector, pointer: Vector) -> Vector:
    return masked_store(site, pointer, mask, values)


def narrowing_store(narrow: Narrowing, bits: int) -> Expansion:
    def expansion(site: Site, pointer: Vector, values: Vector, mask: Vector) -> Vector:
        lanes = converted(narrow)(replace(site, of=IntType(bits), count=len(values)), values)
        return masked_store(site, pointer, mask, lanes)

    return expansion


def _element(site: Site, base: Vector, index: Lane, scale: Vector) -> Lane:
    # With a null base the indices are addresses, and no `getelementptr` may be used so.
    expect(base[0].known is None and scale[0].known in (1, 2, 4, 8))
    return site.address(base[0], index, scale[0].immediate)


def gather(
    site: Site, kept: Vector, base: Vector, indices: Vector, mask: Vector, scale: Vector
) -> Vector:
    rows = enumerate(zip(kept, indices, mask_bits(mask), strict=False))
    return [
        old if bit.known == 0 else site.load(_element(site, base, index, scale), 0, old, n, bit)
        for n, (old, index, bit) in rows
    ]


def scatter(
    site: Site, base: Vector, mask: Vector, indices: Vector, values: Vector, scale: Vector
) -> Vector:
    for n, (value, index, bit) in enumerate(zip(values, indices, mask_bits(mask), strict=False)):
        if bit.known != 0:
            site.store(_element(site, base, index, scale), 0, value, n, bit)
    return ()


def _parts(operands: tuple[Vector, ...], ways: int) -> tuple[Lane, list[Vector], int, int]:
    """The pointer, the registers, the lane and the alignment.

    32-bit NEON has its pointer first, and mostly ends with an alignment. AArch64 has it last.
    """
    is_first = isinstance(operands[0][0].type, PointerType) and len(operands[0]) == 1
    [pointer], rest = (operands[0], operands[1:]) if is_first else (operands[-1], operands[:-1])
    numbers = [each[0].immediate for each in rest[ways:]]
    align = max(1, numbers[-1]) if is_first and numbers else 1
    expect(align & align - 1 == 0)
    return pointer, list(rest[:ways]), numbers[0] if numbers else 0, align


def load(ways: int, layout: str = "") -> Expansion:
    """Registers in a row, `interleaved`, or with one element `replicated` in each."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        (pointer, _, _, align), length = _parts(operands, 0), site.count // ways
        if layout == "replicated":
            firsts = [
                site.load(pointer, n, site.zero, n * length, align=align) for n in range(ways)
            ]
            return [each for each in firsts for _ in range(length)]
        places = [n % length * ways + n // length if layout else n for n in range(site.count)]
        return [site.load(pointer, at, site.zero, n, align=align) for n, at in enumerate(places)]

    return expansion


def load_lane(ways: int) -> Expansion:
    def expansion(site: Site, *operands: Vector) -> Vector:
        pointer, registers, lane, align = _parts(operands, ways)
        lanes, length = [each for register in registers for each in register], len(registers[0])
        expect(lane < length)
        for way in range(ways):
            at = way * length + lane
            lanes[at] = site.load(pointer, way, site.zero, at, align=align)
        return lanes

    return expansion


def store(ways: int, layout: str = "") -> Expansion:
    """Registers in a row, `interleaved`, or one `lane` of each."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        pointer, registers, lane, align = _parts(operands, ways)
        rows = list(zip(*registers, strict=True)) if layout else registers
        if layout == "lane":
            expect(lane < len(rows))
            rows = rows[lane : lane + 1]
        for at, value in enumerate(each for row in rows for each in row):
            site.store(pointer, at, value, at, align=align)
        return ()

    return expansion
