"""The signatures of LLVM's intrinsics, from the table that `scripts/generate_signatures.py` makes.

A row is the name, the target, the results and the parameters. A type is written as IR, or is an
overload (`anyint`), or is derived from the overload of that number (`$0 element`).
"""

import gzip
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import islice, product

from lanelens.ir.index import TypeTable
from lanelens.ir.parser import read_type
from lanelens.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    PTR,
    VOID,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    shaped_like,
)

_FLOATS = {16: HALF, 32: FLOAT, 64: DOUBLE}
_FLOAT_SUFFIXES = {"bfloat": "bf16", "ppc_fp128": "ppcf128"}
_MAX_TRIES = 400


@dataclass(frozen=True, slots=True)
class Instance:
    name: str
    result: Type
    parameters: tuple[str, ...]

    @property
    def declaration(self) -> str:
        return f"declare {self.result} {self.name}({', '.join(self.parameters)})"


@dataclass(frozen=True, slots=True)
class Intrinsic:
    name: str
    target: str
    results: tuple[str, ...]
    parameters: tuple[str, ...]

    @property
    def overloads(self) -> list[str]:
        return [each for each in self.results + self.parameters if each.startswith("any")]

    def shown(self, template: str) -> str:
        """For a reader: `$0 same` is the overload itself."""
        if not template.startswith("$"):
            return template
        number, _, how = template[1:].partition(" ")
        overload = self.overloads[int(number)]
        return overload if how == "same" else f"{overload} ({how})"

    def instances(self, result: Type | None, at_hand: Sequence[Type]) -> Iterator[Instance]:
        """Those that can be made from the given types, and that return `result` if it is known."""
        choices = [[each for each in at_hand if _fits(each, kind)] for kind in self.overloads]
        for chosen in islice(product(*choices), _MAX_TRIES):
            instance = self._instance(chosen)
            if instance and result in (None, instance.result):
                yield instance

    def _instance(self, chosen: Sequence[Type]) -> Instance | None:
        overloads = iter(chosen)
        name, types = self.name, []
        for template in self.results + self.parameters:
            if template == "...":
                continue
            made = next(overloads) if template.startswith("any") else _made(template, chosen)
            if made is None:
                return None
            if template.startswith("any") or template.endswith("pointers"):
                name += f".{_suffix(made)}"
            types.append(made)
        results = types[: len(self.results)]
        result = StructType(tuple(results)) if len(results) > 1 else (results or [VOID])[0]
        parameters = [str(each) for each in types[len(results) :]]
        return Instance(name, result, (*parameters, *(["..."] * ("..." in self.parameters))))


def _fits(candidate: Type, overload: str) -> bool:
    scalar = candidate.scalar
    match overload:
        case "anyint":
            return isinstance(scalar, IntType)
        case "anyfloat":
            return isinstance(scalar, FloatType)
        case "anyptr":
            return isinstance(candidate, PointerType)
    is_simple = isinstance(scalar, IntType | FloatType | PointerType)
    return is_simple and (overload == "any" or isinstance(candidate, VectorType))


def _suffix(of: Type) -> str:
    match of:
        case VectorType():
            return f"{'nx' if of.scalable else ''}v{of.count}{_suffix(of.element)}"
        case PointerType():
            return f"p{of.address_space}"
        case FloatType():
            return _FLOAT_SUFFIXES.get(of.name, f"f{of.bits}")
    return str(of)


@cache
def _written(text: str) -> Type | None:
    return read_type(text, TypeTable({}))


def _made(template: str, chosen: Sequence[Type]) -> Type | None:
    if not template.startswith("$"):
        return _written(template)
    number, how, *rest = template[1:].split(" ", 2)
    model = chosen[int(number)]
    if how == "same":
        return model
    if how in ("of", "pointers"):
        element = _written(rest[0]) if rest else PTR
        return element and shaped_like(model, element)
    if how in ("wider", "narrower"):
        element = _resized(model.scalar, 2 if how == "wider" else 0.5)
        return element and shaped_like(model, element)
    return _from_vector(model, how, rest) if isinstance(model, VectorType) else None


def _from_vector(model: VectorType, how: str, rest: list[str]) -> Type | None:
    if how == "element":
        return model.element
    if how == "over":
        count, remainder = divmod(model.count, int(rest[0]))
        return None if remainder else VectorType(count, model.element, model.scalable)
    if how == "integer":
        is_number = isinstance(model.element, IntType | FloatType)
        return shaped_like(model, IntType(getattr(model.element, "bits", 0))) if is_number else None
    parts = int(how.removeprefix("split"))
    element = _resized(model.element, 1 / parts)
    return element and VectorType(model.count * parts, element, model.scalable)


def _resized(scalar: Type, factor: float) -> Type | None:
    if isinstance(scalar, FloatType) and scalar in _FLOATS.values():
        return _FLOATS.get(int(scalar.bits * factor))
    if isinstance(scalar, IntType) and (scalar.bits * factor) % 1 == 0:
        return IntType(int(scalar.bits * factor))
    return None


@cache
def intrinsics() -> Mapping[str, Intrinsic]:
    data = gzip.decompress(resources.files(__package__).joinpath("signatures.tsv.gz").read_bytes())
    table = {}
    for row in data.decode().splitlines():
        name, target, *types = row.split("\t")
        results, parameters = (tuple(filter(None, each.split(";"))) for each in types)
        table[f"@{name}"] = Intrinsic(f"@{name}", target, results, parameters)
    return table


def intrinsic_named(name: str) -> Intrinsic | None:
    """With or without its type suffixes."""
    table = intrinsics() if name.startswith("@llvm.") else {}
    while name and name not in table:
        name = name.rpartition(".")[0]
    return table.get(name)
