"""The part of a kernel that decides who reaches its convergent calls, and with what masks."""

from collections.abc import Iterable, Iterator

from lanelens.convergence.threads.kernel import Kernel, Node, Object, Op, Segment
from lanelens.convergence.threads.meanings import PER_GROUP, PER_THREAD, Team
from lanelens.convergence.threads.pointers import Pointers
from lanelens.ir.instructions import Call

_MOST_STEPS = 400_000
"""Control dependence is quadratic at worst."""


def _callee(node: Node) -> str | None:
    call = node.instruction
    return call.callee_name if node.op is Op.OPAQUE and isinstance(call, Call) else None


class Slice:
    """A branch outside it is skipped: threads go straight to its join."""

    def __init__(self, kernel: Kernel, pointers: Pointers) -> None:
        self.kernel, self.pointers = kernel, pointers
        self.nodes: set[Node] = set()
        self.results: set[Node] = set()
        """Those whose value is read. A convergent call may be run for its meeting alone."""
        self.is_complete = True
        self._segments: set[Segment] = set()
        self._objects: set[Object] = set()
        self.deciders = self._find_deciders()

    def include(self, nodes: Iterable[Node], segments: Iterable[Segment] = ()) -> None:
        pending = [*nodes]
        for segment in segments:
            pending += self._reach(segment)
        while pending:
            node = pending.pop()
            if node in self.nodes or node.segment is None:
                continue
            self.nodes.add(node)
            pending += self._reach(node.segment)
            operands = node.operands
            if node.op is Op.SYNC:
                operands = [each for role, each in node.detail.roles.items() if role != "value"]
            pending += self._use(operands)
            if node.op is Op.PHI:
                pending += (each for source in node.detail for each in self._reach(source))
                pending += (source.branch for source in node.detail if source.branch)
            for read in self.pointers.read(node) - self._objects:
                self._objects.add(read)
                if read not in self.pointers.untracked:
                    pending += self.pointers.writers.get(read, ())

    def include_promises(self) -> None:
        """Assertions and assumptions, since inputs that break them show nothing."""
        kernel = self.kernel
        guards = [
            segment.branch
            for segment in kernel.segments
            if segment.branch and not segment.is_doomed
            if any(each.is_doomed for each in segment.successors)
        ]
        latches = [each.branch for each in kernel.endless_latches if each.branch]
        assumptions = (each for each in kernel.nodes if each.op is Op.ASSUME)
        self.include([*guards, *latches, *assumptions], kernel.endless_latches)

    def include_repeated_calls(self) -> None:
        """All calls of a function whose result is read, since it may depend on how many ran."""
        count = -1
        while count != len(self.nodes):
            count, read = len(self.nodes), {_callee(each) for each in self.results} - {None}
            self.include(
                each for each in self.kernel.nodes if each.detail and _callee(each) in read
            )

    def in_order(self) -> Iterator[Node]:
        for segment in self.kernel.segments:
            yield from (
                each for each in (*segment.nodes, segment.branch) if each and each in self.nodes
            )

    def can_differ(self, *, between_groups: bool) -> bool:
        """Whether anything in it may have different values in two threads."""
        own = PER_THREAD | PER_GROUP if between_groups else PER_THREAD
        return any(
            id_ in own for each in self._objects for id_, *_ in (each.layout or {}).values()
        ) or any(
            node.op in (Op.ATOMIC, Op.LANES_BELOW)
            or (node.op is Op.QUERY and node.detail in own)
            or (node.op is Op.SYNC and node.detail.sync.team is Team.SUBGROUP)
            for node in self.results
        )

    def _use(self, operands: Iterable[Node]) -> Iterator[Node]:
        pending = list(operands)
        while pending:
            if (node := pending.pop()) not in self.results:
                self.results.add(node)
                yield node
                if node.op is Op.SYNC:
                    pending += node.operands

    def _reach(self, segment: Segment) -> list[Node]:
        if segment in self._segments:
            return []
        self._segments.add(segment)
        return self.deciders.get(segment, [])

    def _find_deciders(self) -> dict[Segment, list[Node]]:
        """The branches on which each segment is control dependent."""
        deciders: dict[Segment, list[Node]] = {}
        steps = 0
        for segment in self.kernel.segments:
            for target in set(segment.successors) if segment.branch else ():
                at: Segment | None = target
                while at and segment.branch and at is not segment.join and not at.is_doomed:
                    deciders.setdefault(at, []).append(segment.branch)
                    at, steps = at.join, steps + 1
            if steps > _MOST_STEPS:
                self.is_complete = False
                break
        return deciders
