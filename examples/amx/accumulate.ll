; Managed tiles with shapes known only at run time, and an accumulator in a PHI.
; See its O0 tile plan: lanelens tiles examples/amx/accumulate.ll --function accumulate
; Load B with %k rows instead of %b.rows, and no value of %k makes the multiply legal.
target triple = "x86_64-unknown-linux-gnu"

define void @accumulate(ptr %pa, ptr %pb, ptr %pc, i16 %m, i16 %k, i64 %blocks) #0 {
entry:
  %b.rows = lshr i16 %k, 2
  %initial = call x86_amx @llvm.x86.tileloadd64.internal(i16 %m, i16 32, ptr %pc, i64 64)
  br label %loop

loop:
  %block = phi i64 [ 0, %entry ], [ %next, %loop ]
  %c = phi x86_amx [ %initial, %entry ], [ %sum, %loop ]
  %a.at = getelementptr [1024 x i8], ptr %pa, i64 %block
  %a = call x86_amx @llvm.x86.tileloadd64.internal(i16 %m, i16 %k, ptr %a.at, i64 64)
  %b.at = getelementptr [1024 x i8], ptr %pb, i64 %block
  %b = call x86_amx @llvm.x86.tileloadd64.internal(i16 %b.rows, i16 32, ptr %b.at, i64 64)
  %sum = call x86_amx @llvm.x86.tdpbssd.internal(i16 %m, i16 32, i16 %k, x86_amx %c, x86_amx %a, x86_amx %b)
  %next = add i64 %block, 1
  %more = icmp ult i64 %next, %blocks
  br i1 %more, label %loop, label %done

done:
  call void @llvm.x86.tilestored64.internal(i16 %m, i16 32, ptr %pc, i64 64, x86_amx %sum)
  ret void
}

declare x86_amx @llvm.x86.tileloadd64.internal(i16, i16, ptr, i64)
declare x86_amx @llvm.x86.tdpbssd.internal(i16, i16, i16, x86_amx, x86_amx, x86_amx)
declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx)

attributes #0 = { "target-features"="+amx-tile,+amx-int8" }
