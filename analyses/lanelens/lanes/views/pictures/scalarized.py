"""The scalarized Vector-DDG: the lane graph itself, as the prover sees it."""

from collections.abc import Callable, Sequence

from lanelens.core import graph as drawn
from lanelens.core.analysis import GraphKind, GraphRequest
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import MAX_NODES, Cell, Cluster, Edge, Graph, Tone
from lanelens.ir.instructions import Call
from lanelens.ir.values import Value
from lanelens.lanes.graph import Formulas, Kind, MemoryEdge, Node, memory_edges
from lanelens.lanes.graph.alias import Objects
from lanelens.lanes.graph.formula import name_of
from lanelens.lanes.graph.nodes import WHOLE, unpacked
from lanelens.lanes.views import scalable
from lanelens.lanes.views.pictures import labels
from lanelens.lanes.views.pictures.focus import focus_of, focused, slice_of
from lanelens.lanes.views.poison import Poison
from lanelens.lanes.views.wires import Wires, is_vector_code

INLINE = (Kind.CONSTANT, Kind.GLOBAL, Kind.EXPRESSION, Kind.UNDEF, Kind.POISON)
"""Written into the formulas that use them, and given no box."""
_WIDTH = 44
_MAX_LOOSE = 32


def roots_of(fn: FunctionFacts, focus: str) -> list[Node]:
    wires = fn.derive(Wires)
    slots = ((wires.slots(value), lane) for value, lane in focused(fn, focus))
    return [each[lane] for each, lane in slots if lane in each]


def _value_of(node: Node) -> Value | None:
    value: Value | None = node.detail if node.op is Kind.ARGUMENT else node.instruction
    return value


def _are_apart(objects: Objects, edge: MemoryEdge) -> bool:
    a, b = edge.earlier, edge.later
    return bool(a.address and b.address) and objects.are_apart(
        a.args[0], b.args[0], is_values_only=True
    )


class Scalarized:
    """Draws one function's nodes into a picture."""

    def __init__(
        self, fn: FunctionFacts, cluster: Cluster | None = None, *, is_values_only: bool = False
    ) -> None:
        self._fn = fn
        self._wires = fn.derive(Wires)
        graph = self._wires.graph
        self._blocks = labels.Blocks(graph, cluster)
        # An address that only loads and stores use is merged into them.
        needed = {p for n in graph.nodes if n.op is not Kind.GETELEMENTPTR for p in n.parents}
        self._data = [
            (parent, node)
            for node in graph.nodes
            if node.op is not Kind.GETELEMENTPTR or node in needed
            for parent in dict.fromkeys(node.parents)
            if parent.op not in INLINE
        ]
        objects = Objects(graph)
        self._memory = {
            (each.earlier, each.later): each.is_certain
            for each in memory_edges(graph)
            if each.earlier.instruction is not each.later.instruction
            and not (is_values_only and _are_apart(objects, each))
        }
        joined = {end for edge in self._data for end in edge}
        self.nodes = [
            node
            for node in graph.nodes
            if node in joined
            or (
                node.instruction
                and node.args
                and node.op not in (Kind.GETELEMENTPTR, Kind.BR, Kind.RET)
            )
            or (node.op in WHOLE and node.instruction)
        ]

    def around(self, roots: Sequence[Node], depth: int | None) -> list[Node]:
        certain = [pair for pair, is_certain in self._memory.items() if is_certain]
        own = [(p, n) for n in roots for p in n.parents if p.op not in INLINE]
        self._data = list(dict.fromkeys([*self._data, *own]))
        return list(slice_of([*self._data, *certain], roots, depth))

    def draw(
        self,
        picture: Graph,
        nodes: Sequence[Node],
        roots: Sequence[Node],
        limit: int = MAX_NODES,
        through: Callable[[Node], Node] = lambda node: node,
    ) -> dict[Node, drawn.Node]:
        picture.truncated |= len(nodes) > limit or self._wires.graph.is_truncated
        bold, formulas = set(roots), Formulas(0, through)
        shown = {n: picture.add(self._node(n, formulas, is_root=n in bold)) for n in nodes[:limit]}
        for parent, head in self._data:
            tail = parent if parent in shown else unpacked(parent)
            if tail in shown and head in shown:
                is_back = labels.is_back_edge(_value_of(tail), head.instruction, self._blocks.order)
                picture.edges.append(Edge(shown[tail], shown[head], ranks=not is_back))
        memory = {
            (t, h): sure for (t, h), sure in self._memory.items() if t in shown and h in shown
        }
        memory = labels.thinned(memory, self._data, self._wires.graph.nodes)
        loose = [pair for pair, is_certain in memory.items() if not is_certain]
        if len(loose) > _MAX_LOOSE:  # One edge then stands for all between two instructions.
            firsts = {(t.instruction, h.instruction): (t, h) for t, h in reversed(loose)}
            memory = {pair: True for pair, is_certain in memory.items() if is_certain}
            memory |= dict.fromkeys(list(firsts.values())[-limit:], False)
            picture.truncated |= len(firsts) > limit
        for (tail, head), is_certain in memory.items():
            style = labels.memory_style(is_certain=is_certain)
            picture.edges.append(Edge(shown[tail], shown[head], tone=labels.MEMORY, style=style))
        return shown

    def _node(self, node: Node, formulas: Formulas, *, is_root: bool) -> drawn.Node:
        value, name = _value_of(node), name_of(node)
        formula = formulas.of(node)
        lane = node.lane or 0
        is_lane = value is not None and self._wires.slots(value).get(lane) is node
        if node.op is Kind.PHI:
            incoming = ", ".join(name_of(each) or formulas.of(each) for each in node.args[:4])
            formula = f"phi({incoming})"
        elif node.op in (Kind.OPAQUE, Kind.ALLOCA) and value:
            name, formula = "", labels.heading(self._fn, value)
        elif node.op is Kind.RESULT:
            formula = name
        elif node.op is Kind.LOAD:
            formula = f"load {formula}"
        elif node.op is Kind.STORE:
            name, _, formula = formula.partition(" = ")
            name = f"store {name}"
        is_named = name and name != formula and (is_lane or node.op is Kind.STORE)
        lines = [name, formula] if is_named else [formula]
        if is_lane and isinstance(value, Call) and (names := labels.c_name(self._fn, value)):
            lines.append(names)
        if node.mask:
            lines.append(f"if {name_of(node.mask) or formulas.of(node.mask)}")
        tone = Tone.FAULT if node in self._fn.derive(Poison) else labels.node_tone(node)
        return drawn.Node(
            [[Cell(labels.clipped(each, _WIDTH), bold=is_root)] for each in lines],
            labels.place_of(self._fn, value),
            tone,
            self._blocks.cluster(value),
            focus_of(value, node.lane if is_lane else None) if value else "",
        )


def _build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    fn = scalable.shown(fn)
    picture, side = Graph(labels.title(fn, "scalarized lanes", request)), Scalarized(fn)
    roots = roots_of(fn, request.focus) if request.focus else []
    side.draw(picture, side.around(roots, request.depth) if request.focus else side.nodes, roots)
    labels.drop_fans(picture)
    labels.add_legend(picture)
    return picture


SCALARIZED = GraphKind(
    "scalarized",
    "A node for each lane, with shuffles bypassed and addresses merged",
    _build,
    is_vector_code,
)
