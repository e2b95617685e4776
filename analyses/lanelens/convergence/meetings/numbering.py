"""Says under what condition, and in which loops, each convergent call of a function runs.

Each segment gets the predicate under which a thread runs it in one iteration of its loop. A value
that a loop carries is first taken to equal all others, and each round then tells apart those whose
start or step differs. Once a round splits none, the rest are equal by induction.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from lanelens.convergence.meetings.comparing import Comparer
from lanelens.convergence.meetings.predicates import FALSE, TRUE
from lanelens.convergence.meetings.terms import MOST_CHOICES, Terms
from lanelens.convergence.meetings.uniform import Uniform
from lanelens.convergence.operations import Role
from lanelens.convergence.threads.kernel import Kernel, Loop, Node, Op, Segment, Space
from lanelens.convergence.threads.origins import opcode
from lanelens.ir.instructions import Call, Compare
from lanelens.ir.types import I1, IntType, PointerType, Type
from lanelens.ir.values import InlineAsm
from lanelens.semantics.calls import call_model, identity
from lanelens.semantics.folding import of_opcode

_WRITES = (Op.STORE, Op.ATOMIC, Op.COPY_BYTES, Op.FILL_BYTES, Op.SYNC)


class Item(NamedTuple):
    """A convergent call, or a loop that has some."""

    key: Hashable
    predicate: int
    node: Node
    """The call, or the loop's first."""
    inner: "tuple[Item, ...]" = ()
    again: int = FALSE
    """When a thread goes round the loop once more."""


class _Edge(NamedTuple):
    predicate: int
    source: Segment
    target: Segment | None
    """None is the end of the function."""


@dataclass(slots=True)
class _Level:
    """The function, or a loop that is being numbered."""

    loop: Loop | None
    entries: list[_Edge] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    latches: list[_Edge] = field(default_factory=list)
    exits: list[_Edge] = field(default_factory=list)


Labels = dict[Node | Loop, int]
"""Of the PHIs in loop headers, and of each loop's memory."""


class Numbering:
    """One round."""

    def __init__(
        self, kernel: Kernel, terms: Terms, uniform: Uniform, calls: set[Node], labels: Labels
    ) -> None:
        self._kernel, self._terms, self._predicates = kernel, terms, terms.predicates
        self._uniform, self._calls, self._labels = uniform, calls, labels
        self.labels: Labels = {}
        """For the next round."""
        self._values: dict[Node, int] = {}
        self._memory: dict[Segment, int] = {}
        self._again: dict[Loop, int] = {}
        self._depths: dict[Loop | None, int] = {None: 0}
        self._edges: dict[Segment, list[_Edge]] = {}
        self._levels = [_Level(None)]
        self._writing = {
            loop
            for segment in {each.segment for each in kernel.nodes if self._writes(each)}
            for loop in (segment.loops() if segment else ())
        }
        for segment in kernel.segments:
            while (loop := self._levels[-1].loop) and not loop.contains(segment):
                self._leave(loop)
            self._segment(segment)
        while loop := self._levels[-1].loop:
            self._leave(loop)
        self.items = tuple(self._levels[0].items)

    def _segment(self, segment: Segment) -> None:
        terms, loop, edges = self._terms, segment.loop, self._edges.pop(segment, [])
        phis = [each for each in segment.nodes if each.op is Op.PHI]
        if loop and loop.header is segment:
            self._depths[loop] = depth = self._depths[loop.parent] + 1
            self._levels.append(_Level(loop, edges))
            for phi in phis:
                self._values[phi] = self._labels.get(phi) or terms.make(
                    ("phi", depth, phi.type), (), depth
                )
            predicate, memory = TRUE, self._merged(edges, None, loop.parent)
            if loop in self._writing:
                memory = self._labels.get(loop) or terms.make(("memory", depth), (), depth)
        elif segment is self._kernel.segments[0]:
            predicate, memory = TRUE, terms.make("memory")
        else:
            predicate = self._predicates.any_of(each.predicate for each in edges)
            memory = self._merged(edges, None, loop)
            self._values |= {phi: self._merged(edges, phi, loop) for phi in phis}
        for node in segment.nodes[len(phis) :]:
            operands = [self._read(each, loop) for each in node.operands]
            self._values[node] = value = self._value(node, operands, memory, predicate)
            memory = terms.make("after", [value]) if self._writes(node) else memory
            if node in self._calls and predicate != FALSE:
                self._levels[-1].items.append(Item(self._key(node), predicate, node))
        self._memory[segment] = memory
        for target, condition in self._ways(segment):
            self._send(_Edge(self._predicates.both(predicate, condition), segment, target))

    def _ways(self, segment: Segment) -> list[tuple[Segment | None, int]]:
        branch, terms, predicates = segment.branch, self._terms, self._predicates
        if branch is None:
            return [(segment.successors[0] if segment.successors else None, TRUE)]
        tested, rest, ways = branch.operands[0], TRUE, list[tuple[Segment | None, int]]()
        value = self._read(tested, segment.loop)
        for case, index in sorted(branch.detail.items()):
            if tested.type == I1:
                holds = terms.truth(value) if case else predicates.negation(terms.truth(value))
            else:
                comparer = self._comparer(tested, tested.type)
                holds = comparer.holds("eq", value, terms.constant(tested.type, case))
            ways.append((segment.successors[index], predicates.both(rest, holds)))
            rest = predicates.both(rest, predicates.negation(holds))
        return [*ways, (segment.successors[0], rest)]

    def _send(self, edge: _Edge) -> None:
        level = self._levels[-1]
        if edge.predicate == FALSE:
            return
        if level.loop and edge.target is level.loop.header:
            level.latches.append(edge)
        elif level.loop and not (edge.target and level.loop.contains(edge.target)):
            level.exits.append(edge)
        elif edge.target:
            self._edges.setdefault(edge.target, []).append(edge)

    def _leave(self, loop: Loop) -> None:
        terms, predicates, level = self._terms, self._predicates, self._levels.pop()
        depth = self._depths[loop]
        again = predicates.any_of(each.predicate for each in level.latches)
        self._again[loop] = terms.of_truth(again)
        carried: list[Node | None] = [each for each in loop.header.nodes if each.op is Op.PHI]
        for phi in carried + [None] * (loop in self._writing):
            old = self._values[phi] if phi else self._labels.get(loop, 0)
            start, step = (
                self._merged(level.entries, phi, loop.parent),
                self._merged(level.latches, phi, loop),
            )
            self.labels[phi or loop] = terms.make(("carried", depth), [old, start, step], depth)
        rest = predicates.any_of(each.predicate for each in level.entries)
        if level.items and rest != FALSE:
            item = Item("loop", rest, level.items[0].node, tuple(level.items), again)
            self._levels[-1].items.append(item)
        exits = sorted(level.exits, key=lambda each: each.predicate)
        for edge in exits:
            taken = terms.make(
                "left by", [terms.of_truth(edge.predicate), self._again[loop]], depth - 1
            )
            holds = TRUE if edge is exits[-1] else terms.truth(taken)
            self._send(edge._replace(predicate=predicates.both(rest, holds)))
            rest = predicates.both(rest, predicates.negation(holds))

    def _merged(self, edges: list[_Edge], phi: Node | None, at: Loop | None) -> int:
        """What a PHI, or else memory, holds after these edges."""

        def value(source: Segment) -> int:
            if phi is None:
                return self._seen_from(self._memory[source], source, at)
            is_listed = source in phi.detail
            return (
                self._read(phi.operands[phi.detail.index(source)], at)
                if is_listed
                else self._terms.make(phi)
            )

        choices = [(each.predicate, value(each.source)) for each in edges]
        return self._terms.gated(choices, is_truth=bool(phi and phi.type == I1))

    def _read(self, node: Node, at: Loop | None) -> int:
        if node.segment is None:
            if node not in self._values:
                self._values[node] = self._leaf(node)
            return self._values[node]
        term = self._values.get(node)
        return self._terms.make(node) if term is None else self._seen_from(term, node.segment, at)

    def _seen_from(self, term: int, home: Segment, at: Loop | None) -> int:
        """After a loop, a value is that of the first iteration that does not go round again."""
        terms = self._terms
        for loop in home.loops():
            if at and loop.contains(at.header):
                break
            if terms.depths[term] >= (depth := self._depths[loop]):
                term = terms.make("last", [term, self._again[loop]], depth - 1)
        return term

    def _leaf(self, node: Node) -> int:
        terms, value = self._terms, node.detail
        if node.op is Op.ARGUMENT:
            term = terms.make(("argument", value.index, node.type))
            return terms.of_truth(self._atom(term, node)) if node.type == I1 else term
        if isinstance(node.type, PointerType) and (target := self._kernel.object_at(value)):
            # Arguments come first among the objects, so their numbers agree.
            name = (
                target.name
                if target.name.startswith("@")
                else (target.number, target.space is Space.PRIVATE)
            )
            return terms.make((name, target.layout and min(target.layout), value - target.address))
        if isinstance(value, int):
            return terms.constant(node.type, value)
        return terms.make((node.type, node.text) if node.text else node)

    def _atom(self, term: int, node: Node) -> int:
        if node not in self._uniform.divergent and self._terms.depths[term] == 0:
            self._terms.uniform.add(term)
        return self._terms.truth(term)

    def _comparer(self, node: Node, of: Type) -> Comparer:
        return Comparer(self._terms, of, lambda term: self._atom(term, node))

    def _folded(self, node: Node, operands: list[int]) -> int | None:
        """Of constants, or of a choice between constants. The extension of a truth is one."""
        terms, predicates = self._terms, self._predicates
        if node.op is not Op.COMPUTE or not isinstance(node.type, IntType):
            return None
        first, *others = operands
        choices = terms.gates.get(first, {first: TRUE})
        if opcode(node) in ("zext", "sext") and node.operands[0].type == I1:
            holds = terms.truth(first)
            choices = {
                terms.constant(I1, 1): holds,
                terms.constant(I1, 0): predicates.negation(holds),
            }
        if len(choices) > MOST_CHOICES or not all(
            e in terms.constants for e in (*choices, *others)
        ):
            return None
        results = []
        for choice, gate in choices.items():
            value = node.detail(*(terms.constants[each] for each in (choice, *others)))
            if value is None:
                return None
            results.append((gate, terms.constant(node.type, int(value))))
        return terms.gated(results, is_truth=node.type == I1)

    def _value(self, node: Node, operands: list[int], memory: int, predicate: int) -> int:
        terms, instruction, segment = self._terms, node.instruction, node.segment
        assert instruction
        assert segment
        if node.type == I1 and (truth := self._truth(node, operands)) is not None:
            return terms.of_truth(truth)
        if (folded := self._folded(node, operands)) is not None:
            return folded
        if node.op is Op.SELECT and node.operands[0].type == I1:
            holds = terms.truth(operands[0])
            return terms.gated(
                [(holds, operands[1]), (self._predicates.negation(holds), operands[2])]
            )
        if node.op is Op.TOKEN:
            # Memory stands for the place, which tells one anchor from the next.
            return terms.make(
                node.detail,
                [*operands, terms.of_truth(predicate), *[memory] * (node.detail is Role.ANCHOR)],
                self._depths[segment.loop],
            )
        what: Hashable
        if name := opcode(node):
            kind = of_opcode(name)
            operands = sorted(operands) if kind and kind.is_commutative else operands
            what = (
                instruction.callee_name if isinstance(instruction, Call) else name,
                getattr(instruction, "predicate", ""),
            )
        elif node.op is Op.SYNC:
            what = node.detail.callee
        elif node.op in (Op.OPAQUE, Op.ATOMIC):
            what = self._identity(node)
        else:
            what = repr(node.detail)
        is_stateful = (
            self._writes(node)
            or node.op is Op.LOAD
            or (node.op is Op.OPAQUE and isinstance(instruction, Call))
        )
        term = terms.make((node.op, what, node.type), [*operands, *[memory] * is_stateful])
        return terms.of_truth(self._atom(term, node)) if node.type == I1 else term

    def _truth(self, node: Node, operands: list[int]) -> int | None:
        terms, predicates, name = self._terms, self._predicates, opcode(node)
        if name == "icmp" and isinstance(node.instruction, Compare):
            comparer = self._comparer(node, node.operands[0].type)
            return comparer.holds(node.instruction.predicate, *operands)
        if name not in ("and", "or", "xor") and node.op is not Op.SELECT:
            return None
        first, second, *third = map(terms.truth, operands)
        arms = {
            "and": (second, FALSE),
            "or": (TRUE, second),
            "xor": (predicates.negation(second), second),
        }
        return predicates.choice(first, *(arms.get(name) or (second, *third)))

    @staticmethod
    def _identity(node: Node) -> Hashable:
        """The node itself, which equals nothing else, if its instruction does not say it all."""
        instruction = node.instruction
        assert instruction
        assert node.segment
        is_whole = node.type == instruction.type and len(node.operands) == len(instruction.operands)
        if isinstance(instruction, Call):
            is_whole &= bool(instruction.callee_name) or isinstance(
                instruction.callee.value, InlineAsm
            )
        return identity(node.segment.frame.fn, instruction) if is_whole else node

    @staticmethod
    def _writes(node: Node) -> bool:
        if node.op is Op.OPAQUE and isinstance(node.instruction, Call) and node.segment:
            return bool(call_model(node.segment.frame.fn, node.instruction).effects.writes)
        if node.op is Op.LOAD and node.instruction:
            return not node.instruction.flags.isdisjoint(["volatile", "atomic"])
        return node.op in _WRITES

    def _key(self, call: Node) -> Hashable:
        assert call.segment
        loop = call.segment.loop
        if call.op is Op.TOKEN:
            return Role.ANCHOR
        roles = {
            role: each
            for role, each in call.detail.roles.items()
            if role in ("if", "unless", "scope", "token")
        }
        if "token" in roles and _is_implied(roles["token"], loop):
            del roles["token"]
        return call.detail.callee, tuple(
            (role, self._read(each, loop)) for role, each in roles.items()
        )


def _is_implied(token: Node, loop: Loop | None) -> bool:
    """Whether it groups threads as if there were no tokens: by the iterations they are on."""
    while loop:
        if token.op is not Op.TOKEN or token.segment is not loop.header or not token.operands:
            return False
        token, loop = token.operands[0], loop.parent
    return (
        token.op is Op.TOKEN
        and token.detail is Role.ENTRY
        and not (token.segment and token.segment.loop)
    )
