; Numbered tiles: C (16×16 f32) += A (16×40 bf16) · B (40×16 bf16), as one full step and a tail.
; Hover over each ldtilecfg, or draw it: lanelens graph examples/amx/tail.ll --function multiply --kind tiles
; Delete the first tilestored64 and the load after the second ldtilecfg, and the product is lost.
target triple = "x86_64-unknown-linux-gnu"

%config = type { i8, i8, [14 x i8], [16 x i16], [16 x i8] }

define internal void @shape(ptr %config, i64 %tile, i8 %rows, i16 %colsb) {
  %colsb.at = getelementptr %config, ptr %config, i64 0, i32 3, i64 %tile
  store i16 %colsb, ptr %colsb.at
  %rows.at = getelementptr %config, ptr %config, i64 0, i32 4, i64 %tile
  store i8 %rows, ptr %rows.at
  ret void
}

define void @multiply(ptr %a, ptr %b, ptr %c) #0 {
entry:
  %config = alloca %config
  store %config zeroinitializer, ptr %config
  store i8 1, ptr %config
  call void @shape(ptr %config, i64 0, i8 16, i16 64)
  call void @shape(ptr %config, i64 1, i8 16, i16 64)
  call void @shape(ptr %config, i64 2, i8 16, i16 64)
  call void @llvm.x86.ldtilecfg(ptr %config)
  call void @llvm.x86.tileloadd64(i8 1, ptr %a, i64 80)
  call void @llvm.x86.tileloadd64(i8 2, ptr %b, i64 64)
  call void @llvm.x86.tdpbf16ps(i8 0, i8 1, i8 2)
  call void @llvm.x86.tilestored64(i8 0, ptr %c, i64 64)

  call void @shape(ptr %config, i64 1, i8 16, i16 16)
  call void @shape(ptr %config, i64 2, i8 4, i16 64)
  call void @llvm.x86.ldtilecfg(ptr %config)
  call void @llvm.x86.tileloadd64(i8 0, ptr %c, i64 64)
  %a.tail = getelementptr i8, ptr %a, i64 64
  call void @llvm.x86.tileloadd64(i8 1, ptr %a.tail, i64 80)
  %b.tail = getelementptr i8, ptr %b, i64 1024
  call void @llvm.x86.tileloadd64(i8 2, ptr %b.tail, i64 64)
  call void @llvm.x86.tdpbf16ps(i8 0, i8 1, i8 2)
  call void @llvm.x86.tilestored64(i8 0, ptr %c, i64 64)
  call void @llvm.x86.tilerelease()
  ret void
}

declare void @llvm.x86.ldtilecfg(ptr)
declare void @llvm.x86.tileloadd64(i8 immarg, ptr, i64)
declare void @llvm.x86.tdpbf16ps(i8 immarg, i8 immarg, i8 immarg)
declare void @llvm.x86.tilestored64(i8 immarg, ptr, i64)
declare void @llvm.x86.tilerelease()

attributes #0 = { "target-features"="+amx-tile,+amx-bf16" }
