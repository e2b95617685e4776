"""The chain from a branch at which threads parted back to what set them apart."""

from collections import deque
from collections.abc import Iterator

from lanelens.convergence.threads.kernel import Node, Op, Segment
from lanelens.convergence.threads.run import Run
from lanelens.convergence.threads.slicing import Slice
from lanelens.convergence.threads.wording import subject
from lanelens.convergence.uniformity.wording import shortened
from lanelens.core.findings import Note

_SOURCES = {
    Op.QUERY: "it is the thread id",
    Op.LANES_BELOW: "it is the thread id",
    Op.ATOMIC: "threads take turns at an atomic operation",
    Op.SYNC: "each subgroup gets its own result",
}


def chain(run: Run, part: Slice, branch: Node) -> list[Note]:
    """The shortest one. It leaves out the stores of variables, which their loads stand for."""
    splits = {turn.segment.branch for turn in run.turns if len(turn.ways) > 1}
    came_from: dict[Node, Node | None] = {branch: None}
    pending, last = deque([branch]), branch
    while pending and last.op not in _SOURCES:
        last = pending.popleft()
        for each in _causes(run, part, last):
            if (
                each not in came_from
                and each.segment
                and (each.op is not Op.BRANCH or each in splits)
            ):
                came_from[each] = last
                pending.append(each)
    steps = [(subject(last), last.note(_SOURCES.get(last.op, "threads differ in it")))]
    while node := came_from[last]:
        if last.op is Op.BRANCH:
            why = f"threads that parted at {subject(last)} meet here with different values"
        else:
            why = f"it uses {subject(last)}"
        steps.append((subject(node), node.note(why)))
        last = node
    notes = shortened(steps[::-1])
    return [
        Note(note.span, f"{name} is divergent: {note.message}", note.anchor) for name, note in notes
    ]


def _causes(run: Run, part: Slice, node: Node) -> Iterator[Node]:
    stores = [
        writer
        for read in sorted(part.pointers.read(node), key=lambda each: each.number)
        for writer in part.pointers.writers.get(read, ())
    ]
    values = [*node.operands, *(each for store in stores for each in store.operands[:2])]
    # Of a vector or an aggregate, it is not recorded whether it varied.
    varied = [
        e for e in values if e in run.varied or (e in part.nodes and e.op in (Op.INSERT, Op.SYNC))
    ]
    yield from varied
    places: list[Segment | None] = (
        node.detail if node.op is Op.PHI else [each.segment for each in stores]
    )
    for segment in filter(None, places):
        yield from filter(None, [segment.branch if node.op is Op.PHI else None])
        yield from part.deciders.get(segment, ())
