"""Poison lanes in the places where they are undefined behaviour (LangRef, "Poison Values")."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.ir import values
from lanelens.ir.instructions import Call, Instruction, MemoryAccess
from lanelens.ir.types import IntType, VectorType
from lanelens.ir.values import Aggregate, Constant, Operand, Value
from lanelens.lanes.graph import MAX_LANES, lane_graph
from lanelens.lanes.graph.nodes import ACCESSES
from lanelens.lanes.rules.indices import is_out_of_range
from lanelens.lanes.views.patterns import mask_of
from lanelens.lanes.views.poison import Cause, Poison
from lanelens.lanes.views.runs import listed
from lanelens.lanes.views.wires import DIVISIONS, LANEWISE, is_vector_code

_SHIFTS = ("shl", "lshr", "ashr")
_GATHERS = ("@llvm.masked.gather.", "@llvm.masked.scatter.")
_MASKED = (*_GATHERS, "@llvm.masked.load.", "@llvm.masked.store.")


class _Sink(NamedTuple):
    user: Instruction
    operand: Operand
    role: str


@rule("lanes/poison-use", Severity.WARNING)
def poison_use(fn: FunctionFacts) -> Iterator[Problem]:
    """A lane that is always poison reaches a divisor, an address, a branch or a `noundef` value.

    That is undefined behaviour as soon as the instruction runs, even if the lane is thrown away
    afterwards. The usual cause is a vector that was widened with poison padding. Pad a divisor
    with 1, mask the lane off, or `freeze` the value where any value will do.

    ```llvm
    define <4 x i32> @quotients(<4 x i32> %n, <3 x i32> %d) {
      %wide = shufflevector <3 x i32> %d, <3 x i32> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
      %q = udiv <4 x i32> %n, %wide
      ret <4 x i32> %q
    }
    ```

    ```llvm
    define <4 x i32> @quotients(<4 x i32> %n, <3 x i32> %d) {
      %wide = shufflevector <3 x i32> %d, <3 x i32> splat (i32 1),
                            <4 x i32> <i32 0, i32 1, i32 2, i32 3>
      %q = udiv <4 x i32> %n, %wide
      ret <4 x i32> %q
    }
    ```
    """
    function = fn.function
    if function.has_errors or function.has_type_conflict or not function.cfg.is_complete:
        return
    sinks = list(_sinks(fn)) if is_vector_code(fn) else []
    suspects = _Suspects(fn) if sinks else None
    sinks = [each for each in sinks if suspects and suspects.lanes(each.operand.value)]
    if not sinks or lane_graph(fn).flaw:
        return
    by_cause: dict[Instruction, list[tuple[_Sink, list[int], Cause]]] = {}
    for sink in sinks:
        for lanes, cause in _causes(fn, sink):
            by_cause.setdefault(cause.instruction, []).append((sink, lanes, cause))
    for (sink, lanes, cause), *others in by_cause.values():
        notes = [fn.note(cause.span, f"the poison begins here: {cause.reason}")]
        notes += [fn.note(s.operand.span, f"it also reaches {s.role}") for s, _, _ in others]
        yield Problem(sink.operand.span, _message(sink, lanes), tuple(notes))


def _message(sink: _Sink, lanes: list[int]) -> str:
    what = f"{sink.role} is"
    if isinstance(sink.operand.type, VectorType):
        many = len(lanes) > 1
        what = f"lane{'s' * many} {listed(lanes)} of {sink.role} {'are' if many else 'is'}"
        way_out = "pad it with 1" if sink.user.opcode in DIVISIONS else "give each lane a value"
    else:
        way_out = "take it from a lane that has a value"
    return f"{what} always poison, which is undefined behaviour; {way_out}"


def _causes(fn: FunctionFacts, sink: _Sink) -> Iterator[tuple[list[int], Cause]]:
    """At most one. An index out of range has a finding of its own."""
    graph, poison = lane_graph(fn), fn.derive(Poison)
    nodes = graph.lanes(sink.operand)
    if sink.role == "the address" and isinstance(sink.user, Call):
        made = graph.made[sink.user]
        enabled = {n.args[0] for n in made if n.op in ACCESSES and n.mask is None}
        lanes = [lane for lane, node in enumerate(nodes) if node in enabled and node in poison]
    else:
        lanes = [lane for lane, node in enumerate(nodes) if node in poison]
    if lanes:
        cause = poison.cause(sink.user, sink.operand, lanes[0])
        if cause.is_lane and not is_out_of_range(cause.instruction):
            yield lanes, cause


def _sinks(fn: FunctionFacts) -> Iterator[_Sink]:
    is_checked = "noundef" in fn.function.signature.result_attributes
    for block in fn.function.cfg.reverse_post_order:
        for each in block.instructions:
            if each.opcode in DIVISIONS:
                yield _Sink(each, each.operands[1], "the divisor")
            elif isinstance(each, MemoryAccess):
                yield _Sink(each, each.pointer, "the address")
            elif isinstance(each, Call):
                yield from _arguments(fn, each)
            elif each.opcode in ("br", "switch") and each.operands:
                yield _Sink(each, each.operands[0], "the branch condition")
            elif each.opcode == "ret" and each.operands and is_checked:
                yield _Sink(each, each.operands[0], "the noundef result")


def _arguments(fn: FunctionFacts, call: Call) -> Iterator[_Sink]:
    name = call.callee_name or ""
    if not name:
        yield _Sink(call, call.callee, "the callee's address")
    if name.startswith(_MASKED) and len(call.operands) > 1:
        yield _Sink(call, call.operands[name.split(".")[2] in ("store", "scatter")], "the address")
    signature = fn.scope.signature(name) if name else None
    declared = signature.arguments if signature else []
    if [each.type for each in declared] != [each.type for each in call.operands[: len(declared)]]:
        declared = []
    for at, operand in enumerate(call.operands):
        is_declared = at < len(declared) and "noundef" in declared[at].attributes
        if is_declared or "noundef" in operand.attributes:
            yield _Sink(call, operand, "the noundef argument")


class _Suspects:
    """A quick overestimate of the poison lanes, so that most functions need no lane graph."""

    def __init__(self, fn: FunctionFacts) -> None:
        self._masks: dict[Value, int] = {}
        for block in fn.function.cfg.reverse_post_order:
            for instruction in block.instructions:
                if mask := self._of(instruction):
                    self._masks[instruction] = mask

    def lanes(self, value: Value) -> int:
        """A bit for each lane; -1 for any."""
        if not isinstance(value, Constant):
            return self._masks.get(value, 0)
        if isinstance(value, Aggregate) and isinstance(value.type, VectorType):
            elements = enumerate(value.elements[:MAX_LANES])
            return sum(1 << n for n, each in elements if isinstance(each.value, values.Poison))
        if isinstance(value, values.Splat):
            value = value.element.value
        return -isinstance(value, values.Poison | Aggregate)

    def _of(self, instruction: Instruction) -> int:
        op, operands = instruction.opcode, instruction.operands
        if op in ("freeze", "load", "store"):
            return 0
        masks = [self.lanes(each.value) for each in operands]
        if op == "shufflevector":
            count, chosen = operands[0].type.fixed_lanes or 0, mask_of(instruction) or ()
            if not masks[0] and not masks[1] and None not in chosen:
                return 0
            picked = (e is None or masks[e // count] >> e % count & 1 for e in chosen)
            return sum(bit << lane for lane, bit in enumerate(picked))
        lane = operands[-1].as_unsigned() if op in ("extractelement", "insertelement") else None
        if lane is not None and lane < min(operands[0].type.fixed_lanes or 0, MAX_LANES):
            if op == "extractelement":
                return -(masks[0] >> lane & 1)
            everything = (1 << min(operands[0].type.fixed_lanes or 0, MAX_LANES)) - 1
            return (masks[0] & ~(1 << lane) | bool(masks[1]) << lane) & everything
        if op in _SHIFTS and _may_shift_too_far(operands[1]):
            return -1
        if op not in LANEWISE or op == "select":
            return -any(masks)
        merged = 0
        for mask in masks:
            merged |= mask
        return merged


def _may_shift_too_far(amount: Operand) -> bool:
    value, of = amount.value, amount.type.scalar
    if isinstance(value, Aggregate):
        amounts = [each.as_unsigned() for each in value.elements]
    else:
        amounts = [values.as_unsigned(values.element_of(value, 0) or value)]
    return isinstance(of, IntType) and any((each or 0) >= of.bits for each in amounts)
