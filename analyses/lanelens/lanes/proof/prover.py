"""Tries the strategies that could matter for a pair, the cheapest first."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lanelens.core.settings import Grant
from lanelens.ir.types import FloatType, PointerType
from lanelens.lanes.graph.nodes import ACCESSES, Kind, LaneGraph, Node
from lanelens.lanes.options import Allowance, Budget, Options
from lanelens.lanes.proof.align import headers, hints
from lanelens.lanes.proof.align.attempt import Attempt, Lessons, RestartError, TooMuchOpenError
from lanelens.lanes.proof.align.cases import ImpatienceError
from lanelens.lanes.proof.align.crossing import OTHER_WAY
from lanelens.lanes.proof.align.cuts import Cuts
from lanelens.lanes.proof.align.walk import walk
from lanelens.lanes.proof.decide import decider
from lanelens.lanes.proof.decide.validity import why_unsafe
from lanelens.lanes.proof.results import Gap, Given, Outcome
from lanelens.lanes.proof.smt.queries import Query, Writer, solve
from lanelens.lanes.proof.symbolic.context import (
    Context,
    FinalGapError,
    GapError,
    NeedsBytesError,
    Obligation,
    Strategy,
)
from lanelens.lanes.proof.symbolic.floats import NAN_BITS
from lanelens.lanes.proof.symbolic.side import Side
from lanelens.lanes.proof.terms.sets import Poison
from lanelens.lanes.proof.terms.terms import Term
from lanelens.worker.client import Failure
from lanelens.worker.jobs import Job

_MAX_RESTARTS = 24
_MAX_SOLVED = 2
_FEW_LOOPS = 2
_MAX_QUERIES = 64


class Prover:
    """`quick` needs no solver. `thorough` goes on from there, with more strategies and Z3."""

    def __init__(
        self, src: LaneGraph, tgt: LaneGraph, options: Options, budget: Budget, allowance: Allowance
    ) -> None:
        self._src, self._tgt = Side(src, None), Side(tgt, src)
        self._options, self._budget, self._allowance = options, budget, allowance
        self._cuts = Cuts(self._src, self._tgt)
        self._is_over = False
        self._patient: Strategy | None = None
        self._attempts: list[Attempt] = []
        self._best = Strategy(counts=not self._cuts.is_isomorphic)
        values_only = Grant.VALUES_ONLY in options.grants
        if values_only and self._src.headers:  # Written apart, so blocks are alike by chance.
            self._best = Strategy(cuts_joins=False, unit=self._unit())
        self._added = headers.difference(self._src, self._tgt, compares_values_only=values_only)

    @property
    def strategy(self) -> Strategy:
        """That of the attempt that came closest."""
        return self._closest()[0].context.strategy

    def quick(self, likeliest: Strategy | None = None) -> Outcome:
        """`likeliest` has proved a pair that is much like this one."""
        plain = self._best
        if self._may_reassociate():
            self._best = plain._replace(reassociates=True)
        is_vectorized_loop = plain.counts and self._tgt.headers
        order = (self._best, plain) if is_vectorized_loop else (plain, self._best)
        strategies = dict.fromkeys([likeliest or order[0], *order])
        return self._try(strategies) or self._outcome(self._closest()[0])

    def thorough(self) -> Outcome:
        if self._added:
            return self._outcome(self._attempts[0])
        outcomes: dict[Attempt, Outcome] = {}
        for strategies in ([self._patient] if self._patient else [], self._strategies()):
            if proof := self._try(strategies):
                return proof
            for attempt in self._closest()[: _MAX_SOLVED if outcomes else 1]:
                if attempt not in outcomes:
                    outcomes[attempt] = self._solved(attempt)
                if outcomes[attempt].gap is None:
                    return outcomes[attempt]
        suggestions = [given for each in outcomes.values() for given in each.suggestions]
        return replace(outcomes[self._closest()[0]], suggestions=suggestions)

    def _unit(self) -> int:
        """The size of a cell, if the two sides access memory in pieces of different sizes."""
        own, others = _sizes(self._src), _sizes(self._tgt)
        return math.gcd(*(size for _, size, _ in own | others)) if own != others else 0

    def _may_reassociate(self) -> bool:
        if any("reassoc" in flags.relaxed for _, flags in self._src.fast_math):
            return True
        is_allowed = Grant.REASSOCIATE in self._options.grants or (
            self._src.headers and hints.may_reorder(self._context(self._best))
        )
        return bool(is_allowed) and any(
            isinstance(n.type, FloatType) for n in self._src.graph.nodes
        )

    def _strategies(self) -> Iterator[Strategy]:
        """In a function with loops an attempt costs much, so only those that fit the failure."""
        src, tgt, best = self._src, self._tgt, self._best
        kinds, closest = {each.op for each in src.graph.nodes}, self._closest()[0]
        is_cheap = not best.counts or not src.headers
        is_misaligned = closest.gap is not None or closest.open[0].claim == OTHER_WAY
        # The first alignment is made for what the loop vectorizer writes.
        is_vectorized = hints.vectorized_loops(tgt) > hints.vectorized_loops(src)
        realigns = is_cheap or (is_misaligned and not is_vectorized)
        if not best.unit and (unit := self._unit()):
            yield best._replace(unit=unit)
        if src.loops and tgt.loops and realigns:
            yield best._replace(counts=not best.counts)
        if self._cuts.joins and realigns:
            yield best._replace(cuts_joins=not best.cuts_joins)
        if Kind.FREEZE in kinds or any(flags.relaxed for _, flags in src.fast_math):
            yield best._replace(is_exact=True, reassociates=False)
        if Kind.PHI in kinds and is_cheap:
            yield best._replace(guesses=True)
        has_index = any(n.op is Kind.GETELEMENTPTR and len(n.args) > 1 for n in src.graph.nodes)
        if has_index and (is_cheap or closest.gap):
            yield best._replace(widens=False)
        is_branchy = len(tgt.order) > 1 and not self._cuts.is_isomorphic
        has_few_loops = len(tgt.headers) <= (1 if is_vectorized else _FEW_LOOPS)
        if is_branchy and (is_cheap or (is_misaligned and has_few_loops)):
            yield best._replace(splits=True, is_patient=True, cuts_joins=False)
        if Kind.UNDEF in kinds:
            yield best._replace(undef_as=0)

    def _try(self, strategies: Iterable[Strategy]) -> Outcome | None:
        for strategy in strategies:
            if self._is_over or sum(each.context.load for each in self._attempts) > 1:
                break
            attempt = self._attempt(strategy)
            if self._added and not attempt.is_vacuous:
                attempt.gap = Gap(f"unlike its scalar twin it has {self._added}")
            self._attempts.append(attempt)
            if attempt.is_proof:
                return self._outcome(attempt)
        return None

    def _context(self, strategy: Strategy) -> Context:
        return Context(self._src, self._tgt, self._options, self._budget, strategy, self._allowance)

    def _attempt(self, strategy: Strategy) -> Attempt:
        lessons = Lessons()
        for _ in range(_MAX_RESTARTS):
            attempt = Attempt(self._context(strategy), self._cuts, lessons)
            try:
                walk(attempt)
            except RestartError:
                continue
            except NeedsBytesError:
                strategy = strategy._replace(unit=(not strategy.unit and self._unit()) or 1)
                self._best = self._best._replace(unit=strategy.unit)
                continue
            except TooMuchOpenError:
                attempt.gap, self._is_over = _gap(attempt.context, attempt.open[0]), True
            except GapError as error:
                if isinstance(error, ImpatienceError):
                    self._patient = strategy._replace(is_patient=True)
                attempt.gap = error.gap
                self._is_over |= isinstance(error, FinalGapError)
            return attempt
        attempt.gap = Gap("no relation between the PHIs of its loops settles")
        return attempt

    def _closest(self) -> list[Attempt]:
        return sorted(
            self._attempts,
            key=lambda each: (each.gap is not None, 0 if each.gap else len(each.open)),
        )

    def _solved(self, attempt: Attempt) -> Outcome:
        if attempt.gap:
            return self._outcome(attempt)
        context, writer = attempt.context, Writer(attempt.terms)
        try:
            rest = [decider.remainder(context, each) for each in attempt.open[1:]]
        except GapError as error:
            return self._outcome(attempt, error.gap)
        queries: dict[Query, tuple[Obligation, list[Term]]] = {}
        for obligation in (attempt.open[0], *filter(None, rest)):
            written = writer.write(obligation)
            if written is None or len(queries) == _MAX_QUERIES:
                return self._outcome(
                    attempt, _gap(context, obligation, "it is too large for the solver")
                )
            queries.setdefault(written[0], (obligation, written[1]))
        answer = self._budget.offload(Job(solve, (tuple(queries),)))
        if isinstance(answer, Failure):
            return self._outcome(attempt, _gap(context, attempt.open[0], "the solver failed"))
        if answer.failed is None:
            attempt.open = []
            return replace(self._outcome(attempt), needed_solver=True)
        obligation, terms = list(queries.values())[answer.failed]
        outcome = self._outcome(
            attempt, _gap(context, obligation, "the solver gave up" * answer.gave_up)
        )
        given = [
            _given(context, {terms[at]: value for at, value in each}) for each in answer.models
        ]
        return replace(outcome, suggestions=given)

    def _outcome(self, attempt: Attempt, gap: Gap | None = None) -> Outcome:
        context = attempt.context
        if gap is None and not attempt.is_proof:
            gap = attempt.gap or _gap(context, attempt.open[0])
        firsts: dict[Term, Node] = {}
        for node, lane in attempt.src_lanes.items():
            firsts.setdefault(lane.term, node)
        doubted = {each.node for each in attempt.open}
        return Outcome(
            gap,
            is_vacuous=attempt.is_vacuous,
            assumptions=[*context.assumptions, *[NAN_BITS] * attempt.terms.alters_nan],
            loops=list(attempt.loops),
            twins={n: firsts[e.term] for n, e in attempt.tgt_lanes.items() if e.term in firsts},
            effects={node: twin for node, twin in attempt.effects.items() if node not in doubted},
        )


def _sizes(side: Side) -> set[tuple[object, int, bool]]:
    accesses = (each for each in side.graph.nodes if each.op in ACCESSES)
    typed = ((e, e.args[1].type if e.op is Kind.STORE else e.type) for e in accesses)
    return {(each.op, each.detail.size, isinstance(of, PointerType)) for each, of in typed}


def _gap(context: Context, obligation: Obligation, note: str = "") -> Gap:
    (src, tgt), reason = obligation[:2], obligation.claim
    if src.term is tgt.term:
        atoms = list(context.terms.members(tgt.poison & ~src.poison & ~Poison(obligation.known)))
        for atom in atoms:
            atoms += context.terms.members(atom.inner)
            if hazard := context.hazards.get(atom):
                reason = why_unsafe(hazard)
                break
        reason = reason or "it may be poison where the scalar value is not"
    reason = reason or "it is not known to equal the scalar value"
    return Gap(f"{reason} ({note})" if note else reason, obligation.node, obligation.twin)


def _given(context: Context, model: dict[Term, int]) -> Given:
    given = {}
    for term, (node, offset) in context.sources.items():
        if term in model:
            is_poison = model.get(context.terms.symbol(1, term))
            root = (node.detail.index, node.lane) if node.op is Kind.ARGUMENT else node.detail
            given[root, offset] = term.bits, None if is_poison else model[term]
    return given
