"""The instructions on integers, and the operations that only move bits."""

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from lanelens.semantics.conditions import (
    DivisionInexact,
    DivisionOverflow,
    DivisorZero,
    OutsideRanges,
    SAddOverflow,
    SharesBit,
    ShiftInexact,
    ShiftTooFar,
    SignsDiffer,
    SMulOverflow,
    SShlOverflow,
    SSubOverflow,
    TruncOverflow,
    UAddOverflow,
    UMulOverflow,
    UShlOverflow,
    USubOverflow,
)
from lanelens.semantics.operations import Condition, Expression, Operation

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_INEXACT = "it drops bits despite 'exact'"


def too_far(op: Operation) -> Condition:
    return op.condition(ShiftTooFar, "the shift amount is not below the width")


def negative(op: Operation, flags: frozenset[str]) -> Iterator[Condition]:
    if "nneg" in flags:
        yield op.condition(OutsideRanges, "the operand is negative despite 'nneg'", (0, op.sign))


class Plain(Operation):
    """Python and Z3 spell it alike."""

    function: ClassVar[Callable[[Any, Any], Any]]
    overflows: ClassVar[dict[str, type[Operation]]] = {}

    def value(self, *operands: int) -> int:
        return int(type(self).function(*operands)) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return type(self).function(*operands)

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        for flag, test in self.overflows.items():
            if flag in flags:
                yield self.condition(test, f"it overflows despite '{flag}'")


class Add(Plain):
    opcode, function, is_commutative, is_associative = "add", operator.add, True, True
    overflows: ClassVar = {"nsw": SAddOverflow, "nuw": UAddOverflow}


class Sub(Plain):
    opcode, function = "sub", operator.sub
    overflows: ClassVar = {"nsw": SSubOverflow, "nuw": USubOverflow}


class Mul(Plain):
    opcode, function, is_commutative, is_associative = "mul", operator.mul, True, True
    overflows: ClassVar = {"nsw": SMulOverflow, "nuw": UMulOverflow}


class And(Plain):
    opcode, function, is_commutative, is_associative = "and", operator.and_, True, True


class Xor(Plain):
    opcode, function, is_commutative, is_associative = "xor", operator.xor, True, True


class Or(Plain):
    opcode, function, is_commutative, is_associative = "or", operator.or_, True, True

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        if "disjoint" in flags:
            yield self.condition(SharesBit, "the operands share a bit despite 'disjoint'")


class Shl(Plain):
    opcode, function = "shl", operator.lshift
    overflows: ClassVar = {"nsw": SShlOverflow, "nuw": UShlOverflow}

    def value(self, *operands: int) -> int:
        return operands[0] << min(operands[1], self.bits) & self.mask

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        yield too_far(self)
        yield from super().poison(flags)


class RightShift(Operation):
    is_signed: ClassVar[bool] = False

    def value(self, *operands: int) -> int:
        a, b = operands
        return (self.signed(a) if self.is_signed else a) >> min(b, self.bits) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return (operator.rshift if self.is_signed else z.z3.LShR)(*operands)

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        yield too_far(self)
        if "exact" in flags:
            yield self.condition(ShiftInexact, _INEXACT)


class LShr(RightShift):
    opcode = "lshr"


class AShr(RightShift):
    opcode, is_signed = "ashr", True


class Division(Operation):
    """A poison divisor is UB too, and so is a poison dividend where it could overflow."""

    is_signed: ClassVar[bool] = False
    is_remainder: ClassVar[bool] = False

    def value(self, *operands: int) -> int:
        a, b = map(self.signed, operands) if self.is_signed else operands
        if not b:  # As SMT-LIB has it.
            return (a if self.is_remainder else 1 if a < 0 else -1) & self.mask
        quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
        return (a - quotient * b if self.is_remainder else quotient) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.is_remainder:
            return (z.z3.SRem if self.is_signed else z.z3.URem)(*operands)
        return (operator.truediv if self.is_signed else z.z3.UDiv)(*operands)

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        if "exact" in flags:
            yield self.condition(DivisionInexact, _INEXACT, self.is_signed)

    def ub(self) -> Iterator[Condition]:
        yield self.condition(DivisorZero, "divides by zero")
        if self.is_signed:
            yield self.condition(DivisionOverflow, "overflows in a division")


class UDiv(Division):
    opcode = "udiv"


class SDiv(Division):
    opcode, is_signed = "sdiv", True


class URem(Division):
    opcode, is_remainder = "urem", True


class SRem(Division):
    opcode, is_signed, is_remainder = "srem", True, True


class ICmp(Operation):
    """`detail` is the predicate."""

    opcode = "icmp"

    def value(self, *operands: int) -> int:
        a, b = map(self.signed, operands) if self.detail[0] == "s" else operands
        return int(RELATIONS[self.detail[-2:]](a, b))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.detail[0] == "u":
            return z.bit(getattr(z.z3, self.detail.upper())(*operands))
        return z.bit(RELATIONS[self.detail[-2:]](*operands))

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        if "samesign" in flags:
            yield self.condition(SignsDiffer, "the signs differ despite 'samesign'")


class Resize(Operation):
    arity = 1
    is_signed: ClassVar[bool] = False

    def value(self, *operands: int) -> int:
        return (self.signed(operands[0]) if self.is_signed else operands[0]) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.resized(operands[0], self.bits, self.is_signed)


class Trunc(Resize):
    opcode = "trunc"

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        for flag in sorted(flags & {"nsw", "nuw"}):
            why = f"it overflows despite '{flag}'"
            yield self.condition(TruncOverflow, why, (self.bits, flag == "nsw"))


class ZExt(Resize):
    opcode = "zext"

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        return negative(self, flags)


class SExt(Resize):
    opcode, is_signed = "sext", True


class Select(Operation):
    """Its value alone: only the operand that is picked passes its poison on."""

    label, arity = "select", 3

    def value(self, *operands: int) -> int:
        return operands[1 if operands[0] else 2]

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.choice(operands[0] == 1, *operands[1:])


class Slice(Operation):
    """The bits from `detail` up."""

    arity = 1

    def value(self, *operands: int) -> int:
        return operands[0] >> int(self.detail) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.slice(operands[0], self.detail, self.bits)


class Concat(Operation):
    """The low part comes first."""

    def value(self, *operands: int) -> int:
        return operands[0] | operands[1] << self.width

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.z3.Concat(operands[1], operands[0])
