target triple = "x86_64-unknown-linux-gnu"

define void @copy(ptr %from, ptr %to) "target-features"="+amx-tile" {
  %tile = call x86_amx @llvm.x86.tileloadd64.internal(i16 17, i16 64, ptr %from, i64 64)
  call void @llvm.x86.tilestored64.internal(i16 17, i16 64, ptr %to, i64 64, x86_amx %tile)
  ret void
}

declare x86_amx @llvm.x86.tileloadd64.internal(i16, i16, ptr, i64)
declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx)
