from lanelens.core.analysis import Analysis
from lanelens.lanes import views

ANALYSIS = Analysis(
    wants=lambda _scope, _name, _text: False,
    explain=views.explain,
    inlay_hints=views.inlay_hints,
    graphs=views.GRAPHS,
)
