"""Scalable vectors have lanes only for a given `vscale`, so views of them choose one."""

import re

from lanelens.core.facts import FunctionFacts
from lanelens.core.layouts import layout_of
from lanelens.lanes.graph import LaneGraph, lane_graph
from lanelens.lanes.graph.build import GraphFacts, build

_SHOWN_VSCALE = 2
"""With 1, a reader could not tell what grows with it."""


def shown(fn: FunctionFacts) -> FunctionFacts:
    """The function, with a lane graph in which every vector has lanes."""
    return fn.derive(_shown)


def shown_graph(fn: FunctionFacts) -> LaneGraph:
    return lane_graph(shown(fn))


def _shown(fn: FunctionFacts) -> FunctionFacts:
    if isinstance(fn, GraphFacts) or not re.search(r"<\s*vscale\b", fn.function.text):
        return fn
    ends = [int(e) for e in re.findall("[0-9]{1,4}", fn.attributes.get("vscale_range") or "")]
    vscale = max(ends[0], min(_SHOWN_VSCALE, ends[-1] or _SHOWN_VSCALE)) if ends else _SHOWN_VSCALE
    return GraphFacts(build(fn, layout_of(fn.scope), vscale or 1))
