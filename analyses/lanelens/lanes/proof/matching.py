"""Decides the obligations that need no solver."""

from lanelens.lanes.proof.algebra import Algebra
from lanelens.lanes.proof.context import Obligation
from lanelens.lanes.proof.terms import ALWAYS, Term
from lanelens.lanes.semantics.floats import format_of
from lanelens.lanes.semantics.operations import COMMUTATIVE

_MAX_DEPTH = 150
_MAX_STEPS = 20_000


class Matcher:
    def __init__(self, terms: Algebra) -> None:
        self._terms = terms
        self._answers: dict[tuple[Term, Term], bool] = {}
        self._picked: dict[tuple[Term, int], Term] = {}

    def holds(self, obligation: Obligation) -> bool:
        scalar, vector, known = obligation[:3]
        excuses = scalar.poison | known
        if excuses & ALWAYS:
            return True
        return self._can_be(scalar.term, vector.term, 0) and self._terms.implies(
            vector.poison, excuses
        )

    def _can_be(self, scalar: Term, vector: Term, depth: int) -> bool:
        """Whether each `undef` in `scalar` can be given a value that makes it `vector`."""
        if scalar is vector or (scalar.name == "undef" and scalar.bits == vector.bits):
            return True
        if not scalar.is_loose or depth > _MAX_DEPTH or len(self._answers) > _MAX_STEPS:
            return False
        if (scalar, vector) not in self._answers:
            self._answers[scalar, vector] = self._matches(scalar, vector, depth + 1) or any(
                self._pick(scalar, choice, depth) is vector for choice in range(4)
            )
        return self._answers[scalar, vector]

    def _matches(self, scalar: Term, vector: Term, depth: int) -> bool:
        if scalar.op.key != vector.op.key or len(scalar.args) != len(vector.args) or scalar.inner:
            return False
        orders = [vector.args]
        if scalar.name in COMMUTATIVE or (scalar.name, scalar.op.detail) == ("icmp", "eq"):
            orders.append((vector.args[1], vector.args[0], *vector.args[2:]))
        return any(
            all(self._can_be(a, b, depth) for a, b in zip(scalar.args, order, strict=True))
            for order in orders
        )

    def _pick(self, term: Term, choice: int, depth: int) -> Term:
        """With each `undef` as 0, all ones, 1 or a NaN, as LLVM's constant folder picks them."""
        if not term.is_loose or not term.args or term.inner or depth > _MAX_DEPTH:
            return term
        if (term, choice) not in self._picked:
            terms, format_ = self._terms, format_of(term.op.source)
            args = []
            for each in term.args:
                if each.name != "undef":
                    args.append(self._pick(each, choice, depth + 1))
                    continue
                one, nan = (format_.encode(1.0), format_.nan) if format_ else (1, 0)
                args.append(terms.constant(each.bits, (0, -1, one, nan)[choice] % (1 << each.bits)))
            self._picked[term, choice] = terms.apply(term.op, tuple(args))
        return self._picked[term, choice]
