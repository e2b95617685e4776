"""From a place in the IR to the line of C, C++ or Rust that it was compiled from."""

from collections.abc import Iterator
from itertools import chain

from lanelens.core.locations import Locations, SourcePlace
from lanelens.ir.entities import Function
from lanelens.ir.metadata import Metadata, MetadataRef
from lanelens.snapshot.snapshot import Snapshot


def source_at(snapshot: Snapshot, offset: int) -> SourcePlace | None:
    """That of the instruction there. PHIs and much vector code have no line of their own, so they
    take that of the nearest instruction in their block, or else that of their function."""
    document = snapshot.document
    if "!dbg" not in document.chunks[document.chunk_at(offset)].text:
        return None
    subject = snapshot.subjects().at(offset)
    if subject is None:
        return None
    locations = Locations(subject.fn.scope.source)
    nodes = _attachments(subject.fn.function, offset - subject.start)
    places = (locations.place(node.name) for node in nodes if isinstance(node, MetadataRef))
    return next(filter(None, places), None)


def _attachments(function: Function, offset: int) -> Iterator[Metadata | None]:
    if offset >= function.body_span.start:
        found = next((each for each in function.instructions if offset <= each.end), None)
        if found:
            neighbours = found.block.instructions
            at = neighbours.index(found)
            for instruction in chain(neighbours[at:], reversed(neighbours[:at])):
                yield instruction.metadata.get("!dbg")
    yield function.signature.metadata.get("!dbg")
