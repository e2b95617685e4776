"""Runs a lane graph on one input."""

from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

from lanelens.ir.instructions import Block
from lanelens.ir.types import FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.nodes import WHOLE, Kind, Node
from lanelens.lanes.witness.arithmetic import Arithmetic
from lanelens.lanes.witness.calls import Callees
from lanelens.lanes.witness.hints import key_of
from lanelens.lanes.witness.inputs import Inputs
from lanelens.lanes.witness.memory import Memory
from lanelens.lanes.witness.program import Code, Program
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    NULL,
    POISON,
    Cell,
    Fault,
    InconclusiveError,
    KnownFPClass,
    Object,
    Pointer,
    Special,
    TooLongError,
    UBError,
    Value,
    require_definite,
)
from lanelens.semantics.fast_math import fast_math
from lanelens.semantics.formats import NAN, ZERO, format_of
from lanelens.semantics.integers import RELATIONS, ICmp
from lanelens.semantics.operations import Operation, signed
from lanelens.semantics.promises import Promise, PromiseKind

_SPARE_STEPS = 3000
_SLOW_STEP = 4
_MAX_DEPTH = 8
_OPEN = frozenset([NONDETERMINISTIC, MAYBE_POISON])


class Invocation(NamedTuple):
    """A call whose callee was run."""

    site: Node
    caller: "Run"
    callee: "Run"


class Run:
    """One activation of a function. `execute` raises `UBError` or `InconclusiveError`."""

    def __init__(self, program: Program, inputs: Inputs, caller: "Run | None" = None) -> None:
        self.program, self.inputs = program, inputs
        self.values: list[Any] = program.blank.copy()
        """The last value of each node, by its number."""
        self.visits: list[tuple[Code, list[Any]]] = []
        """Each block that was run, with the values of its nodes. Time counts them from 1."""
        self.depth: int = caller.depth + 1 if caller else 0
        self.memory: Memory = caller.memory if caller else Memory(inputs, program.mode)
        self.arithmetic: Arithmetic = caller.arithmetic if caller else Arithmetic(program.mode)
        self.callees: Callees = caller.callees if caller else Callees(self)
        self.invocations: list[Invocation] = caller.invocations if caller else []
        self.arguments: dict[Node, Value] = {}
        self.allocas: list[Object] = []
        self.touched = slice(0, None)
        """Its part of `memory.touches`."""
        self.exit: Node | None = None
        self.results: list[Value] = []
        self.steps = 0
        self.effort = 0
        """What the steps without a shortcut cost beyond one step each."""
        self._limit = 0
        self._is_src = program.mode.is_src
        self._layout = program.graph.layout

    def execute(self, limit: int | None = None, stops: Container[Block] = ()) -> Block | None:
        """Gives up after `limit` steps. It ends early at a block of `stops`, and returns that."""
        program, values, memory, visits = self.program, self.values, self.memory, self.visits
        self._limit = limit = limit or 4 * len(values) + _SPARE_STEPS
        for node in program.opening:
            self.step(node)
        code: Code | None = program.code(program.graph.fn.function.blocks[0])
        ticks = not self.depth
        while code is not None:
            self.steps += code.size
            if self.steps > limit:
                raise TooLongError
            memory.time += ticks
            try:
                for step in code.steps:
                    step(values, self)
            finally:
                visits.append((code, values[code.numbers]))
            if code.condition is not None and type(bit := values[code.condition]) is int:
                way: int | None = 1 - bit
            else:
                way = self._way(code)
            if way is None:
                break
            block, following = code.block, code.successors[way]
            if following is None:
                target = program.graph.fn.function.cfg.successors[block][way]
                following = code.successors[way] = program.code(target)
            code = following
            if stops and code.block in stops:
                return code.block
            if code.incoming:
                values[code.phis] = code.incoming[block](values)
        return None

    def step(self, node: Node) -> None:
        values, op = self.values, node.op
        self.effort += _SLOW_STEP
        step = STEPS[op] if isinstance(op, Kind) else Run._arithmetic
        value = step(self, node, [values[each.number] for each in node.args])
        if value is not None:
            values[node.number] = self._promised(node, node.type, value) if node.promises else value

    def invoke(self, site: Node, name: str, operands: Sequence[Value]) -> list[Value]:
        """Runs a callee that the module defines."""
        program = self.program.callee(name)
        if program is None or self.depth >= _MAX_DEPTH or self.steps >= self._limit:
            raise InconclusiveError
        callee, first = Run(program, self.inputs, self), len(self.memory.touches)
        parameters = [each for each in program.opening if each.op is Kind.ARGUMENT]
        if [each.type for each in parameters] != [each.type for each in site.args]:
            raise InconclusiveError
        callee.arguments = dict(zip(parameters, operands, strict=True))
        self.invocations.append(Invocation(site, self, callee))
        try:
            callee.execute(self._limit - self.steps)
        except UBError as error:
            raise UBError(site, f"reaches code that {error.what}", error.fault) from None
        finally:
            self.steps += callee.steps + len(parameters)
            self.effort += callee.effort
        callee.touched = slice(first, len(self.memory.touches))
        for each in callee.allocas:
            each.is_dead = True
        return callee.results

    def _way(self, code: Code) -> int | None:
        """Which successor is taken."""
        last, opcode = code.last, code.block.instructions[-1].opcode
        if last.op is Kind.RET:
            return None
        if last.op is Kind.UNREACHABLE:
            raise UBError(last, "is reached")
        if last.op not in (Kind.BR, Kind.SWITCH) and opcode != "invoke":
            raise InconclusiveError
        if opcode == "invoke" or not last.args:
            return 0
        condition, *cases = (self.values[each.number] for each in last.args)
        require_definite(last, condition, "branches on poison")
        if last.op is Kind.BR:
            return 0 if condition else 1
        return cases.index(condition) + 1 if condition in cases else 0

    def _promised(self, node: Node, of: Type, value: Value) -> Value:
        is_inferred = node.op in (Kind.ARGUMENT, Kind.RET)
        if is_inferred and self.program.mode.values_only and not self._is_src:
            return value
        for promise in node.promises:
            kind = promise.kind
            if kind.makes_ub:
                if value is POISON:
                    raise UBError(node, f"has a poison value despite '{kind.value}'", Fault.PROMISE)
                if value is MAYBE_POISON and not self._is_src:
                    continue
                require_definite(node, value, "")
                if promise.numbers and (kind is PromiseKind.DEREFERENCEABLE or value != NULL):
                    self.memory.locate(node, value, 0, promise.numbers[0], 1)
            elif value is POISON:
                continue
            elif (is_broken := self._breaks(promise, of, value)) is None:
                value = MAYBE_POISON
            elif is_broken:
                self.arithmetic.causes[node] = f"the value breaks '{kind.value}'"
                value = POISON
        return value

    def _breaks(self, promise: Promise, of: Type, value: Value) -> bool | None:
        test = promise.test(of)
        if test and isinstance(value, int):
            is_whole = promise.numbers[0] & (NAN | ZERO) in (0, NAN, ZERO, NAN | ZERO)
            holds = None if isinstance(value, KnownFPClass) and not is_whole else test.value(value)
            return None if holds is None else bool(holds)
        if isinstance(value, Pointer) and promise.kind is PromiseKind.ALIGN:
            return not self.memory.is_aligned(value, promise.numbers[0])
        if isinstance(value, Pointer) and promise.kind is PromiseKind.NONNULL:
            return value[:2] == (None, 0)
        return None

    def _arithmetic(self, node: Node, operands: list[Value]) -> Value:
        op = node.op
        assert isinstance(op, Operation)
        if isinstance(node.args[0].type, PointerType):
            a, b, reach = operands[0], operands[-1], self.inputs.reach
            if isinstance(a, Pointer) and isinstance(b, Pointer) and isinstance(op, ICmp):
                is_near = a.object and abs(a.offset) < reach > abs(b.offset)
                if is_near and a.object is b.object and op.detail[0] != "s" and not node.flags:
                    return int(RELATIONS[op.detail[-2:]](a.offset, b.offset))
            operands = self._addresses(operands, op.width)
        return self.arithmetic.run(node, op, operands[: op.arity])

    def _addresses(self, operands: list[Value], bits: int) -> list[Value]:
        numbers: list[Value] = []
        for each in operands:
            if not isinstance(each, Pointer):
                numbers.append(each)
            elif (of := each.object) and of.is_local and self._is_src:
                numbers.append(NONDETERMINISTIC)
            else:
                base = self.inputs.address(of, is_final=of.is_local) if of else 0
                numbers.append((base + each.offset) % (1 << bits))
        return numbers

    def _constant(self, node: Node, _: list[Value]) -> Value:
        return NULL if isinstance(node.type, PointerType) else int(node.detail)

    def _argument(self, node: Node, _: list[Value]) -> Value:
        value = self.arguments[node] if self.depth else self.inputs.arguments[key_of(node)][1]
        if isinstance(value, Pointer):
            value = Pointer(*value[:2], (*value.via, self.callees.new_parameter()))
        self.arguments[node] = value
        return value

    def _global(self, node: Node, _: list[Value]) -> Value:
        made = self.inputs.variable(node.detail, self.program.graph)
        return Pointer(made, 0) if made else NONDETERMINISTIC

    def _any(self, node: Node, _: object = None) -> Value:
        """`src` must be wrong for every value, and `tgt` for just one."""
        if self._is_src or not isinstance(node.type, IntType | FloatType):
            return NONDETERMINISTIC
        self.arithmetic.chosen.add(node)
        source = self.inputs.choices
        return source.choice([0, -1, source.getrandbits(64)]) % (1 << node.type.bits)

    def _arbitrary(self, node: Node, operands: list[Value]) -> Value:
        if POISON in operands or MAYBE_POISON in operands:
            return MAYBE_POISON
        return self._any(node) if self._is_src or self.inputs.plan.is_contrary else 0

    def _vector_length(self, node: Node, operands: list[Value]) -> Value:
        [count], most = operands, int(node.detail)
        if not isinstance(count, int):
            return POISON if count is POISON else MAYBE_POISON
        if self.inputs.plan.is_contrary and most < count < 2 * most:
            return (count + 1) // 2
        return min(count, most)

    def _freeze(self, node: Node, operands: list[Value]) -> Value:
        [value] = operands
        if value is POISON:
            return self._any(node)
        return NONDETERMINISTIC if value is MAYBE_POISON else value

    def _select(self, node: Node, operands: list[Value]) -> Value:
        condition, a, b = operands
        if condition is POISON:
            return POISON
        if isinstance(condition, Special):
            may_be_poison = node.flags or POISON in operands or MAYBE_POISON in operands
            return MAYBE_POISON if may_be_poison else NONDETERMINISTIC
        return self._flagged(node, a if condition else b)

    def _phi(self, node: Node, _: list[Value]) -> Value:
        """Its value was picked on the edge."""
        if (value := self.values[node.number]) is None:
            raise InconclusiveError
        return self._flagged(node, value)

    def _flagged(self, node: Node, value: Value) -> Value:
        if not node.flags or value is POISON:
            return value
        excluded, format_ = fast_math(node.flags).excluded, format_of(node.type)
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
        return lanes[int(index == node.lane) if node.op is Kind.INSERT else index]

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
            whole |= value << at
            at += arg.type.bits if isinstance(arg.type, IntType | FloatType) else 0
        whole >>= node.detail if node.op is Kind.SLICE else 0
        return whole & ((1 << node.type.bits) - 1)

    def _getelementptr(self, node: Node, operands: list[Value]) -> Value:
        pointer, flags = operands[0], node.flags
        if POISON in operands:
            return POISON
        if not isinstance(pointer, Pointer) or not _OPEN.isdisjoint(operands):
            return MAYBE_POISON if flags or MAYBE_POISON in operands else NONDETERMINISTIC
        assert isinstance(node.type, PointerType)
        bits, (of, offset, via) = self._layout.index_bits(node.type.address_space), pointer
        indices = zip(node.args[1:], operands[1:], strict=True)
        for scale, constant in node.detail:
            index = constant
            if index is None:
                arg, value = next(indices)
                assert isinstance(value, int) and isinstance(arg.type, IntType)
                index = signed(value, arg.type.bits)
            step = index * scale
            if flags and (abs(step) >> max(0, bits - 2) or (step and of is None)):
                return MAYBE_POISON
            ends = sorted([offset, offset + step])
            if step and "inbounds" in flags and not (of and self.memory.covers(of, *ends)):
                self.arithmetic.causes[node] = "it leaves the object despite 'inbounds'"
                return POISON
            if step < 0 and "nuw" in flags:
                self.arithmetic.causes[node] = "the offset is negative despite 'nuw'"
                return POISON
            offset = signed((offset + step) % (1 << bits), bits)
        return Pointer(of, offset, via)

    def _alloca(self, node: Node, operands: list[Value]) -> Value:
        count = operands[0] if operands else 1
        if not isinstance(count, int) or count >> 24:
            raise InconclusiveError
        made = self.inputs.new_object(node.instruction.name if node.instruction else "")
        made.high, made.modulus, made.can_grow = node.detail.size * count, node.detail.align, False
        made.is_local = made.is_private = True
        made.is_dead = self.callees.starts_dead(self, node)
        self.allocas.append(made)
        return Pointer(made, 0)

    def _place(self, node: Node, operands: list[Value]) -> tuple[Object, int] | None:
        if node.mask is not None:
            if isinstance(operands[-1], Special):
                raise InconclusiveError
            if not operands[-1]:
                return None
        offset, size, align = node.detail
        return self.memory.touch(node, operands[0], offset, size, align, node.op is Kind.STORE)

    def _load(self, node: Node, operands: list[Value]) -> Value:
        place, memory = self._place(node, operands), self.memory
        if place is None:
            return POISON
        cells = memory.cells(*place, node.detail.size, node.type, node)
        if cells[0].store:
            memory.forwarded[node, memory.time] = cells[0]
        return memory.value(cells, place[1], node.type)

    def _store(self, node: Node, operands: list[Value]) -> None:
        if place := self._place(node, operands):
            (of, start), store, time = place, None if self.depth else node, self.memory.time
            cell = Cell(operands[1], node.args[1].type, start, node.detail.size, store, time)
            self.memory.write(of, cell)

    def _assume(self, node: Node, operands: list[Value]) -> None:
        require_definite(node, operands[0], "assumes a poison condition")
        if not operands[0]:
            raise UBError(node, "assumes a condition that is false")

    def _checked(self, node: Node, operands: list[Value]) -> list[Value]:
        rows = zip(node.args, operands, strict=True)
        return [self._promised(node, arg.type, each) for arg, each in rows]

    def _check(self, node: Node, operands: list[Value]) -> None:
        self._checked(node, operands)

    def _ret(self, node: Node, operands: list[Value]) -> None:
        self.exit, self.results = node, self._checked(node, operands)


STEPS: dict[Kind, Callable[[Run, Node, list[Value]], Value | None]] = {
    Kind.CONSTANT: Run._constant,
    Kind.ARGUMENT: Run._argument,
    Kind.GLOBAL: Run._global,
    Kind.UNDEF: Run._any,
    Kind.ARBITRARY: Run._arbitrary,
    Kind.VECTOR_LENGTH: Run._vector_length,
    Kind.POISON: lambda *_: POISON,
    Kind.EXPRESSION: lambda *_: MAYBE_POISON,
    Kind.FREEZE: Run._freeze,
    Kind.SELECT: Run._select,
    Kind.PHI: Run._phi,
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
    **dict.fromkeys([Kind.BR, Kind.SWITCH, Kind.UNREACHABLE], lambda *_: None),
    **dict.fromkeys(WHOLE, lambda run, node, given: run.callees.call(run, node, given)),
    Kind.RESULT: lambda run, node, _: run.callees.result(node),
}
