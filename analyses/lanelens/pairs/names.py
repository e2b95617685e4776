"""Pairs by name: those that a setting or a directive states, and those that names suggest."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.ir.lexer import STRING
from lanelens.ir.names import canonical, plain, spell
from lanelens.pairs.pair import Pair

_PATTERN = rf"@(?:[-\w$.*]+|{STRING})"
_DIRECTIVE = re.compile(rf"compare\s+({_PATTERN})[\s,=]+({_PATTERN})")
_VECTOR_WORD = re.compile(r"vector(?:ized|ised)?|vec|simd", re.I)


class Statement(NamedTuple):
    """Two names without their sigils. One `*` in each stands for the same text."""

    src: str
    tgt: str

    @property
    def has_wildcard(self) -> bool:
        return self.src.count("*") == self.tgt.count("*") == 1

    def src_of(self, name: str) -> str | None:
        """The twin that this gives the function `name`."""
        if not self.has_wildcard:
            return _name(self.src) if _name(self.tgt) == name else None
        head, tail = self.tgt.split("*")
        found = re.fullmatch(f"{re.escape(head)}(.*){re.escape(tail)}", plain(name), re.S)
        twin = spell("@", self.src.replace("*", found[1])) if found else None
        return twin if twin != name else None

    def tgt_of(self, name: str) -> str | None:
        return Statement(self.tgt, self.src).src_of(name)


def _name(text: str) -> str:
    return canonical(f"@{text}") if text.isdigit() else spell("@", text)


@lru_cache(maxsize=1024)
def statement_in(directive: str) -> Statement | None:
    found = _DIRECTIVE.match(directive)
    return Statement(plain(found[1]), plain(found[2])) if found else None


def statements(scope: Scope) -> list[Statement]:
    settings = (
        Statement(*(side.strip().removeprefix("@") for side in pair.split("=")))
        for pair in scope.settings.compare.pairs
    )
    return [*settings, *filter(None, map(statement_in, scope.directives))]


def home_of(scope: Scope, name: str) -> Scope | None:
    """The module that defines a twin: this one, else that of the scalar file."""
    homes = (scope, scope.baseline())
    return next((home for home in homes if home and home.has_body(name)), None)


def stated_twins(scope: Scope, name: str) -> list[str]:
    """A wildcard passes over a function, such as a helper, whose twin is not even declared."""
    twins = (
        twin
        for statement in statements(scope)
        if (twin := statement.src_of(name))
        and (not statement.has_wildcard or home_of(scope, twin) or scope.signature(twin))
    )
    return list(dict.fromkeys(twins))


def stated_pairs(fn: FunctionFacts) -> Iterator[Pair]:
    name = fn.function.name
    for twin in stated_twins(fn.scope, name):
        home = home_of(fn.scope, twin)
        if src := home and home.function(twin):
            yield Pair(src, fn, twin, name)
        else:
            obstacle = f"it is to be compared with {twin}, which has no readable definition here"
            yield Pair(fn, fn, twin, name, obstacle=obstacle)


def may_be_paired(scope: Scope, name: str) -> bool:
    return any(scope.has_body(spell("@", spelling)) for spelling, _ in _twin_names(plain(name)))


def suggested_pairs(fn: FunctionFacts) -> Iterator[Pair]:
    scope, name = fn.scope, fn.function.name
    for spelling, is_guess in _twin_names(plain(name)):
        other = spell("@", spelling)
        twin = scope.function(other) if other != name and scope.has_body(other) else None
        if twin and (not is_guess or have_one_signature(twin, fn)):
            yield Pair(twin, fn, other, name, is_guess=is_guess)
            return


def _twin_names(name: str) -> Iterator[tuple[str, bool]]:
    if name.startswith("tgt"):
        yield f"src{name[3:]}", False
    if name.endswith(".vec"):
        yield name[:-4], False
    if name.endswith("tgt"):
        yield f"{name[:-3]}src", True
    for found in _VECTOR_WORD.finditer(name):
        word = "SCALAR" if found[0].isupper() else "Scalar" if found[0][0].isupper() else "scalar"
        yield name[: found.start()] + word + name[found.end() :], True


def have_one_signature(a: FunctionFacts, b: FunctionFacts) -> bool:
    src, tgt = (
        (each.result, each.variadic, [argument.type for argument in each.arguments])
        for each in (a.function.signature, b.function.signature)
    )
    return src == tgt
