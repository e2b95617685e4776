"""A row of a target's table."""

from typing import NamedTuple

from lanelens.lanes.graph.intrinsics.site import Expansion


class Row(NamedTuple):
    expansion: Expansion
    c_name: str = ""
    """The C intrinsic that is this very call, if there is one.

    For NEON it is a template. `{q}` is `q` if the result has 128 bits, `{n}` is the width of its
    lanes, and `{t}` their type, such as `f32` or `*8`. Capitals say the same of the last vector
    operand.
    """
