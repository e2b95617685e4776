"""Sees through casts, returns and the variables of -O0 code to where a value was made."""

from lanelens.convergence.threads.kernel import Kernel, Node, Op, Space
from lanelens.convergence.threads.meanings import Id
from lanelens.convergence.threads.pointers import Pointers
from lanelens.ir.cfg import depth_first

_LONGEST_CHAIN = 24


def opcode(node: Node) -> str:
    return node.instruction.opcode if node.instruction and node.op is Op.COMPUTE else ""


class Origins:
    def __init__(self, kernel: Kernel, pointers: Pointers) -> None:
        self._kernel, self._pointers = kernel, pointers

    def choices(self, node: Node) -> list[Node]:
        """The values that a PHI or a variable may have. Nothing for other nodes."""
        if node.op is Op.PHI:
            return node.operands
        if node.op is not Op.LOAD or node.operands[0].op is not Op.CONSTANT:
            return []
        variable = self._kernel.object_at(node.operands[0].detail)
        if variable is None or variable.space is not Space.PRIVATE or variable.type != node.type:
            return []
        writers = self._pointers.writers.get(variable, [])
        return [each.operands[0] for each in writers if each.op is Op.STORE]

    def of(self, node: Node) -> Node:
        for _ in range(_LONGEST_CHAIN):
            if node.op is Op.COPY or opcode(node) in ("zext", "sext", "trunc"):
                node = node.operands[0]
            elif len(choices := self.choices(node)) == 1:
                node = choices[0]
            else:
                break
        return node

    def number(self, node: Node) -> int | None:
        found = self.of(node)
        return found.detail if found.op is Op.CONSTANT and isinstance(found.detail, int) else None

    def axis(self, node: Node, id_: Id) -> int | None:
        """If the node is that id."""
        found = self.of(node)
        axis = (
            self.number(found.operands[0]) if found.op is Op.QUERY and found.detail is id_ else None
        )
        return axis if axis in range(3) else None

    def is_place(self, node: Node, depth: int = 3) -> bool:
        """Whether it is the workgroup's id, or a thread's in the grid, as that is usually made."""
        found = self.of(node)
        if found.op is Op.QUERY:
            return found.detail in (Id.GROUP, Id.GLOBAL)
        is_sum = depth > 0 and opcode(found) in ("add", "or", "mul", "shl")
        return is_sum and any(self.is_place(each, depth - 1) for each in found.operands)

    def is_input(self, node: Node) -> bool:
        """Whether it is computed from arguments or memory, other than by way of a vote."""

        def sources(each: Node) -> list[Node]:
            return [] if each.op is Op.SYNC else self.choices(each) or each.operands

        return any(
            each.op is Op.ARGUMENT
            or any(
                read.space is Space.GLOBAL and not read.layout for read in self._pointers.read(each)
            )
            for each in depth_first([node], sources)
        )

    def product(self, node: Node) -> tuple[Node, int]:
        """The node as something times a constant."""
        found = self.of(node)
        if opcode(found) in ("mul", "shl"):
            left, right = found.operands
            if (number := self.number(right)) is not None:
                return left, number if opcode(found) == "mul" else 1 << min(number, 64)
            if opcode(found) == "mul" and (number := self.number(left)) is not None:
                return right, number
        return found, 1
