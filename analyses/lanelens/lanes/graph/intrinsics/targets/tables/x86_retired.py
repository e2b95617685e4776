"""Names that LLVM turns into plain IR as it reads a file. Its regression tests still have them."""

from typing import NamedTuple

from lanelens.ir.types import HALF, I1, Type
from lanelens.lanes.graph.intrinsics.lane import Lane, Vector, computed, constant, regrouped
from lanelens.lanes.graph.intrinsics.site import Expansion, Site
from lanelens.lanes.graph.intrinsics.targets.integers import SIGNED, UNSIGNED
from lanelens.lanes.graph.intrinsics.targets.shapes import converted, each, lowest
from lanelens.semantics.float_intrinsics import Fma, Sqrt
from lanelens.semantics.floats import FAdd, FDiv, FMul, FPExt, FSub


class Retired(NamedTuple):
    type: str
    """LLVM's table no longer has it."""
    expansion: Expansion


def _from_half(of: Type, a: Lane) -> Lane:
    return computed(FPExt, of, (a.bitcast(HALF),))


def _even_products(is_signed: bool) -> Expansion:
    def expansion(_: Site, a: Vector, b: Vector) -> Vector:
        wide = (regrouped(lanes, 64) for lanes in (a, b))
        rows = zip(
            *([e.resized(32).doubled(is_signed) for e in lanes] for lanes in wide), strict=True
        )
        return [x * y for x, y in rows]

    return expansion


def _compared(relation: str, is_signed: bool, a: Lane, b: Lane) -> Lane:
    if relation in ("false", "true"):
        return constant(I1, relation == "true").resized(a.bits, SIGNED)
    predicate = relation if relation in ("eq", "ne") else "us"[is_signed] + relation
    return a.compared(predicate, b).resized(a.bits, SIGNED)


def _on(of: str, count: int) -> str:
    return f"{of} ({', '.join([of] * count)})"


_PS, _PD = "<4 x float>", "<2 x double>"
_XOP_TYPES = {"b": "<16 x i8>", "w": "<8 x i16>", "d": "<4 x i32>", "q": "<2 x i64>"}

ROWS = {
    "llvm.x86.avx2.pmul.dq": Retired("<4 x i64> (<8 x i32>, <8 x i32>)", _even_products(SIGNED)),
    "llvm.x86.avx2.pmulu.dq": Retired("<4 x i64> (<8 x i32>, <8 x i32>)", _even_products(UNSIGNED)),
    "llvm.x86.avx512.pmul.dq.512": Retired("<8 x i64> (<16 x i32>, <16 x i32>)", _even_products(SIGNED)),
    "llvm.x86.avx512.pmulu.dq.512": Retired("<8 x i64> (<16 x i32>, <16 x i32>)", _even_products(UNSIGNED)),
    "llvm.x86.fma.vfmadd.sd": Retired(_on(_PD, 3), lowest(each(Fma))),
    "llvm.x86.fma.vfmadd.ss": Retired(_on(_PS, 3), lowest(each(Fma))),
    "llvm.x86.sse.add.ss": Retired(_on(_PS, 2), lowest(each(FAdd))),
    "llvm.x86.sse.div.ss": Retired(_on(_PS, 2), lowest(each(FDiv))),
    "llvm.x86.sse.mul.ss": Retired(_on(_PS, 2), lowest(each(FMul))),
    "llvm.x86.sse.sqrt.ps": Retired(_on(_PS, 1), each(Sqrt)),
    "llvm.x86.sse.sqrt.ss": Retired(_on(_PS, 1), lowest(each(Sqrt))),
    "llvm.x86.sse.sub.ss": Retired(_on(_PS, 2), lowest(each(FSub))),
    "llvm.x86.sse2.add.sd": Retired(_on(_PD, 2), lowest(each(FAdd))),
    "llvm.x86.sse2.div.sd": Retired(_on(_PD, 2), lowest(each(FDiv))),
    "llvm.x86.sse2.mul.sd": Retired(_on(_PD, 2), lowest(each(FMul))),
    "llvm.x86.sse2.pmulu.dq": Retired("<2 x i64> (<4 x i32>, <4 x i32>)", _even_products(UNSIGNED)),
    "llvm.x86.sse2.sqrt.pd": Retired(_on(_PD, 1), each(Sqrt)),
    "llvm.x86.sse2.sqrt.sd": Retired(_on(_PD, 1), lowest(each(Sqrt))),
    "llvm.x86.sse2.sub.sd": Retired(_on(_PD, 2), lowest(each(FSub))),
    "llvm.x86.sse41.pmuldq": Retired("<2 x i64> (<4 x i32>, <4 x i32>)", _even_products(SIGNED)),
    "llvm.x86.vcvtph2ps.128": Retired("<4 x float> (<8 x i16>)", converted(_from_half)),
    "llvm.x86.vcvtph2ps.256": Retired("<8 x float> (<8 x i16>)", converted(_from_half)),
    **{
        f"llvm.x86.xop.vpcom{relation}{sign}{letter}": Retired(_on(of, 2), each(_compared, relation, not sign))
        for relation in ("lt", "le", "gt", "ge", "eq", "ne", "false", "true")
        for sign in ("", "u")
        for letter, of in _XOP_TYPES.items()
    },
}  # fmt: skip
