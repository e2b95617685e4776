"""The `threads` graph of a finding: two threads of a run, and the calls at which they meet."""

from collections.abc import Sequence

from lanelens.convergence.barriers.faults import Fault
from lanelens.convergence.graphs.labels import local_name
from lanelens.convergence.meetings.witness import Witness
from lanelens.convergence.threads.run import Meeting, Run, Turn
from lanelens.convergence.threads.values import lowest
from lanelens.convergence.threads.wording import callee, circumstances, place, ranges
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.graph import Cell, Cluster, Edge, Graph, Node, Tone
from lanelens.pairs import Pair

THREAD_TONES = (Tone.BLUE, Tone.GREEN, Tone.PURPLE, Tone.QUIET)
_MAX_BLOCKS_NAMED = 4
_BEFORE, _AFTER = 3, 2
"""How many meetings are drawn around the one at fault."""


def via(names: list[str]) -> str:
    if len(names) > _MAX_BLOCKS_NAMED:
        names[_MAX_BLOCKS_NAMED - 2 : -1] = [f"{len(names) - _MAX_BLOCKS_NAMED + 1} more"]
    return "\n".join(names)


def of_fault(fn: FunctionFacts, faults: Sequence[Fault], focus: str | None) -> Graph:
    """The first, or the one in the block that `focus` names."""
    block = local_name(fn, focus) if focus else ""
    fault = next((e for e in faults if e.meeting.node.calls()[0][1].block.name == block), faults[0])
    run = fault.run
    graph = Graph(f"{fn.function.name} in {run.launch}{circumstances(run, fault.present)}")
    threads = [each for each in (fault.present, fault.absent) if each is not None]
    draw(graph, run, threads, fault.meeting)
    graph.legend = [(Tone.AMBER, "where the threads part"), (Tone.FAULT, "the call at fault")]
    return graph


def of_pair(pair: Pair, witness: Witness) -> Graph:
    run = witness.src.run
    graph = Graph(f"Who meets in {pair.src_title} and in {pair.tgt_title}, of {run.launch}")
    for title, group in ((pair.src_title, witness.src), (pair.tgt_title, witness.tgt)):
        first = len(graph.nodes)
        draw(graph, group.run, [witness.both, witness.one], group.meeting, Cluster(title))
        for node in graph.nodes[first:] if group is witness.tgt and pair.prefix else ():
            node.place = None  # CHECK lines hold this function, in another text.
    graph.legend = [
        (Tone.AMBER, "where the threads part"),
        (Tone.FAULT, "the meeting that differs"),
    ]
    return graph


def draw(
    graph: Graph, run: Run, threads: Sequence[int], wrong: Meeting, cluster: Cluster | None = None
) -> None:
    chosen = sum(1 << each for each in threads)
    meetings = [each for each in run.meetings if each.threads & chosen]
    at = meetings.index(wrong)
    shown = meetings[max(0, at - _BEFORE) : at + 1 + _AFTER]
    first = meetings[at - _BEFORE - 1].turns if at > _BEFORE else 0
    is_cut = shown[-1] is not meetings[-1]
    parting = run.parting(wrong, *threads) if len(threads) == 2 else None
    steps: list[Meeting | Turn] = []
    for meeting in shown:
        steps += [*run.turns[first : meeting.turns], meeting]
        first = meeting.turns
    steps += [] if is_cut else run.turns[first:]
    boxes: dict[object, Node] = {}
    for thread, tone in zip(threads, THREAD_TONES, strict=False):
        name = run.launch.name(thread)
        last = graph.add(Node([[Cell(name, bold=True)]], tone=tone, cluster=cluster))
        passed = ["…"] if at > _BEFORE else []
        for step in steps:
            box, target = None, None
            if isinstance(step, Turn):
                target = next((to for to, who in step.ways.items() if who >> thread & 1), None)
                if step is parting and step.segment.branch:
                    rows = [[Cell(f"the branch in {place(step.segment)}", bold=True)]]
                    new = Node(rows, step.segment.branch.note(), Tone.AMBER, cluster)
                    box = boxes[step.segment] = boxes.get(step.segment) or graph.add(new)
            elif step.threads >> thread & 1:
                key = step, run.launch.team_of(thread, step.sync.team)
                box = boxes[key] = boxes.get(key) or graph.add(_box(run, step, thread, cluster))
                box.tone = Tone.FAULT if step is wrong else Tone.PLAIN
            if box:
                graph.edges.append(Edge(last, box, label=via(passed), tone=tone))
                last, passed = box, []
            passed += [target.block.name] if target else []
        fate = "ends" if run.exited >> thread & 1 and not is_cut else "goes on"
        end = graph.add(Node([[Cell(f"{name} {fate}")]], tone=tone, cluster=cluster))
        graph.edges.append(Edge(last, end, label=via(passed), tone=tone))


def _box(run: Run, meeting: Meeting, thread: int, cluster: Cluster | None) -> Node:
    node, team = meeting.node, run.launch.team_of(thread, meeting.sync.team)
    assert node.segment
    here = meeting.threads & team
    who = f"all {here.bit_count()} threads" if here == team and lowest(team) == 0 else ranges(here)
    rows = [[Cell(place(node.segment), bold=True)], [Cell(callee(node))], [Cell(who)]]
    at: Note = node.note()
    return Node(rows, at, cluster=cluster, focus=node.calls()[0][1].block.name)
