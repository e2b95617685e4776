"""Intel AMX: the tile configuration, the tiles under it, and the faults that they would raise."""

from collections.abc import Iterator

from lanelens.amx.fixes import actions
from lanelens.amx.graph import TILES
from lanelens.amx.hover import explain, inlay_hints
from lanelens.amx.intrinsics import Usage
from lanelens.amx.plan.report import TILE_PLAN, has_plan
from lanelens.amx.reach import reaches_tiles
from lanelens.amx.rules import RULES
from lanelens.core.analysis import Analysis, Lens
from lanelens.core.facts import FunctionFacts


def _lenses(fn: FunctionFacts) -> Iterator[Lens]:
    span = fn.function.signature.name_span
    if fn.derive(Usage).calls:
        yield Lens(span, "Show tiles", graph=TILES.name)
    if has_plan(fn):
        yield Lens(span, "Show O0 tile plan", report=TILE_PLAN.name)


ANALYSIS = Analysis(
    wants=lambda scope, _name, text: reaches_tiles(scope, text),
    rules=RULES,
    explain=explain,
    actions=actions,
    lenses=_lenses,
    inlay_hints=inlay_hints,
    graphs=(TILES,),
    reports=(TILE_PLAN,),
)
