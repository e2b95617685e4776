"""Multiplies whose tiles do not go together."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from lanelens.amx.faults import Fault, Repair, colsb_text, origin, rows_text, tile_name, traced
from lanelens.amx.flow.integers import differ
from lanelens.amx.flow.trace import Step, TileUse, Trace
from lanelens.amx.flow.values import Field
from lanelens.amx.intrinsics import GROUP, Kind
from lanelens.amx.rules.shapes import is_usable
from lanelens.core.findings import Severity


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


@traced("amx/dot-shape-mismatch", Severity.ERROR)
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
    causes: dict[object, object] = {}
    for step in trace.steps:
        if fault := mismatch(step):
            # Multiplies that share a disputed size have one cause.
            sizes = fault.cause if isinstance(fault.cause, tuple) else ()
            cause = next((causes[each] for each in sizes if each in causes), sizes)
            causes |= dict.fromkeys(sizes, cause)
            yield replace(fault, cause=cause)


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
    is_harmless = all(letter == "K" and not first.owner for letter, first, _ in disputes)
    has_unknown_tile = any(use.defined.is_unknown for use in step.uses[1:])
    is_harmless = is_harmless and not has_unknown_tile
    outcome = (
        "llc goes by the tiles and ignores K" if is_harmless else f"{step.call.name} raises #UD"
    )
    sizes = [(letter, size) for letter, *pair in disputes for size in pair]
    return Fault(
        step.site,
        f"{', and '.join(_sentence(*each) for each in disputes)}, so {outcome}",
        tuple((size.field.written, size.field.value, size.is_rows) for _, size in sizes),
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
            is_same = first.operand.value is second.operand.value or (
                first.tile and second.tile and first.tile.definition == second.tile.definition
            )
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
