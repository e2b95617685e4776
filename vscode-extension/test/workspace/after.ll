define void @swap(ptr %in, ptr %out) {
  %pair = load <2 x i32>, ptr %in, align 4
  %swapped = shufflevector <2 x i32> %pair, <2 x i32> poison, <2 x i32> <i32 1, i32 1>
  %sum = add <2 x i32> %swapped, <i32 10, i32 20>
  store <2 x i32> %sum, ptr %out, align 4
  ret void
}
