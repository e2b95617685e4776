"""Pairs that are proved once they are rewritten. `«right|wrong»` marks what a proof must depend on."""

import re

import pytest

from lanelens import Snapshot
from support.programs import llvm_accepts, run

SCALAR_ADD = "%x = load i32, ptr %p; %r = add i32 %x, %a; ret i32 %r"
ADD = "define i32 @f(ptr %p, i32 %a) { " + SCALAR_ADD + " }"
CALL = "%r = call i32 @f(ptr %p, i32 %a); ret i32 %r"
COPY = "%v = load <16 x i8>, ptr %q, align 1; store <16 x i8> %v, ptr %p, align 1; ret i32 0"
SPILL = "store i32 %a, ptr %t; %r = load i32, ptr %t"
START, END = (f"call void @llvm.lifetime.{each}.p0(ptr %t)" for each in ("start", "end"))
VECTOR = "%v = load <2 x i32>, ptr %p, align 4"
FIRST = "%r = extractelement <2 x i32> %w, i32 0; ret i32 %r"

# Name: what else the module has, the body of @src, and that of @tgt.
CASES = {
    "callee of src": (ADD.replace("add", "«add|sub»"), CALL, SCALAR_ADD),
    "callee of tgt": (ADD.replace("add", "«add|sub»"), SCALAR_ADD, CALL),
    "replaceable": (ADD.replace("define", "define «linkonce_odr|weak»"), CALL, SCALAR_ADD),
    "nested": (ADD + "; define i32 @g(ptr %p, i32 %a) { %b = add i32 %a, «0|1»; %r = call i32 @f(ptr %p, i32 %b); ret i32 %r }", SCALAR_ADD, CALL.replace("@f", "@g")),
    "two returns": (
        "define i32 @f(i32 %a) { %c = icmp slt i32 %a, 0; br i1 %c, label %y, label %n; y:; ret i32 «0|1»; n:; ret i32 %a }",
        "%m = call i32 @f(i32 %a); %r = call i32 @f(i32 %m); br label %e; e:; %s = phi i32 [ %r, %0 ]; ret i32 %s",
        "%r = call i32 @llvm.smax.i32(i32 %a, i32 0); ret i32 %r",
    ),
    "noundef parameter": (ADD.replace("i32 %a)", "i32 «|noundef» %a)"), SCALAR_ADD, CALL),
    "range of the result": (ADD.replace("define", "define «|range(i32 0, 9)»"), SCALAR_ADD, CALL),
    "range at the site": (ADD, SCALAR_ADD, CALL.replace("call", "call «|range(i32 0, 9)»")),
    "memory": (ADD.replace(") {", ") memory(«argmem: read|none») nounwind willreturn {"), SCALAR_ADD, CALL),
    "parameter's memory": (ADD.replace("ptr %p,", "ptr «readonly|writeonly» captures(none) %p,", 1), SCALAR_ADD, CALL),
    "noreturn": (ADD.replace(") {", ") «nofree|noreturn» {"), SCALAR_ADD, CALL),
    "convention": (ADD.replace("define", "define fastcc"), SCALAR_ADD, CALL.replace("call", "call «fastcc|»")),
    "denormals": (ADD.replace(") {", ') «|"denormal-fp-math"="preserve-sign"» {'), SCALAR_ADD, CALL),
    "noalias": (
        "define void @f(ptr «|noalias» %p, ptr %q) { store i32 1, ptr %p; store i32 2, ptr %q; ret void }",
        "store i32 1, ptr %p; store i32 2, ptr %q; ret i32 0",
        "call void @f(ptr %p, ptr %q); ret i32 0",
    ),
    "byval": (
        "define void @f(ptr «|byval(i32)» %p) { store i32 1, ptr %p; ret void }",
        "call void @f(ptr «|byval(i32)» %p); ret i32 0",
        "store i32 1, ptr %p; ret i32 0",
    ),
    "callee's alloca": (
        "define ptr @f(ptr %p, i32 %a) { %t = alloca i32; store i32 %a, ptr «%p|%t»; ret ptr «%p|%t» }",
        "«store i32 %a, ptr %p|»; ret i32 %a",
        "%t = call ptr @f(ptr %p, i32 %a); %r = load i32, ptr %t; ret i32 %r",
    ),
    "tail call": (ADD, "%r = add i32 %a, %a; ret i32 %r", "%t = alloca i32; store i32 %a, ptr %t; %r = «|tail» call i32 @f(ptr %t, i32 %a); ret i32 %r"),
    "callee's constants": (
        "@g = global i8 0; @h = global i8 0; define i32 @f() { ret i32 ptrtoint (ptr «@g|@h» to i32) }",
        "ret i32 ptrtoint (ptr @g to i32)",
        "%r = call i32 @f(); ret i32 %r",
    ),
    "memset": ("", "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 «16|17», i1 false); ret i32 0", "store <4 x i32> zeroinitializer, ptr %p, align 1; ret i32 0"),
    "volatile memset": ("", "store i32 0, ptr %p; ret i32 0", "call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 «false|true»); ret i32 0"),
    "memcpy": ("", "call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 «16|15», i1 false); ret i32 0", COPY),
    "overlap": ("", COPY, "call void @llvm.«memmove|memcpy».p0.p0.i64(ptr %p, ptr %q, i64 16, i1 false); ret i32 0"),
    "aligned copy": ("", COPY, "call void @llvm.memmove.p0.p0.i64(ptr align «1|2» %p, ptr %q, i64 16, i1 false); ret i32 0"),
    "used after its life": ("", "ret i32 %a", f"%t = alloca i32; {START}; «{SPILL}; {END}|{END}; {SPILL}»; ret i32 %r"),
    "used before its life": ("", "ret i32 %a", f"%t = alloca i32; «{START}; {SPILL}|{SPILL}; {START}»; {END}; ret i32 %r"),
    "constant bitcast": ("", "ret i32 xor (i32 bitcast (<2 x i16> <i16 1, i16 2> to i32), i32 4)", "ret i32 «131077|65542»"),
    "big-endian constant": ('target datalayout = "«E|e»"', "ret i32 bitcast (<2 x i16> <i16 1, i16 2> to i32)", "ret i32 65538"),
    "constant shuffle": ("", "ret i32 extractelement (<2 x i32> shufflevector (<2 x i32> <i32 1, i32 2>, <2 x i32> poison, <2 x i32> <i32 1, i32 0>), i32 0)", "ret i32 «2|1»"),
    "prefetch": ("", "ret i32 %a", "call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1); ret i32 «%a|0»"),
    "vp length": (
        "",
        "%x = load i32, ptr %p; %y = load <2 x i32>, ptr %p, align 4; %r = mul i32 %x, %x; ret i32 %r",
        f"{VECTOR}; %w = call <2 x i32> @llvm.vp.mul.v2i32(<2 x i32> %v, <2 x i32> %v, <2 x i1> splat (i1 true), i32 «1|0»); {FIRST}",
    ),
    "vp division": (
        "",
        f"{VECTOR}; %x = extractelement <2 x i32> %v, i32 0; %r = udiv i32 7, %x; ret i32 %r",
        f"{VECTOR}; %w = call <2 x i32> @llvm.vp.udiv.v2i32(<2 x i32> splat (i32 7), <2 x i32> %v, <2 x i1> <i1 true, i1 «false|true»>, i32 2); {FIRST}",
    ),
    "vp comparison": (
        "",
        f"{VECTOR}; %w = call <2 x i32> @llvm.smin.v2i32(<2 x i32> %v, <2 x i32> splat (i32 7)); {FIRST}",
        f'{VECTOR}; %c = call <2 x i1> @llvm.vp.icmp.v2i32(<2 x i32> %v, <2 x i32> splat (i32 7), metadata !"«slt|ult»", <2 x i1> splat (i1 true), i32 2); '
        f"%w = call <2 x i32> @llvm.vp.select.v2i32(<2 x i1> %c, <2 x i32> %v, <2 x i32> splat (i32 7), i32 2); {FIRST}",
    ),
}  # fmt: skip

VARIANT = """
declare i32 @foo(i32, i32, i32)
declare <2 x i32> @foo2(<2 x i32>, i32, i32, <2 x i1>)
attributes #0 = { "vector-function-abi-variant"="_ZGV_LLVM_M2vul3_foo(foo2)" }

define <2 x i32> @src(i32 %x, i32 %y, i32 %u, i32 %i, i1 noundef %c) {
entry:
  %a = call i32 @foo(i32 %x, i32 %u, i32 %i) #0
  br i1 %c, label %second, label %end
second:
  %j = add i32 %i, 3
  %b = call i32 @foo(i32 %y, i32 %u, i32 %j) #0
  br label %end
end:
  %either = phi i32 [ %b, %second ], [ poison, %entry ]
  %low = insertelement <2 x i32> poison, i32 %a, i32 0
  %both = insertelement <2 x i32> %low, i32 %either, i32 1
  ret <2 x i32> %both
}

define <2 x i32> @tgt(i32 %x, i32 %y, i32 %u, i32 %i, i1 noundef %c) {
  %low = insertelement <2 x i32> poison, i32 %x, i32 0
  %both = insertelement <2 x i32> %low, i32 %y, i32 1
  %mask = insertelement <2 x i1> splat (i1 true), i1 %c, i32 1
  %r = call <2 x i32> @foo2(<2 x i32> %both, i32 %u, i32 %i, <2 x i1> %mask)
  ret <2 x i32> %r
}
"""

IN_C = """
#include <immintrin.h>
static __attribute__((noinline)) int clip(int x) { return x < 0 ? 0 : x > 255 ? 255 : x; }
static __attribute__((noinline)) __m128i clip4(__m128i x) {
  return _mm_min_epi32(_mm_max_epi32(x, _mm_setzero_si128()), _mm_set1_epi32(LIMIT));
}
void src(int *o, const int *a, long n) { for (long i = 0; i < n; i++) o[i] = clip(a[i]); }
void tgt(int *o, const int *a, long n) {
  long i = 0;
  for (; i + 4 <= n; i += 4) _mm_storeu_si128((void *)(o + i), clip4(_mm_loadu_si128((void *)(a + i))));
  for (; i < n; i++) o[i] = clip(a[i]);
}
"""


def only_row(text):
    [row] = Snapshot(text).compare()
    return row


def module(name, side):
    others, *bodies = CASES[name]
    header = "define i32 @{}(ptr %p, ptr %q, i32 %a) {{; {}; }}"
    text = "; ".join([others, *map(header.format, ("src", "tgt"), bodies)])
    text = re.sub(r"«(.*?)\|(.*?)»", lambda found: found[side], text)
    return text.replace("; ", "\n").replace(" { ", " {\n").replace(" }", "\n}") + "\n"


@pytest.mark.parametrize("name", CASES)
def test_only_the_right_twin_is_proved(name):
    right, wrong = module(name, 1), module(name, 2)
    assert llvm_accepts(right) and llvm_accepts(wrong)
    assert only_row(right).verdict == "equivalent", only_row(right).reason
    assert only_row(wrong).verdict != "equivalent"


def test_a_copy_of_bytes_is_listed_as_an_assumption():
    assert "hold no pointer" in only_row(module("memcpy", 1)).assumptions[0]
    assert not only_row(module("memset", 1)).assumptions


def test_recursion_ends():
    text = module("callee of tgt", 1).replace(
        "%r = add i32 %x, %a", "%r = call i32 @tgt(ptr %p, ptr %p, i32 %x)", 1
    )
    assert only_row(text).verdict == "unknown"


@pytest.mark.parametrize(("limit", "verdict"), [(255, "equivalent"), (254, "mismatch")])
def test_helpers_in_a_loop_and_its_tail(limit, verdict):
    flags = (
        "-O2 --target=x86_64 -ffreestanding -msse4.1 -fno-vectorize -fno-unroll-loops -S -emit-llvm"
    )
    text = run("clang", *flags.split(), f"-DLIMIT={limit}", "-o-", "-xc", "-", stdin=IN_C).stdout
    row = only_row(f"; lanelens: assume values-only\n{text}")
    assert row.verdict == verdict, row.reason


def test_a_vector_variant_is_its_scalar_function_in_each_lane():
    row = only_row(VARIANT)
    assert row.verdict == "equivalent"
    assert row.assumptions[0].startswith("that @foo2 computes @foo in each lane")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("vul3", "vul2"), ("vul3", "vuu"), ("i32 %u, i32 %i, <2", "i32 %i, i32 %u, <2"), ("i1 %c, i32 1", "i1 %c, i32 0")],
)  # fmt: skip
def test_a_variant_that_is_called_wrongly(right, wrong):
    row = only_row(VARIANT.replace(right, wrong))
    assert row.verdict == "mismatch"
    assert "@foo2" in row.assumptions[0]


@pytest.mark.parametrize(
    ("right", "other"),
    [("M2v", "M4v"), ("M2v", "N2v"), ("M2v", "Mxv"), ("vul3", "vuR3"), ("_foo(", "_bar(")],
)
def test_a_name_that_does_not_fit_the_call_grants_nothing(right, other):
    row = only_row(VARIANT.replace(right, other))
    assert (row.verdict, list(row.assumptions)) == ("unknown", [])


# A trailing counter, and lanes that are wider than the elements.
IN_PAIRS = """
; lanelens: assume values-only
define void @src(ptr noalias %out, ptr %p, i64 %n) {
entry:
  %any = icmp ne i64 %n, 0
  br i1 %any, label %loop, label %end
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %x = load i32, ptr %at, align 4
  %y = add i32 %x, 1
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %to, align 4
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

define void @tgt(ptr noalias %out, ptr %p, i64 %n) {
entry:
  %any = icmp uge i64 %n, 2
  br i1 %any, label %loop, label %tail
loop:
  %ahead = phi i64 [ 2, %entry ], [ %next, %loop ]
  %i = phi i64 [ 0, %entry ], [ %ahead, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %x = load i64, ptr %at, align 4
  %halves = bitcast i64 %x to <2 x i32>
  %sums = add <2 x i32> %halves, splat (i32 1)
  %y = bitcast <2 x i32> %sums to i64
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i64 %y, ptr %to, align 4
  %next = add nuw nsw i64 %ahead, 2
  %more = icmp ule i64 %next, %n
  br i1 %more, label %loop, label %tail
tail:
  %done = phi i64 [ 0, %entry ], [ %ahead, %loop ]
  %is.odd = icmp ult i64 %done, %n
  br i1 %is.odd, label %last, label %end
last:
  %j = phi i64 [ %done, %tail ], [ %k, %last ]
  %final = getelementptr inbounds i32, ptr %p, i64 %j
  %a = load i32, ptr %final, align 4
  %b = add i32 %a, 1
  %last.to = getelementptr inbounds i32, ptr %out, i64 %j
  store i32 %b, ptr %last.to, align 4
  %k = add nuw nsw i64 %j, 1
  %again = icmp ult i64 %k, %n
  br i1 %again, label %last, label %end
end:
  ret void
}
"""


def test_a_loop_over_pairs():
    assert only_row(IN_PAIRS).verdict == "equivalent", only_row(IN_PAIRS).reason


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("[ 0, %entry ], [ %ahead, %loop ]\n  %at", "[ 1, %entry ], [ %ahead, %loop ]\n  %at"),
        ("%ahead = phi i64 [ 2,", "%ahead = phi i64 [ 3,"),
        ("i64 %ahead, 2", "i64 %ahead, 3"),
        ("bitcast <2 x i32> %sums to i64", "add i64 %x, u0x100000001"),
        ("; lanelens: assume values-only", ""),  # One poison element then spoils its neighbour.
    ],
)
def test_a_wrong_loop_over_pairs(right, wrong):
    assert right in IN_PAIRS
    assert only_row(IN_PAIRS.replace(right, wrong)).verdict != "equivalent"
