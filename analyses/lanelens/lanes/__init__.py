from lanelens.core.analysis import Analysis
from lanelens.lanes import comparing, views
from lanelens.lanes.pairs import may_be_paired

ANALYSIS = Analysis(
    wants=may_be_paired,
    rules=(comparing.mismatch, comparing.unproved),
    explain=views.explain,
    lenses=comparing.lenses,
    inlay_hints=views.inlay_hints,
    comparisons=comparing.comparisons,
    graphs=views.GRAPHS,
)
