"""One seeded input, made up as the two runs ask for it."""

import random
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from lanelens.ir.layout import DataLayout
from lanelens.ir.types import ArrayType, FloatType, IntType, PointerType, Type, VectorType
from lanelens.ir.values import FloatConstant, IntConstant, Poison, Zero, element_of
from lanelens.ir.values import Value as Constant
from lanelens.lanes.graph.alias import is_own_object
from lanelens.lanes.graph.builder import is_lane_type
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.lanes.proof.results import Given
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    POISON,
    Cell,
    Object,
    Pointer,
    Value,
)
from lanelens.semantics.formats import Format, format_of


class Style(NamedTuple):
    values: str
    """`distinct`, `small`, `edges`, `random` or `mixed`."""
    seed: int = 0
    is_roomy: bool = False
    """Objects are well aligned and grow for the vector run too, so that values get compared."""
    aliases: bool = False
    has_poison: bool = False
    calls_write: bool = False


class Hints(NamedTuple):
    """What makes an input likely to be defined and telling."""

    steering: frozenset[Node] = frozenset()
    """The inputs that decide branches, addresses, shift amounts and divisors."""
    constants: Sequence[int] = ()
    sizes: Sequence[int] = (4,)
    offsets: Mapping[Hashable, Sequence[int]] = {}
    """Those that are accessed behind each argument and global."""


def key_of(node: Node) -> Hashable:
    """Names an argument's lane or a global alike in both functions."""
    return (node.detail.index, node.lane) if node.op is Kind.ARGUMENT else node.detail


class Inputs:
    def __init__(
        self, src: LaneGraph, style: Style, hints: Hints, given: Given | None = None
    ) -> None:
        self.style = style
        self.layout = src.layout
        self.objects: list[Object] = []
        self.arguments: dict[Hashable, tuple[Node, Value]] = {}
        self.globals: dict[str, Object] = {}
        self.results: dict[Hashable, tuple[Node, Value]] = {}
        """What the functions that are called return."""
        self.passed: dict[Hashable, dict[int, Cell]] = {}
        """What they leave in the allocas that they are given."""
        self.random = random.Random(style.seed)
        self._scope, self._hints, self._given = src.fn.scope, hints, given or {}
        self._keys: dict[Object, Hashable] = {}
        self._initializers: dict[Object, Constant] = {}
        self._shared: list[Object] = []
        self._made = 0
        for node in src.leaves:
            if node.op is Kind.GLOBAL and style.aliases:
                self.variable(node.detail, src)
        for node in src.leaves:
            if node.op is Kind.ARGUMENT:
                self.arguments[key_of(node)] = node, self._argument(node)

    def new_object(self, name: str) -> Object:
        self.objects.append(Object(name, len(self.objects)))
        return self.objects[-1]

    def variable(self, name: str, graph: LaneGraph) -> Object:
        if name in self.globals:
            return self.globals[name]
        made = self.globals[name] = self.new_object(name)
        self._keys[made] = name
        variable = self._scope.variable(name) or graph.fn.scope.variable(name)
        if variable is None or not is_own_object(variable):
            made.is_unknown = True
            return made
        made.high = self.layout.alloc_size(variable.value_type) or 0
        made.can_grow = variable.initializer is None
        stated = variable.attributes.integer("align")
        natural = self.layout.abi_align(variable.value_type) or 1
        made.modulus = stated or (natural if made.can_grow else max(16, natural))
        made.is_constant = variable.kind == "constant"
        if made.is_constant and variable.initializer:
            self._initializers[made] = variable.initializer.value
        elif not made.is_constant:
            self._shared.append(made)
        return made

    def address(self, of: Object, *, is_final: bool) -> int:
        """Once the scalar run is over, as badly aligned as that run allows."""
        if of.address is None:
            spacing = 1 << min(40, max(12, self.layout.pointer_bits() - 10))
            of.address = (of.ordinal + 1) * spacing + of.residue
            if is_final and not self.style.is_roomy and self.style.seed % 3 != 2:
                of.address += of.modulus % spacing
        return of.address

    def fresh(self, of: Type, node: Node | None, name: str) -> Value:
        """`name` is for the object that a pointer leads to."""
        if isinstance(of, PointerType):
            return self._pointer(name, node)
        if not isinstance(of, IntType | FloatType):
            return MAYBE_POISON
        said = {each.kind.value: each.numbers for each in node.promises} if node else {}
        is_steering, chance = node in self._hints.steering, self.random.random
        if (
            self.style.has_poison
            and "noundef" not in said
            and chance() < (0.05 if is_steering else 0.3)
        ):
            return POISON
        self._made += 1
        kind = self.style.values
        if is_steering and kind != "distinct" and chance() < (0.95 if self.style.seed % 4 else 0.5):
            kind = "small"
        elif kind == "mixed":
            kind = self.random.choice(["small", "edges", "random", "distinct"])
        format_ = format_of(of)
        bits = self._float(format_, kind) if format_ else self._integer(of.bits, kind)
        if ends := said.get("range"):
            bits = ends[0] + bits % ((ends[1] - ends[0]) % (1 << of.bits) or 1)
        return bits % (1 << of.bits)

    def fill(
        self, of: Object, epoch: int, start: int, size: int, like: Type, node: Node | None
    ) -> None:
        """Makes up the bytes that nothing has read yet."""
        known = of.initial.setdefault(epoch, {})
        missing = [at for at in range(start, start + size) if at not in known]
        if (
            len(missing) == size
            and (value := self._content(of, epoch, start, size, like, node)) is not None
        ):
            known.update(dict.fromkeys(missing, Cell(value, like, start, size)))
            return
        for at in missing:
            byte = self._content(of, epoch, at, 1, IntType(8), None)
            known[at] = Cell(NONDETERMINISTIC if byte is None else byte, IntType(8), at, 1)

    def _content(
        self, of: Object, epoch: int, start: int, size: int, like: Type, node: Node | None
    ) -> Value | None:
        """None if the bytes must be taken one by one."""
        if of in self._initializers:
            return _in_constant(self.layout, self._initializers[of], start, size, like)
        if of.is_local and not epoch and of not in self._keys:
            return NONDETERMINISTIC
        given = self._given.get((self._keys.get(of), start)) if not epoch else None
        if given and not isinstance(like, PointerType):
            if given[0] != self.layout.size_in_bits(like):
                return None if size > 1 else self.fresh(like, node, "")
            return POISON if given[1] is None else given[1]
        index = f"[{start // size}]" if start % size == 0 else f"{start:+}"
        return self.fresh(like, node, f"{of.name}{index}")

    def _argument(self, node: Node) -> Value:
        argument, key = node.detail, key_of(node)
        if not isinstance(node.type, PointerType):
            given = self._given.get((key, None))
            if given is None:
                return self.fresh(node.type, node, "")
            return POISON if given[1] is None else given[1]
        name = argument.name + ("" if node.lane is None else f"[{node.lane}]")
        is_copy = "byval" in argument.attributes
        if not is_copy and "noalias" not in argument.attributes:
            pointer = self._pointer(name, node)
        else:
            pointer = Pointer(made := self.new_object(name), 0)
            made.is_private, made.is_local = True, is_copy
        if pointer.object and pointer.object.name == name:
            self._keys[pointer.object] = key
        carried = argument.attributes.type
        if carried and (of := pointer.object) and of.can_grow:
            of.high = max(of.high, pointer.offset + (self.layout.alloc_size(carried) or 0))
            of.low = min(of.low, pointer.offset)
            of.modulus = max(of.modulus, self.layout.abi_align(carried) or 1)
        return pointer

    def _pointer(self, name: str, node: Node | None) -> Pointer:
        choose, chance, hints = self.random.choice, self.random.random, self._hints
        if self.style.values == "edges" and node not in hints.steering and chance() < 0.2:
            return Pointer(None, 0)
        if self.style.aliases and self._shared and chance() < 0.7:
            other = choose(self._shared)
            ours = hints.offsets.get(key_of(node)) if node and node.op is Kind.ARGUMENT else None
            theirs = hints.offsets.get(self._keys.get(other))
            if ours and theirs and chance() < 0.7:  # Makes two of the accesses meet.
                return Pointer(other, choose(theirs) - choose(ours))
            step = choose([0, 1, 1, -1, -1, 2, -2, 3, -3, self.random.randint(-16, 16)])
            return Pointer(other, step * choose(hints.sizes))
        self._shared.append(self.new_object(name))
        return Pointer(self._shared[-1], 0)

    def _integer(self, bits: int, kind: str) -> int:
        source, sign = self.random, 1 << (bits - 1)
        if kind == "distinct" and bits > 2:
            return self._distinct()
        if kind == "small":
            return source.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 16, -1, -2])
        if kind != "edges":
            return source.getrandbits(source.choice([bits, bits, source.randint(1, bits)]))
        near = 1 << source.choice([7, 8, 15, 16, 31, 32, bits // 2, source.randrange(bits)])
        if self._hints.constants and source.random() < 0.3:
            return source.choice(self._hints.constants) + source.choice([0, 0, 1, -1])
        return source.choice(
            [0, 0, 1, -1, -1, 2, sign, sign, sign - 1, sign - 1, near, near - 1, -near]
        )

    def _distinct(self) -> int:
        """Small and readable, and with differences that seldom repeat."""
        made = self._made + self.style.seed % 7
        return made * (made + 1) // 2 % 101 + 1

    def _float(self, format_: Format, kind: str) -> int:
        source = self.random
        if kind == "distinct":
            return format_.encode(float(self._distinct()))
        if kind == "small":
            return format_.encode(source.choice([1.0, 2.0, 4.0, 0.5, -1.0, -2.0, 8.0, 3.0, 0.0]))
        if kind == "random":
            return format_.encode(source.uniform(-1, 1) * 2.0 ** source.randint(-3, 12))
        special = [
            0,
            0,
            1,
            format_.infinity,
            format_.infinity - 1,
            format_.nan,
            format_.encode(1.0),
        ]
        return source.choice(special) | source.choice([0, format_.sign])


def _in_constant(
    layout: DataLayout, value: Constant | None, start: int, size: int, like: Type
) -> Value | None:
    while value is not None and not is_lane_type(value.type):
        of = value.type
        if isinstance(of, ArrayType | VectorType):
            stride = layout.alloc_size(of.element) or 1
            if isinstance(of, VectorType) and layout.size_in_bits(of.element) != 8 * stride:
                return MAYBE_POISON
            index, start = divmod(start, stride)
        else:
            offsets = layout.field_offsets(of) or (0,)
            index = sum(each <= start for each in offsets[1:])
            start -= offsets[index]
        value = element_of(value, index)
    if not isinstance(value, IntConstant | FloatConstant):
        is_null = isinstance(value, Zero) and value.type == like and not start
        return (
            Pointer(None, 0)
            if is_null
            else POISON
            if isinstance(value, Poison) and size == 1
            else MAYBE_POISON
        )
    bits = value.value if isinstance(value, IntConstant) else value.bits
    whole = layout.store_size(value.type) or 0
    if start + size > whole or isinstance(like, PointerType):
        return None if size > 1 else NONDETERMINISTIC
    shift = whole - start - size if layout.big_endian else start
    return bits >> 8 * shift & ((1 << (layout.size_in_bits(like) or 0)) - 1)
