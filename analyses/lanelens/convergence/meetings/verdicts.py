"""The verdict on the meetings of each pair that has a convergent call."""

from dataclasses import dataclass

from lanelens.convergence.meetings.proof import Side, gap
from lanelens.convergence.meetings.witness import Witness, search
from lanelens.convergence.operations import operations, possibly_convergent
from lanelens.convergence.threads.kernel import Kernel, Node
from lanelens.convergence.threads.lowering import kernel_of
from lanelens.convergence.threads.pointers import Pointers
from lanelens.convergence.threads.slicing import Slice
from lanelens.convergence.threads.wording import callee
from lanelens.convergence.verifier import faults
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call
from lanelens.pairs import Pair, have_one_signature, pairs_of
from lanelens.semantics.calls import call_model


@dataclass(frozen=True, slots=True)
class Verdict:
    pair: Pair
    witness: Witness | None = None
    doubt: str = ""
    """Why it is unknown. With neither this nor a witness, it is proved."""
    call: Node | None = None
    """Where the proof stopped, in either function."""
    is_broken: bool = False


def verdicts(fn: FunctionFacts) -> list[Verdict]:
    return fn.derive(_verdicts)


def _verdicts(fn: FunctionFacts) -> list[Verdict]:
    pairs = pairs_of(fn) if any(fn.instructions(Call)) else []
    return [
        _judge(pair)
        for pair in pairs
        if not pair.obstacle and any(map(_may_converge, (pair.src, pair.tgt)))
    ]


def _may_converge(fn: FunctionFacts) -> bool:
    return bool(operations(fn).all or fn.derive(possibly_convergent))


def _judge(pair: Pair) -> Verdict:
    before, after = kernel_of(pair.src), kernel_of(pair.tgt)
    if before is None or after is None or faults(pair.src) or faults(pair.tgt):
        return Verdict(pair, doubt="one of the functions has an error", is_broken=True)
    src, tgt = _side(before), _side(after)
    stopped = gap(src, tgt)
    if stopped is None:
        return Verdict(pair)
    if have_one_signature(pair.src, pair.tgt) and (witness := search(src, tgt)):
        return Verdict(pair, witness)
    doubt = f"other threads may meet at {callee(stopped.call)}, since {stopped.why}"
    return Verdict(pair, doubt=doubt, call=stopped.call)


def _side(kernel: Kernel) -> Side:
    return Side(Slice(kernel, Pointers(kernel)), [*filter(_matters, kernel.syncs)])


def _matters(node: Node) -> bool:
    frame, call = node.calls()[-1]
    assert isinstance(call, Call)
    effects = call_model(frame.fn, call).effects
    is_dead = (
        call.name and effects.returns and not effects.writes and not frame.fn.function.uses(call)
    )
    return not is_dead
