"""What the encodings of operations are written with. Only the worker imports this."""

from typing import Any

import z3

from lanelens.semantics.formats import Format
from lanelens.semantics.operations import Expression, Operation


class Smt:
    """Without `has_floats`, floating-point arithmetic is uninterpreted."""

    def __init__(self, context: Any = None, *, has_floats: bool = True) -> None:
        self.z3: Any = z3
        self.context = context or z3.main_ctx()
        self.has_floats = has_floats

    def number(self, value: int, bits: int) -> Expression:
        return z3.BitVecVal(value, bits, self.context)

    def choice(self, condition: Any, taken: Expression, other: Expression) -> Expression:
        return z3.If(condition, taken, other, self.context)

    def bit(self, condition: Any) -> Expression:
        return self.choice(condition, self.number(1, 1), self.number(0, 1))

    def less(self, a: Expression, b: Expression, is_signed: bool = False) -> Any:
        return a < b if is_signed else z3.ULT(a, b)

    def slice(self, value: Expression, low: int, bits: int) -> Expression:
        return z3.Extract(low + bits - 1, low, value)

    def resized(self, value: Expression, bits: int, is_signed: bool = False) -> Expression:
        if bits <= value.size():
            return self.slice(value, 0, bits)
        return (z3.SignExt if is_signed else z3.ZeroExt)(bits - value.size(), value)

    def uninterpreted(self, op: Operation, *operands: Expression) -> Expression:
        if op.is_commutative:
            a, b, *rest = operands
            is_ordered = z3.ULE(a, b)
            operands = (self.choice(is_ordered, a, b), self.choice(is_ordered, b, a), *rest)
        sorts = [*(each.sort() for each in operands), z3.BitVecSort(op.bits, self.context)]
        return z3.Function(f"{op} {sorts}", *sorts)(*operands)

    def is_nan(self, value: Expression, of: Format) -> Any:
        return z3.UGT(value & (of.sign - 1), of.infinity)

    def float_sort(self, of: Format) -> Any:
        return z3.FPSort(of.bits - of.fraction - 1, of.fraction + 1, self.context)

    def to_float(self, value: Expression, of: Format) -> Any:
        return z3.fpBVToFP(value, self.float_sort(of), self.context)

    def to_bits(self, number: Any, of: Format, payload: Expression) -> Expression:
        """A NaN is quiet, and takes its sign and its other bits from `payload`."""
        bits = z3.fpToIEEEBV(number, self.context)
        return self.choice(z3.fpIsNaN(number, self.context), payload | of.nan, bits)

    @property
    def nearest(self) -> Any:
        return z3.RNE(self.context)
