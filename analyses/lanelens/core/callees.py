"""Who calls whom, told from the text alone so that nothing need be parsed."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from weakref import WeakKeyDictionary

from lanelens.core.facts import Scope
from lanelens.core.world import World
from lanelens.ir.chunks import Chunk
from lanelens.ir.module import Module
from lanelens.ir.names import canonical
from lanelens.ir.span import Span
from lanelens.ir.spelling import usual_spelling

_CALLEE = re.compile(r'(@(?:[-\w$.]++|"[^"\n]*+"))\s*+\(')
_MOST_CALLEES = 256
_MOST_SEARCHES = 16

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
    if module is None:
        return ()
    return _CALLERS.setdefault(module, _Callers()).of(module, name)


class _Callers:
    """Of one version of a module. A few names are searched for; for many, all calls are listed."""

    def __init__(self) -> None:
        self._searched: dict[str, tuple[str, ...]] = {}
        self._listed: dict[str, list[str]] | None = None

    def of(self, module: Module, name: str) -> tuple[str, ...]:
        chunks = (module.chunks[index] for index in module.section.chunks)
        if name not in self._searched and len(self._searched) < _MOST_SEARCHES:
            bare = name[1:].strip('"')
            found = _listed(each for each in chunks if bare in each.text)
            self._searched[name] = tuple(found.get(name, ()))
        if name in self._searched:
            return self._searched[name]
        if self._listed is None:
            self._listed = _listed(chunks)
        return tuple(self._listed.get(name, ()))


_CALLERS: WeakKeyDictionary[Module, _Callers] = WeakKeyDictionary()
_CALLS: WeakKeyDictionary[Chunk, list[tuple[str, str]]] = WeakKeyDictionary()


def _listed(chunks: Iterable[Chunk]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for chunk in chunks:
        if (calls := _CALLS.get(chunk)) is None:
            calls = _CALLS[chunk] = [
                (each.name, callee)
                for each in chunk.definitions
                if each.has_body
                for callee in callees(chunk.text[each.start : each.end])
                if callee != each.name
            ]
        for caller, callee in calls:
            found.setdefault(callee, []).append(caller)
    return found
