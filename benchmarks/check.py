"""Times `lanelens check` beside `llvm-as` on large modules with debug info.

    python benchmarks/check.py [FILE.ll ...]

Without files, clang compiles generated sources to about 300,000 lines of IR each: C++ containers at
-O0 and -O2, and C loops that it vectorizes. Needs clang-22, libstdc++'s headers and llvm-as-22.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HEADERS = "#include <algorithm>\n#include <map>\n#include <string>\n#include <vector>\n"
CONTAINERS = """
struct Row@ {
  std::string name;
  float cells[4];
  bool operator<(const Row@ &other) const { return name < other.name; }
};
float total@(std::vector<Row@> rows, std::map<int, Row@> &seen) {
  std::sort(rows.begin(), rows.end());
  float sum = 0;
  for (auto &row : rows) { for (float &cell : row.cells) sum += cell *= 2; seen[sum] = row; }
  return sum;
}
"""
LOOPS = """
float saxpy@(float *restrict y, const float *x, float a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) y[i] += a * x[i] + @;
  for (int i = 0; i < n; i += 3) sum += y[i] > 0 ? y[i] : -x[i];
  return sum;
}
int count@(const int *p, int n, int limit) {
  int total = 0;
  for (int i = 0; i < n; i++) total += p[i] < limit ? p[i] >> 2 : @;
  return total;
}
"""


def generated(folder: Path) -> Iterator[Path]:
    for language, level, start, unit, copies in (
        ("c++", "-O0", HEADERS, CONTAINERS, 50),
        ("c++", "-O2", HEADERS, CONTAINERS, 34),
        ("c", "-O2", "", LOOPS, 1250),
    ):
        source = start + "".join(unit.replace("@", str(n)) for n in range(copies))
        output = folder / f"{language}{level}.ll"
        flags = ["-x", language, "-g", level, "-S", "-emit-llvm", "-o", str(output)]
        subprocess.run(["clang-22", *flags, "-"], input=source, text=True, check=True)
        yield output


def seconds(*command: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def measure(path: Path) -> None:
    runs = [
        (
            seconds("llvm-as-22", str(path), "-o", os.devnull),
            seconds(sys.executable, "-m", "lanelens_server", "check", str(path)),
        )
        for _ in range(5)
    ]
    theirs, ours = map(statistics.median, zip(*runs, strict=True))
    lines = path.read_bytes().count(b"\n")
    times = f"llvm-as {theirs:.2f} s, check {ours:.2f} s, {ours / theirs:.1f}x"
    print(f"{path.name}: {lines:,} lines, {times}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for file in list(map(Path, sys.argv[1:])) or generated(Path(scratch)):
            measure(file)
