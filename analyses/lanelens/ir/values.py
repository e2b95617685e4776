"""Values other than instructions, and the operands that use them. All compare by identity."""

from dataclasses import dataclass

from lanelens.ir.attributes import NO_ATTRIBUTES, Attributes
from lanelens.ir.span import Span
from lanelens.ir.types import (
    ArrayType,
    FloatType,
    IntType,
    Type,
    VectorType,
    member_type,
)


@dataclass(eq=False, slots=True)
class Value:
    type: Type


@dataclass(eq=False, slots=True)
class Operand:
    """One use of a value, with the type that the text gives it."""

    type: Type
    value: Value
    start: int
    end: int
    attributes: Attributes = NO_ATTRIBUTES
    """Those of a call's argument."""

    @property
    def span(self) -> Span:
        """The value alone, without its type."""
        return Span(self.start, self.end)

    def as_unsigned(self) -> int | None:
        return as_unsigned(self.value)

    def as_signed(self) -> int | None:
        return as_signed(self.value)


@dataclass(eq=False, slots=True)
class Unresolved(Value):
    """A local name that the function does not define."""

    name: str


@dataclass(eq=False, slots=True)
class Argument(Value):
    name: str
    index: int
    attributes: Attributes
    span: Span
    """The name, or the type where no name is written."""


@dataclass(eq=False, slots=True)
class InlineAsm(Value):
    text: str
    constraints: str
    flags: frozenset[str]


@dataclass(eq=False, slots=True)
class Constant(Value):
    """What LLVM's `isa<Constant>` accepts: globals, `undef` and constant expressions too."""


@dataclass(eq=False, slots=True)
class IntConstant(Constant):
    value: int
    """Unsigned, and wrapped to the width of the type."""


@dataclass(eq=False, slots=True)
class FloatConstant(Constant):
    bits: int
    """The encoding in the constant's own format."""


@dataclass(eq=False, slots=True)
class Zero(Constant):
    """`null`, `none`, or `zeroinitializer` of anything but a number."""


@dataclass(eq=False, slots=True)
class Undef(Constant):
    pass


@dataclass(eq=False, slots=True)
class Poison(Constant):
    pass


@dataclass(eq=False, slots=True)
class Aggregate(Constant):
    """A vector, array or struct written element by element."""

    elements: list[Operand]


@dataclass(eq=False, slots=True)
class Splat(Constant):
    element: Operand


@dataclass(eq=False, slots=True)
class ByteString(Constant):
    data: bytes


@dataclass(eq=False, slots=True)
class GlobalRef(Constant):
    name: str


@dataclass(eq=False, slots=True)
class ConstantExpr(Constant):
    """Also `blockaddress`, `ptrauth`, `no_cfi` and `dso_local_equivalent`."""

    opcode: str
    operands: list[Operand]
    flags: frozenset[str] = frozenset()
    source_type: Type | None = None
    """What a `getelementptr` steps over."""


def zero(of: Type) -> Constant:
    if isinstance(of, IntType):
        return IntConstant(of, 0)
    return FloatConstant(of, 0) if isinstance(of, FloatType) else Zero(of)


def as_unsigned(value: Value | None) -> int | None:
    return value.value if isinstance(value, IntConstant) else None


def as_signed(value: Value | None) -> int | None:
    if not isinstance(value, IntConstant) or not isinstance(value.type, IntType):
        return None
    bits = value.type.bits
    return value.value - (1 << bits) if value.value >> (bits - 1) else value.value


def element_of(value: Value, index: int) -> Value | None:
    """One element of a constant vector, array or struct, however the constant is written."""
    member = member_type(value.type, index)
    if member is None:
        return None
    match value:
        case Aggregate(elements=elements) if index < len(elements):
            return elements[index].value
        case Splat(type=VectorType()):
            return value.element.value
        case ByteString(type=ArrayType()) if index < len(value.data):
            return IntConstant(member, value.data[index])
        case Zero():
            return zero(member)
        case Undef() | Poison():
            return type(value)(member)
    return None
