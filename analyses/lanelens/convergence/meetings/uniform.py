"""What is the same in all threads that enter a function together, whatever the inputs.

Unlike LLVM's uniformity, this holds for the whole workgroup and not just for a wave.
"""

from collections.abc import Iterator

from lanelens.convergence.operations import Role
from lanelens.convergence.threads.kernel import Kernel, Node, Object, Op, Segment, Space
from lanelens.convergence.threads.meanings import PER_GROUP, PER_THREAD, Team
from lanelens.convergence.threads.slicing import Slice
from lanelens.ir.cfg import depth_first
from lanelens.ir.types import PointerType

_NEVER_PRIVATE = (1, 3, 4)
"""The address spaces of global, shared and constant memory."""
Cause = Node | Segment | Object
_SOURCES = (Op.COPY_BYTES, Op.LANES_BELOW, Op.ATOMIC, Op.OPAQUE, Op.SYNC)


class Uniform:
    def __init__(self, part: Slice) -> None:
        self._kernel: Kernel = part.kernel
        self._pointers = part.pointers
        kernel = self._kernel
        self._has_clusters = any(each.detail.sync.team is Team.CLUSTER for each in kernel.syncs)
        self._next: dict[Cause, list[Cause]] = {}
        for cause, effect in self._edges(part):
            self._next.setdefault(cause, []).append(effect)
        pending: list[Cause] = [*filter(self._is_source, (*kernel.arguments, *kernel.nodes))]
        pending += (each for each in kernel.segments if each.is_doomed or not part.is_complete)
        self.divergent = depth_first(pending, lambda each: self._next.get(each, ())).keys()
        """Values that may differ, and segments that not all threads may run together."""

    def is_for_all(self, call: Node) -> bool:
        """Whether all threads run it together, each time that any does."""
        roles = call.detail.roles
        token: Node | None = roles.get("token")
        guards = (roles.get(each) for each in ("if", "unless", "scope"))
        if call.segment in self.divergent or any(each in self.divergent for each in guards):
            return False
        return not any(
            each.op is not Op.TOKEN or each.detail is Role.ANCHOR or each.segment in self.divergent
            for each in depth_first([token] if token else [], lambda each: each.operands)
        )

    def _is_source(self, node: Node) -> bool:
        if node.op in (Op.ARGUMENT, Op.CONSTANT):  # A pointer argument is a constant here.
            argument = self._kernel.fn.function.arguments[self._kernel.arguments.index(node)]
            return not self._kernel.is_entry_point and "inreg" not in argument.attributes
        if node.op is Op.QUERY:
            return node.detail in PER_THREAD or (self._has_clusters and node.detail in PER_GROUP)
        if node.op is Op.LOAD:
            return not self._is_plain_load(node)
        return node.op in _SOURCES or any(map(self._is_derived_constant, node.operands))

    def _is_derived_constant(self, node: Node) -> bool:
        """An offset from a pointer that callers may give each thread its own of."""
        if node.op is not Op.CONSTANT or self._kernel.is_entry_point:
            return False
        return any(
            each.name.startswith("%") and each.space is not Space.PRIVATE
            for each in self._pointers.of(node)
        )

    def _is_plain_load(self, load: Node) -> bool:
        address, flags = load.operands[0], load.instruction.flags if load.instruction else ()
        if "volatile" in flags or "atomic" in flags or self._has_clusters:
            return False
        read = self._pointers.read(load)
        if self._is_derived_constant(address) or any(each.layout for each in read):
            return False
        if isinstance(address.type, PointerType) and address.type.address_space in _NEVER_PRIVATE:
            return True
        return bool(read) and not any(
            each.space is Space.PRIVATE and each in self._pointers.untracked for each in read
        )

    def _edges(self, part: Slice) -> Iterator[tuple[Cause, Cause]]:
        """From each thing to those that are divergent, or partial, if it is."""
        for segment in self._kernel.segments:
            for branch in part.deciders.get(segment, ()):
                yield branch, segment
                yield branch.segment or segment, segment
            if loop := segment.loop:
                yield loop.header, segment
                yield from [(loop.parent.header, loop.header)] if loop.parent else ()
                yield from () if loop.is_reducible else [(segment, loop.header)]
            for node in filter(None, (*segment.nodes, segment.branch)):
                yield from ((operand, node) for operand in node.operands)
                if node.op is Op.PHI:
                    yield from ((each, node) for each in node.detail)
                    yield from ((each.branch, node) for each in node.detail if each.branch)
                elif node.op is Op.LOAD or self._pointers.written(node):
                    yield segment, node
                yield from ((node, each) for each in self._pointers.written(node))
                yield from (
                    (e, node) for e in self._pointers.read(node) if e.space is Space.PRIVATE
                )
