"""A function with its helpers inlined: nodes in segments, in the order that threads run them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from lanelens.convergence.threads.meanings import Id, Sync
from lanelens.convergence.uniformity.targets import is_entry_point
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.ir.cfg import ControlFlow, depth_first, dominator_tree
from lanelens.ir.cycles import Cycle, CycleInfo
from lanelens.ir.instructions import Block, Call, Instruction
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import LABEL, Type
from lanelens.ir.values import Operand
from lanelens.semantics.calls import call_model

_RESERVED = ("@llvm.", "@__")


class Op(Enum):
    """What a node does. Each line says what its `detail` is."""

    CONSTANT = auto()
    """Its value."""
    ARGUMENT = auto()
    """The `Argument`. Pointers are constants instead."""
    QUERY = auto()
    """The `Id`. Its operand is the axis."""
    LANES_BELOW = auto()
    """The first lane that the mask stands for."""
    COMPUTE = auto()
    """The function of one element."""
    COPY = auto()
    SELECT = auto()
    PHI = auto()
    """The segment that each operand comes from."""
    ADDRESS = auto()
    """A constant offset, and the stride and width of each index."""
    EXTRACT = auto()
    INSERT = auto()
    """For both, the indices; without any, the last operand is the index."""
    SHUFFLE = auto()
    LOAD = auto()
    STORE = auto()
    ATOMIC = auto()
    """The function of the old value and the other operands."""
    COPY_BYTES = auto()
    FILL_BYTES = auto()
    SYNC = auto()
    """The `Site`."""
    TOKEN = auto()
    """The `Role`."""
    ASSUME = auto()
    OPAQUE = auto()
    """Whether it may write through its operands."""
    BRANCH = auto()
    """For each constant, the index of its successor. Any other value takes the first."""


@dataclass(eq=False, slots=True)
class Frame:
    fn: FunctionFacts
    call: Instruction | None = None
    caller: "Frame | None" = None


@dataclass(eq=False, slots=True)
class Node:
    op: Op
    type: Type
    operands: list["Node"]
    detail: Any = None
    instruction: Instruction | None = None
    segment: "Segment | None" = None
    """None for constants and arguments."""
    text: str = ""
    """Of a constant that is written out."""

    def note(self, message: str = "") -> Note:
        assert self.segment
        assert self.instruction
        return self.segment.frame.fn.note(self.instruction.span, message)

    def calls(self) -> list[tuple[Frame, Instruction]]:
        """The calls that lead here, outermost first, and then its own instruction."""
        assert self.segment
        assert self.instruction
        chain = [(frame := self.segment.frame, self.instruction)]
        while frame.caller and frame.call:
            chain.append((frame.caller, frame.call))
            frame = frame.caller
        return chain[::-1]


@dataclass(frozen=True, slots=True)
class Site:
    """A convergent call."""

    sync: Sync
    callee: str
    roles: Mapping[str, Node]
    """As in `Reading`, and `token`."""


class Space(Enum):
    PRIVATE = auto()
    SHARED = auto()
    GLOBAL = auto()


OBJECT_BITS = 40
"""An address is an object's number and this many bits, in the middle of which the object starts."""


@dataclass(eq=False, slots=True)
class Object:
    number: int
    name: str
    space: Space
    type: Type | None = None
    initializer: Operand | None = None
    """Only of a constant."""
    layout: Mapping[int, tuple[Id, int, int]] | None = None
    """For what the runtime fills in: the id, its axis and its size at each offset."""

    @property
    def address(self) -> int:
        return (2 * self.number + 3) << (OBJECT_BITS - 1)


@dataclass(eq=False, slots=True)
class Loop:
    header: "Segment"
    parent: "Loop | None"
    is_reducible: bool
    end: int = 0
    """The rank at which threads wait to go round again. Its segments lie just before."""
    latches: int = 0

    def contains(self, segment: "Segment") -> bool:
        return self.header.rank <= segment.rank < self.end


@dataclass(eq=False, slots=True)
class Segment:
    """A block, or its part before or after an inlined call."""

    frame: Frame
    block: Block
    nodes: list[Node] = field(default_factory=list)
    branch: Node | None = None
    successors: list["Segment"] = field(default_factory=list)
    is_exit: bool = False
    rank: int = -1
    loop: Loop | None = None
    join: "Segment | None" = None
    """Its immediate post-dominator. None is the end of the kernel."""
    is_doomed: bool = False
    """Every way on ends in `unreachable`, as after a failed assertion."""

    def loops(self) -> Iterator[Loop]:
        loop = self.loop
        while loop:
            yield loop
            loop = loop.parent


@dataclass(eq=False)
class Kernel:
    fn: FunctionFacts
    layout: DataLayout
    segments: list[Segment]
    """The reachable ones, by rank."""
    objects: Sequence[Object]
    """By number. The first stands for all that pointers in global memory lead to."""
    arguments: Sequence[Node]
    endless_latches: list[Segment] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rank()
        self._find_joins()
        self.nodes = [node for segment in self.segments for node in segment.nodes]
        self.syncs = [node for node in self.nodes if node.op is Op.SYNC]

    @cached_property
    def is_entry_point(self) -> bool:
        return is_entry_point(self.fn)

    @cached_property
    def takes_any_arguments(self) -> bool:
        """False for a helper that may be left over from callers that it was inlined into."""
        return self.is_entry_point or "noinline" in self.fn.attributes

    def is_arbitrary(self, node: Node) -> bool:
        """Whether an opaque node calls a function that the module only declares, and LLVM does
        not know, so that a pass must be right whatever it returns."""
        call, scope = node.instruction, self.fn.scope
        name = call.callee_name if isinstance(call, Call) else None
        signature = scope.signature(name) if name and not name.startswith(_RESERVED) else None
        if not isinstance(call, Call) or signature is None or signature.is_definition:
            return False
        promises = (signature.result_attributes, call.result_attributes)
        is_bound = (
            call_model(self.fn, call).is_library
            or any("range" in each for each in promises)
            or "!range" in call.metadata
        )
        return not is_bound and not any("returned" in a.attributes for a in signature.arguments)

    def object_at(self, address: object) -> Object | None:
        number = address >> OBJECT_BITS if isinstance(address, int) else 0
        return self.objects[number - 1] if 0 < number <= len(self.objects) else None

    def _rank(self) -> None:
        """A topological order in which each loop is one run, so that threads meet when they can."""
        blocks = {each: Block(LABEL, "", n, 0, None) for n, each in enumerate(self.segments)}
        edges = {block: [blocks[to] for to in each.successors] for each, block in blocks.items()}
        cycles = CycleInfo(ControlFlow.of_edges(edges))
        members: dict[Cycle | None, list[Segment | Cycle]] = {None: []}
        for block in cycles.search_order:
            cycle = cycles.innermost(block)
            if cycle and cycle.header is block:
                members[cycle] = []
                members[cycle.parent].append(cycle)
            members[cycle].append(self.segments[block.index])
        order: list[Segment] = []
        pending: list[Segment | Cycle | Loop] = [*reversed(members[None])]
        loop, rank = None, 0
        while pending:
            item, rank = pending.pop(), rank + 1
            if isinstance(item, Segment):
                item.rank, item.loop = rank, loop
                order.append(item)
            elif isinstance(item, Cycle):
                loop = Loop(self.segments[item.header.index], loop, item.is_reducible)
                pending += [loop, *reversed(members[item])]
            else:
                item.end, loop = rank, item.parent
        self.segments = order
        for segment in order:
            for target in set(segment.successors):
                if target.rank <= segment.rank and target.loop:
                    target.loop.latches += 1

    def _find_joins(self) -> None:
        """In a loop that never ends, each iteration counts as a whole run."""
        sources: dict[Segment | None, list[Segment | None]] = {each: [] for each in self.segments}
        sources[None] = [each for each in self.segments if each.is_exit]
        for segment in self.segments:
            for target in segment.successors:
                sources[target].append(segment)
        can_end = depth_first([None], sources.__getitem__)
        for header in self.segments:
            loop = header.loop
            if loop and loop.header is header and not loop.parent and header not in can_end:
                latches = [each for each in sources[header] if each and loop.contains(each)]
                sources[header] = [s for s in sources[header] if s and not loop.contains(s)]
                sources[None] += latches
                self.endless_latches += latches
        joins = dominator_tree(None, sources.__getitem__)
        for segment in self.segments:
            segment.join, segment.is_doomed = joins.get(segment), segment not in joins
