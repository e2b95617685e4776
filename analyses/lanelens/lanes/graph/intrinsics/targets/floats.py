"""What one lane of a floating-point instruction computes, in the default environment.

As in LLVM, a NaN that arithmetic makes has no certain sign or payload. An operand that only turns
exceptions off is ignored.
"""

import math

from lanelens.ir.types import DOUBLE, FLOAT, HALF, I1, I32, FloatType, IntType, Type
from lanelens.lanes.graph.intrinsics.lane import Lane, computed, constant, expect, pick, select
from lanelens.lanes.graph.intrinsics.targets.integers import SIGNED, never_poison
from lanelens.semantics.directed import BY_ARITY, DirectedIntToFP, Direction
from lanelens.semantics.float_intrinsics import (
    Ceil,
    CopySign,
    FAbs,
    Floor,
    Fma,
    FPToSISat,
    FPToUISat,
    FTrunc,
    MaximumNum,
    MinimumNum,
    Rint,
)
from lanelens.semantics.floats import (
    FAdd,
    FMul,
    FNeg,
    FPExt,
    FPToSI,
    FPToUI,
    FPTrunc,
    FSub,
    IsFPClass,
    SIToFP,
    UIToFP,
)
from lanelens.semantics.formats import FPClass
from lanelens.semantics.integer_intrinsics import Ctlz, SMax, SMin, USubSat
from lanelens.semantics.operations import Operation

_DIRECTIONS = (Direction.NEAREST, Direction.DOWN, Direction.UP, Direction.TO_ZERO)
_TO_WHOLE = dict(zip(_DIRECTIONS, (Rint, Floor, Ceil, FTrunc), strict=True))
_PREDICATES = "oeq olt ole uno une uge ugt ord ueq ult ule false one oge ogt true"
_CATEGORIES = (
    *(FPClass.QNAN, FPClass.PZERO, FPClass.NZERO, FPClass.PINF, FPClass.NINF),
    *(FPClass.SUB, FPClass.NNORM | FPClass.NSUB, FPClass.SNAN),
)
_CURRENT, _NO_EXCEPTIONS = 4, 8


def _direction(control: Lane | None) -> Direction:
    """As in the immediate of `roundps`, with which AVX-512's rounding operand agrees."""
    if control is None or control.immediate & _CURRENT:
        return Direction.NEAREST
    return _DIRECTIONS[control.immediate & 3]


def _embedded(control: Lane | None) -> Direction:
    expect(control is None or control.known == _CURRENT or control.immediate & ~3 == _NO_EXCEPTIONS)
    return _direction(control)


def _directed(kind: type[Operation], direction: Direction, of: Type, *args: Lane) -> Lane:
    expect(isinstance(of, FloatType) and args[0].format)
    if direction is Direction.NEAREST:
        return computed(kind, of, args)
    return computed(BY_ARITY[kind.arity], of, args, (kind, direction))


def rounded(kind: type[Operation], *operands: Lane) -> Lane:
    """The operands of `kind`, then perhaps a rounding mode."""
    args, control = operands[: kind.arity], operands[kind.arity :]
    return _directed(kind, _embedded(*control or [None]), args[0].type, *args)


def fused_difference(a: Lane, b: Lane, c: Lane, *control: Lane) -> Lane:
    return rounded(Fma, a, b, c.apply(FNeg), *control)


def is_in(classes: int, a: Lane) -> Lane:
    expect(a.format)
    return computed(IsFPClass, I1, (a, constant(I32, int(classes))), int(classes))


def first_if(predicate: str, a: Lane, b: Lane, *_: Lane) -> Lane:
    """x86's minimum and maximum, which give the second operand for a NaN or two zeros."""
    return select(a.compared(predicate, b), a, b)


def holds(a: Lane, b: Lane, predicate: Lane, *_: Lane) -> Lane:
    expect(predicate.immediate < 32)
    return a.compared(_PREDICATES.split()[predicate.immediate % 16], b)


def comparison_mask(a: Lane, b: Lane, predicate: Lane) -> Lane:
    return holds(a, b, predicate).resized(a.bits, SIGNED).bitcast(a.type)


def comparison_flag(predicate: str, a: Lane, b: Lane) -> Lane:
    return a.compared(predicate, b).resized(32)


def holds_as_flag(a: Lane, b: Lane, predicate: Lane, _: Lane) -> Lane:
    return holds(a, b, predicate).resized(32)


def in_categories(a: Lane, categories: Lane) -> Lane:
    classes = 0
    for bit, each in enumerate(_CATEGORIES):
        classes |= each * (categories.immediate >> bit & 1)
    return is_in(classes, a)


def whole(a: Lane, control: Lane) -> Lane:
    return a.apply(_TO_WHOLE[_direction(control)])


def _fits(a: Lane, bits: int, is_signed: bool) -> Lane:
    """Whether the part before the point does."""
    limit = 2.0 ** (bits - is_signed)
    if not is_signed:
        return a.compared("ogt", -1) & a.compared("olt", limit)
    return a.apply(FAbs).compared("olt", limit)  # The least integer is also the fallback.


def truncated_or_indefinite(is_signed: bool, of: Type, a: Lane, *_: Lane) -> Lane:
    number = computed(FPToSI if is_signed else FPToUI, of, (a,))
    indefinite = 1 << number.bits - 1 if is_signed else -1
    return select(_fits(a, number.bits, is_signed), number, indefinite)


def rounded_or_indefinite(is_signed: bool, of: Type, a: Lane, control: Lane | None = None) -> Lane:
    return truncated_or_indefinite(is_signed, of, a.apply(_TO_WHOLE[_embedded(control)]))


def from_integer(is_signed: bool, of: Type, a: Lane, control: Lane | None = None) -> Lane:
    expect(isinstance(a.type, IntType) and constant(of, 0).format)
    if (direction := _embedded(control)) is Direction.NEAREST:
        return computed(SIToFP if is_signed else UIToFP, of, (a,))
    return computed(DirectedIntToFP, of, (a,), (is_signed, direction))


def narrowed(of: Type, a: Lane, control: Lane | None = None) -> Lane:
    return _directed(FPTrunc, _embedded(control), of, a)


def widened(of: Type, a: Lane, *_: Lane) -> Lane:
    expect(a.format and constant(of, 0).format.bits > a.bits)
    return computed(FPExt, of, (a,))


def to_half(a: Lane, control: Lane | None = None) -> Lane:
    return _directed(FPTrunc, _direction(control), HALF, a).as_integer


def from_half(a: Lane, *_: Lane) -> Lane:
    return widened(FLOAT, a.bitcast(HALF))


def to_bfloat(of: Type, a: Lane) -> Lane:
    """Denormals count as zero."""
    flushed = select(is_in(FPClass.SUB, a), a.like(0).apply(CopySign, a), a)
    return narrowed(of, flushed)


def to_multiple(a: Lane, control: Lane, *_: Lane) -> Lane:
    """Rounds to a multiple of 2^-m, with m in the upper half of the control's byte."""
    scale = 2.0 ** (control.immediate >> 4 & 15)
    if scale == 1:
        return whole(a, control)
    is_whole = a.apply(FAbs).compared("oge", 2.0**a.format.fraction)
    return select(is_whole, a, whole(a.apply(FMul, scale), control).apply(FMul, 1 / scale))


def beyond_multiple(a: Lane, control: Lane, *_: Lane) -> Lane:
    rest = _directed(FSub, _direction(control), a.type, a, to_multiple(a, control))
    return select(is_in(FPClass.INF, a), a.like(0), rest)


def _bias(a: Lane) -> int:
    return a.format.infinity >> a.format.fraction + 1


def _normalized(a: Lane) -> tuple[Lane, Lane]:
    """The exponent and the fraction's bits of a finite number that is not zero."""
    of = a.format
    size = a.as_integer & of.sign - 1
    shift = never_poison(Ctlz, size).apply(USubSat, of.bits - of.fraction - 1)
    size <<= shift
    return (size >> of.fraction) - shift - _bias(a), size & (1 << of.fraction) - 1


def exponent(a: Lane, *_: Lane) -> Lane:
    finite = select(is_in(FPClass.ZERO, a), a.like(-math.inf), _exponent_of_nonzero(a))
    return select(is_in(FPClass.NAN | FPClass.INF, a), a.apply(FMul, a), finite)


def _exponent_of_nonzero(a: Lane) -> Lane:
    return from_integer(SIGNED, a.type, _normalized(a)[0])


def mantissa(a: Lane, control: Lane, *_: Lane) -> Lane:
    (power, fraction), of, said = _normalized(a), a.format, control.immediate
    is_halved = (power.like(0), power & 1, power.like(1), fraction >> of.fraction - 1)[said & 3]
    size = ((power.like(_bias(a)) - is_halved) << of.fraction | fraction).bitcast(a.type)
    size = select(is_in(FPClass.ZERO | FPClass.INF, a), a.like(1), size)
    is_invalid = a.compared("ult", 0) if said & 8 else is_in(FPClass.NAN, a)
    return select(
        is_invalid, a.apply(FAdd, math.nan), size if said & 4 else size.apply(CopySign, a)
    )


def _quiet(a: Lane) -> Lane:
    return (a.as_integer | a.format.nan).bitcast(a.type)


def ranged(a: Lane, b: Lane, control: Lane, *_: Lane) -> Lane:
    said = control.immediate
    x, y = (a.apply(FAbs), b.apply(FAbs)) if said & 2 else (a, b)
    is_less = x.compared("olt", y) | x.compared("oeq", y) & a.sign_bit
    chosen = select(is_less, b, a) if said & 1 else select(is_less, a, b)
    chosen = select(is_in(FPClass.NAN, b), a, select(is_in(FPClass.NAN, a), b, chosen))
    size = chosen.apply(FAbs)
    chosen = (chosen.apply(CopySign, a), chosen, size, size.apply(FNeg))[said >> 2 & 3]
    for each in (b, a):
        chosen = select(is_in(FPClass.SNAN, each), _quiet(each), chosen)
    return chosen


def scaled(a: Lane, b: Lane, control: Lane | None = None) -> Lane:
    """a * 2^floor(b), in steps of which only the last can round a result that matters."""
    direction, bias, fraction = _embedded(control), _bias(a), a.format.fraction
    power = computed(FPToSISat, IntType(a.bits), (b.apply(Floor),))
    value, least = a, 1 - bias
    for is_last in (False, False, True):
        step = power.apply(SMax, least).apply(SMin, bias)
        if not is_last:
            step = select(power.compared("slt", least), step.like(least + fraction + 1), 0)
            step = select(power.compared("sgt", bias), step.like(bias), step)
        factor = ((step + bias) << fraction).bitcast(a.type)
        value, power = _directed(FMul, direction, a.type, value, factor), power - step
    limit = select(b.compared("olt", 0), b.like(0), b)
    extreme = select(is_in(FPClass.QNAN, a), limit.apply(FAdd, 0), a.apply(FMul, limit))
    return select(is_in(FPClass.INF | FPClass.NAN, b), extreme, value)


def fixed_up(kept: Lane, a: Lane, table: Lane, *_: Lane) -> Lane:
    """The class of `a` picks a nibble of the table, and that picks the result."""
    tests = [is_in(each, a) for each in (FPClass.QNAN, FPClass.SNAN, FPClass.ZERO)]
    tests += [*(a.compared("oeq", each) for each in (1, -math.inf, math.inf)), a.sign_bit]
    shift, of = table.like(4 * len(tests)), a.format
    for token, test in reversed(list(enumerate(tests))):
        shift = select(test, table.like(4 * token), shift)
    responses = [
        *(kept, a, _quiet(a), constant(a.type, of.sign | of.nan)),
        *(a.like(-math.inf), a.like(math.inf), a.like(math.inf).apply(CopySign, a)),
        *map(a.like, (-0.0, 0.0, -1.0, 1.0, 0.5, 90.0, math.pi / 2)),
        *(constant(a.type, sign | of.infinity - 1) for sign in (0, of.sign)),
    ]
    return pick(table >> shift & 15, responses)


def absolute_difference(a: Lane, b: Lane) -> Lane:
    return a.apply(FSub, b).apply(FAbs)


def absolute_comparison(predicate: str, a: Lane, b: Lane) -> Lane:
    return a.apply(FAbs).compared(predicate, b.apply(FAbs)).resized(a.bits, SIGNED)


def _number_unless_signalling(kind: type[Operation], a: Lane, b: Lane) -> Lane:
    signals = is_in(FPClass.SNAN, a) | is_in(FPClass.SNAN, b)
    return select(signals, a.apply(FAdd, b), a.apply(kind, b))


def minimum_number(a: Lane, b: Lane) -> Lane:
    return _number_unless_signalling(MinimumNum, a, b)


def maximum_number(a: Lane, b: Lane) -> Lane:
    return _number_unless_signalling(MaximumNum, a, b)


def _is_zero_times_infinity(a: Lane, b: Lane) -> Lane:
    zero, infinite = FPClass.ZERO, FPClass.INF
    return is_in(zero, a) & is_in(infinite, b) | is_in(infinite, a) & is_in(zero, b)


def extended_product(a: Lane, b: Lane) -> Lane:
    two = a.like(2).apply(CopySign, (a.as_integer ^ b.as_integer).bitcast(a.type))
    return select(_is_zero_times_infinity(a, b), two, a.apply(FMul, b))


def reciprocal_step(a: Lane, b: Lane) -> Lane:
    return select(_is_zero_times_infinity(a, b), a.like(2), a.apply(FNeg).apply(Fma, b, 2))


def root_step(a: Lane, b: Lane) -> Lane:
    """(3 - a * b) / 2, rounded once. Halving the larger factor loses nothing that counts."""
    is_larger = a.apply(FAbs).compared("ogt", b.apply(FAbs))
    step = select(is_larger, a, b).apply(FMul, -0.5).apply(Fma, select(is_larger, b, a), 1.5)
    return select(_is_zero_times_infinity(a, b), a.like(1.5), step)


def reciprocal_exponent(a: Lane) -> Lane:
    of, bits = a.format, a.as_integer
    largest = bits.like(of.infinity - (1 << of.fraction))
    power = select(is_in(FPClass.ZERO | FPClass.SUB, a), largest, ~bits & of.infinity)
    return select(is_in(FPClass.NAN, a), _quiet(a), (bits & of.sign | power).bitcast(a.type))


def saturated(is_signed: bool, rounding: type[Operation] | None, of: Type, a: Lane) -> Lane:
    expect(isinstance(of, IntType) and a.format)
    kind = FPToSISat if is_signed else FPToUISat
    return computed(kind, of, (a.apply(rounding) if rounding else a,))


def whole_within(bits: int, rounding: type[Operation], a: Lane) -> Lane:
    number = a.apply(rounding)
    return select(_fits(number, bits, SIGNED), number, -(2.0 ** (bits - 1)))


def to_fixed_point(is_signed: bool, of: Type, a: Lane, point: Lane) -> Lane:
    expect(0 < point.immediate <= constant(of, 0).bits <= 64)
    a = widened(FLOAT, a) if a.type == HALF else a
    return saturated(is_signed, None, of, a.apply(FMul, 2.0**point.immediate))


def from_fixed_point(is_signed: bool, of: Type, a: Lane, point: Lane) -> Lane:
    """A `half` could round twice, so it is worked out exactly first."""
    expect(0 < point.immediate <= a.bits <= (32 if of == HALF else 64))
    number = from_integer(is_signed, DOUBLE if of == HALF else of, a)
    number = number.apply(FMul, 2.0**-point.immediate)
    return narrowed(of, number) if of == HALF else number


def narrowed_to_odd(a: Lane) -> Lane:
    expect(a.type == DOUBLE)
    nearest = narrowed(FLOAT, a)
    back = widened(DOUBLE, nearest)
    is_beyond = back.apply(FAbs).compared("ogt", a.apply(FAbs))
    odd = (nearest.as_integer - is_beyond.resized(32) | 1).bitcast(FLOAT)
    return select(back.compared("one", a), odd, nearest)
