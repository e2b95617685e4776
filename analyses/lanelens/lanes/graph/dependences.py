"""The memory edges of a lane graph, exact to the byte."""

from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import groupby
from typing import NamedTuple

from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.types import IntType, PointerType
from lanelens.lanes.graph.aa_metadata import AAMetadataReader
from lanelens.lanes.graph.alias import (
    Escapes,
    Objects,
    UnderlyingObject,
    UnderlyingObjects,
    is_hidden,
    may_share_object,
)
from lanelens.lanes.graph.nodes import WHOLE, Kind, LaneGraph, Node
from lanelens.semantics.calls import Location
from lanelens.semantics.integers import Add, Or, SExt
from lanelens.semantics.operations import signed

_WINDOW = 512
"""How many earlier accesses are looked at, so that the work stays linear."""

_MAY_WRITE = frozenset([Kind.STORE, *WHOLE])

_Family = tuple[Node, frozenset[tuple[Node, int]]]


class MemoryEdge(NamedTuple):
    earlier: Node
    later: Node
    """Each is a `load`, a `store`, or a `call` or `opaque` node that may touch memory."""
    is_certain: bool
    """They overlap on every run, rather than on some."""
    forwards: bool = False
    """`later` is a load that reads exactly the value that the store `earlier` wrote."""


def memory_edges(graph: LaneGraph) -> list[MemoryEdge]:
    """Within each block, and along blocks that have a single predecessor."""
    finder, predecessors = _Finder(graph), graph.fn.function.cfg.predecessors
    edges: list[MemoryEdge] = []
    ends: dict[Block, list[Node]] = {}
    for block, nodes in graph.blocks.items():
        before = predecessors[block]
        history: list[Node] = ends.get(before[0], [])[-_WINDOW:] if len(before) == 1 else []
        accesses = (node for node in nodes if _writes(node) or _reads(node))
        for _, group in groupby(accesses, finder.kinship):
            lanes = list(group)
            near = finder.may_reach(lanes, history[-_WINDOW:])
            for node in lanes:
                edges += finder.edges_to(node, near[-_WINDOW:])
                near += [node] if _writes(node) else []
            history += lanes
        ends[block] = history
    return edges


class Writers:
    """The edges into a single load, for a reader who cannot wait for all of `memory_edges`."""

    def __init__(self, graph: LaneGraph) -> None:
        self._graph = graph
        self._finder = _Finder(graph)
        self._by_block: dict[Block, list[Node]] = {}
        self._histories: dict[object, list[Node]] = {}

    def reaching(self, load: Node) -> Iterator[MemoryEdge]:
        """From the latest write back."""
        assert load.instruction is not None
        key = self._finder.kinship(load)
        if key not in self._histories:
            made = self._graph.made[load.instruction]
            lanes = [each for each in made if each.address and self._finder.kinship(each) == key]
            self._histories[key] = self._finder.may_reach(lanes, self._before(load))
        return self._finder.edges_to(load, self._histories[key])

    def _before(self, load: Node) -> list[Node]:
        assert load.instruction is not None
        block, predecessors = load.instruction.block, self._graph.fn.function.cfg.predecessors
        writers = self._writers(block)
        end = bisect_left(writers, load.number, key=lambda each: each.number)
        history, seen = writers[max(0, end - _WINDOW) : end], {block}
        while len(history) < _WINDOW > len(seen) and len(predecessors[block]) == 1:
            [block] = predecessors[block]
            if block in seen:
                break
            seen.add(block)
            history = self._writers(block)[-_WINDOW:] + history
        return history

    def distance(self, start: Node, end: Node) -> int:
        """In bytes, between two accesses that a certain edge joins."""
        return self._finder.start_of(end) - self._finder.start_of(start)

    def _writers(self, block: Block) -> list[Node]:
        if block not in self._by_block:
            nodes = self._graph.blocks[block]
            self._by_block[block] = [n for n in nodes if n.op in _MAY_WRITE and _writes(n)]
        return self._by_block[block]


def _writes(node: Node) -> bool:
    return node.op is Kind.STORE or (node.op in WHOLE and bool(node.detail.writes))


def _reads(node: Node) -> bool:
    return node.op is Kind.LOAD or (node.op in WHOLE and bool(node.detail.reads))


class _Finder:
    def __init__(self, graph: LaneGraph) -> None:
        self._objects = Objects(graph)
        self._tags = AAMetadataReader(graph.fn.scope)
        self._layout = graph.layout
        self._places: dict[Node, tuple[_Family, int, int]] = {}

    def edges_to(self, node: Node, history: list[Node]) -> Iterator[MemoryEdge]:
        is_first, is_writer = True, _writes(node)
        for earlier in reversed(history):
            if not is_writer and not _writes(earlier):
                continue
            if node.address and earlier.address:
                family, start, end = self._place(node)
                other, low, high = self._place(earlier)
                if family == other:
                    if low < end and start < high:
                        is_sure = not (node.mask or earlier.mask)
                        is_same = (low, high) == (start, end) and not is_writer
                        is_same = is_same and earlier.args[1].type == node.type
                        yield MemoryEdge(earlier, node, is_sure, is_first and is_sure and is_same)
                        if _writes(earlier) and is_sure and low <= start and end <= high:
                            return
                        is_first = False
                    continue
            if self._may_alias(earlier, node):
                yield MemoryEdge(earlier, node, is_certain=False)
                is_first = False

    def kinship(self, node: Node) -> tuple[Instruction | None, _Family | None]:
        """Equal for the lanes of one instruction that lie at fixed distances from each other."""
        return node.instruction, self._place(node)[0] if node.address else None

    def may_reach(self, lanes: list[Node], history: list[Node]) -> list[Node]:
        """Sifts the history once for all lanes of one kinship."""
        first, places = lanes[0], [self._place(each) for each in lanes if each.address]
        start = min((low for _, low, _ in places), default=0)
        end = max((high for _, _, high in places), default=0)
        base, is_writer = first.address and first.address.base, _writes(first)
        kept: list[Node] = []
        asked, answer = None, False
        for each in history:
            if not is_writer and not _writes(each):
                continue
            other = each.address and each.address.base
            if base and other is base and (place := self._place(each))[0] == places[0][0]:
                is_near = place[1] < end and start < place[2]
            else:
                if asked != (each.instruction, other):
                    asked, answer = (each.instruction, other), self._may_alias(each, first)
                is_near = answer
            if is_near:
                kept.append(each)
        return kept

    def start_of(self, access: Node) -> int:
        return self._place(access)[1]

    def _place(self, node: Node) -> tuple[_Family, int, int]:
        """The bytes of an access. `a[i + 1]` joins the family of `a[i]`."""
        if node not in self._places:
            assert node.address is not None
            base, indices, offset = node.address
            scales: dict[Node, int] = {}
            for written, scale in indices:
                index, constant = self._peeled(written)
                scales[index] = scales.get(index, 0) + scale
                offset += constant * scale
            family = base, frozenset(scales.items())
            self._places[node] = family, offset, offset + node.detail.size
        return self._places[node]

    def _peeled(self, index: Node) -> tuple[Node, int]:
        total = 0
        for _ in range(8):
            if isinstance(index.op, SExt):
                index = index.args[0]
            if not isinstance(index.op, Add | Or) or not isinstance(index.type, IntType):
                break
            wraps_alike = isinstance(index.op, Add) and index.type.bits == self._layout.index_bits()
            if index.args[1].op is not Kind.CONSTANT or not (
                wraps_alike or index.flags & {"nsw", "disjoint"}
            ):
                break
            total += signed(index.args[1].detail, index.type.bits)
            index = index.args[0]
        return index, total

    def _may_alias(self, a: Node, b: Node) -> bool:
        if not a.address and not b.address:
            return True
        objects = self._objects
        if a.address and b.address:
            if self._tags.of(a.instruction).excludes(self._tags.of(b.instruction)):
                return False
            first, second = objects.of(a.address.base), objects.of(b.address.base)
            return may_share_object(first, second, Escapes(objects))
        access, call = (a, b) if a.address else (b, a)
        touched = call.detail.writes | (call.detail.reads if _writes(access) else Location.NONE)
        return reaches(objects, call, touched, objects.of(access.args[0]), Escapes(objects))


def reaches(
    objects: Objects,
    call: Node,
    locations: Location,
    targets: UnderlyingObjects,
    escaped: Container[UnderlyingObject],
) -> bool:
    """Whether a call that touches these kinds of location may touch one of `targets`."""
    if Location.OTHER in locations and not all(is_hidden(each, escaped) for each in targets):
        return True
    return Location.ARGMEM in locations and any(
        may_share_object(objects.of(each), targets, escaped)
        for each in call.args
        if isinstance(each.type.scalar, PointerType)
    )
