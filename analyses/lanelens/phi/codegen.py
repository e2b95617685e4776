"""Compiles one function for an AMD GPU with the bundled LLVM. Worker only."""

import os
import re
from dataclasses import dataclass

from lanelens.phi.usage import SYMBOL, Usage, read_usage

_BREAK = "-amdgpu-codegenprepare-break-large-phis"
_FORCE = "-amdgpu-codegenprepare-force-break-large-phis"
_UNKNOWN_CPU = "is not a recognized processor"
_PLACE = re.compile(r"^.*?error: ")


@dataclass(frozen=True, slots=True)
class Build:
    text: str
    """A module without a triple or data layout, which defines `SYMBOL`."""
    triple: str
    cpu: str
    features: str
    threshold: int
    breaks: bool = True
    forces: bool = False


@dataclass(frozen=True, slots=True)
class Refusal:
    """LLVM will not compile this, however PHIs are treated."""

    reason: str


def compile_function(build: Build) -> Usage | Refusal:
    from llvmlite import binding as llvm  # noqa: PLC0415 - never in the main process.

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Options are process-wide, so each is set on every call.
    for option in (
        f"{_BREAK}={int(build.breaks)}",
        f"{_BREAK}-threshold={build.threshold}",
        f"{_FORCE}={int(build.forces)}",
        "-pass-remarks-analysis=kernel-resource-usage",
        "-disable-auto-upgrade-debug-info=0",
        "-allow-incomplete-ir=0",
    ):
        llvm.set_option("lanelens", option)
    target = llvm.Target.from_triple(build.triple)
    with (
        target.create_target_machine(build.cpu, build.features, codemodel="default") as machine,
        llvm.create_context() as context,
    ):
        if _UNKNOWN_CPU in _printed():
            return Refusal(f"LLVM knows no GPU '{build.cpu}'; name one such as gfx90a or gfx1100")
        machine.set_asm_verbosity(True)
        header = f'target datalayout = "{machine.target_data}"\n'
        try:
            module = llvm.parse_assembly(header + build.text, context)
        except (RuntimeError, UnicodeDecodeError) as error:
            return _rejected(error)
        with module:
            module.triple = build.triple
            try:
                module.verify()
            except (RuntimeError, UnicodeDecodeError) as error:
                return _rejected(error)
            module.get_function(SYMBOL).linkage = "external"  # Or it may be dropped as unused.
            assembly = machine.emit_assembly(module)
    return read_usage(assembly, _printed()) or Refusal(
        f"LLVM emits no code for it on {build.cpu}; its target features may need another GPU"
    )


def _rejected(error: Exception) -> Refusal:
    lines = str(error).removeprefix("LLVM IR parsing error\n").strip().splitlines() or [""]
    return Refusal(f"LLVM rejects it: {_PLACE.sub('', lines[0])[:300]}")


def _printed() -> str:
    """LLVM prints warnings and remarks. In a worker they go to a file, emptied for each call."""
    with open(2, "rb", buffering=0, closefd=False) as log:
        log.seek(0, os.SEEK_SET)
        return log.readall().decode(errors="replace").replace("\r\n", "\n")
