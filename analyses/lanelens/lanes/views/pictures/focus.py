"""Reads a `focus` argument, and cuts a graph down to its slice."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from lanelens.core.analysis import RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.names import canonical, nearest
from lanelens.ir.values import Argument, Value
from lanelens.lanes.views.wires import Port, Wires

Item = TypeVar("Item", bound=Hashable)

_FOCUS = re.compile(r"(.*?)(?:\[([0-9]{1,9})\])?", re.DOTALL)
_NAMELESS = re.compile(r"#([0-9]{1,9})")


def focus_of(value: Value, lane: int | None = None) -> str:
    """An instruction without a result, such as a store, goes by its number: `#7`."""
    name = getattr(value, "name", "") or f"#{getattr(value, 'index', 0)}"
    return name if lane is None else f"{name}[{lane}]"


def focused(fn: FunctionFacts, focus: str) -> list[Port]:
    """The lanes that `%v`, `v`, `%v[2]` or `#7` selects."""
    function, parts = fn.function, _FOCUS.fullmatch(focus.strip())
    assert parts is not None
    value: Value | None
    if (number := _NAMELESS.fullmatch(parts[1])) and int(number[1]) < len(function.instructions):
        name, value = parts[1], function.instructions[int(number[1])]
    else:
        name = canonical(f"%{parts[1].removeprefix('%')}")
        value = function.locals.get(name)
    if not isinstance(value, Instruction | Argument):
        values = [key for key, each in function.locals.items() if not isinstance(each, Block)]
        near = nearest(name, values)
        hint = f"did you mean {near}?" if near else "give one such as %v, or a lane such as %v[2]"
        raise RequestError(f"{function.name} has no value {name}; {hint}")
    slots = fn.derive(Wires).slots(value)
    if parts[2] is None:
        return [Port(value, lane) for lane in slots or [0]]
    if int(parts[2]) not in slots:
        last = max(slots, default=0)
        raise RequestError(f"{name} has no lane {parts[2]}; its last lane is {last}")
    return [Port(value, int(parts[2]))]


def slice_of(
    edges: Iterable[tuple[Item, Item]], roots: Sequence[Item], depth: int | None
) -> dict[Item, int]:
    """What leads to `roots` and what they lead to, each with its distance, nearest first."""
    import networkx as nx  # noqa: PLC0415 - the import takes longer than most checks.

    forward: nx.DiGraph[Item] = nx.DiGraph()
    forward.add_nodes_from(roots)
    forward.add_edges_from(edges)
    distance: dict[Item, int] = {}
    for direction in (forward, forward.reverse(copy=False)):
        for steps, layer in enumerate(nx.bfs_layers(direction, list(roots)) if roots else ()):
            if depth is not None and steps > depth:
                break
            distance |= {item: min(steps, distance.get(item, steps)) for item in layer}
    return dict(sorted(distance.items(), key=lambda each: each[1]))
