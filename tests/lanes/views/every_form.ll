; One function for each family of instructions that the scalar twin has to expand.

$inline = comdat any

@table = global [4 x i32] zeroinitializer

declare <2 x float> @outside(<2 x float> noundef, i32)

define <4 x float> @floats(<4 x float> %0, <4 x half> %1) {
  %3 = fpext <4 x half> %1 to <4 x float>
  %4 = fadd nnan <4 x float> %0, <float 1.0, float 0x3FB99999A0000000, float -0.0, float undef>
  %5 = call <4 x float> @llvm.fma.v4f32(<4 x float> %3, <4 x float> %4, <4 x float> zeroinitializer)
  %6 = fcmp olt <4 x float> %5, %0
  %7 = fneg <4 x float> %5
  %8 = call <4 x float> @llvm.powi.v4f32.i32(<4 x float> %7, i32 3)
  %9 = select <4 x i1> %6, <4 x float> %8, <4 x float> splat (float 2.5)
  ret <4 x float> %9
}

define float @reductions(<4 x float> %v, <4 x i32> %w) {
  %sum = call float @llvm.vector.reduce.fadd.v4f32(float 0.0, <4 x float> %v)
  %least = call i32 @llvm.vector.reduce.smin.v4i32(<4 x i32> %w)
  %scale = sitofp i32 %least to float
  %r = fmul float %sum, %scale
  ret float %r
}

define linkonce_odr void @inline(ptr %p, <8 x i8> %v) comdat {
  %mask = icmp slt <8 x i8> %v, zeroinitializer
  store <8 x i1> %mask, ptr %p
  ret void
}

define i32 @indices(<4 x i32> %v, i32 %i, i1 %j) {
  %w = insertelement <4 x i32> %v, i32 7, i32 %i
  %r = extractelement <4 x i32> %w, i1 %j
  ret i32 %r
}

define void @masked(ptr %p, <2 x i64> %at, <2 x i1> %m) {
  %each = getelementptr inbounds [4 x i32], ptr @table, i64 0, <2 x i64> %at
  %v = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> align 4 %each, <2 x i1> %m, <2 x i32> zeroinitializer)
  call void @llvm.masked.store.v2i32.p0(<2 x i32> %v, ptr align 4 %p, <2 x i1> <i1 false, i1 true>)
  ret void
}

define <2 x i64> @aligned(ptr %p, <2 x i64> %other) {
  %v = call <2 x i64> @llvm.masked.load.v2i64.p0(ptr align 16 %p, <2 x i1> <i1 false, i1 true>, <2 x i64> %other)
  %r = freeze <2 x i64> %v
  ret <2 x i64> %r
}

define { <2 x i8>, <2 x i1> } @aggregates(<2 x i8> %a, { i8, i8 } %pair) {
  %second = extractvalue { i8, i8 } %pair, 1
  %b = insertelement <2 x i8> %a, i8 %second, i64 0
  %r = call { <2 x i8>, <2 x i1> } @llvm.uadd.with.overflow.v2i8(<2 x i8> %a, <2 x i8> %b)
  ret { <2 x i8>, <2 x i1> } %r
}

define <2 x float> @"a loop"(ptr %p, i32 %n) {
entry:
  br label %loop

exit:
  %r = call <2 x float> @outside(<2 x float> %next, i32 %i)
  ret <2 x float> %r

loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %acc = phi <2 x float> [ zeroinitializer, %entry ], [ %next, %loop ]
  %at = getelementptr <2 x float>, ptr %p, i32 %i
  %v = load <2 x float>, ptr %at, align 4
  %crossed = shufflevector <2 x float> %acc, <2 x float> poison, <2 x i32> <i32 1, i32 0>
  %next = fadd <2 x float> %crossed, %v
  %i.next = add nsw i32 %i, 1
  %done = icmp eq i32 %i.next, %n
  br i1 %done, label %exit, label %loop
}

define <2 x i16> @described(i32 %x) !dbg !3 {
  %v = bitcast i32 %x to <2 x i16>, !dbg !4
    #dbg_value(<2 x i16> %v, !5, !DIExpression(), !4)
  %r = add <2 x i16> %v, splat (i16 -1), !dbg !4
  ret <2 x i16> %r, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "described", unit: !0, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DILocalVariable(name: "v", scope: !3)
