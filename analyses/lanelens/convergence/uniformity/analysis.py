"""Uniformity as LLVM works it out."""

from dataclasses import dataclass

from lanelens.convergence.uniformity.propagation import Divergence, Way
from lanelens.convergence.uniformity.targets import Model, is_thread_id, model_for
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.values import Argument, Value


@dataclass(frozen=True, slots=True)
class Uniformity:
    model: Model
    divergence: Divergence


def uniformity(fn: FunctionFacts) -> Uniformity | None:
    """None for other targets, and while half-typed text may hide a source."""
    return fn.derive(_analyse)


def _analyse(fn: FunctionFacts) -> Uniformity | None:
    function, model = fn.function, model_for(fn)
    if model is None or function.has_errors or not function.cfg.is_complete:
        return None
    values: list[Argument | Instruction] = [*function.arguments, *function.instructions]
    sources: dict[Value, str] = {
        each: why for each in values if each.name and (why := model.source(each))
    }
    # Where there are several causes, the thread id is the one to show.
    sources = dict(sorted(sources.items(), key=lambda each: not is_thread_id(each[0])))
    shielded = model.always_uniform
    return Uniformity(model, Divergence(function, sources, lambda each: bool(shielded(each))))


def loop_that_excuses(
    fn: FunctionFacts, divergence: Divergence, value: Value, block: Block
) -> Cycle | None:
    """A loop whose heart token would make `value` uniform in `block`."""
    left = divergence.cycles_left(value, block)
    if value in divergence.causes:
        steps = (cause for _, cause in divergence.chain(value, divergence.causes[value]))
        first = next(each for each in steps if each.way is not Way.OPERAND)
        left = [first.cycle] if first.way is Way.TEMPORAL and first.cycle else []
    if not left or not divergence.is_complete:
        return None
    # The value may come from a loop within the one that was left.
    candidates = [left[0]]
    for each in candidates:
        if _is_uniform_per_iteration(fn, divergence, value, block, each):
            return each
        candidates += each.children[: max(0, 8 - len(candidates))]
    return None


def _is_uniform_per_iteration(
    fn: FunctionFacts, divergence: Divergence, value: Value, block: Block, loop: Cycle
) -> bool:
    """Threads of one heart token agree on the iteration of its loop and of the loops around it."""
    cfg, cycles = fn.function.cfg, fn.function.cycles
    if not loop.is_reducible or not cfg.dominates(loop.header, block):
        return False
    pending, seen = [(value, block)], set()
    while pending:
        each, reader = pending.pop()
        if any(not cycles.contains(c, loop.header) for c in divergence.cycles_left(each, reader)):
            return False
        if each in seen or each not in divergence.causes:
            continue
        seen.add(each)
        if (
            not isinstance(each, Instruction)
            or divergence.causes[each].way is Way.SOURCE
            or each in divergence.by_control
            or cycles.contains(loop, each.block)
            or not cfg.dominates(loop.header, each.block)
        ):
            return False
        pending += ((operand.value, each.block) for operand in each.used_values())
    return True
