"""Findings on text that asks for a comparison and gets none."""

import re
from collections.abc import Iterator

from lanelens.core.facts import Scope
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import Rule
from lanelens.core.world import World
from lanelens.ir.chunks import Chunk
from lanelens.ir.module import Module
from lanelens.ir.names import nearest, plain
from lanelens.ir.sections import SectionKind
from lanelens.ir.span import Span
from lanelens.pairs import outputs
from lanelens.pairs.dumps import ONLY_DIFFS
from lanelens.pairs.grants import BY_WORD, assumed_words
from lanelens.pairs.history import is_first_diff
from lanelens.pairs.names import Statement, home_of, statement_in

DIRECTIVE = Rule(
    "lanes/directive",
    Severity.WARNING,
    """A `; lanelens:` comment has no effect, because it is misspelt or matches no function.

    ```llvm
    ; lanelens: assume value-only
    ```

    `assume` takes `defined-inputs`, `values-only` and `reassociate`. `compare` takes the scalar
    function and then the vector function, and one `*` in each stands for the same text.

    ```llvm
    ; lanelens: assume values-only
    ```
    """,
)
DIFF_LOG = Rule(
    "lanes/diff-log",
    Severity.INFORMATION,
    """A log of `-print-changed=diff-quiet` is not compared.

    A diff lacks the function's header, so the types and attributes of its arguments are not known.
    Use `-print-changed` or `-print-changed=quiet`.
    """,
)
RULES = (DIRECTIVE, DIFF_LOG)

_DIFF = re.compile(r"^(\x1b\[[0-9]+m)?[-+]  ", re.M)
_VERBS = ("assume", "compare", "ignore", outputs.VERB)


def problems(scope: Scope, chunk: Chunk) -> Iterator[tuple[Rule, Problem]]:
    if scope.banner and chunk.opener and scope.ask(is_first_diff) and _DIFF.search(chunk.text):
        yield DIFF_LOG, Problem(Span(0, chunk.ir_start), f"nothing is compared: {ONLY_DIFFS}")
    for directive in chunk.directives:
        for message in _faults(scope, directive.text):
            yield DIRECTIVE, Problem(directive.span, message)


def _faults(scope: Scope, directive: str) -> Iterator[str]:
    verb = re.split(r"[^-\w]", directive)[0]
    choices = f"the choices are {', '.join(BY_WORD)}"
    if verb == "assume":
        words = assumed_words(directive)
        if not words:
            yield f"'assume' must be followed by what to assume; {choices}"
        for word in words or ():
            if word not in BY_WORD:
                near = nearest(word.lstrip("-"), BY_WORD)
                hint = f"did you mean '{near}'?" if near else choices
                yield f"'{word}' is not something that can be assumed; {hint}"
    elif verb == "compare":
        if fault := _unmatched(scope, statement_in(directive)):
            yield fault
    elif verb not in _VERBS and (near := nearest(verb, _VERBS)):
        yield f"'{verb}' is not a directive; did you mean '{near}'?"


def _unmatched(scope: Scope, statement: Statement | None) -> str | None:
    if statement is None:
        return "'compare' must name two functions, as in 'compare @scalar @vector'"
    names = scope.ask(_function_names)
    if names is None:
        return (
            "'compare' has no effect here; it pairs functions in its own module, and not in dumps"
        )
    twins = {name: twin for name in names if (twin := statement.src_of(name))}
    if statement.has_wildcard:
        if not twins:
            return f"nothing is compared, as no function defined here matches @{statement.tgt}"
        if not any(home_of(scope, twin) for twin in twins.values()):
            name, twin = next(iter(twins.items()))
            return f"nothing is compared: {name} matches, but its twin {twin} is not defined here"
    elif not twins:
        if "*" in statement.src + statement.tgt:
            return "'compare' must have one * in each name, or none"
        near = nearest(statement.tgt, map(plain, names))
        hint = f"; did you mean @{near}?" if near else ""
        return f"nothing is compared, as @{statement.tgt} is not defined here{hint}"
    return None


def _function_names(_: World, module: Module | None) -> tuple[str, ...] | None:
    is_plain = module and module.section.kind is SectionKind.MODULE and not module.section.banner
    return module.index.function_names if module and is_plain else None
