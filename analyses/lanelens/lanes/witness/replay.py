"""Which witnesses compiled code must show too."""

from lanelens.ir.types import VOID
from lanelens.lanes.witness.differences import Where
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.values import Object, Pointer

_MAX_BYTES = 1 << 26
_MAX_CELLS = 20_000


def buffers_to_replay(witness: Witness) -> list[Object] | None:
    """None unless the difference is a value, and rests on nothing that a run made up."""
    difference, inputs, trace = witness.difference, witness.inputs, witness.traces[1]
    ours, theirs = difference.src, difference.tgt
    is_value = all(isinstance(each.value, int | Pointer) for each in (ours, theirs))
    if difference.kind not in (Where.RESULT, Where.MEMORY) or difference.before or not is_value:
        return None
    if witness.src.memory.epochs or inputs.hints.redefined or trace.graph.vscale:
        return None
    if any(node.type is not VOID for node, _ in inputs.results.values()):
        return None
    cone = trace.cone([trace.at(theirs.lane, theirs.time)] if theirs.lane else [])
    if witness.tgt.arithmetic.chosen.intersection(each.node for each in cone):
        return None
    objects = [each for each in inputs.objects if each.can_grow or each in inputs.globals.values()]
    cells = sum(len(given.entries) for each in objects for given in each.initial.values())
    is_large = cells > _MAX_CELLS or any(each.high - each.low > _MAX_BYTES for each in objects)
    return None if is_large or any(each.is_unknown for each in objects) else objects
