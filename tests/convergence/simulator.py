"""Runs every thread of a generated kernel on its own, with none of the product's machine."""

from collections import Counter, defaultdict

from lanelens.convergence.instances import advance
from lanelens.ir.instructions import Call, Phi
from lanelens.ir.intrinsics import lookup
from lanelens.ir.metadata import Metadata
from lanelens.ir.values import Constant
from lanelens.semantics.folding import of_intrinsic, of_opcode
from lanelens.semantics.operations import signed

THREADS = 64


def traces(fn, n, m, memory):
    """For each thread its convergent calls, as (callee, dynamic instance, first operand)."""
    found = [[] for _ in range(THREADS)]
    for thread, events in enumerate(found):
        _call(fn, [("in", 0), ("out", 0), n, m], (), thread, memory, events)
    return found


def _call(fn, arguments, context, thread, memory, events):
    function, slots, rounds = fn.function, {}, Counter()
    values = dict(zip(function.arguments, arguments, strict=True))
    block, previous, iterations = function.blocks[0], None, ()

    def read(operand):
        is_constant = isinstance(operand.value, Constant | Metadata)
        return operand.as_unsigned() or 0 if is_constant else values[operand.value]

    while True:
        iterations = advance(function.cycles, iterations, block)
        phis = [each for each in block.instructions if isinstance(each, Phi)]
        values |= {p: read(v) for p in phis for v, label in p.incoming if label.value is previous}
        for each in block.instructions[len(phis) : -1]:
            given, instance = (
                [read(operand) for operand in each.operands],
                (context, each, iterations),
            )
            if isinstance(each, Call) and each.bundles:
                instance = each, read(each.bundles[0].operands[0])
            if isinstance(each, Call) and "convergence" in each.callee_name:
                rounds[instance] += 1
                values[each] = (instance, rounds[instance]) if each.bundles else context
            elif each.opcode == "alloca":
                values[each] = (each, 0)
            elif each.opcode == "store":
                slots[given[1]] = given[0]
            elif each.opcode == "load":
                values[each] = memory(given[0][1]) if given[0][0] == "in" else slots[given[0]]
            elif not isinstance(each, Call):
                values[each] = _compute(fn, each, given)
            elif callee := fn.scope.has_body(each.callee_name) and fn.scope.function(
                each.callee_name
            ):
                _call(callee, given, instance, thread, memory, events)
            elif "sreg" in each.callee_name:
                values[each] = thread
            elif "nvvm" in each.callee_name or each.callee_name == "@sum":
                events.append((each.callee_name, instance, given[0]))
                values[each] = 0
            elif kind := of_intrinsic(lookup(each.callee_name).name):
                values[each] = kind.at(each.operands[0].type, each.type).value(*given[: kind.arity])
        end = block.terminator
        if not end.targets:
            return
        cases = [0] if end.opcode == "br" else [each.as_unsigned() for each in end.operands[1:]]
        tested = read(end.operands[0]) if end.operands else None
        previous, block = (
            block,
            end.targets[cases.index(tested) + 1 if tested in cases else 0].value,
        )


def _compute(fn, instruction, given):
    if instruction.opcode == "getelementptr":
        index = signed(given[1], instruction.operands[1].type.bits)
        return given[0][0], given[0][1] + index * fn.scope.layout.alloc_size(
            instruction.source_type
        )
    if instruction.opcode in ("freeze", "addrspacecast"):
        return given[0]
    if instruction.opcode == "select":
        return given[1] if given[0] else given[2]
    predicate = getattr(instruction, "predicate", None)
    op = of_opcode(instruction.opcode).at(instruction.operands[0].type, instruction.type, predicate)
    return op.value(*given)


def meetings(found):
    """For each thread, each callee with the threads that run it together."""
    threads = defaultdict(set)
    for thread, events in enumerate(found):
        for _, instance, _ in events:
            threads[instance].add(thread)
    return [[(callee, threads[instance]) for callee, instance, _ in events] for events in found]


def has_divergent_barrier(found):
    return any("barrier" in c and len(who) < THREADS for each in meetings(found) for c, who in each)


def has_wrong_mask(found):
    """A lane is not in its own mask, or waits for ever."""
    queues = [list(events) for events in found]
    while True:
        ready = []
        for thread, queue in enumerate(queues):
            if not queue:
                continue
            callee, _, mask = queue[0]
            named = [thread // 32 * 32 + lane for lane in range(32) if mask >> lane & 1]
            named = range(THREADS) if "barrier" in callee else named
            if thread not in named:
                return True
            if all(not queues[each] or queues[each][0][::2] == (callee, mask) for each in named):
                ready.append(queue)
        if not ready:
            return any(queues)
        for queue in ready:
            del queue[0]
