"""One seeded input, made up as the two runs ask for it."""

import random
from collections.abc import Hashable
from functools import cached_property

from lanelens.core.facts import Scope
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import ArrayType, FloatType, IntType, PointerType, Type, VectorType
from lanelens.ir.values import FloatConstant, IntConstant, Poison, Zero, element_of
from lanelens.ir.values import Value as Constant
from lanelens.lanes.graph.alias import is_own_object
from lanelens.lanes.graph.builder import is_lane_type
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.lanes.proof.results import Given
from lanelens.lanes.witness.hints import Hints, key_of
from lanelens.lanes.witness.numbers import Numbers, pinned_by
from lanelens.lanes.witness.plans import Plan, Values
from lanelens.lanes.witness.values import (
    MAYBE_POISON,
    NONDETERMINISTIC,
    NULL,
    POISON,
    Cell,
    Cells,
    InconclusiveError,
    Object,
    Pointer,
    Value,
)
from lanelens.semantics.calls import Location, memory_of
from lanelens.semantics.promises import NOUNDEF, PromiseKind

_BYTE = IntType(8)
_IN_TGT = -1
"""The epoch of a constant as the module of `tgt` defines it."""
_GONE = ("byval", "inalloca", "preallocated", "dead_on_return")
"""What is stored through such an argument does not outlast the call."""
_VISIBLE = (Location.ARGMEM, Location.OTHER)


class Inputs:
    def __init__(
        self,
        src: LaneGraph,
        plan: Plan,
        hints: Hints,
        given: Given | None = None,
        *,
        has_null: bool = True,
    ) -> None:
        self.plan, self.hints, self.given = plan, hints, given or {}
        self.layout = src.layout
        self.objects: list[Object] = []
        self.arguments: dict[Hashable, tuple[Node, Value]] = {}
        self.globals: dict[str, Object] = {}
        self.results: dict[Hashable, tuple[Node, Value]] = {}
        """What the functions that are called return."""
        self.guests: list[tuple[str, Pointer]] = []
        """The pointers that lead into the object of another."""
        self.has_poison = False
        self.reach = 1 << min(32, max(10, hints.pointer_bits - 12))
        """How far an object may grow either way."""
        self._numbers = Numbers(plan, hints)
        self._random = self._numbers.random
        self._pinned = pinned_by(plan, hints)
        self._src, self._has_null = src, has_null
        self._keys: dict[Object, Hashable] = {}
        self._initializers: dict[tuple[Object, int], Constant] = {}
        self._left: dict[Hashable, Cells] = {}
        self._shared: list[Object] = []
        self._range: Pointer | None = None
        self._attributes = [each.attributes for each in src.fn.function.arguments]
        self._pointers: list[int] = []
        for node in src.leaves:
            if node.op is Kind.GLOBAL:
                self.variable(node.detail, src)
        for node in src.leaves:
            if node.op is Kind.ARGUMENT:
                value = self._argument(node)
                self.arguments[key_of(node)] = node, value
                self._pointers += [node.detail.index] if isinstance(value, Pointer) else []

    @cached_property
    def choices(self) -> random.Random:
        """For what is no value of the input, so that those stay as they are without it."""
        return random.Random(~self.plan.seed)

    def new_object(self, name: str) -> Object:
        self.objects.append(Object(name, len(self.objects)))
        return self.objects[-1]

    def allows(self, value: Value, *, writes: bool) -> bool:
        """Whether the attributes of `src` let a callee go through the pointer."""
        if not isinstance(value, Pointer) or not value.object:
            return False
        number = value.via[0] if value.via else 0
        if not 0 < number <= len(self._pointers):
            return value.object.is_local or all(self.hints.memory[writes] & e for e in _VISIBLE)
        said = self._attributes[self._pointers[number - 1]]
        return bool(memory_of(said)[writes] & self.hints.memory[writes] & _VISIBLE[0])

    def left_by_call(self, key: Hashable) -> Cells:
        """What a call leaves in the alloca that it is given."""
        return self._left.setdefault(key, Cells())

    def variable(self, name: str, graph: LaneGraph) -> Object | None:
        """None if the name may stand for another's object, or for none."""
        scope = graph.fn.scope
        if name not in self.globals:
            variable = scope.variable(name)
            if variable and (not is_own_object(variable) or "extern_weak" in variable.attributes):
                return None
            self.globals[name] = self._global(name, scope)
        made = self.globals[name]
        if name in self.hints.redefined and scope is not self._src.fn.scope:
            other = self._global(name, scope)
            facts = [(e.high, e.can_grow, e.is_constant, e.is_unknown) for e in (made, other)]
            self.objects.pop()
            if facts[0] != facts[1] or other.modulus > made.modulus:
                raise InconclusiveError
            if (other, 0) in self._initializers:
                self._initializers[made, _IN_TGT] = self._initializers[other, 0]
        return made

    def version(self, of: Object, *, is_src: bool) -> int:
        """The epoch in which a constant is read."""
        return 0 if is_src or (of, _IN_TGT) not in self._initializers else _IN_TGT

    def address(self, of: Object, *, is_final: bool) -> int:
        """Once the run of `src` is over, as badly aligned as that run allows."""
        if of.address is None:
            spacing = 1 << min(40, max(12, self.hints.pointer_bits - 10))
            if (of.ordinal + 2) * spacing >> self.hints.pointer_bits or of.high > spacing // 2:
                raise InconclusiveError
            address = (of.ordinal + 1) * spacing + of.residue
            if is_final and not self.plan.is_roomy and self.plan.seed % 3 != 2:
                address += of.modulus % spacing
            elif self.plan.seed % 4 == 3:  # Code may go by the low bits of an address.
                address += max(of.modulus, 4) * (1 + (of.ordinal + self.plan.seed) % 13) % spacing
            of.address, of.residue, of.modulus = address, address % spacing, spacing
        return of.address

    def fresh(self, of: Type, node: Node | None, name: str) -> Value:
        """`name` is for the object that a pointer leads to."""
        if isinstance(of, PointerType):
            return self._pointer(name, node)
        if not isinstance(of, IntType | FloatType):
            return MAYBE_POISON
        pinned = self._pinned.get(node) if node else None
        bits = self._numbers.next(of, node) if pinned is None else pinned
        promises = node.promises if node else ()
        if self.plan.has_poison and pinned is None and NOUNDEF not in promises:
            is_rare = node in self.hints.steering or (self.plan.rounds and self.plan.seed % 2)
            if self.choices.random() < (0.05 if is_rare else 0.3):
                self.has_poison = True
                return POISON
        for kind, ends in promises:
            if kind is PromiseKind.RANGE:
                length = (ends[1] - ends[0]) % (1 << of.bits) or 1
                if (bits - ends[0]) % (1 << of.bits) >= length:
                    bits = ends[0] + bits % length
        return bits % (1 << of.bits)

    def element(self, of: Object, given: Cells, start: int, load: Node) -> Cell | None:
        """The usual case of `fill`: one more number of an array."""
        if of.is_constant or of.is_local or self.given or type(load.type) is PointerType:
            return None
        content = self.fresh(load.type, load, ""), load.type, start, given.grain, None, 0
        given.entries[start] = cell = tuple.__new__(Cell, content)
        return cell

    def fill(
        self, of: Object, epoch: int, start: int, size: int, like: Type, node: Node | None
    ) -> Cells:
        """Makes up the bytes that nothing has read yet."""
        known = of.initial.get(epoch) or of.initial.setdefault(epoch, Cells())
        missing = [at for at in range(start, start + size) if known.at(at) is None]
        is_new = len(missing) == size
        if is_new and (value := self._content(of, epoch, start, size, like, node)) is not None:
            known.put(Cell(value, like, start, size))
            return known
        for at in missing:
            byte = self._content(of, epoch, at, 1, _BYTE, None)
            known.put(Cell(NONDETERMINISTIC if byte is None else byte, _BYTE, at, 1))
        return known

    def _global(self, name: str, scope: Scope) -> Object:
        made, variable = self.new_object(name), scope.variable(name)
        self._keys[made] = name
        if variable is None:
            made.is_unknown = True
            return made
        made.high = self.layout.alloc_size(variable.value_type) or 0
        made.can_grow, made.starts_at_zero = variable.initializer is None, True
        stated = variable.attributes.integer("align")
        natural = self.layout.abi_align(variable.value_type) or 1
        made.modulus = stated or (natural if made.can_grow else max(16, natural))
        made.is_constant = variable.kind == "constant"
        if made.is_constant and variable.initializer:
            self._initializers[made, 0] = variable.initializer.value
        elif not made.is_constant and name not in self.globals:
            self._shared.append(made)
        return made

    def _content(
        self, of: Object, epoch: int, start: int, size: int, like: Type, node: Node | None
    ) -> Value | None:
        """None if the bytes must be taken one by one."""
        if initializer := self._initializers.get((of, epoch)):
            return _in_constant(self.layout, initializer, start, size, like)
        if of.is_local and not epoch and of not in self._keys:
            return NONDETERMINISTIC
        given = self.given.get((self._keys.get(of), start)) if not epoch else None
        if given and not isinstance(like, PointerType):
            if given[0] != self.layout.size_in_bits(like):
                return None if size > 1 else self.fresh(like, node, "")
            return self._suggested(given[1])
        index = f"[{start // size}]" if start % size == 0 else f"{start:+}"
        return self.fresh(like, node, f"{of.name}{index}")

    def _suggested(self, bits: int | None) -> Value:
        self.has_poison |= bits is None
        return POISON if bits is None else bits

    def _argument(self, node: Node) -> Value:
        argument, key = node.detail, key_of(node)
        if not isinstance(node.type, PointerType):
            given = self.given.get((key, None))
            return self.fresh(node.type, node, "") if given is None else self._suggested(given[1])
        name = argument.name + ("" if node.lane is None else f"[{node.lane}]")
        said = argument.attributes
        is_gone = any(each in said for each in _GONE)
        if not is_gone and ("noalias" not in said or node in self._pinned):
            pointer = self._pointer(name, node)
        else:
            pointer = Pointer(made := self.new_object(name), 0)
            made.is_private, made.is_local = True, is_gone
        if pointer.object and pointer.object.name == name:
            self._keys[pointer.object] = key
        if said.type and (of := pointer.object) and of.can_grow:
            of.high = max(of.high, pointer.offset + (self.layout.alloc_size(said.type) or 0))
            of.low = min(of.low, pointer.offset)
            of.modulus = max(of.modulus, self.layout.abi_align(said.type) or 1)
        return pointer

    def _pointer(self, name: str, node: Node | None) -> Pointer:
        plan, hints = self.plan, self.hints
        if (offset := self._pinned.get(node) if node else None) is not None:
            if self._range:  # The two ends of one array.
                return Pointer(self._range.object, offset - self._range.offset)
            self._range = Pointer(self.new_object(name), offset)
            return Pointer(self._range.object, 0)
        may_be_null = self._has_null and plan.values is Values.EDGES and node not in hints.steering
        if may_be_null and self._random.random() < 0.2:
            return NULL
        if guest := self._guest(name, node):
            self.guests.append((name, guest))
            return guest
        self._shared.append(self.new_object(name))
        return Pointer(self._shared[-1], 0)

    def _guest(self, name: str, node: Node | None) -> Pointer | None:
        overlap, hints = self.plan.overlap, self.hints
        if overlap and overlap.guest == name:
            hosts = (each for each in self.objects if each.name == overlap.host)
            return next((Pointer(e, overlap.offset) for e in hosts if not e.is_private), None)
        if not self.plan.aliases or not self._shared or self.choices.random() > 0.7:
            return None
        choose, other = self.choices.choice, self.choices.choice(self._shared)
        ours = hints.offsets.get(key_of(node)) if node and node.op is Kind.ARGUMENT else None
        theirs = hints.offsets.get(self._keys.get(other))
        if ours and theirs and self.choices.random() < 0.7:  # Makes two of the accesses meet.
            return Pointer(other, choose(theirs) - choose(ours))
        step = choose([0, 1, 1, -1, -1, 2, -2, 3, -3, self.choices.randint(-16, 16)])
        return Pointer(other, step * choose(hints.sizes))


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
