"""The inductions of one loop, and its values in any round."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lanelens.ir.types import IntType, PointerType
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.align.attempt import Lanes
from lanelens.lanes.proof.symbolic.context import GapError
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.side import Loop
from lanelens.lanes.proof.symbolic.values import Overlay, Values
from lanelens.lanes.proof.terms.operations import EXACT_BITS, PtrAdd, Regrouped
from lanelens.lanes.proof.terms.ranges import limits
from lanelens.lanes.proof.terms.sets import NO_POISON, Poison
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.integers import Add, Mul, Sub
from lanelens.semantics.operations import Operation, signed

_MAX_BITS = 64
_WRAP_FLAGS = {"nsw": True, "nuw": False}


@dataclass(eq=False)
class Induction:
    start: Lane
    step: Term
    adds: Operation | None
    """For floating point, the `Regrouped` sum."""
    step_poison: Poison = NO_POISON
    exact_steps: dict[bool, Term] = field(default_factory=dict)
    """By signedness, where a flag makes it poison to wrap."""
    is_inbounds: bool = False

    @property
    def stride(self) -> int | None:
        step = self.step
        return None if step.value is None or self.adds else signed(step.value, step.bits)


class Ghost(Values):
    """Names the values of one round without running it. What it loads or carries is a `PROBE`."""

    def __init__(self, region: Region, loop: Loop, outside: Lanes) -> None:
        super().__init__(region, loop.side, Overlay(outside))
        self._loop = loop

    def of(self, node: Node) -> Lane:
        return self.cone(node, lambda each: not self._loop.holds(each), self._loop.alike)


class Rounds:
    """A *count* is a number of whole rounds, of `EXACT_BITS`.

    With an explicit vector length, it is a number of elements.
    """

    def __init__(self, loop: Loop, region: Region, outside: Lanes) -> None:
        """`outside` has the lanes from before the loop, and those that its PHIs start with."""
        self.loop, self.region, self.outside = loop, region, outside
        self.terms = terms = region.context.terms
        self.entry = {phi: outside[phi] for phi in loop.phis}
        self.lengths = [each for each in loop.nodes if each.op is Kind.VECTOR_LENGTH]
        ghost = Ghost(region, loop, outside)
        self.probes = {
            phi: terms.fresh(lane.term.bits, PROBE | DATA) for phi, lane in self.entry.items()
        }
        ghost.give({phi: Lane(term, NO_POISON) for phi, term in self.probes.items()})
        ghost.give(
            {
                each: Lane(terms.constant(ghost.width(each.type), 1), NO_POISON)
                for each in self.lengths
            }
        )
        self.nexts = {phi: ghost.of(node) for phi in loop.phis if (node := loop.next_of(phi))}
        """In terms of the probes."""
        found = ((phi, self._induction(phi, ghost)) for phi in self.nexts)
        self.inductions = {phi: each for phi, each in found if each}
        self._late: dict[Node, Node] = {}
        """The PHIs of `src` that follow from the inductions of the round before."""
        if loop.side.is_src and self.inductions:
            self._late = dict(self._late_phis())
        self.carried = [e for e in loop.phis if e not in self.inductions and e not in self._late]

    def _late_phis(self) -> Iterator[tuple[Node, Node]]:
        """Those that also start where the inductions would have put them."""
        terms = self.terms
        others = {phi: self.loop.next_of(phi) for phi in self.nexts if phi not in self.inductions}
        if others:
            any_round = self.ghost(terms.exact(self.counter()))
            before = self.ghost(terms.constant(EXACT_BITS, -1))
        for phi, node in others.items():
            is_counting = node and not any_round.of(node).term.traits & (PROBE | NONDETERMINISTIC)
            if node and is_counting and before.of(node).term is self.entry[phi].term:
                yield phi, node

    def _induction(self, phi: Node, ghost: Ghost) -> Induction | None:
        terms, probe, (term, poison) = self.terms, self.probes[phi], self.nexts[phi]
        adds = None
        if term.kind is Regrouped and phi in self.loop.float_inductions:
            adds = term.op
            step = self.region.floats.sums.summed(adds, [(term, 1), (probe, -1)]) or probe
        elif isinstance(phi.type, PointerType) and term.kind is PtrAdd and term.args[0] is probe:
            step = term.args[1]
        elif isinstance(phi.type, IntType) and phi.type.bits > 1:
            step = terms.of(Sub, term, probe)
        else:
            return None
        if self.lengths and step.value == 0:
            return None  # It is a lane that a length of one leaves alone.
        if step.bits > _MAX_BITS and self.loop.cycle.children:
            return None  # The counter of an outer loop may wrap.
        if (step.traits | self.entry[phi].term.traits) & NONDETERMINISTIC or step.traits & PROBE:
            return None
        found, chain = Induction(self.entry[phi], step, adds), list(self._chain(phi, ghost))
        if not self.loop.side.is_src:  # A guess, which each back edge checks.
            for atom in terms.members(poison):
                is_own = atom.traits & PROBE or atom in self.region.context.hazards
                found.step_poison |= NO_POISON if is_own else atom.atom
            if adds:  # A sum is taken to have tested its leaves.
                classes = self.region.floats.classes
                for leaf in (found.start.term, step):
                    found.step_poison |= classes(leaf, phi.type, adds.detail[1].excluded)
        elif len(chain) != 1:
            return found
        found.is_inbounds = any("inbounds" in node.flags for node, _ in chain)
        for flag, is_signed in _WRAP_FLAGS.items() if isinstance(phi.type, IntType) else ():
            if step.bits <= _MAX_BITS and any(flag in node.flags for node, _ in chain):
                parts = [
                    (
                        terms.exact(ghost.of(other).term, is_signed),
                        -1 if type(node.op) is Sub else 1,
                    )
                    for node, other in chain
                ]
                found.exact_steps[is_signed] = terms.total(EXACT_BITS, parts)
        return found

    def _chain(self, phi: Node, ghost: Ghost) -> Iterator[tuple[Node, Node]]:
        """Each step from the PHI to its next value, with what it adds. Empty for any other way."""
        node, steps = self.loop.next_of(phi), []
        while node is not phi:
            if node is None or not (type(node.op) in (Add, Sub) or node.op is Kind.GETELEMENTPTR):
                return
            is_swapped = type(node.op) is Add and not ghost.of(node.args[0]).term.traits & PROBE
            own, other = node.args[is_swapped], node.args[0 if is_swapped else -1]
            if type(node.op) in (Add, Sub) and ghost.of(other).term.traits & PROBE:
                return
            steps.append((node, other))
            node = own
        yield from steps

    def value(self, phi: Node, count: Term) -> Term:
        terms, induction = self.terms, self.inductions[phi]
        start, step = induction.start.term, induction.step
        if induction.adds:
            total = self.region.floats.sums.stepped(induction.adds, start, step, count)
            if total is None:
                raise GapError("its floating-point induction has a step that is not modelled", phi)
            return total
        offset = terms.of(Mul, terms.resized(count, step.bits), step)
        is_pointer = isinstance(phi.type, PointerType)
        return terms.moved(start, offset) if is_pointer else terms.of(Add, start, offset)

    def lanes(self, values: Values, count: Term) -> Lanes:
        """Of the PHIs that are not carried. It tells `values` how they widen."""
        lanes = self._inductions(values, count)
        if self._late:
            before = Ghost(values.region, self.loop, self.outside)
            before.give(self._inductions(before, self.terms.plus(count, -1)))
            lanes |= {
                phi: Lane(before.of(node).term, NO_POISON) for phi, node in self._late.items()
            }
        return lanes

    def _inductions(self, values: Values, count: Term) -> Lanes:
        terms, lanes = self.terms, {}
        for phi, induction in self.inductions.items():
            term, poison = self.value(phi, count), induction.start.poison | induction.step_poison
            for is_signed, step in induction.exact_steps.items():
                moved = terms.of(Mul, count, step)
                whole = terms.of(Add, terms.exact(induction.start.term, is_signed), moved)
                low, high = limits(term.bits, is_signed)
                stride = None if step.value is None else signed(step.value, EXACT_BITS)
                if phi not in values.hurried and (stride is None or stride < 0):
                    is_below = terms.negation(terms.at_least(whole, low))
                    poison |= terms.when(values.simplified(is_below))
                if phi not in values.hurried and (stride is None or stride >= 0):
                    poison |= terms.when(values.simplified(terms.at_least(whole, high + 1)))
                if term.bits < _MAX_BITS:
                    values.widened[phi, term, _MAX_BITS, is_signed] = terms.resized(
                        whole, _MAX_BITS
                    )
            lanes[phi] = Lane(term, poison)
        return lanes

    def ghost(self, count: Term, region: Region | None = None) -> Ghost:
        ghost = Ghost(region or self.region, self.loop, self.outside)
        ghost.give(self.lanes(ghost, count))
        return ghost

    def counter(self) -> Term:
        """A new symbol, for a count of 64 bits."""
        return self.terms.fresh(_MAX_BITS, COUNTER)
