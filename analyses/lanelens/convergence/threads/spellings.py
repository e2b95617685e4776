"""How CUDA, HIP, OpenCL, SYCL and HLSL spell thread ids, barriers and collectives in IR."""

import re
from collections.abc import Callable
from functools import lru_cache

from lanelens.convergence.intrinsics import intrinsic
from lanelens.convergence.threads.meanings import (
    Arithmetic,
    Atomic,
    Id,
    Reading,
    Special,
    Sync,
    Team,
    Wait,
)
from lanelens.ir.instructions import Call
from lanelens.ir.names import plain

_WAITING = ("arrier", "bar.", ".sync", "syncthreads", "mma.", "_group_", "_wgred_", "spirv_Group")
_AXES = "xyz"
_MANGLED = re.compile(r"_Z(\d{1,3})")

_PTX_REGISTERS = {
    "tid": Id.LOCAL,
    "ntid": Id.LOCAL_SIZE,
    "ctaid": Id.GROUP,
    "nctaid": Id.GROUPS,
    "laneid": Id.LANE,
    "warpid": Id.SUBGROUP,
    "warpsize": Id.SUBGROUP_SIZE,
    "cluster.ctaid": Id.IN_CLUSTER,
    "cluster.ctarank": Id.CLUSTER_RANK,
    "cluster.nctaid": Id.CLUSTER_SIZE,
    "cluster.nctarank": Id.CLUSTER_GROUPS,
    "clusterid": Id.CLUSTER,
    **{f"lanemask.{each}": Id[f"LANES_{each.upper()}"] for each in ("eq", "lt", "le", "gt", "ge")},
}
_OPENCL_QUERIES = {
    "local_id": Id.LOCAL,
    "global_id": Id.GLOBAL,
    "group_id": Id.GROUP,
    "local_size": Id.LOCAL_SIZE,
    "enqueued_local_size": Id.LOCAL_SIZE,
    "global_size": Id.GLOBAL_SIZE,
    "num_groups": Id.GROUPS,
    "global_offset": Id.GLOBAL_OFFSET,
    "local_linear_id": Id.LOCAL_LINEAR,
    "global_linear_id": Id.GLOBAL_LINEAR,
    "sub_group_local_id": Id.LANE,
    "sub_group_id": Id.SUBGROUP,
    "sub_group_size": Id.SUBGROUP_SIZE,
    "max_sub_group_size": Id.SUBGROUP_SIZE,
    "num_sub_groups": Id.SUBGROUPS,
}
_SPIRV_BUILT_INS = {
    "LocalInvocationId": Id.LOCAL,
    "GlobalInvocationId": Id.GLOBAL,
    "WorkgroupId": Id.GROUP,
    "WorkgroupSize": Id.LOCAL_SIZE,
    "EnqueuedWorkgroupSize": Id.LOCAL_SIZE,
    "GlobalSize": Id.GLOBAL_SIZE,
    "NumWorkgroups": Id.GROUPS,
    "GlobalOffset": Id.GLOBAL_OFFSET,
    "LocalInvocationIndex": Id.LOCAL_LINEAR,
    "GlobalLinearId": Id.GLOBAL_LINEAR,
    "SubgroupLocalInvocationId": Id.LANE,
    "SubgroupId": Id.SUBGROUP,
    "SubgroupSize": Id.SUBGROUP_SIZE,
    "SubgroupMaxSize": Id.SUBGROUP_SIZE,
    "NumSubgroups": Id.SUBGROUPS,
}
_SHADER_QUERIES = {
    "thread.id": Id.GLOBAL,
    "thread.id.in.group": Id.LOCAL,
    "flattened.thread.id.in.group": Id.LOCAL_LINEAR,
    "group.id": Id.GROUP,
    "workgroup.size": Id.LOCAL_SIZE,
    "num.workgroups": Id.GROUPS,
    "subgroup.id": Id.SUBGROUP,
    "subgroup.local.invocation.id": Id.LANE,
    "subgroup.size": Id.SUBGROUP_SIZE,
    "num.subgroups": Id.SUBGROUPS,
    "wave.getlaneindex": Id.LANE,
    "wave.get.lane.count": Id.SUBGROUP_SIZE,
}
_QUERIES = {
    **{f"llvm.nvvm.read.ptx.sreg.{name}": id_ for name, id_ in _PTX_REGISTERS.items()},
    **{f"{p}get_{name}": id_ for name, id_ in _OPENCL_QUERIES.items() for p in ("", "__ockl_")},
    **{
        f"__spirv_{p}{name}": id_ for name, id_ in _SPIRV_BUILT_INS.items() for p in ("", "BuiltIn")
    },
    **{f"llvm.{p}.{name}": id_ for name, id_ in _SHADER_QUERIES.items() for p in ("dx", "spv")},
    "llvm.amdgcn.workitem.id": Id.LOCAL,
    "llvm.amdgcn.workgroup.id": Id.GROUP,
    "llvm.amdgcn.wavefrontsize": Id.SUBGROUP_SIZE,
    "llvm.amdgcn.wave.id": Id.SUBGROUP,
    "llvm.amdgcn.cluster.workgroup.id": Id.IN_CLUSTER,
    "llvm.amdgcn.cluster.workgroup.flat.id": Id.CLUSTER_RANK,
    "llvm.amdgcn.cluster.id": Id.CLUSTER,
    "llvm.r600.read.tidig": Id.LOCAL,
    "llvm.r600.read.tgid": Id.GROUP,
    "llvm.r600.read.local.size": Id.LOCAL_SIZE,
    "__ockl_lane_u32": Id.LANE,
    "__kmpc_get_hardware_thread_id_in_block": Id.LOCAL_LINEAR,
}
_TRAPS = "llvm.trap llvm.ubsantrap __assertfail __assert_fail __devicelib_assert_fail"
_SPECIALS = {
    **dict.fromkeys(_TRAPS.split(), Reading(Special.TRAP)),
    "llvm.nvvm.exit": Reading(Special.EXIT),
    "llvm.amdgcn.endpgm": Reading(Special.EXIT),
    "llvm.amdgcn.dispatch.ptr": Reading(Special.DISPATCH_PACKET),
    "llvm.amdgcn.implicitarg.ptr": Reading(Special.IMPLICIT_ARGUMENTS),
}

WORKGROUP_BARRIER = Sync(Team.WORKGROUP, Wait.ALIGNED)
S_BARRIER = Sync(Team.WORKGROUP, Wait.ALIGNED, family="s_barrier")
WORKGROUP_SIGNAL = Sync(Team.WORKGROUP, Wait.ARRIVE, family="signal")
WHOLE_WARP = Sync(Team.SUBGROUP, Wait.ALIGNED, "operation")
ACTIVE_MASK = Sync(Team.SUBGROUP, Wait.NEVER, "operation", "active")
_WHOLE_WORKGROUP = -1

Row = tuple[Sync | Special | Arithmetic | Atomic, str]
"""A meaning, and the role of each operand in order."""


def ptx_barrier(action: str, *, is_aligned: bool, is_counted: bool) -> Sync:
    """`action` is `sync`, `arrive`, or `red.` and a reduction."""
    result = {"red.popc": "count", "red.and": "all", "red.or": "any"}.get(action, "")
    wait = Wait.ALIGNED if is_aligned and not is_counted else Wait.NAMED
    return Sync(
        Team.WORKGROUP, Wait.ARRIVE if action == "arrive" else wait, "barrier", result, "bar"
    )


def cluster_barrier(action: str, *, is_aligned: bool) -> Sync:
    if action == "arrive":
        return Sync(Team.CLUSTER, Wait.ARRIVE, family="cluster")
    return Sync(Team.SUBGROUP, Wait.ALIGNED) if is_aligned else Sync(Team.CLUSTER, Wait.NEVER)


def masked(family: str, result: str = "") -> Sync:
    return Sync(Team.SUBGROUP, Wait.MASKED, "operation", result, family)


def _among_active(result: str, roles: str) -> Row:
    return Sync(Team.SUBGROUP, Wait.NEVER, "operation", result), roles


def _nvvm_barrier(found: re.Match[str], _: str) -> Row:
    is_counted = found[3] == "count"
    sync = ptx_barrier(found[1], is_aligned=bool(found[2]), is_counted=is_counted)
    return sync, "name count value" if is_counted else "name value"


def _typed(name: str, types: str) -> str:
    """LLVM's name for `min`, `max` or `add`, by the first type in a mangled name."""
    if types[:1] in ("f", "d", "D"):
        return {"min": "minnum", "max": "maxnum", "add": "fadd"}.get(name, name)
    if name in ("min", "max"):
        return f"{'u' if types[:1] in ('h', 't', 'j', 'm', 'y') else 's'}{name}"
    return name


def _opencl_collective(found: re.Match[str], types: str) -> Row:
    team, name = Team.WORKGROUP if found[1] == "work" else Team.SUBGROUP, found[2]
    if name.startswith("reduce_"):
        result = _typed(name.removeprefix("reduce_"), types)
    else:  # A broadcast may name its thread in three dimensions.
        result = "" if name == "broadcast" and len(types) > 2 else name
    return Sync(team, Wait.ALIGNED, "collective", result), "value lane"


def _spirv_collective(found: re.Match[str], _: str) -> Row:
    result = found[1].lower() if found[1] in ("All", "Any") else ""
    return Sync(Team.WORKGROUP, Wait.ALIGNED, "collective", result), "scope value"


def _opencl_atomic(found: re.Match[str], types: str) -> Row:
    name = {"exchange": "xchg", "inc": "increment", "dec": "decrement"}.get(found[1], found[1])
    return Atomic(f"u{name}" if name in ("min", "max") and "j" in types else name), "pointer value"


_MATH = "fabs|sqrt|floor|ceil|exp2?|log(?:2|10)?|sin|cos|tanh?|pow|fma|copysign"
_ROWS: dict[str, Row | Callable[[re.Match[str], str], Row]] = {
    r"llvm\.nvvm\.barrier\.cta\.(sync|arrive|red\.\w+)(\.aligned)?\.(all|count)": _nvvm_barrier,
    r"llvm\.nvvm\.barrier\.cluster\.(arrive|wait)(?:\.relaxed)?(\.aligned)?": lambda found, _: (
        cluster_barrier(found[1], is_aligned=bool(found[2])),
        "",
    ),
    r"llvm\.nvvm\.bar\.warp\.sync": (masked("bar.warp.sync"), "mask"),
    r"llvm\.nvvm\.shfl\.sync\.(\w+)\.\w+": lambda found, _: (
        masked(f"shfl.{found[1]}", f"shfl.{found[1]}"),
        "mask value lane clamp",
    ),
    r"llvm\.nvvm\.(?:vote\.(\w+)\.sync|redux\.sync\.([\w.]+))": lambda found, _: (
        masked(found[1] or found[2], _typed(found[1] or found[2], "i")),
        "mask value" if found[1] else "value mask",
    ),
    r"llvm\.nvvm\.(match\.\w+|elect)\.sync.*": lambda found, _: (
        masked(found[1], found[1]),
        "mask value",
    ),
    r"llvm\.nvvm\.(w?mma\.m\d.*|mma\.sp\..*|(ld|st)matrix\.sync\..*)": (WHOLE_WARP, ""),
    r"llvm\.nvvm\.(wgmma|setmaxnreg)\..*sync\.aligned.*": (WHOLE_WARP, ""),
    r"llvm\.nvvm\.activemask": (ACTIVE_MASK, ""),
    r"llvm\.nvvm\.vote\.(\w+)": lambda found, _: _among_active(found[1], "value"),
    r"llvm\.amdgcn\.s\.barrier": (S_BARRIER, ""),
    r"llvm\.amdgcn\.s\.cluster\.barrier": (Sync(Team.CLUSTER, Wait.ALIGNED), ""),
    r"llvm\.amdgcn\.ballot": _among_active("ballot", "value"),
    r"llvm\.amdgcn\.readfirstlane": _among_active("first", "value"),
    r"llvm\.(amdgcn|(dx|spv)\.wave)\.readlane": _among_active("broadcast", "value lane"),
    r"llvm\.amdgcn\.ds\.bpermute": _among_active("bpermute", "lane value"),
    r"llvm\.(?:dx|spv)\.wave\.(any|all)": lambda found, _: _among_active(found[1], "value"),
    r"__ockl_wf(any|all)_i32": lambda found, _: _among_active(found[1], "value"),
    r"llvm\.amdgcn\.mbcnt\.lo": (Special.LANES_BELOW_LOW, "mask value"),
    r"llvm\.amdgcn\.mbcnt\.hi": (Special.LANES_BELOW_HIGH, "mask value"),
    r"llvm\.(r600\.group\.barrier|(dx|spv)\.group\.memory\.barrier\.with\.group\.sync)|"
    r"(work_group_)?barrier|__syncthreads|__kmpc_barrier_simple_spmd": (WORKGROUP_BARRIER, ""),
    r"sub_group_barrier": (Sync(Team.SUBGROUP, Wait.ALIGNED), ""),
    r"(work|sub)_group_(all|any|broadcast|reduce_\w+|scan_\w+)": _opencl_collective,
    r"async_work_group_(strided_)?copy|wait_group_events|__ockl_wgred_\w+": (
        Sync(Team.WORKGROUP, Wait.ALIGNED, "collective"),
        "",
    ),
    r"(intel_)?sub_group_(shuffle|non_uniform|ballot|elect|clustered)\w*|"
    r"__spirv_(GroupNonUniform|Subgroup)\w+": _among_active("", ""),
    r"__spirv_ControlBarrier": (WORKGROUP_BARRIER, "scope"),
    r"__spirv_Group(\w+)": _spirv_collective,
    r"atom(?:ic)?_(?:fetch_)?(add|sub|inc|dec|xchg|exchange|min|max|and|or|xor)(?:_explicit)?": (
        _opencl_atomic
    ),
    r"__spirv_AtomicI(Add|Sub)": lambda found, _: (Atomic(found[1].lower()), "pointer - - value"),
    r"__spirv_AtomicI((?:In|De)crement)": lambda found, _: (Atomic(found[1].lower()), "pointer"),
    r"(?:__nv_|f)?(min|max)f?": lambda found, types: (Arithmetic(_typed(found[1], types)), "a b"),
    r"__(?:spirv_ocl|nv)_([su])_?(min|max)": lambda found, _: (
        Arithmetic(found[1] + found[2]),
        "a b",
    ),
    r"clamp": lambda _, types: (
        Arithmetic(f"{_typed('max', types)} {_typed('min', types)}"),
        "a b c",
    ),
    r"(__nv_u?)?mul24": (Arithmetic("mul"), "a b"),
    r"mad24": (Arithmetic("mul add"), "a b c"),
    r"(__nv_)?abs": (Arithmetic("abs"), "a"),
    r"popcount|__nv_popc": (Arithmetic("ctpop"), "a"),
    rf"(?:__nv_|__ocml_|__spirv_ocl_|native_)?({_MATH})(?:f|_f32|_f64)?": lambda found, _: (
        Arithmetic(found[1]),
        "a b c",
    ),
}


def mentions_waiting(text: str) -> bool:
    """Text without any of these words calls nothing that waits for other threads."""
    return any(word in text for word in _WAITING)


def query(name: str) -> Reading | None:
    """For a function or a built-in variable. Without an axis in its name, an operand gives it."""
    if name[-2:-1] in (".", "_") and name[-1] in _AXES and name[:-2] in _QUERIES:
        return Reading(_QUERIES[name[:-2]], {"axis": _AXES.index(name[-1])})
    return Reading(_QUERIES[name]) if name in _QUERIES else None


@lru_cache(maxsize=4096)
def _by_name(callee: str) -> Reading | Row | None:
    name, types = plain(callee), ""
    if known := intrinsic(callee):
        if known.replacement and name.startswith("llvm.nvvm.barrier0"):
            action = f"red{name.removeprefix('llvm.nvvm.barrier0')}"
            return ptx_barrier(action, is_aligned=True, is_counted=False), "value"
        name = known.replacement or known.name
    elif mangled := _MANGLED.match(name):
        end = mangled.end() + int(mangled[1])
        name, types = name[mangled.end() : end], name[end:]
    elif not name.startswith("__"):
        return None  # OpenCL's functions are overloaded, so a plain `barrier` is someone else's.
    elif name.startswith("__nv_") and name.endswith("f"):
        types = "f"
    if reading := query(name) or _SPECIALS.get(name):
        return reading
    for pattern, row in _ROWS.items():
        if found := re.fullmatch(pattern, name):
            return row(found, types) if callable(row) else row
    return None


def reading_of(call: Call) -> Reading | None:
    """For an intrinsic, or a function of which the module has no body."""
    callee, operands = call.callee_name or "", call.operands
    if callee.startswith("@llvm.amdgcn.s.barrier.signal") and operands:
        return Reading(WORKGROUP_SIGNAL) if operands[0].as_signed() == _WHOLE_WORKGROUP else None
    found = _by_name(callee) if callee else None
    if isinstance(found, Reading):
        has_axis = isinstance(found.meaning, Id) and not found.operands and operands
        return Reading(found.meaning, {"axis": operands[0]}) if has_axis else found
    return found and Reading(found[0], dict(zip(found[1].split(), operands, strict=False)))
