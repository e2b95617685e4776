"""Finds the modules in a file. A pass dump or a split-file test holds several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from pathlib import PurePosixPath

from lanelens.ir.chunks import Chunk
from lanelens.ir.names import spell

_BANNER = re.compile(
    r"\*\*\* IR (?:Dump (?P<when>Before|After|At)|Deleted After|Pass) (?:[0-9]+-)?(?P<pass>.*?)"
    r"(?: on (?P<unit>.*?))?"
    r"(?: \(?(?P<note>omitted because no change|filtered out|ignored|invalidated)\)?)? \*\*\*"
    r"(?: \(function: (?P<function>.*)\))?"
)
_CRASH_BANNER = re.compile(r"\*\*\* Dump of (?:Module )?IR Before Last Pass (.*?)(?: Started)? \*")
_LOOP_UNIT = re.compile(r"loop .* in function (.*)")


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
    note: str = ""
    """Why no IR follows: `omitted because no change`, `filtered out`, `ignored`, `invalidated`."""

    @property
    def is_of_many_functions(self) -> bool:
        """The pass ran on the module, or on a component of the call graph."""
        return self.unit == "[module]" or (self.unit[:1], self.unit[-1:]) == ("(", ")")

    @property
    def function(self) -> str | None:
        """The one function that the pass ran on or in, if the banner says."""
        if not self.unit or self.is_of_many_functions:
            return None
        loop = _LOOP_UNIT.fullmatch(self.unit)
        return spell("@", loop[1] if loop else self.unit)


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
    banners = {
        index: _banner(opener.line) for index, opener in openers.items() if opener.kind == "banner"
    }
    if not banners:
        return [Section(range(len(chunks)), SectionKind.MODULE)]
    announced = {index + 1 for index, banner in banners.items() if not (banner and banner.note)}
    # A module that no banner announces is what `opt -S` printed after its dumps.
    starts = [
        index
        for index, opener in openers.items()
        if opener.kind in ("banner", "message") or (opener.kind == "id" and index not in announced)
    ]
    return [_dump(chunks, span, banners.get(span.start)) for span in _ranges(starts, len(chunks))]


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


def _banner(line: str) -> Banner | None:
    if found := _BANNER.search(line):
        unit = found["unit"] or found["function"] or ""
        note = "invalidated" if "*** IR Deleted" in line else found["note"] or ""
        return Banner(found["when"] or "After", found["pass"], unit, note)
    found = _CRASH_BANNER.search(line)
    return Banner("Before", found[1], "") if found else None


def _dump(chunks: Sequence[Chunk], span: range, banner: Banner | None) -> Section:
    openers = [chunks[index].opener for index in span[:2]]
    if openers[0] and openers[0].kind == "message":
        return Section(span, SectionKind.OTHER, is_dump=True)
    if any(opener and opener.kind == "id" for opener in openers):
        kind = SectionKind.MODULE
    else:
        kind = SectionKind.FRAGMENT if _has_function(chunks, span) else SectionKind.OTHER
    return Section(span, kind, _title(chunks[span.start]), banner, is_dump=True)


def dump_end(chunk: Chunk) -> int:
    """Where the IR ends in the last chunk of a dump. The compiler's other output may follow."""
    if not chunk.definitions:
        return len(chunk.text)
    last = chunk.definitions[-1]
    end = chunk.text.find("\n}" if last.has_body else "\n", last.start)
    return len(chunk.text) if end < 0 else end + 1 + last.has_body
