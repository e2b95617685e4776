"""The routines that C's complex `*` and `/` call, as far as C11's Annex G settles their results."""

import math

from lanelens.lanes.witness.rounding import rough
from lanelens.lanes.witness.values import NONDETERMINISTIC, KnownFPClass, Rough, Value
from lanelens.semantics.formats import Format

ROUTINES = frozenset(["@__mulsc3", "@__muldc3", "@__divsc3", "@__divdc3"])
_MODEST = 1e9
"""Within this, no way of computing a result overflows."""
_ROUNDINGS = 8


def result_of(name: str, of: Format, operands: list[Value]) -> list[Value]:
    """The real and the imaginary part."""
    numbers = [of.decode(e) for e in operands if isinstance(e, int) and not isinstance(e, Rough)]
    sizes = [abs(each) for each in numbers if each and math.isfinite(each)]
    if len(numbers) != 4 or not all(1 / _MODEST < each < _MODEST for each in sizes):
        return [NONDETERMINISTIC] * 2
    a, b, c, d = numbers
    divides = name.startswith("@__div")
    if all(map(math.isfinite, numbers)) and (c or d or not divides):
        exact = complex(a, b) / complex(c, d) if divides else complex(a, b) * complex(c, d)
        size = _ROUNDINGS * abs(exact)
        return [rough(of.encode(each), of, 0, size) for each in (exact.real, exact.imag)]
    if not divides:
        parts = _product(a, b, c, d)
    elif c == d == 0 and type(operands[2]) is int:
        parts = math.copysign(math.inf, c) * a, math.copysign(math.inf, c) * b
    else:
        return [NONDETERMINISTIC] * 2
    return [KnownFPClass(of.nan) if math.isnan(each) else of.encode(each) for each in parts]


def _product(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Where an operand is not finite. An infinite one makes the product infinite (G.5.1)."""
    x, y = a * c - b * d, a * d + b * c
    left, right = math.isinf(a) or math.isinf(b), math.isinf(c) or math.isinf(d)
    if not (math.isnan(x) and math.isnan(y) and (left or right)):
        return x, y
    a, b = (_boxed(each, is_infinite=left) for each in (a, b))
    c, d = (_boxed(each, is_infinite=right) for each in (c, d))
    return math.inf * (a * c - b * d), math.inf * (a * d + b * c)


def _boxed(part: float, *, is_infinite: bool) -> float:
    if is_infinite:
        return math.copysign(math.isinf(part), part)
    return 0.0 if math.isnan(part) else part
