"""The `threads` graph: each thread's path, drawn through the dynamic instances that it joins."""

from collections.abc import Sequence
from itertools import groupby

from lanelens.convergence.barriers.search import barrier_faults
from lanelens.convergence.graphs import runs
from lanelens.convergence.graphs.labels import describe, local_name
from lanelens.convergence.graphs.paths import MAX_STEPS, default_paths, given_paths
from lanelens.convergence.graphs.runs import THREAD_TONES, via
from lanelens.convergence.instances import Certainty, Instance, Trace, simulate
from lanelens.convergence.meetings.verdicts import verdicts
from lanelens.convergence.regions import regions
from lanelens.core.analysis import GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.graph import Cell, Edge, Graph, Node, Tone
from lanelens.ir.instructions import Block

_MAX_ROWS = 12
_STYLES = ("solid", "dashed", "dotted")
_MEANINGS = {
    Certainty.GUARANTEED: (Tone.PLAIN, "one box: these threads communicate"),
    Certainty.ASSUMED: (Tone.AMBER, "assumed: the implementation may split the box"),
    Certainty.UNDEFINED: (Tone.FAULT, "undefined: a token rule is broken"),
}


def build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    if not fn.function.cfg.is_complete:
        raise RequestError(f"a branch in {fn.function.name} is unreadable; correct that first")
    for verdict in () if request.paths else verdicts(fn):
        if verdict.witness:
            return runs.of_pair(verdict.pair, verdict.witness)
    if not request.paths and (faults := barrier_faults(fn)):
        return runs.of_fault(fn, faults, request.focus)
    paths = given_paths(fn, request.paths) if request.paths else default_paths(fn)
    graph = Graph(f"Which threads meet in {fn.function.name}")
    graph.truncated = any(len(path) > MAX_STEPS for path in paths)
    paths = [path[:MAX_STEPS] for path in paths]
    graph.paths = [[block.name for block in path] for path in paths]
    nodes: dict[Instance, Node] = {}
    for thread, trace in enumerate(simulate(fn, paths)):
        _draw_thread(fn, graph, nodes, thread, trace)
    certainties = sorted({each.certainty for each in nodes})
    graph.legend = [_MEANINGS[each] for each in certainties]
    if request.focus:
        name = local_name(fn, request.focus)
        if name not in fn.function.locals:
            raise RequestError(f"{fn.function.name} has no block or value '{request.focus}'")
        roots = [
            node
            for each, node in nodes.items()
            if name in (each.operation.call.name, each.operation.block.name)
        ]
        if roots:
            graph.keep_slice(dict.fromkeys(roots), request.depth)
    return graph


def _tone(thread: int) -> Tone:
    return THREAD_TONES[thread % len(THREAD_TONES)]


def _draw_thread(
    fn: FunctionFacts, graph: Graph, nodes: dict[Instance, Node], thread: int, trace: Trace
) -> None:
    tone, style = _tone(thread), _STYLES[thread // len(THREAD_TONES) % len(_STYLES)]
    last = graph.add(Node([[Cell(f"thread {thread + 1}", bold=True)]], tone=tone))
    passed: list[Block] = []
    for block, instances in trace:
        if not instances:
            passed.append(block)
        # Calls that follow each other among the same threads share a box.
        for _, group in groupby(instances, lambda each: (each.threads, each.certainty)):
            run = list(group)
            if run[0] not in nodes:
                nodes.update(dict.fromkeys(run, graph.add(_box(fn, run))))
            node = nodes[run[0]]
            graph.edges.append(
                Edge(last, node, label=via([each.name for each in passed]), tone=tone, style=style)
            )
            last, passed = node, []
    final = trace[-1][0]
    fate = "goes on" if fn.function.cfg.successors[final] else "ends"
    place = Note(final.instructions[-1].span)
    end = graph.add(Node([[Cell(f"{thread + 1} {fate}")]], place, tone))
    graph.edges.append(
        Edge(last, end, label=via([each.name for each in passed]), tone=tone, style=style)
    )


def _box(fn: FunctionFacts, run: Sequence[Instance]) -> Node:
    first = run[0]
    title = first.operation.block.name
    if first.iteration and regions(fn).heart_of(first.operation):
        title += f", iteration {first.iteration}"
    lines = [describe(fn, each.operation) for each in run]
    if len(lines) > _MAX_ROWS:
        lines[_MAX_ROWS - 1 :] = [f"and {len(lines) - _MAX_ROWS + 1} more calls"]
    threads = [Cell(str(each + 1), tone=_tone(each), bold=True) for each in first.threads]
    rows = [[Cell(title, bold=True)], *([Cell(each)] for each in lines), threads]
    place, tone = Note(first.operation.call.span), _MEANINGS[first.certainty][0]
    others = [Note(each.operation.call.span) for each in run[1:]]
    return Node(rows, place, tone, focus=first.operation.block.name, more_places=others)
