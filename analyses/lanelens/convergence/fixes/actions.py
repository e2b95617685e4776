"""Offers the changes that apply at a place, each checked on a copy of the function.

A token's region reaches far, so a change that suits one call can break another. A change is offered
only if it leaves fewer faults of its own rule, and no more of any other.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from lanelens.convergence.breaks import break_blocks
from lanelens.convergence.faults import Broken, Fault
from lanelens.convergence.fixes import inference
from lanelens.convergence.fixes.repairs import Repair, attach_all, meaning, repairs
from lanelens.convergence.fixes.rewrite import DeclinedError, applied
from lanelens.convergence.fixes.wiring import Wiring, choices, cycle_left
from lanelens.convergence.hazards import BREAK_BLOCK, unclear_breaks
from lanelens.convergence.operations import Operation, operations
from lanelens.convergence.regions import regions
from lanelens.convergence.verifier import faults
from lanelens.core.analysis import Action, Edit
from lanelens.core.facts import FunctionFacts
from lanelens.ir.entities import Function
from lanelens.ir.span import Span

_CHARACTERS_TO_CHECK = 300_000
"""For one request. A huge function gets its likeliest repair, and not the alternatives."""
_MAX_FAULTS = 20


def actions(fn: FunctionFacts, span: Span) -> Iterator[Action]:
    found = operations(fn)
    if not found.all:
        return
    here = [each for each in found.all if _line_of(fn, each).overlaps(span)]
    offers = _Offers(fn)
    if not found.has_tokens:
        if here or fn.function.signature.span.overlaps(span):
            yield from _inferred(fn, here, offers)
        return
    touched = set(here)
    relevant = [each for each in faults(fn) if not touched.isdisjoint(each.culprits)]
    for fault in relevant[:_MAX_FAULTS]:
        yield from offers.of(repairs(fn, fault), fault.rule)
    mixed = [each for each in faults(fn) if each.rule is Broken.MIXED_CONTROL]
    if len(mixed) > 1 and any(each.rule is Broken.MIXED_CONTROL for each in relevant):
        repair = Repair(partial(attach_all, fn, [each.culprits[0] for each in mixed]))
        yield from offers.of([repair], Broken.MIXED_CONTROL, may_prefer=False)
    if len(here) == 1 and not relevant:
        yield from offers.of(_other_side_of_a_break(fn, here[0]), "", may_prefer=False)


def _line_of(fn: FunctionFacts, operation: Operation) -> Span:
    """The call with its indentation, where a cursor often rests."""
    start = operation.call.start
    while fn.function.text[start - 1] in " \t":
        start -= 1
    return Span(start, operation.call.end)


def _inferred(fn: FunctionFacts, here: list[Operation], offers: "_Offers") -> Iterator[Action]:
    hinted = {each for calls in unclear_breaks(fn).values() for each in calls}
    fixes = BREAK_BLOCK if hinted.intersection(here) else ""
    wiring = Wiring(fn)
    try:
        title = inference.add_control(fn, wiring)
    except DeclinedError as reason:
        yield Action(inference.TITLE, (), fixes, declined=str(reason))
        return
    yield Action(title, [*wiring.edits(), *wiring.declarations()], fixes)
    if any(each.block in break_blocks(fn) for each in operations(fn).all):
        variant = partial(inference.add_control, fn, breaks_keep_iteration=True)
        yield from offers.of([Repair(variant, purpose=inference.TITLE)], fixes, may_prefer=False)


def _other_side_of_a_break(fn: FunctionFacts, use: Operation) -> Iterator[Repair]:
    """After a loop, both its heart and the token from outside it may be valid."""
    if use.role or not use.parent or not regions(fn).hearts:
        return

    def switch(token: Operation, wiring: Wiring) -> str:
        return f"Use {wiring.attach(use, token)}: {meaning(fn, token, use)}"

    left = cycle_left(fn, use.parent, use)
    for token in choices(fn, use):
        if cycle_left(fn, token, use) is not left:
            yield Repair(partial(switch, token))


def _tally(found: Sequence[Fault]) -> tuple[Counter[str], Counter[str]]:
    """Findings by rule, and blamed calls by rule."""
    calls = Counter[str](each.rule for each in found for _ in each.culprits)
    return Counter(each.rule for each in found), calls


class _Offers:
    def __init__(self, fn: FunctionFacts) -> None:
        self._fn = fn
        self._characters = _CHARACTERS_TO_CHECK
        self._results: set[str] = set()

    def of(self, ways: Iterable[Repair], rule: str, *, may_prefer: bool = True) -> Iterator[Action]:
        offered, refusal = 0, None
        for repair in ways:
            if offered and repair.is_fallback:
                continue
            if self._characters < (0 if self._results else -4 * len(self._fn.function.text)):
                break
            wiring = Wiring(self._fn)
            try:
                title = repair.make(wiring)
            except DeclinedError as reason:
                refusal = refusal or Action(repair.purpose, (), str(rule), declined=str(reason))
                continue
            if title and self._is_new_and_sound(edits := wiring.edits(), rule):
                is_preferred = may_prefer and not offered and not refusal and not repair.is_fallback
                yield Action(title, [*edits, *wiring.declarations()], str(rule), is_preferred)
                offered += 1
        if refusal:
            yield refusal

    def _is_new_and_sound(self, edits: list[Edit], rule: str) -> bool:
        function = self._fn.function
        text = applied(function.text, function.span, edits)
        if text in self._results:
            return False
        self._characters -= len(text)
        result = self._fn.scope.parse(text).entity
        if not isinstance(result, Function) or result.has_errors > function.has_errors:
            return False
        findings, calls = _tally(faults(FunctionFacts(result, self._fn.scope)))
        old_findings, old_calls = _tally(faults(self._fn))
        is_cured = rule not in old_findings or findings[rule] < old_findings[rule]
        if is_sound := is_cured and findings <= old_findings and calls <= old_calls:
            self._results.add(text)
        return is_sound
