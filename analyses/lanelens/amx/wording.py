"""Words and notes that several messages share."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from lanelens.amx.flow.integers import Number
from lanelens.amx.flow.trace import Step, TileUse
from lanelens.amx.flow.values import Field, Site
from lanelens.core.findings import Note

UNKNOWN = "unknown here"
UNITS = ("rows", "bytes per row")
"""Of a shape's two sizes."""


def origin(site: Site, field: Field, message: str) -> list[Note]:
    """Where a size was written and, if that is elsewhere, the constant that it came from."""
    written = field.written
    notes = [replace(written, message=message)] if written else []
    if isinstance(field.value, Number) and (literal := field.value.literal):
        root = site.chain()[0].frame.fn
        owner = written and (written.anchor.name if written.anchor else root.function.name)
        span = literal.operand.span
        if not (written and owner == literal.owner and written.span.overlaps(span)):
            notes.append(root.scope.note(literal.owner, span, f"the {field} comes from here"))
    return notes


def other_origins(step: Step, size: Field, message: str) -> list[Note]:
    """Those outside the instruction itself."""
    own = step.site.note()
    return [
        note
        for note in origin(step.site, size, message)
        if note.anchor != own.anchor or not note.span.overlaps(own.span)
    ]


def tile_name(step: Step, use: TileUse) -> str:
    """`B (tmm2)`, `B`, `tmm2` or `%t`."""
    if use.register is not None:
        return f"{use.role} (tmm{use.register})" if use.role else f"tmm{use.register}"
    return use.role or step.site.frame.fn.function.source(use.operand.span)


def rows_text(rows: Field) -> str:
    return f"{rows} row" if rows.number == 1 else f"{rows} rows"


def colsb_text(colsb: Field) -> str:
    return f"{colsb} byte per row" if colsb.number == 1 else f"{colsb} bytes per row"


def number_ranges(offsets: Sequence[int]) -> str:
    """`2-15, 22`."""
    runs = ([at for _, at in run] for _, run in groupby(enumerate(offsets), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
