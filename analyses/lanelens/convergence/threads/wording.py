"""How messages and graphs speak of nodes and of a run's inputs."""

from collections.abc import Iterable
from itertools import groupby

from lanelens.convergence.threads.kernel import Node, Op, Segment
from lanelens.convergence.threads.meanings import Id
from lanelens.convergence.threads.run import Run
from lanelens.convergence.threads.values import Held, Threads, members, of_thread
from lanelens.ir.instructions import Call
from lanelens.ir.types import I1, IntType, PointerType, Type, member_type
from lanelens.semantics.formats import format_of
from lanelens.semantics.operations import signed

_MOST_NAMED = 4


def place(segment: Segment) -> str:
    """`%loop`, or `%loop of @helper`."""
    frame = segment.frame
    return (
        f"{segment.block.name} of {frame.fn.function.name}" if frame.caller else segment.block.name
    )


def subject(node: Node) -> str:
    if node.op is Op.BRANCH and node.segment:
        return f"the branch in {place(node.segment)}"
    return (node.instruction and node.instruction.name) or callee(node)


def callee(node: Node) -> str:
    call = node.instruction
    return (call.callee_name if isinstance(call, Call) else "") or "inline assembly"


def number(bits: int, of: Type) -> str:
    if encoding := format_of(of):
        return f"{encoding.decode(bits):g}"
    if of == I1:
        return "true" if bits else "false"
    return str(signed(bits, of.bits) if isinstance(of, IntType) else bits)


def arguments(run: Run, thread: int) -> dict[str, str]:
    """Those that the run read."""
    held = ((node, _spelt(value, node.type, thread)) for node, value in run.arguments.items())
    return {node.detail.name: text for node, text in held if text != "?"}


def _spelt(value: Held, of: Type, thread: int) -> str:
    if isinstance(value, list):
        parts = (_spelt(each, member_type(of, n) or of, thread) for n, each in enumerate(value))
        return f"<{', '.join(parts)}>"
    bits = of_thread(value, thread)
    return "?" if bits is None or isinstance(of, PointerType) else number(bits, of)


def listed(items: Iterable[str]) -> str:
    *first, last = [*items] or [""]
    if len(first) >= _MOST_NAMED:
        first, last = first[: _MOST_NAMED - 1], f"{len(first) - _MOST_NAMED + 2} more"
    return f"{', '.join(first)} and {last}" if first else last


def ranges(threads: Threads) -> str:
    """`threads 0-15 and 32-47`, numbered through the workgroup."""
    numbered = groupby(enumerate(members(threads)), lambda each: each[1] - each[0])
    runs = ([thread for _, thread in run] for _, run in numbered)
    said = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    if len(said) > _MOST_NAMED:
        return f"threads {', '.join(said[: _MOST_NAMED - 1])}, … ({threads.bit_count()} in all)"
    return f"thread{'s' * (threads.bit_count() > 1)} {listed(said)}"


def circumstances(run: Run, thread: int) -> str:
    """Such as ` with %n = 5`. Empty if the run read no input."""
    said = [f"{name} = {value}" for name, value in arguments(run, thread).items()]
    read = dict.fromkeys(each.name for at in run.memory if (each := run.kernel.object_at(at)))
    if read:
        said.append(f"some contents of {listed(read)}")
    if run.launch.position and any(id_ in (Id.GROUP, Id.GLOBAL) for id_, _ in run.asked):
        said.append(f"workgroup id {run.launch.position * run.launch.cluster[0]}")
    return f" with {listed(said)}" if said else ""
