; The zero that %sum starts from is a breakable input, so the backend breaks the PHI. That costs
; registers here, since the matrix instruction wants its accumulator whole. To see by how much:
;   lanelens registers examples/phi/accumulator.ll --function dot
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @dot(ptr addrspace(1) %rows, ptr addrspace(1) %out, i32 %depth) #0 {
entry:
  br label %loop

loop:
  %k = phi i32 [ 0, %entry ], [ %k.next, %loop ]
  %sum = phi <32 x float> [ zeroinitializer, %entry ], [ %sum.next, %loop ]
  %at = getelementptr float, ptr addrspace(1) %rows, i32 %k
  %x = load float, ptr addrspace(1) %at
  %sum.next = call <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float %x, float %x, <32 x float> %sum, i32 0, i32 0, i32 0)
  %k.next = add i32 %k, 1
  %is.done = icmp eq i32 %k.next, %depth
  br i1 %is.done, label %exit, label %loop

exit:
  store <32 x float> %sum.next, ptr addrspace(1) %out
  ret void
}

declare <32 x float> @llvm.amdgcn.mfma.f32.32x32x1f32(float, float, <32 x float>, i32, i32, i32)

attributes #0 = { "target-cpu"="gfx90a" }
