; The entry token ties a function to the threads of its call. An anchor takes any set of threads,
; and promises only that its uses see the same set.
;
;   lanelens graph entry-or-anchor.ll --function unordered_append --kind threads

; The caller expects the average over exactly the threads that made the call.
define i32 @subgroup_average(i32 %value) convergent {
start:
  %callers = call token @llvm.experimental.convergence.entry()
  %sum = call i32 @wave_sum(i32 %value) [ "convergencectrl"(token %callers) ]
  %count = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %callers) ]
  %average = udiv i32 %sum, %count
  ret i32 %average
}

; Any group of threads may share one atomic, so the function need not be convergent.
define i32 @unordered_append(ptr %length) {
start:
  %group = call token @llvm.experimental.convergence.anchor()
  %count = call i32 @wave_sum(i32 1) [ "convergencectrl"(token %group) ]
  %rank = call i32 @wave_prefix_sum(i32 1) [ "convergencectrl"(token %group) ]
  %leads = icmp eq i32 %rank, 0
  br i1 %leads, label %reserve, label %share
reserve:
  %old = atomicrmw add ptr %length, i32 %count monotonic
  br label %share
share:
  %own = phi i32 [ %old, %reserve ], [ 0, %start ]
  %base = call i32 @wave_sum(i32 %own) [ "convergencectrl"(token %group) ]
  %slot = add i32 %base, %rank
  ret i32 %slot
}

declare i32 @wave_sum(i32) convergent
declare i32 @wave_prefix_sum(i32) convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.anchor()
