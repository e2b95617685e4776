"""Shapes that no tile can have."""

from collections.abc import Iterator

from lanelens.amx.faults import Fault, Repair, traced
from lanelens.amx.flow.configuration import Configuration
from lanelens.amx.flow.trace import Step, Trace
from lanelens.amx.flow.values import Field, Shape
from lanelens.amx.intrinsics import GROUP, MAX_COLSB, MAX_ROWS, Kind
from lanelens.amx.wording import colsb_text, origin, other_origins, rows_text, tile_name
from lanelens.core.findings import Severity


def is_usable(shape: Shape) -> bool:
    """False for a shape that some other rule reports whatever it is combined with."""
    rows, colsb = shape.rows.number, shape.colsb.number
    return rows in (None, *range(1, MAX_ROWS + 1)) and colsb in (
        None,
        *range(GROUP, MAX_COLSB + 1, GROUP),
    )


@traced("amx/tile-shape-invalid", Severity.ERROR, is_conditional=True)
def tile_shape_invalid(trace: Trace) -> Iterator[Fault]:
    """A tile has a shape that the instruction cannot work on.

    A tile has 1 to 16 rows of 1 to 64 bytes. llc copies a managed tile's shape into the
    configuration unchecked, so a larger one raises #GP at `ldtilecfg`. Loads, stores, multiplies
    and row reads also raise #UD unless the bytes per row are a multiple of 4, and a load or store
    does so if the configuration's `start_row` is not one of the tile's rows.

    The limits are those of Intel's manual. The #UD conditions come from the source of the Bochs
    emulator.

    ```llvm
    define void @clear(ptr %out) "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 64, i16 16)
      call void @llvm.x86.tilestored64.internal(i16 64, i16 16, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    Rows come first, and then bytes per row:

    ```llvm
    define void @clear(ptr %out) "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    for step in trace.steps:
        shapes = [(tile_name(step, use), use.shape) for use in step.uses]
        if step.result:
            shapes.append((step.site.instruction.name or "the result", step.result.shape))
        for name, shape in shapes:
            is_derived = name == "B" and step.uses[2].defined.rows.value is None
            if step.call.is_managed:
                yield from _out_of_range(
                    step, name, shape._replace(rows=Field()) if is_derived else shape
                )
            yield from _ragged(step, name, shape.colsb)
        yield from _late_start(step)


def _out_of_range(step: Step, name: str, shape: Shape) -> Iterator[Fault]:
    for size, most, unit, text in (
        (shape.rows, MAX_ROWS, "rows", rows_text),
        (shape.colsb, MAX_COLSB, "bytes per row", colsb_text),
    ):
        if size.number is not None and not 1 <= size.number <= most:
            is_unused = shape.is_unused
            outcome = "the ldtilecfg that llc writes raises #GP"
            yield Fault(
                step.site,
                f"{name} has {text(size)}, but a tile has 1 to {most}; "
                + (f"{step.call.name} raises #UD" if is_unused else outcome),
                ("unused",) if is_unused else (unit, size.number),
                other_origins(step, size, f"{text(size)} are stated here"),
                [Repair(size, most, f"the {unit} of {name}")],
            )
            if is_unused:
                return


def _ragged(step: Step, name: str, colsb: Field) -> Iterator[Fault]:
    width = colsb.number
    if width and width < MAX_COLSB and width % GROUP and step.call.kind is not Kind.ZERO:
        below = width - width % GROUP
        yield Fault(
            step.site,
            f"{name} has {colsb_text(colsb)}, which is no multiple of 4; "
            f"{step.call.name} raises #UD",
            ("ragged", width),
            other_origins(step, colsb, f"the {colsb_text(colsb)} are set here"),
            [Repair(colsb, n, f"the bytes per row of {name}") for n in (below + GROUP, below) if n],
        )


def _late_start(step: Step) -> Iterator[Fault]:
    loaded = step.unit.configuration
    moves_rows = step.call.kind in (Kind.LOAD, Kind.STORE) and not step.call.is_managed
    if moves_rows and step.unit.is_fresh and isinstance(loaded, Configuration):
        start, rows = loaded.start_row, step.shape.rows
        if rows.number and (start.number or 0) >= rows.number:
            yield Fault(
                step.site,
                f"start_row is {start}, but {tile_name(step, step.uses[0])} has only "
                f"{rows_text(rows)}; {step.call.name} raises #UD",
                start.written,
                origin(step.site, start, "start_row is set here"),
                [Repair(start, 0, "start_row")],
            )
