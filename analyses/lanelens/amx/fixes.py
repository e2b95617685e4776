"""Quick fixes. A changed constant is offered only if the dataflow, run again, finds it cures."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from lanelens.amx.faults import CHECKS, Fault, Path, Repair, causes, faults_in, path_of
from lanelens.amx.flow.constants import Patches
from lanelens.amx.flow.integers import Literal, Number
from lanelens.amx.flow.trace import Trace
from lanelens.amx.flow.values import Field
from lanelens.amx.flow.walk import trace_of
from lanelens.amx.reach import reaches_tiles
from lanelens.amx.rules.configuration import config_uninitialized
from lanelens.amx.suppositions import supposed_traces
from lanelens.core.analysis import Action, Edit
from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Anchor
from lanelens.ir.cfg import depth_first
from lanelens.ir.instructions import Alloca, Call, Instruction
from lanelens.ir.span import Span
from lanelens.ir.types import IntType
from lanelens.ir.values import ByteString, Operand
from lanelens.semantics.operations import signed

_MOST_TRIALS = 4
_Place = tuple[str, Path]
"""A rule, and where it finds a fault."""


def actions(fn: FunctionFacts, span: Span) -> Iterator[Action]:
    if not reaches_tiles(fn.scope, fn.function.text):
        return
    if not any(call.span.overlaps(span) for call in fn.instructions(Call)):
        return
    for rule_id, check in CHECKS.items():
        for group in causes(fn, check):
            if path_of(group[0].site)[0].span.overlaps(span):
                if rule_id == config_uninitialized.id:
                    yield from _zeroing(fn, group[0])
                yield from _repairs(fn, rule_id, group)


def _literal(field: Field) -> Literal | None:
    return field.value.literal if isinstance(field.value, Number) else None


def _faults(trace: Trace, supposed: Sequence[Trace]) -> dict[_Place, list[Repair]]:
    found: dict[_Place, list[Repair]] = {}
    for rule_id, check in CHECKS.items():
        for fault in faults_in(trace, supposed, check):
            found.setdefault((rule_id, path_of(fault.site)), []).extend(fault.repairs)
    return found


def _repairs(fn: FunctionFacts, rule_id: str, group: Sequence[Fault]) -> Iterator[Action]:
    trace = fn.derive(trace_of)
    remaining = set(_faults(trace, fn.derive(supposed_traces))) - {
        (rule_id, path_of(each.site)) for each in group
    }
    cures = []
    for repair in group[0].repairs[:_MOST_TRIALS]:
        # An unrolled loop repeats its source's constant.
        alike = (
            each.field
            for fault in group
            for each in fault.repairs
            if (each.subject, each.field.number) == (repair.subject, repair.field.number)
        )
        literals = _with_restatements(trace, filter(None, map(_literal, alike)))
        if len({each.owner for each in literals}) == 1:
            value = _curing_value(fn, literals, repair.value, remaining)
            if value is not None:
                cures.append((repair, literals, value))
    for repair, literals, value in cures:
        owner = literals[0].owner
        is_own = owner == fn.function.name
        yield Action(
            f"Change {repair.subject} from {repair.field} to {value}"
            + ("" if is_own else f" in {owner}"),
            [Edit(o.span, _spelt(o, new)) for o, new in (_patches(literals, value) or {}).items()],
            fixes=rule_id,
            is_preferred=len(cures) == 1,
            anchor=None if is_own else Anchor(owner),
        )


def _curing_value(
    fn: FunctionFacts, literals: Sequence[Literal], value: int, allowed: set[_Place]
) -> int | None:
    """`value`, or the one that the fault it would uncover asks for, if that leaves no fault."""
    for _ in range(2):
        patches = _patches(literals, value)
        if patches is None:
            return None
        faults = _faults(trace_of(fn, patches), supposed_traces(fn, patches))
        new = [repairs for place, repairs in faults.items() if place not in allowed]
        if not new:
            return value
        asked = (r.value for repairs in new for r in repairs if _literal(r.field) in literals)
        value = next(asked, -1)
    return None


def _with_restatements(trace: Trace, literals: Iterable[Literal]) -> list[Literal]:
    """Managed intrinsics repeat the shape of each tile, and the repeats must change with it."""
    ties: dict[Literal, list[Literal]] = {}
    steps = {step.site: step for step in trace.steps}
    for step in trace.steps:
        for use in step.uses if step.call.is_managed else ():
            accumulators = (
                steps[w].uses[0].defined for w in use.writers if w in steps and steps[w].uses
            )
            for shape in (use.defined, *accumulators):
                for defined, stated in zip(shape, use.stated, strict=True):
                    first, second = _literal(defined), _literal(stated)
                    if first and second and defined.value == stated.value:
                        ties.setdefault(first, []).append(second)
                        ties.setdefault(second, []).append(first)
    tied = depth_first(literals, lambda literal: ties.get(literal, ()))
    return sorted(tied, key=lambda literal: (literal.operand.start, literal.first))


def _patches(literals: Sequence[Literal], value: int) -> Patches | None:
    patches: dict[Operand, int] = {}
    for _, operand, first, size in literals:
        if not 0 <= value < 1 << 8 * size:
            return None
        constant = operand.value
        old = (
            int.from_bytes(constant.data, "little")
            if isinstance(constant, ByteString)
            else operand.as_unsigned()
        )
        mask = ((1 << 8 * size) - 1) << 8 * first
        patches[operand] = patches.get(operand, old or 0) & ~mask | value << 8 * first
    return patches


def _spelt(operand: Operand, value: int) -> str:
    if isinstance(operand.value, ByteString):
        data = value.to_bytes(len(operand.value.data), "little")
        plain = set(range(32, 127)) - set(b'"\\')
        return 'c"' + "".join(chr(b) if b in plain else f"\\{b:02X}" for b in data) + '"'
    return str(signed(value, operand.type.bits) if isinstance(operand.type, IntType) else value)


def _zeroing(fn: FunctionFacts, fault: Fault) -> Iterator[Action]:
    """Zeroes the function's own block as soon as it is alive."""
    function, trace = fn.function, fn.derive(trace_of)
    pointer = next(
        step.pointer for step in trace.steps if path_of(step.site) == path_of(fault.site)
    )
    region = pointer.region if pointer else None
    if region is None or region.place is None or region.place.anchor or not region.size:
        return
    alloca = function.locals.get(region.name)
    if not isinstance(alloca, Alloca):
        return
    starts: list[Instruction] = [
        use.user
        for use in function.uses(alloca)
        if isinstance(use.user, Call)
        and (use.user.callee_name or "").startswith("@llvm.lifetime.start")
    ]
    later = alloca.block.instructions[alloca.index - alloca.block.instructions[0].index :]
    last_alloca = [*takewhile(lambda each: isinstance(each, Alloca), later)][-1]
    store = f"\n  store [{region.size} x i8] zeroinitializer, {alloca.type} {alloca.name}, align 1"
    yield Action(
        f"Zero {alloca.name} before it is filled",
        [Edit(Span(each.end, each.end), store) for each in starts or [last_alloca]],
        fixes=config_uninitialized.id,
        is_preferred=True,
    )
