"""The pairs that a function owns: those in which it, or its CHECK lines, are the vector side."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.ir.instructions import Call
from lanelens.ir.lexer import NAME
from lanelens.ir.names import canonical, plain, spell
from lanelens.pairs import checks
from lanelens.pairs.grants import grants_of
from lanelens.pairs.pair import Pair
from lanelens.pairs.passes import pass_in

_DIRECTIVE = re.compile(rf"compare\s+(@{NAME})[\s,]+(@{NAME})")
_VECTOR_WORD = re.compile(r"vector(?:ized|ised)?|vec|simd", re.I)
_MAX_DUMPS_BACK = 64


def may_be_paired(scope: Scope, name: str, text: str) -> bool:
    return (
        any(scope.has_body(spell("@", spelling)) for spelling, _ in _twin_names(plain(name)))
        or ("-LABEL" in text and bool(checks.prefixes(scope.run_commands)))
        or _is_after_a_vector_pass(scope)
        or bool(_stated_twins(scope, name))
        or scope.baseline() is not None
    )


def pairs_of(fn: FunctionFacts) -> list[Pair]:
    return fn.derive(_pairs)


def _pairs(fn: FunctionFacts) -> list[Pair]:
    return [replace(pair, grants=grants_of(fn.scope, pair.src.scope)) for pair in _found(fn)]


def _found(fn: FunctionFacts) -> list[Pair]:
    scope, name = fn.scope, fn.function.name
    baseline = scope.baseline()
    if baseline and (twin := baseline.function(name)):
        return [Pair(twin, fn, f"{name} in the scalar file", name)]
    if scope.banner:
        twin = _dumped_before(scope, name) if _is_after_a_vector_pass(scope) else None
        if twin is None:
            return []
        titles = f"{name} before the pass", f"{name} after it"
        pass_name = pass_in(scope.banner.pass_name)
        return [Pair(twin, fn, *titles, doubts=_doubts(twin, fn), pass_name=pass_name)]
    return [*_by_name(fn), *checks.pairs(fn)]


def _by_name(fn: FunctionFacts) -> Iterator[Pair]:
    scope, name = fn.scope, fn.function.name
    stated = _stated_twins(scope, name)
    for other in dict.fromkeys(stated):
        if twin := scope.function(other):
            yield Pair(twin, fn, other, name)
        else:
            obstacle = f"the directive names {other}, which has no readable definition here"
            yield Pair(fn, fn, other, name, obstacle=obstacle)
    for spelling, is_guess in () if stated else _twin_names(plain(name)):
        other = spell("@", spelling)
        twin = scope.function(other) if other != name and scope.has_body(other) else None
        if twin and (not is_guess or have_one_signature(twin, fn)):
            yield Pair(twin, fn, other, name, is_guess=is_guess)
            return


def _stated_twins(scope: Scope, name: str) -> list[str]:
    found = filter(None, map(_DIRECTIVE.match, scope.directives))
    return [canonical(each[1]) for each in found if canonical(each[2]) == name]


def _twin_names(name: str) -> Iterator[tuple[str, bool]]:
    if name.startswith("tgt"):
        yield f"src{name[3:]}", False
    if name.endswith(".vec"):
        yield name[:-4], False
    if name.endswith("tgt"):
        yield f"{name[:-3]}src", True
    for found in _VECTOR_WORD.finditer(name):
        word = "SCALAR" if found[0].isupper() else "Scalar" if found[0][0].isupper() else "scalar"
        yield name[: found.start()] + word + name[found.end() :], True


def have_one_signature(a: FunctionFacts, b: FunctionFacts) -> bool:
    ours, theirs = (
        (each.result, each.variadic, [argument.type for argument in each.arguments])
        for each in (a.function.signature, b.function.signature)
    )
    return ours == theirs


def _is_after_a_vector_pass(scope: Scope) -> bool:
    banner = scope.banner
    return bool(banner and banner.when == "After" and pass_in(banner.pass_name))


def _doubts(before: FunctionFacts, after: FunctionFacts) -> tuple[str, ...]:
    """Passes that were not dumped may have used what they know of callers and callees."""
    first, second = before.scope.banner, after.scope.banner
    if first and second and (first.when, first.pass_name) == ("Before", second.pass_name):
        return ()
    ours, theirs = (
        (
            [each.attributes.entries for each in fn.function.arguments],
            {
                name
                for each in fn.instructions(Call)
                if not (name := each.callee_name or "").startswith("@llvm.")
            },
        )
        for fn in (before, after)
    )
    return () if ours == theirs else ("that no other pass ran between the two dumps",)


def _dumped_before(scope: Scope, name: str) -> FunctionFacts | None:
    """The function as the last dump showed it. Dumps of other functions may lie between."""
    unit = scope.banner.unit if scope.banner else ""
    if unit and not unit.startswith("[") and spell("@", unit) != name and f"@{unit}" != name:
        return None  # With `-print-module-scope`, the other functions are only context.
    for back in range(1, _MAX_DUMPS_BACK):
        earlier = scope.earlier(back)
        if earlier is None or earlier.banner is None:
            return None
        if earlier.has_body(name):
            return earlier.function(name)
        if earlier.banner.unit.startswith(("loop ", "%", "<")) or earlier.banner.unit == unit:
            return None  # A pass changed it, and the dump does not show the result whole.
    return None
