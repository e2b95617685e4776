"""Managed tiles whose shape two places state differently."""

from collections.abc import Iterator
from itertools import combinations

from lanelens.amx.faults import Fault, Repair, traced
from lanelens.amx.flow.integers import differ
from lanelens.amx.flow.trace import Step, Trace
from lanelens.amx.flow.values import Shape, Site
from lanelens.amx.intrinsics import Kind
from lanelens.amx.rules.multiplies import mismatch
from lanelens.amx.rules.shapes import is_usable
from lanelens.amx.wording import UNITS, origin, tile_name
from lanelens.core.findings import Severity
from lanelens.ir.instructions import Instruction, Phi
from lanelens.ir.types import X86_AMX


@traced("amx/tile-shape-conflict", Severity.WARNING)
def tile_shape_conflict(trace: Trace) -> Iterator[Fault]:
    """A store, row read or PHI disagrees with the shape that its managed tile was defined with.

    A register has one shape, and llc takes it from the tile's definition. It ignores the shape
    operands of a store, so the store writes more or fewer bytes than it says. Tiles that meet in a
    PHI share a register, so one of them silently gets the other's shape. A tile that went through
    memory may be read back under any shape, and is not reported.

    This comes from running llc 22.

    ```llvm
    define void @copy(ptr %in, ptr %out) "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 64, ptr %in, i64 64)
      call void @llvm.x86.tilestored64.internal(i16 4, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```

    To store four rows, define the tile with four:

    ```llvm
    define void @copy(ptr %in, ptr %out) "target-features"="+amx-tile" {
      %t = call x86_amx @llvm.x86.tileloadd64.internal(i16 4, i16 64, ptr %in, i64 64)
      call void @llvm.x86.tilestored64.internal(i16 4, i16 64, ptr %out, i64 64, x86_amx %t)
      ret void
    }
    ```
    """
    yield from _merges(trace)
    disputed: set[Site] = set()  # What a mismatched multiply accumulates is not reported again.
    for step in trace.steps:
        if not step.call.is_managed or not step.uses:
            continue
        if mismatch(step) or step.uses[0].writers & disputed:
            disputed.add(step.site)
        elif step.call.kind is not Kind.DOT:
            yield from _reader(step)


def _disputed(first: Shape, second: Shape) -> list[int]:
    return [axis for axis in range(2) if differ(first[axis].value, second[axis].value)]


def _cause(first: Shape, second: Shape, axes: list[int]) -> object:
    return tuple((axis, frozenset({first[axis].number, second[axis].number})) for axis in axes)


def _reader(step: Step) -> Iterator[Fault]:
    [use] = step.uses
    axes, name = _disputed(use.defined, use.stated), tile_name(step, use)
    if axes and is_usable(use.defined):
        verb = "stores" if step.call.kind is Kind.STORE else "reads from"
        axis = axes[0]
        defined, stated = use.defined[axis], use.stated[axis]
        yield Fault(
            step.site,
            f"this {verb} {name} as {use.stated}, but it was defined as {use.shape}; llc goes by "
            "the definition, so the wrong data is moved",
            _cause(use.defined, use.stated, axes),
            origin(step.site, defined, f"{name} gets its {defined} {UNITS[axis]} here"),
            [
                Repair(wrong, right.number, f"the {UNITS[axis]} of {whose}")
                for wrong, right, whose in (
                    (stated, defined, "this use"),
                    (defined, stated, "the definition"),
                )
                if right.number is not None
            ],
        )


def _merges(trace: Trace) -> Iterator[Fault]:
    merged = {phi: arrivals for phi, arrivals in trace.incoming.items() if any(arrivals.values())}
    if not merged:
        return
    # A PHI of vectors becomes one of tiles only if it flows back into a tile instruction.
    pending: list[Instruction] = [
        use.tile.definition.instruction for step in trace.steps for use in step.uses if use.tile
    ]
    used: set[Instruction] = set()
    while pending:
        if (phi := pending.pop()) in merged and phi not in used and isinstance(phi, Phi):
            used.add(phi)
            pending += [tile.definition.instruction for tile in merged[phi].values() if tile]
    for phi, arrivals in merged.items():
        if phi.type != X86_AMX and (phi not in used or not all(arrivals.values())):
            continue
        by_shape = {
            (tile.shape.rows.value, tile.shape.colsb.value): (block, tile)
            for block, tile in arrivals.items()
            if tile and is_usable(tile.shape)
        }
        for (left, first), (right, second) in combinations(by_shape.values(), 2):
            if axes := _disputed(first.shape, second.shape):
                yield Fault(
                    Site(first.definition.frame, phi),
                    f"{phi.name} is {first.shape} from {left.name} but {second.shape} from "
                    f"{right.name}; llc gives both one register of one shape, so one path gets "
                    "wrong data",
                    _cause(first.shape, second.shape, axes),
                    [
                        each.definition.note(f"this tile is {each.shape}")
                        for each in (first, second)
                    ],
                )
                break
