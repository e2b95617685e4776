"""The `phi` graph: each chain with its members, their inputs and their votes."""

from collections.abc import Sequence
from textwrap import fill

from lanelens.core.analysis import GraphKind, GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import MAX_NODES, Cell, Cluster, Edge, Graph, Node, Tone
from lanelens.ir.instructions import Instruction
from lanelens.ir.names import canonical, nearest
from lanelens.ir.values import Argument, Value
from lanelens.phi.chains import Chain, Input, Member, is_amdgcn, prediction
from lanelens.phi.flip import smallest_change
from lanelens.phi.joins import join_at
from lanelens.phi.wording import name_of, place_of, reason, spelling, summary

_MEANINGS = {
    Tone.BLUE: "PHI that votes to break",
    Tone.AMBER: "PHI that does not",
    Tone.GREEN: "breakable input",
    Tone.QUIET: "other input",
    Tone.PURPLE: "cannot tell",
}
_MOST_EDGES = 4 * MAX_NODES


def _build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    graph = Graph(f"PHI chains of {fn.function.name}")
    chains = prediction(fn).chains
    if request.focus is not None:
        chain, member = _focused(fn, request.focus)
        _draw(fn, graph, chain, _nearest_first(chain, member, request.depth))
    elif not chains:
        graph.add(Node([[Cell(fill(_why_empty(fn), 60))]], tone=Tone.PLAIN))
    else:
        for chain in chains:
            _draw(fn, graph, chain, chain.members)
    tones = {node.tone for node in graph.nodes}
    graph.legend = [(tone, meaning) for tone, meaning in _MEANINGS.items() if tone in tones]
    return graph


def _why_empty(fn: FunctionFacts) -> str:
    if not is_amdgcn(fn.scope):
        return (
            "Only the AMDGPU backend breaks PHIs, and the target is not amdgcn. "
            "Give the file a target triple, or set target.triple."
        )
    if fn.function.has_errors or fn.function.has_type_conflict:
        return "The vote cannot be predicted until the function's errors are fixed."
    return f"No PHI here is a vector of more than {fn.scope.settings.phi.threshold} bits."


def _focused(fn: FunctionFacts, focus: str) -> tuple[Chain, Member]:
    name = canonical(f"%{focus.removeprefix('%')}")
    found = prediction(fn)
    value = fn.function.locals.get(name)
    users = [use.user for use in fn.function.uses(value)] if value else []
    for candidate in (value, *users):
        if candidate and candidate in found.places:
            return found.places[candidate]
    near = nearest(name, (name_of(phi) for phi in found.places))
    hint = f"; did you mean {near}?" if near else ""
    raise RequestError(f"{name} is neither a large PHI of {fn.function.name} nor its input{hint}")


def _nearest_first(chain: Chain, start: Member, depth: int | None) -> list[Member]:
    import networkx as nx  # noqa: PLC0415 - the import takes longer than most checks.

    members: dict[Value, Member] = {member.phi: member for member in chain.members}
    links: nx.Graph[Member] = nx.Graph()
    links.add_node(start)
    for member in chain.members:
        sources = (members.get(each.value.value) for each in member.inputs)
        links.add_edges_from((member, source) for source in sources if source)
    return list(nx.single_source_shortest_path_length(links, start, depth))


def _draw(fn: FunctionFacts, graph: Graph, chain: Chain, members: Sequence[Member]) -> None:
    def is_full() -> bool:
        graph.truncated |= len(graph.nodes) >= MAX_NODES or len(graph.edges) >= _MOST_EDGES
        return graph.truncated

    if is_full():
        return
    change = smallest_change(fn, chain)
    caption = [summary(chain), *([f"One change would flip the vote: {change}."] if change else [])]
    cluster = Cluster("\n".join(fill(line, 90) for line in caption))
    nodes: dict[Value, Node] = {}
    links: list[tuple[Value, Node, str]] = []
    in_chain = prediction(fn).places
    for member in members:
        if is_full():
            break
        head = nodes[member.phi] = graph.add(_member(fn, chain, member, cluster))
        for incoming in member.inputs:
            value, label = incoming.value.value, name_of(incoming.label.value)
            if value in in_chain:
                links.append((value, head, label))
            elif not is_full():
                if value not in nodes:
                    nodes[value] = graph.add(_input(fn, chain, incoming, cluster))
                tone = Tone.GREEN if incoming.judgement.is_breakable else Tone.QUIET
                graph.edges.append(Edge(nodes[value], head, label=label, tone=tone))
    graph.truncated |= len(links) > _MOST_EDGES
    graph.edges += [
        Edge(nodes[value], head, label=label, style="bold")
        for value, head, label in links[:_MOST_EDGES]
        if value in nodes
    ]


def _member(fn: FunctionFacts, chain: Chain, member: Member, cluster: Cluster) -> Node:
    phi = member.phi
    tone = Tone.BLUE if member.votes else Tone.PURPLE if member.may_vote else Tone.AMBER
    vote = "votes to break" if member.votes else "may vote" if member.may_vote else "no vote"
    if not member.is_used:
        fate = "unused, kept whole"
    elif chain.doubts:
        fate = "undecided"
    else:
        fate = f"becomes {chain.slicing}" if chain.is_broken else "kept whole"
    rows = [
        [Cell(f"{phi.name} = phi {phi.type}", bold=True)],
        [Cell(f"{vote}; {fate}\nPHIs of {phi.block.name}: {join_at(fn, phi.block).width}")],
    ]
    return Node(rows, fn.note(place_of(phi)), tone, cluster, phi.name)


def _input(fn: FunctionFacts, chain: Chain, incoming: Input, cluster: Cluster) -> Node:
    judgement, value = incoming.judgement, incoming.value.value
    tone = Tone.GREEN if judgement.is_breakable else Tone.QUIET
    if isinstance(value, Instruction):
        place = place_of(value)
    else:
        place = value.span if isinstance(value, Argument) else incoming.value.span
    rows = [
        [Cell(spelling(fn, incoming.value), bold=True)],
        [Cell(fill(reason(chain, incoming), 30, break_long_words=False))],
    ]
    return Node(rows, fn.note(place), Tone.PURPLE if judgement.is_doubtful else tone, cluster)


PHI_GRAPH = GraphKind(
    "phi",
    "Chains of large PHIs, with the inputs and votes by which AMDGPU breaks them",
    _build,
    lambda fn: bool(prediction(fn).chains),
)
