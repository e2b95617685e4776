"""Configurations that cannot be loaded, and tiles that the loaded one does not provide."""

from collections.abc import Iterator, Sequence

from lanelens.amx.faults import Fault, Repair, traced
from lanelens.amx.flow.configuration import COLSB_AT, RESERVED, SIZE, Configuration, tile_at
from lanelens.amx.flow.effects import is_cut_short, room
from lanelens.amx.flow.trace import Step, TileUse, Trace
from lanelens.amx.flow.unit import Released
from lanelens.amx.flow.values import in_order
from lanelens.amx.intrinsics import REGISTERS, Kind, tile_call
from lanelens.amx.wording import number_ranges, origin
from lanelens.core.findings import Note, Severity

_MOST_LISTED = 3


@traced("amx/config-invalid", Severity.ERROR, is_conditional=True)
def config_invalid(trace: Trace) -> Iterator[Fault]:
    """`ldtilecfg` is given bytes that make it raise #GP, or fewer than 64.

    | Byte | Holds | Under palette 1 |
    |---|---|---|
    | 0 | the palette | |
    | 1 | `start_row` | |
    | 16 + 2i | the bytes per row of tile i, as an `i16` | at most 64 |
    | 48 + i | the rows of tile i | at most 16, and 0 exactly if the bytes per row are |
    | 2-15, 32-47, 56-63 | nothing | 0 |

    Palette 0 ignores the other bytes. Palette 2 belongs to the ACE extension and is not checked.
    The conditions are those of Intel's manual.

    ```llvm
    define void @configure() "target-features"="+amx-tile" {
      %config = alloca [64 x i8]
      store [64 x i8] zeroinitializer, ptr %config
      store i8 1, ptr %config
      %colsb = getelementptr i8, ptr %config, i64 16
      store i16 64, ptr %colsb
      %rows = getelementptr i8, ptr %config, i64 48
      store i8 32, ptr %rows
      call void @llvm.x86.ldtilecfg(ptr %config)
      ret void
    }
    ```

    Sixteen rows are the most:

    ```llvm
    define void @configure() "target-features"="+amx-tile" {
      %config = alloca [64 x i8]
      store [64 x i8] zeroinitializer, ptr %config
      store i8 1, ptr %config
      %colsb = getelementptr i8, ptr %config, i64 16
      store i16 64, ptr %colsb
      %rows = getelementptr i8, ptr %config, i64 48
      store i8 16, ptr %rows
      call void @llvm.x86.ldtilecfg(ptr %config)
      ret void
    }
    ```
    """
    for step in trace.steps:
        if step.loaded is None or step.pointer is None:
            continue
        region, defects = step.pointer.region, step.loaded.defects
        if is_cut_short(step.pointer):
            left = max(0, room(step.pointer) or 0)
            has = f"only {left}" + (" from this address on" if step.pointer.offset else "")
            yield Fault(
                step.site,
                f"ldtilecfg reads {SIZE} bytes, but {region.name} has {has}; whatever lies behind "
                "it becomes tile shapes or raises #GP",
                region,
                region.notes(f"{region.name} has {region.size} bytes"),
            )
        elif defects:
            texts = [each.text for each in defects]
            if len(texts) > _MOST_LISTED:
                texts[_MOST_LISTED - 1 :] = [f"and {len(texts) - _MOST_LISTED + 1} more such"]
            yield Fault(
                step.site,
                f"ldtilecfg raises #GP: {'; '.join(texts)}",
                tuple(each.text for each in defects),
                [note for each in defects for note in origin(step.site, each.field, each.text)],
                [Repair(each.field, each.repair, each.subject) for each in defects],
            )


@traced("amx/config-uninitialized", Severity.WARNING, is_conditional=True)
def config_uninitialized(trace: Trace) -> Iterator[Fault]:
    """`ldtilecfg` reads stack bytes that nothing has written.

    It checks all 64 bytes, reserved ones and those of unused tiles too, so leftovers on the stack
    raise #GP on some runs and not on others. Zero the block before filling it. This holds for the
    block of `ldtilecfg.internal` as well.

    Which bytes are checked is in Intel's manual.

    ```llvm
    define void @configure() "target-features"="+amx-tile" {
      %config = alloca [64 x i8]
      store i8 1, ptr %config
      call void @llvm.x86.ldtilecfg(ptr %config)
      ret void
    }
    ```

    Zeroed first:

    ```llvm
    define void @configure() "target-features"="+amx-tile" {
      %config = alloca [64 x i8]
      store [64 x i8] zeroinitializer, ptr %config
      store i8 1, ptr %config
      call void @llvm.x86.ldtilecfg(ptr %config)
      ret void
    }
    ```
    """
    for step in trace.steps:
        loaded, pointer = step.loaded, step.pointer
        if (
            loaded
            and pointer
            and loaded.unwritten
            and not (loaded.defects or is_cut_short(pointer))
        ):
            offsets, name = loaded.unwritten, pointer.region.name
            verb = "byte {} of {} is" if len(offsets) == 1 else "bytes {} of {} are"
            yield Fault(
                step.site,
                f"{verb.format(number_ranges(offsets), name)} never written "
                f"({_meanings(offsets)}); leftovers there make ldtilecfg raise #GP, so zero all "
                f"{SIZE} bytes first",
                pointer.region,
                pointer.region.notes(f"{name} is allocated here"),
            )


def _meanings(offsets: Sequence[int]) -> str:
    tiles = {tile_at(at) for at in offsets if at >= COLSB_AT and at not in RESERVED}
    parts = [name for at, name in enumerate(("the palette", "start_row")) if at in offsets]
    parts += ["reserved bytes"] if set(offsets) & set(RESERVED) else []
    return ", ".join(parts + ([f"the shape of tmm{number_ranges(sorted(tiles))}"] if tiles else []))


@traced("amx/tile-unconfigured", Severity.ERROR, is_conditional=True)
def tile_unconfigured(trace: Trace) -> Iterator[Fault]:
    """A numbered tile is used that the configuration does not provide.

    The instruction raises #UD if the tile is 0×0, or if nothing is configured: after
    `tilerelease`, after `ldtilecfg` with palette 0, or after a call of a function with managed
    tiles, which llc ends with `tilerelease`. There is no tile above `tmm7`.

    It is a warning where it rests on one path, or on an assumption that it states, as in `main`
    before any `ldtilecfg`. The #UD conditions come from the source of the Bochs emulator.

    ```llvm
    define void @finish(ptr %out) "target-features"="+amx-tile" {
      call void @llvm.x86.tilerelease()
      call void @llvm.x86.tilestored64(i8 0, ptr %out, i64 64)
      ret void
    }
    ```

    Release last:

    ```llvm
    define void @finish(ptr %out) "target-features"="+amx-tile" {
      call void @llvm.x86.tilestored64(i8 0, ptr %out, i64 64)
      call void @llvm.x86.tilerelease()
      ret void
    }
    ```
    """
    for step in trace.steps:
        loaded = step.unit.configuration
        for use in step.uses:
            if use.register is None:
                continue
            if use.register >= REGISTERS:
                yield Fault(
                    step.site,
                    f"there is no tmm{use.register}, only tmm0 to tmm7; llc accepts it and "
                    "encodes another register, which gives wrong data or #UD",
                    use.register,
                )
            elif isinstance(loaded, Released):
                yield _after_release(step, use, loaded)
            elif loaded and use.defined.is_unused:
                yield _unused(step, use, loaded)


def _after_release(step: Step, use: TileUse, released: Released) -> Fault:
    call, notes = tile_call(released.by.instruction), list[Note]()
    repairs, advice = [], "load a configuration first"
    if released.is_initial:
        why, here = "no ldtilecfg has run", "the program starts with no configuration"
    elif released.configuration:
        palette = released.configuration.palette
        why, here = "the configuration has palette 0", "palette 0 unconfigures every tile"
        notes, advice = origin(step.site, palette, "the palette is 0"), "set byte 0 to 1"
        repairs = [Repair(palette, 1, "the palette")]
    elif call and call.kind is Kind.RELEASE:
        frame = released.by.frame
        is_elsewhere = frame is not step.site.frame and frame.caller
        why = (
            f"{frame.fn.function.name} has run tilerelease"
            if is_elsewhere
            else "tilerelease has run"
        )
        here = "the tiles are released here"
    else:
        why = "a callee with managed tiles has ended with tilerelease"
        here = "llc ends this callee with tilerelease"
    calls = [site.note("called here") for site in released.by.chain()[:-1]]
    return Fault(
        step.site,
        f"tmm{use.register} is unconfigured, since {why}, so {step.call.name} raises #UD; {advice}",
        released.by,
        [released.by.note(here), *calls, *notes],
        repairs,
    )


def _unused(step: Step, use: TileUse, loaded: Configuration) -> Fault:
    given = [n for n, shape in enumerate(loaded.shapes) if shape.rows.number != 0]
    others = f"only tmm{number_ranges(given)}" if given else "no tile at all"
    return Fault(
        step.site,
        f"tmm{use.register} is 0×0 in the loaded configuration, which sets up {others}, so "
        f"{step.call.name} raises #UD",
        tuple(given),
        [
            *(site.note("the configuration is loaded here") for site in in_order(loaded.loaded_by)),
            *origin(step.site, use.defined.rows, f"this leaves tmm{use.register} with 0 rows"),
        ],
    )
