"""Finds where a name is defined and where it is mentioned.

It goes by tokens, so a name in a half-typed instruction counts too. The parse only settles what
tokens cannot: whether `%x` is a type or a local.
"""

from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lanelens.ir.chunks import Chunk, Definition
from lanelens.ir.entities import Function
from lanelens.ir.lexer import tokenize
from lanelens.ir.module import Module
from lanelens.ir.names import canonical, is_numbered, plain
from lanelens.ir.sections import SectionKind
from lanelens.ir.span import Span
from lanelens.snapshot.snapshot import Snapshot

_SIGILS = "%@$!#"
_NAMES_A_BLOCK = ("blockaddress", "uselistorder_bb")


class Symbol(NamedTuple):
    name: str
    function: str | None = None
    """The function that a local belongs to."""


class Mention(NamedTuple):
    symbol: Symbol
    span: Span
    """With the sigil, or for a label's definition without the colon."""
    is_definition: bool
    is_label: bool = False
    """Written without its sigil."""


@dataclass(frozen=True, slots=True)
class Found:
    """The name at a position, with the module that gives it its meaning."""

    snapshot: Snapshot
    module: Module
    mention: Mention
    chunk: int

    @property
    def symbol(self) -> Symbol:
        return self.mention.symbol


def module_at(snapshot: Snapshot, chunk: int) -> Module | None:
    if snapshot.refusal:
        return None
    module = snapshot.document.module(snapshot.document.index.section_of(chunk))
    return None if module.section.kind is SectionKind.OTHER else module


def function_in(module: Module, chunk: Chunk, definition: Definition) -> Function | None:
    entity = module.parse(chunk, definition).entity if definition.has_body else None
    return entity if isinstance(entity, Function) else None


def mentions_in(
    module: Module,
    chunk: Chunk,
    definition: Definition,
    base: int,
    *,
    near: Span | None = None,
    names: Container[str] | None = None,
) -> Iterator[Mention]:
    """In text order, with `base` added to their spans.

    `near` and `names` save time: mentions far from the one, or not of the other, may be left out.
    """
    function = function_in(module, chunk, definition)
    read = _around(near.shifted(-base), definition, function) if near else definition.span
    texts, starts, ends = tokenize(chunk.text, *read)
    types: set[int] = set()
    defined = {definition.name_start}
    labels: set[int] = set()
    if function:
        types = {each.start for each in module.parse(chunk, definition).references}
        labels = {block.label_span.start for block in function.blocks if block.label_span}
        defined |= {each.span.start for each in function.arguments}
        defined |= {each.start for each in function.instructions if each.name_end}
    for at, token in enumerate(texts):
        if not token or (token[0] not in _SIGILS and starts[at] not in labels):
            continue
        if names is not None and starts[at] not in labels and canonical(token) not in names:
            continue
        span = Span(base + starts[at], base + ends[at])
        is_first = starts[at] == definition.start
        if starts[at] in labels:
            symbol = Symbol(canonical(f"%{token[:-1]}"), definition.name)
            yield Mention(symbol, Span(span.start, span.end - 1), True, is_label=True)
        elif (
            len(token) > 1 and token[-1] != ":" and (name := _name(token, texts[at + 1], is_first))
        ):
            owner = None
            if (
                name[0] == "%"
                and at >= 3
                and set(texts[max(0, at - 4) : at - 2]) & {*_NAMES_A_BLOCK}
            ):
                owner = canonical(texts[at - 2])
            elif name[0] == "%" and function and starts[at] not in types:
                is_type = name not in function.locals and name in module.index.symbols
                owner = None if is_type else definition.name
            elif name[0] == "%" and texts[0] == "declare" and _ends_parameter(texts, at):
                continue  # A declaration may name its parameters, to no effect.
            is_definition = starts[at] in defined and starts[at] not in types
            yield Mention(Symbol(name, owner), span, is_definition)


def _around(span: Span, definition: Definition, function: Function | None) -> Span:
    """Widened to the starts of instructions, where no token can be cut."""
    instructions = function.instructions if function else []
    first, after = (bisect_right(instructions, at, key=lambda each: each.start) for at in span)
    return Span(
        instructions[first - 1].start if first else definition.start,
        instructions[after].start if after < len(instructions) else definition.end,
    )


def _ends_parameter(texts: list[str], at: int) -> bool:
    return texts[at + 1] in (",", ")") and texts[at - 1] not in ("(", ",", "{", "x")


def _name(token: str, following: str, is_first: bool) -> str | None:
    if token[0] in "%@$" or (token[0] in "!#" and is_numbered(token)):
        return canonical(token)
    is_named_metadata = token[0] == "!" and is_first and following == "="
    return token if is_named_metadata else None


def symbol_at(snapshot: Snapshot, offset: int) -> Found | None:
    document = snapshot.document
    index = document.chunk_at(offset)
    module, chunk, base = module_at(snapshot, index), document.chunks[index], document.starts[index]
    if module is None:
        return None
    touched = [
        mention
        for definition in chunk.definitions
        if definition.span.touches(offset - base)
        for mention in mentions_in(module, chunk, definition, base, near=Span(offset, offset))
        if mention.span.touches(offset)
    ]
    return Found(snapshot, module, touched[-1], index) if touched else None


def all_mentions(found: Found, within: range | None = None) -> Iterator[Mention]:
    """Of one symbol, in its own module, or only in some chunks of it."""
    return mentions_of(found.snapshot, found.module, {found.symbol}, found.chunk, within)


def mentions_of(
    snapshot: Snapshot, module: Module, symbols: set[Symbol], home: int, within: range | None = None
) -> Iterator[Mention]:
    """The symbols are one global or locals of one function, of which chunk `home` mentions some."""
    document, example = snapshot.document, next(iter(symbols))
    names = {each.name for each in symbols}
    for index in within or module.section.chunks:
        chunk = document.chunks[index]
        if index not in module.section.chunks:
            continue
        if example.function is None:
            may_mention = _may_spell(chunk.text, example.name)
        else:
            is_owner = index in (home, module.index.symbols.get(example.function))
            may_mention = is_owner or any(word in chunk.text for word in _NAMES_A_BLOCK)
        for definition in chunk.definitions if may_mention else ():
            if example.function or _may_spell(chunk.text[slice(*definition.span)], example.name):
                found = mentions_in(module, chunk, definition, document.starts[index], names=names)
                yield from (each for each in found if each.symbol in symbols)


def _may_spell(text: str, name: str) -> bool:
    """A quick test that spares most of a large file from being read."""
    if is_numbered(name):
        return name in text or f"{name[0]}0" in text
    if f'{name[0]}"' not in text:
        return name in text
    return plain(name) in text or "\\" in text


def definition_of(found: Found) -> Span | None:
    """Of an unnamed block or result, its first instruction."""
    name, owner = found.symbol
    document = found.snapshot.document
    if owner is None:
        site = found.module.find(name)
        return site and site.definition.name_span.shifted(document.starts[site.chunk_index])
    written = next((each.span for each in all_mentions(found) if each.is_definition), None)
    home = owner_of(found)
    value = home[0].locals.get(name) if home else None
    if written or home is None or value is None:
        return written
    span: Span = getattr(value, "instructions", [value])[0].span
    return span.shifted(home[1])


def owner_of(found: Found) -> tuple[Function, int] | None:
    """The function of a local, and the offset that its spans count from."""
    document, name = found.snapshot.document, found.symbol.function
    for index in (found.chunk, found.module.index.symbols.get(name or "", found.chunk)):
        chunk = document.chunks[index]
        for definition in chunk.definitions:
            if definition.name == name and (
                function := function_in(found.module, chunk, definition)
            ):
                return function, document.starts[index]
    return None
