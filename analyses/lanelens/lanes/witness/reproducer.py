"""Writes a witness as a module that `lli` runs. It prints both values, and fails if unequal."""

import re
from collections.abc import Iterator

from lanelens.core.layouts import COMMON
from lanelens.ir.instructions import Call
from lanelens.ir.layout import DataLayout
from lanelens.ir.lexer import COMMENT, NAME, STRING
from lanelens.ir.names import canonical
from lanelens.ir.types import VOID, ArrayType, FloatType, IntType, PointerType, Type, VectorType
from lanelens.lanes.graph.build import build
from lanelens.lanes.graph.builder import is_lane_type, members
from lanelens.lanes.graph.nodes import Kind, LaneGraph
from lanelens.lanes.graph.rewrites.draft import RewrittenFacts
from lanelens.lanes.witness.hints import key_of
from lanelens.lanes.witness.replay import buffers_to_replay
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.values import Object, Pointer, Value
from lanelens.semantics import library

_PAGE = 4096
_NOT_FOR_THE_HOST = re.compile(
    rf"(?P<kept>{STRING})|{COMMENT}|,\s*![-\w.]+ (?:![0-9]+|!\{{\}})| #[0-9]+\b"
    r"|^.*(?:#dbg_|@llvm\.(?:dbg\.|experimental\.noalias)).*$",
    re.MULTILINE,
)
_NAMED = re.compile(rf"[%@]{NAME}")


def reproducer(witness: Witness, summary: list[str]) -> str | None:
    """None unless compiled code must show the difference on a 64-bit host."""
    objects, runs = buffers_to_replay(witness), (witness.src, witness.tgt)
    graphs = witness.src.program.graph, witness.tgt.program.graph
    if objects is None or any(run.invocations or run.callees.unmodelled for run in runs):
        return None
    if not all(map(_runs_on_the_host, graphs)):
        return None
    writer = _Writer(witness, objects)
    bodies = [
        _definition(graph, name) for graph, name in zip(graphs, ("scalar", "vector"), strict=True)
    ]
    lines = [*(f"; {line}" for line in summary), "; Run with: lli FILE", ""]
    lines += [
        *_types(graphs[0], bodies),
        *writer.globals(),
        "",
        *bodies,
        *_stubs(graphs),
        *writer.main(),
    ]
    return "\n".join(lines) + "\n"


def _runs_on_the_host(graph: LaneGraph) -> bool:
    if isinstance(graph.fn, RewrittenFacts):  # Its text calls a vector library.
        return False
    if any(each.opcode in ("invoke", "callbr") for each in graph.fn.function.instructions):
        return False
    if any(isinstance(n.type, PointerType) and n.type.address_space for n in graph.nodes):
        return False
    return _laid_out(graph) == _laid_out(build(graph.fn, DataLayout(COMMON), graph.vscale))


def _laid_out(graph: LaneGraph) -> list[object]:
    return [
        node.detail[:2]
        if node.op in (Kind.LOAD, Kind.STORE, Kind.ALLOCA)
        else (node.detail, [a.number for a in node.args])
        for node in graph.nodes
        if node.op
        in (Kind.LOAD, Kind.STORE, Kind.ALLOCA, Kind.GETELEMENTPTR, Kind.SLICE, Kind.CONCAT)
    ]


def _definition(graph: LaneGraph, name: str) -> str:
    function = graph.fn.function
    body = _NOT_FOR_THE_HOST.sub(
        lambda found: found["kept"] or "", function.source(function.body_span)
    )
    body = "\n".join(line.rstrip() for line in body.splitlines() if line.strip())
    arguments = ", ".join(f"{each.type} {each.name}" for each in function.arguments)
    return f"define {function.signature.result} @lanelens.{name}({arguments}) noinline {body}\n"


def _types(graph: LaneGraph, bodies: list[str]) -> list[str]:
    found: dict[str, str | None] = {}
    pending = list(bodies)
    while pending:
        for name in map(canonical, _NAMED.findall(pending.pop())):
            if name[0] == "%" and name not in found:
                found[name] = source = graph.fn.scope.source(name)
                pending += [source] if source else []
    return [
        text.strip().partition("\n\n")[0].partition("\ntarget ")[0]
        for text in found.values()
        if text
    ]


def _stubs(graphs: tuple[LaneGraph, LaneGraph]) -> Iterator[str]:
    calls = {each.callee_name: each for graph in graphs for each in graph.fn.instructions(Call)}
    for name, call in calls.items():
        arguments = ", ".join(str(each.type) for each in call.operands)
        if name and name.startswith("@llvm."):
            if not name.startswith(("@llvm.dbg.", "@llvm.experimental.noalias")):
                yield f"declare {call.type} {name}({arguments})"
        elif name and library.operation_of(name):
            yield f"declare {call.type} {name}({arguments})"
        elif name and name != "@printf":
            result = "void" if call.type is VOID else f"{call.type} zeroinitializer"
            yield f"define internal {call.type} {name}({arguments}) {{\n  ret {result}\n}}"


class _Writer:
    def __init__(self, witness: Witness, objects: list[Object]) -> None:
        self._witness = witness
        self._names = {each: f"@lanelens.object.{each.ordinal}" for each in objects}
        self._names |= {each: name for name, each in witness.inputs.globals.items()}
        self._starts = {each: self._start(each) for each in objects}

    def _start(self, of: Object) -> int:
        """Where offset 0 lies in the array that stands for the object."""
        if of in self._witness.inputs.globals.values():
            return 0
        return (
            -(of.low // _PAGE) * _PAGE + (of.residue if of.address is None else of.address) % _PAGE
        )

    def globals(self) -> Iterator[str]:
        for of, start in self._starts.items():
            array = f"[{start + of.high + 64} x i8] zeroinitializer"
            yield f"{self._names[of]} = internal global {array}, align {_PAGE}"
        text = r'c"scalar: 0x%llx\0Avector: 0x%llx\0A\00"'
        yield f"@lanelens.format = private constant [31 x i8] {text}"

    def main(self) -> Iterator[str]:
        yield "declare i32 @printf(ptr, ...)\n\ndefine void @lanelens.reset() noinline {"
        for of in self._starts:
            for cell in of.initial.get(0, ()):
                value = self._scalar(cell.value, cell.type)
                place = self._pointer(Pointer(of, cell.start))
                yield f"  store {cell.type} {value}, ptr {place}, align 1"
        yield "  ret void\n}\n\ndefine i32 @main() {"
        for side in ("scalar", "vector"):
            yield from (f"  {line}" for line in self._side(side))
        shown = "i64 %scalar.shown, i64 %vector.shown"
        yield f"  call i32 (ptr, ...) @printf(ptr @lanelens.format, {shown})"
        yield f"  %differ = icmp ne i{self._bits()} %scalar.bits, %vector.bits"
        yield "  %status = zext i1 %differ to i32\n  ret i32 %status\n}"

    def _bits(self) -> int:
        of = self._witness.difference.type
        return of.bits if isinstance(of, IntType | FloatType) else 64

    def _side(self, side: str) -> Iterator[str]:
        difference, graph = self._witness.difference, self._witness.src.program.graph
        arguments = []
        for each in graph.fn.function.arguments:
            values = (self._witness.inputs.arguments[key_of(node)][1] for node in graph.lanes(each))
            arguments.append(f"{each.type} {self._constant(each.type, values)}")
        result, of, value = graph.fn.function.signature.result, difference.type, f"%{side}.result"
        yield "call void @lanelens.reset()"
        call = f"call {result} @lanelens.{side}({', '.join(arguments)})"
        yield call if result is VOID else f"{value} = {call}"
        if difference.place:
            value = f"%{side}.left"
            yield f"{value} = load {of}, ptr {self._pointer(difference.place)}, align 1"
        else:
            for step, (holder, index) in enumerate(_path(result, difference.position)):
                opcode, at = (
                    ("extractelement", f"i32 {index}")
                    if isinstance(holder, VectorType)
                    else ("extractvalue", str(index))
                )
                yield f"%{side}.part{step} = {opcode} {holder} {value}, {at}"
                value = f"%{side}.part{step}"
        bits = self._bits()
        cast = "ptrtoint" if isinstance(of, PointerType) else "bitcast"
        yield f"%{side}.bits = {cast} {of} {value} to i{bits}"
        cast = "zext" if bits < 64 else "trunc" if bits > 64 else "bitcast"
        yield f"%{side}.shown = {cast} i{bits} %{side}.bits to i64"

    def _constant(self, of: Type, values: Iterator[Value]) -> str:
        inner = members(of)
        if inner is None:
            return self._scalar(next(values, 0), of)
        text = ", ".join(f"{each} {self._constant(each, values)}" for each in inner)
        return (
            f"<{text}>"
            if isinstance(of, VectorType)
            else f"[{text}]"
            if isinstance(of, ArrayType)
            else f"{{ {text} }}"
        )

    def _scalar(self, value: Value, of: Type) -> str:
        if isinstance(value, Pointer):
            return self._pointer(value)
        if not isinstance(value, int) or not is_lane_type(of):
            return "zeroinitializer"
        return f"bitcast (i{of.bits} {value} to {of})" if isinstance(of, FloatType) else str(value)

    def _pointer(self, pointer: Pointer) -> str:
        if pointer.object is None:
            return "null"
        offset = self._starts[pointer.object] + pointer.offset
        return f"getelementptr (i8, ptr {self._names[pointer.object]}, i64 {offset})"


def _path(of: Type, position: int) -> Iterator[tuple[Type, int]]:
    """The steps from a value to the lane at `position`."""
    while (inner := members(of)) is not None:
        for index, each in enumerate(inner):
            if position < (count := _count(each)):
                yield of, index
                of = each
                break
            position -= count


def _count(of: Type) -> int:
    inner = members(of)
    return 1 if inner is None else sum(map(_count, inner))
