"""Splits text into tokens, which are plain strings: the first character tells the kind.

One regular expression and a running sum do all the work, so no Python runs per token.
"""

import re
from itertools import accumulate
from typing import NamedTuple

LINE_STRING = r'"[^"\n]*"'
_ENDS_WELL = r"(?=[\s,)\]}(:=]|\Z)"
# LLVM lets a string span lines. A half-typed one would then swallow the code up to the next
# quote, so a line break counts only if the quote that closes the string is not an opening one.
STRING = rf'(?:{LINE_STRING}|"[^"]*"{_ENDS_WELL})'
BARE_NAME = r"[-a-zA-Z$._][-a-zA-Z$._0-9]*+"
NAME = rf"(?:{BARE_NAME}|[0-9]++|{STRING})"
METADATA_NAME = r"(?:[0-9]++|[-a-zA-Z$._\\][-a-zA-Z$._0-9\\]*+)"
# Of many `/*` that are never closed, only the last is left as a fault. Each would scan to the end.
COMMENT = r";[^\r\n]*+|/\*(?s:.*?\*/|.*(?=/\*))"

_TOKEN = "|".join(
    [
        rf"[%@]{NAME}",
        r"[,=()\[\]{}*>]",
        # The common vector types are one token, which halves the work on vector code.
        r"<[0-9]{1,6} x (?:i[0-9]{1,3}|half|bfloat|float|double|ptr)>",
        r"[-a-zA-Z$._0-9]++:",
        r"i[0-9]++",
        r"[a-zA-Z_][a-zA-Z_0-9]*+",
        r"0x[KLMHR]?[0-9a-fA-F]++",
        r"[-+]?[0-9]++(?:\.[0-9]*+(?:[eE][-+]?[0-9]++)?)?",
        rf"!{METADATA_NAME}",
        rf"{STRING}:?",
        r"#[a-zA-Z_0-9]++",
        rf"\${NAME}",
        r"\^[0-9]++",
        r"\.\.\.",
        r"(?s:.)",
    ]
)
_BLANK = rf"(?:[ \t\r\n\0]++|{COMMENT})*+"
_LEADING = re.compile(_BLANK)
_TOKEN_THEN_BLANK = re.compile(f"({_TOKEN})({_BLANK})")

END = ""
_LOOKAHEAD = 4


class Tokens(NamedTuple):
    """Parallel lists, padded with `END` so that looking ahead needs no bounds check."""

    texts: list[str]
    starts: list[int]
    ends: list[int]


def tokenize(text: str, start: int, end: int) -> Tokens:
    blank = _LEADING.match(text, start, end)
    start = blank.end() if blank else start
    parts = _TOKEN_THEN_BLANK.split(text[start:end])
    offsets = list(accumulate(map(len, parts), initial=start))
    padding = [end] * _LOOKAHEAD
    return Tokens(
        parts[1::3] + [END] * _LOOKAHEAD, offsets[1:-1:3] + padding, offsets[2::3] + padding
    )
