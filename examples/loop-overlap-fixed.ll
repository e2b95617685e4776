; out[i] = in[i] * k, in two parts of 4 lanes, with a scalar loop for what is left.
; A pass reads 32 bytes before it writes any, and the overlap check keeps as many clear.

define void @src(ptr noundef %out, ptr noundef %in, i32 %k, i64 noundef %n) {
entry:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %y = mul i32 %x, %k
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %to, align 4
  %i.next = add nuw i64 %i, 1
  %is.done = icmp eq i64 %i.next, %n
  br i1 %is.done, label %exit, label %loop

exit:
  ret void
}

define void @tgt(ptr noundef %out, ptr noundef %in, i32 %k, i64 noundef %n) {
entry:
  %is.empty = icmp eq i64 %n, 0
  br i1 %is.empty, label %exit, label %count

count:
  %is.short = icmp ult i64 %n, 8
  br i1 %is.short, label %resume, label %overlap

overlap:
  %out.address = ptrtoint ptr %out to i64
  %in.address = ptrtoint ptr %in to i64
  %distance = sub i64 %out.address, %in.address
  %is.near = icmp ult i64 %distance, 32
  br i1 %is.near, label %resume, label %prepare

prepare:
  %n.whole = and i64 %n, -8
  %k.first = insertelement <4 x i32> poison, i32 %k, i64 0
  %k.all = shufflevector <4 x i32> %k.first, <4 x i32> poison, <4 x i32> zeroinitializer
  br label %wide

wide:
  %index = phi i64 [ 0, %prepare ], [ %index.next, %wide ]
  %from.low = getelementptr inbounds i32, ptr %in, i64 %index
  %from.high = getelementptr inbounds i32, ptr %from.low, i64 4
  %x.low = load <4 x i32>, ptr %from.low, align 4
  %x.high = load <4 x i32>, ptr %from.high, align 4
  %y.low = mul <4 x i32> %x.low, %k.all
  %y.high = mul <4 x i32> %x.high, %k.all
  %to.low = getelementptr inbounds i32, ptr %out, i64 %index
  %to.high = getelementptr inbounds i32, ptr %to.low, i64 4
  store <4 x i32> %y.low, ptr %to.low, align 4
  store <4 x i32> %y.high, ptr %to.high, align 4
  %index.next = add nuw i64 %index, 8
  %is.last = icmp eq i64 %index.next, %n.whole
  br i1 %is.last, label %middle, label %wide

middle:
  %is.all = icmp eq i64 %n, %n.whole
  br i1 %is.all, label %exit, label %resume

resume:
  %start = phi i64 [ 0, %count ], [ 0, %overlap ], [ %n.whole, %middle ]
  br label %loop

loop:
  %i = phi i64 [ %start, %resume ], [ %i.next, %loop ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %y = mul i32 %x, %k
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %y, ptr %to, align 4
  %i.next = add nuw i64 %i, 1
  %is.done = icmp eq i64 %i.next, %n
  br i1 %is.done, label %exit, label %loop

exit:
  ret void
}
