"""A scalar function and its vector twin side by side: what matches is quiet, what differs loud."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lanelens.core import graph as drawn
from lanelens.core.analysis import GraphKind, GraphRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.graph import MAX_NODES, Cluster, Edge, Graph, Tone
from lanelens.ir.names import plain, spell
from lanelens.lanes.graph import Node
from lanelens.lanes.verdict import EQUIVALENT, MISMATCH, Verdict, verdicts
from lanelens.lanes.views.pictures import labels
from lanelens.lanes.views.pictures.scalarized import Scalarized, roots_of
from lanelens.pairs import pairs_of, statements

_SCALAR_SIDE = "scalar:"
"""Before a `focus`, since the two functions may use the same names."""
_VECTOR_WORDS = ("vec", "vector", "vectorized", "vectorised", "simd")
_WIDTH = 110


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
    scalar = Scalarized(pair.src, Cluster(pair.src_title))
    vector = Scalarized(pair.tgt, Cluster(pair.tgt_title))
    twins = {**verdict.matched, **{node: twin for twin, node in verdict.path if twin}}
    loud = [twin for twin, _ in verdict.path if twin], [node for _, node in verdict.path]
    roots = _roots(verdict, twins, request.focus) if request.focus else ([], [])
    shown = []
    # A node on the path may be the wrong one to use there, and yet have a twin elsewhere.
    quiet = set(replace(verdict, path=()).matched.values()), set(verdict.matched)
    for side, path, chosen, matched in zip((scalar, vector), loud, roots, quiet, strict=True):
        nodes = side.around(chosen, request.depth) if request.focus else side.nodes
        if not request.focus and (len(nodes) > MAX_NODES // 2 or not set(path) <= set(nodes)):
            nodes = list(dict.fromkeys([*side.around(path, None), *nodes]))
        shown.append(side.draw(picture, nodes, chosen, MAX_NODES // 2))
        for node, box in shown[-1].items():
            box.tone = Tone.FAULT if node in path else Tone.QUIET if node in matched else Tone.BLUE
    for box in shown[0].values():
        box.focus = box.focus and _SCALAR_SIDE + box.focus
    for box in shown[1].values():
        if box.place and (pair.prefix or pair.tgt is not owner):
            box.place = owner.note(pair.place(box.place.span))
    labels.drop_fans(picture)
    picture.edges = [_toned(each) for each in picture.edges]
    _add_legend(picture, verdict)
    return picture


def _roots(
    verdict: Verdict, twins: dict[Node, Node], focus: str
) -> tuple[Sequence[Node], Sequence[Node]]:
    """The focused nodes on one side, and their counterparts on the other."""
    if focus.startswith(_SCALAR_SIDE):
        chosen = roots_of(verdict.pair.src, focus.removeprefix(_SCALAR_SIDE))
        return chosen, [node for node, twin in twins.items() if twin in chosen]
    chosen = roots_of(verdict.pair.tgt, focus)
    return list(dict.fromkeys(twins[each] for each in chosen if each in twins)), chosen


def _toned(edge: Edge) -> Edge:
    if edge.tone is labels.MEMORY:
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
    items: list[drawn.Node | Edge] = [*picture.nodes, *picture.edges]
    tones = {each.tone for each in items}
    picture.legend = [(tone, meaning) for tone, meaning in meanings.items() if tone in tones]


COMPARE = GraphKind(
    "compare",
    "The scalar and the vector function side by side, with the path on which they diverge",
    _build,
    lambda fn: any(_owners(fn)),
)
