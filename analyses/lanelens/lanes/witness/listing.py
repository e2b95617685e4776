"""The input of a witness by name, with the values that matter first."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.ir.types import VOID, PointerType
from lanelens.lanes.graph.formula import name_of, short_name
from lanelens.lanes.graph.nodes import Kind
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.trace import Event
from lanelens.lanes.witness.values import POISON, Fault, Pointer, shown

_MAX_ELEMENTS = 4096


class Listing(NamedTuple):
    values: dict[str, str]
    """A pointer is listed only if it points into another's object."""
    relevant: list[str]
    """The names that the difference rests on. Poison and overlap come first."""
    omitted: int
    """Elements of long arrays."""


def listing_of(witness: Witness) -> Listing:
    hints = witness.inputs.hints
    steering, cone = {"vscale", *map(name_of, (*hints.counts, *hints.settings))}, set[str]()
    places: set[Pointer | None] = {witness.difference.place}
    for trace, seen in zip(witness.traces, witness.difference[1:3], strict=True):
        roots = [trace.at(each, seen.time) for each in (seen.lane, seen.effect) if each][:1]
        for event in trace.cone(roots):
            place = trace.place(event) if event.node.op is Kind.LOAD else None
            places.add(place)
            cone.add(_element(place, event.node.detail.size) if place else name_of(event.node))
    given, omitted = _values(witness, places)
    cone |= steering
    names = [name for name in given if name.partition(" ")[0] in cone]
    names = list(given) if steering.issuperset(names) else names
    pointers = [name for name, value in given.items() if value.startswith(("%", "@", "null"))]
    poison = [name for name in names if given[name] == POISON.value]
    if witness.inputs.has_poison and not poison:  # It decided a branch or a mask.
        poison = [name for name in given if given[name] == POISON.value]
    return Listing(given, list(dict.fromkeys([*poison, *pointers, *names])), omitted)


def _values(witness: Witness, places: set[Pointer | None]) -> tuple[dict[str, str], int]:
    omitted = 0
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
            suffix = (
                f" after call {epoch}" if epoch > 0 else " in the second module" if epoch else ""
            )
            for count, cell in enumerate(cells):
                place = Pointer(each, cell.start)
                if count >= _MAX_ELEMENTS and place not in places:
                    omitted += 1
                    continue
                name, text = _element(place, cell.size), shown(cell.value, cell.type)
                if not text.startswith("some") and short_name(text) != name:
                    given[name + suffix] = text
    return given, omitted


def objects_at_fault(witness: Witness) -> Iterator[str]:
    (node, time, *_), fault = witness.difference.tgt, witness.difference.fault
    place = witness.traces[1].place(Event(node, time)) if node and node.address else None
    if place is None or (of := place.object) is None:
        return
    if fault is Fault.ALIGNMENT and of.address is not None:
        yield f"{of.name} at address {of.address:#x}"
    if fault is Fault.BOUNDS:
        yield f"{of.high - of.low} bytes allocated at {shown(Pointer(of, of.low), PointerType())}"


def _element(place: Pointer, size: int) -> str:
    name, start = short_name(place.object.name) if place.object else "null", place.offset
    return f"*({name}{start:+})" if start % size else f"{name}[{start // size}]"
