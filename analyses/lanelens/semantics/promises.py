"""Reads the attributes and metadata that make a value poison, or its use UB."""

import re
from collections.abc import Hashable
from enum import Enum
from typing import NamedTuple

from lanelens.core.facts import Scope
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import Instruction
from lanelens.ir.metadata import Metadata, MetadataRef, MetadataString, MetadataTuple, MetadataValue
from lanelens.ir.types import I1, FloatType, IntType, Type
from lanelens.semantics import annotations
from lanelens.semantics.annotations import Meaning
from lanelens.semantics.conditions import OutsideRanges
from lanelens.semantics.floats import IsFPClass
from lanelens.semantics.formats import FPClass
from lanelens.semantics.operations import Operation


class PromiseKind(Enum):
    """Those that make poison come first, since the others judge their result."""

    RANGE = "range"
    NOFPCLASS = "nofpclass"
    NONNULL = "nonnull"
    ALIGN = "align"
    DEREFERENCEABLE = "dereferenceable"
    DEREFERENCEABLE_OR_NULL = "dereferenceable_or_null"
    NOUNDEF = "noundef"
    UNREADABLE = "unreadable"
    """One of those above whose metadata is missing, as it is in a pass dump."""

    @property
    def makes_ub(self) -> bool:
        return self.value.startswith(("dereferenceable", "noundef"))


class Promise(NamedTuple):
    kind: PromiseKind
    numbers: tuple[int, ...] = ()

    def test(self, of: Type) -> Operation | None:
        """The condition that a number breaks `range` or `nofpclass`."""
        if self.kind is PromiseKind.RANGE and isinstance(of, IntType):
            return OutsideRanges.at(of, I1, self.numbers)
        if self.kind is PromiseKind.NOFPCLASS and isinstance(of, FloatType):
            return IsFPClass.at(of, I1, self.numbers[0])
        return None


NOUNDEF, UNREADABLE = Promise(PromiseKind.NOUNDEF), Promise(PromiseKind.UNREADABLE)
_BARE = (PromiseKind.NONNULL, PromiseKind.NOUNDEF)
_KINDS = {each.value: each for each in PromiseKind if each is not PromiseKind.UNREADABLE}
_RANGE = re.compile(r"\s*i([0-9]{1,5})\s+(-?[0-9]{1,99})\s*,\s*(-?[0-9]{1,99})\s*")
_MAX_METADATA_NODES = 16


def of_attributes(attributes: Attributes) -> tuple[Promise, ...]:
    if not attributes.entries or _KINDS.keys().isdisjoint(attributes.entries):
        return ()
    return tuple(_read(kind, attributes) for name, kind in _KINDS.items() if name in attributes)


def _read(kind: PromiseKind, attributes: Attributes) -> Promise:
    text, number = attributes.entries[kind.value], attributes.integer(kind.value)
    if kind in _BARE:
        return Promise(kind)
    if kind is PromiseKind.RANGE:
        ends = _RANGE.fullmatch(text)
        numbers = ends and tuple(int(end) % (1 << int(ends[1])) for end in ends.groups()[1:])
        return Promise(kind, numbers) if numbers else UNREADABLE
    if kind is PromiseKind.NOFPCLASS and number is None:
        classes = [FPClass.__members__.get(word.upper()) for word in text.split()]
        if None in classes:
            return UNREADABLE
        number = 0
        for each in filter(None, classes):
            number |= int(each)
    return Promise(kind, (number,)) if number else UNREADABLE


def of_metadata(scope: Scope, instruction: Instruction) -> tuple[Promise, ...]:
    found = []
    for name, kind in _KINDS.items():
        attached = instruction.metadata.get(f"!{name}")
        if attached is None:
            continue
        if kind in _BARE:
            found.append(Promise(kind))
            continue
        node = scope.metadata(attached)
        elements = node.elements if isinstance(node, MetadataTuple) else []
        read = [e.operand.as_unsigned() if isinstance(e, MetadataValue) else None for e in elements]
        numbers = tuple(each for each in read if each is not None)
        if kind is PromiseKind.RANGE:
            fits = len(numbers) % 2 == 0
        else:
            fits = len(numbers) == 1 and numbers[0] > 0
        is_read = numbers and fits and len(numbers) == len(read)
        found.append(Promise(kind, numbers) if is_read else UNREADABLE)
    return tuple(found)


def metadata_claims(scope: Scope, instruction: Instruction) -> tuple[tuple[str, Hashable], ...]:
    """The kind and content of each attachment that may make a run UB in a way not modelled."""
    return tuple(
        (kind, content(scope, node))
        for kind, node in instruction.metadata.items()
        if annotations.of_metadata(kind) is Meaning.CLAIM
        or (kind == "!tbaa" and _is_immutable(scope, node))
    )


def _is_immutable(scope: Scope, tag: Metadata) -> bool:
    node = scope.metadata(tag)
    fields = node.elements if isinstance(node, MetadataTuple) else []
    is_scalar_form = bool(fields) and isinstance(fields[0], MetadataString)
    last = fields[2 if is_scalar_form else 3 :][-1:]
    return any(isinstance(each, MetadataValue) and each.operand.as_unsigned() for each in last)


def content(scope: Scope, root: Metadata) -> Hashable:
    """What a node says. Its number means nothing in another file or dump."""
    order: dict[str, int] = {}
    pending: list[Metadata | None] = [root]
    words: list[Hashable] = []
    for node in pending:
        if isinstance(node, MetadataRef) and node.name in order:
            words.append(order[node.name])
        elif isinstance(node, MetadataRef) and len(order) < _MAX_METADATA_NODES:
            order[node.name] = len(order)
            pending.append(scope.metadata(node))
        elif isinstance(node, MetadataTuple):
            words.append(("tuple", len(node.elements)))
            pending += node.elements
        elif isinstance(node, MetadataString):
            words.append(node.text)
        elif isinstance(node, MetadataValue) and node.operand.as_unsigned() is not None:
            words.append((node.operand.type, node.operand.as_unsigned()))
        else:  # Missing, or not modelled: only the same name will do.
            return root.name if isinstance(root, MetadataRef) else root
    return tuple(words)
