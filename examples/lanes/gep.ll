; Four loads become one. The address of the last is a chain of two steps, which merge to p + 12.
; The two functions are equivalent. Without `align 4`, the vector load would claim 16, and differ.

define <4 x i32> @gep(ptr %p) {
  %x0 = load i32, ptr %p, align 4
  %p.1 = getelementptr i32, ptr %p, i64 1
  %x1 = load i32, ptr %p.1, align 4
  %p.2 = getelementptr i32, ptr %p, i64 2
  %x2 = load i32, ptr %p.2, align 4
  %p.3 = getelementptr i32, ptr %p.2, i64 1
  %x3 = load i32, ptr %p.3, align 4
  %v0 = insertelement <4 x i32> poison, i32 %x0, i64 0
  %v1 = insertelement <4 x i32> %v0, i32 %x1, i64 1
  %v2 = insertelement <4 x i32> %v1, i32 %x2, i64 2
  %v3 = insertelement <4 x i32> %v2, i32 %x3, i64 3
  ret <4 x i32> %v3
}

define <4 x i32> @gep.vec(ptr %p) {
  %all = load <4 x i32>, ptr %p, align 4
  ret <4 x i32> %all
}
