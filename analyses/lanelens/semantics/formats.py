"""The floating-point formats that a Python float holds exactly, and the classes of their values."""

import math
import struct
from enum import IntFlag
from fractions import Fraction
from functools import cache

from lanelens.ir.types import FloatType, Type

FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
_CODES = {"half": ">e", "float": ">f", "double": ">d"}


class FPClass(IntFlag):
    """The bits of `llvm.is.fpclass`, under the names that `nofpclass` has for them."""

    SNAN = 1
    QNAN = 2
    NINF = 4
    NNORM = 8
    NSUB = 16
    NZERO = 32
    PZERO = 64
    PSUB = 128
    PNORM = 256
    PINF = 512
    NAN = SNAN | QNAN
    INF = NINF | PINF
    NORM = NNORM | PNORM
    SUB = NSUB | PSUB
    ZERO = NZERO | PZERO
    ALL = NAN | INF | NORM | SUB | ZERO


NAN, INF, ZERO, SUBNORMAL = map(int, (FPClass.NAN, FPClass.INF, FPClass.ZERO, FPClass.SUB))
"""As plain numbers, which are many times quicker to mask with."""


class Format:
    def __init__(self, of: FloatType) -> None:
        self.bits, self.fraction = of.bits, FRACTION_BITS[of.name]
        self.sign = 1 << (of.bits - 1)
        self.infinity = self.sign - (1 << self.fraction)
        self.nan = self.infinity | 1 << (self.fraction - 1)
        self._bias = self.infinity >> (self.fraction + 1)
        self._struct = struct.Struct(_CODES[of.name]) if of.name in _CODES else None

    def is_nan(self, bits: int) -> bool:
        return bits & ~self.sign > self.infinity

    def decode(self, bits: int) -> float:
        if self._struct is None:
            return float(struct.unpack(">f", (bits << 16).to_bytes(4))[0])
        return float(self._struct.unpack(bits.to_bytes(self.bits // 8))[0])

    def encode(self, value: float | Fraction) -> int:
        """Rounds to nearest, ties to even."""
        if isinstance(value, Fraction):
            return self._round(value)
        if math.isnan(value):
            return self.nan
        sign = self.sign if math.copysign(1, value) < 0 else 0
        if math.isinf(value):
            return sign | self.infinity
        if self._struct is None:
            return sign | self._round(Fraction(abs(value)))
        try:
            return int.from_bytes(self._struct.pack(value))
        except OverflowError:
            return sign | self.infinity

    def _round(self, value: Fraction) -> int:
        if not value:
            return 0
        size = abs(value)
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self._bias)
        digits = round(size / Fraction(2) ** (exponent - self.fraction))
        bits = min(self.infinity, ((exponent + self._bias - 1) << self.fraction) + digits)
        return bits | (self.sign if value < 0 else 0)

    def class_of(self, bits: int) -> int:
        """Its bit of `FPClass`."""
        size = bits & ~self.sign
        if size > self.infinity:
            return 2 if size >= self.nan else 1
        rank = (size > 0) + (size >> self.fraction > 0) + (size == self.infinity)
        return 32 >> rank if bits & self.sign else 64 << rank


@cache
def format_of(of: Type) -> Format | None:
    return Format(of) if isinstance(of, FloatType) and of.name in FRACTION_BITS else None
