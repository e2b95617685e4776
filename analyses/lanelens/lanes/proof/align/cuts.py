"""Chooses where regions end. Any choice is sound; a good one keeps regions small."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache

from lanelens.ir.instructions import Block
from lanelens.lanes.proof.symbolic.side import Side


class Cuts:
    """Every loop's header is a cut, and so is each join that has a twin."""

    def __init__(self, src: Side, tgt: Side) -> None:
        self._src, self._tgt = src, tgt
        self.shape = cache(_shape)
        twins = self._isomorphism()
        self.is_isomorphic = twins is not None
        self.twins = twins or self._alike()
        """The block of `tgt` that seems to be the copy of each block of `src`."""
        inner = {
            block
            for side in (() if self.is_isomorphic else (src, tgt))
            for loop in side.loops.values()
            for block in loop.blocks
        }
        self.joins = {
            block: twin
            for block, twin in self.twins.items()
            if len(set(tgt.cfg.predecessors[twin])) > 1
            and block not in src.headers
            and twin not in tgt.headers
            and inner.isdisjoint([block, twin])
        }

    def _isomorphism(self) -> dict[Block, Block] | None:
        src, tgt = self._src, self._tgt
        twins, pending = {src.entry: tgt.entry}, [src.entry]
        if len(src.order) != len(tgt.order):
            return None
        for block in pending:
            own, others = src.cfg.successors[block], tgt.cfg.successors[twins[block]]
            if len(own) != len(others):
                return None
            for each, twin in zip(own, others, strict=True):
                if each not in twins:
                    pending.append(each)
                if twins.setdefault(each, twin) is not twin:
                    return None
        return twins

    def _alike(self) -> dict[Block, Block]:
        src, tgt = self._src, self._tgt
        by_shape: dict[Hashable, tuple[list[Block], list[Block]]] = defaultdict(lambda: ([], []))
        for at, side in enumerate((src, tgt)):
            for block in side.order:
                by_shape[self.shape(block), block in side.headers][at].append(block)
        twins = {
            block: twin
            for own, others in by_shape.values()
            if len(own) == len(others) and (len(own) == 1 or own[0] in src.headers)
            for block, twin in zip(own, others, strict=True)
            if not self._only_forwards(block) or block in src.headers
        }
        pending, taken = list(twins), set(twins.values())
        for block in pending:
            for each, twin in zip(
                src.cfg.successors[block], tgt.cfg.successors[twins[block]], strict=False
            ):
                if (
                    each not in twins
                    and (found := self._past_forwarding(twin, each))
                    and found not in taken
                ):
                    twins[each] = found
                    taken.add(found)
                    pending.append(each)
        return twins

    def _only_forwards(self, block: Block) -> bool:
        return self.shape(block) == (("br", None, 1),)

    def _past_forwarding(self, block: Block, like: Block) -> Block | None:
        while self.shape(block) != self.shape(like):
            if not self._only_forwards(block) or block in self._tgt.headers:
                return None
            [block] = self._tgt.cfg.successors[block]
        return block


def _shape(block: Block) -> Hashable:
    return tuple(
        (each.opcode, None if each.targets else each.type, len(each.targets))
        for each in block.instructions
        if each.opcode != "phi"
    )
