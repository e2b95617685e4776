"""Times `lanelens check` beside `llvm-as` on large modules with debug info.

    python benchmarks/check.py [FILE.ll ...]

Without files, clang compiles generated C++ of about 300,000 lines of IR, at -O0 and at -O2. Needs
clang-22, libstdc++'s headers and llvm-as-22.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEADER = "#include <algorithm>\n#include <map>\n#include <string>\n#include <vector>\n"
UNIT = """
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
UNITS = {"-O0": 32, "-O2": 27}


def compiled(level: str, folder: Path) -> Path:
    source = HEADER + "".join(UNIT.replace("@", str(n)) for n in range(UNITS[level]))
    output = folder / f"generated{level}.ll"
    command = ["clang++-22", "-x", "c++", "-g", level, "-S", "-emit-llvm", "-o", str(output), "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return output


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
        for file in (
            map(Path, sys.argv[1:])
            if sys.argv[1:]
            else (compiled(each, Path(scratch)) for each in UNITS)
        ):
            measure(file)
