"""Shuffles that, taken together, put every lane back where it was."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.core.analysis import Action, Edit
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule
from lanelens.ir.instructions import Instruction
from lanelens.ir.span import Span
from lanelens.ir.values import Argument, Value
from lanelens.lanes.views.patterns import Mask, mask_of

_MAX_CHAIN = 16


class _Chain(NamedTuple):
    last: Instruction
    before: list[Instruction]
    source: Instruction | Argument


@rule("lanes/identity-shuffle", Severity.HINT)
def identity_shuffle(fn: FunctionFacts) -> Iterator[Problem]:
    """A shuffle, or a chain of them, gives back the vector that it started from.

    Either it can go, or one of its masks is not what was meant. The quick fix uses the original
    vector instead.

    ```llvm
    define <2 x i32> @swap(<2 x i32> %v) {
      %once = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
      %twice = shufflevector <2 x i32> %once, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
      ret <2 x i32> %twice
    }
    ```

    ```llvm
    define <2 x i32> @swap(<2 x i32> %v) {
      %once = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
      ret <2 x i32> %once
    }
    ```
    """
    for last, before, source in _chains(fn):
        what = f"these {len(before) + 1} shuffles leave" if before else "this shuffle leaves"
        yield Problem(
            last.name_span or last.span,
            f"{what} every lane of {source.name} where it was; use {source.name} instead",
            tuple(fn.note(each.span, "an earlier shuffle of the chain") for each in before),
        )


def actions(fn: FunctionFacts, span: Span) -> Iterator[Action]:
    here, function = fn.function.instruction_at(span.start), fn.function
    if here is None or here.opcode != "shufflevector":
        return
    for last, _, source in _chains(fn):
        if last is here:
            uses = [each.span for each in function.local_operands if each.value is last]
            edits = [Edit(_line_of(function.text, last.span), "")]
            edits += [Edit(each, source.name) for each in uses]
            if _keeps_numbering(fn, last):
                title = f"Use {source.name} instead of {last.name}"
                yield Action(title, edits, identity_shuffle.id, is_preferred=True)


def _keeps_numbering(fn: FunctionFacts, removed: Instruction) -> bool:
    """A value or block whose number is not written would get another."""
    if not removed.name[1:].isdigit():
        return True
    later = fn.function.instructions[removed.index + 1 :]
    return all(
        (e.name_span or not e.name) and (e.block is removed.block or e.block.label_span)
        for e in later
    )


def _line_of(text: str, span: Span) -> Span:
    """The whole line, if nothing else stands on it."""
    start, end = text.rfind("\n", 0, span.start) + 1, text.find("\n", span.end) + 1
    is_alone = end and not text[start : span.start].strip() and not text[span.end : end].strip()
    return Span(start, end) if is_alone else span


def _chains(fn: FunctionFacts) -> Iterator[_Chain]:
    function = fn.function
    shuffles = [each for each in function.instructions if each.opcode == "shufflevector"]
    if not shuffles or function.has_type_conflict:
        return
    masks: dict[Value, Mask] = {each: mask for each in shuffles if (mask := mask_of(each))}
    reported: set[Instruction] = set()
    for last in shuffles:
        chain = _undone(last, masks) if last.block in function.cfg.reachable else None
        if chain and reported.isdisjoint(chain.before):
            reported.add(last)
            yield chain


def _undone(last: Instruction, masks: dict[Value, Mask]) -> _Chain | None:
    """Follows each lane up through shuffles, and looks for a vector that all pass in place."""
    passed: dict[Value, None] = {}
    common: list[Value] | None = None
    for lane in range(len(masks.get(last, ()))):
        value: Value = last
        at, in_place = lane, []
        for _ in range(_MAX_CHAIN):
            chosen = masks[value][at] if value in masks else None
            if chosen is None or not isinstance(value, Instruction):
                break
            passed[value] = None
            side, at = divmod(chosen, value.operands[0].type.fixed_lanes or 1)
            value = value.operands[side].value
            if at == lane and value.type == last.type and value is not last:
                in_place.append(value)
                if common and value is common[0] and len(common) == 1:
                    break
        common = in_place if common is None else [each for each in common if each in in_place]
        if not common:
            return None
    if not common or not isinstance(source := common[0], Instruction | Argument):
        return None
    return _Chain(last, _between(last, source, passed), source)


def _between(last: Instruction, source: Value, passed: dict[Value, None]) -> list[Instruction]:
    found, pending = {last}, [last]
    while pending:
        for operand in pending.pop().operands[:2]:
            each = operand.value
            is_link = each in passed and each is not source and each not in found
            if is_link and isinstance(each, Instruction):
                found.add(each)
                pending.append(each)
    return sorted(found - {last}, key=lambda each: each.index)
