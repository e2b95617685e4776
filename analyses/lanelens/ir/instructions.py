"""Instructions and blocks. They compare by identity.

Most opcodes need nothing beyond `Instruction`. Operands stand in text order, and an instruction
that was read has as many as its opcode demands; whether their types fit is for LLVM to say.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType

from lanelens.ir.attributes import NO_ATTRIBUTES, Attributes
from lanelens.ir.keywords import TERMINATORS
from lanelens.ir.metadata import Metadata
from lanelens.ir.span import Span
from lanelens.ir.types import UNKNOWN, FunctionType, Type
from lanelens.ir.values import GlobalRef, Operand, Value

INVALID = "invalid"
"""The opcode of text that could not be read. It may be any instruction, with any effect."""

_NO_METADATA: Mapping[str, Metadata] = MappingProxyType({})


class Instruction(Value):
    # Defaults live on the class, so that the parser pays only for what an instruction has.
    name = ""
    """Implicit numbers included; empty if there is no result."""
    name_end = 0
    flags: frozenset[str] = frozenset()
    """`nsw`, `inbounds`, `volatile`, `atomic`, `fast`, `tail`: every bare keyword."""
    metadata = _NO_METADATA
    """Attachments by kind, such as `!tbaa`."""
    targets: Sequence[Operand] = ()
    """The labels of a terminator, in LLVM's successor order."""

    block: "Block"
    index: int
    """Counts through the whole function in text order."""
    start: int
    end: int

    def __init__(self, opcode: str, result: Type, operands: list[Operand]) -> None:
        self.opcode = opcode
        self.type = result
        self.operands = operands

    def __repr__(self) -> str:
        return f"<{self.name} = {self.opcode}>" if self.name else f"<{self.opcode}>"

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def name_span(self) -> Span | None:
        """None where no name is written."""
        return Span(self.start, self.name_end) if self.name_end else None

    @property
    def is_terminator(self) -> bool:
        return self.opcode in TERMINATORS

    def used_values(self) -> Iterator[Operand]:
        """Everything that LLVM counts as a use, labels aside."""
        return iter(self.operands)


class Compare(Instruction):
    predicate: str


class Phi(Instruction):
    labels: list[Operand]

    @property
    def incoming(self) -> Iterator[tuple[Operand, Operand]]:
        """Each value with the label of its predecessor."""
        return zip(self.operands, self.labels, strict=True)


class GetElementPtr(Instruction):
    source_type: Type


class AggregateAccess(Instruction):
    """`extractvalue` or `insertvalue`."""

    indices: tuple[int, ...]


class Alloca(Instruction):
    """Its one operand, if it has any, is the number of elements."""

    allocated_type: Type
    align: int | None = None


class MemoryAccess(Instruction):
    """`load`, `store`, `cmpxchg` or `atomicrmw`. Orderings and the operation are flags."""

    align: int | None = None

    @property
    def pointer(self) -> Operand:
        return self.operands[1 if self.opcode == "store" else 0]


@dataclass(eq=False, slots=True)
class Bundle:
    tag: str
    operands: list[Operand]
    span: Span


class Call(Instruction):
    """`call`, `invoke` or `callbr`. The operands are the arguments alone."""

    callee: Operand
    attributes = NO_ATTRIBUTES
    """Those after the arguments."""
    result_attributes: Attributes = NO_ATTRIBUTES
    """Everything before the type: fast-math flags and the calling convention too."""
    written_type: FunctionType | None = None
    """The callee's whole type, where the text spells it."""
    bundles: Sequence[Bundle] = ()
    bundles_span: Span
    """The brackets; without any, the empty span where they would go."""

    @property
    def callee_name(self) -> str | None:
        """None for an indirect call or inline assembly."""
        callee = self.callee.value
        return callee.name if isinstance(callee, GlobalRef) else None

    @property
    def function_type(self) -> FunctionType:
        return self.written_type or FunctionType(self.type, tuple(e.type for e in self.operands))

    def used_values(self) -> Iterator[Operand]:
        yield self.callee
        yield from self.operands
        for bundle in self.bundles:
            yield from bundle.operands


@dataclass(eq=False, slots=True)
class DebugRecord:
    kind: str
    operands: list[Metadata]
    span: Span


@dataclass(eq=False, slots=True, repr=False)
class Block(Value):
    name: str
    """As a label operand spells it: `%entry`, or the implicit number."""
    index: int
    start: int
    label_span: Span | None
    """With the colon. None where no label is written."""
    instructions: list[Instruction] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<block {self.name}>"

    @property
    def span(self) -> Span:
        if self.instructions:
            return Span(self.start, self.instructions[-1].end)
        return self.label_span or Span(self.start, self.start)

    @property
    def terminator(self) -> Instruction | None:
        """None while the end of the block is missing or unreadable."""
        if self.instructions and self.instructions[-1].is_terminator:
            return self.instructions[-1]
        return None


def invalid_instruction() -> Instruction:
    return Instruction(INVALID, UNKNOWN, [])
