; C (8×8 i32) += A (8×48 i8) · B (48×8 i8) on AMX tiles. Shapes are rows × bytes per row.
; Each row of B packs four bytes of every column, so K = 48 bytes needs 12 rows.
target triple = "x86_64-unknown-linux-gnu"

define void @multiply(ptr %pa, ptr %pb, ptr %pc) #0 {
entry:
  %a = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 48, ptr %pa, i64 48)
  %b = call x86_amx @llvm.x86.tileloadd64.internal(i16 12, i16 32, ptr %pb, i64 32)
  %c = call x86_amx @llvm.x86.tileloadd64.internal(i16 8, i16 32, ptr %pc, i64 32)
  %d = call x86_amx @llvm.x86.tdpbssd.internal(i16 8, i16 32, i16 48, x86_amx %c, x86_amx %a, x86_amx %b)
  call void @llvm.x86.tilestored64.internal(i16 8, i16 32, ptr %pc, i64 32, x86_amx %d)
  ret void
}

declare x86_amx @llvm.x86.tileloadd64.internal(i16, i16, ptr, i64)
declare x86_amx @llvm.x86.tdpbssd.internal(i16, i16, i16, x86_amx, x86_amx, x86_amx)
declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx)

attributes #0 = { "target-features"="+amx-tile,+amx-int8" }
