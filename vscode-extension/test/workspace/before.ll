define void @swap(ptr %in, ptr %out) {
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
