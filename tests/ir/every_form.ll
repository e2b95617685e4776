; One of everything that LLVM 22's text can hold. llvm-as accepts this file.
source_filename = "every form"
target datalayout = "e-p1:32:32-A0"
target triple = "x86_64-unknown-linux-gnu"
module asm "nop"

%pair = type { i32, ptr }
%packed = type <{ i8, i32 }>
%hidden = type opaque
%"with space" = type { %pair, [2 x %packed] }
%0 = type {}
%alias = type <4 x float>

$group = comdat any
$own = comdat largest

@int = dso_local global i32 -1, section "data", comdat($group), align 4, !note !1
@own = linkonce_odr unnamed_addr constant [3 x i8] c"a\00;", comdat
@0 = private thread_local(initialexec) addrspace(1) global i64 u0xFF
@outside = external externally_initialized global %hidden
@small = global i8 s0xF, code_model "small", no_sanitize_address #1
@floats = global { half, bfloat, float, double, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, float 1.5e+00, double 0x7FF8000000000000, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@nested = global %"with space" { %pair { i32 1, ptr null }, [2 x %packed] [%packed <{ i8 1, i32 2 }>, %packed zeroinitializer] }
@vectors = global { <2 x i1>, %alias, <2 x ptr> } { <2 x i1> <i1 true, i1 false>, %alias splat (float 1.0), <2 x ptr> <ptr undef, ptr poison> }
@expression = global i64 sub (i64 ptrtoint (ptr getelementptr inbounds nuw inrange(-4, 4) (i8, ptr @int, i64 4) to i64), i64 ptrtoaddr (ptr @int to i64))
@special = global [4 x ptr] [ptr blockaddress(@control, %far), ptr dso_local_equivalent @callee, ptr no_cfi @callee, ptr ptrauth (ptr @int, i32 0, i64 1)]
@old = global i32 (i8*, ...)* null
@other_name = hidden alias i32, ptr @int
@inside = alias i8, getelementptr (i8, ptr @int, i64 1)
@chosen = ifunc void (), ptr @resolver

declare void @callee()
declare !note !1 noundef range(i32 0, 10) i32 @variadic(ptr noalias captures(address, read_provenance) align 8 dereferenceable(8), ptr byval(%pair), ...) #0
declare cc 10 void @numbered_convention(float nofpclass(nan inf), target("spirv.Image", void, 1, 0))
declare i32 @personality(...)
declare i32 @__CxxFrameHandler3(...)

define internal ptr @resolver() memory(none) section "text" comdat($group) align 16 gc "shadow-stack" prefix i32 1 prologue i8 2 {
  ret ptr @callee
}

define void @arithmetic(i32 %a, i32, float %x, <vscale x 4 x i32> %s, %alias %v) "key"="value" {
  %2 = add nuw nsw i32 %a, %0
  %7 = sub i32 %2, 1
  mul i32 %7, %7
  %q = udiv exact i32 %8, 2
  %r = or disjoint i32 %q, 1
  %shift = shl <vscale x 4 x i32> %s, splat (i32 1)
  %neg = fneg fast float %x
  %sum = fadd nnan ninf nsz arcp contract afn reassoc float %neg, 0x3FF0000000000000
  %less = icmp samesign ult i32 %a, %r
  %unordered = fcmp nnan true float %x, %sum
  %pick = select nsz i1 %less, float %x, float %sum
  %narrow = trunc nuw i32 %a to i8
  %wide = zext nneg i8 %narrow to i64
  %pointer = inttoptr i64 %wide to ptr, !dereferenceable !2
  %far = addrspacecast ptr %pointer to ptr addrspace(1)
  %fixed = freeze i32 %a
  %lane = extractelement %alias %v, i32 0
  %put = insertelement <4 x float> %v, float %lane, i64 1
  %mixed = shufflevector %alias %v, %alias %put, <2 x i32> <i32 poison, i32 undef>
  %both = insertvalue %"with space" poison, i32 %a, 0, 0
  %field = extractvalue %"with space" %both, 1, 0, 1, !note !1
  %again = add i32 %field, 1
  ret void
}

define void @memory(ptr %p, i32* %typed, <2 x i64> %indices) {
  %slot = alloca %pair, i32 2, align 8, addrspace(0)
  %a = load volatile i32, ptr %p, align 4, !range !{i32 0, i32 5}
  %b = load atomic i32, i32* %typed syncscope("agent") acquire, align 4
  store atomic volatile i32 %a, ptr %slot seq_cst, align 4
  fence syncscope("singlethread") release
  %swap = cmpxchg weak volatile ptr %p, i32 %a, i32 %b acq_rel monotonic, align 4
  %old = atomicrmw volatile add ptr %p, i32 1 monotonic
  %many = getelementptr nusw i32, ptr %p, <2 x i64> %indices
  %one = extractelement <2 x ptr> %many, i32 0
  %next = va_arg ptr %one, i32
  %tile = call x86_amx @llvm.x86.tilezero.internal(i16 1, i16 4)
  ret void
}

define i32 @control(i32 %n, ptr %to) personality ptr @personality !dbg !5 {
entry:
    #dbg_value(!DIArgList(i32 %n), !6, !DIExpression(DW_OP_LLVM_arg, 0), !DILocation(line: 1, scope: !5))
  switch i32 %n, label %"two words" [ i32 0, label %far
                                      i32 1, label %-1 ]
"two words":
  %r = tail call noundef i32 (ptr, ptr, ...) @variadic(ptr nonnull %to, ptr byval(%pair) %to, i8 signext 1) nounwind #0 [ "deopt"(i32 %n), "other"() ]
  call void asm sideeffect alignstack inteldialect "nop", "~{memory}"()
  indirectbr ptr %to, [label %far]
far:
  invoke void @callee()
          to label %-1 unwind label %caught
-1:
  %merged = phi i32 [ 0, %entry ], [ %n, %far ]
  callbr void asm "", "!i"() to label %.done [label %$stuck]
caught:
  %error = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %error
$stuck:
  unreachable
.done:
  ret i32 %merged
}

define void @funclets(i32 %n) personality ptr @__CxxFrameHandler3 {
  %twice = add i32 %n, %n
  invoke void @callee() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %clean
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  catchret from %pad to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  ret void
  uselistorder i32 %n, { 1, 0 }
}

attributes #0 = { nounwind alignstack=8 vscale_range(1,16) "target-cpu"="x86-64" "flag" }
attributes #1 = { "on-a-global" }

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!3}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !{!1, null, !"text", ptr @int, !{}}
!2 = !{i64 4}
!3 = distinct !DICompileUnit(language: DW_LANG_C11, file: !4, emissionKind: FullDebug)
!4 = !DIFile(filename: "a.c", directory: "")
!5 = distinct !DISubprogram(name: "control", type: !DISubroutineType(types: !{}), unit: !3, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition)
!6 = !DILocalVariable(name: "n", scope: !5)
!7 = !GenericDINode(tag: 3, header: "h", operands: {!1, null})
!8 = !DISubrange(count: -1, lowerBound: 0)
