"""Reads operands: names, constants and metadata, each of which can hold the others."""

from lanelens.ir.floats import literal_bits
from lanelens.ir.keywords import CONSTANT_OPCODES, CONSTANT_WORDS, OPCODES
from lanelens.ir.lexer import END
from lanelens.ir.metadata import (
    Metadata,
    MetadataRef,
    MetadataString,
    MetadataTuple,
    MetadataValue,
    SpecializedNode,
)
from lanelens.ir.names import canonical, string_bytes, string_text
from lanelens.ir.parser.cursor import (
    Cursor,
    is_integer,
    is_label,
    is_name,
    is_string,
    is_word,
    to_integer,
)
from lanelens.ir.parser.types import is_type_word, parse_hex_integer, parse_type
from lanelens.ir.types import METADATA, PTR, FloatType, IntType, Type
from lanelens.ir.values import (
    Aggregate,
    ByteString,
    ConstantExpr,
    FloatConstant,
    GlobalRef,
    InlineAsm,
    IntConstant,
    Operand,
    Poison,
    Splat,
    Undef,
    Unresolved,
    Value,
    Zero,
    zero,
)

_CLOSERS = {"<": ">", "[": "]", "{": "}"}
_NUMBER_START = frozenset("0123456789-+")


def typed_operand(p: Cursor) -> Operand:
    return operand(p, parse_type(p))


def operand(p: Cursor, of: Type) -> Operand:
    at = p.at
    token = p.tokens[at]
    is_local = token[:1] == "%" and len(token) > 1 and of is not METADATA
    # A name before `=` belongs to the next instruction: this one stopped short.
    if is_local and (p.tokens[at + 1] != "=" or p.begins_line(1)):
        p.at = at + 1
        local = Operand(of, Unresolved(of, canonical(token)), p.starts[at], p.ends[at])
        p.local_operands.append(local)
        return local
    value = metadata(p) if of is METADATA else _constant(p, of, token)
    return Operand(of, value, p.starts[at], p.ends[p.at - 1])


def _constant(p: Cursor, of: Type, token: str) -> Value:
    if token[:1] in _NUMBER_START and token[-1] != ":" and token not in ("-", "+"):
        return _number(p, of, token)
    if is_name(token, "@"):
        return GlobalRef(of, p.reference())
    if token in _CLOSERS:
        return _aggregate(p, of)
    if token in CONSTANT_WORDS:
        return _keyword_constant(p, of)
    if token in CONSTANT_OPCODES and not _begins_instruction(p):
        return _expression(p, of)
    if token[:3] in ("u0x", "s0x"):
        return _integer(of, parse_hex_integer(p))
    raise p.expected("a value", CONSTANT_WORDS)


def _begins_instruction(p: Cursor) -> bool:
    ahead = 1
    while is_word(p.peek(ahead)) and not is_type_word(p.peek(ahead)):
        ahead += 1
    return p.peek(ahead) != "("


def _ill_typed(of: Type) -> Value:
    """A literal that does not fit its type. LLVM reports it; to the analyses it is opaque."""
    return ConstantExpr(of, "invalid", [])


def _integer(of: Type, value: int) -> Value:
    if not isinstance(of, IntType):
        return _ill_typed(of)
    fits = value >= 0 and value.bit_length() <= of.bits
    return IntConstant(of, value if fits else value & ((1 << of.bits) - 1))


def _number(p: Cursor, of: Type, token: str) -> Value:
    p.at += 1
    if is_integer(token):
        return _integer(of, to_integer(token))
    bits = literal_bits(token, of) if isinstance(of, FloatType) else None
    return _ill_typed(of) if bits is None else FloatConstant(of, bits)


def _aggregate(p: Cursor, of: Type) -> Aggregate:
    p.descend()
    opener = p.take()
    if opener == "<" and p.accept("{"):
        elements = p.separated(typed_operand, "}")
        p.expect(">")
    else:
        elements = p.separated(typed_operand, _CLOSERS[opener])
    p.depth -= 1
    return Aggregate(of, elements)


def _keyword_constant(p: Cursor, of: Type) -> Value:
    match word := p.take():
        case "true" | "false":
            return _integer(of, int(word == "true"))
        case "poison":
            return Poison(of)
        case "undef":
            return Undef(of)
        case "zeroinitializer":
            return zero(of)
        case "null" | "none":
            return Zero(of)
        case "c":
            return ByteString(of, string_bytes(p.string()))
        case "asm":
            return _inline_asm(p, of)
        case "dso_local_equivalent" | "no_cfi":
            return ConstantExpr(of, word, [_global(p)])
        case "blockaddress":
            p.expect("(")
            function = _global(p)
            p.expect(",")
            p.name("%", "a label")
            p.expect(")")
            return ConstantExpr(of, word, [function])
    p.descend()
    p.expect("(")
    operands = p.separated(typed_operand, ")")
    p.depth -= 1
    is_splat = word == "splat" and len(operands) == 1
    return Splat(of, operands[0]) if is_splat else ConstantExpr(of, word, operands)


def _global(p: Cursor) -> Operand:
    if not is_name(p.peek(), "@"):
        raise p.expected("the name of a global")
    return operand(p, PTR)


def _inline_asm(p: Cursor, of: Type) -> InlineAsm:
    flags = set()
    while is_word(p.peek()) and p.peek() not in OPCODES:
        flags.add(p.take())
    text = string_text(p.string())
    p.expect(",")
    return InlineAsm(of, text, string_text(p.string()), frozenset(flags))


def _expression(p: Cursor, of: Type) -> ConstantExpr:
    p.descend()
    opcode = p.take()
    flags = set()
    while is_word(p.peek()):
        flags.add(word := p.take())
        if word == "inrange":
            p.skip_parentheses()
    p.expect("(")
    source_type = None
    if opcode == "getelementptr":
        source_type = parse_type(p)
        p.expect(",")
    operands = [typed_operand(p)]
    while p.accept(","):
        p.accept("inrange")  # Until LLVM 19 it stood on an index.
        if is_integer(p.peek()):
            p.at += 1
        else:
            operands.append(typed_operand(p))
    if p.accept("to"):
        parse_type(p)
    p.expect(")")
    p.depth -= 1
    return ConstantExpr(of, opcode, operands, frozenset(flags), source_type)


def metadata(p: Cursor) -> Metadata:
    p.accept("distinct")
    token = p.peek()
    if token[:1] != "!":
        p.descend()
        wrapped = MetadataValue(METADATA, typed_operand(p))
        p.depth -= 1
        return wrapped
    if token[1:].isdigit():
        return MetadataRef(METADATA, p.reference())
    p.at += 1
    if token == "!" and is_string(p.peek()):
        return MetadataString(METADATA, string_text(p.take()))
    if token == "!" and is_integer(p.peek()):
        return MetadataRef(METADATA, canonical(f"!{p.take()}"))
    p.descend()
    node: Metadata
    if token == "!":
        p.expect("{")
        node = MetadataTuple(METADATA, p.separated(_tuple_element, "}"))
    else:
        p.expect("(")
        fields = enumerate(p.separated(_field, ")"))
        node = SpecializedNode(METADATA, token[1:], {k or str(n): v for n, (k, v) in fields})
    p.depth -= 1
    return node


def _tuple_element(p: Cursor) -> Metadata | None:
    return None if p.accept("null") else metadata(p)


def _field(p: Cursor) -> tuple[str, Metadata | str]:
    name = p.take()[:-1] if is_label(p.peek()) else ""
    token, first = p.peek(), p.at
    if token[:1] in ("!", "<", "[", "%") or is_type_word(token):
        return name, metadata(p)
    if p.accept("{"):
        p.descend()
        elements = p.separated(_tuple_element, "}")
        p.depth -= 1
        return name, MetadataTuple(METADATA, elements)
    while True:
        token = p.peek()
        is_scalar = is_word(token) or is_integer(token) or is_string(token) or token[:2] == "0x"
        if not is_scalar or token == END or token in OPCODES:
            raise p.expected(f"a value for '{name}'" if name else "a field")
        p.at += 1
        if not p.accept("|"):
            return name, p.text[p.starts[first] : p.ends[p.at - 1]]


def at_attachment(p: Cursor, ahead: int = 0) -> bool:
    """Whether `!kind` stands here."""
    token = p.peek(ahead)
    return is_name(token, "!") and not token[1].isdigit()


def attachment(p: Cursor) -> tuple[str, Metadata]:
    kind = p.take()
    if p.peek()[:1] != "!":
        raise p.expected("a metadata node")
    return kind, metadata(p)
