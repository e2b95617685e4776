"""Writes a witness as a C program that calls both routines, and fails if they differ."""

import re
import textwrap
from collections.abc import Iterator

from lanelens.ir.attributes import Attributes
from lanelens.ir.types import VOID, ArrayType, FloatType, IntType, PointerType, Type, VectorType
from lanelens.lanes.graph.formula import number
from lanelens.lanes.witness.hints import key_of
from lanelens.lanes.witness.replay import buffers_to_replay
from lanelens.lanes.witness.search import Witness
from lanelens.lanes.witness.values import Cell, Object, Pointer, Value

_BYTE = IntType(8)
_ALIGN = 64
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NAMES: dict[str, str] = {"float": "float", "double": "double", "half": "_Float16", "i1": "_Bool"}
_NAMES |= {f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)}
_SPECIAL = {"nan": "NAN", "inf": "INFINITY", "-inf": "-INFINITY"}
_PASSED_OTHERWISE = ("byval", "byref", "sret", "inalloca", "preallocated", "inreg", "nest")


class _UnwritableError(Exception):
    """C has no plain way to say it."""


def c_test(witness: Witness, summary: list[str]) -> str | None:
    objects = buffers_to_replay(witness)
    src, tgt = (run.program.graph.fn for run in (witness.src, witness.tgt))
    names = [fn.function.name[1:] for fn in (src, tgt)]
    if objects is None or src.scope is not tgt.scope or witness.src.callees.made:
        return None
    if names[0] == names[1] or not all(map(_IDENTIFIER.fullmatch, names)):
        return None
    try:
        lines = list(_Writer(witness, objects, names).lines())
    except _UnwritableError:
        return None
    comments = [f"// {line}".rstrip("\\/ ") for text in summary for line in text.splitlines()]
    return "\n".join([*comments, *lines, ""])


def _type(of: Type, said: Attributes | None = None) -> str:
    if of is VOID:
        return "void"
    if isinstance(of, PointerType) and not of.address_space:
        return "void *"
    if isinstance(of, VectorType) and isinstance(of.element, IntType | FloatType):
        size = of.count * of.element.bits // 8
        if size in (8, 16, 32, 64) and of.element.bits >= 8:
            return f"VECTOR({_type(of.element)}, {size})"
    if isinstance(of, ArrayType) and of.count == 2 and str(of.element) in ("float", "double"):
        return f"{of.element} _Complex"
    if str(of) not in _NAMES:
        raise _UnwritableError
    return "u" * (said is not None and "zeroext" in said and str(of) != "i1") + _NAMES[str(of)]


def _literal(value: Value, of: Type) -> str:
    if not isinstance(value, int):
        raise _UnwritableError
    text = number(value, of)
    if isinstance(of, FloatType):
        sign = "-" * (text == "nan" and bool(value >> of.bits - 1))
        return sign + _SPECIAL.get(text, text + "f" * (of.bits < 64))
    if isinstance(of, IntType) and of.bits == 1:
        return str(value)
    return "INT64_MIN" if text == str(-(1 << 63)) else text


class _Buffer:
    """An array of the one type that was read from an object, or else of its bytes."""

    def __init__(self, of: Object, name: str, hint: Type | None, is_big_endian: bool) -> None:
        self.name, self._cells = name, list(of.initial.get(0, ()))
        self.align = of.modulus if _ALIGN < of.modulus <= 4096 else _ALIGN
        self.start = -(of.low // self.align) * self.align + of.residue % self.align
        kinds = {cell.type for cell in self._cells} or {hint or _BYTE}
        self.type, self.size = kinds.pop(), 1
        if isinstance(self.type, IntType | FloatType):
            self.size = max(1, self.type.bits // 8)
        starts = [self.start, *(self.start + cell.start for cell in self._cells)]
        if kinds or str(self.type) not in _NAMES or any(each % self.size for each in starts):
            self._cells = [byte for cell in self._cells for byte in _bytes(cell, is_big_endian)]
            self.type, self.size = _BYTE, 1
        self._length = -(-(self.start + of.high + _ALIGN) // self.size)

    def lines(self) -> Iterator[str]:
        items, last, of = [], -1, _type(self.type)
        for cell in self._cells:
            index = (self.start + cell.start) // self.size
            items.append(f"[{index}]=" * (index != last + 1) + _literal(cell.value, self.type))
            last = index
        yield f"static _Alignas({self.align}) {of} {self.name}[{self._length}];"
        opening = f"static const {of} {self.name}_given[{self._length}] = {{"
        yield from textwrap.wrap(
            f"{opening}{', '.join(items) or 0}}};",
            100,
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )

    def at(self, offset: int) -> str:
        index, rest = divmod(self.start + offset, self.size)
        if rest:
            return f"(void *)((char *){self.name} + {self.start + offset})"
        return f"(void *)({self.name} + {index})" if index else f"(void *){self.name}"


def _bytes(cell: Cell, is_big_endian: bool) -> Iterator[Cell]:
    if not isinstance(cell.value, int):
        raise _UnwritableError
    data = cell.value.to_bytes(cell.size, "big" if is_big_endian else "little")
    return (Cell(byte, _BYTE, at, 1) for at, byte in enumerate(data, cell.start))


class _Writer:
    def __init__(self, witness: Witness, objects: list[Object], names: list[str]) -> None:
        self._witness, self._names = witness, names
        self._graph, difference = witness.src.program.graph, witness.difference
        variables = set(witness.inputs.globals.values())
        if any(not each.is_constant for each in variables):
            raise _UnwritableError
        self._buffers = {}
        for each in (each for each in objects if each not in variables):
            word = each.name[1:] if _IDENTIFIER.fullmatch(each.name[1:]) else each.ordinal
            self._buffers[each] = _Buffer(
                each, f"buffer_{word}", difference.type, self._graph.layout.big_endian
            )

    def lines(self) -> Iterator[str]:
        function, of = self._graph.fn.function, self._witness.difference.type
        result = _type(function.signature.result, function.signature.result_attributes)
        types = [_type(each.type, each.attributes) for each in function.arguments]
        is_aarch64 = self._graph.fn.scope.target.triple.startswith(("aarch64", "arm64"))
        if "_Complex" in result or (not is_aarch64 and any("_Complex" in each for each in types)):
            raise _UnwritableError  # Elsewhere a pair of numbers is not passed as C's complex is.
        yield "// Link it with both routines, or include their source: -DSOURCE='\"file.c\"'"
        yield from (f"#include <{each}.h>" for each in ("math", "stdint", "stdio", "string"))
        if any("VECTOR" in each for each in (result, *types)):
            yield "#define VECTOR(type, bytes) type __attribute__((vector_size(bytes)))"
        yield "#ifdef SOURCE\n#include SOURCE\n#else"
        yield from (f"{result} {name}({', '.join(types) or 'void'});" for name in self._names)
        yield "#endif\n"
        for buffer in self._buffers.values():
            yield from buffer.lines()
        if not isinstance(of, IntType | FloatType):
            raise _UnwritableError
        yield f"\nint main(void) {{\n  {_type(of)} got[2];"
        for at, name in enumerate(self._names):
            yield from (f"  {line}" for line in self._call(at, name, result))
        form, cast = ("%.17g", "double") if isinstance(of, FloatType) else ("%lld", "long long")
        text = "".join(f"{name}: {form}\\n" for name in self._names)
        yield f'  printf("{text}", ({cast})got[0], ({cast})got[1]);'
        yield "  return memcmp(&got[0], &got[1], sizeof got[0]) != 0;\n}"

    def _call(self, at: int, name: str, result: str) -> Iterator[str]:
        difference = self._witness.difference
        for buffer in self._buffers.values():
            yield f"memcpy({buffer.name}, {buffer.name}_given, sizeof {buffer.name});"
        call = f"{name}({', '.join(self._arguments())})"
        if difference.place:
            yield f"{call};"
            yield f"memcpy(&got[{at}], {self._pointer(difference.place)}, sizeof got[0]);"
        else:
            yield f"got[{at}] = {call}{f'[{difference.position}]' * ('VECTOR' in result)};"

    def _arguments(self) -> Iterator[str]:
        given = self._witness.inputs.arguments
        for argument in self._graph.fn.function.arguments:
            if any(name in argument.attributes for name in _PASSED_OTHERWISE):
                raise _UnwritableError
            lanes = [(given[key_of(node)][1], node.type) for node in self._graph.lanes(argument)]
            texts = [
                self._pointer(v) if isinstance(v, Pointer) else _literal(v, t) for v, t in lanes
            ]
            if isinstance(argument.type, ArrayType):
                texts = [f"({argument.type.element}){each}" for each in texts]
                texts = [f"__builtin_complex({', '.join(texts)})"]
            is_vector = isinstance(argument.type, VectorType)
            yield f"({_type(argument.type)}){{{', '.join(texts)}}}" if is_vector else texts[0]

    def _pointer(self, pointer: Pointer) -> str:
        if pointer.object is None:
            return "NULL"
        if pointer.object not in self._buffers:
            raise _UnwritableError
        return self._buffers[pointer.object].at(pointer.offset)
