"""Which accesses cannot touch the same bytes, by `!tbaa`, `!alias.scope` and `!noalias`."""

from typing import NamedTuple

from lanelens.core.facts import Scope
from lanelens.ir.instructions import Instruction
from lanelens.ir.metadata import Metadata, MetadataRef, MetadataString, MetadataTuple, MetadataValue

_MAX_TYPE_DEPTH = 32


class _TypeTag(NamedTuple):
    ancestors: tuple[str, ...]
    """The accessed type, and those above it up to the root."""
    path: tuple[tuple[str, int], ...]
    """Each struct around the access, from the outermost, with the offset in it."""


class AAMetadata(NamedTuple):
    """An access's `!tbaa`, `!alias.scope` and `!noalias`. A scope is (domain, name)."""

    type: _TypeTag | None = None
    scopes: frozenset[tuple[str, str]] = frozenset()
    excluded: frozenset[tuple[str, str]] = frozenset()
    missing: tuple[tuple[str, str], ...] = ()
    """The kind and name of each attachment that the module does not define."""

    def excludes(self, other: "AAMetadata") -> bool:
        if self.type and other.type and _types_differ(self.type, other.type):
            return True
        return _scopes_differ(self, other) or _scopes_differ(other, self)

    def might_exclude(self, other: "AAMetadata") -> bool:
        """Whether the missing metadata could say that the two do not alias."""
        own, others = dict(self.missing), dict(other.missing)
        if "!tbaa" in own and others.get("!tbaa", own["!tbaa"]) != own["!tbaa"]:
            return True
        return any(
            "!noalias" in a and "!alias.scope" in b for a, b in [(own, others), (others, own)]
        )


NO_METADATA = AAMetadata()
_TAG_KINDS = ("!tbaa", "!alias.scope", "!noalias")


def _scopes_differ(inside: AAMetadata, outside: AAMetadata) -> bool:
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


class AAMetadataReader:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._read: dict[tuple[object, ...], AAMetadata] = {}

    def of(self, instruction: Instruction | None) -> AAMetadata:
        if instruction is None or not instruction.metadata:
            return NO_METADATA
        attached = [instruction.metadata.get(kind) for kind in _TAG_KINDS]
        key = tuple(each.name if isinstance(each, MetadataRef) else each for each in attached)
        if key not in self._read:
            missing = tuple(
                (kind, each.name)
                for kind, each in zip(_TAG_KINDS, attached, strict=True)
                if isinstance(each, MetadataRef) and self._scope.metadata(each) is None
            )
            scopes = self._scopes(attached[1]), self._scopes(attached[2])
            self._read[key] = AAMetadata(self._type_tag(attached[0]), *scopes, missing)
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
