"""Follows a wrong lane back to the instruction where it first goes wrong.

Both runs are walked back side by side, into the operands that differ on the witness. Where their
shapes part, the walk goes on alone into operands that `src` never computes.
"""

from collections.abc import Container, Hashable, Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from lanelens.ir.instructions import Instruction
from lanelens.ir.types import IntType
from lanelens.lanes.graph.nodes import ACCESSES, Kind, LaneGraph, Node
from lanelens.lanes.witness import control, sums
from lanelens.lanes.witness.differences import Where
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.trace import MAX_EVENTS, Event
from lanelens.lanes.witness.values import POISON, Fault, Pointer, Value, differs
from lanelens.semantics.integers import Division
from lanelens.semantics.operations import Operation

Step = tuple[Node | None, Node]
"""The node of `src` whose value a node of `tgt` should have, and that node."""
Link = tuple[Event | None, Event]

_INPUTS = (Kind.GETELEMENTPTR, Kind.CALL, Kind.OPAQUE, Kind.RESULT, Kind.LOAD)
_MAX_CROSSINGS = 16


class Blame(NamedTuple):
    instruction: Instruction | None
    links: list[Link]
    """From the effect that shows the difference back to its origin."""
    cause: str = ""
    """Why the origin is poison."""
    left_out: Event | None = None
    """What `src` does in a round that has no effect in `tgt`."""

    @property
    def path(self) -> list[Step]:
        """With each node once, however many rounds the value went through."""
        twins: dict[Node, Node | None] = {}
        for ours, theirs in self.links:
            twins[theirs.node] = twins.pop(theirs.node, None) or (ours and ours.node)
        return [(twin, node) for node, twin in twins.items()]


def blame(witness: Witness, matched: Container[Node]) -> Blame:
    """`matched` holds the nodes of `tgt` that are proved to equal some node of `src`."""
    found = _Walk(witness, matched).blame()
    if witness.is_rounding and found.links[1:]:  # No one step is wrong, so the last one stands.
        last = witness.traces[1].settled(found.links[1][1])
        return Blame(last.node.instruction or found.instruction, [found.links[0], (None, last)])
    if witness.inputs.guests:
        times = [theirs.time for _, theirs in found.links[::-1]]
        checks = (control.overlap_check(witness.traces[1], time) for time in times[:2] + times[-1:])
        if check := next(filter(None, checks), None):
            return found._replace(instruction=check.node.instruction)
    return found


class _Walk:
    def __init__(self, witness: Witness, matched: Container[Node]) -> None:
        self._difference, self._matched = witness.difference, matched
        self._src, self._tgt = witness.traces
        self._low_bits: dict[int, set[int]] = {}
        self._links: list[Link] = []

    def blame(self) -> Blame:
        difference, src, tgt, links = self._difference, self._src, self._tgt, self._links
        ours, theirs = difference.src, difference.tgt
        twin = Event(ours.effect, ours.time) if ours.effect else None
        if theirs.effect is None:
            return self._left_out(twin) if twin and difference.place else Blame(None, [])
        effect = Event(theirs.effect, theirs.time)
        links.append((twin, effect))
        if difference.kind is Where.UB:
            operands = tgt.operands(effect)[isinstance(effect.node.op, Division) :][:1]
            poison = [each for each in operands if tgt.value(each) is POISON]
            cause = self._from((None, poison[0])).cause if poison else ""
            if effect.node.op in ACCESSES and (poison or difference.fault is Fault.BOUNDS):
                origin = links[-1][1].node
                is_first = poison and not self._is_past_the_end(effect)
                culprit = origin if is_first else control.overrunning(src, tgt, effect).node
                return Blame(culprit.instruction or effect.node.instruction, links, cause)
            return Blame(effect.node.instruction, links, cause)
        if theirs.lane is None:
            return Blame(effect.node.instruction, links)
        if ours.lane is None and (theirs.value is not POISON or tgt.cycle(effect.time)):
            return Blame(control.overrunning(src, tgt, effect).node.instruction, links)
        wanted = self._src.at(ours.lane, ours.time) if ours.lane else None
        if wanted and (unread := self._unread(wanted)):
            found = self._left_out(unread)
            if found.instruction and found.instruction.opcode in ("br", "icmp"):
                return found
        return self._from((wanted, tgt.at(theirs.lane, theirs.time)))

    def _is_past_the_end(self, access: Event) -> bool:
        """Whether its round is one too many, as far as the first lanes tell."""
        return bool(self._tgt.round(access.time)) or access.node.mask is None

    def _unread(self, value: Event) -> Event | None:
        """A load in a loop that the value rests on, of a place that `tgt` never reads."""
        src, touches = self._src, self._tgt.run.memory.touches
        if len(touches) > 4 * MAX_EVENTS:
            return None
        read = {(e[1].object, at) for e in touches if not e[4] for at in range(e[2], e[2] + e[3])}
        for event in src.cone([value]):
            if event.node.op is Kind.LOAD and src.cycle(event.time) and not src.source(event):
                place = src.place(event)
                if place and place[:2] not in read:
                    return event
        return None

    def _from(self, first: Link) -> Blame:
        links, tgt = self._links, self._tgt
        found: list[Link] | Blame = [first]
        while isinstance(found, list) and found and len(links) < 4 * MAX_EVENTS:
            links += found
            if mover := self._mover(links[-2][1], *links[-1]):
                return Blame(mover, links)
            if len(links) == 2 and self._is_misplaced(*links[-1]):
                return Blame(links[0][1].node.instruction, links[:1])
            found = self._earlier(*links[-1])
        if isinstance(found, Blame):
            return found
        user, origin = links[-2][1].node, links[-1][1].node
        cause = origin.detail if origin.op is Kind.POISON else ""
        if tgt.value(links[-1][1]) is POISON:
            cause = cause or tgt.run.arithmetic.causes.get(origin, "")
        chain = _chain(tgt.graph, user, origin)
        if chain and origin.instruction is None and origin.op is not Kind.CONSTANT:
            return Blame(chain[-1], links, cause)
        return Blame(origin.instruction or user.instruction, links, cause)

    def _left_out(self, access: Event) -> Blame:
        """`tgt` never makes this load or store of `src`."""
        place, op = self._src.place(access), access.node.op
        assert isinstance(op, Kind)
        if place and (lane := control.switched_off(self._tgt, op, place)):
            return Blame(
                control.mask_of(self._src, self._tgt, lane).node.instruction,
                self._links,
                left_out=access,
            )
        is_looping = self._src.cycle(access.time) is not None
        culprit = control.skipping(self._src, access, self._tgt) if is_looping else None
        return Blame(culprit and culprit.node.instruction, self._links, left_out=access)

    def _is_misplaced(self, ours: Event | None, theirs: Event) -> bool:
        """A result that `src` has too, but stores elsewhere."""
        node = theirs.node
        is_result = ours and ours.node.op == node.op is not Kind.LOAD and len(node.args) > 1
        is_stored = (
            self._links[0][1].node.op is Kind.STORE and self._tgt.value(theirs) is not POISON
        )
        return bool(is_result) and is_stored and node in self._matched

    def _earlier(self, ours: Event | None, theirs: Event) -> list[Link] | Blame:
        src, tgt, node = self._src, self._tgt, theirs.node
        if tgt.value(theirs) is POISON:
            sources = filter(None, [tgt.chosen(theirs), *tgt.operands(theirs)])
            return _alone(each for each in sources if tgt.value(each) is POISON)
        if passed := tgt.source(theirs):
            is_new = node.op is Kind.LOAD and ours and not src.source(ours)
            if is_new and (phi := self._repeated(passed, theirs)):
                return Blame(phi.node.instruction, self._links)
            return [(ours, passed)]
        ours = ours and src.settled(ours)
        if node.op is Kind.SELECT and ours:
            return self._choice(ours, theirs)
        if ours and (found := self._among_terms(ours, theirs)):
            return found
        if node.op in _INPUTS:
            return []
        if ours and ours.node.op is Kind.SELECT and (passed := src.chosen(ours)):
            ours = src.settled(passed)
        if ours and _are_alike(ours.node, node):
            return self._wrong_operands(ours, theirs)[:1]
        operands = tgt.operands(theirs)
        is_identity = node in self._matched or node.op in (Kind.FREEZE, Kind.BITCAST)
        if is_identity and operands and tgt.value(operands[0]) == tgt.value(theirs):
            return [(ours, operands[0])]
        foreign = filter(self._is_foreign, operands if not ours or ours.node.args else [])
        return _alone(foreign)

    def _repeated(self, first: Event, second: Event) -> Event | None:
        """Where the loop of the second resumed, if it does again what another loop did."""
        cycles = self._tgt.cycle(first.time), self._tgt.cycle(second.time)
        is_later = all(cycles) and cycles[0] is not cycles[1]
        return control.resumed(self._tgt, second) if is_later else None

    def _choice(self, ours: Event, theirs: Event) -> list[Link]:
        """A `select` that had the right value at hand went by a wrong condition."""
        src, tgt = self._src, self._tgt
        condition, *arms = tgt.operands(theirs)
        wanted, taken = src.value(ours), tgt.chosen(theirs)
        if ours.node.op is Kind.SELECT:
            wrong = self._wrong_operands(ours, theirs)
            if not wrong[1:] and all(each in (condition, taken) for _, each in wrong):
                return wrong
        if taken and wanted not in map(tgt.value, arms):
            return [(ours, taken)]
        test = control.faulty_test(src, tgt, condition)
        if test is None or not any(type(each.op) is type(test.node.op) for each in src.graph.nodes):
            return []
        return [(None, test)]

    @cached_property
    def _computed(self) -> set[Value]:
        run = self._src.run
        return set(run.values).union(*(values for _, values in run.visits))

    def _is_foreign(self, event: Event) -> bool:
        """Whether `src` has no such value. One bit is too little to tell by."""
        node, value = event.node, self._tgt.value(event)
        if node.instruction is None or node in self._matched or isinstance(value, Pointer):
            return False
        if not isinstance(node.type, IntType) or not isinstance(value, int):
            return value not in self._computed
        mask = (1 << node.type.bits) - 1  # `tgt` may work at a narrower width.
        if mask not in self._low_bits:
            self._low_bits[mask] = {each & mask for each in self._computed if isinstance(each, int)}
        return mask == 1 or value not in self._low_bits[mask]

    def _among_terms(self, ours: Event, theirs: Event) -> list[Link] | Blame:
        """In a sum or the like, whatever its order: the way to a term that one side lacks."""
        src, tgt, kind = self._src, self._tgt, sums.family(theirs.node)
        if kind is None or ours.node.type != theirs.node.type:
            return []
        wanted, got = sums.terms(src, ours, kind), sums.terms(tgt, theirs, kind)
        if not wanted or not got or wanted[0].user is None:
            return []
        if max(len(wanted), len(got)) <= 2 and theirs.node.op is not Kind.REDUCE:
            return []
        missing, extra = sums.unmatched(src, wanted, tgt, got, kind)
        if found := self._counted_twice(got, extra):
            return found
        if not extra:
            return (
                self._lost(missing[-1 if not missing[0].event.time else 0].event, got)
                if missing
                else []
            )
        for step in extra[0].way()[-_MAX_CROSSINGS:]:
            user, node = step.user and step.user.event, step.event.node
            if user and user.node.op is Kind.PHI and node.lane not in (None, user.node.lane):
                for crossing in _chain(tgt.graph, user.node, node):
                    return Blame(crossing, self._links)
        flipped = {sums.key(src, each.event) for each in missing}
        if all(sums.key(tgt, each.event) in flipped for each in extra):
            way = extra[0].way()
            turn = next((e.user for e in way if e.user and e.is_negated), None)
            way = turn.way() if turn else way[:1]
            self._links += [(None, each.event) for each in way[1:]]
            return Blame(way[-1].event.node.instruction, self._links)
        computed = [each for each in extra if each.event.node.instruction]
        stepped = [e for e in extra if e.user and e.user.event.node.op is not Kind.PHI]
        stepped.sort(
            key=lambda e: (
                not any(
                    tgt.cycle(u.event.time) and u.event.node.op is Kind.PHI for u in e.way()[-3:-2]
                )
            )
        )
        term = (computed or stepped or extra[::-1])[0]
        twins = [e.event for e in missing if bool(e.event.node.instruction) == bool(computed)]
        links: list[Link] = [(None, each.event) for each in term.way()[1:-1]]
        if term.event == theirs:
            return []
        for at, (_, event) in enumerate(links if not twins else ()):
            if event.node.op is Kind.SELECT:
                test = control.faulty_test(src, tgt, tgt.operands(event)[0])
                if test and event.time == links[-1][1].time:
                    return [*links[: at + 1], (None, test)]
        return [*links, (twins[0] if twins else None, term.event)]

    def _counted_twice(self, got: list[sums.Term], extra: list[sums.Term]) -> Blame | None:
        tgt, first = self._tgt, dict[Hashable, sums.Term]()
        for term in got:
            event = term.event
            other = first.setdefault(sums.key(tgt, event), term)
            if other is term or not (loads := sums.loads_of(tgt, event)):
                continue
            if other.event == event:
                shared = [a.event for a, b in zip(term.way(), other.way(), strict=False) if a is b]
                self._links += [(None, each) for each in shared[1:]]
                return Blame(shared[-1].node.instruction, self._links)
            if extra and (phi := self._repeated(other.event, loads[0])):
                self._links += [(None, each.event) for each in term.way()[1:]]
                return Blame(phi.node.instruction, self._links)
        return None

    def _lost(self, term: Event, got: list[sums.Term]) -> Blame:
        """A term of `src` that the sum of `tgt` lacks. It was dropped, or never computed."""
        src, tgt, links = self._src, self._tgt, self._links
        load = next((each for each in src.cone([term]) if each.node.op is Kind.LOAD), None)
        place, since = load and src.place(load), 0
        if load and place:
            touches = tgt.run.memory.touches
            times = [e[5] for e in touches if e[1].object is place.object and e[2] == place.offset]
            if not times and (found := self._left_out(load)).instruction:
                return found
            since = min(times, default=0)
        for each in got:
            user = each.user.event if each.user else each.event
            if not each.event.time and user.node.op is Kind.PHI and 0 < since < user.time - 1:
                links += [(None, step.event) for step in each.way()[1:]]
                return Blame(user.node.instruction, links, left_out=term)
        partial = {step.event for each in got[:16] for step in each.way()[:-1]}
        later = [
            each
            for each in partial
            if sums.family(each.node) and each.time > since and not tgt.cycle(each.time)
        ]
        first = min(later, key=lambda each: (each.time, each.node.number), default=links[-1][1])
        return Blame(first.node.instruction, links, left_out=term)

    def _wrong_operands(self, ours: Event, theirs: Event) -> list[Link]:
        """None are wrong if they are merely swapped: then the instruction itself is."""
        wanted, got, op = self._src.operands(ours), self._tgt.operands(theirs), theirs.node.op
        wrong = self._wrong(wanted, got)
        if len(wanted) < 2:
            return wrong
        if op is Kind.SELECT:
            return wrong if self._wrong([wanted[0], *wanted[:0:-1]], got) else []
        swapped = self._wrong([wanted[1], wanted[0], *wanted[2:]], got)
        is_commutative = isinstance(op, Operation) and op.is_commutative
        return swapped if len(swapped) < len(wrong) and (is_commutative or not swapped) else wrong

    def _wrong(self, ours: list[Event], theirs: list[Event]) -> list[Link]:
        links: list[Link] = []
        for a, b in zip(ours, theirs, strict=True):
            x, y, of = self._src.value(a), self._tgt.value(b), a.node.type
            if x is not None and y is not None and of == b.node.type and differs(x, y, of):
                links.append((a, b))
        return links

    def _mover(self, user: Event, ours: Event | None, theirs: Event) -> Instruction | None:
        """The bypassed instruction that passed the wrong lane on, although it had the right one."""
        tgt, is_phi = self._tgt, user.node.op is Kind.PHI
        if ours is None or tgt.value(theirs) is POISON:
            return None
        wanted = ours.node.type, self._src.value(ours)
        chain = _chain(tgt.graph, user.node, theirs.node)
        for instruction in chain if chain and (is_phi or not self._is_foreign(theirs)) else ():
            operands = instruction.operands[:2] if instruction.opcode != "insertelement" else []
            for lane in (each for operand in operands for each in tgt.graph.lanes(operand)):
                if (lane.type, tgt.value(tgt.at(lane, user.time - is_phi))) == wanted:
                    return instruction
        return None


def _alone(events: Iterable[Event]) -> list[Link]:
    """The first, without a twin."""
    return [(None, each) for each in islice(events, 1)]


def _are_alike(ours: Node, theirs: Node) -> bool:
    return (ours.op, ours.type, len(ours.args)) == (theirs.op, theirs.type, len(theirs.args))


def _chain(graph: LaneGraph, user: Node, origin: Node) -> list[Instruction]:
    """The bypassed instructions between a node and its user, from the user back."""
    operands = user.instruction.operands if user.instruction else []
    starts = [
        (each, at)
        for each in operands
        for at, node in enumerate(graph.lanes(each))
        if node is origin
    ]
    if not starts:
        return []
    operand, lane = next((each for each in starts if each[1] == user.lane), starts[0])
    chain: list[Instruction] = []
    while isinstance(operand.value, Instruction) and operand.value in graph.routes:
        chain.append(operand.value)
        route = graph.routes[operand.value][lane]
        if route is None:
            break
        operand, lane = operand.value.operands[route.operand], route.lane
    return chain
