"""Under fast-math, how far a computed number may lie from the real result of its formula.

Reassociation keeps the real result. So two numbers that are further apart than their errors come
from different formulas, and rounding alone never makes a witness.
"""

import math

from lanelens.semantics.formats import Format
from lanelens.lanes.witness.values import MARGIN, Rough

_UNCHANGED = ("fneg", "fabs", "fpext", "fptrunc", "canonicalize", "fadd", "fsub")


def error_of(value: int) -> float:
    return value.error if isinstance(value, Rough) else 0.0


def carried(name: str, numbers: list[float], errors: list[float]) -> float | None:
    """What the operands' errors become; None if nothing useful can be said."""
    if not any(errors):
        return 0.0
    if name in _UNCHANGED or name.startswith(("min", "max")):
        return sum(errors)
    (a, b), (da, db) = (abs(numbers[0]), abs(numbers[1 % len(numbers)])), (errors * 2)[:2]
    if name in ("fmul", "fma", "fmuladd"):
        return a * db + b * da + da * db + sum(errors[2:])
    if name == "fdiv" and db < b / 2:
        return 2 * (da + a / b * db) / b
    if name == "sqrt" and da < a / 2:
        return da / math.sqrt(a)
    if name == "fcmp" and abs(numbers[0] - numbers[1]) > MARGIN * (da + db):
        return 0.0
    return None


def rough(bits: int, of: Format, error: float, size: float) -> Rough:
    """`size` is that of the largest number that was rounded on the way."""
    value = Rough(bits)
    value.error = error + max(math.ldexp(size, -of.fraction), of.decode(1))
    return value
