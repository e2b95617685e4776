"""What a proof needs to know of one function, whatever the strategy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block, Call
from lanelens.ir.types import FloatType, IntType
from lanelens.lanes.graph.aa_metadata import AAMetadataReader
from lanelens.lanes.graph.alias import Objects
from lanelens.lanes.graph.nodes import ACCESSES, WHOLE, Kind, LaneGraph, Node
from lanelens.semantics.calls import call_model
from lanelens.semantics.fast_math import FastMath, fast_math, flushes_denormals
from lanelens.semantics.floats import FAdd, FSub, OnFloats
from lanelens.semantics.formats import INF, NAN
from lanelens.semantics.integers import Add, And, Trunc

STACK_RESTORE = "llvm.stackrestore"


@dataclass(eq=False)
class Loop:
    """A natural loop."""

    side: "Side"
    cycle: Cycle
    _dependents: dict[Node, set[Node]] = field(default_factory=dict)

    @property
    def header(self) -> Block:
        return self.cycle.header

    @cached_property
    def blocks(self) -> dict[Block, None]:
        return dict.fromkeys(sorted(self.cycle.blocks(), key=self.side.order.__getitem__))

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for block in self.blocks for node in self.side.graph.blocks[block]]

    @cached_property
    def accesses(self) -> list[Node]:
        return [node for node in self.nodes if node.op in ACCESSES]

    @cached_property
    def writers(self) -> list[Node]:
        return [node for block in self.blocks for node in self.side.writers[block]]

    @property
    def has_effects(self) -> bool:
        return any(node.op is Kind.STORE or node.op in WHOLE for node in self.nodes)

    @property
    def exits_at_latch(self) -> bool:
        return len(self.latches) == 1 and [block for block, _ in self.exits] == self.latches

    @cached_property
    def latches(self) -> list[Block]:
        return [
            e for e in dict.fromkeys(self.side.cfg.predecessors[self.header]) if e in self.blocks
        ]

    @cached_property
    def exits(self) -> list[tuple[Block, Block]]:
        successors = self.side.cfg.successors
        edges = ((a, b) for a in self.blocks for b in successors[a] if b not in self.blocks)
        return list(dict.fromkeys(edges))

    @cached_property
    def results(self) -> list[Node]:
        """Its values that are used after it."""
        side = self.side
        used = [node for _, each in self.exits for node in side.live[each]]
        used += [side.incoming(phi, a) for a, b in self.exits for phi in side.phis[b]]
        return [node for node in dict.fromkeys(used) if self.holds(node)]

    @cached_property
    def alike(self) -> dict[Node, Node]:
        """The PHIs that join one computation from several paths, as PRE leaves them, with it."""
        found = {}
        for block in self.blocks:
            for phi in self.side.phis[block] if block not in self.side.headers else ():
                forms = {(each.op, each.args, each.flags, each.promises) for each in phi.args}
                if len(forms) == 1 and isinstance(phi.args[0].op, Add) and self.holds(phi.args[0]):
                    found[phi] = phi.args[0]
        return found

    @cached_property
    def inputs(self) -> list[Node]:
        """Its PHIs, and the values from before it that it uses."""
        used = (each for node in self.nodes[len(self.phis) :] for each in node.args)
        return [*self.phis, *(e for e in dict.fromkeys(used) if not self.holds(e))]

    def excluded_by_users(self, phi: Node) -> int:
        """The floating-point classes for which every user of a PHI gives poison."""
        if not isinstance(phi.type, FloatType) or self.next_of(phi) not in self.dependents(phi):
            return 0
        found = 0 if phi in self.results else NAN | INF
        for user in self.nodes if found else ():
            if phi in user.args:
                judge = user.args[0] if user.op is Kind.SELECT else user
                is_judged = isinstance(judge.op, OnFloats) and phi in judge.args
                found &= fast_math(judge.flags).excluded if is_judged else 0
        return found

    @cached_property
    def float_inductions(self) -> list[Node]:
        """The PHIs that only add to themselves and, unlike a reduction, have another use in it."""
        phis = [] if self.cycle.children else self.phis
        return [phi for phi in phis if isinstance(phi.type, FloatType) and self._is_read_sum(phi)]

    def _is_read_sum(self, phi: Node) -> bool:
        node, others = self.next_of(phi), self.dependents(phi) - {phi}
        while node in others and type(node.op) in (FAdd, FSub):
            others.remove(node)
            node = next(each for each in node.args if each in self.dependents(phi))
        return node is phi and bool(others)

    def dependents(self, phi: Node) -> set[Node]:
        """Within one round."""
        if phi not in self._dependents:
            found = self._dependents[phi] = {phi}
            for node in self.nodes[len(self.phis) :]:
                if not found.isdisjoint(node.args):
                    found.add(node)
        return self._dependents[phi]

    @property
    def phis(self) -> list[Node]:
        return self.side.phis[self.header]

    def holds(self, node: Node) -> bool:
        return node.instruction is not None and node.instruction.block in self.blocks

    def next_of(self, phi: Node) -> Node | None:
        """What a PHI takes on every back edge."""
        taken = {
            arg for block, arg in zip(phi.detail, phi.args, strict=True) if block in self.blocks
        }
        return taken.pop() if len(taken) == 1 else None


class Side:
    def __init__(self, graph: LaneGraph, src: LaneGraph | None) -> None:
        """`src` is given for `tgt`, which may count on the attributes of its twin's arguments."""
        self.graph, self.is_src = graph, src is None
        self.objects = Objects(graph, src)
        self.metadata = AAMetadataReader(graph.fn.scope)
        self.cfg = graph.fn.function.cfg
        self.order = {block: at for at, block in enumerate(self.cfg.reverse_post_order)}
        self.entry = self.cfg.blocks[0]
        self.phis: dict[Block, list[Node]] = {}
        self.bodies: dict[Block, list[Node]] = {}
        for block in self.order:
            nodes = graph.blocks[block]
            count = next((at for at, each in enumerate(nodes) if each.op is not Kind.PHI), 0)
            self.phis[block], self.bodies[block] = nodes[:count], nodes[count:]
        self.headers = {
            each: None
            for block, at in self.order.items()
            for each in self.cfg.successors[block]
            if self.order[each] <= at
        }
        self._cycles: dict[Block, Mapping[Block, object]] = {}
        self._incoming: dict[Node, dict[Block, Node]] = {}

    @cached_property
    def calls(self) -> list[Node]:
        """With the instructions that are not modelled."""
        return [node for body in self.bodies.values() for node in body if node.op in WHOLE]

    @cached_property
    def fast_math(self) -> set[tuple[type, FastMath]]:
        """Each kind of operation that has flags, with what they allow."""
        flagged = {
            (type(each.detail if each.op is Kind.REDUCE else each.op), each.flags)
            for each in self.graph.nodes
            if each.flags
        }
        return {(kind, fast_math(flags)) for kind, flags in flagged}

    @cached_property
    def demanded_bits(self) -> dict[Node, int]:
        """For each PHI whose users all cut its high bits off, how many they keep."""
        found: dict[Node, int] = {}
        for user in self.graph.nodes:
            for phi in user.args:
                if phi.op is Kind.PHI and isinstance(phi.type, IntType):
                    found[phi] = max(found.get(phi, 1), _kept(user) or phi.type.bits)
        return {phi: bits for phi, bits in found.items() if bits < getattr(phi.type, "bits", 0)}

    @cached_property
    def flushes_denormals(self) -> bool:
        return flushes_denormals(self.graph.fn.attributes)

    @property
    def frees(self) -> bool:
        return any(each.detail.may_free for each in self.calls)

    @property
    def restores_stack(self) -> bool:
        return any(self.intrinsic(each) == STACK_RESTORE for each in self.calls)

    def intrinsic(self, node: Node) -> str:
        call = node.instruction
        return call_model(self.graph.fn, call).intrinsic if isinstance(call, Call) else ""

    def incoming(self, phi: Node, source: Block) -> Node:
        if len(phi.args) < 8:
            return phi.args[phi.detail.index(source)]  # type: ignore[no-any-return]
        if phi not in self._incoming:
            self._incoming[phi] = dict(zip(phi.detail, phi.args, strict=True))
        return self._incoming[phi][source]

    @cached_property
    def nests(self) -> dict[Block, Loop]:
        """The loops that have others inside."""
        cycles = self.graph.fn.function.cycles if self.headers else ()
        return {e.header: Loop(self, e) for e in cycles if e.is_reducible and e.children}

    @cached_property
    def loops(self) -> dict[Block, Loop]:
        """Those that have none."""
        cycles = self.graph.fn.function.cycles if self.headers else ()
        return {e.header: Loop(self, e) for e in cycles if e.is_reducible and not e.children}

    @cached_property
    def has_float_induction(self) -> bool:
        """One whose step comes from before its loop, unlike a running sum's."""
        return any(
            (update := loop.next_of(phi)) and not all(map(loop.holds, update.args))
            for loop in self.loops.values()
            for phi in loop.float_inductions
        )

    def loop_around(self, a: Block, b: Block) -> Mapping[Block, object] | None:
        """The blocks of the innermost cycle that has both."""
        cycles = self.graph.fn.function.cycles
        cycle = cycles.innermost(b)
        while cycle and not cycles.contains(cycle, a):
            cycle = cycle.parent
        return self.cycle_blocks(cycle.header) if cycle else None

    def cycle_blocks(self, header: Block) -> Mapping[Block, object]:
        """Those of the loop that a header heads. All, if it heads none that is natural."""
        if header not in self._cycles:
            cycle = self.graph.fn.function.cycles.innermost(header)
            is_natural = cycle and cycle.header is header and cycle.is_reducible
            self._cycles[header] = (
                dict.fromkeys(cycle.blocks()) if cycle and is_natural else self.order
            )
        return self._cycles[header]

    @cached_property
    def writers(self) -> dict[Block, list[Node]]:
        return {
            block: [n for n in nodes if n.op is Kind.STORE or (n.op in WHOLE and n.detail.writes)]
            for block, nodes in self.bodies.items()
        }

    @cached_property
    def live(self) -> dict[Block, dict[Node, None]]:
        """The values that are made before each block and used from it on, its own PHIs aside."""
        live: dict[Block, dict[Node, None]] = {block: {} for block in self.order}
        for block in self.order:
            for user in self.graph.blocks[block]:
                places = user.detail if user.op is Kind.PHI else None
                for at, node in enumerate(user.args):
                    if node.instruction is not None:
                        pending, home = [places[at] if places else block], node.instruction.block
                        while pending:
                            each = pending.pop()
                            if each is not home and each in live and node not in live[each]:
                                live[each][node] = None
                                pending += self.cfg.predecessors[each]
        return live


def _kept(user: Node) -> int | None:
    if isinstance(user.op, Trunc) and not user.flags:
        return user.op.bits
    masks = [each.detail for each in user.args if each.op is Kind.CONSTANT]
    return masks[0].bit_length() if isinstance(user.op, And) and masks else None
