"""The `registers` report: one function compiled with breaking off, as decided, and forced."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lanelens.core.analysis import Report, ReportKind, ReportRequest, RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Code, Paragraph, Passage, Strong, Table
from lanelens.ir.names import plain
from lanelens.llvm.client import limits_for
from lanelens.llvm.rewrite import Rewritten, sendable
from lanelens.phi.codegen import Build, Refusal, compile_function
from lanelens.phi.excerpt import excerpt
from lanelens.phi.gpu import TARGET_CPU, chosen_cpu
from lanelens.phi.usage import SYMBOL, Usage
from lanelens.phi.wording import listed
from lanelens.worker.client import Failure, call

DEFAULT_CPU = "gfx90a"

_SLOWER_THAN_VERIFYING = 12
_MODES = {"off": "Breaking off", "decided": "As decided", "forced": "Forced"}
_FIGURES = {
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "total_vgprs": "VGPRs with AGPRs",
    "sgprs": "SGPRs",
    "vgpr_spills": "VGPR spills",
    "sgpr_spills": "SGPR spills",
    "scratch_bytes": "Scratch bytes per lane",
    "occupancy": "Occupancy (waves per SIMD)",
}
_COSTS = {
    "total_vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "vgpr_spills": "VGPR spills",
    "sgpr_spills": "SGPR spills",
    "scratch_bytes": "scratch bytes",
    "occupancy": "occupancy",
}
_SHADERS = tuple(f"amdgpu_{stage}" for stage in ("vs", "gs", "ps", "cs", "hs", "es", "ls"))
_GPU_ATTRIBUTE = re.compile(rf'(?:{TARGET_CPU}|"target-features")\s*=\s*"[^"]*"')
_DEBUG_VERSION = re.compile(r'(?<=!")Debug Info Version(?=")')

Results = Mapping[str, Usage | Failure]


def _run(fn: FunctionFacts, request: ReportRequest) -> Report:
    name = fn.function.name
    build = _build(fn, request.options.get("cpu", ""))
    limits = limits_for(build.text, fn.scope.settings.llvm)
    limits = replace(limits, seconds=limits.seconds * _SLOWER_THAN_VERIFYING)
    results: dict[str, Usage | Failure] = {}
    for step, (mode, heading) in enumerate(_MODES.items(), 1):
        request.progress(f"Compiling {name} for {build.cpu}: {heading.lower()} ({step} of 3)")
        variant = replace(build, breaks=mode != "off", forces=mode == "forced")
        result = call(compile_function, variant, limits=limits, cancelled=request.cancelled)
        if isinstance(result, Refusal):
            hint = " (this dump lacks its module: use -print-module-scope)" * fn.scope.is_fragment
            reason = result.reason.replace(SYMBOL, name[1:])
            raise RequestError(f"{name} cannot be compiled: {reason}{hint}")
        if isinstance(result, Failure):
            result = Failure(result.reason.replace(SYMBOL, name[1:]))
        results[mode] = result
    if isinstance(first := results["off"], Failure) and not _usages(results):
        raise RequestError(f"{name} cannot be compiled for {build.cpu}: LLVM {first.reason}")
    title = f"Registers of {name} on {build.cpu}"
    passages = [
        Paragraph(Strong(title)),
        _table(results),
        *_remarks(results),
        *_assumptions(fn, request),
    ]
    data = {"function": plain(name), "triple": build.triple, "cpu": build.cpu}
    return Report(title, passages, data | {mode: _record(each) for mode, each in results.items()})


def _build(fn: FunctionFacts, asked_cpu: str) -> Build:
    function, target = fn.function, fn.scope.target
    if target.triple and target.arch != "amdgcn":
        raise RequestError(f"registers are measured for amdgcn, but the target is {target.triple}")
    if function.has_errors:
        raise RequestError(f"{function.name} has syntax errors; fix those first")
    cpu = asked_cpu or chosen_cpu(fn) or DEFAULT_CPU
    if not re.fullmatch(r"[-\w]+", cpu, re.ASCII):
        raise RequestError(f"'{cpu}' is not the name of a GPU; name one such as {DEFAULT_CPU}")
    # Debug info changes no register, and LLVM drops it when it has no version.
    text = _DEBUG_VERSION.sub("Debug Info Ignored", excerpt(fn, SYMBOL))
    features = target.features
    if cpu != (chosen_cpu(fn) or cpu):  # The file's features belong to another GPU.
        text, features = _GPU_ATTRIBUTE.sub(f'{TARGET_CPU}="{cpu}"', text), ""
    is_shader = any(each in function.signature.result_attributes for each in _SHADERS)
    triple = target.triple or f"amdgcn-amd-{'amdpal' if is_shader else 'amdhsa'}"
    text = Rewritten(text, sendable(text)).text
    return Build(text, triple, cpu, features, fn.scope.settings.phi.threshold)


def _usages(results: Results) -> dict[str, Usage]:
    return {mode: each for mode, each in results.items() if isinstance(each, Usage)}


def _record(result: Usage | Failure) -> dict[str, Any]:
    if isinstance(result, Failure):
        return {"error": f"LLVM {result.reason}"}
    return {key: getattr(result, key) for key in _FIGURES}


def _table(results: Results) -> Table:
    def cell(result: Usage | Failure, key: str) -> str:
        if isinstance(result, Failure):
            return "failed"
        return "n/a" if (figure := getattr(result, key)) is None else str(figure)

    has_agprs = any(usage.agprs for usage in _usages(results).values())
    rows = [
        [heading, *(cell(each, key) for each in results.values())]
        for key, heading in _FIGURES.items()
        if has_agprs or key != "total_vgprs"
    ]
    return Table(["", *_MODES.values()], rows)


def _remarks(results: Results) -> Iterator[Passage]:
    usages = _usages(results)
    for mode, result in results.items():
        if isinstance(result, Failure):
            yield Paragraph(f"{_MODES[mode]}: LLVM {result.reason}.")
    if len(usages) == len(_MODES):
        off, decided, forced = usages.values()
        yield Paragraph(
            f"Switching breaking off {_difference(decided, off)}. "
            f"Forcing it {_difference(decided, forced)}."
        )
    usage = next(iter(usages.values()))
    if not usage.is_entry_point:
        yield Paragraph("LLVM gives spill counts and occupancy only for kernels and shaders.")
    if usage.has_unknown_callee:
        yield Paragraph(
            "It calls code that is not in this file, which may need more registers, "
            "so its occupancy is not known."
        )


def _assumptions(fn: FunctionFacts, request: ReportRequest) -> Iterator[Passage]:
    if missing := fn.attributes.groups:
        yield Paragraph(f"It is compiled without {listed(missing)}, which this file lacks.")
    if not (request.options.get("cpu") or chosen_cpu(fn)):
        yield Paragraph(
            [
                f"Nothing names a GPU, so {DEFAULT_CPU} is assumed. Choose one with ",
                Code("--cpu"),
                " or the setting ",
                Code("target.cpu"),
                ".",
            ]
        )


def _difference(before: Usage, after: Usage) -> str:
    changes = []
    for key, noun in _COSTS.items():
        old, new = getattr(before, key), getattr(after, key)
        if old is not None and new is not None and old != new:
            what = _FIGURES[key] if key == "total_vgprs" and (before.agprs or after.agprs) else noun
            changes.append(f"{'raises' if new > old else 'lowers'} {what} from {old} to {new}")
    if changes:
        return listed(changes)
    return "gives the same code" if before.code == after.code else "changes the code but no total"


REGISTERS = ReportKind(
    "registers",
    "Compile a function for AMDGPU with PHI breaking off, as decided and forced, and compare",
    _run,
    {"cpu": f"the GPU, such as gfx1100 (default: the file's, else target.cpu, else {DEFAULT_CPU})"},
)
