"""Cuts a file into chunks, and finds what each one defines, without parsing.

A chunk begins at a line that can only begin a top-level entity, and so usually holds one function
or one global. It is the unit of every cache: an edit replaces the chunks that it touches, and the
others keep what is known about them. Whether a line begins a chunk depends on that line alone
(block comments aside), so cutting again around an edit gives what cutting afresh would.
"""

import re
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from lanelens.ir.keywords import OPCODES
from lanelens.ir.lexer import BARE_NAME, COMMENT, LINE_STRING, METADATA_NAME, NAME, STRING
from lanelens.ir.names import canonical, encode
from lanelens.ir.span import Span

_WORD_END = r"(?![-\w$.:])"
_FUNCTION = rf"(?:define|declare){_WORD_END}"
# `@x = add ...` is a slip for `%x`, and must not end the function that holds it.
_OPCODE = rf"(?:{'|'.join(sorted(OPCODES))})\b"
_NO_OPCODE = rf"(?![ \t]*+{_OPCODE})"
_BANNER = r"(?:[;#] ?)?\*\*\* (?:IR (?:Dump|Pass|Deleted)|Dump of) "
# The compiler's remarks and warnings, and the source lines that they quote.
_MESSAGE = r'(?:(?:remark|warning|note|error): )?[^\s;"]+:[0-9]+:[0-9]+: '
_QUOTED_SOURCE = r"(?<![^\n]) +[0-9]+ \| [^\n]*"
_PART = r"(?:[;#]|//)--- "
_MODULE_ID = r"; ModuleID = "
_BOUNDARY = re.compile(
    rf"""\n(?=[ \t]*+(?:
          {_FUNCTION}
        | %(?:[-\w$.]++|{LINE_STRING})[ \t]*+=[ \t]*+type\b
        | @(?:[-\w$.]++|{LINE_STRING})[ \t]*+={_NO_OPCODE}
        | !(?:0|[0-9]*00|{BARE_NAME})[ \t]*+=   # A hundred nodes share a chunk.
        | attributes[ \t]++\#0\b
        ) | (?-x:{_BANNER}|{_PART}|{_MODULE_ID}|{_MESSAGE}))""",
    re.VERBOSE,
)
_OPENER = re.compile(
    rf"\ufeff?(?:(?P<banner>{_BANNER})|(?P<part>{_PART})|(?P<id>{_MODULE_ID})"
    rf"|(?P<message>{_MESSAGE}))[^\r\n]*"
)
_COMMENT_OR_STRING = re.compile(rf"{COMMENT}|{LINE_STRING}")
_MAY_HIDE_A_COMMENT = re.compile(rf"{COMMENT}|{LINE_STRING}|{_QUOTED_SOURCE}")

_GAP = rf"(?:\s++|{COMMENT})*+"
_BEFORE_NAME = rf"""(?:(?!{_FUNCTION}|{_OPCODE})\w++|{COMMENT}|{STRING}|%{NAME}|[^@=;\w])*+"""
# A definition with a slip in it still defines its name, or every use would be reported too.
_LACKS_EQUALS = (
    rf"(?:@{NAME}(?=[ ]++[a-z_ ]*?\b(?:global|constant|alias|ifunc)[ ])|%{NAME}(?=[ ]++type[ ])"
    r"|![0-9]++(?=[ ]++(?:distinct[ ]|![{]|![A-Z]\w++[(])))"
)
_MISSPELT_FUNCTION = r"d[acefilnr]{4,7}(?=[ ][^\n=;]*@)"
_DEFINITION = re.compile(
    rf"""(?=[;/"@!$^%dat])(?:
          {COMMENT} | {STRING}
        | (?P<name>@{NAME}(?={_GAP}={_NO_OPCODE})
                 | (?:!{METADATA_NAME}|\${NAME}|\^[0-9]++)(?={_GAP}=)
                 | %{NAME}(?={_GAP}={_GAP}type\b)
                 | (?<![^\n]){_LACKS_EQUALS})
        | [@%$!]{NAME}
        | (?<![-\w$.])(?:
              (?P<function>{_FUNCTION}|(?<![^\n]){_MISSPELT_FUNCTION})(?:{_BEFORE_NAME}(?P<symbol>@{NAME}))?
            | attributes{_GAP}(?P<group>\#[0-9]++)
            | target{_GAP}(?P<target>triple|datalayout)\b))""",
    re.VERBOSE,
)
_PLAIN_NODE = re.compile(r"^(![0-9]++) = [^\n]*+\n?", re.MULTILINE)
_RUN_LINE = re.compile(r"^[ \t]*(?:;+|#|//)[ \t]*RUN:([^\r\n]*)", re.MULTILINE)
_DIRECTIVE = re.compile(r";[ \t]*lanelens:[ \t]*([^;\r\n]*)")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_AS_PARENTHESES = bytes.maketrans(b"[{<]}>", b"((()))")
_NO_BRACKETS = bytes(set(range(256)) - set(b"([{<)]}>"))
_PEELINGS = 6

TRIPLE = "target triple"
DATA_LAYOUT = "target datalayout"


class Definition(NamedTuple):
    """An entity's name, and its text up to the next definition. `define` may lack a name yet."""

    name: str
    start: int
    end: int
    name_start: int
    name_end: int
    has_body: bool = False

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def name_span(self) -> Span:
        return Span(self.name_start, self.name_end)


class Opener(NamedTuple):
    """A first line that may begin a section: a `banner`, `part`, module `id` or `message`."""

    kind: str
    line: str


class Directive(NamedTuple):
    """What follows `; lanelens:`."""

    text: str
    span: Span


class Chunk:
    def __init__(self, text: str) -> None:
        self.text = text
        self.line_breaks = text.count("\n")
        if "\r" in text:
            self.line_breaks += text.count("\r") - text.count("\r\n")
        found = _OPENER.match(text)
        self.opener = Opener(found.lastgroup or "", found[0]) if found else None
        self.parsed: dict[object, object] = {}
        """Kept here by `Module`, so that it goes when the chunk does."""

    @property
    def ir_start(self) -> int:
        """Past a banner, which need not be a comment, or a byte-order mark."""
        if self.opener and self.opener.kind != "message":
            return len(self.opener.line)
        return int(self.text.startswith("\ufeff"))

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in _LINE_BREAK.finditer(self.text))]

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        heads = _plain_nodes(self.text) or _scan(self.text, self.ir_start)
        ends = [head[1] for head in heads[1:]] + [len(self.text)]
        return tuple(
            Definition(name, start, end, *name_span, has_body)
            for (name, start, name_span, has_body), end in zip(heads, ends, strict=False)
        )

    @cached_property
    def by_name(self) -> dict[str, Definition]:
        """The first of each name."""
        return {each.name: each for each in reversed(self.definitions)}

    def may_nest(self, depth: int) -> bool:
        """Whether brackets could be open to that depth. It is far quicker than parsing."""
        brackets = encode(self.text).translate(_AS_PARENTHESES, _NO_BRACKETS)
        for _ in range(_PEELINGS):  # Each takes one level off every nest.
            brackets = brackets.replace(b"()", b"")
        return brackets.count(b"(") + _PEELINGS >= depth

    @cached_property
    def run_lines(self) -> tuple[str, ...]:
        return tuple(_RUN_LINE.findall(self.text)) if "RUN:" in self.text else ()

    @cached_property
    def directives(self) -> tuple[Directive, ...]:
        if "lanelens:" not in self.text:
            return ()
        return tuple(
            Directive(found[1].strip(), Span(*found.span()))
            for comment in _COMMENT_OR_STRING.finditer(self.text)
            if comment[0].startswith(";")
            for found in _DIRECTIVE.finditer(self.text, *comment.span())
        )

    @cached_property
    def outline(self) -> object:
        """All that the rest of the file can tell of this chunk without asking for a name."""
        return (
            self.opener,
            self.run_lines,
            tuple(directive.text for directive in self.directives),
            tuple(
                self.text[each.start : each.end]
                if each.name.startswith(("%", "target"))
                else (each.name, each.has_body)
                for each in self.definitions
            ),
        )


_Head = tuple[str, int, tuple[int, int], bool]


def _plain_nodes(text: str) -> list[_Head]:
    """A short cut for debug info, which is most of a `-g` file: one node a line, nothing else."""
    if not text.startswith("!") or "/*" in text:
        return []
    nodes = list(_PLAIN_NODE.finditer(text))
    is_plain = (
        len(nodes)
        == text.count("\n")
        == text.count(" = ")
        == text.count(")\n") + (text.count("}\n"))
    )
    return [(canonical(n[1]), n.start(), n.span(1), False) for n in nodes] if is_plain else []


def _scan(text: str, at: int) -> list[_Head]:
    heads: list[_Head] = []
    while found := _DEFINITION.search(text, at):
        at, group = found.end(), found.lastgroup
        if group is None:
            continue
        name = f"target {found[group]}" if group == "target" else canonical(found[group])
        has_body = found["function"] == "define"
        heads.append(
            ("" if group == "function" else name, found.start(), found.span(group), has_body)
        )
        if has_body:
            at = _past_plain_body(text, at)
    return heads


def _past_plain_body(text: str, at: int) -> int:
    """Steps over a body that ends as LLVM prints it, which spares a scan of most of a file."""
    end = text.find("\n}", at)
    if end < 0 or text.find("define", at, end) >= 0 or text.find("/*", at, end) >= 0:
        return at
    is_one_body = text.count("{", at, end) == text.count("}", at, end) + 1
    return end if is_one_body and text.find("declare ", at, end) < 0 else at


def has_comment_bracket(text: str) -> bool:
    return "/*" in text or "*/" in text


def split(text: str) -> list[str]:
    """Never empty, and every piece but the last ends in a line feed."""
    cuts = [found.end() for found in _BOUNDARY.finditer(text)]
    if "/*" in text:
        cuts = _outside_block_comments(text, cuts)
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def _outside_block_comments(text: str, cuts: list[int]) -> list[int]:
    last_close = text.rfind("*/")
    comments = (
        found.span()
        for found in _MAY_HIDE_A_COMMENT.finditer(text, 0, last_close + 2)
        if text[found.start()] == "/"
    )
    kept, comment = [], next(comments, None)
    for cut in cuts:
        while comment and comment[1] <= cut:
            comment = next(comments, None)
        if comment is None or cut <= comment[0]:
            kept.append(cut)
    return kept
