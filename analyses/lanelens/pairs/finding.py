"""The pairs that a function owns: those in which it, or its CHECK lines, are `tgt`."""

from dataclasses import replace

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.pairs import checks, dumps, names, outputs
from lanelens.pairs.grants import grants_of
from lanelens.pairs.pair import Pair


def may_be_paired(scope: Scope, name: str, _text: str) -> bool:
    if scope.baseline():
        return True
    if scope.banner:
        return dumps.may_be_paired(scope, name)
    return (
        names.may_be_paired(scope, name)
        or bool(names.stated_twins(scope, name))
        or checks.may_be_paired(scope, name)
    )


def pairs_of(fn: FunctionFacts) -> list[Pair]:
    return fn.derive(_pairs)


def _pairs(fn: FunctionFacts) -> list[Pair]:
    return [replace(pair, grants=grants_of(fn.scope, pair.src.scope)) for pair in _found(fn)]


def _found(fn: FunctionFacts) -> list[Pair]:
    scope, name = fn.scope, fn.function.name
    baseline = scope.baseline()
    twin = baseline.function(name) if baseline else None
    if scope.banner:
        return list(dumps.pairs_with_file(twin, fn) if twin else dumps.pairs(fn))
    stated = list(names.stated_pairs(fn))
    if twin:
        across = [pair for pair in stated if pair.src.scope is baseline]
        by_name = Pair(twin, fn, f"{name} in {scope.baseline_name}", name)
        return across or [outputs.across_passes(by_name)]
    return [*(stated or names.suggested_pairs(fn)), *checks.pairs(fn)]
