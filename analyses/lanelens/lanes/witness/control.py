"""Finds the instruction of `tgt` that let a round be left out, run twice or run too early."""

from collections.abc import Iterator

from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.nodes import ACCESSES, Kind, Node
from lanelens.lanes.witness.trace import Event, Trace
from lanelens.lanes.witness.values import Pointer


def switched_off(trace: Trace, op: Kind, place: Pointer) -> Event | None:
    """The lane of a masked access that would have touched the place."""
    for node in trace.graph.nodes:
        for event in trace.events(node) if node.op is op and node.mask else ():
            if trace.place(event) == place and not trace.value(trace.operands(event)[-1]):
                return event
    return None


def mask_of(trace: Trace, access: Event) -> Instruction | None:
    """What computed its mask, or else the access itself."""
    bit = trace.settled(trace.operands(access)[-1]) if access.node.mask else access
    return bit.node.instruction or access.node.instruction


def skipping(src: Trace, access: Event, tgt: Trace) -> Event | None:
    """Why `tgt` never made this load or store of `src`."""
    place, writes = src.place(access), access.node.op is Kind.STORE
    if place is None:
        return None
    done: dict[int, Event] = {}
    for node, pointer, start, size, is_write, time in tgt.run.memory.touches:
        if pointer.object is place.object and is_write == writes and _is_own(tgt, node):
            done |= dict.fromkeys(range(start, start + size), Event(node, time))
    before = after = None
    for event in src.events(access.node):
        other = src.place(event)
        twin = done.get(other.offset) if other and other.object is place.object else None
        if twin and event.time < access.time:
            before = twin
        elif twin and event.time > access.time:
            after = after or twin
    if after is None:
        return _bypass(tgt, before.time if before else 1) or before
    if before is None or tgt.cycle(before.time) is not tgt.cycle(after.time):
        return _resumed(tgt, after) or after
    return before


def _is_own(trace: Trace, node: Node) -> bool:
    nodes = trace.graph.nodes
    return node.op in ACCESSES and node.number < len(nodes) and nodes[node.number] is node


def _resumed(trace: Trace, access: Event) -> Event | None:
    """The PHI outside the loop that gave an access its first address."""
    cone = trace.cone(trace.operands(access)[:1])
    phis = (each for each in cone if each.node.op is Kind.PHI)
    return next((e for e in phis if trace.cycle(e.time) is not trace.cycle(access.time)), None)


def _branches(trace: Trace, times: range) -> Iterator[tuple[Event, Block]]:
    """Each conditional branch outside innermost loops, with the way that it did not take."""
    successors = trace.graph.fn.function.cfg.successors
    for time in times:
        code, cycle = trace.run.visits[time - 1][0], trace.cycle(time)
        if code.condition is not None and (cycle is None or cycle.children):
            others = [each for each in successors[code.block] if each is not trace.block(time + 1)]
            yield from ((Event(code.last, time), each) for each in others)


def _leads_to_work(trace: Trace, block: Block) -> bool:
    """Whether a loop or an access that did not run lies that way."""
    pending, successors = [block], trace.graph.fn.function.cfg.successors
    for each in pending:
        if each not in trace.times:
            nodes = trace.graph.blocks[each]
            if trace.cycles.innermost(each) or any(node.op in ACCESSES for node in nodes):
                return True
            pending += [after for after in successors[each] if after not in pending]
    return False


def _bypass(trace: Trace, time: int) -> Event | None:
    branches = _branches(trace, range(len(trace.run.visits) - 1, time - 1, -1))
    return next((_test(trace, e) for e, other in branches if _leads_to_work(trace, other)), None)


def _test(trace: Trace, branch: Event) -> Event:
    [condition] = trace.operands(branch)
    return condition if condition.node.instruction else branch


def overlap_check(trace: Trace, time: int) -> Event | None:
    """The last test of addresses before the loop that was running then, or a constant one."""
    if trace.cycle(time) is None:
        return None
    for branch, other in _branches(trace, range(time - 1, 0, -1)):
        cone = [each.node for each in trace.cone(trace.operands(branch))]
        sees_addresses = any(isinstance(each.type, PointerType) for each in cone)
        is_constant = all(each.op is not Kind.ARGUMENT for each in cone)
        is_loaded = any(each.op is Kind.LOAD for each in cone)
        if ((sees_addresses and not is_loaded) or is_constant) and other is not trace.block(time):
            return _test(trace, branch)
    return None
