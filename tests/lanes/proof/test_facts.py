"""What the linear solver and the decider conclude from random facts, checked by Z3.

Narrow types make every sum wrap.
"""

import os
import random
from types import SimpleNamespace

import pytest
import z3

from lanelens.lanes.proof.decide.equality import Equality
from lanelens.lanes.proof.decide.premises import Premises
from lanelens.lanes.proof.facts.facts import Facts, Mentions
from lanelens.lanes.proof.facts.search import Effort
from lanelens.lanes.proof.terms.terms import COUNTER
from lanelens.semantics import integers as ops
from support.terms import BINARY, COMMON, TESTS, Grower, Twins, assert_valid

ROUNDS = int(os.environ.get("LANELENS_RULE_ROUNDS", "4"))
KINDS = [*COMMON, *BINARY, ops.Add, ops.Add, ops.Sub]


def situations(seed):
    """Facts that can hold, with their meaning."""
    source = random.Random(seed)
    for _ in range(6 * ROUNDS):
        twins = Twins()
        grower = Grower(twins, source, KINDS, COUNTER)
        told = [grower.root(source.choice([ops.ICmp] * 20 + TESTS), [1]) for _ in range(3)]
        premise, solver = z3.And([written == 0 for _, written in told]), z3.Solver()
        solver.add(premise)
        if solver.check() == z3.sat:
            known = sum({twins.terms.when(term) for term, _ in told})
            yield twins, grower, Facts(Mentions(twins.terms, Effort(100_000, int)), known), premise


@pytest.mark.parametrize("seed", range(3))
def test_a_condition_that_is_ruled_out_cannot_hold(seed):
    ruled_out = 0
    for _, grower, facts, premise in situations(seed):
        for _ in range(12):
            term, written = grower.root(grower.source.choice([ops.ICmp] * 10 + TESTS), [1])
            if term.value is None and not facts.may_hold(term):
                ruled_out += 1
                assert_valid([written == 0], premise)
    assert ruled_out


@pytest.mark.parametrize("seed", range(3))
def test_bounds_and_simpler_terms_hold(seed):
    changed = 0
    for twins, grower, facts, premise in situations(seed):
        claims = []
        for _ in range(8):
            term, written = grower.root(grower.source.choice([*KINDS, *TESTS, *[ops.ICmp] * 9]))
            (low, high), simpler = facts.bounds(term), facts.simplified(term)
            claims += [
                z3.UGE(written, low),
                z3.ULE(written, high),
                twins.meaning(simpler) == written,
            ]
            if (value := facts.constant(term)) is not None:
                claims.append(written == value)
            changed += simpler is not term
        assert_valid(claims, premise)
    assert changed


@pytest.mark.parametrize("seed", range(3))
def test_terms_that_are_called_equal_under_a_guard_are(seed):
    equal = 0
    for twins, grower, facts, premise in situations(seed):
        context = SimpleNamespace(terms=twins.terms, spend=int)
        for _ in range(16):
            (a, x), (b, y) = (grower.operand(2, 3) for _ in "ab")
            guard, holds = grower.operand(1, 2)
            if a is not b and Equality(Premises(context, facts, 0)).holds(a, b, guard):
                equal += 1
                assert_valid([x == y], z3.And(premise, holds == 1))
    assert equal
