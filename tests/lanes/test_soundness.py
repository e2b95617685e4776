"""Generated pairs with a fault put in, judged by running both functions under `lli`.

LANELENS_PAIRS sets how many there are, and LANELENS_SEED where they start.
"""

import os
import random
from collections import Counter

from lanelens import Snapshot
from support.kernels import FAULTS, Kernel
from support.programs import run

COUNT = int(os.environ.get("LANELENS_PAIRS", "154"))
SEED = int(os.environ.get("LANELENS_SEED", "0"))

# For each pair, prints whether any of 400 inputs tells the two apart. Pointers that are not
# `noalias` all point into the first 32 elements.
DRIVER = """
@memory = global [256 x i32] zeroinitializer
@format = constant [4 x i8] c"%d\\0A\\00"
declare i32 @printf(ptr, ...)

define i32 @mix(i32 %x) {
  %m = mul i32 %x, -1640531535
  %h = lshr i32 %m, 15
  %y = xor i32 %m, %h
  %z = mul i32 %y, 668265263
  %k = lshr i32 %z, 13
  %r = xor i32 %z, %k
  ret i32 %r
}

define ptr @place(i32 %seed, i32 %which, i32 %start) {
  %s = mul i32 %seed, 3
  %t = add i32 %s, %which
  %r = call i32 @mix(i32 %t)
  %o = urem i32 %r, 12
  %at = add i32 %o, %start
  %p = getelementptr i32, ptr @memory, i32 %at
  ret ptr %p
}

define i32 @digest(ptr %f, i32 %seed, i32 %x, i32 %y, i32 %z) {
entry:
  br label %fill
fill:
  %i = phi i32 [ 0, %entry ], [ %i.next, %fill ]
  %salt = mul i32 %seed, 256
  %key = add i32 %salt, %i
  %v = call i32 @mix(i32 %key)
  %p = getelementptr i32, ptr @memory, i32 %i
  store i32 %v, ptr %p
  %i.next = add i32 %i, 1
  %filling = icmp ult i32 %i.next, 256
  br i1 %filling, label %fill, label %call
call:
  %a = call ptr @place(i32 %seed, i32 0, i32 %x)
  %b = call ptr @place(i32 %seed, i32 1, i32 %y)
  %c = call ptr @place(i32 %seed, i32 2, i32 %z)
  %n = urem i32 %seed, 5
  %result = call i32 %f(ptr %a, ptr %b, ptr %c, i32 %n)
  br label %sum
sum:
  %j = phi i32 [ 0, %call ], [ %j.next, %sum ]
  %h = phi i32 [ %result, %call ], [ %h.next, %sum ]
  %q = getelementptr i32, ptr @memory, i32 %j
  %w = load i32, ptr %q
  %mixed = call i32 @mix(i32 %h)
  %h.next = add i32 %mixed, %w
  %j.next = add i32 %j, 1
  %summing = icmp ult i32 %j.next, 256
  br i1 %summing, label %sum, label %done
done:
  ret i32 %h.next
}

define void @judge(ptr %f, ptr %g, i32 %x, i32 %y, i32 %z) {
entry:
  br label %next
next:
  %seed = phi i32 [ 0, %entry ], [ %seed.next, %next ]
  %ours = call i32 @digest(ptr %f, i32 %seed, i32 %x, i32 %y, i32 %z)
  %theirs = call i32 @digest(ptr %g, i32 %seed, i32 %x, i32 %y, i32 %z)
  %same = icmp eq i32 %ours, %theirs
  %seed.next = add i32 %seed, 1
  %left = icmp ult i32 %seed.next, 400
  %more = and i1 %same, %left
  br i1 %more, label %next, label %done
done:
  %differs = select i1 %same, i32 0, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %differs)
  ret void
}
"""


def generated():
    for number in range(SEED, SEED + COUNT):
        source = random.Random(number)
        fault = list(FAULTS)[number % len(FAULTS)]
        while True:
            kernel = Kernel(source)
            right = kernel.text(f"tgt{number}", is_vector=True)
            vector = FAULTS[fault](right, source)
            if fault == "none" or vector != right:
                break
        yield number, fault, kernel, kernel.text(f"src{number}", is_vector=False) + vector


def test_no_verdict_contradicts_execution():
    pairs = list(generated())
    calls = [
        f"call void @judge(ptr @src{number}, ptr @tgt{number}, "
        + ", ".join(f"i32 {64 * at * alone}" for at, alone in enumerate(kernel.noalias, 1))
        + ")"
        for number, _, kernel, _ in pairs
    ]
    main = "\n".join(["define i32 @main() {", *calls, "ret i32 0", "}"])
    module = "".join(text for *_, text in pairs) + DRIVER + main
    told_apart = run("lli", "-O0", stdin=module).stdout.split()
    verdicts, caught = Counter(), set()
    for (_, fault, _, text), differs in zip(pairs, told_apart, strict=True):
        [row] = Snapshot(text).compare()
        verdicts[row.verdict, differs] += 1
        assert (row.verdict, differs) != ("equivalent", "1"), text
        if row.verdict == "mismatch" and differs == "1":
            caught.add(fault)
        elif row.verdict == "mismatch" and row.reproducer:
            assert run("lli", stdin=row.reproducer, check=False).returncode == 1, text
    print(f"by verdict, and by whether execution told them apart: {verdicts}")
    assert caught == set(FAULTS)
    assert verdicts["equivalent", "0"] > COUNT // 8
    assert verdicts["unknown", "0"] + verdicts["unknown", "1"] < COUNT // 10
