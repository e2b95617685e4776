"""Decides which of a chunk's problems the user sees, and how loudly."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import Rule
from lanelens.core.settings import Settings
from lanelens.ir.chunks import Chunk
from lanelens.ir.names import nearest
from lanelens.ir.span import Span
from lanelens.snapshot.outcome import Outcome, Raised, is_enabled
from lanelens.snapshot.registry import RULES
from lanelens.syntax.rules import UNKNOWN_RULE

_IGNORE = re.compile(r"ignore\s*\[([^\]]*)\]")
_NAMES = dict.fromkeys([*RULES, *(part for each in RULES for part in each.split("/"))])
"""What `ignore` takes: a rule's id, its family, or its name alone."""


class Shown(NamedTuple):
    severity: Severity
    rule: Rule
    problem: Problem


def severity_of(rule: Rule, problem: Problem, settings: Settings) -> Severity:
    level = settings.level(rule.id) or ""
    return Severity.__members__.get(level.upper()) or problem.severity or rule.severity


def select(
    chunk: Chunk,
    outcome: Outcome | None,
    from_llvm: Sequence[Raised],
    settings: Settings,
    *,
    llvm_parses: bool,
) -> tuple[Shown, ...]:
    """The most severe first."""
    ours = outcome.raised if outcome else []
    if not (ours or from_llvm or chunk.directives):
        return ()
    if llvm_parses:  # LLVM is the judge of what is readable.
        ours = [each for each in ours if not each.rule.id.startswith("syntax/")]
    theirs = [each for each in from_llvm if not _is_covered(chunk, each, ours)]
    ignored = _ignored_lines(chunk)
    shown = [
        Shown(severity_of(rule, problem, settings), rule, problem)
        for rule, problem in (*ours, *theirs, *_unknown_rules(chunk))
        if is_enabled(rule, settings)
        and not any(
            line.overlaps(problem.span) and names & {rule.id, *rule.id.split("/")}
            for line, names in ignored
        )
    ]
    return tuple(sorted(shown, key=lambda each: each.severity))


def _is_covered(chunk: Chunk, theirs: Raised, ours: Sequence[Raised]) -> bool:
    """One fault gives one finding, and ours say more."""
    start = theirs.problem.span.start
    entity = next((each.span for each in chunk.definitions if each.start <= start < each.end), None)
    for rule, problem in ours:
        if entity is None or entity.start <= problem.span.start < entity.end:
            if rule.covers and rule.covers.search(theirs.problem.message):
                return True
            if rule.covers_here and rule.covers_here.search(theirs.problem.message):
                places = (problem.span, *(note.span for note in problem.notes if not note.anchor))
                if any(map(theirs.problem.span.overlaps, places)):
                    return True
            if rule.id.startswith("syntax/") and theirs.rule.severity < Severity.INFORMATION:
                return True
    return False


def _ignored_lines(chunk: Chunk) -> list[tuple[Span, set[str]]]:
    lines = []
    for directive in chunk.directives:
        if found := _IGNORE.match(directive.text):
            start = max(chunk.text.rfind(each, 0, directive.span.start) for each in "\r\n") + 1
            lines.append((Span(start, directive.span.start), set(re.split(r"[\s,]+", found[1]))))
    return lines


def _unknown_rules(chunk: Chunk) -> Iterator[Raised]:
    for directive in chunk.directives:
        found = _IGNORE.match(directive.text) and _IGNORE.search(chunk.text, *directive.span)
        for word in re.finditer(r"[^\s,]+", found[1]) if found else ():
            if found and word[0] not in _NAMES:
                near = nearest(word[0], _NAMES)
                hint = f"did you mean '{near}'?" if near else "'lanelens explain' lists the rules"
                message = f"there is no rule '{word[0]}', so this silences nothing; {hint}"
                place = Span(*word.span()).shifted(found.start(1))
                yield Raised(UNKNOWN_RULE, Problem(place, message))
