"""The AMX intrinsics of LLVM 22, and which operand of each plays which part."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Call, Instruction
from lanelens.ir.types import X86_AMX, VectorType
from lanelens.ir.values import Operand

PREFIX = "@llvm.x86."
MANAGED_SUFFIX = ".internal"
REGISTERS = 8
MAX_ROWS = 16
MAX_COLSB = 64
GROUP = 4
"""The bytes that a multiply takes as one column."""


class Kind(Enum):
    CONFIGURE = auto()
    SAVE_CONFIG = auto()
    RELEASE = auto()
    ZERO = auto()
    LOAD = auto()
    STORE = auto()
    DOT = auto()
    ROW = auto()


class Element(NamedTuple):
    name: str
    size: int


@dataclass(frozen=True, slots=True)
class Intrinsic:
    name: str
    kind: Kind
    feature: str
    elements: tuple[Element, ...] = ()
    """What it takes each tile operand to hold."""


_I8, _U8, _BF8, _HF8 = (Element(name, 1) for name in ("i8", "u8", "bf8", "hf8"))
_BF16, _F16 = Element("bf16", 2), Element("f16", 2)
_I32, _F32, _TF32, _COMPLEX = (Element(name, 4) for name in ("i32", "f32", "tf32", "complex f16"))
_ROW_READS = {
    "tilemovrow": (),
    "tcvtrowd2ps": (_I32,),
    "tcvtrowps2bf16h": (_F32,),
    "tcvtrowps2bf16l": (_F32,),
    "tcvtrowps2phh": (_F32,),
    "tcvtrowps2phl": (_F32,),
}

TABLE = (
    Intrinsic("ldtilecfg", Kind.CONFIGURE, "amx-tile"),
    Intrinsic("sttilecfg", Kind.SAVE_CONFIG, "amx-tile"),
    Intrinsic("tilerelease", Kind.RELEASE, "amx-tile"),
    Intrinsic("tilezero", Kind.ZERO, "amx-tile"),
    Intrinsic("tileloadd64", Kind.LOAD, "amx-tile"),
    Intrinsic("tileloaddt164", Kind.LOAD, "amx-tile"),
    Intrinsic("tileloaddrs64", Kind.LOAD, "amx-movrs"),
    Intrinsic("tileloaddrst164", Kind.LOAD, "amx-movrs"),
    Intrinsic("tilestored64", Kind.STORE, "amx-tile"),
    Intrinsic("tdpbssd", Kind.DOT, "amx-int8", (_I32, _I8, _I8)),
    Intrinsic("tdpbsud", Kind.DOT, "amx-int8", (_I32, _I8, _U8)),
    Intrinsic("tdpbusd", Kind.DOT, "amx-int8", (_I32, _U8, _I8)),
    Intrinsic("tdpbuud", Kind.DOT, "amx-int8", (_I32, _U8, _U8)),
    Intrinsic("tdpbf16ps", Kind.DOT, "amx-bf16", (_F32, _BF16, _BF16)),
    Intrinsic("tdpfp16ps", Kind.DOT, "amx-fp16", (_F32, _F16, _F16)),
    Intrinsic("tcmmimfp16ps", Kind.DOT, "amx-complex", (_F32, _COMPLEX, _COMPLEX)),
    Intrinsic("tcmmrlfp16ps", Kind.DOT, "amx-complex", (_F32, _COMPLEX, _COMPLEX)),
    Intrinsic("tdpbf8ps", Kind.DOT, "amx-fp8", (_F32, _BF8, _BF8)),
    Intrinsic("tdpbhf8ps", Kind.DOT, "amx-fp8", (_F32, _BF8, _HF8)),
    Intrinsic("tdphbf8ps", Kind.DOT, "amx-fp8", (_F32, _HF8, _BF8)),
    Intrinsic("tdphf8ps", Kind.DOT, "amx-fp8", (_F32, _HF8, _HF8)),
    Intrinsic("tmmultf32ps", Kind.DOT, "amx-tf32", (_F32, _TF32, _TF32)),
    *(
        Intrinsic(name + constant_row, Kind.ROW, "amx-avx512", elements)
        for name, elements in _ROW_READS.items()
        for constant_row in ("", "i")
    ),
)

# A letter for each operand: t a tile, p a pointer, s a stride, i a row's index, and m, n and k the
# rows, the bytes per row and the inner dimension.
_NUMBERED = {
    Kind.CONFIGURE: "p",
    Kind.SAVE_CONFIG: "p",
    Kind.RELEASE: "",
    Kind.ZERO: "t",
    Kind.LOAD: "tps",
    Kind.STORE: "tps",
    Kind.DOT: "ttt",
    Kind.ROW: "ti",
}
_MANAGED = {
    Kind.CONFIGURE: "p",
    Kind.ZERO: "mn",
    Kind.LOAD: "mnps",
    Kind.STORE: "mnpst",
    Kind.DOT: "mnkttt",
    Kind.ROW: "mnti",
}
FORMS = {PREFIX + each.name: (each, _NUMBERED[each.kind]) for each in TABLE} | {
    PREFIX + each.name + MANAGED_SUFFIX: (each, _MANAGED[each.kind])
    for each in TABLE
    if each.kind in _MANAGED and (each.kind is not Kind.ROW or each.name in _ROW_READS)
}


@dataclass(frozen=True, slots=True, eq=False)
class TileCall:
    call: Call
    intrinsic: Intrinsic
    parts: str
    is_managed: bool

    @property
    def kind(self) -> Kind:
        return self.intrinsic.kind

    @property
    def name(self) -> str:
        return self.intrinsic.name

    @property
    def tiles(self) -> list[Operand]:
        """Register numbers or `x86_amx` values. A multiply's are C, A and B."""
        pairs = zip(self.call.operands, self.parts, strict=True)
        return [operand for operand, part in pairs if part == "t"]

    @property
    def touches_data(self) -> bool:
        return self.kind not in (Kind.CONFIGURE, Kind.SAVE_CONFIG, Kind.RELEASE)

    @property
    def writes_tile(self) -> bool:
        return self.kind in (Kind.ZERO, Kind.LOAD, Kind.DOT)

    def operand(self, part: str) -> Operand:
        return self.call.operands[self.parts.index(part)]


def tile_call(instruction: Instruction) -> TileCall | None:
    """None also for a call with the wrong number of arguments."""
    if isinstance(instruction, Call) and (name := instruction.callee_name or "") in FORMS:
        intrinsic, parts = FORMS[name]
        if len(parts) == len(instruction.operands):
            return TileCall(instruction, intrinsic, parts, name.endswith(MANAGED_SUFFIX))
    return None


def cast_source(instruction: Instruction) -> Operand | None:
    """The operand of a cast from a vector to a tile or back, however it is written."""
    is_cast = instruction.opcode == "bitcast" or (
        isinstance(instruction, Call)
        and (instruction.callee_name or "").startswith(f"{PREFIX}cast.")
    )
    if is_cast and len(instruction.operands) == 1:
        ends = (instruction.operands[0].type, instruction.type)
        if X86_AMX in ends and any(isinstance(end, VectorType) for end in ends):
            return instruction.operands[0]
    return None


class Usage:
    """The tile calls of one function, in text order, and so which form it is written in."""

    def __init__(self, fn: FunctionFacts) -> None:
        self.calls: dict[Instruction, TileCall] = {
            each: call for each in fn.instructions(Call) if (call := tile_call(each))
        }
        calls = self.calls.values()
        self.managed = [each for each in calls if each.is_managed and each.touches_data]
        self.numbered = [
            each
            for each in calls
            if not each.is_managed and (each.touches_data or each.kind is Kind.CONFIGURE)
        ]
        """With plain `ldtilecfg`."""
        self.is_preconfigured = any(c.is_managed and c.kind is Kind.CONFIGURE for c in calls)
        self.is_mixed = bool(self.managed and self.numbered)
