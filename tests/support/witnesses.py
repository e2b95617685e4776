"""The search for a witness alone, so that no proof spares it a right pair."""

import re

from lanelens.core.layouts import layout_of
from lanelens.lanes.graph.build import build
from lanelens.lanes.options import Options
from lanelens.lanes.witness.search import Search
from support.pairs import pairs


def search(text, vscale=None, **settings):
    [pair] = pairs(text, **settings)
    graphs = (build(fn, layout_of(fn.scope), vscale) for fn in (pair.src, pair.tgt))
    return Search(*graphs, Options(pair.grants, pair.may_reorder_fp))


def is_refuted(text, steps=20_000, **settings):
    vscale = 2 if "vscale" in text else None
    return search(text, vscale, **settings).find(steps) is not None


def twins(text):
    """The right text and the wrong one, from one in which `«right|wrong»` marks the difference."""
    return [re.sub(r"«([^|»]*)\|([^»]*)»", rf"\{side}", text) for side in (1, 2)]


def pair(signature, src, tgt, rest=""):
    """`signature` is such as `i32 (ptr %p) nounwind`. Instructions are separated by ` ; `."""
    result, _, parameters = signature.partition(" (")
    bodies = {"src": src, "tgt": tgt}
    lines = (
        line
        for name, body in bodies.items()
        for line in (f"define {result} @{name}({parameters} {{", *body.split(" ; "), "}")
    )
    return "\n".join([*lines, rest, ""])
