"""Makes a rule of one kind of fault that LLVM's verifier rejects."""

import re

from lanelens.convergence.faults import Broken
from lanelens.convergence.verifier import faults
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import Rule

_ABOUT_TOKENS = re.compile(
    r"'convergencectrl' bundle|Convergence (control )?(token|region)|static convergence token|"
    r"(Entry|Entry or anchor|Loop) intrinsic (can|must)|Cannot mix controlled|Cycle heart"
)
"""Each rule covers them all, since LLVM reports a fault's consequences under other rules."""
_ABOUT_ANY_VALUE = re.compile("dominate all uses|reference their own value|cannot have token type")


def verifier_rule(broken: Broken, manual: str) -> Rule:
    def check(fn: FunctionFacts) -> list[Problem]:
        return [each.problem for each in faults(fn) if each.rule is broken]

    return Rule(
        broken.value, Severity.ERROR, manual, check, _ABOUT_TOKENS, covers_here=_ABOUT_ANY_VALUE
    )
