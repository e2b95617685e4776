"""The range of a thread id, which shows that a test such as `id < 1024` parts no threads."""

import re

from lanelens.convergence.uniformity.targets import callee_of, workgroup_size
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Compare, Instruction
from lanelens.ir.values import Value

_LOCAL_ID = re.compile(r"llvm\.(?:amdgcn\.workitem\.id|nvvm\.read\.ptx\.sreg\.tid)\.([xyz])")
_LARGEST_WORKGROUP = 1024


class IdRanges:
    def __init__(self, fn: FunctionFacts) -> None:
        required = fn.attributes.get('"nvvm.reqntid"') or fn.attributes.get('"nvvm.maxntid"')
        flat = (fn.attributes.get('"amdgpu-flat-work-group-size"') or "").rpartition(",")[2]
        sizes = workgroup_size(fn)
        if required and re.fullmatch(r"[0-9]{1,9}", required):
            # `maxntid` bounds the product of the dimensions, so it bounds each.
            is_exact = '"nvvm.reqntid"' in fn.attributes
            sizes = [int(required), 1, 1] if is_exact else [int(required)] * 3
        most = int(flat) if re.fullmatch(r"[0-9]{1,9}", flat) else _LARGEST_WORKGROUP
        self._limits = dict(zip("xyz", sizes or [most] * 3, strict=True))

    def limit(self, value: Value) -> int | None:
        """What a thread id, perhaps widened, is below."""
        if isinstance(value, Instruction) and value.opcode in ("zext", "sext"):
            value = value.operands[0].value
        found = _LOCAL_ID.fullmatch(callee_of(value))
        return self._limits[found[1]] if found else None

    def is_lost_in(self, instruction: Instruction) -> bool:
        """Whether it combines a thread id and a constant into one result for all threads."""
        if len(instruction.operands) != 2:
            return False
        left, right = instruction.operands
        limit, number = self.limit(left.value), right.as_signed()
        if limit is None or number is None:
            return False
        if isinstance(instruction, Compare):
            # The ids from `first_above` up fall on the other side of the test.
            if instruction.predicate in ("eq", "ne"):
                return not 0 <= number < limit
            first_above = number + (instruction.predicate[1:] in ("le", "gt"))
            return not 0 < first_above < limit
        if instruction.opcode in ("lshr", "ashr"):
            return number >= (limit - 1).bit_length()
        if instruction.opcode == "and":
            return number % (1 << (limit - 1).bit_length()) == 0
        return instruction.opcode in ("udiv", "sdiv") and number >= limit
