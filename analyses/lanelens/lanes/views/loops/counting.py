"""Writes what a loop computes in terms of `i`, the number of the first round of a pass."""

from itertools import count

from lanelens.ir.instructions import Instruction
from lanelens.ir.types import PointerType
from lanelens.lanes.graph import Address, Formulas, Kind, Node
from lanelens.lanes.graph.formula import SumText, summed
from lanelens.lanes.graph.inductions import Sum
from lanelens.lanes.graph.nodes import ACCESSES, unpacked
from lanelens.lanes.views.loops.rounds import Loop
from lanelens.lanes.views.origins import stand_in

_TERM_WIDTH = 28


def spelt(total: Sum) -> str:
    """A pointer comes first, and what is subtracted last."""
    formulas = Formulas(_TERM_WIDTH)
    terms = sorted(total.terms.items(), key=lambda e: (not _is_base(*e), e[1] < 0))
    return summed([formulas.scaled(node, scale) for node, scale in terms], total.constant)


def _is_base(node: Node, scale: int) -> bool:
    return isinstance(node.type, PointerType) and scale == 1


def letter_for(loop: Loop) -> str:
    """One that names nothing else which the loop can see."""
    function = loop.graph.fn.function

    def is_free(letter: str) -> bool:
        value = function.locals.get(f"%{letter}")
        if isinstance(value, Instruction):
            is_counter = loop.counter is not None and value is loop.counter.instruction
            is_seen = value.block in loop.blocks or function.cfg.dominates(
                value.block, loop.cycle.header
            )
            return is_counter or not is_seen
        return value is None

    return next(
        each for n in count() for each in (f"i{n}" if n else "i", "j", "r") if is_free(each)
    )


class Counting:
    """`through` is for `Formulas`. With `shift`, it shows the pass that many rounds later."""

    def __init__(self, loop: Loop, letter: str = "", shift: int = 0) -> None:
        self.loop, self.letter, self._shift = loop, letter or letter_for(loop), shift
        self._first = stand_in(loop.first, Kind.EXPRESSION, loop.first.type, (), self.letter)
        self._shown: dict[Node, Node] = {}

    def round(self, number: int) -> str:
        return summed([self.letter], number)

    def through(self, node: Node) -> Node:
        node = unpacked(node)
        # A lane that is masked off is poison, and nothing that matters may read it.
        while node.op is Kind.SELECT and node.args[2].op is Kind.POISON and self.loop.holds(node):
            node = node.args[1]
        if node not in self._shown:
            found = self._shown[node] = self._counted(node)
            self._shown[found] = found
        return self._shown[node]

    def _counted(self, node: Node) -> Node:
        loop, is_access = self.loop, node.op in ACCESSES
        sums, address = loop.sums, node.address
        total = loop.counted(sums.of_address(address) if is_access and address else sums.of(node))
        stride = total.terms.get(loop.first)
        if not stride:
            return node
        total = total.plus(Sum({self._first: 1, loop.first: -1}, self._shift), stride)
        if not is_access:
            return stand_in(node, Kind.EXPRESSION, node.type, (), SumText(spelt(total)))
        base = next((each for each, scale in total.terms.items() if _is_base(each, scale)), None)
        if base is None:
            return node
        indices = sorted(
            (e for e in total.terms.items() if e[0] is not base), key=lambda e: e[1] < 0
        )
        moved = stand_in(node, node.op, node.type, node.args, node.detail)
        moved.address = Address(base, tuple(indices), total.constant)
        return moved
