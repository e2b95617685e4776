"""Regenerates the table of intrinsics: the signature and the attributes of each.

    python scripts/generate_signatures.py [--llvm 22] [--check]

Needs llvm-tblgen, LLVM's headers and its library (Debian: llvm-22 and llvm-22-dev). The types come
from `Intrinsics.td`. For the attributes, LLVM declares each intrinsic and prints it.
`ir/intrinsics.py` describes the format.
"""

import argparse
import ctypes
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from lanelens.ir.attributes import Attributes
from lanelens.ir.index import TypeTable
from lanelens.ir.parser import parse_signature
from lanelens.ir.span import Span

TABLE = Path(__file__).parent.parent / "analyses/lanelens/ir/intrinsics.tsv.gz"

SCALARS = {
    "f16": "half",
    "bf16": "bfloat",
    "f32": "float",
    "f64": "double",
    "f80": "x86_fp80",
    "f128": "fp128",
    "ppcf128": "ppc_fp128",
    "x86amx": "x86_amx",
    "x86mmx": "<1 x i64>",
    "MetadataVT": "metadata",
    "token": "token",
    "isVoid": "...",
    "aarch64svcount": 'target("aarch64.svcount")',
    "externref": "ptr addrspace(10)",
    "funcref": "ptr addrspace(20)",
}
OVERLOADS = {
    "Any": "any",
    "iAny": "anyint",
    "fAny": "anyfloat",
    "vAny": "anyvector",
    "pAny": "anyptr",
}
DERIVED = {
    "LLVMMatchType": "same",
    "LLVMVectorElementType": "element",
    "LLVMExtendedType": "wider",
    "LLVMTruncatedType": "narrower",
    "LLVMVectorOfBitcastsToInt": "integer",
    "LLVMSubdivide2VectorType": "split2",
    "LLVMSubdivide4VectorType": "split4",
    "LLVMVectorOfAnyPointersToElt": "pointers",
}
POINTER_WITH_ADDRESS_SPACE = 2
"""The length of such a type's encoding."""
STAND_IN_BITS = 56
"""The width of an overloaded integer: no intrinsic has it as a fixed type."""

Records = dict[str, Any]


def concrete(records: Records, name: str) -> str:
    value_type = records[name]
    if value_type["isVector"]:
        scale = "vscale x " if value_type["isScalable"] else ""
        element = concrete(records, value_type["ElementType"]["def"])
        return f"<{scale}{value_type['nElem']} x {element}>"
    return name if name[0] == "i" and name[1:].isdigit() else SCALARS[name]


def template(records: Records, name: str) -> str:
    record = records[name]
    kind, value_type = record["!superclasses"][-1], record["VT"]["def"]
    if kind in DERIVED:
        return f"${record['Number']} {DERIVED[kind]}"
    if kind == "LLVMScalarOrSameVectorWidth":
        element = next(
            each
            for each in records["!instanceof"]["LLVMType"]
            if records[each]["Sig"] == record["Sig"][2:]
        )
        return f"${record['Number']} of {template(records, element)}"
    if kind == "LLVMOneNthElementsVectorType":
        return f"${record['Number']} over {record['Sig'][2]}"
    if kind == "LLVMQualPointerType":
        has_space = len(record["Sig"]) == POINTER_WITH_ADDRESS_SPACE
        return f"ptr addrspace({record['Sig'][1]})" if has_space else "ptr"
    return OVERLOADS.get(value_type) or concrete(records, value_type)


class Llvm:
    """Declares intrinsics through the C API, which upgrades none of them as the parser would."""

    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)
        self._context = self._call("ContextCreate")

    def _call(self, function: str, *arguments: object) -> ctypes.c_void_p:
        called = self._library[f"LLVM{function}"]
        called.restype = ctypes.c_void_p
        return ctypes.c_void_p(called(*arguments))

    def _stand_in(self, overload: str) -> ctypes.c_void_p:
        """A type from which every derived one can be made."""
        element = self._call("IntTypeInContext", self._context, STAND_IN_BITS)
        if overload == "anyptr" or overload.endswith("pointers"):
            element = self._call("PointerTypeInContext", self._context, 0)
        elif overload == "anyfloat":
            element = self._call("FloatTypeInContext", self._context)
        return element if overload == "anyptr" else self._call("VectorType", element, 840)

    def attributes(self, name: str, types: list[str]) -> tuple[str, str, str]:
        """Those of the function, of its result and of its parameters."""
        module = self._call("ModuleCreateWithNameInContext", b"", self._context)
        number = self._library.LLVMLookupIntrinsicID(name.encode(), ctypes.c_size_t(len(name)))
        chosen = [self._stand_in(each) for each in types if re.match("any|.* pointers", each)]
        overloads = (ctypes.c_void_p * len(chosen))(*chosen)
        self._call(
            "GetIntrinsicDeclaration", module, number, overloads, ctypes.c_size_t(len(chosen))
        )
        text = ctypes.string_at(self._call("PrintModuleToString", module)).decode()
        self._call("DisposeModule", module)
        start = text.index("declare")
        signature = parse_signature(text, Span(start, text.index("\n", start)), TypeTable({}))
        group = re.search(r"attributes #0 = { (.*) }", text)
        return (
            group[1] if group else "",
            spelt(signature.result_attributes),
            ";".join(spelt(each.attributes) for each in signature.arguments).rstrip(";"),
        )


def spelt(attributes: Attributes) -> str:
    words = (
        f"align {argument}" if name == "align" else f"{name}({argument})" if argument else name
        for name, argument in attributes.entries.items()
    )
    return " ".join(words).replace(f"range(i{STAND_IN_BITS} ", "range(iN ")


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def table(version: str) -> bytes:
    include = output(f"llvm-config-{version}", "--includedir")
    source = f"{include}/llvm/IR/Intrinsics.td"
    records = json.loads(output(f"llvm-tblgen-{version}", "--dump-json", "-I", include, source))
    llvm = Llvm(output(f"llvm-config-{version}", "--link-shared", "--libfiles"))
    rows = []
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = record["LLVMName"] or "llvm." + key.removeprefix("int_").replace("_", ".")
        try:
            results, parameters = (
                [template(records, each["def"]) for each in record[field]]
                for field in ("RetTypes", "ParamTypes")
            )
        except KeyError as error:  # LLVM cannot declare these either.
            print(f"left out {name}: no spelling for {error}", file=sys.stderr)
            continue
        types = ";".join(results), ";".join(parameters)
        attributes = llvm.attributes(name, results + parameters)
        rows.append("\t".join([name, record["TargetPrefix"], *types, *attributes]) + "\n")
    return "".join(sorted(rows)).encode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--llvm", default="22", help="the suffix of LLVM's programs")
    parser.add_argument("--check", action="store_true", help="fail if the table is out of date")
    options = parser.parse_args()
    rows = table(options.llvm)
    if options.check:
        return int(gzip.decompress(TABLE.read_bytes()) != rows)
    TABLE.write_bytes(gzip.compress(rows, mtime=0))
    return 0


if __name__ == "__main__":
    sys.exit(main())
