"""The dependence graphs: `ddg`, `lanes`, `scalarized` and `compare`."""

from lanelens.lanes.views.pictures.compare import COMPARE
from lanelens.lanes.views.pictures.ddg import DDG
from lanelens.lanes.views.pictures.lanes import LANES
from lanelens.lanes.views.pictures.scalarized import SCALARIZED

GRAPHS = (DDG, LANES, SCALARIZED, COMPARE)
