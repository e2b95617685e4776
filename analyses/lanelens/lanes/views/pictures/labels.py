"""What the graphs share: captions, colours and the clusters for blocks."""

from collections import Counter
from collections.abc import Iterable

from lanelens.core.analysis import GraphRequest
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.graph import Cell, Cluster, Graph, Tone
from lanelens.ir.instructions import INVALID, Block, Call, Compare, Instruction, Phi
from lanelens.ir.values import Argument, Operand, Value
from lanelens.lanes.graph import Kind, LaneGraph, MemoryEdge, Node, lane_graph
from lanelens.lanes.graph.intrinsics import c_names
from lanelens.lanes.graph.nodes import WHOLE, Op
from lanelens.lanes.views.pictures.focus import Item

MEMORY = Tone.AMBER
MEANINGS = {
    Tone.GREEN: "argument",
    MEMORY: "memory (dashed edge: same bytes; dotted: may alias)",
    Tone.BLUE: "moves lanes",
    Tone.PURPLE: "PHI",
    Tone.QUIET: "unused lane",
    Tone.FAULT: "poison",
}
_TONES: dict[Op, Tone] = {
    Kind.ARGUMENT: Tone.GREEN,
    Kind.LOAD: MEMORY,
    Kind.STORE: MEMORY,
    Kind.PHI: Tone.PURPLE,
}
_MAX_OPERAND = 24
_MAX_OPERANDS = 4
_LARGE = 150
_MAX_FAN = 24


def title(fn: FunctionFacts, what: str, request: GraphRequest) -> str:
    around = f", around {request.focus}" if request.focus else ""
    vscale = lane_graph(fn).vscale
    return f"{fn.function.name}: {what}{around}" + (f", for vscale = {vscale}" if vscale else "")


def drop_fans(picture: Graph) -> None:
    """In a large picture, leaves out the edges of an argument that is used all over it.

    They cross everything, Graphviz spends most of its time on them, and the labels say as much.
    """
    if len(picture.nodes) > _LARGE:
        heads = {edge.head for edge in picture.edges}
        uses = Counter(e.tail for e in picture.edges if e.tail_port is None and e.tail not in heads)
        picture.edges = [edge for edge in picture.edges if uses[edge.tail] <= _MAX_FAN]
        for node, count in uses.items():
            if count > _MAX_FAN:
                node.rows = [*node.rows, [Cell(f"{count} edges not drawn")]]


def add_legend(picture: Graph) -> None:
    """Only the colours that occur."""
    tones = {cell.tone or node.tone for node in picture.nodes for row in node.rows for cell in row}
    picture.legend = [(tone, meaning) for tone, meaning in MEANINGS.items() if tone in tones]


def memory_style(*, is_certain: bool) -> str:
    return "dashed" if is_certain else "dotted"


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def c_name(fn: FunctionFacts, call: Call) -> str:
    """Empty for a call that has no lanes, as it may be at types that no instruction has."""
    names = c_names(call)
    is_whole = names and any(node.op in WHOLE for node in lane_graph(fn).made.get(call, ()))
    return "" if is_whole else " / ".join(names)


def heading(fn: FunctionFacts, value: Value) -> str:
    """An instruction without its types."""
    if isinstance(value, Argument):
        return f"{value.type} {value.name}"
    assert isinstance(value, Instruction)
    if value.opcode == INVALID:
        return clipped(" ".join(fn.function.source(value.span).split()), 2 * _MAX_OPERAND)
    operands = value.operands[:2] if value.opcode == "shufflevector" else value.operands
    texts = [_operand(fn, each) for each in operands[:_MAX_OPERANDS]]
    if isinstance(value, Phi):
        labels = (_operand(fn, each) for each in value.labels)
        texts = [f"[{text}, {label}]" for text, label in zip(texts, labels, strict=False)]
    listed = ", ".join(texts + ["…"] * (len(operands) > _MAX_OPERANDS))
    if isinstance(value, Call):
        text = f"{c_name(fn, value) or value.callee_name or _operand(fn, value.callee)}({listed})"
    elif isinstance(value, Compare):
        text = f"{value.opcode} {value.predicate} {listed}"
    else:
        text = f"{value.opcode} {listed}".rstrip()
    return f"{value.name} = {text}" if value.name else text


def _operand(fn: FunctionFacts, operand: Operand) -> str:
    text = " ".join(fn.function.source(operand.span).split())
    return clipped(text.replace(f"{operand.type.scalar} ", ""), _MAX_OPERAND)


def tone_of(graph: LaneGraph, value: Value) -> Tone:
    if not isinstance(value, Instruction):
        return Tone.GREEN
    if value in graph.routes or value.opcode in ("bitcast", "extractelement", "insertelement"):
        return Tone.BLUE
    tones = {node_tone(node) for node in graph.made[value]} - {Tone.PLAIN}
    return tones.pop() if len(tones) == 1 else Tone.PLAIN


def node_tone(node: Node) -> Tone:
    if node.op in WHOLE:
        return MEMORY if node.detail.reads or node.detail.writes else Tone.PLAIN
    return _TONES.get(node.op, Tone.PLAIN)


def place_of(fn: FunctionFacts, value: Value | None) -> Note | None:
    return fn.note(value.span) if isinstance(value, Instruction | Argument) else None


def is_back_edge(tail: Value | None, head: Value | None, order: dict[Block, int]) -> bool:
    if not isinstance(head, Phi) or not isinstance(tail, Instruction):
        return False
    return order[tail.block] >= order[head.block]


class Blocks:
    """A cluster for each block, unless there is only one."""

    def __init__(self, graph: LaneGraph, parent: Cluster | None = None) -> None:
        self.order = {block: number for number, block in enumerate(graph.blocks)}
        self._parent = parent
        self._clusters: dict[Block, Cluster] = {}

    def cluster(self, value: Value | None) -> Cluster | None:
        if len(self.order) < 2 or not isinstance(value, Instruction):
            return self._parent
        if value.block not in self._clusters:
            self._clusters[value.block] = Cluster(value.block.name, self._parent)
        return self._clusters[value.block]


def stands_alone(value: Value, root: Value | None) -> bool:
    """Whether to draw it though no edge touches it. `br label` and `ret void` say nothing."""
    return value is root or (isinstance(value, Instruction) and not value.is_terminator)


def thinned(
    memory: dict[tuple[Item, Item], bool], data: Iterable[tuple[Item, Item]], order: Iterable[Item]
) -> dict[tuple[Item, Item], bool]:
    """Memory edges, each with whether it is certain, less the uncertain ones that a path implies.

    `order` is that of execution.
    """
    if all(memory.values()):
        return memory
    parents: dict[Item, list[Item]] = {}
    for tail, head in [*data, *memory]:
        parents.setdefault(head, []).append(tail)
    bit = {tail: 1 << n for n, tail in enumerate(dict.fromkeys(tail for tail, _ in memory))}
    ancestors: dict[Item, int] = {}
    implied: dict[Item, int] = {}
    for head in order:
        far = near = 0
        for tail in parents.get(head, ()):
            if tail in ancestors:
                far, near = far | ancestors[tail], near | bit.get(tail, 0)
        implied[head], ancestors[head] = far, far | near
    return {
        (tail, head): is_certain
        for (tail, head), is_certain in memory.items()
        if is_certain or not implied.get(head, 0) & bit[tail]
    }


def thinned_by_instruction(
    graph: LaneGraph, edges: Iterable[MemoryEdge]
) -> dict[tuple[Value, Value], bool]:
    """The same between whole instructions."""
    memory: dict[tuple[Value, Value], bool] = {}
    for earlier, later, is_certain, _ in edges:
        tail, head = earlier.instruction, later.instruction
        if tail and head and tail is not head:
            memory[tail, head] = is_certain or memory.get((tail, head), False)
    data = ((each.value, user) for user in graph.made for each in user.used_values())
    return thinned(memory, data, graph.made)
