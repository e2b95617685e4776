"""Convergence control: LLVM's token rules, their fixes, and which threads run a call together."""

import re
from collections.abc import Iterator

from lanelens.convergence.barriers import wording
from lanelens.convergence.barriers.search import GPUS, may_wait
from lanelens.convergence.fixes.actions import actions
from lanelens.convergence.graphs import structure, threads
from lanelens.convergence.hover import explain
from lanelens.convergence.meetings import reports
from lanelens.convergence.operations import callee_reason, operations
from lanelens.convergence.rules import advice, calls, meetings, paths
from lanelens.core.analysis import Analysis, GraphKind, Lens
from lanelens.core.callees import callees
from lanelens.core.facts import FunctionFacts, Scope
from lanelens.pairs import may_be_paired

_BRANCH = re.compile(r'label\s++%([-\w$.]++|"[^"\n]*+")')
_MAX_TARGETS_TRIED = 200


def _wants(scope: Scope, name: str, text: str) -> bool:
    if "convergence" in text or may_wait(scope, text):
        return True
    has_call = "call" in text or "invoke" in text
    if has_call and may_be_paired(scope, name, text):
        return True
    # What remains is a tokenless convergent call after a loop, which shows only in its callee.
    if not has_call or text.count("label") < 3:
        return False
    arch = scope.target.arch
    if (arch and not arch.startswith(GPUS)) or not _may_loop(text):
        return False
    return (
        "convergent" in text
        or ("asm" in text and "#" in text)
        or any(callee_reason(scope, each) for each in callees(text) if each != name)
    )


def _may_loop(text: str) -> bool:
    """Every cycle has a branch to a label that stands before it in the text."""
    return any(
        count > _MAX_TARGETS_TRIED or text.find(f"{found[1]}:", 0, found.start()) >= 0
        for count, found in enumerate(_BRANCH.finditer(text))
    )


def _has_operations(fn: FunctionFacts) -> bool:
    return bool(operations(fn).all)


def _lenses(fn: FunctionFacts) -> Iterator[Lens]:
    if operations(fn).has_tokens:
        span = fn.function.signature.name_span
        yield Lens(span, "Convergence", graph="convergence")
        yield Lens(span, "Threads", graph="threads")
    yield from wording.lenses(fn)
    yield from reports.lenses(fn)


ANALYSIS = Analysis(
    wants=_wants,
    rules=(*calls.RULES, *paths.RULES, *advice.RULES, *meetings.RULES),
    explain=explain,
    actions=actions,
    lenses=_lenses,
    comparisons=reports.comparisons,
    graphs=(
        GraphKind(
            "convergence",
            "The CFG with its cycles, hearts and token edges",
            structure.build,
            _has_operations,
        ),
        GraphKind(
            "threads",
            "Which threads run each convergent call together",
            threads.build,
            _has_operations,
        ),
    ),
)
