"""When two instructions that are not modelled are the same operation."""

from collections.abc import Hashable

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.metadata import Metadata, MetadataRef, MetadataString, MetadataTuple, MetadataValue
from lanelens.ir.types import METADATA
from lanelens.ir.values import InlineAsm, Operand
from lanelens.lanes.graph.intrinsics import base_name
from lanelens.lanes.graph.promises import KINDS

RENUMBERED = "that metadata operands which read alike, such as alias scopes, are the same"

_MAX_METADATA_NODES = 16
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
        tuple(_content(fn, each) for each in _metadata(instruction)),
    )


def _metadata(call: Instruction) -> list[Operand]:
    return [each for each in call.operands if each.type == METADATA]


def _content(fn: FunctionFacts, operand: Operand) -> Hashable:
    """What a metadata operand says. Its number means nothing in another file or dump."""
    if not isinstance(operand.value, MetadataRef):
        return fn.function.source(operand.span)
    order: dict[str, int] = {}
    pending: list[Metadata | None] = [operand.value]
    words: list[Hashable] = []
    for node in pending:
        if isinstance(node, MetadataRef) and node.name in order:
            words.append(order[node.name])
        elif isinstance(node, MetadataRef) and len(order) < _MAX_METADATA_NODES:
            order[node.name] = len(order)
            pending.append(fn.scope.metadata(node))
        elif isinstance(node, MetadataTuple):
            words.append(("tuple", len(node.elements)))
            pending += node.elements
        elif isinstance(node, MetadataString):
            words.append(node.text)
        elif isinstance(node, MetadataValue) and node.operand.as_unsigned() is not None:
            words.append((node.operand.type, node.operand.as_unsigned()))
        else:  # Missing, or not modelled: only the same name will do.
            return operand.value.name
    return tuple(words)


def is_renumbered(a: Instruction, b: Instruction) -> bool:
    """Of two with one identity: whether they name different nodes, which merely read alike."""
    ours, theirs = (
        [each.value.name for each in _metadata(call) if isinstance(each.value, MetadataRef)]
        for call in (a, b)
    )
    return ours != theirs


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
