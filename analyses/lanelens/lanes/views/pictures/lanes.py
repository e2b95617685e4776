"""The Vector-DDG: a vector is one node with a port for each lane, and edges run lane to lane."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, islice, zip_longest

from lanelens.core.analysis import GraphKind, GraphRequest
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import MAX_NODES, Cell, Edge, Graph, Node, Tone
from lanelens.ir.instructions import Instruction
from lanelens.ir.types import PointerType
from lanelens.ir.values import Value
from lanelens.lanes.graph import Formulas, Kind, memory_edges
from lanelens.lanes.graph.nodes import ACCESSES, WHOLE
from lanelens.lanes.views import scalable
from lanelens.lanes.views.demand import Demand
from lanelens.lanes.views.origins import Origins
from lanelens.lanes.views.patterns import pattern_of
from lanelens.lanes.views.pictures import labels
from lanelens.lanes.views.pictures.focus import focus_of, focused
from lanelens.lanes.views.poison import Poison
from lanelens.lanes.views.wires import MAX_WHOLE_LANES, Port, Wires, is_vector_code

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
        picture, (certain, loose) = self._picture, self._memory()
        data = self._within_budget(self._slice(certain) if self._roots else self._everything())
        shown = {Port(value, lane) for value, lanes in self._drawn.items() for lane in lanes}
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

    def _everything(self) -> Iterator[Port]:
        function = self._fn.function
        values: list[Value] = [*function.arguments, *function.instructions]
        for value in values:
            if function.uses(value) or labels.stands_alone(value, None):
                yield from (Port(value, n) for n in islice(self._lanes(value), _MAX_CELLS + 1))

    def _slice(self, memory: list[tuple[Port, Port]]) -> Iterator[Port]:
        """What leads to the roots and what they lead to, nearest first."""
        before: dict[Port, list[Port]] = {}
        after: dict[Port, list[Port]] = {}
        for tail, head in memory:
            before.setdefault(head, []).append(tail)
            after.setdefault(tail, []).append(head)
        roots, depth = self._roots[: _MAX_CELLS + 1], self._request.depth
        earlier = _layers(roots, lambda port: [*self._feeding(port), *before.get(port, ())])
        later = _layers(roots, lambda port: [*self._fed(port), *after.get(port, ())])
        layers = zip_longest(earlier, later, fillvalue=())
        for back, forth in islice(layers, None if depth is None else depth + 1):
            yield from (*back, *forth)

    def _fed(self, port: Port) -> Iterator[Port]:
        for user in dict.fromkeys(user for user, _ in self._fn.function.uses(port.value)):
            yield from (Port(user, lane) for lane in self._wires.readers(port, user))

    def _lanes(self, value: Value) -> Iterable[int]:
        return self._wires.slots(value) or [0]

    def _ports(self, value: Value) -> list[Port]:
        return [Port(value, lane) for lane in self._lanes(value)]

    def _feeding(self, port: Port) -> Iterator[Port]:
        value = port.value
        if not isinstance(value, Instruction) or not self._wires.slots(value):
            return
        if self._wires.is_whole(value) and port.lane >= MAX_WHOLE_LANES:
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

    def _within_budget(self, ports: Iterable[Port]) -> list[tuple[Port, Port]]:
        """Takes as many as Graphviz can lay out in good time, and gives the edges into them."""
        edges: list[tuple[Port, Port]] = []
        seen: set[Port] = set()
        for port in ports:
            is_full = len(self._drawn) >= MAX_NODES or len(edges) > _MAX_EDGES
            if is_full and port.value not in self._drawn:
                self._picture.truncated = True
                break
            lanes = self._drawn.setdefault(port.value, [])
            if port not in seen and len(lanes) == _MAX_CELLS:
                self._picture.truncated = True
            elif port not in seen:
                seen.add(port)
                lanes.append(port.lane)
                edges += [(tail, port) for tail in self._feeding(port)]
        return edges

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


def _layers(roots: list[Port], step: Callable[[Port], list[Port]]) -> Iterator[list[Port]]:
    seen, layer = set(roots), roots
    while layer:
        yield layer
        layer = [each for each in dict.fromkeys(chain(*map(step, layer))) if each not in seen]
        seen.update(layer)


LANES = GraphKind(
    "lanes",
    "The Vector-DDG: each vector with its lanes, and edges from lane to lane",
    lambda fn, request: _Picture(scalable.shown(fn), request).build(),
    is_vector_code,
)
