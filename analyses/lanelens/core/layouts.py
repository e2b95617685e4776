"""The data layout of a module that states none. Like `opt`, we take it from the target."""

import re

from lanelens.core.facts import Scope
from lanelens.ir.layout import DataLayout
from lanelens.ir.target import target_of_commands

COMMON = "e-i64:64-i128:128-f80:128"
"""What x86-64, AArch64 and RISC-V share."""
_SHORT_VECTORS = "v16:16-v32:32"
# Only sizes, alignments and the byte order. The first pattern that fits the triple counts.
_BY_TRIPLE = {
    r"(x86_64|amd64).*(gnux32|muslx32)|arm64_32|aarch64_32": f"{COMMON}-p:32:32",
    r"x86_64|amd64|aarch64(?!_be)|arm64|riscv64": COMMON,
    r"(powerpc|ppc)64le|mips64el|loongarch64|wasm64": COMMON,
    r"aarch64_be|(powerpc|ppc)64|mips64|sparcv9": "E-i64:64-i128:128",
    r"s390x|systemz": "E-i64:64-f128:64-v128:64",
    r"(i[3-6]86|x86).*(windows|win32|mingw)": "e-p:32:32-i64:64-i128:128-f80:128",
    r"(i[3-6]86|x86).*(darwin|macos)": "e-p:32:32-i128:128-f64:32:64-f80:128",
    r"i[3-6]86|x86": "e-p:32:32-i128:128-f64:32:64-f80:32",
    r"(arm|thumb)\w*eb": "E-p:32:32-i64:64-v128:64:128",
    r"(arm|thumb).*(ios|darwin)": "e-p:32:32-f64:32:64-v64:32:64-v128:32:128",
    r"(arm|thumb)(v|-|$)": "e-p:32:32-i64:64-v128:64:128",
    r"riscv32|wasm32|mipsel|hexagon|r600|loongarch32": "e-p:32:32-i64:64",
    r"(powerpc|ppc|mips|sparc)(-|$)": "E-p:32:32-i64:64",
    r"amdgcn": f"e-p2:32:32-p3:32:32-p5:32:32-p6:32:32-p7:160:256:256:32-i64:64-{_SHORT_VECTORS}",
    r"nvptx64": f"e-p6:32:32-i64:64-i128:128-{_SHORT_VECTORS}",
    r"nvptx": f"e-p:32:32-i64:64-i128:128-{_SHORT_VECTORS}",
    r"ve(-|$)": "e-i64:64-v128:64-v256:64-v512:64",
    r"xcore": "e-p:32:32-f64:32",
}


def layout_of_triple(triple: str) -> str | None:
    return next((text for each, text in _BY_TRIPLE.items() if re.match(each, triple)), None)


def inferred(scope: Scope) -> str | None:
    return layout_of_triple(scope.target.triple)


def alternatives(scope: Scope) -> list[str]:
    """Other layouts that the module may be meant for."""
    if scope.layout.text:
        return []
    own = inferred(scope)
    if own is None and (scope.is_fragment or scope.target.triple):
        return ["E-i64:64", "e-p:32:32-f64:32"]
    named = (layout_of_triple(target_of_commands([each]).triple) for each in scope.run_commands)
    return [each for each in dict.fromkeys(named) if each and each != own]


def layout_of(scope: Scope) -> DataLayout:
    if scope.layout.text:
        return scope.layout
    text = inferred(scope) or (COMMON if scope.is_fragment else None)
    # A layout remembers the types that it has measured, and named types belong to one module.
    return DataLayout(text) if text else scope.layout
