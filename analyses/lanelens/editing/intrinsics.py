"""Intrinsics as the editor offers and shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from lanelens.ir.intrinsics import Intrinsic
from lanelens.ir.overloads import fits, is_overload, made, suffix
from lanelens.ir.types import VOID, FloatType, IntType, PointerType, StructType, Type

_MAX_TRIES = 400


@dataclass(frozen=True, slots=True)
class Instance:
    name: str
    result: Type
    parameters: tuple[str, ...]

    @property
    def declaration(self) -> str:
        return f"declare {self.result} {self.name}({', '.join(self.parameters)})"


def shown_result(intrinsic: Intrinsic) -> str:
    return ", ".join(_shown(intrinsic, each) for each in intrinsic.results) or "void"


def shown_parameters(intrinsic: Intrinsic) -> list[str]:
    marked = zip(intrinsic.parameters, intrinsic.parameter_attributes, strict=True)
    shown = [_shown(intrinsic, each) + " immarg" * ("immarg" in marks) for each, marks in marked]
    return shown + ["..."] * intrinsic.variadic


def _shown(intrinsic: Intrinsic, template: str) -> str:
    """For a reader: `$0 same` is the overload itself."""
    if not template.startswith("$"):
        return template
    number, _, how = template[1:].partition(" ")
    overload = intrinsic.overloads[int(number)]
    return overload if how == "same" else f"{overload} ({how})"


def instances(
    intrinsic: Intrinsic, result: Type | None, at_hand: Sequence[Type]
) -> Iterator[Instance]:
    """Those that can be made from the given types, and that return `result` if it is known."""
    simple = [e for e in at_hand if isinstance(e.scalar, IntType | FloatType | PointerType)]
    choices = [[each for each in simple if fits(each, kind)] for kind in intrinsic.overloads]
    for chosen in islice(product(*choices), _MAX_TRIES):
        instance = _instance(intrinsic, chosen)
        if instance and result in (None, instance.result):
            yield instance


def _instance(intrinsic: Intrinsic, chosen: Sequence[Type]) -> Instance | None:
    overloads = iter(chosen)
    name, types = f"@{intrinsic.name}", []
    for template in intrinsic.results + intrinsic.parameters:
        actual = next(overloads) if is_overload(template) else made(template, chosen)
        if actual is None:
            return None
        if is_overload(template) or template.endswith("pointers"):
            name += f".{suffix(actual)}"
        types.append(actual)
    results = types[: len(intrinsic.results)]
    result = StructType(tuple(results)) if len(results) > 1 else (results or [VOID])[0]
    parameters = [str(each) for each in types[len(results) :]]
    return Instance(name, result, (*parameters, *["..."] * intrinsic.variadic))
