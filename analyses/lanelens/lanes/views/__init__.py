"""What a reader sees of the lane graph: hover, hints, pictures, findings and the scalar twin."""

from collections.abc import Iterator

from lanelens.core.analysis import Action
from lanelens.core.facts import FunctionFacts
from lanelens.ir.span import Span
from lanelens.lanes.views import twin
from lanelens.lanes.views.hover import explain, prepare
from lanelens.lanes.views.patterns import inlay_hints
from lanelens.lanes.views.pictures import GRAPHS
from lanelens.lanes.views.rules import RULES, identity
from lanelens.lanes.views.screen import wants

REPORTS = (twin.SCALARIZE,)

__all__ = ["GRAPHS", "REPORTS", "RULES", "actions", "explain", "inlay_hints", "prepare", "wants"]


def actions(fn: FunctionFacts, span: Span) -> Iterator[Action]:
    yield from identity.actions(fn, span)
    yield from twin.actions(fn, span)
