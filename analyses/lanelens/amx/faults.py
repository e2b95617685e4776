"""What a check finds, and how that becomes one finding for each cause."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from typing import NamedTuple

from lanelens.amx.flow.trace import Trace
from lanelens.amx.flow.values import Field, Frame, Site
from lanelens.amx.flow.walk import trace_of
from lanelens.amx.intrinsics import Kind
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


Check = Callable[[Trace], Iterable[Fault]]
CHECKS: dict[str, Check] = {}
"""Of the rules that read the trace, by id."""


def traced(rule_id: str, severity: Severity) -> Callable[[Check], Rule]:
    """Makes a rule of a check on the trace, whose docstring is the manual."""

    def define(check: Check) -> Rule:
        @wraps(check)
        def problems(fn: FunctionFacts) -> Iterator[Problem]:
            return map(_problem, causes(fn, check))

        CHECKS[rule_id] = check
        return rule(rule_id, severity)(problems)

    return define


def causes(fn: FunctionFacts, check: Check) -> list[list[Fault]]:
    """The faults that this function must answer for, grouped by cause."""
    faults = fn.derive(_runner(check))
    groups: dict[Hashable, list[Fault]] = {}
    for fault in faults:
        groups.setdefault(fault.cause, []).append(fault)
    optional = _optional_frames(fn.derive(trace_of), faults)
    kept = (
        [
            fault
            for fault in group
            if fault.site.frame not in optional and not _is_callees_own(fault.site, check)
        ]
        for group in groups.values()
    )
    return list(filter(None, kept))


@cache
def _runner(check: Check) -> Callable[[FunctionFacts], list[Fault]]:
    return lambda fn: list(check(fn.derive(trace_of)))


def path_of(site: Site) -> tuple[Instruction, ...]:
    return tuple(each.instruction for each in site.chain())


def _is_callees_own(site: Site, check: Check) -> bool:
    """Whether a callee on the way has this fault whoever calls it, and so reports it itself."""
    chain, path = site.chain(), path_of(site)
    return any(
        path_of(fault.site) == path[depth:]
        for depth in range(1, len(chain))
        for fault in chain[depth].frame.fn.derive(_runner(check))
    )


def _optional_frames(trace: Trace, faults: Sequence[Fault]) -> set[Frame]:
    """The callees with faults that can also multiply and return without meeting one.

    A general helper has paths for other callers, under conditions that this one may rule out.
    """
    faulty: dict[Frame, set[Block]] = {}
    for fault in faults:
        for site in fault.site.chain()[1:]:
            faulty.setdefault(site.frame, set()).add(site.instruction.block)
    if not faulty:
        return set()
    avoidable = {frame for frame, blocks in faulty.items() if _works_without(trace, frame, blocks)}
    return {
        fault.site.frame
        for fault in faults
        if any(site.frame in avoidable for site in fault.site.chain())
    }


def _works_without(trace: Trace, frame: Frame, avoided: set[Block]) -> bool:
    work = [
        (step.call.kind, site.instruction.block)
        for step in trace.steps
        for site in step.site.chain()
        if site.frame is frame and step.call.touches_data
    ]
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
