; A horizontal add of four elements. The first sum is stored twice: to b[0], and with the second to
; b[1] and b[2]. The two functions are equivalent.

define void @hadd(ptr %a, ptr %b) {
  %a.1 = getelementptr inbounds i32, ptr %a, i64 1
  %a.2 = getelementptr inbounds i32, ptr %a, i64 2
  %a.3 = getelementptr inbounds i32, ptr %a, i64 3
  %x0 = load i32, ptr %a, align 4
  %x1 = load i32, ptr %a.1, align 4
  %x2 = load i32, ptr %a.2, align 4
  %x3 = load i32, ptr %a.3, align 4
  %first = add i32 %x0, %x1
  %second = add i32 %x2, %x3
  %b.1 = getelementptr inbounds i32, ptr %b, i64 1
  %b.2 = getelementptr inbounds i32, ptr %b, i64 2
  store i32 %first, ptr %b, align 4
  store i32 %first, ptr %b.1, align 4
  store i32 %second, ptr %b.2, align 4
  ret void
}

define void @hadd.vec(ptr %a, ptr %b) {
  %low = load <2 x i32>, ptr %a, align 4
  %a.2 = getelementptr inbounds i32, ptr %a, i64 2
  %high = load <2 x i32>, ptr %a.2, align 4
  %even = shufflevector <2 x i32> %low, <2 x i32> %high, <2 x i32> <i32 0, i32 2>
  %odd = shufflevector <2 x i32> %low, <2 x i32> %high, <2 x i32> <i32 1, i32 3>
  %sum = add <2 x i32> %even, %odd
  %first = extractelement <2 x i32> %sum, i32 0
  store i32 %first, ptr %b, align 4
  %b.1 = getelementptr inbounds i32, ptr %b, i64 1
  store <2 x i32> %sum, ptr %b.1, align 4
  ret void
}
