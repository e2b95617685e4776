"""Cuts one function, with all that it refers to, out of its module.

Compiling that alone is quicker, and a half-typed function elsewhere does not get in the way.
"""

import re

from lanelens.core.facts import FunctionFacts
from lanelens.core.world import World
from lanelens.ir.lexer import COMMENT, METADATA_NAME, NAME, STRING
from lanelens.ir.module import Module
from lanelens.ir.names import canonical

_REFERENCE = re.compile(rf"([@%$]{NAME}|#[0-9]++|!{METADATA_NAME})|{COMMENT}|{STRING}")
_OWN_COMDAT = re.compile(r"\bcomdat\b")
_ROOTS = ("!llvm.module.flags", "!amdgpu.pal.metadata", "!amdgpu.pal.metadata.msgpack")


def excerpt(fn: FunctionFacts, new_name: str) -> str:
    """In the file's order, and without the target, which the caller chooses."""
    pending = [fn.function.name, *_ROOTS]
    seen, entities = set(pending), []
    while pending:
        name = pending.pop()
        entity = fn.scope.ask(_placed_text, name)
        if entity is None:
            continue
        entities.append(entity)
        names = {canonical(found) for found in _REFERENCE.findall(entity[-1]) if found}
        if name.startswith("@") and _OWN_COMDAT.search(entity[-1]):
            names.add(f"${name[1:]}")
        pending += names - seen
        seen |= names
    old_name = fn.function.name
    renamed = {old_name: f"@{new_name}", f"${old_name[1:]}": f"${new_name}"}
    return _REFERENCE.sub(
        lambda found: renamed.get(canonical(found[1] or ""), found[0]),
        "\n".join(text for *_, text in sorted(entities)),
    )


def _placed_text(_: World, module: Module | None, name: str) -> tuple[int, int, str] | None:
    site = module.find(name) if module else None
    if site is None:
        return None
    start, end = site.definition.span
    return site.chunk_index, start, site.chunk.text[start:end]
