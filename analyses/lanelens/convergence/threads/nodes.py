"""Makes the nodes and objects of a kernel. Addresses that are constant are folded at once."""

from collections.abc import Collection, Sequence
from typing import Any

from lanelens.convergence.threads import folding
from lanelens.convergence.threads.kernel import Frame, Node, Object, Op, Segment, Space
from lanelens.convergence.threads.meanings import Id, Special
from lanelens.convergence.threads.spellings import query
from lanelens.convergence.threads.values import Held
from lanelens.core.facts import FunctionFacts
from lanelens.core.layouts import layout_of
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.names import plain
from lanelens.ir.types import (
    I32,
    ArrayType,
    IntType,
    PointerType,
    Type,
    VectorType,
    member_type,
    struct_body,
)
from lanelens.ir.values import (
    ConstantExpr,
    FloatConstant,
    GlobalRef,
    IntConstant,
    Operand,
    Value,
    Zero,
    element_of,
)
from lanelens.semantics.operations import signed

MOST_ELEMENTS = 64
_DEEPEST_CONSTANT = 6
_RUNTIME_LAYOUTS = {
    Special.DISPATCH_PACKET: {Id.LOCAL_SIZE: (4, 2), Id.GLOBAL_SIZE: (12, 4)},
    Special.IMPLICIT_ARGUMENTS: {
        Id.GROUPS: (0, 4),
        Id.LOCAL_SIZE: (12, 2),
        Id.GLOBAL_OFFSET: (40, 8),
    },
}
"""Where the x of each lies, and its size (AMDGPU's user guide, code objects from version 5)."""
_ATOMIC_NAMES = {"min": "smin", "max": "smax", "fmin": "minnum", "fmax": "maxnum"}
_ATOMIC_OPERATIONS = frozenset("add sub and or xor min max umin umax fadd fsub fmin fmax".split())  # noqa: SIM905


def member_count(of: Type) -> int | None:
    """For a vector or aggregate that is small enough to hold."""
    body = struct_body(of)
    count = (
        len(body.elements) if body else of.count if isinstance(of, ArrayType) else of.fixed_lanes
    )
    return count if count is not None and count <= MOST_ELEMENTS else None


def constant_value(value: Value | None, depth: int = 0) -> Held:
    if isinstance(value, IntConstant):
        return value.value
    if isinstance(value, FloatConstant):
        return value.bits
    if value and depth < _DEEPEST_CONSTANT and (count := member_count(value.type)):
        return [constant_value(element_of(value, index), depth + 1) for index in range(count)]
    return 0 if isinstance(value, Zero) and isinstance(value.type, PointerType) else None


class NodeBuilder:
    segment: Segment
    instruction: Instruction
    """What the nodes that are added next come from."""

    def __init__(self, fn: FunctionFacts) -> None:
        self.scope, self.layout = fn.scope, layout_of(fn.scope)
        self.segments: list[Segment] = []
        self.objects: list[Object] = []
        self.inlined = 0
        self._named: dict[str | Special, Object | None] = {}
        self._queries: dict[int, tuple[Id, int, int]] = {}
        """By address."""
        self.new_object("memory", Space.GLOBAL)

    def begin(self, frame: Frame, block: Block) -> Segment:
        self.segment = Segment(frame, block)
        self.segments.append(self.segment)
        return self.segment

    def add(self, op: Op, operands: list[Node], detail: Any = None, of: Type | None = None) -> Node:
        node = Node(
            op, of or self.instruction.type, operands, detail, self.instruction, self.segment
        )
        self.segment.nodes.append(node)
        return node

    @staticmethod
    def constant(of: Type, value: Held) -> Node:
        return Node(Op.CONSTANT, of, [], value)

    def retyped(self, node: Node, of: Type) -> Node:
        if node.type == of:
            return node
        is_constant = node.op is Op.CONSTANT
        return self.constant(of, node.detail) if is_constant else self.add(Op.COPY, [node], of=of)

    def new_object(self, name: str, space: Space, of: Type | None = None) -> Object:
        self.objects.append(Object(len(self.objects), name, space, of))
        return self.objects[-1]

    def operand(self, operand: Operand, depth: int = 0) -> Node:
        """A constant. Anything else is unknown."""
        value, of = operand.value, operand.type
        if isinstance(value, GlobalRef):
            found = self._global(value.name)
            return Node(Op.CONSTANT, of, [], found.address if found else None, text=value.name)
        if isinstance(value, ConstantExpr) and value.operands and depth < _DEEPEST_CONSTANT:
            operands = [self.operand(each, depth + 1) for each in value.operands]
            if value.source_type:
                return self.address(of, value.source_type, operands)
            if value.opcode in ("addrspacecast", "bitcast") and isinstance(of, PointerType):
                return self.retyped(operands[0], of)
            return self.add(Op.OPAQUE, operands, False, of)
        text = self.segment.frame.fn.function.source(operand.span)
        return Node(Op.CONSTANT, of, [], constant_value(value), text=text)

    def _global(self, name: str) -> Object | None:
        if name not in self._named:
            variable, found = self.scope.variable(name), None
            if variable and variable.kind in ("global", "constant"):
                is_shared = variable.attributes.get("addrspace") == "3"
                space = Space.SHARED if is_shared else Space.GLOBAL
                found = self.new_object(name, space, variable.value_type)
                built_in = query(plain(name)) if name.startswith("@__spirv_BuiltIn") else None
                if built_in and isinstance(built_in.meaning, Id):
                    size = self.layout.alloc_size(variable.value_type.scalar) or 0
                    self._fill(found, {built_in.meaning: (0, size)})
                elif name.startswith("@__spirv_"):
                    found = None
                elif (
                    variable.kind == "constant"
                    and "externally_initialized" not in variable.attributes
                ):
                    found.initializer = variable.initializer
            self._named[name] = found
        return self._named[name]

    def runtime_block(self, which: Special) -> Node:
        if not (found := self._named.get(which)):
            found = self._named[which] = self.new_object("", Space.GLOBAL)
            self._fill(found, _RUNTIME_LAYOUTS[which])
        return self.constant(self.instruction.type, found.address)

    def _fill(self, block: Object, fields: dict[Id, tuple[int, int]]) -> None:
        block.layout = {
            start + axis * size: (id_, axis, size)
            for id_, (start, size) in fields.items()
            for axis in reversed(range(3))
        }
        self._queries |= {block.address + at: each for at, each in block.layout.items()}

    def load(self, pointer: Node, of: Type) -> Node:
        is_placed = pointer.op is Op.CONSTANT and isinstance(pointer.detail, int)
        if is_placed and pointer.detail in self._queries:
            id_, axis, size = self._queries[pointer.detail]
            if of == IntType(8 * size):
                return self.add(Op.QUERY, [self.constant(I32, axis)], id_, of)
        return self.add(Op.LOAD, [pointer], of=of)

    def extract(self, vector: Node, index: Node) -> Node:
        """One id of a SPIR-V built-in vector is asked for alone, since the others may go unused."""
        pointer = vector.operands[0] if vector.op is Op.LOAD else index
        if vector.op is Op.LOAD and pointer.op is index.op is Op.CONSTANT:
            size = self.layout.alloc_size(vector.type.scalar)
            is_known = isinstance(pointer.detail, int) and isinstance(index.detail, int) and size
            if is_known and (address := pointer.detail + index.detail * size) in self._queries:
                return self.load(self.constant(pointer.type, address), vector.type.scalar)
        return self.add(Op.EXTRACT, [vector, index], ())

    def address(self, of: Type, source: Type, operands: Sequence[Node]) -> Node:
        base, offset = operands[0], 0
        indices: list[Node] = []
        steps: list[tuple[int, int]] = []
        within: Type | None = ArrayType(0, source)
        for index in operands[1:]:
            number = index.detail if index.op is Op.CONSTANT else None
            width = index.type.bits if isinstance(index.type, IntType) else 0
            fields = within and self.layout.field_offsets(within)
            if within and fields and isinstance(number, int) and number < len(fields):
                offset, within = offset + fields[number], member_type(within, number)
                continue
            within = within.element if isinstance(within, ArrayType | VectorType) else None
            stride = self.layout.alloc_size(within) if within else None
            if stride is None or not width or not isinstance(of, PointerType):
                return self.add(Op.OPAQUE, list(operands), False, of)
            if isinstance(number, int):
                offset += stride * signed(number, width)
            else:
                indices.append(index)
                steps.append((stride, width))
        if base.op is Op.CONSTANT and not indices:
            return self.constant(of, base.detail + offset if isinstance(base.detail, int) else None)
        return self.add(Op.ADDRESS, [base, *indices], (offset, steps), of)

    def atomic(self, words: str | Collection[str], operands: list[Node]) -> Node:
        """`words` holds the name of the operation."""
        words, of = [words] if isinstance(words, str) else words, operands[-1].type
        update: folding.Function | None = None
        if "cmpxchg" in words:
            update = lambda old, expected, new: new if old == expected else old  # noqa: E731
        elif "xchg" in words:
            update = lambda _, new: new  # noqa: E731
        elif "uinc_wrap" in words:
            update = lambda old, limit: 0 if old >= limit else old + 1  # noqa: E731
        for name in _ATOMIC_OPERATIONS.intersection(words):
            update = folding.function(_ATOMIC_NAMES.get(name, name), of, of)
        return self.add(Op.ATOMIC, operands, update or (lambda *_: None))
