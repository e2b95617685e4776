"""The statement that is being typed, read backwards from the cursor: it does not parse yet."""

import re
from dataclasses import dataclass

from lanelens.editing.symbols import function_in, module_at
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Instruction
from lanelens.ir.keywords import OPCODES, TAIL_MARKERS
from lanelens.ir.lexer import COMMENT, LINE_STRING, tokenize
from lanelens.ir.module import Module
from lanelens.ir.parser import read_type
from lanelens.ir.parser.cursor import is_word
from lanelens.ir.parser.types import is_type_word
from lanelens.ir.span import Span
from lanelens.ir.types import Type
from lanelens.snapshot.snapshot import Snapshot

_WORD_BEFORE = re.compile(r'[%@]"[^"]*$|[%@#!]?[-\w$.]*$')
_WORD_AFTER = re.compile(r"[-\w$.]*")
_QUOTED = re.compile(rf'[%@]?{LINE_STRING}|[%@]"[^"]*$|(")|({COMMENT})')
_MAX_WORD = 1000
_MAX_TYPE_TOKENS = 60
_OPENERS = {")": "(", "]": "[", ">": "<", "}": "{"}


@dataclass(frozen=True, slots=True)
class Statement:
    module: Module
    function: Function | None
    """Only within its body."""
    instruction: Instruction | None
    base: int
    """What the function's spans count from."""
    tokens: list[str]
    """Those before the word."""
    word: Span
    typed: str
    """The part of the word before the cursor."""

    @property
    def opcode(self) -> str:
        words = (each for each in self.tokens[:4] if each in OPCODES)
        return next((each for each in words if each not in TAIL_MARKERS), "")

    def open_bracket(self, stop: int | None = None) -> tuple[int, int] | None:
        """The innermost unclosed bracket before token `stop`, and the commas since."""
        depth = commas = 0
        for at in reversed(range(len(self.tokens) if stop is None else stop)):
            token = self.tokens[at]
            depth += (token in _OPENERS) - (token in _OPENERS.values())
            if depth < 0:
                return at, commas
            commas += depth == 0 and token == ","
        return None

    def type_ending(self, stop: int) -> Type | None:
        """The longest type that ends before token `stop`."""
        for start in range(max(0, stop - _MAX_TYPE_TOKENS), stop):
            if found := read_type(" ".join(self.tokens[start:stop]), self.module.index.types):
                return found
        return None

    def last_type(self) -> Type | None:
        """The type just written, with any attributes after it passed over."""
        stop = len(self.tokens)
        while stop and self.tokens[stop - 1] not in OPCODES:
            token = self.tokens[stop - 1]
            is_value = token[0] == "%" and token not in self.module.index.symbols
            if not is_value and (found := self.type_ending(stop)):
                return found
            if token == ")" and (opened := self.open_bracket(stop - 1)):
                stop = opened[0]
            elif (token.isdigit() and self.tokens[stop - 2 : stop - 1] == ["align"]) or (
                is_word(token) and not is_type_word(token)
            ):
                stop -= 1
            else:
                break
        return None


def statement_at(snapshot: Snapshot, offset: int) -> Statement | None:
    """None in a comment, in a string, and in what is no IR."""
    document = snapshot.document
    index = document.chunk_at(offset)
    module, chunk, base = module_at(snapshot, index), document.chunks[index], document.starts[index]
    before = document.locate(offset)[1]
    if module is None or any(each[1] or each[2] for each in _QUOTED.finditer(before)):
        return None
    at = offset - base
    typed = _WORD_BEFORE.search(before[-_MAX_WORD:])
    rest = _WORD_AFTER.match(chunk.text, at)
    assert typed is not None
    assert rest is not None
    definition = next((each for each in reversed(chunk.definitions) if each.start <= at), None)
    function = definition and function_in(module, chunk, definition)
    if function and not _is_in_body(function, at):
        function = None
    # The last character typed, since the cursor may be past the blank that follows it.
    last = at - len(before) + len(before.rstrip())
    instruction = function.instruction_at(last) if function else None
    start = instruction.start if instruction and before.strip() else at - len(before)
    tokens = tokenize(chunk.text, min(start, at - len(typed[0])), at - len(typed[0])).texts
    word = Span(at - len(typed[0]), rest.end()).shifted(base)
    return Statement(
        module, function, instruction, base, list(filter(None, tokens)), word, typed[0]
    )


def _is_in_body(function: Function, offset: int) -> bool:
    body = function.body_span
    is_closed = function.text[body.end - 1 : body.end] == "}"
    return body.start < offset and (offset < body.end or not is_closed)
