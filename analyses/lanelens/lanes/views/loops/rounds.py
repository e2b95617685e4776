"""One loop: how many rounds a pass takes, and which of them each lane belongs to."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property

from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Instruction
from lanelens.ir.types import IntType, VectorType
from lanelens.lanes.graph import Kind, LaneGraph, Node
from lanelens.lanes.graph.inductions import ZERO, Induction, Sum, Sums, ends_of
from lanelens.lanes.graph.nodes import ACCESSES, NO_FLAGS, WHOLE, unpacked
from lanelens.lanes.views.wires import has_vectors

_MIXING = (Kind.REDUCE, Kind.ARBITRARY, *WHOLE)
_UNKNOWN = 1 << 62


class Loop:
    """`rounds` is for a caller that knows it from a proof. `from_zero` ignores the counter."""

    def __init__(
        self,
        graph: LaneGraph,
        sums: Sums,
        cycle: Cycle,
        rounds: int = 0,
        *,
        from_zero: bool = False,
    ) -> None:
        self.graph, self.sums, self.cycle = graph, sums, cycle
        self.blocks = frozenset(cycle.blocks())
        self.nodes = [n for b, nodes in graph.blocks.items() if b in self.blocks for n in nodes]
        self.inductions = sums.inductions(cycle)
        self._vectors = [e for b in cycle.own_blocks for e in b.instructions if has_vectors(e)]
        self.rounds = rounds or self._rounds()
        ahead = {self.next_of(phi) for phi in self.inductions}
        counters = (p for p, step in self._scalar_steps() if step == self.rounds and p not in ahead)
        self.counter = None if from_zero else next(counters, None)
        """The integer that is the number of a pass's first round."""
        self.first = Node(-1, Kind.EXPRESSION, IntType(64), (), "i", None, None, NO_FLAGS)
        """Stands for that number in a `Sum`."""

    @property
    def is_scalable(self) -> bool:
        types = [each.type for each in self._vectors]
        types += [operand.type for each in self._vectors for operand in each.operands]
        return any(isinstance(each, VectorType) and each.scalable for each in types)

    @property
    def has_variable_length(self) -> bool:
        return any(node.op is Kind.VECTOR_LENGTH for node in self.nodes)

    @property
    def counts_rounds(self) -> bool:
        """Whether its own counter says that a pass takes several."""
        return any(abs(step) == self.rounds > 1 for _, step in self._scalar_steps())

    @property
    def origin(self) -> Sum:
        """The number of its first round."""
        return self.sums.of(self.inductions[self.counter].start) if self.counter else ZERO

    @cached_property
    def lanes(self) -> int:
        """How many rounds one instruction serves."""
        if (widest := max(self._placed[1], default=1)) > 1 or not self._vectors:
            return widest
        counts = Counter(len(self.graph.lanes(each)) for each in self._vectors)
        return next((n for n, _ in counts.most_common() if n > 1 and self.rounds % n == 0), 1)

    def holds(self, node: Node) -> bool:
        return node.instruction is not None and node.instruction.block in self.blocks

    def counted(self, total: Sum) -> Sum:
        """With `first` in place of each induction that takes whole steps per round."""
        for phi, factor in total.terms.items():
            if (value := self._values.get(phi)) is not None:
                total = total.plus(Sum({phi: factor}), -1).plus(value, factor)
        return total

    def round_of(self, node: Node) -> int | None:
        """Past the first of the pass. Where rounds meet, as in a recurrence, the latest counts."""
        found = self._round_of.get(node, _UNKNOWN)
        return None if found == _UNKNOWN else found

    def next_of(self, phi: Node) -> Node | None:
        """What a PHI of the header is in the next pass."""
        is_ours = phi.instruction and phi.instruction.block is self.cycle.header
        ends = ends_of(self.graph, self.cycle, phi) if is_ours and phi.op is Kind.PHI else None
        return ends[1] if ends else None

    def _scalar_steps(self) -> Iterator[tuple[Node, int]]:
        for phi, induction in self.inductions.items():
            if phi.lane is None and isinstance(phi.type, IntType):
                yield phi, induction.step

    def _rounds(self) -> int:
        """The counter's step. Code that counts bytes or whole vectors goes by its accesses."""
        elements = []
        packed = Counter(each.args[0] for each in self.nodes if each.op is Kind.SLICE)
        packed.update({e: len(e.args) for e in self.nodes if e.op is Kind.CONCAT})
        for instruction in self._vectors:
            lanes = [each for each in self.graph.made[instruction] if each.op in ACCESSES]
            if lanes[1:] and lanes[0].address:
                terms = self.sums.of_address(lanes[0].address).terms
                step = sum(
                    self.inductions[e].step * terms[e] for e in terms if e in self.inductions
                )
                value = lanes[0].args[1] if lanes[0].op is Kind.STORE else lanes[0]
                size = lanes[0].detail.size
                share = packed[value] if 0 < packed[value] <= size else 1  # As in `__m128i`.
                elements += [abs(step) * share // size] if step else []
        steps = [abs(step) for _, step in self._scalar_steps() if abs(step) > 1]
        return max(1, min([*steps, *elements], default=1)) if self._vectors else 1

    @cached_property
    def _values(self) -> dict[Node, Sum]:
        values = {}
        for phi, induction in self.inductions.items():
            stride, rest = divmod(induction.step, self.rounds)
            if not rest:
                values[phi] = self._in_round_zero(induction, stride).plus(Sum({self.first: stride}))
        return values

    def _in_round_zero(self, induction: Induction, stride: int) -> Sum:
        """A loop that resumes has PHIs for its start values, which agree edge by edge."""
        start, origin = self.sums.of(induction.start), self.origin
        whole = start.plus(origin, -stride)
        phis = [each for each in whole.terms if each.op is Kind.PHI]
        resumed = next((each for each in origin.terms if each in phis), None)
        if resumed is None:
            return whole
        phis = [each for each in phis if set(each.detail) == set(resumed.detail)]
        on_edges = []
        for block in resumed.detail:
            on_edge = whole
            for phi in phis:
                value = self.sums.of(phi.args[phi.detail.index(block)])
                on_edge = on_edge.plus(value.plus(Sum({phi: 1}), -1), whole.terms[phi])
            on_edges.append(on_edge)
        return on_edges[0] if all(each == on_edges[0] for each in on_edges) else whole

    @cached_property
    def _placed(self) -> tuple[dict[Node, int], set[int]]:
        """The rounds of accesses and inductions, and how many an instruction of them covers.

        The parts of an interleaved loop are instructions that carry on where the last left off.
        """
        placed: dict[Node, int] = {}
        spans = set()
        chains: dict[Hashable, tuple[int, list[tuple[Node, int]]]] = {}
        for key, stride, lanes in self._stepping():
            placed |= {node: _UNKNOWN for node, _ in lanes if node not in placed}
            start = (min if stride > 0 else max)(at for _, at in lanes)
            done, chain = chains.pop((key, start), (0, []))
            own = [(node, done + (at - start) // stride) for node, at in lanes]
            span = max(each for _, each in own) + 1 - done
            if done + span == self.rounds:
                placed |= dict(chain + own)
                spans.add(span)
            else:
                chains[key, start + span * stride] = done + span, chain + own
        return placed, spans

    def _stepping(self) -> Iterator[tuple[Hashable, int, list[tuple[Node, int]]]]:
        """For each instruction whose lanes differ by constants: its kind, its step per round, and
        each lane with its constant."""
        for instruction in dict.fromkeys(n.instruction for n in self.nodes if n.instruction):
            lanes = self._sums(instruction)
            terms = lanes[0][1].terms if lanes else {}
            if self.first in terms and all(total.terms == terms for _, total in lanes):
                key = lanes[0][0].op in ACCESSES and lanes[0][0].op, frozenset(terms.items())
                yield key, terms[self.first], [(node, total.constant) for node, total in lanes]

    def _sums(self, instruction: Instruction) -> list[tuple[Node, Sum]]:
        made = self.graph.made[instruction]
        accesses = [each for each in made if each.op in ACCESSES]
        if accesses:
            return [
                (n, self.counted(self.sums.of_address(n.address))) for n in accesses if n.address
            ]
        lanes = [each for each in self.graph.lanes(instruction) if each.instruction is instruction]
        sums = [(each, self.counted(self.sums.of(each))) for each in lanes]
        return sums if len({total.constant for _, total in sums}) > 1 else []

    @cached_property
    def _round_of(self) -> dict[Node, int]:
        found, vectors = dict(self._placed[0]), set(self._vectors)
        for node in self.nodes:
            args = node.args if (part := unpacked(node)) is node else (part,)
            if node.op is Kind.RESULT and node.instruction:  # A vector function works by lane.
                columns = map(self.graph.lanes, node.instruction.operands)
                count = len(self.graph.lanes(node.instruction))
                args = tuple(each[node.lane or 0] for each in columns if len(each) == count)
            is_scalar_call = node.op is Kind.CALL and node.instruction not in vectors
            if node.op in _MIXING and not is_scalar_call:
                found[node] = _UNKNOWN
            elif node not in found and (known := [found[each] for each in args if each in found]):
                found[node] = max(known)
        return found
