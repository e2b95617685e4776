"""The `vp` forms of instructions and intrinsics that work lane by lane."""

from lanelens.ir.instructions import Call
from lanelens.ir.keywords import BINARY, FAST_MATH
from lanelens.ir.metadata import MetadataString
from lanelens.ir.types import I1, FloatType, IntType, VectorType
from lanelens.lanes.graph.builder import Builder, UnmodelledError, require
from lanelens.lanes.graph.intrinsics.elementwise import Expander
from lanelens.lanes.graph.intrinsics.masked import chosen, enabled, masked_off
from lanelens.lanes.graph.nodes import Kind, Lanes
from lanelens.semantics.folding import BY_INTRINSIC, of_opcode
from lanelens.semantics.integers import Division
from lanelens.semantics.operations import Operation

_CASTS = "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp"
_INTRINSICS = """
    abs bitreverse bswap ceil copysign ctlz ctpop cttz fabs floor fma fmuladd fshl fshr is.fpclass
    llrint lrint maximum maxnum minimum minnum nearbyint rint round roundeven sadd.sat smax smin
    sqrt ssub.sat uadd.sat umax umin usub.sat
"""
_OPERATIONS: dict[str, type[Operation] | None] = {
    **{each: of_opcode(each) for each in (*BINARY, *_CASTS.split(), "fneg", "icmp", "fcmp")},
    **{each: BY_INTRINSIC.get(f"llvm.{each}") for each in _INTRINSICS.split()},
    "roundtozero": BY_INTRINSIC["llvm.trunc"],
}
_PREDICATES = {
    "icmp": "eq ne ugt uge ult ule sgt sge slt sle",
    "fcmp": "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno",
}


def _lanewise(b: Builder, call: Call, name: str) -> Lanes:
    name = name.removeprefix("llvm.vp.")
    kind, (*given, mask, length) = _OPERATIONS[name], call.operands
    assert kind is not None
    detail: str | int | None = None
    if name in _PREDICATES:
        predicate = given.pop().value
        detail = predicate.text if isinstance(predicate, MetadataString) else None
        if detail not in _PREDICATES[name].split():
            raise UnmodelledError
    elif len(given) > kind.arity:
        detail = given[-1].as_unsigned()
        require(detail is not None)
    shape, bits = b.split_shape(call.type), enabled(b, b.split(mask), length)
    columns = [b.spread(each, len(shape)) for each in given]
    source, of = columns[0][0].type, shape[0]
    if not isinstance(source, IntType | FloatType) or len(bits) != len(shape):
        raise UnmodelledError
    op, flags, lanes = kind.at(source, of, detail), call.flags & FAST_MATH, []
    for lane, (bit, *row) in enumerate(zip(bits, *columns, strict=True)):
        if isinstance(op, Division):  # As LLVM lowers it, so that a lane that is off cannot trap.
            row[1] = chosen(b, bit, row[1], b.constant(of, 1), lane)
        value = b.add(op, of, tuple(row), lane, None, flags)
        lanes.append(chosen(b, bit, value, masked_off(b, of, lane), lane))
    return tuple(lanes)


def _select(b: Builder, call: Call, _: str) -> Lanes:
    *given, length = call.operands
    rows = list(zip(*map(b.split, given), strict=True))
    require(isinstance(given[0].type, VectorType))
    bits = enabled(b, (b.constant(I1, 1),) * len(rows), length)
    lanes = []
    for lane, (bit, row) in enumerate(zip(bits, rows, strict=True)):
        value = b.add(Kind.SELECT, row[1].type, row, lane, None, call.flags & FAST_MATH)
        lanes.append(chosen(b, bit, value, masked_off(b, value.type, lane), lane))
    return tuple(lanes)


EXPANDERS: dict[str, Expander] = {
    **{f"llvm.vp.{name}": _lanewise for name, kind in _OPERATIONS.items() if kind},
    "llvm.vp.select": _select,
}
