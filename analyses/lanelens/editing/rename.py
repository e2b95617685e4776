"""Renaming that keeps the module's meaning: of one name, or of all of a function's numbers."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import count

from lanelens.core.analysis import Action, Edit, RequestError
from lanelens.editing.symbols import (
    Found,
    Mention,
    Symbol,
    all_mentions,
    mentions_of,
    module_at,
    owner_of,
    symbol_at,
)
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.lexer import NAME, tokenize
from lanelens.ir.module import Module
from lanelens.ir.names import canonical, is_numbered, plain, spell
from lanelens.ir.parser import FaultKind
from lanelens.ir.span import Span
from lanelens.ir.values import Argument
from lanelens.snapshot.snapshot import Snapshot
from lanelens.syntax.rules import REPEATED_NAME, VALUE_NUMBER

Local = Argument | Block | Instruction

_PREDECESSORS = re.compile(r"; preds = [^\r\n]*")
_WRITTEN_NAME = re.compile(rf"[%@]{NAME}")


def check_renamable(found: Found) -> None:
    name, owner = found.symbol
    if name.startswith(("@llvm.", "!llvm.")):
        raise RequestError(f"{name} has its meaning from LLVM, so it cannot be renamed")
    home = owner_of(found) if owner is not None else None
    if name not in (home[0].locals if home else found.module.index.symbols):
        raise RequestError(f"{name} is not defined, so there is nothing to rename")


def rename(found: Found, wanted: str) -> list[Edit]:
    """`wanted` may come with or without its sigil, and is quoted if it must be."""
    check_renamable(found)
    old, owner = found.symbol
    new = _new_name(old[0], wanted)
    if new == old:
        return []
    home = owner_of(found) if owner is not None else None
    if new in (home[0].locals if home else found.module.index.symbols):
        raise RequestError(
            f"{new} is already defined{f' in {owner}' if home else ''}; choose another"
        )
    if (own := _one_of_several(found, home and home[0])) is not None:
        return [Edit(each.span, new[each.is_label :]) for each in own]
    if home:
        return _rename_locals(found.snapshot, found.module, *home, {old: new})
    edits = [Edit(each.span, new) for each in all_mentions(found)]
    return [*edits, *_implicit_mentions(found, new)]


def _one_of_several(found: Found, function: Function | None) -> list[Mention] | None:
    """Of a name that is defined more than once: the definition meant, and the uses that are its.

    A value's use belongs to the nearest definition above it. Nothing tells whose a label's or a
    global's uses are, so they stay with the definition that keeps the name.
    """
    if function is None and found.symbol.name not in found.module.index.repeated:
        return None
    mentions = list(all_mentions(found))
    defined = [each for each in mentions if each.is_definition]
    if len(defined) < 2 or (function is None and not _must_be_unique(found.symbol.name)):
        return None
    if function is None or any(each.is_label for each in defined):
        if not found.mention.is_definition:
            raise RequestError(f"{found.symbol.name} is defined twice; rename it at one definition")
        return [found.mention]

    def definition_for(mention: Mention) -> Mention:
        # In `%a = add i8 %a, 1`, the use comes before the definition.
        base = found.snapshot.document.starts[found.chunk]
        user = function.instruction_at(mention.span.start - base)
        at = base + user.start - 1 if user and not mention.is_definition else mention.span.start
        return defined[max(0, bisect_right(defined, at, key=lambda each: each.span.start) - 1)]

    meant = definition_for(found.mention)
    return [each for each in mentions if definition_for(each) == meant]


def _must_be_unique(name: str) -> bool:
    """Attribute groups and named metadata add up."""
    return name[0] in "@%$" or (name[0] == "!" and is_numbered(name))


def repeat_actions(snapshot: Snapshot, span: Span) -> Iterator[Action]:
    """On a definition of a local whose name is already taken."""
    subject = snapshot.subjects().at(span.start)
    found = subject and subject.fn.function.has_errors and symbol_at(snapshot, span.start)
    if not subject or not found or not found.mention.is_definition or not found.symbol.function:
        return
    name, function = found.symbol.name, subject.fn.function
    if own := _one_of_several(found, function):
        stem = f"v{name[1:]}" if is_numbered(name) else plain(name)
        fresh = (spell("%", f"{stem}.{number}") for number in count(1))
        new = next(each for each in fresh if each not in function.locals)
        uses = ", and the uses that follow it," * (len(own) > 1)
        edits = [Edit(each.span, new[each.is_label :]) for each in own]
        yield Action(f"Rename this {name}{uses} to {new}", edits, REPEATED_NAME.id, True)


def _new_name(sigil: str, wanted: str) -> str:
    text = wanted.strip().removeprefix(sigil)
    is_number = text.isascii() and text.isdigit()
    if not text.strip('"') or "\0" in text:
        raise RequestError("a name cannot be empty")
    if sigil in "!#":
        if not is_number:
            raise RequestError(f"this can only be given another number, such as {sigil}100")
        return canonical(sigil + text)
    if is_number:
        raise RequestError("numbers must rise through the text; use 'Renumber values' instead")
    new = canonical(sigil + text) if re.fullmatch(r'"[^"]+"', text) else spell(sigil, text)
    if new.startswith("@llvm."):
        raise RequestError("names that begin with 'llvm.' belong to LLVM; choose another")
    return new


def _implicit_mentions(found: Found, new: str) -> Iterator[Edit]:
    """A bare `comdat` means the one named as its global is. Directives name functions too."""
    old, document = found.symbol.name, found.snapshot.document
    site = found.module.find(f"@{old[1:]}") if old[0] in "@$" else None
    if site:
        texts, starts, ends = tokenize(site.chunk.text, site.definition.start, site.header_end)
        comdat = new if old[0] == "$" else f"${old[1:]}"
        for at, token in enumerate(texts):
            if token == "comdat" and texts[at + 1] != "(":
                span = Span(starts[at], ends[at]).shifted(document.starts[site.chunk_index])
                yield Edit(span, f"comdat({comdat})")
    for index in found.module.section.chunks if old[0] == "@" else ():
        chunk = document.chunks[index]
        for directive in chunk.directives:
            yield from _within(chunk.text, directive.span, document.starts[index], {old: new})


def _within(text: str, comment: Span, base: int, renamed: Mapping[str, str]) -> Iterator[Edit]:
    for name in _WRITTEN_NAME.finditer(text, *comment):
        if new := renamed.get(canonical(name[0])):
            yield Edit(Span(*name.span()).shifted(base), new)


def _locals(function: Function) -> Iterator[Local]:
    """Those that have a name or number, in the order in which LLVM numbers them."""
    yield from function.arguments
    for block in function.blocks:
        members: list[Local] = [block, *block.instructions]
        yield from (each for each in members if each.name)


def _is_written(function: Function, value: Local) -> bool:
    if isinstance(value, Argument):
        return canonical(function.source(value.span)) in (value.name, '%""')
    return bool(value.label_span if isinstance(value, Block) else value.name_span)


def _rename_locals(
    snapshot: Snapshot, module: Module, function: Function, base: int, renamed: Mapping[str, str]
) -> list[Edit]:
    symbols = {Symbol(each.name, function.name) for each in _locals(function)}
    home = snapshot.document.chunk_at(base + function.span.start)
    mentions = list(mentions_of(snapshot, module, symbols, home))
    edits = [
        Edit(each.span, renamed[each.symbol.name][each.is_label :])
        for each in mentions
        if renamed.get(each.symbol.name, each.symbol.name) != each.symbol.name
    ]
    # What has no written name takes the next number, which may no longer be the right one.
    used, number = {each.symbol.name for each in mentions}, 0
    for value in _locals(function):
        new = renamed.get(value.name, value.name)
        if not _is_written(function, value):
            if new != f"%{number}" and (value.name in used or value.name in renamed):
                span, text = _naming(function, value, new)
                edits.append(Edit(span.shifted(base), text))
            else:
                new = f"%{number}"
        number = int(new[1:20]) + 1 if is_numbered(new) else number
    for comment in _PREDECESSORS.finditer(function.text, *function.body_span):
        if function.instruction_at(comment.start() + 1) is None:
            edits += _within(function.text, Span(*comment.span()), base, renamed)
    return sorted(edits, key=lambda edit: edit.span)


def _naming(function: Function, value: Local, name: str) -> Edit:
    """Writes the name of something that had none."""
    text = function.text
    if isinstance(value, Instruction):
        return Edit(Span(value.start, value.start), f"{name} = ")
    if isinstance(value, Argument):
        tokens, depth = tokenize(text, value.span.end, function.signature.span.end), 0
        for at, token in enumerate(tokens.texts):
            depth += (token == "(") - (token == ")")
            if depth < 0 or (depth == 0 and token == ","):
                end = tokens.ends[at - 1] if at else value.span.end
                return Edit(Span(end, end), f" {name}")
    earlier = (
        function.blocks[value.index - 1].span.end if value.index else function.body_span.start + 1
    )
    line_break = re.compile(r"\r\n?|\n").search(text, earlier, value.span.start)
    if line_break is None:
        return Edit(Span(earlier, earlier), f" {name[1:]}: ")
    return Edit(Span(line_break.end(), line_break.end()), f"{name[1:]}:{line_break[0]}")


def numbering_actions(snapshot: Snapshot, span: Span) -> Iterator[Action]:
    """Offered on a function's header, and on a number that is out of order."""
    subject = snapshot.subjects().at(span.start)
    module = subject and module_at(snapshot, subject.chunk)
    if subject is None or module is None:
        return
    function, here = subject.fn.function, span.shifted(-subject.start)
    chunk = snapshot.document.chunks[subject.chunk]
    definition = next(d for d in reversed(chunk.definitions) if d.start <= function.span.start)
    faults = module.parse(chunk, definition).faults
    is_fix = any(each.kind is FaultKind.MISNUMBERED and each.span.overlaps(here) for each in faults)
    numbered = [each for each in _locals(function) if is_numbered(each.name)]
    if not numbered or not (is_fix or function.signature.span.overlaps(here)):
        return
    declined = ""
    if len({each.name for each in numbered}) < len(numbered):
        declined = "two values have one number, so its uses are ambiguous; rename one first"
    elif any(each.kind is not FaultKind.MISNUMBERED for each in faults):
        declined = "the function has other syntax errors; fix those first"
    in_order = {each.name: f"%{number}" for number, each in enumerate(numbered)}
    plans = {"Name all values": _fresh_names(function, numbered)}
    if any(old != new for old, new in in_order.items()):
        plans = {"Renumber values": in_order, **plans}
    for title, renamed in plans.items():
        edits = (
            [] if declined else _rename_locals(snapshot, module, function, subject.start, renamed)
        )
        is_preferred = is_fix and renamed is in_order
        yield Action(title, edits, VALUE_NUMBER.id if is_fix else "", is_preferred, declined)


def _fresh_names(function: Function, numbered: list[Local]) -> dict[str, str]:
    names = {}
    for value in numbered:
        stem = {Argument: "arg", Block: "bb"}.get(type(value), "v")
        candidates = (f"%{stem}{value.name[1:]}{f'.{n}' if n else ''}" for n in count())
        names[value.name] = next(each for each in candidates if each not in function.locals)
    return names
