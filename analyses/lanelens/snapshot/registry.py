"""Every analysis, and all that they offer."""

from lanelens.amx import ANALYSIS as AMX
from lanelens.convergence import ANALYSIS as CONVERGENCE
from lanelens.core.findings import Severity
from lanelens.core.rules import Rule
from lanelens.lanes import ANALYSIS as LANES
from lanelens.llvm import rules as llvm_rules
from lanelens.pairs import rules as pair_rules
from lanelens.phi import ANALYSIS as PHI
from lanelens.structure import structure
from lanelens.syntax import rules as syntax_rules

INTERNAL = Rule(
    "internal/error",
    Severity.INFORMATION,
    """LaneLens itself failed on one function, so some findings there may be missing.

    Other functions are unaffected. Please report it with the function's text.
    """,
)

_OF_MEANING = (LANES, CONVERGENCE, AMX, PHI)
ANALYSES = (*_OF_MEANING, structure(_OF_MEANING))
HOVER_ORDER = sorted(ANALYSES, key=lambda each: each is not PHI)
"""A PHI's vote comes before the table of its lanes, which would push it out of sight."""
RULES = {
    rule.id: rule
    for rule in (
        *syntax_rules.RULES,
        *llvm_rules.RULES,
        *(rule for analysis in ANALYSES for rule in analysis.rules),
        *pair_rules.RULES,
        INTERNAL,
    )
}
GRAPHS = {kind.name: kind for analysis in ANALYSES for kind in analysis.graphs}
REPORTS = {kind.name: kind for analysis in ANALYSES for kind in analysis.reports}
