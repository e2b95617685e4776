"""Measures the AMX rules on the kernels in tests/amx/kernels: `python benchmarks/amx.py`.

It prints how many correct compilations get a warning, how many with one wrong constant are caught,
and the CPU time from text to findings, parsing included. It needs clang 22. The status is 1 if a
correct kernel gets a warning.
"""

import statistics
import sys
import time
from pathlib import Path

from lanelens import Settings, Snapshot

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
sys.path.remove(str(Path(__file__).resolve().parent))  # Or `amx` would be this script.

from amx.compiled import KERNELS, LEVELS, compile_kernel, mutants, warnings

WITHOUT_LLVM = Settings().overridden({"llvm": {"verify": False}})


def milliseconds(text):
    """The best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        Snapshot(text, WITHOUT_LLVM).findings()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def main():
    alarms = 0
    for level in LEVELS:
        correct = [compile_kernel(path, level) for path in KERNELS]
        alarmed = sum(bool(warnings(text)) for text in correct)
        wrong = [(path, each) for path in KERNELS for each in mutants(path)]
        missed = [
            each.label
            for path, each in wrong
            if not warnings(compile_kernel(path, level, source=each.source))
        ]
        times = list(map(milliseconds, correct))
        print(
            f"-{level}: {alarmed} of {len(correct)} correct kernels get a warning; "
            f"{len(wrong) - len(missed)} of {len(wrong)} wrong constants are caught; "
            f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms"
        )
        print(*(f"  missed {label}" for label in missed), sep="\n")
        alarms += alarmed
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
