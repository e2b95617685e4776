"""Finds the modules in a file. A pass dump or a split-file test holds several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from pathlib import PurePosixPath

from lanelens.ir.chunks import Chunk

_BANNER = re.compile(
    r"\*\*\* IR Dump (Before|After|At) (.*?)(?: on (.*?))?(?: \([-\w]+\))?"
    r"( omitted because no change| filtered out| ignored)? \*\*\*"
)


class SectionKind(Enum):
    MODULE = auto()
    FRAGMENT = auto()
    """Functions dumped without their globals, types, attributes, metadata and target."""
    OTHER = auto()
    """Not a module: machine IR, a loop, a script, a log."""


@dataclass(frozen=True, slots=True)
class Banner:
    """`*** IR Dump After SLPVectorizerPass on f ***`."""

    when: str
    """`Before`, `After` or `At`."""
    pass_name: str
    unit: str
    """Empty for the legacy pass manager, which does not say."""


@dataclass(frozen=True, slots=True)
class Section:
    chunks: range
    kind: SectionKind
    title: str = ""
    banner: Banner | None = None
    is_dump: bool = False


def find_sections(chunks: Sequence[Chunk]) -> list[Section]:
    openers = {index: chunk.opener for index, chunk in enumerate(chunks) if chunk.opener}
    parts = [index for index, opener in openers.items() if opener.kind == "part"]
    if parts and _is_split_file(chunks, parts[0]):
        return [_part(chunks, span) for span in _ranges(parts, len(chunks))]
    banners = {index for index, opener in openers.items() if opener.kind == "banner"}
    if not banners:
        return [Section(range(len(chunks)), SectionKind.MODULE)]
    # A module that no banner announces is what `opt -S` printed after its dumps.
    starts = [
        index
        for index, opener in openers.items()
        if index in banners or (opener.kind == "id" and index - 1 not in banners)
    ]
    return [_dump(chunks, span) for span in _ranges(starts, len(chunks))]


def _ranges(starts: list[int], count: int) -> list[range]:
    return [range(*ends) for ends in pairwise(sorted({0, *starts, count}))]


def _title(chunk: Chunk) -> str:
    return chunk.opener.line.strip("\ufeff;#/-* \t") if chunk.opener else ""


def _is_split_file(chunks: Sequence[Chunk], first_part: int) -> bool:
    """`;--- ` also begins ornamental comments."""
    runs = (line for chunk in chunks[:first_part] for line in chunk.run_lines)
    name = _title(chunks[first_part])
    return any("split-file" in line for line in runs) or bool(re.fullmatch(r"\S+\.ll", name))


def _has_function(chunks: Sequence[Chunk], span: range) -> bool:
    return any(each.has_body for index in span for each in chunks[index].definitions)


def _part(chunks: Sequence[Chunk], span: range) -> Section:
    opener = chunks[span.start].opener
    name = _title(chunks[span.start]) if opener and opener.kind == "part" else ""
    suffix = PurePosixPath(name).suffix
    is_ir = suffix == ".ll" or (bool(name) and not suffix and _has_function(chunks, span))
    return Section(span, SectionKind.MODULE if is_ir else SectionKind.OTHER, name)


def _dump(chunks: Sequence[Chunk], span: range) -> Section:
    openers = [chunks[index].opener for index in span[:2]]
    found = _BANNER.search(openers[0].line) if openers[0] else None
    banner = Banner(found[1], found[2], found[3] or "") if found else None
    if any(opener and opener.kind == "id" for opener in openers):
        kind = SectionKind.MODULE
    else:
        kind = SectionKind.FRAGMENT if _has_function(chunks, span) else SectionKind.OTHER
    return Section(span, kind, _title(chunks[span.start]), banner, is_dump=True)
