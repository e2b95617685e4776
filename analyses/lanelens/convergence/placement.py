"""The token rules that need no control flow. They hold in unreachable blocks too.

LLVM stops at a call's first fault and then treats the call as tokenless, which raises more. Here a
call with a malformed bundle still counts as controlled, and independent faults are all reported.
"""

from collections.abc import Iterator

from lanelens.convergence.faults import Broken, Fault, further_uses, label_of
from lanelens.convergence.operations import Operation, Operations, Role, lacks_convergent
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.span import Span
from lanelens.ir.types import TOKEN
from lanelens.ir.values import Argument, Constant, Value


def placement_faults(fn: FunctionFacts, found: Operations) -> Iterator[Fault]:
    yield from _bundle_faults(found)
    yield from _source_faults(fn, found)
    first_convergent: dict[Block, Operation] = {}
    for operation in found.all:
        earlier = first_convergent.get(operation.block)
        if operation.role is Role.ENTRY:
            yield from _entry_faults(fn, operation, earlier)
        elif operation.role is Role.LOOP:
            yield from _loop_faults(operation, earlier)
        if operation.reason and not earlier:
            first_convergent[operation.block] = operation
    yield from _mixing_faults(found)


def _fault(rule: Broken, culprit: Operation, span: Span, message: str, *notes: Note) -> Fault:
    return Fault(rule, Problem(span, message, notes), [culprit])


def _bundle_faults(found: Operations) -> Iterator[Fault]:
    for each in found.all:
        if not each.bundles or each.replacement:
            continue
        first, *others = each.bundles
        if each.role in (Role.ENTRY, Role.ANCHOR) and each.token:
            source = "its caller" if each.role is Role.ENTRY else "the implementation"
            message = (
                f"the {each.role.value} intrinsic takes no token, since {source} chooses its "
                "threads; remove the bundle"
            )
            yield _fault(Broken.TOKEN_FORBIDDEN, each, first.span, message)
        elif others:
            message = f"this call has {len(each.bundles)} 'convergencectrl' bundles; keep one"
            note = Note(first.span, "the first is here")
            yield _fault(Broken.BUNDLE_REPEATED, each, others[0].span, message, note)
        elif each.operand is None:
            count = len(first.operands)
            held = f"{count} operands" if count else "nothing"
            if count == 1:
                held = f"a value of type {first.operands[0].type}"
            message = f"this 'convergencectrl' bundle holds {held}; give it exactly one token"
            yield _fault(Broken.BUNDLE_SHAPE, each, first.span, message)


def _source_faults(fn: FunctionFacts, found: Operations) -> Iterator[Fault]:
    by_source: dict[Value, list[Operation]] = {}
    for each in found.all:
        if each.operand and not each.token and each.operand.value.type == TOKEN:
            by_source.setdefault(each.operand.value, []).append(each)
    for source, culprits in by_source.items():
        if not isinstance(source, Constant | Argument | Instruction):
            continue
        span = culprits[0].token_span
        message = (
            f"'{fn.function.source(span)}' is not a convergence token; use one from the entry, "
            "anchor or loop intrinsic"
        )
        notes = [] if isinstance(source, Constant) else [Note(source.span, "it is defined here")]
        problem = Problem(span, message, (*notes, *further_uses(culprits)))
        yield Fault(Broken.TOKEN_SOURCE, problem, culprits)


def _entry_faults(
    fn: FunctionFacts, entry: Operation, earlier: Operation | None
) -> Iterator[Fault]:
    function, span = fn.function, entry.call.span
    if lacks_convergent(fn.scope, fn.attributes):
        message = (
            f"{entry.name} stands for the threads that call {function.name} together, but "
            f"{function.name} is not 'convergent'; add the attribute, or use an anchor"
        )
        note = Note(function.signature.name_span, "this function lacks 'convergent'")
        yield _fault(Broken.ENTRY_FUNCTION, entry, span, message, note)
    first = function.blocks[0]
    if entry.block is not first:
        message = (
            f"the entry intrinsic is in {entry.block.name or 'a later block'}, but belongs in "
            f"the first block, {first.name}; move it there, or use an anchor"
        )
        note = Note(label_of(first), "the first block")
        yield _fault(Broken.ENTRY_BLOCK, entry, span, message, note)
    elif earlier:
        yield _not_first(Broken.ENTRY_NOT_FIRST, entry, earlier)


def _loop_faults(loop: Operation, earlier: Operation | None) -> Iterator[Fault]:
    if not loop.bundles:
        message = (
            f"{loop.name} counts iterations from an outer token, but has none; add a "
            "'convergencectrl' bundle with the token from outside the loop"
        )
        yield _fault(Broken.LOOP_NEEDS_TOKEN, loop, loop.call.span, message)
    if earlier:
        yield _not_first(Broken.LOOP_NOT_FIRST, loop, earlier)


def _not_first(rule: Broken, late: Operation, earlier: Operation) -> Fault:
    advice = "use that token instead" if earlier.role is late.role else "move it up"
    message = (
        f"{late.name} must be the first convergent operation in {late.block.name}, but "
        f"{earlier.name} comes before it; {advice}"
    )
    note = Note(earlier.call.span, "the earlier convergent call")
    return _fault(rule, late, late.call.span, message, note)


def _mixing_faults(found: Operations) -> Iterator[Fault]:
    """The tokenless call is at fault even where it comes first, and LLVM blames all the others."""
    controlled = [each for each in found.all if each.is_controlled]
    tokenless = [each for each in found.all if not each.is_controlled]
    if not controlled or not tokenless:
        return
    # Until some call has been given a token, the one cause is a conversion that has just begun.
    has_begun = any(each.role is None for each in controlled)
    for culprits in [[each] for each in tokenless] if has_begun else [tokenless]:
        first = culprits[0]
        if first.replacement:
            message = (
                f"LLVM 22 replaces the obsolete {first.name} by a call without a token, but this "
                f"function uses tokens; call @{first.replacement} with a token instead"
            )
        else:
            assert first.reason
            message = (
                f"{first.name} has no token, but this function uses tokens, so every convergent "
                f"call needs one ({first.reason.value}); add a 'convergencectrl' bundle"
            )
        witnesses = controlled if first is found.all[0] else controlled[:1]
        notes = [Note(each.call.span, "tokens are used here") for each in witnesses]
        notes[1:1] = [Note(each.call.span, "this has no token either") for each in culprits[1:]]
        yield Fault(Broken.MIXED_CONTROL, Problem(first.call.span, message, tuple(notes)), culprits)
