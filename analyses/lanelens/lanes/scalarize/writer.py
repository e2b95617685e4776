"""Writes the twin an instruction at a time, with the blocks and the signature of the original.

An instruction without vectors is copied. One with vectors is written from its nodes in the lane
graph. Vectors remain only where the outside sees them: arguments, results and calls.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Call, GetElementPtr, Instruction, Phi
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import VOID, ArrayType, Type, VectorType, struct_body
from lanelens.ir.values import (
    Aggregate,
    Constant,
    ConstantExpr,
    Operand,
    Splat,
    Value,
)
from lanelens.lanes.graph import MAX_LANES, Kind, Node, lane_graph
from lanelens.lanes.graph.builder import is_lane_type, members
from lanelens.lanes.graph.nodes import ACCESSES, spelling
from lanelens.lanes.scalarize.code import (
    Code,
    DeclinedError,
    Term,
    literal,
    spelt_flags,
    stem_of,
)
from lanelens.lanes.scalarize.lanes import LaneWriter, takes_promises
from lanelens.lanes.views.wires import Wires

_MAX_NODES = 100_000
_STRING = r'"[^"]*"'
# What may belong to one function only. Strings are matched so as to be passed over.
_OWNED = re.compile(
    rf"({_STRING})|,?\s*!(?:dbg|DIAssignID|llvm\.loop)\s+!(?:\d+|\w+\((?:{_STRING}|[^\")])*\))"
    r"|\s+comdat\b(?!\s*\()"
)
_PER_LANE = re.compile(
    r",\s*!(?:tbaa|alias\.scope|noalias|nontemporal|invariant\.load|range|noundef|nonnull|fpmath)\s+!\d+"
)
_UNWRITABLE = (Kind.ASSUME, Kind.ARBITRARY)
_ALWAYS_KEPT = ("!tbaa", "!alias.scope", "!noalias", "!fpmath")


def write_twin(fn: FunctionFacts, name: str) -> str:
    """The definition and the declarations that it needs. Raises `DeclinedError`."""
    function = fn.function
    if function.has_errors or function.has_type_conflict or not function.cfg.is_complete:
        raise DeclinedError("it has errors; fix those first")
    graph = lane_graph(fn)
    if graph.flaw:
        raise DeclinedError(f"'{_quoted(fn, graph.flaw)}' is not valid; fix that first")
    if graph.is_truncated or len(graph.nodes) > _MAX_NODES:
        raise DeclinedError(f"it has over {MAX_LANES} lanes in a vector, or {_MAX_NODES} in all")
    if "blockaddress" in function.source(function.span):
        raise DeclinedError("a 'blockaddress' belongs to one function alone")
    return _Writer(fn).write(name)


def _quoted(fn: FunctionFacts, instruction: Instruction) -> str:
    text = " ".join(fn.function.source(instruction.span).split())
    return text if len(text) <= 100 else f"{text[:97]}..."


def _holds_vector(of: Type) -> bool:
    pending, seen = [of], {of}
    while pending:
        each = pending.pop()
        if isinstance(each, VectorType):
            return True
        body = struct_body(each)
        inner = (
            {each.element} if isinstance(each, ArrayType) else set(body.elements if body else ())
        )
        pending += inner - seen
        seen |= inner
    return False


def _leaves(of: Type) -> Iterator[tuple[tuple[int, ...], Type]]:
    """The scalars and vectors in a type, each with the indices that lead to it."""
    pending: list[tuple[tuple[int, ...], Type]] = [((), of)]
    while pending:
        path, each = pending.pop()
        inner = None if isinstance(each, VectorType) else members(each)
        if inner is None:
            yield path, each
        else:
            pending += reversed([((*path, at), member) for at, member in enumerate(inner)])


class _Writer:
    def __init__(self, fn: FunctionFacts) -> None:
        self._fn, self._function = fn, fn.function
        self._wires = fn.derive(Wires)
        self._graph = self._wires.graph
        self._code = code = Code(fn)
        self._lines: dict[Block, list[str]] = {block: [] for block in self._graph.blocks}
        self._names: dict[Value, str] = {each: each.name for each in fn.function.arguments}
        """Of what stays whole: blocks, scalars, and aggregates without vectors."""
        self._names |= {each: code.own_name(each.name, "bb") for each in fn.function.blocks}
        self._split: dict[Value, list[Term]] = {}
        self._mentions = sorted(fn.function.local_operands, key=lambda each: each.start)
        self._phis: list[tuple[Phi, int]] = []

    def write(self, name: str) -> str:
        function, code = self._function, self._code
        code.lines = self._lines[function.blocks[0]]
        for argument in function.arguments:
            if _holds_vector(argument.type) and function.uses(argument):
                self._refuse_unsplit(argument, argument.name)
                code.stem = stem_of(argument.name)
                self._split[argument] = self._scattered(Term(argument.type, argument.name))
        for block, code.lines in self._lines.items():
            for instruction in block.instructions:
                self._instruction(instruction)
        for phi, at in self._phis:
            self._connect(phi, at)
        body = [
            "\n".join([f"{self._names[block][1:]}:", *self._lines[block]])
            for block in function.blocks
        ]
        definition = "\n".join([f"{self._header(name)} {{", "\n\n".join(body), "}"])
        return "\n\n".join(filter(None, [definition, "\n".join(code.declarations.values())]))

    def _header(self, name: str) -> str:
        function = self._function
        before = function.text[function.span.start : function.signature.name_span.start]
        after = function.text[function.signature.name_span.end : function.body_span.start]
        header = before + name + _without_owned(after).rstrip()
        return f"{header}\n" if ";" in header.rpartition("\n")[2] else header

    def _instruction(self, instruction: Instruction) -> None:
        code = self._code
        code.stem = stem_of(instruction.name) if instruction.name else instruction.opcode
        callee = (instruction.callee_name or "") if isinstance(instruction, Call) else ""
        if callee.startswith("@llvm.dbg."):
            return
        types = [instruction.type, *(each.type for each in instruction.operands)]
        is_scalar = all(is_lane_type(each) or not _holds_vector(each) for each in types)
        if not is_scalar:
            values: list[Value | Operand] = [instruction, *instruction.operands]
            for each in values:
                self._refuse_unsplit(each, _quoted(self._fn, instruction))
        if isinstance(instruction, Phi):
            self._open(instruction)
        elif is_scalar or instruction.opcode == "ret" or self._stays_whole(instruction):
            self._copy(instruction)
        elif not self._wires.is_whole(instruction):
            self._define(instruction, self._expanded(instruction))
        elif instruction.opcode == "call" and not callee.startswith("@llvm."):
            if "musttail" in instruction.flags:
                raise DeclinedError("nothing may stand between a 'musttail' call and its 'ret'")
            self._copy(instruction)
        else:
            what = callee or f"'{_quoted(self._fn, instruction)}'"
            raise DeclinedError(f"{what} cannot be split into lanes")

    def _stays_whole(self, instruction: Instruction) -> bool:
        """Whether it is an intrinsic that says something which no scalar instruction can."""
        return (
            isinstance(instruction, Call)
            and not self._wires.is_whole(instruction)
            and (
                self._stays_masked(instruction)
                or any(
                    node.op in _UNWRITABLE
                    or node.claims
                    or (node.promises and not takes_promises(node))
                    for node in self._graph.made[instruction]
                )
            )
        )

    def _stays_masked(self, instruction: Instruction) -> bool:
        """Whether it is a masked access that plain ones cannot replace.

        A variable mask would need branches. And only the first lane can claim the pointer's
        alignment, but it may be masked off.
        """
        lanes = [node for node in self._graph.made[instruction] if node.op in ACCESSES]
        if any(node.mask for node in lanes):
            return True
        offsets = [node.detail.offset for node in lanes]
        return 0 not in offsets and any(each % lanes[0].detail.align for each in offsets)

    def _refuse_unsplit(self, value: Value | Operand, where: str) -> None:
        if not _holds_vector(value.type):
            return
        lanes = self._graph.lanes(value)
        if not all(is_lane_type(each.type) for each in lanes):
            raise DeclinedError(f"'{where}' has a scalable vector, whose length is not known")

    def _define(self, value: Instruction, lanes: list[Term]) -> None:
        if _holds_vector(value.type):
            self._split[value] = lanes
        elif value.type is not VOID:
            self._names[value] = self._gathered(value.type, lanes).text

    def _copy(self, instruction: Instruction) -> None:
        """With its operands renamed, and its vectors put together first."""
        text, at, pieces = self._function.text, instruction.name_end or instruction.start, []
        first = bisect_left(self._mentions, at, key=lambda each: each.start)
        last = bisect_left(self._mentions, instruction.end, key=lambda each: each.start)
        for operand in self._mentions[first:last]:
            pieces += [text[at : operand.start], self._whole(operand)]
            at = operand.end
        copied = _without_owned("".join([*pieces, text[at : instruction.end]])).lstrip()
        copied = copied.removeprefix("=").lstrip()
        if not instruction.name:
            self._code.lines.append(f"  {copied}")
            return
        result = self._code.add(
            instruction.type, copied, self._code.own_name(instruction.name, "v")
        )
        if _holds_vector(instruction.type):
            self._split[instruction] = self._scattered(result)
        else:
            self._names[instruction] = result.text

    def _expanded(self, instruction: Instruction) -> list[Term]:
        graph, code = self._graph, self._code
        columns = [self._lanes(each) for each in instruction.operands]
        results = graph.lanes(instruction)
        if (routes := graph.routes.get(instruction)) is not None:
            taken = zip(routes, results, strict=True)
            return [columns[r[0]][r[1]] if r else Term(node.type, "poison") for r, node in taken]
        if isinstance(instruction, GetElementPtr):
            head = f"getelementptr {spelt_flags(instruction.flags)}{instruction.source_type}"
            rows = zip(results, self._rows(instruction.operands, len(results)), strict=True)
            return [code.add(n.type, f"{head}, {row}", self._lane_name(n)) for n, row in rows]
        terms: dict[Node, Term] = {}
        for operand, column in zip(instruction.operands, columns, strict=True):
            # A constant that only steers the expansion, such as an alignment, has no nodes.
            terms |= dict(zip(graph.lanes(operand), column, strict=False))
        writer, named = LaneWriter(code, self._metadata(instruction)), set(results)
        for node in graph.made[instruction]:
            if node.op is not Kind.CHECK:
                args = [terms.get(each) or _leaf(each) for each in node.args]
                terms[node] = writer.write(
                    node, args, self._lane_name(node) if node in named else ""
                )
        return [terms.get(node) or _leaf(node) for node in results]

    def _rows(self, operands: Sequence[Operand], count: int) -> list[str]:
        """The operands of each lane of a `getelementptr`. A scalar serves all lanes."""
        columns = [self._lanes(each) for each in operands]
        return [", ".join(str(each[n % len(each)]) for each in columns) for n in range(count)]

    def _lane_name(self, node: Node) -> str:
        assert node.instruction is not None
        if node.lane is None:
            return self._code.own_name(node.instruction.name, "v")
        return self._code.fresh(f"{self._code.stem}.{node.lane}")

    def _metadata(self, instruction: Instruction) -> str:
        """What holds of each lane if it holds of the vector."""
        if not instruction.metadata:
            return ""
        kept = _PER_LANE.findall(self._function.source(instruction.span))
        made = self._graph.made[instruction]
        is_plain = all(n.address for n in made) and not isinstance(instruction, Call)
        return "".join(e for e in kept if is_plain or e.lstrip(", ").startswith(_ALWAYS_KEPT))

    def _open(self, phi: Phi) -> None:
        """Its incoming values may not be written yet."""
        code = self._code
        self._phis.append((phi, len(code.lines)))
        head = f"phi {spelt_flags(phi.flags & FAST_MATH)}"
        if _holds_vector(phi.type):
            lanes = self._graph.lanes(phi)
            self._split[phi] = [
                code.add(n.type, f"{head}{n.type}", self._lane_name(n)) for n in lanes
            ]
        else:
            name = code.own_name(phi.name, "v")
            self._names[phi] = code.add(phi.type, f"{head}{phi.type}", name).text

    def _connect(self, phi: Phi, at: int) -> None:
        is_split = phi in self._split
        columns = [
            [each.text for each in self._lanes(value)] if is_split else [self._whole(value)]
            for value in phi.operands
        ]
        blocks = [self._names[each.value] for each in phi.labels]
        for lane, row in enumerate(zip(*columns, strict=True)):
            incoming = (f"[ {value}, {block} ]" for value, block in zip(row, blocks, strict=True))
            self._lines[phi.block][at + lane] += f" {', '.join(incoming)}"

    def _whole(self, operand: Operand) -> str:
        value = operand.value
        if value in self._names:
            return self._names[value]
        if value in self._split:
            return self._gathered(value.type, self._split[value]).text
        if isinstance(value, Instruction):
            return "poison"  # Only unreachable code may use a value before its definition.
        return self._function.source(operand.span)

    def _lanes(self, operand: Operand) -> list[Term]:
        value, nodes = operand.value, self._graph.lanes(operand)
        if value in self._split:
            return self._split[value]
        if isinstance(value, Constant):
            return self._constant_lanes(operand, nodes)
        if value not in self._names:
            return [Term(node.type, "poison") for node in nodes]
        return self._scattered(Term(operand.type, self._names[value]))

    def _constant_lanes(self, operand: Operand, nodes: Sequence[Node]) -> list[Term]:
        if is_lane_type(operand.type):
            return [Term(operand.type, self._function.source(operand.span))]
        value = operand.value
        if isinstance(value, Aggregate | Splat) and isinstance(value.type, VectorType):
            written = (
                value.elements if isinstance(value, Aggregate) else [value.element] * len(nodes)
            )
            return [Term(each.type, self._function.source(each.span)) for each in written]
        if isinstance(value, ConstantExpr) and value.source_type and nodes and nodes[0].address:
            head = f"getelementptr {spelt_flags(value.flags)}({value.source_type}"
            rows = zip(nodes, self._rows(value.operands, len(nodes)), strict=True)
            return [Term(node.type, f"{head}, {row})") for node, row in rows]
        if isinstance(value, ConstantExpr):
            text = " ".join(self._function.source(operand.span).split())
            raise DeclinedError(f"the constant expression '{text[:60]}' cannot be split into lanes")
        return [_leaf(node) for node in nodes]

    def _scattered(self, whole: Term) -> list[Term]:
        code = self._code
        lanes: list[Term] = []
        for path, of in _leaves(whole.type):
            part = code.add(of, f"extractvalue {whole}, {_indices(path)}") if path else whole
            if not isinstance(of, VectorType):
                lanes.append(part)
                continue
            for lane in range(of.count):
                name = code.fresh(f"{code.stem}.{len(lanes)}")
                lanes.append(code.add(of.element, f"extractelement {part}, i64 {lane}", name))
        return lanes

    def _gathered(self, of: Type, lanes: list[Term]) -> Term:
        code, remaining, whole = self._code, iter(lanes), Term(of, "poison")
        for path, member in _leaves(of):
            if isinstance(member, VectorType):
                part = Term(member, "poison")
                for lane in range(member.count):
                    if (element := next(remaining)).text != "poison":
                        part = code.add(member, f"insertelement {part}, {element}, i64 {lane}")
            else:
                part = next(remaining)
            whole = code.add(of, f"insertvalue {whole}, {part}, {_indices(path)}") if path else part
        return whole


def _indices(path: Sequence[int]) -> str:
    return ", ".join(map(str, path))


def _leaf(node: Node) -> Term:
    if node.op is Kind.CONSTANT:
        return literal(node.type, node.detail)
    if node.op not in (Kind.GLOBAL, Kind.UNDEF, Kind.POISON):
        raise DeclinedError("a constant expression in an aggregate cannot be split into lanes")
    return Term(node.type, node.detail if node.op is Kind.GLOBAL else spelling(node.op))


def _without_owned(text: str) -> str:
    return _OWNED.sub(lambda found: found[1] or "", text)
