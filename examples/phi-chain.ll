; %source, %colour and %result form one chain, which the AMDGPU backend keeps whole: it is one vote
; short. %rgb would count, but its run of inserts begins in another block. Hover over a PHI for the
; votes, and run `lanelens registers examples/phi-chain.ll --function blend` to see if it matters.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @blend(ptr addrspace(1) %pixels, ptr addrspace(1) %overlay, float %gain, i32 %width, i32 %mode) #0 {
entry:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <4 x float>, ptr addrspace(1) %pixels, i32 %x
  %inside = icmp ult i32 %x, %width
  %opaque = insertelement <4 x float> poison, float %gain, i32 3
  br i1 %inside, label %fetch, label %fetched

fetch:
  %pixel = load <4 x float>, ptr addrspace(1) %slot
  br label %fetched

fetched:
  %source = phi <4 x float> [ zeroinitializer, %entry ], [ %pixel, %fetch ]
  %is.grey = icmp eq i32 %mode, 1
  br i1 %is.grey, label %grey, label %filled

grey:
  %r = insertelement <4 x float> %opaque, float %gain, i32 0
  %rg = insertelement <4 x float> %r, float %gain, i32 1
  %rgb = insertelement <4 x float> %rg, float %gain, i32 2
  br label %filled

filled:
  %colour = phi <4 x float> [ %source, %fetched ], [ %rgb, %grey ]
  %is.covered = icmp eq i32 %mode, 2
  br i1 %is.covered, label %cover, label %done

cover:
  %top = load <4 x float>, ptr addrspace(1) %overlay
  br label %done

done:
  %result = phi <4 x float> [ %colour, %filled ], [ %top, %cover ]
  store <4 x float> %result, ptr addrspace(1) %slot
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()

attributes #0 = { "target-cpu"="gfx90a" }
