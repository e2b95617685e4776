"""Times the convergence rules on huge functions: `python benchmarks/convergence.py [BLOCKS]`.

Each time is the CPU time of the best of three runs, from the text to the findings, so it includes
parsing. LLVM's verifier runs in another process and is off. The status is 1 if any shape takes 2 s
or more.
"""

import sys
import time

from lanelens import Settings, Snapshot
from lanelens_server.cli.garbage import collect_seldom

LIMIT_SECONDS = 2
TOKEN = "call token @llvm.experimental.convergence."
HEADER = f"""target triple = "amdgcn-amd-amdhsa"
declare void @sync() convergent
define void @wait() convergent {{
  call void @llvm.amdgcn.s.barrier()
  ret void
}}
define amdgpu_kernel void @f(i1 %c) convergent {{
start:
  %all = {TOKEN}entry()
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %low = icmp ult i32 %id, 16
  br label %b0
"""


def using(token):
    return f'[ "convergencectrl"(token {token}) ]'


def loops(size, token="%h{}"):
    """One loop after another, each with a heart."""
    for n in range(0, size, 2):
        heart = f"%h{n} = {TOKEN}loop() {using('%all')}" if token != "%all" else ""
        yield f"b{n}:\n  {heart}\n  br label %b{n + 1}"
        yield f"b{n + 1}:\n  call void @sync() {using(token.format(n))}"
        yield f"  br i1 %c, label %b{n}, label %b{n + 2}"


def heartless_loops(size):
    return loops(size, "%all")


def nest(size):
    """Loops nested half as deep as there are blocks."""
    for n in range(size // 2):
        yield f"b{n}:\n  %h{n} = {TOKEN}loop() {using(f'%h{n - 1}' if n else '%all')}"
        yield f"  br label %b{n + 1}"
    for n in range(size // 2, size):
        yield f"b{n}:\n  br i1 %c, label %b{size - n - 1}, label %b{n + 1}"


def closed_regions(size):
    """Anchors, one use that closes them all, and then a use of each."""
    for n in range(size):
        line = f"%a{n} = {TOKEN}anchor()"
        if n >= size // 2:
            line = f"call void @sync() {using('%all' if n == size // 2 else f'%a{size - n - 1}')}"
        yield f"b{n}:\n  {line}\n  br label %b{n + 1}"


def irreducible(size):
    """A ring that can be entered at every tenth block."""
    cases = " ".join(f"i32 {n}, label %b{n}" for n in range(10, size, 10))
    yield f"b0:\n  switch i32 %id, label %b1 [ {cases} ]"
    for n in range(1, size):
        yield f"b{n}:\n  call void @sync() {using('%all')}"
        yield f"  br i1 %c, label %b{n % (size - 1) + 1}, label %b{size}"


def early_exits(size):
    """Every block may leave on the thread id, and the last holds a barrier."""
    for n in range(size):
        barrier = f"  call void @llvm.amdgcn.s.barrier() {using('%all')}\n" * (n == size - 1)
        yield f"b{n}:\n{barrier}  br i1 %low, label %b{n + 1}, label %b{size}"


def barriers_in_diamonds(size):
    """Branches on the thread id, with a barrier after each join."""
    for n in range(0, size, 2):
        yield f"b{n}:\n  call void @llvm.amdgcn.s.barrier() {using('%all')}"
        yield f"  br i1 %low, label %b{n + 1}, label %b{n + 2}\nb{n + 1}:\n  br label %b{n + 2}"


def variables(size):
    """As at -O0: the id goes through a variable and a helper, and all threads pass each test."""
    yield "b0:\n  %x = alloca i32, addrspace(5)\n  store i32 %id, ptr addrspace(5) %x"
    yield "  br label %b1\nb1:\n  br label %b2"
    for n in range(2, size, 2):
        yield f"b{n}:\n  %v{n} = load i32, ptr addrspace(5) %x\n  %c{n} = icmp ult i32 %v{n}, 4096"
        yield f"  br i1 %c{n}, label %b{n + 1}, label %b{n + 2}"
        yield f"b{n + 1}:\n  call void @wait() {using('%all')}\n  br label %b{n + 2}"


SHAPES = (
    loops,
    heartless_loops,
    nest,
    closed_regions,
    irreducible,
    early_exits,
    barriers_in_diamonds,
    variables,
)


def measure(text):
    start = time.process_time()
    findings = Snapshot(text, Settings().overridden({"llvm": {"verify": False}})).findings()
    seconds = time.process_time() - start
    assert all(each.rule.startswith("convergence/") for each in findings), findings[0]
    return seconds, len(findings)


def main():
    size = int(sys.argv[1]) // 2 * 2 if len(sys.argv) > 1 else 10_000
    collect_seldom()
    slowest = 0
    print(f"{size} blocks")
    for shape in SHAPES:
        text = HEADER + "\n".join(shape(size)) + f"\nb{size}:\n  ret void\n}}\n"
        seconds, count = min(measure(text) for _ in range(3))
        slowest = max(slowest, seconds)
        print(f"{shape.__name__:22}{seconds:5.2f} s{count:6} findings")
    return int(slowest >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
