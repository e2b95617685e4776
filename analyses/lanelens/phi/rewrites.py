"""The vector operations that `amdgpu-codegenprepare` itself turns into runs of inserts.

One that stands below a voting PHI has been rewritten by the time of the vote, and so counts as
breakable. Where the pass consults an analysis that we lack, the rewrite carries a doubt.
"""

import re
import struct
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, Instruction, Phi
from lanelens.ir.metadata import MetadataTuple, MetadataValue
from lanelens.ir.types import DOUBLE, FLOAT, IntType
from lanelens.ir.values import Argument, Constant, FloatConstant, Value
from lanelens.phi.gpu import chosen_cpu

_DIVISIONS = frozenset({"udiv", "sdiv", "urem", "srem"})
_CASTS = frozenset({"zext", "sext", "trunc", "bitcast", "fpext", "fptrunc", "sitofp", "uitofp"})
_MINIMA = frozenset({"minnum", "minimumnum", "minimum"})
_HAS_16_BIT_INSTRUCTIONS = re.compile(r"gfx[891]|carrizo|fiji|iceland|polaris|stoney|tonga")
_MUL_BITS = 24
_SEARCH_BUDGET = 32


class Becomes(Enum):
    INSERTS = auto()
    CONSTANT = auto()
    SLICES = auto()
    """A PHI that has been broken and put together again."""


class Rewrite(NamedTuple):
    becomes: Becomes
    doubt: str = ""
    """Completes "That depends on ...". Empty if the rewrite is certain."""


_INSERTS = Rewrite(Becomes.INSERTS)


def _perhaps(doubt: str) -> Rewrite:
    return Rewrite(Becomes.INSERTS, doubt)


class Rewrites:
    def __init__(self, fn: FunctionFacts) -> None:
        self._fn = fn

    def of(self, instruction: Instruction) -> Rewrite | None:
        if instruction.opcode in _DIVISIONS:
            return self._division(instruction)
        if instruction.opcode == "fdiv":
            return self._float_division(instruction)
        if instruction.opcode == "mul":
            return self._multiplication(instruction)
        if _intrinsic(instruction) == "sqrt":
            return self._square_root(instruction)
        if _may_be_fract(instruction):
            return _perhaps("whether it is matched as llvm.amdgcn.fract")
        return None

    def _division(self, division: Instruction) -> Rewrite | None:
        lane = division.type.scalar
        if not isinstance(lane, IntType) or lane.bits > 64 or self._folds_into_select(division):
            return None
        if all(isinstance(operand.value, Constant) for operand in division.operands):
            return Rewrite(Becomes.CONSTANT)
        return _INSERTS

    def _float_division(self, division: Instruction) -> Rewrite | None:
        denominator, flags = division.operands[1].value, _flags(division)
        is_rsq = (
            isinstance(denominator, Call)
            and _intrinsic(denominator) == "sqrt"
            and len(self._fn.function.uses(denominator)) == 1
            and "contract" in flags & _flags(denominator)
        )
        if division.type.scalar == DOUBLE:
            return _INSERTS if is_rsq else None
        if division.type.scalar != FLOAT or self._folds_into_select(division):
            return None
        accuracy = self._accuracy(division)
        if ("afn" in flags and not is_rsq) or (accuracy is not None and accuracy < 1):
            return None
        return _perhaps("its !fpmath, which is not shown") if accuracy is None else _INSERTS

    def _square_root(self, root: Instruction) -> Rewrite | None:
        if root.type.scalar != FLOAT or "afn" in _flags(root):
            return None
        accuracy = self._accuracy(root)
        if accuracy is None:
            return _perhaps("its !fpmath, which is not shown")
        if accuracy < 1:
            return None
        return _INSERTS if accuracy >= 2 else _perhaps("whether its input can be denormal")

    def _multiplication(self, product: Instruction) -> Rewrite | None:
        lane = product.type.scalar
        if not isinstance(lane, IntType) or self._folds_into_select(product):
            return None
        if lane.bits <= 16 and self._has_16_bit_instructions:
            return None
        if lane.bits <= _MUL_BITS:
            return _perhaps("whether it is divergent")
        if any(_has_no_known_bits(operand.value) for operand in product.operands):
            return None
        return _perhaps("whether it is divergent and its operands fit in 24 bits")

    @cached_property
    def _has_16_bit_instructions(self) -> bool:
        return bool(_HAS_16_BIT_INSTRUCTIONS.match(chosen_cpu(self._fn)))

    def _folds_into_select(self, operation: Instruction) -> bool:
        """An operation on a constant and a `select` of constants becomes one `select`."""
        uses = self._fn.function.uses
        left, right = (operand.value for operand in operation.operands)
        select = right if isinstance(left, Constant) else left
        if not isinstance(left, Constant) and not isinstance(right, Constant):
            return False
        if isinstance(select, Instruction) and select.opcode in _CASTS and len(uses(select)) == 1:
            select = select.operands[0].value
        return (
            isinstance(select, Instruction)
            and select.opcode == "select"
            and len(uses(select)) == 1
            and all(isinstance(arm.value, Constant) for arm in select.operands[1:])
        )

    def _accuracy(self, operation: Instruction) -> float | None:
        """The error that `!fpmath` allows, in ULPs. None if the node cannot be read."""
        if "!fpmath" not in operation.metadata:
            return 0
        match self._fn.scope.metadata(operation.metadata["!fpmath"]):
            case MetadataTuple(elements=[MetadataValue(operand=operand)]):
                if isinstance(operand.value, FloatConstant) and operand.value.type == FLOAT:
                    return float(struct.unpack(">f", operand.value.bits.to_bytes(4))[0])
        return None


def _intrinsic(value: Value) -> str:
    """`sqrt` for a call of `@llvm.sqrt.v4f32`."""
    name = value.callee_name if isinstance(value, Call) else None
    return name.split(".")[1] if name and name.startswith("@llvm.") else ""


def _flags(operation: Instruction) -> frozenset[str]:
    flags = operation.flags
    if isinstance(operation, Call):
        flags |= operation.result_attributes.entries.keys()
    return frozenset(flags | {"afn", "contract"} if "fast" in flags else flags)


def _may_be_fract(instruction: Instruction) -> bool:
    """`min(x - floor(x), c)`, or a `select` that may be its test for NaN."""
    arms = [operand.value for operand in instruction.operands[1:]]
    for value in arms if instruction.opcode == "select" else [instruction]:
        if isinstance(value, Call) and _intrinsic(value) in _MINIMA and value.operands:
            rest = value.operands[0].value
            if not isinstance(rest, Instruction) or rest.opcode != "fsub":
                continue
            if _intrinsic(rest.operands[1].value) == "floor":
                return True
    return False


def _has_no_known_bits(value: Value) -> bool:
    """True only if LLVM surely knows nothing of the value's high bits."""
    pending, budget = [value], _SEARCH_BUDGET
    while pending and (budget := budget - 1):
        match pending.pop(0):
            case Argument(attributes=attributes) if "range" not in attributes:
                return True
            case Instruction(opcode="load", metadata=metadata) if "!range" not in metadata:
                return True
            case Phi(operands=operands):
                pending += [operand.value for operand in operands[:_SEARCH_BUDGET]]
            case Instruction(opcode="add" | "sub" | "xor", operands=operands) as each:
                pending += [] if each.flags else [operand.value for operand in operands]
    return False
