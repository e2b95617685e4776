"""Puts a witness into words, and into JSON."""

from typing import Any

from lanelens.core.settings import Grant
from lanelens.ir.instructions import Call
from lanelens.ir.types import VOID
from lanelens.lanes.graph.formula import Formulas, name_of
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.witness.blame import Blame
from lanelens.lanes.witness.differences import Seen, Where
from lanelens.lanes.witness.listing import listing_of, objects_at_fault
from lanelens.lanes.witness.rounds import story
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.values import POISON, Fault, shown

_MAX_SHOWN = 12
_MAX_ULPS = 1_000_000
_WIDTH = 56
_GRANTS = {
    Grant.DEFINED_INPUTS: "no input is poison",
    Grant.VALUES_ONLY: "buffers are apart, long enough and aligned, and only values count",
    Grant.REASSOCIATE: "sums and products may be regrouped",
}


def subject_of(node: Node, *, is_whole: bool = False) -> str:
    """Such as "lane 1 of this 'load'"."""
    instruction = node.instruction
    if instruction is None:
        return (
            f"the argument {node.detail.name}" if node.op is Kind.ARGUMENT else Formulas().of(node)
        )
    noun = (
        f"call of {_callee(node)}" if isinstance(instruction, Call) else f"'{instruction.opcode}'"
    )
    return f"this {noun}" if is_whole or node.lane is None else f"lane {node.lane} of this {noun}"


def message(witness: Witness, origin: Blame, src: str, tgt: str) -> str:
    """One line, and then details. `src` and `tgt` are what to call the two functions."""
    given, names, omitted = listing_of(witness)
    listed = [f"{name} = {given[name]}" for name in names[:_MAX_SHOWN]]
    if rest := len(given) + omitted - len(listed):
        listed.append(f"and {rest:,} more")
    listed = [*objects_at_fault(witness), *listed]
    ours, theirs = outcomes(witness)
    poison = [name for name in names if given[name] == POISON.value]
    lines = [
        _proviso(witness, poison) + _headline(witness, origin, src),
        story(witness, origin, src),
        _first_wrong(witness, origin),
        f"witness: {', '.join(listed) or 'any input'}",
        f"{src} {ours}; {tgt} {theirs}{_distance(witness)}",
        _way_out(witness.ways_out),
    ]
    return "\n".join(filter(None, lines))


def _proviso(witness: Witness, poison: list[str]) -> str:
    needs = []
    if witness.inputs.has_poison:
        needs.append(f"{poison[0] if poison else 'an input'} is poison")
    for name, host in witness.inputs.guests[:1]:
        needs.append(f"{name} overlaps {shown(host._replace(offset=0), VOID)}")
    return f"if {' and '.join(needs)}, " if needs else ""


def _distance(witness: Witness) -> str:
    ulps = witness.difference.ulps
    if ulps and ulps > _MAX_ULPS:
        return f", over {_MAX_ULPS:,} units in the last place away"
    return f", {ulps:,} unit{'s' * (ulps != 1)} in the last place away" if ulps else ""


def _way_out(grants: tuple[Grant, ...]) -> str:
    if not grants:
        return ""
    flags = " ".join(f"--{each.value}" for each in grants)
    return (
        f"no difference was found if {' and '.join(_GRANTS[each] for each in grants)}: "
        f"to assume that, pass {flags} or add '{directive(grants)}'"
    )


def directive(grants: tuple[Grant, ...]) -> str:
    return f"; lanelens: assume {', '.join(each.value for each in grants)}"


def _headline(witness: Witness, origin: Blame, src: str) -> str:
    difference = witness.difference
    ours, theirs = difference.src, difference.tgt
    if difference.kind is Where.CALL:
        made, wanted = (
            _callee(each.effect) if each.effect else "nothing" for each in (theirs, ours)
        )
        return f"{made} is called where {src} calls {wanted}"
    if difference.kind is Where.MEMORY:
        return _of_memory(witness, *_formulas(witness, origin), src)
    assert theirs.effect is not None
    if difference.kind is Where.UB:
        subject = subject_of(theirs.effect, is_whole=difference.fault is Fault.ALIGNMENT)
        if (at := theirs.effect.instruction) and at is not origin.instruction:
            subject = subject.replace("this ", "the ", 1) + (f" {at.name}" if at.name else "")
        return f"{subject} {difference.what}; {src} has no such undefined behaviour"
    got, wanted = _formulas(witness, origin)
    if difference.kind is Where.ARGUMENT:
        return f"{_argument(witness)} of {_callee(theirs.effect)} is {got}; {src} passes {wanted}"
    subject = (
        f"lane {difference.position} of the result" if len(theirs.effect.args) > 1 else "the result"
    )
    return f"{subject} is {got}; {src} returns {wanted}"


def _of_memory(witness: Witness, got: str, wanted: str, src: str) -> str:
    difference = witness.difference
    store, twin = difference.tgt.effect, difference.src.effect
    when = f" before the call of {_callee(difference.before)}" if difference.before else ""
    either = store or twin
    assert difference.place is not None
    place = (
        Formulas().address(either.address)
        if either and either.address and not witness.inputs.hints.loops
        else shown(difference.place, VOID)
    )
    if either is None:
        return f"{place} holds another value{when} than {src} leaves there"
    if store is None:
        return f"nothing is stored to {place}{when}; {src} stores {wanted}"
    subject = "the value" if store.lane is None else f"lane {store.lane}"
    rest = f"stores {wanted}" if twin else "has no store there"
    return f"{subject} stored to {place}{when} is {got}; {src} {rest}"


def _formulas(witness: Witness, origin: Blame) -> tuple[str, str]:
    """Of both sides. Where they read the same, the values tell them apart."""
    difference = witness.difference
    ours, theirs = difference.src, difference.tgt
    got, wanted = (Formulas(_WIDTH).of(each.lane) if each.lane else "" for each in (theirs, ours))
    assert difference.type is not None
    if theirs.value is POISON:
        if witness.inputs.hints.loops and ours.value is not None:
            wanted = shown(ours.value, difference.type)
        source = origin.links[-1][1].node.instruction if origin.links else None
        if origin.cause and source:
            place = source.name or f"the '{source.opcode}'"
            return f"poison, since at {place} {origin.cause}", wanted
        is_plain = got == wanted or "poison" in got or witness.inputs.hints.loops
        return "poison" if is_plain else f"{got}, which can be poison", wanted
    if theirs.value is None or ours.value is None:
        return got, wanted
    values = shown(theirs.value, difference.type), shown(ours.value, difference.type)
    if witness.inputs.hints.loops:  # A formula would speak of PHIs, which mean another each round.
        return values
    return (f"{got} = {values[0]}", values[1]) if got == wanted else (got, wanted)


def _first_wrong(witness: Witness, origin: Blame) -> str:
    if len(origin.path) < 3 or origin.left_out or witness.is_rounding:
        return ""
    wanted, event = origin.links[-1]
    node = event.node
    is_elsewhere = witness.inputs.hints.loops and node.instruction is not origin.instruction
    if is_elsewhere or witness.traces[1].value(event) is POISON:
        return ""
    got, right = (Formulas(_WIDTH).of(each.node) if each else "" for each in (event, wanted))
    if got == right and node.op is Kind.LOAD:
        return f"{got} is loaded at another point, and memory changes in between"
    if not right:
        return f"it first goes wrong at {name_of(node) or 'a constant'}, which is {got}"
    is_news = got != right and len(origin.path) > 3 and not witness.inputs.hints.loops
    return f"it first goes wrong with {got} in place of {right}" if is_news else ""


def outcomes(witness: Witness) -> tuple[str, str]:
    difference = witness.difference
    if difference.kind is Where.UB:
        return "is defined", "is undefined"

    def outcome(seen: Seen) -> str:
        if seen.value is None or difference.type is None:
            return f"calls {_callee(seen.effect)}" if seen.effect else "makes no further call"
        value = shown(seen.value, difference.type)
        if difference.place:
            return f"leaves {value} at {shown(difference.place, difference.type)}"
        return f"{'returns' if difference.kind is Where.RESULT else 'passes'} {value}"

    return outcome(difference.src), outcome(difference.tgt)


def record(witness: Witness) -> dict[str, Any]:
    ours, theirs = outcomes(witness)
    listing = listing_of(witness)
    objects = {
        each.name: {"start": each.low, "end": each.high, "address": each.address}
        for each in witness.inputs.objects
        if not each.is_local
    }
    return {
        "kind": witness.difference.kind.value,
        "inputs": listing.values,
        "omitted_inputs": listing.omitted,
        "objects": objects,
        "scalar": ours,
        "vector": theirs,
        "ulps": witness.difference.ulps,
        "vanishes_under": [each.value for each in witness.ways_out],
    }


def _callee(node: Node) -> str:
    call = node.instruction
    return (isinstance(call, Call) and call.callee_name) or "a function pointer"


def _argument(witness: Witness) -> str:
    call, graph = witness.difference.tgt.effect, witness.tgt.program.graph
    assert call is not None and call.instruction is not None
    counts = [len(graph.lanes(each)) for each in call.instruction.operands]
    at = witness.difference.position - (len(call.args) - sum(counts))
    for number, lanes in enumerate(counts, 1):
        if 0 <= at < lanes:
            return f"lane {at} of argument {number}" if lanes > 1 else f"argument {number}"
        at -= lanes
    return "an operand"
