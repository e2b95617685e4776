"""Says in which round, and in which part of a vectorized loop, a witness goes wrong."""

from lanelens.ir.cycles import Cycle
from lanelens.lanes.graph.formula import name_of
from lanelens.lanes.graph.nodes import Kind
from lanelens.lanes.witness.blame import Blame
from lanelens.lanes.witness.hints import steps_of
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.trace import Event, Trace
from lanelens.lanes.witness.values import shown


def parts_of(trace: Trace) -> dict[Cycle, str]:
    """What each innermost loop is called. One that is narrower than the last continues it."""
    steps, names, last = steps_of(trace.graph), {}, 1
    order = {block: at for at, block in enumerate(trace.graph.blocks)}
    for cycle in sorted(steps, key=lambda each: order[each.header]):
        nodes = (node for block in cycle.own_blocks for node in trace.graph.blocks[block])
        width = steps[cycle]
        if any(node.lane for node in nodes):
            names[cycle] = "the vector epilogue" if width < last else "the vector loop"
        else:
            names[cycle] = "the scalar remainder" if width < last else "the loop"
        last = width
    return names


def story(witness: Witness, origin: Blame, src_title: str) -> str:
    """Such as "with n = 9, round 8 is run by the scalar remainder"; empty without loops."""
    (src, tgt), links = witness.traces, origin.links
    parts = parts_of(tgt)
    if not src.cycles.top_level or not parts or witness.is_rounding:
        return ""
    looping = [(ours, e) for ours, e in links if tgt.cycle(e.time) in parts]
    twins = [(ours, e) for ours, e in looping if ours and src.cycle(ours.time)]
    if (lost := origin.left_out) and src.cycle(lost.time):
        told = f"round {src.round(lost.time)} is left out{_resumed(tgt, origin, parts, ': ')}"
    elif resumed := _resumed(tgt, origin, parts, ""):
        told = resumed
    elif twins and twins[0][0] and (cycle := tgt.cycle(twins[0][1].time)):
        told = f"round {src.round(src.settled(twins[0][0]).time or twins[0][0].time)}"
        told += f" is run by {parts[cycle]}"
    elif looping and (cycle := tgt.cycle(time := looping[-1][1].time)):
        told = f"it goes wrong in round {tgt.round(time)} of {parts[cycle]}"
        if len(links) == 1 and not links[0][0] and len(rounds := _rounds(src)) == 1:
            told += f"; {src_title} runs {rounds[0]} round{'s' * (rounds[0] != 1)} in all"
    else:
        time = max((event.time for _, event in links[-2:]), default=len(tgt.run.visits))
        earlier = [parts[e] for at in range(1, time) if (e := tgt.cycle(at)) in parts and e]
        told = f"it goes wrong after {earlier[-1]}" if earlier else "it goes wrong outside any loop"
    counts = _counts(witness)
    return f"with {counts}, {told}" if counts else told


def _rounds(trace: Trace) -> list[int]:
    return [len(trace.times.get(each.header, ())) for each in trace.cycles]


def _resumed(tgt: Trace, origin: Blame, parts: dict[Cycle, str], lead: str) -> str:
    """If the wrong value is what a loop starts one of its PHIs from, after another loop ran."""
    start: Event | None = None
    for _, event in reversed(origin.links):
        if event.node.op is not Kind.PHI and event.time:
            break
        if event.node.op is Kind.PHI and tgt.cycle(event.time) in parts:
            start = event
            break
    cycle, value = start and tgt.cycle(start.time), start and tgt.value(start)
    if start is None or cycle is None or value is None or tgt.round(start.time):
        return ""
    verb = "resumes" if parts[cycle].endswith(("epilogue", "remainder")) else "starts"
    name, number = name_of(start.node), shown(value, start.node.type)
    return f"{lead}{parts[cycle]} {verb} {name} from {number}"


def _counts(witness: Witness) -> str:
    src, said = witness.traces[0], []
    for node in witness.inputs.hints.counts[:3]:
        for event in src.events(node)[:1]:
            if isinstance(value := src.value(event), int):
                said.append(f"{name_of(node)} = {shown(value, node.type)}")
    if vscale := src.graph.vscale:
        said.append(f"vscale = {vscale}")
    return " and ".join(said)
