"""What any function has, whatever it computes: its control-flow graph."""

from lanelens.core.analysis import Analysis, GraphKind
from lanelens.structure.cfg_graph import cfg_graph

ANALYSIS = Analysis(
    wants=lambda _scope, _name, _text: False,
    graphs=[GraphKind("cfg", "blocks, branches and cycles", cfg_graph, lambda _: True)],
)
