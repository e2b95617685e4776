"""Times lane hover in a 500-line function in the middle of a 100,000-line file.

usage: python benchmarks/hover.py

The first hover in a function builds its lane graph, and the next ones reuse it until the text
changes, so the two are timed apart. Times are CPU time. Exits 1 if a later hover's 95th percentile,
or the median first hover at up to 16 lanes, is 20 ms or more.
"""

import gc
import random
import re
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


def timed(snapshot: Snapshot, offset: int) -> float:
    started = time.process_time()
    hover = assists.explain(snapshot, offset)
    spent = time.process_time() - started
    assert hover and "Lane" in hover.text
    return 1000 * spent


def hover_times(lanes: int, element: str) -> tuple[list[float], list[float]]:
    """Of first hovers on every tenth line, and of later ones on every line."""
    other, subject = function("other", 4, "i32"), function("subject", lanes, element)
    others = [other.replace("@other", f"@f{n}") for n in range(FUNCTIONS - 1)]
    before = "".join(others[: FUNCTIONS // 2])
    snapshot = Snapshot(before + subject + "".join(others[FUNCTIONS // 2 :]))
    offsets = [
        len(before) + each.start() + 3 for each in re.finditer(r"(?m)^  (%v|store)", subject)
    ]
    timed(snapshot, offsets[0])
    first = []
    for offset in offsets[::10]:
        snapshot.hovered.clear()
        first.append(timed(snapshot, offset))
    return sorted(first), sorted(timed(snapshot, offset) for offset in offsets)


def summary(times: list[float]) -> str:
    return f"median {statistics.median(times):.1f} ms, 95th percentile {high(times):.1f} ms"


def high(times: list[float]) -> float:
    return times[len(times) * 95 // 100]


def main() -> int:
    gc.set_threshold(5000, 10, 30)  # The collector is set up as in the server.
    gc.freeze()
    is_slow = False
    for lanes, element in KERNELS:
        first, later = hover_times(lanes, element)
        is_slow |= high(later) >= BUDGET_MS or (
            lanes <= 16 and statistics.median(first) >= BUDGET_MS
        )
        print(f"<{lanes} x {element}>: first {summary(first)}; later {summary(later)}")
    return int(is_slow)


if __name__ == "__main__":
    sys.exit(main())
