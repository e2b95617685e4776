"""The element-wise intrinsics on integers."""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, ClassVar

from lanelens.semantics.conditions import Exact, OutsideRanges
from lanelens.semantics.integers import too_far
from lanelens.semantics.operations import Condition, Expression, Operation

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt

_MAX_COUNTED_BITS = 256


class Extreme(Operation):
    is_commutative = is_associative = True
    is_signed: ClassVar[bool] = False
    is_maximum: ClassVar[bool] = False

    def value(self, *operands: int) -> int:
        a, b = operands
        is_less = self.signed(a) < self.signed(b) if self.is_signed else a < b
        return b if is_less == self.is_maximum else a

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        a, b = operands
        return z.choice(z.less(a, b, self.is_signed), *((b, a) if self.is_maximum else (a, b)))


class UMin(Extreme):
    intrinsic = "llvm.umin"


class UMax(Extreme):
    intrinsic, is_maximum = "llvm.umax", True


class SMin(Extreme):
    intrinsic, is_signed = "llvm.smin", True


class SMax(Extreme):
    intrinsic, is_signed, is_maximum = "llvm.smax", True, True


class Saturating(Exact):
    def value(self, *operands: int) -> int:
        low, high = self.limits
        return max(low, min(high, self.exact(*operands))) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        exact, overflows = self.encode_exact(z, *operands)
        low, high = (z.number(each, self.bits) for each in self.limits)
        if self.is_signed:
            limit = z.choice(exact < 0, low, high)
        else:
            limit = low if type(self).arithmetic is operator.sub else high
        return z.choice(overflows, limit, z.resized(exact, self.bits))

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        if type(self).arithmetic is operator.lshift:
            yield too_far(self)


class UAddSat(Saturating):
    intrinsic, arithmetic, is_commutative = "llvm.uadd.sat", operator.add, True


class SAddSat(Saturating):
    intrinsic, arithmetic, is_commutative, is_signed = "llvm.sadd.sat", operator.add, True, True


class USubSat(Saturating):
    intrinsic, arithmetic = "llvm.usub.sat", operator.sub


class SSubSat(Saturating):
    intrinsic, arithmetic, is_signed = "llvm.ssub.sat", operator.sub, True


class UShlSat(Saturating):
    intrinsic, arithmetic = "llvm.ushl.sat", operator.lshift


class SShlSat(Saturating):
    intrinsic, arithmetic, is_signed = "llvm.sshl.sat", operator.lshift, True


class Abs(Operation):
    """`detail` is the flag that makes the least integer poison."""

    intrinsic, arity = "llvm.abs", 1

    def value(self, *operands: int) -> int:
        return abs(self.signed(operands[0])) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.choice(operands[0] < 0, -operands[0], operands[0])

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        if self.detail:
            why = "the operand is the least integer, and its flag is true"
            yield self.condition(OutsideRanges, why, (self.sign + 1 & self.mask, self.sign))


class OnPieces(Operation):
    arity = 1
    step: ClassVar[int] = 1

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.bits > _MAX_COUNTED_BITS or self.bits % self.step:
            return z.uninterpreted(self, *operands)
        starts = range(0, self.bits, self.step)
        return self.joined(z, [z.slice(operands[0], at, self.step) for at in starts])

    def joined(self, z: "Smt", pieces: list[Expression]) -> Expression:
        """Of the pieces, the least significant first. This reverses them."""
        return reduce(z.z3.Concat, pieces)


class BSwap(OnPieces):
    intrinsic, step = "llvm.bswap", 8

    def value(self, *operands: int) -> int:
        return int.from_bytes(operands[0].to_bytes((self.bits + 7) // 8), "little") & self.mask


class BitReverse(OnPieces):
    intrinsic = "llvm.bitreverse"

    def value(self, *operands: int) -> int:
        return int(f"{operands[0]:0{self.bits}b}"[::-1], 2)


class CtPop(OnPieces):
    intrinsic = "llvm.ctpop"

    def value(self, *operands: int) -> int:
        return operands[0].bit_count()

    def joined(self, z: "Smt", pieces: list[Expression]) -> Expression:
        return reduce(operator.add, [z.resized(each, self.bits) for each in pieces])


class CountZeros(OnPieces):
    """`detail` is the flag that makes zero poison."""

    is_leading: ClassVar[bool] = False

    def value(self, *operands: int) -> int:
        [a] = operands
        if self.is_leading or not a:
            return self.bits - a.bit_length()
        return (a & -a).bit_length() - 1

    def joined(self, z: "Smt", pieces: list[Expression]) -> Expression:
        count = z.number(self.bits, self.bits)
        for at, each in enumerate(pieces if self.is_leading else pieces[::-1]):
            count = z.choice(each == 1, z.number(self.bits - 1 - at, self.bits), count)
        return count

    def poison(self, flags: frozenset[str]) -> Iterator[Condition]:
        if self.detail:
            yield self.condition(OutsideRanges, "the operand is 0, and its flag is true", (1, 0))


class Ctlz(CountZeros):
    intrinsic, is_leading = "llvm.ctlz", True


class Cttz(CountZeros):
    intrinsic = "llvm.cttz"


class FShl(Operation):
    intrinsic, arity = "llvm.fshl", 3

    def value(self, *operands: int) -> int:
        a, b, c = operands
        return (a << self.bits | b) << c % self.bits >> self.bits & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        amount = z.resized(z.z3.URem(operands[2], self.bits), 2 * self.bits)
        return z.slice(z.z3.Concat(*operands[:2]) << amount, self.bits, self.bits)


class FShr(Operation):
    intrinsic, arity = "llvm.fshr", 3

    def value(self, *operands: int) -> int:
        a, b, c = operands
        return (a << self.bits | b) >> c % self.bits & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        amount = z.resized(z.z3.URem(operands[2], self.bits), 2 * self.bits)
        return z.resized(z.z3.LShR(z.z3.Concat(*operands[:2]), amount), self.bits)


class ClMul(Operation):
    intrinsic, is_commutative = "llvm.clmul", True

    def value(self, *operands: int) -> int:
        a, b = operands
        return (
            reduce(operator.xor, (a << n for n in range(b.bit_length()) if b >> n & 1), 0)
            & self.mask
        )

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        if self.bits > _MAX_COUNTED_BITS:
            return z.uninterpreted(self, *operands)
        (a, b), zero = operands, z.number(0, self.bits)
        rows = [z.choice(z.slice(b, n, 1) == 1, a << n, zero) for n in range(self.bits)]
        return reduce(operator.xor, rows)


class UCmp(Operation):
    intrinsic = "llvm.ucmp"
    is_signed: ClassVar[bool] = False

    def value(self, *operands: int) -> int:
        a, b = map(self.signed, operands) if self.is_signed else operands
        return ((a > b) - (a < b)) & self.mask

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        a, b = operands
        above, below = z.bit(z.less(b, a, self.is_signed)), z.bit(z.less(a, b, self.is_signed))
        return z.resized(above, self.bits) - z.resized(below, self.bits)


class SCmp(UCmp):
    intrinsic, is_signed = "llvm.scmp", True


class FixedProduct(Exact):
    """`detail` is the scale. The direction of rounding is left to the target."""

    arithmetic, is_commutative = operator.mul, True
    saturates: ClassVar[bool] = False

    def value(self, *operands: int) -> int | None:
        (low, high), product = self.limits, self.exact(*operands)
        whole = product >> min(self.detail, 2 * self.bits)
        if self.saturates and not low <= whole < high:
            return None if whole == low - 1 else max(low, min(high, whole)) & self.mask
        return whole & self.mask if whole << min(self.detail, 2 * self.bits) == product else None

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.uninterpreted(self, *operands)

    def ub(self) -> Iterator[Condition]:
        if not self.saturates:
            test = SMulFixOverflow if self.is_signed else UMulFixOverflow
            yield self.condition(test, "overflows", self.detail)


class UMulFixOverflow(Exact):
    arithmetic, is_commutative = operator.mul, True

    def value(self, *operands: int) -> int:
        low, high = self.limits
        return int(not low <= self.exact(*operands) >> min(self.detail, 2 * self.width) <= high)

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.uninterpreted(self, *operands)


class SMulFixOverflow(UMulFixOverflow):
    is_signed = True


class UMulFix(FixedProduct):
    intrinsic = "llvm.umul.fix"


class SMulFix(FixedProduct):
    intrinsic, is_signed = "llvm.smul.fix", True


class UMulFixSat(FixedProduct):
    intrinsic, saturates = "llvm.umul.fix.sat", True


class SMulFixSat(FixedProduct):
    intrinsic, is_signed, saturates = "llvm.smul.fix.sat", True, True
