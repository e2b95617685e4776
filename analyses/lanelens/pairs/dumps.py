"""Pairs a function in a pass dump with itself as the log, or another file, last showed it."""

from collections.abc import Iterator
from dataclasses import replace

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.pairs.doubts import doubts_about, may_rest_on_other_functions
from lanelens.pairs.history import Step, step_between, step_to
from lanelens.pairs.pair import Pair
from lanelens.pairs.passes import Role, listed, obstacle_among, principal
from lanelens.pairs.scopes import FragmentScope

ONLY_DIFFS = (
    "the log shows changes as diffs, which lack the function's header; "
    "use -print-changed or -print-changed=quiet"
)


def may_be_paired(scope: Scope, name: str) -> bool:
    step = scope.ask(step_to, name)
    return step is not None and _is_of_interest(step)


def pairs(fn: FunctionFacts) -> Iterator[Pair]:
    name = fn.function.name
    step = fn.scope.ask(step_to, name)
    if step is None or not _is_of_interest(step):
        return
    if step.is_diff:
        yield replace(_unjudged(fn, step, ONLY_DIFFS), src_title="its later forms")
    elif not step.back:
        own = step.passes[-1].name
        yield _unjudged(fn, step, f"the log has no earlier dump of it; add -print-before={own}")
    elif (earlier := fn.scope.earlier(step.back)) and (src := earlier.function(name)):
        if fn.scope.is_fragment and not earlier.is_fragment:
            src = FunctionFacts(src.function, FragmentScope(earlier))
        yield from _across(src, fn, step)
    else:
        yield _unjudged(fn, step, "its header in the earlier dump cannot be read")


def pairs_with_file(src: FunctionFacts, fn: FunctionFacts) -> Iterator[Pair]:
    """For a dump that is compared with another file, as those of `-ir-dump-directory` are."""
    banner = fn.scope.banner
    if banner and banner.function in (None, fn.function.name):
        yield from _across(src, fn, step_between(src.scope.banner, banner))


def _is_of_interest(step: Step) -> bool:
    """A whole log has many dumps that are no pair, and nobody asked about those."""
    role = step.passes[-1].role
    if role in (Role.INTERPROCEDURAL, Role.INSTRUMENTING):
        return step.is_bracketed
    return role is not Role.INERT


def _titles(fn: FunctionFacts, step: Step) -> tuple[str, str]:
    name, passes = fn.function.name, listed(step.passes)
    return f"{name} before {passes}", f"{name} after {passes}"


def _unjudged(fn: FunctionFacts, step: Step, obstacle: str) -> Pair:
    return Pair(fn, fn, *_titles(fn, step), obstacle=obstacle, pass_name=step.passes[-1].name)


def _across(src: FunctionFacts, tgt: FunctionFacts, step: Step) -> Iterator[Pair]:
    last = step.passes[-1]
    if obstacle := obstacle_among(step.passes):
        if not obstacle_among([last]):
            advice = f"add -print-before={last.name} or -print-before-changed"
            yield _unjudged(tgt, step, f"since its last dump, {obstacle}; {advice}")
        elif _body(src) != _body(tgt):
            yield _unjudged(tgt, step, obstacle)
        return
    pair = Pair(src, tgt, *_titles(tgt, step), pass_name=principal(step.passes))
    doubts = list(doubts_about(step.passes, src, tgt))
    is_guess = any(each.role is Role.UNKNOWN for each in step.passes)
    # The legacy pass manager does not say whether a pass ran on the function or on the module.
    may_be_module_pass = is_guess and not (tgt.scope.banner and tgt.scope.banner.function)
    if (step.may_hide_passes or may_be_module_pass) and may_rest_on_other_functions(src, tgt):
        doubts.insert(0, "that no pass between the two dumps used facts about other functions")
    yield replace(pair, doubts=tuple(doubts), is_guess=is_guess)


def _body(fn: FunctionFacts) -> str:
    return fn.function.source(fn.function.body_span)
