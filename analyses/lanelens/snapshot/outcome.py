"""Runs our own rules on one chunk."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.core.analysis import Analysis, Lens
from lanelens.core.facts import FunctionFacts, Scope
from lanelens.core.findings import Problem
from lanelens.core.rules import Rule
from lanelens.core.settings import Settings
from lanelens.core.world import Reads, World
from lanelens.ir.chunks import Chunk, Definition
from lanelens.ir.entities import Function
from lanelens.ir.module import Module
from lanelens.ir.parser import Parsed
from lanelens.ir.parser.cursor import MAX_NESTING
from lanelens.ir.sections import SectionKind
from lanelens.ir.span import Span
from lanelens.ir.spelling import usual_spelling
from lanelens.pairs import rules as pair_rules
from lanelens.snapshot.registry import ANALYSES, INTERNAL
from lanelens.snapshot.verdicts import is_settled, outweighed
from lanelens.syntax.check import SyntaxCheck

_log = logging.getLogger(__name__)


class Raised(NamedTuple):
    rule: Rule
    problem: Problem


@dataclass(slots=True)
class Outcome:
    reads: Reads = field(default_factory=Reads)
    raised: list[Raised] = field(default_factory=list)
    lenses: list[Lens] = field(default_factory=list)
    """Kept here because editors ask for those of the whole file after every edit."""
    broken_bodies: list[Span] = field(default_factory=list)
    """Those with a syntax error, which LLVM is spared."""
    is_unreadable: bool = False
    """There is a syntax error outside any function body."""
    is_assumed_readable: bool = False
    """Some of it was not parsed, because LLVM had accepted it."""


def is_enabled(rule: Rule, settings: Settings) -> bool:
    level = settings.level(rule.id)
    return rule.enabled if level is None else level != "off"


def wanting(scope: Scope, chunk: Chunk, definition: Definition) -> list[Analysis]:
    if not definition.has_body:
        return []
    text = usual_spelling(chunk.text[definition.start : definition.end])
    return [each for each in ANALYSES if each.wants(scope, definition.name, text)]


def analyse(world: World, section: int, chunk: Chunk, *, llvm_parses: bool) -> Outcome:
    outcome = Outcome()
    module = world.document.module(section)
    scope = Scope(world, section, outcome.reads)
    outcome.raised += [Raised(*each) for each in pair_rules.problems(scope, chunk)]
    if outcome.reads.ask(world, section, 0, _kind)[0] is SectionKind.OTHER:
        return outcome
    syntax = SyntaxCheck(world, section, chunk, outcome.reads)
    may_skip = llvm_parses and not chunk.may_nest(MAX_NESTING)
    for definition in (None, *chunk.definitions):
        try:
            analyses = wanting(scope, chunk, definition) if definition else []
            if may_skip and not analyses:
                outcome.is_assumed_readable = True
                continue
            parsed = module.parse(chunk, definition) if definition else module.parse_preamble(chunk)
            _note_syntax(outcome, parsed, [Raised(*p) for p in syntax.problems(parsed, definition)])
            if isinstance(parsed.entity, Function) and parsed.entity.has_valid_header:
                _run_rules(outcome, analyses, FunctionFacts(parsed.entity, scope, is_subject=True))
        except Exception as error:  # noqa: BLE001 - confined to this entity, and reported.
            _failed(outcome, definition.name_span if definition else Span(0, 0), "reading", error)
    syntax.finish()
    if outcome.is_assumed_readable:
        outcome.reads.ask(world, section, 0, _names)
    return outcome


def _kind(_: World, module: Module | None) -> tuple[SectionKind | None, bool]:
    return (module.section.kind, module.section.is_dump) if module else (None, False)


def _names(_: World, module: Module | None) -> object:
    """What was not parsed may mention any name, so it is read once the names change."""
    return module and module.index.identity


def _note_syntax(outcome: Outcome, parsed: Parsed, raised: list[Raised]) -> None:
    outcome.raised += raised
    errors = [each.problem.span for each in raised if each.rule.id.startswith("syntax/")]
    function = parsed.entity
    if isinstance(function, Function) and function.has_valid_header:
        body = function.body_span
        if inside := [span for span in errors if body.start <= span.start < body.end]:
            outcome.broken_bodies.append(body)
        outcome.is_unreadable |= len(inside) < len(errors)
    else:
        outcome.is_unreadable |= bool(errors)


def _run_rules(outcome: Outcome, analyses: list[Analysis], fn: FunctionFacts) -> None:
    lenses: list[Lens] = []
    name = fn.function.signature.name_span
    for analysis in analyses:
        with _confined(outcome, name):
            for rule in analysis.rules:
                # A rule that is off still runs if it has to hide LLVM's word on the same fault.
                if rule.check and (rule.covers or is_enabled(rule, fn.scope.settings)):
                    outcome.raised += [Raised(rule, problem) for problem in rule.check(fn)]
            lenses += analysis.lenses(fn)
    with _confined(outcome, name):
        for lens, *rows in list(outweighed(fn, analyses, lenses)):
            lenses = [each for each in lenses if each is not lens]
            outcome.raised = [
                each for each in outcome.raised if not is_settled(each.problem, *rows)
            ]
    outcome.lenses += lenses


@contextmanager
def _confined(outcome: Outcome, span: Span) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - confined to this function, and reported.
        _failed(outcome, span, "analysing", error)


def _failed(outcome: Outcome, span: Span, doing: str, error: Exception) -> None:
    outcome.raised.append(Raised(INTERNAL, Problem(span, failure_message(doing, error))))


def failure_message(doing: str, error: Exception) -> str:
    """Logs the traceback too."""
    _log.error("internal error", exc_info=error)
    return (
        f"LaneLens failed while {doing} this ({type(error).__name__}: {str(error)[:200]}); "
        "the rest of the file is unaffected; please report it"
    )
