"""Intel AMX: the tile configuration, the tiles under it, and the faults that they would raise."""

from lanelens.amx.reach import reaches_tiles
from lanelens.amx.rules import RULES
from lanelens.core.analysis import Analysis

ANALYSIS = Analysis(wants=lambda scope, _name, text: reaches_tiles(scope, text), rules=RULES)
