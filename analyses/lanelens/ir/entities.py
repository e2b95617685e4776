"""What a module holds at its top level."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lanelens.ir.attributes import Attributes
from lanelens.ir.cfg import ControlFlow
from lanelens.ir.cycles import CycleInfo
from lanelens.ir.instructions import Block, DebugRecord, Instruction
from lanelens.ir.metadata import Metadata
from lanelens.ir.span import Span
from lanelens.ir.types import FunctionType, Type
from lanelens.ir.values import Argument, Operand, Value


@dataclass(eq=False, slots=True)
class Signature:
    """A `declare`, or a `define` up to its body."""

    name: str
    name_span: Span
    result: Type
    arguments: list[Argument]
    variadic: bool
    result_attributes: Attributes
    """Everything before the type: linkage and the calling convention too."""
    attributes: Attributes
    """Everything after the arguments."""
    attributes_end: int
    """Where one more function attribute may be written."""
    is_definition: bool
    span: Span
    metadata: dict[str, Metadata] = field(default_factory=dict)

    @property
    def type(self) -> FunctionType:
        return FunctionType(self.result, tuple(each.type for each in self.arguments), self.variadic)


class Use(NamedTuple):
    user: Instruction
    operand: Operand


@dataclass(eq=False, repr=False)
class Function:
    signature: Signature
    text: str
    """The whole chunk, which every span in the function indexes."""
    span: Span
    body_span: Span
    """With the braces."""
    blocks: list[Block]
    instructions: list[Instruction]
    debug_records: list[DebugRecord]
    locals: dict[str, Value]
    """Arguments, blocks and results, by name."""
    local_operands: list[Operand]
    """Every mention of a local name: labels and debug records too."""
    has_valid_header: bool
    has_errors: bool
    """Some text is unreadable, or a local name is undefined or repeated."""
    has_type_conflict: bool
    """A value is used with a type other than its own, so LLVM rejects the function."""

    @property
    def name(self) -> str:
        return self.signature.name

    @property
    def arguments(self) -> list[Argument]:
        return self.signature.arguments

    @cached_property
    def cfg(self) -> ControlFlow:
        return ControlFlow(self.blocks)

    @cached_property
    def cycles(self) -> CycleInfo:
        return CycleInfo(self.cfg)

    @cached_property
    def _uses(self) -> Mapping[Value, list[Use]]:
        uses: dict[Value, list[Use]] = {}
        for instruction in self.instructions:
            for operand in instruction.used_values():
                uses.setdefault(operand.value, []).append(Use(instruction, operand))
        return uses

    def uses(self, value: Value) -> Sequence[Use]:
        """The uses of an argument or result, in text order. Debug records are no uses."""
        return self._uses.get(value, ())

    def source(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def instruction_at(self, offset: int) -> Instruction | None:
        index = bisect_right(self.instructions, offset, key=lambda each: each.start) - 1
        if index >= 0 and offset <= self.instructions[index].end:
            return self.instructions[index]
        return None

    def named_at(self, offset: int) -> tuple[Value, Span] | None:
        """The local whose name is at `offset`, where it is defined or where it is used."""
        return next((each for each in self.mentions() if each[1].touches(offset)), None)

    def mentions(self) -> Iterator[tuple[Value, Span]]:
        """Every written local name, definitions first."""
        for argument in self.arguments:
            yield argument, argument.span
        for block in self.blocks:
            if block.label_span:
                yield block, block.label_span
        for instruction in self.instructions:
            if span := instruction.name_span:
                yield instruction, span
        for operand in self.local_operands:
            yield operand.value, operand.span


@dataclass(eq=False, slots=True)
class GlobalVariable:
    """Also an alias or ifunc, whose initializer is its target."""

    name: str
    name_span: Span
    kind: str
    """`global`, `constant`, `alias` or `ifunc`."""
    value_type: Type
    initializer: Operand | None
    attributes: Attributes
    """Linkage, `addrspace`, `align`, `section` and the rest."""
    span: Span


@dataclass(eq=False, slots=True)
class TypeDefinition:
    name: str
    body: Type | None
    """None if opaque."""


@dataclass(eq=False, slots=True)
class AttributeGroup:
    name: str
    attributes: Attributes


@dataclass(eq=False, slots=True)
class MetadataDefinition:
    name: str
    node: Metadata


Entity = (
    Function | Signature | GlobalVariable | TypeDefinition | AttributeGroup | MetadataDefinition
)
