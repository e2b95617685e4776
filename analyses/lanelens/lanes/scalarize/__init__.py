"""Writes a function's scalar twin, and pairs the two for the prover."""

from collections.abc import Iterator
from itertools import count

from lanelens.core.analysis import Action, Edit, Report, ReportKind, ReportRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Code, Listing, Paragraph
from lanelens.ir.names import plain, spell
from lanelens.ir.span import Span
from lanelens.lanes.scalarize.code import DeclinedError
from lanelens.lanes.scalarize.writer import write_twin
from lanelens.lanes.views.wires import is_vector_code
from lanelens.pairs import pairs_of


def _free_name(fn: FunctionFacts) -> str:
    names = (spell("@", f"{plain(fn.function.name)}.scalar{n if n > 1 else ''}") for n in count(1))
    return next(name for name in names if fn.scope.source(name) is None)


def _unstated(fn: FunctionFacts) -> Iterator[str]:
    """What the function is paired with by name alone. A new directive would end that pair."""
    stated = [each.replace(",", " ").split() for each in fn.scope.directives]
    for pair in pairs_of(fn):
        name = pair.src.function.name
        is_by_name = pair.src.scope is fn.scope and not pair.prefix and not pair.obstacle
        if is_by_name and f"compare {name} {fn.function.name}".split() not in stated:
            yield name


def _action(fn: FunctionFacts, twin: str) -> Action:
    """Raises `DeclinedError`."""
    function = fn.function
    directives = (f"; lanelens: compare {src} {function.name}\n" for src in [*_unstated(fn), twin])
    text = f"\n\n{''.join(directives)}{write_twin(fn, twin)}"
    line_end = function.text.find("\n", function.span.end)
    rest = function.text[function.span.end : line_end if line_end >= 0 else None].rstrip("\r")
    end = function.span.end + (len(rest) if rest.lstrip().startswith(";") else 0)
    return Action(_title(fn), [Edit(Span(end, end), text)])


def _title(fn: FunctionFacts) -> str:
    return f"Scalarize {fn.function.name}: add its scalar twin and compare the two"


def actions(fn: FunctionFacts, span: Span) -> Iterator[Action]:
    """On the header alone, since editors ask whenever the cursor moves."""
    if fn.function.signature.span.touches(span.start) and is_vector_code(fn):
        try:
            yield _action(fn, _free_name(fn))
        except DeclinedError as reason:
            yield Action(_title(fn), [], declined=str(reason))


def _report(fn: FunctionFacts, _: ReportRequest) -> Report:
    name, twin = fn.function.name, _free_name(fn)
    try:
        action = _action(fn, twin)
    except DeclinedError as reason:
        raise RequestError(f"cannot scalarize {name}: {reason}") from None
    text = action.edits[0].text.lstrip("\n")
    return Report(
        f"The scalar twin of {name}",
        [Paragraph([Code(twin), " does what ", Code(name), " does now."]), Listing(text)],
        {"vector": name, "scalar": twin, "text": text},
        action,
    )


SCALARIZE = ReportKind(
    "scalarize", "Add a function's scalar twin to the module, and pair the two", _report
)
