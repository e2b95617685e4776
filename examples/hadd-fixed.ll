; A horizontal add: out[i] = in[2i] + in[2i + 1].
; @tgt is proved to do what @src does.

define void @src(ptr noalias %out, ptr %in) {
  %in.1 = getelementptr inbounds i32, ptr %in, i64 1
  %in.2 = getelementptr inbounds i32, ptr %in, i64 2
  %in.3 = getelementptr inbounds i32, ptr %in, i64 3
  %in.4 = getelementptr inbounds i32, ptr %in, i64 4
  %in.5 = getelementptr inbounds i32, ptr %in, i64 5
  %in.6 = getelementptr inbounds i32, ptr %in, i64 6
  %in.7 = getelementptr inbounds i32, ptr %in, i64 7
  %x0 = load i32, ptr %in, align 4
  %x1 = load i32, ptr %in.1, align 4
  %x2 = load i32, ptr %in.2, align 4
  %x3 = load i32, ptr %in.3, align 4
  %x4 = load i32, ptr %in.4, align 4
  %x5 = load i32, ptr %in.5, align 4
  %x6 = load i32, ptr %in.6, align 4
  %x7 = load i32, ptr %in.7, align 4
  %sum0 = add i32 %x0, %x1
  %sum1 = add i32 %x2, %x3
  %sum2 = add i32 %x4, %x5
  %sum3 = add i32 %x6, %x7
  %out.1 = getelementptr inbounds i32, ptr %out, i64 1
  %out.2 = getelementptr inbounds i32, ptr %out, i64 2
  %out.3 = getelementptr inbounds i32, ptr %out, i64 3
  store i32 %sum0, ptr %out, align 4
  store i32 %sum1, ptr %out.1, align 4
  store i32 %sum2, ptr %out.2, align 4
  store i32 %sum3, ptr %out.3, align 4
  ret void
}

define void @tgt(ptr noalias %out, ptr %in) {
  %all = load <8 x i32>, ptr %in, align 4
  %even = shufflevector <8 x i32> %all, <8 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %odd = shufflevector <8 x i32> %all, <8 x i32> poison, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  %sums = add <4 x i32> %even, %odd
  store <4 x i32> %sums, ptr %out, align 4
  ret void
}
