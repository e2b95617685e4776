"""What the text of a pair says about the inputs that are likely to be defined, and telling."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.ir.cycles import Cycle
from lanelens.ir.types import FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.nodes import ACCESSES, Kind, LaneGraph, Node
from lanelens.semantics.calls import Location, memory_of
from lanelens.semantics.float_intrinsics import FloatExtreme
from lanelens.semantics.floats import FCmp
from lanelens.semantics.folding import fold
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Add, And, Division, ICmp, RightShift, Shl, Sub
from lanelens.semantics.operations import Operation, signed

MAX_ROUNDS = 1 << 17

_SOURCES = (Kind.ARGUMENT, Kind.LOAD, Kind.CALL, Kind.RESULT)
_MAX_WIDTH = 1024


class Loop(NamedTuple):
    """One of `src`."""

    size: int
    """Its nodes, without those of the loops inside."""
    rounds: int | None
    """A bound, if constants alone decide it."""
    inner: Sequence["Loop"]


@dataclass(eq=False)
class Hints:
    steering: frozenset[Node] = frozenset()
    """The inputs that decide addresses, shift amounts and divisors; without loops, branches too."""
    positive: frozenset[Node] = frozenset()
    """Those of them that are divisors or shift amounts in every round of a loop."""
    constants: Sequence[int] = ()
    compared: Mapping[Type, Sequence[int]] = field(default_factory=dict)
    """The constants that values are compared with. Those that `tgt` alone has come oftener."""
    sizes: Sequence[int] = (4,)
    offsets: Mapping[Hashable, Sequence[int]] = field(default_factory=dict)
    """Those that are accessed behind each argument and global."""
    has_floats: bool = False
    pointer_bits: int = 64
    """Of the narrowest pointer."""
    memory: tuple[Location, Location] = (Location.ANY, Location.ANY)
    """What `src` may read, and write."""
    redefined: frozenset[str] = frozenset()
    """The globals that the two modules define differently."""
    loops: Sequence[Loop] = ()
    counts: Sequence[Node] = ()
    """The inputs that decide how many rounds a loop has."""
    settings: Sequence[Node] = ()
    """The other inputs that are the same in every round, and decide addresses or branches."""
    bounds: Sequence[int] = ()
    """The constants that decide how many rounds a loop of `src` has."""
    widths: Sequence[int] = ()
    """How much each loop of `tgt` may take in a round, the widest first."""
    thresholds: Sequence[int] = ()
    """The constants that `tgt` compares a count or a counter with."""
    distant: Sequence[int] = ()
    """Trip counts past the usual ones, at which `tgt` alone changes its ways."""


def key_of(node: Node) -> Hashable:
    """Names an argument's lane or a global alike in both functions."""
    return (node.detail.index, node.lane) if node.op is Kind.ARGUMENT else node.detail


def hints_of(src: LaneGraph, tgt: LaneGraph) -> Hints:
    hints = Hints(memory=memory_of(src.fn.attributes))
    accesses = [each for each in src.nodes if each.op in ACCESSES]
    hints.sizes = sorted({each.detail.size for each in accesses}) or (1,)
    offsets: dict[Hashable, list[int]] = {}
    for node in accesses:
        if node.address and node.address.base.op in (Kind.ARGUMENT, Kind.GLOBAL):
            offsets.setdefault(key_of(node.address.base), []).append(node.address.offset)
    hints.offsets = offsets
    leaves = [each for each in (*src.leaves, *tgt.leaves) if each.op is Kind.CONSTANT]
    hints.constants = sorted({each.detail for each in leaves if isinstance(each.type, IntType)})
    spaces = {n.type.address_space for n in src.nodes if isinstance(n.type, PointerType)}
    hints.pointer_bits = min(map(src.layout.pointer_bits, spaces), default=64)
    hints.has_floats = any(isinstance(each.type, FloatType) for each in src.nodes)
    ours, theirs = _compared(src), _compared(tgt)
    compared: dict[Type, list[int]] = {}
    for of, bits in [*ours, *[each for each in theirs if each not in ours] * 2]:
        compared.setdefault(of, []).append(bits)
    hints.compared = compared
    addresses, amounts, branches = _deciding(src)
    if src.fn.function.cycles.top_level:
        _add_loops(hints, src, addresses + amounts, branches)
        hints.steering = frozenset(slice_of(addresses + amounts))
        hints.positive = frozenset(n for n in slice_of(amounts) if _cycle_of(src, n))
        _add_counts(hints, src, tgt)
    else:
        hints.steering = frozenset(slice_of(addresses + amounts + branches))
    return hints


def _compared(graph: LaneGraph) -> dict[tuple[Type, int], None]:
    return {
        (each.type, each.detail): None
        for node in graph.nodes
        if node.op is Kind.SWITCH or isinstance(node.op, ICmp | FCmp | Extreme | FloatExtreme)
        for each in node.args
        if each.op is Kind.CONSTANT and isinstance(each.type, IntType | FloatType)
    }


def _deciding(graph: LaneGraph) -> tuple[list[Node], list[Node], list[Node]]:
    """The operands that decide addresses; divisors and shift amounts; conditions."""
    addresses: list[Node] = []
    amounts: list[Node] = []
    branches: list[Node] = []
    for node in graph.nodes:
        if node.op in (Kind.BR, Kind.SWITCH, Kind.ASSUME):
            branches += node.args[:1]
        elif node.op is Kind.GETELEMENTPTR:
            addresses += node.args[1:]
        elif node.op in (Kind.EXTRACT, Kind.INSERT, Kind.LOAD, Kind.STORE, Kind.ALLOCA):
            addresses += node.args[:1]
        elif isinstance(node.op, Shl | RightShift | Division):
            amounts += node.args[1:]
    return addresses, amounts, branches


def slice_of(roots: Iterable[Node]) -> dict[Node, None]:
    """All that they are computed from, up to loads and calls."""
    found = dict.fromkeys(roots)
    pending = list(found)
    while pending:
        node = pending.pop()
        if node.op not in _SOURCES:
            fresh = [each for each in node.args if each not in found]
            found.update(dict.fromkeys(fresh))
            pending += fresh
    return found


def _cycle_of(graph: LaneGraph, node: Node) -> Cycle | None:
    return graph.fn.function.cycles.innermost(node.instruction.block) if node.instruction else None


def _is_invariant(graph: LaneGraph, node: Node) -> bool:
    """Whether an input is one value, and no new one in each round."""
    if _cycle_of(graph, node) is None:
        return True
    return node.op is Kind.LOAD and not any(_cycle_of(graph, n) for n in _phis(node.args[:1]))


def _phis(roots: Iterable[Node]) -> Iterator[Node]:
    return (each for each in slice_of(roots) if each.op is Kind.PHI)


def exit_tests(graph: LaneGraph, cycle: Cycle) -> list[Node]:
    function = graph.fn.function
    return [
        condition
        for block in cycle.own_blocks
        if not all(function.cycles.contains(cycle, e) for e in function.cfg.successors[block])
        for condition in graph.blocks[block][-1].args[:1]
    ]


def _number(node: Node) -> int | None:
    if node.op is Kind.CONSTANT and isinstance(node.type, IntType):
        return signed(node.detail, node.type.bits) if node.type.bits > 16 else int(node.detail)
    return None


def _add_loops(hints: Hints, src: LaneGraph, addresses: list[Node], branches: list[Node]) -> None:
    counts: dict[Node, None] = {}
    bounds: set[int] = set()
    loops: dict[Cycle, Loop] = {}
    for cycle in reversed(list(src.fn.function.cycles)):
        rounds, tests = None, exit_tests(src, cycle)
        for test in tests:
            deciding = slice_of([test])
            sources = [each for each in deciding if each.op in _SOURCES]
            masks = {each.args[1] for each in deciding if isinstance(each.op, And)}
            numbers = [n for e in deciding if e not in masks and (n := _number(e)) is not None]
            numbers += [
                n.address.offset
                for n in deciding
                if n.op is Kind.GETELEMENTPTR and n.address is not None
            ]
            bounds.update(numbers)
            if not any(_cycle_of(src, n) for n in deciding if n.op in (Kind.PHI, *_SOURCES)):
                rounds = rounds if len(tests) > 1 else 1  # It leaves at once, or never.
                continue
            if all(_is_invariant(src, each) for each in sources):
                counts.update(dict.fromkeys(sources))
            if all(isinstance(each.type, PointerType) for each in sources) and not sources[1:]:
                rounds = max(numbers, default=0) - min([0, *numbers]) + 1
        size = sum(len(src.blocks[block]) for block in cycle.own_blocks)
        loops[cycle] = Loop(size, rounds, [loops[each] for each in cycle.children])
    hints.loops = [loops[each] for each in src.fn.function.cycles.top_level]
    hints.counts, hints.bounds = sorted(counts, key=lambda each: each.number), sorted(bounds)
    guards = [test for test in branches if not any(_cycle_of(src, n) for n in slice_of([test]))]
    hints.settings = [
        each
        for each in slice_of(addresses + guards)
        if each.op in _SOURCES
        and isinstance(each.type, IntType)
        and each not in counts
        and _is_invariant(src, each)
    ]


def _folded(graph: LaneGraph) -> dict[Node, int]:
    """The integers that are constant, as a multiple of `vscale` is."""
    known = {n: n.detail for n in graph.leaves if _number(n) is not None}
    for node in graph.nodes:
        op = node.op
        if isinstance(op, Operation) and node.lane is None and all(e in known for e in node.args):
            value = fold(op, node.flags, *(known[each] for each in node.args[: op.arity]))
            if value is not None and isinstance(node.type, IntType):
                known[node] = value
    return known


def steps_of(graph: LaneGraph) -> dict[Cycle, int]:
    """How much each innermost loop takes in a round, as far as its counters and lanes tell."""
    known, steps = _folded(graph), {}
    for cycle in graph.fn.function.cycles:
        nodes = [node for block in cycle.own_blocks for node in graph.blocks[block]]
        found = [1, *(n.lane + 1 for n in nodes if n.lane and n.op in (Kind.PHI, *ACCESSES))]
        found += [each.detail for each in nodes if each.op is Kind.VECTOR_LENGTH]
        for node in slice_of(exit_tests(graph, cycle)):
            if isinstance(node.op, Add | Sub) and node.args[1] in known and node in set(nodes):
                found.append(abs(signed(known[node.args[1]], node.op.bits)))
        if not cycle.children:
            steps[cycle] = max(each for each in found if each <= _MAX_WIDTH)
    return steps


def _add_counts(hints: Hints, src: LaneGraph, tgt: LaneGraph) -> None:
    hints.widths = sorted(set(steps_of(tgt).values()), reverse=True) or [1]
    known, own = _folded(tgt), {_number(each) for each in src.leaves}
    thresholds, distant, width = set(), set(), hints.widths[0]
    is_variable = any(each.rounds is None for each in hints.loops) or hints.counts
    for node in tgt.nodes:
        if isinstance(node.op, ICmp) and not node.lane:
            for value, other in (node.args, node.args[::-1]):
                if not 1 < known.get(value, 0) <= MAX_ROUNDS:
                    continue
                if known[value] <= _MAX_WIDTH:
                    thresholds.add(known[value])
                elif known[value] not in own and not any(
                    each.op is Kind.LOAD and _cycle_of(tgt, each) for each in slice_of([other])
                ):
                    distant.add(known[value] + 2 * width + 1)
    narrow = _phi_types(tgt) - _phi_types(src)
    if any(1 < each.bits <= 16 for each in narrow):  # A lane or a counter may overflow.
        distant.add(260 * width + 1)
    hints.thresholds = sorted(thresholds)
    hints.distant = sorted(distant) if is_variable else ()


def _phi_types(graph: LaneGraph) -> set[IntType]:
    return {n.type for n in graph.nodes if n.op is Kind.PHI and isinstance(n.type, IntType)}
