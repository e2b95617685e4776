"""Convergence control: LLVM's token rules, their fixes, and which threads run a call together."""

from lanelens.convergence.rules import calls, paths
from lanelens.core.analysis import Analysis

ANALYSIS = Analysis(
    wants=lambda _scope, _name, text: "convergence" in text,
    rules=(*calls.RULES, *paths.RULES),
)
