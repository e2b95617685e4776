"""Random GPU kernels, and the comparison of their uniformity with `print<uniformity>`."""

import re
import sys
from collections import Counter
from pathlib import Path

from convergence.shapes import OURS_ALONE, dominators, random_graph, terminator
from lanelens import Snapshot
from lanelens.convergence.uniformity.analysis import uniformity
from support.programs import run

SOURCES = {
    "amdgcn-amd-amdhsa": [
        "call i32 @llvm.amdgcn.workitem.id.x()",
        "call i32 @llvm.amdgcn.workitem.id.y()",
        "call i32 @llvm.amdgcn.workgroup.id.x()",
        "call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)",
        "call i32 @llvm.amdgcn.readfirstlane.i32(i32 {})",
        'call i32 asm "", "=v"()',
        'call i32 asm "", "=s,v"(i32 {})',
    ],
    "nvptx64-nvidia-cuda": [
        "call i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
        "call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()",
    ],
}
MEMORY_AND_CALLS = [
    "load i32, ptr addrspace(1) %global",
    "load atomic i32, ptr addrspace(1) %global monotonic, align 4",
    "load i32, ptr null",
    "load i32, ptr addrspace(5) null",
    "atomicrmw add ptr addrspace(1) %global, i32 1 monotonic",
    "call i32 @helper()",
    "call i32 @llvm.ctpop.i32(i32 {})",
]


def kernel(rng, name, triple):
    """Most values are uniform by their operands, so that control flow decides."""
    successors = random_graph(rng, reducible=rng.random() < 0.75, most=14)
    above = dominators(successors)
    own = {block: [f"%phi{block}"] * bool(block) + [f"%x{block}", f"%y{block}"] for block in above}

    def visible(block, *, at_end):
        blocks = sorted(above.get(block, set()) - (set() if at_end else {block}))
        return ["%n", str(rng.randrange(3)), *(value for each in blocks for value in own[each])]

    lines = []
    for block, targets in enumerate(successors):
        lines.append(f"b{block}:")
        values = visible(block, at_end=False)
        if sources := [n for n, each in enumerate(successors) for t in each if t == block]:
            picked = {
                n: rng.choice([*visible(n, at_end=True)[-3:], "1", "poison"]) for n in sources
            }
            lines.append(
                f"%phi{block} = phi i32 " + ", ".join(f"[ {picked[n]}, %b{n} ]" for n in sources)
            )
            values.append(f"%phi{block}")
        lines.append(f"%x{block} = add i32 {values[-1]}, {rng.choice(values)}")
        special = (
            rng.choice(SOURCES[triple] * 2 + MEMORY_AND_CALLS)
            if rng.random() < 0.2
            else "mul i32 {}, 3"
        )
        lines.append(f"%y{block} = {special.format(rng.choice(values))}")
        tested = rng.choice([*values, *["%n", "%id", f"%x{block}"] * 2])
        lines += [f"%c{block} = icmp eq i32 {tested}, 7", terminator(targets, f"%c{block}", tested)]
    lines.insert(1, f"%id = {SOURCES[triple][0]}")
    convention = "amdgpu_kernel" if triple.startswith("amdgcn") else "ptx_kernel"
    convention = convention if rng.random() < 0.9 else ""
    body = "\n".join(lines)
    return (
        f"define {convention} void @{name}(i32 inreg %n, ptr addrspace(1) %global) {{\n{body}\n}}\n"
    )


def kernels(rngs, triple):
    functions = "".join(kernel(rng, f"f{number}", triple) for number, rng in enumerate(rngs))
    return f'target triple = "{triple}"\ndeclare i32 @helper()\n{functions}'


def compare(text, *flags):
    """How many values agree, and the others as (function, value, whether we say divergent).

    A branch with several targets counts as a value, under its block's name.
    """
    printed = run("opt", "-disable-output", "-passes=print<uniformity>", *flags, stdin=text).stderr
    reports = re.split(r"^UniformityInfo for function '(.*)':$", printed, flags=re.MULTILINE)
    subjects, tally, differences = Snapshot(text, OURS_ALONE).subjects(), Counter(), []
    for name, report in zip(reports[1::2], reports[2::2], strict=True):
        fn = subjects.require(name).fn
        divergence = uniformity(fn).divergence
        theirs = set(re.findall(r"DIVERGENT: +(%\S+) = ", report))
        theirs |= set(
            re.findall(r"DIVERGENT: \S.* (%\S+)$", report.partition("\nBLOCK")[0], re.MULTILINE)
        )
        theirs |= {
            f"%{block.split()[0]}"
            for block in report.split("\nBLOCK ")[1:]
            if "DIVERGENT:" in block.partition("\nTERMINATORS\n")[2]
        }
        values = (*fn.function.arguments, *fn.function.instructions)
        ours = {each.name: each in divergence.causes for each in values if each.name}
        forks = (each for each in fn.function.blocks if len(each.terminator.targets) > 1)
        ours |= {each.name: each in divergence.branches for each in forks}
        for value, is_divergent in ours.items():
            tally["values"] += 1
            tally["divergent"] += is_divergent
            if is_divergent != (value in theirs):
                differences.append((name, value, is_divergent))
    return tally, differences


def compare_folder(folder):
    """Prints the differences in each GPU module that opt accepts, and then the totals."""
    total = Counter()
    for path in sorted(Path(folder).rglob("*.ll")):
        text = path.read_text(errors="surrogateescape")
        found = re.search(r'triple *= *"?((?:amdgcn|nvptx)[-\w]*)', text)
        if found or ("amdgpu_" in text and "target triple" not in text):
            # As LLVM reads it, so that both sides see the same upgraded calls and names.
            read = run(
                "opt", "-S", f"-mtriple={found[1] if found else 'amdgcn'}", stdin=text, check=False
            )
            if read.returncode == 0:
                tally, differences = compare(read.stdout)
                total += tally + Counter(files=1, differences=len(differences))
                for each in differences:
                    print(path, *each)
    print(f"{total['differences']} of {total['values']} values differ in {total['files']} files")


if __name__ == "__main__":
    compare_folder(sys.argv[1])
