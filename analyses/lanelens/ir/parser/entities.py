"""Reads top-level entities."""

from dataclasses import dataclass

from lanelens.ir.attributes import Attributes
from lanelens.ir.entities import (
    AttributeGroup,
    Entity,
    GlobalVariable,
    MetadataDefinition,
    Signature,
    TypeDefinition,
)
from lanelens.ir.keywords import GLOBAL_KINDS, NAMELESS_ENTITIES
from lanelens.ir.lexer import END
from lanelens.ir.names import canonical
from lanelens.ir.parser.attributes import parse_attributes
from lanelens.ir.parser.body import parse_use_list_indices, parse_use_list_order
from lanelens.ir.parser.cursor import (
    Cursor,
    Environment,
    Fault,
    Reference,
    UnreadableError,
    is_name,
    is_word,
)
from lanelens.ir.parser.functions import parse_function, parse_header
from lanelens.ir.parser.locals import Locals
from lanelens.ir.parser.types import is_type_word, parse_type
from lanelens.ir.parser.values import at_attachment, attachment, metadata, operand, typed_operand
from lanelens.ir.span import Span
from lanelens.ir.types import PTR, Type

_ENTITY_WORDS = NAMELESS_ENTITIES | {"define", "declare", "attributes"}
_ALIASEE_OPCODES = ("bitcast", "getelementptr", "addrspacecast", "inttoptr")


@dataclass(frozen=True, slots=True)
class Parsed:
    entity: Entity | None
    """None if the text begins with nothing that has a name, or is unreadable."""
    faults: list[Fault]
    references: list[Reference]


def parse(text: str, span: Span, environment: Environment) -> Parsed:
    """Reads the entity at the start of `span`, and the nameless ones that follow it."""
    p = Cursor(text, span, environment)
    entities: list[Entity | None] = []
    while p.peek() != END:
        first, mark = p.at, len(p.references)
        try:
            entities.append(_entity(p))
        except UnreadableError as error:
            p.faults.append(error.fault)
            entities.append(None)
            del p.references[mark:]
            p.at, p.depth = first + 1, 0
            while p.peek() != END and not (p.peek() in NAMELESS_ENTITIES and p.begins_line()):
                p.at += 1
    return Parsed(entities[0] if entities else None, p.faults, p.references)


def parse_signature(text: str, span: Span, environment: Environment) -> Signature | None:
    """Reads a function's header alone."""
    p = Cursor(text, span, environment)
    try:
        return parse_header(p, Locals([])) if p.peek() in ("define", "declare") else None
    except UnreadableError:
        return None


def read_type(text: str, environment: Environment) -> Type | None:
    """None unless the whole text is one type."""
    p = Cursor(text, Span(0, len(text)), environment)
    try:
        result = parse_type(p)
    except UnreadableError:
        return None
    return result if p.peek() == END else None


def _entity(p: Cursor) -> Entity | None:
    token = p.peek()
    if token == "define":
        return parse_function(p)
    if token == "declare":
        return parse_header(p, Locals(p.faults))
    if token == "attributes":
        return _attribute_group(p)
    if token in NAMELESS_ENTITIES:
        _nameless(p)
        return None
    if len(token) < 2 or token[0] not in "@%!$^":
        raise _stray(p)
    first = p.at
    name = canonical(p.take())
    p.expect("=")
    return _assigned(p, name, first)


def _stray(p: Cursor) -> UnreadableError:
    if p.peek() == "}" or p.at_statement():
        message = "this is outside any function; is a 'define' missing above, or a '}' too many?"
        return UnreadableError(p.span(), message)
    return p.expected("a function, global, type or metadata", _ENTITY_WORDS)


def _assigned(p: Cursor, name: str, first: int) -> Entity | None:
    match name[0]:
        case "@":
            return _global(p, name, first)
        case "%":
            if p.at_statement():
                p.at = first
                raise _stray(p)
            p.expect("type")
            return TypeDefinition(name, None if p.accept("opaque") else parse_type(p))
        case "!":
            if p.peek() != "distinct" and p.peek()[:1] != "!":
                raise p.expected("a metadata node such as '!{}'")
            return MetadataDefinition(name, metadata(p))
        case "$":
            p.expect("comdat")
            if not is_word(p.peek()):
                raise p.expected("a selection kind such as 'any'")
            p.at += 1
        case _:  # A ThinLTO summary entry, which only LLVM reads.
            while p.peek() != END and p.peek() not in NAMELESS_ENTITIES:
                p.at += 1
    return None


def _nameless(p: Cursor) -> None:
    match p.take():
        case "uselistorder":
            parse_use_list_order(p)
            return
        case "uselistorder_bb":
            operand(p, PTR)
            p.expect(",")
            p.name("%", "a label")
            parse_use_list_indices(p)
            return
        case "module":
            p.expect("asm")
        case "target":
            if not (p.accept("triple") or p.accept("datalayout")):
                raise p.expected("'triple' or 'datalayout'", ["triple", "datalayout"])
            p.expect("=")
        case _:
            p.expect("=")
    p.string()


def _attribute_group(p: Cursor) -> AttributeGroup:
    p.at += 1
    name = p.name("#", "a group number such as '#0'")
    p.expect("=")
    p.expect("{")
    attributes = parse_attributes(p, lambda _: False)
    p.expect("}")
    return AttributeGroup(name, attributes)


def _global(p: Cursor, name: str, first: int) -> GlobalVariable:
    prefix = parse_attributes(p, lambda word: word in GLOBAL_KINDS or is_type_word(word))
    if p.peek() not in GLOBAL_KINDS:
        if prefix.entries and is_word(p.peek(-1)):
            p.at -= 1
        raise p.expected("'global', 'constant', 'alias' or 'ifunc'", GLOBAL_KINDS)
    kind = p.take()
    value_type = parse_type(p)
    initializer = None
    if kind in ("alias", "ifunc"):
        p.expect(",")
        initializer = operand(p, PTR) if p.peek() in _ALIASEE_OPCODES else typed_operand(p)
    elif "external" not in prefix and "extern_weak" not in prefix:
        initializer = operand(p, value_type)
    entries = dict(prefix.entries)
    groups: tuple[str, ...] = ()
    while p.accept(",") or p.peek()[:1] in ("#", '"') or is_word(p.peek()):
        before = p.at
        if at_attachment(p):
            attachment(p)
        elif p.peek(-1) == "," or not p.begins_line() or not is_word(p.peek()):
            suffix = parse_attributes(p, lambda word: _ends_global(p, word))
            entries |= suffix.entries
            groups += suffix.groups
        if p.at == before:
            if p.peek(-1) == "," or is_name(p.peek(), "#"):
                raise p.expected("a property such as 'align 4'")
            break
    return GlobalVariable(
        name=name,
        name_span=Span(p.starts[first], p.ends[first]),
        kind=kind,
        value_type=value_type,
        initializer=initializer,
        attributes=Attributes(entries, groups),
        span=p.span_from(first),
    )


def _ends_global(p: Cursor, word: str) -> bool:
    return word in _ENTITY_WORDS or (p.begins_line() and p.peek(-1) != ",")
