"""Floating point under a rounding mode that the instruction itself names, as in AVX-512."""

import math
from enum import Enum
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from lanelens.semantics.float_intrinsics import Fma, Sqrt
from lanelens.semantics.floats import Arithmetic, FAdd, FSub, Number, OnFloats
from lanelens.semantics.formats import Format
from lanelens.semantics.operations import Expression

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt


class Direction(Enum):
    """The value is Z3's name for it."""

    NEAREST = "RNE"
    DOWN = "RTN"
    UP = "RTP"
    TO_ZERO = "RTZ"

    def adjusted(self, of: Format, nearest: int, excess: Number) -> int:
        """`excess` has the sign of the nearest number less the exact one."""
        is_negative = bool(nearest & of.sign)
        is_up = self is Direction.UP or (self is Direction.TO_ZERO and is_negative)
        if self is Direction.NEAREST or not excess or (excess > 0) == is_up:
            return nearest
        return nearest + (1 if is_up != is_negative else -1)


def _excess(nearest: float, exact: Fraction) -> Number:
    return nearest if math.isinf(nearest) else Fraction(nearest) - exact


class Directed(Arithmetic):
    """`detail` is an operation, and the `Direction` that takes the place of its own rounding."""

    @property
    def name(self) -> str:
        kind, direction = self.detail
        return f"{kind.at(self.source, self.result).name}.{direction.name.lower()}"

    def compute(self, *numbers: float) -> Number | None:
        kind, _ = self.detail
        number: Number | None = kind.at(self.source, self.result).compute(*numbers)
        return number

    def value(self, *operands: int) -> int | None:
        nearest, (kind, direction) = super().value(*operands), self.detail
        if nearest is None or self.old is None or self.new is None:
            return None
        numbers, rounded = [*map(self.old.decode, operands)], self.new.decode(nearest)
        if math.isnan(rounded) or not all(map(math.isfinite, numbers)):
            return nearest
        a, *rest = map(Fraction, numbers)
        if kind is Sqrt:
            return int(direction.adjusted(self.new, nearest, Fraction(rounded) ** 2 - a))
        try:
            exact = a * rest[0] + rest[1] if kind is Fma else kind.function(a, *rest) if rest else a
        except ZeroDivisionError:
            return nearest
        if not exact and direction is Direction.DOWN and kind in (FAdd, FSub, Fma):
            # A sum that cancels is -0 here: the mirror image of rounding to nearest.
            mirrored = [e if kind is Fma and at == 1 else -e for at, e in enumerate(numbers)]
            zero = self.compute(*mirrored)
            return None if zero is None else self.new.encode(zero) ^ self.new.sign
        return int(direction.adjusted(self.new, nearest, _excess(rounded, exact)))

    def encode_number(self, z: "Smt", *numbers: Any) -> Any:
        kind, direction = self.detail
        mode = getattr(z.z3, direction.value)(z.context)
        if kind.z3_function:
            return getattr(z.z3, kind.z3_function)(mode, *numbers, ctx=z.context)
        assert self.new is not None
        return z.z3.fpFPToFP(mode, numbers[0], z.float_sort(self.new), z.context)


class DirectedUnary(Directed):
    arity = 1


class DirectedTernary(Directed):
    arity = 3


class DirectedIntToFP(OnFloats):
    """`detail` says whether the integer is signed, and gives the `Direction`."""

    arity = 1

    @property
    def name(self) -> str:
        return f"{'s' if self.detail[0] else 'u'}itofp.{self.detail[1].name.lower()}"

    def value(self, *operands: int) -> int | None:
        if self.new is None:
            return None
        exact = Fraction(self.signed(operands[0]) if self.detail[0] else operands[0])
        nearest = self.new.encode(exact)
        excess = _excess(self.new.decode(nearest), exact)
        return int(self.detail[1].adjusted(self.new, nearest, excess))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if not (z.has_floats and self.new):
            return z.uninterpreted(self, *operands)
        convert = z.z3.fpSignedToFP if self.detail[0] else z.z3.fpUnsignedToFP
        mode = getattr(z.z3, self.detail[1].value)(z.context)
        number = convert(mode, operands[0], z.float_sort(self.new), z.context)
        return z.z3.fpToIEEEBV(number, z.context)


BY_ARITY = {1: DirectedUnary, 2: Directed, 3: DirectedTernary}
