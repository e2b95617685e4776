"""LLVM's intrinsics: the signature and attributes of each, whatever a file's declarations say.

`scripts/generate_signatures.py` writes the table. A row has the name, the target, the types of the
results and of the parameters (see `overloads.py`), and the attributes of the function, the result
and the parameters. Rows are sorted, and only those that are asked for are parsed.
"""

import gzip
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from lanelens.ir.attributes import Attributes
from lanelens.ir.index import TypeTable
from lanelens.ir.names import plain
from lanelens.ir.overloads import described, fits, is_overload
from lanelens.ir.parser.attributes import parse_attributes
from lanelens.ir.parser.cursor import Cursor
from lanelens.ir.span import Span
from lanelens.ir.types import VOID, FunctionType, StructType, Type

_ANY_WIDTH = re.compile(r"range\(iN ([^)]*)\)")
_FIRST_SUFFIX = re.compile(r"\.(?:(?:nx)?v\d+)?(i\d+)\b")


class Misfit(NamedTuple):
    parameter: int | None
    """None if the fault lies in the result or in the number of parameters."""
    message: str


@dataclass(frozen=True, slots=True)
class Intrinsic:
    name: str
    """Without `@` or type suffixes."""
    target: str
    """Such as `x86`. Empty for a generic one."""
    results: tuple[str, ...]
    parameters: tuple[str, ...]
    """Without the `...` of a variadic one."""
    variadic: bool
    attributes: Attributes
    result_attributes: Attributes
    parameter_attributes: tuple[Attributes, ...]

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def overloads(self) -> list[str]:
        return [each for each in self.results + self.parameters if is_overload(each)]

    def misfit(self, written: FunctionType) -> Misfit | None:
        """Why LLVM rejects this type of a call or declaration. None if it matches.

        LLVM first upgrades the older signatures that it knows, which this does not.
        """
        count, name = len(self.parameters), f"'@{self.name}'"
        if len(written.parameters) != count:
            arguments = f"{count} argument{'s' * (count != 1)}{' before ...' * self.variadic}"
            return Misfit(None, f"{name} takes {arguments}, not {len(written.parameters)}")
        if written.variadic != self.variadic:
            return Misfit(None, f"{name} is {'not ' * written.variadic}variadic")
        results = self._results(written.result)
        if results is None:
            several = f"a literal struct of {len(self.results)} fields" if self.results else "void"
            return Misfit(None, f"{name} returns {several}, not {written.result}")
        typed = list(
            zip(self.results + self.parameters, (*results, *written.parameters), strict=True)
        )
        chosen = [actual for template, actual in typed if is_overload(template)]
        # A wrong overload is the cause of what is derived from it, so overloads come first.
        for index in sorted(range(len(typed)), key=lambda index: not is_overload(typed[index][0])):
            template, actual = typed[index]
            if not fits(actual, template, chosen):
                parameter = index - len(results) if index >= len(results) else None
                what = "the result" if len(results) == 1 else f"field {index} of the result"
                what = what if parameter is None else f"argument {parameter + 1}"
                wanted = described(template, chosen)
                return Misfit(parameter, f"{what} of {name} must be {wanted}, not {actual}")
        return None

    def _results(self, result: Type) -> Sequence[Type] | None:
        if len(self.results) == 1:
            return [result]
        if not self.results:
            return [] if result == VOID else None
        if isinstance(result, StructType) and not result.packed:
            return result.elements if len(result.elements) == len(self.results) else None
        return None


@cache
def _rows() -> list[str]:
    data = Path(__file__).with_name("intrinsics.tsv.gz").read_bytes()
    return gzip.decompress(data).decode().splitlines()


@cache
def _attributes(text: str) -> Attributes:
    return parse_attributes(Cursor(text, Span(0, len(text)), TypeTable({})), lambda _: False)


def _read(row: str, suffixes: str = "") -> Intrinsic:
    if "range(iN" in row:  # The range of an overloaded result has the width of the first suffix.
        width = _FIRST_SUFFIX.match(suffixes)
        row = _ANY_WIDTH.sub(rf"range({width[1]} \1)" if width else "", row)
    name, target, results, parameters, of_function, of_result, of_parameters = row.split("\t")
    fixed = tuple(each for each in parameters.split(";") if each not in ("", "..."))
    padded = [*of_parameters.split(";"), *[""] * len(fixed)][: len(fixed)]
    return Intrinsic(
        name=name,
        target=target,
        results=tuple(filter(None, results.split(";"))),
        parameters=fixed,
        variadic=parameters.endswith("..."),
        attributes=_attributes(of_function),
        result_attributes=_attributes(of_result),
        parameter_attributes=tuple(map(_attributes, padded)),
    )


@lru_cache(maxsize=4096)
def lookup(name: str) -> Intrinsic | None:
    """The intrinsic that a callee such as `@llvm.smin.v4i32` names. The `@` may be left out.

    As in `Intrinsic::lookupIntrinsicID`, the name is followed for as many components as any
    intrinsic shares, and only an overloaded one may have more.
    """
    name = plain(name) if name.startswith("@") else name
    if not name.startswith("llvm."):
        return None
    rows, prefix, found = _rows(), "llvm", ""
    for component in name.split(".")[1:]:
        prefix += f".{component}"
        at = bisect_left(rows, prefix)
        if at == len(rows) or not rows[at].startswith(prefix):
            break
        found = rows[at]
    known = found.partition("\t")[0]
    if name != known and not (known and name.startswith(f"{known}.")):
        return None
    intrinsic = _read(found, name[len(known) :])
    return intrinsic if name == known or intrinsic.overloads else None


def names() -> Iterator[tuple[str, str]]:
    """Every intrinsic's name and target, by name."""
    for row in _rows():
        name, target, _ = row.split("\t", 2)
        yield name, target
