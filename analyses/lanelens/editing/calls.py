"""Who calls whom, directly and within one module."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.editing.outline import Entry, code_end, kind_of
from lanelens.editing.symbols import Found, all_mentions, function_in
from lanelens.ir.instructions import Call
from lanelens.ir.span import Span


class Calls(NamedTuple):
    other: Entry
    """The caller or the callee."""
    sites: list[Span]


def function_entry(found: Found, name: str | None = None) -> Entry | None:
    """That of the function at the position, or of another in its module."""
    site = found.module.find(name or found.symbol.name)
    if site is None or site.definition.start == site.definition.name_start:
        return None
    definition, base = site.definition, found.snapshot.document.starts[site.chunk_index]
    kind = kind_of(definition)
    if kind is None or definition.name[0] != "@":
        return None
    span = Span(
        definition.start, max(definition.name_end, code_end(site.chunk.text, *definition.span))
    )
    return Entry(definition.name, kind, span.shifted(base), definition.name_span.shifted(base))


def _grouped(found: Found, sites: list[tuple[str, Span]]) -> Iterator[Calls]:
    by_name: dict[str, list[Span]] = {}
    for name, span in sites:
        by_name.setdefault(name, []).append(span)
    for name, spans in by_name.items():
        if entry := function_entry(found, name):
            yield Calls(entry, spans)


def outgoing(found: Found) -> Iterator[Calls]:
    site = found.module.find(found.symbol.name)
    function = site and function_in(found.module, site.chunk, site.definition)
    if site is None or function is None:
        return iter(())
    base = found.snapshot.document.starts[site.chunk_index]
    calls = (each for each in function.instructions if isinstance(each, Call))
    return _grouped(
        found, [(c.callee_name, c.callee.span.shifted(base)) for c in calls if c.callee_name]
    )


def incoming(found: Found) -> Iterator[Calls]:
    """Taking a function's address is no call."""
    subjects, sites = found.snapshot.subjects(), []
    for mention in all_mentions(found):
        if subject := subjects.at(mention.span.start):
            function, span = subject.fn.function, mention.span.shifted(-subject.start)
            call = function.instruction_at(span.start)
            if isinstance(call, Call) and call.callee.span == span:
                sites.append((function.name, mention.span))
    return _grouped(found, sites)
