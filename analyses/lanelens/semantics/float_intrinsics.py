"""The element-wise intrinsics on floating point."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from lanelens.ir.types import I1
from lanelens.semantics.floats import (
    Arithmetic,
    FPToSI,
    FPToUI,
    IsFPClass,
    Number,
    OnFloats,
    OnSign,
    ToInteger,
)
from lanelens.semantics.formats import FPClass
from lanelens.semantics.operations import Expression, Uninterpreted

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt


def _half_away(a: float) -> int:
    return math.floor(abs(Fraction(a)) + Fraction(1, 2)) * (-1 if a < 0 else 1)


class FAbs(OnSign):
    intrinsic, arity = "llvm.fabs", 1

    def changed(self, *operands: Any) -> Any:
        return operands[0] & (self.sign - 1)


class CopySign(OnSign):
    intrinsic = "llvm.copysign"

    def changed(self, *operands: Any) -> Any:
        return operands[0] & (self.sign - 1) | operands[1] & self.sign


class Sqrt(Arithmetic):
    intrinsic, arity, z3_function = "llvm.sqrt", 1, "fpSqrt"

    def compute(self, *numbers: float) -> Number:
        return math.sqrt(numbers[0]) if numbers[0] >= 0 else math.nan


class Canonicalize(Arithmetic):
    intrinsic, arity = "llvm.canonicalize", 1

    def compute(self, *numbers: float) -> Number:
        return numbers[0]


class Fma(Arithmetic):
    intrinsic, arity, z3_function, is_commutative = "llvm.fma", 3, "fpFMA", True

    def compute(self, *numbers: float) -> Number:
        a, b, c = numbers
        if not (math.isfinite(a) and math.isfinite(b)):
            return a * b + c
        if not math.isfinite(c):
            return c
        return (Fraction(a) * Fraction(b) + Fraction(c)) or (a * b + c if not (a and b) else 0.0)


class FMulAdd(Fma):
    """It may round once or twice, so it has a value only where both give the same."""

    intrinsic, z3_function = "llvm.fmuladd", ""

    def value(self, *operands: int) -> int | None:
        if (of := self.new) is None:
            return None
        fused, (a, b, c) = super().value(*operands), map(of.decode, operands)
        return fused if fused == of.encode(of.decode(of.encode(a * b)) + c) else None


class FloatExtreme(Arithmetic):
    is_commutative = is_associative = True
    is_maximum: ClassVar[bool] = False
    passes_nan: ClassVar[bool] = False
    orders_zeros: ClassVar[bool] = True

    def value(self, *operands: int) -> int | None:
        if self.old and not self.passes_nan and FPClass.SNAN in map(self.old.class_of, operands):
            return None  # Targets differ on a signalling NaN.
        return super().value(*operands)

    def compute(self, *numbers: float) -> Number | None:
        a, b = numbers
        if math.isnan(a) or math.isnan(b):
            return math.nan if self.passes_nan else b if math.isnan(a) else a
        if a == b and not self.orders_zeros and math.copysign(1, a) != math.copysign(1, b):
            return None
        choose = max if self.is_maximum else min
        return choose(a, b, key=lambda each: (each, math.copysign(1, each)))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        unknown = z.uninterpreted(self, *operands)
        if (of := self.old) is None:
            return unknown
        (a, b), size = operands, self.sign - 1
        is_less = operator.lt(*(z.choice(each < 0, each ^ size, each) for each in operands))
        result = z.choice(is_less, *((b, a) if self.is_maximum else (a, b)))
        if not self.orders_zeros:
            result = z.choice(z.z3.And(a != b, (a | b) & size == 0), unknown, result)
        nans = [z.is_nan(each, of) for each in operands]
        if self.passes_nan:
            return z.choice(z.z3.Or(nans), unknown | of.nan, result)
        result = z.choice(
            nans[0], z.choice(nans[1], unknown | of.nan, b), z.choice(nans[1], a, result)
        )
        signals = IsFPClass.at(self.source, I1, int(FPClass.SNAN)).encode
        return z.choice(signals(z, a) | signals(z, b) == 1, unknown, result)


class MinNum(FloatExtreme):
    intrinsic, orders_zeros = "llvm.minnum", False


class MaxNum(FloatExtreme):
    intrinsic, orders_zeros, is_maximum = "llvm.maxnum", False, True


class Minimum(FloatExtreme):
    intrinsic, passes_nan = "llvm.minimum", True


class Maximum(FloatExtreme):
    intrinsic, passes_nan, is_maximum = "llvm.maximum", True, True


class MinimumNum(FloatExtreme):
    intrinsic = "llvm.minimumnum"


class MaximumNum(FloatExtreme):
    intrinsic, is_maximum = "llvm.maximumnum", True


class Rounding(Arithmetic):
    arity = 1
    rounding: ClassVar[Callable[[float], int]]
    z3_mode: ClassVar[str]

    def compute(self, *numbers: float) -> Number:
        [a] = numbers
        return math.copysign(type(self).rounding(a), a) if math.isfinite(a) else a

    def encode_number(self, z: "Smt", *numbers: Any) -> Any:
        return z.z3.fpRoundToIntegral(getattr(z.z3, self.z3_mode)(z.context), *numbers, z.context)


class Floor(Rounding):
    intrinsic, rounding, z3_mode = "llvm.floor", math.floor, "RTN"


class Ceil(Rounding):
    intrinsic, rounding, z3_mode = "llvm.ceil", math.ceil, "RTP"


class FTrunc(Rounding):
    intrinsic, rounding, z3_mode = "llvm.trunc", math.trunc, "RTZ"

    @property
    def name(self) -> str:
        return "ftrunc"


class Round(Rounding):
    intrinsic, rounding, z3_mode = "llvm.round", _half_away, "RNA"


class RoundEven(Rounding):
    intrinsic, rounding, z3_mode = "llvm.roundeven", round, "RNE"


class Rint(RoundEven):
    intrinsic = "llvm.rint"


class NearbyInt(RoundEven):
    intrinsic = "llvm.nearbyint"


class LRint(ToInteger):
    intrinsic, rounding, z3_mode = "llvm.lrint", round, "RNE"


class LLRint(LRint):
    intrinsic = "llvm.llrint"


class LRound(ToInteger):
    intrinsic, rounding, z3_mode = "llvm.lround", _half_away, "RNA"


class LLRound(LRound):
    intrinsic = "llvm.llround"


class FPToSISat(ToInteger):
    intrinsic = "llvm.fptosi.sat"

    def value(self, *operands: int) -> int | None:
        whole = super().value(*operands)
        if whole is not None or self.old is None:
            return whole
        number, (low, high) = self.old.decode(operands[0]), self.limits(self.bits)
        return 0 if math.isnan(number) else (high if number > 0 else low) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.old is None:
            return z.uninterpreted(self, *operands)
        [a], (low, high) = operands, (z.number(e, self.bits) for e in self.limits(self.bits))
        whole = (FPToSI if self.is_signed else FPToUI).at(self.source, self.result).encode(z, a)
        limit = z.choice(z.is_nan(a, self.old), z.number(0, self.bits), z.choice(a < 0, low, high))
        return z.choice(self.encode_fits(z, a, self.bits), whole, limit)


class FPToUISat(FPToSISat):
    intrinsic, is_signed = "llvm.fptoui.sat", False


class PowI(Uninterpreted, OnFloats):
    intrinsic = "llvm.powi"


class LdExp(Uninterpreted, OnFloats):
    intrinsic = "llvm.ldexp"


class Transcendental(Arithmetic):
    """Python's `math` has it under the same name."""

    arity, is_approximate = 1, True

    def compute(self, *numbers: float) -> Number:
        return float(getattr(math, self.name)(*numbers))


class Sin(Transcendental):
    intrinsic = "llvm.sin"


class Cos(Transcendental):
    intrinsic = "llvm.cos"


class Tan(Transcendental):
    intrinsic = "llvm.tan"


class ASin(Transcendental):
    intrinsic = "llvm.asin"


class ACos(Transcendental):
    intrinsic = "llvm.acos"


class ATan(Transcendental):
    intrinsic = "llvm.atan"


class ATan2(Transcendental):
    intrinsic, arity = "llvm.atan2", 2


class SinH(Transcendental):
    intrinsic = "llvm.sinh"


class CosH(Transcendental):
    intrinsic = "llvm.cosh"


class TanH(Transcendental):
    intrinsic = "llvm.tanh"


class Exp(Transcendental):
    intrinsic = "llvm.exp"


class Exp2(Transcendental):
    intrinsic = "llvm.exp2"


class Exp10(Transcendental):
    intrinsic = "llvm.exp10"

    def compute(self, *numbers: float) -> Number:
        return math.pow(10, numbers[0])


class Log(Transcendental):
    intrinsic = "llvm.log"


class Log2(Transcendental):
    intrinsic = "llvm.log2"


class Log10(Transcendental):
    intrinsic = "llvm.log10"


class Pow(Transcendental):
    intrinsic, arity = "llvm.pow", 2


class Fractional(Arithmetic):
    """The first result of `llvm.modf`."""

    label, arity = "fractional", 1

    def compute(self, *numbers: float) -> Number:
        return math.modf(numbers[0])[0]
