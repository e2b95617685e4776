"""The table of a value's lanes: where each comes from, its formula, and whether it matters."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.prose import Code, Inline, Link, Paragraph, Passage, Strong, Table
from lanelens.ir.instructions import Instruction, Phi
from lanelens.ir.types import FloatType, IntType
from lanelens.ir.values import Value
from lanelens.lanes.graph import Formulas, Kind, Node
from lanelens.lanes.graph.formula import name_of
from lanelens.lanes.graph.nodes import spelling
from lanelens.lanes.views.demand import Demand
from lanelens.lanes.views.loops.counting import Counting
from lanelens.lanes.views.loops.hover import rounds_column
from lanelens.lanes.views.origins import Origins
from lanelens.lanes.views.poison import Poison
from lanelens.lanes.views.runs import Cell, Row, Run, fold
from lanelens.lanes.views.wires import Wires

_MAX_ROWS = 20
_MAX_LANES = 256
_MAX_SOURCES = 4
_MAX_BLOCKS = 4
_MAX_PHIS = 2
_WIDTH = 64


class Tables:
    """For one hover. It remembers the PHIs at which its formulas were cut short."""

    def __init__(self, fn: FunctionFacts, counting: Counting | None = None) -> None:
        self._fn, self._counting = fn, counting
        self._wires = fn.derive(Wires)
        self._origins = fn.derive(Origins)
        self._poison = fn.derive(Poison)
        self._formulas = Formulas(_WIDTH, self._through)
        self._phis: dict[Node, None] = {}
        self._written: list[str] = []
        letters = (each for n in count() for each in (f"k{n}" if n else "k", "n", "j", "m"))
        self.letter = next(
            each
            for each in letters
            if f"%{each}" not in fn.function.locals and not (counting and counting.letter == each)
        )

    def of(self, value: Value, only: int | None = None) -> list[Passage]:
        """All lanes of an argument, a result or a store, or only one."""
        slots = self._wires.slots(value)
        is_store = not self._wires.graph.lanes(value)
        lanes = range(max(slots, default=-1) + 1) if only is None else range(only, only + 1)
        shown = lanes[:_MAX_LANES]
        header: list[Cell]
        if isinstance(value, Phi) and slots and slots[0].op is Kind.PHI:
            header, rows = self._incoming([slots[lane] for lane in shown])
        elif is_store:
            header = [["To"], ["From"], ["Formula"]]
            rows = [self._stored(slots.get(lane)) for lane in shown]
        else:
            header = [["From"], ["Formula"]]
            rows = [[self._from(slots[n], value), self.formula(slots[n])] for n in shown]
        if self._counting and all(lane in slots for lane in shown):
            title, cells = rounds_column(self._counting, [slots[lane] for lane in shown])
            header, rows = [[title], *header], [[a, *b] for a, b in zip(cells, rows, strict=True)]
        unused = set() if is_store else set(self._fn.derive(Demand).unused(value))
        for lane, row in zip(shown, rows, strict=True):
            row.append(self._marks(slots.get(lane), is_unused=lane in unused))
        is_scalar = len(slots) == 1 and value.type.fixed_lanes is None and not any(slots)
        return self._table([*header, [""]], rows, lanes, is_scalar=is_scalar)

    def loose_ends(self, besides: Value) -> list[Passage]:
        """What the formulas leave open: chiefly, what their PHIs are on each edge."""
        text = " ".join(self._written)
        named: dict[Instruction, list[Node]] = {}
        for node in list(self._phis):
            phi = node.instruction
            if phi and phi is not besides and _mentions(text, name_of(node).partition("[")[0]):
                named.setdefault(phi, []).append(node)
        passages: list[Passage] = []
        if "concat(" in text:
            passages.append(Paragraph([Code("concat"), " lists the least significant part first."]))
        for phi, nodes in sorted(named.items(), key=lambda e: e[1][0].lane is None)[:_MAX_PHIS]:
            slots = self._wires.slots(phi)
            lanes = (
                range(len(slots)) if len(nodes) > 1 else range(len(slots))[nodes[0].lane or 0 :][:1]
            )
            header, rows = self._incoming([slots[lane] for lane in lanes[:_MAX_LANES]])
            passages.append(Paragraph(["where ", self._link(phi.name, nodes[0]), " is"]))
            passages += self._table(header, rows, lanes, is_scalar=nodes[0].lane is None)
        return passages

    def formula(self, node: Node) -> Cell:
        self._written.append(self._formulas.of(node))
        return [Code(self._written[-1])]

    def _through(self, node: Node) -> Node:
        node = self._origins.resolve(node)
        node = self._counting.through(node) if self._counting else node
        whole = self._origins.wholes.get(node, node) if node.op is Kind.EXPRESSION else node
        if whole.op is Kind.PHI:
            self._phis[whole] = None
        return node

    def _incoming(self, lanes: Sequence[Node]) -> tuple[list[Cell], list[list[Cell]]]:
        blocks = lanes[0].detail[:_MAX_BLOCKS]
        header: list[Cell] = [
            ["From ", Link(Code(block.name), self._fn.note(block.label_span or block.span))]
            for block in blocks
        ]
        rows = [[self._linked_formula(each) for each in n.args[:_MAX_BLOCKS]] for n in lanes]
        if rest := len(lanes[0].detail) - len(blocks):
            header.append([f"{rest} more"])
            rows = [[*row, ["…"]] for row in rows]
        return header, rows

    def _linked_formula(self, node: Node) -> Cell:
        self.formula(node)
        return [self._link(self._written[-1], self._origins.resolve(node))]

    def _stored(self, store: Node | None) -> list[Cell]:
        if store is None:
            return [["not stored"], [], []]
        address = self._through(store).address
        assert address is not None
        guard = [" if ", *self.formula(store.mask)] if store.mask else []
        target = [Code(self._formulas.address(address)), *guard]
        return [target, self._sources([store.args[1]]), self.formula(store.args[1])]

    def _from(self, node: Node, value: Value) -> Cell:
        """Where the lane was made or, if that is here, where its operands were."""
        found = self._origins.resolve(node)
        is_own = found.instruction is value and found.op is not Kind.LOAD and bool(found.args)
        cell = self._sources(self._operands(found) if is_own else [node])
        stores = self._origins.stores(node) if node.op is Kind.LOAD else []
        if stores and (place := self._place(stores[0])):
            return [*cell, " via ", Link("a store", place)]
        return cell

    def _operands(self, node: Node) -> list[Node]:
        """Those of the instruction, past the steps into which it was expanded."""
        found: dict[Node, None] = {}
        pending = list(reversed(node.parents))
        while pending and len(found) < _MAX_LANES:
            each = pending.pop()
            inner = self._origins.resolve(each)
            if (
                inner.instruction in (node.instruction, None)
                and inner.op is not Kind.LOAD
                and inner.args
            ):
                pending += reversed(inner.parents)
            else:
                found[each] = None
        return [each for each in found if each.op is not Kind.CONSTANT]

    def _sources(self, nodes: Sequence[Node]) -> Cell:
        is_cut = len(nodes) > _MAX_SOURCES
        links: list[Inline] = [self._source(each) for each in (nodes[:2] if is_cut else nodes)]
        if is_cut:
            links += ["…", self._source(nodes[-1])]
        return _separated(links, ", ")

    def _source(self, node: Node) -> Inline:
        node = self._origins.resolve(node)
        if self._counting and (counted := self._counting.through(node)).address:
            node = counted
        if node.op in (Kind.LOAD, Kind.EXPRESSION) and node.address:
            return self._link(self._formulas.address(node.address), node)
        if node.op is Kind.POISON and (place := self._place(node)):
            return Link(node.detail or "poison", place)
        if node.op in (Kind.CONSTANT, Kind.UNDEF, Kind.POISON):
            return "constant"
        part = ""
        if node.op is Kind.SLICE and isinstance(node.type, IntType | FloatType):
            part = f".bits({node.detail}..{node.detail + node.type.bits - 1})"
        if node.op in (Kind.SLICE, Kind.BITCAST):
            node = node.args[0]
        text = (
            str(node.detail) if node.op in (Kind.GLOBAL, Kind.EXPRESSION) else name_of(node) + part
        )
        is_local = node.op is Kind.ARGUMENT or node.instruction or node in self._origins.wholes
        return self._link(
            f"%{text}" if is_local and text[:1] != "%" else text or spelling(node.op), node
        )

    def _link(self, text: str, node: Node) -> Inline:
        place = self._place(self._origins.wholes.get(node, node))
        return Link(Code(text), place) if place else Code(text)

    def _place(self, node: Node) -> Note | None:
        if node.op is Kind.ARGUMENT:
            return self._fn.note(node.detail.span)
        return self._fn.note(node.instruction.span) if node.instruction else None

    def _marks(self, node: Node | None, *, is_unused: bool) -> Cell:
        marks: list[Inline] = []
        if node is not None:
            value = node.args[1] if node.op is Kind.STORE else node
            found = self._origins.resolve(value)
            if value in self._poison or found in self._poison:
                marks.append(Strong("poison"))
            write = self._origins.overwriters.get(self._origins.wholes.get(found, found))
            if write and (place := self._place(write)):
                marks.append(Link("may have been overwritten", place))
        return _separated([*marks, *(["unused"] if is_unused else [])], ", ")

    def _table(
        self, header: list[Cell], rows: Sequence[Row], lanes: range, *, is_scalar: bool
    ) -> list[Passage]:
        kept = [at for at in range(len(header)) if any(row[at] for row in rows)]
        header, rows = [header[at] for at in kept], [[row[at] for at in kept] for row in rows]
        if not kept:
            return []
        if is_scalar:
            return [Table(header, rows)]
        runs = fold(rows, self.letter) if len(lanes) > 1 else [Run(lanes, str(lanes[0]), rows[0])]
        if len(runs) > _MAX_ROWS and (grid := _grid(header, rows)):
            return [grid]
        runs = runs[:_MAX_ROWS]
        table = Table([["Lane"], *header], [[[run.label], *run.row] for run in runs])
        if left := len(lanes) - sum(len(run.lanes) for run in runs):
            return [table, Paragraph(f"{left} more lanes; hover over a mask element to see one.")]
        return [table]


def _grid(header: list[Cell], rows: Sequence[Row]) -> Table | None:
    """Several lanes to a row, if their formulas are short."""
    if ["Formula"] not in header:
        return None
    formula, across = header.index(["Formula"]), 4 if len(rows) <= 32 else 8
    cells: list[Cell] = []
    for row in rows:
        links = [each for each in row[formula - 1] if isinstance(each, Link)] if formula else []
        text = next((each for each in row[formula] if isinstance(each, Code)), Code("-"))
        if len(text.text) * across > 2 * _WIDTH:
            return None
        marks = [" ", *row[-1]] if formula < len(row) - 1 and row[-1] else []
        cells.append([Link(text, links[0].target) if links else text, *marks])
    if len(cells) > across * _MAX_ROWS:
        return None
    cells += [[]] * (-len(cells) % across)
    lines: Mapping[int, list[Cell]] = {
        at: cells[at : at + across] for at in range(0, len(cells), across)
    }
    return Table(
        ["Lane", *(f"+{n}" for n in range(across))], [[str(at), *row] for at, row in lines.items()]
    )


def _separated(pieces: Iterable[Inline], by: str) -> list[Inline]:
    return [each for piece in pieces for each in (by, piece)][1:]


def _mentions(text: str, name: str) -> bool:
    return (
        re.search(rf"(?<![-\w%.$]){re.escape(name)}(?![\w$]|\.(?![ifb]\w+[\[(]))", text) is not None
    )
