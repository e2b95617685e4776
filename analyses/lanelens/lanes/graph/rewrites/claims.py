"""Whether a callee keeps the promises that inlining would forget."""

from itertools import combinations

from lanelens.ir.instructions import Alloca, Call
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.alias import (
    OF_ARGUMENTS,
    ObjectKind,
    Objects,
    UnderlyingObject,
    UnderlyingObjects,
)
from lanelens.lanes.graph.nodes import ACCESSES, WHOLE, Kind, LaneGraph, Node
from lanelens.semantics.annotations import Meaning, of_attribute
from lanelens.semantics.calls import Annotation, CallModel, Location, call_model, memory_of
from lanelens.semantics.operations import Operation

_OF_CALLS = frozenset(["nounwind", "nofree", "nosync", "norecurse", "nocallback"])
_OF_LOOPS = frozenset(["willreturn", "mustprogress"])
_OF_MEMORY = frozenset(["memory", "readnone", "readonly", "writeonly", "argmemonly"])
_INFERRED = (
    _OF_CALLS | _OF_LOOPS | _OF_MEMORY | {"captures", "nocapture", "initializes", "returned"}
)


class Claims:
    def __init__(
        self, caller: LaneGraph, model: CallModel, callee: LaneGraph, *, is_values_only: bool
    ) -> None:
        self._caller, self._model, self._callee = caller, model, callee
        self._is_values_only = is_values_only
        self._objects = Objects(callee)

    def hold(self) -> bool:
        said = (each for h in (self._model.site, self._model.callee) for each in h.annotations())
        claims = (each for each in said if of_attribute(each.name) is Meaning.EFFECT)
        return self._keeps_allocas() and all(map(self._holds, claims))

    def _holds(self, claim: Annotation) -> bool:
        position, name, _ = claim
        if name[0] == '"' or name == "vscale_range":
            return True  # The caller has the same.
        if self._is_values_only and name in _INFERRED:
            return True
        if position == "result" or not all(each.detail.is_pure for each in self._nodes(*WHOLE)):
            return False
        if isinstance(position, int):
            return self._holds_of_parameter(position, name)
        if name in _OF_MEMORY:
            allowed = memory_of(self._model.site.function, self._model.callee.function)
            return all(
                self._location(target, each) in allowed[each.op is Kind.STORE]
                for each in self._nodes(*ACCESSES)
                for target in self._objects.of(each.args[0])
            )
        if name == "norecurse":
            calls = (each.instruction for each in self._nodes(Kind.CALL))
            models = (call_model(self._callee.fn, e) for e in calls if isinstance(e, Call))
            return all(each.has("norecurse") or each.has("nocallback") for each in models)
        has_loops = bool(self._callee.fn.function.cycles.top_level)
        return name in _OF_CALLS or (name in _OF_LOOPS and not has_loops)

    def _holds_of_parameter(self, at: int, name: str) -> bool:
        if name == "noalias":
            return self._is_alone()
        if any(_is_parameter(each, at) for each in self._objects.escaped):
            return False
        if name in ("captures", "nocapture"):
            users = (
                n for n in self._callee.nodes if n.op is Kind.RET or isinstance(n.op, Operation)
            )
            return not any(self._may_be(each, at) for user in users for each in user.args)
        forbidden = {"readonly": [Kind.STORE], "writeonly": [Kind.LOAD], "readnone": ACCESSES}
        return name == "nofree" or (
            name in forbidden
            and not any(self._may_be(each.args[0], at) for each in self._nodes(*forbidden[name]))
        )

    def _is_alone(self) -> bool:
        """Whether no byte that is written is reached in two ways."""
        if not self._nodes(Kind.STORE):
            return True
        accessed = [self._objects.of(each.args[0]) for each in self._nodes(*ACCESSES)]
        if any(e.kind not in (*OF_ARGUMENTS, ObjectKind.ALLOCA) for each in accessed for e in each):
            return False
        lanes = (node for each in self._model.call.operands for node in self._caller.lanes(each))
        pointers, objects = filter(_is_pointer, lanes), Objects(self._caller)
        return all(
            objects.are_apart(a, b, is_values_only=self._is_values_only)
            for a, b in combinations(pointers, 2)
        )

    def _keeps_allocas(self) -> bool:
        """The callee's end with it, and `tail` says that a call does not touch its caller's."""
        callee = self._callee.fn
        if "tail" in self._model.call.flags and any(self._caller.fn.instructions(Alloca)):
            lanes = (n for each in self._model.call.operands for n in self._caller.lanes(each))
            objects = Objects(self._caller)
            passed = (objects.of(each) for each in lanes if _is_pointer(each))
            if any(map(_may_be_alloca, [frozenset(objects.escaped), *passed])):
                return False
        if not any(callee.instructions(Alloca)):
            return True
        returned = (each for node in self._nodes(Kind.RET) for each in node.args)
        return not (
            _may_be_alloca(frozenset(self._objects.escaped))
            or any(_may_be_alloca(self._objects.of(each)) for each in returned if _is_pointer(each))
            or any(
                "tail" in each.flags and not call_model(callee, each).effects.is_pure
                for each in callee.instructions(Call)
            )
        )

    def _location(self, target: UnderlyingObject, access: Node) -> Location:
        if target.kind is ObjectKind.ALLOCA:
            return Location.NONE
        if target.kind is ObjectKind.GLOBAL:
            variable = self._callee.fn.scope.variable(str(target.key))
            is_fixed = variable and variable.kind == "constant" and access.op is Kind.LOAD
            return Location.NONE if is_fixed else Location.OTHER
        return Location.ARGMEM if target.kind in OF_ARGUMENTS else Location.ANY

    def _may_be(self, node: Node, at: int) -> bool:
        return _is_pointer(node) and any(_is_parameter(e, at) for e in self._objects.of(node))

    def _nodes(self, *kinds: Kind) -> list[Node]:
        return [each for each in self._callee.nodes if each.op in kinds]


def _is_pointer(node: Node) -> bool:
    return isinstance(node.type.scalar, PointerType)


def _is_parameter(target: UnderlyingObject, at: int) -> bool:
    is_named = target.kind in OF_ARGUMENTS and isinstance(target.key, tuple)
    return target.kind is ObjectKind.ANY or (is_named and target.key[0] == at)  # type: ignore[index]


def _may_be_alloca(objects: UnderlyingObjects) -> bool:
    return any(each.kind in (ObjectKind.ALLOCA, ObjectKind.ANY) for each in objects)
