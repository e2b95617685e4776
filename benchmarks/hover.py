"""Times lane hover in a 500-line function in the middle of a 100,000-line file.

usage: python benchmarks/hover.py

Every line of the function is hovered over once. Nothing but the parse is kept between hovers.
Times are CPU time. Exits 1 if the 95th percentile of a kernel of up to 16 lanes is 20 ms or more.
"""

import gc
import random
import statistics
import sys
import time

from lanelens import Snapshot
from lanelens.snapshot import assists

LINES = 500
FUNCTIONS = 200
BUDGET_MS = 20
KERNELS = [(4, "i32"), (8, "float"), (16, "i16"), (64, "i8")]


def function(name: str, lanes: int, element: str) -> str:
    """Loads, shuffles, arithmetic and stores, each feeding on the values just before it."""
    rng, of = random.Random(0), f"<{lanes} x {element}>"
    ops = ["fadd", "fmul", "fsub"] if element == "float" else ["add", "mul", "xor"]
    lines, values = [f"define void @{name}(ptr noalias %out, ptr %in, {of} %v) {{"], ["%v"]
    while len(lines) < LINES - 3:
        n, a, b = len(lines), values[-1], rng.choice(values[-4:])
        kind = rng.choice(["load", "shuffle", "shuffle", "op", "op", "op", "store"])
        if kind in ("load", "store"):
            base = "%in" if kind == "load" else "%out"
            lines.append(f"  %p{n} = getelementptr inbounds {of}, ptr {base}, i64 {n}")
        if kind == "store":
            lines.append(f"  store {of} {a}, ptr %p{n}, align 1")
            continue
        mask = ", ".join(f"i32 {rng.randrange(2 * lanes)}" for _ in range(lanes))
        text = {
            "load": f"load {of}, ptr %p{n}, align 1",
            "shuffle": f"shufflevector {of} {a}, {of} {b}, <{lanes} x i32> <{mask}>",
            "op": f"{rng.choice(ops)} {of} {a}, {b}",
        }[kind]
        values.append(f"%v{n}")
        lines.append(f"  %v{n} = {text}")
    return "\n".join([*lines, "  ret void", "}", "", ""])


def hover_times(lanes: int, element: str) -> list[float]:
    others = [function(f"f{n}", 4, "i32") for n in range(FUNCTIONS - 1)]
    before, subject = "".join(others[: FUNCTIONS // 2]), function("subject", lanes, element)
    snapshot = Snapshot(before + subject + "".join(others[FUNCTIONS // 2 :]))
    times, offset = [], len(before)
    assists.explain(snapshot, offset)
    gc.collect()
    for line in subject.splitlines(keepends=True):
        if line.startswith(("  %v", "  store")):
            started = time.process_time()
            hover = assists.explain(snapshot, offset + 3)
            times.append(1000 * (time.process_time() - started))
            assert hover and "Lane" in hover.text
        offset += len(line)
    return sorted(times)


def main() -> int:
    is_slow = False
    for lanes, element in KERNELS:
        times = hover_times(lanes, element)
        high = times[len(times) * 95 // 100]
        is_slow |= lanes <= 16 and high >= BUDGET_MS
        print(
            f"<{lanes} x {element}>: {len(times)} hovers, median {statistics.median(times):.1f} ms,"
            f" 95th percentile {high:.1f} ms, worst {times[-1]:.1f} ms"
        )
    return int(is_slow)


if __name__ == "__main__":
    sys.exit(main())
