"""Builds a `Kernel`: inlines the helpers, and says what each instruction does to a thread."""

from collections.abc import Sequence
from itertools import pairwise

from lanelens.convergence.operations import BUNDLE_TAG, Role, operations, possibly_convergent
from lanelens.convergence.threads import folding
from lanelens.convergence.threads.calls import CallLowering
from lanelens.convergence.threads.kernel import Frame, Kernel, Node, Op, Segment, Space
from lanelens.convergence.threads.meanings import Special
from lanelens.convergence.threads.nodes import NodeBuilder
from lanelens.convergence.threads.spellings import reading_of
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import (
    AggregateAccess,
    Alloca,
    Block,
    Call,
    Compare,
    GetElementPtr,
    Instruction,
    MemoryAccess,
    Phi,
)
from lanelens.ir.keywords import BINARY, CASTS
from lanelens.ir.types import I64, VOID, PointerType
from lanelens.ir.values import Argument, Operand, Value

_DEEPEST_CALL = 32
_MOST_INLINED = 20_000
"""Instructions."""
_SHARED_ADDRESS_SPACE = 3
_AS_WRITTEN = {
    "select": Op.SELECT,
    "shufflevector": Op.SHUFFLE,
    "insertelement": Op.INSERT,
    "store": Op.STORE,
}
_FOLDED = BINARY | CASTS | {"icmp", "fcmp", "fneg"}


def is_runnable(fn: FunctionFacts) -> bool:
    function = fn.function
    if not function.cfg.is_complete or function.has_errors or function.has_type_conflict:
        return False
    return not any(
        isinstance(each, Phi) and each.block is above.block and not isinstance(above, Phi)
        for above, each in pairwise(function.instructions)
    )


def kernel_of(fn: FunctionFacts) -> Kernel | None:
    """None while the function is half typed."""
    return fn.derive(_lower)


def _lower(fn: FunctionFacts) -> Kernel | None:
    if not is_runnable(fn):
        return None
    build = NodeBuilder(fn)
    arguments = [_argument(build, each) for each in fn.function.arguments]
    entry = build.begin(Frame(fn), fn.function.blocks[0])
    for segment, _ in _Body(build, entry.frame, arguments).lower(entry):
        segment.is_exit = True
    return Kernel(fn, build.layout, build.segments, build.objects, arguments)


def _argument(build: NodeBuilder, argument: Argument) -> Node:
    of = argument.type
    if not isinstance(of, PointerType):
        return Node(Op.ARGUMENT, of, [], argument)
    space = Space.SHARED if of.address_space == _SHARED_ADDRESS_SPACE else Space.GLOBAL
    return build.constant(
        of, build.new_object(argument.name, space, argument.attributes.type).address
    )


class _Body:
    """One function, as one chain of calls reaches it."""

    def __init__(self, build: NodeBuilder, frame: Frame, arguments: Sequence[Node]) -> None:
        self._build, self._frame, self._function = build, frame, frame.fn.function
        self._nodes: dict[Value, Node] = dict(zip(self._function.arguments, arguments, strict=True))
        self.token: Node | None = None
        """That of the call, for which the entry intrinsic stands."""

    def lower(self, entry: Segment) -> list[tuple[Segment, Node | None]]:
        """Returns where it returns, and what."""
        build, cfg = self._build, self._function.cfg
        first = {self._function.blocks[0]: entry}
        for block in cfg.reverse_post_order[1:]:
            first[block] = build.begin(self._frame, block)
        last: dict[Block, Segment] = {}
        returns: list[tuple[Segment, Node | None]] = []
        for block in cfg.reverse_post_order:
            build.segment = first[block]
            if fate := next(filter(None, map(self._instruction, block.instructions)), None):
                build.segment.is_exit = fate is Special.EXIT
                continue
            end, last[block] = block.instructions[-1], build.segment
            targets = cfg.successors[block][: 1 if end.opcode == "invoke" else None]
            build.segment.successors = [first[each] for each in targets]
            if end.opcode == "ret":
                returns.append(
                    (build.segment, self._read(end.operands[0]) if end.operands else None)
                )
            elif len(set(targets)) > 1:
                build.segment.branch = self._branch(end)
        for block in cfg.reverse_post_order:
            for phi in block.instructions:
                if not isinstance(phi, Phi):
                    break
                for value, label in phi.incoming if phi in self._nodes else ():
                    if isinstance(label.value, Block) and label.value in last:
                        self._nodes[phi].operands.append(self._read(value))
                        self._nodes[phi].detail.append(last[label.value])
        return returns

    def _read(self, operand: Operand) -> Node:
        return self._nodes.get(operand.value) or self._build.operand(operand)

    def _branch(self, end: Instruction) -> Node:
        if end.opcode == "br":
            condition, cases = self._read(end.operands[0]), {0: 1}
        elif end.opcode == "switch":
            condition = self._read(end.operands[0])
            cases = {case.as_unsigned() or 0: n for n, case in enumerate(end.operands) if n}
        else:
            condition, cases = self._build.constant(VOID, None), {}
        return Node(Op.BRANCH, VOID, [condition], cases, end, self._build.segment)

    def _instruction(self, instruction: Instruction) -> Special | None:
        """Returns how the thread ends there, if it does."""
        build = self._build
        build.instruction = instruction
        if isinstance(instruction, Call):
            return self._call(instruction)
        if isinstance(instruction, Phi):
            self._nodes[instruction] = build.add(Op.PHI, [], [])
        elif not instruction.is_terminator and instruction.opcode != "fence":
            operands = [self._read(each) for each in instruction.operands]
            self._nodes[instruction] = self._plain(instruction, operands)
        return None

    def _plain(self, instruction: Instruction, operands: list[Node]) -> Node:
        build, opcode, of = self._build, instruction.opcode, instruction.type
        if opcode in _AS_WRITTEN:
            return build.add(_AS_WRITTEN[opcode], operands)
        if isinstance(instruction, MemoryAccess):
            if opcode == "load":
                return build.load(operands[0], of)
            return build.atomic("cmpxchg" if opcode == "cmpxchg" else instruction.flags, operands)
        if isinstance(instruction, Alloca):
            allocated = None if operands else instruction.allocated_type
            return build.constant(
                of, build.new_object(instruction.name, Space.PRIVATE, allocated).address
            )
        if isinstance(instruction, GetElementPtr):
            return build.address(of, instruction.source_type, operands)
        if isinstance(instruction, AggregateAccess):
            return build.add(
                Op.EXTRACT if operands[1:] == [] else Op.INSERT, operands, instruction.indices
            )
        if opcode == "extractelement":
            return build.extract(*operands)
        return self._computed(instruction, operands)

    def _computed(self, instruction: Instruction, operands: list[Node]) -> Node:
        build, opcode, of = self._build, instruction.opcode, instruction.type
        source = operands[0].type if operands else VOID
        is_same_bits = opcode == "bitcast" and source.fixed_lanes == of.fixed_lanes
        if is_same_bits or opcode in ("freeze", "addrspacecast"):
            return build.retyped(operands[0], of)
        predicate = instruction.predicate if isinstance(instruction, Compare) else None
        if opcode in _FOLDED and opcode not in ("bitcast", "ptrtoint", "ptrtoaddr", "inttoptr"):
            compute = folding.function(
                opcode, source.scalar, of.scalar, instruction.flags, predicate
            )
            if compute:
                return build.add(Op.COMPUTE, operands, compute)
        return build.add(Op.OPAQUE, operands, False)

    def _call(self, call: Call) -> Special | None:
        bundle = next((each for each in call.bundles if each.tag == BUNDLE_TAG), None)
        token = self._read(bundle.operands[0]) if bundle and bundle.operands else None
        operation = operations(self._frame.fn).of.get(call)
        if operation and operation.role:
            is_inherited = operation.role is Role.ENTRY and self.token
            made = self._build.add(Op.TOKEN, [token] if token else [], operation.role)
            self._nodes[call] = self.token if is_inherited and self.token else made
        elif callee := self._inlinable(call):
            self._inline(call, callee, token)
        else:
            lowering = CallLowering(self._build, call, self._read, token)
            is_possible = call in self._frame.fn.derive(possibly_convergent)
            is_convergent = bool(operation and operation.reason) or is_possible
            self._nodes[call] = lowering.lower(is_convergent=is_convergent)
            return next((e for e in (Special.EXIT, Special.TRAP) if e in lowering.meanings), None)
        return None

    def _inlinable(self, call: Call) -> FunctionFacts | None:
        scope, name = self._frame.fn.scope, call.callee_name
        if not name or name.startswith("@llvm.") or not scope.has_body(name):
            return None
        if name.startswith(("@__ockl_", "@__nv_", "@__ocml_", "@__kmpc_")) and reading_of(call):
            return None  # The device library's own body would say less.
        frame: Frame | None = self._frame
        for _ in range(_DEEPEST_CALL):
            if frame and frame.fn.function.name != name:
                frame = frame.caller
        callee = None if frame or self._build.inlined > _MOST_INLINED else scope.function(name)
        if callee is None or not is_runnable(callee):
            return None
        signature = callee.function.signature
        fits = [each.type for each in signature.arguments] == [each.type for each in call.operands]
        return callee if fits and signature.result == call.type else None

    def _inline(self, call: Call, callee: FunctionFacts, token: Node | None) -> None:
        build, arguments = self._build, [self._read(each) for each in call.operands]
        build.inlined += len(callee.function.instructions)
        for index, operand in enumerate(call.operands):
            if "byval" in operand.attributes and (of := operand.attributes.type):
                copy = build.constant(operand.type, build.new_object("", Space.PRIVATE, of).address)
                size = build.constant(I64, build.layout.alloc_size(of))
                build.add(Op.COPY_BYTES, [copy, arguments[index], size])
                arguments[index] = copy
        before = build.segment
        entry = build.begin(Frame(callee, call, self._frame), callee.function.blocks[0])
        before.successors = [entry]
        body = _Body(build, entry.frame, arguments)
        body.token = token
        returns = body.lower(entry)
        after, build.instruction = build.begin(self._frame, call.block), call
        for segment, _ in returns:
            segment.successors = [after]
        results = [value for _, value in returns if value]
        if len(results) == 1 and results[0].op is Op.CONSTANT:
            self._nodes[call] = results[0]
        elif results:
            self._nodes[call] = build.add(
                Op.PHI, results, [each for each, value in returns if value]
            )
