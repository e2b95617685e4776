"""Numbers for values and conditions, shared by both functions: equal numbers mean equal values."""

from collections.abc import Hashable, Iterable

from lanelens.convergence.meetings.predicates import FALSE, TRUE, Predicates
from lanelens.ir.types import I1, Type

MOST_CHOICES = 16
"""A choice between more values is not looked into."""


class Terms:
    """A term in loops is a function of their iteration counts. Its depth is that of the innermost
    loop on which it depends, so a value has one number whether or not it has been hoisted.
    """

    def __init__(self) -> None:
        self.predicates = Predicates()
        self.depths = [0]
        """By term. Terms count from 1."""
        self.uniform: set[int] = set()
        """The atoms that are the same in all threads."""
        self.assumed: dict[int, bool] = {}
        self.constants: dict[int, int] = {}
        self.gates: dict[int, dict[int, int]] = {}
        """For a term that is a choice, the predicate under which it is each other term."""
        self._numbers: dict[Hashable, int] = {}
        self._truths: dict[int, int] = {}
        self._of_truth: dict[int, int] = {}

    def make(self, what: Hashable, operands: Iterable[int] = (), depth: int | None = None) -> int:
        key = what, depth, (operands := tuple(operands))
        if key not in self._numbers:
            self._numbers[key] = len(self.depths)
            own = max((self.depths[each] for each in operands), default=0)
            self.depths.append(own if depth is None else depth)
        return self._numbers[key]

    def constant(self, of: Type, value: int) -> int:
        term = self.of_truth(value) if of == I1 else self.make((of, value))
        self.constants[term] = value
        return term

    def truth(self, term: int) -> int:
        """The predicate that a term of type `i1` is true."""
        if term in self.assumed:
            return TRUE if self.assumed[term] else FALSE
        return self._truths[term] if term in self._truths else self.predicates.atom(term)

    def of_truth(self, predicate: int) -> int:
        if predicate not in self._of_truth:
            atoms = self.predicates.atoms(predicate)
            depth = max((self.depths[each] for each in atoms), default=0)
            term = self._of_truth[predicate] = self.make(("holds", predicate), (), depth)
            self._truths[term] = predicate
        return self._of_truth[predicate]

    def gated(self, choices: Iterable[tuple[int, int]], *, is_truth: bool = False) -> int:
        """The value whose predicate holds. No two of them do."""
        predicates, by_value = self.predicates, dict[int, list[int]]()
        live = [each for each in choices if each[0] != FALSE]
        for predicate, value in live:
            inner = self._within(predicate, value)
            # A lone choice keeps its term, so that it is the same above and below a branch.
            is_opened = len(inner) == 1 or (inner and len(live) > 1)
            for gate, each in inner if is_opened else [(predicate, value)]:
                by_value.setdefault(each, []).append(gate)
        if len(by_value) == 1:
            return next(iter(by_value))
        gates = {value: predicates.any_of(by_value[value]) for value in sorted(by_value)}
        if is_truth:
            return self.of_truth(
                predicates.any_of(predicates.both(gates[each], self.truth(each)) for each in gates)
            )
        operands = (each for value in gates for each in (self.of_truth(gates[value]), value))
        self.gates[term := self.make("gated", operands)] = gates
        return term

    def _within(self, predicate: int, term: int) -> list[tuple[int, int]]:
        """What a choice can be where a predicate holds. Nothing for other terms."""
        gates = self.gates.get(term, {})
        narrowed = ((self.predicates.both(predicate, gate), value) for value, gate in gates.items())
        return [each for each in narrowed if each[0] != FALSE] if len(gates) <= MOST_CHOICES else []
