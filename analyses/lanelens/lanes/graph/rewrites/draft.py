"""A copy of a function that may be edited."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.ir.entities import Function
from lanelens.ir.instructions import Block, Call, Instruction, Phi
from lanelens.ir.span import Span
from lanelens.ir.types import VOID, IntType
from lanelens.ir.values import Aggregate, Argument, ConstantExpr, IntConstant, Operand, Splat, Value
from lanelens.lanes.graph.build import build
from lanelens.lanes.graph.builder import Passed
from lanelens.lanes.graph.nodes import LaneGraph
from lanelens.semantics.promises import Promise

Made = TypeVar("Made", bound=Instruction)


class RewrittenFacts(FunctionFacts):
    """Its text no longer shows what it does."""

    def __init__(self, function: Function, original: FunctionFacts) -> None:
        super().__init__(function, original.scope)
        self._original = original

    def note(self, span: Span, message: str = "") -> Note:
        return self._original.note(span, message)


class Draft:
    """`open` takes an instruction out, `add` writes in its place, and `close` names its result."""

    def __init__(self, graph: LaneGraph) -> None:
        self.original, self.is_changed = graph, False
        self._text = graph.fn.function.text
        self._graph: LaneGraph | None = None
        self._replaced: dict[Value, Value] = {}
        self._blocks = _Copier(0, {}).blocks(graph.fn.function)
        self._first = self.block = self._blocks[0]
        """Where `add` writes."""
        self._rest: list[Instruction] = []
        self._site: Instruction = self.block.instructions[0]

    @property
    def instructions(self) -> list[Instruction]:
        return [each for block in self._blocks for each in block.instructions]

    @property
    def calls(self) -> list[Call]:
        return [e for e in self.instructions if isinstance(e, Call) and e.opcode == "call"]

    @property
    def graph(self) -> LaneGraph:
        """Of the function as it stands. The next edit spoils it."""
        if self._graph is None:
            original = self.original
            fn = RewrittenFacts(self._function(), original.fn)
            self._graph = build(fn, original.layout, original.vscale)
        return self._graph

    def touch(self) -> None:
        self.is_changed, self._graph = True, None

    def open(self, site: Instruction) -> None:
        self.touch()
        self._site, self._first, self.block = site, site.block, site.block
        instructions = site.block.instructions
        at = instructions.index(site)
        self._rest, instructions[at:] = instructions[at + 1 :], []

    def close(self, result: Value | None = None) -> None:
        if result:
            self._replaced[self._site] = result
        for each in self._rest:
            each.block = self.block
        self.block.instructions += self._rest
        targets = (each.value for each in self._rest[-1].targets)
        for block in (each for each in targets if isinstance(each, Block)):
            for phi in (each for each in block.instructions if isinstance(each, Phi)):
                phi.labels = [use(self.block) if e.value is self._first else e for e in phi.labels]

    def add(self, instruction: Made, name: str = "") -> Made:
        site = self._site
        instruction.block, instruction.start, instruction.end = self.block, site.start, site.end
        instruction.name_end = 0
        if instruction.type is not VOID:
            instruction.name = name or site.name or "%copy"
        if "!dbg" in site.metadata and "!dbg" not in instruction.metadata:
            instruction.metadata = {**instruction.metadata, "!dbg": site.metadata["!dbg"]}
        self.block.instructions.append(instruction)
        return instruction

    def passed(self, operand: Operand, promises: tuple[Promise, ...], name: str = "") -> Passed:
        return self.add(Passed(operand, promises), name)

    def branch(self, targets: Iterable[Block], *condition: Operand) -> None:
        self.add(Instruction("br", VOID, [*condition])).targets = [use(each) for each in targets]

    def phi(self, incoming: list[tuple[Operand, Block]]) -> Phi:
        phi = self.add(Phi("phi", incoming[0][0].type, [each for each, _ in incoming]))
        phi.labels = [use(block) for _, block in incoming]
        return phi

    def new_block(self, name: str) -> Block:
        return Block(self._first.type, name, 0, self._site.start, None)

    def enter(self, block: Block) -> None:
        """Puts it after the current block, and goes on in it."""
        self._blocks.insert(self._blocks.index(self.block) + 1, block)
        block.start, block.label_span, self.block = self._site.start, None, block

    def body_of(self, callee: Function, arguments: Iterable[Value]) -> list[Block]:
        """A copy that is not yet part of the function. Constants keep their text, after its own."""
        offset = self._text.find(callee.text)
        if offset < 0:
            offset, self._text = len(self._text), self._text + callee.text
        return _Copier(offset, dict(zip(callee.arguments, arguments, strict=True))).blocks(callee)

    def _function(self) -> Function:
        instructions = self.instructions
        for number, block in enumerate(self._blocks):
            block.index = number
        for number, instruction in enumerate(instructions):
            instruction.index = number
            for operand in instruction.used_values():
                while operand.value in self._replaced:
                    operand.value = self._replaced[operand.value]
        function = self.original.fn.function
        named: list[Argument | Block | Instruction]
        named = [*instructions, *self._blocks, *function.arguments]
        return replace(
            function,
            text=self._text,
            blocks=list(self._blocks),
            instructions=instructions,
            locals={each.name: each for each in named if each.name},
            local_operands=[],
            debug_records=[],
        )


def use(value: Value) -> Operand:
    return Operand(value.type, value, 0, 0)


def integer(bits: int, value: int) -> Operand:
    return use(IntConstant(IntType(bits), value % (1 << bits)))


class _Copier:
    def __init__(self, offset: int, values: dict[Value, Value]) -> None:
        """`offset` is where the function's text now begins."""
        self._offset, self._values = offset, values

    def blocks(self, function: Function) -> list[Block]:
        blocks = []
        for old in function.blocks:
            block = self._values[old] = replace(old, instructions=[])
            blocks.append(block)
            for each in old.instructions:
                made = self._values[each] = copy.copy(each)
                made.block = block
                block.instructions.append(made)
        for each in (each for block in blocks for each in block.instructions):
            each.operands, each.targets = self._all(each.operands), self._all(each.targets)
            if isinstance(each, Phi):
                each.labels = self._all(each.labels)
            elif isinstance(each, Call):
                each.callee = self._operand(each.callee)
                each.bundles = [replace(e, operands=self._all(e.operands)) for e in each.bundles]
        return blocks

    def _all(self, operands: Iterable[Operand]) -> list[Operand]:
        return [self._operand(each) for each in operands]

    def _operand(self, operand: Operand) -> Operand:
        value, offset = self._values.get(operand.value, operand.value), self._offset
        if offset and isinstance(value, ConstantExpr):
            value = replace(value, operands=self._all(value.operands))
        elif offset and isinstance(value, Aggregate):
            value = replace(value, elements=self._all(value.elements))
        elif offset and isinstance(value, Splat):
            value = replace(value, element=self._operand(value.element))
        start, end = operand.start + offset, operand.end + offset
        return Operand(operand.type, value, start, end, operand.attributes)
