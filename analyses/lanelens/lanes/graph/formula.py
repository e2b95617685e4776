"""Writes a lane as a formula over the function's inputs, such as `in[4] - in[7]`."""

import struct
from collections.abc import Callable

from lanelens.ir.instructions import Call
from lanelens.ir.names import is_numbered
from lanelens.ir.types import I1, FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.nodes import Address, Kind, Node, spelling
from lanelens.semantics.floats import FCmp, FNeg
from lanelens.semantics.integers import ICmp
from lanelens.semantics.operations import Operation, signed

_ATOM, _PRODUCT, _SUM, _SHIFT, _BITWISE, _COMPARISON, _CHOICE = range(7)
_INFIX = {
    **dict.fromkeys(["add", "fadd"], ("+", _SUM)),
    **dict.fromkeys(["sub", "fsub"], ("-", _SUM)),
    **dict.fromkeys(["mul", "fmul"], ("*", _PRODUCT)),
    **dict.fromkeys(["sdiv", "fdiv"], ("/", _PRODUCT)),
    **dict.fromkeys(["srem", "frem"], ("%", _PRODUCT)),
    "udiv": ("/u", _PRODUCT),
    "urem": ("%u", _PRODUCT),
    "shl": ("<<", _SHIFT),
    "ashr": (">>", _SHIFT),
    "lshr": (">>u", _SHIFT),
    "and": ("&", _BITWISE),
    "or": ("|", _BITWISE),
    "xor": ("^", _BITWISE),
}
_RELATIONS = {"eq": "==", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}
_MAX_DEPTH = 12
_MAX_LISTED = 8

_Text = tuple[str, int]


class SumText(str):
    """The `detail` of an expression that needs brackets as a factor."""

    __slots__ = ()


def number(bits: int, of: Type) -> str:
    """A constant as a person would write it."""
    if isinstance(of, IntType):
        if of.bits == 1:
            return "true" if bits else "false"
        return str(signed(bits, of.bits)) if of.bits <= 256 else hex(bits)
    if isinstance(of, PointerType):
        return hex(bits) if bits else "null"
    if not isinstance(of, FloatType) or of.bits > 64:
        return hex(bits)
    code, size = {"half": ("e", 2), "double": ("d", 8)}.get(of.name, ("f", 4))
    data = (bits << 16 if of.name == "bfloat" else bits).to_bytes(size)
    [value] = struct.unpack(f">{code}", data)
    for digits in range(1, 18):
        short = float(f"{value:.{digits}g}")
        try:
            if struct.pack(f">{code}", short) == data:
                return repr(short)
        except OverflowError:
            continue
    return repr(value)


def short_name(name: str) -> str:
    """`%a` is `a`. Numbered values keep their sigil, lest they read as constants."""
    return name if is_numbered(name) or name.startswith("@") else name[1:]


def name_of(node: Node) -> str:
    """The value and lane that a node is, such as `sum[2]`; empty if it has no name."""
    if node.op is Kind.ARGUMENT:
        name = node.detail.name
    else:
        name = node.instruction.name if node.instruction else ""
    return name and short_name(name) + ("" if node.lane is None else f"[{node.lane}]")


class Formulas:
    """Expands operands as deep as fits in `width` characters, and names the rest.

    `through` may replace a node first: a load by the value that was stored there, say.
    """

    def __init__(self, width: int = 72, through: Callable[[Node], Node] = lambda n: n) -> None:
        self._width = width
        self._through = through
        self._texts: dict[tuple[Node, int], _Text] = {}
        self._steps: set[Node] = set()
        """Steps within one instruction. Its name would be wrong for them, so they are spelt."""

    def of(self, node: Node) -> str:
        best = self._text(node, 1)[0]
        for depth in range(2, _MAX_DEPTH + 1):
            text = self._text(node, depth)[0]
            if len(text) > self._width:
                break
            best = text
        return best

    def address(self, address: Address) -> str:
        """In bytes, such as `%out+8` or `%a+4*i+8`."""
        base = self._operand(address.base, 1, _ATOM)
        if address.base.op is not Kind.GLOBAL and base == name_of(address.base) and base[:1] != "%":
            base = f"%{base}"
        terms = [self.scaled(index, scale) for index, scale in address.indices]
        offset = f"{address.offset:+}" if address.offset else ""
        return base + "".join(each if each[0] == "-" else f"+{each}" for each in terms) + offset

    def _text(self, node: Node, depth: int) -> _Text:
        if depth < 1 and node in self._steps:
            depth = 1
        node = self._through(node)
        text = self._texts.get((node, depth))
        if text is None:
            if depth == 0 and node.op is Kind.LOAD:
                text = self._element(node, 0), _ATOM
            elif depth <= 0 and node.args:
                text = name_of(node) or "…", _ATOM
            else:
                text = self._spelt(node, depth - 1)
            self._texts[node, depth] = text
        return text

    def _operand(self, node: Node, depth: int, loosest: int = _CHOICE) -> str:
        text, binding = self._text(node, depth)
        return text if binding <= loosest else f"({text})"

    def _spelt(self, node: Node, depth: int) -> _Text:
        op, args = node.op, node.args
        for each in args:
            if each.instruction is node.instruction is not None and op is not Kind.PHI:
                self._steps.add(each)
        if op is Kind.BITCAST and args[0].type == node.type:
            return self._text(args[0], depth + 1)
        if joint := _INFIX.get(spelling(node.detail if op is Kind.REDUCE else op)):
            return self._joined(args, *joint, depth)
        if isinstance(op, ICmp | FCmp) and (sign := _relation(op)):
            left, right = (self._operand(each, depth, _SUM) for each in args)
            return f"{left} {sign} {right}", _COMPARISON
        if isinstance(node.detail, SumText):
            return node.detail, _ATOM if node.detail.isalnum() else _SUM
        if op is Kind.SELECT:
            condition, taken, other = (self._operand(each, depth, _COMPARISON) for each in args)
            return f"{condition} ? {taken} : {other}", _CHOICE
        if op is Kind.STORE:
            return f"{self._element(node, depth)} = {self._operand(args[1], depth + 1)}", _CHOICE
        if op is Kind.GETELEMENTPTR and node.address:
            base, indices, offset = node.address
            terms = [self.scaled(index, scale, depth) for index, scale in indices]
            return summed([self._operand(base, depth, _SUM), *terms], offset), _SUM
        return self._atom(node, depth), _ATOM

    def _atom(self, node: Node, depth: int) -> str:
        op, args, name = node.op, node.args, spelling(node.op)
        match op:
            case Kind.CONSTANT:
                return number(node.detail, node.type)
            case Kind.GLOBAL | Kind.EXPRESSION:
                return str(node.detail)
            case Kind.UNDEF | Kind.POISON | Kind.ARBITRARY:
                return name
            case Kind.ARGUMENT | Kind.PHI | Kind.ALLOCA | Kind.RESULT | Kind.OPAQUE:
                return name_of(node) or name
            case Kind.LOAD:
                return self._element(node, depth)
            case FNeg():
                return f"-{self._operand(args[0], depth, _ATOM)}".replace("--", "- -", 1)
            case Kind.SLICE if isinstance(node.type, IntType | FloatType):
                whole = self._operand(args[0], depth, _ATOM)
                return f"{whole}.bits({node.detail}..{node.detail + node.type.bits - 1})"
            case Kind.REDUCE:
                name = node.detail.name
            case Kind.CALL if isinstance(node.instruction, Call):
                name = node.instruction.callee_name or name
            case ICmp() | FCmp():
                name = op.detail
            case Operation() if args[-1].type == I1 != node.type:
                args = args[: op.arity]  # A flag, as of `abs`.
        return f"{name}({', '.join(self._listed(args, depth, _CHOICE))})"

    def _listed(self, args: tuple[Node, ...], depth: int, loosest: int) -> list[str]:
        if len(args) <= _MAX_LISTED:
            return [self._operand(each, depth, loosest) for each in args]
        first, second, last = self._listed((*args[:2], args[-1]), depth, loosest)
        return [first, second, "…", last]

    def _joined(self, args: tuple[Node, ...], sign: str, binding: int, depth: int) -> _Text:
        # Few readers know how shifts and bitwise operators rank, so those always get brackets.
        is_familiar = binding <= _SUM
        first = self._operand(args[0], depth, binding if is_familiar else _ATOM)
        rest = self._listed(args[1:], depth, binding - 1 if is_familiar else _ATOM)
        return f" {sign} ".join([first, *rest]), binding

    def scaled(self, index: Node, scale: int, depth: int = 1) -> str:
        """As a term of a sum."""
        if scale == 1:
            return self._operand(index, depth, _SUM)
        return ("-" if scale == -1 else f"{scale}*") + self._operand(index, depth, _ATOM)

    def _element(self, access: Node, depth: int) -> str:
        """`a[i + 1]` in units of what is accessed, or `*(a + 3)` in bytes if those do not fit."""
        assert access.address is not None
        (base, indices, offset), size = access.address, access.detail.size
        array = self._operand(base, depth - 1, _ATOM)
        unit = 1 if offset % size or any(scale % size for _, scale in indices) else size
        terms = [self.scaled(index, scale // unit, depth - 1) for index, scale in indices]
        if unit != size:
            return f"*({summed([array, *terms], offset)})"
        return f"{array}[{summed(terms, offset // unit)}]"


def summed(terms: list[str], constant: int) -> str:
    if not terms:
        return str(constant)
    rest = (f" - {each[1:]}" if each[0] == "-" else f" + {each}" for each in terms[1:])
    tail = f" {'-' if constant < 0 else '+'} {abs(constant)}" if constant else ""
    return terms[0] + "".join(rest) + tail


def _relation(op: ICmp | FCmp) -> str | None:
    """Unsigned and unordered comparisons are marked `u`."""
    predicate = op.detail
    sign = _RELATIONS.get(predicate[-2:])
    if sign is None or predicate == "one":
        return None
    return sign + "u" if predicate[0] == "u" and predicate != "une" else sign
