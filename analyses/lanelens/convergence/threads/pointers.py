"""Which objects each node may point to, and so which nodes may write what another reads.

It goes by whole objects and ignores order. That is enough to slice by; the machine has addresses.
"""

from collections.abc import Iterator

from lanelens.convergence.threads.kernel import Kernel, Node, Object, Op, Space
from lanelens.ir.types import ArrayType, PointerType, Type, struct_body

Objects = frozenset[Object]
_NOTHING: Objects = frozenset()
_CARRIERS = (Op.PHI, Op.SELECT, Op.COPY, Op.EXTRACT, Op.INSERT, Op.SHUFFLE)


def _may_hold_pointer(of: Type) -> bool:
    return isinstance(of.scalar, PointerType | ArrayType) or struct_body(of) is not None


class Pointers:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._outer = frozenset(kernel.objects[:1])
        self._targets: dict[Node, Objects] = {}
        self._contents: dict[Object, Objects] = {}
        self._has_changed = True
        nodes = [each for each in kernel.nodes if each.op is not Op.COMPUTE]
        while self._has_changed:
            self._has_changed = False
            for node in nodes:
                self._visit(node)
        self.untracked = self._find_untracked(nodes)
        """Objects whose address goes where it is not followed, so that their bytes are unknown."""
        self.writers: dict[Object, list[Node]] = {}
        for node in nodes:
            for written in self.written(node):
                self.writers.setdefault(written, []).append(node)

    def of(self, node: Node) -> Objects:
        if node.op is Op.CONSTANT and node not in self._targets:
            found = isinstance(node.type, PointerType) and self._kernel.object_at(node.detail)
            self._targets[node] = frozenset([found]) if found else _NOTHING
        if node.op is Op.ARGUMENT and _may_hold_pointer(node.type):
            return self._outer
        return self._targets.get(node, _NOTHING)

    def read(self, node: Node) -> Objects:
        if node.op in (Op.LOAD, Op.ATOMIC):
            return self.of(node.operands[0])
        return self.of(node.operands[1]) if node.op is Op.COPY_BYTES else _NOTHING

    def written(self, node: Node) -> Objects:
        if node.op is Op.STORE:
            return self.of(node.operands[1])
        if node.op in (Op.ATOMIC, Op.COPY_BYTES, Op.FILL_BYTES):
            return self.of(node.operands[0])
        if node.op is Op.OPAQUE and node.detail:
            return _NOTHING.union(*map(self.of, node.operands))
        return _NOTHING

    def _held_in(self, objects: Objects, *, is_pointer: bool) -> Objects:
        held = _NOTHING.union(*(self._contents.get(each, _NOTHING) for each in objects))
        is_outer = is_pointer and any(each.space is Space.GLOBAL for each in objects)
        return held | self._outer if is_outer else held

    def _visit(self, node: Node) -> None:
        op, operands = node.op, node.operands
        if op in (Op.STORE, Op.COPY_BYTES, Op.ATOMIC):
            is_copy = op is Op.COPY_BYTES
            value = operands[0] if op is Op.STORE else operands[-1]
            kept = self._held_in(self.read(node), is_pointer=True) if is_copy else self.of(value)
            for holder in self.written(node) if kept else ():
                if not kept <= (old := self._contents.get(holder, _NOTHING)):
                    self._contents[holder], self._has_changed = old | kept, True
        if op in (Op.LOAD, Op.ATOMIC):
            targets = self._held_in(self.read(node), is_pointer=_may_hold_pointer(node.type))
        elif op is Op.ADDRESS:
            targets = self.of(operands[0])
        elif op in _CARRIERS:
            targets = _NOTHING.union(*map(self.of, operands))
        else:
            return
        if targets != self._targets.get(node, _NOTHING):
            self._targets[node], self._has_changed = targets, True

    def _find_untracked(self, nodes: list[Node]) -> set[Object]:
        found: set[Object] = set()
        pending = [each for node in nodes for each in self._lost_in(node)]
        while pending:
            if (each := pending.pop()) not in found:
                found.add(each)
                pending += self._contents.get(each, ())
        return found

    def _lost_in(self, node: Node) -> Iterator[Object]:
        """A call that only gets a pointer to outer memory writes it then and there, or never."""
        if node.op in (Op.OPAQUE, Op.SYNC):
            is_handed_on = (
                node.op is Op.SYNC
                or _may_hold_pointer(node.type)
                or (node.instruction is None or node.instruction.opcode != "call")
            )
            for operand in node.operands:
                for each in self.of(operand):
                    if is_handed_on or (node.detail and each.space is Space.PRIVATE):
                        yield each
