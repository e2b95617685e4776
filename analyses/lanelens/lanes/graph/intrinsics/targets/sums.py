"""Sums over groups of lanes: dot products, sums of differences, and complex arithmetic."""

from lanelens.ir.types import IntType, Type
from lanelens.lanes.graph.intrinsics.lane import Lane, Vector, expect, folded, groups, regrouped
from lanelens.lanes.graph.intrinsics.site import Expansion, Site
from lanelens.lanes.graph.intrinsics.targets.floats import widened
from lanelens.lanes.graph.intrinsics.targets.integers import (
    SIGNED,
    UNSIGNED,
    distance,
    signed_to_signed,
    unsigned_to_unsigned,
)
from lanelens.lanes.graph.intrinsics.targets.shapes import blocks, halving
from lanelens.semantics.float_intrinsics import Fma
from lanelens.semantics.floats import FAdd, FMul, FNeg
from lanelens.semantics.integers import Add
from lanelens.semantics.operations import Operation


def _shares(site: Site, lanes: Vector) -> list[Vector]:
    """The lanes that go into each lane of the result."""
    return groups(lanes, len(lanes) // site.count)


def _products(signs: str, bits: int, a: Vector, b: Vector) -> Vector:
    """`signs` has `s` or `u` for each factor."""
    first, second = (each == "s" for each in signs)
    return [x.resized(bits, first) * y.resized(bits, second) for x, y in zip(a, b, strict=True)]


def _accumulated(totals: Vector, shares: list[Vector]) -> Vector:
    expect(len(totals) == len(shares))
    return [total + folded(Add, share) for total, share in zip(totals, shares, strict=True)]


def long_sums(is_signed: bool) -> Expansion:
    """Of neighbours, or of all lanes. They are added to the first operand if there are two."""

    def expansion(site: Site, *operands: Vector) -> Vector:
        expect(site.zero.bits >= 2 * operands[-1][0].bits)
        shares = _shares(site, [each.resized(site.zero.bits, is_signed) for each in operands[-1]])
        return _accumulated(operands[0] if operands[1:] else [site.zero] * site.count, shares)

    return expansion


def signed_long_total(site: Site, lanes: Vector) -> Vector:
    """The instruction clears the bits above twice the lanes' width."""
    return [folded(Add, [each.doubled(SIGNED) for each in lanes]).resized(site.zero.bits)]


def multiply_add(signs: str, kind: type[Operation]) -> Expansion:
    def expansion(site: Site, a: Vector, b: Vector) -> Vector:
        return [x.apply(kind, y) for x, y in groups(_products(signs, site.zero.bits, a, b), 2)]

    return expansion


def dot_product(signs: str, bits: int, *, saturates: bool = False) -> Expansion:
    """Of factors of `bits`, which LLVM 21 still passed as vectors of `i32`."""

    def expansion(site: Site, totals: Vector, a: Vector, b: Vector) -> Vector:
        a, b = regrouped(a, bits), regrouped(b, bits)
        expect(site.of == IntType(32) and len(a) == len(b) == site.count * 32 // bits)
        if not saturates:
            return _accumulated(totals, _shares(site, _products(signs, 32, a, b)))
        narrow = unsigned_to_unsigned if signs == "uu" else signed_to_signed
        totals = [each.doubled(signs != "uu") for each in totals]
        exact = _accumulated(totals, _shares(site, _products(signs, 64, a, b)))
        return [narrow(site.of, each) for each in exact]

    return expansion


def matrix_product(signs: str) -> Expansion:
    """Adds a 2×8 matrix times the transpose of another."""

    def expansion(site: Site, totals: Vector, a: Vector, b: Vector) -> Vector:
        expect(len(a) == 16)
        pairs = [(row, column) for row in groups(a, 8) for column in groups(b, 8)]
        return _accumulated(totals, [_products(signs, site.zero.bits, *each) for each in pairs])

    return expansion


def _differences(of: Type, a: Vector, b: Vector) -> Lane:
    return folded(Add, [distance(UNSIGNED, of, x, y) for x, y in zip(a, b, strict=True)])


def sums_of_differences(site: Site, a: Vector, b: Vector) -> Vector:
    return [_differences(site.of, *e) for e in zip(groups(a, 8), groups(b, 8), strict=True)]


def sliding_differences(site: Site, a: Vector, b: Vector, control: Vector) -> Vector:
    lanes = []
    for block, (x, y) in enumerate(zip(blocks(a), blocks(b), strict=True)):
        said = control[0].immediate >> 3 * block
        window, fixed = x[said & 4 :], groups(y, 4)[said & 3]
        lanes += [_differences(site.of, window[at : at + 4], fixed) for at in range(8)]
    return lanes


def double_block_differences(site: Site, a: Vector, b: Vector, control: Vector) -> Vector:
    chosen = [control[0].immediate >> 2 * at & 3 for at in range(4)]
    shuffled = [lane for block in blocks(b) for at in chosen for lane in groups(block, 4)[at]]
    return [
        _differences(site.of, groups(x, 4)[at // 2], y[at : at + 4])
        for x, y in zip(groups(a, 8), groups(shuffled, 8), strict=True)
        for at in range(4)
    ]


def float_dot_product(site: Site, a: Vector, b: Vector, control: Vector) -> Vector:
    said, lanes = control[0].immediate, []
    for x, y in zip(blocks(a), blocks(b), strict=True):
        numbers = range(len(x))
        products = [x[n].apply(FMul, y[n]) if said >> 4 + n & 1 else site.zero for n in numbers]
        total = halving(FAdd, products)
        lanes += [total if said >> n & 1 else site.zero for n in numbers]
    return lanes


def long_fused(part: str, sign: int = 1) -> Expansion:
    """`part` says which half of the factors' lanes is used."""

    def expansion(site: Site, totals: Vector, a: Vector, b: Vector) -> Vector:
        expect(len(a) == 2 * site.count)
        ends = {"low": (site.count,), "high": (site.count, None), "even": (0, None, 2)}
        used = slice(*ends.get(part, (1, None, 2)))
        a = a if sign > 0 else [each.apply(FNeg) for each in a]
        rows = zip(a[used], b[used], totals, strict=True)
        return [widened(site.of, x).apply(Fma, widened(site.of, y), total) for x, y, total in rows]

    return expansion


def _rotated(numbers: Vector, degrees: int) -> Vector:
    lanes: list[Lane] = []
    for real, imaginary in groups(numbers, 2):
        circle = (real, imaginary.apply(FNeg), real.apply(FNeg), imaginary)
        lanes += circle[degrees // 90], circle[degrees // 90 - 1]
    return lanes


def complex_sum(degrees: int) -> Expansion:
    return lambda _, a, b: [x.apply(FAdd, y) for x, y in zip(a, _rotated(b, degrees), strict=True)]


def complex_accumulation(degrees: int) -> Expansion:
    def expansion(_: Site, totals: Vector, a: Vector, b: Vector) -> Vector:
        part, rows = degrees // 90 % 2, enumerate(zip(_rotated(b, degrees), totals, strict=True))
        return [a[n - n % 2 + part].apply(Fma, y, total) for n, (y, total) in rows]

    return expansion
