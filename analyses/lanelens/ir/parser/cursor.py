"""The parser's state, and how it words what it did not expect."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple, Protocol, TypeVar

from lanelens.ir.keywords import OPCODES
from lanelens.ir.lexer import END, tokenize
from lanelens.ir.names import canonical, nearest
from lanelens.ir.span import Span
from lanelens.ir.types import Type
from lanelens.ir.values import Operand

MAX_NESTING = 500
# Types, constants and metadata nest, at a few frames a level. Everything else uses worklists.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 12 * MAX_NESTING))

Item = TypeVar("Item")


class Environment(Protocol):
    """The little that parsing needs to know of the rest of the module."""

    def named_type(self, name: str) -> Type: ...

    def address_space(self, name: str) -> int: ...


class FaultKind(Enum):
    UNEXPECTED = auto()
    UNDEFINED = auto()
    REPEATED = auto()
    MISNUMBERED = auto()
    UNTERMINATED = auto()
    TOO_DEEP = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    kind: FaultKind
    span: Span
    message: str
    notes: tuple[tuple[Span, str], ...] = ()


class Reference(NamedTuple):
    """A mention of a global, type, attribute group, comdat or metadata node."""

    name: str
    start: int
    end: int


class UnreadableError(Exception):
    """Unwinds to the instruction or entity that is being read."""

    def __init__(self, span: Span, message: str, kind: FaultKind = FaultKind.UNEXPECTED) -> None:
        self.fault = Fault(kind, span, message)


def is_word(token: str) -> bool:
    return token.isidentifier() and token.isascii()


def is_label(token: str) -> bool:
    return token[-1:] == ":" and len(token) > 1


def is_string(token: str) -> bool:
    return len(token) > 1 and token[0] == '"' == token[-1]


def is_integer(token: str) -> bool:
    return token.removeprefix("-").isdigit() and token.isascii()


def is_name(token: str, sigil: str) -> bool:
    return token[:1] == sigil and len(token) > 1 and token[-1] != ":"


def to_integer(token: str) -> int:
    # `int` refuses thousands of digits, which a wide integer may have.
    return int(token) if len(token) < 1000 else int(Decimal(token))


def quoted(token: str) -> str:
    return f"'{token}'" if len(token) <= 40 else f"'{token[:37]}...'"


def suggestion(word: str, candidates: Iterable[str]) -> str:
    near = nearest(word, candidates)
    return f"; did you mean '{near}'?" if near and near != word else ""


class Cursor:
    __slots__ = (
        "at",
        "depth",
        "ends",
        "environment",
        "faults",
        "local_operands",
        "references",
        "starts",
        "text",
        "tokens",
    )

    def __init__(self, text: str, span: Span, environment: Environment) -> None:
        self.text = text
        self.tokens, self.starts, self.ends = tokenize(text, *span)
        self.environment = environment
        self.at = 0
        self.depth = 0
        self.faults: list[Fault] = []
        self.references: list[Reference] = []
        self.local_operands: list[Operand] = []
        """Resolved once the whole function is read."""

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead]

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        if self.tokens[self.at] == token:
            self.at += 1
            return True
        return False

    def expect(self, token: str) -> None:
        if self.tokens[self.at] != token:
            raise self.expected(f"'{token}'")
        self.at += 1

    def integer(self, what: str = "a number") -> int:
        if not is_integer(self.peek()) or len(self.peek()) > 40:
            raise self.expected(what)
        return int(self.take())

    def string(self) -> str:
        if not is_string(self.peek()):
            raise self.expected("a string")
        return self.take()

    def name(self, sigil: str, what: str) -> str:
        if not is_name(self.peek(), sigil):
            raise self.expected(what)
        return canonical(self.take())

    def reference(self) -> str:
        """Takes a module-level name, and records the mention."""
        at = self.at
        name = canonical(self.tokens[at])
        self.references.append(Reference(name, self.starts[at], self.ends[at]))
        self.at = at + 1
        return name

    def separated(self, item: Callable[["Cursor"], Item], closer: str) -> list[Item]:
        """Items with commas between them, and then the closing bracket."""
        items: list[Item] = []
        if not self.accept(closer):
            items.append(item(self))
            while self.accept(","):
                items.append(item(self))
            if not self.accept(closer):
                raise self.expected(f"',' or '{closer}'")
        return items

    def skip_parentheses(self) -> str:
        """Takes `( ... )` unread, and returns the text inside."""
        self.expect("(")
        start, depth = self.starts[self.at], 1
        while depth:
            token = self.peek()
            if token == END or (token in OPCODES and self.begins_line()) or self.at_assignment():
                raise self.expected("')'")
            depth += (token == "(") - (token == ")")
            self.at += 1
        return self.text[start : max(start, self.ends[self.at - 2])]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise UnreadableError(
                self.span(),
                f"this nests more than {MAX_NESTING} deep, so it is not analysed; "
                "give the inner parts names of their own",
                FaultKind.TOO_DEEP,
            )

    def span(self, ahead: int = 0) -> Span:
        return Span(self.starts[self.at + ahead], self.ends[self.at + ahead])

    def span_from(self, first: int) -> Span:
        """From token number `first` to the last one taken."""
        return Span(self.starts[first], self.ends[max(first, self.at - 1)])

    def begins_line(self, ahead: int = 0) -> bool:
        at = self.at + ahead
        blank = self.text[self.ends[at - 1] : self.starts[at]] if at else "\n"
        return "\n" in blank or "\r" in blank

    def at_assignment(self, ahead: int = 0) -> bool:
        return self.peek(ahead + 1) == "=" and is_name(self.peek(ahead), "%")

    def at_statement(self, ahead: int = 0) -> bool:
        """Whether an instruction, debug record or label could begin here."""
        token = self.peek(ahead)
        if token in OPCODES:
            return self.peek(ahead + 1) != "("
        return self.at_assignment(ahead) or is_label(token) or token.startswith("#dbg_")

    def expected(self, what: str, candidates: Iterable[str] = ()) -> UnreadableError:
        """Text that stops short is blamed where it stops, not on the innocent line below."""
        token = self.peek()
        stops_short = token == END or (self.begins_line() and (token == "}" or self.at_statement()))
        if stops_short and self.at:
            return UnreadableError(self.span(-1), f"expected {what} after {quoted(self.peek(-1))}")
        if token == '"' or (token in ("%", "@") and self.peek(1) == '"'):
            return UnreadableError(self.span(), "this string has no closing quote")
        hint = suggestion(token, candidates) if is_word(token) else ""
        return UnreadableError(self.span(), f"expected {what}, found {quoted(token)}{hint}")
