"""The functions that a run calls.

One that the module defines is run, and so are the maths functions of the C library. One that is
only declared does something that its attributes, and those of the function around it, allow.
"""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, MemoryAccess
from lanelens.ir.keywords import BINARY
from lanelens.ir.types import VOID, FloatType, IntType
from lanelens.lanes.graph.alias import is_allocation
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.lanes.graph.rewrites.inlining import certain_body
from lanelens.lanes.witness import complexes
from lanelens.lanes.witness.builtins import MAX_COPIED, assume, intrinsic, ordered_access
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    Cell,
    InconclusiveError,
    KnownFPClass,
    Object,
    Pointer,
    Special,
    TooLongError,
    Value,
)
from lanelens.semantics import library
from lanelens.semantics.annotations import of_attribute
from lanelens.semantics.calls import CallModel, Location, call_model
from lanelens.semantics.folding import of_opcode
from lanelens.semantics.formats import format_of
from lanelens.semantics.integers import Division

if TYPE_CHECKING:
    from lanelens.lanes.witness.machine import Run

_NOT_IMITATED = frozenset(
    ["noreturn", "allockind", "allocsize", "allocptr", "allocalign", "dead_on_return"]
)
_COPIED = frozenset(["byval", "inalloca", "preallocated", "naked"])
_OF_PARAMETERS = frozenset(
    ["readonly", "readnone", "writeonly", "byval", "returned", "initializes"]
)
_RANGES = re.compile(r"(-?[0-9]{1,9})\s*,\s*(-?[0-9]{1,9})")
_MAX_BODIES = 32
_EFFORT = 30
_COPIES_A_STEP = 32


class Called(NamedTuple):
    node: Node
    """In the outermost function."""
    time: int
    callee: Hashable
    arguments: list[Value]
    is_direct: bool
    """`node` is the call itself, and none that led to it."""
    memory: Memory | None
    """As the callee finds it."""
    reads: Location
    readable: list[bool]
    """For each lane of the arguments, whether the callee may read through it."""
    is_movable: bool
    """It returns and writes only through its arguments, so its place among calls does not show."""

    @property
    def may_be_dropped(self) -> bool:
        objects = (each.object for each in self.arguments if isinstance(each, Pointer))
        return self.is_movable and all(each is None or each.is_local for each in objects)


def bodies_of(fn: FunctionFacts) -> dict[str, FunctionFacts]:
    """The nearest functions that it calls, of those whose body is certain."""
    found: dict[str, FunctionFacts] = {}
    pending = [fn]
    for caller in pending:
        for call in caller.instructions(Call):
            name = call.callee_name
            if not name or name in found or len(found) >= _MAX_BODIES or name.startswith("@llvm."):
                continue
            if callee := certain_body(fn.scope, name):
                found[name] = callee
                pending.append(callee)
    return found


def untraced(src: LaneGraph, tgt: LaneGraph) -> frozenset[str]:
    """The callees for which a made-up behaviour could be one that they cannot have.

    Those are the ones that may stand for another, and those of which the two sides say otherwise.
    """
    ours, theirs = _calls(src), _calls(tgt)
    is_replaced, found = bool(theirs.keys() - ours.keys()), set()
    for name, [node, *_] in (ours | theirs).items():
        if name in ours and name in theirs:
            is_open = _limits(src, ours[name]) != _limits(tgt, theirs[name])
        else:
            is_extra = node.type is VOID and ours.keys() <= theirs.keys()
            is_open = not node.detail.writes or (is_replaced and not is_extra)
        if is_open:
            found.add(name)
    return frozenset(found)


def _calls(graph: LaneGraph) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for node in graph.nodes:
        call = node.instruction
        if node.op is Kind.CALL and isinstance(call, Call) and call.callee_name:
            found.setdefault(call.callee_name, []).append(node)
    return found


def _limits(graph: LaneGraph, nodes: list[Node]) -> set[Hashable]:
    """What the attributes at each site allow a made-up callee."""
    limits: set[Hashable] = set()
    for node in nodes:
        assert isinstance(node.instruction, Call)
        model = call_model(graph.fn, node.instruction)
        said = (each for header in (model.site, model.callee) for each in header.annotations())
        of_parameters = frozenset(each for each in said if each.name in _OF_PARAMETERS)
        limits.add((node.detail.reads, node.detail.writes, of_parameters))
    return limits


def initialized(text: str) -> list[range]:
    """The bytes that `initializes` lists."""
    return [range(int(low), int(high)) for low, high in _RANGES.findall(text)]


class Callees:
    def __init__(self, root: "Run") -> None:
        self.made: list[Called] = []
        """The calls of declared functions that may write memory."""
        self._memory, self._inputs = root.memory, root.inputs
        self._is_src = root.program.mode.is_src
        self._results: dict[Node, Hashable | list[Value]] = {}
        self._parameters = 0
        self._site: Node | None = None
        self.unmodelled = ""
        """Names the first call whose result was left open."""

    def new_parameter(self) -> int:
        self._parameters += 1
        return self._parameters

    def starts_dead(self, run: "Run", alloca: Node) -> bool:
        return alloca.instruction in run.program.graph.fn.derive(_started_later)

    def call(self, run: "Run", node: Node, operands: list[Value]) -> Value:
        run.effort += _EFFORT
        try:
            value = self._call(run, node, operands)
        except InconclusiveError as error:
            if not isinstance(error, TooLongError):
                error.call = error.call or _not_run(node)
            raise
        is_open = value is MAYBE_POISON and node.type is not VOID
        if is_open and node not in self._results:
            self.unmodelled = self.unmodelled or _not_run(node)
        return value

    def _call(self, run: "Run", node: Node, operands: list[Value]) -> Value:
        call = node.instruction
        self._results.pop(node, None)
        self._site = self._site if run.depth else node
        if isinstance(call, MemoryAccess):
            return ordered_access(run, node, call, operands)
        if not isinstance(call, Call):
            kind = of_opcode(call.opcode) if call and call.opcode in BINARY else None
            if not node.detail.is_pure or (kind and issubclass(kind, Division)):
                raise InconclusiveError
            return MAYBE_POISON
        model = call_model(run.program.graph.fn, call)
        if any(of_attribute(each.name).spoils_witness for each in model.behaviour):
            raise InconclusiveError
        if model.intrinsic == "llvm.assume":
            return assume(self._memory, node, call, operands)
        is_on_stack = any(isinstance(e, Pointer) and e.object in run.allocas for e in operands)
        if call.bundles or ("tail" in call.flags and is_on_stack):
            raise InconclusiveError
        if model.name.startswith("@llvm."):
            return intrinsic(run, node, model, operands)
        if model.has_body:
            return self._defined(run, node, model, operands)
        is_known = library.may_be_known(model.name) or model.has('"vector-function-abi-variant"')
        if is_known or model.name in run.program.untraced:
            return self._untraced(run, node, model, operands)
        return self._declared(run, node, model, operands)

    def result(self, node: Node) -> Value:
        made = self._results.get(node.args[0])
        if isinstance(made, list):
            return made[node.lane or 0]
        return MAYBE_POISON if made is None else self._made_up((made, node.lane), node, False)

    def _defined(self, run: "Run", node: Node, model: CallModel, operands: list[Value]) -> Value:
        said = {each.name for header in (model.site, model.callee) for each in header.annotations()}
        if not said.isdisjoint(_NOT_IMITATED | _COPIED):
            raise InconclusiveError
        callee = run.program.bodies.get(model.name)
        if callee is None or callee.function.signature.result != node.type:
            raise InconclusiveError
        results = self._results[node] = run.invoke(node, model.name, operands)
        return results[0] if len(results) == 1 else MAYBE_POISON

    def _untraced(self, run: "Run", node: Node, model: CallModel, operands: list[Value]) -> Value:
        """It is known to the compiler, so it is no function that we may invent."""
        kind, of, graph = library.operation_of(model.name), node.type, run.program.graph
        is_maths = kind and model.is_library and isinstance(of, FloatType)
        if kind and is_maths and [each.type for each in node.args] == [of] * kind.arity:
            return run.arithmetic.run(node, kind.at(of), operands)
        if model.name in complexes.ROUTINES and node.args:
            lanes, format_ = graph.lanes(model.call), format_of(node.args[0].type)
            types = {each.type for each in (*lanes, *node.args)}
            if format_ and len(lanes) == 2 and len(types) == 1 and not run.program.mode.flushes:
                self._results[node] = complexes.result_of(model.name, format_, operands)
                return NONDETERMINISTIC
        has_pointers = any(isinstance(each, Pointer) for each in operands)
        takes_numbers = operands and all(isinstance(e.type, FloatType) for e in node.args)
        is_harmless = node.detail.is_pure or (
            not has_pointers and (takes_numbers or not node.detail.writes & ~Location.INACCESSIBLE)
        )
        if not is_harmless or model.has("noreturn"):
            raise InconclusiveError
        return MAYBE_POISON

    def _declared(self, run: "Run", node: Node, model: CallModel, operands: list[Value]) -> Value:
        call, graph = model.call, run.program.graph
        said = {each.name for header in (model.site, model.callee) for each in header.annotations()}
        if not model.name or not said.isdisjoint(_NOT_IMITATED):
            raise InconclusiveError  # An indirect call's target may be anything, even known.
        places = [at for at, each in enumerate(call.operands) for _ in graph.lanes(each)]
        may_read, may_write = self._inputs.hints.memory
        reads, writes = node.detail.reads, node.detail.writes
        reads &= may_read | Location.ARGMEM
        writes &= may_write | Location.ARGMEM
        pointers = [each for each in operands if isinstance(each, Pointer) and each.object]
        for at, pointer in zip(places, operands, strict=True):
            for copied in (e.type for e in model.of_parameter(at) if "byval" in e and e.type):
                self._memory.touch(node, pointer, 0, graph.layout.alloc_size(copied) or 0, 1, False)
        if "initializes" in said:
            self._initialize(node, model, places, operands)
        state: Hashable = tuple(
            each[:2] if isinstance(each, Pointer) else each for each in operands
        )
        is_seen = writes & ~Location.ARGMEM or (writes and pointers and may_write & Location.ARGMEM)
        if node.detail.writes and not is_seen and (pointers or writes != node.detail.writes):
            raise InconclusiveError
        if is_seen:
            assert self._site is not None
            state, memory = len(self.made), self._memory
            readable = [
                not model.parameter_has(at, "readnone", "writeonly")
                and self._inputs.allows(value, writes=False)
                for at, value in zip(places, operands, strict=True)
            ]
            snapshot = memory.copy() if reads and not call.metadata.keys() - {"!dbg"} else None
            run.steps += snapshot.entries // _COPIES_A_STEP if snapshot else 0
            called = model.name, operands, not run.depth, snapshot, reads, readable
            is_movable = node.detail.returns and not writes & ~Location.ARGMEM
            self.made.append(Called(self._site, memory.time, *called, is_movable))
            if self._inputs.plan.calls_write and not call.metadata and not run.depth:
                self._overwrite(model, writes, places, operands)
        elif any(isinstance(each, Special | KnownFPClass) for each in operands) or (
            reads and any(each.object and each.object.is_local for each in pointers)
        ):
            return MAYBE_POISON
        if "returned" in said:
            given = [v for at, v in zip(places, operands, strict=True) if _returns(model, at)]
            self._results[node] = given
            return given[0] if len(given) == 1 else MAYBE_POISON
        if "nocreateundeforpoison" in said and self._inputs.plan.has_poison:
            raise InconclusiveError
        self._results[node] = key = model.name, state
        return self._made_up(key, node, is_allocation(graph, node))

    def _initialize(
        self, node: Node, model: CallModel, places: list[int], operands: list[Value]
    ) -> None:
        """The callee writes these bytes before it reads them, so what they held does not show."""
        for at, pointer in zip(places, operands, strict=True):
            for said in model.of_parameter(at):
                for span in initialized(said.get("initializes") or ""):
                    if len(span) > MAX_COPIED:
                        raise InconclusiveError
                    of, start = self._memory.touch(node, pointer, span.start, len(span), 1, True)
                    cell = Cell(MAYBE_POISON, IntType(8 * len(span)), start, len(span))
                    self._memory.write(of, cell)

    def _overwrite(
        self, model: CallModel, writes: Location, places: list[int], operands: list[Value]
    ) -> None:
        """Lets the callee change all that it may."""
        epoch = len(self.made)
        targets: list[Object | None] = [None] if writes & Location.OTHER else []
        for at, pointer in zip(places, operands, strict=True):
            if (
                writes & Location.ARGMEM
                and isinstance(pointer, Pointer)
                and (of := pointer.object)
                and not model.parameter_has(at, "readonly", "readnone", "byval")
                and self._inputs.allows(pointer, writes=True)
            ):
                targets.append(of)
                if of.is_local:  # Each run has its own, and both must see the same.
                    of.initial[epoch] = self._inputs.left_by_call((epoch, at, pointer.offset))
        for each in targets:
            self._memory.overwrite(each, epoch)

    def _made_up(self, key: Hashable, node: Node, is_new_object: bool) -> Value:
        if node.type is VOID:
            return NONDETERMINISTIC
        results, key = self._inputs.results, (key, node.type)
        if key not in results:
            name = node.instruction.name if node.instruction else ""
            if is_new_object:
                made = self._inputs.new_object(name)
                made.is_private = made.is_unknown = made.is_local = True  # It may never escape.
                results[key] = node, Pointer(made, 0)
            else:
                results[key] = node, self._inputs.fresh(node.type, node, name)
        return results[key][1]


def _not_run(node: Node) -> str:
    made = node.instruction
    if not isinstance(made, Call):
        return f"a '{made.opcode if made else node.op}' of this kind is not run"
    return f"the call of {made.callee_name or 'a function pointer'} is not run"


def _returns(model: CallModel, at: int) -> bool:
    return model.parameter_has(at, "returned")


def _started_later(fn: FunctionFacts) -> set[object]:
    return {
        call.operands[-1].value
        for call in fn.instructions(Call)
        if (call.callee_name or "").startswith("@llvm.lifetime.start") and call.operands
    }
