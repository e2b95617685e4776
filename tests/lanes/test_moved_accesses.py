"""Loads and stores are moved across calls and lifetime markers.

The proof and the interpreter judge each move on their own, and must not contradict each other.
What `opt` makes of the same functions must never be refuted.

LANELENS_PAIRS sets how many pairs there are, and LANELENS_SEED where they start.
"""

import os
import random
import re
from collections import Counter

from lanelens import Snapshot
from support.programs import run
from support.witnesses import is_refuted

COUNT = int(os.environ.get("LANELENS_PAIRS", "200"))
SEED = int(os.environ.get("LANELENS_SEED", "0"))

DECLARATIONS = """
@g = global i32 0
declare void @any(ptr)
declare i32 @reads(ptr) memory(read) nounwind willreturn
declare void @argument(ptr captures(none)) memory(argmem: readwrite) nounwind willreturn
declare void @keeps(ptr readnone) memory(write, argmem: none) nounwind willreturn
declare void @looks(ptr readonly captures(none)) memory(argmem: read, inaccessiblemem: write)
declare void @hidden(ptr) memory(inaccessiblemem: readwrite) nounwind willreturn
"""
POINTERS = ["%p", "%q", "%own", "%slot", "%scoped", "@g"]
CALLEES = ["any", "reads", "argument", "keeps", "looks", "hidden"]
START, END = (f"call void @llvm.lifetime.{each}.p0(ptr %scoped)" for each in ("start", "end"))
HEADER = "define i32 @NAME(ptr %p, ptr %q, ptr noalias %own) {"
OPENING = ["%slot = alloca i32", "%scoped = alloca i32", "store i32 7, ptr %slot"]


def steps_of(source):
    pointers = [*source.sample(POINTERS, 2), "%scoped"][: source.choice([2, 2, 3])]
    steps = [START, "store i32 9, ptr %scoped"]
    for at in range(source.randint(3, 6)):
        pointer, callee = source.choice(pointers), source.choice(CALLEES)
        call = f"%v{at} = call i32" if callee == "reads" else "call void"
        choices = [f"%v{at} = load i32, ptr {pointer}", f"store i32 {at + 1}, ptr {pointer}"]
        steps.append(source.choice([*choices, f"{call} @{callee}(ptr {pointer})"]))
    return [*steps, END]


def function(name, steps):
    lines, total = [HEADER.replace("NAME", name), *OPENING, *steps], "0"
    for value in sorted(re.findall(r"(%v\d+) =", "\n".join(steps))):
        lines += [f"{value}.a = mul i32 {total}, 31", f"{value}.b = add i32 {value}.a, {value}"]
        total = f"{value}.b"
    return "\n".join([*lines, f"ret i32 {total}", "}", ""])


def moved(steps, source):
    """None unless an access changes places with a call."""
    at = source.randrange(len(steps) - 1)
    first, second = steps[at : at + 2]
    if ("call " in first) == ("call " in second):
        return None
    return [*steps[:at], second, first, *steps[at + 2 :]]


def test_no_move_that_the_interpreter_refutes_is_proved():
    verdicts = Counter()
    for number in range(SEED, SEED + COUNT):
        source, other = random.Random(number), None
        while other is None:
            steps = steps_of(source)
            other = moved(steps, source)
        text = function("src", steps) + function("tgt", other) + DECLARATIONS
        [row] = Snapshot(text).compare()
        assert row.verdict != "equivalent" or not is_refuted(text, 10_000), text
        verdicts[row.verdict] += 1
    assert min(verdicts["equivalent"], verdicts["mismatch"]) > COUNT // 10, verdicts


def test_no_move_that_llvm_makes_is_refuted():
    functions = [function(f"f{n}", steps_of(random.Random(n))) for n in range(SEED, SEED + COUNT)]
    module = "".join(functions) + DECLARATIONS
    after = run("opt", "-S", "-passes=gvn,dse,instcombine<no-verify-fixpoint>,sink", stdin=module)
    bodies = re.findall(r"(?ms)^define .*?^}\n", after.stdout)
    for before, body in zip(functions, bodies, strict=True):
        text = re.sub(r"@f\d+", "@src", before) + re.sub(r"@f\d+", "@tgt", body) + DECLARATIONS
        assert not is_refuted(text, 5000), text
