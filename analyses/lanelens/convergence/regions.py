"""Follows tokens through the control flow: which are open where, and which uses enter a cycle.

Open tokens form a stack: a definition pushes, and a use closes every token above its own. Tokens
are numbered in reverse post-order, which is also their order on any stack, so a stack is a set of
bits and the merge at a join is `&`. As in LLVM, edges back to a visited block are not followed.

A use that breaks a rule closes nothing here. In LLVM it does, and later uses are blamed for it.
"""

from collections.abc import Iterator

from lanelens.convergence.operations import Operation, Role, operations
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block


class Regions:
    """Empty while half-typed text may hide an edge."""

    def __init__(self, fn: FunctionFacts) -> None:
        self.undominated: list[Operation] = []
        self.closed: list[Operation] = []
        """Uses of a token that is no longer open."""
        self.crossing: dict[Operation, Cycle] = {}
        """Uses that are no heart, with the outermost cycle that lacks their token's definition."""
        self.hearts: dict[Cycle, Operation] = {}
        self._function = fn.function
        self._tokens: list[Operation] = []
        self._numbers: dict[Operation, int] = {}
        self._order: dict[Block, int] = {}
        self._at_start: dict[Block, int] = {}
        self._at_end: dict[Block, int] = {}
        self._before: dict[Operation, int] = {}
        self._after: dict[Operation, int] = {}
        self._outermost: dict[tuple[Cycle, Operation], Cycle | None] = {}
        self._in_block = operations(fn).in_block
        if operations(fn).has_tokens and fn.function.cfg.is_complete:
            self._walk()

    def _walk(self) -> None:
        cfg = self._function.cfg
        for block in cfg.reverse_post_order:
            stack = -1 if block.index else 0
            for predecessor in cfg.predecessors[block]:
                stack &= self._at_end.get(predecessor, -1)
            self._at_start[block], self._order[block] = stack, len(self._order)
            for operation in self._in_block.get(block, ()):
                self._before[operation] = stack
                if (token := operation.parent) and self._accept(operation, token, stack):
                    stack &= (2 << self._numbers[token]) - 1
                if operation.role:
                    stack |= 1 << len(self._tokens)
                    self._numbers[operation] = len(self._tokens)
                    self._tokens.append(operation)
                self._after[operation] = stack
            self._at_end[block] = stack

    def _accept(self, use: Operation, token: Operation, stack: int) -> bool:
        if token not in self._numbers or not self._function.cfg.precedes(token.call, use.call):
            self.undominated.append(use)
        elif not stack >> self._numbers[token] & 1:
            self.closed.append(use)
        elif not (cycle := self._outermost_entered(token, use.block)):
            return True
        elif use.role is Role.LOOP and self._awaits_heart(cycle, use.block):
            self.hearts[cycle] = use
            return True
        else:
            self.crossing[use] = cycle
        return False

    def _outermost_entered(self, token: Operation, block: Block) -> Cycle | None:
        """Remembered, or a deep nest without hearts would be climbed from every level."""
        passed, found = [], None
        for cycle in self._entered(token, block):
            if known := self._outermost.get((cycle, token)):
                found = known
                break
            passed.append(found := cycle)
        self._outermost.update(((cycle, token), found) for cycle in passed)
        return found

    def _awaits_heart(self, cycle: Cycle, block: Block) -> bool:
        return block is cycle.header and cycle.is_reducible and cycle not in self.hearts

    def cycles_entered(self, token: Operation, block: Block) -> list[Cycle]:
        """Those that hold `block` but not the token's definition, from the innermost out."""
        return list(self._entered(token, block))

    def _entered(self, token: Operation, block: Block) -> Iterator[Cycle]:
        cycle = None if token.block is block else self._function.cycles.innermost(block)
        while cycle and not self._function.cycles.contains(cycle, token.block):
            yield cycle
            cycle = cycle.parent

    def heart_of(self, token: Operation) -> Cycle | None:
        """The cycle whose iterations a token counts."""
        cycle = self._function.cycles.innermost(token.block) if token.role is Role.LOOP else None
        return cycle if cycle and self.hearts.get(cycle) is token else None

    def open_before(self, operation: Operation) -> Iterator[Operation]:
        """The tokens that are open at a call and dominate it, from the innermost out."""
        stack = self._before.get(operation, 0)
        while stack:
            token = self._tokens[stack.bit_length() - 1]
            stack ^= 1 << self._numbers[token]
            if self._function.cfg.precedes(token.call, operation.call):
                yield token

    def closers(self) -> Iterator[tuple[Operation, Operation]]:
        """Each use in `closed`, with a use on the way to it that closed its token."""
        known: dict[tuple[Operation, Block], Operation] = {}
        closer = None
        for use in self.closed:
            assert use.parent
            ended = self._before[closer] & ~self._after[closer] if closer else 0
            is_to_blame = closer and self._function.cfg.precedes(closer.call, use.call)
            if not (closer and is_to_blame and ended >> self._numbers[use.parent] & 1):
                closer = self._closer(use.parent, use.block, known)
            yield use, closer

    def _closer(
        self, token: Operation, block: Block, known: dict[tuple[Operation, Block], Operation]
    ) -> Operation:
        bit, predecessors = 1 << self._numbers[token], self._function.cfg.predecessors
        start, order = block, self._order
        while (token, block) not in known:
            if block is token.block or self._at_start[block] & bit:
                known[token, block] = next(
                    each
                    for each in self._in_block[block]
                    if not self._after[each] & bit
                    and (block is not token.block or each.call.index > token.call.index)
                )
            else:
                block = next(
                    each
                    for each in predecessors[block]
                    if not self._at_end.get(each, bit) & bit and order[each] < order[block]
                )
        known[token, start] = known[token, block]
        return known[token, block]


def regions(fn: FunctionFacts) -> Regions:
    return fn.derive(Regions)
