"""What the metadata of a loop allows."""

from collections.abc import Iterator

from lanelens.ir.instructions import Block
from lanelens.ir.metadata import Metadata, MetadataRef, MetadataString, MetadataTuple, MetadataValue
from lanelens.lanes.graph.nodes import Node
from lanelens.lanes.proof.symbolic.context import Context, GapError
from lanelens.lanes.proof.symbolic.side import Loop, Side


def _elements(side: Side, node: Metadata | None) -> list[Metadata | None]:
    node = side.graph.fn.scope.metadata(node)
    return node.elements if isinstance(node, MetadataTuple) else []


def _hints(side: Side, header: Block, name: str) -> Iterator[list[Metadata | None]]:
    for latch in side.cfg.predecessors[header]:
        if side.order.get(latch, -1) >= side.order[header]:
            for each in _elements(side, latch.instructions[-1].metadata.get("!llvm.loop"))[1:]:
                first, *rest = _elements(side, each) or [None]
                if isinstance(first, MetadataString) and first.text == f"llvm.loop.{name}":
                    yield rest


def _number(side: Side, header: Block, name: str) -> int:
    values = (each for rest in _hints(side, header, name) for each in rest)
    return next((e.operand.as_unsigned() or 0 for e in values if isinstance(e, MetadataValue)), 0)


def may_reorder(context: Context) -> bool:
    """Whether the vectorizer may reorder floating point without any flag."""
    return context.options.may_reorder_fp or any(
        _number(context.src, each, "vectorize.enable")
        or _number(context.src, each, "vectorize.width") > 1
        for each in context.src.headers
    )


def vectorized_loops(side: Side) -> int:
    """How many the loop vectorizer has marked."""
    return sum(bool(_number(side, each, "isvectorized")) for each in side.headers)


def must_progress(side: Side, header: Block) -> bool:
    attributes = side.graph.fn.attributes
    if "mustprogress" in attributes or "willreturn" in attributes:
        return True
    return next(_hints(side, header, "mustprogress"), None) is not None


def check_progress(context: Context, block: Block, twin: Block) -> None:
    is_hinted = next(_hints(context.tgt, twin, "mustprogress"), None) is not None
    if is_hinted and not context.compares_values_only and not must_progress(context.src, block):
        raise GapError("unlike its scalar twin, its loop has 'llvm.loop.mustprogress'")


def parallel_accesses(loop: Loop) -> set[Node]:
    """Those that are promised not to depend on each other across rounds."""
    side = loop.side
    hinted = (each for rest in _hints(side, loop.header, "parallel_accesses") for each in rest)
    groups = {each.name for each in hinted if isinstance(each, MetadataRef)}
    loops = {
        each.name
        for latch in loop.latches
        if isinstance(each := latch.instructions[-1].metadata.get("!llvm.loop"), MetadataRef)
    }

    def names(node: Node, kind: str) -> set[str]:
        attached = node.instruction.metadata.get(kind) if node.instruction else None
        return {
            e.name for e in (attached, *_elements(side, attached)) if isinstance(e, MetadataRef)
        }

    return {
        node
        for node in loop.accesses
        if groups & names(node, "!llvm.access.group")
        or loops & names(node, "!llvm.mem.parallel_loop_access")
    }
