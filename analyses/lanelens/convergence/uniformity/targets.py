"""What each GPU target counts as a source of divergence, and what as always uniform."""

import re
from typing import Protocol

from lanelens.convergence.intrinsics import intrinsic
from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import AggregateAccess, Call, Instruction, MemoryAccess
from lanelens.ir.metadata import Metadata, MetadataRef, MetadataString, MetadataTuple, MetadataValue
from lanelens.ir.names import plain
from lanelens.ir.spelling import usual_spelling
from lanelens.ir.types import I1, METADATA, PointerType
from lanelens.ir.values import Argument, GlobalRef, InlineAsm, Value

_THREAD_ID = re.compile(
    r"llvm\.(amdgcn\.(workitem\.id\.[xyz]|mbcnt\.(lo|hi))|r600\.read\.tidig\.[xyz]|"
    r"nvvm\.read\.ptx\.sreg\.(tid\.[xyz]|laneid)|"
    r"(dx|spv)\.(thread\.id(\.in\.group)?|flattened\.thread\.id\.in\.group)(\.i\d+)?)|"
    r"_Z12get_local_idj|_Z13get_global_idj|__ockl_get_(local|global)_id"
)
_SHADERS = frozenset(
    f"amdgpu_{each}"
    for each in ("vs", "ls", "hs", "es", "gs", "ps", "cs", "gfx", "cs_chain", "cs_chain_preserve")
)
_SCALAR_REGISTER = re.compile(r"[sr]|\{(s[\d\[].*|vcc.*|exec.*|m0|scc|flat_scratch.*|ttmp.*)\}")
_WAVE32 = re.compile(r"gfx1\d(\d\d|-.*)")
_FLAT, _PRIVATE = 0, 5

_IS_THREAD_ID = "it is the thread id"
_IS_ARGUMENT = "it is an argument, and callers may pass each thread its own (an assumption)"
_IS_CALL = "it is the result of a call, which may differ between threads (an assumption)"


class Model(Protocol):
    name: str

    def source(self, value: Argument | Instruction) -> str | None:
        """Why the value is divergent whatever its operands, if it is."""

    def always_uniform(self, instruction: Instruction) -> str | None:
        """Why the value is uniform whatever its operands, if it is."""


def model_for(fn: FunctionFacts) -> Model | None:
    """Without a triple, a calling convention or an intrinsic tells the target."""
    arch = fn.scope.target.arch
    words = "" if arch else " ".join(usual_spelling(fn.function.text).split())
    if arch == "amdgcn" or " amdgpu_" in words or "@llvm.amdgcn." in words:
        return Amdgcn(fn)
    if arch.startswith("nvptx") or " ptx_" in words or "@llvm.nvvm." in words:
        return Nvptx(fn)
    return None


def callee_of(value: Value) -> str:
    """Without sigil or type suffixes. Empty for anything but a direct call."""
    if not isinstance(value, Call) or not value.callee_name:
        return ""
    known = intrinsic(value.callee_name)
    return known.name if known else plain(value.callee_name)


def is_thread_id(value: Value) -> bool:
    return bool(_THREAD_ID.fullmatch(callee_of(value)))


def _memory_source(access: MemoryAccess) -> str | None:
    if access.opcode in ("atomicrmw", "cmpxchg"):
        return "threads take turns at an atomic operation, so each may get another result"
    pointer = access.pointer.type
    space = pointer.address_space if isinstance(pointer, PointerType) else _FLAT
    if space == _PRIVATE:
        return "it is loaded from memory that is private to each thread (an assumption)"
    if space == _FLAT:
        return "it is loaded through a flat pointer, which may be to private memory (an assumption)"
    return None


def _elements(fn: FunctionFacts, node: Metadata | None) -> list[Metadata | None]:
    found = fn.scope.metadata(node)
    return found.elements if isinstance(found, MetadataTuple) else []


def _integer(node: Metadata | None) -> int | None:
    return node.operand.as_unsigned() if isinstance(node, MetadataValue) else None


def workgroup_size(fn: FunctionFacts) -> list[int]:
    """Its three dimensions, or nothing."""
    node = fn.function.signature.metadata.get("!reqd_work_group_size")
    sizes = [size for each in _elements(fn, node) if (size := _integer(each))]
    return sizes if len(sizes) == 3 else []


class Nvptx:
    name = "nvptx"

    def __init__(self, fn: FunctionFacts) -> None:
        convention = fn.function.signature.result_attributes
        self._is_kernel = "ptx_kernel" in convention or self._is_annotated_as_kernel(fn)

    @staticmethod
    def _is_annotated_as_kernel(fn: FunctionFacts) -> bool:
        text = fn.scope.source("!nvvm.annotations") or ""
        for name in re.findall(r"!\d+", text.partition("}")[0]):
            match _elements(fn, MetadataRef(METADATA, name)):
                case [MetadataValue(operand=subject), *pairs]:
                    is_ours = isinstance(subject.value, GlobalRef) and (
                        subject.value.name == fn.function.name
                    )
                    if is_ours and any(
                        isinstance(key, MetadataString) and key.text == "kernel" and _integer(value)
                        for key, value in zip(pairs[::2], pairs[1::2], strict=False)
                    ):
                        return True
        return False

    def source(self, value: Argument | Instruction) -> str | None:
        if isinstance(value, Argument):
            return None if self._is_kernel else _IS_ARGUMENT
        if isinstance(value, MemoryAccess):
            return _memory_source(value)
        if is_thread_id(value):
            return _IS_THREAD_ID
        if isinstance(value, Call):
            return "LLVM takes every call's result to be divergent on nvptx (an assumption)"
        return None

    def always_uniform(self, instruction: Instruction) -> str | None:
        return None


class Amdgcn:
    name = "amdgcn"

    def __init__(self, fn: FunctionFacts) -> None:
        convention = fn.function.signature.result_attributes
        self._fn = fn
        self._is_kernel = "amdgpu_kernel" in convention or "spir_kernel" in convention
        self._is_shader = not _SHADERS.isdisjoint(convention.entries)
        self._size = workgroup_size(fn)
        flat_size = fn.attributes.get('"amdgpu-flat-work-group-size"') or ""
        self._is_alone = self._size == [1, 1, 1] or flat_size.endswith(",1")
        cpu = fn.attributes.get('"target-cpu"') or fn.scope.target.cpu
        features = fn.attributes.get('"target-features"') or fn.scope.target.features
        is_narrow = "+wavefrontsize32" in features or _WAVE32.fullmatch(cpu)
        self._wave = 32 if is_narrow and "+wavefrontsize64" not in features else 64

    def source(self, value: Argument | Instruction) -> str | None:
        if self._is_alone:
            return None
        if isinstance(value, Argument):
            is_scalar = "inreg" in value.attributes or (
                self._is_shader and "byval" in value.attributes
            )
            return None if self._is_kernel or is_scalar else _IS_ARGUMENT
        if isinstance(value, MemoryAccess):
            return _memory_source(value)
        return self._call_source(value) if isinstance(value, Call) else None

    def _call_source(self, call: Call) -> str | None:
        if isinstance(call.callee.value, InlineAsm):
            is_scalar = all(_scalar_outputs(call.callee.value))
            return None if is_scalar else "the assembly writes it to a vector register"
        if is_thread_id(call):
            return None if self._is_fixed_in_wave(callee_of(call)) else _IS_THREAD_ID
        known = intrinsic(call.callee_name)
        if known is None:
            return _IS_CALL
        if known.name == "llvm.read_register":
            return "the register may be a vector one" if self._reads_lanes(call) else None
        return f"@{known.name} gives each thread its own" if "divergent" in known.flags else None

    def _reads_lanes(self, call: Call) -> bool:
        names = [self._register(each.value) for each in call.operands]
        return call.type == I1 or any(
            name is None or (name[:1] in ("v", "a") and not name.startswith("vcc"))
            for name in names
        )

    def _register(self, value: Value) -> str | None:
        match _elements(self._fn, value if isinstance(value, Metadata) else None):
            case [MetadataString(text=text)]:
                return text
        return None

    def _rows_fill_waves(self, least: int) -> bool:
        """Whether the x id never starts again within a wave, or only after `least` lanes."""
        if not self._size:
            return False
        x, y, z = self._size
        return y == z == 1 or (x.bit_count() == 1 and x >= least)

    def _is_fixed_in_wave(self, callee: str) -> bool:
        axis = {"llvm.amdgcn.workitem.id.y": 1, "llvm.amdgcn.workitem.id.z": 2}.get(callee)
        if not axis or not self._size:
            return False
        return self._size[axis] == 1 or self._rows_fill_waves(self._wave)

    def always_uniform(self, instruction: Instruction) -> str | None:
        if isinstance(instruction, Call):
            callee, known = instruction.callee.value, intrinsic(instruction.callee_name)
            if isinstance(callee, InlineAsm) and all(_scalar_outputs(callee)):
                return "the assembly writes it to a scalar register"
            if known and "uniform" in known.flags:
                return f"@{known.name} gives one result for the whole wave"
        elif isinstance(instruction, AggregateAccess) and instruction.opcode == "extractvalue":
            if _is_scalar_field(instruction.operands[0].value, instruction.indices):
                return "this field is in a scalar register"
        elif self._drops_lane_bits(instruction):
            return "it drops the bits of the thread id that differ within a wave"
        return None

    def _drops_lane_bits(self, instruction: Instruction) -> bool:
        if instruction.opcode not in ("lshr", "ashr", "and") or not self._rows_fill_waves(1):
            return False
        operands = instruction.operands
        for left, right in (
            (operands, operands[::-1]) if instruction.opcode == "and" else [operands]
        ):
            number = right.as_unsigned()
            if number is not None and callee_of(left.value) == "llvm.amdgcn.workitem.id.x":
                if instruction.opcode == "and":
                    return number % self._wave == 0
                return number >= self._wave.bit_length() - 1
        return False


def _scalar_outputs(assembly: InlineAsm) -> list[bool]:
    outputs = (each for each in assembly.constraints.split(",") if each.startswith("="))
    return [bool(_SCALAR_REGISTER.fullmatch(each.lstrip("=&"))) for each in outputs]


def _is_scalar_field(aggregate: Value, indices: tuple[int, ...]) -> bool:
    if callee_of(aggregate) in ("llvm.amdgcn.if", "llvm.amdgcn.else"):
        return indices == (1,)
    if isinstance(aggregate, Call) and isinstance(aggregate.callee.value, InlineAsm):
        outputs = _scalar_outputs(aggregate.callee.value)
        return len(indices) == 1 and indices[0] < len(outputs) and outputs[indices[0]]
    return False
