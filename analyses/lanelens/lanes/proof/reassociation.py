"""Flattens floating-point sums and products whose flags allow any order."""

import math
from fractions import Fraction
from typing import NamedTuple

from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.algebra import Algebra
from lanelens.lanes.proof.forms import Counts, Form, joined, scaled
from lanelens.lanes.proof.terms import Lane, Term
from lanelens.lanes.semantics.floats import format_of
from lanelens.lanes.semantics.operations import Meaning, operation

REASSOCIATED = "that floating-point arithmetic may be reassociated, as its 'reassoc' flags allow"
_MAX_COUNTS = 64
_MAX_REPEATS = 4096


class Tree(NamedTuple):
    name: str
    counts: Counts
    constant: Fraction
    poison: int
    """That of the leaves. What the flags say of partial results depends on the order."""
    excluded: int
    relaxed: frozenset[str]


class Reassociation:
    def __init__(self, terms: Algebra, *, is_scalar: bool) -> None:
        self._terms = terms
        self._is_scalar = is_scalar
        self.trees: dict[Node, Tree] = {}

    def flatten(
        self, node: Node, meaning: Meaning, lanes: list[Lane], leaf_poison: list[int]
    ) -> tuple[Term, Tree] | None:
        """`leaf_poison` is that of each operand, with what this node's flags add."""
        name, terms, format_ = meaning.op.name, self._terms, format_of(node.type)
        if (
            format_ is None
            or name not in ("fadd", "fsub", "fmul")
            or "reassoc" not in meaning.relaxed
        ):
            return None
        numbers = [self._number(node, lane.term) for lane in lanes]
        rows = list(zip(node.args, lanes, leaf_poison, numbers, strict=True))
        weights = [1, -1] if name == "fsub" else [1] * len(rows)
        if name == "fmul" and len(rows) == 2 and (repeat := self._repeat(numbers)):
            rows, weights, name = [rows[repeat[0]]], [repeat[1]], "fadd"
        name = "fadd" if name == "fsub" else name
        counts: Counts = ()
        constant, poison = Fraction(name == "fmul"), 0
        excluded, relaxed = meaning.excluded, meaning.relaxed
        for (arg, lane, own, number), weight in zip(rows, weights, strict=True):
            tree = self.trees.get(arg)
            is_inert = "nsz" in meaning.relaxed or weight * format_.sign == lane.term.value
            if number or (number == 0 and name == "fadd" and is_inert):
                constant = constant * number if name == "fmul" else constant + weight * number
                poison |= lane.poison
                continue
            if tree is None or tree.name != name:
                single = terms.single(name, lane.term).counts
                tree = Tree(name, single, Fraction(name == "fmul"), own, excluded, relaxed)
            more = tree.counts if weight == 1 else scaled(tree.counts, weight)
            is_signed = any(count < 0 for count, _ in (*counts, *more))
            if is_signed and terms.shares_loose_leaf(Form(name, counts), Form(name, more)):
                return None
            counts, poison = joined(counts, more), poison | tree.poison
            constant = (
                constant * tree.constant if name == "fmul" else constant + weight * tree.constant
            )
            # The scalar side may count only on flags that all its steps have.
            if self._is_scalar:
                excluded, relaxed = excluded & tree.excluded, relaxed & tree.relaxed
            else:
                excluded, relaxed = excluded | tree.excluded, relaxed | tree.relaxed
        is_dense = len(counts) > _MAX_COUNTS or any(abs(count) >> 32 for count, _ in counts)
        if is_dense or max(abs(constant.numerator), constant.denominator).bit_length() > 4096:
            return None
        tree = self.trees[node] = Tree(name, counts, constant, poison, excluded, relaxed)
        return self._term(node, meaning, tree, lanes), tree

    def _number(self, node: Node, term: Term) -> Fraction | None:
        format_ = format_of(node.type)
        value = format_.decode(term.value) if format_ and term.value is not None else math.nan
        return Fraction(value) if math.isfinite(value) else None

    @staticmethod
    def _repeat(numbers: list[Fraction | None]) -> tuple[int, int] | None:
        """`x * 3.0` is how the vectorizer writes `x + x + x`."""
        for at, number in enumerate(numbers):
            if number and number.denominator == 1 and 1 < number <= _MAX_REPEATS:
                return 1 - at, int(number)
        return None

    def _term(self, node: Node, meaning: Meaning, tree: Tree, lanes: list[Lane]) -> Term:
        terms, format_ = self._terms, format_of(node.type)
        assert format_ is not None
        op = operation(tree.name, node.type, node.type)
        is_neutral = tree.constant == (tree.name == "fmul")
        constant = terms.constant(op.bits, format_.encode(tree.constant))
        written = lanes[0].term
        for lane in lanes[1:-1]:
            written = terms.apply(meaning.op, (written, lane.term))
        args = written, lanes[-1].term
        if not tree.counts:
            return terms.apply(meaning.op, args) if is_neutral and tree.name == "fadd" else constant
        (count, leaves), *others = tree.counts
        if count == 1 and not others and leaves.bit_count() + (not is_neutral) == 2:
            # Two operands have one order, so the term is the same as without the flag.
            first, last = (
                terms.leaves[each.bit_length() - 1] for each in (leaves & -leaves, leaves)
            )
            return terms.apply(op, (first, last if is_neutral else constant))
        form = Form(op.key, tree.counts, None if is_neutral else constant.value)
        return terms.with_form(form, meaning.op, args)
