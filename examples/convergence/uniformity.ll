; Hover over the values. %next is uniform within the loop, and %trips is divergent after it, but
; uniform among the threads of %round. The barrier raises a warning: some threads skip it.

target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @count(ptr addrspace(1) %out, i32 %step) convergent {
start:
  %all = call token @llvm.experimental.convergence.entry()
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %start ], [ %next, %loop ]
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, %id
  br i1 %again, label %loop, label %after
after:
  %trips = udiv i32 %next, %step
  %low = icmp ult i32 %id, 16
  br i1 %low, label %write, label %done
write:
  store i32 %trips, ptr addrspace(1) %out
  call void @llvm.amdgcn.s.barrier() [ "convergencectrl"(token %all) ]
  br label %done
done:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
