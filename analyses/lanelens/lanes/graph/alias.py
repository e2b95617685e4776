"""Which accesses cannot touch the same bytes, by what they point into and by their metadata."""

from collections.abc import Container, Hashable, Iterable
from typing import NamedTuple

from lanelens.core.facts import Scope
from lanelens.ir.entities import GlobalVariable
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.keywords import BINARY
from lanelens.ir.metadata import (
    Metadata,
    MetadataRef,
    MetadataString,
    MetadataTuple,
    MetadataValue,
)
from lanelens.ir.types import PointerType
from lanelens.lanes.graph.effects import captured_by
from lanelens.lanes.graph.nodes import LaneGraph, Node

_MAX_ORIGINS = 64
_MAX_TYPE_DEPTH = 32


class Root(NamedTuple):
    """An object that a pointer may be based on. Twin functions have equal roots."""

    kind: str
    """`argument`, `noalias`, `global`, `alloca` or `unknown`."""
    key: Hashable = None


Roots = frozenset[Root]
_UNKNOWN = Root("unknown")
_ANY = Root("any")
_NEVER_CAPTURE = BINARY | {"load", "getelementptr", "phi", "select", "icmp", "ret"}
_PRIVATE = ("noalias", "alloca")


class Objects:
    """What the pointers of one function are based on."""

    def __init__(self, graph: LaneGraph, header: LaneGraph | None = None) -> None:
        """`header` is the twin whose argument attributes hold, if not the function's own."""
        self._graph = graph
        self._arguments = (header or graph).fn.function.arguments
        self._roots: dict[Node, Roots] = {}
        self._allocations: dict[Node, int] = {}
        self._escaped: set[Root] | None = None

    def roots(self, pointer: Node) -> Roots:
        if pointer.op == "getelementptr" and pointer.address:
            pointer = pointer.address.base
        if pointer not in self._roots:
            self._roots[pointer] = self._trace(pointer)
        return self._roots[pointer]

    @property
    def escaped(self) -> set[Root]:
        """The objects whose address is stored, passed on or turned into an integer."""
        if self._escaped is None:
            self._escaped = {
                root
                for node in self._graph.nodes
                if node.op not in _NEVER_CAPTURE
                for pointer in self._captured(node)
                if isinstance(pointer.type.scalar, PointerType)
                for root in self.roots(pointer)
            }
        return self._escaped

    def _captured(self, node: Node) -> Iterable[Node]:
        call = node.instruction
        if node.op == "call" and isinstance(call, Call) and call.callee_name and not call.bundles:
            graph = self._graph
            return [n for each in captured_by(graph.fn.scope, call) for n in graph.lanes(each)]
        return node.args[1:2] if node.op == "store" else node.args

    def _trace(self, pointer: Node) -> Roots:
        seen, pending, roots = {pointer}, [pointer], set()
        while pending:
            node = pending.pop()
            if node.op == "getelementptr" and node.address:
                origins: Iterable[Node] = (node.address.base,)
            elif node.op in ("phi", "select"):
                origins = node.args[node.op == "select" :]
            else:
                roots.add(self._root(node))
                continue
            fresh = [each for each in origins if each not in seen]
            seen.update(fresh)
            pending += fresh
            if len(seen) > _MAX_ORIGINS:
                return frozenset([_ANY])
        return frozenset(roots)

    def _root(self, node: Node) -> Root:
        if node.op == "argument":
            said = self._arguments[node.detail.index].attributes
            is_alone = "noalias" in said or "byval" in said
            return Root("noalias" if is_alone else "argument", (node.detail.index, node.lane))
        if node.op == "alloca":
            return Root("alloca", node.detail.ordinal)
        if is_allocation(self._graph, node):
            if not self._allocations:
                made = (each for each in self._graph.nodes if is_allocation(self._graph, each))
                self._allocations = {each: number for number, each in enumerate(made)}
            return Root("noalias", self._allocations[node])
        scope = self._graph.fn.scope
        if node.op == "global" and (
            scope.is_fragment or is_own_object(scope.variable(node.detail))
        ):
            return Root("global", node.detail)
        return _UNKNOWN


class Escapes:
    """`objects.escaped`, found only if it is asked about. Few pairs of accesses need it."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def __contains__(self, root: object) -> bool:
        return root in self._objects.escaped


def is_allocation(graph: LaneGraph, node: Node) -> bool:
    """Whether it is a call, such as one of `malloc`, that returns a new object."""
    call = node.instruction
    if node.op != "call" or not isinstance(call, Call) or not node.detail.writes:
        return False
    callee = graph.fn.scope.signature(call.callee_name) if call.callee_name else None
    return "noalias" in call.result_attributes or bool(
        callee and "noalias" in callee.result_attributes
    )


def is_own_object(variable: GlobalVariable | None) -> bool:
    return variable is not None and variable.kind in ("global", "constant")


def is_hidden(root: Root, escaped: Container[Root]) -> bool:
    """Whether only pointers that are visibly based on it can reach the object."""
    return root.kind in _PRIVATE and root not in escaped and _ANY not in escaped


def may_share_object(left: Roots, right: Roots, escaped: Container[Root]) -> bool:
    return any(_may_be_same(a, b, escaped) for a in left for b in right)


def _may_be_same(a: Root, b: Root, escaped: Container[Root]) -> bool:
    if a == b or _ANY in (a, b):
        return True
    if _UNKNOWN in (a, b):
        return not is_hidden(a, escaped) and not is_hidden(b, escaped)
    return a.kind not in _PRIVATE and b.kind not in _PRIVATE and "argument" in (a.kind, b.kind)


class _TypeTag(NamedTuple):
    ancestors: tuple[str, ...]
    """The accessed type, and those above it up to the root."""
    path: tuple[tuple[str, int], ...]
    """Each struct around the access, from the outermost, with the offset in it."""


class Tags(NamedTuple):
    """An access's `!tbaa`, `!alias.scope` and `!noalias`. A scope is (domain, name)."""

    type: _TypeTag | None = None
    scopes: frozenset[tuple[str, str]] = frozenset()
    excluded: frozenset[tuple[str, str]] = frozenset()
    missing: tuple[tuple[str, str], ...] = ()
    """The kind and name of each attachment that the module does not define."""

    def excludes(self, other: "Tags") -> bool:
        if self.type and other.type and _types_differ(self.type, other.type):
            return True
        return _scopes_differ(self, other) or _scopes_differ(other, self)

    def might_exclude(self, other: "Tags") -> bool:
        """Whether the missing metadata could say that the two do not alias."""
        ours, theirs = dict(self.missing), dict(other.missing)
        if "!tbaa" in ours and theirs.get("!tbaa", ours["!tbaa"]) != ours["!tbaa"]:
            return True
        return any(
            "!noalias" in a and "!alias.scope" in b for a, b in [(ours, theirs), (theirs, ours)]
        )


NO_TAGS = Tags()
_TAG_KINDS = ("!tbaa", "!alias.scope", "!noalias")


def _scopes_differ(inside: Tags, outside: Tags) -> bool:
    domains = {domain for domain, _ in inside.scopes}
    return any(
        all(each in outside.excluded for each in inside.scopes if each[0] == domain)
        for domain in domains
    )


def _types_differ(a: _TypeTag, b: _TypeTag) -> bool:
    if a.ancestors[-1] != b.ancestors[-1]:
        return False
    if a.ancestors[0] != b.ancestors[0]:
        wider, narrower = (a, b) if a.ancestors[0] in b.ancestors else (b, a)
        if wider.ancestors[0] not in narrower.ancestors:
            return True
        # A plain `char` may be any byte, but a `char` field is only that field.
        if not wider.path or not narrower.path:
            return bool(wider.path)
    elif not a.path or not b.path:
        return False
    for outer, inner in ((a, b), (b, a)):
        offsets = dict(outer.path)
        if inner.path[0][0] in offsets:
            return offsets[inner.path[0][0]] != inner.path[0][1]
    return True


class TagReader:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._read: dict[tuple[object, ...], Tags] = {}

    def of(self, instruction: Instruction | None) -> Tags:
        if instruction is None or not instruction.metadata:
            return NO_TAGS
        attached = [instruction.metadata.get(kind) for kind in _TAG_KINDS]
        key = tuple(each.name if isinstance(each, MetadataRef) else each for each in attached)
        if key not in self._read:
            missing = tuple(
                (kind, each.name)
                for kind, each in zip(_TAG_KINDS, attached, strict=True)
                if isinstance(each, MetadataRef) and self._scope.metadata(each) is None
            )
            scopes = self._scopes(attached[1]), self._scopes(attached[2])
            self._read[key] = Tags(self._type_tag(attached[0]), *scopes, missing)
        return self._read[key]

    def _elements(self, node: Metadata | None) -> list[Metadata | None]:
        node = self._scope.metadata(node)
        return node.elements if isinstance(node, MetadataTuple) else []

    def _scopes(self, node: Metadata | None) -> frozenset[tuple[str, str]]:
        return frozenset(
            (fields[1].name, each.name)
            for each in self._elements(node)
            if isinstance(each, MetadataRef)
            and len(fields := self._elements(each)) > 1
            and isinstance(fields[1], MetadataRef)
        )

    def _name(self, node: Metadata | None) -> str | None:
        fields = self._elements(node)
        if not fields or not isinstance(fields[0], MetadataString):
            return None
        return fields[0].text + "".join(f" {_number(each)}" for each in fields[4::2])

    def _type_tag(self, node: Metadata | None) -> _TypeTag | None:
        """Reads the struct-path form, and the scalar form that came before it."""
        fields = self._elements(node)
        if self._name(node) is not None:
            base, accessed, offset = node, node, 0
        elif len(fields) >= 3 and (start := _number(fields[2])) is not None:
            base, accessed, offset = fields[0], fields[1], start
        else:
            return None
        ancestors: list[str] = []
        while (name := self._name(accessed)) is not None and len(ancestors) < _MAX_TYPE_DEPTH:
            ancestors.append(name)
            accessed = next(iter(self._elements(accessed)[1:]), None)
        path: list[tuple[str, int]] = []
        while (name := self._name(base)) is not None and ancestors and name != ancestors[0]:
            path.append((name, offset))
            fields = self._elements(base)
            starts = [
                (_number(at) or 0, of) for of, at in zip(fields[1::2], fields[2::2], strict=False)
            ]
            before = [each for each in starts if each[0] <= offset]
            if not before or len(path) > _MAX_TYPE_DEPTH:
                return None
            base, offset = before[-1][1], offset - before[-1][0]
        return _TypeTag(tuple(ancestors), tuple(path)) if ancestors and name else None


def _number(node: Metadata | None) -> int | None:
    return node.operand.as_unsigned() if isinstance(node, MetadataValue) else None
