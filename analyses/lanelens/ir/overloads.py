"""The types in an intrinsic's signature.

Each is a template: a type written as IR, an overload (`anyint`), or a type derived from the
overload of that number (`$0 element`).
"""

from collections.abc import Sequence
from functools import cache

from lanelens.ir.index import TypeTable
from lanelens.ir.parser import read_type
from lanelens.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    PTR,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    shaped_like,
)

_FLOATS = {16: HALF, 32: FLOAT, 64: DOUBLE}
_FLOAT_SUFFIXES = {"bfloat": "bf16", "ppc_fp128": "ppcf128"}
_DESCRIPTIONS = {
    "anyint": "an integer or a vector of integers",
    "anyfloat": "a floating-point type or a vector of one",
    "anyptr": "a pointer",
    "anyvector": "a vector",
}


def is_overload(template: str) -> bool:
    return template.startswith("any")


def fits(candidate: Type, template: str, chosen: Sequence[Type] = ()) -> bool:
    match template:
        case "any":
            return True
        case "anyint":
            return isinstance(candidate.scalar, IntType)
        case "anyfloat":
            return isinstance(candidate.scalar, FloatType)
        case "anyptr":
            return isinstance(candidate, PointerType)
        case "anyvector":
            return isinstance(candidate, VectorType)
    if template.endswith("pointers") and isinstance(candidate.scalar, PointerType):
        candidate = shaped_like(candidate, PTR)  # Any address space will do.
    return candidate == made(template, chosen)


def described(template: str, chosen: Sequence[Type]) -> str:
    """What fits, for a message."""
    if is_overload(template):
        return _DESCRIPTIONS[template]
    if wanted := made(template, chosen):
        return str(wanted)
    return f"derived from {chosen[int(template[1:].split(maxsplit=1)[0])]}, which allows none"


def suffix(of: Type) -> str:
    """As the name of an intrinsic spells a scalar or a vector."""
    match of:
        case VectorType():
            return f"{'nx' if of.scalable else ''}v{of.count}{suffix(of.element)}"
        case PointerType():
            return f"p{of.address_space}"
        case FloatType():
            return _FLOAT_SUFFIXES.get(of.name, f"f{of.bits}")
    return str(of)


@cache
def _written(text: str) -> Type | None:
    return read_type(text, TypeTable({}))


def made(template: str, chosen: Sequence[Type]) -> Type | None:
    """The fixed or derived type, given a type for each overload. None if there is no such type."""
    if not template.startswith("$"):
        return _written(template)
    number, how, *rest = template[1:].split(" ", 2)
    model = chosen[int(number)]
    if how == "same":
        return model
    if how in ("of", "pointers"):
        element = _written(rest[0]) if rest else PTR
        return element and shaped_like(model, element)
    if how == "wider" and isinstance(model.scalar, IntType):
        return shaped_like(model, IntType(2 * model.scalar.bits))
    if how == "narrower" and isinstance(model, IntType):
        return _narrowed(model, 2)
    return _from_vector(model, how, rest) if isinstance(model, VectorType) else None


def _from_vector(model: VectorType, how: str, rest: list[str]) -> Type | None:
    if how == "element":
        return model.element
    if how == "wider":
        return None
    if how == "narrower":
        element = _narrowed(model.element, 2)
        return element and shaped_like(model, element)
    if how == "over":
        count, remainder = divmod(model.count, int(rest[0]))
        return None if remainder else VectorType(count, model.element, model.scalable)
    if how == "integer":
        is_number = isinstance(model.element, IntType | FloatType)
        return shaped_like(model, IntType(getattr(model.element, "bits", 0))) if is_number else None
    parts = int(how.removeprefix("split"))
    element = _narrowed(model.element, parts)
    return element and VectorType(model.count * parts, element, model.scalable)


def _narrowed(scalar: Type, parts: int) -> Type | None:
    if isinstance(scalar, FloatType) and scalar in _FLOATS.values():
        return _FLOATS.get(scalar.bits // parts)
    if isinstance(scalar, IntType) and scalar.bits % parts == 0:
        return IntType(scalar.bits // parts)
    return None
