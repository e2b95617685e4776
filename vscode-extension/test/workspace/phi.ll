target triple = "amdgcn-amd-amdhsa"

define <4 x float> @choose(i1 %c, <4 x float> %a, <4 x float> %b) "target-cpu"="gfx90a" {
entry:
  br i1 %c, label %other, label %join

other:
  br label %join

join:
  %chosen = phi <4 x float> [ %a, %entry ], [ %b, %other ]
  ret <4 x float> %chosen
}
