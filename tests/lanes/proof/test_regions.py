"""A right and a wrong twin for each way that two functions may branch differently."""

from types import SimpleNamespace

import pytest

from lanelens.lanes.graph import Kind, lane_graph
from lanelens.lanes.options import Allowance, Options
from lanelens.lanes.proof.symbolic.context import Context, Strategy
from lanelens.lanes.proof.symbolic.floats import Floats
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.run import Run
from lanelens.lanes.proof.symbolic.side import Side
from lanelens.lanes.proof.symbolic.values import PURE
from lanelens.lanes.proof.symbolic.versions import Version
from support.pairs import pairs
from support.text import snapshot
from support.witnesses import pair, twins

DIAMOND = (
    "br i1 %c, label %a, label %b ; a: ; {} ; br label %end ; b: ; {} ; br label %end ; end: ; {}"
)
COPY_TWO = (
    "%x = load i8, ptr %p ; store i8 %x, ptr %q ; %p1 = getelementptr i8, ptr %p, i64 1 ; "
    "%q1 = getelementptr i8, ptr %q, i64 1 ; %y = load i8, ptr %p1 ; store i8 %y, ptr %q1"
)
LANDING = "bad: ; %l = landingpad i8 cleanup ; %v = load i32, ptr %s ; ret i32 %v"
PAIRS = {
    "an empty block": (
        "i32 (i32 %x)",
        "%r = add i32 %x, 1 ; ret i32 %r",
        "br label %next ; next: ; %r = add i32 %x, «1|2» ; ret i32 %r",
    ),
    "swapped arms": (
        "void (i1 %c, ptr %p)",
        DIAMOND.format("call void @f()", "store i32 1, ptr %p ; call void @g()", "ret void"),
        "%n = xor i1 %c, «true|false» ; "
        + DIAMOND.replace("%c", "%n").format(
            "store i32 1, ptr %p ; call void @g()", "call void @f()", "ret void"
        ),
    ),
    "a branch made a select": (
        "i32 (i1 %c, i32 %x, i32 %y)",
        DIAMOND.format(
            "%q = udiv i32 %x, %y",
            "%z = add i32 %x, 0",
            "%r = phi i32 [%q, %a], [%z, %b] ; ret i32 %r",
        ),
        "%d = select i1 %c, i32 %y, i32 «1|%y» ; %r = udiv i32 %x, %d ; ret i32 %r",
    ),
    "a switch made selects": (
        "i32 (i8 %k)",
        "switch i8 %k, label %o [i8 1, label %a i8 4, label %a] ; a: ; ret i32 7 ; o: ; ret i32 9",
        "%a = icmp eq i8 %k, 1 ; %b = icmp eq i8 %k, «4|5» ; %c = or i1 %a, %b ; %r = select i1 %c, i32 7, i32 9 ; ret i32 %r",
    ),
    "a store sunk out of both arms": (
        "void (i1 %c, ptr %p)",
        DIAMOND.format("store i32 1, ptr %p", "store i32 2, ptr %p", "ret void"),
        "%v = select i1 %c, i32 «1, i32 2|2, i32 1» ; store i32 %v, ptr %p ; ret void",
    ),
    "a store moved across a join": (
        "i32 (i1 %c, ptr noalias %p, ptr «noalias |»%q)",
        "store i32 1, ptr %p ; "
        + DIAMOND.format(
            "%v = load i32, ptr %q",
            "%w = add i32 0, 0",
            "%r = phi i32 [%v, %a], [%w, %b] ; ret i32 %r",
        ),
        DIAMOND.format(
            "%v = load i32, ptr «%q|%p»",
            "%w = add i32 0, 0",
            "%r = phi i32 [%v, %a], [%w, %b] ; store i32 1, ptr %p ; ret i32 %r",
        ),
    ),
    "a guarded store made masked": (
        "void (i1 %c, ptr %p)",
        DIAMOND.format("store i32 1, ptr %p", "%w = add i32 0, 0", "ret void"),
        "%m = insertelement <2 x i1> «zeroinitializer|splat (i1 true)», i1 %c, i32 0 ; "
        "call void @llvm.masked.store(<2 x i32> splat (i32 1), ptr align 4 %p, <2 x i1> %m) ; ret void",
    ),
    "a load hoisted out of an arm": (
        "i32 (i1 %c, ptr align 4 dereferenceable(«4|2») %p)",
        DIAMOND.format(
            "%v = load i32, ptr %p",
            "%w = add i32 0, 0",
            "%r = phi i32 [%v, %a], [0, %b] ; ret i32 %r",
        ),
        "%v = load i32, ptr %p ; %r = select i1 %c, i32 %v, i32 0 ; ret i32 %r",
    ),
    "a copy behind a check of the distance": (
        "void (ptr noundef %p, ptr noundef %q)",
        COPY_TWO + " ; ret void",
        "%i = ptrtoint ptr %p to i64 ; %j = ptrtoint ptr %q to i64 ; %d = sub i64 %j, %i ; %c = icmp ult i64 %d, «2|1» ; "
        + DIAMOND.format(
            COPY_TWO,
            "%v = load <2 x i8>, ptr %p, align 1 ; store <2 x i8> %v, ptr %q, align 1",
            "ret void",
        ),
    ),
    "a division before a call that may not return": (
        "i32 (i32 %x, i32 noundef %y)",
        "call void @f() «nounwind willreturn|» ; %q = udiv i32 %x, %y ; ret i32 %q",
        "%q = udiv i32 %x, %y ; call void @f() «nounwind willreturn|» ; ret i32 %q",
    ),
    "a store that a landing pad reads": (
        "i32 () personality ptr @f",
        f"%s = alloca i32 ; store i32 1, ptr %s ; invoke void @g() to label %ok unwind label %bad ; ok: ; ret i32 0 ; {LANDING}",
        f"%s = alloca i32 ; store i32 «1|2», ptr %s ; invoke void @g() to label %ok unwind label %bad ; ok: ; %z = sub i32 0, 0 ; ret i32 %z ; {LANDING}",
    ),
    "the targets of a callbr": (
        "i32 ()",
        'callbr void asm "", "!i"() to label %a [label %b] ; a: ; ret i32 1 ; b: ; ret i32 2',
        'callbr void asm "", "!i"() to label %x [label %y] ; y: ; ret i32 «2|1» ; x: ; %r = add i32 0, «1|2» ; ret i32 %r',
    ),
    "the last lane of a scalable vector": (
        "i32 (<vscale x 2 x i32> %v)",
        "%n = call i32 @llvm.vscale.i32() ; %m = shl i32 %n, 1 ; %i = sub i32 %m, 1 ; %r = extractelement <vscale x 2 x i32> %v, i32 «%i|1» ; ret i32 %r",
        "%w = call <vscale x 2 x i32> @llvm.vector.reverse(<vscale x 2 x i32> %v) ; %r = extractelement <vscale x 2 x i32> %w, i32 0 ; ret i32 %r",
    ),
    "a short loop made one masked store": (
        "void (ptr %p, i2 noundef %n)",
        "%k = zext i2 %n to i64 ; br label %l ; l: ; %i = phi i64 [0, %0], [%j, %l] ; %a = getelementptr i8, ptr %p, i64 %i ; "
        "store i8 1, ptr %a ; %j = add i64 %i, 1 ; %c = icmp eq i64 %i, %k ; br i1 %c, label %e, label %l ; e: ; ret void",
        "%k = zext i2 %n to i64 ; %j = add i64 %k, «1|0» ; %m = call <4 x i1> @llvm.get.active.lane.mask(i64 0, i64 %j) ; "
        "call void @llvm.masked.store(<4 x i8> splat (i8 1), ptr align 1 %p, <4 x i1> %m) ; ret void",
    ),
}
TEXTS = {name: pair(*each, "declare void @f()\ndeclare void @g()") for name, each in PAIRS.items()}


def test_every_kind_of_node_is_run():
    [both] = pairs(twins(TEXTS["an empty block"])[0])
    src, tgt = (Side(lane_graph(each), None) for each in (both.src, both.tgt))
    context = Context(src, tgt, Options(), SimpleNamespace(spend=int), Strategy(), Allowance())
    region = Region(context, Floats(context, may_reorder=False), context.facts, Version())
    assert {*PURE, *Run(region, src, {}).steps, Kind.PHI} == set(Kind)


def verdict(text):
    [row] = snapshot(text).compare()
    return row.verdict


@pytest.mark.parametrize("name", PAIRS)
def test_the_right_twin_is_proved_and_the_wrong_one_is_not(name):
    right, wrong = twins(TEXTS[name])
    assert verdict(right) == "equivalent"
    assert verdict(wrong) != "equivalent"
