"""The hover for any name and any opcode. What the analyses have to say comes above it."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from lanelens.core.facts import Scope
from lanelens.core.layouts import layout_of
from lanelens.core.prose import (
    Code,
    Inline,
    Link,
    Listing,
    Paragraph,
    Passage,
    markdown,
    plain_text,
)
from lanelens.core.world import Reads
from lanelens.editing.intrinsics import shown_parameters, shown_result
from lanelens.editing.opcodes import SUMMARIES, langref_url
from lanelens.editing.outline import code_end
from lanelens.editing.symbols import Found, owner_of, symbol_at
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.intrinsics import lookup
from lanelens.ir.keywords import TAIL_MARKERS
from lanelens.ir.lexer import tokenize
from lanelens.ir.metadata import Metadata, MetadataRef, SpecializedNode
from lanelens.ir.names import is_numbered, string_text
from lanelens.ir.span import Span
from lanelens.ir.types import METADATA
from lanelens.ir.values import Argument, Value
from lanelens.snapshot import assists
from lanelens.snapshot.snapshot import Snapshot

_MAX_CHARACTERS = 600
_MAX_NODES = 8
_MAX_STEPS = 20


def hover(snapshot: Snapshot, offset: int, link: assists.PlaceLinker) -> assists.Hover | None:
    special = assists.explain(snapshot, offset, link)
    found = symbol_at(snapshot, offset)
    span, passages = (
        (found.mention.span, list(_of_name(found))) if found else _of_opcode(snapshot, offset)
    )
    if not passages:
        return special
    general = assists.Hover(span, markdown(passages, lambda _: None), plain_text(passages))
    if special is None:
        return general
    joined = f"{special.markdown}\n\n---\n\n{general.markdown}"
    return assists.Hover(special.span, joined, f"{special.text}\n\n{general.text}")


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]} ..."


def _scope(found: Found) -> Scope:
    section = found.snapshot.document.index.section_of(found.chunk)
    return Scope(found.snapshot.checker.world, section, Reads())


def _of_name(found: Found) -> Iterator[Passage]:
    name, owner = found.symbol
    if owner is not None:
        home = owner_of(found)
        if home and name in home[0].locals:
            yield from _of_local(home[0], home[0].locals[name], found)
        return
    sources = _sources(found, name)
    if sources:
        yield Listing("\n".join(sources))
    elif intrinsic := lookup(name):
        parameters = ", ".join(shown_parameters(intrinsic))
        yield Listing(f"declare {shown_result(intrinsic)} @{intrinsic.name}({parameters})")
    scope = _scope(found)
    if name[0] == "!":
        yield from _source_location(scope, MetadataRef(METADATA, name))
    elif name[0] == "%" and sources:
        named = found.module.index.types.named_type(name)
        layout = layout_of(scope)
        if (size := layout.alloc_size(named)) is not None:
            offsets = layout.field_offsets(named)
            fields = f"; fields at {_shortened(', '.join(map(str, offsets)))}" if offsets else ""
            yield Paragraph(f"{size} bytes, aligned to {layout.abi_align(named)}{fields}")


def _sources(found: Found, name: str) -> list[str]:
    """The entity's text, and then that of the groups and nodes that it names, nearest first."""
    names = [name]
    sources: list[str] = []
    for each in names:
        if (site := found.module.find(each)) and len(sources) < _MAX_NODES:
            start, text = site.definition.start, site.chunk.text
            end = code_end(text, start, site.header_end)
            source = _shortened(text[start:end].removesuffix("{").rstrip())
            sources.append(source)
            sigil = "!" if name[0] == "!" else "#"
            tokens = tokenize(source, 0, len(source)).texts
            names += [
                t
                for t in dict.fromkeys(tokens)
                if t[:1] == sigil and is_numbered(t) and t not in names
            ]
    return sources


def _of_local(function: Function, value: Value, found: Found) -> Iterator[Passage]:
    if isinstance(value, Block):
        edges = {"from": function.cfg.predecessors[value], "to": function.cfg.successors[value]}
        words: list[Inline] = ["Block ", Code(value.name)]
        for direction, blocks in edges.items():
            names = list(dict.fromkeys(each.name for each in blocks))
            words += [f", {direction} ", Code(_shortened(" ".join(names)))] if names else []
        is_dead = function.cfg.is_complete and value not in function.cfg.reachable
        yield Paragraph([*words, ", unreachable" if is_dead else ""])
        return
    uses = len(function.uses(value))
    count = {0: "never used", 1: "used once"}.get(uses, f"used {uses} times")
    if isinstance(value, Argument):
        yield Paragraph([f"Argument {value.index} of ", Code(function.name), f", {count}"])
        entries = value.attributes.entries.items()
        written = [f"{key}({text})" if text else key for key, text in entries]
        definition = " ".join([str(value.type), *written, value.name])
    else:
        assert isinstance(value, Instruction)
        yield Paragraph([Code(_shortened(str(value.type))), f", {count}"])
        yield from _source_location(_scope(found), value.metadata.get("!dbg"))
        definition = function.source(value.span)
    if not found.mention.is_definition:
        yield Listing(_shortened(definition))


def _source_location(scope: Scope, node: Metadata | None) -> Iterator[Passage]:
    """Follows a `DILocation` to its file and function, and on through what it was inlined into."""
    places: list[list[Inline]] = []
    while (
        (location := _node(scope, node))
        and location.kind == "DILocation"
        and len(places) < _MAX_STEPS
    ):
        file = name = ""
        holder = _node(scope, location.fields.get("scope"))
        for _ in range(_MAX_STEPS):
            if holder is None or name:
                break
            file = file or _file_name(_node(scope, holder.fields.get("file")))
            name = _text(holder, "name") if holder.kind == "DISubprogram" else ""
            holder = _node(scope, holder.fields.get("scope"))
        numbers = [_text(location, key) for key in ("line", "column")]
        place = ":".join(filter(None, [file or "?", *numbers]))
        places.append([Code(place), " in ", Code(name)] if name else [Code(place)])
        inlined_at = location.fields.get("inlinedAt")
        node = inlined_at if isinstance(inlined_at, Metadata) else None
    for number, words in enumerate(places):
        yield Paragraph(["Inlined at " if number else "From ", *words])


def _node(scope: Scope, field: Metadata | str | None) -> SpecializedNode | None:
    node = scope.metadata(field) if isinstance(field, Metadata) else None
    return node if isinstance(node, SpecializedNode) else None


def _text(node: SpecializedNode, key: str) -> str:
    field = node.fields.get(key, "")
    if not isinstance(field, str):
        return ""
    return string_text(field) if field.startswith('"') else field


def _file_name(file: SpecializedNode | None) -> str:
    return str(PurePosixPath(_text(file, "directory"), _text(file, "filename"))) if file else ""


def _of_opcode(snapshot: Snapshot, offset: int) -> tuple[Span, list[Passage]]:
    subject = snapshot.subjects().at(offset)
    instruction = subject and subject.fn.function.instruction_at(offset - subject.start)
    if subject and instruction and instruction.opcode in SUMMARIES:
        tokens = tokenize(subject.fn.function.text, *instruction.span)
        for at, token in enumerate(tokens.texts[:4]):
            span = Span(tokens.starts[at], tokens.ends[at]).shifted(subject.start)
            if span.touches(offset) and (token == instruction.opcode or token in TAIL_MARKERS):
                location = _source_location(subject.fn.scope, instruction.metadata.get("!dbg"))
                return span, [describe_opcode(instruction.opcode), *location]
    return Span(offset, offset), []


def describe_opcode(opcode: str) -> Paragraph:
    pieces = SUMMARIES[opcode].split("`")
    words = [Code(piece) if number % 2 else piece for number, piece in enumerate(pieces)]
    return Paragraph([Code(opcode), ": ", *words, " ", Link("LangRef", langref_url(opcode))])
