"""Each normalisation rule, checked by Z3 for all values of its operands."""

import os
import random
from itertools import product

import pytest
import z3

from lanelens.ir.types import HALF, I1
from lanelens.lanes.proof.terms.algebra import RULES, Algebra
from lanelens.lanes.proof.terms.operations import AtLeast, PtrAdd
from lanelens.semantics import integers as ops
from lanelens.semantics.float_intrinsics import FloatExtreme
from lanelens.semantics.floats import FAdd, FCmp, FDiv, FMul, FSub, OnFloats
from lanelens.semantics.formats import format_of
from support.terms import COMMON, Grower, Twins, assert_valid

FLOAT_PREDICATES = ["true", "false", "ord", "uno"]
FLOAT_PREDICATES += [k + r for k in "ou" for r in ("eq", "ne", "lt", "le", "gt", "ge")]
ROUNDS = int(os.environ.get("LANELENS_RULE_ROUNDS", "4"))
INTEGER_RULES = [k for k in RULES if not issubclass(k, OnFloats | PtrAdd | AtLeast)]


@pytest.mark.parametrize("kind", INTEGER_RULES, ids=lambda kind: kind.__name__)
def test_an_integer_rule_keeps_the_value(kind):
    twins = Twins()
    grower = Grower(twins, random.Random(kind.__name__), [kind, kind, *COMMON])
    for _ in range(ROUNDS * (8 if issubclass(kind, ops.Resize | ops.Select) else 1)):
        built = [grower.root(kind) for _ in range(8)]
        assert_valid([twins.meaning(term) == written for term, written in built])


def test_a_rule_on_pointers_keeps_the_value():
    twins = Twins()
    grower, move = Grower(twins, random.Random(0), COMMON), PtrAdd.wide(6, 6, 4)
    for _ in range(8 * ROUNDS):
        once = twins.apply(move, twins.symbol(6, "p"), grower.operand(4, 1))
        twice = twins.apply(move, once, grower.operand(4, 1))
        chosen = twins.apply(ops.Select.wide(6), grower.operand(1, 1), once, twice)
        built = [twice, chosen, twins.apply(ops.Trunc.wide(6, 4), chosen)]
        assert_valid([twins.meaning(term) == written for term, written in built])


def test_conjunctions_of_bounds_keep_their_truth():
    twins, source = Twins(), random.Random(0)
    terms, totals = twins.terms, [twins.terms.exact(twins.symbol(4, name)[0]) for name in "xy"]

    def condition(depth):
        if depth == 0:
            total, bound = source.choice(totals), source.randrange(5)
            term = terms.apply(
                AtLeast.wide(total.bits, 1),
                (terms.plus(total, 1), terms.constant(total.bits, bound)),
            )
            return term, twins.meaning(total) + 1 >= bound
        (a, x), (b, y) = condition(source.randrange(depth)), condition(depth - 1)
        return source.choice(
            [
                (terms.both(a, b), z3.And(x, y)),
                (terms.either(a, b), z3.Or(x, y)),
                (terms.negation(b), z3.Not(y)),
            ]
        )

    for _ in range(8 * ROUNDS):
        (a, x), (b, y) = condition(4), condition(2)
        claims = [(twins.meaning(a) == 1) == x]
        claims += [z3.Implies(y, (twins.meaning(terms.relative(a, b)) == 1) == x)]
        claims += [z3.Implies(x, y)] * terms.implies(a, b)
        claims += [z3.Not(z3.And(x, y))] * terms.excludes(a, b)
        assert_valid(claims)


@pytest.mark.parametrize("kind", [FAdd, FSub, FMul, FDiv])
def test_a_floating_point_identity_keeps_every_number(kind):
    twins, half, claims = Twins(), format_of(HALF), []
    x = twins.symbol(16, "x")
    for number in (0.0, -0.0, 1.0, -1.0):
        constant = twins.constant(16, half.encode(number))
        for operands in ((x, constant), (constant, x)):
            term, written = twins.apply(kind.at(HALF), *operands)
            sides = [z3.fpBVToFP(each, z3.Float16()) for each in (twins.meaning(term), written)]
            claims.append(sides[0] == sides[1])  # For Z3, all NaNs are equal and the zeros are not.
    assert_valid(claims)


def test_a_floating_point_comparison_keeps_its_truth():
    twins, claims = Twins(), []
    x, y = twins.symbol(16, "x"), twins.symbol(16, "y")
    for predicate, operands in product(FLOAT_PREDICATES, [(x, y), (y, x)]):
        term, written = twins.apply(FCmp.at(HALF, I1, predicate), *operands)
        claims.append(twins.meaning(term) == written)
    assert_valid(claims)


@pytest.mark.parametrize("kind", [each for each in RULES if issubclass(each, FloatExtreme)])
def test_floating_point_extremes_may_be_regrouped(kind):
    """Z3 has no `minimum`, so this goes through every kind of number instead."""
    half, apply = format_of(HALF), kind.at(HALF).value
    sizes = (0, 1, 0x3C00, half.infinity, half.nan)
    for a, b, c in product([sign | size for sign in (0, half.sign) for size in sizes], repeat=3):
        if None not in (left := apply(a, b), right := apply(c, b)):
            assert len({apply(left, c), apply(right, a)} - {None}) <= 1
            assert apply(left, a) in (left, None)


def test_two_uses_of_undef_are_not_merged():
    terms = Algebra()
    unstable = terms.resized(terms.undef(4), 8)
    assert terms.of(ops.Sub, unstable, unstable).value is None
    assert terms.of(ops.Add, unstable, unstable) is not terms.times(unstable, 2)
    assert terms.compare("eq", unstable, unstable).value is None
