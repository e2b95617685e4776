"""The plain dependence graph: a node for each instruction, whatever its lanes do."""

from lanelens.core.analysis import GraphKind, GraphRequest
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import Cell, Edge, Graph, Node
from lanelens.ir.values import Value
from lanelens.lanes.graph import lane_graph, memory_edges
from lanelens.lanes.views.pictures import labels
from lanelens.lanes.views.pictures.focus import focus_of, focused


def _build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    graph, function = lane_graph(fn), fn.function
    picture = Graph(labels.title(fn, "data dependence graph", request))
    blocks = labels.Blocks(graph)
    root = focused(fn, request.focus)[0].value if request.focus else None
    values: list[Value] = [*function.arguments, *function.instructions]
    nodes = {
        value: Node(
            [[Cell(labels.heading(fn, value), bold=value is root)]],
            labels.place_of(fn, value),
            labels.tone_of(graph, value),
            blocks.cluster(value),
            focus_of(value),
        )
        for value in values
    }
    for user in function.instructions:
        for value in dict.fromkeys(each.value for each in user.used_values()):
            if value in nodes:
                ranks = not labels.is_back_edge(value, user, blocks.order)
                picture.edges.append(Edge(nodes[value], nodes[user], ranks=ranks))
    memory = labels.thinned_by_instruction(graph, memory_edges(graph))
    for (tail, head), is_certain in memory.items():
        style = labels.memory_style(is_certain=is_certain)
        picture.edges.append(Edge(nodes[tail], nodes[head], tone=labels.MEMORY, style=style))
    joined = {end for edge in picture.edges for end in (edge.tail, edge.head)}
    picture.nodes = [
        node for value, node in nodes.items() if node in joined or labels.stands_alone(value, root)
    ]
    if root is not None:
        picture.keep_slice([nodes[root]], request.depth)
    labels.drop_fans(picture)
    labels.add_legend(picture)
    return picture


DDG = GraphKind("ddg", "Data and memory dependences between instructions", _build, lambda _: True)
