"""Reads one instruction, from its opcode to its last attachment."""

from collections.abc import Callable

from lanelens.ir.instructions import (
    AggregateAccess,
    Alloca,
    Bundle,
    Call,
    Compare,
    GetElementPtr,
    Instruction,
    MemoryAccess,
    Phi,
)
from lanelens.ir.keywords import (
    BINARY,
    CASTS,
    FAST_MATH,
    FLOAT_PREDICATES,
    INT_PREDICATES,
    OPCODES,
    ORDERINGS,
    TAIL_MARKERS,
)
from lanelens.ir.names import string_text
from lanelens.ir.parser.attributes import (
    after_arguments,
    before_type,
    before_value,
    blame_misspelt_type,
)
from lanelens.ir.parser.cursor import Cursor, is_name, is_word
from lanelens.ir.parser.types import is_type_word, parse_address_space, parse_type
from lanelens.ir.parser.values import at_attachment, attachment, operand, typed_operand
from lanelens.ir.span import Span
from lanelens.ir.types import (
    I1,
    LABEL,
    METADATA,
    PTR,
    TOKEN,
    UNKNOWN,
    VOID,
    FunctionType,
    PointerType,
    StructType,
    Type,
    VectorType,
    member_type,
    shaped_like,
)
from lanelens.ir.values import Operand

_NO_FLAGS: frozenset[str] = frozenset()


def parse_instruction(p: Cursor) -> Instruction:
    opcode = p.tokens[p.at]
    reader = _READERS.get(opcode)
    if reader is None:
        raise p.expected("an instruction", OPCODES)
    p.at += 1
    flags = _flags(p) if opcode in _HAS_FLAGS else _NO_FLAGS
    instruction = reader(p, opcode)
    if flags:
        instruction.flags |= flags
    if p.tokens[p.at] == ",":
        _attachments(p, instruction)
    return instruction


def _flags(p: Cursor) -> frozenset[str]:
    first = p.at
    while is_word(token := p.tokens[p.at]) and not is_type_word(token) and token not in OPCODES:
        p.at += 1
    if p.at == first:
        return _NO_FLAGS
    blame_misspelt_type(p)
    return frozenset(p.tokens[first : p.at])


def _attachments(p: Cursor, instruction: Instruction) -> None:
    attached = []
    while p.accept(","):
        if not at_attachment(p):
            raise p.expected("metadata such as '!dbg !0'")
        attached.append(attachment(p))
    instruction.metadata = dict(attached)


def _continues(p: Cursor) -> bool:
    """Takes a comma, unless it introduces the attachments."""
    return p.tokens[p.at] == "," and not at_attachment(p, 1) and p.accept(",")


def _operands(p: Cursor, count: int) -> list[Operand]:
    operands = [typed_operand(p)]
    for _ in range(count - 1):
        p.expect(",")
        operands.append(typed_operand(p))
    return operands


def _pair(p: Cursor) -> list[Operand]:
    of = parse_type(p)
    left = operand(p, of)
    p.expect(",")
    return [left, operand(p, of)]


def _binary(p: Cursor, opcode: str) -> Instruction:
    operands = _pair(p)
    return Instruction(opcode, operands[0].type, operands)


def _unary(p: Cursor, opcode: str) -> Instruction:
    source = typed_operand(p)
    return Instruction(opcode, VOID if opcode == "resume" else source.type, [source])


def _cast(p: Cursor, opcode: str) -> Instruction:
    source = typed_operand(p)
    p.expect("," if opcode == "va_arg" else "to")
    return Instruction(opcode, parse_type(p), [source])


def _compare(p: Cursor, opcode: str) -> Instruction:
    predicates = INT_PREDICATES if opcode == "icmp" else FLOAT_PREDICATES
    flags = set()
    while is_word(p.peek()) and is_word(p.peek(1)) and p.peek(1) in predicates | FAST_MATH:
        flags.add(p.take())
    if p.peek() not in predicates:
        raise p.expected(f"a predicate such as '{'eq' if opcode == 'icmp' else 'oeq'}'", predicates)
    predicate = p.take()
    operands = _pair(p)
    compare = Compare(opcode, shaped_like(operands[0].type, I1), operands)
    compare.predicate, compare.flags = predicate, frozenset(flags)
    return compare


def _select(p: Cursor, opcode: str) -> Instruction:
    operands = _operands(p, 3)
    return Instruction(opcode, operands[1].type, operands)


def _extractelement(p: Cursor, opcode: str) -> Instruction:
    operands = _operands(p, 2)
    return Instruction(opcode, operands[0].type.scalar, operands)


def _insertelement(p: Cursor, opcode: str) -> Instruction:
    operands = _operands(p, 3)
    return Instruction(opcode, operands[0].type, operands)


def _shufflevector(p: Cursor, opcode: str) -> Instruction:
    operands = _operands(p, 3)
    return Instruction(opcode, shaped_like(operands[2].type, operands[0].type.scalar), operands)


def _aggregate_access(p: Cursor, opcode: str) -> Instruction:
    operands = _operands(p, 1 if opcode == "extractvalue" else 2)
    p.expect(",")
    indices = [p.integer("an index")]
    while _continues(p):
        indices.append(p.integer("an index"))
    result = operands[0].type
    for index in indices if opcode == "extractvalue" else ():
        result = member_type(result, index) or UNKNOWN
    access = AggregateAccess(opcode, result, operands)
    access.indices = tuple(indices)
    return access


def _phi(p: Cursor, opcode: str) -> Instruction:
    phi = Phi(opcode, parse_type(p), [])
    phi.labels = []
    more = p.peek() == "["
    while more:
        p.expect("[")
        phi.operands.append(operand(p, phi.type))
        p.expect(",")
        phi.labels.append(_label_name(p))
        p.expect("]")
        more = _continues(p)
    return phi


def _getelementptr(p: Cursor, opcode: str) -> Instruction:
    source_type = parse_type(p)
    p.expect(",")
    operands = [typed_operand(p)]
    while _continues(p):
        operands.append(typed_operand(p))
    result = operands[0].type
    for each in operands:
        if isinstance(each.type, VectorType):
            result = shaped_like(each.type, result.scalar)
    address = GetElementPtr(opcode, result, operands)
    address.source_type = source_type
    return address


def _alignment(p: Cursor) -> int:
    p.expect("align")
    return p.integer("an alignment in bytes")


def _alloca(p: Cursor, opcode: str) -> Instruction:
    alloca = Alloca(opcode, PTR, [])
    alloca.allocated_type = parse_type(p)
    while _continues(p):
        if p.peek() == "align":
            alloca.align = _alignment(p)
        elif p.peek() == "addrspace":
            alloca.type = PointerType(parse_address_space(p))
        else:
            alloca.operands = [typed_operand(p)]
    return alloca


def _orderings(p: Cursor) -> frozenset[str]:
    if p.accept("syncscope"):
        p.skip_parentheses()
    first = p.at
    while p.peek() in ORDERINGS:
        p.at += 1
    return frozenset(p.tokens[first : p.at])


def _access(p: Cursor, opcode: str, result: Type, operands: list[Operand]) -> MemoryAccess:
    access = MemoryAccess(opcode, result, operands)
    if p.peek() != ",":
        access.flags = _orderings(p)
    while _continues(p):
        access.align = _alignment(p)
    return access


def _load(p: Cursor, opcode: str) -> Instruction:
    result = parse_type(p)
    p.expect(",")
    return _access(p, opcode, result, [typed_operand(p)])


def _store(p: Cursor, opcode: str) -> Instruction:
    return _access(p, opcode, VOID, _operands(p, 2))


def _cmpxchg(p: Cursor, opcode: str) -> Instruction:
    operands = _operands(p, 3)
    return _access(p, opcode, StructType((operands[1].type, I1)), operands)


def _atomicrmw(p: Cursor, opcode: str) -> Instruction:
    flags = {"volatile"} if p.accept("volatile") else set()
    if not is_word(p.peek()) or is_type_word(p.peek()):
        raise p.expected("an operation such as 'add'")
    flags.add(p.take())
    operands = _operands(p, 2)
    access = _access(p, opcode, operands[1].type, operands)
    access.flags |= flags
    return access


def _fence(p: Cursor, opcode: str) -> Instruction:
    fence = Instruction(opcode, VOID, [])
    fence.flags = _orderings(p)
    if not fence.flags:
        raise p.expected("an ordering such as 'seq_cst'", ORDERINGS)
    return fence


def _argument(p: Cursor) -> Operand | None:
    if p.accept("..."):
        return None
    of = parse_type(p)
    if of is METADATA or p.peek()[:1] == "%":
        return operand(p, of)
    attributes = before_value(p)
    argument = operand(p, of)
    argument.attributes = attributes
    return argument


def _bundle(p: Cursor) -> Bundle:
    first = p.at
    tag = string_text(p.string())
    p.expect("(")
    return Bundle(tag, p.separated(typed_operand, ")"), p.span_from(first))


def _call(p: Cursor, opcode: str) -> Instruction:
    flags = set()
    if opcode in TAIL_MARKERS:
        flags.add(opcode)
        p.expect(opcode := "call")
    result_attributes = before_type(p)
    written = parse_type(p)
    call = Call(opcode, written.result if isinstance(written, FunctionType) else written, [])
    call.written_type = written if isinstance(written, FunctionType) else None
    call.result_attributes = result_attributes
    call.flags = FAST_MATH.intersection(result_attributes.entries) | flags
    call.callee = operand(p, PTR)
    p.expect("(")
    call.operands = [each for each in p.separated(_argument, ")") if each]
    call.attributes = after_arguments(p)
    first, end = p.at, p.ends[p.at - 1]
    if p.accept("["):
        call.bundles = p.separated(_bundle, "]")
    call.bundles_span = p.span_from(first) if p.at > first else Span(end, end)
    if opcode != "call":
        p.expect("to")
        normal = _label(p)
        p.expect("unwind" if opcode == "invoke" else "[")
        call.targets = [normal, *([_label(p)] if opcode == "invoke" else p.separated(_label, "]"))]
    return call


def _label_name(p: Cursor) -> Operand:
    if not is_name(p.peek(), "%"):
        raise p.expected("a label such as '%entry'")
    return operand(p, LABEL)


def _label(p: Cursor) -> Operand:
    p.expect("label")
    return _label_name(p)


def _terminator(opcode: str, operands: list[Operand], targets: list[Operand]) -> Instruction:
    terminator = Instruction(opcode, TOKEN if opcode == "catchswitch" else VOID, operands)
    terminator.targets = targets
    return terminator


def _ret(p: Cursor, opcode: str) -> Instruction:
    of = parse_type(p)
    return Instruction(opcode, VOID, [] if of is VOID else [operand(p, of)])


def _br(p: Cursor, opcode: str) -> Instruction:
    if p.peek() == "label":
        return _terminator(opcode, [], [_label(p)])
    condition = typed_operand(p)
    p.expect(",")
    taken = _label(p)
    p.expect(",")
    return _terminator(opcode, [condition], [taken, _label(p)])


def _switch(p: Cursor, opcode: str) -> Instruction:
    """The condition pairs with the default label, and each case value with its own."""
    operands = [typed_operand(p)]
    p.expect(",")
    targets = [_label(p)]
    p.expect("[")
    while not p.accept("]"):
        if p.at_statement() or p.peek() == "}":
            raise p.expected("']'")
        operands.append(typed_operand(p))
        p.expect(",")
        targets.append(_label(p))
    return _terminator(opcode, operands, targets)


def _indirectbr(p: Cursor, opcode: str) -> Instruction:
    address = typed_operand(p)
    p.expect(",")
    p.expect("[")
    return _terminator(opcode, [address], p.separated(_label, "]"))


def _unwind(p: Cursor) -> list[Operand]:
    p.expect("unwind")
    if p.accept("to"):
        p.expect("caller")
        return []
    return [_label(p)]


def _funclet_return(p: Cursor, opcode: str) -> Instruction:
    p.expect("from")
    pad = operand(p, TOKEN)
    if opcode == "cleanupret":
        return _terminator(opcode, [pad], _unwind(p))
    p.expect("to")
    return _terminator(opcode, [pad], [_label(p)])


def _funclet_pad(p: Cursor, opcode: str) -> Instruction:
    p.expect("within")
    parent = operand(p, TOKEN)
    p.expect("[")
    if opcode != "catchswitch":
        return Instruction(opcode, TOKEN, [parent, *p.separated(typed_operand, "]")])
    handlers = p.separated(_label, "]")
    return _terminator(opcode, [parent], _unwind(p) + handlers)


def _landingpad(p: Cursor, opcode: str) -> Instruction:
    pad = Instruction(opcode, parse_type(p), [])
    if p.accept("cleanup"):
        pad.flags = frozenset(["cleanup"])
    while p.accept("catch") or p.accept("filter"):
        pad.operands.append(typed_operand(p))
    return pad


_Reader = Callable[[Cursor, str], Instruction]
_WITH_FLAGS: dict[str, _Reader] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(CASTS, _cast),
    "fneg": _unary,
    "freeze": _unary,
    "select": _select,
    "phi": _phi,
    "getelementptr": _getelementptr,
    "alloca": _alloca,
    "load": _load,
    "store": _store,
    "cmpxchg": _cmpxchg,
}
_HAS_FLAGS = frozenset(_WITH_FLAGS)
_READERS: dict[str, _Reader] = {
    **_WITH_FLAGS,
    **dict.fromkeys([*TAIL_MARKERS, "call", "invoke", "callbr"], _call),
    **dict.fromkeys(["icmp", "fcmp"], _compare),
    **dict.fromkeys(["extractvalue", "insertvalue"], _aggregate_access),
    **dict.fromkeys(["catchret", "cleanupret"], _funclet_return),
    **dict.fromkeys(["catchswitch", "catchpad", "cleanuppad"], _funclet_pad),
    "extractelement": _extractelement,
    "insertelement": _insertelement,
    "shufflevector": _shufflevector,
    "atomicrmw": _atomicrmw,
    "fence": _fence,
    "va_arg": _cast,
    "landingpad": _landingpad,
    "ret": _ret,
    "br": _br,
    "switch": _switch,
    "indirectbr": _indirectbr,
    "resume": _unary,
    "unreachable": lambda _, opcode: Instruction(opcode, VOID, []),
}
