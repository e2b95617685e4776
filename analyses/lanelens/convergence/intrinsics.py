"""What convergence needs of an intrinsic beyond the table in `ir`, which has its attributes."""

import re
from functools import lru_cache
from typing import NamedTuple

from lanelens.ir.intrinsics import lookup
from lanelens.ir.names import plain


class Intrinsic(NamedTuple):
    name: str
    """Without type suffixes."""
    flags: frozenset[str]
    """`convergent`; on amdgcn, whether its result is `divergent` or `uniform`."""
    replacement: str = ""
    """What LLVM turns an obsolete one into as it reads the file. The new call has no bundle."""


_OBSOLETE = {
    f"llvm.nvvm.{old}": f"llvm.nvvm.barrier.cta.{new}"
    for old, new in {
        "barrier0": "sync.aligned.all",
        "barrier.n": "sync.aligned.all",
        "bar.sync": "sync.aligned.all",
        "barrier": "sync.aligned.count",
        "barrier.sync": "sync.all",
        "barrier.sync.cnt": "sync.count",
        "barrier0.popc": "red.popc.aligned.all",
        "barrier0.and": "red.and.aligned.all",
        "barrier0.or": "red.or.aligned.all",
    }.items()
}
# These two lie in the AMDGPU backend's code. A test asks opt about every name.
_DIVERGENT = re.compile(
    r"llvm\.(r600\.read\.tidig\..|amdgcn\.("
    r"(call|init)\.whole\.wave|dead|if|else|loop|inverse\.ballot|live\.mask|ps\.live|writelane|"
    r"workitem\.id\..|mbcnt\..*|(mov|update)\.dpp8?|permlane(?!64).*|interp\.(mov|p[12](\.f16)?)|"
    r"ds\.((load|read)\.tr|ordered|swizzle).*|global\.load\.tr.*|lds\.(direct|param)\.load|"
    r"(flat|global|image|(raw|struct)(\.ptr)?\.buffer)\.atomic\.(?!sub\.clamp).*|"
    r"(mfma|smfmac|wmma|swmmac)\..*))"
)
_UNIFORM = re.compile(
    r"llvm\.amdgcn\.(ballot|[fi]cmp|if\.break|read(first)?lane|s\.(getpc|getreg|mem(real)?time)|"
    r"(cluster\.)?workgroup\.(max\.)?(flat\.id|id\..))"
)


@lru_cache(maxsize=4096)
def intrinsic(callee: str | None) -> Intrinsic | None:
    """For a name such as `@llvm.ctpop.i32`. One that LLVM does not know is a plain function."""
    if not callee:
        return None
    if (full := plain(callee)) in _OBSOLETE:
        return Intrinsic(full, frozenset(["convergent"]), _OBSOLETE[full])
    known = lookup(callee)
    if known is None:
        return None
    holds = {
        "convergent": "convergent" in known.attributes,
        "divergent": _DIVERGENT.fullmatch(known.name),
        "uniform": _UNIFORM.fullmatch(known.name),
    }
    return Intrinsic(known.name, frozenset(flag for flag in holds if holds[flag]))
