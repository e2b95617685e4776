"""The `cfg` graph."""

import re
from collections.abc import Mapping

from lanelens.core.analysis import GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import Cell, Cluster, Edge, Graph, Node, Tone
from lanelens.ir.cycles import Cycle
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.names import canonical, nearest

_MAX_LINES = 14
_MAX_WIDTH = 72
_ATTACHMENTS = re.compile(r"(?:, ![-\w.]+ !\d+)+$")
_EDGE_NAMES = {"br": ("true", "false"), "invoke": ("returns", "unwinds")}


def cfg_graph(fn: FunctionFacts, request: GraphRequest, roles: Mapping[Block, str]) -> Graph:
    function = fn.function
    cfg, cycles = function.cfg, function.cycles
    graph = Graph(f"Control flow of {function.name}")
    clusters: dict[Cycle | None, Cluster | None] = {None: None}
    for cycle in cycles:
        label = f"{'' if cycle.is_reducible else 'irreducible '}cycle {cycle.header.name}"
        clusters[cycle] = Cluster(label, clusters[cycle.parent], Tone.BLUE)
    nodes: dict[Block, Node] = {}
    for block in function.blocks:
        rows = [[Cell(block.name or "?", bold=True)], [Cell(_listing(function, block))]]
        if block in roles:
            rows.insert(0, [Cell(roles[block], tone=Tone.AMBER, bold=True)])
        cluster = clusters[cycles.innermost(block)]
        node = Node(rows, fn.note(block.span), _tone(function, block), cluster, block.name)
        nodes[block] = graph.add(node)
    for block in function.blocks:
        for successor, label in _edges(function, block).items():
            around = cycles.innermost(successor)
            is_back = bool(around and around.header is successor and cycles.contains(around, block))
            tone = Tone.BLUE if is_back else Tone.PLAIN
            graph.edges.append(
                Edge(nodes[block], nodes[successor], label=label, tone=tone, ranks=not is_back)
            )
    meanings = {Tone.GREEN: "entry", Tone.BLUE: "cycle header", Tone.QUIET: "unreachable"}
    shown = {node.tone for node in graph.nodes}
    graph.legend = [(tone, meaning) for tone, meaning in meanings.items() if tone in shown]
    if request.focus and cfg.blocks:
        graph.keep_slice([nodes[_block_named(function, request.focus)]], request.depth)
    return graph


def _tone(function: Function, block: Block) -> Tone:
    if block not in function.cfg.reachable:
        return Tone.QUIET
    cycle = function.cycles.innermost(block)
    if cycle and cycle.header is block:
        return Tone.BLUE
    return Tone.PLAIN if block.index else Tone.GREEN


def _listing(function: Function, block: Block) -> str:
    def line(instruction: Instruction) -> str:
        text = _ATTACHMENTS.sub("", " ".join(function.source(instruction.span)[:1000].split()))
        return text if len(text) <= _MAX_WIDTH else f"{text[: _MAX_WIDTH - 3]}..."

    body = block.instructions
    if len(body) <= _MAX_LINES:
        return "\n".join(map(line, body))
    head, tail = body[: _MAX_LINES - 4], body[-3:]
    return "\n".join([*map(line, head), f"... {len(body) - len(head) - 3} more", *map(line, tail)])


def _edges(function: Function, block: Block) -> dict[Block, str]:
    """One for each successor, labelled with every way to it."""
    terminator = block.terminator
    if terminator is None:
        return {}
    names = list(_EDGE_NAMES.get(terminator.opcode, ())) if len(terminator.targets) > 1 else []
    if terminator.opcode == "switch":
        names = ["default", *(function.source(each.span) for each in terminator.operands[1:])]
    labels: dict[Block, list[str]] = {}
    for number, target in enumerate(terminator.targets):
        if isinstance(target.value, Block):
            labels.setdefault(target.value, []).extend(names[number : number + 1])
    return {each: ", ".join(ways[:4] + ["..."] * (len(ways) > 4)) for each, ways in labels.items()}


def _block_named(function: Function, focus: str) -> Block:
    """A block, or the block of a value."""
    name = canonical(f"%{focus.removeprefix('%')}")
    value = function.locals.get(name)
    if value is None:
        near = nearest(name, function.locals)
        raise RequestError(
            f"{function.name} has no {name}" + (f"; did you mean {near}?" if near else "")
        )
    if isinstance(value, Instruction):
        return value.block
    return value if isinstance(value, Block) else function.blocks[0]
