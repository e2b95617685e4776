"""What LLVM knows about its intrinsics, whatever a file's declarations say."""

from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from lanelens.ir.names import plain


class Intrinsic(NamedTuple):
    name: str
    """Without type suffixes."""
    flags: frozenset[str]
    """`convergent` and `overloaded`; on amdgcn, whether its result is `divergent` or `uniform`."""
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
_LONGEST_NAME = 200


@cache
def _table() -> dict[str, str]:
    lines = Path(__file__).with_name("intrinsics.txt").read_text(encoding="utf-8").splitlines()
    return dict(line.partition(" ")[::2] for line in lines if not line.startswith("#"))


@lru_cache(maxsize=4096)
def intrinsic(callee: str | None) -> Intrinsic | None:
    """For a name such as `@llvm.ctpop.i32`. One that LLVM does not know is a plain function."""
    if not callee or not (full := plain(callee)).startswith("llvm."):
        return None
    if full in _OBSOLETE:
        return Intrinsic(full, frozenset(["convergent"]), _OBSOLETE[full])
    name = full[:_LONGEST_NAME]
    while name and name not in _table():
        name = name.rpartition(".")[0]
    flags = frozenset(_table().get(name, "").split())
    return Intrinsic(name, flags) if name == full or "overloaded" in flags else None
