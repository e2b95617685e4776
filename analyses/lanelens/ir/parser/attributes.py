"""Reads runs of attributes and flags, whether or not it knows them."""

from collections.abc import Callable

from lanelens.ir.attributes import NO_ATTRIBUTES, Attributes
from lanelens.ir.keywords import (
    CONSTANT_WORDS,
    FUNCTION_ATTRIBUTES,
    OPCODES,
    TYPE_ATTRIBUTES,
    TYPE_WORDS,
)
from lanelens.ir.names import nearest, string_text
from lanelens.ir.parser.cursor import Cursor, is_integer, is_name, is_string, is_word
from lanelens.ir.parser.types import is_type_word, parse_address_space, parse_type
from lanelens.ir.types import Type

_TAKES_NUMBER = frozenset(["align", "cc"])
_TAKES_STRING = frozenset(["section", "partition", "gc", "code_model"])
_AFTER_FUNCTION_ATTRIBUTES = frozenset(["to", "prefix", "prologue", "personality", "uselistorder"])


def before_type(p: Cursor) -> Attributes:
    """Linkage, calling convention, flags and result attributes."""
    first = p.at
    attributes = parse_attributes(p, lambda word: is_type_word(word) or word in OPCODES)
    if p.at > first:
        blame_misspelt_type(p)
    return attributes


def blame_misspelt_type(p: Cursor) -> None:
    """`load flaot, ...`: the word that was just taken for a flag was meant as the type."""
    token, last = p.peek(), p.peek(-1)
    if is_type_word(token) or token[:1] in ("<", "[", "{") or not is_word(last):
        return
    could_be_type = token[:1] == "%" and p.peek(1) not in (",", "=", ")", "to")
    if not could_be_type and nearest(last, TYPE_WORDS):
        p.at -= 1
        raise p.expected("a type", TYPE_WORDS)


def before_value(p: Cursor) -> Attributes:
    """Those of an argument or parameter."""
    return parse_attributes(
        p, lambda word: word in CONSTANT_WORDS or word in OPCODES or word[1:3] == "0x"
    )


def after_arguments(p: Cursor) -> Attributes:
    """Function attributes. Nothing marks their end, so an unknown word must share their line."""

    def ends(word: str) -> bool:
        if word in FUNCTION_ATTRIBUTES:
            return False
        return word in OPCODES or word in _AFTER_FUNCTION_ATTRIBUTES or p.begins_line()

    return parse_attributes(p, ends)


def parse_attributes(p: Cursor, ends: Callable[[str], bool]) -> Attributes:
    """Reads on until punctuation, or a word for which `ends` holds."""
    entries: dict[str, str] = {}
    groups: list[str] = []
    carried: Type | None = None
    while True:
        token = p.tokens[p.at]
        if is_word(token):
            if ends(token):
                break
            if token in TYPE_ATTRIBUTES and p.peek(1) == "(":
                p.at += 2
                carried = parse_type(p)
                p.expect(")")
                entries[token] = str(carried)
            else:
                entries[token] = _argument(p)
        elif is_string(token):
            p.at += 1
            entries[token] = string_text(p.string()) if p.accept("=") else ""
        elif token[:1] == "#" and token[1:].isdigit():
            groups.append(p.reference())
        else:
            break
    return Attributes(entries, tuple(groups), carried) if entries or groups else NO_ATTRIBUTES


def _argument(p: Cursor) -> str:
    """Takes a keyword, and returns the text of its argument."""
    if p.peek() == "addrspace":
        return str(parse_address_space(p))
    word = p.take()
    if word == "comdat" and p.peek() == "(" and is_name(p.peek(1), "$"):
        p.at += 1
        name = p.reference()
        p.expect(")")
        return name
    if p.peek() == "(":
        return p.skip_parentheses()
    if word in _TAKES_STRING:
        return string_text(p.string())
    if p.peek() == "=" and is_integer(p.peek(1)):  # `alignstack=8`, within a group.
        p.at += 1
        return p.take()
    return str(p.integer()) if word in _TAKES_NUMBER else ""
