"""What the editor shows between the lines: code lenses, and the width of each join."""

from collections.abc import Iterator

from lanelens.core.analysis import InlayHint, Lens
from lanelens.core.facts import FunctionFacts
from lanelens.phi.chains import prediction
from lanelens.phi.graph import PHI_GRAPH
from lanelens.phi.joins import join_at
from lanelens.phi.measure import REGISTERS


def lenses(fn: FunctionFacts) -> Iterator[Lens]:
    chains = prediction(fn).chains
    if not chains:
        return
    fates = ["broken" if c.is_broken else "undecided" if c.doubts else "kept" for c in chains]
    tally = ", ".join(f"{fates.count(fate)} {fate}" for fate in sorted(set(fates)))
    span = fn.function.signature.name_span
    yield Lens(span, f"PHI chains: {tally}", graph=PHI_GRAPH.name)
    yield Lens(span, "Measure registers", report=REGISTERS.name)


def inlay_hints(fn: FunctionFacts) -> Iterator[InlayHint]:
    if "phi" not in fn.function.text:
        return
    blocks = {member.phi.block for _, member in prediction(fn).places.values()}
    for block in sorted(blocks, key=lambda block: block.index):
        if block.label_span:
            yield InlayHint(block.label_span.end, f"PHIs: {join_at(fn, block).width}")
