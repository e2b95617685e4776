"""Reads a tile's bytes as the elements that the instructions around it take them for."""

from lanelens.amx.flow.trace import Step, TileUse
from lanelens.amx.flow.values import Shape, Site
from lanelens.amx.flow.walk import trace_of
from lanelens.amx.intrinsics import Element, Kind
from lanelens.amx.wording import UNKNOWN
from lanelens.core.facts import FunctionFacts


class Elements:
    def __init__(self, fn: FunctionFacts) -> None:
        self._written: dict[Site, set[Element]] = {}
        for step in fn.derive(trace_of).steps:
            elements = step.call.intrinsic.elements
            if step.call.kind is Kind.DOT:
                self._written.setdefault(step.site, set()).add(elements[0])
            for use, element in zip(step.uses, elements, strict=False):
                for writer in use.writers:
                    self._written.setdefault(writer, set()).add(element)

    def written_by(self, *writers: Site) -> Element | None:
        """None where nothing says, or two instructions differ."""
        found = {element for each in writers for element in self._written.get(each, ())}
        return found.pop() if len(found) == 1 else None

    def of(self, step: Step, use: TileUse) -> Element | None:
        if elements := step.call.intrinsic.elements:
            return elements[next(n for n, each in enumerate(step.uses) if each is use)]
        return self.written_by(*([step.site] if step.call.writes_tile else use.writers))


def in_elements(shape: Shape, element: Element | None) -> str:
    """`16×32 bf16`, or nothing."""
    if element is None or shape.is_unknown:
        return ""
    colsb = shape.colsb.number
    if colsb is None:
        return f"{shape} {element.name}" if element.size == 1 else ""
    if colsb % element.size:
        return ""
    return f"{str(shape).rpartition('×')[0]}×{colsb // element.size} {element.name}"


def describe(shape: Shape, element: Element | None) -> str:
    """`16×64 bytes = 16×32 bf16`."""
    if shape.is_unknown:
        return UNKNOWN
    if view := in_elements(shape, element):
        return f"{shape} bytes = {view}"
    return f"{shape} bytes" + (f" of {element.name}" if element else "")
