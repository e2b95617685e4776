"""Sizes, alignments and offsets, as `target datalayout` sets them (LangRef, "Data Layout")."""

import re
from typing import NamedTuple

from lanelens.ir.types import (
    X86_AMX,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    Type,
    VectorType,
    struct_body,
)

_DEFAULTS = "i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-p:64:64"
_NUMBER = r"[0-9]{1,8}"
_ALIGNED = re.compile(rf"([ifva])({_NUMBER})?:({_NUMBER})(?::{_NUMBER})?")
_POINTER = re.compile(
    rf"p([eu]*)({_NUMBER})?(?:\((\w+)\))?:({_NUMBER}):({_NUMBER})(?::{_NUMBER}(?::({_NUMBER}))?)?"
)
_ADDRESS_SPACE = re.compile(rf"([AGP])({_NUMBER})")
_NON_INTEGRAL = re.compile(rf"ni(:{_NUMBER})+")
_MAX_DEPTH = 500


class _Pointer(NamedTuple):
    bits: int
    align: int
    index_bits: int


class _Shape(NamedTuple):
    bits: int
    align: int
    offsets: tuple[int, ...] = ()


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _natural_align(bits: int) -> int:
    return 1 << max(0, (bits + 7) // 8 - 1).bit_length()


class DataLayout:
    """Every size is None for a type that is unsized, scalable or a target's own.

    Parts of the string that cannot be read are passed over: LLVM reports them.
    """

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.big_endian = False
        self.non_integral: set[int] = set()
        self.named_address_spaces = {"A": 0, "G": 0, "P": 0}
        self._aligns: dict[str, dict[int, int]] = {"i": {}, "f": {}, "v": {}, "a": {}}
        self._pointers: dict[int, _Pointer] = {}
        self._shapes: dict[Type, _Shape | None] = {}
        for part in f"{_DEFAULTS}-{text}".split("-"):
            self._read(part)

    def _read(self, part: str) -> None:
        if part in ("e", "E"):
            self.big_endian = part == "E"
        elif found := _ALIGNED.fullmatch(part):
            self._aligns[found[1]][int(found[2] or 0)] = max(1, int(found[3]) // 8)
        elif found := _POINTER.fullmatch(part):
            space, bits = int(found[2] or 0), max(1, int(found[4]))
            align, index_bits = max(1, int(found[5]) // 8), max(1, int(found[6] or bits))
            self._pointers[space] = _Pointer(bits, align, index_bits)
            if found[1]:
                self.non_integral.add(space)
            if found[3]:
                self.named_address_spaces[found[3]] = space
        elif found := _ADDRESS_SPACE.fullmatch(part):
            self.named_address_spaces[found[1]] = int(found[2])
        elif _NON_INTEGRAL.fullmatch(part):
            self.non_integral.update(map(int, part.split(":")[1:]))

    def pointer_bits(self, address_space: int = 0) -> int:
        return self._pointer(address_space).bits

    def index_bits(self, address_space: int = 0) -> int:
        """The width in which `getelementptr` computes offsets."""
        return self._pointer(address_space).index_bits

    def size_in_bits(self, of: Type) -> int | None:
        """Vectors are packed: `<4 x i1>` has four bits."""
        shape = self._shape(of)
        return shape.bits if shape else None

    def store_size(self, of: Type) -> int | None:
        """The bytes that a load or store touches."""
        shape = self._shape(of)
        return (shape.bits + 7) // 8 if shape else None

    def alloc_size(self, of: Type) -> int | None:
        """The bytes between neighbours in an array, which is the stride of a `getelementptr`."""
        shape = self._shape(of)
        return self._stride(shape) if shape else None

    def abi_align(self, of: Type) -> int | None:
        """What a load or store without `align` claims."""
        shape = self._shape(of)
        return shape.align if shape else None

    def field_offsets(self, of: Type) -> tuple[int, ...] | None:
        """The byte offset of each field of a struct."""
        shape = self._shape(of)
        return shape.offsets if shape and struct_body(of) else None

    def _pointer(self, address_space: int) -> _Pointer:
        return self._pointers.get(address_space) or self._pointers[0]

    @staticmethod
    def _stride(shape: _Shape) -> int:
        return _round_up((shape.bits + 7) // 8, shape.align)

    def _shape(self, of: Type, depth: int = 0) -> _Shape | None:
        # The depth also ends a struct that contains itself.
        if of not in self._shapes:
            self._shapes[of] = self._measure(of, depth + 1) if depth <= _MAX_DEPTH else None
        return self._shapes[of]

    def _measure(self, of: Type, depth: int) -> _Shape | None:
        match of:
            case IntType(bits=bits):
                aligns = self._aligns["i"]
                width = min((each for each in aligns if each >= bits), default=max(aligns))
                return _Shape(bits, aligns[width])
            case FloatType(bits=bits):
                return _Shape(bits, self._aligns["f"].get(bits) or _natural_align(bits))
            case PointerType():
                pointer = self._pointer(of.address_space)
                return _Shape(pointer.bits, pointer.align)
            case VectorType(scalable=False) if element := self._shape(of.element, depth):
                bits = of.count * element.bits
                return _Shape(bits, self._aligns["v"].get(bits) or _natural_align(bits))
            case ArrayType() if element := self._shape(of.element, depth):
                return _Shape(8 * of.count * self._stride(element), element.align)
        return _Shape(8192, 64) if of == X86_AMX else self._measure_struct(of, depth)

    def _measure_struct(self, of: Type, depth: int) -> _Shape | None:
        body = struct_body(of)
        if body is None:
            return None
        size, align, offsets = 0, 1, []
        for element in body.elements:
            shape = self._shape(element, depth)
            if shape is None:
                return None
            if not body.packed:
                size, align = _round_up(size, shape.align), max(align, shape.align)
            offsets.append(size)
            size += self._stride(shape)
        least = 1 if body.packed else self._aligns["a"].get(0, 1)
        return _Shape(8 * _round_up(size, align), max(align, least), tuple(offsets))
