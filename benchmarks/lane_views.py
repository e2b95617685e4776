"""Scalarizes and draws the `@tgt` of each file in a folder of `@src`/`@tgt` pairs.

usage: python benchmarks/lane_views.py {scalarize,graphs} FOLDER

`scalarize` counts the twins that llvm-as accepts and that are proved equivalent.
`graphs` counts the pictures that Graphviz lays out without a warning.
"""

import argparse
import os
import subprocess
from collections import Counter
from pathlib import Path

from lanelens import Snapshot
from lanelens.core.analysis import ReportRequest, RequestError
from lanelens.snapshot import assists

KINDS = ("ddg", "lanes", "scalarized", "compare")


def complaint(command: list[str], text: str) -> str:
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    return done.stderr.decode() or (f"exit status {done.returncode}" if done.returncode else "")


def scalarize(snapshot: Snapshot) -> tuple[str, str]:
    try:
        report = assists.report(snapshot, "scalarize", "tgt", ReportRequest())
    except RequestError as reason:
        return "declined", str(reason)
    text = assists.apply(snapshot.text, report.action)
    if said := complaint(["llvm-as-22", "-disable-output"], text):
        return "invalid", said
    for row in Snapshot(text).compare():
        if row.scalar.lstrip("@") == report.data["scalar"].lstrip("@"):
            return row.verdict, "" if row.verdict == "equivalent" else row.reason
    return "not paired", ""


def graphs(snapshot: Snapshot) -> tuple[str, str]:
    dot = "".join(snapshot.graph("tgt", kind).dot for kind in KINDS)
    said = complaint(["dot", "-Tsvg", "-o", os.devnull], dot)
    return "rejected" if said else "all four accepted", said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["scalarize", "graphs"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    measure = scalarize if options.what == "scalarize" else graphs
    outcomes: Counter[str] = Counter()
    for path in sorted(options.folder.glob("*.ll")):
        outcome, detail = measure(Snapshot.read(path))
        outcomes[outcome] += 1
        if detail:
            print(f"{path.name}: {outcome}: {' '.join(detail.split())[:200]}", flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{outcome}: {count} of {outcomes.total()} ({count / outcomes.total():.1%})")


if __name__ == "__main__":
    main()
