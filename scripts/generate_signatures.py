"""Regenerates the table of intrinsic signatures that completion and signature help read.

    python scripts/generate_signatures.py [LLVM_VERSION]

Needs llvm-tblgen and LLVM's headers (Debian: llvm-22 and llvm-22-dev). `editing/intrinsics.py`
describes the format.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "analyses/lanelens/editing/signatures.tsv.gz"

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


def main() -> None:
    version = sys.argv[1] if sys.argv[1:] else "22"
    include = subprocess.check_output([f"llvm-config-{version}", "--includedir"], text=True).strip()
    command = [f"llvm-tblgen-{version}", "--dump-json", "-I", include]
    records = json.loads(subprocess.check_output([*command, f"{include}/llvm/IR/Intrinsics.td"]))
    rows = []
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = record["LLVMName"] or "llvm." + key.removeprefix("int_").replace("_", ".")
        try:
            results, parameters = (
                ";".join(template(records, each["def"]) for each in record[field])
                for field in ("RetTypes", "ParamTypes")
            )
        except KeyError as error:
            print(f"left out {name}: no spelling for {error}", file=sys.stderr)
            continue
        rows.append(f"{name}\t{record['TargetPrefix']}\t{results}\t{parameters}\n")
    TABLE.write_bytes(gzip.compress("".join(sorted(rows)).encode(), mtime=0))


if __name__ == "__main__":
    main()
