"""Metadata, as values of type `metadata`."""

from dataclasses import dataclass

from lanelens.ir.values import Operand, Value


@dataclass(eq=False, slots=True)
class Metadata(Value):
    pass


@dataclass(eq=False, slots=True)
class MetadataRef(Metadata):
    """`!12`. `Scope.metadata` follows it."""

    name: str


@dataclass(eq=False, slots=True)
class MetadataString(Metadata):
    text: str


@dataclass(eq=False, slots=True)
class MetadataValue(Metadata):
    operand: Operand


@dataclass(eq=False, slots=True)
class MetadataTuple(Metadata):
    elements: list[Metadata | None]
    """None stands for `null`."""


@dataclass(eq=False, slots=True)
class SpecializedNode(Metadata):
    """`!DILocation(line: 3, scope: !7)` and its like."""

    kind: str
    fields: dict[str, Metadata | str]
    """A field that is not metadata is kept as text. Fields without a name go by position."""
