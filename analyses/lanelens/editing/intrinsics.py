"""Intrinsics as the editor offers and shows them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from lanelens.ir.intrinsics import Intrinsic
from lanelens.ir.overloads import fits, is_overload, made, suffix
from lanelens.ir.types import (
    I1,
    VOID,
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    shaped_like,
)

_MAX_TRIES = 400

Test = Callable[[Sequence[Type]], bool]


def _no_integer_vector(chosen: Sequence[Type]) -> bool:
    integers = [each for each in chosen if isinstance(each.scalar, IntType)]
    return not any(isinstance(each, VectorType) for each in integers[-1:])


def _of(*kinds: type[Type]) -> Test:
    """The elements of the overloads, in order."""
    return lambda chosen: all(map(isinstance, (each.scalar for each in chosen), kinds))


def _bits(of: Type) -> int:
    return getattr(of.scalar, "bits", 0)


def _lanes(of: Type) -> int:
    return getattr(of, "count", 1)


_INTEGER_OPERATIONS = (
    "add|sub|mul|and|or|xor|[su](min|max|div|rem|add.sat|sub.sat)|shl|[al]shr|fsh[lr]|abs|"
    "ct(lz|tz|pop)|bitreverse|bswap|icmp"
)
_FLOAT_OPERATIONS = (
    "f(add|sub|mul|div|rem|neg|abs|ma|muladd|cmp|loor)|f?(min|max)(num|imum)?|copysign|sqrt|ceil|"
    "(nearby|r)int|round.*|is.fpclass"
)
_RESTRICTIONS: list[tuple[re.Pattern[str], Test]] = [
    (re.compile(names), test)
    for names, test in {
        # The last integer is a length, a stride or the like.
        "mem(cpy|move|set).*|vp.strided.*|matrix.column.*|powi|vscale|objectsize|annotation|"
        "cttz.elts|load.relative|get.(vector.length|dynamic.*|active.*)|[gs]et.fp.*|.*_register|"
        "coro.(align|size|alloca.alloc)|.*loop.(iterations|decrement.*)|alloc.token.id|"
        "vector.histogram.*": _no_integer_vector,
        "cttz.elts": lambda c: isinstance(c[0], IntType) and isinstance(c[1].scalar, IntType),
        "[su]cmp|ldexp|frexp|ptrmask|fptrunc.round|(vp.|constrained.)?(ll?r(int|ound)|fpto.i.*|"
        ".itofp|fpext|fptrunc|ldexp)|vp.([sz]ext|trunc|inttoptr|ptrtoint)": lambda c: (
            shaped_like(c[0], I1) == shaped_like(c[1], I1)
        ),
        "vector.(insert|extract)": lambda c: c[0].scalar == c[1].scalar,
        "vector.insert|vector.match": lambda c: _lanes(c[0]) >= _lanes(c[1]),
        "vector.extract|vector.partial.*": lambda c: _lanes(c[0]) <= _lanes(c[1]),
        "vector.partial.*|matrix.multiply": lambda c: len({each.scalar for each in c}) == 1,
        "vector.partial.*": lambda c: isinstance(c[0], VectorType),
        "get.active.lane.mask|loop.dependence.*": lambda c: c[0].scalar == I1,
        "(vp.)?bswap": lambda c: _bits(c[0]) % 16 == 0,
        "[su]cmp|stepvector": lambda c: _bits(c[0]) > 1,
        "vp.[sz]ext|.*fpext": lambda c: _bits(c[0]) > _bits(c[1]),
        "vp.trunc|.*fptrunc.*": lambda c: _bits(c[0]) < _bits(c[1]),
        f"(vp|vp.reduce|vector.reduce|vector.partial.reduce).({_INTEGER_OPERATIONS})|stepvector|"
        "vp.([sz]ext|trunc)|vector.match": _of(IntType, IntType),
        f"(vp|vp.reduce|vector.reduce).({_FLOAT_OPERATIONS})|vp.fp(ext|trunc)": _of(
            FloatType, FloatType
        ),
        "vp.(fpto.i|ll?rint)": _of(IntType, FloatType),
        "vp..itofp": _of(FloatType, IntType),
        "ptrmask|vp.inttoptr|vector.histogram.*": _of(PointerType, IntType),
        "vp.ptrtoint": _of(IntType, PointerType),
    }.items()
]
"""What the LangRef asks of the overloads of generic intrinsics, beyond their signatures."""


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
    name = intrinsic.name.removeprefix("llvm.").removeprefix("experimental.")
    tests = [test for names, test in _RESTRICTIONS if names.fullmatch(name)]
    for chosen in islice(product(*choices), _MAX_TRIES):
        instance = _instance(intrinsic, chosen)
        if instance and result in (None, instance.result) and all(each(chosen) for each in tests):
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
