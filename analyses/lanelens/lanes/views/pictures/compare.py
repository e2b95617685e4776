"""A scalar function and its vector twin side by side: what matches is quiet, what differs loud."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from lanelens.core import graph as drawn
from lanelens.core.analysis import GraphKind, GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import MAX_NODES, Cell, Cluster, Edge, Graph, Tone
from lanelens.core.settings import Grant
from lanelens.ir.names import plain, spell
from lanelens.lanes.graph import LaneGraph, Node, lane_graph
from lanelens.lanes.graph.build import GraphFacts
from lanelens.lanes.verdict import EQUIVALENT, MISMATCH, Verdict, verdicts
from lanelens.lanes.views.pictures import labels
from lanelens.lanes.views.pictures.folding import Folding
from lanelens.lanes.views.pictures.rounds import Boxes, Pass, loops_of
from lanelens.lanes.views.pictures.scalarized import INLINE, Scalarized, roots_of
from lanelens.pairs import pairs_of, statements

_SCALAR_SIDE = "scalar:"
"""Before a `focus`, since the two functions may use the same names."""
_VECTOR_WORDS = ("vec", "vector", "vectorized", "vectorised", "simd")
_WIDTH = 110
_LIMIT = MAX_NODES // 2


def _owners(fn: FunctionFacts) -> Iterator[FunctionFacts]:
    """A pair belongs to its vector function, which is `fn` or one that names `fn` as its twin."""
    if pairs_of(fn):
        yield fn
    name, scope = plain(fn.function.name), fn.scope
    guesses = [f"{name}.vec", re.sub("^src|src$", "tgt", name)]
    for word in _VECTOR_WORDS:
        for style in (str.lower, str.title, str.upper):
            guesses.append(name.replace(style("scalar"), style(word), 1))
    names = [spell("@", each) for each in guesses]
    names += filter(None, (each.tgt_of(fn.function.name) for each in statements(scope)))
    for other in dict.fromkeys(names):
        owner = scope.function(other) if other != fn.function.name else None
        if owner and any(p.src.function.name == fn.function.name for p in pairs_of(owner)):
            yield owner


def _build(fn: FunctionFacts, request: GraphRequest) -> Graph:
    owner = next(_owners(fn), None)
    if owner is None:
        name = fn.function.name
        raise RequestError(
            f"{name} has no twin to be compared with; name the two @src and @tgt, add "
            f"'; lanelens: compare @scalar {name}', or let 'lanelens scalarize' write one"
        )
    ours = [v for v in verdicts(owner) if owner is fn or v.pair.src.function is fn.function]
    verdict = min(ours or verdicts(owner), key=lambda v: (v.kind != MISMATCH, v.kind == EQUIVALENT))
    if verdict.pair.obstacle:
        raise RequestError(verdict.pair.obstacle)
    return _draw(owner, verdict, request)


def _draw(owner: FunctionFacts, verdict: Verdict, request: GraphRequest) -> Graph:
    pair = verdict.pair
    reason = labels.clipped(verdict.reason.partition("\n")[0], _WIDTH - len(verdict.kind))
    picture = Graph(f"{verdict.kind}: {reason}")
    src, tgt = verdict.graphs or (lane_graph(pair.src), lane_graph(pair.tgt))
    picture.title += f" (vscale = {tgt.vscale})" if tgt.vscale else ""
    loops = [] if request.focus else loops_of(verdict, src, tgt)
    passes = [Pass(picture, verdict, *each) for each in loops]
    sides = [each.draw() for each in passes if each.is_in_rounds]
    for src_boxes, tgt_boxes in sides or [_whole(picture, verdict, (src, tgt), request)]:
        for box in src_boxes:
            box.focus = box.focus and _SCALAR_SIDE + box.focus
        for box in tgt_boxes:
            if box.place and (pair.prefix or pair.tgt is not owner):
                box.place = owner.note(pair.place(box.place.span))
    labels.drop_fans(picture)
    picture.edges = [_toned(each) for each in picture.edges]
    _add_legend(picture, verdict)
    return picture


def _whole(
    picture: Graph, verdict: Verdict, graphs: tuple[LaneGraph, LaneGraph], request: GraphRequest
) -> tuple[Boxes, Boxes]:
    pair, (src, tgt) = verdict.pair, map(GraphFacts, graphs)
    twins = {**verdict.matched, **{node: twin for twin, node in verdict.path if twin}}
    roots = _roots(src, tgt, twins, request.focus) if request.focus else ([], [])
    is_values_only = Grant.VALUES_ONLY in pair.grants
    # A node on the path may be the wrong one to use there, and yet have a twin elsewhere.
    src_side = _Side(
        Scalarized(src, Cluster(pair.src_title), is_values_only=is_values_only),
        [twin for twin, _ in verdict.path if twin and twin.op not in INLINE],
        set(replace(verdict, path=()).matched.values()),
    )
    tgt_side = _Side(
        Scalarized(tgt, Cluster(pair.tgt_title), is_values_only=is_values_only),
        [node for _, node in verdict.path if node.op not in INLINE],
        set(verdict.matched),
    )
    if request.focus:
        return (
            src_side.draw_slice(picture, roots[0], request.depth),
            tgt_side.draw_slice(picture, roots[1], request.depth),
        )
    tgt_folding = tgt_side.folded(())
    src_folding = src_side.folded(twins[each] for each in tgt_folding.nodes if each in twins)
    return src_side.draw_folded(picture, src_folding), tgt_side.draw_folded(picture, tgt_folding)


@dataclass
class _Side:
    nodes: Scalarized
    path: list[Node]
    matched: set[Node]

    def folded(self, preferred: Iterable[Node]) -> Folding:
        nodes = self.nodes.nodes
        if len(nodes) > _LIMIT or not set(self.path) <= set(nodes):
            nodes = list(dict.fromkeys([*self.nodes.around(self.path, None), *nodes]))
        return Folding(nodes, self._tone, {*self.path, *preferred})

    def draw_folded(self, picture: Graph, folding: Folding) -> Boxes:
        shown = self._draw(picture, folding.nodes, ())
        for node, note in folding.notes.items():
            if node in shown:
                shown[node].rows = [*shown[node].rows, [Cell(note, bold=True)]]
        for tail, head in folding.bridges:
            if tail in shown and head in shown:
                picture.edges.append(Edge(shown[tail], shown[head], label="…"))
        return list(shown.values())

    def draw_slice(self, picture: Graph, roots: Sequence[Node], depth: int | None) -> Boxes:
        return list(self._draw(picture, self.nodes.around(roots, depth), roots).values())

    def _draw(
        self, picture: Graph, nodes: Sequence[Node], roots: Sequence[Node]
    ) -> dict[Node, drawn.Node]:
        shown = self.nodes.draw(picture, nodes, roots, _LIMIT)
        for node, box in shown.items():
            box.tone = self._tone(node)
        return shown

    def _tone(self, node: Node) -> Tone:
        return (
            Tone.FAULT if node in self.path else Tone.QUIET if node in self.matched else Tone.BLUE
        )


def _roots(
    src: FunctionFacts, tgt: FunctionFacts, twins: dict[Node, Node], focus: str
) -> tuple[Sequence[Node], Sequence[Node]]:
    """The focused nodes on one side, and their counterparts on the other."""
    if focus.startswith(_SCALAR_SIDE):
        chosen = roots_of(src, focus.removeprefix(_SCALAR_SIDE))
        return chosen, [node for node, twin in twins.items() if twin in chosen]
    chosen = roots_of(tgt, focus)
    return list(dict.fromkeys(twins[each] for each in chosen if each in twins)), chosen


def _toned(edge: Edge) -> Edge:
    if edge.tone is labels.MEMORY or edge.style == "invis":
        return edge
    if edge.tail.tone is edge.head.tone is Tone.FAULT:
        return replace(edge, tone=Tone.FAULT, style="bold")
    return replace(edge, tone=Tone.QUIET)


def _add_legend(picture: Graph, verdict: Verdict) -> None:
    meanings = {
        Tone.QUIET: "matched",
        Tone.BLUE: "no counterpart",
        Tone.FAULT: "where they diverge" if verdict.kind == MISMATCH else "not proved",
        labels.MEMORY: "memory edge (dashed: same bytes; dotted: may alias)",
    }
    tones = {each.tone for each in picture.nodes}
    tones |= {each.tone for each in picture.edges} & {labels.MEMORY}
    picture.legend = [(tone, meaning) for tone, meaning in meanings.items() if tone in tones]


COMPARE = GraphKind(
    "compare",
    "The scalar and the vector function side by side, with the path on which they diverge",
    _build,
    lambda fn: any(_owners(fn)),
)
