"""Sees through what only moves bits: bitcasts, stores that are read back, and settled selects.

A node that is made here is for printing alone, and never enters the graph.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.types import I1, I64, FloatType, IntType, Type, VectorType
from lanelens.lanes.graph import Access, Address, Formulas, Kind, Lanes, Node, lane_graph
from lanelens.lanes.graph.dependences import Writers
from lanelens.lanes.graph.formula import name_of, short_name
from lanelens.lanes.graph.nodes import ACCESSES, NO_FLAGS, Op, spelling
from lanelens.semantics.integers import ICmp

_MAX_STEPS = 2000
_MAX_PIECES = 64
_MAX_NESTING = 40
_MAX_ELEMENT = 60
_TRANSPARENT = {*ACCESSES, Kind.SLICE, Kind.CONCAT, Kind.BITCAST, Kind.SELECT, Kind.INSERT}
_SHORT_TYPES = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


class _Piece(NamedTuple):
    """`width` bits of a node, from bit `low` up."""

    node: Node
    low: int
    width: int


def stand_in(like: Node, op: Op, of: Type, args: Lanes = (), detail: Any = None) -> Node:
    """A node with the name and place of `like`."""
    return Node(like.number, op, of, args, detail, like.instruction, like.lane, NO_FLAGS)


class Origins:
    """Get it by `fn.derive(Origins)`."""

    def __init__(self, fn: FunctionFacts) -> None:
        self._graph = lane_graph(fn)
        self._writers = Writers(self._graph)
        self._is_little = not self._graph.layout.big_endian
        self._resolved: dict[Node, Node] = {}
        self._known: dict[Node, list[_Piece]] = {}
        self._stored: dict[Node, list[Node]] = {}
        self._nesting = 0
        self._formulas = Formulas(0, self.resolve)
        self.overwriters: dict[Node, Node] = {}
        """For a load that has been resolved: an earlier write that may or may not reach it."""
        self.wholes: dict[Node, Node] = {}
        """For a node that is printed as part of another value: a lane of that value."""

    def resolve(self, node: Node) -> Node:
        if node.op not in _TRANSPARENT:
            return self._indexed(node) if node.op is Kind.EXTRACT else node
        if node not in self._resolved:
            if self._nesting > _MAX_NESTING:
                return node
            self._nesting += 1
            found = self._resolved[node] = self._resolve(node)
            self._resolved.setdefault(found, found)
            self._nesting -= 1
        return self._resolved[node]

    def stores(self, load: Node) -> list[Node]:
        """The stores that certainly wrote all the bytes of a load, by address; or none."""
        if load not in self._stored:
            self._stored[load] = []
            missing, found = set(range(load.detail.size)), []
            for edge in self._writers.reaching(load):
                store = edge.earlier
                start = self._writers.distance(load, store) if edge.is_certain else 0
                covered = range(start, start + store.detail.size) if edge.is_certain else ()
                if not edge.is_certain or not missing.issuperset(_clipped(covered, load)):
                    self.overwriters[load] = store
                    break
                found.append((start, store.number, store))
                missing.difference_update(covered)
                if not missing:
                    self._stored[load] = [each for _, _, each in sorted(found)]
                    break
            else:
                if found:
                    self.overwriters[load] = found[0][2]
        return self._stored[load]

    def _resolve(self, node: Node) -> Node:
        for _ in range(_MAX_STEPS):
            if (same := self._same(node)) is None:
                break
            node = same
            if node in self._resolved:
                return self._resolved[node]
        if node.op is Kind.INSERT:
            index, old, new = node.args
            here = stand_in(node, Kind.CONSTANT, I64, (), node.lane)
            test = Node(
                node.number, ICmp.at(I64, I1, "eq"), I1, (index, here), None, None, None, NO_FLAGS
            )
            return stand_in(node, Kind.SELECT, node.type, (test, new, old))
        if node.op in (Kind.LOAD, Kind.SLICE, Kind.CONCAT, Kind.BITCAST) and (
            width := _width(node.type)
        ):
            pieces = self._pieces(_Piece(node, 0, width))
            if pieces and pieces != [_Piece(node, 0, width)]:
                self._known[node] = pieces
                return self._assembled(node, pieces)
        return self._rebased(node) if node.op in ACCESSES else self._indexed(node)

    def _same(self, node: Node) -> Node | None:
        """An earlier node with the very same value."""
        if node.op is Kind.SELECT and node.args[0].op is Kind.CONSTANT:
            return node.args[1 if node.args[0].detail else 2]
        if node.op is Kind.BITCAST and node.args[0].type == node.type:
            return node.args[0]
        if node.op is Kind.LOAD and len(stores := self.stores(node)) == 1:
            value = stores[0].args[1]
            if value.type == node.type and not self._writers.distance(node, stores[0]):
                return value
        return None

    def _indexed(self, node: Node) -> Node:
        """`v[i]` for an extract at a variable index."""
        if node.op is not Kind.EXTRACT or node.instruction is None:
            return node
        vector, index = node.instruction.operands[0], node.args[0]
        name = getattr(vector.value, "name", "")
        position = getattr(node.instruction.operands[1].value, "name", "") or spelling(index.op)
        if not name:
            return node
        text = f"{short_name(name)}[{short_name(position) if position[0] == '%' else position}]"
        return self._resolved.setdefault(node, stand_in(node, Kind.EXPRESSION, node.type, (), text))

    def _rebased(self, access: Node) -> Node:
        """Merges the address once more, since unoptimised code keeps its pointers in memory."""
        assert access.address is not None
        base, indices, offset = access.address
        base = self.resolve(base)
        if base is access.address.base:
            return access
        if base.op is Kind.GETELEMENTPTR and base.address:
            outer = base.address
            base, indices, offset = outer.base, outer.indices + indices, outer.offset + offset
        moved = stand_in(access, access.op, access.type, access.args, access.detail)
        moved.address = Address(base, indices, offset)
        self.wholes[moved] = self.wholes.get(access, access)
        return moved

    def _pieces(self, whole: _Piece) -> list[_Piece] | None:
        """The same bits as pieces of what computed them, the least significant first."""
        done: list[_Piece] = []
        pending = [whole]
        for _ in range(_MAX_STEPS):
            if not pending:
                return done
            piece = pending.pop()
            if parts := self._known.get(piece.node) or list(self._parts(piece.node)):
                pending += reversed(list(_cut(parts, piece.low, piece.width)))
            elif done and self._continues(done[-1], piece):
                done[-1] = done[-1]._replace(width=done[-1].width + piece.width)
            elif len(done) < _MAX_PIECES:
                done.append(piece)
            else:
                break
        return None

    def _parts(self, node: Node) -> Iterator[_Piece]:
        width = _width(node.type)
        if node.op is Kind.SLICE:
            yield _Piece(node.args[0], node.detail, width)
        elif node.op in (Kind.CONCAT, Kind.BITCAST):
            if all(_width(each.type) for each in node.args):
                yield from (_Piece(each, 0, _width(each.type)) for each in node.args)
        elif same := self._same(node):
            yield _Piece(same, 0, width)
        elif node.op is Kind.LOAD and width == 8 * node.detail.size:
            stores = self.stores(node)
            if stores and all(_width(each.args[1].type) == 8 * each.detail.size for each in stores):
                order = 1 if self._is_little else -1
                parts = [_Piece(each.args[1], 0, 8 * each.detail.size) for each in stores]
                before = -8 * self._writers.distance(node, stores[0])
                after = sum(each.width for each in parts) - before - width
                yield from _cut(parts[::order], before if self._is_little else after, width)

    def _continues(self, first: _Piece, second: _Piece) -> bool:
        """Whether the two lie side by side in one node, one vector argument or one load."""
        a, b = first.node, second.node
        if a is b:
            return first.low + first.width == second.low
        if not self._is_viewable(first) or not self._is_viewable(second) or a.op != b.op:
            return False
        is_same = a.detail is b.detail if a.op is Kind.ARGUMENT else a.instruction is b.instruction
        if a.op is Kind.LOAD:
            is_same = is_same and a.args[0] is b.args[0]
        return is_same and _start(first) + first.width == _start(second)

    def _is_viewable(self, piece: _Piece) -> bool:
        """Whether it can be named as a lane of another width, or as a load of another size."""
        node = piece.node
        if not self._is_little or piece.low % 8 or piece.width % 8 or _width(node.type) % 8:
            return False
        if node.op is Kind.ARGUMENT:
            return isinstance(node.detail.type, VectorType)
        if node.op in (Kind.PHI, Kind.RESULT):
            return bool(node.instruction and isinstance(node.instruction.type, VectorType))
        return node.op is Kind.LOAD and node.mask is None

    def _assembled(self, like: Node, pieces: list[_Piece]) -> Node:
        if len(pieces) == 1:
            return self._part(like, pieces[0], like.type)
        if all(each.node.op is Kind.CONSTANT for each in pieces):
            value = 0
            for node, low, width in reversed(pieces):
                value = value << width | (node.detail >> low) % (1 << width)
            return stand_in(like, Kind.CONSTANT, like.type, (), value)
        parts = tuple(self._part(like, each, IntType(each.width)) for each in pieces)
        for part in parts:
            self._resolved.setdefault(part, part)
        return stand_in(like, Kind.CONCAT, like.type, parts)

    def _part(self, like: Node, piece: _Piece, of: Type) -> Node:
        node, low, width = piece
        if not low and node.type == of:
            return self.resolve(node)
        if node.op in (Kind.POISON, Kind.UNDEF):
            return stand_in(node, node.op, of, (), node.detail)
        if node.op is Kind.CONSTANT:
            return stand_in(node, Kind.CONSTANT, of, (), (node.detail >> low) % (1 << width))
        if self._is_viewable(piece):
            return self._viewed(piece, of)
        if width == _width(node.type):
            return stand_in(like, Kind.BITCAST, of, (node,))
        return stand_in(like, Kind.SLICE, of, (node,), low)

    def _viewed(self, piece: _Piece, of: Type) -> Node:
        node, start, width = piece.node, _start(piece), piece.width
        name, unit = name_of(node).rpartition("[")[0], _SHORT_TYPES.get(str(of), of)
        text, address = f"{name}.{unit}[{start // width}]", None
        if node.address:
            load = stand_in(node, Kind.LOAD, of, node.args, Access(0, width // 8, 1))
            load.address = node.address._replace(offset=node.address.offset + piece.low // 8)
            load = self._rebased(load)
            self._resolved[load], address = load, load.address
            spelt = self._formulas.of(load)
            if len(spelt) > _MAX_ELEMENT:  # Such texts nest, as one load gives the next its index.
                text = f"{name_of(node)}.bits({piece.low}..{piece.low + width - 1})"
                text = (
                    text if piece.low + width <= _width(node.type) else spelt[:_MAX_ELEMENT] + "…"
                )
            elif spelt[0] == "*":
                text = f"load.{unit}{spelt[1:]}"
            else:
                text = _typed(spelt, f".{unit}")
        elif start % width:
            text = f"{name}.bits({start}..{start + width - 1})"
        part = stand_in(node, Kind.EXPRESSION, of, (), text)
        self.wholes[part], part.address = node, address
        return part


def _typed(element: str, unit: str) -> str:
    """`a[i]` as `a.i8[i]`."""
    depth = 0
    for at in reversed(range(len(element))):
        depth += (element[at] == "]") - (element[at] == "[")
        if not depth:
            return element[:at] + unit + element[at:]
    return element


def _width(of: Type) -> int:
    return of.bits if isinstance(of, IntType | FloatType) else 0


def _start(piece: _Piece) -> int:
    """In bits, within the vector or past the load's pointer."""
    node = piece.node
    lanes_before = 8 * node.detail.offset if node.address else (node.lane or 0) * _width(node.type)
    return int(lanes_before + piece.low)


def _clipped(covered: range | tuple[()], load: Node) -> Iterator[int]:
    return (each for each in covered if 0 <= each < load.detail.size)


def _cut(parts: list[_Piece], low: int, width: int) -> Iterator[_Piece]:
    """A range of the bits that `parts` make up."""
    at = 0
    for part in parts:
        start, end = max(low, at), min(low + width, at + part.width)
        if start < end:
            yield _Piece(part.node, part.low + start - at, end - start)
        at += part.width
