"""How the AMDGPU backend treats chains of large vector PHIs."""

from lanelens.core.analysis import Analysis
from lanelens.core.facts import Scope
from lanelens.phi.chains import is_amdgcn
from lanelens.phi.rules import RULES


def _wants(scope: Scope, _name: str, text: str) -> bool:
    return "phi" in text and is_amdgcn(scope)


ANALYSIS = Analysis(wants=_wants, rules=RULES)
