"""The intrinsics that have lanes. Any other call is left whole."""

from lanelens.ir.instructions import Call
from lanelens.ir.intrinsics import lookup
from lanelens.ir.keywords import FAST_MATH
from lanelens.ir.types import VOID, FloatType, FunctionType
from lanelens.lanes.graph.builder import Builder, UnmodelledError
from lanelens.lanes.graph.intrinsics import (
    compressing,
    elementwise,
    left_out,
    masked,
    predicated,
    rearranging,
    targets,
)
from lanelens.lanes.graph.intrinsics.elementwise import Expander
from lanelens.lanes.graph.nodes import Kind, Lanes
from lanelens.semantics import library, promises
from lanelens.semantics.calls import CallModel, call_model
from lanelens.semantics.operations import Operation
from lanelens.semantics.promises import Promise, PromiseKind

EXPANDERS: dict[str, Expander] = {
    **elementwise.EXPANDERS,
    **rearranging.EXPANDERS,
    **masked.EXPANDERS,
    **predicated.EXPANDERS,
    **compressing.EXPANDERS,
    **{f"llvm.dbg.{kind}": lambda *_: () for kind in ("value", "declare", "assign", "label")},
    "llvm.prefetch": lambda *_: (),  # LangRef: it has no effect on the program.
}
_RENAMED = {
    "@llvm.experimental.vector.reduce.v2.": "@llvm.vector.reduce.",
    "@llvm.experimental.vector.partial.": "@llvm.vector.partial.",
    **{
        f"@llvm.experimental.vector.{name}": f"@llvm.vector.{name}"
        for name in "reduce. reverse. extract.v extract.nx insert. interleave deinterleave".split()  # noqa: SIM905
    },
    "@llvm.experimental.stepvector.": "@llvm.stepvector.",
}
_SPLICES = ("@llvm.vector.splice.v", "@llvm.vector.splice.nx", "@llvm.experimental.vector.splice.")


def base_name(call: Call) -> str:
    """`llvm.smin` for `@llvm.smin.v4i32`; empty if the callee is no intrinsic.

    Older names are followed as LLVM's upgrade follows them.
    """
    name = call.callee_name or ""
    if not name.startswith("@llvm."):
        return ""
    if name.startswith(_SPLICES):
        return rearranging.SPLICE
    for old, new in _RENAMED.items() if name.startswith("@llvm.experimental.") else ():
        name = name.replace(old, new)
    known = lookup(name)
    return known.name if known else ""


def c_names(call: Call) -> tuple[str, ...]:
    """The C intrinsic that is this very call; two where IR does not tell signed from unsigned."""
    name = targets.c_name(base_name(call), call.type, [each.type for each in call.operands])
    return tuple(dict.fromkeys(name.replace("*", sign) for sign in "su" if name))


def _expander(name: str) -> Expander | None:
    return EXPANDERS.get(name) or (targets.expand if targets.row_of(name) else None)


def why_unmodelled(call: Call) -> str:
    """For a call that was left whole: a clause such as "it is an approximation", or nothing."""
    name = base_name(call)
    if name.startswith("llvm.experimental.constrained."):
        return "it uses the floating-point environment"
    if _expander(name) is None:
        return left_out.reason(name)
    if call.bundles:
        return "it has an operand bundle"
    if "strictfp" in call.attributes:
        return "it uses the floating-point environment"
    return "it is modelled, but not at these types, or with these operands or attributes"


def expand(b: Builder, call: Call) -> Lanes:
    model = call_model(b.fn, call)
    if call.bundles or model.behaviour or "strictfp" in b.fn.attributes:
        raise UnmodelledError
    name = model.intrinsic or base_name(call)
    if kind := _library_function(model):
        name = kind.intrinsic
    expander = _expander(name)
    if expander is None:
        if not name and model.name.startswith("@llvm.x86."):
            return targets.expand_retired(b, call)
        raise UnmodelledError
    written = FunctionType(call.type, tuple(each.type for each in call.operands))
    is_upgraded = name in masked.UPGRADED or targets.is_upgraded(name)
    if model.known and not is_upgraded and model.known.misfit(written):
        raise UnmodelledError  # It need not be invalid: LLVM upgrades older types.
    # What LLVM's own table promises follows from the lanes themselves.
    for at, operand in enumerate(call.operands):
        said = (
            promises.of_attributes(operand.attributes)
            if model.known
            else model.parameter_promises(at)
        )
        if name in masked.EXPANDERS or name in compressing.EXPANDERS:
            said = tuple(each for each in said if each.kind is not PromiseKind.ALIGN)
        if said:
            b.passed[operand] = passed(b, b.operand(operand), said)
    try:
        lanes = expander(b, call, name)
    finally:
        b.passed.clear()
    said = promises.of_attributes(call.result_attributes)
    if not model.known:
        said = model.result_promises
    elif call.metadata:
        said = promises.of_metadata(b.fn.scope, call) + said
    return _annotated(b, call, lanes, said)


def passed(b: Builder, lanes: Lanes, said: tuple[Promise, ...]) -> Lanes:
    """What the callee gets of an argument about which these promises are made."""
    if not said or not lanes:
        return lanes
    if any(each.kind.makes_ub for each in said):
        b.add(Kind.CHECK, VOID, lanes).promises = said
        return lanes
    copies = tuple(b.add(Kind.BITCAST, each.type, (each,), each.lane) for each in lanes)
    for each in copies:
        each.promises = said
    return copies


def _annotated(b: Builder, call: Call, lanes: Lanes, said: tuple[Promise, ...]) -> Lanes:
    """A lane that is only passed through is copied first, since other users see it too."""
    flags = call.flags & FAST_MATH
    if not said and not flags:
        return lanes
    made, shared = [], {each for node in b.made for each in node.args}
    for node, lane in zip(lanes, b.numbering(call.type), strict=True):
        is_own = node.instruction is call and not node.promises and flags <= node.flags
        is_own = is_own and not (said and node in shared)
        if not is_own:
            b.graph.routes.pop(call, None)
        made.append(node if is_own else b.add(Kind.BITCAST, node.type, (node,), lane, None, flags))
        made[-1].promises = tuple(sorted(said, key=lambda each: each.kind.makes_ub))
    return tuple(made)


def _library_function(model: CallModel) -> type[Operation] | None:
    """LLVM takes a C maths function that cannot set `errno` for the intrinsic."""
    call, kind = model.call, library.operation_of(model.name)
    if kind is None or not model.is_library or not isinstance(call.type, FloatType):
        return None
    fits = [each.type for each in call.operands] == [call.type] * kind.arity
    return kind if fits and not model.effects.writes else None
