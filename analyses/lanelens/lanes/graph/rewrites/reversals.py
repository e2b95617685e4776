"""Turns a `vp.load` or `vp.store` of a reversed vector into one that strides backwards.

Where each lane lies then no longer depends on the vector length, and is where a scalar loop that
counts down has it.
"""

import copy
from collections import Counter
from dataclasses import replace

from lanelens.ir.instructions import Call, GetElementPtr, Instruction
from lanelens.ir.types import I64, FloatType, IntType
from lanelens.ir.values import GlobalRef, IntConstant, Operand, Splat, Value
from lanelens.lanes.graph.rewrites.draft import Draft, integer, use

NAME = "@llvm.experimental.vp.reverse."
_LOAD, _STORE = "@llvm.vp.load.", "@llvm.vp.store."


def stride(draft: Draft) -> None:
    uses = Counter(each.value for user in draft.instructions for each in user.used_values())
    reversals = [each for each in draft.calls if _calls(each, NAME, 3)]
    reversal_of = {each.operands[0].value: each for each in reversals}
    results: dict[Value, Call] = {}
    absorbed = Counter[Value]()
    for access in draft.calls:
        is_store = _calls(access, _STORE, 4)
        if is_store:
            data: Value | None = access.operands[0].value
        elif _calls(access, _LOAD, 3) and uses[access] == 1:
            data = reversal_of.get(access)
        else:
            continue
        mask = access.operands[-2]
        bits = mask if _is_true(mask) else _before_reversal(mask.value, access)
        given = _before_reversal(data, access) if data and data not in results else None
        if data and given and bits and (size := _size(access, is_store)):
            strided = _backwards(draft, access, size, [given] * is_store, bits)
            results |= {} if is_store else {data: strided}
            absorbed.update([mask.value, *[data] * is_store])
    for each in reversals:
        if each in results or 0 < absorbed[each] == uses[each]:
            draft.open(each)
            draft.close(results.get(each))


def _calls(value: Value, prefix: str, operands: int) -> bool:
    return (
        isinstance(value, Call)
        and (value.callee_name or "").startswith(prefix)
        and len(value.operands) == operands
    )


def _is_true(mask: Operand) -> bool:
    bit = mask.value.element.value if isinstance(mask.value, Splat) else None
    return isinstance(bit, IntConstant) and bit.value == 1


def _before_reversal(value: Value, access: Call) -> Operand | None:
    """Its operand, if it reverses just the lanes of the access and does nothing else.

    It must run when the access does, since both are UB for too great a length.
    """
    if not isinstance(value, Call) or not _calls(value, NAME, 3):
        return None
    vector, mask, length = value.operands
    is_bare = not (
        value.flags - {"tail"}
        or value.bundles
        or value.attributes.entries
        or value.metadata.keys() - {"!dbg"}
    )
    is_bare &= not any(each.attributes.entries for each in value.operands)
    is_bare &= not value.result_attributes.entries.keys() - {"tail"}
    is_beside = value.block is access.block and not any(
        isinstance(each, Call) and not (each.callee_name or "").startswith("@llvm.")
        for each in access.block.instructions
    )
    is_whole = _is_true(mask) and length.value is access.operands[-1].value
    return vector if is_bare and is_beside and is_whole else None


def _size(access: Call, is_store: bool) -> int | None:
    """Of a lane, if each lane is as aligned as the first, and that is all the pointer promises."""
    of = (access.operands[0].type if is_store else access.type).scalar
    said = access.operands[is_store].attributes
    if not isinstance(of, IntType | FloatType) or of.bits not in (8, 16, 32, 64):
        return None
    is_aligned = (
        said.entries.keys() == {"align"} and 0 < (said.integer("align") or 0) <= of.bits // 8
    )
    is_bare = not access.operands[-2].attributes.entries
    return of.bits // 8 if is_aligned and is_bare and not access.bundles else None


def _backwards(draft: Draft, access: Call, size: int, data: list[Operand], mask: Operand) -> Call:
    pointer, _, length = access.operands[len(data) :]
    draft.open(access)
    count = draft.add(Instruction("zext", I64, [use(length.value)]))
    index = draft.add(Instruction("add", I64, [use(count), integer(64, -1)]))
    offset = draft.add(Instruction("mul", I64, [use(index), integer(64, size)]))
    last = draft.add(
        GetElementPtr("getelementptr", pointer.type, [use(pointer.value), use(offset)])
    )
    last.source_type = IntType(8)
    made = copy.copy(access)
    name = f"@llvm.experimental.vp.strided.{'store' if data else 'load'}"
    made.callee, made.written_type = use(GlobalRef(access.callee.type, name)), None
    made.operands = [*data, replace(pointer, value=last), integer(64, -size), mask, length]
    draft.add(made)
    draft.close()
    return made
