"""Hover and inlay hints: the decoded configuration, and each tile's shape."""

from collections.abc import Iterator
from dataclasses import replace

from lanelens.amx.flow.configuration import RESERVED, Configuration
from lanelens.amx.flow.integers import Number, Symbolic
from lanelens.amx.flow.trace import Step, TileUse
from lanelens.amx.flow.unit import Released
from lanelens.amx.flow.values import Field, Shape, in_order
from lanelens.amx.flow.walk import trace_of
from lanelens.amx.intrinsics import GROUP, Element, Kind, Usage
from lanelens.amx.reach import mentions_tiles
from lanelens.amx.views import Elements, describe, in_elements
from lanelens.amx.wording import UNKNOWN, number_ranges
from lanelens.core.analysis import Explanation, InlayHint
from lanelens.core.facts import FunctionFacts
from lanelens.core.prose import Bullets, Code, Inline, Link, Paragraph, Passage, Strong, Table, Text
from lanelens.ir.instructions import Instruction
from lanelens.ir.types import X86_AMX
from lanelens.ir.values import Value

_PURPOSES = {
    Kind.CONFIGURE: "loads this configuration and zeroes every tile.",
    Kind.SAVE_CONFIG: "writes the loaded configuration to 64 bytes of memory.",
    Kind.RELEASE: "unconfigures and zeroes every tile.",
    Kind.ZERO: "zeroes a tile.",
    Kind.LOAD: "loads a tile, row by row.",
    Kind.STORE: "stores a tile, row by row.",
    Kind.DOT: "computes C += A·B.",
    Kind.ROW: "reads one row of a tile into a vector.",
}


def _own_steps(fn: FunctionFacts) -> dict[Instruction, Step]:
    return {step.site.instruction: step for step in fn.derive(trace_of).steps if step.is_own}


def explain(fn: FunctionFacts, offset: int) -> Explanation | None:
    instruction = fn.function.instruction_at(offset)
    if instruction is None or not mentions_tiles(fn.function.text):
        return None
    call = fn.derive(Usage).calls.get(instruction)
    if call is None:
        named = fn.function.named_at(offset)
        return (
            Explanation(named[1], [_value(fn, named[0])])
            if named and named[0].type == X86_AMX
            else None
        )
    heading = Paragraph([Strong(call.name), f" {_PURPOSES[call.kind]}"])
    step = fn.derive(_own_steps).get(instruction)
    if step is None:
        return Explanation(
            call.call.span, [heading, Paragraph("It never runs, and is not checked.")]
        )
    for use in step.uses:
        if use.operand.span.touches(offset):
            shape = describe(use.shape, fn.derive(Elements).of(step, use))
            summary = Paragraph([Strong(_name(fn, use)), f": {shape}"])
            return Explanation(use.operand.span, [summary, *_context(fn, step)])
    if step.loaded:
        return Explanation(call.call.span, [heading, *_decoded(fn, step, step.loaded)])
    return Explanation(call.call.span, [heading, *_tiles(fn, step), *_context(fn, step)])


def _value(fn: FunctionFacts, value: Value) -> Paragraph:
    """For an `x86_amx` value away from the intrinsics, such as a PHI or a cast."""
    for step in fn.derive(_own_steps).values():
        for use in step.uses:
            if use.operand.value is value:
                return Paragraph(
                    f"A tile of {describe(use.shape, fn.derive(Elements).of(step, use))}"
                )
        if step.result and step.site.instruction is value:
            return Paragraph(
                f"A tile of {describe(step.shape, fn.derive(Elements).written_by(step.site))}"
            )
    return Paragraph(f"A tile whose shape is {UNKNOWN}")


def _name(fn: FunctionFacts, use: TileUse) -> str:
    name = fn.function.source(use.operand.span) if use.register is None else f"tmm{use.register}"
    return f"{use.role}, {name}" if use.role else name


def _tiles(fn: FunctionFacts, step: Step) -> Iterator[Passage]:
    elements = fn.derive(Elements)
    rows = [[_name(fn, use), describe(use.shape, elements.of(step, use))] for use in step.uses]
    if step.result and not rows:
        name = step.site.instruction.name
        rows.append([name, describe(step.shape, elements.written_by(step.site))])
    if rows:
        yield Table(["Tile", "Shape"], rows)
    if any(
        isinstance(size.value, Symbolic)
        for shape in (step.shape, *(u.shape for u in step.uses))
        for size in shape
    ):
        yield Paragraph(f"Whether the run-time sizes are legal is {UNKNOWN}.")
    if step.call.kind is Kind.DOT:
        inner, columns = (size.number for size in step.uses[2].shape)
        element = step.call.intrinsic.elements[2]
        if inner and columns and element.size < GROUP:
            packed = GROUP // element.size
            yield Paragraph(
                f"B is a {inner * packed}×{columns // GROUP} matrix of {element.name}, with "
                f"{packed} of its rows interleaved in each row of the tile."
            )


def _context(fn: FunctionFacts, step: Step) -> Iterator[Passage]:
    loaded = step.unit.configuration
    if not step.call.touches_data:
        return
    if isinstance(loaded, Released):
        yield Paragraph(["No tile is configured after ", Link("this", loaded.by.note()), "."])
    elif loaded:
        text: list[Inline] = ["Configured by "]
        for index, site in enumerate(in_order(loaded.loaded_by)):
            where = f" in {site.frame.fn.function.name}" if site.frame.caller else ""
            text += [" or " if index else "", Link(Code("ldtilecfg"), site.note()), where]
        is_known = loaded.is_decoded and not any(use.defined.is_unknown for use in step.uses)
        why = "which is itself at fault" if not loaded.is_trusted else f"whose bytes are {UNKNOWN}"
        yield Paragraph(
            [
                *text,
                "." if is_known or step.call.is_managed else f", {why}. Shapes are not checked.",
            ]
        )
    elif step.call.is_managed and not fn.derive(Usage).is_preconfigured:
        is_restated = any(use.defined.is_unknown for use in step.uses)
        yield Paragraph(
            "llc picks the registers and writes their configuration."
            + (
                f" The shape that a tile was defined with is {UNKNOWN}, so this shows the one that "
                "the call states."
                if is_restated
                else ""
            )
        )
    else:
        yield Paragraph(
            f"The configuration is {UNKNOWN}: it comes from the caller or a call, or differs "
            "between paths. Shapes are not checked."
        )


def _cell(field: Field) -> Inline:
    if field.value is None:
        return UNKNOWN
    text = str(field) if isinstance(field.value, Number) else Code(str(field))
    return Link(text, replace(field.written, message="")) if field.written else text


def _decoded(fn: FunctionFacts, step: Step, loaded: Configuration) -> Iterator[Passage]:
    if loaded.palette.number == 0:
        yield Paragraph(["Palette ", _cell(loaded.palette), " unconfigures every tile."])
        return
    if not loaded.cells:
        yield Paragraph(
            f"Its bytes are {UNKNOWN}, so neither they nor the tiles' shapes are checked."
        )
        return
    yield Paragraph(
        ["Palette: ", _cell(loaded.palette), ". start_row: ", _cell(loaded.start_row), "."]
    )
    prefix = "slot " if step.call.is_managed else "tmm"
    elements = _elements_under(fn, step)
    rows: list[list[Text]] = []
    for tile, shape in enumerate(loaded.shapes):
        if not shape.is_unused:
            rows.append(
                [f"{prefix}{tile}", *map(_cell, shape), _views(shape, elements.get(tile, set()))]
            )
    if rows:
        yield Table(["Tile", "Rows", "Bytes per row", "Used as"], rows)
    remarks = [f"#GP: {each.text}" for each in loaded.defects]
    if unused := [tile for tile, shape in enumerate(loaded.shapes) if shape.is_unused]:
        remarks.append(f"Unused (0×0): {prefix}{number_ranges(unused)}")
    if loaded.unwritten:
        remarks.append(f"Never written: bytes {number_ranges(loaded.unwritten)}")
    unknown = [
        at for at in RESERVED if loaded.field(at).number is None and at not in loaded.unwritten
    ]
    if unknown:
        remarks.append(f"Reserved bytes {number_ranges(unknown)} are {UNKNOWN}")
    if any(isinstance(size.value, Symbolic) for shape in loaded.shapes for size in shape):
        remarks.append(f"Whether the run-time sizes are legal is {UNKNOWN}")
    if loaded.palette.number != 1 and not loaded.defects:
        remarks.append("Shapes are checked only under palette 1")
    if remarks:
        yield Bullets(remarks)


def _views(shape: Shape, elements: set[Element]) -> str:
    return ", ".join(in_elements(shape, each) or each.name for each in sorted(elements))


def _elements_under(fn: FunctionFacts, configure: Step) -> dict[int, set[Element]]:
    """By register or slot, how the instructions under one configuration read it."""
    found: dict[int, set[Element]] = {}
    for step in fn.derive(trace_of).steps:
        loaded = step.unit.configuration
        if isinstance(loaded, Configuration) and configure.site in loaded.loaded_by:
            pairs = zip(step.uses, step.call.intrinsic.elements, strict=False)
            for slot, (use, element) in enumerate(pairs):
                found.setdefault(slot if use.register is None else use.register, set()).add(element)
    return found


def inlay_hints(fn: FunctionFacts) -> Iterator[InlayHint]:
    if not mentions_tiles(fn.function.text):
        return
    elements = fn.derive(Elements)
    for step in fn.derive(_own_steps).values():
        for use in step.uses:
            if not use.shape.is_unknown:
                yield InlayHint(use.operand.end, describe(use.shape, elements.of(step, use)))
        name = step.site.instruction.name_span
        if name and step.result and not step.uses and not step.shape.is_unknown:
            yield InlayHint(name.end, describe(step.shape, elements.written_by(step.site)))
