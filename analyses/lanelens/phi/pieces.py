"""The IR text that takes one slice out of a vector, or puts one back."""

from lanelens.ir.entities import Function
from lanelens.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, IntType, PointerType, Type, VectorType
from lanelens.ir.values import Aggregate, Poison, Splat, Undef, Value, Zero
from lanelens.phi.slices import Slice, Slicing


def constant_slice(function: Function, value: Value, piece: Slice) -> str:
    """Empty unless the value is a constant whose lanes can be read off its text."""
    lane, first = piece.type.scalar, piece.first_lane
    match value:
        case Poison():
            return "poison"
        case Undef():
            return "undef"
        case Zero():
            return _zero(piece.type)
        case Splat(element=element):
            text = function.source(element.span)
            return text if piece.lanes == 1 else f"splat ({lane} {text})"
        case Aggregate(elements=elements) if len(elements) >= first + piece.lanes:
            texts = [function.source(each.span) for each in elements[first : first + piece.lanes]]
            vector = f"<{', '.join(f'{lane} {text}' for text in texts)}>"
            return texts[0] if piece.lanes == 1 else vector
    return ""


def _zero(of: Type) -> str:
    if isinstance(of, IntType):
        return "false" if of.bits == 1 else "0"
    if isinstance(of, PointerType):
        return "null"
    return "0.0" if of in (HALF, BFLOAT, FLOAT, DOUBLE) else "zeroinitializer"


def extraction(slicing: Slicing, source: str, piece: Slice) -> str:
    vector, first = slicing.vector, piece.first_lane
    if piece.lanes == 1:
        return f"extractelement {vector} {source}, i64 {first}"
    mask = ", ".join(f"i32 {lane}" for lane in range(first, first + piece.lanes))
    return f"shufflevector {vector} {source}, {vector} poison, <{piece.lanes} x i32> <{mask}>"


def insertion(slicing: Slicing, into: str, value: str, piece: Slice) -> str:
    operands = f"{slicing.vector} {into}, {piece.type} {value}, i64 {piece.first_lane}"
    if piece.lanes == 1:
        return f"insertelement {operands}"
    return f"call {slicing.vector} {_insert_name(slicing)}({operands})"


def insert_declaration(slicing: Slicing) -> tuple[str, str]:
    """The name of the intrinsic that inserts a subvector, and the line that declares it."""
    name, vector = _insert_name(slicing), slicing.vector
    return name, f"declare {vector} {name}({vector}, {slicing.subvector}, i64 immarg)"


def _insert_name(slicing: Slicing) -> str:
    return f"@llvm.vector.insert.{_mangled(slicing.vector)}.{_mangled(slicing.subvector)}"


def _mangled(vector: VectorType) -> str:
    lane = vector.element
    if isinstance(lane, PointerType):
        return f"v{vector.count}p{lane.address_space}"
    floats: dict[Type, str] = {HALF: "f16", BFLOAT: "bf16"}
    return f"v{vector.count}{floats.get(lane, lane)}"
