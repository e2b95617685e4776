; Tight and late reconvergence. Threads may come to %d straight from %a, or through %b, where they
; part again and rejoin in %c. The calls and their tokens decide where they must meet.
;
;   lanelens graph reconvergence.ll --function tight --kind threads \
;     --path a,b,left,c,d --path a,b,right,c,d --path a,d

; The call in %c uses the entry token, so the threads of %b meet there.
define void @tight() convergent {
a:
  %all = call token @llvm.experimental.convergence.entry()
  %enter = call i1 @choose()
  br i1 %enter, label %b, label %d
b:
  %side = call i1 @choose()
  br i1 %side, label %left, label %right
left:
  br label %c
right:
  br label %c
c:
  %inner = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  br label %d
d:
  %outer = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  ret void
}

; Nothing is convergent in %c, so threads need not meet before %d.
define void @late() convergent {
a:
  %all = call token @llvm.experimental.convergence.entry()
  %enter = call i1 @choose()
  br i1 %enter, label %b, label %d
b:
  %side = call i1 @choose()
  br i1 %side, label %left, label %right
left:
  br label %c
right:
  br label %c
c:
  br label %d
d:
  %outer = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  ret void
}

declare i1 @choose()
declare i32 @wave_sum(i32) convergent
declare token @llvm.experimental.convergence.entry()
