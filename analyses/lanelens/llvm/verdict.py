"""Asks LLVM about one module, and puts each message in its place. Runs in the worker.

LLVM's parser stops at its first error, and then nothing is verified. So a function that fails has
its body replaced by `unreachable`, and LLVM is asked again: a half-typed function hides nothing
elsewhere. Complaints are yielded as they are found, so a crash in a later round loses none.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from lanelens.core.findings import Note, Problem
from lanelens.ir.document import Document
from lanelens.ir.entities import Function
from lanelens.ir.lexer import tokenize
from lanelens.ir.span import Span
from lanelens.llvm import rules, signatures, wording
from lanelens.llvm.engines import (
    AbortError,
    EngineError,
    ParseError,
    Rejection,
    VerifierReport,
    engine,
)
from lanelens.llvm.locate import Locator
from lanelens.llvm.report import Message, split_report
from lanelens.llvm.rewrite import Rewritten, sendable
from lanelens.worker.client import Failure

_VERSION_FLAG = re.compile(r'(?<=!")Debug Info Version(?=")')
_EMPTY_BODY = "{ unreachable }"
_MAX_ROUNDS = 500
_ROUND_BUDGET = 20_000_000
"""Characters that LLVM may be asked to read again to find or to place further errors."""

_ABOUT_A_LOST_BODY = re.compile(
    r"blockaddress|not a basic block|uselistorder|value has (no uses|only one use)|"
    r"wrong number of indexes|localrecover|numeric label"
)
_FRAGMENT_CAN_SHOW = re.compile(
    r"dominate all uses|PHI|Entry block to function|defined with type|function result type"
)
"""A dump of functions alone lacks too much for any other message to be trusted."""
_DEFINITION_COMES_FIRST = re.compile(r"dominate all (its )?uses|not well-nested")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    is_fragment: bool
    assembler: str
    broken_bodies: tuple[Span, ...] | None
    """Those in which we have found a syntax error. None if we have not looked yet."""
    fatal: tuple[Span, ...] = ()
    """Bodies and declarations that LLVM has aborted on, and is spared."""


@dataclass(frozen=True, slots=True)
class Complaint:
    rule: str
    problem: Problem


@dataclass(frozen=True, slots=True)
class Parses:
    """Whether LLVM's parser takes the text as it stands. Always the first answer."""

    value: bool


def judge(question: Question) -> Iterator[Parses | Complaint | Failure]:
    try:
        yield from _Trial(question).run()
    except AbortError as error:
        yield Failure(f"stopped: {error}")
    except EngineError as error:
        message = f"{error}; check the setting llvm.assembler"
        yield Complaint(rules.UNAVAILABLE.id, Problem(Span(0, 0), message))


class _Trial:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._text = question.text
        self._engine = engine(question.assembler)
        self._edits = sendable(question.text)
        self._flags = [Span(*found.span()) for found in _VERSION_FLAG.finditer(question.text)]
        self._blanked = [span for span in question.fatal if self._text[span.start] == "{"]
        self._edits += [(span, "") for span in question.fatal if span not in self._blanked]
        self._rounds = min(_MAX_ROUNDS, _ROUND_BUDGET // (len(self._text) + 1))
        if not question.assembler and (question.text[:1] == "^" or "\n^" in question.text):
            self._edits += [(span, "") for span in self._summary_entries()]

    def run(self) -> Iterator[Parses | Complaint]:
        rejection, sent = self._ask()
        yield Parses(not isinstance(rejection, ParseError))
        if isinstance(rejection, ParseError):
            if self._question.broken_bodies is None:
                return
            self._blanked += self._question.broken_bodies
            if self._question.broken_bodies:
                rejection, sent = self._ask()
        while isinstance(rejection, ParseError):
            offset = sent.original_offset(rejection.line, rejection.byte_column)
            if self._is_credible(rejection.message):
                yield Complaint(rules.PARSE.id, self._parse_problem(rejection.message, offset))
            body = self._body_at(offset)
            if body is None or body in self._blanked:
                return
            if not self._rounds:
                message = (
                    "LLVM stops at each function that it rejects, and is not asked again: the text "
                    "below is unchecked, and nothing is verified; fix the errors so far to see more"
                )
                place = Span(body.end - 1, body.end)
                yield Complaint(rules.UNFINISHED.id, Problem(place, message))
                return
            self._rounds -= 1
            self._blanked.append(body)
            rejection, sent = self._ask()
        if rejection:
            yield from self._verifier_complaints(split_report(rejection.text))

    def _ask(
        self, more: list[tuple[Span, str]] | None = None, *, strip_debug_info: bool = False
    ) -> tuple[Rejection | None, Rewritten]:
        edits = [*self._edits, *(more or []), *((s, _EMPTY_BODY) for s in self._blanked)]
        if strip_debug_info:  # LLVM drops debug info that has no version.
            edits += [(span, "Debug Info Ignored") for span in self._flags]
        sent = Rewritten(self._text, edits)
        rejection = self._engine.judge(
            sent.text,
            keep_debug_info=bool(self._flags) and not strip_debug_info,
            incomplete=self._question.is_fragment,
        )
        return rejection, sent

    def _is_credible(self, message: str) -> bool:
        if self._question.is_fragment:
            return bool(_FRAGMENT_CAN_SHOW.search(message))
        return not (self._blanked and _ABOUT_A_LOST_BODY.search(message))

    @cached_property
    def _document(self) -> Document:
        return Document(self._text)

    def _summary_entries(self) -> Iterator[Span]:
        """llvmlite skips ThinLTO summaries, and after one no longer reads labels or fields."""
        document = self._document
        for start, chunk in zip(document.starts, document.chunks, strict=False):
            for each in chunk.definitions:
                if each.name.startswith("^"):
                    yield each.span.shifted(start)

    def _body_at(self, offset: int) -> Span | None:
        index = self._document.chunk_at(offset)
        chunk, start = self._document.chunks[index], self._document.starts[index]
        for definition in chunk.definitions:
            if definition.has_body and definition.span.touches(offset - start):
                entity = self._document.module(0).parse(chunk, definition).entity
                if isinstance(entity, Function) and entity.body_span.touches(offset - start):
                    return entity.body_span.shifted(start)
        return None

    def _parse_problem(self, message: str, offset: int) -> Problem:
        line = self._document.line(self._document.locate(offset)[0])[1]
        cause = wording.version_cause(message, line, self._text, self._engine.version)
        tokens = tokenize(self._text, offset, min(len(self._text), offset + 1000))
        end = tokens.ends[0] if tokens.starts[0] == offset else offset
        cause = self._signature_fault(message, Span(offset, end)) or cause
        return Problem(Span(offset, end), f"{message}{cause} (LLVM {self._engine.version})")

    def _signature_fault(self, message: str, place: Span) -> str:
        is_about_one = signatures.ABOUT_A_SIGNATURE.search(message)
        is_ours = self._engine.version.startswith("22.")  # The table is LLVM 22's.
        fault = is_about_one and is_ours and signatures.fault_at(self._document, place)
        return f": {fault}" if fault else ""

    def _verifier_complaints(self, messages: list[Message]) -> Iterator[Complaint]:
        locator = Locator(self._text, messages)
        tags = locator.tags()
        errors = self._messages(tags, strip_debug_info=True)
        if errors is None:  # The tags were not taken.
            tags = []
            errors = self._messages(tags, strip_debug_info=True) or []
        placed = self._placed(errors, locator)
        yield from (Complaint(rules.VERIFY.id, problem) for problem in placed)
        if self._flags and not self._blanked:
            known = {message.text for message in errors}
            rest = [each for each in self._messages(tags) or [] if each.text not in known]
            yield from (Complaint(rules.DEBUG_INFO.id, p) for p in self._placed(rest, locator))

    def _messages(
        self, tags: list[tuple[Span, str]], *, strip_debug_info: bool = False
    ) -> list[Message] | None:
        rejection, _ = self._ask(tags, strip_debug_info=strip_debug_info)
        if isinstance(rejection, VerifierReport):
            return split_report(rejection.text)
        return None if rejection else []

    def _placed(self, messages: list[Message], locator: Locator) -> list[Problem]:
        """One problem for each place, and one for all the uses that a definition misses."""
        problems: dict[Span | str, Problem] = {}
        for message in messages:
            if not self._is_credible(message.text):
                continue
            places = locator.instructions(message)
            label = "LLVM also names this"
            if _DEFINITION_COMES_FIRST.search(message.text):
                places, label = places[::-1], "defined here"
            places = places or locator.others(message)
            here, *elsewhere = places or [self._search(message, locator)]
            key = here if places else message.text
            if message.text.startswith(wording.DOMINANCE) and elsewhere:
                key = f"uses of {elsewhere[0]}"
            if first := problems.get(key):
                if here != first.span:
                    notes = (*first.notes, Note(here, "also used here"))
                    problems[key] = Problem(first.span, first.message, notes)
                continue
            doubt = "" if places else ", which does not say where"
            text = wording.with_advice(message.text) + self._signature_fault(message.text, here)
            text = f"{text} (LLVM {self._engine.version}{doubt})"
            problems[key] = Problem(here, text, tuple(Note(each, label) for each in elsewhere[:5]))
        return list(problems.values())

    def _search(self, message: Message, locator: Locator) -> Span:
        """Finds the function behind a message that names nothing, by emptying half at a time."""
        bodies = locator.bodies()

        def remains_with(count: int) -> bool:
            self._rounds -= 1
            emptied = [(body, _EMPTY_BODY) for body in bodies[count:]]
            return any(each.text == message.text for each in self._messages(emptied) or ())

        body = None
        if self._rounds > len(bodies).bit_length():
            count = bisect_left(range(len(bodies)), True, key=remains_with)
            body = bodies[count - 1] if count else None
        return locator.guess(message, body) or Span(0, 0)
