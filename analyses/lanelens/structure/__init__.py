"""What any function has, whatever it computes: its control-flow graph."""

from collections.abc import Sequence

from lanelens.core.analysis import Analysis, GraphKind, GraphRequest
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import Graph
from lanelens.structure.cfg_graph import cfg_graph


def structure(others: Sequence[Analysis]) -> Analysis:
    """The other analyses say what the blocks are for."""

    def build(fn: FunctionFacts, request: GraphRequest) -> Graph:
        roles = {block: role for each in others for block, role in each.block_roles(fn).items()}
        return cfg_graph(fn, request, roles)

    return Analysis(
        wants=lambda _scope, _name, _text: False,
        graphs=[GraphKind("cfg", "blocks, branches and cycles", build, lambda _: True)],
    )
