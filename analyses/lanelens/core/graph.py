"""A picture as plain data. `dot` writes it out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

from lanelens.core.findings import Note

MAX_NODES = 2000


class Tone(Enum):
    """What a colour means is for each graph's legend to say. The value is the SVG class."""

    PLAIN = "plain"
    QUIET = "quiet"
    BLUE = "blue"
    GREEN = "green"
    AMBER = "amber"
    PURPLE = "purple"
    FAULT = "fault"


@dataclass(eq=False, slots=True)
class Cluster:
    label: str
    parent: "Cluster | None" = None
    tone: Tone = Tone.QUIET


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    """Line feeds break it into left-aligned lines."""
    port: int | None = None
    """Lets an edge end at this cell. Unique within its node."""
    tone: Tone | None = None
    focus: str = ""
    """The `focus` argument that selects this cell, such as `%v[2]`."""
    bold: bool = False


@dataclass(eq=False, slots=True)
class Node:
    rows: Sequence[Sequence[Cell]]
    place: Note | None = None
    tone: Tone = Tone.PLAIN
    cluster: Cluster | None = None
    focus: str = ""
    """The `focus` argument that selects this node, such as `%v`."""
    more_places: Sequence[Note] = ()
    """For a node that stands for several instructions: those besides `place`."""


@dataclass(frozen=True, slots=True)
class Edge:
    tail: Node
    head: Node
    tail_port: int | None = None
    head_port: int | None = None
    label: str = ""
    tone: Tone = Tone.PLAIN
    style: str = "solid"
    """`solid`, `dashed`, `dotted`, `bold` or `invis`."""
    ranks: bool = True
    """False for an edge that should not place its head below its tail."""
    arrow: bool = True
    side: str = ""
    """`e` or `w`, for an edge between the rows of nodes: where it leaves and enters its ports."""


@dataclass(slots=True)
class Graph:
    title: str
    nodes: list[Node] = field(default_factory=list)
    """Those past `MAX_NODES` are left out of the picture, so put what matters first."""
    edges: list[Edge] = field(default_factory=list)
    legend: list[tuple[Tone, str]] = field(default_factory=list)
    truncated: bool = False
    """Set by a builder that has itself left something out."""
    paths: Sequence[Sequence[str]] = ()
    """For `threads`: the blocks of each thread that is drawn."""

    def add(self, node: Node) -> Node:
        self.nodes.append(node)
        return node

    def keep_slice(self, roots: Iterable[Node], depth: int | None) -> None:
        """Keeps what leads to `roots` and what they lead to, nearest first."""
        import networkx as nx  # noqa: PLC0415 - the import takes longer than most checks.

        forward: nx.DiGraph[Node] = nx.DiGraph()
        forward.add_nodes_from(self.nodes)
        forward.add_edges_from((edge.tail, edge.head) for edge in self.edges)
        sources = list(roots)
        distance: dict[Node, int] = {}
        for direction in (forward, forward.reverse(copy=False)):
            for steps, layer in enumerate(nx.bfs_layers(direction, sources)):
                if depth is not None and steps > depth:
                    break
                distance |= {node: min(steps, distance.get(node, steps)) for node in layer}
        self.nodes = sorted((n for n in self.nodes if n in distance), key=distance.__getitem__)
        self.edges = [e for e in self.edges if e.tail in distance and e.head in distance]
