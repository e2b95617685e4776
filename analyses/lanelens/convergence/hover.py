"""Says which threads run a call together, and whether a value is the same in all of them."""

from collections.abc import Iterator

from lanelens.convergence.breaks import break_blocks
from lanelens.convergence.faults import label_of
from lanelens.convergence.operations import Operation, Reason, Role, operations
from lanelens.convergence.regions import regions
from lanelens.convergence.uniformity.analysis import Uniformity, loop_that_excuses, uniformity
from lanelens.convergence.uniformity.propagation import Cause, Way
from lanelens.convergence.uniformity.targets import model_for
from lanelens.convergence.uniformity.wording import steps
from lanelens.convergence.verifier import faults
from lanelens.core.analysis import Explanation
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.prose import Bullets, Code, Inline, Link, Paragraph, Passage, Strong
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.types import TOKEN
from lanelens.ir.values import Argument, Value

_MAX_CHAIN = 12
_TOGETHER = "It is run together by "


def explain(fn: FunctionFacts, offset: int) -> Explanation | None:
    found = operations(fn)
    if not found.all and model_for(fn) is None:
        return None
    instruction = fn.function.instruction_at(offset)
    passages: list[Passage] = []
    if named := fn.function.named_at(offset):
        value, span = named
        operation = found.of.get(value)
        if operation and (operation.role or value is instruction):
            passages += _about_operation(fn, operation)
        if isinstance(value, Argument | Instruction) and value.type != TOKEN:
            passages += _about_value(fn, value, instruction.block if instruction else None)
    elif instruction:
        span = instruction.span
        if operation := found.of.get(instruction):
            passages += _about_operation(fn, operation)
        elif instruction.opcode in ("br", "switch") and len(instruction.targets) > 1:
            passages += _about_branch(fn, instruction)
    return Explanation(span, passages) if passages else None


def _link(operation: Operation) -> Link:
    return Link(Code(operation.name), Note(operation.call.span))


def _header(cycle: Cycle) -> Link:
    return Link(Code(cycle.header.name), Note(label_of(cycle.header)))


def _about_operation(fn: FunctionFacts, operation: Operation) -> Iterator[Passage]:
    yield Paragraph(_what_it_is(fn, operation))
    chain = [operation]
    while (parent := chain[-1].parent) and parent not in chain and len(chain) <= _MAX_CHAIN:
        chain.append(parent)
    broken = {culprit: fault for fault in faults(fn) for culprit in fault.culprits}
    if faulty := next((each for each in chain if each in broken), None):
        rule = Code(broken[faulty].rule)
        yield Paragraph(["Which threads meet is undefined: ", _link(faulty), " breaks ", rule, "."])
    else:
        yield Paragraph(_who_meets(fn, operation))
    if len(chain) > 1:
        yield Paragraph("Its chain of tokens, from the inside out:")
        more = ["and so on"] if len(chain) > _MAX_CHAIN and chain[-1].parent else []
        yield Bullets([*([_link(each), ": ", *_kind(fn, each)] for each in chain[1:]), *more])


def _kind(fn: FunctionFacts, token: Operation) -> list[Inline]:
    if token.role is Role.ENTRY:
        return ["the entry token of ", Code(fn.function.name)]
    if token.role is Role.ANCHOR:
        return ["an anchor in ", Code(token.block.name)]
    if cycle := regions(fn).heart_of(token):
        return ["the heart of the loop at ", _header(cycle)]
    return ["a loop intrinsic that is no loop's heart"]


def _what_it_is(fn: FunctionFacts, operation: Operation) -> list[Inline]:
    if operation.role:
        count = len(operation.users)
        used = f"{count or 'No'} call{' uses' if count <= 1 else 's use'} it."
        kind = _kind(fn, operation)
        return [Strong("Convergence token"), " ", Code(operation.name), ": ", *kind, f". {used}"]
    if operation.reason is None:
        return [Strong("Controlled call"), ": it has a token, but is not declared convergent."]
    reason: list[Inline] = [operation.reason.value]
    if operation.reason is Reason.INTRINSIC:
        reason.append(", whatever its declaration says")
    elif operation.reason is Reason.CALLEE and (callee := fn.scope.signature(operation.name)):
        link = Link(Code(callee.name), fn.scope.note(callee.name, callee.name_span))
        reason = [link, " has the attribute ", Code("convergent")]
    return [Strong("Convergent call"), ": ", *reason, "."]


def _who_meets(fn: FunctionFacts, operation: Operation) -> list[Inline]:
    token = operation.parent
    if operation.role is Role.ENTRY:
        return [_TOGETHER, *_threads_of(fn, operation), "."]
    if operation.role is Role.ANCHOR:
        return [
            _TOGETHER,
            "whichever threads the implementation chooses, usually as many as it can. All calls "
            "that use this token see the same choice, but it is not tied to the caller's threads.",
        ]
    if token is None:
        return _without_token(fn, operation)
    if cycle := regions(fn).heart_of(operation):
        iteration: list[Inline] = [_TOGETHER, "threads on the same iteration of ", _header(cycle)]
        return [*iteration, ", among ", *_threads_of(fn, token), "."]
    text: list[Inline] = [
        _TOGETHER,
        "all that get here among ",
        *_threads_of(fn, token, operation.block),
        ".",
    ]
    innermost = next(regions(fn).open_before(operation), token)
    left = regions(fn).heart_of(innermost)
    if left and not fn.function.cycles.contains(left, operation.block):
        if innermost is token:
            text.append(" Those that left on different iterations run it separately.")
        else:
            text += [" They meet again, whichever iteration of ", _header(left), " they left on."]
    return text


def _threads_of(
    fn: FunctionFacts, token: Operation, seen_from: Block | None = None
) -> list[Inline]:
    if token.role is Role.ENTRY:
        convention = fn.function.signature.result_attributes.entries
        start = "launch group of" if any("_kernel" in each for each in convention) else "call to"
        return [f"the threads of one {start} ", Code(fn.function.name)]
    if token.role is Role.ANCHOR:
        return ["the threads that the implementation grouped at ", _link(token)]
    cycle = regions(fn).heart_of(token)
    if cycle is None:
        return ["the threads that met at ", _link(token)]
    if seen_from and not fn.function.cycles.contains(cycle, seen_from):
        return ["the threads that left the loop at ", _header(cycle), " on the same iteration"]
    return ["the threads on one iteration of ", _header(cycle)]


def _without_token(fn: FunctionFacts, operation: Operation) -> list[Inline]:
    if operation.is_controlled:
        return ["Which threads meet is not known until its token is defined."]
    text: list[Inline] = [
        "It has no token, so which threads run it together is not specified. LLVM only avoids "
        "making it depend on further conditions."
    ]
    if cycle := break_blocks(fn).get(operation.block):
        text += [" Threads that left the loop at ", _header(cycle), " on different iterations "]
        text.append("may or may not meet here.")
    return text


def _about_value(
    fn: FunctionFacts, value: Argument | Instruction, reader: Block | None
) -> Iterator[Passage]:
    known = uniformity(fn)
    if known is None:
        return
    divergence, name, target = known.divergence, Code(value.name), f" on {known.model.name}"
    left = divergence.cycles_left(value, reader) if reader else []
    if cause := divergence.causes.get(value):
        yield from _divergent([name, " is ", Strong("divergent"), target], known, value, cause)
    elif left:
        yield Paragraph(
            [
                *(name, " is ", Strong("divergent here"), f"{target}. It is uniform within "),
                *("the loop at ", _header(left[0]), ", but threads leave that on different "),
                "iterations, each with its last value:",
            ]
        )
        branch = divergence.late_cycles[left[0]]
        yield _chain(known, branch, divergence.branches[branch.block])
    elif divergence.is_complete:
        yield Paragraph(
            [name, " is ", Strong("uniform"), f"{target}: {_why_uniform(known, value)}."]
        )
        return
    else:
        yield Paragraph(["The control flow is too large to tell whether ", name, " is uniform."])
    if reader and (loop := loop_that_excuses(fn, divergence, value, reader)):
        yield Paragraph(_uniform_at_heart(fn, loop))


def _why_uniform(known: Uniformity, value: Argument | Instruction) -> str:
    if isinstance(value, Argument):
        return "all threads get the same argument"
    general = "threads that compute it together get the same value"
    return known.model.always_uniform(value) or general


def _uniform_at_heart(fn: FunctionFacts, loop: Cycle) -> list[Inline]:
    opening: list[Inline] = ["That is the only cause, so it is ", Strong("uniform")]
    same: list[Inline] = ["left the loop at ", _header(loop), " on the same iteration"]
    if heart := regions(fn).hearts.get(loop):
        return [
            *opening,
            " among the threads of the heart token ",
            _link(heart),
            ", which ",
            *same,
            ".",
        ]
    return [*opening, " among threads that ", *same, ". A heart token there would select them."]


def _about_branch(fn: FunctionFacts, branch: Instruction) -> Iterator[Passage]:
    known = uniformity(fn)
    if known and (cause := known.divergence.branches.get(branch.block)):
        opening: list[Inline] = ["This branch is ", Strong("divergent"), f" on {known.model.name}"]
        yield from _divergent(opening, known, branch, cause)
    elif known and known.divergence.is_complete:
        rest = f" on {known.model.name}: threads that reach it together go the same way."
        yield Paragraph(["This branch is ", Strong("uniform"), rest])


def _divergent(
    opening: list[Inline], known: Uniformity, value: Value, cause: Cause
) -> Iterator[Passage]:
    if cause.way is Way.SOURCE:
        yield Paragraph([*opening, f": {cause.text}."])
    else:
        yield Paragraph([*opening, ":"])
        yield _chain(known, value, cause)


def _chain(known: Uniformity, value: Value, cause: Cause) -> Bullets:
    return Bullets(
        [
            [Link(Code(name) if name[0] == "%" else name, Note(note.span)), f": {note.message}"]
            for name, note in steps(known.divergence, value, cause)
        ]
    )
