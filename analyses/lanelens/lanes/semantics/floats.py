"""Floating-point operations on bits, for the formats that a Python float holds exactly.

Rounding a double to a narrower format is exact for + - * / and sqrt. Whatever could round twice is
computed as a fraction instead.
"""

import math
import operator
import struct
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

from lanelens.ir.types import FloatType, IntType, Type
from lanelens.lanes.semantics.integers import RELATIONS, Function

FRACTION_BITS = {"half": 10, "bfloat": 7, "float": 23, "double": 52}
_CODES = {"half": ">e", "float": ">f", "double": ">d"}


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
        """The bit that `llvm.is.fpclass` and `nofpclass` have for it."""
        size = bits & ~self.sign
        if size > self.infinity:
            return 2 if size >= self.nan else 1
        rank = (size > 0) + (size >> self.fraction > 0) + (size == self.infinity)
        return 32 >> rank if bits & self.sign else 64 << rank


@cache
def format_of(of: Type) -> Format | None:
    return Format(of) if isinstance(of, FloatType) and of.name in FRACTION_BITS else None


def _divide(a: float, b: float) -> float:
    if b:
        return a / b
    return math.nan if not a or math.isnan(a) else math.copysign(math.inf, a) * math.copysign(1, b)


def _fused(a: float, b: float, c: float) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    return (Fraction(a) * Fraction(b) + Fraction(c)) or (a * b + c if not (a and b) else 0.0)


def _rounding(to_integer: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(to_integer(a), a) if math.isfinite(a) else a


def _half_away(a: float) -> int:
    return math.floor(abs(Fraction(a)) + Fraction(1, 2)) * (-1 if a < 0 else 1)


def _extreme(name: str) -> Callable[[float, float], float | None]:
    choose = min if name.startswith("min") else max

    def extreme(a: float, b: float) -> float | None:
        if math.isnan(a) or math.isnan(b):
            return math.nan if name.endswith("imum") else b if math.isnan(a) else a
        if a == b and name in ("minnum", "maxnum") and math.copysign(1, a) != math.copysign(1, b):
            return None
        return choose(a, b, key=lambda each: (each, math.copysign(1, each)))

    return extreme


_EXACT: dict[str, Callable[..., float | Fraction | None]] = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": _divide,
    "frem": lambda a, b: math.fmod(a, b) if b and math.isfinite(a) else math.nan,
    "fma": _fused,
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "floor": _rounding(math.floor),
    "ceil": _rounding(math.ceil),
    "ftrunc": _rounding(math.trunc),
    "round": _rounding(_half_away),
    **dict.fromkeys(["rint", "nearbyint", "roundeven"], _rounding(round)),
    **dict.fromkeys(["fpext", "fptrunc", "canonicalize"], lambda a: a),
    **{
        name: _extreme(name)
        for end in ("min", "max")
        for name in (f"{end}num", f"{end}imum", f"{end}imumnum")
    },
}
_LIBRARY = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 log log2 log10 pow"
APPROXIMATE: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _LIBRARY.split()},
    "exp10": lambda a: math.pow(10, a),
}
"""Their last bits depend on the C library, so the prover never folds them."""


def function(name: str, source: Type, result: Type, detail: Any) -> Function | None:
    old, new = format_of(source), format_of(result)
    if isinstance(source, FloatType) and source.name != "ppc_fp128":
        sign = 1 << (source.bits - 1)
        on_sign: dict[str, Function] = {
            "fneg": lambda a: a ^ sign,
            "fabs": lambda a: a & ~sign,
            "copysign": lambda a, b: a & ~sign | b & sign,
        }
        if name in on_sign:
            return on_sign[name]
    if new and isinstance(source, IntType) and name in ("sitofp", "uitofp"):
        top = 1 << (source.bits - 1) if name == "sitofp" else 0
        return lambda a: new.encode(Fraction(a - 2 * (a & top)))
    if old and isinstance(result, IntType):
        return _to_integer(name, old, result.bits, detail)
    return _to_float(name, old, new) if old and new else None


def _to_float(name: str, old: Format, new: Format) -> Function | None:
    compute = _EXACT.get("fma" if name == "fmuladd" else name) or APPROXIMATE.get(name)
    if compute is None:
        return None

    def apply(*operands: int) -> int | None:
        try:
            value = compute(*map(old.decode, operands))
        except (ValueError, OverflowError):
            return None
        if name.endswith("num") and any(old.class_of(each) == 1 for each in operands):
            return None  # Targets differ on a signalling NaN.
        bits = None if value is None else new.encode(value)
        if name == "fmuladd":  # It may round once or twice.
            a, b, c = map(old.decode, operands)
            return bits if bits == new.encode(new.decode(new.encode(a * b)) + c) else None
        return bits

    return apply


def _to_integer(name: str, old: Format, bits: int, detail: Any) -> Function | None:
    if name == "fcmp":
        holds = RELATIONS.get(detail[1:], lambda *_: detail in ("ord", "true"))
        if_unordered = detail == "true" or detail[0] == "u"
        return lambda a, b: int(
            if_unordered if old.is_nan(a) or old.is_nan(b) else holds(old.decode(a), old.decode(b))
        )
    if name == "is.fpclass":
        return lambda a: int(old.class_of(a) & detail != 0)
    kind, _, variant = name.partition(".")
    rounders: dict[str, Callable[[float], int]] = {
        **dict.fromkeys(["fptosi", "fptoui"], math.trunc),
        **dict.fromkeys(["lrint", "llrint"], round),
        **dict.fromkeys(["lround", "llround"], _half_away),
    }
    if kind not in rounders:
        return None
    width = detail if variant == "overflow" else bits
    low, high = (
        (0, (1 << width) - 1) if kind == "fptoui" else (-1 << width - 1, (1 << width - 1) - 1)
    )

    def convert(a: int) -> int | None:
        value = old.decode(a)
        whole = rounders[kind](value) if math.isfinite(value) else None
        if variant == "overflow":
            return int(whole is None or not low <= whole <= high)
        if variant == "sat":
            whole = (
                whole if whole is not None else 0 if old.is_nan(a) else high if value > 0 else low
            )
            return max(low, min(high, whole)) % (1 << bits)
        return whole % (1 << bits) if whole is not None and low <= whole <= high else None

    return convert


def is_exact(name: str, source: Type, result: Type, operands: list[int], value: int) -> bool:
    """Whether nothing was rounded and everything is finite, so that the order cannot matter."""
    old, new = format_of(source), format_of(result)
    if old is None or new is None:
        return True
    numbers = [*map(old.decode, operands), new.decode(value)]
    if name in APPROXIMATE or not all(map(math.isfinite, numbers)):
        return False
    *given, got = map(Fraction, numbers)
    if name == "sqrt":
        return got * got == given[0]
    if name in ("fma", "fmuladd"):
        return got == given[0] * given[1] + given[2]
    return name not in ("fadd", "fsub", "fmul", "fdiv", "fptrunc") or got == _EXACT[name](*given)
