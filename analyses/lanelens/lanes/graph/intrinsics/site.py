"""A call that is being expanded from `Lane` expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lanelens.ir.instructions import Call
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import I1, VOID, FloatType, PointerType, Type
from lanelens.lanes.graph.builder import Builder
from lanelens.lanes.graph.intrinsics.lane import Lane, Vector, constant, expect
from lanelens.lanes.graph.intrinsics.masked import masked_lane
from lanelens.lanes.graph.nodes import NO_FLAGS, Access, Kind, Lanes, Node, Route, constant_of
from lanelens.semantics.fast_math import fast_math
from lanelens.semantics.floats import Arithmetic, FCmp

ALWAYS = constant(I1, 1)


@dataclass(frozen=True)
class Site:
    b: Builder
    call: Call
    of: Type
    """Of a lane of the result."""
    count: int
    """How many lanes are wanted."""

    @property
    def zero(self) -> Lane:
        return constant(self.of, 0)

    def address(self, pointer: Lane, index: Lane, scale: int) -> Lane:
        return leaf(self.b.stepped(self.node(pointer, None), self.node(index, None), scale))

    def load(
        self, pointer: Lane, at: int, other: Lane, lane: int, bit: Lane = ALWAYS, align: int = 1
    ) -> Lane:
        """The element `at` places past the pointer, or `other` where `bit` is clear."""
        return leaf(self._access(pointer, at, other, lane, bit, align, is_store=False))

    def store(
        self, pointer: Lane, at: int, value: Lane, lane: int, bit: Lane = ALWAYS, align: int = 1
    ) -> None:
        if bit.known != 0:
            self._access(pointer, at, value, lane, bit, align, is_store=True)

    def _access(
        self, pointer: Lane, at: int, value: Lane, lane: int, bit: Lane, align: int, is_store: bool
    ) -> Node:
        bits = self.b.layout.size_in_bits(value.type) or 1
        expect(bits % 8 == 0 and isinstance(pointer.type, PointerType))
        row = (self.node(value, lane), self.node(pointer, lane), self.node(bit, lane))
        return masked_lane(self.b, row, Access(at * bits // 8, bits // 8, align), lane, is_store)

    def node(self, root: Lane, lane: int | None, is_result: bool = False) -> Node:
        b, pending = self.b, [root]
        while root.node is None:
            last = pending[-1]
            missing = [each for each in last.args if each.node is None]
            if missing:
                pending += reversed(missing)
                continue
            pending.pop()
            if last.node is None and last.known is not None:
                last.node = b.constant(last.type, last.known)
            elif last.node is None:
                args = tuple([each.node for each in last.args if each.node])
                flags = self._flags(last, is_result and last is root)
                last.node = b.add(last.op, last.type, args, lane, last.detail, flags)
        return root.node

    def _flags(self, lane: Lane, is_result: bool) -> frozenset[str]:
        """`nnan` and `ninf` speak of the call's operands and result, not of the steps between."""
        flags = self.call.flags & FAST_MATH
        is_choice = lane.op is Kind.SELECT and isinstance(lane.type, FloatType)
        if not flags or not (isinstance(lane.op, Arithmetic | FCmp) or (is_choice and is_result)):
            return NO_FLAGS
        if is_choice or all(each.route for each in lane.args):
            return flags
        return fast_math(flags).relaxed


Expansion = Callable[..., Vector]
"""Takes the `Site`, then a `Vector` for each operand. The lanes after those it gives are zero."""


def leaf(node: Node, route: Route | None = None) -> Lane:
    lane = Lane(node.op, node.type)
    lane.known, lane.route = constant_of(node), route
    lane.node = node if lane.known is None else None
    return lane


def expanded(b: Builder, call: Call, expansion: Expansion) -> Lanes:
    shape = () if call.type is VOID else b.split_shape(call.type)
    site = Site(b, call, shape[0] if shape else VOID, len(shape))
    operands = [
        [leaf(node, Route(at, lane)) for lane, node in enumerate(b.split(operand))]
        for at, operand in enumerate(call.operands)
    ]
    lanes: Sequence[Lane] = expansion(site, *operands)
    lanes = [*lanes, *[site.zero] * (len(shape) - len(lanes))]
    expect(tuple(each.type for each in lanes) == shape)
    if not lanes:
        return ()
    if not b.made and all(each.route for each in lanes):
        return b.route(each.route for each in lanes)
    numbered = zip(lanes, b.numbering(call.type), strict=True)
    return tuple(site.node(each, lane, is_result=True) for each, lane in numbered)
