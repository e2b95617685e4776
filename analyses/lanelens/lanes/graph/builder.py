"""Makes nodes, and the lanes of operands. The expansion of each instruction builds on this."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.layout import DataLayout
from lanelens.ir.metadata import Metadata
from lanelens.ir.types import (
    VOID,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    struct_body,
)
from lanelens.ir.values import (
    Constant,
    ConstantExpr,
    FloatConstant,
    GlobalRef,
    IntConstant,
    Operand,
    Poison,
    Undef,
    Value,
    Zero,
    element_of,
)
from lanelens.lanes.graph.nodes import (
    MAX_LANES,
    NO_FLAGS,
    Address,
    Kind,
    LaneGraph,
    Lanes,
    Node,
    Op,
    Route,
    Step,
    constant_of,
)
from lanelens.semantics.calls import PURE
from lanelens.semantics.folding import fold, of_opcode
from lanelens.semantics.operations import Operation, signed
from lanelens.semantics.promises import Promise

_MAX_BITS = 1 << 16
_MAX_DEPTH = 32
_MAX_NODES = 300_000
_MAX_MERGED_INDICES = 16


class IllTypedError(Exception):
    """LLVM would reject the instruction."""


class UnmodelledError(Exception):
    """The instruction may be valid, but has no expansion into lanes."""


class Passed(Instruction):
    """A value that enters or leaves a call which has been rewritten, under the call's promises."""

    def __init__(self, operand: Operand, promises: tuple[Promise, ...]) -> None:
        super().__init__("bitcast", operand.type, [operand])
        self.promises = promises


def require(condition: object) -> None:
    if not condition:
        raise IllTypedError


def is_lane_type(of: Type) -> bool:
    if isinstance(of, IntType):
        return 0 < of.bits <= _MAX_BITS
    return isinstance(of, FloatType | PointerType)


def members(of: Type) -> Sequence[Type] | None:
    """The direct members of a fixed vector or an aggregate that is not too long."""
    if isinstance(of, VectorType | ArrayType):
        is_fixed = isinstance(of, ArrayType) or (not of.scalable and is_lane_type(of.element))
        return (of.element,) * of.count if is_fixed and of.count <= MAX_LANES else None
    body = struct_body(of)
    return body.elements if body else None


def address_of(pointer: Node) -> Address:
    return (pointer.op is Kind.GETELEMENTPTR and pointer.address) or Address(pointer)


class Builder:
    def __init__(self, fn: FunctionFacts, layout: DataLayout, vscale: int | None) -> None:
        self.fn = fn
        self.layout = layout
        self.graph = LaneGraph(fn, layout, vscale)
        self.instruction: Instruction | None = None
        self.made: list[Node] = self.graph.leaves
        """Where new nodes go."""
        self.allocas = 0
        self.passed: dict[Operand, Lanes] = {}
        """The arguments of the current call, under their attributes."""
        self._shapes: dict[Type, tuple[Type, ...]] = {}
        self._constants: dict[tuple[Type, int | str], Node] = {}
        self._straight: dict[int, tuple[Route, ...]] = {}
        self._side_by_side: dict[int, tuple[Route, ...]] = {}
        self._depth = 0

    def add(
        self,
        op: Op,
        of: Type,
        args: Lanes = (),
        lane: int | None = None,
        detail: Any = None,
        flags: frozenset[str] = NO_FLAGS,
    ) -> Node:
        """A node of the current instruction."""
        nodes = self.graph.nodes
        node = Node(len(nodes), op, of, args, detail, self.instruction, lane, flags)
        nodes.append(node)
        self.made.append(node)
        return node

    def apply(
        self,
        kind: type[Operation],
        of: Type,
        args: Lanes,
        lane: int | None = None,
        flags: frozenset[str] = NO_FLAGS,
        detail: Hashable = None,
    ) -> Node:
        """A node of the current instruction that computes."""
        return self.add(self.operation(kind, args[0].type, of, detail), of, args, lane, None, flags)

    def operation(
        self, kind: type[Operation], source: Type, of: Type, detail: Hashable
    ) -> Operation:
        """Pointers count as their addresses."""
        if isinstance(source, PointerType):
            source = IntType(self.layout.pointer_bits(source.address_space))
        return kind.at(source, of, detail)

    def fixed(self, of: Type) -> Type:
        """With the length that a scalable vector has, if `vscale` is given."""
        vscale = self.graph.vscale
        if vscale and isinstance(of, VectorType) and of.scalable:
            return VectorType(of.count * vscale, of.element)
        return of

    def leaf(self, op: Op, of: Type, detail: Any = None, lane: int | None = None) -> Node:
        nodes = self.graph.nodes
        node = Node(len(nodes), op, of, (), detail, None, lane, NO_FLAGS)
        nodes.append(node)
        self.graph.leaves.append(node)
        return node

    def constant(self, of: Type, bits: int) -> Node:
        node = self._constants.get((of, bits))
        if node is None:
            node = self._constants[of, bits] = self.leaf(Kind.CONSTANT, of, bits)
        return node

    def shape(self, of: Type) -> tuple[Type, ...]:
        """The type of each lane. A type that cannot be split is its own single lane."""
        if isinstance(of, IntType | FloatType | PointerType):
            return (of,)
        shape = self._shapes.get(of)
        if shape is None:
            shape = self._shapes[of] = self._split(of)
        return shape

    def split_shape(self, of: Type) -> tuple[Type, ...]:
        """Like `shape`, for an expansion that needs true lanes."""
        shape = self.shape(of)
        if not shape or not is_lane_type(shape[0]):
            raise UnmodelledError
        return shape

    def numbering(self, of: Type) -> Sequence[int | None]:
        """The `lane` of each node of a value."""
        shape = self.shape(of)
        return (None,) if len(shape) == 1 and shape[0] == of else range(len(shape))

    def operand(self, operand: Operand) -> Lanes:
        if self.passed and operand in self.passed:
            return self.passed[operand]
        value, values = operand.value, self.graph.values
        lanes = values.get(value)
        if lanes is not None and (value.type is operand.type or value.type == operand.type):
            return lanes
        if isinstance(value, Metadata | Block):
            return ()
        lanes = values.get(operand)
        if lanes is None:
            if not isinstance(value, Constant):
                self._note_undefined()
                lanes = self._unknown(operand.type)
            else:
                lanes = self._constant_lanes(operand)
            values[operand] = lanes
        return lanes

    def split(self, operand: Operand) -> Lanes:
        """Like `operand`, for an expansion that needs true lanes."""
        lanes = self.operand(operand)
        if not lanes or not is_lane_type(lanes[0].type):
            raise UnmodelledError
        return lanes

    def spread(self, operand: Operand, count: int) -> Lanes:
        """`count` lanes: a vector's own, or a scalar in each."""
        lanes = self.split(operand)
        if not isinstance(operand.type, VectorType):
            require(len(lanes) == 1)
            return lanes * count
        require(len(lanes) == count)
        return lanes

    def route(self, routes: Iterable[Route | None], cause: str = "") -> Lanes:
        """Bypasses the current instruction. `cause` says why a lane without a route is poison."""
        instruction = self.instruction
        assert instruction is not None
        taken = self.graph.routes[instruction] = tuple(routes)
        operands = [self.operand(each) for each in instruction.operands]
        of, numbers = instruction.type.scalar, self.numbering(instruction.type)
        return tuple(
            operands[each[0]][each[1]] if each else self.add(Kind.POISON, of, (), lane, cause)
            for each, lane in zip(taken, numbers, strict=True)
        )

    def straight(self, count: int) -> tuple[Route, ...]:
        """The routes that leave each lane of the first operand where it is."""
        if count not in self._straight:
            self._straight[count] = tuple(Route(0, lane) for lane in range(count))
        return self._straight[count]

    def side_by_side(self, count: int) -> tuple[Route, ...]:
        """The route for each element of a shuffle's mask."""
        if count not in self._side_by_side:
            second = (Route(1, lane) for lane in range(count))
            self._side_by_side[count] = (*self.straight(count), *second)
        return self._side_by_side[count]

    def regroup(self, lanes: Lanes, to: Type) -> Lanes:
        """The same bits as lanes of another width. Lane 0 lies at the lowest address."""
        shape, numbers = self.split_shape(to), self.numbering(to)
        old, new = lanes[0].type, shape[0]
        if not isinstance(old, IntType | FloatType) or not isinstance(new, IntType | FloatType):
            raise UnmodelledError
        require(old.bits * len(lanes) == new.bits * len(shape))
        order = -1 if self.layout.big_endian else 1
        lanes, result = lanes[::order], []
        for position, lane in zip(range(len(shape))[::order], numbers, strict=True):
            start, end = position * new.bits, (position + 1) * new.bits
            pieces = []
            for source in range(start // old.bits, (end - 1) // old.bits + 1):
                low, high = max(start, source * old.bits), min(end, (source + 1) * old.bits)
                piece = lanes[source]
                if high - low < old.bits:
                    of = new if high - low == new.bits else IntType(high - low)
                    piece = self.add(Kind.SLICE, of, (piece,), lane, low - source * old.bits)
                pieces.append(piece)
            if len(pieces) > 1:
                pieces = [self.add(Kind.CONCAT, new, tuple(pieces), lane)]
            elif pieces[0].type != new:
                pieces = [self.add(Kind.BITCAST, new, (pieces[0],), lane)]
            result.append(pieces[0])
        return tuple(result)

    def addresses(
        self, source: Type, operands: list[Operand], flags: frozenset[str], result: Type
    ) -> Lanes:
        """The lanes of a `getelementptr`."""
        shape = self.split_shape(result)
        require(isinstance(shape[0], PointerType))
        columns = [self.spread(each, len(shape)) for each in operands]
        return tuple(
            self._address(source, row, flags, lane)
            for lane, *row in zip(self.numbering(result), *columns, strict=True)
        )

    def _address(
        self, source: Type, row: list[Node], flags: frozenset[str], lane: int | None
    ) -> Node:
        pointer, steps, variables = row[0], [], []
        require(isinstance(pointer.type, PointerType))
        base, indices, offset = address_of(pointer)
        if len(indices) > _MAX_MERGED_INDICES:
            base, indices, offset = Address(pointer)
        stepped: Type = ArrayType(0, self.fixed(source))
        for index in row[1:]:
            if not isinstance(index.type, IntType):
                raise IllTypedError
            constant = signed(index.detail, index.type.bits) if index.op is Kind.CONSTANT else None
            if isinstance(stepped, ArrayType | VectorType):
                scale = self.layout.alloc_size(stepped.element)
                is_packed = isinstance(stepped, VectorType)
                stepped = stepped.element
                if scale is None or (is_packed and self.layout.size_in_bits(stepped) != 8 * scale):
                    raise UnmodelledError
            else:
                body, fields = struct_body(stepped), self.layout.field_offsets(stepped)
                if not body or not fields or constant is None or not 0 <= constant < len(fields):
                    raise UnmodelledError
                stepped, scale, constant = body.elements[constant], 1, fields[constant]
            steps.append(Step(scale, constant))
            if constant is None:
                variables.append(index)
                indices += ((index, scale),)
            else:
                offset += scale * constant
        args = (pointer, *variables)
        node = self.add(Kind.GETELEMENTPTR, pointer.type, args, lane, tuple(steps), flags)
        node.address = Address(base, indices, offset)
        return node

    def stepped(self, pointer: Node, index: Node, scale: int) -> Node:
        """The address `index * scale` bytes past `pointer`."""
        return self._address(ArrayType(scale, IntType(8)), [pointer, index], NO_FLAGS, None)

    def is_full(self) -> bool:
        """Past this size, the remaining instructions are left whole."""
        return len(self.graph.nodes) > _MAX_NODES

    def _split(self, of: Type) -> tuple[Type, ...]:
        if of is VOID:
            return ()
        leaves: list[Type] = []
        pending, steps = [of], 0
        while pending:
            each, steps = pending.pop(), steps + 1
            if is_lane_type(each):
                leaves.append(each)
                continue
            inner = members(self.fixed(each))
            if inner is None or len(leaves) + len(inner) > MAX_LANES or steps > 4 * MAX_LANES:
                self.graph.is_truncated |= (self.fixed(of).fixed_lanes or 0) > MAX_LANES
                return (of,)
            pending += reversed(inner)
        return tuple(leaves)

    def _note_undefined(self) -> None:
        """Unreachable code may use a value before its definition; nothing else may."""
        user = self.instruction
        if user and not self.graph.flaw and user.block in self.fn.function.cfg.reachable:
            self.graph.flaw = user

    def _unknown(self, of: Type) -> Lanes:
        if self.is_full():
            return (self.leaf(Kind.OPAQUE, of, PURE),)
        return tuple(self.leaf(Kind.OPAQUE, each, PURE) for each in self.shape(of))

    def _constant_lanes(self, operand: Operand) -> Lanes:
        value = operand.value
        if isinstance(value, IntConstant) and is_lane_type(value.type):
            return (self.constant(value.type, value.value),)
        saved = self.instruction, self.made, self._depth
        self.instruction, self.made, self._depth = None, self.graph.leaves, self._depth + 1
        try:
            if self._depth > _MAX_DEPTH or self.is_full():
                raise UnmodelledError
            lanes = self._elements(value)
            require(tuple(each.type for each in lanes) == self.shape(operand.type))
        except (UnmodelledError, IllTypedError):
            lanes = self._unknown(operand.type)
            text = " ".join(self.fn.function.source(operand.span).split())
            for lane, node in enumerate(lanes):
                node.op, node.detail, node.lane = (
                    Kind.EXPRESSION,
                    text,
                    lane if len(lanes) > 1 else None,
                )
        finally:
            self.instruction, self.made, self._depth = saved
        return lanes

    def _elements(self, constant: Value) -> Lanes:
        if not isinstance(constant, ConstantExpr):
            self.split_shape(constant.type)
        lanes: list[Node] = []
        pending: list[Value | None] = [constant]
        while pending:
            value = pending.pop()
            if value is None:
                raise IllTypedError
            if isinstance(value, ConstantExpr):
                lanes += self._expression(value)
            elif is_lane_type(value.type):
                lanes.append(self._scalar(value))
            elif (fixed := self.fixed(value.type)) is not value.type:
                pending += [element_of(value, 0)] * (fixed.fixed_lanes or 0)
            else:
                count = len(members(value.type) or ())
                pending += [element_of(value, index) for index in reversed(range(count))]
        return tuple(lanes)

    def _scalar(self, value: Value) -> Node:
        of = value.type
        match value:
            case IntConstant():
                return self.constant(of, value.value)
            case FloatConstant():
                return self.constant(of, value.bits)
            case Zero():
                return self.constant(of, 0)
            case Undef():
                return self.leaf(Kind.UNDEF, of)
            case Poison() | GlobalRef():
                name = value.name if isinstance(value, GlobalRef) else ""
                if (of, name) not in self._constants:
                    self._constants[of, name] = self.leaf(
                        Kind.GLOBAL if name else Kind.POISON, of, name
                    )
                return self._constants[of, name]
        raise IllTypedError

    def _expression(self, value: ConstantExpr) -> Lanes:
        operands = value.operands
        if value.opcode == "getelementptr" and value.source_type and operands:
            return self.addresses(value.source_type, operands, value.flags, value.type)
        if value.opcode == "bitcast" and len(operands) == 1 and operands[0].type == value.type:
            return self.operand(operands[0])
        if value.opcode == "insertelement" and len(operands) == 3:
            lanes, at = self.split(operands[0]), operands[2].as_unsigned()
            if at is not None and at < len(lanes):
                return lanes[:at] + self.split(operands[1]) + lanes[at + 1 :]
        is_address = len(operands) == 1 and isinstance(operands[0].type, PointerType)
        if value.opcode == "ptrtoint" and is_address and isinstance(value.type, IntType):
            return (self.add(Kind.PTRTOINT, value.type, self.split(operands[0])),)
        return self._folded(value, [self.split(each) for each in operands])

    def _folded(self, value: ConstantExpr, columns: list[Lanes]) -> Lanes:
        """An expression that moves lanes, or computes on numbers."""
        of, kind = value.type.scalar, of_opcode(value.opcode)
        numbers: list[int | None] = [None]
        match value.opcode, columns:
            case "extractelement", [lanes, [index]]:
                return _picked(lanes, [index])
            case "shufflevector", [left, right, mask]:
                return _picked(left + right, mask)
            case "bitcast", [lanes] if all(each.op is Kind.CONSTANT for each in lanes):
                sizes = len(self.graph.nodes), len(self.made)
                try:
                    numbers = [constant_of(each) for each in self.regroup(lanes, value.type)]
                finally:  # The slices have served their purpose.
                    del self.graph.nodes[sizes[0] :], self.made[sizes[1] :]
            case "add" | "sub" | "xor", [[a], [b]] if a.op is b.op is Kind.CONSTANT and kind:
                require(isinstance(of, IntType) and a.type == b.type == of)
                numbers = [fold(kind.at(of), value.flags, a.detail, b.detail)]
        if None in numbers:
            raise UnmodelledError
        return tuple(self.constant(of, each or 0) for each in numbers)


def _picked(lanes: Lanes, indices: Sequence[Node]) -> Lanes:
    if not all(each.op is Kind.CONSTANT and each.detail < len(lanes) for each in indices):
        raise UnmodelledError
    return tuple(lanes[each.detail] for each in indices)
