"""Finds the text that a verifier message is about.

The verifier gives no positions, and prints values under numbers of its own. So each instruction
gets an attachment `!L<n>` and the module is verified again: the message then prints the tag.
What carries no tag is matched by name or by its text.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from lanelens.ir.document import Document
from lanelens.ir.entities import Function
from lanelens.ir.lexer import NAME
from lanelens.ir.names import canonical
from lanelens.ir.span import Span
from lanelens.llvm.report import Message

_TAG = re.compile(r"!L(\d+) !")
_NAME = re.compile(rf"[%@$]{NAME}")
_NODE = re.compile(r"(?:!\d+|<0x\w+>) = ((?:distinct )?!.*)|(!\w+\(.*)")
_NAMED_NODE = re.compile(r"(![-a-zA-Z$._][-\w$.]*) =")
_RENUMBERED = re.compile(r"(?<=[%!#])\d+|;.*|\s+")
_TAG_EVERYTHING_BELOW = 500_000
_MAX_FUZZY = 20_000


def _shape(text: str) -> str:
    """Text without what LLVM's printer changes."""
    return _RENUMBERED.sub("", text)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z0-9]{2,}", re.sub(";.*", "", text.lower())))


def _is_instruction(subject: str) -> bool:
    return subject.startswith("  ")


class Locator:
    def __init__(self, text: str, messages: list[Message]) -> None:
        self._document = Document(text)
        self._module = self._document.module(0)
        self._tagged: list[Span] = []
        self._locals: dict[str, list[Span]] = {}
        self._statements: dict[str, list[Span]] = {}
        self._bodies: dict[Span, Span] = {}
        """With the name of each."""
        for start, function in self._suspects(messages):
            self._bodies[function.body_span.shifted(start)] = function.signature.name_span.shifted(
                start
            )
            self._tagged += [each.span.shifted(start) for each in function.instructions]
            statements = [each.span for each in function.instructions]
            for span in statements + [each.span for each in function.debug_records]:
                shape = _shape(function.source(span))
                self._statements.setdefault(shape, []).append(span.shifted(start))
            written = [(each.name, each.span) for each in function.arguments]
            written += [
                (b.name, b.label_span or Span(b.start, b.start + 1)) for b in function.blocks
            ]
            for name, span in written:
                self._locals.setdefault(name, []).append(span.shifted(start))

    def _suspects(self, messages: list[Message]) -> Iterator[tuple[int, Function]]:
        """Parsing a large module takes long, so only functions that hold the text are read."""
        chunks = list(enumerate(self._document.chunks))
        if len(self._document) > _TAG_EVERYTHING_BELOW:
            printed = {s for message in messages for s in message.subjects if _is_instruction(s)}
            clues = {max(re.split(r"[!#]\d+", each.strip()), key=len) for each in printed}
            holders = [
                [pair for pair in chunks if clue in pair[1].text] for clue in list(clues)[:50]
            ]
            if len(clues) <= 50 and all(holders):
                chunks = sorted({pair[0]: pair for each in holders for pair in each}.values())
        for index, chunk in chunks:
            for definition in chunk.definitions:
                entity = definition.has_body and self._module.parse(chunk, definition).entity
                if isinstance(entity, Function) and not entity.has_errors:
                    yield self._document.starts[index], entity

    def tags(self) -> list[tuple[Span, str]]:
        return [(Span(end, end), f", !L{n} !{{}}") for n, (_, end) in enumerate(self._tagged)]

    def instructions(self, message: Message) -> list[Span]:
        places = (self._instruction(each) for each in message.subjects if _is_instruction(each))
        return list(dict.fromkeys(place for place in places if place))

    def others(self, message: Message) -> list[Span]:
        """Blocks, arguments, globals and metadata, in the order printed."""
        subjects = [each for each in message.subjects if not _is_instruction(each)]
        quoted = [f"@{name}" for name in re.findall(r"(?:function|to) '?([-\w$.]+)", message.text)]
        places = [self._named(each) or self._node(each) for each in subjects]
        places += [self._global(name) for name in _NAME.findall(message.text) + quoted]
        return list(dict.fromkeys(place for place in places if place))

    def bodies(self) -> list[Span]:
        return list(self._bodies)

    def guess(self, message: Message, body: Span | None) -> Span | None:
        """For a message that names nothing: what shares its rarest words, in `body` if given."""
        if body:
            places = [each for each in self._tagged if body.start <= each.start < body.end]
        else:
            places = [
                Span(each.start, each.end).shifted(start)
                for start, chunk in zip(self._document.starts, self._document.chunks, strict=False)
                for each in chunk.definitions
            ]
        wanted = _words(" ".join([message.text, *message.subjects]))
        shared = {
            place: wanted & _words(self._document.text(place)) for place in places[:_MAX_FUZZY]
        }
        counts = Counter(word for words in shared.values() for word in words)
        best = max(shared, key=lambda p: sum(1 / counts[w] for w in shared[p]), default=None)
        if best is None or not shared[best]:
            return self._bodies[body] if body else None
        line_start, line = self._document.line(self._document.locate(best.start)[0])
        return Span(best.start, min(best.end, line_start + len(line)))

    def _instruction(self, printed: str) -> Span | None:
        if (tag := _TAG.search(printed)) and int(tag[1]) < len(self._tagged):
            return self._tagged[int(tag[1])]
        # LLVM has rewritten it, as it does with an obsolete intrinsic.
        return _closest(_shape(printed), self._statements)

    def _named(self, printed: str) -> Span | None:
        if node := _NAMED_NODE.match(printed):
            return self._global(node[1])
        if printed.startswith(("!", "<0x")):
            return None
        for name in map(canonical, reversed(_NAME.findall(printed))):
            namesakes = self._locals.get(name, [])
            if place := namesakes[0] if len(namesakes) == 1 else self._global(name):
                return place
        return None

    def _global(self, name: str) -> Span | None:
        site = self._module.find(name)
        return site and site.definition.name_span.shifted(self._document.starts[site.chunk_index])

    def _node(self, printed: str) -> Span | None:
        found = _NODE.match(printed)
        return _closest(_shape(found[1] or found[2]), self._nodes) if found else None

    @cached_property
    def _nodes(self) -> dict[str, list[Span]]:
        nodes: dict[str, list[Span]] = {}
        for start, chunk in zip(self._document.starts, self._document.chunks, strict=False):
            for each in chunk.definitions:
                if each.name.startswith("!"):
                    shape = _shape(chunk.text[each.name_end : each.end]).removeprefix("=")
                    nodes.setdefault(shape, []).append(each.name_span.shifted(start))
        return nodes


def _closest(shape: str, places: dict[str, list[Span]]) -> Span | None:
    if shape in places:
        return places[shape][0]
    if len(places) > _MAX_FUZZY:
        return None
    from rapidfuzz import fuzz, process  # noqa: PLC0415 - rarely needed.

    found = process.extractOne(shape, list(places), scorer=fuzz.ratio, score_cutoff=60)
    return places[found[0]][0] if found else None
