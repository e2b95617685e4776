"""Reads files, and finds the scalar file that a vector file is named after."""

import re
from pathlib import Path

from lanelens.ir.document import MAX_FILE_SIZE
from lanelens.ir.source import decode

_SIBLING = re.compile(r"(?<![^-_.])(after|vector|vec|tgt)(?=\.ll$)")
_COUNTERPART = {"after": "before", "vector": "scalar", "vec": "scalar", "tgt": "src"}


def read_text(path: Path) -> str:
    """Of a file past the size limit, only enough to show that it is."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_SIZE + 1) if path.stat().st_size > MAX_FILE_SIZE else file.read()
    return data.decode("latin-1") if len(data) > MAX_FILE_SIZE else decode(data)


def sibling_name(path: Path) -> Path | None:
    """`x-before.ll` for `x-after.ll`, and likewise `src`/`tgt` and `scalar`/`vector` or `vec`."""
    name = _SIBLING.sub(lambda found: _COUNTERPART[found[0]], path.name)
    return path.with_name(name) if name != path.name else None


def scalar_sibling(path: Path) -> Path | None:
    sibling = sibling_name(path)
    return sibling if sibling and sibling.is_file() else None
