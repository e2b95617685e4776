"""Expressions on lanes, in which intrinsics are written down.

A `Lane` is no node yet. Integer operations on constants are folded and a constant choice is made
at once, so one definition serves a constant control and a variable one. `Site` then makes nodes of
what the result needs, and so a lane that an instruction does not read passes no poison on.
"""

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any

from lanelens.ir.types import I1, FloatType, IntType, Type
from lanelens.lanes.graph.builder import UnmodelledError
from lanelens.lanes.graph.nodes import NO_FLAGS, Kind, Node, Op, Route
from lanelens.semantics.floats import FCmp, OnFloats
from lanelens.semantics.folding import fold
from lanelens.semantics.formats import Format, format_of
from lanelens.semantics.integers import (
    Add,
    And,
    AShr,
    ICmp,
    LShr,
    Mul,
    Or,
    SExt,
    Shl,
    Sub,
    Trunc,
    Xor,
    ZExt,
)
from lanelens.semantics.operations import Operation


def expect(condition: object) -> None:
    """An overloaded intrinsic is valid IR at types for which there is no instruction."""
    if not condition:
        raise UnmodelledError


class Lane:
    __slots__ = ("args", "detail", "known", "node", "op", "route", "type")

    def __init__(self, op: Op, of: Type, args: "Vector" = (), detail: Any = None) -> None:
        self.op, self.type, self.args, self.detail = op, of, args, detail
        self.known: int | None = None
        """Its bits, if it is a constant."""
        self.node: Node | None = None
        self.route: Route | None = None
        """Where it comes from, if it is a lane of an operand."""

    @property
    def bits(self) -> int:
        if not isinstance(self.type, IntType | FloatType):
            raise UnmodelledError
        return self.type.bits

    @property
    def format(self) -> Format:
        if (found := format_of(self.type)) is None:
            raise UnmodelledError
        return found

    @property
    def immediate(self) -> int:
        if self.known is None:
            raise UnmodelledError
        return self.known

    def like(self, value: "Lane | float") -> "Lane":
        """A number as a constant of this lane's type."""
        if isinstance(value, Lane):
            return value
        if isinstance(self.type, FloatType):
            return constant(self.type, self.format.encode(float(value)))
        return constant(self.type, int(value) % (1 << self.bits))

    def apply(self, kind: type[Operation], *others: "Lane | float") -> "Lane":
        """An operation whose operands and result have one type."""
        args = (self, *map(self.like, others))
        expect(isinstance(self.type, FloatType if issubclass(kind, OnFloats) else IntType))
        expect(all(each.type == self.type for each in args))
        return computed(kind, self.type, args)

    def _binary(self, kind: type[Operation], other: "Lane | int", neutral: int) -> "Lane":
        other, neutral = self.like(other), neutral % (1 << self.bits)
        if other.type == self.type and isinstance(self.type, IntType):
            if other.known == neutral:
                return self
            if self.known == neutral and kind.is_commutative:
                return other
        return self.apply(kind, other)

    def __add__(self, other: "Lane | int") -> "Lane":
        return self._binary(Add, other, 0)

    def __sub__(self, other: "Lane | int") -> "Lane":
        return self._binary(Sub, other, 0)

    def __mul__(self, other: "Lane | int") -> "Lane":
        return self._binary(Mul, other, 1)

    def __and__(self, other: "Lane | int") -> "Lane":
        return self._binary(And, other, -1)

    def __or__(self, other: "Lane | int") -> "Lane":
        return self._binary(Or, other, 0)

    def __xor__(self, other: "Lane | int") -> "Lane":
        return self._binary(Xor, other, 0)

    def __lshift__(self, other: "Lane | int") -> "Lane":
        return self._binary(Shl, other, 0)

    def __rshift__(self, other: "Lane | int") -> "Lane":
        """Shifts zeros in."""
        return self._binary(LShr, other, 0)

    def __invert__(self) -> "Lane":
        return self ^ -1

    def __neg__(self) -> "Lane":
        return self.like(0) - self

    def shifted_right(self, other: "Lane | int", is_signed: bool) -> "Lane":
        return self._binary(AShr if is_signed else LShr, other, 0)

    def compared(self, predicate: str, other: "Lane | float") -> "Lane":
        other = self.like(other)
        expect(other.type == self.type and self.bits)
        kind = FCmp if isinstance(self.type, FloatType) else ICmp
        return computed(kind, I1, (self, other), predicate)

    def resized(self, bits: int, is_signed: bool = False) -> "Lane":
        expect(isinstance(self.type, IntType))
        if bits == self.bits:
            return self
        kind = Trunc if bits < self.bits else SExt if is_signed else ZExt
        return computed(kind, IntType(bits), (self,))

    def doubled(self, is_signed: bool = False) -> "Lane":
        return self.resized(2 * self.bits, is_signed)

    def bitcast(self, to: Type) -> "Lane":
        if to == self.type:
            return self
        cast = Lane(Kind.BITCAST, to, (self,))
        expect(cast.bits == self.bits)
        return cast if self.known is None else constant(to, self.known)

    @property
    def as_integer(self) -> "Lane":
        return self.bitcast(IntType(self.bits))

    @property
    def sign_bit(self) -> "Lane":
        return self if self.type == I1 else self.as_integer.compared("slt", 0)

    def sliced(self, low: int, bits: int) -> "Lane":
        if bits == self.bits:
            return self.as_integer
        if self.known is not None:
            return constant(IntType(bits), (self.known >> low) % (1 << bits))
        return Lane(Kind.SLICE, IntType(bits), (self,), low)


Vector = Sequence[Lane]
"""A scalar is one lane."""


def constant(of: Type, bits: int) -> Lane:
    lane = Lane(Kind.CONSTANT, of)
    lane.known = bits
    return lane


def computed(kind: type[Operation], of: Type, args: Vector, detail: Hashable = None) -> Lane:
    """Floating point is left to the proof, which knows the denormal mode and the flags."""
    expect(isinstance(of, IntType | FloatType) and args[0].bits)
    op, known = kind.at(args[0].type, of, detail), [e.known for e in args if e.known is not None]
    is_foldable = len(known) == len(args) and not isinstance(op, OnFloats)
    folded = fold(op, NO_FLAGS, *known[: op.arity]) if is_foldable else None
    return Lane(op, of, args) if folded is None else constant(of, folded)


def select(bit: Lane, taken: Lane, other: Lane | float) -> Lane:
    other = taken.like(other)
    expect(bit.type == I1 and taken.type == other.type)
    if bit.known is not None:
        return taken if bit.known else other
    return Lane(Kind.SELECT, taken.type, (bit, taken, other))


def pick(index: Lane, lanes: Vector) -> Lane:
    """Poison if the index is out of range."""
    if index.known is None:
        return Lane(Kind.EXTRACT, lanes[0].type, (index, *lanes))
    if index.known < len(lanes):
        return lanes[index.known]
    return Lane(Kind.POISON, lanes[0].type, (), "the index is out of range")


def concat(parts: Vector) -> Lane:
    """The least significant comes first."""
    if len(parts) == 1:
        return parts[0].as_integer
    of, value = IntType(sum(each.bits for each in parts)), 0
    for each in reversed(parts):
        if each.known is None:
            return Lane(Kind.CONCAT, of, parts)
        value = value << each.bits | each.known
    return constant(of, value)


def groups(lanes: Vector, size: int) -> list[Vector]:
    expect(size > 0 and len(lanes) % size == 0)
    return [lanes[at : at + size] for at in range(0, len(lanes), size)]


def regrouped(lanes: Vector, bits: int) -> Vector:
    """The same bits as integers of another width."""
    old = lanes[0].bits
    if old < bits:
        return [concat(each) for each in groups(lanes, bits // old)]
    expect(old % bits == 0)
    return [each.sliced(low, bits) for each in lanes for low in range(0, old, bits)]


def folded(kind: type[Operation], lanes: Vector) -> Lane:
    """For an associative operation on integers."""
    of = lanes[0].type
    expect(isinstance(of, IntType))
    if len(lanes) <= 2 or all(each.known is not None for each in lanes):
        return reduce(lambda a, b: a.apply(kind, b), lanes)
    return Lane(Kind.REDUCE, of, lanes, kind.at(of))
