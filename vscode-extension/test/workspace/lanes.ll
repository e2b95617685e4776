define void @src(ptr %in, ptr %out) {
  %in1 = getelementptr i32, ptr %in, i64 1
  %out1 = getelementptr i32, ptr %out, i64 1
  %a = load i32, ptr %in
  %b = load i32, ptr %in1
  %x = add i32 %b, 10
  %y = add i32 %a, 20
  store i32 %x, ptr %out
  store i32 %y, ptr %out1
  ret void
}

define void @tgt(ptr %in, ptr %out) {
  %pair = load <2 x i32>, ptr %in, align 4
  %swapped = shufflevector <2 x i32> %pair, <2 x i32> poison, <2 x i32> <i32 1, i32 1>
  %sum = add <2 x i32> %swapped, <i32 10, i32 20>
  store <2 x i32> %sum, ptr %out, align 4
  ret void
}
