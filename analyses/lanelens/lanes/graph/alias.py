"""Which accesses cannot touch the same bytes, by what they point into."""

from collections.abc import Container, Hashable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from lanelens.ir.entities import GlobalVariable
from lanelens.ir.instructions import Call
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Node
from lanelens.semantics.calls import call_model

_MAX_ORIGINS = 64


class ObjectKind(Enum):
    ARGUMENT = auto()
    NOALIAS = auto()
    """Such an argument, or what an allocator returns."""
    GLOBAL = auto()
    ALLOCA = auto()
    UNKNOWN = auto()
    """Whatever a pointer that was loaded or returned may reach."""
    ANY = auto()

    __hash__ = object.__hash__


class UnderlyingObject(NamedTuple):
    """An object that a pointer may be based on. Twin functions have equal ones."""

    kind: ObjectKind
    key: Hashable = None


UnderlyingObjects = frozenset[UnderlyingObject]
_UNKNOWN = UnderlyingObject(ObjectKind.UNKNOWN)
_ANY = UnderlyingObject(ObjectKind.ANY)
ANY_OBJECT = frozenset([_ANY])
_NEVER_CAPTURE = frozenset(
    [Kind.LOAD, Kind.GETELEMENTPTR, Kind.PHI, Kind.SELECT, Kind.BITCAST, Kind.CHECK, Kind.RET]
)
OF_ARGUMENTS = (ObjectKind.ARGUMENT, ObjectKind.NOALIAS)
_PRIVATE = (ObjectKind.NOALIAS, ObjectKind.ALLOCA)


class Objects:
    """What the pointers of one function are based on."""

    def __init__(self, graph: LaneGraph, header: LaneGraph | None = None) -> None:
        """`header` is the twin whose argument attributes hold, if not the function's own."""
        self._graph = graph
        self._arguments = (header or graph).fn.function.arguments
        self._found: dict[Node, UnderlyingObjects] = {}
        self._allocations: dict[Node, int] = {}
        self._escaped: set[UnderlyingObject] | None = None

    def of(self, pointer: Node) -> UnderlyingObjects:
        if pointer.op is Kind.GETELEMENTPTR and pointer.address:
            pointer = pointer.address.base
        if pointer not in self._found:
            self._found[pointer] = self._trace(pointer)
        return self._found[pointer]

    @property
    def escaped(self) -> set[UnderlyingObject]:
        """The objects whose address is stored, passed on or turned into an integer."""
        if self._escaped is None:
            self._escaped = {
                target
                for node in self._graph.nodes
                if isinstance(node.op, Kind) and node.op not in _NEVER_CAPTURE
                for pointer in self._captured(node)
                if isinstance(pointer.type.scalar, PointerType)
                for target in self.of(pointer)
            }
        return self._escaped

    def are_apart(self, a: Node, b: Node, *, is_values_only: bool) -> bool:
        """Whether two pointers lead into different objects."""
        left, right = self.of(a), self.of(b)
        if is_values_only and all(each.kind in OF_ARGUMENTS for each in left | right):
            return left.isdisjoint(right)
        return not may_share_object(left, right, Escapes(self))

    def _captured(self, node: Node) -> Iterable[Node]:
        call = node.instruction
        if node.op is Kind.CALL and isinstance(call, Call):
            graph = self._graph
            return [n for each in call_model(graph.fn, call).captured() for n in graph.lanes(each)]
        return node.args[1:2] if node.op is Kind.STORE else node.args

    def _trace(self, pointer: Node) -> UnderlyingObjects:
        seen, pending, objects = {pointer}, [pointer], set()
        while pending:
            node = pending.pop()
            if node.op is Kind.GETELEMENTPTR and node.address:
                origins: Iterable[Node] = (node.address.base,)
            elif node.op in (Kind.PHI, Kind.SELECT, Kind.BITCAST):
                origins = node.args[node.op is Kind.SELECT :]
            else:
                objects.add(self._object(node))
                continue
            fresh = [each for each in origins if each not in seen]
            seen.update(fresh)
            pending += fresh
            if len(seen) > _MAX_ORIGINS:
                return ANY_OBJECT
        return frozenset(objects)

    def _object(self, node: Node) -> UnderlyingObject:
        if node.op is Kind.ARGUMENT:
            said = self._arguments[node.detail.index].attributes
            is_alone = "noalias" in said or "byval" in said
            kind = ObjectKind.NOALIAS if is_alone else ObjectKind.ARGUMENT
            return UnderlyingObject(kind, (node.detail.index, node.lane))
        if node.op is Kind.ALLOCA:
            return UnderlyingObject(ObjectKind.ALLOCA, node.detail.ordinal)
        if is_allocation(self._graph, node):
            if not self._allocations:
                made = (each for each in self._graph.nodes if is_allocation(self._graph, each))
                self._allocations = {each: number for number, each in enumerate(made)}
            return UnderlyingObject(ObjectKind.NOALIAS, self._allocations[node])
        scope = self._graph.fn.scope
        if node.op is Kind.GLOBAL and (
            scope.is_fragment or is_own_object(scope.variable(node.detail))
        ):
            return UnderlyingObject(ObjectKind.GLOBAL, node.detail)
        return _UNKNOWN


class Escapes:
    """`objects.escaped`, found only if it is asked about. Few pairs of accesses need it."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def __contains__(self, target: object) -> bool:
        return target in self._objects.escaped


def is_allocation(graph: LaneGraph, node: Node) -> bool:
    """Whether it is a call, such as one of `malloc`, that returns a new object."""
    call = node.instruction
    if node.op is not Kind.CALL or not isinstance(call, Call) or not node.detail.writes:
        return False
    return call_model(graph.fn, call).result_has("noalias")


def is_own_object(variable: GlobalVariable | None) -> bool:
    return variable is not None and variable.kind in ("global", "constant")


def is_hidden(target: UnderlyingObject, escaped: Container[UnderlyingObject]) -> bool:
    """Whether only pointers that are visibly based on it can reach the object."""
    return target.kind in _PRIVATE and target not in escaped and _ANY not in escaped


def may_share_object(
    left: UnderlyingObjects, right: UnderlyingObjects, escaped: Container[UnderlyingObject]
) -> bool:
    return any(_may_be_same(a, b, escaped) for a in left for b in right)


def _may_be_same(
    a: UnderlyingObject, b: UnderlyingObject, escaped: Container[UnderlyingObject]
) -> bool:
    if a == b or _ANY in (a, b):
        return True
    if _UNKNOWN in (a, b):
        return not is_hidden(a, escaped) and not is_hidden(b, escaped)
    return (
        a.kind not in _PRIVATE
        and b.kind not in _PRIVATE
        and ObjectKind.ARGUMENT in (a.kind, b.kind)
    )
