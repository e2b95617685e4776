"""Turns the bytes of a file into text, and recognises files that are no IR at all."""

import codecs
import re

from lanelens.ir.document import Document

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# An editor has decoded the magic numbers in some way, so only their shape is left.
_BITCODE = re.compile("BC[^\x00-\x7f]|[^\x00-\x7f]{1,2}\x17\x0b")
_FLEX = re.compile(r"^(?:%%[ \t]*\r?$|%\{|%top[ \t]*\{|%option[ \t]+[a-z0-9])", re.MULTILINE)


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 survive as lone surrogates, so that LLVM sees what was written."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if data[:64].count(0) == 32:  # UTF-16 without its mark, if every other byte is zero.
        for encoding, zeros in (("utf-16-le", data[1:64:2]), ("utf-16-be", data[0:64:2])):
            if not any(zeros):
                return data.decode(encoding, "replace")
    return data.decode("utf-8-sig", "surrogateescape")


def foreign_format(document: Document) -> str | None:
    """Says what the file is and what to do, if it is not the text form of LLVM IR."""
    first = document.chunks[0]
    if _BITCODE.match(first.text):
        return "this is LLVM bitcode, not text; convert it with 'llvm-dis'"
    if len(document.chunks) == 1 and _FLEX.search(first.text) and not _has_function(document):
        return "this is a Flex scanner, not LLVM IR; rename it to '.l' or '.lpp' to have it skipped"
    return None


def _has_function(document: Document) -> bool:
    return any(each.has_body and each.name for each in document.chunks[0].definitions)
