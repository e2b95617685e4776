"""Reads `declare` and `define`."""

from lanelens.ir.attributes import NO_ATTRIBUTES
from lanelens.ir.entities import Function, Signature
from lanelens.ir.keywords import OPCODES
from lanelens.ir.lexer import END
from lanelens.ir.names import canonical
from lanelens.ir.parser.attributes import after_arguments, before_type, parse_attributes
from lanelens.ir.parser.body import Body
from lanelens.ir.parser.cursor import Cursor, UnreadableError, is_name
from lanelens.ir.parser.locals import Locals
from lanelens.ir.parser.types import parse_type
from lanelens.ir.parser.values import at_attachment, attachment, typed_operand
from lanelens.ir.span import Span
from lanelens.ir.types import UNKNOWN
from lanelens.ir.values import Argument

_AFTER_ATTRIBUTES = frozenset(["section", "partition", "comdat", "gc"])


def parse_header(p: Cursor, names: Locals) -> Signature:
    first = p.at
    is_definition = p.take() == "define"
    attached = []
    while at_attachment(p):
        attached.append(attachment(p))
    result_attributes = before_type(p)
    result = parse_type(p)
    name_span = p.span()
    name = p.name("@", "the function's name")
    p.expect("(")
    parameters = p.separated(_parameter, ")")
    arguments = [each for each in parameters if each]
    for index, argument in enumerate(arguments):
        argument.index = index
        argument.name = names.define(argument.name, argument, *argument.span)
    attributes_start = p.at
    attributes = after_arguments(p)
    last = next(
        (at for at in range(attributes_start, p.at) if p.tokens[at] in _AFTER_ATTRIBUTES), p.at
    )
    while p.accept("prefix") or p.accept("prologue") or p.accept("personality"):
        typed_operand(p)
    while is_definition and at_attachment(p):
        attached.append(attachment(p))
    return Signature(
        name=name,
        name_span=name_span,
        result=result,
        arguments=arguments,
        variadic=len(arguments) < len(parameters),
        result_attributes=result_attributes,
        attributes=attributes,
        attributes_end=p.ends[last - 1],
        is_definition=is_definition,
        span=p.span_from(first),
        metadata=dict(attached),
    )


def _parameter(p: Cursor) -> Argument | None:
    if p.accept("..."):
        return None
    first = p.at
    of = parse_type(p)
    span = p.span_from(first)
    attributes = parse_attributes(p, OPCODES.__contains__)
    name = ""
    if is_name(p.peek(), "%") and not p.at_assignment():
        span, name = p.span(), canonical(p.take())
    return Argument(of, name, 0, attributes, span)


def parse_function(p: Cursor) -> Function:
    first, earlier_faults = p.at, len(p.faults)
    names = Locals(p.faults)
    has_valid_header = True
    try:
        signature = parse_header(p, names)
        body_start = p.starts[p.at]
        p.expect("{")
    except UnreadableError as error:
        p.faults.append(error.fault)
        has_valid_header = False
        signature = _skip_header(p, first, names)
        body_start = signature.span.end
    body = Body(p, names, signature.name or "this function")
    if has_valid_header or p.peek() != END:
        body.read()
    names.resolve(p.local_operands, signature.name or "this function")
    span = p.span_from(first)
    return Function(
        signature=signature,
        text=p.text,
        span=span,
        body_span=Span(body_start, span.end),
        blocks=body.blocks,
        instructions=body.instructions,
        debug_records=body.debug_records,
        locals=names.values,
        local_operands=list(p.local_operands),
        has_valid_header=has_valid_header,
        has_errors=len(p.faults) > earlier_faults,
        has_type_conflict=names.has_type_conflict,
    )


def _skip_header(p: Cursor, first: int, names: Locals) -> Signature:
    """Moves to the first statement."""
    p.at, p.depth = first + 1, 0
    p.references.clear()
    names.has_unread_arguments = True
    name, name_span = "", p.span(-1)
    while (token := p.peek()) != END:
        if p.at_statement() and (p.begins_line() or p.peek(-1) == "{"):
            break
        if is_name(token, "@") and not name:
            name, name_span = canonical(token), p.span()
        p.at += 1
    span = p.span_from(first)
    return Signature(
        name=name,
        name_span=name_span,
        result=UNKNOWN,
        arguments=[],
        variadic=False,
        result_attributes=NO_ATTRIBUTES,
        attributes=NO_ATTRIBUTES,
        attributes_end=span.end,
        is_definition=True,
        span=span,
    )
