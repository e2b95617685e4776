"""What a check finds, and how that becomes one finding for each cause."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import NamedTuple

from lanelens.amx.flow.trace import Trace
from lanelens.amx.flow.values import Field, Frame, Site
from lanelens.amx.flow.walk import trace_of
from lanelens.amx.intrinsics import Kind
from lanelens.amx.suppositions import alone, condition, supposed_traces
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note, Problem, Severity
from lanelens.core.rules import Rule, rule
from lanelens.ir.cfg import depth_first
from lanelens.ir.instructions import Block, Instruction


class Repair(NamedTuple):
    """A guess at the one constant that is wrong. It is tried before it is offered."""

    field: Field
    value: int
    subject: str
    """Completes "Change ... to 16"."""


@dataclass(frozen=True, slots=True)
class Fault:
    site: Site
    message: str
    cause: Hashable
    """Faults of one rule that share it are reported together, at the first."""
    notes: Sequence[Note] = ()
    repairs: Sequence[Repair] = ()
    severity: Severity | None = None
    is_certain: bool = True


Path = tuple[Instruction, ...]
"""The calls that lead to an instruction, and then the instruction."""
Check = Callable[[Trace], Iterable[Fault]]
CHECKS: dict[str, Check] = {}
"""Of the rules that read the trace, by id."""


_CONDITIONAL: set[Check] = set()


def traced(
    rule_id: str, severity: Severity, *, is_conditional: bool = False
) -> Callable[[Check], Rule]:
    """Makes a rule of a check on the trace, whose docstring is the manual.

    A conditional one judges each step alone, and is also run on the supposed traces.
    """

    def define(check: Check) -> Rule:
        @wraps(check)
        def problems(fn: FunctionFacts) -> Iterator[Problem]:
            return map(_problem, causes(fn, check))

        CHECKS[rule_id] = check
        _CONDITIONAL.update([check] * is_conditional)
        return rule(rule_id, severity)(problems)

    return define


def causes(fn: FunctionFacts, check: Check) -> list[list[Fault]]:
    """The faults that this function must answer for, grouped by cause."""
    groups: dict[Hashable, list[Fault]] = {}
    paths: dict[FunctionFacts, dict[Path, bool]] = {}

    def is_callees_own(fault: Fault) -> bool:
        """Whether a callee on the way has this fault whoever calls it, and so reports it."""
        chain, path = fault.site.chain(), path_of(fault.site)
        for depth in range(1, len(chain)):
            callee = chain[depth].frame.fn
            if callee not in paths:
                paths[callee] = {path_of(e.site): e.is_certain for e in faults_of(callee, check)}
            if paths[callee].get(path[depth:]) in (True, fault.is_certain):
                return True
        return False

    for fault in faults_of(fn, check):
        if not is_callees_own(fault):
            groups.setdefault(fault.cause, []).append(fault)
    return list(groups.values())


def faults_of(fn: FunctionFacts, check: Check) -> list[Fault]:
    """With those in its callees."""
    supposed = fn.derive(supposed_traces) if check in _CONDITIONAL else []
    return faults_in(fn.derive(trace_of), supposed, check)


def faults_in(certain: Trace, supposed: Sequence[Trace], check: Check) -> list[Fault]:
    """The certain ones, and those of the first supposed trace that has more."""
    faults = _unavoidable(certain, check)
    seen = {path_of(each.site) for each in faults}
    for trace in supposed if check in _CONDITIONAL else ():
        found = check(trace) if trace.path else _unavoidable(trace, check)
        new = {each.site for each in found if path_of(each.site) not in seen}
        more = []
        for step in trace.steps if new else ():
            for fault in check(alone(trace, step)) if step.site in new else ():
                new.discard(step.site)
                clause, notes = condition(trace, step)
                message, notes = f"{clause}: {fault.message}", [*fault.notes, *notes]
                more.append(
                    replace(
                        fault,
                        message=message,
                        notes=notes,
                        severity=Severity.WARNING,
                        is_certain=False,
                    )
                )
        if more:
            return faults + more
    return faults


def path_of(site: Site) -> Path:
    return tuple(each.instruction for each in site.chain())


def _unavoidable(trace: Trace, check: Check) -> list[Fault]:
    """Leaves out the faults of a callee that can also multiply and return without meeting one.

    A general helper has paths for other callers, under conditions that this one may rule out.
    """
    faults = list(check(trace))
    faulty: dict[Frame, set[Block]] = {}
    for fault in faults:
        for site in fault.site.chain()[1:]:
            faulty.setdefault(site.frame, set()).add(site.instruction.block)
    work: dict[Frame, list[tuple[Kind, Block]]] = {frame: [] for frame in faulty}
    for step in trace.steps if faulty else ():
        for site in step.site.chain():
            if site.frame in work and step.call.touches_data:
                work[site.frame].append((step.call.kind, site.instruction.block))
    optional = {frame for frame in faulty if _works_without(frame, work[frame], faulty[frame])}
    return [each for each in faults if not any(s.frame in optional for s in each.site.chain())]


def _works_without(frame: Frame, work: Sequence[tuple[Kind, Block]], avoided: set[Block]) -> bool:
    blocks = {block for kind, block in work if kind is Kind.DOT} or {block for _, block in work}
    cfg = frame.fn.function.cfg

    def reached(starts: Iterable[Block]) -> list[Block]:
        roots = (block for block in starts if block not in avoided)
        return list(
            depth_first(roots, lambda at: (b for b in cfg.successors[at] if b not in avoided))
        )

    after_work = reached(blocks.intersection(reached(cfg.blocks[:1])))
    return any(block.instructions[-1].opcode == "ret" for block in after_work)


def _problem(group: Sequence[Fault]) -> Problem:
    first = group[0]
    chain, message, notes = first.site.chain(), first.message, list(first.notes)
    if len(chain) > 1:
        message = f"in {first.site.frame.fn.function.name}, as called here: {message}"
        notes.insert(0, first.site.note("it goes wrong here"))
    others = dict.fromkeys(each.site for each in group if each.site != first.site)
    notes += [site.note("the same cause affects this") for site in others]
    return Problem(chain[0].instruction.span, message, tuple(dict.fromkeys(notes)), first.severity)
