"""The operations that only terms have."""

from typing import TYPE_CHECKING

from lanelens.semantics.formats import format_of
from lanelens.semantics.operations import Expression, Operation, Uninterpreted

if TYPE_CHECKING:
    from lanelens.semantics.smt import Smt

PROVENANCE_BITS = 32
"""A pointer has these above its address, for the object that it is based on."""
EXACT_BITS = 160
"""Wide enough that no sum of addresses, counts and strides wraps."""


class Leaf(Uninterpreted):
    """The solver encodes these itself."""

    arity = 0


class Constant(Leaf):
    pass


class Symbol(Leaf):
    pass


class Undef(Leaf):
    """Each use has any value."""


class Guarded(Leaf):
    """Holds when its operand does, and any of the conditions in `Term.inner`."""


class Named(Uninterpreted):
    """`detail` says which function."""


class Unstable(Uninterpreted):
    """One use of a value that depends on `undef`, which several lanes share."""

    arity = 1


class Flushing(Uninterpreted):
    """The operation in `detail`, under a mode that may flush denormals."""


class CommutativeFlushing(Flushing):
    is_commutative = True


class Relaxed(Uninterpreted):
    """What the fast-math flags in `detail` make of an exact result."""

    arity = 1

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        other = z.z3.FreshConst(operands[0].sort())
        if self.detail[0] != ("nsz",):
            return other
        return z.choice(operands[0] & (self.sign - 1) == 0, other & self.sign, operands[0])


class Regrouped(Leaf):
    """A floating-point sum or product in any order. `detail` is the operation and its flags."""


class Multiple(Uninterpreted):
    """In a `Regrouped` sum: a leaf, as often as a signed number of `EXACT_BITS` says."""


class AnyNaN(Operation):
    """What arithmetic makes of constants that give a NaN. The operand is the preferred one."""

    arity = 1

    def value(self, *operands: int) -> int:
        return operands[0]

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        format_ = format_of(self.result)
        assert format_ is not None
        return z.z3.FreshConst(operands[0].sort()) | format_.nan


class PtrAdd(Operation):
    """Adds to the low bits of a pointer, and leaves the others alone."""

    def value(self, *operands: int) -> int:
        low = (1 << int(self.detail)) - 1
        return operands[0] & ~low | (operands[0] + operands[1]) & low

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        (pointer, offset), low = operands, self.detail
        high = z.slice(pointer, low, self.bits - low)
        return z.z3.Concat(high, z.resized(pointer, low) + offset)


class AtLeast(Operation):
    """A signed sum is at least a constant. Conjunctions of these over one sum are simplified."""

    def value(self, *operands: int) -> int:
        return int(self.signed(operands[0]) >= self.signed(operands[1]))

    def encode(self, z: "Smt", *operands: Expression) -> Expression:
        return z.bit(operands[0] >= operands[1])
