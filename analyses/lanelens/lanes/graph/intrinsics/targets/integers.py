"""What one lane of an integer instruction computes, in the form that clang gives the same C."""

from collections.abc import Callable

from lanelens.ir.types import I1, Type
from lanelens.lanes.graph.intrinsics.lane import Lane, computed, concat, constant, expect, select
from lanelens.semantics.integer_intrinsics import (
    Abs,
    ClMul,
    Ctlz,
    CtPop,
    FShl,
    FShr,
    SAddSat,
    SMax,
    SMin,
    SShlSat,
    SSubSat,
    UMin,
    UShlSat,
)
from lanelens.semantics.operations import Operation, signed

SIGNED, UNSIGNED = True, False
CRC32, CRC32C = 0xEDB88320, 0x82F63B78
_INT_BITS = 32

Narrowing = Callable[[Type, Lane], Lane]


def _bits(of: Type) -> int:
    return constant(of, 0).bits


def never_poison(kind: type[Operation], a: Lane) -> Lane:
    """For `abs` and `ctlz`, with their flag false."""
    return computed(kind, a.type, (a.resized(a.bits), constant(I1, 0)), 0)


def absolute(a: Lane) -> Lane:
    return never_poison(Abs, a)


def saturating_negation(a: Lane) -> Lane:
    return a.like(0).apply(SSubSat, a)


def saturating_absolute(a: Lane) -> Lane:
    return a.apply(SMax, saturating_negation(a))


def leading_sign_bits(a: Lane) -> Lane:
    return never_poison(Ctlz, a ^ a.shifted_right(a.bits - 1, SIGNED)) - 1


def with_sign(a: Lane, b: Lane) -> Lane:
    return select(b.compared("slt", 0), -a, select(b.compared("ne", 0), a, 0))


def extended(of: Type, a: Lane) -> Lane:
    return a.resized(_bits(of))


def truncated(of: Type, a: Lane) -> Lane:
    expect(_bits(of) < a.bits)
    return a.resized(_bits(of))


def signed_to_signed(of: Type, a: Lane) -> Lane:
    limit = 1 << _bits(of) - 1
    return truncated(of, a.apply(SMax, -limit).apply(SMin, limit - 1))


def signed_to_unsigned(of: Type, a: Lane) -> Lane:
    return truncated(of, a.apply(SMax, 0).apply(SMin, (1 << _bits(of)) - 1))


def unsigned_to_unsigned(of: Type, a: Lane) -> Lane:
    return truncated(of, a.apply(UMin, (1 << _bits(of)) - 1))


def mixed_saturating_sum(is_signed: bool, a: Lane, b: Lane) -> Lane:
    """`b` has the other signedness."""
    narrow = signed_to_signed if is_signed else signed_to_unsigned
    return narrow(a.type, a.doubled(is_signed) + b.doubled(not is_signed))


def halved_sum(is_signed: bool, a: Lane, b: Lane, carry: int = 0) -> Lane:
    return ((a.doubled(is_signed) + b.doubled(is_signed) + carry) >> 1).resized(a.bits)


def average(is_signed: bool, a: Lane, b: Lane) -> Lane:
    return halved_sum(is_signed, a, b, 1)


def halved_difference(is_signed: bool, a: Lane, b: Lane) -> Lane:
    return ((a.doubled(is_signed) - b.doubled(is_signed)) >> 1).resized(a.bits)


def distance(is_signed: bool, of: Type, a: Lane, b: Lane) -> Lane:
    wide = max(_INT_BITS, 2 * a.bits)
    return absolute(a.resized(wide, is_signed) - b.resized(wide, is_signed)).resized(_bits(of))


def high_half(kind: type[Operation], a: Lane, b: Lane, carry: int = 0) -> Lane:
    return ((a.apply(kind, b) + carry) >> a.bits // 2).resized(a.bits // 2)


def rounded_high_half(kind: type[Operation], a: Lane, b: Lane) -> Lane:
    return high_half(kind, a, b, (1 << a.bits // 2) >> 1)


def long_product(is_signed: bool, a: Lane, b: Lane) -> Lane:
    return a.doubled(is_signed) * b.doubled(is_signed)


def high_product(is_signed: bool, a: Lane, b: Lane) -> Lane:
    return (long_product(is_signed, a, b) >> a.bits).resized(a.bits)


def _as_fraction(product: Lane, rounds: bool) -> Lane:
    """The product of two fixed-point fractions, with the point back in its place."""
    point = product.bits // 2 - 1
    return (product + ((rounds << point) >> 1)).shifted_right(point, SIGNED)


def fraction_product(a: Lane, b: Lane) -> Lane:
    return _as_fraction(long_product(SIGNED, a, b), True).resized(a.bits)


def doubling_high_product(a: Lane, b: Lane, rounds: bool = False) -> Lane:
    return signed_to_signed(a.type, _as_fraction(long_product(SIGNED, a, b), rounds))


def rounded_doubling_high_product(a: Lane, b: Lane) -> Lane:
    return doubling_high_product(a, b, rounds=True)


def doubling_accumulation(sign: int, total: Lane, a: Lane, b: Lane) -> Lane:
    product = long_product(SIGNED, a, b)
    step = _as_fraction(product if sign > 0 else -product, True)
    return signed_to_signed(a.type, total.doubled(SIGNED) + step)


def doubling_long_product(a: Lane, b: Lane) -> Lane:
    product = long_product(SIGNED, a, b)
    return product.apply(SAddSat, product)


def product_52(low: int, total: Lane, a: Lane, b: Lane) -> Lane:
    """Adds the 52 bits from `low` up of the product of two 52-bit numbers."""
    mask = (1 << 52) - 1
    return total + ((long_product(UNSIGNED, a & mask, b & mask) >> low).resized(a.bits) & mask)


def long_carryless_product(a: Lane, b: Lane) -> Lane:
    return a.doubled().apply(ClMul, b.doubled())


def field_product(a: Lane, b: Lane) -> Lane:
    """In GF(2^8), modulo x^8 + x^4 + x^3 + x + 1."""
    product = long_carryless_product(a, b)
    for _ in range(2):
        product = product & 0xFF ^ (product >> 8).apply(ClMul, 0x1B)
    return product.resized(8)


def field_inverse(a: Lane) -> Lane:
    """The power 254."""
    power = inverse = field_product(a, a)
    for _ in range(6):
        power = field_product(power, power)
        inverse = field_product(inverse, power)
    return inverse


def parity(a: Lane) -> Lane:
    return a.apply(CtPop).resized(1)


def crc(polynomial: int, bits: int, state: Lane, data: Lane) -> Lane:
    """Over the low `bits` of the data."""
    value = state.resized(32)
    for low in range(0, bits, 32):
        value ^= (data >> low).resized(min(bits, 32)).resized(32)
        for _ in range(min(bits, 32)):
            value = value >> 1 ^ select(value.resized(1), value.like(polynomial), 0)
    return value.resized(state.bits)


def shift_left(a: Lane, count: Lane) -> Lane:
    """A count of any width and size."""
    return select(count.compared("ult", a.bits), a << count.resized(a.bits), 0)


def shift_right(is_signed: bool, a: Lane, count: Lane) -> Lane:
    if is_signed:
        return a.shifted_right(count.apply(UMin, a.bits - 1).resized(a.bits), SIGNED)
    return select(count.compared("ult", a.bits), a >> count.resized(a.bits), 0)


def rounding_shift_right(is_signed: bool, a: Lane, count: Lane) -> Lane:
    """By at least 1."""
    if count.known is not None and 0 < count.known <= a.bits:
        total = a.doubled(is_signed) + (1 << count.known - 1)
        return total.shifted_right(count.known, is_signed).resized(a.bits)
    nearly = shift_right(is_signed, a, count - 1)
    return nearly.shifted_right(1, is_signed) + (nearly & 1)


def saturating_shift_left(is_signed: bool, a: Lane, count: Lane) -> Lane:
    if is_signed:
        return a.apply(SShlSat, count.apply(UMin, a.bits - 1))
    beyond = a.compared("ne", 0).resized(a.bits, SIGNED)
    return select(count.compared("ult", a.bits), a.apply(UShlSat, count), beyond)


def shift_left_to_unsigned(a: Lane, count: Lane) -> Lane:
    expect(count.immediate < a.bits)
    return a.apply(SMax, 0).apply(UShlSat, count)


def shift_either_way(is_signed: bool, kind: str, a: Lane, control: Lane) -> Lane:
    """The low byte is a count to the left. `kind` has NEON's `q` to saturate and `r` to round."""
    count = control.resized(8).resized(a.bits, SIGNED)
    left = saturating_shift_left(is_signed, a, count) if "q" in kind else shift_left(a, count)
    right = (rounding_shift_right if "r" in kind else shift_right)(is_signed, a, -count)
    return select(count.compared("slt", 0), right, left)


def narrowing_shift(narrow: Narrowing, kind: str, of: Type, a: Lane, count: Lane) -> Lane:
    """`kind` has `r` to round. 32-bit NEON writes the count as a negative number."""
    amount = abs(signed(count.immediate, count.bits))
    expect(0 < amount <= _bits(of))
    is_signed = narrow in (signed_to_signed, signed_to_unsigned)
    shift = rounding_shift_right if "r" in kind else shift_right
    return narrow(of, shift(is_signed, a, a.like(amount)))


def shift_and_insert(direction: int, kept: Lane, a: Lane, count: Lane) -> Lane:
    """To the left if the count times `direction` is positive."""
    amount, ones = direction * signed(count.immediate, count.bits), (1 << a.bits) - 1
    expect(-a.bits <= amount < a.bits and (amount or direction > 0))
    if amount >= 0:
        return kept & ~(ones << amount) | a << amount
    return kept if amount == -a.bits else kept & ~(ones >> -amount) | a >> -amount


def bitwise_select(mask: Lane, a: Lane, b: Lane) -> Lane:
    return mask & a | ~mask & b


def truth_table(table: int, *inputs: Lane) -> Lane:
    """The first input is the highest bit of the index. One that does not matter is not read."""
    first, *rest = inputs
    half = 1 << len(rest)
    ones = (1 << half) - 1
    low, high = table & ones, table >> half & ones
    if_clear, if_set = (
        truth_table(each, *rest) if rest else first.like(-each) for each in (low, high)
    )
    if low == high:
        return if_clear
    if low ^ high == ones:
        return first ^ if_clear
    if low in (0, ones):
        return ~first | if_set if low else first & if_set
    if high in (0, ones):
        return first | if_clear if high else ~first & if_clear
    return bitwise_select(first, if_set, if_clear)


def ternary_logic(a: Lane, b: Lane, c: Lane, table: Lane) -> Lane:
    return truth_table(table.immediate, a, b, c)


def xor_and_rotate(a: Lane, b: Lane, count: Lane) -> Lane:
    both = a ^ b
    return both.apply(FShr, both, count.immediate)


def rotate_and_xor(a: Lane, b: Lane) -> Lane:
    return a ^ b.apply(FShl, b, 1)


def low_bits(a: Lane, count: Lane) -> Lane:
    return a & ~shift_left(a.like(-1), count & 0xFF)


def bit_field(a: Lane, control: Lane) -> Lane:
    return low_bits(shift_right(UNSIGNED, a, control & 0xFF), control >> 8)


def _rank(mask: Lane, bit: int) -> Lane:
    return (mask & (1 << bit) - 1).apply(CtPop)


def deposited_bits(a: Lane, mask: Lane) -> Lane:
    clear = constant(I1, 0)
    taken = [(a >> _rank(mask, bit)).resized(1) for bit in range(a.bits)]
    return concat([select(mask.sliced(bit, 1), each, clear) for bit, each in enumerate(taken)])


def extracted_bits(a: Lane, mask: Lane) -> Lane:
    value = a.like(0)
    for bit in range(a.bits):
        value |= select(mask.sliced(bit, 1), (a >> bit & 1) << _rank(mask, bit), 0)
    return value
