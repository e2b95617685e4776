"""LaneLens's analyses of LLVM IR, as a library.

The names in `__all__` are the public API. Everything else may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lanelens.core.analysis import Comparison, RequestError
    from lanelens.core.findings import Finding, Severity
    from lanelens.core.settings import Settings, SettingsError
    from lanelens.snapshot.snapshot import Drawing, Snapshot

__all__ = [
    "Comparison",
    "Drawing",
    "Finding",
    "RequestError",
    "Settings",
    "SettingsError",
    "Severity",
    "Snapshot",
]

_HOMES = ("core.settings", "snapshot.snapshot")


def __getattr__(name: str) -> Any:
    # On first use, since every worker process imports this package and needs little of it.
    if name not in __all__:
        raise AttributeError(f"module 'lanelens' has no attribute '{name}'")
    homes = (vars(import_module(f"lanelens.{each}")) for each in _HOMES)
    return next(home[name] for home in homes if name in home)
