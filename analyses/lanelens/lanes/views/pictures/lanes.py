"""The Vector-DDG: a vector is one node with a port for each lane, and edges run lane to lane."""

from collections.abc import Container, Iterator

from lanelens.core.analysis import GraphKind, GraphRequest
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import MAX_NODES, Cell, Edge, Graph, Node, Tone
from lanelens.ir.instructions import Instruction
from lanelens.ir.types import PointerType
from lanelens.ir.values import Value
from lanelens.lanes.graph import Formulas, Kind, memory_edges
from lanelens.lanes.graph.nodes import ACCESSES, WHOLE
from lanelens.lanes.views.demand import Demand
from lanelens.lanes.views.origins import Origins
from lanelens.lanes.views.patterns import pattern_of
from lanelens.lanes.views.pictures import labels
from lanelens.lanes.views.pictures.focus import focus_of, focused, slice_of
from lanelens.lanes.views.poison import Poison
from lanelens.lanes.views.wires import Port, Wires, is_vector_code

_MAX_CELLS = 64
_MAX_FORMULAS = 16
_MAX_EDGES = 3 * MAX_NODES
_WIDTH = 18


class _Picture:
    def __init__(self, fn: FunctionFacts, request: GraphRequest) -> None:
        self._fn, self._request = fn, request
        self._wires = fn.derive(Wires)
        self._graph = self._wires.graph
        self._blocks = labels.Blocks(self._graph)
        self._formulas = Formulas(_WIDTH, fn.derive(Origins).resolve)
        self._roots = focused(fn, request.focus) if request.focus else []
        self._picture = Graph(labels.title(fn, "lanes", request))
        self._picture.truncated = self._graph.is_truncated
        self._nodes: dict[Value, Node] = {}
        self._drawn: dict[Value, list[int]] = {}

    def build(self) -> Graph:
        function, picture = self._fn.function, self._picture
        values: list[Value] = [*function.arguments, *function.instructions]
        data = [(t, h) for value in values for h in self._ports(value) for t in self._feeding(h)]
        certain, loose = self._memory()
        if self._roots:
            kept = list(slice_of([*data, *certain], self._roots, self._request.depth))
        else:
            used = {tail.value for tail, _ in data}
            values = [each for each in values if each in used or labels.stands_alone(each, None)]
            kept = [port for value in values for port in self._ports(value)]
        for value, lane in kept:
            self._drawn.setdefault(value, []).append(lane)
        shown = self._within_budget(set(kept), data)
        for value in self._drawn:
            self._nodes[value] = picture.add(self._node(value, shown))
        for tail, head in data:
            if tail in shown and head in shown:
                ranks = not labels.is_back_edge(tail.value, head.value, self._blocks.order)
                picture.edges.append(self._edge(tail, head, Tone.PLAIN, "solid", ranks=ranks))
        picture.edges = list(dict.fromkeys(picture.edges))
        for tail, head in certain:
            if tail in shown and head in shown:
                picture.edges.append(self._edge(tail, head, labels.MEMORY, "dashed"))
        for earlier, later in loose:
            if earlier in self._nodes and later in self._nodes:
                ends = self._nodes[earlier], self._nodes[later]
                picture.edges.append(Edge(*ends, tone=labels.MEMORY, style="dotted"))
        labels.drop_fans(picture)
        labels.add_legend(picture)
        return picture

    def _ports(self, value: Value) -> list[Port]:
        return [Port(value, lane) for lane in self._wires.slots(value) or [0]]

    def _feeding(self, port: Port) -> Iterator[Port]:
        value = port.value
        if not isinstance(value, Instruction) or not self._wires.slots(value):
            return
        if self._wires.is_whole(value) and port.lane >= _MAX_FORMULAS:
            return
        yield from self._wires.feeding(port)

    def _memory(self) -> tuple[list[tuple[Port, Port]], list[tuple[Value, Value]]]:
        """Lane to lane where the bytes are known to overlap, else node to node."""
        edges = memory_edges(self._graph)
        exact: dict[tuple[Port, Port], None] = {}
        for earlier, later, is_certain, _ in edges:
            tail, head = earlier.instruction, later.instruction
            if is_certain and tail and head and tail is not head:
                ends = self._ports(head) if later.lane is None else [Port(head, later.lane)]
                exact |= dict.fromkeys((Port(tail, earlier.lane or 0), end) for end in ends)
        whole = labels.thinned_by_instruction(self._graph, edges)
        return list(exact), [pair for pair, is_certain in whole.items() if not is_certain]

    def _within_budget(self, kept: set[Port], data: list[tuple[Port, Port]]) -> set[Port]:
        """Leaves out the lanes and the values that Graphviz could not lay out in good time."""
        incoming: dict[Port, int] = {}
        for tail, head in data:
            incoming[head] = incoming.get(head, 0) + (tail in kept)
        shown: set[Port] = set()
        edges = 0
        for number, (value, lanes) in enumerate(list(self._drawn.items())):
            if number >= MAX_NODES or (number and edges > _MAX_EDGES):
                del self._drawn[value]
                continue
            ports = [Port(value, lane) for lane in sorted(lanes)[:_MAX_CELLS]]
            edges += sum(incoming.get(port, 0) for port in ports)
            shown.update(ports)
        self._picture.truncated |= len(shown) < len(kept)
        return shown

    def _node(self, value: Value, shown: Container[Port]) -> Node:
        fn, slots = self._fn, self._wires.slots(value)
        lines = [labels.heading(fn, value)]
        if isinstance(value, Instruction) and value.opcode == "shufflevector":
            lines = [f"{value.name} = shufflevector", pattern_of(value)]
        is_root = any(value is each.value for each in self._roots[:1])
        rows = [[Cell(text, bold=is_root)] for text in lines if text]
        tone = labels.tone_of(self._graph, value)
        if self._is_vector(value):
            lanes = [lane for lane in slots if Port(value, lane) in shown]
            lanes = list(slots) if len(slots) <= _MAX_FORMULAS // 2 else lanes
            above, below = zip(*self._cells(value, lanes, shown), strict=True)
            if self._address_of(value):
                above, below = (Cell("at", 2 * max(slots) + 2), *above), (Cell(" "), *below)
            if not isinstance(value, Instruction):
                rows.append(list(below))
            else:
                rows = [list(above), *rows, list(below)]
        elif slots and self._graph.lanes(value) and slots[0] in fn.derive(Poison):
            tone = Tone.FAULT
        elif slots and tone in (Tone.BLUE, labels.MEMORY) and slots[0].op not in WHOLE:
            rows.append([Cell(labels.clipped(self._formula(Port(value, 0)), 2 * _WIDTH))])
        place = labels.place_of(fn, value)
        return Node(rows, place, tone, self._blocks.cluster(value), focus_of(value))

    def _cells(
        self, value: Value, lanes: list[int], shown: Container[Port]
    ) -> Iterator[tuple[Cell, Cell]]:
        """Edges come in at a lane's number, and leave from its formula."""
        slots, poison = self._wires.slots(value), self._fn.derive(Poison)
        unused, inlet = set(self._fn.derive(Demand).unused(value)), max(slots) + 1
        for lane in lanes:
            node, focus, port = slots[lane], focus_of(value, lane), Port(value, lane)
            text = str(lane)
            if port not in shown:
                text = " "
            elif len(lanes) <= _MAX_FORMULAS:
                text = labels.clipped(self._formula(port), _WIDTH + 6)
            tone = Tone.FAULT if node in poison else Tone.QUIET if lane in unused else None
            bold = port in self._roots
            yield (
                Cell(str(lane), inlet + lane, tone, focus, bold),
                Cell(text, lane, tone, focus, bold),
            )

    def _formula(self, port: Port) -> str:
        node = self._wires.slots(port.value)[port.lane]
        text = self._formulas.of(node)
        return text.partition(" = ")[0] if node.op is Kind.STORE else text

    def _address_of(self, access: Value) -> Value | None:
        """The one pointer of a vector load or store. It gets a port beside those of the lanes."""
        if not isinstance(access, Instruction) or not self._is_vector(access):
            return None
        if not any(node.op in ACCESSES for node in self._graph.made[access]):
            return None
        pointers = (each.value for each in access.operands if isinstance(each.type, PointerType))
        return next((each for each in pointers if each in self._drawn), None)

    def _is_vector(self, value: Value) -> bool:
        slots = self._wires.slots(value)
        return len(slots) > 1 or any(slots) or (bool(slots) and value.type.fixed_lanes == 1)

    def _edge(self, tail: Port, head: Port, tone: Tone, style: str, *, ranks: bool = True) -> Edge:
        out = tail.lane if self._is_vector(tail.value) else None
        into = None
        if self._is_vector(head.value):
            count = max(self._wires.slots(head.value)) + 1
            is_address = style == "solid" and tail.value is self._address_of(head.value)
            into = count + (count if is_address else head.lane)
        ends = self._nodes[tail.value], self._nodes[head.value]
        return Edge(*ends, out, into, tone=tone, style=style, ranks=ranks)


LANES = GraphKind(
    "lanes",
    "The Vector-DDG: each vector with its lanes, and edges from lane to lane",
    lambda fn, request: _Picture(fn, request).build(),
    is_vector_code,
)
