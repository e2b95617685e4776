"""Tries inputs until the two runs differ."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import NamedTuple

from lanelens.ir.instructions import Call
from lanelens.ir.types import VOID, IntType, Type
from lanelens.lanes.graph.aa_metadata import NO_METADATA, AAMetadata, AAMetadataReader
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.lanes.proof.results import Given
from lanelens.lanes.witness.arithmetic import Mode
from lanelens.lanes.witness.calls import Called
from lanelens.lanes.witness.inputs import Hints, Inputs, Style, key_of
from lanelens.lanes.witness.machine import Program, Run
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.values import (
    NONDETERMINISTIC,
    InconclusiveError,
    Object,
    Pointer,
    UBError,
    Value,
    differs,
)
from lanelens.semantics import library
from lanelens.semantics.calls import Location
from lanelens.semantics.fast_math import fast_math, flushes_denormals
from lanelens.semantics.integers import Division, RightShift, Shl

_VALUES = ("edges", "mixed", "random", "small", "edges", "mixed", "distinct")
_STEPS_OF_A_TRIAL = 40


class Seen(NamedTuple):
    """What one side shows of a difference."""

    effect: Node | None
    """The store, return or call. None if this side has none there."""
    lane: Node | None = None
    value: Value | None = None


class Difference(NamedTuple):
    kind: str
    """`undefined`, `result`, `memory`, `argument` or `call`."""
    src: Seen
    tgt: Seen
    type: Type | None = None
    position: int = 0
    """Of the lane among the results or the arguments."""
    place: Pointer | None = None
    before: Node | None = None
    """The call that sees the memory, if it is not the caller."""
    what: str = ""


@dataclass(frozen=True, eq=False)
class Witness:
    inputs: Inputs
    src: Run
    tgt: Run
    difference: Difference


class Search:
    def __init__(self, src: LaneGraph, tgt: LaneGraph) -> None:
        self._hints = _hints(src, tgt)
        attached = {kind for each in src.fn.function.instructions for kind in each.metadata}
        relaxed = frozenset(["afn"] if "!fpmath" in attached else []).union(
            *(fast_math(each.flags)[1] for each in src.nodes if each.flags)
        )
        flushes = flushes_denormals(src.fn.attributes) or flushes_denormals(tgt.fn.attributes)
        untraced = _untraced(src, tgt)
        tags, claims = _tags(src), _tags(tgt)
        arguments = zip(src.fn.function.arguments, tgt.fn.function.arguments, strict=True)
        adds_noalias = any(
            "noalias" in b.attributes and "noalias" not in a.attributes for a, b in arguments
        )
        self._src = Program(src, Mode(True, relaxed, flushes), untraced, tags != {NO_METADATA})
        self._tgt = Program(
            tgt, Mode(False, relaxed, flushes), untraced, adds_noalias or not claims <= tags
        )
        self._is_whole = not src.fn.scope.is_fragment
        self._calls_may_write = self._is_whole and "!invariant.load" not in attached
        self._styles = self._each_style()

    def find(self, steps: int) -> Witness | None:
        """Goes on from the last call, for about that many steps."""
        while steps > 0:
            witness, spent = self._trial(next(self._styles), None)
            if witness:
                return witness
            steps -= spent + _STEPS_OF_A_TRIAL
        return None

    def confirm(self, given: Given) -> Witness | None:
        """Tries the values of a solver's model, with a few choices for the rest."""
        styles = (
            Style(kind, seed, is_roomy=True) for seed, kind in enumerate(["small", "distinct"] * 4)
        )
        return next(filter(None, (self._trial(each, given)[0] for each in styles)), None)

    def _each_style(self) -> Iterator[Style]:
        """Those that give the most readable witness come first."""
        yield Style("distinct", is_roomy=True)
        yield Style("distinct", 1)
        yield Style("small", 2)
        for seed in count(3):
            yield Style(
                "distinct" if seed == 5 else _VALUES[seed % len(_VALUES)],
                seed,
                is_roomy=seed % 8 == 7,
                aliases=seed % 5 in (0, 3) and seed > 3,
                has_poison=seed % 11 in (0, 6, 9),
                calls_write=self._calls_may_write and seed % 2 == 0,
            )

    def _trial(self, style: Style, given: Given | None) -> tuple[Witness | None, int]:
        inputs = Inputs(self._src.graph, style, self._hints, given)
        src, tgt = Run(self._src, inputs), Run(self._tgt, inputs)
        difference = None
        try:
            src.execute()
        except (UBError, InconclusiveError):
            return None, src.steps
        try:
            tgt.execute()
            difference = self._difference(src, tgt)
        except UBError as error:
            difference = Difference("undefined", Seen(None), Seen(error.node), what=error.what)
        except InconclusiveError:
            pass
        witness = Witness(inputs, src, tgt, difference) if difference else None
        return witness, src.steps + tgt.steps

    def _difference(self, src: Run, tgt: Run) -> Difference | None:
        callees = [[each.callee for each in run.calls] for run in (src, tgt)]
        if not self._is_whole and callees[0] != callees[1]:
            return None  # The attributes that are not shown may let the calls move or go.
        for ours, theirs in zip_longest(src.calls, tgt.calls):
            if difference := self._in_call(ours, theirs):
                return difference
        assert src.exit is not None and tgt.exit is not None
        found = _in_lanes("result", src.exit, src.results, tgt.exit, tgt.results)
        lasting = [each for each in _written(src.memory, tgt.memory) if not each.is_local]
        return found or _in_memory(src.memory, tgt.memory, [(each, each) for each in lasting])

    def _in_call(self, ours: Called | None, theirs: Called | None) -> Difference | None:
        if (
            not ours
            or not theirs
            or ours.callee != theirs.callee
            or len(ours.arguments) != len(theirs.arguments)
        ):
            return Difference(
                "call", Seen(ours.node if ours else None), Seen(theirs.node if theirs else None)
            )
        if found := _in_lanes("argument", ours.node, ours.arguments, theirs.node, theirs.arguments):
            return found
        has_tags = ours.node.instruction and ours.node.instruction.metadata.keys() - {"!dbg"}
        if self._is_whole and ours.memory and theirs.memory and not has_tags:
            seen = _seen_by(ours, theirs, _written(ours.memory, theirs.memory))
            found = _in_memory(ours.memory, theirs.memory, seen)
        return found._replace(before=theirs.node) if found else None


def _in_lanes(
    kind: str, a: Node, ours: list[Value], b: Node, theirs: list[Value]
) -> Difference | None:
    for at, (x, y, lane, twin) in enumerate(zip(ours, theirs, a.args, b.args, strict=True)):
        if lane.type == twin.type and differs(x, y, lane.type):
            return Difference(kind, Seen(a, lane, x), Seen(b, twin, y), lane.type, at)
    return None


def _seen_by(ours: Called, theirs: Called, written: list[Object]) -> list[tuple[Object, Object]]:
    """The objects that a callee can read, as each run has them."""
    reads = ours.node.detail.reads
    seen = [(each, each) for each in written if reads & Location.OTHER and not each.is_private]
    for a, b in (
        zip(ours.arguments, theirs.arguments, strict=True) if reads & Location.ARGMEM else ()
    ):
        if isinstance(a, Pointer) and isinstance(b, Pointer) and a.object and b.object:
            seen += [(a.object, b.object)] if a.offset == b.offset else []
    return seen


def _in_memory(
    ours: Memory, theirs: Memory, objects: list[tuple[Object, Object]]
) -> Difference | None:
    """One that a store of the vector function makes, if there is any."""
    missing = None
    for of, twin in objects:
        cells = [*theirs.written.get(twin, {}).values(), *ours.written.get(of, {}).values()]
        shapes = dict.fromkeys((each.start, each.size, each.type) for each in cells)
        for start, size, like in sorted(shapes, key=lambda each: each[:2]):
            a, b = _seen(ours, of, start, size, like), _seen(theirs, twin, start, size, like)
            if a.value is NONDETERMINISTIC and b.effect is None:
                continue  # LLVM drops a store of `undef`, even though the memory may hold poison.
            if a.value is not None and b.value is not None and differs(a.value, b.value, like):
                found = Difference("memory", a, b, like, place=Pointer(of, start))
                if b.effect:
                    return found
                missing = missing or found
    return missing


def _written(ours: Memory, theirs: Memory) -> list[Object]:
    return list(dict.fromkeys([*ours.written, *theirs.written]))


def _seen(memory: Memory, of: Object, start: int, size: int, like: Type) -> Seen:
    cells = memory.cells(of, start, size, like)
    store = next((each.store for each in cells if each.store), None)
    return Seen(store, store.args[1] if store else None, memory.value(cells, start, like))


def _tags(graph: LaneGraph) -> set[AAMetadata]:
    reader = AAMetadataReader(graph.fn.scope)
    return {
        reader.of(each.instruction) for each in graph.nodes if each.op in (Kind.LOAD, Kind.STORE)
    }


def _untraced(src: LaneGraph, tgt: LaneGraph) -> frozenset[str]:
    """The callees for which a made-up behaviour could be one that they cannot have."""
    ours, theirs = (
        {
            call.callee_name: node
            for node in graph.nodes
            if node.op is Kind.CALL
            and isinstance(call := node.instruction, Call)
            and call.callee_name
        }
        for graph in (src, tgt)
    )
    is_replaced, untraced = bool(theirs.keys() - ours.keys()), set()
    for name, node in (ours | theirs).items():
        effects = node.detail
        has_body = src.fn.scope.has_body(name) or tgt.fn.scope.has_body(name)
        if name in ours and name in theirs:
            is_open = has_body and not effects.writes
        else:
            is_extra = node.type is VOID and ours.keys() <= theirs.keys()
            is_open = has_body or not effects.writes
            is_open |= is_replaced and not is_extra
        if is_open or name in library.FUNCTIONS:
            untraced.add(name)
    return frozenset(untraced)


def _hints(src: LaneGraph, tgt: LaneGraph) -> Hints:
    pending: list[Node] = []
    for node in src.nodes:
        if node.op in (Kind.BR, Kind.SWITCH, Kind.ALLOCA, Kind.ASSUME):
            pending += node.args
        elif node.op is Kind.GETELEMENTPTR or isinstance(node.op, Shl | RightShift | Division):
            pending += node.args[1:]
        elif node.op in (Kind.EXTRACT, Kind.INSERT, Kind.LOAD, Kind.STORE):
            pending.append(node.args[0])
    steering = set(pending)
    while pending:
        node = pending.pop()
        fresh = [each for each in node.args if each not in steering and node.op is not Kind.LOAD]
        steering.update(fresh)
        pending += fresh
    leaves = [*src.leaves, *tgt.leaves]
    constants = {
        each.detail
        for each in leaves
        if each.op is Kind.CONSTANT and isinstance(each.type, IntType)
    }
    sizes = {each.detail.size for each in src.nodes if each.op in (Kind.LOAD, Kind.STORE)}
    offsets: dict[Hashable, list[int]] = {}
    for node in src.nodes:
        if (
            node.op in (Kind.LOAD, Kind.STORE)
            and node.address
            and node.address.base.op in (Kind.ARGUMENT, Kind.GLOBAL)
        ):
            offsets.setdefault(key_of(node.address.base), []).append(node.address.offset)
    return Hints(frozenset(steering), sorted(constants), sorted(sizes) or (1,), offsets)
