"""Writes instructions under fresh names, and spells constants."""

import struct
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.intrinsics import lookup
from lanelens.ir.names import is_numbered, plain, spell
from lanelens.ir.overloads import is_overload, suffix
from lanelens.ir.types import FloatType, IntType, StructType, Type
from lanelens.lanes.graph.formula import number

_FRACTION_BITS = 23
_PREFIXES = {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}
_FLAG_ORDER = ("inbounds", "nusw", "nuw", "nsw")


class DeclinedError(Exception):
    """The message says what has no scalar form."""


class Term(NamedTuple):
    """An operand in the twin. It prints with its type."""

    type: Type
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"


def literal(of: Type, bits: int) -> Term:
    if isinstance(of, IntType):
        return Term(of, number(bits, of) if of.bits <= 256 else f"u0x{bits:X}")
    if not isinstance(of, FloatType):
        return Term(of, "null")
    if of.name in _PREFIXES:
        if of.bits == 128:  # The low word is written first.
            bits = (bits >> 64 | bits << 64) % (1 << 128)
        return Term(of, f"0x{_PREFIXES[of.name]}{bits:0{of.bits // 4}X}")
    if of.name == "float" and bits >> _FRACTION_BITS & 0xFF == 0xFF:  # A cast would quiet a NaN.
        bits = bits >> 31 << 63 | 0x7FF << 52 | bits % (1 << _FRACTION_BITS) << 29
    elif of.name == "float":
        bits = int.from_bytes(struct.pack(">d", *struct.unpack(">f", bits.to_bytes(4))))
    [value] = struct.unpack(">d", bits.to_bytes(8))
    short = f"{value:e}"
    return Term(of, short if short[-1].isdigit() and float(short) == value else f"0x{bits:016X}")


def spelt_flags(flags: Iterable[str]) -> str:
    """Each with a space after it."""
    ranked = sorted(flags, key=lambda f: (_FLAG_ORDER.index(f) if f in _FLAG_ORDER else 9, f))
    return "".join(f"{each} " for each in ranked)


class Code:
    def __init__(self, fn: FunctionFacts) -> None:
        self._scope = fn.scope
        self._taken = set(fn.function.locals)
        self._counters: dict[str, count[int]] = {}
        self.lines: list[str] = []
        """Where new instructions go."""
        self.stem = ""
        """What new values are named after."""
        self.declarations: dict[str, str] = {}

    def fresh(self, stem: str) -> str:
        numbers = self._counters.setdefault(stem, count())
        while (name := spell("%", f"{stem}.{n}" if (n := next(numbers)) else stem)) in self._taken:
            pass
        self._taken.add(name)
        return name

    def own_name(self, name: str, prefix: str) -> str:
        """The original's, unless it is a number: those would have to stay in order."""
        return self.fresh(prefix + name[1:]) if is_numbered(name) else name

    def add(self, of: Type, text: str, name: str = "") -> Term:
        name = name or self.fresh(f"{self.stem}.t")
        self.lines.append(f"  {name} = {text}")
        return Term(of, name)

    def callee(self, base: str, results: Sequence[Type], args: Sequence[Term]) -> str:
        """The name of an intrinsic, which is declared if the module does not have it yet."""
        known = lookup(base)
        if known is None or known.target:
            raise DeclinedError(f"'{base}' has no scalar form")
        typed = zip(
            known.results + known.parameters, [*results, *(a.type for a in args)], strict=True
        )
        name = ".".join([f"@{base}", *(suffix(of) for slot, of in typed if is_overload(slot))])
        result = results[0] if len(results) == 1 else StructType(tuple(results))
        if self._scope.source(name) is None:
            types = ", ".join(str(each.type) for each in args)
            self.declarations[name] = f"declare {result} {name}({types})"
        return name


def stem_of(name: str) -> str:
    return f"v{name[1:]}" if is_numbered(name) else plain(name)
