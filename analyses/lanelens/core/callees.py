"""Who calls whom, told from the text alone so that nothing need be parsed."""

import re
from collections.abc import Callable
from functools import lru_cache

from lanelens.core.facts import Scope
from lanelens.core.world import World
from lanelens.ir.module import Module
from lanelens.ir.names import canonical
from lanelens.ir.span import Span
from lanelens.ir.spelling import usual_spelling

_CALLEE = re.compile(r'(@(?:[-\w$.]++|"[^"\n]*+"))\s*+\(')
_MOST_CALLEES = 256

TextTest = Callable[[str], bool]


def calls_such_a_function(scope: Scope, text: str, test: TextTest) -> bool:
    """Whether `text` leads to a body whose text passes `test`, a top-level function."""
    return scope.ask(_leads_to, callees(text), test)


def callers(scope: Scope, name: str) -> tuple[str, ...]:
    """The other functions that call one. This reads the whole module, so ask it last."""
    return scope.ask(_callers, name)


def callees(text: str) -> tuple[str, ...]:
    """A definition's own name is among them."""
    return tuple(map(canonical, dict.fromkeys(_CALLEE.findall(text))))


def _leads_to(_: World, module: Module | None, names: tuple[str, ...], test: TextTest) -> bool:
    pending, seen, bodies = list(names), set(), 0
    for name in pending:
        site = module.find(name) if module and name not in seen else None
        seen.add(name)
        if site and site.definition.has_body:
            passes, further = _summary(site.chunk.text, site.definition.span, test)
            bodies += 1
            if passes or bodies == _MOST_CALLEES:
                return passes
            pending += further
    return False


@lru_cache(maxsize=2048)
def _summary(chunk: str, span: Span, test: TextTest) -> tuple[bool, tuple[str, ...]]:
    text = usual_spelling(chunk[span.start : span.end])
    return test(text), callees(text)


def _callers(_: World, module: Module | None, name: str) -> tuple[str, ...]:
    chunks = (module.chunks[index] for index in module.section.chunks) if module else ()
    bare = name[1:].strip('"')
    return tuple(
        each.name
        for chunk in chunks
        if bare in chunk.text
        for each in chunk.definitions
        if each.has_body and each.name != name
        if name in callees(chunk.text[each.start : each.end])
    )
