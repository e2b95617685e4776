"""Text for people, kept as structure so that what came from the file is escaped in one place."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lanelens.core.findings import Note

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|#~&!$]|(?<=:)/|(?<=www)\.|^[-+=]")


@dataclass(frozen=True, slots=True)
class Code:
    text: str


@dataclass(frozen=True, slots=True)
class Strong:
    text: str


@dataclass(frozen=True, slots=True)
class Link:
    """To a place in the source, or to a URL of ours. Never to a URL taken from the file."""

    text: str | Code
    target: Note | str


Inline = str | Code | Strong | Link
Text = Inline | Sequence[Inline]


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: Text


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[Text]


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]


@dataclass(frozen=True, slots=True)
class Listing:
    """LLVM IR."""

    text: str


Passage = Paragraph | Bullets | Table | Listing
Linker = Callable[[Note], str | None]


def printable(text: str) -> str:
    """Spells out, as LLVM would, what could drive a terminal or cannot be encoded."""

    def spell(found: re.Match[str]) -> str:
        code = ord(found[0])
        is_byte = code < 0x80 or 0xDC80 <= code <= 0xDCFF
        return f"\\{code & 0xFF:02X}" if is_byte else f"\\u{code:04X}"

    return _UNPRINTABLE.sub(spell, text)


def _pieces(text: Text) -> Sequence[Inline]:
    return [text] if isinstance(text, Inline) else text


def _one_line(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\n", " ")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("``*", text))])


def _inline(text: Text, link: Linker, *, in_table: bool = False) -> str:
    def render(piece: Inline) -> str:
        if isinstance(piece, Link):
            url = piece.target if isinstance(piece.target, str) else link(piece.target)
            return f"[{render(piece.text)}](<{url}>)" if url else render(piece.text)
        if isinstance(piece, Strong):
            return f"**{render(piece.text)}**"
        if isinstance(piece, str):
            return _MARKDOWN.sub(r"\\\g<0>", _one_line(piece))
        code, fence = _one_line(piece.text), _fence(piece.text, 1)
        code = code.replace("|", "\\|") if in_table else code
        return f"{fence} {code} {fence}" if "`" in code or not code else f"`{code}`"

    return "".join(map(render, _pieces(text)))


def markdown(passages: Sequence[Passage], link: Linker) -> str:
    def render(passage: Passage) -> str:
        match passage:
            case Paragraph():
                return _inline(passage.text, link)
            case Bullets():
                return "\n".join(f"- {_inline(item, link)}" for item in passage.items)
            case Listing():
                fence = _fence(passage.text, 3)
                return f"{fence}llvm\n{_listing(passage)}\n{fence}"
            case Table():
                rows = [
                    [_inline(cell, link, in_table=True) for cell in row]
                    for row in (passage.header, *passage.rows)
                ]
                rows.insert(1, [":--"] * len(passage.header))
                return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    return "\n\n".join(map(render, passages))


def _listing(passage: Listing) -> str:
    return printable(passage.text.replace("\r\n", "\n")).rstrip("\n")


def _bare(text: Text) -> str:
    if isinstance(text, str):
        return _one_line(text)
    return "".join(map(_bare, text)) if isinstance(text, Sequence) else _bare(text.text)


def plain_text(passages: Sequence[Passage]) -> str:
    def render(passage: Passage) -> str:
        match passage:
            case Paragraph():
                return _bare(passage.text)
            case Bullets():
                return "\n".join(f"- {_bare(item)}" for item in passage.items)
            case Listing():
                return _listing(passage)
            case Table():
                rows = [list(map(_bare, row)) for row in (passage.header, *passage.rows)]
                widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
                return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    return "\n\n".join(map(render, passages))
