"""Times PHI advice on very large chains: `python benchmarks/phi.py [PHIS]`.

Each time is the CPU time of the best of three runs, from the text to the answer, so it includes
parsing. LLVM's verifier runs in another process and is off. The status is 1 if the hints for any
shape take 2 s or more.
"""

import sys
import time

from lanelens import Settings, Snapshot
from lanelens.ir.span import Span
from lanelens.snapshot import assists
from lanelens_server.cli.garbage import collect_seldom

LIMIT_SECONDS = 2
VECTOR = "<4 x float>"
HEADER = f"""target triple = "amdgcn-amd-amdhsa"
define {VECTOR} @f({VECTOR} %v0, i1 %c) {{
b0:
"""


def ladder(size):
    """One chain, with a diamond for each member. It is one vote short."""
    voters = (2 * size + 2) // 3 - 1
    for n in range(1, size + 1):
        other = "zeroinitializer" if n <= voters else "%v0"
        yield f"  br i1 %c, label %b{n}, label %s{n}\ns{n}:\n  br label %b{n}\nb{n}:"
        yield f"  %v{n} = phi {VECTOR} [ %v{n - 1}, %b{n - 1} ], [ {other}, %s{n} ]"
    yield f"  ret {VECTOR} %v{size}"


def ring(size):
    """One chain in one block, whose inputs come from one long run of inserts."""
    for n in range(1, size + 1):
        source = f"%i{n - 1}" if n > 1 else "%v0"
        yield f"  %i{n} = insertelement {VECTOR} {source}, float 1.0, i32 0"
    yield "  br label %loop\nloop:"
    for n in range(1, size + 1):
        yield f"  %v{n} = phi {VECTOR} [ %i{n}, %b0 ], [ %v{n % size + 1}, %loop ]"
    yield "  br label %loop"


def loners(size):
    """As many chains as PHIs."""
    yield "  br label %loop\nloop:"
    for n in range(1, size + 1):
        yield f"  %v{n} = phi {VECTOR} [ poison, %b0 ], [ %v{n}, %loop ]"
    yield "  br label %loop"


QUESTIONS = {
    "hints": lambda snapshot, _: snapshot.findings(),
    "hover": assists.explain,
    "action": lambda snapshot, at: [a for a in assists.actions(snapshot, Span(at, at)) if a.edits],
    "graph": lambda snapshot, _: snapshot.graph("f", "phi").nodes,
}


def seconds(question, text):
    settings = Settings().overridden({"llvm": {"verify": False}})
    start = time.process_time()
    answer = question(Snapshot(text, settings), text.index("%v1 = phi"))
    elapsed = time.process_time() - start
    if not answer:
        sys.exit("a question got no answer, so its time would mean nothing")
    return elapsed


def main():
    collect_seldom()
    size = int(sys.argv[1]) if sys.argv[1:] else 10_000
    print(f"{f'{size:,} PHIs':12}", *(f"{name:>8}" for name in QUESTIONS))
    slowest = 0
    for shape in (ladder, ring, loners):
        text = HEADER + "\n".join(shape(size)) + "\n}\n"
        times = {name: min(seconds(ask, text) for _ in range(3)) for name, ask in QUESTIONS.items()}
        print(f"{shape.__name__:12}", *(f"{each:6.2f} s" for each in times.values()), flush=True)
        slowest = max(slowest, times["hints"])
    return int(slowest >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
