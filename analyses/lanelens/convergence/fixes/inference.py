"""Adds tokens to a function that has none, by the heuristic of the talk 'Evolving "convergent"'.

The function gets an entry token, each cycle that holds a convergent call gets a heart, and each
call takes the heart of its innermost cycle. That always verifies, but guesses at intent.
"""

from lanelens.convergence.breaks import break_blocks
from lanelens.convergence.fixes.callers import tokenless_caller
from lanelens.convergence.fixes.rewrite import DeclinedError
from lanelens.convergence.fixes.wiring import Wiring
from lanelens.convergence.intrinsics import intrinsic
from lanelens.convergence.operations import Role, lacks_convergent, operations
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call

TITLE = "Add convergence control"


def add_control(fn: FunctionFacts, wiring: Wiring, *, breaks_keep_iteration: bool = False) -> str:
    _check_all_is_known(fn)
    role, title, breaks = Role.ENTRY, TITLE, break_blocks(fn)
    if "convergent" not in fn.attributes:
        if caller := tokenless_caller(fn):
            role = Role.ANCHOR
            title += f" from an anchor, since {caller} calls this function without a token"
        else:
            wiring.mark_convergent()
    found = operations(fn).all
    for operation in found:
        cycle = breaks.get(operation.block) if breaks_keep_iteration else None
        wiring.attach_root(operation, role, cycle)
    if leaving := [each.block.name for each in found if each.block in breaks]:
        where = f"the break block {leaving[0]}" if len(set(leaving)) == 1 else "break blocks"
        if breaks_keep_iteration:
            return f"{title}: in {where}, only threads that left on the same iteration meet"
        return f"{title}: in {where}, threads meet again whichever iteration they left on"
    return title


def _check_all_is_known(fn: FunctionFacts) -> None:
    """One convergent call that went without a token would make the function invalid."""
    function, scope = fn.function, fn.scope
    if function.has_errors or not function.cfg.is_complete:
        raise DeclinedError(f"{function.name} has a syntax error; correct that first")
    for call in fn.instructions(Call):
        name = call.callee_name
        if name and call not in operations(fn).of and not intrinsic(name):
            is_plain = scope.signature(name) and all(
                lacks_convergent(scope, each)
                for each in (scope.callee_attributes(call), scope.expand(call.attributes))
            )
            if not is_plain and not scope.variable(name):
                raise DeclinedError(f"the file does not say whether {name} is convergent")
