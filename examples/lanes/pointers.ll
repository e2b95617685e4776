; The two graphs have the same shape, and the functions still differ: nothing says that %p1 is
; %p0 + 4, or that %p3 is %p2 + 4.

; lanelens: compare @fscalar @fvec
define void @fscalar(ptr noalias %out, ptr %p0, ptr %p1, ptr %p2, ptr %p3) {
  %x0 = load i32, ptr %p0, align 4
  %x1 = load i32, ptr %p1, align 4
  %y0 = load i32, ptr %p2, align 4
  %y1 = load i32, ptr %p3, align 4
  %sum0 = add i32 %x0, %y0
  %sum1 = add i32 %x1, %y1
  %out.1 = getelementptr inbounds i32, ptr %out, i64 1
  store i32 %sum0, ptr %out, align 4
  store i32 %sum1, ptr %out.1, align 4
  ret void
}

define void @fvec(ptr noalias %out, ptr %p0, ptr %p1, ptr %p2, ptr %p3) {
  %x = load <2 x i32>, ptr %p0, align 4
  %y = load <2 x i32>, ptr %p2, align 4
  %sum = add <2 x i32> %x, %y
  store <2 x i32> %sum, ptr %out, align 4
  ret void
}
