"""Whether the target has the instructions that a function uses."""

import re
from collections.abc import Iterator

from lanelens.amx.intrinsics import TileCall, Usage
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Problem, Severity
from lanelens.core.rules import rule

_SAPPHIRE = ("amx-tile", "amx-int8", "amx-bf16")
_GRANITE_D = (*_SAPPHIRE, "amx-fp16", "amx-complex")
_PROCESSORS = {
    "sapphirerapids": _SAPPHIRE,
    "emeraldrapids": _SAPPHIRE,
    "graniterapids": (*_SAPPHIRE, "amx-fp16"),
    "graniterapids-d": _GRANITE_D,
    "graniterapids_d": _GRANITE_D,
    "diamondrapids": (*_GRANITE_D, "amx-fp8", "amx-tf32", "amx-movrs", "amx-avx512", "avx10.2"),
}
_WITHOUT_AMX = re.compile(
    r"|generic|x86-64(-v[234])?|znver[1-5]|skx|(has|broad)well|(sandy|ivy)bridge|nehalem|core.*"
    r"|(sky|cascade|cooper|cannon|ice|tiger|rocket|alder|raptor|meteor|arrow|lunar|panther)lake.*"
)


def _available(fn: FunctionFacts) -> set[str] | None:
    """None where the processor or the attributes are not known."""
    target, attributes = fn.scope.target, fn.attributes
    cpu = attributes.get('"target-cpu"') or target.cpu
    if attributes.groups or not (cpu in _PROCESSORS or _WITHOUT_AMX.fullmatch(cpu)):
        return None
    features = set(_PROCESSORS.get(cpu, ()))
    own = attributes.get('"target-features"') or ""
    for flag in f"{own},{target.features}".split(","):
        name = flag.lstrip("+-").removesuffix("-512")
        if flag == "-amx-tile":
            features = {each for each in features if not each.startswith("amx-")}
        elif flag.startswith("-"):
            features.discard(name)
        else:
            features |= {name, "amx-tile"} if name.startswith("amx-") else {name}
    return features


def needed(call: TileCall) -> tuple[str, ...]:
    feature = call.intrinsic.feature
    return (feature, "avx10.2") if feature == "amx-avx512" else (feature,)


@rule("amx/target-feature-missing", Severity.HINT)
def target_feature_missing(fn: FunctionFacts) -> Iterator[Problem]:
    """A tile intrinsic needs a feature that neither the attributes nor the processor give.

    llc aborts on it, unless `-mattr` or `-mcpu` adds the feature. A `RUN:` line and the target
    settings count too. Nothing is reported for a processor that LaneLens does not know.

    ```llvm
    define void @multiply() "target-features"="+amx-int8" {
      call void @llvm.x86.tdpbf16ps(i8 0, i8 1, i8 2)
      ret void
    }
    ```

    With the feature:

    ```llvm
    define void @multiply() "target-features"="+amx-bf16" {
      call void @llvm.x86.tdpbf16ps(i8 0, i8 1, i8 2)
      ret void
    }
    ```
    """
    calls = fn.derive(Usage).calls.values()
    available = _available(fn) if calls else None
    if available is None:
        return
    missing: dict[str, TileCall] = {}
    for call in calls:
        for feature in needed(call):
            if feature not in available:
                missing.setdefault(feature, call)
    if missing:
        first, *others = dict.fromkeys(missing.values())
        flags = ",".join(f"+{feature}" for feature in missing)
        yield Problem(
            first.call.span,
            f'this function needs {flags}; llc aborts unless its "target-features" or '
            "-mattr add that",
            tuple(
                fn.note(each.call.span, f"{each.name} needs {' and '.join(needed(each))}")
                for each in others
            ),
        )
