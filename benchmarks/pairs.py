"""Decides every pair in a folder, in one process, and prints what came of it.

    python benchmarks/pairs.py FOLDER [--assume GRANT] [--list VERDICT]
    python benchmarks/pairs.py --growth

A pair's time is the wall time of its file, reading, parsing and the solver included, shared out
among the file's pairs. `--cpu` counts this process's CPU time alone, which leaves the solver out.
"""

import argparse
import re
import resource
import statistics
import time
from collections import Counter
from pathlib import Path

from lanelens import Settings, Snapshot
from lanelens_server.cli.garbage import collect_leftovers, collect_seldom

WARM_UP = """
define i8 @src(i8 %x, i1 %c) {
  br label %next
next:
  %r = urem i8 %x, 2
  ret i8 %r
}
define i8 @tgt(i8 %x, i1 %c) {
  br label %next
next:
  %r = and i8 %x, 1
  ret i8 %r
}
"""


def kind_of(reason):
    """A reason without what is particular to one pair."""
    reason = re.sub(r"^(lane \d+ of )?this [^:]*: ", "", reason.partition("\n")[0])
    reason = reason.partition("; ")[0]
    return re.sub(r"[%@][-\w$.]+|\b\d+\b", "_", reason)


def run_folder(folder, clock, listed, settings):
    verdicts, reasons, times = Counter(), Counter(), []
    for path in sorted(folder.rglob("*.ll")):
        started = clock()
        rows = Snapshot.read(path, settings).compare()
        collect_leftovers()
        spent = clock() - started
        for row in rows:
            verdicts[row.verdict] += 1
            times.append(1000 * spent / len(rows))
            if row.verdict == "unknown":
                reasons[kind_of(row.reason)] += 1
            if row.verdict in listed:
                name, reason = path.relative_to(folder), row.reason.partition("\n")[0]
                print(f"{name}: {row.vector}: {row.verdict} in {spent:.2f} s: {reason}")
    if len(times) < 2:
        raise SystemExit(f"{folder} holds fewer than two pairs")
    for verdict in ("equivalent", "mismatch", "unknown"):
        print(f"{verdicts[verdict]:6} {verdict} ({verdicts[verdict] / len(times):.1%})")
    for reason, count in reasons.most_common():
        print(f"{count:12} {reason}")
    p95 = statistics.quantiles(times, n=20)[-1]
    print(f"median {statistics.median(times):.1f} ms, p95 {p95:.1f} ms, max {max(times):.0f} ms")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def long_pair(groups):
    """`out[i] = a[i] * b[i]` for four lanes a group, and the sum of all the products."""
    header = "(ptr noalias %out, ptr %a, ptr %b) {"
    scalar, vector = [f"define i32 @src{header}"], [f"define i32 @tgt{header}"]
    for lines, lanes in ((scalar, 1), (vector, 4)):
        of, total = "i32" if lanes == 1 else "<4 x i32>", "0"
        for i in range(0, 4 * groups, lanes):
            lines += [
                f"%{p}.{i} = getelementptr inbounds i32, ptr %{p}, i64 {i}"
                for p in ("a", "b", "out")
            ]
            lines += [f"%{p}{i} = load {of}, ptr %{p}.{i}, align 4" for p in "ab"]
            lines += [
                f"%m{i} = mul nsw {of} %a{i}, %b{i}",
                f"store {of} %m{i}, ptr %out.{i}, align 4",
            ]
            term = f"%m{i}" if lanes == 1 else f"%r{i}"
            if lanes > 1:
                lines.append(f"{term} = call i32 @llvm.vector.reduce.add.v4i32({of} %m{i})")
            lines.append(f"%s{i} = add i32 {total}, {term}")
            total = f"%s{i}"
        lines += [f"ret i32 {total}", "}"]
    return "\n".join([*scalar, *vector, ""])


def run_growth(clock):
    texts = {f"{text.count(chr(10))} lines": text for text in map(long_pair, (5, 50, 500))}
    texts |= {f"a loop of {lanes} lanes": unrolled_loop(lanes) for lanes in (16, 128)}
    for name, text in texts.items():
        times = []
        for _ in range(3):
            started = clock()
            [row] = Snapshot(text).compare()
            times.append(1000 * (clock() - started))
        print(f"{name:>20}: {row.verdict}, {min(times):7.1f} ms")


def unrolled_loop(lanes):
    """`out[i] = a[i] + 1` behind a check of the distance, in vectors of 16 lanes."""
    scalar = """loop:
      %i = phi i64 START, [%j, %loop]
      %p = getelementptr inbounds i8, ptr %a, i64 %i
      %q = getelementptr inbounds i8, ptr %out, i64 %i
      %x = load i8, ptr %p
      %y = add i8 %x, 1
      store i8 %y, ptr %q
      %j = add nuw i64 %i, 1
      %done = icmp eq i64 %j, %n
      br i1 %done, label %end, label %loop
    end:
      ret void
    }"""
    parts = range(0, lanes, 16)
    loads = "".join(
        f"""%k{at} = add i64 %k, {at}
        %p{at} = getelementptr i8, ptr %a, i64 %k{at}
        %x{at} = load <16 x i8>, ptr %p{at}, align 1
        """
        for at in parts
    )
    stores = "".join(
        f"""%y{at} = add <16 x i8> %x{at}, splat (i8 1)
        %q{at} = getelementptr i8, ptr %out, i64 %k{at}
        store <16 x i8> %y{at}, ptr %q{at}, align 1
        """
        for at in parts
    )
    header = "(ptr noundef %out, ptr noundef %a, i64 noundef %n) {\nentry:"
    return f"""define void @src{header}
      br label %loop
    {scalar.replace("START", "[0, %entry]")}
    define void @tgt{header}
      %to = ptrtoint ptr %out to i64
      %from = ptrtoint ptr %a to i64
      %distance = sub i64 %to, %from
      %near = icmp ult i64 %distance, {lanes}
      %few = icmp ult i64 %n, {lanes}
      %skip = or i1 %near, %few
      %whole = and i64 %n, -{lanes}
      br i1 %skip, label %loop, label %vector
    vector:
      %k = phi i64 [0, %entry], [%next, %vector]
      {loads}{stores}%next = add nuw i64 %k, {lanes}
      %last = icmp eq i64 %next, %whole
      br i1 %last, label %middle, label %vector
    middle:
      %all = icmp eq i64 %whole, %n
      br i1 %all, label %end, label %loop
    {scalar.replace("START", "[0, %entry], [%whole, %middle]")}
    """


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--list", action="append", default=[], metavar="VERDICT")
    parser.add_argument("--assume", action="append", default=[], metavar="GRANT")
    parser.add_argument("--growth", action="store_true", help="time ever longer pairs")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    if not options.folder and not options.growth:
        parser.error("name a folder, or pass --growth")
    clock = time.process_time if options.cpu else time.perf_counter
    collect_seldom()
    Snapshot(WARM_UP).compare()  # Imports, and starts the worker.
    if options.folder:
        granted = {each.replace("-", "_"): True for each in options.assume}
        run_folder(options.folder, clock, options.list, Settings().overridden({"compare": granted}))
    if options.growth:
        run_growth(clock)


if __name__ == "__main__":
    main()
