"""Writes one node of the lane graph as scalar instructions."""

from collections.abc import Sequence
from functools import reduce

from lanelens.ir.keywords import BINARY, CASTS
from lanelens.ir.types import I1, VOID, FloatType, IntType, StructType, Type
from lanelens.lanes.graph import Kind, Node
from lanelens.lanes.scalarize.code import Code, DeclinedError, Term, literal, spelt_flags
from lanelens.semantics.conditions import Overflow
from lanelens.semantics.integers import Or
from lanelens.semantics.operations import Operation
from lanelens.semantics.promises import UNREADABLE, PromiseKind


def takes_promises(node: Node) -> bool:
    """Whether it is written as a call, whose result can have attributes."""
    are_attributes = all(
        len(each.numbers) <= 2 and each is not UNREADABLE for each in node.promises
    )
    return isinstance(node.op, Operation) and bool(node.op.intrinsic) and are_attributes


class LaneWriter:
    """For the nodes of one instruction. `metadata` is what each lane keeps."""

    def __init__(self, code: Code, metadata: str) -> None:
        self._code, self._metadata = code, metadata

    def write(self, node: Node, args: Sequence[Term], name: str) -> Term:
        """`name` is for the result, and may be empty."""
        code, of = self._code, node.type
        match node.op:
            case Kind.POISON:
                return Term(of, "poison")
            case Kind.LOAD | Kind.STORE:
                return self._access(node, args, name)
            case Kind.REDUCE:
                return self._chain(node.detail, args, node.flags, name)
            case Kind.SLICE:
                return self._slice(node, args[0], name)
            case Kind.CONCAT:
                return self._concat(of, args, name)
            case Kind.EXTRACT:
                index, *lanes = args
                chosen = Term(of, "poison")
                for lane in range(min(len(lanes), _values(index.type))):
                    chosen = self._select(self._test("eq", index, lane), lanes[lane], chosen)
                return chosen
            case Kind.INSERT:
                return self._insert(node, *args)
            case Kind.GETELEMENTPTR:
                return code.add(of, self._address(node, args), name)
        return self._computed(node, args, name)

    def _computed(self, node: Node, args: Sequence[Term], name: str) -> Term:
        op, of, flags = node.op, node.type, node.flags
        if isinstance(op, Operation):
            return self._operation(op, args, flags, name, _attributes(node))
        if op is not Kind.BITCAST:
            return self._instruction(op.value, of, args, flags, name)
        if flags and isinstance(of, FloatType):  # A copy under fast-math flags.
            return self._instruction("select", of, [literal(I1, 1), *args, *args], flags, name)
        return self._cast("bitcast", args[0], of, name)

    def _operation(
        self, op: Operation, args: Sequence[Term], flags: frozenset[str], name: str, said: str = ""
    ) -> Term:
        """`said` is the attributes of a call's result."""
        code, of, listed = self._code, op.result, ", ".join(map(str, args))
        if op.opcode:
            return self._instruction(op.opcode, of, args, flags, name, op.detail)
        if isinstance(op, Overflow) and op.with_overflow:
            pair = StructType((op.source, of))
            callee = code.callee(op.with_overflow, pair.elements, args)
            both = code.add(pair, f"call {pair} {callee}({listed})")
            return code.add(of, f"extractvalue {both}, 1", name)
        callee = code.callee(op.intrinsic or op.name, [of], args)
        head = spelt_flags(flags) if isinstance(of, FloatType) else ""
        return self._add(of, f"call {head}{said}{of} {callee}({listed})", name)

    def _instruction(
        self,
        opcode: str,
        of: Type,
        args: Sequence[Term],
        flags: frozenset[str] = frozenset(),
        name: str = "",
        predicate: str = "",
    ) -> Term:
        head = f"{opcode} {spelt_flags(flags)}"
        if opcode in BINARY:
            text = f"{head}{args[0]}, {args[1].text}"
        elif predicate:
            text = f"{head}{predicate} {args[0]}, {args[1].text}"
        elif opcode in CASTS:
            text = f"{head}{args[0]} to {of}"
        elif opcode in ("fneg", "freeze", "select"):
            text = head + ", ".join(map(str, args))
        else:
            raise DeclinedError(f"'{opcode}' has no scalar form")
        return self._add(of, text, name)

    def _add(self, of: Type, text: str, name: str) -> Term:
        is_rounded = isinstance(of, FloatType) and "!fpmath" in self._metadata
        return self._code.add(of, text + (self._metadata if is_rounded else ""), name)

    def _chain(self, op: Operation, args: Sequence[Term], flags: frozenset[str], name: str) -> Term:
        """From left to right, which is the order of a reduction without `reassoc`."""
        total = reduce(lambda a, b: self._operation(op, (a, b), flags, ""), args[:-1] or args)
        return self._operation(op, (total, args[-1]), flags, name) if args[1:] else total

    def _cast(self, op: str, term: Term, to: Type, name: str = "") -> Term:
        return term if term.type == to else self._instruction(op, to, [term], name=name)

    def _integer(self, term: Term) -> Term:
        return self._cast("bitcast", term, _as_integer(term.type))

    def _slice(self, node: Node, whole: Term, name: str) -> Term:
        whole = self._integer(whole)
        if node.detail:
            whole = self._instruction("lshr", whole.type, [whole, literal(whole.type, node.detail)])
        bits = _as_integer(node.type)
        part = self._cast("trunc", whole, bits, name if bits == node.type else "")
        return self._cast("bitcast", part, node.type, name)

    def _concat(self, of: Type, parts: Sequence[Term], name: str) -> Term:
        bits, placed, at = _as_integer(of), [], 0
        for part in parts:
            wide = self._cast("zext", self._integer(part), bits)
            placed.append(self._instruction("shl", bits, [wide, literal(bits, at)]) if at else wide)
            at += _as_integer(part.type).bits
        whole = self._chain(Or.at(bits), placed, frozenset(), name if bits == of else "")
        return self._cast("bitcast", whole, of, name)

    def _test(self, predicate: str, index: Term, lane: int) -> Term:
        return self._instruction(
            "icmp", I1, [index, literal(index.type, lane)], predicate=predicate
        )

    def _select(self, test: Term, taken: Term, other: Term) -> Term:
        return self._instruction("select", taken.type, [test, taken, other])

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
        if node.op is Kind.LOAD:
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


def _attributes(node: Node) -> str:
    """Its promises, each with a space after it."""
    words = []
    for kind, numbers in node.promises:
        if kind is PromiseKind.RANGE:
            low, high = (literal(node.type, each) for each in numbers)
            words.append(f"range({low}, {high.text}) ")
        else:
            words.append(kind.value + "".join(f"({each})" for each in numbers) + " ")
    return "".join(words)
