"""LLVM's types. They compare by value, and print as LLVM prints them."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Type:
    @property
    def scalar(self) -> "Type":
        """The element of a vector; any other type is its own."""
        return self

    @property
    def fixed_lanes(self) -> int | None:
        """The length of a vector that is not scalable."""
        return None


@dataclass(frozen=True, slots=True)
class SimpleType(Type):
    """A type that is nothing but its keyword."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class IntType(Type):
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(frozen=True, slots=True)
class FloatType(Type):
    name: str
    bits: int

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class PointerType(Type):
    """Typed pointers read as opaque ones, as they do in LLVM."""

    address_space: int = 0

    def __str__(self) -> str:
        return f"ptr addrspace({self.address_space})" if self.address_space else "ptr"


@dataclass(frozen=True, slots=True)
class VectorType(Type):
    count: int
    element: Type
    scalable: bool = False

    @property
    def scalar(self) -> Type:
        return self.element

    @property
    def fixed_lanes(self) -> int | None:
        return None if self.scalable else self.count

    def __str__(self) -> str:
        return f"<{'vscale x ' if self.scalable else ''}{self.count} x {self.element}>"


@dataclass(frozen=True, slots=True)
class ArrayType(Type):
    count: int
    element: Type

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(frozen=True, slots=True)
class StructType(Type):
    elements: tuple[Type, ...]
    packed: bool = False

    def __str__(self) -> str:
        body = f"{{ {', '.join(map(str, self.elements))} }}" if self.elements else "{}"
        return f"<{body}>" if self.packed else body


@dataclass(frozen=True, slots=True)
class NamedStruct(Type):
    """An identified struct. Its body is read only when asked for, by `struct_body`."""

    name: str
    lookup: Callable[[str], StructType | None] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class FunctionType(Type):
    result: Type
    parameters: tuple[Type, ...]
    variadic: bool = False

    def __str__(self) -> str:
        parameters = [*map(str, self.parameters), *(["..."] if self.variadic else [])]
        return f"{self.result} ({', '.join(parameters)})"


@dataclass(frozen=True, slots=True)
class TargetType(Type):
    quoted_name: str
    parameters: tuple[Type | int, ...]

    def __str__(self) -> str:
        return f"target({', '.join([self.quoted_name, *map(str, self.parameters)])})"


VOID = SimpleType("void")
LABEL = SimpleType("label")
METADATA = SimpleType("metadata")
TOKEN = SimpleType("token")
X86_AMX = SimpleType("x86_amx")
UNKNOWN = SimpleType("?")
"""The type of what could not be read."""

I1, I8, I16, I32, I64 = (IntType(bits) for bits in (1, 8, 16, 32, 64))
HALF = FloatType("half", 16)
BFLOAT = FloatType("bfloat", 16)
FLOAT = FloatType("float", 32)
DOUBLE = FloatType("double", 64)
PTR = PointerType()


def struct_body(of: Type) -> StructType | None:
    """The fields of a literal or identified struct; None if opaque, undefined or no struct."""
    if isinstance(of, NamedStruct):
        return of.lookup(of.name)
    return of if isinstance(of, StructType) else None


def member_type(of: Type, index: int) -> Type | None:
    """The type of one field or element, if there is such a member."""
    if isinstance(of, ArrayType | VectorType):
        return of.element if 0 <= index < of.count else None
    body = struct_body(of)
    return body.elements[index] if body and 0 <= index < len(body.elements) else None


def shaped_like(model: Type, element: Type) -> Type:
    """`element`, as a vector of the same length if `model` is a vector."""
    if isinstance(model, VectorType):
        return VectorType(model.count, element, model.scalable)
    return element
