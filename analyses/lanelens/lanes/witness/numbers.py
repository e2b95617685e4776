"""The numbers that an input is made of."""

import math
import random

from lanelens.ir.types import FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.witness.hints import Hints
from lanelens.lanes.witness.plans import Plan, Values
from lanelens.semantics.formats import Format, format_of

_SMALL = (0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 16, -1, -2)
_SMALL_FLOATS = (1.0, 2.0, 4.0, 0.5, -1.0, -2.0, 8.0, 3.0, 0.0)
_TINY_FLOATS = (0.0, 0.0, -0.0, 1.0, -1.0, -1.0, 2.0, 0.5, math.nan, math.nan, math.inf, -math.inf)
_MIXED = (Values.SMALL, Values.EDGES, Values.RANDOM, Values.DISTINCT)
_SETTINGS = (1, 1, 1, 1, 1, 1, 0, 0, 2, 2, 3, 4, -1, 100, 200, 1 << 15)


def pinned_by(plan: Plan, hints: Hints) -> dict[Node, int]:
    """The inputs that aim at the plan's trip count. A pointer is given an offset."""
    if (rounds := plan.rounds) is None:
        return {}
    ends = [each for each in hints.counts if isinstance(each.type, PointerType)]
    counts = [each for each in hints.counts if isinstance(each.type, IntType)]
    if not plan.shape:
        pinned = dict.fromkeys(counts, rounds) | dict.fromkeys(hints.settings, 1)
        return pinned | _ends(ends, rounds * hints.sizes[-1])
    source, pinned = random.Random(plan.shape), {}
    strides = [abs(each) for each in hints.bounds if 1 < abs(each) <= 64] or [1]
    for node in counts:
        bound, stride = source.choice(hints.bounds or [0]), source.choice(strides)
        usual = [rounds] * (8 if len(counts) < 2 else 4) + [rounds * stride] * 2
        others = [0, 0, 1, 1, 2, 3] if len(counts) > 1 else []
        pinned[node] = source.choice([*usual, *others, -rounds, bound - rounds, bound + rounds])
    for node in hints.settings:
        compared = hints.compared.get(node.type) or [0]
        value = source.choice([*_SETTINGS, rounds, source.choice(compared), None, None])
        pinned |= {} if value is None else {node: value}
    size = source.choice([*hints.sizes, *strides]) * source.choice([1, 1, -1])
    return pinned | _ends(source.sample(ends, min(2, len(ends))), rounds * size)


def _ends(pointers: list[Node], length: int) -> dict[Node, int]:
    return {pointers[0]: 0, pointers[1]: length} if len(pointers) > 1 else {}


class Numbers:
    def __init__(self, plan: Plan, hints: Hints) -> None:
        self.random = random.Random(plan.seed)
        self._plan, self._hints = plan, hints
        self._made = 0
        self._usual: dict[object, int] = {}

    def next(self, of: IntType | FloatType, node: Node | None) -> int:
        """Its bits, which may have to be cut to the width."""
        plan, hints, chance = self._plan, self._hints, self.random.random
        self._made += 1
        kind = plan.values
        if node in hints.steering:
            if node in hints.positive and isinstance(of, IntType):
                return 1 + int(chance() * 7)
            is_tame = chance() < (0.95 if plan.seed % 4 or plan.rounds else 0.5)
            kind = Values.SMALL if is_tame and kind is not Values.DISTINCT else kind
        if kind is Values.SPARSE:
            if chance() * (plan.rounds or 4) > 1.5 * (1 if plan.seed % 3 else 0.5):
                return self._background(of, node)
            kind = self.random.choice([Values.COMPARED, Values.MODEST, Values.SMALL, Values.EDGES])
        elif kind is Values.MIXED:
            kind = _MIXED[int(chance() * len(_MIXED))]
        if kind is Values.COMPARED:
            if chance() < 0.6 and (near := self._near(of)) is not None:
                return near
            kind = Values.SMALL if plan.seed % 2 else Values.MODEST
        if isinstance(of, IntType):
            return self._integer(of.bits, kind)
        format_ = format_of(of)
        return self._float(format_, kind) if format_ else self._integer(of.bits, kind)

    def _near(self, of: Type) -> int | None:
        compared = self._hints.compared
        choices = compared.get(of)
        if not choices and isinstance(of, IntType):  # It may be widened first.
            choices = [e for t, each in compared.items() if isinstance(t, IntType) for e in each]
        if not choices:
            return None
        return self.random.choice(choices) + self.random.choice([0, 0, 1, -1])

    def _background(self, of: IntType | FloatType, node: Node | None) -> int:
        """One for each load, or one for all of a type."""
        key = node if self._plan.seed % 4 < 2 else of
        if key not in self._usual:
            format_, number = format_of(of), self.random.choice([0, 1, 1, -1, 3])
            near = self._near(of) if self.random.random() < 0.4 else None
            usual = format_.encode(float(number)) if format_ else number
            self._usual[key] = usual if near is None else near
        return self._usual[key]

    def _whole(self, kind: Values) -> int | None:
        """For the kinds that integers and floating point share."""
        if kind is Values.DISTINCT:
            made = self._made + self._plan.seed % 7
            return made * (made + 1) // 2 % 101 + 1
        if kind is Values.RISING:
            return (self._made, -self._made, 20_000 - self._made)[self._plan.seed % 3]
        return int(self.random.random() * 255) - 127 if kind is Values.MODEST else None

    def _integer(self, bits: int, kind: Values) -> int:
        source = self.random
        if bits > 2 and (whole := self._whole(kind)) is not None:
            return whole
        if kind is Values.SMALL:
            return _SMALL[int(source.random() * len(_SMALL))]
        if kind is Values.TINY:
            return source.choice([0, 0, 1, -1])
        sign = 1 << (bits - 1)
        if kind is Values.GREATEST:
            return (-1, 0, sign - 1)[self._made % 2 if self._plan.seed % 2 else 0]
        if kind is not Values.EDGES:
            is_full = source.random() < 0.67
            return source.getrandbits(bits if is_full else 1 + int(source.random() * bits))
        near = 1 << source.choice([7, 8, 15, 16, 31, 32, bits // 2, source.randrange(bits)])
        if self._hints.constants and source.random() < 0.3:
            return source.choice(self._hints.constants) + source.choice([0, 0, 1, -1])
        return source.choice(
            [0, 0, 1, -1, -1, 2, sign, sign, sign - 1, sign - 1, near, near - 1, -near]
        )

    def _float(self, format_: Format, kind: Values) -> int:
        source = self.random
        if (whole := self._whole(kind)) is not None:
            return format_.encode(whole / 2 if kind is Values.MODEST else float(whole))
        if kind is Values.SMALL:
            return format_.encode(source.choice(_SMALL_FLOATS))
        if kind is Values.SHORT:
            return format_.encode(source.randint(-31, 31) * 2.0 ** source.randint(-9, 6))
        if kind is Values.TINY:
            return format_.encode(source.choice(_TINY_FLOATS))
        if kind is not Values.EDGES:
            return format_.encode(source.uniform(-1, 1) * 2.0 ** source.randint(-3, 12))
        special = [0, 0, 1, format_.infinity, format_.infinity - 1, format_.nan]
        return source.choice([*special, format_.encode(1.0)]) | source.choice([0, format_.sign])
