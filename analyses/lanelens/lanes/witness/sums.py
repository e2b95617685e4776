"""The terms of a sum, a maximum or the like in a run, whatever their order and across rounds."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from lanelens.ir.types import IntType
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.witness.trace import MAX_EVENTS, Event, Trace
from lanelens.semantics.float_intrinsics import FloatExtreme, Fma
from lanelens.semantics.floats import FAdd, FSub
from lanelens.semantics.integer_intrinsics import Extreme
from lanelens.semantics.integers import Add, And, Or, Resize, Sub
from lanelens.semantics.operations import Operation

_MAX_OPERANDS = 12
_AS_SUM: dict[type[Operation], type[Operation]] = {Sub: Add, FSub: FAdd}


class Term(NamedTuple):
    event: Event
    is_negated: bool
    user: "Term | None"

    def way(self) -> list["Term"]:
        """From the whole sum down to it."""
        way = [self]
        while way[-1].user:
            way.append(way[-1].user)
        return way[::-1]


def family(node: Node) -> type[Operation] | None:
    op = node.detail if node.op is Kind.REDUCE else node.op
    if not isinstance(op, Operation):
        return None
    if isinstance(op, Fma):
        return FAdd
    return _AS_SUM.get(type(op)) or (type(op) if op.is_associative else None)


def terms(trace: Trace, root: Event, kind: type[Operation]) -> list[Term] | None:
    """A fused product stands for itself. None if there are too many."""
    found: list[Term] = []
    pending = [Term(root, False, None)]
    for _ in range(4 * MAX_EVENTS):
        if not pending:
            return sorted(found, key=lambda term: term.event.time)
        term = pending.pop()
        event, op = term.event, term.event.node.op
        if passed := trace.chosen(event):
            pending.append(Term(passed, term.is_negated, term))
        elif family(event.node) is not kind and not _only_resizes(trace, event, kind):
            found.append(term)
        elif isinstance(op, Fma):
            found.append(term)
            pending.append(Term(trace.operands(event)[2], term.is_negated, term))
        else:
            subtracts = isinstance(op, Sub | FSub)
            for at, operand in reversed(list(enumerate(trace.operands(event)))):
                pending.append(Term(operand, term.is_negated != (subtracts and at == 1), term))
    return None


def _only_resizes(trace: Trace, event: Event, kind: type[Operation]) -> bool:
    """A reduction may be kept at a narrower width."""
    if not isinstance(event.node.op, Resize):
        return False
    inner = trace.settled(trace.operands(event)[0]).node
    return family(inner) is kind or isinstance(inner.op, Resize)


def loads_of(trace: Trace, event: Event) -> list[Event]:
    """Those that a term is computed from, within its round."""
    near = [event]
    for each in near:
        if each.node.op not in (Kind.LOAD, Kind.PHI) and len(near) < _MAX_OPERANDS:
            near += trace.operands(each)[: 2 if isinstance(each.node.op, Fma) else None]
    return [each for each in near if each.node.op is Kind.LOAD]


def key(trace: Trace, event: Event) -> Hashable:
    """Values repeat, so the first place that it reads helps to tell terms apart."""
    places = filter(None, (trace.place(each) for each in loads_of(trace, event)))
    first = min(((e.object.ordinal, e.offset) for e in places if e.object), default=None)
    if isinstance(event.node.op, Fma):
        return frozenset(map(trace.value, trace.operands(event)[:2])), first
    return trace.value(event), first


def unmatched(
    src: Trace, ours: list[Term], tgt: Trace, theirs: list[Term], kind: type[Operation]
) -> tuple[list[Term], list[Term]]:
    """The terms that only `src` has, and those that only `tgt` has."""
    spare: dict[Hashable, list[Term]] = defaultdict(list)
    for term in reversed(ours):
        spare[key(src, term.event), term.is_negated].append(term)
    is_idempotent, extra = issubclass(kind, And | Or | Extreme | FloatExtreme), []
    for term in theirs:
        name = key(tgt, term.event), term.is_negated
        if is_idempotent and name in spare:
            spare[name].clear()
        elif spare.get(name):
            spare[name].pop()
        else:
            extra.append(term)
    missing = sorted((e for group in spare.values() for e in group), key=lambda e: e.event.time)
    return _telling(src, missing, kind), _telling(tgt, extra, kind)


def _telling(trace: Trace, given: list[Term], kind: type[Operation]) -> list[Term]:
    """Without those that change nothing, such as the 0 that a sum starts from."""
    return [each for each in given if not _is_neutral(trace, each.event, kind)]


def _is_neutral(trace: Trace, event: Event, kind: type[Operation]) -> bool:
    value, of = trace.value(event), event.node.type
    if not isinstance(value, int) or isinstance(event.node.op, Fma):
        return False
    op = kind.at(of)
    probes = [op.sign >> 1, op.sign | op.sign >> 1 | 1]
    probes += [op.sign - 1, op.sign] if isinstance(of, IntType) else []
    return all(op.value(each, value) == each for each in probes)
