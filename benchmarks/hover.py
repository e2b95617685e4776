"""Times lane hover through the real server, in a 500-line function of a 100,000-line file.

usage: python benchmarks/hover.py

Each round edits the file, so that nothing is known of the function, and then times a hover:
  first   half a second after the editor has asked for the inlay hints on its screen
  later   on other lines after that
  cold    with no such request, as in an editor that shows no inlay hints
Exits 1 if the median of first or of later hovers is 20 ms or more. Needs psutil.
"""

import random
import statistics
import sys
import time

from editor import URI, Editor

LINES = 500
FUNCTIONS = 200
STRIDE = 20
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


def hover(editor: Editor, line: int) -> float:
    place = {"textDocument": {"uri": URI}, "position": {"line": line, "character": 3}}
    spent = editor.request("textDocument/hover", place)
    assert "Lane" in editor.received["result"]["contents"]["value"]
    return spent


def show(editor: Editor, line: int) -> None:
    start, end = ({"line": line + step, "character": 0} for step in (-40, 40))
    screen = {"textDocument": {"uri": URI}, "range": {"start": start, "end": end}}
    editor.request("textDocument/inlayHint", screen)
    time.sleep(0.5)


def hover_times(lanes: int, element: str) -> dict[str, list[float]]:
    other, subject = function("other", 4, "i32"), function("subject", lanes, element)
    others = [other.replace("@other", f"@f{n}") for n in range(FUNCTIONS - 1)]
    before = "; %v0\n" + "".join(others[: FUNCTIONS // 2])
    editor = Editor((before + subject + "".join(others[FUNCTIONS // 2 :])).split("\n"))
    numbered = enumerate(subject.split("\n"), before.count("\n"))
    lines = [number for number, text in numbered if text.startswith(("  %v", "  store"))]
    times: dict[str, list[float]] = {"first": [], "later": [], "cold": []}
    with editor.server:
        editor.open()
        for at in range(0, len(lines), STRIDE):
            editor.type(0, "x")
            editor.settle()
            show(editor, lines[at])
            times["first"].append(hover(editor, lines[at]))
            times["later"] += [hover(editor, line) for line in lines[at + 1 : at + STRIDE]]
            editor.type(0, "")
            editor.settle()
            times["cold"].append(hover(editor, lines[at]))
        editor.server.kill()
    return times


def summary(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} ms ({statistics.quantiles(times, n=10)[-1]:.1f})"


def main() -> int:
    print("Medians, and 90th percentiles in brackets")
    is_slow = False
    for lanes, element in KERNELS:
        times = hover_times(lanes, element)
        is_slow |= any(statistics.median(times[each]) >= BUDGET_MS for each in ("first", "later"))
        figures = ", ".join(f"{name} {summary(each)}" for name, each in times.items())
        print(f"<{lanes} x {element}>: {figures}")
    return int(is_slow)


if __name__ == "__main__":
    sys.exit(main())
