"""A witness rests only on what a callee may do. `«right|wrong»` marks where two twins differ."""

import pytest

from support.programs import llvm_accepts
from support.witnesses import is_refuted, pair, search, twins

LOAD_AFTER = "call void @f(ptr %p) ; %v = load i32, ptr %p ; ret i32 %v"
LOAD_BEFORE = "%v = load i32, ptr %p ; call void @f(ptr %p) ; ret i32 %v"
TWICE = "define «|weak» i32 @f(i32 %x) {\n%r = shl i32 %x, 1\nret i32 %r\n}"

CASES = {
    "a callee that only reads": (
        *("i32 (ptr %p)", LOAD_AFTER, LOAD_BEFORE),
        "declare void @f(ptr) «memory(read)|»",
    ),
    "a parameter that is only read": (
        *("i32 (ptr noalias %p)", LOAD_AFTER, LOAD_BEFORE),
        "declare void @f(ptr «readonly|»)",
    ),
    "a caller that only reads": (
        *("i32 (ptr noalias «readonly|» %p)", LOAD_AFTER, LOAD_BEFORE),
        "declare void @f(ptr)",
    ),
    "a body that writes elsewhere": (
        *("i32 (ptr %p)", LOAD_AFTER, LOAD_BEFORE),
        "define void @f(ptr %p) {\n%q = getelementptr i8, ptr %p, i64 «4|0»\n"
        "store i32 1, ptr %q\nret void\n}",
    ),
    "a body that is run": (
        "i32 (i32 noundef %x)",
        "%r = call i32 @f(i32 %x) ; ret i32 %r",
        "%r = mul i32 %x, «2|3» ; ret i32 %r",
        twins(TWICE)[0],
    ),
    "a function of the C library": (
        "i32 (ptr %p)",
        LOAD_AFTER.replace("void @f(ptr %p)", "i32 @«access|update»(ptr %p, i32 0)"),
        LOAD_BEFORE.replace("void @f(ptr %p)", "i32 @«access|update»(ptr %p, i32 0)"),
        "declare i32 @«access|update»(ptr, i32)",
    ),
    "a maths function": (
        "float (float %x)",
        "%r = call float @sinf(float %x) ; ret float %r",
        "%r = call float @llvm.«sin|cos».f32(float %x) ; ret float %r",
        "declare float @sinf(float)",
    ),
    "an indirect call": (
        "i32 (ptr %p, ptr %g)",
        LOAD_AFTER.replace("@f", "«%g|@f»"),
        LOAD_BEFORE.replace("@f", "«%g|@f»"),
        "declare void @f(ptr)",
    ),
    "a function with a vector variant": (
        "void (float %x)",
        "%r = call float @f(float %x) «#0|» ; ret void",
        "ret void",
        "declare float @f(float)\ndeclare <2 x float> @g(<2 x float>)\n"
        'attributes #0 = { "vector-function-abi-variant"="_ZGV_LLVM_N2v_f(g)" }',
    ),
    "an argument that is returned": (
        "i32 (i32 %x)",
        "%r = call i32 @f(i32 %x) ; ret i32 %r",
        "%r = call i32 @f(i32 %x) ; ret i32 %x",
        "declare i32 @f(i32 «returned|»)",
    ),
    "a promise that one site drops": (
        "i32 (ptr noalias %p)",
        LOAD_AFTER.replace("(ptr %p)", "(ptr «readonly|» %p)"),
        LOAD_BEFORE,
        "declare void @f(ptr)",
    ),
    "a call that only writes a dead slot": (
        "void ()",
        "%slot = alloca i32 ; call void @f(ptr %slot) ; ret void",
        "ret void",
        "declare void @f(ptr) «memory(argmem: write)|» nounwind willreturn",
    ),
    "calls on separate objects": (
        "void (ptr noalias %p, ptr noalias %q)",
        "call void @f(ptr %p) ; call void @f(ptr %q) ; ret void",
        "call void @f(ptr %q) ; call void @f(ptr «%p|%q») ; ret void",
        "declare void @f(ptr) memory(argmem: write) nounwind willreturn",
    ),
    "a new object that does not escape": (
        "void ()",
        "%p = call ptr @f() ; store i8 3, ptr %p ; ret void",
        "%p = call ptr @f() ; ret void",
        "declare «noalias|» ptr @f()",
    ),
    "the sign of a zero from fmax": (
        "float (float %x, float %y)",
        "%r = call float @«fmaxf|llvm.maxnum.f32»(float %x, float %y) ; ret float %r",
        "%r = call nsz float @llvm.maxnum.f32(float %x, float %y) ; ret float %r",
        "declare float @fmaxf(float, float)",
    ),
    "what lies before a global": (
        "i8 (ptr %p)",
        "%q = getelementptr «inbounds|» i8, ptr %p, i64 1 ; store i8 1, ptr @g ; "
        "%v = load i8, ptr %q ; ret i8 %v",
        "%q = getelementptr i8, ptr %p, i64 1 ; %v = load i8, ptr %q ; store i8 1, ptr @g ; "
        "ret i8 %v",
        "@g = external global i8",
    ),
    "an argument that is copied": (
        "void (ptr %p)",
        "call void @f(ptr byval(i16) %p) ; ret void",
        "call void @f(ptr byval(i16) dereferenceable(«2|3») %p) ; ret void",
        "declare void @f(ptr)",
    ),
    "an assumed length": (
        "i8 (ptr %p)",
        'call void @llvm.assume(i1 true) ["dereferenceable"(ptr %p, i64 4)] ; ret i8 0',
        "%v = load i«32|64», ptr %p, align 1 ; ret i8 0",
        "",
    ),
    "an atomic store": (
        "void (ptr %p)",
        "store atomic i32 1, ptr %p unordered, align 4 ; ret void",
        "store atomic i32 «1|2», ptr %p unordered, align 4 ; ret void",
        "",
    ),
    "metadata that is not known": (
        "i32 (ptr %p)",
        "%v = load i32, ptr %p«, !vendor.promise !{}|» ; ret i32 %v",
        "ret i32 0",
        "",
    ),
    "an attribute that is not known": (
        *('i32 (i32 %x) «"vendor-promise"|»', "ret i32 %x", "ret i32 0", ""),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_only_the_wrong_twin_is_refuted(name):
    right, wrong = twins(pair(*CASES[name]))
    assert llvm_accepts(right)
    assert llvm_accepts(wrong)
    assert not is_refuted(right)
    assert is_refuted(wrong)


def test_a_body_that_the_linker_may_replace_is_not_run():
    bodies = "%r = call i32 @f(i32 %x) ; ret i32 %r", "%r = mul i32 %x, 3 ; ret i32 %r"
    assert [is_refuted(pair("i32 (i32 %x)", *bodies, each)) for each in twins(TWICE)] == [
        True,
        False,
    ]


def test_a_search_names_the_call_that_it_could_not_run():
    body = "%r = call <4 x float> @llvm.x86.sse.rcp.ps(<4 x float> %x) ; ret <4 x float> %r"
    searched = search(pair("<4 x float> (<4 x float> %x)", "ret <4 x float> %x", body))
    assert searched.find(3000) is None
    assert (searched.runs, searched.obstacle) == (0, "the call of @llvm.x86.sse.rcp.ps is not run")
