"""Where rounding is left open, how far a computed number may lie from its formula's real result.

Reassociation keeps the real result. So two numbers that are further apart than their errors come
from different formulas, and rounding alone never makes a witness.
"""

import math
from fractions import Fraction

from lanelens.lanes.witness.values import MARGIN, Rough
from lanelens.semantics.float_intrinsics import Canonicalize, FAbs, FloatExtreme, Fma, Sqrt
from lanelens.semantics.floats import Arithmetic, Binary, FAdd, FCmp, FDiv, FMul, FNeg, FPCast, FSub
from lanelens.semantics.formats import Format
from lanelens.semantics.operations import Operation

_UNCHANGED = (FNeg, FAbs, FPCast, Canonicalize, FAdd, FSub, FloatExtreme)


def error_of(value: int) -> float:
    return value.error if isinstance(value, Rough) else 0.0


def carried(op: Operation, numbers: list[float], errors: list[float]) -> float | None:
    """What the operands' errors become; None if nothing useful can be said."""
    if not any(errors):
        return 0.0
    if isinstance(op, _UNCHANGED):
        return sum(errors)
    (a, b), (da, db) = (abs(numbers[0]), abs(numbers[1 % len(numbers)])), (errors * 2)[:2]
    if isinstance(op, FMul | Fma):
        return a * db + b * da + da * db + sum(errors[2:])
    if isinstance(op, FDiv) and db < b / 2:
        return 2 * (da + a / b * db) / b
    if isinstance(op, Sqrt) and da < a / 2:
        return da / math.sqrt(a)
    if isinstance(op, FCmp) and abs(numbers[0] - numbers[1]) > MARGIN * (da + db):
        return 0.0
    return None


def is_exact(op: Operation, numbers: list[float], result: float) -> bool:
    """Whether nothing was rounded, so that the order cannot matter. All must be finite."""
    if not isinstance(op, Sqrt | Fma | Binary | FPCast):
        return not (isinstance(op, Arithmetic) and op.is_approximate)
    *given, got = map(Fraction, [*numbers, result])
    if isinstance(op, Sqrt):
        return got * got == given[0]
    if isinstance(op, Fma):
        return got == given[0] * given[1] + given[2]
    return bool(got == (type(op).function(*given) if isinstance(op, Binary) else given[0]))


def rough(bits: int, of: Format, error: float, size: float) -> Rough:
    """`size` is that of the largest number that was rounded on the way."""
    value = Rough(bits)
    value.error = error + max(math.ldexp(size, -of.fraction), of.decode(1))
    return value


def ulps_apart(a: int, b: int, of: Format) -> int | None:
    """How many steps lead from one number to the other. None unless both are finite."""
    if max(a & ~of.sign, b & ~of.sign) >= of.infinity:
        return None
    first, second = (of.sign - each if each & of.sign else each for each in (a, b))
    return abs(first - second)
