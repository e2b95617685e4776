"""Decides whether `tgt` refines `src`. The cheap ways come first, for a proof and against it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lanelens.core.facts import FunctionFacts
from lanelens.core.layouts import alternatives, inferred, layout_of
from lanelens.core.settings import Grant
from lanelens.ir.instructions import Instruction
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import FloatType
from lanelens.lanes.graph import Kind, LaneGraph, lane_graph
from lanelens.lanes.graph.build import build
from lanelens.lanes.graph.rewrites import for_proof, with_scalar_calls
from lanelens.lanes.obstacles import Obstacle, Titles, obstacle_in, unreadable
from lanelens.lanes.options import Allowance, Budget, Options, OutOfBudgetError
from lanelens.lanes.proof import Prover
from lanelens.lanes.proof.results import Gap, Outcome
from lanelens.lanes.proof.symbolic.context import Strategy
from lanelens.lanes.sameness import differing_name, is_unchanged
from lanelens.lanes.witness import wording
from lanelens.lanes.witness.blame import Step, blame
from lanelens.lanes.witness.refuter import Refuter
from lanelens.lanes.witness.search import Witness

EQUIVALENT, MISMATCH, UNKNOWN = "equivalent", "mismatch", "unknown"
UNCHANGED = "unchanged"

_MAX_VSCALE = 16
_QUICK_WORK = 45_000
_WORK_FOR_ALL_VSCALES = 450_000
_SCALABLE = re.compile(r"<\s*vscale\b|@llvm\.vscale\b|@llvm\.experimental\.get\.vector\.length")
_NO_GLOBALS = "that no global is an alias of another, as the dump does not define them"
_NO_LAYOUT = "that the target is little-endian with 64-bit pointers, as the dump has no data layout"
_SMALL_VSCALE = f"that vscale is a power of two up to {_MAX_VSCALE}"
_MAY_REORDER = "that floating point may be reordered, as the RUN line allows"
_GRANTED = {
    Grant.DEFINED_INPUTS: "that no input is poison (defined-inputs)",
    Grant.VALUES_ONLY: "that buffers are apart, long enough and aligned (values-only)",
    Grant.REASSOCIATE: "that floating-point sums and products may be regrouped (reassociate)",
}


@dataclass(frozen=True, eq=False)
class Result:
    kind: str
    reason: str
    """One line, and then details."""
    assumptions: tuple[str, ...] = ()
    at: Instruction | None = None
    """In `tgt`: where the lane first goes wrong, or what stopped the proof."""
    path: Sequence[Step] = ()
    """From the store, return or call that is wrong or unproved back to `at`: each node of `tgt`,
    after the node of `src` that it should equal."""
    is_pending: bool = False
    """The budget ran out. A larger one may decide the pair."""
    is_broken: bool = False
    """One of the functions has errors, which have findings of their own."""
    is_trivial: bool = False
    """Equivalent for a reason that a user should see: unchanged, or `src` is always UB."""
    witness: Witness | None = field(default=None, repr=False)
    outcome: Outcome | None = field(default=None, repr=False)
    graphs: tuple[LaneGraph, LaneGraph] | None = field(default=None, repr=False)
    """Those whose nodes `path` and `outcome` speak of."""


def verify(
    src: FunctionFacts,
    tgt: FunctionFacts,
    options: Options,
    budget: Budget,
    titles: Titles | None = None,
) -> Result:
    titles = titles or Titles(src.function.name, tgt.function.name)
    if obstacle := unreadable(src, tgt, titles):
        return _obstructed(obstacle)
    granted = tuple(text for grant, text in _GRANTED.items() if grant in options.grants)
    if is_unchanged(src, tgt):
        return Result(EQUIVALENT, UNCHANGED, granted, is_trivial=True)
    if options.may_reorder_fp and any(
        isinstance(each.type.scalar, FloatType) for each in src.function.instructions
    ):
        granted += (_MAY_REORDER,)
    try:
        result = _Verifier(src, tgt, options, budget, titles).result()
    except OutOfBudgetError:
        result = Result(UNKNOWN, "it needs more time than it was given", is_pending=True)
    return replace(result, assumptions=tuple(dict.fromkeys([*granted, *result.assumptions])))


def _obstructed(obstacle: Obstacle) -> Result:
    return Result(UNKNOWN, obstacle.reason, at=obstacle.at, is_broken=obstacle.is_error)


def _vscales(src: FunctionFacts, tgt: FunctionFacts) -> tuple[Sequence[int | None], bool]:
    """Those to try, and whether `src` allows others."""
    if not any(_SCALABLE.search(fn.function.source(fn.function.span)) for fn in (src, tgt)):
        return [None], False
    ends = [
        int(each) for each in re.findall("[0-9]{1,10}", src.attributes.get("vscale_range") or "")
    ]
    low, high = (ends[0], ends[-1]) if ends else (1, 0)
    powers = [1 << each for each in range(_MAX_VSCALE.bit_length())]
    allowed = [each for each in powers if low <= each <= (high or each)]
    return allowed, not 0 < high <= _MAX_VSCALE


class _Verifier:
    def __init__(
        self,
        src: FunctionFacts,
        tgt: FunctionFacts,
        options: Options,
        budget: Budget,
        titles: Titles,
    ) -> None:
        self._src, self._tgt = src, tgt
        self._options, self._budget, self._titles = options, budget, titles
        self._allowance = Allowance(_QUICK_WORK) if options.is_quick else Allowance()
        self._strategy: Strategy | None = None
        """What it took to prove an earlier `vscale`."""
        self._rewrites_first = False
        """An earlier `vscale` was proved only once it was rewritten."""

    def result(self) -> Result:
        vscales, allows_more = _vscales(self._src, self._tgt)
        if not vscales:
            return Result(UNKNOWN, f"'vscale_range' allows no vscale up to {_MAX_VSCALE}")
        if vscales[1:]:
            self._allowance.left = min(self._allowance.left, _WORK_FOR_ALL_VSCALES)
        proofs: list[Result] = []
        for vscale in vscales:
            graphs = self._graph(self._src, vscale), self._graph(self._tgt, vscale)
            if obstacle := obstacle_in(*graphs, self._titles):
                return _obstructed(obstacle)
            src, tgt, assumed = with_scalar_calls(*graphs)
            result = self._decide(src, tgt)
            result = replace(
                result,
                assumptions=(*assumed, *result.assumptions),
                graphs=result.graphs or (src, tgt),
            )
            if result.kind == UNKNOWN:
                return self._refuted_at(vscales[len(proofs) + 1 :]) or result
            if result.kind == MISMATCH:
                return result
            proofs.append(result)
        assumed = tuple(each for proof in proofs for each in proof.assumptions)
        first = next((each for each in proofs if not each.is_trivial), proofs[0])
        return replace(first, assumptions=(*assumed, *[_SMALL_VSCALE] * allows_more))

    def _graph(self, fn: FunctionFacts, vscale: int | None) -> LaneGraph:
        self._budget.spend(len(fn.function.instructions) * (vscale or 1))
        return build(fn, layout_of(fn.scope), vscale) if vscale else lane_graph(fn)

    def _decide(self, src: LaneGraph, tgt: LaneGraph) -> Result:
        renamed = self._renamed(src, tgt)
        rewritten = iter(()) if renamed else self._rewritten(src, tgt)
        if self._rewrites_first and (first := next(rewritten, None)) and first.kind == EQUIVALENT:
            return first
        prover = Prover(src, tgt, self._options, self._budget, self._allowance)
        outcome = Outcome(renamed) if renamed else prover.quick(self._strategy)
        if outcome.gap and self._strategy and not renamed:  # A witness is now the less likely.
            outcome = prover.thorough()
        if outcome.gap is None:
            return self._proved(outcome, src)
        refuter, second = Refuter(src, tgt, self._options, self._budget), None
        for search in (refuter.quick, refuter.further):
            if witness := search():
                return self._refuted(witness, outcome)
            second = next(rewritten, second)
            if second and second.kind == EQUIVALENT:
                self._rewrites_first = True
                return second
        outcome = outcome if renamed or self._strategy else prover.thorough()
        if outcome.gap is None:
            self._strategy = prover.strategy
            return self._proved(outcome, src)
        suggested = second.outcome.suggestions if second and second.outcome else ()
        witness = refuter.confirm([*suggested, *outcome.suggestions])
        if witness := witness or (None if self._options.is_quick else refuter.thorough()):
            return self._refuted(witness, outcome)
        result = second or _unknown(outcome.gap, outcome)
        return replace(result, reason=f"{result.reason}; {refuter.account()}")

    def _rewritten(self, src: LaneGraph, tgt: LaneGraph) -> Iterator[Result]:
        """A quick and then a thorough proof that looks into callees and wide accesses."""
        if self._allowance.left < 0:
            return
        found = for_proof(src, tgt, is_values_only=Grant.VALUES_ONLY in self._options.grants)
        if found is None:
            return
        src, tgt, assumed = found
        self._budget.spend(len(src.nodes) + len(tgt.nodes))
        if obstacle_in(src, tgt, self._titles) or self._renamed(src, tgt):
            return
        prover = Prover(src, tgt, self._options, self._budget, self._allowance)
        for attempt in (prover.quick, prover.thorough):
            outcome = attempt()
            result = _unknown(outcome.gap, outcome) if outcome.gap else self._proved(outcome, src)
            listed = () if outcome.gap else (*assumed, *result.assumptions)
            yield replace(result, assumptions=listed, graphs=(src, tgt))

    def _refuted_at(self, vscales: Sequence[int | None]) -> Result | None:
        """Where one `vscale` has no proof, the next may have a witness."""
        for vscale in () if self._options.is_quick else vscales[:2]:
            graphs = self._graph(self._src, vscale), self._graph(self._tgt, vscale)
            if obstacle_in(*graphs, self._titles):
                break
            if witness := Refuter(*graphs, self._options, self._budget).further():
                return replace(self._refuted(witness, Outcome()), graphs=graphs)
        return None

    def _renamed(self, src: LaneGraph, tgt: LaneGraph) -> Gap | None:
        """A proof takes a name to mean the same on both sides."""
        if self._src.scope is self._tgt.scope:
            return None
        shared = [name for name in _names(tgt) if name in set(_names(src))]
        name = differing_name(self._src.scope, self._tgt.scope, dict.fromkeys(shared))
        return Gap(f"the two modules define {name} differently") if name else None

    def _proved(self, outcome: Outcome, src: LaneGraph) -> Result:
        reason = "every lane matches" + (", some by the solver" if outcome.needed_solver else "")
        if outcome.is_vacuous:
            reason = f"{self._titles.src} is undefined on every input, which allows anything"
        assumed, scope = list(outcome.assumptions), self._tgt.scope
        if scope.is_fragment and not scope.layout.text and inferred(scope) is None:
            assumed.append(_NO_LAYOUT)
        if self._src.scope.is_fragment and sum(n.op is Kind.GLOBAL for n in src.leaves) > 1:
            assumed.append(_NO_GLOBALS)
        return Result(
            EQUIVALENT, reason, tuple(assumed), is_trivial=outcome.is_vacuous, outcome=outcome
        )

    def _refuted(self, witness: Witness, outcome: Outcome) -> Result:
        origin = blame(witness, outcome.twins)
        reason = wording.message(witness, origin, *self._titles)
        result = Result(MISMATCH, reason, (), origin.instruction, origin.path, outcome=outcome)
        graphs = witness.src.program.graph, witness.tgt.program.graph
        for text in alternatives(self._tgt.scope):
            src, tgt = (build(each.fn, DataLayout(text), each.vscale) for each in graphs)
            refuter = Refuter(src, tgt, self._options, self._budget)
            if not (refuter.quick() or refuter.thorough()):
                doubt = "it depends on the data layout, which is not stated"
                headline = reason.partition("\n")[0]
                return replace(result, kind=UNKNOWN, reason=f"{doubt}; under one, {headline}")
        return replace(result, witness=witness)


def _names(graph: LaneGraph) -> Iterator[str]:
    for node in graph.nodes:
        if node.op is Kind.GLOBAL:
            yield node.detail
        elif node.op is Kind.CALL and (name := getattr(node.instruction, "callee_name", None)):
            yield name


def _unknown(gap: Gap, outcome: Outcome) -> Result:
    node = gap.tgt
    if node is None:
        return Result(UNKNOWN, gap.reason, outcome=outcome)
    reason = f"{wording.subject_of(node)}: {gap.reason}"
    return Result(UNKNOWN, reason, (), node.instruction, [(gap.src, node)], outcome=outcome)
