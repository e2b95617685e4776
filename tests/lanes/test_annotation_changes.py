"""Annotations come and go on a proved pair. `lli` cannot see them, so the verdicts are known by
construction: each annotation is false on some input, and none implies another.

LANELENS_PAIRS sets how many pairs there are, and LANELENS_SEED where they start.
"""

import os
import random
import re
from collections import Counter

import pytest

from lanelens import Snapshot
from support.programs import llvm_accepts
from support.witnesses import is_refuted

COUNT = int(os.environ.get("LANELENS_PAIRS", "150"))
SEED = int(os.environ.get("LANELENS_SEED", "0"))

# Each `{slot}` has inputs of its own. T and F are two lanes in `tgt`, and one in `src`.
HEADER = (
    "define {result} i32 @NAME(ptr noalias %in, ptr noalias %out, i32 {number} %x, "
    "float {real} %y, ptr {pointer} %p, ptr {written} %w, i1 %c) {function} {"
)
LANES = [
    "%sum.# = add {add} T %a0.#, %a1.#",
    "%shifted.# = lshr {lshr} T %a2.#, ONE",
    "%either.# = or {or} T %a3.#, %a4.#",
    "%real.# = fmul {fmul} F %f5.#, %f6.#",
    "%size.# = call {intrinsic} T @llvm.abs(T %a7.#, i1 {abs})",
    "%less.# = icmp {icmp} ult T %a8.#, %a9.#",
    "%flag.# = zext B %less.# to T",
    "%short.# = trunc {trunc} T %a10.# to S",
    "%long.# = zext S %short.# to T",
    "%root.# = call {call} F @llvm.fabs(F %f11.#)",
    "%loaded.# = add T %a12.#, ONE",
]
STORED = ["sum", "shifted", "either", "real", "size", "flag", "long", "root", "loaded"]
TAIL = """
  store i32 %x, ptr %w
  %far = getelementptr {gep} i8, ptr %p, i64 -64
  %given = call {returned} i32 @source(i32 {passed} %a13.0s) {site}
  call void @sink(ptr %far, float %y, i32 %given)
  br i1 %c, label %then, label %end
then:
  br label %end
end:
  %merged = phi {phi} float [ %f14.0s, %then ], [ 0.0, %entry ]
  call void @sink(ptr null, float %merged, i32 0)
  ret i32 %a15.0s
}
"""
DECLARATIONS = """
declare i32 @source(i32)
declare void @sink(ptr, float, i32)
!0 = !{i32 0, i32 10}
"""
ANNOTATIONS = {
    "result": ["noundef", "range(i32 0, 10)"],
    "number": ["noundef", "range(i32 0, 10)"],
    "real": ["nofpclass(nan)", "nofpclass(inf)", "noundef"],
    "pointer": ["nonnull", "align 16", "dereferenceable(8)"],
    "written": ["noalias", "align 16", "dereferenceable(8)"],
    "function": ["nounwind", "willreturn", "nofree", "nosync", "norecurse"],
    "add": ["nsw", "nuw"],
    "lshr": ["exact"],
    "or": ["disjoint"],
    "fmul": ["nnan", "ninf"],
    "intrinsic": ["range(i32 0, 10)"],
    "abs": ["true"],
    "icmp": ["samesign"],
    "trunc": ["nsw", "nuw"],
    "call": ["nnan", "ninf", "nofpclass(zero)"],
    "load": [", !range !0", ", !noundef !{}", ", !vendor.promise !{}"],
    "gep": ["nuw"],
    "returned": ["noundef", "range(i32 0, 10)"],
    "passed": ["noundef", "range(i32 0, 10)"],
    "site": ["memory(argmem: readwrite)", '"vendor-promise"'],
    "phi": ["nnan", "ninf"],
}
EACH = [(slot, text) for slot, texts in ANNOTATIONS.items() for text in texts]


def function(name, chosen):
    is_vector = name == "tgt"
    types = {"T": "i32", "F": "float", "B": "i1", "S": "i16"}
    types = {key: f"<2 x {each}>" if is_vector else each for key, each in types.items()}
    types["ONE"] = "splat (i32 1)" if is_vector else "1"
    lines = [HEADER.replace("NAME", name), "entry:"]
    for lane in [0] if is_vector else [0, 1]:
        body = []
        for at in range(13):
            kind, of = ("f", "F") if at in (5, 6, 11) else ("a", "T")
            body.append(f"%p{at}.# = getelementptr i32, ptr %in, i64 {2 * at + lane}")
            body.append(f"%{kind}{at}.# = load {of}, ptr %p{at}.#, align 4{'{load}' * (at == 12)}")
        body += LANES
        for at, value in enumerate(STORED):
            of = "F" if value in ("real", "root") else "T"
            body.append(f"%q{at}.# = getelementptr i32, ptr %out, i64 {2 * at + lane}")
            body.append(f"store {of} %{value}.#, ptr %q{at}.#, align 4")
        for line in body:
            lines.append(re.sub(r"\b[A-Z]+\b", lambda m: types[m[0]], line).replace("#", str(lane)))
    for at, value, of in ((26, "a13", "i32"), (27, "f14", "float"), (28, "a15", "i32")):
        lines.append(f"%s{at} = getelementptr i32, ptr %in, i64 {at}")
        lines.append(f"%{value}.0s = load {of}, ptr %s{at}")
    said = {"abs": "false", **chosen}
    return re.sub(r"\{(\w+)\}", lambda m: said.get(m[1], ""), "\n".join(lines) + TAIL)


def text_of(src, tgt):
    return function("src", src) + function("tgt", tgt) + DECLARATIONS


def verdict(src, tgt):
    [row] = Snapshot(text_of(src, tgt)).compare()
    return row.verdict


def test_the_pair_is_proved_as_it_stands():
    assert llvm_accepts(text_of({}, dict(EACH)))
    assert verdict({}, {}) == "equivalent"


@pytest.mark.parametrize(("slot", "text"), EACH)
def test_one_that_only_tgt_has_is_never_proved(slot, text):
    assert verdict({}, {slot: text}) != "equivalent"


@pytest.mark.parametrize(("slot", "text"), EACH)
def test_one_that_is_kept_or_dropped_is_never_refuted(slot, text):
    for tgt in ({}, {slot: text}):
        assert not is_refuted(text_of({slot: text}, tgt), 10_000)


def test_one_change_among_many_annotations():
    verdicts = Counter()
    for number in range(SEED, SEED + COUNT):
        source = random.Random(number)
        src = dict(source.sample(EACH, source.randint(1, 8)))
        tgt = {slot: text for slot, text in src.items() if source.random() < 0.7}
        slot, text = source.choice(EACH)
        # Two of one slot may imply one another, and `abs` has a range of its own.
        is_wrong = number % 2 and slot not in src and not {"abs", "intrinsic"} <= {slot, *src}
        found = verdict(src, tgt | {slot: text} if is_wrong else tgt)
        assert found != ("equivalent" if is_wrong else "mismatch"), (src, tgt, slot, text)
        verdicts[found] += 1
    assert min(verdicts["equivalent"], verdicts["mismatch"]) > COUNT // 5, verdicts
