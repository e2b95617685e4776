"""Terms, and sets of conditions.

A term is a total function on bits: what it says of a poison value does not matter. Floating-point
values are their bits too, and a pointer has extra high bits for the object that it is based on.

A set of conditions, read as "any of these holds", is an integer with a bit for each *atom*. Union
and inclusion then cost next to nothing, however long the function is.
"""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from lanelens.lanes.semantics.operations import Op, on_bits

ALWAYS = 1
"""The set that holds the atom `true`."""
PROVENANCE_BITS = 32


class Term:
    __slots__ = (
        "args",
        "atom",
        "bits",
        "form",
        "inner",
        "is_loose",
        "key",
        "leaf",
        "name",
        "number",
        "op",
        "value",
    )

    def __init__(self, number: int, op: Op, args: tuple["Term", ...], key: Hashable) -> None:
        self.number = number
        self.op = op
        self.name = op.name
        self.bits = op.bits
        self.args = args
        """As it was first built. Other ways to write the same value find this term too."""
        self.key = key
        self.value: int | None = None
        self.is_loose: bool = any(each.is_loose for each in args) if args else False
        """It depends on `undef`, so that two uses of it may differ."""
        self.form: Any = None
        """Its normal form, if it is a sum, a product or the like."""
        self.leaf = 0
        """Its bit in such forms."""
        self.atom = 0
        """Its bit in sets of conditions."""
        self.inner = 0
        """For a `guard`, which holds when its operand and any of these do."""

    def __repr__(self) -> str:
        if self.value is not None:
            return str(self.value)
        return f"{self.name}#{self.number}({', '.join(f'#{a.number}' for a in self.args)})"


class Lane(NamedTuple):
    term: Term
    poison: int


def each_bit(mask: int) -> Iterator[int]:
    """The position of each set bit, from the lowest."""
    digits = bin(mask)[:1:-1]
    at = digits.find("1")
    while at >= 0:
        yield at
        at = digits.find("1", at + 1)


class Terms:
    def __init__(self) -> None:
        self.table: dict[Hashable, Term] = {}
        self.atoms: list[Term] = []
        self.licences = 0
        """Atoms for the fast-math flags that relax a result. The vector side needs the same ones,
        as it does for poison, but they never hold or fail."""
        self._count = 0
        self._guards: dict[Term, list[Term]] = {}
        self.false, self.true = self.constant(1, 0), self.constant(1, 1)
        self.when(self.true)

    def new(self, key: Hashable, op: Op, args: tuple[Term, ...] = ()) -> Term:
        self._count += 1
        term = self.table[key] = Term(self._count, op, args, key)
        return term

    def plain(self, op: Op, args: tuple[Term, ...]) -> Term:
        key = op.key, args
        return self.table.get(key) or self.new(key, op, args)

    def constant(self, bits: int, value: int) -> Term:
        term = self.table.get((bits, value))
        if term is None:
            term = self.new((bits, value), on_bits("constant", bits))
            term.value = value
        return term

    def symbol(self, bits: int, *about: Hashable) -> Term:
        """A value of which nothing is known but that equal `about`s mean equal values."""
        key = (*about, bits)
        return self.table.get(key) or self.new(key, on_bits("symbol", bits))

    def undef(self, bits: int) -> Term:
        term = self.table.get(("undef", bits))
        if term is None:
            term = self.new(("undef", bits), on_bits("undef", bits))
            term.is_loose = True
        return term

    def when(self, condition: Term) -> int:
        """The set of one condition."""
        if not condition.atom and condition is not self.false:
            condition.atom = 1 << len(self.atoms)
            self.atoms.append(condition)
        return condition.atom

    def flag(self, *about: Hashable) -> int:
        """The set of one condition of which nothing is known."""
        return self.when(self.symbol(1, *about))

    def licence(self, *about: Hashable) -> int:
        atom = self.flag("licence", *about)
        self.licences |= atom
        return atom

    def guard(self, condition: Term, inner: int) -> Term:
        """`condition` and any of `inner`."""
        key = "guard", condition, inner
        term = self.table.get(key)
        if term is None:
            term = self.new(key, on_bits("guard", 1), (condition,))
            term.inner = inner
            self._guards.setdefault(condition, []).append(term)
        return term

    def guarded(self, condition: Term, inner: int) -> int:
        if not inner or condition is self.false:
            return 0
        if condition is self.true:
            return inner
        return self.when(condition if inner & ALWAYS else self.guard(condition, inner))

    def members(self, conditions: int) -> Iterator[Term]:
        return (self.atoms[at] for at in each_bit(conditions))

    def implies(self, ours: int, theirs: int) -> bool:
        """Whether one of `theirs` visibly holds whenever one of `ours` does."""
        pending = [(ours, theirs)]
        seen: set[tuple[int, int]] = set()
        while pending:
            ours, theirs = case = pending.pop()
            if theirs & ALWAYS or not ours & ~theirs or case in seen:
                continue
            if len(seen) > 4096:
                return False
            seen.add(case)
            for atom in self.members(ours & ~theirs):
                if atom.name != "guard":
                    return False
                [condition], given = atom.args, theirs
                for other in self._guards[condition]:
                    given |= other.inner if other.atom & theirs else 0
                if not condition.atom & theirs:
                    pending.append((atom.inner, given))
        return True
