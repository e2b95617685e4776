"""A scalar function and its vector twin."""

from collections.abc import Callable
from dataclasses import dataclass

from lanelens.core.facts import FunctionFacts
from lanelens.ir.span import Span


@dataclass(frozen=True, eq=False)
class Pair:
    scalar: FunctionFacts
    vector: FunctionFacts
    """For CHECK lines, a function rebuilt from them, whose spans only `place` can read."""
    scalar_title: str
    vector_title: str
    """What messages call the two."""
    prefix: str = ""
    """Of the CHECK lines."""
    is_guess: bool = False
    """Only their names suggest that they are meant to agree."""
    assumptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Assumptions whose failure could explain a difference."""
    obstacle: str = ""
    """Why the two cannot be compared."""
    place: Callable[[Span], Span] = lambda span: span
    """Where a span of the vector function lies in the function that owns the pair."""
