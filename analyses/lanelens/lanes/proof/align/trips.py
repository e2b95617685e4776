"""Guesses from its exit tests how many rounds a loop runs. Whoever uses a guess proves it."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.ir.instructions import Block
from lanelens.lanes.graph.nodes import Kind
from lanelens.lanes.proof.align.rounds import Ghost, Rounds
from lanelens.lanes.proof.terms.algebra import Algebra
from lanelens.lanes.proof.terms.operations import EXACT_BITS
from lanelens.lanes.proof.terms.terms import COUNTER, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.integer_intrinsics import SMax, UMin
from lanelens.semantics.integers import ICmp, SExt, Sub, UDiv, ZExt
from lanelens.semantics.operations import signed


class Test(NamedTuple):
    last: Term
    """The round in which it fails, from 0. Of `EXACT_BITS`."""
    step: int
    distance: Term | None
    """For `ne`, how far its first value lies from the bound."""


class Trip(NamedTuple):
    tests: list[Test]
    is_whole: bool
    """There is no other way out."""

    def last(self, terms: Algebra) -> Term | None:
        found = None
        for each in self.tests:
            found = terms.of(UMin, found, each.last) if found else each.last
        return found


def staying(ghost: Ghost, rounds: Rounds) -> Iterator[Lane | None]:
    """For each exit, the condition that it is not taken. None if some rounds may skip its test."""
    loop, terms = rounds.loop, rounds.terms
    for block, target in loop.exits:
        branch = loop.side.bodies[block][-1]
        if branch.op is not Kind.BR or not _is_in_every_round(rounds, block):
            yield None
            continue
        term, poison = ghost.of(branch.args[0])
        leaves_if_true = loop.side.cfg.successors[block][0] is target
        yield Lane(terms.negation(term) if leaves_if_true else term, poison)


def _is_in_every_round(rounds: Rounds, block: Block) -> bool:
    return all(rounds.loop.side.cfg.dominates(block, each) for each in rounds.loop.latches)


def trip_of(rounds: Rounds) -> Trip:
    terms, counter = rounds.terms, rounds.counter()
    tests, is_whole = [], bool(rounds.loop.exits)
    for lane in staying(rounds.ghost(terms.exact(counter)), rounds):
        is_whole &= lane is not None
        for literal in terms.literals(lane.term) if lane else ():
            test = (
                None
                if literal.traits & (PROBE | NONDETERMINISTIC)
                else _test(rounds, literal, counter)
            )
            tests += [test] if test else []
            is_whole &= test is not None
    return Trip(tests, is_whole and bool(tests))


def affine(
    terms: Algebra, term: Term, counter: Term, *, is_exact: bool = False
) -> tuple[Term, int] | None:
    """Its first value and its step. Unless `is_exact`, an extension is taken not to wrap."""
    first, after = (
        terms.rewritten(term, {counter: each}, traits=COUNTER)
        for each in (terms.constant(counter.bits, 0), terms.plus(counter, 1))
    )
    step = terms.of(Sub, after, term).value
    if step is not None:
        return first, signed(step, term.bits)
    inner = (
        affine(terms, term.args[0], counter) if term.kind in (ZExt, SExt) and not is_exact else None
    )
    return inner and (first, inner[1])


def _test(rounds: Rounds, literal: Term, counter: Term) -> Test | None:
    terms, is_negated = rounds.terms, rounds.terms.is_negation(literal)
    test = terms.negation(literal) if is_negated else literal
    if test.value is not None:
        return Test(terms.constant(EXACT_BITS, 0), 1, None)
    if test.kind is not ICmp:
        return None
    a, b = (affine(terms, each, counter) for each in test.args)
    if a is None or b is None or bool(a[1]) == bool(b[1]):
        return None
    if test.op.detail == "eq":
        (first, step), (bound, _) = (a, b) if a[1] else (b, a)
        distance = terms.times(terms.of(Sub, bound, first), 1 if step > 0 else -1)
        last = terms.of(UDiv, distance, terms.constant(distance.bits, abs(step)))
        return Test(terms.exact(last), step, distance) if is_negated else None
    (low, rise), (high, fall) = (b, a) if is_negated else (a, b)
    step, is_signed = rise - fall, test.op.detail == "slt"
    if step <= 0:
        return None
    gap = terms.plus(
        terms.of(Sub, terms.exact(high, is_signed), terms.exact(low, is_signed)), is_negated
    )
    if not rounds.region.facts.entails(terms.at_least(gap, 1 - step)):
        gap = terms.of(SMax, gap, terms.constant(EXACT_BITS, 0))
    last = terms.of(UDiv, terms.plus(gap, step - 1), terms.constant(EXACT_BITS, step))
    return Test(last, rise + fall, None)
