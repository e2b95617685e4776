"""Says where each lane under the cursor comes from."""

from typing import NamedTuple

from lanelens.core.analysis import Explanation
from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Code, Inline, Paragraph, Passage, Strong
from lanelens.ir.entities import Function
from lanelens.ir.instructions import INVALID, Call, Instruction
from lanelens.ir.span import Span
from lanelens.ir.types import VOID, VectorType
from lanelens.ir.values import Aggregate, Argument, Value
from lanelens.lanes.graph import MAX_LANES, Kind, LaneGraph, lane_graph
from lanelens.lanes.graph.intrinsics import c_names, why_unmodelled
from lanelens.lanes.views.anylane import any_lane
from lanelens.lanes.views.demand import Demand
from lanelens.lanes.views.loops.hover import about_loop, about_scalar, counting_at
from lanelens.lanes.views.loops.shapes import shapes_of
from lanelens.lanes.views.origins import Origins
from lanelens.lanes.views.patterns import pattern_of
from lanelens.lanes.views.poison import Poison
from lanelens.lanes.views.runs import listed
from lanelens.lanes.views.scalable import shown
from lanelens.lanes.views.table import Tables
from lanelens.lanes.views.wires import Wires, has_vectors, is_vector_code


class _Subject(NamedTuple):
    value: Instruction | Argument
    span: Span
    lane: int | None = None


def prepare(fn: FunctionFacts) -> None:
    if is_vector_code(fn):
        for facts in (Origins, Poison, Demand):
            fn.derive(facts)
        fn.derive(shapes_of)


def explain(fn: FunctionFacts, offset: int) -> Explanation | None:
    subject = _subject(fn.function, offset)
    said = _about_scalar(fn, offset)
    if said or subject is None:
        return said
    passages = _passages(fn, subject.value, subject.lane)
    return Explanation(subject.span, passages) if passages else None


def _about_scalar(fn: FunctionFacts, offset: int) -> Explanation | None:
    if named := fn.function.named_at(offset):
        value, span = named
    elif instruction := fn.function.instruction_at(offset):
        value, span = instruction, instruction.span
    else:
        return None
    passages = about_scalar(fn, value) if isinstance(value, Instruction) else []
    return Explanation(span, passages) if passages else None


def _subject(function: Function, offset: int) -> _Subject | None:
    if named := function.named_at(offset):
        value, span = named
        is_ours = isinstance(value, Instruction | Argument) and _has_lanes(value)
        return _Subject(value, span) if is_ours else None  # type: ignore[arg-type]
    instruction = function.instruction_at(offset)
    if instruction is None or instruction.opcode == INVALID:
        return None
    if element := _mask_element(instruction, offset):
        return element
    if instruction.opcode in ("ret", "store") and instruction.operands:
        value = instruction.operands[0].value
        if not _has_lanes(value):
            return None
        if instruction.opcode == "ret":
            is_local = isinstance(value, Instruction | Argument)
            return _Subject(value, instruction.span) if is_local else None  # type: ignore[arg-type]
    elif not has_vectors(instruction):
        return None
    return _Subject(instruction, instruction.span)


def _has_lanes(value: Value) -> bool:
    """A vector, or a scalar that is made straight from one."""
    return isinstance(value.type, VectorType) or (
        isinstance(value, Instruction) and has_vectors(value)
    )


def _mask_element(instruction: Instruction, offset: int) -> _Subject | None:
    """Any constant with an element for each lane counts as a mask."""
    is_shuffle = instruction.opcode == "shufflevector"
    data = instruction if instruction.type is not VOID else next(iter(instruction.operands), None)
    for operand in instruction.operands[2:] if is_shuffle else instruction.operands:
        value = operand.value
        if not isinstance(value, Aggregate) or not operand.start < offset < operand.end:
            continue
        if data and len(value.elements) == data.type.fixed_lanes:
            for lane, element in enumerate(value.elements):
                if offset <= element.end:
                    return _Subject(
                        instruction, Span(min(offset, element.start), element.end), lane
                    )
    return None


def _passages(fn: FunctionFacts, value: Instruction | Argument, lane: int | None) -> list[Passage]:
    counting = counting_at(fn, value.block) if isinstance(value, Instruction) else None
    if counting is None:
        return _lanes(fn, Tables(fn), value, lane)
    passages = _lanes(shown(fn), Tables(shown(fn), counting), value, lane)
    return passages and [*passages, about_loop(fn, counting)]


def _lanes(
    fn: FunctionFacts, tables: Tables, value: Instruction | Argument, lane: int | None
) -> list[Passage]:
    graph = lane_graph(fn)
    wires = fn.derive(Wires)
    if unsplit := _unsplit(graph, value, tables.letter):
        return [*_title(value, None), *unsplit]
    if isinstance(value, Argument):
        return [Paragraph([Code(value.name), " is an argument.", *_unused(fn, value)])]
    if wires.is_whole(value):
        if value.type is VOID or graph.flaw is value:
            return []
        if graph.is_truncated and not graph.made[value][0].args:
            return [Paragraph("This function has too many lanes to follow them this far.")]
        what = (value.callee_name if isinstance(value, Call) else "") or " ".join(
            [value.opcode, *sorted(value.flags)]
        )
        why = why_unmodelled(value) if isinstance(value, Call) else ""
        rest = [f": {why}." if why else ".", *_unused(fn, value)]
        return [Paragraph(["Lanes are not followed through ", Code(what), *rest])]
    slots = wires.slots(value)
    if not slots or (value.type is VOID and any(n.op is not Kind.STORE for n in slots.values())):
        return []
    if value.type is VOID and len(slots) == 1 and not any(n.lane for n in slots.values()):
        lane = None
    passages = [*_title(value, lane), *tables.of(value, lane)]
    if (
        slots.get(0)
        and slots[0].op in (Kind.EXTRACT, Kind.INSERT)
        and slots[0].instruction is value
    ):
        passages += _variable_index(value, tables)
    return [*passages, *tables.loose_ends(value), *_in_c(value)]


def _in_c(value: Instruction) -> list[Passage]:
    names = c_names(value) if isinstance(value, Call) else ()
    words = [word for name in names for word in (" or ", Code(name))]
    return [Paragraph(["In C, this is ", *words[1:], "."])] if names else []


def _title(value: Instruction | Argument, lane: int | None) -> list[Passage]:
    if value.type is VOID:
        return [Paragraph(Strong("Stored lanes" if lane is None else f"Stored lane {lane}"))]
    opening = "Lanes of" if value.type != value.type.scalar else "Origin of"
    title: list[Inline] = [Strong(opening if lane is None else f"Lane {lane} of"), " "]
    title.append(Code(value.name))
    is_shuffle = isinstance(value, Instruction) and value.opcode == "shufflevector"
    if is_shuffle and isinstance(value, Instruction) and (pattern := pattern_of(value)):
        title.append(f": {pattern}")
    return [Paragraph(title)]


def _unused(fn: FunctionFacts, value: Value) -> list[Inline]:
    lanes = fn.derive(Demand).unused(value)
    if not lanes or not value.type.fixed_lanes:
        return []
    if len(lanes) == value.type.fixed_lanes:
        return [" None of its lanes is used."]
    return [f" Unused: lane{'s' if len(lanes) > 1 else ''} {listed(lanes)}."]


def _variable_index(instruction: Instruction, tables: Tables) -> list[Passage]:
    vector, last = instruction.operands[0], (instruction.operands[0].type.fixed_lanes or 0) - 1
    note = f"The index is not constant. Past {last}, the result is poison."
    if instruction.opcode == "insertelement" or not isinstance(vector.value, Instruction):
        return [Paragraph(note)]
    return [Paragraph(f"{note} Otherwise it is one of these lanes:"), *tables.of(vector.value)]


def _unsplit(graph: LaneGraph, value: Instruction | Argument, letter: str) -> list[Passage]:
    """What is known where the graph has no lanes."""
    vector: Value = value
    position = letter
    if isinstance(value, Instruction) and value.opcode in ("store", "extractelement"):
        vector = value.operands[0].value
        if value.opcode == "extractelement":
            position = graph.fn.function.source(value.operands[1].span).removeprefix("%")
    of = vector.type
    if not isinstance(of, VectorType) or (
        of.count <= MAX_LANES and (graph.vscale or not of.scalable)
    ):
        return []
    formula = Code(" ".join(any_lane(graph, vector, position).split()))
    if of.scalable:
        count = f"There are vscale × {of.count} lanes, a number that is known only at run time."
    else:
        count = f"There are {of.count} lanes, and at most {MAX_LANES} are followed one by one."
    return [Paragraph(["Lane ", Code(position), " is ", formula, ". ", count])]
