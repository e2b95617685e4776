"""Dynamic instances: which executions of a convergent call communicate, given each thread's path.

Two executions belong to one instance if their keys are equal:

    entry          the call alone, since all the threads are taken to enter together
    loop           the call, its token's instance, and how often the thread has run it with that
    with a token   the call, and its token's instance

LLVM promises nothing for an anchor or a tokenless call. Their threads are assumed to meet if they
are on the same iteration of every cycle around it, which is the most that can meet.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from lanelens.convergence.operations import Operation, Role, operations
from lanelens.convergence.verifier import faults
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle, CycleInfo
from lanelens.ir.instructions import Block


class Certainty(IntEnum):
    GUARANTEED = 0
    ASSUMED = 1
    """It hangs on an anchor or has no token, so the implementation may split it."""
    UNDEFINED = 2
    """A token rule is broken on the way to it."""


@dataclass(eq=False, slots=True)
class Instance:
    operation: Operation
    certainty: Certainty
    iteration: int = 0
    """For a loop intrinsic: how often its threads have run it with one token, from 1."""
    threads: list[int] = field(default_factory=list)


Trace = list[tuple[Block, list[Instance]]]
"""One thread's blocks, each with the instances that the thread takes part in there."""

Iterations = tuple[tuple[Cycle, int], ...]
"""For each cycle around a block, from the outermost in, how often its header has run."""


def advance(cycles: CycleInfo, before: Iterations, block: Block) -> Iterations:
    counts = [each for each in before if cycles.contains(each[0], block)]
    kept, entered, cycle = counts[-1][0] if counts else None, [], cycles.innermost(block)
    while cycle and cycle is not kept:
        entered.append((cycle, 0))
        cycle = cycle.parent
    return tuple((c, count + (c.header is block)) for c, count in (*counts, *reversed(entered)))


def simulate(fn: FunctionFacts, paths: Sequence[Sequence[Block]]) -> list[Trace]:
    broken = {each for fault in faults(fn) for each in fault.culprits}
    instances: dict[Hashable, Instance] = {}
    return [list(_run(fn, *each, broken, instances)) for each in enumerate(paths)]


def _run(
    fn: FunctionFacts,
    thread: int,
    path: Sequence[Block],
    broken: set[Operation],
    instances: dict[Hashable, Instance],
) -> Iterator[tuple[Block, list[Instance]]]:
    held: dict[Operation | None, Instance] = {}
    runs = Counter[tuple[Operation, Instance]]()
    iterations: Iterations = ()
    for step, block in enumerate(path):
        iterations = advance(fn.function.cycles, iterations, block)
        here = []
        for operation in operations(fn).in_block.get(block, ()):
            token, count = held.get(operation.parent), 0
            key: Hashable
            if operation in broken or (operation.bundles and operation.is_controlled and not token):
                key, certainty = (thread, step), Certainty.UNDEFINED
            elif token:
                if operation.role is Role.LOOP:
                    count = runs[operation, token] = runs[operation, token] + 1
                key, certainty = (token, count), token.certainty
            elif operation.role is Role.ENTRY:
                key, certainty = None, Certainty.GUARANTEED
            else:
                key, certainty = iterations, Certainty.ASSUMED
            instance = instances.setdefault((operation, key), Instance(operation, certainty, count))
            instance.threads.append(thread)
            held[operation] = instance
            here.append(instance)
        yield block, here
