"""The `convergence` graph: the CFG with its cycles, hearts, token edges and faults."""

from collections import deque

from lanelens.convergence.faults import label_of
from lanelens.convergence.graphs.labels import describe, local_name
from lanelens.convergence.operations import Operation, Role, operations
from lanelens.convergence.regions import regions
from lanelens.convergence.verifier import faults
from lanelens.core.analysis import GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.graph import MAX_NODES, Cell, Cluster, Edge, Graph, Node, Tone
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block, Instruction

_MAX_ROWS = 24
_LEGEND = {
    Tone.BLUE: "entry token",
    Tone.AMBER: "anchor",
    Tone.GREEN: "loop heart",
    Tone.PURPLE: "token to its use",
    Tone.FAULT: "breaks a rule",
}


def build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    function, found = fn.function, operations(fn)
    broken: dict[Operation, list[str]] = {}
    for fault in faults(fn):
        for culprit in fault.culprits:
            broken.setdefault(culprit, []).append(fault.rule.partition("/")[2])
    blocks = _blocks_to_show(fn, request, [each.block for each in broken])
    graph = Graph(f"Convergence in {function.name}", truncated=len(blocks) > MAX_NODES)
    clusters = _clusters(fn)
    nodes: dict[Block, Node] = {}
    ports: dict[Operation, int] = {}
    for block in sorted(blocks[:MAX_NODES], key=lambda each: each.index):
        cycle = function.cycles.innermost(block)
        rows = [[Cell(_title(fn, block), bold=True)]]
        inside = found.in_block.get(block, [])
        kept = set(sorted(inside, key=lambda each: (each not in broken, not each.role))[:_MAX_ROWS])
        for each in filter(kept.__contains__, inside):
            ports[each] = len(rows)
            rows.append([_cell(fn, each, len(rows), broken.get(each, []))])
        if len(kept) < len(inside):
            rows.append([Cell(f"and {len(inside) - len(kept)} more calls")])
        tone = Tone.PLAIN if block in function.cfg.reachable else Tone.QUIET
        node = Node(rows, Note(label_of(block)), tone, clusters.get(cycle), block.name)
        nodes[block] = graph.add(node)
    order = {block: rank for rank, block in enumerate(function.cycles.search_order)}
    for block, node in nodes.items():
        for target in dict.fromkeys(function.cfg.successors[block]):
            if target in nodes:
                goes_forward = order.get(block, -1) < order.get(target, 0)
                graph.edges.append(Edge(node, nodes[target], ranks=goes_forward))
    for use, port in ports.items():
        # Within a block, the row names its token, and an edge would only loop round the node.
        if use.token in ports and use.token and use.token.block is not use.block:
            ends = nodes[use.token.block], nodes[use.block], ports[use.token], port
            tone = Tone.FAULT if use in broken else Tone.PURPLE
            graph.edges.append(Edge(*ends, tone=tone, style="dashed", ranks=False, side="e"))
    tones = {row[0].tone for node in graph.nodes for row in node.rows}
    tones |= {edge.tone for edge in graph.edges}
    graph.legend = [(tone, meaning) for tone, meaning in _LEGEND.items() if tone in tones]
    return graph


def _title(fn: FunctionFacts, block: Block) -> str:
    cycle = fn.function.cycles.innermost(block)
    if block not in fn.function.cfg.reachable:
        return f"{block.name} (unreachable)"
    if cycle and cycle.header is block:
        return f"{block.name} (header)"
    return f"{block.name} (also an entry)" if cycle and block in cycle.entries else block.name


def _cell(fn: FunctionFacts, operation: Operation, port: int, rules: list[str]) -> Cell:
    text, focus = describe(fn, operation), operation.call.name
    if rules:
        return Cell(
            "\n".join([text, *(f"error: {each}" for each in rules)]), port, Tone.FAULT, focus
        )
    tone = {Role.ENTRY: Tone.BLUE, Role.ANCHOR: Tone.AMBER}.get(operation.role or Role.LOOP)
    return Cell(text, port, Tone.GREEN if regions(fn).heart_of(operation) else tone, focus)


def _clusters(fn: FunctionFacts) -> dict[Cycle | None, Cluster]:
    clusters: dict[Cycle | None, Cluster] = {}
    blamed = {fault.cycle for fault in faults(fn)}
    for cycle in fn.function.cycles:
        heart = regions(fn).hearts.get(cycle)
        state = f"heart {heart.name}" if heart else "no heart"
        label = f"cycle {cycle.header.name}: {state if cycle.is_reducible else 'irreducible'}"
        tone = Tone.FAULT if cycle in blamed else Tone.GREEN if heart else Tone.QUIET
        clusters[cycle] = Cluster(label, clusters.get(cycle.parent), tone)
    return clusters


def _blocks_to_show(fn: FunctionFacts, request: GraphRequest, faulty: list[Block]) -> list[Block]:
    """The nearest to the focus first; without one, the nearest to a fault."""
    function, cfg = fn.function, fn.function.cfg
    roots = _focused(fn, request.focus) if request.focus else faulty or function.blocks[:1]
    distance = dict.fromkeys(roots, 0)
    pending = deque(distance)
    while pending:
        block = pending.popleft()
        if distance[block] != request.depth:
            for each in (*cfg.successors[block], *cfg.predecessors[block]):
                if each not in distance:
                    distance[each] = distance[block] + 1
                    pending.append(each)
    return list(
        distance if request.depth is not None else distance | dict.fromkeys(function.blocks)
    )


def _focused(fn: FunctionFacts, focus: str) -> list[Block]:
    value = fn.function.locals.get(local_name(fn, focus))
    if isinstance(value, Block):
        return [value]
    if not isinstance(value, Instruction):
        raise RequestError(f"{fn.function.name} has no block or instruction called '{focus}'")
    operation = operations(fn).of.get(value)
    related = [operation.token, *operation.users] if operation else []
    return [value.block, *(each.block for each in related if each)]
