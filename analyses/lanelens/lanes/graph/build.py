"""Turns a function into its lane graph, an instruction at a time."""

from collections.abc import Callable, Hashable
from typing import Any

from lanelens.core.facts import FunctionFacts
from lanelens.core.findings import Note
from lanelens.core.layouts import layout_of
from lanelens.ir.instructions import (
    INVALID,
    AggregateAccess,
    Alloca,
    Block,
    Call,
    Compare,
    GetElementPtr,
    Instruction,
    Phi,
)
from lanelens.ir.keywords import BINARY, CASTS
from lanelens.ir.layout import DataLayout
from lanelens.ir.span import Span
from lanelens.ir.types import I1, VOID, FloatType, IntType, PointerType, Type, VectorType
from lanelens.ir.values import Aggregate, InlineAsm, IntConstant
from lanelens.lanes.graph import accesses, intrinsics
from lanelens.lanes.graph.builder import (
    Builder,
    IllTypedError,
    Passed,
    UnmodelledError,
    members,
    require,
)
from lanelens.lanes.graph.nodes import Kind, LaneGraph, Lanes, Node, Route, Slot
from lanelens.semantics import annotations, promises
from lanelens.semantics.calls import PURE, Effects, call_model
from lanelens.semantics.folding import of_opcode

_CAST_KINDS: dict[str, tuple[type[Type], type[Type]]] = {
    **dict.fromkeys(["trunc", "zext", "sext"], (IntType, IntType)),
    **dict.fromkeys(["fptrunc", "fpext"], (FloatType, FloatType)),
    **dict.fromkeys(["fptoui", "fptosi"], (FloatType, IntType)),
    **dict.fromkeys(["uitofp", "sitofp"], (IntType, FloatType)),
    **dict.fromkeys(["ptrtoint", "ptrtoaddr"], (PointerType, IntType)),
    "inttoptr": (IntType, PointerType),
    "addrspacecast": (PointerType, PointerType),
}
_MOVES = ("extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue")
_PURE = BINARY | CASTS | {*_MOVES, "icmp", "fcmp", "fneg", "select", "getelementptr"}
_KINDS = {each.value: each for each in Kind}
_OUT_OF_RANGE = "the index is out of range"


class GraphFacts(FunctionFacts):
    """A function whose `lane_graph` is this one, so that views can show any that was built."""

    def __init__(self, graph: LaneGraph) -> None:
        super().__init__(graph.fn.function, graph.fn.scope)
        self.graph = graph

    def note(self, span: Span, message: str = "") -> Note:
        return self.graph.fn.note(span, message)


def lane_graph(fn: FunctionFacts) -> LaneGraph:
    """Built once for each `fn`."""
    return fn.graph if isinstance(fn, GraphFacts) else fn.derive(_build)


def _build(fn: FunctionFacts) -> LaneGraph:
    return build(fn, layout_of(fn.scope))


def build(fn: FunctionFacts, layout: DataLayout, vscale: int | None = None) -> LaneGraph:
    b, function = Builder(fn, layout, vscale), fn.function
    graph = b.graph
    for argument in function.arguments:
        said = promises.of_attributes(argument.attributes)
        rows = zip(b.shape(argument.type), b.numbering(argument.type), strict=True)
        lanes = graph.values[argument] = tuple(
            b.leaf(Kind.ARGUMENT, t, argument, n) for t, n in rows
        )
        for node in lanes:
            node.promises = said
    for block in dict.fromkeys([*function.cfg.reverse_post_order, *function.blocks]):
        nodes = graph.blocks[block] = []
        for instruction in block.instructions:
            b.instruction = instruction
            b.made = graph.made[instruction] = []
            graph.values[instruction] = _lanes(b, instruction)
            if instruction.metadata or isinstance(instruction, Call):
                _claim(b, instruction)
            nodes += b.made
    for phi in fn.instructions(Phi):
        _connect(b, phi)
    return graph


def _lanes(b: Builder, instruction: Instruction) -> Lanes:
    expander = _EXPANDERS.get(instruction.opcode)
    if b.is_full():
        b.graph.is_truncated = True
        return (b.add(Kind.OPAQUE, instruction.type, (), None, Effects()),)
    try:
        if expander is None:
            require(instruction.opcode != INVALID)
            raise UnmodelledError
        if instruction.flags and instruction.flags.difference(
            annotations.FLAGS.get(instruction.opcode, ())
        ):
            raise UnmodelledError
        lanes = expander(b, instruction)
        shape = b.shape(instruction.type)
        require(len(lanes) == len(shape) and (not lanes or lanes[0].type == shape[0]))
    except IllTypedError:
        b.graph.flaw = b.graph.flaw or instruction
    except UnmodelledError:
        pass
    else:
        return lanes
    for abandoned in b.made:
        abandoned.op, abandoned.detail, abandoned.address = Kind.OPAQUE, PURE, None
    b.made.clear()
    b.graph.routes.pop(instruction, None)
    return _whole(b, instruction)


def _whole(b: Builder, instruction: Instruction) -> Lanes:
    if isinstance(instruction, Call):
        model, callee = call_model(b.fn, instruction), instruction.callee
        op, effects, said = Kind.CALL, model.effects, model.result_promises
        is_named = instruction.callee_name or isinstance(callee.value, InlineAsm)
        columns = [() if is_named else b.operand(callee)]
        for at, each in enumerate(instruction.operands):
            columns.append(intrinsics.passed(b, b.operand(each), model.parameter_promises(at)))
        columns += [b.operand(each) for bundle in instruction.bundles for each in bundle.operands]
    else:
        op, effects = Kind.OPAQUE, PURE if instruction.opcode in _PURE else Effects()
        columns = [b.operand(each) for each in instruction.operands]
        said = promises.of_metadata(b.fn.scope, instruction) if instruction.metadata else ()
    args, flags = tuple(node for column in columns for node in column), instruction.flags
    node = b.add(op, instruction.type, args, None, effects, flags)
    lanes: Lanes = (node,)
    if (shape := b.shape(instruction.type)) != (instruction.type,):
        lanes = tuple(b.add(Kind.RESULT, t, (node,), n, None, flags) for n, t in enumerate(shape))
    for lane in lanes:
        lane.promises = said
    return lanes


def _claim(b: Builder, instruction: Instruction) -> None:
    claims: tuple[Hashable, ...] = promises.metadata_claims(b.fn.scope, instruction)
    if isinstance(instruction, Call):
        claims += tuple(sorted(call_model(b.fn, instruction).claims, key=str))
    if claims:
        if not b.made:
            b.add(Kind.CHECK, VOID, b.graph.values[instruction])
        for node in b.made:
            node.claims = claims


def _lanewise(b: Builder, instruction: Instruction, *columns: Lanes, detail: Any = None) -> Lanes:
    flags, of = instruction.flags, instruction.type
    shape = b.split_shape(of)
    require(all(len(column) == len(shape) for column in columns))
    kind, source = of_opcode(instruction.opcode), columns[0][0].type
    op = b.operation(kind, source, shape[0], detail) if kind else _KINDS[instruction.opcode]
    if shape[0] is of:
        return (b.add(op, of, tuple([each[0] for each in columns]), None, None, flags),)
    rows = zip(shape, zip(*columns, strict=True), b.numbering(of), strict=True)
    return tuple([b.add(op, each, row, lane, None, flags) for each, row, lane in rows])


def _arithmetic(b: Builder, instruction: Instruction) -> Lanes:
    require(
        isinstance(instruction.type.scalar, FloatType if instruction.opcode[0] == "f" else IntType)
    )
    return _lanewise(b, instruction, *map(b.split, instruction.operands))


def _compare(b: Builder, compare: Compare) -> Lanes:
    kinds = FloatType if compare.opcode == "fcmp" else IntType | PointerType
    require(isinstance(compare.operands[0].type.scalar, kinds))
    return _lanewise(b, compare, *map(b.split, compare.operands), detail=compare.predicate)


def _select(b: Builder, select: Instruction) -> Lanes:
    condition, taken, other = select.operands
    require(condition.type.scalar == I1 and taken.type == other.type)
    lanes = b.split(taken)
    return _lanewise(b, select, b.spread(condition, len(lanes)), lanes, b.split(other))


def _freeze(b: Builder, freeze: Instruction) -> Lanes:
    return _lanewise(b, freeze, b.split(freeze.operands[0]))


def _passed(b: Builder, passed: Passed) -> Lanes:
    lanes = b.operand(passed.operands[0])
    kept = intrinsics.passed(b, lanes, passed.promises)
    return b.route(b.straight(len(lanes))) if kept is lanes else kept


def _cast(b: Builder, cast: Instruction) -> Lanes:
    if isinstance(cast, Passed):
        return _passed(b, cast)
    lanes, new = b.split(cast.operands[0]), b.split_shape(cast.type)[0]
    old = cast.operands[0].type.scalar
    if cast.opcode == "bitcast":
        require(old == lanes[0].type and new == cast.type.scalar)
        if old == new:
            require(len(lanes) == len(b.shape(cast.type)))
            return b.route(b.straight(len(lanes)))
        return b.regroup(lanes, cast.type)
    source, result = _CAST_KINDS[cast.opcode]
    require(isinstance(old, source) and isinstance(cast.type.scalar, result))
    if source is result and source is not PointerType:
        growth = (b.layout.size_in_bits(new) or 0) - (b.layout.size_in_bits(old) or 0)
        require(growth < 0 if cast.opcode.endswith("trunc") else growth > 0)
    return _lanewise(b, cast, lanes)


def _index(b: Builder, instruction: Instruction) -> Node:
    require(isinstance(instruction.operands[0].type, VectorType))
    require(isinstance(instruction.operands[-1].type, IntType))
    return b.split(instruction.operands[-1])[0]


def _extractelement(b: Builder, extract: Instruction) -> Lanes:
    index, lanes = _index(b, extract), b.split(extract.operands[0])
    if index.op is not Kind.CONSTANT:
        return (b.add(Kind.EXTRACT, extract.type, (index, *lanes)),)
    return b.route([Route(0, index.detail) if index.detail < len(lanes) else None], _OUT_OF_RANGE)


def _insertelement(b: Builder, insert: Instruction) -> Lanes:
    index, lanes = _index(b, insert), b.split(insert.operands[0])
    require(insert.operands[1].type == insert.type.scalar)
    if index.op is not Kind.CONSTANT:
        [new] = b.split(insert.operands[1])
        return tuple(
            b.add(Kind.INSERT, old.type, (index, old, new), lane, len(lanes))
            for lane, old in enumerate(lanes)
        )
    if index.detail >= len(lanes):
        return b.route([None] * len(lanes), _OUT_OF_RANGE)
    at, routes = index.detail, b.straight(len(lanes))
    b.graph.routes[insert] = (*routes[:at], Route(1, 0), *routes[at + 1 :])
    return lanes[:at] + b.split(insert.operands[1]) + lanes[at + 1 :]


def _shufflevector(b: Builder, shuffle: Instruction) -> Lanes:
    left, right, mask = shuffle.operands
    require(left.type == right.type)
    require(isinstance(left.type, VectorType) and isinstance(mask.type, VectorType))
    count, routes = len(b.split(left)), []
    if isinstance(mask.value, Aggregate) and len(mask.value.elements) == len(b.shape(mask.type)):
        chosen = [each.value for each in mask.value.elements]
        picks = [e.value for e in chosen if type(e) is IntConstant and e.value < 2 * count]
        if len(picks) == len(chosen):  # The usual mask needs no nodes of its own.
            lanes, both = b.split(left) + b.split(right), b.side_by_side(count)
            b.graph.routes[shuffle] = tuple([both[each] for each in picks])
            return tuple([lanes[each] for each in picks])
    for element in b.split(mask):
        is_chosen = element.op is Kind.CONSTANT
        require(
            element.detail < 2 * count if is_chosen else element.op in (Kind.UNDEF, Kind.POISON)
        )
        routes.append(Route(*divmod(element.detail, count)) if is_chosen else None)
    return b.route(routes, "the mask element is poison")


def _aggregate_access(b: Builder, access: AggregateAccess) -> Lanes:
    count, start, of = len(b.split(access.operands[0])), 0, access.operands[0].type
    for index in access.indices:
        inner = members(of) or ()
        require(0 <= index < len(inner))
        start, of = start + sum(len(b.shape(each)) for each in inner[:index]), inner[index]
    routes, length = list(b.straight(count)), len(b.shape(of))
    if access.opcode == "extractvalue":
        return b.route(routes[start : start + length])
    require(access.operands[1].type == of)
    routes[start : start + length] = [Route(1, lane) for lane in range(length)]
    return b.route(routes)


def _getelementptr(b: Builder, address: GetElementPtr) -> Lanes:
    return b.addresses(address.source_type, address.operands, address.flags, address.type)


def _alloca(b: Builder, alloca: Alloca) -> Lanes:
    size = b.layout.alloc_size(b.fixed(alloca.allocated_type))
    if size is None or alloca.flags:
        raise UnmodelledError
    count = b.split(alloca.operands[0]) if alloca.operands else ()
    require(len(count) <= 1)
    if count and count[0].op is Kind.CONSTANT:
        size, count = size * count[0].detail, ()
    b.allocas += 1
    slot = Slot(b.allocas, size, alloca.align or b.layout.abi_align(alloca.allocated_type) or 1)
    return (b.add(Kind.ALLOCA, alloca.type, count, None, slot),)


def _phi(b: Builder, phi: Phi) -> Lanes:
    rows = zip(b.shape(phi.type), b.numbering(phi.type), strict=True)
    return tuple(b.add(Kind.PHI, of, (), lane, (), phi.flags) for of, lane in rows)


def _connect(b: Builder, phi: Phi) -> None:
    b.instruction = phi
    lanes = [node for node in b.graph.values[phi] if node.op is Kind.PHI]
    incoming = {
        label.value: column
        for value, label in phi.incoming
        if isinstance(label.value, Block) and len(column := b.operand(value)) == len(lanes)
    }
    if incoming.keys() != set(b.fn.function.cfg.predecessors[phi.block]):
        b.graph.flaw = b.graph.flaw or phi
    for lane, node in enumerate(lanes):
        node.args, node.detail = tuple(each[lane] for each in incoming.values()), tuple(incoming)


def _terminator(b: Builder, terminator: Instruction) -> Lanes:
    signature, types = b.fn.function.signature, [each.type for each in terminator.operands]
    if terminator.opcode == "ret":
        require((types or [VOID]) == [signature.result])
    elif types:
        require(isinstance(types[0], IntType) and len(set(types)) == 1)
        require(terminator.opcode == "switch" or types[0] == I1)
    args = tuple(node for each in terminator.operands for node in b.operand(each))
    node = b.add(_KINDS[terminator.opcode], VOID, args)
    if terminator.opcode == "ret":
        node.promises = promises.of_attributes(signature.result_attributes)
    return ()


_EXPANDERS: dict[str, Callable[[Builder, Any], Lanes]] = {
    **dict.fromkeys([*BINARY, "fneg"], _arithmetic),
    **dict.fromkeys(CASTS, _cast),
    **dict.fromkeys(["icmp", "fcmp"], _compare),
    **dict.fromkeys(["load", "store"], accesses.expand),
    **dict.fromkeys(["extractvalue", "insertvalue"], _aggregate_access),
    **dict.fromkeys(["ret", "br", "switch", "unreachable"], _terminator),
    "select": _select,
    "freeze": _freeze,
    "extractelement": _extractelement,
    "insertelement": _insertelement,
    "shufflevector": _shufflevector,
    "getelementptr": _getelementptr,
    "alloca": _alloca,
    "phi": _phi,
    "call": intrinsics.expand,
}
