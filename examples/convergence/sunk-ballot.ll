; The ballot has been sunk to its only use, where one thread votes alone.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @src(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %active = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %first = icmp eq i32 %id, 0
  br i1 %first, label %write, label %done

write:
  store i64 %active, ptr addrspace(1) %out
  br label %done

done:
  ret void
}

define amdgpu_kernel void @tgt(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %first = icmp eq i32 %id, 0
  br i1 %first, label %write, label %done

write:
  %active = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  store i64 %active, ptr addrspace(1) %out
  br label %done

done:
  ret void
}
