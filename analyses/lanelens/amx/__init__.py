from lanelens.core.analysis import Analysis

ANALYSIS = Analysis(wants=lambda _scope, _name, _text: False)
