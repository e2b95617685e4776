"""Reads types."""

from functools import lru_cache

from lanelens.ir import types
from lanelens.ir.keywords import TYPE_WORDS
from lanelens.ir.names import string_text
from lanelens.ir.parser.cursor import Cursor, is_integer, is_name, is_string, is_word
from lanelens.ir.types import (
    ArrayType,
    FloatType,
    FunctionType,
    IntType,
    PointerType,
    StructType,
    TargetType,
    Type,
    VectorType,
)

_MAX_INT_BITS = 1 << 23
_KEYWORDS: dict[str, Type] = {
    str(each): each
    for each in (
        *(types.VOID, types.LABEL, types.METADATA, types.TOKEN, types.X86_AMX, types.PTR),
        *(types.HALF, types.BFLOAT, types.FLOAT, types.DOUBLE),
        *(FloatType("x86_fp80", 80), FloatType("fp128", 128), FloatType("ppc_fp128", 128)),
    )
} | {"x86_mmx": VectorType(1, types.I64)}
_SUFFIXES = frozenset(["*", "addrspace", "("])


@lru_cache(maxsize=4096)
def _single_token_type(token: str) -> Type | None:
    if token[:1] == "i" and token[1:].isdigit():
        return IntType(int(token[1:])) if len(token) < 9 and _is_width(int(token[1:])) else None
    if token[:1] == "<" and len(token) > 1:
        count, _, name = token[1:-1].split()
        element = _single_token_type(name)
        return VectorType(int(count), element) if element else None
    return _KEYWORDS.get(token)


def _is_width(bits: int) -> bool:
    return 0 < bits <= _MAX_INT_BITS


def is_type_word(token: str) -> bool:
    return token in TYPE_WORDS or (token[:1] == "i" and token[1:].isdigit())


def parse_type(p: Cursor) -> Type:
    result = _single_token_type(p.tokens[p.at])
    if result is None:
        result = _compound(p)
    else:
        p.at += 1
    return _with_suffixes(p, result) if p.tokens[p.at] in _SUFFIXES else result


def parse_address_space(p: Cursor) -> int:
    p.expect("addrspace")
    p.expect("(")
    if is_string(p.peek()):
        space = p.environment.address_space(string_text(p.take()))
    else:
        space = p.integer("an address space")
    p.expect(")")
    return space


def _with_suffixes(p: Cursor, result: Type) -> Type:
    outer_depth = p.depth
    if result is types.PTR and p.peek() == "addrspace":
        result = PointerType(parse_address_space(p))
    while p.peek() in _SUFFIXES:
        if p.accept("("):
            p.descend()
            parameters = p.separated(_parameter, ")")
            named = tuple(each for each in parameters if each)
            result = FunctionType(result, named, variadic=len(named) < len(parameters))
        else:
            result = PointerType(0 if p.peek() == "*" else parse_address_space(p))
            p.expect("*")
    p.depth = outer_depth
    return result


def _parameter(p: Cursor) -> Type | None:
    return None if p.accept("...") else parse_type(p)


def _compound(p: Cursor) -> Type:
    token = p.peek()
    if is_name(token, "%") and p.peek(1) != "=":
        return p.environment.named_type(p.reference())
    if token not in ("{", "[", "<", "target"):
        if is_word(token) and is_type_word(token):
            raise p.expected(f"an integer type of 1 to {_MAX_INT_BITS} bits")
        raise p.expected("a type", TYPE_WORDS)
    p.descend()
    p.at += 1
    result: Type
    if token == "{":
        result = StructType(tuple(p.separated(parse_type, "}")))
    elif token == "[":
        result = ArrayType(*_sequence(p, "]"))
    elif token == "target":
        result = _target_type(p)
    elif p.accept("{"):
        result = StructType(tuple(p.separated(parse_type, "}")), packed=True)
        p.expect(">")
    else:
        scalable = p.accept("vscale")
        if scalable:
            p.expect("x")
        result = VectorType(*_sequence(p, ">"), scalable=scalable)
    p.depth -= 1
    return result


def _sequence(p: Cursor, closer: str) -> tuple[int, Type]:
    if p.peek().startswith("u0x"):
        count = parse_hex_integer(p)
    elif p.peek().startswith("-"):
        raise p.expected("the number of elements")
    else:
        count = p.integer("the number of elements")
    p.expect("x")
    element = parse_type(p)
    p.expect(closer)
    return count, element


def parse_hex_integer(p: Cursor) -> int:
    """`u0x1F` or `s0x1F`. The highest set bit of a signed one is its sign."""
    token = p.peek()
    try:
        value = int(token[3:], 16)
    except ValueError:
        raise p.expected("a hexadecimal number") from None
    p.at += 1
    return value - (1 << value.bit_length()) if token[0] == "s" and value else value


def _target_type(p: Cursor) -> TargetType:
    p.expect("(")
    name = p.string()
    parameters: list[Type | int] = []
    while p.accept(","):
        parameters.append(p.integer() if is_integer(p.peek()) else parse_type(p))
    p.expect(")")
    return TargetType(name, tuple(parameters))
