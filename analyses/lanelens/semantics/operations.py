"""What an operation is: one scalar function on bits, at fixed types.

Each is a subclass that states its value, its poison and UB, and its encoding. The value is total,
so poison and UB are *conditions*: operations of their own that yield one bit from the same
operands. A subclass with an `opcode` or an `intrinsic` is found by that name; nothing else needs
to list it.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, cast

from lanelens.ir.types import I1, FloatType, IntType, Type

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt

Expression = Any
"""A bit-vector of Z3."""

BY_OPCODE: dict[str, type["Operation"]] = {}
BY_INTRINSIC: dict[str, type["Operation"]] = {}


class Condition(NamedTuple):
    test: "Operation"
    why: str


class Operation(ABC):
    """Made by `at` or `wide`, and compared by identity. `source` is the first operand's type."""

    opcode: ClassVar[str] = ""
    intrinsic: ClassVar[str] = ""
    """The name of an element-wise intrinsic, such as `llvm.smin`."""
    label: ClassVar[str] = ""
    """What a formula calls it, if LLVM has no name for it."""
    arity: ClassVar[int] = 2
    """An intrinsic's one further operand is a constant, which becomes `detail`."""
    is_commutative: ClassVar[bool] = False
    """In its first two operands."""
    is_associative: ClassVar[bool] = False
    """For floating point, as far as `reassoc` allows."""

    def __init_subclass__(cls) -> None:
        if opcode := vars(cls).get("opcode"):
            BY_OPCODE[opcode] = cls
        if intrinsic := vars(cls).get("intrinsic"):
            BY_INTRINSIC[intrinsic] = cls

    def __init__(self, source: Type, result: Type, detail: Any) -> None:
        assert isinstance(source, IntType | FloatType)
        assert isinstance(result, IntType | FloatType)
        self.source, self.result, self.detail = source, result, detail
        self.width, self.bits = source.bits, result.bits
        """Of the first operand, and of the result."""
        self.mask, self.sign = (1 << result.bits) - 1, 1 << (source.bits - 1)

    @classmethod
    def at(cls, source: Type, result: Type | None = None, detail: Hashable = None) -> Self:
        """The result has the operand's type unless it says otherwise."""
        return cast("Self", _interned(cls, source, result or source, detail))

    @classmethod
    def wide(cls, source: int, result: int = 0, detail: Hashable = None) -> Self:
        """On integers of these widths."""
        return _on_integers(cls, source, result or source, detail)  # type: ignore[return-value]

    def __reduce__(self) -> tuple[Any, ...]:
        return _interned, (type(self), self.source, self.result, self.detail)

    def __repr__(self) -> str:
        return f"{type(self).__name__} {self.source} {self.result} {self.detail}"

    @property
    def name(self) -> str:
        return (
            self.opcode or self.intrinsic.removeprefix("llvm.") or self.label or type(self).__name__
        )

    @abstractmethod
    def value(self, *operands: int) -> int | None:
        """On unsigned bits. None where LLVM leaves the result to the target, or it is not run."""

    @abstractmethod
    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        """What `value` gives, or `z.uninterpreted` where nothing is to be known of it."""

    def poison(self, flags: frozenset[str]) -> Iterable[Condition]:
        """Beyond a poison operand and the fast-math flags."""
        return ()

    def ub(self) -> Iterable[Condition]:
        return ()

    def condition(self, test: type["Operation"], why: str, detail: Hashable = None) -> Condition:
        return Condition(test.at(self.source, I1, detail), why)

    def signed(self, operand: int) -> int:
        return operand - 2 * (operand & self.sign)


class Uninterpreted(Operation):
    """A function of which nothing is known but that equal operands give equal results."""

    def value(self, *operands: int) -> None:
        return None

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.uninterpreted(self, *operands)


@cache
def _interned(kind: type[Operation], source: Type, result: Type, detail: Hashable) -> Operation:
    return kind(source, result, detail)


@cache
def _on_integers(kind: type[Operation], source: int, result: int, detail: Hashable) -> Operation:
    return _interned(kind, IntType(source), IntType(result), detail)


@lru_cache(maxsize=8192)
def conditions(
    op: Operation, flags: frozenset[str]
) -> tuple[tuple[Condition, ...], tuple[Condition, ...]]:
    """Those for poison, and those for UB."""
    return tuple(op.poison(flags)), tuple(op.ub())


def signed(value: int, bits: int) -> int:
    return value - (1 << bits) if value >> (bits - 1) else value
