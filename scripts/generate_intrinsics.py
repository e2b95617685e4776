"""Regenerates the table of intrinsics that the convergence analysis reads.

    python scripts/generate_intrinsics.py [--llvm 22] [--check]

Needs llvm-tblgen, opt and LLVM's headers (Debian: llvm-22 and llvm-22-dev). `Intrinsics.td` says
what is convergent. What is divergent lies in the AMDGPU backend's code, so opt is asked about it.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).parent.parent / "analyses/lanelens/convergence/intrinsics.txt"


def output(*command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)


def read_intrinsics(llvm: str) -> dict[str, list[str]]:
    """The flags of each intrinsic that is generic, or whose target has a convergent one."""
    include = output(f"llvm-config-{llvm}", "--includedir").stdout.strip()
    source = f"{include}/llvm/IR/Intrinsics.td"
    records = json.loads(output(f"llvm-tblgen-{llvm}", "--dump-json", "-I", include, source).stdout)
    by_target: dict[str, dict[str, list[str]]] = {}
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = record["LLVMName"] or "llvm." + key.removeprefix("int_").replace("_", ".")
        flags = by_target.setdefault(record["TargetPrefix"], {})[name] = []
        if any(each["def"] == "IntrConvergent" for each in record["IntrProperties"]):
            flags.append("convergent")
        if any(records[each["def"]]["isAny"] for each in record["RetTypes"] + record["ParamTypes"]):
            flags.append("overloaded")
    table: dict[str, list[str]] = {}
    for target, intrinsics in by_target.items():
        has_convergent = any("convergent" in flags for flags in intrinsics.values())
        table |= intrinsics if has_convergent or not target else {f"llvm.{target}": ["overloaded"]}
    return table


def probe_amdgcn(llvm: str, table: dict[str, list[str]]) -> None:
    """Calls each intrinsic on a uniform and on a divergent value.

    The analysis goes by name alone, so with the verifier off one signature serves for all.
    """
    names = [name for name in table if name.startswith(("llvm.amdgcn.", "llvm.r600."))]
    module = "".join(
        f"define void @f{number}(i32 inreg %same, i32 %own) {{\n"
        f"  %of.same = call i32 @{name}({', '.join(['i32 %same'] * 8)})\n"
        f"  %of.own = call i32 @{name}({', '.join(['i32 %own'] * 8)})\n"
        f"  ret void\n}}\ndeclare i32 @{name}({', '.join(['i32'] * 8)})\n"
        for number, name in enumerate(names)
    )
    flags = ["-disable-output", "-disable-verify", "-mtriple=amdgcn-amd-amdhsa"]
    printed = output(f"opt-{llvm}", *flags, "-passes=print<uniformity>", stdin=module).stderr
    for name, report in zip(names, printed.split("UniformityInfo for")[1:], strict=True):
        # A call that LLVM upgrades loses its name, so the two are told by their order.
        of_same, of_own = re.findall(r"^ +(DIVERGENT:)? +%\S+ = call ", report, re.MULTILINE)
        if of_same:
            table[name].append("divergent")
        elif not of_own:
            table[name].append("uniform")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--llvm", default="22", help="the suffix of LLVM's programs")
    parser.add_argument("--check", action="store_true", help="fail if the table is out of date")
    options = parser.parse_args()
    table = read_intrinsics(options.llvm)
    probe_amdgcn(options.llvm, table)
    lines = [
        f"# Written by scripts/generate_intrinsics.py from LLVM {options.llvm}. Do not edit.",
        "# A target without convergent intrinsics has one line for all of them.",
        *(" ".join([name, *table[name]]) for name in sorted(table)),
    ]
    text = "\n".join(lines) + "\n"
    if options.check:
        return int(TABLE.read_text(encoding="utf-8") != text)
    TABLE.write_text(text, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
