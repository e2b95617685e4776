"""Calls of the vector functions that a scalar one names in "vector-function-abi-variant".

The name says how each parameter is passed (LangRef, "Call Site Attributes"). Like LLVM, we take a
function that has a variant and gets no pointer to depend on its arguments alone.
"""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import AggregateAccess, Call, GetElementPtr, Instruction
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.names import plain, spell
from lanelens.ir.types import I1, VOID, IntType, PointerType, Type, VectorType, struct_body
from lanelens.ir.values import Operand, Poison, Value, as_unsigned, element_of
from lanelens.lanes.graph.rewrites.draft import Draft, integer, use
from lanelens.semantics.annotations import of_attribute
from lanelens.semantics.calls import CallModel, call_model

_ATTRIBUTE = '"vector-function-abi-variant"'
_PARAMETER = re.compile("v|u|l(?:n?[0-9]{1,9})?")
_MANGLED = re.compile(
    rf"_ZGV(?:_LLVM_|[a-z])(?P<mask>[MN])(?P<lanes>[0-9]{{1,4}}|x)(?P<ways>(?:{_PARAMETER.pattern})*)"
    r"_(?P<scalar>[^(]+)(?:\((?P<vector>.+)\))?"
)
_PURE = {"memory": "none", "nounwind": "", "willreturn": ""}
_MAX_LANES = 256


class Variant(NamedTuple):
    name: str
    scalar: CallModel
    """A call that names it."""
    is_masked: bool
    lanes: int | None
    """None if it is scalable."""
    ways: list[str]
    """For each parameter: `v` for a vector, `u` for uniform, or `l` and the step between lanes."""

    @property
    def is_taken_as_pure(self) -> bool:
        call = self.scalar.call
        has_pointers = any(isinstance(each.type.scalar, PointerType) for each in call.operands)
        return not has_pointers and not self.scalar.effects.is_pure and not self.scalar.has_body

    @property
    def assumption(self) -> str:
        text = f"that {self.name} computes {self.scalar.name} in each lane"
        return text + ", from its arguments alone and with no side effects" * self.is_taken_as_pure


def named_in(fn: FunctionFacts) -> dict[str, Variant]:
    """Those of the functions that it calls. One that the module defines is not taken on trust."""
    found = {}
    for call in fn.instructions(Call):
        model = call_model(fn, call)
        listed = model.site.function.get(_ATTRIBUTE) or model.callee.function.get(_ATTRIBUTE)
        for text in listed.split(",") if listed and model.name and not call.bundles else ():
            parts = _MANGLED.fullmatch(text)
            if parts is None or parts["scalar"] != plain(model.name) or call.opcode != "call":
                continue
            name, ways = spell("@", parts["vector"] or text), _PARAMETER.findall(parts["ways"])
            lanes = None if parts["lanes"] == "x" else int(parts["lanes"])
            if len(ways) == len(call.operands) and not fn.scope.has_body(name):
                found[name] = Variant(name, model, parts["mask"] == "M", lanes, ways)
    return found


def expand(draft: Draft, variants: Mapping[str, Variant]) -> Iterator[str]:
    """Yields the name of each variant whose call it has replaced."""
    for call in draft.calls:
        if variant := variants.get(call.callee_name or ""):
            model = CallModel(draft.original.fn, call)
            count = _lane_count(call, variant, draft.original.vscale)
            is_plain = not call.bundles and all(each.name == "tail" for each in model.claims)
            if 0 < count <= _MAX_LANES and is_plain:
                _replace(draft, model, variant, count)
                yield variant.name


def make_pure(draft: Draft, variants: Iterable[Variant]) -> None:
    """The attribute goes too, as it would keep a witness from making the function up."""
    scalars = {each.scalar.name: each.is_taken_as_pure for each in variants}
    for call in draft.calls:
        if call.callee_name in scalars:
            said = draft.original.fn.scope.expand(call.attributes)
            entries = {name: text for name, text in said.entries.items() if name != _ATTRIBUTE}
            entries |= _PURE if scalars[call.callee_name] else {}
            call.attributes = Attributes(entries, said.groups)
            draft.touch()


def _results(of: Type) -> tuple[Type, ...]:
    body = struct_body(of)
    return tuple(body.elements) if body else () if of is VOID else (of,)


def _lane_count(call: Call, variant: Variant, vscale: int | None) -> int:
    """0 if the call's types are not those that the name gives."""
    scalar, given = variant.scalar.call, [each.type for each in call.operands]
    wanted = [(way, each.type) for way, each in zip(variant.ways, scalar.operands, strict=True)]
    wanted += [("v", I1)] * variant.is_masked + [("v", each) for each in _results(scalar.type)]
    if len(given) != len(variant.ways) + variant.is_masked:
        return 0
    given += _results(call.type)
    if len(given) != len(wanted) or bool(struct_body(call.type)) != bool(struct_body(scalar.type)):
        return 0
    sizes = {(variant.lanes, False)} if variant.lanes is not None else set()
    for of, (way, lane) in zip(given, wanted, strict=True):
        if way == "v" and isinstance(of, VectorType) and of.element == lane:
            sizes.add((of.count, of.scalable))
        elif way == "v" or of != lane or (way != "u" and not isinstance(of, IntType | PointerType)):
            return 0
    if len(sizes) != 1:
        return 0
    count, is_scalable = sizes.pop()
    return count * (vscale or 0) if is_scalable else count * (variant.lanes is not None)


def _replace(draft: Draft, model: CallModel, variant: Variant, count: int) -> None:
    call = model.call
    draft.open(call)
    operands = [
        use(draft.passed(each, model.parameter_promises(at)))
        for at, each in enumerate(call.operands)
    ]
    vectors: list[Value] = [Poison(each) for each in _results(call.type)]
    for lane in range(count):
        is_active = not variant.is_masked or _is_set(call.operands[-1], lane)
        result = (_call if is_active else _masked_call)(draft, call, variant, operands, lane)
        for at, vector in enumerate(vectors):
            part = result
            if struct_body(call.type):
                part = draft.add(AggregateAccess("extractvalue", vector.type.scalar, [use(result)]))
                part.indices = (at,)
            given = [use(vector), use(part), integer(32, lane)]
            vectors[at] = draft.add(Instruction("insertelement", vector.type, given))
    whole = vectors[0] if vectors else None
    if struct_body(call.type):
        whole = Poison(call.type)
        for at, vector in enumerate(vectors):
            whole = draft.add(AggregateAccess("insertvalue", call.type, [use(whole), use(vector)]))
            whole.indices = (at,)
    draft.close(whole and draft.passed(use(whole), model.result_promises))


def _is_set(mask: Operand, lane: int) -> bool:
    return as_unsigned(element_of(mask.value, lane if mask.type.fixed_lanes else 0)) == 1


def _masked_call(
    draft: Draft, call: Call, variant: Variant, operands: list[Operand], lane: int
) -> Instruction:
    before = draft.block
    active, after = (draft.new_block(f"%lane{lane}.{each}") for each in ("call", "continue"))
    draft.branch([active, after], _in_lane(draft, operands[-1], "v", lane))
    draft.enter(active)
    made = _call(draft, call, variant, operands, lane)
    draft.branch([after])
    draft.enter(after)
    if made.type is VOID:
        return made
    return draft.phi([(use(made), active), (use(Poison(made.type)), before)])


def _call(
    draft: Draft, call: Call, variant: Variant, operands: list[Operand], lane: int
) -> Instruction:
    scalar, made = variant.scalar, copy.copy(call)
    made.type, made.written_type = scalar.call.type, None
    made.callee, made.flags = use(scalar.call.callee.value), call.flags & FAST_MATH
    made.operands = [
        _in_lane(draft, *row, lane) for row in zip(operands, variant.ways, strict=False)
    ]
    made.attributes = scalar.site.function
    said = scalar.site.result.entries.items()
    made.result_attributes = Attributes(
        {k: v for k, v in said if not of_attribute(k).may_be_dropped}
    )
    if variant.is_taken_as_pure or scalar.effects.is_pure:
        made.metadata = {k: v for k, v in call.metadata.items() if k in ("!dbg", "!fpmath")}
    return draft.add(made)


def _in_lane(draft: Draft, operand: Operand, way: str, lane: int) -> Operand:
    of, own = operand.type, use(operand.value)
    if way == "v":
        return use(draft.add(Instruction("extractelement", of.scalar, [own, integer(32, lane)])))
    if way == "u" or not lane:
        return own
    distance = lane * int(way[1:].replace("n", "-") or 1)
    if isinstance(of, IntType):
        return use(draft.add(Instruction("add", of, [own, integer(of.bits, distance)])))
    address = draft.add(GetElementPtr("getelementptr", of, [own, integer(64, distance)]))
    address.source_type = IntType(8)
    return use(address)
