"""Finds an operation by LLVM's name for it, and folds it on constants."""

from lanelens.semantics import float_intrinsics, floats, integer_intrinsics, integers
from lanelens.semantics.operations import BY_INTRINSIC, BY_OPCODE, Operation, conditions

__all__ = ["BY_INTRINSIC", "fold", "of_intrinsic", "of_opcode"]

MODULES = (integers, integer_intrinsics, floats, float_intrinsics)
"""Importing these is what fills the two tables."""


def of_opcode(opcode: str) -> type[Operation] | None:
    return BY_OPCODE.get(opcode)


def of_intrinsic(name: str) -> type[Operation] | None:
    """`name` is such as `llvm.smin`."""
    return BY_INTRINSIC.get(name)


def fold(op: Operation, flags: frozenset[str], *operands: int) -> int | None:
    """None if the result is poison, UB or left open. Fast-math flags are the caller's to weigh."""
    poison, ub = conditions(op, flags)
    if any(each.test.value(*operands) != 0 for each in (*poison, *ub)):
        return None
    return op.value(*operands)
