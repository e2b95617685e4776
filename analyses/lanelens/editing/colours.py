"""What each name is, for semantic highlighting. The rest is left to the editor's grammar."""

from collections.abc import Iterator
from typing import NamedTuple

from lanelens.editing.symbols import Symbol, function_in, mentions_in, module_at
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block
from lanelens.ir.module import Module
from lanelens.ir.span import Span
from lanelens.ir.values import Argument
from lanelens.snapshot.snapshot import Snapshot

TYPES = ("variable", "parameter", "label", "function", "type", "decorator", "namespace")
MODIFIERS = ("definition", "static", "defaultLibrary")
_BY_SIGIL = {"%": "type", "!": "decorator", "#": "decorator", "$": "namespace"}


class Coloured(NamedTuple):
    span: Span
    type: str
    modifiers: frozenset[str]


def colours(snapshot: Snapshot, span: Span) -> Iterator[Coloured]:
    """In text order. An undefined name gets none."""
    document = snapshot.document
    for index in range(document.chunk_at(span.start), document.chunk_at(span.end) + 1):
        module, chunk, base = (
            module_at(snapshot, index),
            document.chunks[index],
            document.starts[index],
        )
        for definition in chunk.definitions:
            if module is None or not definition.span.shifted(base).overlaps(span):
                continue
            function = function_in(module, chunk, definition)
            for mention in mentions_in(module, chunk, definition, base, near=span):
                if mention.span.overlaps(span) and (
                    kind := _classify(module, function, mention.symbol)
                ):
                    modifiers = {*kind[1:], *(["definition"] if mention.is_definition else [])}
                    yield Coloured(mention.span, kind[0], frozenset(modifiers))


def _classify(module: Module, function: Function | None, symbol: Symbol) -> tuple[str, ...]:
    name, owner = symbol
    if owner is not None:
        if function is None or owner != function.name:
            return ("label",)  # Only `blockaddress` names another function's local.
        value = function.locals.get(name)
        kinds = {Argument: "parameter", Block: "label"}
        return (kinds.get(type(value), "variable"),) if value else ()
    if name[0] != "@":
        return (_BY_SIGIL[name[0]],) if name in module.index.symbols else ()
    site = module.find(name)
    if site and site.definition.start == site.definition.name_start:
        return "variable", "static"
    if name.startswith("@llvm."):
        return "function", "defaultLibrary"
    return ("function",) if site else ()
