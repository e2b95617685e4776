"""Runs one arithmetic node on values that may be poison, or one of several."""

from typing import NamedTuple

from lanelens.ir.types import FloatType
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.semantics.floats import format_of, is_exact
from lanelens.lanes.semantics.operations import DIVISIONS, NAN_CLASSES, Meaning
from lanelens.lanes.witness.values import (
    LOOSE,
    POISON,
    WILD,
    InconclusiveError,
    Special,
    UndefinedError,
    Vague,
    Value,
)

_ON_THE_SIGN = ("fneg", "fabs", "copysign")
_SEES_THE_SIGN = ("copysign", "is.fpclass", "fdiv", "atan2", "pow")
_ZERO_CLASSES, _SUBNORMAL_CLASSES = 96, 144


class Mode(NamedTuple):
    is_scalar: bool = True
    relaxed: frozenset[str] = frozenset()
    """Every relaxing flag of the scalar function. Its twin may have used and dropped them."""
    flushes: bool = False


class Arithmetic:
    def __init__(self, mode: Mode) -> None:
        self._mode = mode
        self.causes: dict[Node, str] = {}
        """Why a node made poison from operands that were none."""

    def reduce(self, node: Node, meaning: Meaning, operands: list[Value]) -> Value:
        if "reassoc" in meaning.relaxed:  # Any order is allowed, and targets halve the vector.
            start, rest = operands[:1], operands[1:]
            while (half := len(rest) // 2) > 0:
                pairs = zip(rest[:half], rest[half : 2 * half], strict=True)
                rest = [self.run(node, meaning, [*each]) for each in pairs] + rest[2 * half :]
            operands = start + rest
        result = operands[0]
        for each in operands[1:]:
            result = self.run(node, meaning, [result, each])
        return result

    def run(self, node: Node, meaning: Meaning, operands: list[Value]) -> Value:
        numbers = [each for each in operands if isinstance(each, int)]
        if len(numbers) < len(operands):
            return self._unsure(node, meaning, operands)
        op = meaning.op
        for test in meaning.undefined:
            if test.op.apply and test.op.apply(*numbers):
                raise UndefinedError(node, test.why)
        for test in meaning.poison:
            if test.op.apply is None:
                return WILD
            if test.op.apply(*numbers):
                self.causes[node] = test.why
                return POISON
        result = op.apply(*numbers) if op.apply else None
        if isinstance(op.source, FloatType) or isinstance(op.result, FloatType):
            return self._float(node, meaning, numbers, result)
        return LOOSE if result is None else result

    def _unsure(self, node: Node, meaning: Meaning, operands: list[Value]) -> Special:
        if meaning.undefined:
            divisor, is_division = operands[1], node.op in DIVISIONS
            if is_division and (divisor is POISON or divisor == 0):
                raise UndefinedError(node, f"divides by {'zero' if divisor == 0 else 'poison'}")
            may_overflow = node.op[0] == "s" and divisor == (1 << meaning.op.bits) - 1
            if is_division and may_overflow and operands[0] is POISON:
                raise UndefinedError(node, "divides poison by -1")
            if not is_division or may_overflow or not isinstance(divisor, int):
                raise InconclusiveError
        if POISON in operands:
            return POISON
        amount = operands[-1]
        is_plain_shift = (
            [test.op.name for test in meaning.poison] == ["shift.too-far"]
            and isinstance(amount, int)
            and amount < meaning.op.bits
        )
        may_be_poison = (meaning.poison and not is_plain_shift) or meaning.excluded
        return WILD if may_be_poison or WILD in operands else LOOSE

    def _float(
        self, node: Node, meaning: Meaning, operands: list[int], result: int | None
    ) -> Value:
        op, mode = meaning.op, self._mode
        old, new = format_of(op.source), format_of(op.result)
        unknown = WILD if meaning.excluded else LOOSE
        classes = [old.class_of(each) for each in operands] if old and op.apply else []
        if broken := max((each & meaning.excluded for each in classes), default=0):
            return self.excluded(node, "an operand", broken)
        is_unmodelled = isinstance(op.source, FloatType) and old is None
        if result is None or (is_unmodelled and meaning.excluded):
            return unknown
        if op.name in _SEES_THE_SIGN and any(
            isinstance(each, Vague) for each in operands[op.name in ("copysign", "fdiv") :]
        ):
            return unknown
        kind = new.class_of(result) if new else 0
        if mode.flushes and any(each & _SUBNORMAL_CLASSES for each in (*classes, kind)):
            return unknown
        relaxed = (meaning.relaxed if mode.is_scalar else mode.relaxed) - {"nsz"}
        is_rough = relaxed or (
            mode.relaxed and node.instruction and "!fpmath" in node.instruction.metadata
        )
        if kind & meaning.excluded and (mode.is_scalar or not is_rough):
            return self.excluded(node, "the result", kind)
        if is_rough and new and not is_exact(op.name, op.source, op.result, operands, result):
            return unknown
        if op.name in _ON_THE_SIGN and not isinstance(operands[0], Vague):
            return self.signless(result, kind)
        return Vague(result) if kind & NAN_CLASSES else self.signless(result, kind)

    def signless(self, value: int, kind: int) -> int:
        return Vague(value) if kind & _ZERO_CLASSES and "nsz" in self._mode.relaxed else value

    def excluded(self, node: Node, what: str, kind: int) -> Special:
        flaw = "a NaN despite 'nnan'" if kind & NAN_CLASSES else "infinite despite 'ninf'"
        self.causes[node] = f"{what} is {flaw}"
        return POISON
