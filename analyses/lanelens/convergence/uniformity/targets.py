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
from lanelens.ir.values import Argument, GlobalRef, InlineAsm, Operand, Value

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
OPENCL_BODY = "@__clang_ocl_kern_imp_"
"""Clang moves the code of an OpenCL kernel to a function of this name, which the kernel calls."""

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


def metadata_numbers(fn: FunctionFacts, kind: str) -> list[int]:
    """Those in an attachment of the function, such as `!reqd_work_group_size`."""
    node = fn.function.signature.metadata.get(kind)
    return [number for each in _elements(fn, node) if (number := _integer(each))]


def annotations(fn: FunctionFacts) -> dict[str, int]:
    """What `!nvvm.annotations` says of the function."""
    return fn.derive(_annotations)


def _annotations(fn: FunctionFacts) -> dict[str, int]:
    text, found = fn.scope.source("!nvvm.annotations") or "", {}
    for name in re.findall(r"!\d+", text.partition("}")[0]):
        match _elements(fn, MetadataRef(METADATA, name)):
            case [MetadataValue(operand=Operand(value=GlobalRef(name=subject))), *pairs] if (
                subject == fn.function.name
            ):
                for key, value in zip(pairs[::2], pairs[1::2], strict=False):
                    if isinstance(key, MetadataString) and (number := _integer(value)):
                        found[key.text] = number
    return found


def is_entry_point(fn: FunctionFacts) -> bool:
    """Whether all threads start here, with the same arguments."""
    convention = fn.function.signature.result_attributes
    return (
        any(each in convention for each in ("ptx_kernel", "amdgpu_kernel", "spir_kernel"))
        or fn.function.name.startswith(OPENCL_BODY)
        or '"hlsl.shader"' in fn.attributes
        or "kernel" in annotations(fn)
    )


def wave_size(fn: FunctionFacts) -> int:
    """On amdgcn."""
    cpu = fn.attributes.get('"target-cpu"') or fn.scope.target.cpu
    features = fn.attributes.get('"target-features"') or fn.scope.target.features
    is_narrow = "+wavefrontsize32" in features or _WAVE32.fullmatch(cpu)
    return 32 if is_narrow and "+wavefrontsize64" not in features else 64


class Nvptx:
    name = "nvptx"

    def __init__(self, fn: FunctionFacts) -> None:
        convention = fn.function.signature.result_attributes
        self._is_kernel = "ptx_kernel" in convention or "kernel" in annotations(fn)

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
        size = metadata_numbers(fn, "!reqd_work_group_size")
        self._size = size if len(size) == 3 else []
        flat_size = fn.attributes.get('"amdgpu-flat-work-group-size"') or ""
        self._is_alone = self._size == [1, 1, 1] or flat_size.endswith(",1")
        self._wave = wave_size(fn)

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
