"""The one constant folder, in the form that is quickest to map over threads."""

from collections.abc import Callable
from functools import lru_cache

from lanelens.ir.types import I64, FloatType, IntType, PointerType, Type
from lanelens.semantics.folding import of_intrinsic, of_opcode
from lanelens.semantics.operations import conditions

Function = Callable[..., int | None]
"""None stands for poison, and for undefined behaviour."""
_WIDEST = 128


@lru_cache(maxsize=4096)
def function(
    name: str,
    source: Type,
    result: Type,
    flags: frozenset[str] = frozenset(),
    predicate: str | None = None,
) -> Function | None:
    """`name` is an opcode, or an intrinsic's without `llvm.`. Addresses count as `i64`."""
    kind = of_opcode(name) or of_intrinsic(f"llvm.{name}")
    source = I64 if isinstance(source, PointerType) else source
    are_numbers = all(
        isinstance(e, IntType | FloatType) and e.bits <= _WIDEST for e in (source, result)
    )
    if kind is None or not are_numbers or ".fix" in name or name == "is.fpclass":
        return None
    op = kind.at(source, result, predicate)
    value, arity = op.value, op.arity
    tests = [each.test.value for group in conditions(op, flags) for each in group]
    if of_opcode(name) and not tests:
        return value

    def checked(*given: int) -> int | None:
        operands = given[:arity]
        for test in tests:
            if test(*operands) != 0:
                return None
        return value(*operands) if len(operands) == arity else None

    return checked
