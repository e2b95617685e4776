"""Integers that are known, or are known functions of one unknown."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lanelens.amx.intrinsics import MAX_COLSB
from lanelens.ir.values import Operand
from lanelens.semantics import folding
from lanelens.semantics.integers import ICmp
from lanelens.semantics.operations import signed

MAX_BITS = 512
_MOST_OPERATIONS = 8
_MOST_SHIFTED_BITS = 4


class Literal(NamedTuple):
    """Some bytes of a constant in the text, which a quick fix could rewrite."""

    owner: str
    """The function or global that holds it."""
    operand: Operand
    first: int
    size: int


@dataclass(slots=True, unsafe_hash=True)
class Number:
    value: int
    """Unsigned."""
    bits: int
    literal: Literal | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return str(self.value)


@dataclass(slots=True, eq=False)
class Symbol:
    """What one execution of an instruction gave, or an argument."""

    name: str
    bits: int


class Operation(NamedTuple):
    opcode: str
    constant: int
    bits: int
    """Of the result."""


@dataclass(slots=True, unsafe_hash=True)
class Symbolic:
    symbol: Symbol
    operations: tuple[Operation, ...] = ()

    @property
    def bits(self) -> int:
        return self.operations[-1].bits if self.operations else self.symbol.bits

    def __str__(self) -> str:
        text, is_compound = self.symbol.name, False
        for opcode, constant, bits in self.operations:
            if opcode not in CASTS:
                amount = 1 << constant if opcode in _SHIFTS else signed(constant, bits)
                term = f"{_SIGNS[opcode]}{amount}".replace("+-", "-")
                text, is_compound = (f"({text})" if is_compound else text) + term, True
        return text


Integer = Number | Symbolic

CASTS = frozenset({"trunc", "zext", "sext"})
_SHIFTS = frozenset({"shl", "lshr", "ashr"})
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "shl": "*", "and": "&", "or": "|", "xor": "^"}
_SIGNS |= dict.fromkeys(("lshr", "ashr", "udiv", "sdiv"), "/")
_COMMUTATIVE = frozenset({"add", "mul", "and", "or", "xor"})


BINARY = frozenset([*_SIGNS, "urem", "srem", "umin", "umax", "smin", "smax"])


def fold(name: str, left: int, right: int, bits: int) -> int | None:
    kind = folding.of_opcode(name) or folding.of_intrinsic(f"llvm.{name}")
    return folding.fold(kind.wide(bits), frozenset(), left, right) if kind else None


def _resized(opcode: str, value: int, old_bits: int, bits: int) -> int:
    kind = folding.of_opcode(opcode)
    return (kind.wide(old_bits, bits).value(value) or 0) if kind else 0


def _then(value: Symbolic, operation: Operation) -> Symbolic | None:
    if len(value.operations) == _MOST_OPERATIONS:
        return None
    return Symbolic(value.symbol, (*value.operations, operation))


def binary(opcode: str, left: Integer, right: Integer) -> Integer | None:
    if opcode in _COMMUTATIVE and isinstance(left, Number):
        left, right = right, left
    if left.bits != right.bits or not isinstance(right, Number):
        return None
    if isinstance(left, Number):
        result = fold(opcode, left.value, right.value, left.bits)
        return None if result is None else Number(result, left.bits)
    if opcode not in _SIGNS or fold(opcode, 0, right.value, left.bits) is None:
        return None
    if opcode.endswith("div") and right.value.bit_count() != 1:
        return None
    return _then(left, Operation(opcode, right.value, left.bits))


def cast(opcode: str, value: Integer, bits: int) -> Integer | None:
    if bits == value.bits:
        return value
    if isinstance(value, Number):
        result = _resized(opcode, value.value, value.bits, bits)
        return Number(result, bits, value.literal if result == value.value else None)
    if opcode == "trunc" and value.operations and value.operations[-1].opcode in CASTS:
        before = Symbolic(value.symbol, value.operations[:-1])
        if before.bits >= bits:
            return cast(opcode, before, bits)
    return _then(value, Operation(opcode, 0, bits))


def compare(predicate: str, left: int, right: int, bits: int) -> Number:
    return Number(ICmp.wide(bits, 1, predicate).value(left, right), 1)


def differ(left: Integer | None, right: Integer | None, factor: int = 1) -> bool:
    """Whether `left` is never `factor` times `right`, for any size that a tile can have."""
    if left is None or right is None:
        return False
    if isinstance(left, Number) and isinstance(right, Number):
        return left.value != factor * right.value
    symbols = {each.symbol for each in (left, right) if isinstance(each, Symbolic)}
    if len(symbols) > 1:
        return False
    first, second = (e.value if isinstance(e, Number) else e.operations for e in (left, right))
    return _never_agree(first, second, factor, symbols.pop().bits)


_Formula = int | tuple[Operation, ...]


@lru_cache(maxsize=256)
def _never_agree(left: _Formula, right: _Formula, factor: int, bits: int) -> bool:
    # A size fits one byte, and only the unknown's low bits and sign reach that byte: try them all.
    shifted = max(map(_shifted_bits, (left, right)))
    if shifted > _MOST_SHIFTED_BITS:
        return False
    period = 256 << shifted
    for unknown in (*range(period), *range(-period, 0)):
        size = _low_byte(left, unknown, bits)
        if 0 < size <= MAX_COLSB and size == factor * _low_byte(right, unknown, bits):
            return False
    return True


def _shifted_bits(formula: _Formula) -> int:
    return sum(
        constant if opcode.endswith("shr") else constant.bit_length() - 1
        for opcode, constant, _ in (() if isinstance(formula, int) else formula)
        if opcode.endswith(("shr", "div"))
    )


def _low_byte(formula: _Formula, unknown: int, bits: int) -> int:
    if isinstance(formula, int):
        return formula
    return evaluated(formula, unknown % (1 << bits), bits) & 0xFF


def evaluated(operations: tuple[Operation, ...], value: int, bits: int) -> int:
    for opcode, constant, result_bits in operations:
        if opcode in CASTS:
            value, bits = _resized(opcode, value, bits, result_bits), result_bits
        else:
            value = fold(opcode, value, constant, bits) or 0
    return value
