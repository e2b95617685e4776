"""Multiplies whose tiles do not go together."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from lanelens.amx.faults import Fault, Repair, traced
from lanelens.amx.flow.integers import differ
from lanelens.amx.flow.trace import Step, TileUse, Trace
from lanelens.amx.flow.values import Field
from lanelens.amx.intrinsics import GROUP, Kind
from lanelens.amx.rules.shapes import is_usable
from lanelens.amx.wording import colsb_text, origin, rows_text, tile_name
from lanelens.core.findings import Severity
from lanelens.ir.instructions import Instruction


class _Size(NamedTuple):
    """One place that fixes M, N or K."""

    field: Field
    owner: str
    """A tile's name, or empty for the multiply's own operand."""
    is_rows: bool = False
    factor: int = 1
    """What turns it into the dimension."""

    def text(self, letter: str) -> str:
        if not self.owner:
            return f"{letter} = {self.field}" + ("" if letter == "M" else " bytes")
        return f"{self.owner} has {(rows_text if self.is_rows else colsb_text)(self.field)}"

    def subject(self, letter: str) -> str:
        unit = "rows" if self.is_rows else "bytes per row"
        return f"the {unit} of {self.owner}" if self.owner else letter


@traced("amx/dot-shape-mismatch", Severity.ERROR, is_conditional=True)
def dot_shape_mismatch(trace: Trace) -> Iterator[Fault]:
    """The shapes of a multiply's three tiles do not fit together.

    In rows × bytes per row, `C += A·B` needs C to be M×N, A to be M×K and B to be (K/4)×N,
    whatever the element type: each row of B holds four bytes of every column. Anything else raises
    #UD. A managed tile has the shape of its definition, which is followed through casts and PHIs.
    Shapes that are computed at run time are reported only if no value makes them agree.

    The condition comes from the source of the Bochs emulator. It is assumed for fp8 and tf32.

    ```llvm
    define void @multiply(ptr %pa, ptr %pb, ptr %pc) "target-features"="+amx-int8" {
      %a = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 48, ptr %pa, i64 64)
      %b = call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 32, ptr %pb, i64 64)
      %c = call x86_amx @llvm.x86.tilezero.internal(i16 8, i16 32)
      %d = call x86_amx @llvm.x86.tdpbssd.internal(i16 8, i16 32, i16 48,
                                                   x86_amx %c, x86_amx %a, x86_amx %b)
      call void @llvm.x86.tilestored64.internal(i16 8, i16 32, ptr %pc, i64 64, x86_amx %d)
      ret void
    }
    ```

    With K = 48 bytes, B has 12 rows:

    ```llvm
    define void @multiply(ptr %pa, ptr %pb, ptr %pc) "target-features"="+amx-int8" {
      %a = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 48, ptr %pa, i64 64)
      %b = call x86_amx @llvm.x86.tileloadd64.internal(i16 12, i16 32, ptr %pb, i64 64)
      %c = call x86_amx @llvm.x86.tilezero.internal(i16 8, i16 32)
      %d = call x86_amx @llvm.x86.tdpbssd.internal(i16 8, i16 32, i16 48,
                                                   x86_amx %c, x86_amx %a, x86_amx %b)
      call void @llvm.x86.tilestored64.internal(i16 8, i16 32, ptr %pc, i64 64, x86_amx %d)
      ret void
    }
    ```
    """
    return filter(None, map(mismatch, trace.steps))


@traced("amx/dot-same-tile", Severity.ERROR)
def dot_same_tile(trace: Trace) -> Iterator[Fault]:
    """A multiply names one tile twice.

    C, A and B must be three different registers, or the multiply raises #UD. For managed tiles,
    llc gives one `x86_amx` value one register and makes no copy, even across a pair of casts. Load
    the data a second time instead.

    The condition comes from the source of the Bochs emulator, and llc's part from running llc 22.

    ```llvm
    define void @square() "target-features"="+amx-int8" {
      call void @llvm.x86.tdpbssd(i8 0, i8 1, i8 1)
      ret void
    }
    ```

    With the same data in `tmm2`:

    ```llvm
    define void @square(ptr %a) "target-features"="+amx-int8" {
      call void @llvm.x86.tileloadd64(i8 2, ptr %a, i64 64)
      call void @llvm.x86.tdpbssd(i8 0, i8 1, i8 2)
      ret void
    }
    ```
    """
    for step in trace.steps:
        if pair := repeated(step):
            first, second = pair
            roles, outcome = f"{first.role} and {second.role}", f"{step.call.name} raises #UD"
            if step.call.is_managed:
                what = f"one tile, so llc gives them one register and {outcome}"
            else:
                what = f"both tmm{first.register}, so {outcome}"
            yield Fault(
                step.site,
                f"{roles} are {what}; load the data into a second tile",
                (roles, first.register),
                [first.tile.definition.note("the tile is defined here")] if first.tile else [],
            )


def mismatch(step: Step) -> Fault | None:
    if step.call.kind is not Kind.DOT or repeated(step):
        return None
    if not all(is_usable(shape) for shape in (step.shape, *(use.shape for use in step.uses))):
        return None
    disputes = [
        (letter, *pair) for letter, sizes in _dimensions(step).items() if (pair := _dispute(sizes))
    ]
    if not disputes:
        return None
    # Only the tiles reach the processor: llc drops K, and takes M and N for the result.
    is_harmless = all(
        letter == "K" and not first.owner for letter, first, _ in disputes
    ) and not any(use.tile is None or use.tile.vector for use in step.uses[1:])
    outcome = (
        "llc goes by the tiles and ignores K" if is_harmless else f"{step.call.name} raises #UD"
    )
    sizes = [(letter, size) for letter, *pair in disputes for size in pair]
    return Fault(
        step.site,
        f"{', and '.join(_sentence(*each) for each in disputes)}, so {outcome}",
        tuple((letter, size.field.number) for letter, size in sizes),
        [
            note
            for letter, size in sizes
            if size.owner
            for note in origin(step.site, size.field, size.text(letter))
        ],
        [repair for each in disputes for repair in _repairs(*each)],
        Severity.WARNING if is_harmless else None,
    )


def repeated(step: Step) -> tuple[TileUse, TileUse] | None:
    for first, second in combinations(step.uses, 2):
        if step.call.is_managed:
            ours, theirs = (
                u.tile.definition if u.tile else u.operand.value for u in (first, second)
            )
            is_same = ours == theirs and isinstance(first.operand.value, Instruction)
        else:
            is_same = first.register is not None and first.register == second.register
        if is_same:
            return first, second
    return None


def _dimensions(step: Step) -> dict[str, list[_Size]]:
    (c, a, b), (c_name, a_name, b_name) = step.uses, (tile_name(step, use) for use in step.uses)
    return {
        "M": [
            _Size(c.defined.rows, c_name, True),
            _Size(a.defined.rows, a_name, True),
            _Size(c.stated.rows, ""),
        ],
        "N": [
            _Size(c.defined.colsb, c_name),
            _Size(b.defined.colsb, b_name),
            _Size(c.stated.colsb, ""),
        ],
        "K": [
            _Size(b.defined.rows, b_name, True, GROUP),
            _Size(a.defined.colsb, a_name),
            _Size(a.stated.colsb, ""),
        ],
    }


def _dispute(sizes: list[_Size]) -> tuple[_Size, _Size] | None:
    """Two that disagree. Two tiles come before a tile and the multiply's own operand."""
    for first, second in combinations(sizes, 2):
        if differ(second.field.value, first.field.value, first.factor):
            return (first, second) if second.owner else (second, first)
    return None


def _sentence(letter: str, first: _Size, second: _Size) -> str:
    if first.factor == second.factor:
        return f"{first.text(letter)} but {second.text(letter)}"
    rows, inner = (first, second) if first.factor == GROUP else (second, first)
    needed = f"{inner.field}/4" if inner.field.number is None else inner.field.number // GROUP
    return f"{rows.text(letter)}; K = {inner.field} bytes needs {needed}"


def _repairs(letter: str, first: _Size, second: _Size) -> Iterator[Repair]:
    for wrong, right in ((first, second), (second, first)):
        if right.field.number is not None:
            value = right.field.number * right.factor // wrong.factor
            yield Repair(wrong.field, value, wrong.subject(letter))
