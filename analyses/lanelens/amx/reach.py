"""Tells from text alone whether a function uses tiles, itself or through its callees."""

import re

from lanelens.amx.intrinsics import PREFIX
from lanelens.core.callees import calls_such_a_function
from lanelens.core.facts import Scope
from lanelens.core.world import World
from lanelens.ir.module import Module
from lanelens.ir.spelling import usual_spelling

_TILE = re.compile(r"@llvm\.x86\.(?:(?:ld|st)?tile|tdp|tcmm|tcvtrow|tmmul)")
_SIGNS = tuple(
    PREFIX + name
    for name in (
        "ldtilecfg",
        "tilerelease",
        "tileloadd64.internal",
        "tilestored64.internal",
        "tileloadd64",
        "tilezero",
    )
)
"""A caller can tell a callee nothing new unless the module declares one of these."""


def mentions_tiles(text: str) -> bool:
    text = usual_spelling(text)
    return "x86_amx" in text or (PREFIX in text and _TILE.search(text) is not None)


def reaches_tiles(scope: Scope, text: str) -> bool:
    if mentions_tiles(text):
        return True
    if ("call" not in text and "invoke" not in text) or not scope.ask(_declares_tiles):
        return False
    return calls_such_a_function(scope, text, mentions_tiles)


def _declares_tiles(_: World, module: Module | None) -> bool:
    return module is not None and any(map(module.find, _SIGNS))
