"""Finds the instruction of `tgt` that let a round be left out, run twice or run too early."""

from collections.abc import Iterator

from lanelens.ir.instructions import Block
from lanelens.ir.types import I1, PointerType
from lanelens.lanes.graph.nodes import ACCESSES, Kind, Node, Op
from lanelens.lanes.witness.hints import exit_tests, slice_of, steps_of
from lanelens.lanes.witness.trace import Event, Trace
from lanelens.lanes.witness.values import Pointer
from lanelens.semantics.floats import FCmp
from lanelens.semantics.integers import ICmp, URem

_MAX_TESTS = 64


def switched_off(trace: Trace, op: Kind, place: Pointer) -> Event | None:
    """The lane of a masked access that would have touched the place."""
    for node in trace.graph.nodes:
        for event in trace.events(node) if node.op is op and node.mask else ():
            if trace.place(event) == place and not trace.value(trace.operands(event)[-1]):
                return event
    return None


def faulty_test(src: Trace, tgt: Trace, condition: Event) -> Event | None:
    """A comparison in the condition that `src` never makes on those values."""
    pending = [condition]
    for event in pending:
        node = event.node
        if isinstance(node.op, ICmp | FCmp):
            if not src.has_made(node.op, tuple(map(tgt.value, tgt.operands(event)))):
                return event
        elif node.type == I1 and len(pending) < _MAX_TESTS:
            pending += tgt.operands(event)
    return None


def mask_of(src: Trace, tgt: Trace, access: Event) -> Event:
    """What made its mask wrong, or else the access itself."""
    if access.node.mask is None:
        return access
    bit = tgt.settled(tgt.operands(access)[-1])
    return faulty_test(src, tgt, bit) or (bit if bit.node.instruction else access)


def overrunning(src: Trace, tgt: Trace, access: Event) -> Event:
    """Why `tgt` made an access in a round that `src` does not have."""
    cycle = tgt.cycle(access.time)
    if cycle is None or access.node.mask:
        return mask_of(src, tgt, access)
    step, rounds = steps_of(tgt.graph).get(cycle), tgt.round(access.time)
    tests = exit_tests(tgt.graph, cycle)
    for node in slice_of(tests):
        if isinstance(node.op, URem) and tgt.value(tgt.at(node.args[1], access.time)) != step:
            return tgt.at(node, access.time)
    if access.node.lane is None or not src.cycles.top_level:
        return access
    if rounds:
        return access if access.node.lane or tests[1:] else tgt.at(tests[0], access.time)
    for branch, _ in _branches(tgt, range(access.time - 1, 0, -1)):
        test = _test(tgt, branch)
        if isinstance(test.node.op, ICmp) and _is_a_minimum(tgt, test, step or 0):
            return test
    return access


def _is_a_minimum(trace: Trace, test: Event, step: int) -> bool:
    """Whether it let a count into the loop that is less than one round."""
    values = map(trace.value, trace.operands(test))
    return all(isinstance(each, int) and 0 < each < step for each in values)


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
    times = range(before.time if before else 1, after.time if after else len(tgt.run.visits))
    if culprit := _predicate(tgt, times, access.node.op) or _bypass(tgt, times):
        return culprit
    if after is None:
        return before
    if before is None or tgt.cycle(before.time) is not tgt.cycle(after.time):
        return resumed(tgt, after) or after
    return before


def _is_own(trace: Trace, node: Node) -> bool:
    nodes = trace.graph.nodes
    return node.op in ACCESSES and node.number < len(nodes) and nodes[node.number] is node


def resumed(trace: Trace, access: Event) -> Event | None:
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


def _bypass(trace: Trace, times: range) -> Event | None:
    branches = _branches(trace, times[::-1])
    return next((_test(trace, e) for e, other in branches if _leads_to_work(trace, other)), None)


def _predicate(trace: Trace, times: range, op: Op) -> Event | None:
    """The first condition that skipped a block with one lane's access."""
    successors = trace.graph.fn.function.cfg.successors
    for time in times:
        code, cycle = trace.run.visits[time - 1][0], trace.cycle(time)
        if code.condition is None or cycle is None:
            continue
        for other in successors[code.block]:
            is_skipped = successors[other] == [trace.block(time + 1)] and other in cycle.own_blocks
            if is_skipped and any(node.op is op for node in trace.graph.blocks[other]):
                return _test(trace, Event(code.last, time))
    return None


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
