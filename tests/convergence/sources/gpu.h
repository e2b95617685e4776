// As much of CUDA and HIP as the kernels here need, spelt as their own headers spell it.
#define KERNEL extern "C" __attribute__((global)) void
#define BOUNDED(n) extern "C" __attribute__((global, launch_bounds(n), amdgpu_flat_work_group_size(1, n))) void
#define DEVICE __attribute__((device)) inline
#define APART __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define AXES(name, X, Y, Z) \
  struct name##_t { \
    __declspec(property(get = get_x)) unsigned x; __declspec(property(get = get_y)) unsigned y; __declspec(property(get = get_z)) unsigned z; \
    static DEVICE unsigned get_x() { return X; } static DEVICE unsigned get_y() { return Y; } static DEVICE unsigned get_z() { return Z; } \
  }; extern const __attribute__((device, weak)) name##_t name;
#ifdef __HIP__
#define B(name, axis) __builtin_amdgcn_##name##_##axis()
AXES(threadIdx, B(workitem_id, x), B(workitem_id, y), B(workitem_id, z))
AXES(blockIdx, B(workgroup_id, x), B(workgroup_id, y), B(workgroup_id, z))
AXES(blockDim, B(workgroup_size, x), B(workgroup_size, y), B(workgroup_size, z))
AXES(gridDim, B(grid_size, x) / B(workgroup_size, x), B(grid_size, y) / B(workgroup_size, y), 1)
DEVICE void __syncthreads() { __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); __builtin_amdgcn_s_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"); }
DEVICE int lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
DEVICE int any(int p) { return __builtin_amdgcn_ballot_w64(p) != 0; }
#define WARP 64
#else
#define B(name, axis) __nvvm_read_ptx_sreg_##name##_##axis()
AXES(threadIdx, B(tid, x), B(tid, y), B(tid, z))
AXES(blockIdx, B(ctaid, x), B(ctaid, y), B(ctaid, z))
AXES(blockDim, B(ntid, x), B(ntid, y), B(ntid, z))
AXES(gridDim, B(nctaid, x), B(nctaid, y), B(nctaid, z))
DEVICE int lane_id() { int lane; asm("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane; }
DEVICE int any(int p) { return __nvvm_vote_any_sync(~0u, p); }
DEVICE unsigned ballot(unsigned mask, int p) { return __nvvm_vote_ballot_sync(mask, p); }
DEVICE int shfl(unsigned mask, int v, int lane, int width = 32) { return __nvvm_shfl_sync_idx_i32(mask, v, lane, (32 - width) << 8 | 31); }
DEVICE int shfl_down(unsigned mask, int v, int by, int width = 32) { return __nvvm_shfl_sync_down_i32(mask, v, by, (32 - width) << 8 | 31); }
DEVICE int shfl_xor(unsigned mask, int v, int by) { return __nvvm_shfl_sync_bfly_i32(mask, v, by, 31); }
DEVICE void syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
#define WARP 32
#endif
DEVICE int atomicAdd(int *p, int v) { return __atomic_fetch_add(p, v, __ATOMIC_RELAXED); }
template <class T> DEVICE const T &min(const T &a, const T &b) { return b < a ? b : a; }
#define assert(c) ((c) ? (void)0 : __builtin_trap())
#define T threadIdx.x
#define GID (blockIdx.x * blockDim.x + threadIdx.x)
