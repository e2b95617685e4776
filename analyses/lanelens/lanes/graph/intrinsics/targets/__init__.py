"""The intrinsics of x86 and NEON, each a row of its target's table.

A row joins a shape (`shapes.py`, `sums.py`, `bits.py`, `memory.py`) to what one lane computes
(`integers.py`, `floats.py`). All of it comes down to plain IR operations, so that one row serves
the proof, the witness, the views and the scalar twin. A table is loaded when it is first needed.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from lanelens.ir.instructions import Call
from lanelens.ir.types import FloatType, IntType, StructType, Type, VectorType
from lanelens.lanes.graph.builder import Builder
from lanelens.lanes.graph.intrinsics.lane import expect
from lanelens.lanes.graph.intrinsics.site import expanded
from lanelens.lanes.graph.intrinsics.targets.row import Row
from lanelens.lanes.graph.nodes import Lanes

TABLES = {
    "x86": ("x86_sse", "x86_avx", "x86_avx512", "x86_avx512_floats", "x86_avx512_memory"),
    "aarch64": ("aarch64",),
    "arm": ("arm",),
}
_NEON_BITS = (64, 128)


@cache
def table(target: str) -> dict[str, Row]:
    modules = [import_module(f"{__name__}.tables.{each}") for each in TABLES.get(target, ())]
    return {name: row for module in modules for name, row in module.ROWS.items()}


def row_of(name: str) -> Row | None:
    """`name` lacks `@` and type suffixes."""
    target = name.partition(".")[2].partition(".")[0]
    return table(target).get(name) if target in TABLES else None


def is_upgraded(name: str) -> bool:
    """Whether its row also reads the types that it had before LLVM 22."""
    return name.startswith("llvm.x86.") and ".vpdp" in name


def _size(of: Type) -> int:
    lane = of.scalar
    return lane.bits * (of.fixed_lanes or 1) if isinstance(lane, IntType | FloatType) else 0


def expand(b: Builder, call: Call, name: str) -> Lanes:
    row = row_of(name)
    assert row is not None
    expect(not b.layout.big_endian)
    if is_upgraded(name):
        expect([_size(each.type) for each in call.operands] == [_size(call.type)] * 3)
    if not name.startswith("llvm.x86."):
        for of in (call.type, *(each.type for each in call.operands)):
            bits = b.layout.size_in_bits(of) if isinstance(of, VectorType) else _NEON_BITS[0]
            expect(bits in _NEON_BITS and _size(of.scalar) in (0, 8, 16, 32, 64))
    return expanded(b, call, row.expansion)


def expand_retired(b: Builder, call: Call) -> Lanes:
    """LLVM's upgrade drops what the call says of itself, so it must say nothing."""
    row = import_module(f"{__name__}.tables.x86_retired").ROWS.get((call.callee_name or "")[1:])
    expect(row and str(call.function_type) == row.type and not b.layout.big_endian)
    expect(call.flags <= {"tail"} and not call.result_attributes.entries)
    expect(call.metadata.keys() <= {"!dbg"})
    expect(not any(each.attributes.entries for each in call.operands))
    return expanded(b, call, row.expansion)


def _spelt(of: Type) -> tuple[str, int, str]:
    lane = of.scalar
    kind = "*" if isinstance(lane, IntType) else "bf" if str(lane) == "bfloat" else "f"
    return "q" * (_size(of) == _NEON_BITS[1]), _size(lane), f"{kind}{_size(lane)}"


def c_name(name: str, result: Type, operands: Sequence[Type]) -> str:
    """Such as `_mm256_packus_epi16` or `vqmovun_s16`. A `*` stands for `s` or `u`."""
    row = row_of(name)
    if row is None or "{" not in row.c_name:
        return row.c_name if row else ""
    types = [result.elements[0] if isinstance(result, StructType) else result, *operands]
    vectors = [each for each in types if isinstance(each, VectorType)]
    if not vectors:
        return ""
    fields = (*_spelt(types[0]), *_spelt(vectors[-1]))
    return row.c_name.format(**dict(zip("qntQNT", fields, strict=True)))
