"""What a reader sees of the lane graph: hover, hints and pictures."""

from lanelens.lanes.views.hover import explain, prepare
from lanelens.lanes.views.loops.shapes import roles
from lanelens.lanes.views.patterns import inlay_hints
from lanelens.lanes.views.pictures import GRAPHS

__all__ = ["GRAPHS", "explain", "inlay_hints", "prepare", "roles"]
