"""Terms, and the table that interns them.

A term is a total function on bits: what it says of a poison value does not matter. Floating-point
values are their bits too.
"""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from lanelens.lanes.proof.terms.operations import Constant, Symbol, Undef
from lanelens.lanes.proof.terms.sets import NO_POISON, UB, Poison, each_bit
from lanelens.semantics.operations import Operation

NONDETERMINISTIC = 1
"""It depends on `undef`, so that two uses of it may differ and no rule may equate them."""
COUNTER = 2
"""It depends on the number of a loop's round."""
DATA = 4
"""It depends on what a loop loads or carries."""
PROBE = 8
"""It depends on a stand-in for a PHI, while the PHI's step is being found."""


class Term:
    __slots__ = (
        "args",
        "atom",
        "bits",
        "form",
        "inner",
        "kind",
        "leaf",
        "number",
        "op",
        "traits",
        "value",
    )

    def __init__(self, number: int, op: Operation, args: tuple["Term", ...]) -> None:
        self.number = number
        self.op = op
        self.kind = type(op)
        self.bits = op.bits
        self.args = args
        """As it was first built. Other ways to write the same value find this term too."""
        self.value: int | None = None
        traits = 0
        for each in args:
            traits |= each.traits
        self.traits: int = traits
        self.form: Any = None
        """Its normal form, if it is a sum, a product or the like."""
        self.leaf = 0
        """Its bit in such forms."""
        self.atom = NO_POISON
        """Its bit in sets of conditions."""
        self.inner = NO_POISON

    def __repr__(self) -> str:
        if self.value is not None:
            return str(self.value)
        return f"{self.op.name}#{self.number}({', '.join(f'#{a.number}' for a in self.args)})"


class Lane(NamedTuple):
    term: Term
    poison: Poison


class Table:
    def __init__(self) -> None:
        self.table: dict[Hashable, Term] = {}
        self.atoms: list[Term] = []
        self._by_operation: dict[Operation, list[Term]] = {}
        self.count = 0
        self.false, self.true = self.constant(1, 0), self.constant(1, 1)
        self.when(self.true)

    def new(self, key: Hashable, op: Operation, args: tuple[Term, ...] = ()) -> Term:
        self.count += 1
        term = self.table[key] = Term(self.count, op, args)
        return term

    def plain(self, op: Operation, args: tuple[Term, ...]) -> Term:
        key = op, args
        return self.table.get(key) or self.new(key, op, args)

    def constant(self, bits: int, value: int) -> Term:
        """`value` wraps."""
        value &= (1 << bits) - 1
        term = self.table.get((bits, value))
        if term is None:
            term = self.new((bits, value), Constant.wide(bits))
            term.value = value
        return term

    def symbol(self, bits: int, *about: Hashable, traits: int = 0) -> Term:
        """A value of which nothing is known but that equal `about`s mean equal values."""
        key = about, bits
        term = self.table.get(key)
        if term is None:
            term = self.new(key, Symbol.wide(bits))
            term.traits = traits
        return term

    def fresh(self, bits: int, traits: int = 0) -> Term:
        return self.symbol(bits, "fresh", self.count, traits=traits)

    def undef(self, bits: int) -> Term:
        term = self.plain(Undef.wide(bits), ())
        term.traits = NONDETERMINISTIC
        return term

    def when(self, condition: Term) -> Poison:
        """The set of one condition."""
        if not condition.atom and condition is not self.false:
            condition.atom = Poison(1 << len(self.atoms))
            self.atoms.append(condition)
            if condition.args:
                self._by_operation.setdefault(condition.op, []).append(condition)
        return condition.atom

    def conditions_of(self, op: Operation) -> list[Term]:
        return self._by_operation.get(op, [])

    def flag(self, *about: Hashable) -> Poison:
        """The set of one condition of which nothing is known."""
        return self.when(self.symbol(1, *about))

    def members(self, conditions: Poison | UB) -> Iterator[Term]:
        atoms = self.atoms
        return (atoms[at] for at in each_bit(conditions))

    def operands(self, term: Term) -> tuple[Term, ...]:
        """With the conditions inside a guard."""
        return (*term.args, *self.members(term.inner)) if term.inner else term.args
