"""Identifiers. A name keeps its sigil and is spelled as LLVM prints it, so `==` is enough."""

import re
from collections.abc import Iterable

_BARE = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*")
_ESCAPE = re.compile(rb"\\(\\|[0-9a-fA-F]{2})")
_NEEDS_ESCAPE = re.compile('["\\\\\x00-\x1f\x7f\udc80-\udcff]')


def encode(text: str) -> bytes:
    """The bytes that the file held, including those that were not UTF-8."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # Editors can send half of a surrogate pair.
        return text.encode("utf-8", "replace")


def string_bytes(quoted: str) -> bytes:
    """The content of a string token."""
    return _ESCAPE.sub(
        lambda escape: b"\\" if escape[1] == b"\\" else bytes([int(escape[1], 16)]),
        encode(quoted[1:-1]),
    )


def string_text(quoted: str) -> str:
    return string_bytes(quoted).decode("utf-8", "surrogateescape")


def spell(sigil: str, text: str) -> str:
    """The name whose content is `text`, quoted if it must be."""
    if _BARE.fullmatch(text):
        return sigil + text
    escaped = _NEEDS_ESCAPE.sub(lambda char: f"\\{ord(char[0]) & 0xFF:02X}", text)
    return f'{sigil}"{escaped}"'


def canonical(token: str) -> str:
    """One spelling for `%a`, `%"a"` and `%"\\61"`, and for `%7` and `%007`."""
    first = token[1:2]
    if first == '"':
        return spell(token[0], string_text(token[1:]))
    if first == "0" and token[1:].isdigit():
        return token[0] + (token[1:].lstrip("0") or "0")
    return token


def plain(name: str) -> str:
    """A name without its sigil and quotes."""
    return string_text(name[1:]) if name[1:2] == '"' else name[1:]


def is_numbered(name: str) -> bool:
    return name[1:].isdigit()


def nearest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` is most likely a slip for, if any is close."""
    from rapidfuzz import process  # noqa: PLC0415 - clean files never pay for the import.
    from rapidfuzz.distance import OSA  # noqa: PLC0415

    letters = len(word.lstrip("%@!$#"))
    if letters < 2:
        return None
    slips = min(3, 1 + letters // 6)
    found = process.extractOne(word, list(candidates), scorer=OSA.distance, score_cutoff=slips)
    return None if found is None else found[0]
