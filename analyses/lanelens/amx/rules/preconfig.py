"""The pre-config form, in which each key intrinsic has an `ldtilecfg.internal` of its own."""

from collections.abc import Iterator, Sequence

from lanelens.amx.faults import Fault, Repair, traced
from lanelens.amx.flow.configuration import COLSB_AT, ROWS_AT, Configuration
from lanelens.amx.flow.integers import differ
from lanelens.amx.flow.trace import Step, TileUse, Trace
from lanelens.amx.flow.unit import Released
from lanelens.amx.flow.values import Shape, Site
from lanelens.amx.intrinsics import Kind, Usage
from lanelens.amx.rules.multiplies import mismatch, repeated
from lanelens.amx.rules.shapes import is_usable
from lanelens.amx.wording import UNITS, colsb_text, origin, rows_text, tile_name
from lanelens.core.findings import Severity


def _preconfigured(trace: Trace) -> list[Step]:
    return [
        step
        for step in trace.steps
        if step.call.is_managed
        and step.call.touches_data
        and step.site.frame.fn.derive(Usage).is_preconfigured
    ]


def _has_crossed(step: Step, use: TileUse) -> bool:
    return bool(use.tile and step.unit.reset and step.unit.reset.time > use.tile.born)


@traced("amx/preconfig-mismatch", Severity.ERROR)
def preconfig_mismatch(trace: Trace) -> Iterator[Fault]:
    """A slot written for `ldtilecfg.internal` disagrees with the tile that it stands for.

    In the pre-config form, each key intrinsic has a configuration of its own. Slot i has its rows
    at byte 48 + i and its bytes per row at 16 + 2i. The slots follow the key intrinsic's operands,
    not the order of the loads: C, A, B and the result for a multiply, and one slot otherwise. The
    result's slot may be left empty, since it shares C's register. A wrong slot gives a register
    the wrong shape, which raises #UD or moves the wrong bytes.

    The order is that of LLVM 14's `pre-amx-config` pass. Only functions that call
    `ldtilecfg.internal` are checked.

    ```llvm
    define void @clear(ptr %out) "target-features"="+amx-tile" {
      %config = alloca <16 x i32>
      store <16 x i32> zeroinitializer, ptr %config
      store i8 1, ptr %config
      %rows = getelementptr i8, ptr %config, i64 48
      store volatile i8 16, ptr %rows
      %colsb = getelementptr i8, ptr %config, i64 16
      store volatile i16 64, ptr %colsb
      call void @llvm.x86.ldtilecfg.internal(ptr %config)
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 8, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 8, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    Slot 0 must say 8 rows:

    ```llvm
    define void @clear(ptr %out) "target-features"="+amx-tile" {
      %config = alloca <16 x i32>
      store <16 x i32> zeroinitializer, ptr %config
      store i8 1, ptr %config
      %rows = getelementptr i8, ptr %config, i64 48
      store volatile i8 8, ptr %rows
      %colsb = getelementptr i8, ptr %config, i64 16
      store volatile i16 64, ptr %colsb
      call void @llvm.x86.ldtilecfg.internal(ptr %config)
      %t = call x86_amx @llvm.x86.tilezero.internal(i16 8, i16 64)
      call void @llvm.x86.tilestored64.internal(i16 8, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    steps = _preconfigured(trace)
    multiplied: set[Site] = set()
    for step in steps:
        if step.call.kind is Kind.DOT:
            multiplied.update(*(use.writers for use in step.uses))
    keys: dict[frozenset[Site], list[Step]] = {}
    loads = {step.site for step in steps if step.call.kind is Kind.LOAD} - multiplied
    for step in steps:
        loaded, kind = step.unit.configuration, step.call.kind
        if kind is Kind.STORE:
            is_key = step.uses[0].writers <= loads
        else:
            is_key = kind is not Kind.LOAD and (kind is Kind.DOT or step.site not in multiplied)
        if is_key and isinstance(loaded, Released):
            yield _unconfigured(step, loaded)
        elif is_key and isinstance(loaded, Configuration) and loaded.is_decoded:
            keys.setdefault(loaded.loaded_by, []).append(step)
            if not (mismatch(step) or repeated(step)):
                yield from _slots(step, loaded, is_first=len(keys[loaded.loaded_by]) == 1)


def _unconfigured(step: Step, released: Released) -> Fault:
    palette = released.configuration and released.configuration.palette
    why = "its configuration has palette 0" if palette else "the tiles have been released"
    return Fault(
        step.site,
        f"no slot is configured for {step.call.name}, since {why}, so it raises #UD"
        + ("; store 1 to byte 0" if palette else ""),
        released.by,
        [released.by.note("this unconfigures every tile")],
        [Repair(palette, 1, "the palette")] if palette else [],
    )


def _disagree(slot: Shape, tile: Shape) -> list[int]:
    return [axis for axis in range(2) if differ(slot[axis].value, tile[axis].value)]


def _slots(step: Step, loaded: Configuration, *, is_first: bool) -> Iterator[Fault]:
    tiles = [(tile_name(step, use), use.shape, use) for use in step.uses]
    expected: Sequence[tuple[str, Shape, TileUse | None]] = tiles
    if step.result and (not tiles or loaded.shapes[len(tiles)].rows.number != 0):
        expected = [*tiles, ("the result", step.result.shape, None)]
    texts, notes, repairs = [], [], []
    for index, (name, shape, use) in enumerate(expected):
        slot = loaded.shapes[index]
        if not is_usable(shape) or (use and _has_crossed(step, use)):
            continue
        # The form gives no slot order for a second key intrinsic, so any slot will do.
        if not is_first and not all(_disagree(each, shape) for each in loaded.shapes):
            continue
        for axis in _disagree(slot, shape):
            text = (rows_text, colsb_text)[axis]
            offset = (ROWS_AT + index, COLSB_AT + 2 * index)[axis]
            texts.append(f"slot {index} has {text(slot[axis])} but {name} has {shape[axis]}")
            notes += origin(step.site, slot[axis], f"byte {offset} is written here")
            if (number := shape[axis].number) is not None:
                unit = UNITS[axis]
                repairs.append(Repair(slot[axis], number, f"the {unit} of slot {index}"))
    if texts:
        outcome = "raises #UD or computes" if step.call.kind is Kind.DOT else "works on"
        message = f"{', and '.join(texts)}, so {step.call.name} {outcome} the wrong data"
        yield Fault(step.site, message, loaded.loaded_by, notes, repairs)


@traced("amx/tile-live-across-config", Severity.WARNING)
def tile_live_across_config(trace: Trace) -> Iterator[Fault]:
    """An `x86_amx` value is used after a later `ldtilecfg.internal`.

    Loading a configuration zeroes every tile. The pre-config form therefore keeps tile data
    volatile: each tile is stored straight after its definition, and loaded again straight before
    each use, under that use's configuration.

    That `ldtilecfg` zeroes the tiles is in Intel's manual. Only functions that call
    `ldtilecfg.internal` are checked.

    ```llvm
    define void @copy(ptr %first, ptr %second, ptr %in, ptr %out) "target-features"="+amx-tile" {
      call void @llvm.x86.ldtilecfg.internal(ptr %first)
      %t = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 64, ptr %in, i64 64)
      call void @llvm.x86.ldtilecfg.internal(ptr %second)
      call void @llvm.x86.tilestored64.internal(i16 8, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    Loaded under the configuration of its use:

    ```llvm
    define void @copy(ptr %first, ptr %second, ptr %in, ptr %out) "target-features"="+amx-tile" {
      call void @llvm.x86.ldtilecfg.internal(ptr %first)
      call void @llvm.x86.ldtilecfg.internal(ptr %second)
      %t = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 64, ptr %in, i64 64)
      call void @llvm.x86.tilestored64.internal(i16 8, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    for step in _preconfigured(trace):
        for use in step.uses:
            if use.tile and step.unit.reset and _has_crossed(step, use):
                name = step.site.frame.fn.function.source(use.operand.span)
                yield Fault(
                    step.site,
                    f"{name} holds zeros here: an ldtilecfg.internal has run since it was defined; "
                    "store it before that, and load it again after",
                    use.tile.definition,
                    [
                        use.tile.definition.note(f"{name} is defined here"),
                        step.unit.reset.site.note("this zeroes every tile"),
                    ],
                )
