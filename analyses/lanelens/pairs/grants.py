"""What a comparison may assume: the settings, joined with `; lanelens: assume` comments."""

import re

from lanelens.core.facts import Scope
from lanelens.core.settings import Grant, with_implied
from lanelens.core.world import World
from lanelens.ir.module import Module

BY_WORD = {grant.value: grant for grant in Grant}


def assumed_words(directive: str) -> list[str] | None:
    """None for a directive of another kind."""
    verb, *words = re.split(r"[\s,]+", directive)
    return [word for word in words if word] if verb == "assume" else None


def grants_of(*scopes: Scope) -> frozenset[Grant]:
    grants = set(scopes[0].settings.compare.grants)
    for scope in scopes:
        for directive in (*scope.directives, *scope.ask(_heading)):
            grants.update(
                BY_WORD[word] for word in assumed_words(directive) or () if word in BY_WORD
            )
    return with_implied(grants)


def _heading(world: World, module: Module | None) -> tuple[str, ...]:
    """The directives at the top of a log or a split-file test, which hold for all its modules."""
    is_later_section = module and module.chunks is world.document.chunks and module.section.title
    return world.document.index.modules[0].directives if is_later_section else ()
