"""The instructions on floating point.

Rounding a double to a narrower format is exact for + - * / and sqrt. Whatever could round twice is
computed as a fraction instead. A NaN that arithmetic makes has no certain sign or payload: `value`
gives the preferred one, and the encoding leaves those bits open.
"""

import math
import operator
from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

from lanelens.ir.types import Type
from lanelens.semantics.formats import format_of
from lanelens.semantics.integers import RELATIONS, negative
from lanelens.semantics.operations import Condition, Expression, Operation

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt

Number = float | Fraction


class OnFloats(Operation):
    """Formats that a Python float does not hold are uninterpreted."""

    reads_bits_alone: ClassVar[bool] = False
    """It neither flushes a denormal nor quiets a NaN."""

    def __init__(self, source: Type, result: Type, detail: Any) -> None:
        super().__init__(source, result, detail)
        self.old, self.new = format_of(source), format_of(result)


class Arithmetic(OnFloats):
    """From numbers to a number."""

    z3_function: ClassVar[str] = ""
    """Takes a rounding mode and the operands. Without one, the operation is uninterpreted."""
    is_approximate: ClassVar[bool] = False
    """Its last bits depend on the C library, so a proof never folds it."""

    @abstractmethod
    def compute(self, *numbers: float) -> Number | None:
        """Before rounding."""

    def value(self, *operands: int) -> int | None:
        if self.old is None or self.new is None:
            return None
        try:
            number = self.compute(*map(self.old.decode, operands))
        except (ValueError, OverflowError):
            return None
        return None if number is None else self.new.encode(number)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        unknown = z.uninterpreted(self, *operands)
        if not (z.has_floats and self.old and self.new):
            return unknown
        number = self.encode_number(z, *(z.to_float(each, self.old) for each in operands))
        return unknown if number is None else z.to_bits(number, self.new, unknown)

    def encode_number(self, z: "Smt", *numbers: Any) -> Any:
        if not self.z3_function:
            return None
        return getattr(z.z3, self.z3_function)(z.nearest, *numbers, ctx=z.context)


class Binary(Arithmetic):
    function: ClassVar[Callable[[Any, Any], Any]]

    def compute(self, *numbers: float) -> Number:
        return float(type(self).function(*numbers))


class FAdd(Binary):
    opcode, function, z3_function = "fadd", operator.add, "fpAdd"
    is_commutative = is_associative = True


class FSub(Binary):
    opcode, function, z3_function = "fsub", operator.sub, "fpSub"


class FMul(Binary):
    opcode, function, z3_function = "fmul", operator.mul, "fpMul"
    is_commutative = is_associative = True


class FDiv(Binary):
    opcode, function, z3_function = "fdiv", operator.truediv, "fpDiv"

    def compute(self, *numbers: float) -> Number:
        a, b = numbers
        if b:
            return a / b
        if not a or math.isnan(a):
            return math.nan
        return math.copysign(math.inf, a) * math.copysign(1, b)


class FRem(Arithmetic):
    opcode = "frem"

    def compute(self, *numbers: float) -> Number:
        a, b = numbers
        return math.fmod(a, b) if b and math.isfinite(a) else math.nan


class FPCast(Arithmetic):
    arity = 1

    def compute(self, *numbers: float) -> Number:
        return numbers[0]

    def encode_number(self, z: "Smt", *numbers: Any) -> Any:
        assert self.new is not None
        return z.z3.fpFPToFP(z.nearest, numbers[0], z.float_sort(self.new), z.context)


class FPExt(FPCast):
    opcode = "fpext"


class FPTrunc(FPCast):
    opcode = "fptrunc"


class OnSign(OnFloats):
    reads_bits_alone = True

    @abstractmethod
    def changed(self, *operands: Any) -> Any:
        """For Python's integers and Z3's alike."""

    @property
    def has_one_sign(self) -> bool:
        return str(self.source) != "ppc_fp128"

    def value(self, *operands: int) -> int | None:
        return int(self.changed(*operands)) if self.has_one_sign else None

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return self.changed(*operands) if self.has_one_sign else z.uninterpreted(self, *operands)


class FNeg(OnSign):
    opcode, arity = "fneg", 1

    def changed(self, *operands: Any) -> Any:
        return operands[0] ^ self.sign


class FCmp(OnFloats):
    """`detail` is the predicate."""

    opcode = "fcmp"

    @property
    def holds_if_unordered(self) -> bool:
        return bool(self.detail == "true" or self.detail[0] == "u")

    def _ordered(self, a: Any, b: Any) -> Any:
        holds = RELATIONS.get(self.detail[1:])
        return holds(a, b) if holds else self.detail in ("ord", "true")

    def value(self, *operands: int) -> int | None:
        if self.old is None:
            return None
        if any(map(self.old.is_nan, operands)):
            return int(self.holds_if_unordered)
        return int(self._ordered(*map(self.old.decode, operands)))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.old is None:
            return z.uninterpreted(self, *operands)
        a, b = (z.choice(each < 0, -(each & (self.sign - 1)), each) for each in operands)
        is_unordered = z.z3.Or([z.is_nan(each, self.old) for each in operands])
        return z.choice(is_unordered, z.bit(self.holds_if_unordered), z.bit(self._ordered(a, b)))


class IsFPClass(OnFloats):
    """`detail` is a mask of `FPClass`."""

    intrinsic, arity, reads_bits_alone = "llvm.is.fpclass", 1, True

    def value(self, *operands: int) -> int | None:
        return int(self.old.class_of(operands[0]) & self.detail != 0) if self.old else None

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if (of := self.old) is None:
            return z.uninterpreted(self, *operands)
        starts = [0, 1, 1 << of.fraction, of.infinity, of.infinity + 1, of.nan, of.sign]
        found = z.number(0, 1)
        for low, high in pairwise(starts):
            for half in (0, of.sign):
                if of.class_of(low | half) & self.detail:
                    found |= z.bit(z.less(operands[0] - (low | half), high - low))
        return found


class UIToFP(OnFloats):
    opcode, arity = "uitofp", 1
    is_signed: ClassVar[bool] = False

    def value(self, *operands: int) -> int | None:
        whole = self.signed(operands[0]) if self.is_signed else operands[0]
        return self.new.encode(Fraction(whole)) if self.new else None

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if not (z.has_floats and self.new):
            return z.uninterpreted(self, *operands)
        convert = z.z3.fpSignedToFP if self.is_signed else z.z3.fpUnsignedToFP
        number = convert(z.nearest, operands[0], z.float_sort(self.new), z.context)
        return z.z3.fpToIEEEBV(number, z.context)

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        return negative(self, flags)


class SIToFP(UIToFP):
    opcode, is_signed = "sitofp", True


class ToInteger(OnFloats):
    """Where the number does not fit, the result is left open."""

    arity = 1
    is_signed: ClassVar[bool] = True
    rounding: ClassVar[Callable[[float], int]] = math.trunc
    z3_mode: ClassVar[str] = "RTZ"

    def limits(self, bits: int) -> tuple[int, int]:
        return (-1 << bits - 1, (1 << bits - 1) - 1) if self.is_signed else (0, (1 << bits) - 1)

    def fitting(self, operand: int, bits: int) -> int | None:
        number = self.old.decode(operand) if self.old else math.nan
        if not math.isfinite(number):
            return None
        (low, high), whole = self.limits(bits), type(self).rounding(number)
        return whole if low <= whole <= high else None

    def value(self, *operands: int) -> int | None:
        whole = self.fitting(operands[0], self.bits)
        return None if whole is None else whole & self.mask

    def encode_fits(self, z: "Smt", operand: Expression, bits: int) -> Any:
        """On either side of zero, the numbers that fit are those below some pattern of bits."""
        above, below = (_first_misfit(self, sign, bits) for sign in (0, self.sign))
        return z.z3.Or(z.less(operand, above), z.less(operand ^ self.sign, below))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        unknown = z.uninterpreted(self, *operands)
        if not (z.has_floats and self.old):
            return unknown
        convert = z.z3.fpToSBV if self.is_signed else z.z3.fpToUBV
        mode, number = getattr(z.z3, self.z3_mode)(z.context), z.to_float(operands[0], self.old)
        whole = convert(mode, number, z.z3.BitVecSort(self.bits, z.context), z.context)
        return z.choice(self.encode_fits(z, operands[0], self.bits), whole, unknown)


@cache
def _first_misfit(op: ToInteger, sign: int, bits: int) -> int:
    assert op.old is not None
    sizes = range(op.old.infinity)
    return bisect_left(sizes, True, key=lambda size: op.fitting(sign | size, bits) is None)


class FPToSIOverflow(ToInteger):
    """`detail` is the width that the number must fit."""

    def value(self, *operands: int) -> int | None:
        return int(self.fitting(operands[0], self.detail) is None) if self.old else None

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.old is None:
            return z.uninterpreted(self, *operands)
        return ~z.bit(self.encode_fits(z, operands[0], self.detail))


class FPToUIOverflow(FPToSIOverflow):
    is_signed = False


class FPToSI(ToInteger):
    opcode = "fptosi"

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        test = FPToSIOverflow if self.is_signed else FPToUIOverflow
        yield self.condition(test, "the value does not fit", self.bits)


class FPToUI(FPToSI):
    opcode, is_signed = "fptoui", False
