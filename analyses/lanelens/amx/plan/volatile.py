"""Rewrites a managed function's body into groups, between which no tile is alive."""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from lanelens.amx.intrinsics import (
    GROUP,
    MANAGED_SUFFIX,
    MAX_COLSB,
    MAX_ROWS,
    PREFIX,
    Kind,
    TileCall,
    Usage,
    cast_source,
)
from lanelens.amx.plan.module import bare
from lanelens.core.analysis import RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.layouts import layout_of
from lanelens.ir.instructions import Block, Instruction, Phi
from lanelens.ir.types import X86_AMX
from lanelens.ir.values import Operand, Value

_IMAGE = "<256 x i32>"
"""Holds the largest tile."""
_LOAD = f"{PREFIX}tileloadd64{MANAGED_SUFFIX}"
_STORE = f"{PREFIX}tilestored64{MANAGED_SUFFIX}"


class Slot(NamedTuple):
    role: str
    """`C`, `A`, `B` or `result` in a multiply, and otherwise empty."""
    tile: str
    """Its name in the original."""
    rows: str
    colsb: str
    """Like `rows`, an `i16` operand without its type."""


@dataclass(slots=True)
class Group:
    key: TileCall
    slots: list[Slot] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    """What computes shapes and strides, before the configuration."""
    body: list[str] = field(default_factory=list)


class Volatile:
    """`lines` is the function's new body, and `allocas` must stand at its start."""

    def __init__(self, fn: FunctionFacts) -> None:
        self._function, self._usage = fn.function, fn.derive(Usage)
        self._layout = layout_of(fn.scope)
        prefixes = (f"%amx{n or ''}." for n in count())
        self.prefix = next(each for each in prefixes if each not in fn.function.text)
        self._numbers = count()
        self._homes: dict[Value, str] = {}
        self.allocas: list[str] = []
        self.lines: list[str | Group] = []
        self._phi_inputs: dict[tuple[Block, Value], str] = {}
        casts = [each for each in fn.function.instructions if cast_source(each)]
        # A vector is the tile's image in memory. llc packs its rows, except for a bitcast.
        self._is_packed = any(each.opcode != "bitcast" for each in casts)
        if self._is_packed and any(each.opcode == "bitcast" for each in casts):
            raise RequestError(
                "this function mixes bitcasts of tiles with the cast intrinsics, which lay "
                "rows out differently; use one kind"
            )
        for block in fn.function.blocks:
            self._block(block)

    @property
    def groups(self) -> list[Group]:
        return [each for each in self.lines if isinstance(each, Group)]

    def _fresh(self, stem: str) -> str:
        return f"{self.prefix}{stem}{next(self._numbers)}"

    def _text(self, operand: Operand) -> str:
        return self._function.source(operand.span)

    def _root(self, tile: Value) -> Value:
        """Looks through pairs of casts, as llc does."""
        for _ in self._function.instructions:
            vector = cast_source(tile) if isinstance(tile, Instruction) else None
            inner = (
                cast_source(vector.value)
                if vector and isinstance(vector.value, Instruction)
                else None
            )
            if inner is None:
                break
            tile = inner.value
        return tile

    def _home(self, tile: Value) -> str:
        """The stack slot that holds a tile between groups."""
        tile = self._root(tile)
        if tile not in self._homes:
            name = tile.name[1:] if isinstance(tile, Instruction) else '"'
            home = self._fresh("home") if '"' in name else f"{self.prefix}home.{name}"
            self._homes[tile] = home
            self.allocas.append(f"{home} = alloca {_IMAGE}, align 64")
        return self._homes[tile]

    def _block(self, block: Block) -> None:
        self.lines.append(f"{block.name[1:]}:")
        after_phis: list[str] = []
        for instruction in block.instructions:
            if not isinstance(instruction, Phi):
                self.lines += after_phis
                after_phis = []
            if instruction.is_terminator:
                self._leave(block)
            if isinstance(instruction, Phi) and instruction.type == X86_AMX:
                after_phis.append(self._phi(instruction))
            elif call := self._usage.calls.get(instruction):
                self._tile_call(call)
            elif source := cast_source(instruction):
                self._cast(instruction, source)
            elif X86_AMX in (instruction.type, *(each.type for each in instruction.operands)):
                raise RequestError(
                    f"the O0 model has no place for this {instruction.opcode} of x86_amx: "
                    + bare(self._function, instruction)
                )
            elif text := bare(self._function, instruction):
                self.lines.append(text)

    def _phi_input(self, block: Value, tile: Value) -> str:
        if not isinstance(tile, Instruction) or not isinstance(block, Block):
            return "poison"
        if (block, tile) not in self._phi_inputs:
            self._phi_inputs[block, tile] = self._fresh("image")
        return self._phi_inputs[block, tile]

    def _phi(self, phi: Phi) -> str:
        """The images meet in a PHI, since copying home to home would break tiles that swap."""
        incoming = (
            f"[ {self._phi_input(label.value, value.value)}, {self._text(label)} ]"
            for value, label in phi.incoming
        )
        self.lines.append(f"{phi.name} = phi {_IMAGE} {', '.join(incoming)}")
        return f"store {_IMAGE} {phi.name}, ptr {self._home(phi)}, align 64"

    def _leave(self, block: Block) -> None:
        tiles = (
            value.value
            for successor in self._function.cfg.successors[block]
            for phi in successor.instructions
            if isinstance(phi, Phi) and phi.type == X86_AMX
            for value, label in phi.incoming
            if label.value is block and isinstance(value.value, Instruction)
        )
        for tile in dict.fromkeys(tiles):
            image = self._phi_input(block, tile)
            self.lines.append(f"{image} = load {_IMAGE}, ptr {self._home(tile)}, align 64")

    def _cast(self, cast: Instruction, source: Operand) -> None:
        vector = source.type if cast.type == X86_AMX else cast.type
        if (self._layout.store_size(vector) or 0) > MAX_ROWS * MAX_COLSB:
            raise RequestError(f"{cast.name} casts a vector that is larger than any tile")
        if cast.type == X86_AMX:
            if self._root(cast) is cast:
                self.lines.append(
                    f"store {vector} {self._text(source)}, ptr {self._home(cast)}, align 64"
                )
        elif not all(cast_source(use.user) for use in self._function.uses(cast)):
            self.lines.append(
                f"{cast.name} = load {vector}, ptr {self._home(source.value)}, align 64"
            )

    def _tile_call(self, call: TileCall) -> None:
        if not call.touches_data:
            if call.kind is not Kind.CONFIGURE:
                self.lines.append(bare(self._function, call.call))
            return
        if call.call.opcode != "call":
            raise RequestError(
                f"the O0 model has no place for an {call.call.opcode} of {call.name}"
            )
        group, name = Group(call), call.call.name
        rows, colsb = (self._text(call.operand(part)) for part in "mn")
        shapes = [("", rows, colsb)]
        if call.kind is Kind.DOT:
            inner = call.operand("k")
            shapes = [
                ("C", rows, colsb),
                ("A", rows, self._text(inner)),
                ("B", self._b_rows(group, inner), colsb),
            ]
        reloads = {}
        for (role, *shape), tile in zip(shapes, call.tiles, strict=False):
            root = self._root(tile.value)
            slot = Slot(
                role, root.name if isinstance(root, Instruction) else self._text(tile), *shape
            )
            reloads[tile] = self._fresh(role.lower() or "tile")
            group.slots.append(slot)
            group.body.append(
                f"{reloads[tile]} = call x86_amx {_LOAD}({self._access(group, slot, root)})"
            )
        arguments = (
            f"{each.type} {reloads.get(each) or self._text(each)}" for each in call.call.operands
        )
        result = f"{name} = " if name else ""
        group.body.append(
            f"{result}call {call.call.type} {call.call.callee_name}({', '.join(arguments)})"
        )
        if call.writes_tile:
            slot = Slot("result" if group.slots else "", name, rows, colsb)
            group.slots.append(slot)
            group.body.append(
                f"call void {_STORE}({self._access(group, slot, call.call)}, x86_amx {name})"
            )
        self.lines.append(group)

    def _b_rows(self, group: Group, inner: Operand) -> str:
        if (number := inner.as_unsigned()) is not None:
            return str(number // GROUP)
        name = self._fresh("rows")
        group.setup.append(f"{name} = udiv i16 {self._text(inner)}, {GROUP}")
        return name

    def _access(self, group: Group, slot: Slot, tile: Value) -> str:
        """The operands that move a tile to or from its home."""
        stride = slot.colsb if self._is_packed else str(MAX_COLSB)
        if not stride.isdigit():
            stride = self._fresh("stride")
            group.setup.append(f"{stride} = zext i16 {slot.colsb} to i64")
        return f"i16 {slot.rows}, i16 {slot.colsb}, ptr {self._home(tile)}, i64 {stride}"
