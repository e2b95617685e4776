from lanelens.core.analysis import Analysis
from lanelens.core.facts import Scope
from lanelens.lanes import comparing, limit, rules, scalarize, views
from lanelens.pairs import may_be_paired


def _wants(scope: Scope, name: str, text: str) -> bool:
    return (
        may_be_paired(scope, name, text) or rules.wants(scope, name, text) or limit.may_exceed(text)
    )


ANALYSIS = Analysis(
    wants=_wants,
    rules=(comparing.mismatch, comparing.unproved, *rules.RULES, limit.too_many_lanes),
    actions=lambda fn, span: [*rules.actions(fn, span), *scalarize.actions(fn, span)],
    explain=views.explain,
    prepare=views.prepare,
    lenses=comparing.lenses,
    inlay_hints=views.inlay_hints,
    comparisons=comparing.comparisons,
    block_roles=views.roles,
    graphs=views.GRAPHS,
    reports=(scalarize.SCALARIZE,),
)
