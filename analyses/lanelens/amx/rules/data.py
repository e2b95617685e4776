"""Tile data that is wiped, or moved past the end of an object."""

from collections.abc import Iterator

from lanelens.amx.faults import Fault, traced
from lanelens.amx.flow.configuration import Configuration
from lanelens.amx.flow.trace import Step, Trace
from lanelens.amx.flow.unit import Released
from lanelens.amx.flow.values import Pointer, Shape, Site
from lanelens.amx.intrinsics import MAX_COLSB, REGISTERS, Kind
from lanelens.amx.rules.multiplies import mismatch
from lanelens.amx.rules.shapes import is_usable
from lanelens.amx.wording import origin, other_origins, rows_text, tile_name
from lanelens.core.findings import Severity
from lanelens.core.layouts import layout_of


@traced("amx/tile-data-lost", Severity.WARNING, is_conditional=True)
def tile_data_lost(trace: Trace) -> Iterator[Fault]:
    """A tile is filled, wiped by a new configuration, and then read.

    `ldtilecfg` and `tilerelease` zero every tile, even if the configuration stays the same. This
    usually bites when a kernel reconfigures for a tail while an accumulator is still in its
    register. Store the tile first, and load it again afterwards. A tile that was already read is
    not reported, since accumulating into freshly zeroed tiles is legal.

    That both instructions zero the tiles is in Intel's manual.

    ```llvm
    define void @tail(ptr %config, ptr %out) "target-features"="+amx-int8" {
      call void @llvm.x86.tdpbssd(i8 0, i8 1, i8 2)
      call void @llvm.x86.ldtilecfg(ptr %config)
      call void @llvm.x86.tilestored64(i8 0, ptr %out, i64 64)
      ret void
    }
    ```

    Stored first:

    ```llvm
    define void @tail(ptr %config, ptr %out) "target-features"="+amx-int8" {
      call void @llvm.x86.tdpbssd(i8 0, i8 1, i8 2)
      call void @llvm.x86.tilestored64(i8 0, ptr %out, i64 64)
      call void @llvm.x86.ldtilecfg(ptr %config)
      ret void
    }
    ```
    """
    for step in trace.steps:
        if step.call.kind in (Kind.ZERO, Kind.LOAD) or isinstance(
            step.unit.configuration, Released
        ):
            continue
        for use in step.uses:
            if use.register is None or use.register >= REGISTERS or use.defined.rows.number == 0:
                continue
            _, writer, wiper = step.unit.registers[use.register]
            if writer and wiper:
                yield Fault(
                    step.site,
                    f"{tile_name(step, use)} holds zeros here: reconfiguring wiped its data before "
                    "anything read it; store it before reconfiguring, and load it again after",
                    wiper,
                    [
                        wiper.note("this zeroes every tile"),
                        writer.note("the lost data is written here"),
                    ],
                )


@traced("amx/tile-out-of-bounds", Severity.ERROR, is_conditional=True)
def tile_out_of_bounds(trace: Trace) -> Iterator[Fault]:
    """A tile is loaded or stored past the end of an object, or cast to or from too small a vector.

    A load or store moves every configured row, and row r lies at base + r × stride. The usual
    cause is a full-size configuration that is still loaded for a tail. Any stride is legal, zero
    and negative ones too. llc lowers a cast through a stack slot of the vector's size, and never
    checks that the tile fits.

    Only stack objects and globals that the module defines have a known size. The addressing is
    that of Intel's manual.

    ```llvm
    @tail = global [4 x [64 x i8]] zeroinitializer

    define void @clear() "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr @tail, i64 64, x86_amx %t)
      ret void
    }
    ```

    Four rows fit:

    ```llvm
    @tail = global [4 x [64 x i8]] zeroinitializer

    define void @clear() "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 4, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 4, i16 64, ptr @tail, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    disputed = {site for s in trace.steps if mismatch(s) for site in _involved(s)}
    for step in trace.steps:
        # How far a loop goes into a buffer is up to the callers, so a path shows only its start.
        if step.pointer and step.call.touches_data and not (trace.path and step.pointer.offset):
            is_disputed = step.site in disputed or any(use.writers & disputed for use in step.uses)
            if not is_disputed:  # Else the shape itself is in doubt, and is reported as such.
                yield from _access(step, step.pointer)
        for use in step.uses:
            if use.tile and (cast := use.tile.vector):
                yield from _cast(cast, use.shape, is_unpacking=False)
    for cast, tile in trace.unpackings.items():
        yield from _cast(cast, tile.shape, is_unpacking=True)


def _involved(step: Step) -> set[Site]:
    return {step.site}.union(*(use.writers for use in step.uses))


def _access(step: Step, pointer: Pointer) -> Iterator[Fault]:
    shape, region = step.shape, pointer.region
    rows, colsb, stride = shape.rows.number, shape.colsb.number, step.stride
    if region.size is None or rows is None or colsb is None or not is_usable(shape):
        return
    loaded = step.unit.configuration
    if isinstance(loaded, Configuration) and loaded.start_row.number != 0:
        return
    last_row = (rows - 1) * (stride or 0)
    low, high = min(0, last_row), max(0, last_row) + colsb
    if pointer.offset is None:
        is_outside, extent = high - low > region.size, f"{high - low} bytes"
    else:
        low, high = low + pointer.offset, high + pointer.offset
        is_outside, extent = low < 0 or high > region.size, f"bytes {low} to {high - 1}"
    if is_outside:
        is_store = step.call.kind is Kind.STORE
        layout = f"{shape}" + ("" if stride is None else f" at stride {stride}")
        yield Fault(
            step.site,
            f"{layout} spans {extent} of {region.name}, which has {region.size}; the "
            + ("store overwrites other data" if is_store else "load reads other data")
            + " or faults",
            region,
            [
                *region.notes(f"{region.name} has {region.size} bytes"),
                *other_origins(step, shape.rows, f"the {rows_text(shape.rows)} are set here"),
            ],
        )


def _cast(cast: Site, shape: Shape, *, is_unpacking: bool) -> Iterator[Fault]:
    instruction = cast.instruction
    vector = instruction.type if is_unpacking else instruction.operands[0].type
    size = layout_of(cast.frame.fn.scope).store_size(vector)
    rows, colsb = shape.rows.number, shape.colsb.number
    if size is None or rows is None or colsb is None or not is_usable(shape):
        return
    # llc packs the rows for the cast intrinsics, and spaces them 64 bytes apart for a bitcast.
    needed = (rows - 1) * (MAX_COLSB if instruction.opcode == "bitcast" else colsb) + colsb
    if needed > size:
        yield Fault(
            cast,
            f"a {shape} tile takes {needed} bytes, but {vector} has {size}; the cast "
            + ("writes past the vector" if is_unpacking else "reads past the vector"),
            (vector, needed),
            origin(cast, shape.rows, f"the {rows_text(shape.rows)} are set here"),
        )
