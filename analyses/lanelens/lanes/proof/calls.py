"""When two instructions that are not modelled are the same operation."""

from collections.abc import Hashable

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.values import InlineAsm
from lanelens.lanes.graph.intrinsics import base_name
from lanelens.lanes.graph.promises import KINDS

_ALIAS_TAGS = ("!tbaa", "!tbaa.struct", "!alias.scope", "!noalias")


def identity(fn: FunctionFacts, instruction: Instruction) -> Hashable:
    """Everything about it but its operands' values and its labels."""
    if not isinstance(instruction, Call):
        return _without_operands(fn, instruction)
    callee = instruction.callee.value
    assembly = isinstance(callee, InlineAsm) and (callee.text, callee.constraints, callee.flags)
    attributes = fn.scope.expand(instruction.attributes)
    result = instruction.result_attributes.entries
    return (
        instruction.opcode,
        assembly or base_name(instruction) or instruction.callee_name,
        instruction.type,
        instruction.flags,
        frozenset(each for each in result.items() if each[0] not in KINDS),
        frozenset(attributes.entries.items()),
        attributes.groups if fn.scope.is_fragment else (),
        tuple(
            (each.type, frozenset(each.attributes.entries.items())) for each in instruction.operands
        ),
        tuple((each.tag, len(each.operands)) for each in instruction.bundles),
        tuple(
            fn.function.source(each.span)
            for each in instruction.operands
            if str(each.type) == "metadata"
        ),
    )


def alias_claims(instruction: Instruction) -> frozenset[str]:
    return frozenset(instruction.metadata).intersection(_ALIAS_TAGS)


def _without_operands(fn: FunctionFacts, instruction: Instruction) -> str:
    text, pieces = fn.function.text, []
    at = instruction.name_end or instruction.start
    for operand in sorted([*instruction.operands, *instruction.targets], key=lambda o: o.start):
        pieces.append(text[at : operand.start])
        at = operand.end
    pieces.append(text[at : instruction.end].partition(", !")[0])
    return " ".join("_".join(pieces).split()).removeprefix("= ")
