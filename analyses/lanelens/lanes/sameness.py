"""Whether two texts mean the same: equal tokens, and the same things behind their names."""

from collections.abc import Iterable

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.core.layouts import layout_of
from lanelens.ir.lexer import tokenize
from lanelens.ir.names import canonical
from lanelens.ir.span import Span


def is_unchanged(src: FunctionFacts, tgt: FunctionFacts) -> bool:
    """Apart from the function's own name, spacing, comments and debug information."""
    if len(src.function.instructions) != len(tgt.function.instructions):
        return False
    if src.scope is not tgt.scope and layout_of(src.scope).text != layout_of(tgt.scope).text:
        return False
    walk = _Walk(src.scope, tgt.scope)
    return walk.are_alike(_nameless(src), _nameless(tgt)) and walk.finish()


def differing_name(src: Scope, tgt: Scope, names: Iterable[str]) -> str | None:
    """A global or function that the two modules state differently, itself or in what it names.

    A function counts by its header alone: its body is a pair of its own.
    """
    for name in names:
        walk = _Walk(src, tgt)
        if not (walk.are_alike([name], [name]) and walk.finish()):
            return name
    return None


def _nameless(fn: FunctionFacts) -> list[str]:
    function, name = fn.function, fn.function.signature.name_span
    parts = Span(function.span.start, name.start), Span(name.end, function.span.end)
    return [token for part in parts for token in _tokens(function.source(part))]


def _tokens(text: str) -> list[str]:
    return [each for each in tokenize(text, 0, len(text)).texts if each]


class _Walk:
    """Attribute groups and metadata may be numbered differently, if they pair off one to one."""

    def __init__(self, src: Scope, tgt: Scope) -> None:
        self._src, self._tgt = src, tgt
        self._forward: dict[str, str] = {}
        self._backward: dict[str, str] = {}
        self._pending: list[tuple[str, str]] = []
        self._seen: set[tuple[str, str]] = set()

    def are_alike(self, src: list[str], tgt: list[str]) -> bool:
        if len(src) != len(tgt):
            return False
        is_debug = False
        for a, b in zip(src, tgt, strict=True):
            if a[0] == b[0] and a[0] in "#!" and a[1:].isdigit() and b[1:].isdigit():
                if not is_debug:
                    self._follow(a, b)
            elif a != b:
                return False
            elif a[0] in "@%" and self._src is not self._tgt:
                self._follow(canonical(a), canonical(b))
            is_debug = a == "!dbg"
        return True

    def finish(self) -> bool:
        while self._pending:
            a, b = self._pending.pop()
            is_metadata = a[0] == "!"
            if is_metadata and (
                self._forward.setdefault(a, b) != b or self._backward.setdefault(b, a) != a
            ):
                return False
            src, tgt = _definition(self._src, a), _definition(self._tgt, b)
            if src is None or tgt is None:
                is_hidden = self._src.is_fragment or self._tgt.is_fragment
                if a != b or not (src is tgt or is_hidden):
                    return False
            elif not self.are_alike(src, tgt):
                return False
        return True

    def _follow(self, a: str, b: str) -> None:
        if (a, b) not in self._seen:
            self._seen.add((a, b))
            self._pending.append((a, b))


def _definition(scope: Scope, name: str) -> list[str] | None:
    text = scope.source(name)
    if text is None:
        return None
    if name[0] == "@" and (signature := scope.signature(name)):
        start = signature.span.start
        text = text[: signature.span.end - start]
    tokens = _tokens(text)
    if name[0] == "!" and any(each.startswith("!DI") for each in tokens[2:4]):
        return []
    return [each for each in tokens if each != name]
