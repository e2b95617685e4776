"""Writes a graph as DOT.

Ids are synthetic (`n3`, and `n3_1` for its port 1), since Graphviz renames those that begin with
`%`. Every fill is light and carries dark text, and every line is a mid tone, so one picture reads
on dark and light backgrounds. The hues are Okabe and Ito's, which colour-blind readers tell apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from math import lcm

from lanelens.core.findings import Note
from lanelens.core.graph import MAX_NODES, Cell, Cluster, Edge, Graph, Node, Tone
from lanelens.core.prose import printable

_INK = "#1a1a1a"
_MID = "#7d8590"
_LINE_AND_FILL = {
    Tone.PLAIN: (_MID, "#f6f8fa"),
    Tone.QUIET: ("#9aa1a9", "#dfe3e8"),
    Tone.BLUE: ("#2b8cc9", "#cde6f7"),
    Tone.GREEN: ("#009e73", "#c4eadf"),
    Tone.AMBER: ("#c98a00", "#fbe7b8"),
    Tone.PURPLE: ("#cc79a7", "#f2dae7"),
    Tone.FAULT: ("#d55e00", "#f9bf94"),
}
_MAX_LINE = 120
_MAX_LINES = 60
_MAX_COLUMNS = 4096
_MAX_CLUSTER_DEPTH = 100


@dataclass(frozen=True, slots=True)
class Dot:
    text: str
    places: dict[str, Note]
    focus: dict[str, str]
    truncated: bool
    more_places: dict[str, Sequence[Note]]


def write_dot(graph: Graph) -> Dot:
    ids = {node: f"n{number}" for number, node in enumerate(graph.nodes[:MAX_NODES])}
    truncated = graph.truncated or len(ids) < len(graph.nodes)
    lines = [
        "digraph lanelens {",
        f'  graph [bgcolor="transparent", fontname="Helvetica", fontsize=11, fontcolor="{_MID}", '
        f"nodesep=0.3, ranksep=0.45, labelloc=t, label=<{_caption(graph, truncated=truncated)}>];",
        f'  node [shape=plain, fontname="Courier", fontsize=11, fontcolor="{_INK}"];',
        f'  edge [fontname="Helvetica", fontsize=10, fontcolor="{_MID}", arrowsize=0.6];',
        *_clustered(ids),
        *(_edge(edge, ids) for edge in graph.edges if edge.tail in ids and edge.head in ids),
        "}\n",
    ]
    focus = {name: node.focus for node, name in ids.items() if node.focus}
    for node, name in ids.items():
        cells = (cell for row in node.rows for cell in row if cell.port is not None)
        focus |= {f"{name}_{cell.port}": cell.focus for cell in cells if cell.focus}
    places = {name: node.place for node, name in ids.items() if node.place}
    more = {name: node.more_places for node, name in ids.items() if node.more_places}
    return Dot("\n".join(lines), places, focus, truncated, more)


def _text(text: str) -> str:
    lines = text.split("\n")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES - 1 : -1] = ["..."]
    lines = [line if len(line) <= _MAX_LINE else f"{line[: _MAX_LINE - 3]}..." for line in lines]
    # Graphviz expands `\N` and its like in HTML labels too, and old versions trip over `]`.
    safe = [escape(printable(line)).replace("\\", "\\\\").replace("]", "&#93;") for line in lines]
    return "<BR/>".join(line if line.strip() else " " for line in safe)


def _caption(graph: Graph, *, truncated: bool) -> str:
    title = graph.title + (" (truncated: focus on a value to see the rest)" if truncated else "")
    keys = "".join(
        f'<TD BGCOLOR="{_LINE_AND_FILL[tone][1]}"><FONT COLOR="{_INK}" POINT-SIZE="9">'
        f"{_text(meaning)}</FONT></TD>"
        for tone, meaning in graph.legend
    )
    head = f'<TR><TD COLSPAN="{max(1, len(graph.legend))}"><B>{_text(title)}</B></TD></TR>'
    legend = f"<TR>{keys}</TR>" if keys else ""
    return f'<TABLE BORDER="0" CELLSPACING="4" CELLPADDING="3">{head}{legend}</TABLE>'


def _clustered(ids: dict[Node, str]) -> Iterator[str]:
    members: dict[Cluster | None, list[Node | Cluster]] = {None: []}
    for node in ids:
        member: Node | Cluster = node
        owner = node.cluster
        while owner not in members:
            assert owner is not None
            members[owner] = [member]
            member, owner = owner, owner.parent
        members[owner].append(member)
    numbers = {cluster: number for number, cluster in enumerate(members)}
    pending = [iter(members[None])]
    while pending:
        match next(pending[-1], None):
            case Node() as node:
                yield f"  {_node(node, ids[node])}"
            case Cluster() as cluster:
                if len(pending) <= _MAX_CLUSTER_DEPTH:  # Graphviz's parser has a small stack.
                    yield (
                        f'  subgraph cluster_{numbers[cluster]} {{ class="{cluster.tone.value}"; '
                        f'style=rounded; labeljust=l; color="{_LINE_AND_FILL[cluster.tone][0]}"; '
                        f"label=<{_text(cluster.label)}>;"
                    )
                pending.append(iter(members[cluster]))
            case None:
                pending.pop()
                if 0 < len(pending) <= _MAX_CLUSTER_DEPTH:
                    yield "  }"


def _node(node: Node, name: str) -> str:
    line, fill = _LINE_AND_FILL[node.tone]
    rows = [row for row in node.rows if row] or [[Cell("")]]
    columns = lcm(*map(len, rows))
    if columns > _MAX_COLUMNS:
        columns = max(map(len, rows))
    table = "".join(f"<TR>{_row(row, name, columns)}</TR>" for row in rows)
    return (
        f'{name} [id="{name}", class="{node.tone.value}", label=<<TABLE BORDER="0" CELLBORDER="1" '
        f'CELLSPACING="0" CELLPADDING="4" COLOR="{line}" BGCOLOR="{fill}">{table}</TABLE>>];'
    )


def _row(row: Sequence[Cell], name: str, columns: int) -> str:
    cells = []
    for cell in row:
        attributes = f' COLSPAN="{columns // len(row)}"' if columns >= 2 * len(row) else ""
        if cell.port is not None:
            attributes += f' PORT="p{cell.port}" ID="{name}_{cell.port}"'
            if cell.focus:  # Graphviz gives a cell an element of its own only if it has a link.
                attributes += f' HREF="#{name}_{cell.port}"'
        if cell.tone:
            attributes += f' BGCOLOR="{_LINE_AND_FILL[cell.tone][1]}"'
        if "\n" in cell.text:
            attributes += ' ALIGN="LEFT" BALIGN="LEFT"'
        text = f"<B>{_text(cell.text)}</B>" if cell.bold else _text(cell.text)
        cells.append(f"<TD{attributes}>{text}</TD>")
    return "".join(cells)


def _edge(edge: Edge, ids: dict[Node, str]) -> str:
    def end(node: Node, port: int | None, side: str) -> tuple[str, str]:
        if port is None:
            return ids[node], ids[node]
        compass = f":{edge.side}" if edge.side else side if edge.ranks else ""
        return f"{ids[node]}:p{port}{compass}", f"{ids[node]}_{port}"

    tail, tail_id = end(edge.tail, edge.tail_port, ":s")
    head, head_id = end(edge.head, edge.head_port, ":n")
    attributes = [
        f'class="{edge.tone.value} from-{tail_id} to-{head_id}"',
        f'color="{_LINE_AND_FILL[edge.tone][0]}"',
        *([f"style={edge.style}"] if edge.style != "solid" else []),
        *([f"label=< {_text(edge.label)} >"] if edge.label else []),
        *([] if edge.ranks else ["constraint=false"]),
        *([] if edge.arrow else ["arrowhead=none"]),
    ]
    return f"  {tail} -> {head} [{', '.join(attributes)}];"
