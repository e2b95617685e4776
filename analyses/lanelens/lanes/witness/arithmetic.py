"""Runs one arithmetic node on values that may be poison, or one of several."""

import math
from typing import NamedTuple

from lanelens.ir.types import FloatType
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.witness.rounding import carried, error_of, is_exact, rough
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    POISON,
    InconclusiveError,
    KnownFPClass,
    Rough,
    Special,
    UBError,
    Value,
)
from lanelens.semantics import floats
from lanelens.semantics.conditions import ShiftTooFar
from lanelens.semantics.fast_math import fast_math
from lanelens.semantics.float_intrinsics import ATan2, CopySign, Fma, FMulAdd, Pow
from lanelens.semantics.floats import FDiv, IsFPClass, OnSign
from lanelens.semantics.formats import NAN, SUBNORMAL, ZERO, Format, format_of
from lanelens.semantics.integers import Division
from lanelens.semantics.operations import Operation, conditions

_SEES_THE_SIGN = (CopySign, IsFPClass, FDiv, ATan2, Pow)


class Mode(NamedTuple):
    is_src: bool = True
    relaxed: frozenset[str] = frozenset()
    """Every relaxing flag of `src`, and those granted. `tgt` may have used and dropped them."""
    flushes: bool = False
    excluded: int = 0
    """The classes of number that the attributes of `src` say that it never meets."""
    values_only: bool = False

    @property
    def rounds_freely(self) -> bool:
        return bool(self.relaxed) and self.relaxed != {"nsz"}


class Arithmetic:
    def __init__(self, mode: Mode) -> None:
        self._mode, self._rounds_freely = mode, mode.rounds_freely
        self.causes: dict[Node, str] = {}
        """Why a node made poison from operands that were none."""
        self.chosen: set[Node] = set()
        """Those given one of several allowed values, which compiled code need not pick too."""

    def reduce(self, node: Node, op: Operation, operands: list[Value]) -> Value:
        if "reassoc" in fast_math(node.flags).relaxed:  # Any order will do; targets halve.
            if not self._rounds_freely:
                self.chosen.add(node)
            start, rest = operands[:1], operands[1:]
            while (half := len(rest) // 2) > 0:
                pairs = zip(rest[:half], rest[half : 2 * half], strict=True)
                rest = [self.run(node, op, [*each]) for each in pairs] + rest[2 * half :]
            operands = start + rest
        result = operands[0]
        for each in operands[1:]:
            result = self.run(node, op, [result, each])
        return result

    def run(self, node: Node, op: Operation, operands: list[Value]) -> Value:
        numbers = [each for each in operands if isinstance(each, int)]
        if len(numbers) < len(operands):
            return self._unsure(node, op, operands)
        poison, ub = conditions(op, node.flags)
        for test, why in ub:
            if test.value(*numbers):
                raise UBError(node, why)
        for test, why in poison:
            holds = test.value(*numbers)
            if holds is None or isinstance(numbers[0], Rough):
                return MAYBE_POISON
            if holds:
                self.causes[node] = why
                return POISON
        result = op.value(*numbers)
        if isinstance(op.source, FloatType) or isinstance(op.result, FloatType):
            return self._float(node, op, numbers, result)
        is_open = result is None or any(isinstance(each, KnownFPClass) for each in numbers)
        return NONDETERMINISTIC if is_open or result is None else result

    def _unsure(self, node: Node, op: Operation, operands: list[Value]) -> Special:
        poison, ub = conditions(op, node.flags)
        last = operands[-1]
        if ub:
            if not isinstance(op, Division):
                raise InconclusiveError
            if last is POISON or last == 0:
                raise UBError(node, f"divides by {'zero' if last == 0 else 'poison'}")
            may_overflow = op.is_signed and last == op.mask
            if may_overflow and operands[0] is POISON:
                raise UBError(node, "divides poison by -1")
            if may_overflow or not isinstance(last, int):
                raise InconclusiveError
        if POISON in operands:
            return POISON
        is_plain_shift = (
            [type(each.test) for each in poison] == [ShiftTooFar]
            and isinstance(last, int)
            and last < op.bits
        )
        may_be_poison = (poison and not is_plain_shift) or fast_math(node.flags).excluded
        return MAYBE_POISON if may_be_poison or MAYBE_POISON in operands else NONDETERMINISTIC

    def _float(self, node: Node, op: Operation, operands: list[int], result: int | None) -> Value:
        (excluded, relaxed), mode = fast_math(node.flags), self._mode
        old, new = format_of(op.source), format_of(op.result)
        unknown = MAYBE_POISON if excluded else NONDETERMINISTIC
        is_rough = self._rounds_freely or any(type(each) is Rough for each in operands)
        is_rough |= isinstance(op, floats.Arithmetic) and op.is_approximate
        if result is None and isinstance(op, FMulAdd):  # It may round once or twice.
            result, is_rough = Fma.value(op, *operands), True
        classes = [old.class_of(each) for each in operands] if old and result is not None else []
        if broken := max((each & excluded for each in classes), default=0):
            return self.excluded(node, "an operand", broken)
        is_unmodelled = isinstance(op.source, FloatType) and old is None
        if result is None or (is_unmodelled and excluded):
            return unknown
        sees_sign = isinstance(op, _SEES_THE_SIGN) or not isinstance(op, floats.OnFloats)
        signs = operands[isinstance(op, CopySign | FDiv) :] if sees_sign else ()
        kind = new.class_of(result) if new else 0
        if mode.excluded and any(each & mode.excluded for each in (*classes, kind)):
            raise InconclusiveError
        is_flushed = mode.flushes and any(each & SUBNORMAL for each in (*classes, kind))
        if is_flushed or any(type(each) is KnownFPClass for each in signs):
            return unknown
        if kind & excluded and not (self._rounds_freely and not mode.is_src):
            return self.excluded(node, "the result", kind)
        if is_rough and old:
            approximation = _approximation(op, old, operands, result)
            if approximation is not result:
                return unknown if approximation is None else approximation
        if kind & ZERO and new and "nsz" in relaxed - mode.relaxed:
            self.chosen.add(node)
            return result ^ new.sign
        if isinstance(op, OnSign) and not isinstance(operands[0], KnownFPClass):
            return self.signless(result, kind)
        return KnownFPClass(result) if kind & NAN else self.signless(result, kind)

    def signless(self, value: int, kind: int) -> int:
        is_signless = kind & ZERO and "nsz" in self._mode.relaxed
        return KnownFPClass(value) if is_signless and not isinstance(value, Rough) else value

    def excluded(self, node: Node, what: str, kind: int) -> Special:
        flaw = "a NaN despite 'nnan'" if kind & NAN else "infinite despite 'ninf'"
        self.causes[node] = f"{what} is {flaw}"
        return POISON


def _approximation(op: Operation, old: Format, operands: list[int], result: int) -> int | None:
    """`result` itself if every order gives it, and None if there is no telling."""
    new, numbers = format_of(op.result), [old.decode(each) for each in operands]
    error = carried(op, numbers, [error_of(each) for each in operands])
    if error is None or new is None:
        return None if error is None else result
    if not all(map(math.isfinite, [*numbers, new.decode(result), error])):
        return None
    product = abs(numbers[0] * numbers[1]) if isinstance(op, Fma) else 0
    is_settled = not isinstance(op, FMulAdd) or op.value(*operands) is not None
    if not error and is_settled and is_exact(op, numbers, new.decode(result)):
        return result
    return rough(result, new, error, max(product, abs(new.decode(result))))
