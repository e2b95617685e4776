; Threads past the end return, and the others wait for them.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @reverse(ptr %data, i32 %n) {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %inside = icmp ult i32 %id, %n
  br i1 %inside, label %work, label %done

work:
  %from = getelementptr i32, ptr %data, i32 %id
  %value = load i32, ptr %from
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %last = sub i32 %n, 1
  %mirror = sub i32 %last, %id
  %to = getelementptr i32, ptr %data, i32 %mirror
  store i32 %value, ptr %to
  br label %done

done:
  ret void
}
