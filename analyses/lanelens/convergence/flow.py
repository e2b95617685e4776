"""The token rules about dominance, nesting and cycles, with one fault for each cause."""

from collections.abc import Iterator
from dataclasses import replace

from lanelens.convergence.faults import Broken, Fault, definition_note, further_uses, label_of
from lanelens.convergence.operations import Operation, Role
from lanelens.convergence.regions import Regions
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem
from lanelens.ir.cycles import Cycle

_MAX_ENTRIES_LINKED = 8


def flow_faults(fn: FunctionFacts, regions: Regions) -> Iterator[Fault]:
    yield from _dominance_faults(regions)
    yield from _nesting_faults(regions)
    strays: dict[tuple[Cycle, Operation | None], list[Operation]] = {}
    for use, cycle in regions.crossing.items():
        inner = fn.function.cycles.innermost(use.block)
        assert inner
        if use.role is not Role.LOOP or not cycle.is_reducible:
            strays.setdefault((cycle, use.parent), []).append(use)
        elif use.block is cycle.header:
            yield _second_heart(use, cycle, regions.hearts[cycle])
        elif use.block is inner.header:  # A good heart for its own cycle, with the wrong token.
            strays.setdefault((cycle, use.parent), []).append(use)
        else:
            yield _misplaced_heart(use, cycle, inner, regions.hearts.get(inner))
    for (cycle, _), uses in strays.items():
        uses.sort(key=lambda each: (each.role is Role.LOOP, each.call.index))
        yield _stray_uses(uses, cycle, regions.hearts.get(cycle))


def _fault(
    rule: Broken, uses: list[Operation], message: str, *notes: Note, cycle: Cycle | None = None
) -> Fault:
    first = uses[0]
    assert first.parent
    # The token is what is wrong with a call; with a heart, it is where the heart stands.
    is_heart = rule in (Broken.HEART_POSITION, Broken.SECOND_HEART)
    span = first.call.span if is_heart else first.token_span
    linked = (definition_note(first.parent), *notes, *further_uses(uses))
    return Fault(rule, Problem(span, message, linked), uses, cycle)


def _in_text_order(uses: list[Operation]) -> list[Operation]:
    return sorted(uses, key=lambda each: each.call.index)


def _dominance_faults(regions: Regions) -> Iterator[Fault]:
    by_token: dict[Operation, list[Operation]] = {}
    for use in _in_text_order(regions.undominated):
        assert use.parent
        by_token.setdefault(use.parent, []).append(use)
    for token, uses in by_token.items():
        if uses[0] is token:
            message = f"{token.name} is its own token; give it the token from outside the loop"
        elif uses[0].block is token.block:
            message = f"{token.name} is used before it is defined; move its definition up"
        else:
            message = (
                f"{token.name} is defined in {token.block.name}, but {uses[0].block.name} can be "
                "reached without passing there; use a token that every path has defined"
            )
        yield _fault(Broken.TOKEN_DOMINANCE, uses, message)


def _nesting_faults(regions: Regions) -> Iterator[Fault]:
    by_closer: dict[Operation, list[Operation]] = {}
    for use, closer in regions.closers():
        by_closer.setdefault(closer, []).append(use)
    for closer, found in by_closer.items():
        uses = _in_text_order(found)
        inner, outer = uses[0].parent, closer.parent
        assert inner
        assert outer
        message = (
            f"the region of {inner.name} was closed when {closer.name} used the outer token "
            f"{outer.name} in {closer.block.name}; use {outer.name} here too, or {inner.name} there"
        )
        note = Note(closer.token_span, f"this use of {outer.name} closes the region")
        yield replace(_fault(Broken.REGION_NESTING, uses, message, note), closer=closer)


def _header_note(cycle: Cycle) -> Note:
    return Note(label_of(cycle.header), "the header of the cycle")


def _heart_note(heart: Operation) -> Note:
    return Note(heart.call.span, "the cycle's heart")


def _second_heart(use: Operation, cycle: Cycle, heart: Operation) -> Fault:
    message = (
        f"the cycle at {cycle.header.name} already has the heart {heart.name}, and can have only "
        f"one; use {heart.name} in place of {use.name}"
    )
    return _fault(Broken.SECOND_HEART, [use], message, _heart_note(heart), cycle=cycle)


def _misplaced_heart(use: Operation, cycle: Cycle, inner: Cycle, heart: Operation | None) -> Fault:
    advice = f"use its heart {heart.name} instead" if heart else "move it there"
    if not inner.is_reducible:
        inner, advice = cycle, "move it there"
    message = (
        f"the heart {use.name} is in {use.block.name}, but a heart belongs in its cycle's header, "
        f"{inner.header.name}, where every iteration passes; {advice}"
    )
    notes = [_header_note(inner), *([_heart_note(heart)] if heart else [])]
    return _fault(Broken.HEART_POSITION, [use], message, *notes, cycle=cycle)


def _stray_uses(uses: list[Operation], cycle: Cycle, heart: Operation | None) -> Fault:
    first, header = uses[0], cycle.header.name
    assert first.parent
    token, notes = first.parent.name, [_header_note(cycle)]
    if not cycle.is_reducible:
        others = sorted(cycle.entries[1:], key=lambda block: block.index)[:_MAX_ENTRIES_LINKED]
        notes += [Note(label_of(each), "another entry of the cycle") for each in others]
        advice = (
            f"it is also entered at {others[0].name}, so it can have no heart: use an anchor "
            "inside it, or make it reducible ('opt -passes=fix-irreducible')"
        )
    elif heart:
        notes.append(_heart_note(heart))
        advice = f"use the cycle's heart, {heart.name}"
    else:
        advice = f"add a loop heart to {header} and use its token"
    if first.role is Role.LOOP:
        rule = Broken.HEART_POSITION
        cause = f"{first.name} cannot be the heart that brings {token} into the cycle at {header}"
    else:
        rule = Broken.USE_IN_CYCLE
        cause = (
            f"{token} is defined outside the cycle at {header}, so it cannot say which "
            f"iterations run {first.name} together"
        )
    return _fault(rule, uses, f"{cause}; {advice}", *notes, cycle=cycle)
