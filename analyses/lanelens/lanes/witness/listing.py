"""The input of a witness by name, with the values that matter first."""

from collections.abc import Iterator

from lanelens.ir.types import VOID, PointerType
from lanelens.lanes.graph.formula import name_of, short_name
from lanelens.lanes.graph.nodes import Kind
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.trace import Event, Trace
from lanelens.lanes.witness.values import POISON, Fault, Object, Pointer, shown

_AFTER = " after call "


def inputs_of(witness: Witness) -> dict[str, str]:
    """A pointer is listed only if it points into another's object."""
    given = {"vscale": str(vscale)} if (vscale := witness.src.program.graph.vscale) else {}
    for node, value in (*witness.inputs.arguments.values(), *witness.inputs.results.values()):
        name, text = name_of(node), shown(value, node.type)
        if not isinstance(node.type, PointerType):
            if name and node.type is not VOID and not text.startswith("some"):
                given[name] = text
        elif short_name(text) != name:
            given[f"%{name.lstrip('%')}"] = text
    for each in witness.inputs.objects:
        for epoch, cells in each.initial.items():
            suffix = f"{_AFTER}{epoch}" if epoch > 0 else " in the second module" if epoch else ""
            for cell in cells:
                name, text = _element(each, cell.start, cell.size), shown(cell.value, cell.type)
                if not text.startswith("some") and short_name(text) != name:
                    given[name + suffix] = text
    return given


def ranked(witness: Witness, given: dict[str, str]) -> list[str]:
    """The names that the difference rests on. Poison and overlap come first."""
    inputs = witness.inputs
    relevant = {"vscale", *map(name_of, (*inputs.hints.counts, *inputs.hints.settings))}
    for trace, seen in zip(witness.traces, witness.difference[1:3], strict=True):
        roots = [trace.at(each, seen.time) for each in (seen.lane, seen.effect) if each][:1]
        relevant.update(_input_name(trace, event) for event in trace.cone(roots))
    pointers = [name for name, value in given.items() if value.startswith(("%", "@", "null"))]
    names = [name for name in given if name.partition(" ")[0] in relevant] or list(given)
    poison = [name for name in names if given[name] == POISON.value]
    if inputs.has_poison and not poison:  # It decided a branch or a mask.
        poison = [name for name in given if given[name] == POISON.value]
    return list(dict.fromkeys([*poison, *pointers, *names]))


def objects_at_fault(witness: Witness) -> Iterator[str]:
    (node, time, *_), fault = witness.difference.tgt, witness.difference.fault
    place = witness.traces[1].place(Event(node, time)) if node and node.address else None
    if place is None or (of := place.object) is None:
        return
    if fault is Fault.ALIGNMENT and of.address is not None:
        yield f"{of.name} at address {of.address:#x}"
    if fault is Fault.BOUNDS:
        yield f"{of.high - of.low} bytes allocated at {shown(Pointer(of, of.low), PointerType())}"


def _element(of: Object, start: int, size: int) -> str:
    name = short_name(of.name)
    return f"*({name}{start:+})" if start % size else f"{name}[{start // size}]"


def _input_name(trace: Trace, event: Event) -> str:
    place = trace.place(event) if event.node.op is Kind.LOAD else None
    if place and place.object:
        return _element(place.object, place.offset, event.node.detail.size)
    return name_of(event.node)
