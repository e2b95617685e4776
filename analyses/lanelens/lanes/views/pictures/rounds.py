"""One pass through a vector loop, beside the rounds of the scalar loop that it stands for."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise, product

from lanelens.core import graph as drawn
from lanelens.core.graph import MAX_NODES, Cell, Cluster, Edge, Graph, Tone
from lanelens.core.settings import Grant
from lanelens.ir.cycles import Cycle
from lanelens.lanes.graph import Kind, LaneGraph, Node
from lanelens.lanes.graph.build import GraphFacts
from lanelens.lanes.graph.inductions import Sums
from lanelens.lanes.graph.nodes import WHOLE, unpacked
from lanelens.lanes.verdict import EQUIVALENT, Verdict
from lanelens.lanes.views.loops.counting import Counting
from lanelens.lanes.views.loops.rounds import Loop
from lanelens.lanes.views.loops.shapes import Shape, shapes_in, width
from lanelens.lanes.views.pictures.scalarized import INLINE, Scalarized

_MAX_LOOPS = 4
_LARGE_ROUND = 40
_MAX_STRUTS = 8
_MAX_UNPLACED = 64
_SHOWN_IN_FULL = 4

Boxes = list[drawn.Node]


def loops_of(verdict: Verdict, src: LaneGraph, tgt: LaneGraph) -> list[tuple[Loop, Loop]]:
    """Each scalar loop with its vector loop; only the one at fault, if there is one."""
    proved = verdict.outcome.loops if verdict.outcome else ()
    shapes = shapes_in(tgt, {each.tgt: each.rounds for each in proved})
    headers, sums, pairs = {each.tgt: each.src for each in proved}, Sums(src), []
    for shape in shapes:
        header = headers.get(shape.main.cycle.header)
        cycle = src.fn.function.cycles.innermost(header) if header else _guessed(src, shape, shapes)
        if cycle is None:
            continue
        scalar = Loop(src, sums, cycle, 1, from_zero=True)
        main = Loop(tgt, shape.main.sums, shape.main.cycle, shape.main.rounds, from_zero=True)
        for vector in (main, *shape.epilogues):
            if verdict.at and verdict.at.block in vector.blocks and _steps(scalar) != _steps(main):
                return [(scalar, vector)]
        if _steps(scalar) != _steps(main):
            pairs.append((scalar, main))
    return pairs[:_MAX_LOOPS]


def _steps(loop: Loop) -> list[int]:
    return sorted(each.step for each in loop.inductions.values())


def _guessed(src: LaneGraph, shape: Shape, shapes: list[Shape]) -> Cycle | None:
    """Without a proof: the loop in the same place, or the one that the remainder is a copy of."""
    order = {block: at for at, block in enumerate(src.blocks)}
    cycles = [each for each in src.fn.function.cycles if not each.children and each.is_reducible]
    cycles.sort(key=lambda each: order[each.header])
    if copy := shape.remainder or shape.fallback:
        copies = [each for each in cycles if _opcodes(each) == _opcodes(copy.cycle)]
        if len(copies) == 1:
            return copies[0]
    return cycles[shapes.index(shape)] if len(cycles) == len(shapes) else None


def _opcodes(cycle: Cycle) -> Counter[str]:
    return Counter(each.opcode for block in cycle.blocks() for each in block.instructions)


class Pass:
    """Draws one pair of loops. Of rounds that are alike, the first and the last are shown."""

    def __init__(self, picture: Graph, verdict: Verdict, src: Loop, tgt: Loop) -> None:
        self._picture, self._verdict, self._src, self._tgt = picture, verdict, src, tgt
        self._counting = Counting(tgt)
        self._tone = Tone.QUIET if verdict.kind == EQUIVALENT else Tone.PLAIN
        self._path = [node for _, node in verdict.path if node.op not in INLINE]
        self._rounds = _rounds(tgt, _work(self._counting, self._path))
        self._wrong = {self._rounds.get(each) for each in self._path}
        self._shown = self._chosen()
        self._rows: dict[Cluster | drawn.Node | None, int] = {}
        """The first round of each cluster, and of each box that stands for a gap."""

    @property
    def is_in_rounds(self) -> bool:
        """Otherwise all its lanes would stand in one row."""
        return sum(each is None for each in self._rounds.values()) <= _MAX_UNPLACED

    def draw(self) -> tuple[Boxes, Boxes]:
        sides = self._scalar_side(), self._vector_side()
        for boxes in sides:
            self._stack(boxes)
        return sides

    def _drawer(self, loop: Loop) -> Scalarized:
        is_values_only = Grant.VALUES_ONLY in self._verdict.pair.grants
        return Scalarized(GraphFacts(loop.graph), is_values_only=is_values_only)

    def _stack(self, boxes: Boxes) -> None:
        """Puts each round below the one before, so that the two sides read in step."""
        picture = self._picture
        row = {box: self._rows[box.cluster] for box in boxes if box.cluster in self._rows}
        row |= {box: self._rows[box] for box in boxes if box in self._rows}
        inner = [e for e in picture.edges if e.ranks and row.get(e.tail, -1) == row.get(e.head)]
        heads, tails = {each.head for each in inner}, {each.tail for each in inner}
        picture.edges = [
            replace(e, ranks=False) if e.head in row and row.get(e.tail, -1) > row[e.head] else e
            for e in picture.edges
        ]
        for upper, lower in pairwise(sorted(set(row.values()))):
            ends = [box for box in row if row[box] == upper and box not in tails]
            starts = [box for box in row if row[box] == lower and box not in heads]
            pairs = product(ends[-_MAX_STRUTS:], starts[:_MAX_STRUTS])
            picture.edges += [Edge(tail, head, style="invis") for tail, head in pairs]

    def _chosen(self) -> list[int]:
        count = self._tgt.rounds
        forms: list[Counter[Hashable]] = [Counter() for _ in range(count)]
        for node, number in self._rounds.items():
            if number is not None:
                forms[number][node.op, node.flags, *self._reach(node, number)] += 1
        extra: Container[int] = range(count) if count <= _SHOWN_IN_FULL else [count - 1]
        extra = extra if forms[0].total() <= _LARGE_ROUND else []
        return [
            n for n in range(count) if n in extra or n in self._wrong or forms[n] not in forms[:n]
        ]

    def _reach(self, node: Node, number: int) -> Iterator[int | None]:
        """How many rounds back each operand was made."""
        for each in map(unpacked, node.args):
            made = self._rounds.get(each)
            yield None if made is None else number - made

    def _clusters(self, side: Cluster) -> tuple[dict[int, Cluster], Boxes]:
        """One for each round that is shown, and a box for each gap between them."""
        name, clusters, boxes = self._counting.round, {}, []
        for number, following in pairwise([*self._shown, self._tgt.rounds]):
            clusters[number] = Cluster(f"round {name(number)}", side)
            self._rows[clusters[number]] = number
            if gap := following - number - 1:
                first, last = name(number + 1), name(following - 1)
                text = f"round {first} is" if gap == 1 else f"rounds {first} to {last} are"
                boxes.append(drawn.Node([[Cell(f"{text} alike")]], None, self._tone, side))
                self._rows[self._picture.add(boxes[-1])] = number + 1
        return clusters, boxes

    def _scalar_side(self) -> Boxes:
        loop, picture = self._src, self._picture
        title = (
            f"{self._verdict.pair.src_title}: {self._tgt.rounds} rounds of {loop.cycle.header.name}"
        )
        (clusters, boxes), side = self._clusters(Cluster(title)), self._drawer(loop)
        loud = {twin for twin, _ in self._verdict.path}
        ends = [self._rounds.get(each) for each in self._path[:1] if each.op is Kind.STORE]
        wrong = set(ends) - {None} or self._wrong  # A lane may stray into another round's store.
        before: dict[Node, drawn.Node] = {}
        for number, cluster in clusters.items():
            counting = Counting(loop, self._counting.letter, number)
            nodes, edges = _work(counting, ()), len(picture.edges)
            limit = MAX_NODES // 2 // len(clusters)
            shown = side.draw(picture, nodes, (), limit, counting.through)
            picture.edges[edges:] = [each for each in picture.edges[edges:] if each.ranks]
            for node, box in shown.items():
                box.cluster = cluster
                _name_block(loop, node, box)
                box.tone = Tone.FAULT if node in loud and number in wrong else self._tone
                if (last := loop.next_of(node)) in before and last:
                    label = "" if number - 1 in clusters else "…"
                    picture.edges.append(Edge(before[last], box, label=label))
            boxes += shown.values()
            before = shown
        return boxes

    def _vector_side(self) -> Boxes:
        loop = self._tgt
        title = (
            f"{self._verdict.pair.tgt_title}: one pass of {loop.cycle.header.name}, {width(loop)}"
        )
        whole = Cluster(title)
        clusters, boxes = self._clusters(whole)
        nodes = [node for node, n in self._rounds.items() if n is None or n in clusters]
        outside = [each for each in self._path if not loop.holds(each)]
        side = self._drawer(loop)
        shown = side.draw(
            self._picture, nodes + outside, (), MAX_NODES // 2, self._counting.through
        )
        for node, box in shown.items():
            if node in self._rounds:
                number = self._rounds[node]
                _name_block(loop, node, box)
                box.cluster = whole if number is None else clusters[number]
            box.tone = Tone.FAULT if node in self._path else self._tone
        return [*boxes, *shown.values()]


def _name_block(loop: Loop, node: Node, box: drawn.Node) -> None:
    """Says where a store or a call lies that not every round reaches."""
    cfg, block = loop.graph.fn.function.cfg, node.instruction and node.instruction.block
    latches = loop.blocks.intersection(cfg.predecessors[loop.cycle.header])
    is_effect = node.op is Kind.STORE or node.op in WHOLE
    if block and is_effect and not all(cfg.dominates(block, each) for each in latches):
        box.rows = [*box.rows, [Cell(f"only in {block.name}")]]


def _work(counting: Counting, wanted: Iterable[Node]) -> list[Node]:
    """What a loop does beyond counting, which the labels show."""
    loop = counting.loop
    ends = [p for n in loop.graph.nodes if not loop.holds(n) for p in n.args]
    for node in loop.nodes:
        if node.op is Kind.STORE or node.op in WHOLE:
            ends.append(node)
        elif node.op in (Kind.BR, Kind.SWITCH):
            ends += [test for test in node.args if not _only_counts(counting, test)]
    found: set[Node] = set()
    pending = [*ends, *wanted]
    while pending:
        node = pending.pop()
        is_counting = counting.through(node).op is Kind.EXPRESSION
        if node not in found and loop.holds(node) and not is_counting:
            found.add(node)
            pending += map(unpacked, node.parents)
    return [each for each in loop.nodes if each in found]


def _only_counts(counting: Counting, test: Node) -> bool:
    """Whether it is the exit test of a counted loop."""
    varying = [each for each in test.args if counting.loop.holds(each)]
    return bool(varying) and all(counting.through(each).op is Kind.EXPRESSION for each in varying)


def _rounds(loop: Loop, nodes: list[Node]) -> dict[Node, int | None]:
    """A node of no round of its own, such as an accumulator, goes with its users if they agree."""
    rounds = {node: loop.round_of(node) for node in nodes}
    users: dict[Node, set[int | None]] = {}
    for node in reversed(nodes):
        if rounds[node] is None and len(found := users.get(node, set())) == 1:
            is_mixed = (
                any(rounds.get(each) is not None for each in node.args) and node.op is not Kind.PHI
            )
            rounds[node] = None if is_mixed else min(found, key=str)
        for each in map(unpacked, node.parents):
            users.setdefault(each, set()).add(rounds[node])
    return rounds
