"""What counts as equivalent. Each case is one text: `«right|wrong»` marks where its twins differ."""

import re

import pytest

from lanelens import Snapshot
from support.programs import llvm_accepts

DECLARATIONS = """
declare void @effect()
declare ptr @find()
define i32 @twice(i32 %x) {
  %r = add i32 %x, %x
  ret i32 %r
}
declare void @take(i32)
declare void @peek() memory(read) nounwind willreturn
declare void @touch(ptr) memory(argmem: readwrite) nounwind willreturn
declare i32 @pure(i32) memory(none) nounwind willreturn
declare noalias ptr @malloc(i64)
declare noalias ptr @allocate(i64)
declare float @sinf(float) memory(none) nounwind willreturn
@g = global [4 x i32] zeroinitializer, align 16
@table = constant [2 x i32] [i32 3, i32 5], align 4
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!6 = !{!1, !1, i64 0}
!7 = distinct !{!7}
!8 = distinct !{!8, !7}
!9 = !{!8}
!10 = !{i32 0, i32 10}
!11 = !{}
"""

# Name: signature => scalar body => vector body. Instructions are separated by `;`, and V stands
# for <2 x i32>. `%p1` is `%p` plus four bytes, and so on. A second signature is the vector side's.
CASES = {
    # Memory order.
    "load above store": "i32 (ptr «noalias|» %p, ptr %q) => store i32 1, ptr %p; %r = load i32, ptr %q; ret i32 %r => %r = load i32, ptr %q; store i32 1, ptr %p; ret i32 %r",
    "load below store": "i32 (ptr %p, ptr «noalias|» %q) => %r = load i32, ptr %q; store i32 1, ptr %p; ret i32 %r => store i32 1, ptr %p; %r = load i32, ptr %q; ret i32 %r",
    "stores swapped": "void (ptr «noalias|» %p, ptr %q) => store i32 1, ptr %p; store i32 2, ptr %q => store i32 2, ptr %q; store i32 1, ptr %p",
    "forwarded past a store": "i32 (ptr «noalias|» %p, ptr %q) => store i32 1, ptr %p; store i32 2, ptr %q; %r = load i32, ptr %p; ret i32 %r => store i32 1, ptr %p; store i32 2, ptr %q; ret i32 1",
    "observed store dropped": "i32 (ptr «noalias|» %p, ptr %q) => store i32 1, ptr %p; %r = load i32, ptr %q; store i32 2, ptr %p; ret i32 %r => %r = load i32, ptr %q; store i32 2, ptr %p; ret i32 %r",
    "global or argument": "i32 (ptr «noalias|» %p) => store i32 1, ptr @g; %r = load i32, ptr %p; ret i32 %r => %r = load i32, ptr %p; store i32 1, ptr @g; ret i32 %r",
    "variable index": "i32 (ptr noalias %p, i64 %i) => %a = getelementptr i32, ptr %p, i64 «1|%i»; store i32 1, ptr %a; %r = load i32, ptr %p; ret i32 %r => %a = getelementptr i32, ptr %p, i64 «1|%i»; %r = load i32, ptr %p; store i32 1, ptr %a; ret i32 %r",
    "tbaa": "i32 (ptr %p, ptr %q) => store i32 1, ptr %p, !tbaa «!5|!6»; %r = load i32, ptr %q, !tbaa !4; ret i32 %r => %r = load i32, ptr %q; store i32 1, ptr %p; ret i32 %r",
    "scopes": "i32 (ptr %p, ptr %q) => store i32 1, ptr %p, !alias.scope !9; %r = load i32, ptr %q«, !noalias !9|»; ret i32 %r => %r = load i32, ptr %q; store i32 1, ptr %p; ret i32 %r",
    "tbaa added": "i32 (ptr %p, ptr %q) => store i32 1, ptr %p; %r = load i32, ptr %q; ret i32 %r => store i32 1, ptr %p, !tbaa «!6|!5»; %r = load i32, ptr %q, !tbaa !4; ret i32 %r",
    "tbaa of each access to one place": "i32 (ptr %p, ptr %q) => %a = load i32, ptr %p, !tbaa «!6|!5»; store i32 1, ptr %p, !tbaa «!5|!6»; %r = load i32, ptr %q, !tbaa !4; ret i32 %r => %r = load i32, ptr %q; store i32 1, ptr %p; ret i32 %r",
    "tbaa of a later store": "i32 (ptr %p, ptr %q) => store i32 1, ptr %p, !tbaa «!5|!6»; %r = load i32, ptr %q, !tbaa !4; store i32 2, ptr %p, !tbaa !6; ret i32 %r => %r = load i32, ptr %q; store i32 1, ptr %p; store i32 2, ptr %p; ret i32 %r",
    **{
        f"fields {name}": f"i32 (ptr %p, i64 %i, i64 %j) => {fields}; store i32 1, ptr %a; %r = load i32, ptr %b, align 1; ret i32 %r => {fields}; %r = load i32, ptr %b, align 1; store i32 1, ptr %a; ret i32 %r"
        for name, size, offset in [
            ("that differ", "16", "«4|16»"),
            ("that overlap the next element", "16", "«12|13»"),
            ("that overlap their neighbour", "16", "«4|3»"),
            ("of elements of two sizes", "«8|4»", "4"),
        ]
        for fields in [
            f"%a = getelementptr [16 x i8], ptr %p, i64 %i; %e = getelementptr [{size} x i8], ptr %p, i64 %j; %b = getelementptr i8, ptr %e, i64 {offset}"
        ]
    },
    "escaped alloca": "i32 (ptr %p) => %a = alloca i32; store i32 1, ptr %a; call void @«effect()|touch(ptr %a)»; %r = load i32, ptr %a; ret i32 %r => %a = alloca i32; store i32 1, ptr %a; call void @«effect()|touch(ptr %a)»; ret i32 1",
    "pointer kept in memory": "i32 (ptr noalias %p, ptr noalias %s) => store ptr «@g|%p», ptr %s; %q = load ptr, ptr %s; store i32 1, ptr %q; %r = load i32, ptr %p; ret i32 %r => %r = load i32, ptr %p; store ptr «@g|%p», ptr %s; %q = load ptr, ptr %s; store i32 1, ptr %q; ret i32 %r",
    "new object": "i32 (ptr %p) => %m = call ptr @allocate(i64 4); store i32 1, ptr «%m|%p»; %r = load i32, ptr %p; ret i32 %r => %m = call ptr @allocate(i64 4); %r = load i32, ptr %p; store i32 1, ptr «%m|%p»; ret i32 %r",
    "partial overwrite": "void (ptr %p, i32 noundef %x) => store i32 %x, ptr %p; store i8 0, ptr %p => %y = and i32 %x, «-256|16777215»; store i32 %y, ptr %p",
    # Calls.
    "load across a call": "i32 (ptr «noalias|» %p) => %r = load i32, ptr %p; call void @effect(); ret i32 %r => call void @effect(); %r = load i32, ptr %p; ret i32 %r",
    "load across a prefetch": "i32 (ptr %p) => %r = load i32, ptr %p; «call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)|call void @touch(ptr %p)»; ret i32 %r => «call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)|call void @touch(ptr %p)»; %r = load i32, ptr %p; ret i32 %r",
    "store across a call": "void (ptr %p, ptr noalias %q) => store i32 1, ptr %p; call void @touch(ptr «%q|%p») => call void @touch(ptr «%q|%p»); store i32 1, ptr %p",
    "alloca passed to a call": "void (V %v) => %a = alloca V; store V %v, ptr %a; call void @touch(ptr %a) => %a = alloca V; %w = shufflevector V %v, V poison, V <i32 «0|1», i32 1>; store V %w, ptr %a; call void @touch(ptr %a)",
    "memory behind a result": "i32 () => %m = call ptr @find(); %r = load i32, ptr %m; ret i32 %r => %m = call ptr @find(); «|call void @effect();» %r = load i32, ptr %m; ret i32 %r",
    "memset": "i32 (ptr %p) => call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 4, i1 false); %r = load i32, ptr %p; ret i32 %r => «|%r = load i32, ptr %p;» call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 4, i1 false); «%r = load i32, ptr %p;|» ret i32 %r",
    "call dropped": "void () => call void @«peek|effect»() => %x = add i32 0, 0",
    "calls swapped": "void (i32 %x) => call void @take(i32 %x); call void @effect() => «call void @take(i32 %x); call void @effect()|call void @effect(); call void @take(i32 %x)»",
    "argument": "void (V %v) => %x = extractelement V %v, i32 1; call void @take(i32 %x) => %x = extractelement V %v, i32 «1|0»; call void @take(i32 %x)",
    "pure call": "i32 (i32 %x, i32 %y) => %a = call i32 @pure(i32 %x); %b = call i32 @pure(i32 %y); %r = sub i32 %a, %b; ret i32 %r => %b = call i32 @pure(i32 %y); %a = call i32 @pure(i32 %x); %r = sub i32 «%a, %b|%b, %a»; ret i32 %r",
    "library function": "float (float %x) => %r = call float @sinf(float %x); ret float %r => %r = call float @llvm.«sin|cos».f32(float %x); ret float %r",
    # Poison and undefined behaviour.
    **{
        f"{flag} on {op}": f"i8 (i8 %x, i8 %y) => %r = {op} «{flag}|» i8 %x, %y; ret i8 %r => %r = {op} {flag} i8 %x, %y; ret i8 %r"
        for op, flag in [
            ("add", "nuw"),
            ("sub", "nsw"),
            ("mul", "nsw"),
            ("shl", "nuw"),
            ("shl", "nsw"),
            ("lshr", "exact"),
            ("sdiv", "exact"),
            ("or", "disjoint"),
        ]
    },
    **{
        f"{flag} on fadd": f"float (float %x, float %y) => %r = fadd «fast|» float %x, %y; ret float %r => %r = fadd {flag} float %y, %x; ret float %r"
        for flag in ["nnan", "ninf", "nsz"]
    },
    "nneg": "i32 (i8 %x) => %r = zext «nneg|» i8 %x to i32; ret i32 %r => %r = sext i8 %x to i32; ret i32 %r",
    "trunc nuw": "i8 (i32 %x) => %y = and i32 %x, «255|511»; %r = trunc i32 %y to i8; ret i8 %r => %y = and i32 %x, «255|511»; %r = trunc nuw i32 %y to i8; ret i8 %r",
    "samesign": "i1 (i8 %x, i8 %y) => %r = icmp «samesign|» ult i8 %x, %y; ret i1 %r => %r = icmp samesign slt i8 %x, %y; ret i1 %r",
    "swapped sub keeps nsw": "i1 (i8 %x, i8 %y) => %d = sub nsw i8 %x, %y; %r = icmp eq i8 %d, 0; ret i1 %r => %d = sub «|nsw» i8 %y, %x; %r = icmp eq i8 %d, 0; ret i1 %r",
    "abs flag": "i8 (i8 %x) => %r = call i8 @llvm.abs(i8 %x, i1 false); ret i8 %r => %r = call i8 @llvm.abs(i8 %x, i1 «false|true»); ret i8 %r",
    "narrowed index": "i32 (ptr %p, i8 %x, i8 %y) => %a = zext i8 %x to i64; %b = zext i8 %y to i64; %d = sub i64 %a, %b; %e = getelementptr i32, ptr %p, i64 %d; %r = load i32, ptr %e; ret i32 %r => %a = zext i8 %x to i16; %b = zext i8 %y to i16; %n = sub i16 %a, %b; %d = «sext|zext» i16 %n to i64; %e = getelementptr i32, ptr %p, i64 %d; %r = load i32, ptr %e; ret i32 %r",
    "complemented index": "i32 (ptr %p, i8 %x) => %n = xor i8 %x, -1; %d = «sext|zext» i8 %n to i64; %e = getelementptr i32, ptr %p, i64 %d; %r = load i32, ptr %e; ret i32 %r => %w = «sext|zext» i8 %x to i64; %d = sub i64 -1, %w; %e = getelementptr i32, ptr %p, i64 %d; %r = load i32, ptr %e; ret i32 %r",
    "one rare input": "i32 (i32 %x) => %m = mul i32 %x, 77; %c = icmp eq i32 %m, 123456789; %r = select i1 %c, i32 «%x|0», i32 %x; ret i32 %r => ret i32 %x",
    "poison times zero": "i32 (i32 «noundef|» %x) => ret i32 0 => %r = mul i32 %x, 0; ret i32 %r",
    "inbounds added": "ptr (ptr %p) => %r = getelementptr «inbounds|» i8, ptr %p, i64 64; ret ptr %r => %r = getelementptr inbounds i8, ptr %p, i64 64; ret ptr %r",
    "unused division": "void (i32 %x, i32 %y) => %r = udiv i32 %x, %y => %r = «urem|sdiv» i32 %x, %y",
    "freeze dropped": "i32 (i32 «noundef|» %x) => %r = freeze i32 %x; ret i32 %r => ret i32 %x",
    "undef stored": "void (ptr %p) => store i32 «undef|0», ptr %p => store i32 undef, ptr %p",
    "assume added": "void (i1 noundef %c) => call void @llvm.assume(i1 «%c|true») => call void @llvm.assume(i1 %c)",
    "shift as multiply": "i8 (i8 %x) => %r = shl nsw i8 %x, «6|7»; ret i8 %r => %r = mul nsw i8 %x, «64|-128»; ret i8 %r",
    # Attributes and metadata.
    "noundef argument": "void (i32 «noundef|» %x) => %y = add i32 %x, 1 => void (i32 noundef %x) => %y = add i32 %x, 1",
    "noundef result": "i32 (i32 «noundef|» %x) => ret i32 %x => noundef i32 (i32 %x) => ret i32 %x",
    "range result": "i32 (i32 %x) => %r = and i32 %x, «7|15»; ret i32 %r => range(i32 0, 8) i32 (i32 %x) => %r = and i32 %x, «7|15»; ret i32 %r",
    "nofpclass argument": "float (float «nofpclass(nan)|» %x) => ret float %x => float (float nofpclass(nan) %x) => ret float %x",
    "nonnull argument": "ptr (ptr «nonnull|» %p) => ret ptr %p => ptr (ptr nonnull %p) => ret ptr %p",
    "dereferenceable argument": "void (ptr %p) => store i32 0, ptr %p => void (ptr dereferenceable(«4|8») %p) => store i32 0, ptr %p",
    "align argument": "void (ptr align 4 %p) => store i32 0, ptr %p, align 4 => void (ptr align «4|8» %p) => store i32 0, ptr %p, align 4",
    "noalias argument": "void (ptr «noalias|» %p, ptr %q) => store i32 0, ptr %p; store i32 1, ptr %q => void (ptr noalias %p, ptr %q) => store i32 0, ptr %p; store i32 1, ptr %q",
    "range metadata": "i32 (ptr %p) => %r = load i32, ptr %p«, !range !10|»; ret i32 %r => %r = load i32, ptr %p, !range !10; ret i32 %r",
    "noundef metadata": "i32 (ptr %p) => %r = load i32, ptr %p«, !noundef !11|»; ret i32 %r => %r = load i32, ptr %p, !noundef !11; ret i32 %r",
    # Addresses and layout.
    "alignment from a neighbour": "void (ptr %p) => store i32 0, ptr %p, align «8|4»; store i32 0, ptr %p1, align «4|8» => store V zeroinitializer, ptr %p, align 8",
    "alignment of an alloca": "void () => %a = alloca i64, align 8; store i64 0, ptr %a, align 8 => %a = alloca i64, align «16|4»; store i64 0, ptr %a, align 8",
    "alignment left out": "void (ptr «align 8|» %p) => store i32 0, ptr %p; store i32 0, ptr %p1 => store V zeroinitializer, ptr %p",
    "gap between loads": "i32 (ptr %p) => %a = load i32, ptr %p; %b = load i32, ptr «%p2|%p1»; ret i32 %a => %v = load <3 x i32>, ptr %p, align 4; %a = extractelement <3 x i32> %v, i32 0; ret i32 %a",
    "past a global": "i32 () => %r = load i32, ptr @g; ret i32 %r => %v = load <«4|8» x i32>, ptr @g, align 16; %r = extractelement <«4|8» x i32> %v, i32 0; ret i32 %r",
    "constant table": "i32 () => %r = load i32, ptr @table; ret i32 %r => %v = load V, ptr @table, align 4; %r = extractelement V %v, i32 «0|1»; ret i32 %r",
    "index may wrap": "i32 (ptr %p, i8 %i) => %j = add «nsw|» i8 %i, 1; %a = getelementptr i32, ptr %p, i8 %j; %r = load i32, ptr %a; ret i32 %r => %a = getelementptr i32, ptr %p1, i8 %i; %r = load i32, ptr %a; ret i32 %r",
    "byte order of a bitcast": 'target datalayout = "«e|E»"\ni32 (i64 %x) => %r = trunc i64 %x to i32; ret i32 %r => %v = bitcast i64 %x to V; %r = extractelement V %v, i32 0; ret i32 %r',
    "byte order of memory": 'target datalayout = "«E|e»"\ni32 (ptr %p) => %x = load i64, ptr %p, align 4; %r = trunc i64 %x to i32; ret i32 %r => %r = load i32, ptr %p1; ret i32 %r',
    "byte order from the triple": 'target triple = "«powerpc64le|powerpc64»-linux"\ni32 (i64 %x) => %r = trunc i64 %x to i32; ret i32 %r => %v = bitcast i64 %x to V; %r = extractelement V %v, i32 0; ret i32 %r',
    "packed lanes": "void (ptr %p) => store i«32|24» 1, ptr %p; store i«32|24» 2, ptr %p1 => store <2 x i«32|24»> <i«32|24» 1, i«32|24» 2>, ptr %p, align 4",
    "masked store": "void (ptr %p, V %v) => %x = extractelement V %v, i32 1; store i32 %x, ptr %p1 => call void @llvm.masked.store(V %v, ptr align 4 %p, <2 x i1> <i1 «false|true», i1 true>)",
    "gather": "V (ptr %p) => %a = load i32, ptr %p2; %b = load i32, ptr %p; %v = insertelement V poison, i32 %a, i32 0; %r = insertelement V %v, i32 %b, i32 1; ret V %r => %ps = getelementptr i32, ptr %p, V <i32 «2|1», i32 0>; %r = call V @llvm.masked.gather(<2 x ptr> align 4 %ps, <2 x i1> splat (i1 true), V poison); ret V %r",
    "aggregate": "{i32, i32} (V %v) => %a = extractelement V %v, i32 0; %r = insertvalue {i32, i32} zeroinitializer, i32 %a, 1; ret {i32, i32} %r => %a = extractelement V %v, i32 0; %r = insertvalue {i32, i32} zeroinitializer, i32 %a, «1|0»; ret {i32, i32} %r",
    "variable lane": "i32 (V %v, i1 %c) => %a = extractelement V %v, i32 0; %b = extractelement V %v, i32 1; %r = select i1 %c, i32 «%b, i32 %a|%a, i32 %b»; ret i32 %r => %i = zext i1 %c to i32; %r = extractelement V %v, i32 %i; ret i32 %r",
    # Floating point.
    "adding zero": "float (float %x) => ret float %x => %r = fadd float %x, «-0.0|0.0»; ret float %r",
    "reduction without reassoc": "float (<4 x float> %v) => %r = call «reassoc|» float @llvm.vector.reduce.fadd(float -0.0, <4 x float> %v); ret float %r => %r = call reassoc float @llvm.vector.reduce.fadd(float -0.0, <4 x float> %v); ret float %r",
    "fast sum loses a term": "float (float %x, float %y) => %a = fadd fast float %x, %y; %r = fadd fast float %a, %x; ret float %r => %a = fmul fast float %x, «2.0|3.0»; %r = fadd fast float %a, %y; ret float %r",
    "inexact fast product": "float (float %x, float %y) => %a = fmul fast float %x, 0x3FD3333340000000; %r = fdiv fast float %a, %y; ret float %r => %a = fmul fast float 0x3FD3333340000000, %x; %r = fdiv fast float «%a, %y|%y, %a»; ret float %r",
    "fused": "float (float %x, float %y) => %r = call float @llvm.fma(float %x, float %y, float %x); ret float %r => «%r = call float @llvm.fma(float %y, float %x, float %x)|%m = fmul float %x, %y; %r = fadd float %m, %x»; ret float %r",
    # Control flow.
    "load hoisted out of a branch": "i32 (ptr «dereferenceable(4) align 4|» %p, i1 %c) => br i1 %c, label %t, label %f; t:; %r = load i32, ptr %p; ret i32 %r; f:; ret i32 0 => %r = load i32, ptr %p; br i1 %c, label %t, label %f; t:; ret i32 %r; f:; ret i32 0",
    "load sunk past a store": "i32 (ptr %p, i1 %c) => %r = load i32, ptr %p; br i1 %c, label %t, label %f; t:; «|store i32 0, ptr %p;» br label %f; f:; ret i32 %r => br i1 %c, label %t, label %f; t:; «|store i32 0, ptr %p;» br label %f; f:; %r = load i32, ptr %p; ret i32 %r",
    "flag on a back edge": "i8 (i8 %x, i8 %n) => br label %l; l:; %s = phi i8 [0, %0], [%t, %l]; %i = phi i8 [0, %0], [%j, %l]; %t = add i8 %s, %x; %j = add i8 %i, 1; %c = icmp ult i8 %j, %n; br i1 %c, label %l, label %e; e:; ret i8 %s => br label %l; l:; %s = phi i8 [0, %0], [%t, %l]; %i = phi i8 [0, %0], [%j, %l]; %t = add «|nsw» i8 %x, %s; %j = add i8 %i, 1; %c = icmp ult i8 %j, %n; br i1 %c, label %l, label %e; e:; ret i8 %s",
}

# Runs may not show these: the scalar side can pick values, say, or a call may never return.
UNSHOWN = {
    "load moved after malloc": "i32 (ptr %p) => %m = call ptr @malloc(i64 4); store i32 1, ptr %p; %r = load i32, ptr %p; ret i32 %r => %m = call ptr @malloc(i64 4); %r = load i32, ptr %p; store i32 1, ptr %p; ret i32 %r",
    "freeze repeated": "i32 (i32 %x) => %a = freeze i32 %x; %r = sub i32 %a, %a; ret i32 %r => %a = freeze i32 %x; %b = freeze i32 %x; %r = sub i32 %a, %b; ret i32 %r",
    "undef doubled": "i8 () => %r = shl i8 undef, 1; ret i8 %r => %r = add i8 undef, undef; ret i8 %r",
    "undef masked": "i8 () => %r = and i8 undef, 1; ret i8 %r => ret i8 2",
    "readonly argument": "void (ptr %p, ptr %q) => store i32 0, ptr %p => void (ptr readonly %p, ptr %q) => store i32 0, ptr %p",
    "load hoisted out of a loop": "i32 (ptr %p, i8 %n) => br label %l; l:; %i = phi i8 [0, %0], [%j, %l]; %r = load i32, ptr %p; store i32 0, ptr %p; %j = add i8 %i, 1; %c = icmp ult i8 %j, %n; br i1 %c, label %l, label %e; e:; ret i32 %r => %r = load i32, ptr %p; br label %l; l:; %i = phi i8 [0, %0], [%j, %l]; store i32 0, ptr %p; %j = add i8 %i, 1; %c = icmp ult i8 %j, %n; br i1 %c, label %l, label %e; e:; ret i32 %r",
    "trap above a call": "void (i32 %x) => call void @effect(); %r = udiv i32 1, %x => %r = udiv i32 1, %x; call void @effect()",
    "load above a call": "i32 (ptr noalias %p) => call void @effect(); %r = load i32, ptr %p; ret i32 %r => %r = load i32, ptr %p; call void @effect(); ret i32 %r",
    "store below a call": "void (ptr noalias %p) => store i32 0, ptr %p; call void @effect() => call void @effect(); store i32 0, ptr %p",
    "volatile merged": "void (ptr %p) => store volatile i32 0, ptr %p; store volatile i32 0, ptr %p1 => store volatile V zeroinitializer, ptr %p, align 4",
    "volatile dropped": "i32 (ptr %p) => %r = load volatile i32, ptr %p; ret i32 %r => %r = load i32, ptr %p; ret i32 %r",
    "ordering weakened": "void (ptr %p) => store atomic i32 0, ptr %p seq_cst, align 4 => store atomic i32 0, ptr %p monotonic, align 4",
    "pointer through an integer": "ptr (ptr %p) => ret ptr %p => %i = ptrtoint ptr %p to i64; %r = inttoptr i64 %i to ptr; ret ptr %r",
    "equal pointers swapped": "ptr (ptr %p, ptr %q) => %c = icmp eq ptr %p, %q; %r = select i1 %c, ptr %p, ptr %q; ret ptr %r => ret ptr %q",
    "contract added": "float (float %x) => %m = fmul float %x, %x; %r = fadd float %m, %x; ret float %r => %m = fmul contract float %x, %x; %r = fadd contract float %m, %x; ret float %r",
    "invariant load added": "i32 (ptr %p) => %r = load i32, ptr %p; store i32 0, ptr %p; ret i32 %r => %r = load i32, ptr %p, !invariant.load !11; store i32 0, ptr %p; ret i32 %r",
    "value stored back": "i32 (ptr %p) => %r = load i32, ptr %p; ret i32 %r => %r = load i32, ptr %p; store i32 %r, ptr %p; ret i32 %r",
    "undef seen twice": "i8 () => ret i8 0 => %u = zext i4 undef to i8; %r = sub i8 %u, %u; ret i8 %r",
    "wrong after many trips": "i32 (i32 %n) => br label %l; l:; %i = phi i32 [0, %0], [%j, %l]; %s = phi i32 [0, %0], [%t, %l]; %t = add i32 %s, 1; %j = add i32 %i, 1; %c = icmp ult i32 %j, %n; br i1 %c, label %l, label %e; e:; ret i32 %s => br label %l; l:; %i = phi i32 [0, %0], [%j, %l]; %s = phi i32 [0, %0], [%u, %l]; %t = add i32 %s, 1; %u = and i32 %t, 1073741823; %j = add i32 %i, 1; %c = icmp ult i32 %j, %n; br i1 %c, label %l, label %e; e:; ret i32 %s",
    "attribute of a call": "void (ptr %p) => call void @touch(ptr %p) => call void @touch(ptr nonnull %p)",
    "scalable": "<vscale x 2 x i8> (<vscale x 2 x i8> %v) => %r = add <vscale x 2 x i8> %v, %v; ret <vscale x 2 x i8> %r => %r = add nsw <vscale x 2 x i8> %v, %v; ret <vscale x 2 x i8> %r",
}


# Right, though beyond the prover.
UNREFUTED = {
    "inlined": "i32 (i32 %x) => %r = call i32 @twice(i32 %x); ret i32 %r => %r = shl i32 %x, 1; ret i32 %r",
    "store of undef dropped": "void (ptr %p) => store i32 undef, ptr %p => %x = add i32 0, 0",
    "object found after a call": "i32 (i1 %c) => %m = call ptr @find(); %r = load i32, ptr %m; ret i32 %r => %m = call ptr @find(); br label %b; b:; %r = load i32, ptr %m; ret i32 %r",
    "reciprocal": "float (float %x) => %r = fdiv arcp float %x, 3.0; ret float %r => %r = fmul arcp float %x, 0x3FD5555560000000; ret float %r",
    "contracted": "float (float %x, float %y) => %m = fmul contract float %x, %y; %r = fsub contract float %m, %x; ret float %r => %n = fneg float %x; %r = call float @llvm.fma(float %x, float %y, float %n); ret float %r",
    "distributed": "float (float %x, float %y) => %s = fadd fast float %x, %y; %r = fmul fast float %s, %y; ret float %r => %a = fmul fast float %x, %y; %b = fmul fast float %y, %y; %r = fadd fast float %a, %b; ret float %r",
}


def module(case, choice=1):
    case = re.sub(r"«(.*?)\|(.*?)»", lambda found: found[choice], case)
    target, _, rest = case.rpartition("\n")
    parts = re.sub(r"\bV\b", "<2 x i32>", rest).split(" => ")
    sides = [(parts[0], parts[1]), (parts[-2] if len(parts) == 4 else parts[0], parts[-1])]
    text = [target]
    for name, (signature, body) in zip(["src", "tgt"], sides, strict=True):
        steps = [f"%p{n} = getelementptr i32, ptr %p, i64 {n}" for n in (1, 2) if f"%p{n}" in body]
        steps += [*body.split(";"), *(["ret void"] if signature.startswith("void") else [])]
        text += [f"define {signature.replace(' (', f' @{name}(', 1)} {{", *steps, "}"]
    return "\n".join(text) + DECLARATIONS


def verdict(text):
    [row] = Snapshot(text).compare()
    return row.verdict, row.reason


@pytest.mark.parametrize("name", CASES)
def test_the_right_twin_is_proved(name):
    assert verdict(module(CASES[name]))[0] == "equivalent", verdict(module(CASES[name]))


@pytest.mark.parametrize("name", CASES)
def test_the_wrong_twin_is_refuted(name):
    assert verdict(module(CASES[name], 2))[0] == "mismatch", verdict(module(CASES[name], 2))


@pytest.mark.parametrize("name", UNSHOWN)
def test_what_is_wrong_but_hard_to_show_is_never_proved(name):
    assert llvm_accepts(module(UNSHOWN[name]))
    kind, reason = verdict(module(UNSHOWN[name]))
    assert kind != "equivalent"
    assert "not valid" not in reason


@pytest.mark.parametrize("name", UNREFUTED)
def test_what_is_right_but_hard_to_prove_is_never_refuted(name):
    assert verdict(module(UNREFUTED[name]))[0] != "mismatch", verdict(module(UNREFUTED[name]))


@pytest.mark.parametrize(("copies", "assumed"), [("src", True), ("tgt", False)])
def test_a_copied_lane_that_gains_arithmetic_assumes_that_nan_bits_do_not_matter(copies, assumed):
    bodies = {True: "ret float %a", False: "%m = fmul float %a, 1.0\n  ret float %m"}
    text = "".join(
        f"define float @{name}(float %a) {{\n  {bodies[name == copies]}\n}}\n"
        for name in ("src", "tgt")
    )
    [row] = Snapshot(text).compare()
    assert row.verdict == "equivalent"
    assert any("NaN" in each for each in row.assumptions) == assumed
