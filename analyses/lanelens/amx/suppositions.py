"""Traces that hold only on one path, or under an assumption. Their faults are warnings."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lanelens.amx.flow.configuration import SIZE, Configuration
from lanelens.amx.flow.constants import Patches
from lanelens.amx.flow.path import Path
from lanelens.amx.flow.trace import Step, Trace
from lanelens.amx.flow.unit import Released, Unit
from lanelens.amx.flow.values import Frame, Site, in_order
from lanelens.amx.flow.walk import supposed_trace, trace_of
from lanelens.amx.intrinsics import PREFIX, Kind
from lanelens.core.callees import callers
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note

_MOST_PATHS = 12
_TIME = 12_000
"""For all the paths of a function, in instructions run."""
_MOST_LOADERS = 8
_MOST_DECISIONS_NOTED = 5
_LDTILECFG = f"{PREFIX}ldtilecfg"


def supposed_traces(fn: FunctionFacts, patches: Patches | None = None) -> list[Trace]:
    """Those on a path come first, since they assume less."""
    certain = fn.derive(trace_of)
    vague = [step for step in certain.steps if _is_vague(step)]
    if certain.is_local or not vague:
        return []
    # A helper's callers know better what it is given.
    is_root = not callers(fn.scope, fn.function.name)
    start = _unconfigured(fn) if is_root and fn.function.name == "@main" else Unit()
    has_choice = any(
        s.call.kind in (Kind.CONFIGURE, Kind.RELEASE) or s.call.is_managed for s in certain.steps
    )
    traces = [*_paths(fn, start, patches)] if is_root and has_choice else []
    if any(
        step.unit.configuration is None and not step.call.is_managed for step in vague if step.uses
    ):
        if is_root and not start.configuration:
            start = Unit(_only_configuration(fn, patches))
        if start.configuration or has_choice:
            traces.append(supposed_trace(fn, start, None, patches))
    return traces


def _is_vague(step: Step) -> bool:
    """Whether knowing the path could tell more about it."""
    if step.loaded:
        return step.loaded.field(0, SIZE).number is None
    if step.call.is_managed:
        shapes = [
            step.shape,
            *(use.defined for use in step.uses if use.tile and not use.tile.vector),
        ]
        return any(size.number is None for shape in shapes for size in shape)
    loaded = step.unit.configuration
    return bool(step.uses) and (
        not isinstance(loaded, Configuration) or len(loaded.loaded_by) > 1 or not loaded.is_decoded
    )


def _unconfigured(fn: FunctionFacts) -> Unit:
    """How a program starts, unless a constructor may have loaded a configuration."""
    if fn.scope.source("@llvm.global_ctors") and fn.scope.signature(_LDTILECFG):
        return Unit()
    return Unit(Released(Site(Frame(fn), fn.function.instructions[0]), is_initial=True))


def _paths(fn: FunctionFacts, start: Unit, patches: Patches | None) -> Iterator[Trace]:
    pending: deque[dict[str, int]] = deque([{}])
    seen, time = [dict[str, int]()], 0
    for _ in range(_MOST_PATHS):
        if not pending or time > _TIME:
            return
        path = Path(pending.popleft(), reads_globals=start.configuration is None)
        trace = supposed_trace(fn, start, path, patches)
        time += trace.time
        yield trace
        for choice in path.neighbours():
            if choice not in seen:
                seen.append(choice)
                pending.append(choice)


def _only_configuration(fn: FunctionFacts, patches: Patches | None) -> Configuration | None:
    """The module's, if it is loaded to stay: by a function that only sets up, or only once."""
    scope, found = fn.scope, list[Configuration]()
    names = callers(scope, _LDTILECFG) if scope.signature(_LDTILECFG) else ()
    for name in names[:_MOST_LOADERS]:
        loader = fn if name == fn.function.name else scope.function(name)
        if loader is None:
            return None
        steps = (trace_of(loader, patches) if patches else loader.derive(trace_of)).steps
        is_for_itself = any(
            step.call.kind is Kind.RELEASE or (step.uses and step.unit.configuration)
            for step in steps
        )
        if is_for_itself or not any(step.loaded for step in steps):
            return None
        found += [step.loaded for step in steps if step.loaded]
    contents = {tuple(each.field(at).value for at in range(SIZE)) for each in found}
    is_usable = len(contents) == 1 and len(names) <= _MOST_LOADERS
    return found[0] if is_usable and not (found[0].defects or found[0].unwritten) else None


def condition(trace: Trace, step: Step) -> tuple[str, Sequence[Note]]:
    """What a fault at a step of such a trace rests on, as a clause and as places."""
    said, notes, unit = [], [], step.unit
    loaded = unit.configuration
    if isinstance(loaded, Released) and loaded.is_initial:
        said.append("if nothing configures the tiles before @main")
    elif isinstance(loaded, Configuration) and loaded.loaded_by - {s.site for s in trace.steps}:
        said.append("if the module's only configuration is the one in force")
        notes += [e.note("the configuration is loaded here") for e in in_order(loaded.loaded_by)]
    if unit.doubt:
        callee = getattr(unit.doubt.instruction, "callee_name", None) or "the indirect call"
        said.append(f"if {callee} leaves the configuration alone")
        notes.append(unit.doubt.note("this call is assumed to leave the configuration alone"))
    if path := trace.path:
        decisions = [each for each in path.decisions if each.time <= step.time]
        inputs = dict.fromkeys(name for each in decisions for name in sorted(each.inputs))
        if inputs:
            said.append(f"when {' and '.join(f'{name} = {path.values[name]}' for name in inputs)}")
        sites = [*dict.fromkeys(each.site for each in decisions)][-_MOST_DECISIONS_NOTED:]
        notes += [each.note("the path is decided here") for each in sites]
        said += _round(trace, step)
    return ", ".join(said) or (
        "on one path" if path else "if unknown calls leave the tiles alone"
    ), notes


def _round(trace: Trace, step: Step) -> list[str]:
    for site in reversed(step.site.chain()):
        if cycle := site.frame.fn.function.cycles.innermost(site.instruction.block):
            count = sum(each.site == step.site for each in trace.steps if each.time <= step.time)
            which = "the first round" if count == 1 else "a later round"
            return [f"in {which} of the loop at {cycle.header.name}"]
    return []


def alone(trace: Trace, step: Step) -> Trace:
    return replace(trace, steps=[step], unpackings={})
