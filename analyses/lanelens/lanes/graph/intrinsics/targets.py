"""The x86 and NEON intrinsics that move or pair up lanes. A control vector must be constant."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from lanelens.ir.instructions import Call
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import FloatType, IntType, Type
from lanelens.lanes.graph.builder import Builder, UnmodelledError
from lanelens.lanes.graph.nodes import Kind, Lanes, Node, Route
from lanelens.semantics.floats import FAdd, FSub, OnFloats
from lanelens.semantics.integer_intrinsics import SAddSat, SMax, SMin, SSubSat, UMax, UMin
from lanelens.semantics.integers import Add, Mul, SExt, Sub, Trunc, ZExt
from lanelens.semantics.operations import Operation

_Expansion = Callable[[Builder, Call], Lanes]
_BLOCK_BITS = 128


def constant_of(node: Node, depth: int = 4) -> int | None:
    """The bits of a constant, also through the bitcasts that clang puts around one."""
    if node.op is Kind.CONSTANT:
        return int(node.detail)
    if not depth or node.op not in (Kind.SLICE, Kind.CONCAT, Kind.BITCAST):
        return None
    value = 0
    for part in reversed(node.args):
        if (bits := constant_of(part, depth - 1)) is None:
            return None
        value = value << _bits(part.type) | bits
    return (value >> (node.detail or 0)) % (1 << _bits(node.type))


def _expect(condition: object) -> None:
    """Old releases gave some of these names other types, so a misfit need not be invalid."""
    if not condition:
        raise UnmodelledError


def _bits(of: Type) -> int:
    if not isinstance(of, IntType | FloatType):
        raise UnmodelledError
    return of.bits


def _count(call: Call, operands: int) -> int:
    _expect(len(call.operands) == operands and all(e.type.fixed_lanes for e in call.operands))
    _expect(call.type.fixed_lanes)
    return call.type.fixed_lanes or 0


def _block(of: Type) -> int:
    """How many lanes make 128 bits. Most x86 instructions treat each such block on its own."""
    block = _BLOCK_BITS // _bits(of.scalar)
    _expect(block >= 2 and (of.fixed_lanes or 1) % block == 0)
    return block


def _control(b: Builder, call: Call, at: int) -> list[int]:
    known = [bits for each in b.split(call.operands[at]) if (bits := constant_of(each)) is not None]
    _expect(len(known) == call.type.fixed_lanes == call.operands[at].type.fixed_lanes)
    return known


def _picked(b: Builder, call: Call, routes: Sequence[Route | None]) -> Lanes:
    """A lane without a route is zero."""
    of, columns = call.type.scalar, [b.split(each) for each in call.operands]
    _expect(
        all(columns[at][0].type == of and n < len(columns[at]) for at, n in filter(None, routes))
    )
    lanes = tuple(columns[each[0]][each[1]] if each else b.constant(of, 0) for each in routes)
    return lanes if None in routes else b.route(routes)


def _pshufb(b: Builder, call: Call) -> Lanes:
    _expect(_count(call, 2) and _block(call.type) == 16)
    control = enumerate(_control(b, call, 1))
    return _picked(
        b, call, [None if c & 128 else Route(0, n - n % 16 + c % 16) for n, c in control]
    )


def _vpermil(b: Builder, call: Call) -> Lanes:
    """For `double` the selector is bit 1."""
    _count(call, 2)
    block, control = _block(call.type), enumerate(_control(b, call, 1))
    return _picked(
        b, call, [Route(0, n - n % block + (c >> (block == 2)) % block) for n, c in control]
    )


def _permute(tables: Sequence[int], b: Builder, call: Call) -> Lanes:
    count = _count(call, len(tables) + 1)
    chosen = [divmod(c % (count * len(tables)), count) for c in _control(b, call, 1)]
    return _picked(b, call, [Route(tables[table], lane) for table, lane in chosen])


def _look_up(tables: int, keeps: bool, b: Builder, call: Call) -> Lanes:
    """Past the tables' end, `tbl` gives zero and `tbx` keeps the lane of its first operand."""
    _count(call, keeps + tables + 1)
    size = call.operands[keeps].type.fixed_lanes or 0
    routes = [
        Route(keeps + c // size, c % size) if c < tables * size else Route(0, n) if keeps else None
        for n, c in enumerate(_control(b, call, -1))
    ]
    return _picked(b, call, routes)


def _by_block(b: Builder, call: Call, block: int) -> list[Node]:
    """The lanes of both operands: a block of the first, a block of the second, and so on."""
    left, right = map(b.split, call.operands)
    _expect(call.operands[0].type == call.operands[1].type)
    starts = range(0, len(left), block)
    return [node for at in starts for side in (left, right) for node in side[at : at + block]]


def _paired(b: Builder, call: Call, op: type[Operation], lanes: Sequence[Node]) -> Lanes:
    of, flags = call.type.scalar, call.flags & FAST_MATH
    _expect(len(lanes) == 2 * (call.type.fixed_lanes or 0) and lanes[0].type == of)
    _expect(isinstance(of, FloatType if issubclass(op, OnFloats) else IntType))
    pairs = enumerate(zip(lanes[::2], lanes[1::2], strict=True))
    return tuple(b.apply(op, of, pair, lane, flags) for lane, pair in pairs)


def _horizontal(op: type[Operation], b: Builder, call: Call) -> Lanes:
    _count(call, 2)
    return _paired(b, call, op, _by_block(b, call, _block(call.type)))


def _pairwise(op: type[Operation], b: Builder, call: Call) -> Lanes:
    return _paired(b, call, op, _by_block(b, call, _count(call, 2)))


def _widened(b: Builder, call: Call, at: int, cast: type[Operation]) -> list[Node]:
    of, lanes = call.type.scalar, b.split(call.operands[at])
    _expect(isinstance(lanes[0].type, IntType) and of == IntType(2 * _bits(lanes[0].type)))
    _expect(len(lanes) == 2 * (call.type.fixed_lanes or 0))
    return [b.apply(cast, of, (each,), lane // 2) for lane, each in enumerate(lanes)]


def _long_pairwise(cast: type[Operation], b: Builder, call: Call) -> Lanes:
    _count(call, 1)
    return _paired(b, call, Add, _widened(b, call, 0, cast))


def _multiply_add(cast: type[Operation], op: type[Operation], b: Builder, call: Call) -> Lanes:
    _count(call, 2)
    factors = enumerate(zip(_widened(b, call, 0, cast), _widened(b, call, 1, SExt), strict=True))
    return _paired(b, call, op, [b.apply(Mul, call.type.scalar, f, n // 2) for n, f in factors])


def _pack(is_signed: bool, b: Builder, call: Call) -> Lanes:
    """Both kinds read their operands as signed."""
    count, narrow = _count(call, 2), call.type.scalar
    bits, lanes = _bits(narrow), _by_block(b, call, _block(call.operands[0].type))
    wide = IntType(2 * bits)
    _expect(isinstance(narrow, IntType) and lanes[0].type == wide and len(lanes) == count)
    low = b.constant(wide, -(1 << bits - 1) % (1 << wide.bits) if is_signed else 0)
    high = b.constant(wide, (1 << bits - is_signed) - 1)
    return tuple(
        b.apply(
            Trunc, narrow, (b.apply(SMin, wide, (b.apply(SMax, wide, (e, low), n), high), n),), n
        )
        for n, e in enumerate(lanes)
    )


def _table() -> Iterator[tuple[str, _Expansion]]:
    """Names lack `llvm.` and type suffixes."""
    yield "x86.ssse3.pshuf.b.128 x86.avx2.pshuf.b x86.avx512.pshuf.b.512", _pshufb
    yield "x86.avx2.permd x86.avx2.permps", partial(_permute, [0])
    for bits, kinds in ((128, "qi hi"), (256, "qi hi di df"), (512, "qi hi di df si sf")):
        for kind in kinds.split():
            yield f"x86.avx512.permvar.{kind}.{bits}", partial(_permute, [0])
        for kind in ("qi", "hi", "d", "q", "ps", "pd"):
            yield f"x86.avx512.vpermi2var.{kind}.{bits}", partial(_permute, [0, 2])
    for kind in ("ps", "pd"):
        name = f"vpermilvar.{kind}"
        yield f"x86.avx.{name} x86.avx.{name}.256 x86.avx512.{name}.512", _vpermil
    for op, whole, saturating, real in (("add", Add, SAddSat, FAdd), ("sub", Sub, SSubSat, FSub)):
        for kind in ("ps", "pd"):
            yield f"x86.sse3.h{op}.{kind} x86.avx.h{op}.{kind}.256", partial(_horizontal, real)
        for kind, step in (("w", whole), ("d", whole), ("sw", saturating)):
            yield f"x86.ssse3.ph{op}.{kind}.128 x86.avx2.ph{op}.{kind}", partial(_horizontal, step)
    for kind in ("sswb", "ssdw", "uswb", "usdw"):
        oldest = "sse41.packusdw" if kind == "usdw" else f"sse2.pack{kind}.128"
        names = f"x86.{oldest} x86.avx2.pack{kind} x86.avx512.pack{kind}.512"
        yield names, partial(_pack, kind[0] == "s")
    names = "x86.sse2.pmadd.wd x86.avx2.pmadd.wd x86.avx512.pmaddw.d.512"
    yield names, partial(_multiply_add, SExt, Add)
    names = "x86.ssse3.pmadd.ub.sw.128 x86.avx2.pmadd.ub.sw x86.avx512.pmaddubs.w.512"
    yield names, partial(_multiply_add, ZExt, SAddSat)
    for tables in range(1, 5):
        for name in (f"tbl{tables}", f"tbx{tables}"):
            yield f"aarch64.neon.{name} arm.neon.v{name}", partial(_look_up, tables, "x" in name)
    yield "aarch64.neon.addp arm.neon.vpadd", partial(_pairwise, Add)
    yield "aarch64.neon.faddp", partial(_pairwise, FAdd)
    for sign, cast, *extremes in (("s", SExt, SMin, SMax), ("u", ZExt, UMin, UMax)):
        yield f"aarch64.neon.{sign}addlp arm.neon.vpaddl{sign}", partial(_long_pairwise, cast)
        for op, extreme in zip(("min", "max"), extremes, strict=True):
            yield f"aarch64.neon.{sign}{op}p arm.neon.vp{op}{sign}", partial(_pairwise, extreme)


TARGET_INTRINSICS: dict[str, _Expansion] = {
    f"llvm.{name}": expansion for names, expansion in _table() for name in names.split()
}


def expand(b: Builder, call: Call, name: str) -> Lanes:
    _expect(not b.layout.big_endian)
    return TARGET_INTRINSICS[name](b, call)
