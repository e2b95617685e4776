"""Finds the intrinsic that LLVM aborts on, and says what is wrong with it. Runs in the worker.

LLVM upgrades older forms of an intrinsic while it parses, and takes a wrong signature for one of
those. Our table says which declarations and calls are not of today's form. It does not know the
older forms, so LLVM is shown each suspect alone, and only one that it does not take is at fault.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lanelens.ir.document import Document
from lanelens.ir.entities import Function, Signature
from lanelens.ir.instructions import Call
from lanelens.ir.intrinsics import lookup
from lanelens.ir.span import Span
from lanelens.ir.types import METADATA, TOKEN, X86_AMX, FunctionType
from lanelens.llvm.engines import AbortError, ParseError, engine

ABOUT_A_SIGNATURE = re.compile(
    "intrinsic signature|Intrinsic (has incorrect|called with)|with variable arguments|"
    "immarg operand has non-immediate"
)
_NAMED = re.compile(r"%(?!a\d+[,)])")


@dataclass(frozen=True, slots=True)
class Suspect:
    span: Span
    """The intrinsic's name."""
    fault: str
    module: str
    """Holds nothing else."""
    holder: Span
    """The body with the call, or the whole declaration."""
    is_call: bool


def suspects(text: str) -> list[Suspect]:
    document = Document(text)
    return [each for index in range(len(document.chunks)) for each in _of_chunk(document, index)]


def fault_at(document: Document, place: Span) -> str | None:
    """What our table has against the call or declaration that LLVM's message is about."""
    near = _of_chunk(document, document.chunk_at(place.start))
    known = (each for each in near if lookup(document.text(each.span)))
    return next((each.fault for each in known if each.span.overlaps(place)), None)


def are_taken(modules: Sequence[str], assembler: str) -> Iterator[bool]:
    llvm = engine(assembler)
    for module in modules:
        try:
            rejection = llvm.judge(module, keep_debug_info=False, incomplete=False)
        except AbortError:
            yield False
            continue
        said = rejection and (
            rejection.message if isinstance(rejection, ParseError) else rejection.text
        )
        yield not (said and ABOUT_A_SIGNATURE.search(said))


def _of_chunk(document: Document, index: int) -> Iterator[Suspect]:
    module, chunk, start = document.module(0), document.chunks[index], document.starts[index]
    for definition in chunk.definitions if "@llvm." in chunk.text else ():
        entity = module.parse(chunk, definition).entity if definition.name[:1] == "@" else None
        if isinstance(entity, Signature) and (fault := _fault(entity.name, entity.type)):
            alone = _with_types(document, _declaration(entity.name, entity.type))
            places = entity.name_span.shifted(start), entity.span.shifted(start)
            yield Suspect(places[0], fault, alone, places[1], is_call=False)
        elif isinstance(entity, Function) and not entity.has_errors:
            for call in entity.instructions:
                if isinstance(call, Call) and (fault := _call_fault(entity, call)):
                    alone = _with_types(document, _caller(entity, call))
                    places = call.callee.span.shifted(start), entity.body_span.shifted(start)
                    yield Suspect(places[0], fault, alone, places[1], is_call=True)


def _fault(name: str, written: FunctionType) -> str | None:
    if not name.startswith("@llvm."):
        return None
    if intrinsic := lookup(name):
        misfit = intrinsic.misfit(written)
        return misfit and misfit.message
    return f"'{name}' is an obsolete intrinsic, and this does not fit its older signature"


def _call_fault(function: Function, call: Call) -> str | None:
    name = call.callee_name or ""
    if any(each.type == METADATA for each in call.operands):  # It would not stand alone.
        return None
    if fault := _fault(name, call.function_type):
        return fault
    intrinsic = lookup(name)
    for number, attributes in enumerate(intrinsic.parameter_attributes if intrinsic else ()):
        written = "".join(function.source(each.span) for each in call.operands[number:][:1])
        if "immarg" in attributes and written.startswith(("%", "@")):
            return f"argument {number + 1} of '{name}' is 'immarg': it must be a constant"
    return None


def _declaration(name: str, written: FunctionType) -> str:
    parameters = [*map(str, written.parameters), *["..."] * written.variadic]
    return f"declare {written.result} {name}({', '.join(parameters)})\n"


def _caller(function: Function, call: Call) -> str:
    """Constants stay as they are written, since an upgrade may read them."""
    parameters, arguments = [], []
    for number, operand in enumerate(call.operands):
        value = function.source(operand.span)
        if operand.type in (TOKEN, X86_AMX):
            value = "undef"
        elif "%" in value or "@" in value:
            value = f"%a{number}"
            parameters.append(f"{operand.type} {value}")
        arguments.append(f"{operand.type} {value}")
    name, written = call.callee_name or "", call.function_type
    body = f"call {written} {name}({', '.join(arguments)})\nret void"
    return f"{_declaration(name, written)}define void @f({', '.join(parameters)}) {{\n{body}\n}}\n"


def _with_types(document: Document, text: str) -> str:
    sources = document.module(0).index.types.sources
    needed = (source for name, source in sources.items() if name[0] != "%" or _NAMED.search(text))
    return "".join(f"{source}\n" for source in needed) + text
