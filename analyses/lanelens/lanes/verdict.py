"""Decides a pair: normalise and match, look for a witness, then ask the solver."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lanelens.core.facts import FunctionFacts
from lanelens.core.layouts import alternatives, inferred
from lanelens.ir.instructions import Instruction
from lanelens.ir.layout import DataLayout
from lanelens.lanes.graph import Formulas, LaneGraph, Node, lane_graph
from lanelens.lanes.graph.build import build
from lanelens.lanes.obstacles import obstacle_in
from lanelens.lanes.proof.context import Gap, Obligation
from lanelens.lanes.proof.lockstep import Attempt
from lanelens.lanes.proof.prover import attempts
from lanelens.lanes.proof.queries import Answer, Query, Writer, solve
from lanelens.lanes.proof.terms import Term
from lanelens.lanes.witness import wording
from lanelens.lanes.witness.blame import Step, blame
from lanelens.lanes.witness.inputs import Given, key_of
from lanelens.lanes.witness.reproducer import reproducer
from lanelens.lanes.witness.search import Search, Witness
from lanelens.pairs import Pair, pairs_of
from lanelens.worker.client import Failure, Limits
from lanelens.worker.jobs import Job

EQUIVALENT, MISMATCH, UNKNOWN = "equivalent", "mismatch", "unknown"

_INSTRUCTIONS_WHILE_TYPING = 400
_NODES_WHILE_TYPING = 2000
_QUICK_STEPS = 3000
_THOROUGH_STEPS = 60_000
_MAX_QUERIES = 48
_NO_GLOBALS = "that no global is an alias of another, as the dump does not define them"
_NO_LAYOUT = "that the target is little-endian with 64-bit pointers, as the dump has no data layout"


@dataclass(frozen=True, eq=False)
class Verdict:
    pair: Pair
    kind: str
    reason: str
    """One line, and then details."""
    assumptions: tuple[str, ...] = ()
    at: Instruction | None = None
    """In the vector function: where the lane first goes wrong, or what stopped the proof."""
    path: Sequence[Step] = ()
    """From the store, return or call that is wrong or unproved back to `at`: each node of the
    vector function, after the scalar node that it should equal."""
    is_pending: bool = False
    """The worker has yet to answer."""
    is_broken: bool = False
    """One of the functions has errors, which have findings of their own."""
    witness: Witness | None = field(default=None, repr=False)
    attempt: Attempt | None = field(default=None, repr=False)

    @cached_property
    def matched(self) -> Mapping[Node, Node]:
        """Each node of the vector function that has the value of a scalar node, with that node."""
        if self.attempt is None:
            return {}
        matched = self.attempt.twins()
        unproved = {each.node for each in self.attempt.open} if self.kind != EQUIVALENT else set()
        matched |= {b: a for b, a in self.attempt.effects.items() if b not in unproved}
        wrong = {node for _, node in self.path}
        return {node: twin for node, twin in matched.items() if node not in wrong}

    @property
    def record(self) -> dict[str, Any] | None:
        return wording.record(self.witness) if self.witness else None

    @property
    def reproducer(self) -> str | None:
        return reproducer(self.witness, self.reason.splitlines()) if self.witness else None


def verdicts(fn: FunctionFacts) -> list[Verdict]:
    """For each pair that the function owns."""
    return fn.derive(_verdicts)


def _verdicts(fn: FunctionFacts) -> list[Verdict]:
    return [_Judge(fn, pair).verdict() for pair in pairs_of(fn)]


def typing_pauses(_: Hashable) -> bool:
    """A job with nothing to do. Its answer says that this version of a pair has stood a while."""
    return True


class _TooLongError(Exception):
    """The work does not fit between two keystrokes."""


class _Judge:
    def __init__(self, owner: FunctionFacts, pair: Pair) -> None:
        self._owner, self._pair = owner, pair
        self._spent = 0

    def verdict(self) -> Verdict:
        pair = self._pair
        functions = pair.src.function, pair.tgt.function
        if pair.obstacle:
            return Verdict(pair, UNKNOWN, pair.obstacle)
        is_long = sum(len(each.instructions) for each in functions) > _INSTRUCTIONS_WHILE_TYPING
        if is_long and not self._may_take_long():
            return self._pending()
        if obstacle := obstacle_in(pair):
            return Verdict(
                pair, UNKNOWN, obstacle.reason, at=obstacle.at, is_broken=obstacle.is_error
            )
        scalar, vector = lane_graph(pair.src), lane_graph(pair.tgt)
        try:
            return self._decide(scalar, vector)
        except _TooLongError:
            return self._pending()

    def _spend(self, nodes: int) -> None:
        self._spent += nodes
        if self._spent > _NODES_WHILE_TYPING and not self._may_take_long():
            raise _TooLongError

    def _may_take_long(self) -> bool:
        version = hash((self._pair.src.function.text, self._pair.tgt.function.text))
        return self._owner.scope.offload(Job(typing_pauses, (version,))) is not None

    def _pending(self, attempt: Attempt | None = None) -> Verdict:
        reason = "it is decided once typing pauses"
        return Verdict(self._pair, UNKNOWN, reason, is_pending=True, attempt=attempt)

    def _decide(self, scalar: LaneGraph, vector: LaneGraph) -> Verdict:
        tried: list[Attempt] = []
        for attempt in attempts(scalar, vector, self._spend):
            if attempt.is_proof:
                return self._proved(attempt, "every lane matches")
            tried.append(attempt)
        tried.sort(key=lambda each: (len(each.context.gaps), len(each.open)))
        best, search = tried[0], Search(scalar, vector)
        if witness := search.find(max(_QUICK_STEPS, 4 * len(scalar.nodes))):
            return self._refuted(witness, best)
        stops = best.context.gaps[:1]
        if stops and not self._may_take_long():
            return self._unknown(stops[0], best)
        for attempt in [each for each in tried if not each.context.gaps]:
            outcome = self._solved(attempt, search)
            if isinstance(outcome, Verdict):
                return outcome
            stops.append(outcome)
        witness = search.find(max(_THOROUGH_STEPS, 24 * len(scalar.nodes)))
        return self._refuted(witness, best) if witness else self._unknown(stops[0], best)

    def _solved(self, attempt: Attempt, search: Search) -> Verdict | Gap:
        written = _queries(attempt)
        if isinstance(written, Obligation):
            return _unproved(written, "it is too large for the solver")
        answer = self._owner.scope.offload(Job(solve, (tuple(written),), Limits(seconds=120)))
        if answer is None:
            return self._pending(attempt)
        if isinstance(answer, Failure):
            return _unproved(attempt.open[0], f"the solver {answer.reason}")
        if answer.failed is None:
            return self._proved(attempt, "every lane matches, some by the solver")
        obligation, rows = list(written.values())[answer.failed]
        for model in answer.models:
            if witness := search.confirm(_given(attempt, rows, model)):
                return self._refuted(witness, attempt)
        return _unproved(obligation, _outcome(answer))

    def _lacks_layout(self) -> bool:
        scope = self._pair.tgt.scope
        return scope.is_fragment and not scope.layout.text and inferred(scope) is None

    def _proved(self, attempt: Attempt, reason: str) -> Verdict:
        if attempt.is_vacuous:
            reason = f"{self._pair.src_title} is undefined on every input, which allows anything"
        assumed = (*attempt.context.assumptions, *self._pair.assumptions)
        assumed += (_NO_LAYOUT,) if self._lacks_layout() else ()
        names = {each.detail for each in attempt.scalar if each.op == "global"}
        assumed += (_NO_GLOBALS,) if len(names) > 1 and self._pair.src.scope.is_fragment else ()
        return Verdict(self._pair, EQUIVALENT, reason, assumed, attempt=attempt)

    def _refuted(self, witness: Witness, attempt: Attempt) -> Verdict:
        pair, origin = self._pair, blame(witness, attempt.twins())
        headline = wording.headline(witness, origin, pair.src_title)
        details = wording.details(witness, origin, pair.src_title, pair.tgt_title)
        verdict = Verdict(
            pair,
            MISMATCH,
            "\n".join([headline, *details]),
            (),
            origin.instruction,
            origin.path,
            attempt=attempt,
        )
        if pair.doubts:
            return replace(verdict, kind=UNKNOWN, reason=f"assuming {pair.doubts[0]}, {headline}")
        for text in alternatives(pair.tgt.scope):
            graphs = (build(each, DataLayout(text)) for each in (pair.src, pair.tgt))
            search = Search(*graphs)
            if not search.find(_QUICK_STEPS):
                if not self._may_take_long():
                    return self._pending(attempt)
                if search.find(_THOROUGH_STEPS):
                    continue
                reason = (
                    f"it depends on the data layout, which is not stated; under one, {headline}"
                )
                return replace(verdict, kind=UNKNOWN, reason=reason)
        return replace(verdict, witness=witness)

    def _unknown(self, stop: Gap, attempt: Attempt) -> Verdict:
        node = stop.vector
        reason = f"{wording.subject_of(node)}: {stop.reason}" if node else stop.reason
        path = [(stop.scalar, node)] if node else []
        return Verdict(
            self._pair,
            UNKNOWN,
            reason,
            (),
            node.instruction if node else None,
            path,
            attempt=attempt,
        )


def _queries(attempt: Attempt) -> dict[Query, tuple[Obligation, list[Term]]] | Obligation:
    """Each distinct query; or the obligation at which they become too much."""
    writer = Writer(attempt.context.terms)
    queries: dict[Query, tuple[Obligation, list[Term]]] = {}
    for obligation in attempt.open:
        written = writer.write(obligation)
        if written is None or len(queries) > _MAX_QUERIES:
            return obligation
        queries.setdefault(written[0], (obligation, written[1]))
    return queries


def _outcome(answer: Answer) -> str:
    return (
        "the solver reached its limit"
        if answer.gave_up
        else "no input was found that shows a difference"
    )


def _unproved(obligation: Obligation, outcome: str) -> Gap:
    node, twin = obligation.node, obligation.twin
    if twin is None:
        claim = (
            "it is not proved to equal its twin"
            if node.op == "phi"
            else "it is not proved to be free of undefined behaviour"
        )
    elif node.op == "store":
        got, wanted = (Formulas(40).of(each.args[1]) for each in (node, twin))
        wanted = "as well defined as in its twin" if got == wanted else wanted
        claim = f"{got} is not proved to be {wanted}"
    else:
        claim = "its operands are not proved to be those of its scalar twin"
    return Gap(f"{claim}, and {outcome}", node, twin)


def _given(attempt: Attempt, rows: list[Term], model: tuple[tuple[int, int], ...]) -> Given:
    sources = attempt.context.sources
    given: dict[tuple[Hashable, int | None], tuple[int, int | None]] = {}
    values = {rows[number]: value for number, value in model}
    for term, (node, offset) in sources.items():
        is_poison = values.get(attempt.context.terms.symbol(1, "poison", term))
        if is_poison or term in values:
            given[key_of(node), offset] = term.bits, None if is_poison else values[term]
    return given
