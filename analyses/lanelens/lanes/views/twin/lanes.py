"""Writes one node of the lane graph as scalar instructions."""

from collections.abc import Sequence
from functools import reduce

from lanelens.ir.keywords import BINARY, CASTS
from lanelens.ir.types import I1, VOID, FloatType, IntType, StructType, Type
from lanelens.lanes.graph import Node
from lanelens.lanes.graph.intrinsics import ELEMENTWISE
from lanelens.lanes.views.twin.code import Code, DeclinedError, Term, literal, spelt_flags

_SECOND_OVERLOAD = ("powi", "ldexp")


class LaneWriter:
    """For the nodes of one instruction. `metadata` is what each lane keeps."""

    def __init__(self, code: Code, metadata: str) -> None:
        self._code, self._metadata = code, metadata

    def write(self, node: Node, args: Sequence[Term], name: str) -> Term:
        """`name` is for the result, and may be empty."""
        code, of = self._code, node.type
        match node.op:
            case "poison":
                return Term(of, "poison")
            case "load" | "store":
                return self._access(node, args, name)
            case "reduce":
                return self._chain(node.detail, args, node.flags, name)
            case "slice":
                return self._slice(node, args[0], name)
            case "concat":
                return self._concat(of, args, name)
            case "extract":
                index, *lanes = args
                chosen = Term(of, "poison")
                for lane in range(min(len(lanes), _values(index.type))):
                    chosen = self._select(self._test("eq", index, lane), lanes[lane], chosen)
                return chosen
            case "insert":
                return self._insert(node, *args)
            case "getelementptr":
                return code.add(of, self._address(node, args), name)
        return self._operation(node.op, of, args, node.flags, name, node.detail)

    def _operation(
        self,
        op: str,
        of: Type,
        args: Sequence[Term],
        flags: frozenset[str] = frozenset(),
        name: str = "",
        predicate: str = "",
    ) -> Term:
        head, listed = f"{op} {spelt_flags(flags)}", ", ".join(map(str, args))
        if op in BINARY:
            text = f"{head}{args[0]}, {args[1].text}"
        elif op in ("icmp", "fcmp"):
            text = f"{head}{predicate} {args[0]}, {args[1].text}"
        elif op in CASTS:
            text = f"{head}{args[0]} to {of}"
        elif op in ("fneg", "freeze", "select"):
            text = head + listed
        elif op.endswith(".overflow"):
            pair = StructType((args[0].type, I1))
            callee = self._code.callee(f"{op[:4]}.with.overflow", [args[0].type], pair, args)
            text = f"extractvalue {self._code.add(pair, f'call {pair} {callee}({listed})')}, 1"
        elif (base := "trunc" if op == "ftrunc" else op) in ELEMENTWISE:
            overloads = [args[0].type]
            if base in _SECOND_OVERLOAD:
                overloads.append(args[1].type)
            elif ELEMENTWISE[base][0] == "n" and base != "is.fpclass":
                overloads.insert(0, of)
            callee = self._code.callee(base, overloads, of, args)
            said = spelt_flags(flags) if isinstance(of, FloatType) else ""
            text = f"call {said}{of} {callee}({listed})"
        else:
            raise DeclinedError(f"'{op}' has no scalar form")
        is_rounded = isinstance(of, FloatType) and "!fpmath" in self._metadata
        return self._code.add(of, text + (self._metadata if is_rounded else ""), name)

    def _chain(self, op: str, args: Sequence[Term], flags: frozenset[str], name: str) -> Term:
        """From left to right, which is the order of a reduction without `reassoc`."""
        of = args[0].type
        total = reduce(lambda a, b: self._operation(op, of, (a, b), flags), args[:-1] or args)
        return self._operation(op, of, (total, args[-1]), flags, name) if args[1:] else total

    def _cast(self, op: str, term: Term, to: Type, name: str = "") -> Term:
        return term if term.type == to else self._operation(op, to, [term], name=name)

    def _integer(self, term: Term) -> Term:
        return self._cast("bitcast", term, _as_integer(term.type))

    def _slice(self, node: Node, whole: Term, name: str) -> Term:
        whole = self._integer(whole)
        if node.detail:
            whole = self._operation("lshr", whole.type, [whole, literal(whole.type, node.detail)])
        bits = _as_integer(node.type)
        part = self._cast("trunc", whole, bits, name if bits == node.type else "")
        return self._cast("bitcast", part, node.type, name)

    def _concat(self, of: Type, parts: Sequence[Term], name: str) -> Term:
        bits, placed, at = _as_integer(of), [], 0
        for part in parts:
            wide = self._cast("zext", self._integer(part), bits)
            placed.append(self._operation("shl", bits, [wide, literal(bits, at)]) if at else wide)
            at += _as_integer(part.type).bits
        whole = self._chain("or", placed, frozenset(), name if bits == of else "")
        return self._cast("bitcast", whole, of, name)

    def _test(self, predicate: str, index: Term, lane: int) -> Term:
        return self._operation("icmp", I1, [index, literal(index.type, lane)], predicate=predicate)

    def _select(self, test: Term, taken: Term, other: Term) -> Term:
        return self._operation("select", taken.type, [test, taken, other])

    def _insert(self, node: Node, index: Term, old: Term, new: Term) -> Term:
        lane, reach = node.lane or 0, _values(index.type)
        is_here = self._test("eq", index, lane) if lane < reach else self._test("ult", index, 0)
        chosen = self._select(is_here, new, old)
        if node.detail >= reach:
            return chosen
        return self._select(self._test("ult", index, node.detail), chosen, Term(old.type, "poison"))

    def _address(self, node: Node, args: Sequence[Term]) -> str:
        """Only for a stride: `write_twin` spells a `getelementptr` from its own operands."""
        return f"getelementptr [{node.detail[0].scale} x i8], {args[0]}, {args[1]}"

    def _access(self, node: Node, args: Sequence[Term], name: str) -> Term:
        code, (offset, _, claimed), pointer = self._code, node.detail, args[0]
        align = min(claimed, offset & -offset) if offset else claimed
        if offset:
            step = f"getelementptr i8, {pointer}, i64 {offset}"
            pointer = code.add(pointer.type, step, code.fresh(f"{code.stem}.at"))
        if node.op == "load":
            return code.add(
                node.type, f"load {node.type}, {pointer}, align {align}{self._metadata}", name
            )
        code.lines.append(f"  store {args[1]}, {pointer}, align {align}{self._metadata}")
        return Term(VOID, "")


def _as_integer(of: Type) -> IntType:
    assert isinstance(of, IntType | FloatType)
    return IntType(of.bits)


def _values(index: Type) -> int:
    """How many lanes an index of this type can name, as far as that matters."""
    return 1 << min(_as_integer(index).bits, 32)
