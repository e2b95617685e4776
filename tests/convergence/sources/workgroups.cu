// flags: -x cuda --cuda-device-only -nogpulib -nogpuinc -fdeclspec --cuda-gpu-arch=sm_80 -Xclang -target-feature -Xclang +ptx80
// flags: -x hip --cuda-device-only -nogpulib -nogpuinc -fdeclspec --offload-arch=gfx90a
#include "gpu.h"
extern "C" __attribute__((device)) int outside(int);
extern "C" __attribute__((device)) void fill(int *);

KERNEL ok_matmul(float *a, float *b, float *c, int n) {
  SHARED float p[16][16], q[16][17];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int k = 0; k < (n + 15) / 16; k++) {
    p[y][x] = row < n && k * 16 + x < n ? a[row * n + k * 16 + x] : 0;
    q[y][x] = column < n && k * 16 + y < n ? b[(k * 16 + y) * n + column] : 0;
    __syncthreads();
    for (int j = 0; j < 16; j++) sum += p[y][j] * q[j][x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}
KERNEL bad_matmul_returns(float *a, float *c, int n) {
  SHARED float p[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  if (row >= n || column >= n) return;
  for (int k = 0; k < n; k += 16) { p[y][x] = a[row * n + k + x]; __syncthreads(); c[row * n + column] += p[x][y]; __syncthreads(); }
}
KERNEL ok_scan(int *o) { SHARED int s[512]; s[T] = o[GID]; for (int d = 1; d < blockDim.x; d *= 2) { __syncthreads(); int v = T >= d ? s[T - d] : 0; __syncthreads(); s[T] += v; } o[GID] = s[T]; }
KERNEL bad_scan_stops_at_id(int *o) { SHARED int s[512]; s[T] = o[GID]; for (int d = 1; d <= T; d *= 2) { __syncthreads(); s[T] += s[T - d]; } o[GID] = s[T]; }
KERNEL bad_reduction_waits_inside(int *o) { SHARED int s[256]; s[T] = o[GID]; for (int k = blockDim.x / 2; k; k /= 2) if (T < k) { s[T] += s[T + k]; __syncthreads(); } o[0] = s[0]; }
KERNEL ok_last_block(int *o, int *done) { SHARED bool last; if (T == 0) last = atomicAdd(done, 1) == gridDim.x - 1; __syncthreads(); if (last) { o[T] += o[T + 256]; __syncthreads(); o[T]++; } }
KERNEL ok_work_queue(int *o, int *next, int n) { SHARED int job; for (;;) { if (T == 0) job = atomicAdd(next, 1); __syncthreads(); int j = job; if (j >= n) break; o[j * 256 + T]++; __syncthreads(); } }
KERNEL bad_own_queue(int *o, int *next, int n) { for (;;) { int j = atomicAdd(next, 1); if (j >= n) break; o[j]++; __syncthreads(); } }
KERNEL ok_until_stable(int *o) { SHARED int changed; do { __syncthreads(); if (T == 0) changed = 0; __syncthreads(); if (o[T] > o[T + 1]) { o[T]--; changed = 1; } __syncthreads(); } while (changed); }
KERNEL bad_until_own_is_stable(float *o) { while (o[T] > 0.25f) { o[T] *= 0.5f; __syncthreads(); } }
KERNEL bad_on_data(int *o) { if (o[GID] == 42) __syncthreads(); o[0] = 1; }
KERNEL bad_on_root(float *o) { if (__builtin_sqrtf(o[T]) > 4) __syncthreads(); o[0] = 1; }
KERNEL ok_row_per_block(int *starts, int *o) { for (int j = starts[blockIdx.x]; j < starts[blockIdx.x + 1]; j += blockDim.x) { o[j + T]++; __syncthreads(); } }
KERNEL bad_row_per_thread(int *starts, int *o) { for (int j = starts[GID]; j < starts[GID + 1]; j++) { o[j]++; __syncthreads(); } }
KERNEL ok_block_returns(int *o, int n) { if (blockIdx.x * blockDim.x >= n) return; __syncthreads(); o[GID] = 1; }
KERNEL bad_thread_returns(int *o, int n) { if (GID >= n) return; __syncthreads(); o[GID] = 1; }
KERNEL ok_block_from_global_id(int *o, int n) { if (GID / blockDim.x >= n) return; __syncthreads(); o[GID] = 1; }
KERNEL ok_numbered_by_128(int *o, int n) { int i = blockIdx.x * 128 + T; if (i / 128 >= n) return; __syncthreads(); o[i] = 1; }
KERNEL ok_below_size(int *o) { if (T < blockDim.x) __syncthreads(); o[T] = 1; }
KERNEL ok_whole_tiles(int *o, int tiles) { for (int i = T; i < tiles * blockDim.x; i += blockDim.x) { o[i]++; __syncthreads(); } }
KERNEL ok_rounded_up(int *o, int n) { int end = (n + 255) / 256 * 256; for (int i = T; i < end; i += 256) { if (i < n) o[i]++; __syncthreads(); } }
KERNEL ok_stride_128(int *o) { for (int i = T; i < 512; i += 128) { o[i]++; __syncthreads(); } }
KERNEL ok_stride_of_fours(int *o) { for (int i = T * 4; i < 4096; i += 256) { o[i]++; __syncthreads(); } }
KERNEL bad_ragged_constant(int *o) { for (int i = T; i < 1000; i += 256) { o[i]++; __syncthreads(); } }
BOUNDED(256) bad_long_ragged(int *o) { for (int i = T; i < 100000; i += 256) { o[i]++; __syncthreads(); } }
KERNEL bad_grid_stride(int *o, long n) { for (long i = GID; i < n; i += gridDim.x * blockDim.x) { o[i]++; __syncthreads(); } }
KERNEL ok_asserted(int *o, int n) { assert(n % blockDim.x == 0); for (int i = T; i < n; i += blockDim.x) { o[i]++; __syncthreads(); } }
KERNEL ok_assumed(int *o, int n) { __builtin_assume(n % 256 == 0); for (int i = T; i < n; i += 256) { o[i]++; __syncthreads(); } }
KERNEL ok_checked(int *o, int n) { if (n % 256) return; for (int i = T; i < n; i += 256) { o[i]++; __syncthreads(); } }
KERNEL ok_bounds_asserted(int *o, int n) { assert(T < n); __syncthreads(); o[T] = 1; }
BOUNDED(128) ok_within_bounds(int *o) { if (T < 128) __syncthreads(); o[T] = 1; }
BOUNDED(512) bad_past_half(int *o) { if (T < 256) __syncthreads(); o[T] = 1; }
KERNEL bad_only_when_large(int *o) { if (T < 512) __syncthreads(); o[T] = 1; }
KERNEL bad_first_row(int *o) { if (threadIdx.y == 0) __syncthreads(); o[T] = 1; }
KERNEL bad_first_layer(int *o) { if (threadIdx.z < 1) __syncthreads(); o[T] = 1; }
KERNEL bad_in_one_mode(int *o, int mode, int n) { if (mode == 7 && T < n) __syncthreads(); o[T] = 1; }
KERNEL bad_in_last_block(int *o) { if (blockIdx.x == gridDim.x - 1 && T > 9) return; __syncthreads(); o[T] = 1; }
KERNEL bad_both_arms(int *o, float *f) { if (T < 128) { o[T] = 1; __syncthreads(); f[T] = 2; } else { f[T] = 3; __syncthreads(); o[T] += 4; } }
KERNEL ok_uniform_arms(int *o, float *f, int c) { if (c) { o[T] = 1; __syncthreads(); f[T] = 2; } else { f[T] = 3; __syncthreads(); o[T] += 4; } }
KERNEL bad_switch(int *o) { switch (T % 3) { case 0: o[T] = 4; break; case 1: __syncthreads(); default: o[T]++; } }
KERNEL bad_continue(int *o, int n) { for (int i = 0; i < n; i++) { if (o[i * 256 + T] < 0) continue; __syncthreads(); } }
KERNEL ok_search_then_wait(int *o, int n) { for (int r = 0; r < n; r++) { int i = T; while (o[i] > r && i < 999) i++; o[T] = i; __syncthreads(); } }
KERNEL ok_variable_reused(int *o, int n) { int k = T; o[k] = 1; k = n; if (k > 3) __syncthreads(); }
KERNEL bad_flag_from_branch(int *o) { bool go = false; if (T % 2) go = true; o[T] = 1; if (go) __syncthreads(); }
KERNEL bad_through_reference(int *o, int n) { int t = T; if (min(t, n) < 3) __syncthreads(); o[t] = 1; }
KERNEL bad_by_lane(int *o) { if (lane_id() == 0) __syncthreads(); o[T] = 1; }
KERNEL bad_by_vote(int *o) { if (any(T == 3)) __syncthreads(); o[T] = 1; }
KERNEL ok_lane_cancels(int *o) { if ((T - lane_id()) % WARP == 0) __syncthreads(); o[T] = 1; }
KERNEL ok_outside_function(int *o) { if (outside(T)) __syncthreads(); o[T] = 1; }
KERNEL ok_overwritten_outside(int *o) { int k = T; fill(&k); if (k) __syncthreads(); o[T] = 1; }
KERNEL bad_behind_unknown(int *o) { if (outside(1)) { o[9] = 2; if (T < 5) __syncthreads(); } o[T] = 1; }
KERNEL ok_table_of_one_value(int *o, int n) { SHARED int s[256]; s[T] = n; __syncthreads(); if (s[255 - T] > 2) __syncthreads(); o[T] = 1; }
KERNEL bad_table_of_ids(int *o) { SHARED int s[256]; s[T] = T; __syncthreads(); if (s[255 - T] > 2) __syncthreads(); o[T] = 1; }

struct Place { int thread, block; DEVICE bool is_first() const { return thread == 0; } };
DEVICE Place place() { return {(int)T, (int)blockIdx.x}; }
KERNEL bad_field(int *o) { Place p = place(), q = p; if (q.is_first()) __syncthreads(); o[T] = 1; }
KERNEL ok_other_field(int *o) { Place p = place(), q = p; if (q.block == 0) __syncthreads(); o[q.thread] = 1; }
struct Options { float *data; int count, rounds; };
KERNEL bad_count_in_struct(Options o) { if (GID >= o.count) return; __syncthreads(); o.data[T] = 1; }
KERNEL ok_rounds_in_struct(Options o) { for (int r = 0; r < o.rounds; r++) { if (GID < o.count) o.data[T]++; __syncthreads(); } }
template <class F> DEVICE void each(int first, int end, F f) { for (int i = first; i < end; i += 256) f(i); }
KERNEL bad_lambda(int *o, int n) { each(T, n, [&](int i) { o[i]++; __syncthreads(); }); }
KERNEL ok_lambda(int *o, int n) { each(0, n, [&](int i) { o[i + T]++; __syncthreads(); }); }
APART void wait_if(bool c) { if (c) __syncthreads(); }
KERNEL bad_own_argument(int *o) { wait_if(T < 7); o[T] = 1; }
KERNEL ok_shared_argument(int *o, int n) { wait_if(n < 7); o[T] = 1; }
APART void wait_below(int n) { if (T < n) __syncthreads(); }
KERNEL ok_all_are_below(int *o) { wait_below(blockDim.x); o[T] = 1; }
__attribute__((device)) void inlined_and_left(int n) { if (T < n) __syncthreads(); }
KERNEL ok_left_over(int *o) { inlined_and_left(blockDim.x); o[T] = 1; }
APART int own_index() { return GID; }
KERNEL bad_result(int *o, int n) { if (own_index() < n) __syncthreads(); o[T] = 1; }
APART void deeper(int *o) { o[1]++; wait_if(true); }
KERNEL bad_two_calls_deep(int *o) { if (T & 4) deeper(o); }
APART void bad_unused_helper(int *o) { if (T < 9) __syncthreads(); o[T] = 1; }
#ifdef __HIP__
BOUNDED(512) ok_staggered_waves(int *o, int n) { bool late = T >= 256; if (late) __builtin_amdgcn_s_barrier(); for (int i = 0; i < n; i++) { o[T]++; __builtin_amdgcn_s_barrier(); } if (!late) __builtin_amdgcn_s_barrier(); }
BOUNDED(512) bad_staggered_once(int *o, int n) { if (T >= 256) __builtin_amdgcn_s_barrier(); for (int i = 0; i < n; i++) { o[T]++; __builtin_amdgcn_s_barrier(); } }
KERNEL bad_first_lane_of_wave(int *o) { if (__builtin_amdgcn_readfirstlane(T) == 0) asm volatile("s_waitcnt lgkmcnt(0)\n\ts_barrier"); o[T] = 1; }
KERNEL ok_wave_barrier(int *o) { if (T < 9) __builtin_amdgcn_wave_barrier(); o[T] = 1; }
#else
KERNEL ok_until_none(int *o) { while (__nvvm_bar0_or(o[T] > 0)) { o[T]--; __syncthreads(); } }
KERNEL bad_counting_barrier(int *o) { if (T < 40) o[T] = __nvvm_bar0_popc(o[T]); }
#endif
