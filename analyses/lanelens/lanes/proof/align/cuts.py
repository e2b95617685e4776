"""Chooses where regions end. Any choice is sound; a good one keeps regions small."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache

from lanelens.ir.instructions import Block, Compare
from lanelens.ir.types import Type
from lanelens.lanes.proof.symbolic.side import Side

_SHORT = 4


class Cuts:
    """Every loop's header is a cut, and so is each join that has a twin."""

    def __init__(self, src: Side, tgt: Side) -> None:
        self._src, self._tgt = src, tgt
        self.shape = cache(_shape)
        twins = self._isomorphism()
        self.is_isomorphic = twins is not None
        self.twins = twins or self._alike()
        """The block of `tgt` that seems to be the copy of each block of `src`."""
        self.copies = set(self.twins.values())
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
        """From the entries and the blocks that only one block resembles, along the edges."""
        src, tgt = self._src, self._tgt
        by_shape: dict[Hashable, tuple[list[Block], list[Block]]] = defaultdict(lambda: ([], []))
        for at, side in enumerate((src, tgt)):
            for block in list(side.order)[1:]:
                by_shape[self.shape(block), block in side.headers][at].append(block)
        twins = {src.entry: tgt.entry}
        for own, others in by_shape.values():
            if len(own) == len(others) and (own[0] in src.headers or self._is_telling(own)):
                twins |= dict(zip(own, others, strict=True))
        pending, taken = list(twins), set(twins.values())
        for block in pending:
            for each, twin in self._neighbours(block, twins[block]):
                if each not in twins and twin not in taken:
                    twins[each] = twin
                    taken.add(twin)
                    pending.append(each)
        return twins

    def _is_telling(self, blocks: list[Block]) -> bool:
        """The vectorizer's own blocks are short, and could be taken for short ones of `src`."""
        shape = self.shape(blocks[0])
        return len(blocks) == 1 and (len(shape) > _SHORT or shape[-1][0] != "br")

    def _neighbours(self, block: Block, twin: Block) -> Iterator[tuple[Block, Block]]:
        src, tgt = self._src, self._tgt
        own, others = src.cfg.successors[block], tgt.cfg.successors[twin]
        for each, other in zip(own, others, strict=False) if len(own) == len(others) else ():
            while other not in tgt.headers and self._forwards(other) and not self._forwards(each):
                [other] = tgt.cfg.successors[other]  # noqa: PLW2901
            is_header = each in src.headers
            if is_header == (other in tgt.headers) and self._has_grown(each, other):
                yield each, other
        own, others = src.cfg.predecessors[block], tgt.cfg.predecessors[twin]
        for each in own if len(own) <= _SHORT and block not in src.headers else ():
            alike = [e for e in others if self.shape(e) == self.shape(each) and e in tgt.order]
            if len(alike) == 1 and sum(self.shape(e) == self.shape(each) for e in own) == 1:
                yield each, alike[0]

    def _forwards(self, block: Block) -> bool:
        return self.shape(block) == (("br", None, 1),)

    def _has_grown(self, block: Block, twin: Block) -> bool:
        """The vectorizer adds checks and counters to the blocks around a loop."""
        own, others = self.shape(block), iter(self.shape(twin))
        if block in self._src.loops:
            return own == self.shape(twin)
        return all(each in others for each in own[:-1])


def _shape(block: Block) -> tuple[tuple[str, Type | None, int], ...]:
    return tuple(
        (
            each.predicate if isinstance(each, Compare) else each.opcode,
            each.operands[0].type if each.operands else None,
            len(each.targets),
        )
        for each in block.instructions
        if each.opcode != "phi"
    )
