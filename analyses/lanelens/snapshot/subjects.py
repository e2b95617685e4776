"""Finds the function that a question is about."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.core.analysis import Analysis, RequestError
from lanelens.core.facts import FunctionFacts, Scope
from lanelens.core.world import Reads, World
from lanelens.ir.chunks import Definition
from lanelens.ir.entities import Function
from lanelens.ir.names import canonical, nearest, spell
from lanelens.ir.sections import SectionKind
from lanelens.ir.span import Span
from lanelens.snapshot.outcome import wanting
from lanelens.snapshot.shown import Shown


class Subject(NamedTuple):
    fn: FunctionFacts
    chunk: int
    start: int
    """Of the chunk: what to add to the function's spans."""


class Subjects:
    def __init__(self, world: World, refusal: Shown | None) -> None:
        self._world = world
        self._document = world.document
        self._refusal = refusal

    def at(self, offset: int) -> Subject | None:
        subjects = (self._subject(*each) for each in self._definitions(Span(offset, offset)))
        return next(
            (s for s in subjects if s and s.fn.function.span.touches(offset - s.start)), None
        )

    def require(self, function: str | int) -> Subject:
        """By offset, or by name. Of a name that a dump repeats, the last is meant."""
        if self._refusal:
            raise RequestError(self._refusal.problem.message)
        if isinstance(function, int):
            if subject := self.at(function):
                return subject
            raise RequestError("no readable function is here; put the cursor inside one")
        is_spelt = function.startswith("@") or function.isdigit()
        name = canonical(f"@{function.removeprefix('@')}") if is_spelt else spell("@", function)
        known = list(self._definitions(self._document.span))
        for chunk, definition, scope in reversed(known):
            if definition.name == name:
                if subject := self._subject(chunk, definition, scope):
                    return subject
                raise RequestError(f"the header of {name} has a syntax error; fix that first")
        names = list(dict.fromkeys(definition.name for _, definition, _ in known))
        near = nearest(name, names)
        listed = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        hint = f"did you mean {near}?" if near else f"it defines {listed or 'no functions'}"
        raise RequestError(f"this file does not define {name}; {hint}")

    def within(self, span: Span, lengths: range | None = None) -> Iterator[Subject]:
        """With `lengths`, only the functions of that many characters."""
        for chunk, definition, scope in self._definitions(span):
            is_wanted = lengths is None or definition.end - definition.start in lengths
            if is_wanted and (subject := self._subject(chunk, definition, scope)):
                yield subject

    def wanted(self) -> Iterator[tuple[Subject, list[Analysis]]]:
        """The functions that some analysis wants. The others are not parsed."""
        for chunk, definition, scope in self._definitions(self._document.span):
            analyses = wanting(scope, self._document.chunks[chunk], definition)
            if analyses and (subject := self._subject(chunk, definition, scope)):
                yield subject, analyses

    def _definitions(self, span: Span) -> Iterator[tuple[int, Definition, Scope]]:
        if self._refusal:
            return
        document = self._document
        for index in range(document.chunk_at(span.start), document.chunk_at(span.end) + 1):
            section = document.index.section_of(index)
            if document.index.modules[section].section.kind is not SectionKind.OTHER:
                for each in document.chunks[index].definitions:
                    if each.has_body and each.span.shifted(document.starts[index]).overlaps(span):
                        yield index, each, Scope(self._world, section, Reads())

    def _subject(self, chunk: int, definition: Definition, scope: Scope) -> Subject | None:
        document = self._document
        module = document.module(document.index.section_of(chunk))
        function = module.parse(document.chunks[chunk], definition).entity
        if not isinstance(function, Function) or not function.has_valid_header:
            return None
        return Subject(
            FunctionFacts(function, scope, is_subject=True), chunk, document.starts[chunk]
        )
