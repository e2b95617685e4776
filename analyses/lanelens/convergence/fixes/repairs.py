"""The ways to repair each fault, the likeliest first.

A repair makes its changes in a `Wiring` and returns its title, or None if it does not apply. It
need not foresee every consequence: `actions` checks the result before it offers one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lanelens.convergence.breaks import break_blocks
from lanelens.convergence.faults import Broken, Fault
from lanelens.convergence.fixes.callers import tokenless_caller
from lanelens.convergence.fixes.rewrite import DeclinedError
from lanelens.convergence.fixes.wiring import Wiring, choices, cycle_left
from lanelens.convergence.operations import Operation, Role, operations
from lanelens.convergence.regions import regions
from lanelens.core.facts import FunctionFacts


class Repair(NamedTuple):
    make: Callable[[Wiring], str | None]
    is_fallback: bool = False
    """Offered only if nothing before it works."""
    purpose: str = "Attach a token"
    """The title under which a refusal is shown."""


def repairs(fn: FunctionFacts, fault: Fault) -> Iterator[Repair]:
    first = fault.culprits[0]
    if fault.rule is Broken.ENTRY_FUNCTION:
        purpose = f"Mark {fn.function.name} convergent"
        yield Repair(partial(_mark_convergent, fn), purpose=purpose)
        yield Repair(partial(_anchor, [first]))
        return
    if fault.rule in (Broken.ENTRY_BLOCK, Broken.ENTRY_NOT_FIRST):
        yield Repair(partial(_hoist_entry, fn, first))
    elif first.role in (Role.ENTRY, Role.ANCHOR):
        yield Repair(partial(_remove_bundles, fault.culprits))
    elif fault.rule in (Broken.LOOP_NOT_FIRST, Broken.SECOND_HEART):
        yield Repair(partial(_hoist_loop, fn, first))
        yield Repair(partial(_dissolve, first), is_fallback=True)
    elif fault.cycle and first.parent:
        yield from _cycle_repairs(fn, fault, first.parent)
    else:
        yield from _token_repairs(fn, fault)
    yield Repair(partial(_anchor, fault.culprits), is_fallback=True)


def _cycle_repairs(fn: FunctionFacts, fault: Fault, token: Operation) -> Iterator[Repair]:
    uses, first = fault.culprits, fault.culprits[0]
    inner = fn.function.cycles.innermost(first.block)
    if first.role is Role.LOOP and inner and inner.header is not first.block:
        yield Repair(partial(_move_heart, fn, first), purpose="Move the heart to its header")
    else:
        purpose = "Insert a loop heart"
        yield Repair(partial(_attach, fn, uses, token), purpose=purpose)
        yield Repair(partial(_attach_with_breaks, fn, uses, token), purpose=purpose)
    for other in choices(fn, first):
        yield Repair(partial(_attach, fn, uses, other), is_fallback=True)


def _token_repairs(fn: FunctionFacts, fault: Fault) -> Iterator[Repair]:
    uses, first = fault.culprits, fault.culprits[0]
    values = (each.value for bundle in first.bundles for each in bundle.operands)
    written = [token for each in values if (token := operations(fn).of.get(each)) and token.role]
    for token in dict.fromkeys(written if first.operand is None else ()):
        yield Repair(partial(_attach, fn, uses, token))
    if first.parent and first.parent.block is first.block and first.parent is not first:
        yield Repair(partial(_hoist_definition, first.parent))
    tokens = choices(fn, first)
    for token in tokens:
        yield Repair(partial(_attach, fn, uses, token))
    if fault.closer and first.parent:
        yield Repair(partial(_keep_open, fault.closer, first.parent))
    is_settled = any(not cycle_left(fn, token, first) for token in tokens)
    yield Repair(partial(_attach, fn, uses, None), is_fallback=is_settled)


def meaning(fn: FunctionFacts, token: Operation, use: Operation) -> str:
    """What taking `token` does to a call, as the end of a title."""
    if cycle := cycle_left(fn, token, use):
        return f"only threads that left {cycle.header.name} on the same iteration meet"
    innermost = next(regions(fn).open_before(use), None)
    if innermost and (cycle := cycle_left(fn, innermost, use)):
        return f"threads meet again, whichever iteration of {cycle.header.name} they left on"
    if cycle := regions(fn).heart_of(token):
        return f"threads on the same iteration of {cycle.header.name} meet"
    if token.role is Role.ENTRY:
        return f"threads that called {fn.function.name} together meet"
    return f"threads that ran {token.name} together meet"


def _root_role(fn: FunctionFacts) -> Role:
    return Role.ENTRY if "convergent" in fn.attributes else Role.ANCHOR


def _attach(
    fn: FunctionFacts, uses: Sequence[Operation], token: Operation | None, wiring: Wiring
) -> str:
    """`token` is for the first call. The others take it if they can, or else their own best."""
    names = []
    for use in uses:
        chosen = token
        if use.role in (Role.ENTRY, Role.ANCHOR):
            wiring.set_token(use, None)
            continue
        if use is not uses[0] and not (
            token and use.parent is token and use in regions(fn).crossing
        ):
            possible = choices(fn, use)
            if token not in possible or (token and cycle_left(fn, token, use)):
                chosen = next(iter(possible), None)
        names.append(
            wiring.attach(use, chosen) if chosen else wiring.attach_root(use, _root_role(fn))
        )
    calls = f"{len(uses)} calls" if len(uses) > 1 else ""
    if headers := [cycle.header.name for cycle in wiring.new_hearts]:
        where = " and ".join(headers) if len(headers) <= 2 else f"{len(headers)} loops"
        hearts = "a loop heart" if len(headers) == 1 else "loop hearts"
        return f"Insert {hearts} in {where} and rewire {calls or 'the call'}"
    if len(set(names)) > 1:
        return f"Give {calls} their tokens"
    title = f"Use {names[0]}" + (f" in {calls}" if calls else "")
    if token is None:
        return f"{title}, from the start of the function"
    used = operations(fn).of.get(fn.function.locals.get(names[0], token.call), token)
    return f"{title}: {meaning(fn, used, uses[0])}"


def attach_all(fn: FunctionFacts, uses: Sequence[Operation], wiring: Wiring) -> str:
    _attach(fn, uses, next(iter(choices(fn, uses[0])), None), wiring)
    return f"Give all {len(uses)} tokenless calls a token"


def _attach_with_breaks(
    fn: FunctionFacts, uses: Sequence[Operation], token: Operation, wiring: Wiring
) -> str | None:
    title, breaks = _attach(fn, uses, token, wiring), break_blocks(fn)
    leaving = [each for each in token.users if breaks.get(each.block) in wiring.new_hearts]
    for use in leaving:
        wiring.set_token(use, wiring.new_hearts[breaks[use.block]])
    if not leaving:
        return None
    return (
        f"{title}, and the break block {leaving[0].block.name} too: there, only threads that "
        "left on the same iteration meet"
    )


def _mark_convergent(fn: FunctionFacts, wiring: Wiring) -> str:
    if caller := tokenless_caller(fn):
        raise DeclinedError(
            f"{caller} uses tokens and calls {fn.function.name} without one, which would become "
            "an error; give that call a token first"
        )
    wiring.mark_convergent()
    return f"Mark {fn.function.name} convergent"


def _anchor(culprits: Sequence[Operation], wiring: Wiring) -> str:
    for each in culprits:
        if each.role:
            wiring.make_anchor(each)
        else:
            wiring.set_token(each, wiring.define(Role.ANCHOR, each.call))
    change = f"Make {culprits[0].name} an anchor" if culprits[0].role else "Use a new anchor"
    return f"{change}: the implementation chooses which threads meet"


def _remove_bundles(culprits: Sequence[Operation], wiring: Wiring) -> str:
    for each in culprits:
        wiring.set_token(each, None)
    return "Remove the 'convergencectrl' bundle"


def _merge(token: Operation, into: str, wiring: Wiring) -> str:
    wiring.replace(token, into)
    return f"Remove {token.name} and use {into}"


def _dissolve(loop: Operation, wiring: Wiring) -> str | None:
    return _merge(loop, loop.parent.call.name, wiring) if loop.parent else None


def _hoist_definition(token: Operation, wiring: Wiring) -> str:
    wiring.move_to_top(token, token.block)
    return f"Move {token.name} to the top of {token.block.name}"


def _hoist_entry(fn: FunctionFacts, entry: Operation, wiring: Wiring) -> str:
    first = next(each for each in operations(fn).all if each.role is Role.ENTRY)
    root = wiring.root(Role.ENTRY)
    for use in entry.users:  # From the first block, the token may have loops to enter.
        if use.parent and fn.function.cycles.innermost(use.block):
            wiring.attach_root(use, Role.ENTRY)
    if first is not entry:
        return _merge(entry, root, wiring)
    return f"Move {entry.name} to the top of {fn.function.blocks[0].name}"


def _hoist_loop(fn: FunctionFacts, loop: Operation, wiring: Wiring) -> str:
    first = next(each for each in operations(fn).in_block[loop.block] if each.role is Role.LOOP)
    if first is not loop:
        return _merge(loop, first.call.name, wiring)
    return _hoist_definition(loop, wiring)


def _move_heart(fn: FunctionFacts, loop: Operation, wiring: Wiring) -> str:
    assert loop.parent
    entered = regions(fn).cycles_entered(loop.parent, loop.block)
    header = entered[0].header
    has_heart = any(each.role is Role.LOOP for each in operations(fn).in_block.get(header, ()))
    if has_heart or not entered[0].is_reducible:
        return _merge(loop, wiring.carry(loop.parent.call.name, entered, loop), wiring)
    wiring.set_token(loop, wiring.carry(loop.parent.call.name, entered[1:], loop))
    wiring.move_to_top(loop, header)
    return f"Move the heart {loop.name} to its header, {header.name}"


def _keep_open(closer: Operation, token: Operation, wiring: Wiring) -> str:
    wiring.attach(closer, token)
    return f"Use {token.name} for {closer.name} in {closer.block.name}, which keeps its region open"
