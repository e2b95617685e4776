"""Each operation's value and its encoding for Z3 are the same function."""

import random
from itertools import product

import pytest
import z3

from lanelens.ir.types import HALF, I1, I16
from lanelens.semantics import conditions, float_intrinsics, floats, integer_intrinsics, integers
from lanelens.semantics.formats import format_of
from lanelens.semantics.operations import Operation
from lanelens.semantics.smt import Smt
from support.terms import PREDICATES

NUMBERS = [0, 0x8000, 1, 0x3800, 0x3C00, 0xBC01, 0x4100, 0x4555, 0x7BFF, 0x7C00, 0xFC00, 0x7E00]
FLOAT_PREDICATES = ["ord", "uno", *(k + r for k in "ou" for r in ("eq", "ne", "lt", "le", "gt"))]
DETAILS = {
    integers.ICmp: PREDICATES,
    integers.Slice: [0, 2],
    conditions.TruncOverflow: [(2, False), (2, True)],
    conditions.DivisionInexact: [False, True],
    conditions.OutsideRanges: [(14, 2, 5, 7)],
    floats.FCmp: FLOAT_PREDICATES,
    floats.IsFPClass: [1 << each for each in range(10)],
}
RESULT_BITS = {
    integers.Trunc: 2,
    integers.Slice: 2,
    integers.ZExt: 6,
    integers.SExt: 6,
    integers.Concat: 8,
}


def kinds_in(*modules):
    """Those that LLVM or a formula has a name for, and the conditions."""
    found = {kind for module in modules for kind in vars(module).values() if isinstance(kind, type)}
    found = {
        k
        for k in found
        if issubclass(k, Operation) and k.__module__ in [m.__name__ for m in modules]
    }
    named = [k for k in found if k.opcode or k.intrinsic or k.label or not k.__subclasses__()]
    return sorted(named, key=lambda kind: kind.__name__)


def evaluated(op, values):
    widths = [1 if isinstance(op, integers.Select) else op.width, *[op.width] * 2]
    args = [z3.BitVecVal(value, bits) for value, bits in zip(values, widths, strict=False)]
    return z3.simplify(op.encode(Smt(), *args))


@pytest.mark.parametrize("kind", kinds_in(integers, integer_intrinsics, conditions))
def test_an_integer_operation(kind):
    is_test = kind.__module__ == conditions.__name__ or kind.__name__.endswith(("Overflow", "ICmp"))
    bits = 16 if kind is integer_intrinsics.BSwap else 4
    values = [range(16), (0, 1, 3, 4, 7, 8, 15), (0, 1, 5, 8, 15)][kind.arity - 1]
    for detail in DETAILS.get(kind, [0, 2] if "Fix" in kind.__name__ else [None]):
        op = kind.wide(bits, 1 if is_test else RESULT_BITS.get(kind, bits), detail)
        for operands in product(values, repeat=kind.arity):
            if kind is not integers.Select or operands[0] < 2:
                encoded = evaluated(op, operands)
                is_open = "Fix" in kind.__name__ and not z3.is_bv_value(encoded)
                assert is_open or encoded.as_long() == op.value(*operands), (op, operands)


@pytest.mark.parametrize("kind", kinds_in(floats, float_intrinsics))
def test_a_floating_point_operation(kind):
    source = I16 if issubclass(kind, floats.UIToFP) else HALF
    result = I16 if issubclass(kind, floats.ToInteger) else HALF
    is_overflow = issubclass(kind, floats.FPToSIOverflow)
    cases = list(product(NUMBERS, repeat=kind.arity))
    for detail in DETAILS.get(kind, [16 if is_overflow else None]):
        op = kind.at(source, I1 if kind in DETAILS or is_overflow else result, detail)
        for operands in random.Random(0).sample(cases, min(24, len(cases))):
            value, encoded = op.value(*operands), evaluated(op, operands)
            is_open = value is None or (op.result == HALF and format_of(HALF).is_nan(value))
            # What is left uninterpreted must at least allow the value.
            solver = z3.Solver()
            solver.add(is_open or encoded == value)
            assert solver.check() == z3.sat, (op, operands)
