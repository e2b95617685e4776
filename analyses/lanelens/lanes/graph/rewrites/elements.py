"""Splits loads and stores into the elements that the other side works on.

`__m128i` is `<2 x i64>` whatever it holds. In memory that is the same as any other vector of its
size, poison included, so the rounds of a loop can be told apart in it.
"""

import copy
from collections.abc import Iterator

from lanelens.ir.instructions import Instruction, MemoryAccess
from lanelens.ir.types import FloatType, IntType, Type, VectorType
from lanelens.lanes.graph.alias import ObjectKind, Objects, UnderlyingObject
from lanelens.lanes.graph.nodes import ACCESSES, Kind, LaneGraph, Node
from lanelens.lanes.graph.rewrites.draft import Draft, use

_NAMED = (ObjectKind.ARGUMENT, ObjectKind.NOALIAS, ObjectKind.GLOBAL)
_MAX_LANES = 256

Element = IntType | FloatType


def finest(src: LaneGraph, tgt: LaneGraph) -> dict[UnderlyingObject, Element]:
    """The narrowest element of each object that the two sides' loops take apart differently."""
    if not tgt.fn.function.cycles.top_level:
        return {}
    sides: list[dict[UnderlyingObject, dict[int, Element]]] = [{}, {}]
    for side, graph in zip(sides, (src, tgt), strict=True):
        for _, target, of in _accesses(graph, src):
            side.setdefault(target, {}).setdefault(of.bits, of)
    old, new = sides
    return {
        target: both[min(both)]
        for target in old
        if target in new and old[target].keys() != new[target].keys()
        for both in [new[target] | old[target]]
    }


def split(draft: Draft, header: LaneGraph, elements: dict[UnderlyingObject, Element]) -> None:
    chosen = {
        node.instruction: element
        for node, target, of in _accesses(draft.graph, header)
        if (element := elements.get(target)) and of.bits > element.bits
        if not of.bits % element.bits and not node.promises and not node.claims
    }
    for access, element in chosen.items():
        if isinstance(access, MemoryAccess) and access.align:
            _split(draft, access, element)


def _accesses(
    graph: LaneGraph, header: LaneGraph
) -> Iterator[tuple[Node, UnderlyingObject, Element]]:
    objects = Objects(graph, header)
    for node in graph.nodes:
        if node.op in ACCESSES:
            of = node.args[1].type if node.op is Kind.STORE else node.type
            target, *others = objects.of(node.args[0]) or [None]
            if target and target.kind in _NAMED and not others and _is_whole_bytes(of):
                assert isinstance(of, Element)
                yield node, target, of


def _is_whole_bytes(of: Type) -> bool:
    return isinstance(of, Element) and of.bits in (8, 16, 32, 64, 128)


def _split(draft: Draft, access: MemoryAccess, element: Element) -> None:
    whole = access.operands[0].type if access.opcode == "store" else access.type
    if not _is_whole_bytes(whole.scalar) or (isinstance(whole, VectorType) and whole.scalable):
        return
    count = (draft.original.layout.size_in_bits(whole) or 0) // element.bits
    if count > _MAX_LANES:
        return
    of, made = VectorType(count, element), copy.copy(access)
    draft.open(access)
    if access.opcode == "store":
        value = draft.add(Instruction("bitcast", of, access.operands[:1]))
        made.operands = [use(value), access.pointer]
        draft.add(made)
        draft.close()
    else:
        made.type = of
        draft.close(draft.add(Instruction("bitcast", whole, [use(draft.add(made))])))
