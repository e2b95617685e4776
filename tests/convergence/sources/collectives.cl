// flags: -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib
// flags: -cl-std=CL2.0 --target=spirv64
#define WAIT work_group_barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define L get_local_id(0)

kernel void ok_reduce(global int *o, local int *s) { s[L] = o[get_global_id(0)]; for (size_t k = get_local_size(0) / 2; k; k /= 2) { WAIT; if (L < k) s[L] += s[L + k]; } o[0] = s[0]; }
kernel void ok_any(global int *o) { if (work_group_any(o[L] > 1)) WAIT; o[L] = 1; }
kernel void ok_longest(global int *o) { int n = work_group_reduce_max(o[L]); for (int i = 0; i < n; i++) WAIT; }
kernel void ok_broadcast(global int *o) { if (work_group_broadcast(o[L], 0)) WAIT; o[L] = 1; }
kernel void bad_subgroup_vote(global int *o) { if (sub_group_any(L == 3)) WAIT; o[L] = 1; }
kernel void bad_scan(global int *o) { if (o[L]) o[L] = work_group_scan_inclusive_add(1); }
kernel void bad_copy(global int *o, local int *s) { if (L == 0) { event_t e = async_work_group_copy(s, o, 64, 0); wait_group_events(1, &e); } }
kernel void ok_whole_subgroups(global int *o) { if (get_sub_group_id() == 1) { sub_group_barrier(CLK_LOCAL_MEM_FENCE); o[L] = sub_group_reduce_add(o[L]); } }
kernel void bad_some_lanes(global int *o) { if (get_sub_group_local_id() < 3) sub_group_barrier(CLK_LOCAL_MEM_FENCE); o[L] = 1; }
kernel void bad_one_subgroup(global int *o) { if (get_sub_group_id() == 0) WAIT; o[L] = 1; }
kernel void bad_ticket(global int *o) { if (atomic_inc(o) == 0) WAIT; o[L + 1] = 1; }
kernel void bad_clamped(global int *o) { for (int i = 0; i < clamp((int)L, 1, 4); i++) WAIT; o[L] = 1; }
kernel void ok_group_start(global int *o, uint n) { if (get_global_id(0) - L < n) WAIT; o[L] = 1; }
kernel void bad_global_linear(global int *o, uint n) { if (get_global_linear_id() >= n) return; WAIT; o[L] = 1; }
kernel void bad_vector(global int *o, int2 size) { int2 at = (int2)(get_global_id(0), get_global_id(1)); if (at.x >= size.x || at.y >= size.y) return; WAIT; o[L] = 1; }
GROUP(8, 8, 1) kernel void ok_all_of_64(global int *o) { if (get_local_id(1) * 8 + L < 64 && get_local_id(2) == 0) WAIT; o[L] = 1; }
GROUP(8, 8, 2) kernel void bad_half_of_128(global int *o) { if (get_local_linear_id() < 64) WAIT; o[L] = 1; }
GROUP(1, 1, 1) kernel void ok_alone(global int *o, int n) { if (get_global_id(0) < n && atomic_inc(o)) WAIT; o[1] = 1; }
GROUP(64, 1, 1) kernel void ok_clamped_away(global int *o) { if (max((int)L, 64) == 64) WAIT; o[L] = 1; }
