"""Spells out a `memcpy`, `memmove` or `memset` of a few bytes as a load and a store."""

from lanelens.ir.instructions import Call, Instruction, MemoryAccess
from lanelens.ir.types import I32, VOID, IntType, VectorType
from lanelens.ir.values import Operand, Poison, Zero
from lanelens.lanes.graph.alias import Objects
from lanelens.lanes.graph.rewrites.draft import Draft, integer, use
from lanelens.semantics import promises
from lanelens.semantics.annotations import Meaning, of_metadata
from lanelens.semantics.calls import CallModel, call_model

NAMES = ("@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset.")
NO_POINTERS = "that the bytes which a memcpy or memmove copies hold no pointer"
_MAX_BYTES = 128
_KINDS = ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline")
_OF_ALIASING = ("!tbaa", "!alias.scope", "!noalias")
_BYTE = IntType(8)


def expand(draft: Draft, *, keeps_ub: bool, is_values_only: bool) -> list[str]:
    """Returns what that assumes."""
    calls = [each for each in draft.calls if (each.callee_name or "").startswith(NAMES)]
    if not calls:
        return []
    graph = draft.graph
    objects, chosen = Objects(graph), []
    for call in calls:
        model = call_model(graph.fn, call)
        if not _is_small(model):
            continue
        if keeps_ub:
            kept = (e in _OF_ALIASING or of_metadata(e) is Meaning.NOTHING for e in call.metadata)
            to, source = (graph.lanes(each)[0] for each in call.operands[:2])
            must_be_apart = "memcpy" in model.intrinsic
            if model.claims or not all(kept):
                continue
            if must_be_apart and not objects.are_apart(to, source, is_values_only=is_values_only):
                continue
        chosen.append(model)
    for model in chosen:
        _spell_out(draft, model)
    return [NO_POINTERS for each in chosen if "memset" not in each.intrinsic]


def _is_small(model: CallModel) -> bool:
    call = model.call
    if model.intrinsic.removeprefix("llvm.") not in _KINDS or call.bundles or model.behaviour:
        return False
    if model.known is None or model.known.misfit(call.function_type):
        return False
    size, is_volatile = (each.as_unsigned() for each in call.operands[2:])
    return 0 < (size or 0) <= _MAX_BYTES and is_volatile == 0


def _spell_out(draft: Draft, model: CallModel) -> None:
    call = model.call
    draft.open(call)
    to, source = (
        use(draft.passed(each, promises.of_attributes(each.attributes)))
        for each in call.operands[:2]
    )
    of = VectorType(call.operands[2].as_unsigned() or 0, _BYTE)
    if "memset" in model.intrinsic:
        first = draft.add(
            Instruction("insertelement", of, [use(Poison(of)), source, integer(32, 0)])
        )
        mask = use(Zero(VectorType(of.count, I32)))
        value = draft.add(Instruction("shufflevector", of, [use(first), use(first), mask]))
    else:
        value = _access(draft, call, MemoryAccess("load", of, [source]), call.operands[1])
    _access(draft, call, MemoryAccess("store", VOID, [use(value), to]), call.operands[0])
    draft.close()


def _access(draft: Draft, call: Call, access: MemoryAccess, pointer: Operand) -> Instruction:
    access.align = pointer.attributes.integer("align") or 1
    access.metadata = {kind: e for kind, e in call.metadata.items() if kind in _OF_ALIASING}
    return draft.add(access)
