"""Draws one of many lanes that are alike, so that a wide picture fits and the odd lane shows.

A *strand* is what leads to one store, or to one operand of a *junction*: a node that joins many
lanes, or a long chain of one associative operation.
"""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator, Sequence

from lanelens.lanes.graph import Kind, Node
from lanelens.lanes.views.runs import listed
from lanelens.semantics.operations import Operation

_MANY = 8


class Folding:
    """Nodes of different `looks` are never alike. One of `preferred` stands for its likes."""

    def __init__(
        self, nodes: Sequence[Node], looks: Callable[[Node], Hashable], preferred: Container[Node]
    ) -> None:
        present, ordered = set(nodes), sorted(nodes, key=lambda each: each.number)
        self._parents = {n: [p for p in dict.fromkeys(n.parents) if p in present] for n in ordered}
        self._uses = Counter(each for parents in self._parents.values() for each in parents)
        self._links = self._chains()
        self._junctions = self._links | {n for n in ordered if len(self._parents[n]) > _MANY}
        self.notes: dict[Node, str] = {}
        self._hidden: set[Node] = set()
        for group in self._groups(looks):
            if len(group) > _MANY:
                shown = next((each for each in group if each in preferred), group[0])
                others = [each for each in group if each is not shown]
                self._hidden.update(others)
                self.notes[shown] = _note(shown, others)
        kept = self._kept() if self._hidden else present
        self.bridges: list[tuple[Node, Node]] = []
        """Across the links of a chain that are left out."""
        if self._hidden:
            kept -= self._idle_links(kept, preferred)
        self.nodes = [each for each in nodes if each in kept]

    def _inner(self, node: Node) -> list[Node]:
        is_associative = isinstance(node.op, Operation) and node.op.is_associative
        parents = self._parents[node] if is_associative else ()
        return [
            e for e in parents if e.op is node.op and self._uses[e] == 1 and e.number < node.number
        ]

    def _chains(self) -> set[Node]:
        sizes: dict[Node, int] = {}
        for node in self._parents:
            sizes[node] = 1 + sum(sizes[each] for each in self._inner(node))
        links: set[Node] = set()
        for node in reversed(self._parents):
            if node in links or sizes[node] > _MANY:
                links.update([node, *self._inner(node)])
        return links

    def _groups(self, looks: Callable[[Node], Hashable]) -> Iterator[list[Node]]:
        forms: dict[Hashable, int] = {}
        form_of: dict[Node, int] = {}
        joined = {each for junction in self._junctions for each in self._parents[junction]}
        groups: dict[int, list[Node]] = {}
        for node, parents in self._parents.items():
            inputs = () if node.op is Kind.PHI else tuple(form_of.get(each) for each in parents)
            own = node.detail if node.op is Kind.ARGUMENT else node.op
            block = node.instruction and node.instruction.block
            form = own, block, node.flags, looks(node), inputs
            form_of[node] = forms.setdefault(form, len(forms))
            if node not in self._junctions and (node in joined or not self._uses[node]):
                groups.setdefault(form_of[node], []).append(node)
        return iter(groups.values())

    def _kept(self) -> set[Node]:
        dropped = self._above(list(self._hidden), lambda _, __: True)
        pending = [each for each in self._parents if each not in dropped]
        pending += self.notes
        return self._above(
            pending, lambda node, parent: node not in self._junctions or parent not in self._hidden
        )

    def _above(self, starts: list[Node], follows: Callable[[Node, Node], bool]) -> set[Node]:
        found = set(starts)
        for node in starts:
            fresh = [e for e in self._parents[node] if e not in found and follows(node, e)]
            found.update(fresh)
            starts += fresh
        return found

    def _idle_links(self, kept: set[Node], preferred: Container[Node]) -> set[Node]:
        """Those that only add what is folded."""
        inner = {each for link in self._links for each in self._inner(link)}
        idle: dict[Node, list[Node]] = {}
        for link in self._parents:
            if link in self._links and link in kept:
                parents = self._parents[link]
                earlier = [each for parent in parents for each in idle.get(parent, ())]
                shown = [each for each in parents if each in kept and each not in idle]
                if link in inner and link not in preferred and inner.issuperset(shown):
                    idle[link] = earlier + shown
                else:
                    self.bridges += [(each, link) for each in earlier]
        return set(idle)


def _note(shown: Node, others: list[Node]) -> str:
    lanes = [each.lane for each in others if each.instruction is shown.instruction]
    if len(lanes) == len(others) and None not in lanes:
        return f"alike: lanes {listed(sorted(each or 0 for each in lanes))}"
    return f"and {len(others)} alike"
