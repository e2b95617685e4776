define void @rounds(i1 %again) convergent {
entry:
  %all = call token @llvm.experimental.convergence.entry()
  br label %loop

loop:
  call void @barrier() [ "convergencectrl"(token %all) ]
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

declare void @barrier() convergent
declare token @llvm.experimental.convergence.entry()
