"""What a reader sees of the lane graph: hover, hints, pictures, findings and the scalar twin."""

from lanelens.lanes.views.hover import explain
from lanelens.lanes.views.patterns import inlay_hints
from lanelens.lanes.views.pictures import GRAPHS

__all__ = ["GRAPHS", "explain", "inlay_hints"]
