"""Runs a lane graph on one input."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lanelens.ir.instructions import Block
from lanelens.ir.types import FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.aa_metadata import AAMetadataReader
from lanelens.lanes.graph.nodes import WHOLE, Kind, LaneGraph, Node
from lanelens.lanes.witness.arithmetic import Arithmetic, Mode
from lanelens.lanes.witness.calls import Callees
from lanelens.lanes.witness.inputs import Inputs, key_of
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    POISON,
    Cell,
    InconclusiveError,
    KnownFPClass,
    Object,
    Pointer,
    Special,
    UBError,
    Value,
    require_definite,
)
from lanelens.semantics.fast_math import fast_math
from lanelens.semantics.formats import NAN, ZERO, format_of
from lanelens.semantics.operations import Operation, signed
from lanelens.semantics.promises import Promise, PromiseKind

_SPARE_STEPS = 3000


@dataclass(eq=False)
class Program:
    """A lane graph, with what all its runs share."""

    graph: LaneGraph
    mode: Mode = field(default_factory=Mode)
    untraced: frozenset[str] = frozenset()
    """Callees that the other side may do without: `sinf`, say, or one that it has inlined."""
    checks_aliasing: bool = False

    def __post_init__(self) -> None:
        self.tags = AAMetadataReader(self.graph.fn.scope)


class Run:
    """`execute` raises `UBError` or `InconclusiveError`."""

    def __init__(self, program: Program, inputs: Inputs) -> None:
        self.program, self.inputs = program, inputs
        self.values: dict[Node, Value] = {}
        """The last value of each node."""
        self.sources: dict[Node, Node] = {}
        """For a PHI lane, a `select` or a load, the node whose value it last passed on."""
        self.memory = Memory(inputs, is_src=program.mode.is_src)
        self.callees = Callees(program.graph, program.untraced, self.memory, self.values)
        self.calls = self.callees.made
        self.exit: Node | None = None
        self.results: list[Value] = []
        self.steps = 0
        self.arithmetic = Arithmetic(program.mode)
        self._is_src = program.mode.is_src
        self._layout = program.graph.layout

    def execute(self) -> None:
        graph = self.program.graph
        self._run(graph.leaves)
        block: Block | None = graph.fn.function.blocks[0]
        before: Block | None = None
        limit = 4 * len(graph.nodes) + _SPARE_STEPS
        while block is not None:
            if self.steps > limit:
                raise InconclusiveError
            nodes = graph.blocks[block]
            phis = [each for each in nodes if each.op is Kind.PHI]
            picked = [each.args[each.detail.index(before)] for each in phis]
            incoming = [self.values[each] for each in picked]
            for phi, source, value in zip(phis, picked, incoming, strict=True):
                self.values[phi], self.sources[phi] = self._flagged(phi, value), source
            self._run(nodes[len(phis) :])
            before, block = block, self._successor(block, nodes[-1])

    def _run(self, nodes: list[Node]) -> None:
        values = self.values
        self.steps += len(nodes)
        for node in nodes:
            if node.claims and self._is_src:
                raise InconclusiveError
            step = STEPS[node.op] if isinstance(node.op, Kind) else Run._arithmetic
            value = step(self, node, [values[a] for a in node.args])
            if value is not None:
                values[node] = self._promised(node, node.type, value) if node.promises else value

    def _successor(self, block: Block, last: Node) -> Block | None:
        targets = self.program.graph.fn.function.cfg.successors[block]
        opcode = block.instructions[-1].opcode
        if opcode == "ret":
            return None
        if opcode == "unreachable":
            raise UBError(last, "is reached")
        if opcode not in ("br", "switch", "invoke"):
            raise InconclusiveError
        if opcode == "invoke" or not last.args:
            return targets[0]
        condition, *cases = (self.values[each] for each in last.args)
        require_definite(last, condition, "branches on poison")
        if opcode == "br":
            return targets[0 if condition else 1]
        return targets[cases.index(condition) + 1 if condition in cases else 0]

    def _promised(self, node: Node, of: Type, value: Value) -> Value:
        for promise in node.promises:
            if promise.kind.makes_ub:
                require_definite(node, value, f"has a poison value despite '{promise.kind.value}'")
                if promise.numbers and (
                    promise.kind is PromiseKind.DEREFERENCEABLE or value != Pointer(None, 0)
                ):
                    self.memory.locate(node, value, 0, promise.numbers[0], 1)
            elif value is POISON:
                continue
            elif (is_broken := self._breaks(promise, of, value)) is None:
                value = MAYBE_POISON
            elif is_broken:
                self.arithmetic.causes[node] = f"the value breaks '{promise.kind.value}'"
                value = POISON
        return value

    def _breaks(self, promise: Promise, of: Type, value: Value) -> bool | None:
        test = promise.test(of)
        if test and isinstance(value, int):
            is_open = isinstance(value, KnownFPClass) and promise.numbers[0] & (NAN | ZERO) not in (
                0,
                NAN,
                ZERO,
                NAN | ZERO,
            )
            return None if is_open else bool(test.value(value))
        if isinstance(value, Pointer) and promise.kind is PromiseKind.ALIGN:
            return not self.memory.is_aligned(value, promise.numbers[0])
        if isinstance(value, Pointer) and promise.kind is PromiseKind.NONNULL:
            return value[:2] == (None, 0)
        return None

    def _arithmetic(self, node: Node, operands: list[Value]) -> Value:
        op = node.op
        assert isinstance(op, Operation)
        if isinstance(node.args[0].type, PointerType):
            operands = self._addresses(operands, op.width)
        return self.arithmetic.run(node, op, operands[: op.arity])

    def _check(self, node: Node, operands: list[Value]) -> None:
        for arg, each in zip(node.args, operands, strict=True):
            self._promised(node, arg.type, each)

    def _vector_length(self, node: Node, operands: list[Value]) -> Value:
        [count] = operands
        return min(count, node.detail) if isinstance(count, int) else MAYBE_POISON

    def _addresses(self, operands: list[Value], bits: int) -> list[Value]:
        numbers: list[Value] = []
        for each in operands:
            if not isinstance(each, Pointer):
                numbers.append(each)
            elif each.object and each.object.is_local:
                numbers.append(NONDETERMINISTIC)
            else:
                base = self.inputs.address(each.object, is_final=False) if each.object else 0
                numbers.append((base + each.offset) % (1 << bits))
        return numbers

    def _constant(self, node: Node, _: list[Value]) -> Value:
        return Pointer(None, 0) if isinstance(node.type, PointerType) else int(node.detail)

    def _argument(self, node: Node, _: list[Value]) -> Value:
        twin, value = self.inputs.arguments[key_of(node)]
        is_new = "noalias" in node.detail.attributes and "noalias" not in twin.detail.attributes
        return value._replace(via=node.number) if is_new and isinstance(value, Pointer) else value

    def _global(self, node: Node, _: list[Value]) -> Value:
        variable = self.program.graph.fn.scope.variable(node.detail)
        if variable and (
            variable.kind in ("alias", "ifunc") or "extern_weak" in variable.attributes
        ):
            return NONDETERMINISTIC
        return Pointer(self.inputs.variable(node.detail, self.program.graph), 0)

    def _any(self, node: Node, _: object = None) -> Value:
        """The scalar side must be wrong for every value, the vector side for just one."""
        if self._is_src or not isinstance(node.type, IntType | FloatType):
            return NONDETERMINISTIC
        self.arithmetic.chosen.add(node)
        source = self.inputs.random
        return source.choice([0, -1, source.getrandbits(64)]) % (1 << node.type.bits)

    def _freeze(self, node: Node, operands: list[Value]) -> Value:
        [value] = operands
        return (
            self._any(node)
            if value is POISON
            else NONDETERMINISTIC
            if value is MAYBE_POISON
            else value
        )

    def _select(self, node: Node, operands: list[Value]) -> Value:
        condition, a, b = operands
        if condition is POISON:
            return POISON
        if isinstance(condition, Special):
            return (
                MAYBE_POISON
                if node.flags or not {POISON, MAYBE_POISON}.isdisjoint(operands)
                else NONDETERMINISTIC
            )
        self.sources[node] = node.args[1 if condition else 2]
        return self._flagged(node, a if condition else b)

    def _flagged(self, node: Node, value: Value) -> Value:
        if not node.flags or value is POISON:
            return value
        excluded, format_ = fast_math(node.flags)[0], format_of(node.type)
        if format_ is None or not isinstance(value, int):
            return MAYBE_POISON if excluded else value
        if (kind := format_.class_of(value)) & excluded:
            return self.arithmetic.excluded(node, "the result", kind)
        return self.arithmetic.signless(value, kind)

    def _element(self, node: Node, operands: list[Value]) -> Value:
        index, *lanes = operands
        if not isinstance(index, int):
            return POISON if index is POISON else MAYBE_POISON
        if index >= (node.detail if node.op is Kind.INSERT else len(lanes)):
            self.arithmetic.causes[node] = "the index is out of range"
            return POISON
        at = int(index == node.lane) if node.op is Kind.INSERT else index
        self.sources[node] = node.args[at + 1]
        return lanes[at]

    def _bits(self, node: Node, operands: list[Value]) -> Value:
        if node.op is Kind.BITCAST and node.type == node.args[0].type:
            return self._flagged(node, operands[0])
        if node.op in (Kind.PTRTOINT, Kind.PTRTOADDR):
            operands = self._addresses(operands, self._layout.size_in_bits(node.args[0].type) or 0)
        for special in (POISON, MAYBE_POISON):
            if special in operands:
                return special
        if not isinstance(node.type, IntType | FloatType):
            return NONDETERMINISTIC
        whole, at = 0, 0
        for arg, value in zip(node.args, operands, strict=True):
            if not isinstance(value, int) or isinstance(value, KnownFPClass):
                return NONDETERMINISTIC
            whole, at = whole | value << at, at + (self._layout.size_in_bits(arg.type) or 0)
        return (whole >> node.detail if node.op is Kind.SLICE else whole) & (
            (1 << node.type.bits) - 1
        )

    def _getelementptr(self, node: Node, operands: list[Value]) -> Value:
        pointer, flags = operands[0], node.flags
        if POISON in operands:
            return POISON
        if not isinstance(pointer, Pointer) or not {NONDETERMINISTIC, MAYBE_POISON}.isdisjoint(
            operands
        ):
            return MAYBE_POISON if flags or MAYBE_POISON in operands else NONDETERMINISTIC
        assert isinstance(node.type, PointerType)
        bits, of, offset = (
            self._layout.index_bits(node.type.address_space),
            pointer.object,
            pointer.offset,
        )
        indices = zip(node.args[1:], operands[1:], strict=True)
        for scale, constant in node.detail:
            index = constant
            if index is None:
                arg, value = next(indices)
                assert isinstance(value, int) and isinstance(arg.type, IntType)
                index = signed(value, arg.type.bits)
            step = index * scale
            if flags and abs(step) >> max(0, bits - 2):
                return MAYBE_POISON
            ends = sorted([offset, offset + step])
            if step and "inbounds" in flags and not (of and self.memory.covers(of, *ends)):
                self.arithmetic.causes[node] = "it leaves the object despite 'inbounds'"
                return POISON
            if step < 0 and "nuw" in flags:
                self.arithmetic.causes[node] = "the offset is negative despite 'nuw'"
                return POISON
            offset = signed((offset + step) % (1 << bits), bits)
        return Pointer(of, offset, pointer.via)

    def _alloca(self, node: Node, operands: list[Value]) -> Value:
        count = operands[0] if operands else 1
        if not isinstance(count, int) or count >> 24:
            raise InconclusiveError
        made = self.inputs.new_object(node.instruction.name if node.instruction else "")
        made.high, made.modulus, made.can_grow = node.detail.size * count, node.detail.align, False
        made.is_local = made.is_private = True
        return Pointer(made, 0)

    def _place(self, node: Node, operands: list[Value]) -> tuple[Object, int] | None:
        if node.mask is not None:
            if isinstance(operands[-1], Special):
                raise InconclusiveError
            if not operands[-1]:
                return None
        pointer = operands[0]
        of, start = self.memory.locate(node, pointer, *node.detail)
        if self.program.checks_aliasing and isinstance(pointer, Pointer):
            self.memory.claim(node, of, start, self.program.tags.of(node.instruction), pointer.via)
        return of, start

    def _load(self, node: Node, operands: list[Value]) -> Value:
        place = self._place(node, operands)
        if place is None:
            return POISON
        cells = self.memory.cells(*place, node.detail.size, node.type, node)
        if store := cells[0].store:
            self.sources[node] = store.args[1]
        else:
            self.sources.pop(node, None)
        return self.memory.value(cells, place[1], node.type)

    def _store(self, node: Node, operands: list[Value]) -> None:
        if place := self._place(node, operands):
            cell = Cell(operands[1], node.args[1].type, place[1], node.detail.size, node)
            self.memory.write(place[0], cell)

    def _assume(self, node: Node, operands: list[Value]) -> None:
        require_definite(node, operands[0], "assumes a poison condition")
        if not operands[0]:
            raise UBError(node, "assumes a condition that is false")

    def _ret(self, node: Node, operands: list[Value]) -> None:
        rows = zip(node.args, operands, strict=True)
        self.exit, self.results = node, [self._promised(node, a.type, each) for a, each in rows]


STEPS: dict[Kind, Callable[[Run, Node, list[Value]], Any]] = {
    Kind.CONSTANT: Run._constant,
    Kind.ARGUMENT: Run._argument,
    Kind.GLOBAL: Run._global,
    Kind.UNDEF: Run._any,
    Kind.ARBITRARY: lambda run, node, given: MAYBE_POISON if POISON in given else run._any(node),
    Kind.VECTOR_LENGTH: Run._vector_length,
    Kind.POISON: lambda *_: POISON,
    Kind.EXPRESSION: lambda *_: MAYBE_POISON,
    Kind.FREEZE: Run._freeze,
    Kind.SELECT: Run._select,
    Kind.REDUCE: lambda run, node, given: run.arithmetic.reduce(node, node.detail, given),
    **dict.fromkeys([Kind.EXTRACT, Kind.INSERT], Run._element),
    **dict.fromkeys([Kind.BITCAST, Kind.SLICE, Kind.CONCAT, Kind.ADDRSPACECAST], Run._bits),
    **dict.fromkeys([Kind.PTRTOINT, Kind.PTRTOADDR, Kind.INTTOPTR], Run._bits),
    Kind.GETELEMENTPTR: Run._getelementptr,
    Kind.ALLOCA: Run._alloca,
    Kind.LOAD: Run._load,
    Kind.STORE: Run._store,
    Kind.ASSUME: Run._assume,
    Kind.CHECK: Run._check,
    Kind.RET: Run._ret,
    **dict.fromkeys([Kind.PHI, Kind.BR, Kind.SWITCH, Kind.UNREACHABLE], lambda *_: None),
    **dict.fromkeys(WHOLE, lambda run, node, operands: run.callees.call(node, operands)),
    Kind.RESULT: lambda run, node, operands: run.callees.result(node, operands),
}
