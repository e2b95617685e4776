; Two source loops that have the same CFG once the block %outer is folded away. Only the hearts
; tell them apart.
;
;   lanelens graph continue-or-nest.ll --function continue --kind threads \
;     --path a,b,b,c,d --path a,b,c,b,c,d
;   lanelens graph continue-or-nest.ll --function nest --kind threads \
;     --path a,outer,b,b,c,d --path a,outer,b,c,outer,b,c,d

; do { B; if (...) continue; C; } while (...); D;
; A thread that continues skips this round's C, and meets the others in the next B.
define void @continue() convergent {
a:
  %all = call token @llvm.experimental.convergence.entry()
  br label %b
b:
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  %in.b = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %round) ]
  %skip = call i1 @choose()
  br i1 %skip, label %b, label %c
c:
  %in.c = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %round) ]
  %again = call i1 @choose()
  br i1 %again, label %b, label %d
d:
  %in.d = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  ret void
}

; do { do { B; } while (...); C; } while (...); D;
; The others wait in C for a thread that repeats B.
define void @nest() convergent {
a:
  %all = call token @llvm.experimental.convergence.entry()
  br label %outer
outer:
  %round = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %all) ]
  br label %b
b:
  %step = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %round) ]
  %in.b = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %step) ]
  %repeat = call i1 @choose()
  br i1 %repeat, label %b, label %c
c:
  %in.c = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %round) ]
  %again = call i1 @choose()
  br i1 %again, label %outer, label %d
d:
  %in.d = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %all) ]
  ret void
}

declare i1 @choose()
declare i32 @wave_sum(i32) convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
