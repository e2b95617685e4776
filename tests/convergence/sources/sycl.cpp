// flags: -x cl -cl-std=clc++2021 --target=spir64
// The shape of what DPC++ emits: ids in built-in vectors, behind layers of small classes.
extern "C" const __global ulong3 __spirv_BuiltInGlobalInvocationId, __spirv_BuiltInLocalInvocationId, __spirv_BuiltInWorkgroupId, __spirv_BuiltInWorkgroupSize;
extern "C" const __global uint __spirv_BuiltInSubgroupLocalInvocationId;
ulong __spirv_LocalInvocationId_y();
void __spirv_ControlBarrier(int scope, int memory, int order);
int __spirv_GroupIAdd(int scope, int operation, int value);
bool __spirv_GroupAny(int scope, bool value);

struct id { ulong at[1]; ulong operator[](int axis) const { return at[axis]; } };
struct nd_item {
  id global_id, local_id, group, range;
  void barrier() const { __spirv_ControlBarrier(2, 2, 272); }
};
static nd_item item() { return {{__spirv_BuiltInGlobalInvocationId.x}, {__spirv_BuiltInLocalInvocationId.x}, {__spirv_BuiltInWorkgroupId.x}, {__spirv_BuiltInWorkgroupSize.x}}; }
static void group_barrier(int scope) { __spirv_ControlBarrier(scope, scope, 912); }
template <class F> static void launch(F f) { f(item()); }

kernel void bad_returns(global int *o, ulong n) { launch([=](nd_item it) { if (it.global_id[0] >= n) return; it.barrier(); o[it.local_id[0]] = 1; }); }
kernel void ok_group_returns(global int *o, ulong n) { launch([=](nd_item it) { if (it.group[0] >= n) return; it.barrier(); o[it.local_id[0]] = 1; }); }
kernel void ok_halving(global int *o) { launch([=](nd_item it) { for (ulong k = it.range[0] / 2; k; k /= 2) { if (it.local_id[0] < k) o[it.local_id[0]]++; it.barrier(); } }); }
kernel void bad_half(global int *o) { launch([=](nd_item it) { if (it.local_id[0] < 128) group_barrier(2); o[0] = 1; }); }
kernel void ok_subgroups(global int *o) { launch([=](nd_item it) { if (it.local_id[0] < 128) group_barrier(3); o[0] = 1; }); }
kernel void bad_lanes(global int *o) { if (__spirv_BuiltInSubgroupLocalInvocationId & 1) group_barrier(3); o[0] = 1; }
kernel void bad_sum_of_one_row(global int *o) { if (__spirv_LocalInvocationId_y() == 0) o[0] = __spirv_GroupIAdd(2, 0, 1); }
kernel void ok_any(global int *o) { if (__spirv_GroupAny(2, item().local_id[0] == 3)) group_barrier(2); o[0] = 1; }
