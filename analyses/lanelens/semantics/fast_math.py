"""What fast-math flags and the denormal mode do to an operation (LangRef, "Fast-Math Flags")."""

from functools import lru_cache
from typing import NamedTuple

from lanelens.ir.attributes import Attributes
from lanelens.ir.keywords import FAST_MATH
from lanelens.semantics.formats import INF, NAN

RELAXING = FAST_MATH - {"nnan", "ninf", "fast"}


class FastMath(NamedTuple):
    excluded: int
    """The classes of operands and results that make poison."""
    relaxed: frozenset[str]
    """The flags that allow another result."""


@lru_cache(maxsize=512)
def fast_math(flags: frozenset[str]) -> FastMath:
    flags = FAST_MATH if "fast" in flags else flags
    return FastMath(NAN * ("nnan" in flags) | INF * ("ninf" in flags), flags & RELAXING)


def flushes_denormals(function: Attributes) -> bool:
    return any(
        name.startswith('"denormal-fp-math') and set(value.replace(" ", "").split(",")) != {"ieee"}
        for name, value in function.entries.items()
    )
