"""Tells from text alone whether a function uses tiles, itself or through its callees."""

import re

from lanelens.amx.intrinsics import PREFIX
from lanelens.core.facts import Scope
from lanelens.core.world import World
from lanelens.ir.module import Module

_TILE = re.compile(r"@llvm\.x86\.(?:(?:ld|st)?tile|tdp|tcmm|tcvtrow|tmmul)")
_CALLEE = re.compile(r'(@(?!llvm\.)(?:[-\w$.]+|"[^"\n]*"))\(')
_SIGNS = tuple(
    PREFIX + name
    for name in ("ldtilecfg", "tilerelease", "tileloadd64.internal", "tilestored64.internal")
)
_MOST_CALLEES = 64


def mentions_tiles(text: str) -> bool:
    return "x86_amx" in text or (PREFIX in text and _TILE.search(text) is not None)


def reaches_tiles(scope: Scope, text: str) -> bool:
    if mentions_tiles(text):
        return True
    if ("call " not in text and "invoke " not in text) or not scope.ask(_declares_tiles):
        return False
    names = list(dict.fromkeys(_CALLEE.findall(text)))
    bodies = 0
    for name in names:
        if scope.has_body(name):
            body = scope.source(name) or ""
            if mentions_tiles(body):
                return True
            bodies += 1
            if bodies == _MOST_CALLEES:
                break
            names += sorted(set(_CALLEE.findall(body)).difference(names))
    return False


def _declares_tiles(_: World, module: Module | None) -> bool:
    return module is not None and any(map(module.find, _SIGNS))
