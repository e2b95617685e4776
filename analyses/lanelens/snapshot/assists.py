"""What an editor asks of a snapshot besides findings. Every span here counts from the file."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from threading import Event
from typing import Any

from lanelens.core.analysis import Action, Edit, InlayHint, Lens, ReportRequest, RequestError
from lanelens.core.findings import Note
from lanelens.core.prose import Linker, markdown, plain_text
from lanelens.ir.span import Span
from lanelens.snapshot.places import Place
from lanelens.snapshot.registry import ANALYSES, GRAPHS, HOVER_ORDER, REPORTS
from lanelens.snapshot.shelf import CAPACITY
from lanelens.snapshot.snapshot import Snapshot
from lanelens.snapshot.subjects import Subject

PlaceLinker = Callable[[Place], str | None]
"""Gives the URL of a place, where the reader can follow one."""

_WORTH_PREPARING = range(3000, 130_000)
"""Characters in a function. A shorter one is quick anyway; a longer one would hold up typing."""


@dataclass(frozen=True, slots=True)
class Hover:
    span: Span
    markdown: str
    text: str


@dataclass(frozen=True, slots=True)
class Reported:
    title: str
    markdown: str
    text: str
    data: dict[str, Any]
    action: Action | None


def _no_links(_: Place) -> None:
    return None


def _linker(snapshot: Snapshot, subject: Subject, link: PlaceLinker) -> Linker:
    def url(note: Note) -> str | None:
        place = snapshot.place(subject.chunk, note)
        return link(place) if place else None

    return url


def prepare_hover(snapshot: Snapshot, span: Span, cancelled: Event) -> None:
    """Does beforehand the work of a first hover in the functions that `span` touches."""
    for found in islice(snapshot.subjects().within(span, _WORTH_PREPARING), CAPACITY // 2):
        if cancelled.is_set():
            return
        with snapshot.shelf.borrowed(found) as subject:
            for analysis in ANALYSES:
                analysis.prepare(subject.fn)


def explain(snapshot: Snapshot, offset: int, link: PlaceLinker = _no_links) -> Hover | None:
    """What every analysis has to say about a position."""
    found = snapshot.shelf.at(offset) or snapshot.subjects().at(offset)
    if found is None:
        return None
    with snapshot.shelf.borrowed(found) as subject:
        said = [
            e for each in HOVER_ORDER if (e := each.explain(subject.fn, offset - subject.start))
        ]
    if not said:
        return None
    span = min((each.span for each in said), key=lambda each: each.end - each.start)
    url = _linker(snapshot, subject, link)
    return Hover(
        span.shifted(subject.start),
        "\n\n---\n\n".join(markdown(each.passages, url) for each in said),
        "\n\n".join(plain_text(each.passages) for each in said),
    )


def actions(snapshot: Snapshot, span: Span) -> Iterator[Action]:
    """For the function in which `span` starts."""
    subject = snapshot.subjects().at(span.start)
    if subject is None:
        return
    for analysis in ANALYSES:
        for action in analysis.actions(subject.fn, span.shifted(-subject.start)):
            yield _in_file(action, _holder(snapshot, subject, action))
    yield from _directives(snapshot, subject, span.shifted(-subject.start))


def _directives(snapshot: Snapshot, subject: Subject, span: Span) -> Iterator[Action]:
    """They come with the findings, since deciding a pair again would take too long."""
    function, offered = subject.fn.function, set()
    for _, rule, problem in snapshot.checker.shown[subject.chunk]:
        is_here = problem.span.start <= span.end and span.start <= problem.span.end
        if problem.directive and is_here and problem.directive not in offered:
            offered.add(problem.directive)
            start = Span(function.span.start, function.span.start)
            edit = Edit(start, f"{problem.directive}\n")
            yield _in_file(Action(f"Add '{problem.directive}'", [edit], fixes=rule.id), subject)


def _holder(snapshot: Snapshot, subject: Subject, action: Action) -> Subject:
    """`subject`, moved to the start of the chunk that the action edits."""
    place = action.anchor and snapshot.place(subject.chunk, Note(Span(0, 1), "", action.anchor))
    return subject._replace(start=place.span.start) if place else subject


def _in_file(action: Action, subject: Subject) -> Action:
    line_break = "\r\n" if "\r\n" in subject.fn.function.text else "\n"
    edits = [
        Edit(span.shifted(subject.start), text.replace("\r\n", "\n").replace("\n", line_break))
        for span, text in action.edits
    ]
    return replace(action, edits=edits)


def apply(text: str, action: Action) -> str:
    """Edits at one offset keep their order, as in LSP."""
    pieces, at = [], 0
    for span, replacement in sorted(action.edits, key=lambda edit: edit.span):
        pieces += [text[at : span.start], replacement]
        at = span.end
    return "".join([*pieces, text[at:]])


def lenses(snapshot: Snapshot, seconds: float = math.inf) -> Iterator[Lens]:
    """Those that can be had within the time."""
    if snapshot.refusal is None:
        snapshot.checker.advance(seconds, Event())
        yield from snapshot.checker.lenses()


def inlay_hints(snapshot: Snapshot, span: Span) -> Iterator[InlayHint]:
    for subject in snapshot.subjects().within(span):
        for analysis in ANALYSES:
            for hint in analysis.inlay_hints(subject.fn):
                if span.touches(offset := subject.start + hint.offset):
                    yield replace(hint, offset=offset)


def graph_kinds(snapshot: Snapshot, function: str | int) -> list[str]:
    """Those that have something to show for a function."""
    subject = snapshot.subjects().require(function)
    return [name for name, kind in GRAPHS.items() if kind.applies(subject.fn)]


def renumbered_focus(snapshot: Snapshot, focus: str, offset: int) -> str:
    """`#4` counts instructions, so an edit changes its meaning. This names the one at `offset`."""
    subject = snapshot.subjects().at(offset)
    instruction = subject and subject.fn.function.instruction_at(offset - subject.start)
    return re.sub(r"^(\w+:)?#\d+", rf"\1#{instruction.index}", focus) if instruction else focus


def report(
    snapshot: Snapshot,
    name: str,
    function: str | int,
    request: ReportRequest,
    link: PlaceLinker = _no_links,
) -> Reported:
    kind = REPORTS[name]
    if unknown := sorted(set(request.options) - set(kind.options)):
        raise RequestError(f"'{name}' has no option '{unknown[0]}'")
    subject = snapshot.subjects(waits=True, cancelled=request.cancelled).require(function)
    result = kind.run(subject.fn, request)
    text = markdown(result.passages, _linker(snapshot, subject, link))
    action = result.action and _in_file(result.action, subject)
    return Reported(result.title, text, plain_text(result.passages), dict(result.data), action)
