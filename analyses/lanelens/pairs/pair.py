"""A function, `src`, and the one that is meant to refine it, `tgt`."""

from collections.abc import Callable
from dataclasses import dataclass

from lanelens.core.facts import FunctionFacts
from lanelens.core.settings import Grant
from lanelens.ir.span import Span


@dataclass(frozen=True, eq=False)
class Pair:
    src: FunctionFacts
    tgt: FunctionFacts
    """For CHECK lines, a function rebuilt from them, whose spans only `place` can read."""
    src_title: str
    tgt_title: str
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
    grants: frozenset[Grant] = frozenset()
    """What the user allows a proof to assume. Those that one implies are included."""
    pass_name: str = ""
    """The pass that made `tgt` of `src`, as `opt` spells it. Empty if it is not known."""
    may_reorder_fp: bool = False
    """The RUN line lets the loop vectorizer reorder floating point without fast-math flags."""
    place: Callable[[Span], Span] = lambda span: span
    """Where a span of `tgt` lies in the function that owns the pair."""
