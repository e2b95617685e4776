; for (;;) { B; if (...) { C; break; } } D;
; C is outside the cycle, so both the heart and the entry token are valid there.
;
;   lanelens graph break-block.ll --function by_iteration --kind threads

; As in the source: only threads that break on the same iteration meet in C.
define void @by_iteration() convergent {
a:
  %all = call token @llvm.experimental.convergence.entry()
  br label %b
b:
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  %found = call i1 @choose()
  br i1 %found, label %c, label %b
c:
  %in.c = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %round) ]
  br label %d
d:
  %in.d = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  ret void
}

; All threads leave the loop first, and then meet in C.
define void @all_together() convergent {
a:
  %all = call token @llvm.experimental.convergence.entry()
  br label %b
b:
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  %found = call i1 @choose()
  br i1 %found, label %c, label %b
c:
  %in.c = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  br label %d
d:
  %in.d = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  ret void
}

; Without tokens LLVM may do either, which raises a hint.
define void @unspecified() convergent {
a:
  br label %b
b:
  %found = call i1 @choose()
  br i1 %found, label %c, label %b
c:
  %in.c = call i32 @wave_sum(i32 1)
  br label %d
d:
  %in.d = call i32 @wave_sum(i32 1)
  ret void
}

declare i1 @choose()
declare i32 @wave_sum(i32) convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
