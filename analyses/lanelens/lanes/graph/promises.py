"""Reads the attributes and metadata that make a value poison, or its use undefined."""

import re

from lanelens.core.facts import Scope
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import Instruction
from lanelens.ir.metadata import MetadataTuple, MetadataValue
from lanelens.lanes.graph.nodes import Promise

_BARE = ("nonnull", "noundef")
_SIZED = ("align", "dereferenceable", "dereferenceable_or_null")
KINDS = frozenset([*_BARE, *_SIZED, "range", "nofpclass"])
UNREADABLE = Promise("unreadable")
"""Stands for metadata that is missing, as it is in a pass dump."""

_RANGE = re.compile(r"\s*i([0-9]{1,5})\s+(-?[0-9]{1,99})\s*,\s*(-?[0-9]{1,99})\s*")
_FLOAT_CLASSES = {
    "snan": 1, "qnan": 2, "nan": 3, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64,
    "psub": 128, "pnorm": 256, "pinf": 512, "inf": 516, "norm": 264, "sub": 144, "zero": 96,
    "all": 1023,
}  # fmt: skip


def of_attributes(attributes: Attributes) -> tuple[Promise, ...]:
    """Those that make poison come first, since `noundef` judges their result."""
    if KINDS.isdisjoint(attributes.entries):
        return ()
    found = []
    if (text := attributes.get("range")) is not None:
        ends = _RANGE.fullmatch(text)
        numbers = ends and tuple(int(end) % (1 << int(ends[1])) for end in ends.groups()[1:])
        found.append(Promise("range", numbers) if numbers else UNREADABLE)
    if (text := attributes.get("nofpclass")) is not None:
        mask = attributes.integer("nofpclass") or 0
        for word in text.split():
            mask |= _FLOAT_CLASSES.get(word, 0)
        found.append(Promise("nofpclass", (mask,)))
    if "nonnull" in attributes:
        found.append(Promise("nonnull"))
    found += [Promise(kind, (size,)) for kind in _SIZED if (size := attributes.integer(kind))]
    if "noundef" in attributes:
        found.append(Promise("noundef"))
    return tuple(found)


def of_metadata(scope: Scope, instruction: Instruction) -> tuple[Promise, ...]:
    found = []
    for kind in ("range", "nofpclass", "nonnull", *_SIZED, "noundef"):
        attached = instruction.metadata.get(f"!{kind}")
        if attached is None:
            continue
        if kind in _BARE:
            found.append(Promise(kind))
            continue
        node = scope.metadata(attached)
        elements = node.elements if isinstance(node, MetadataTuple) else []
        read = [e.operand.as_unsigned() if isinstance(e, MetadataValue) else None for e in elements]
        numbers = tuple(each for each in read if each is not None)
        fits = len(numbers) % 2 == 0 if kind == "range" else len(numbers) == 1 and numbers[0] > 0
        is_read = numbers and fits and len(numbers) == len(read)
        found.append(Promise(kind, numbers) if is_read else UNREADABLE)
    return tuple(found)
