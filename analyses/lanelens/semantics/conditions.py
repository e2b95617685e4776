"""The conditions under which an integer operation is poison or UB."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from lanelens.semantics.operations import Expression, Operation

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt


class Exact(Operation):
    """Rests on the result of an operation on whole numbers, which need not fit the type."""

    is_signed: ClassVar[bool] = False
    arithmetic: ClassVar[Callable[[Any, Any], Any]]

    @property
    def limits(self) -> tuple[int, int]:
        return (-self.sign, self.sign - 1) if self.is_signed else (0, 2 * self.sign - 1)

    def exact(self, a: int, b: int) -> int:
        arithmetic = type(self).arithmetic
        if arithmetic is operator.lshift:
            return (self.signed(a) if self.is_signed else a) << min(b, self.width)
        return int(
            arithmetic(self.signed(a), self.signed(b)) if self.is_signed else arithmetic(a, b)
        )

    def encode_exact(self, z: "Smt", a: Expression, b: Expression) -> tuple[Expression, Any]:
        """In a wider type, and whether it overflows."""
        arithmetic, width = type(self).arithmetic, self.width
        wide = width + 1 if arithmetic in (operator.add, operator.sub) else 2 * width
        if arithmetic is operator.lshift:
            second = z.resized(z.choice(z.less(b, width), b, width), wide)
        else:
            second = z.resized(b, wide, self.is_signed)
        exact = arithmetic(z.resized(a, wide, self.is_signed), second)
        return exact, z.resized(z.resized(exact, width), wide, self.is_signed) != exact


class Overflow(Exact):
    with_overflow: ClassVar[str] = ""
    """The intrinsic whose second result this is."""

    def value(self, *operands: int) -> int:
        low, high = self.limits
        return int(not low <= self.exact(*operands) <= high)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(self.encode_exact(z, *operands)[1])


class UAddOverflow(Overflow):
    label, with_overflow = "uadd.overflow", "llvm.uadd.with.overflow"
    arithmetic, is_commutative = operator.add, True


class SAddOverflow(Overflow):
    label, with_overflow = "sadd.overflow", "llvm.sadd.with.overflow"
    arithmetic, is_commutative, is_signed = operator.add, True, True


class USubOverflow(Overflow):
    label, with_overflow = "usub.overflow", "llvm.usub.with.overflow"
    arithmetic = operator.sub


class SSubOverflow(Overflow):
    label, with_overflow = "ssub.overflow", "llvm.ssub.with.overflow"
    arithmetic, is_signed = operator.sub, True


class UMulOverflow(Overflow):
    label, with_overflow = "umul.overflow", "llvm.umul.with.overflow"
    arithmetic, is_commutative = operator.mul, True


class SMulOverflow(Overflow):
    label, with_overflow = "smul.overflow", "llvm.smul.with.overflow"
    arithmetic, is_commutative, is_signed = operator.mul, True, True


class UShlOverflow(Overflow):
    arithmetic = operator.lshift


class SShlOverflow(Overflow):
    arithmetic, is_signed = operator.lshift, True


class TruncOverflow(Operation):
    """The operand does not fit `detail`: a width, and whether it is signed."""

    arity = 1

    def value(self, *operands: int) -> int:
        [a], (bits, is_signed) = operands, self.detail
        return int(self.signed(a) >> (bits - 1) not in (0, -1) if is_signed else a >> bits != 0)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        [a], (bits, is_signed) = operands, self.detail
        return z.bit(z.resized(z.resized(a, bits), self.width, is_signed) != a)


class ShiftTooFar(Operation):
    def value(self, *operands: int) -> int:
        return int(operands[1] >= self.width)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return ~z.bit(z.less(operands[1], self.width))


class ShiftInexact(Operation):
    def value(self, *operands: int) -> int:
        a, b = operands
        return int(b < self.width and a >> b << b != a)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        a, b = operands
        return z.bit(z.less(b, self.width)) & z.bit(z.z3.LShR(a, b) << b != a)


class DivisionInexact(Operation):
    """`detail` says whether it is signed."""

    def value(self, *operands: int) -> int:
        a, b = map(self.signed, operands) if self.detail else operands
        return int(b != 0 and a % b != 0)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        a, b = operands
        return z.bit(b != 0) & z.bit((z.z3.SRem if self.detail else z.z3.URem)(a, b) != 0)


class DivisorZero(Operation):
    def value(self, *operands: int) -> int:
        return int(operands[1] == 0)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(operands[1] == 0)


class DivisionOverflow(Operation):
    def value(self, *operands: int) -> int:
        return int(operands[0] == self.sign and self.signed(operands[1]) == -1)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(operands[0] == self.sign) & z.bit(operands[1] == -1)


class SharesBit(Operation):
    is_commutative = True

    def value(self, *operands: int) -> int:
        return int(operands[0] & operands[1] != 0)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(operands[0] & operands[1] != 0)


class SignsDiffer(Operation):
    is_commutative = True

    def value(self, *operands: int) -> int:
        return int(operands[0] ^ operands[1] >= self.sign)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(operands[0] ^ operands[1] < 0)


class OutsideRanges(Operation):
    """`detail` lists the ends of half-open ranges, which may wrap."""

    arity = 1

    @property
    def ranges(self) -> list[tuple[int, int]]:
        """The start and the length of each."""
        ends = zip(self.detail[::2], self.detail[1::2], strict=True)
        return [(low, (high - low) % (2 * self.sign)) for low, high in ends]

    def value(self, *operands: int) -> int:
        return int(all((operands[0] - low) % (2 * self.sign) >= n for low, n in self.ranges))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(z.z3.And([z.z3.UGE(operands[0] - low, n) for low, n in self.ranges]))


WITH_OVERFLOW = {
    each.with_overflow: each for each in Overflow.__subclasses__() if each.with_overflow
}
