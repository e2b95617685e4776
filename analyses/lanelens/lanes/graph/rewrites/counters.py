"""Gives a step of its own to a counter that trails another.

Of `for (i = 0; i + 4 <= n; i += 4)` clang makes a PHI for `i + 4`, and one for `i` that takes the
other's last value.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.ir.instructions import Instruction, Phi
from lanelens.ir.types import IntType
from lanelens.ir.values import Operand
from lanelens.lanes.graph.rewrites.draft import Draft, use
from lanelens.semantics.folding import fold
from lanelens.semantics.integers import Add


class Trailing(NamedTuple):
    phi: Phi
    taken: Operand
    """The leading PHI, on the back edge."""
    step: Instruction
    """What the leading PHI takes there."""


def trailing(instructions: list[Instruction]) -> Iterator[Trailing]:
    for phi in instructions:
        if isinstance(phi, Phi) and isinstance(phi.type, IntType) and len(phi.operands) == 2:
            for back in (0, 1):
                if step := _step_of_leader(phi, back):
                    yield Trailing(phi, phi.operands[back], step)


def separate(draft: Draft) -> None:
    for phi, taken, step in list(trailing(draft.instructions)):
        draft.open(step)
        own = draft.add(Instruction("add", phi.type, [use(phi), step.operands[1]]), phi.name)
        own.flags, taken.value = step.flags, own
        draft.add(step, step.name)
        draft.close()


def _step_of_leader(phi: Phi, back: int) -> Instruction | None:
    """If a PHI of the same block starts one step ahead, and is poison just if that step is."""
    leader = phi.operands[back].value
    if not isinstance(leader, Phi) or leader is phi or leader.block is not phi.block:
        return None
    incoming = {label.value: value for value, label in leader.incoming}
    again, first = (incoming.get(phi.labels[at].value) for at in (back, 1 - back))
    step = again and again.value
    if not first or not isinstance(step, Instruction) or step.opcode != "add":
        return None
    start, amount = phi.operands[1 - back].as_unsigned(), step.operands[1].as_unsigned()
    if step.operands[0].value is not leader or start is None or amount is None:
        return None
    ahead = fold(Add.at(phi.type), step.flags, start, amount)
    return step if ahead is not None and ahead == first.as_unsigned() else None
