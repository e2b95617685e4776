define void @rounds(i1 %again) convergent {
entry:
  %all = call token @llvm.experimental.convergence.entry()
  br label %loop

loop:
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  call void @barrier() [ "convergencectrl"(token %round) ]
  br i1 %again, label %loop, label %exit

exit:
  ret void
}

declare void @barrier() convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
