; Each thread halves its value until it is small, and the wave sums the values on every round.
; The heart %round counts the rounds, so threads that are on the same round take the sum together.

define i32 @sum_rounds(i32 %start) convergent {
entry:
  %all = call token @llvm.experimental.convergence.entry()
  br label %loop

loop:
  %value = phi i32 [ %start, %entry ], [ %half, %loop ]
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  %sum = call i32 @wave_sum(i32 %value) [ "convergencectrl"(token %round) ]
  %half = lshr i32 %value, 1
  %again = icmp ugt i32 %half, 3
  br i1 %again, label %loop, label %exit

exit:
  ret i32 %sum
}

declare i32 @wave_sum(i32) convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
