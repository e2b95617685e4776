"""Tells from text alone whether a function uses tiles, itself or through its callees."""

import re
from functools import lru_cache

from lanelens.amx.intrinsics import PREFIX
from lanelens.core.facts import Scope
from lanelens.core.world import World
from lanelens.ir.module import Module
from lanelens.ir.span import Span
from lanelens.ir.spelling import usual_spelling

_TILE = re.compile(r"@llvm\.x86\.(?:(?:ld|st)?tile|tdp|tcmm|tcvtrow|tmmul)")
_CALLEE = re.compile(r'(@(?!llvm\.)(?:[-\w$.]+|"[^"\n]*"))\s*\(')
_SIGNS = tuple(
    PREFIX + name
    for name in ("ldtilecfg", "tilerelease", "tileloadd64.internal", "tilestored64.internal")
)
"""A caller can tell a callee nothing new unless the module declares one of these."""
_MOST_CALLEES = 64


def mentions_tiles(text: str) -> bool:
    text = usual_spelling(text)
    return "x86_amx" in text or (PREFIX in text and _TILE.search(text) is not None)


def reaches_tiles(scope: Scope, text: str) -> bool:
    if mentions_tiles(text):
        return True
    if ("call" not in text and "invoke" not in text) or not scope.ask(_declares_tiles):
        return False
    return scope.ask(_leads_to_tiles, _callees(text))


def _callees(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_CALLEE.findall(usual_spelling(text))))


def _declares_tiles(_: World, module: Module | None) -> bool:
    return module is not None and any(map(module.find, _SIGNS))


def _leads_to_tiles(_: World, module: Module | None, callees: tuple[str, ...]) -> bool:
    pending, seen, bodies = list(callees), set(), 0
    for name in pending:
        site = module.find(name) if module and name not in seen else None
        seen.add(name)
        if site and site.definition.has_body:
            has_tiles, further = _summary(site.chunk.text, site.definition.span)
            bodies += 1
            if has_tiles or bodies == _MOST_CALLEES:
                return has_tiles
            pending += further
    return False


@lru_cache(maxsize=1024)
def _summary(chunk: str, span: Span) -> tuple[bool, tuple[str, ...]]:
    text = chunk[span.start : span.end]
    return mentions_tiles(text), _callees(text)
