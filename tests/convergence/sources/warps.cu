// flags: -x cuda --cuda-device-only -nogpulib -nogpuinc -fdeclspec --cuda-gpu-arch=sm_90 -Xclang -target-feature -Xclang +ptx80
#include "gpu.h"
#define LANE (T % 32)
#define BAR(...) asm volatile(#__VA_ARGS__ ";" ::: "memory")

DEVICE int warp_sum(int v, unsigned mask = ~0u) { for (int d = 16; d; d /= 2) v += shfl_down(mask, v, d); return v; }
KERNEL ok_block_sum(int *o) { SHARED int s[32]; int v = warp_sum(o[GID]); if (LANE == 0) s[T / 32] = v; __syncthreads(); if (T < 32) v = warp_sum(T < blockDim.x / 32 ? s[T] : 0); if (!T) o[0] = v; }
KERNEL bad_block_sum(int *o) { SHARED int s[32]; int v = warp_sum(o[GID]); if (LANE == 0) s[T / 32] = v; __syncthreads(); if (T < blockDim.x / 32) v = warp_sum(s[T]); __syncthreads(); o[T] = v; }
KERNEL ok_ballot_first(int *o, int n) { unsigned m = ballot(~0u, T < n); if (T < n) o[T] = warp_sum(o[T], m); __syncthreads(); }
KERNEL ok_ballot_of_data(int *o) { int v = o[T]; unsigned m = ballot(~0u, v > 1); if (v > 1) v = shfl(m, v, __builtin_ctz(m)); __syncthreads(); o[T] = v; }
KERNEL bad_ballot_of_other(int *o) { int v = o[T]; unsigned m = ballot(~0u, v > 1); if (v > 2) v = shfl(m, v, 0); __syncthreads(); o[T] = v; }
KERNEL ok_active_mask(int *o) { if (o[T] > 1) o[T] = shfl(__nvvm_activemask(), o[T], 0); __syncthreads(); }
KERNEL ok_peers(int *o) { unsigned m = __nvvm_match_any_sync_i32(~0u, o[T]); o[T] = shfl(m, T, __builtin_ctz(m)); __syncthreads(); }
KERNEL ok_half_mask(int *o) { if (LANE < 16) o[T] = shfl_xor(0xFFFF, o[T], 8); __syncthreads(); }
KERNEL bad_half_mask_for_all(int *o) { o[T] = shfl_xor(0xFFFF, o[T], 8); }
KERNEL bad_other_half(int *o) { if (LANE >= 16) o[T] = shfl_xor(0xFFFF, o[T], 8); }
KERNEL ok_mask_for_each_half(int *o) { o[T] = shfl_xor(0xFFFFu << (T & 16), o[T], 8); __syncthreads(); }
KERNEL bad_masks_disagree(int *o) { o[T] = shfl_xor(LANE < 16 ? ~0u : 0xFFFF0000, o[T], 8); __syncthreads(); }
KERNEL ok_exited(int *o, int n) { if (GID >= n) return; o[GID] = warp_sum(o[GID]); }
KERNEL ok_both_arms_shuffle(int *o, int *p) { if (T & 1) o[T] = shfl_xor(~0u, o[T], 1); else p[T] += shfl_xor(~0u, p[T], 3); __syncthreads(); }
KERNEL bad_arms_differ(int *o) { if (T & 1) o[T] = shfl_xor(~0u, o[T], 1); else o[T] = ballot(~0u, o[T]); }
KERNEL bad_reads_absent_lane(int *o) { int v = o[T]; if (LANE < 16) v += shfl_down(~0u, v, 16); o[T] = v; }
KERNEL bad_syncwarp(int *o) { if (LANE < 8) { o[T]++; syncwarp(); } __syncthreads(); }
KERNEL ok_syncwarp_of_eight(int *o) { if (LANE < 8) { o[T]++; syncwarp(0xFF); } __syncthreads(); }
KERNEL bad_ragged_vote(int *o, int n) { for (int i = T; i < n; i += 256) o[i] = ballot(~0u, o[i]); __syncthreads(); }
KERNEL ok_row_per_warp(int *o, int rows, int n) { for (int r = GID / 32; r < rows; r += 64) { int v = 0; for (int j = LANE; j < n; j += 32) v += o[r * n + j]; o[r] = warp_sum(v); } __syncthreads(); }
KERNEL ok_odd_warps(int *o) { if (T / 32 & 1) o[T] = warp_sum(o[T]); __syncthreads(); }
KERNEL ok_row_is_a_warp(int *o) { if (threadIdx.y == 1) o[T] = warp_sum(o[T]); __syncthreads(); }
KERNEL ok_rows_of_16(int *o) { int t = threadIdx.y * 16 + T; if (t < 32) o[t] = warp_sum(o[t]); __syncthreads(); }
KERNEL ok_warp_agrees(int *o) { int v = o[T]; while (any(v > 0)) v = shfl_xor(~0u, v, 1) - 9; __syncthreads(); o[T] = v; }
KERNEL ok_broadcast_job(int *o, int *next, int n) { for (;;) { int j; if (LANE == 0) j = atomicAdd(next, 1); j = shfl(~0u, j, 0); if (j >= n) break; o[j] = warp_sum(o[j + LANE]); } __syncthreads(); }
KERNEL ok_mask_is_given(int *o, unsigned mask) { o[T] = shfl(mask, o[T], 0); }
KERNEL bad_reduction(int *o) { int v = o[T]; if (v > 0) v = __nvvm_redux_sync_add(v, ~0u); __syncthreads(); o[T] = v; }
KERNEL bad_shuffle_in_assembly(int *o) { int v = o[T]; if (LANE < 4) asm volatile("shfl.sync.bfly.b32 %0, %1, 0x1, 0x1f, 0xffffffff;" : "=r"(v) : "r"(v)); __syncthreads(); o[T] = v; }
__attribute__((device)) int half_sum(int v) { return shfl_xor(0xFFFF, v, 8); }
KERNEL ok_half_calls(int *o) { if (LANE < 16) o[T] = half_sum(o[T]); __syncthreads(); }

KERNEL ok_producer_and_consumer(int *o, int n) { for (int i = 0; i < n; i++) if (T < 32) { o[T] = i; BAR(bar.arrive 1, 64); BAR(bar.sync 2, 64); } else if (T < 64) { BAR(bar.sync 1, 64); o[T] += o[T - 32]; BAR(bar.arrive 2, 64); } }
KERNEL ok_two_teams(int *o) { if (T < 128) BAR(bar.sync 1, 128); else BAR(bar.sync 2, 256); o[T] = 1; }
KERNEL ok_team_by_number(int *o) { asm volatile("bar.sync %0, 128;" :: "r"(T / 128 + 1)); o[T] = 1; }
KERNEL bad_count_too_high(int *o) { if (T < 64) BAR(bar.sync 1, 128); o[T] = 1; }
BOUNDED(128) bad_count_past_the_bound(int *o) { __nvvm_barrier_sync_cnt(1, 256); o[T] = 1; }
KERNEL ok_unaligned_arms(int *o, float *f) { if (T & 1) { o[T] = 1; __nvvm_barrier_sync(0); f[T] = 1; } else { f[T] = 2; BAR(barrier.sync 0); o[T]++; } }
KERNEL bad_unaligned_names(int *o) { if (T < 64) BAR(barrier.sync 1); else BAR(barrier.sync 2); o[T] = 1; }

DEVICE void cluster_sync() { __nvvm_barrier_cluster_arrive(); __nvvm_barrier_cluster_wait(); }
KERNEL ok_cluster(int *o) { if (__nvvm_read_ptx_sreg_cluster_ctarank() == 0) o[T] = 1; cluster_sync(); }
KERNEL ok_whole_clusters(int *o, int n) { if (__nvvm_read_ptx_sreg_clusterid_x() < n) cluster_sync(); o[T] = 1; }
KERNEL bad_one_block_of_cluster(int *o) { if (__nvvm_read_ptx_sreg_cluster_ctarank() == 0) cluster_sync(); o[T] = 1; }
KERNEL bad_odd_blocks(int *o) { if (blockIdx.x & 1) { BAR(barrier.cluster.arrive.aligned); BAR(barrier.cluster.wait.aligned); } o[T] = 1; }
KERNEL ok_block_barrier_in_cluster(int *o) { if (blockIdx.x & 1) __syncthreads(); cluster_sync(); o[T] = 1; }
