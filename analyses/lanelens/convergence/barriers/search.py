"""Runs a kernel until a run shows a fault, or the work allowed is done."""

from collections.abc import Sequence

from lanelens.convergence.barriers.faults import Fault, faults_in
from lanelens.convergence.threads.inputs import Hints
from lanelens.convergence.threads.kernel import Kernel, Node
from lanelens.convergence.threads.lowering import kernel_of
from lanelens.convergence.threads.machine import Machine
from lanelens.convergence.threads.meanings import Team, Wait
from lanelens.convergence.threads.origins import Origins
from lanelens.convergence.threads.pointers import Pointers
from lanelens.convergence.threads.sizes import sizes_of
from lanelens.convergence.threads.slicing import Slice
from lanelens.convergence.threads.spellings import mentions_waiting
from lanelens.convergence.threads.trials import trials
from lanelens.convergence.uniformity.targets import OPENCL_BODY
from lanelens.core.callees import callees, callers, calls_such_a_function
from lanelens.core.facts import FunctionFacts, Scope

GPUS = ("amdgcn", "r600", "nvptx", "spir", "dxil", "air")
_ALL_LANES = 0xFFFF_FFFF


def may_wait(scope: Scope, text: str) -> bool:
    """Whether a function may wait for other threads, itself or in a helper."""
    if "call" not in text and "invoke" not in text:
        return False
    arch = scope.target.arch
    if arch and not arch.startswith(GPUS):
        return "arrier" in text and mentions_waiting(text)  # OpenCL for a CPU.
    return mentions_waiting(text) or calls_such_a_function(scope, text, mentions_waiting)


def barrier_faults(fn: FunctionFacts) -> Sequence[Fault]:
    return fn.derive(_search)


def _search(fn: FunctionFacts) -> Sequence[Fault]:
    text = fn.function.source(fn.function.span)
    kernel = kernel_of(fn) if may_wait(fn.scope, text) and not _is_a_copy(fn, text) else None
    faults = _run(kernel) if kernel else []
    # A helper is judged as its callers use it.
    is_left = (
        faults and kernel and not kernel.is_entry_point and callers(fn.scope, fn.function.name)
    )
    return [] if is_left else faults


def _is_a_copy(fn: FunctionFacts, text: str) -> bool:
    """Clang gives each OpenCL kernel twice: as a stub and its body, or inlined and left over."""
    name = fn.function.name
    if name.startswith(OPENCL_BODY):
        own = f"@{name.removeprefix(OPENCL_BODY)}"
        return fn.scope.has_body(own) and name not in callees(fn.scope.source(own) or "")
    body = OPENCL_BODY + name[1:]
    return body in callees(text) and fn.scope.has_body(body)


def _run(kernel: Kernel) -> list[Fault]:
    waits = [
        each for each in kernel.syncs if each.detail.sync.wait not in (Wait.NEVER, Wait.UNKNOWN)
    ]
    if not waits:
        return []
    pointers = Pointers(kernel)
    part, origins = Slice(kernel, pointers), Origins(kernel, pointers)
    part.include(waits)
    has_clusters = any(each.detail.sync.team is Team.CLUSTER for each in waits)
    demands: list[Node] = [
        operand
        for each in waits
        for role, operand in each.detail.roles.items()
        if role == "count" or (role == "mask" and origins.number(operand) != _ALL_LANES)
    ]
    if not part.is_complete or not (demands or part.can_differ(between_groups=has_clusters)):
        return []
    part.include_promises()
    if any(each.detail.sync.wait in (Wait.NAMED, Wait.MASKED) for each in waits):
        part.include(each for each in kernel.syncs if each.detail.sync.wait is Wait.UNKNOWN)
    machine, sizes, hints = Machine(part), sizes_of(kernel, origins), Hints()
    # Whoever launches the kernel answers for a mask or a count that comes from its inputs.
    machine.unread = set(filter(origins.is_input, set(demands)))
    hints.learn(part.in_order(), origins)
    if not kernel.is_entry_point and not sizes.is_exact():
        sizes.most = min(sizes.most, 256)
    for [run] in trials(
        lambda *given: [machine.run(*given)],
        sizes,
        hints,
        len(kernel.segments),
        has_clusters=has_clusters,
    ):
        if faults := faults_in(run, part, sizes):
            return faults
    return []
