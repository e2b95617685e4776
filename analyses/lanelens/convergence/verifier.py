"""Everything that LLVM's verifier would reject about a function's tokens."""

from collections.abc import Sequence

from lanelens.convergence.faults import Broken, Fault
from lanelens.convergence.flow import flow_faults
from lanelens.convergence.operations import operations
from lanelens.convergence.placement import placement_faults
from lanelens.convergence.regions import regions
from lanelens.core.facts import FunctionFacts


def faults(fn: FunctionFacts) -> Sequence[Fault]:
    return fn.derive(_verify)


def _verify(fn: FunctionFacts) -> list[Fault]:
    found = operations(fn)
    if not found.has_tokens:
        return []
    flow = list(flow_faults(fn, regions(fn)))
    # Once a heart has gone to its proper place, what came before it here no longer matters.
    displaced = {
        each.culprits[0]
        for each in flow
        if each.rule is Broken.SECOND_HEART
        or (each.rule is Broken.HEART_POSITION and _is_outside_headers(fn, each))
    }
    return [
        each
        for each in (*placement_faults(fn, found), *flow)
        if not (each.rule is Broken.LOOP_NOT_FIRST and each.culprits[0] in displaced)
    ]


def _is_outside_headers(fn: FunctionFacts, fault: Fault) -> bool:
    block = fault.culprits[0].block
    cycle = fn.function.cycles.innermost(block)
    return cycle is not None and cycle.header is not block
