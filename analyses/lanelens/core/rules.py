"""Rules. An id is stable, and the manual is what users read about the rule."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity

Check = Callable[[FunctionFacts], Iterable[Problem]]


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    id: str
    """`family/name`."""
    severity: Severity
    manual: str
    """Markdown, opening with one sentence. The tests run its `llvm` examples: the first must
    raise the rule, and the last must not."""
    check: Check | None = None
    """None for rules that the parser or LLVM raises."""
    covers: re.Pattern[str] | None = None
    """LLVM's messages for the same fault. They are dropped from a function where this fires."""
    enabled: bool = True
    covers_here: re.Pattern[str] | None = None
    """As `covers`, for a message that may have other causes: only at the places of a finding."""

    @property
    def page(self) -> str:
        return inspect.cleandoc(self.manual)

    @property
    def default(self) -> str:
        return f"{self.severity}{'' if self.enabled else ', off by default'}"

    @property
    def summary(self) -> str:
        return " ".join(self.page.partition("\n\n")[0].split())


def rule(
    rule_id: str, severity: Severity, *, covers: str = "", enabled: bool = True
) -> Callable[[Check], Rule]:
    """Makes a rule of a function, whose docstring is the manual."""

    def define(check: Check) -> Rule:
        pattern = re.compile(covers) if covers else None
        return Rule(rule_id, severity, check.__doc__ or "", check, pattern, enabled)

    return define
