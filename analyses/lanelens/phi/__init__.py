"""How the AMDGPU backend treats chains of large vector PHIs."""

from lanelens.core.analysis import Analysis
from lanelens.core.facts import Scope
from lanelens.phi.chains import is_amdgcn
from lanelens.phi.graph import PHI_GRAPH
from lanelens.phi.hover import explain
from lanelens.phi.margins import inlay_hints, lenses
from lanelens.phi.measure import REGISTERS
from lanelens.phi.rules import RULES
from lanelens.phi.split import actions


def _wants(scope: Scope, _name: str, text: str) -> bool:
    return "phi" in text and is_amdgcn(scope)


ANALYSIS = Analysis(
    wants=_wants,
    rules=RULES,
    explain=explain,
    actions=actions,
    lenses=lenses,
    inlay_hints=inlay_hints,
    graphs=(PHI_GRAPH,),
    reports=(REGISTERS,),
)
