define <2 x i32> @mix(<2 x i32> %a, <2 x i32> %b) {
  %sum = add <2 x i32> %a, %b
  %turned = shufflevector <2 x i32> %sum, <2 x i32> poison, <2 x i32> <i32 1, i32 0>
  %product = mul <2 x i32> %turned, %b
  ret <2 x i32> %product
}

define <2 x i32> @markup(<2 x i32> %v) {
  %"<img src=x>" = add <2 x i32> %v, %v
  ret <2 x i32> %"<img src=x>"
}
