"""Inlines the functions that the module defines.

Inlining forgets what the callee's attributes promise. For `src` that is harmless, as it only makes
more runs defined. For `tgt` it would hide UB, so there each promise is kept or shown to be true.
"""

from lanelens.core.facts import FunctionFacts, Scope
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import Block, Call, Instruction
from lanelens.ir.names import plain, spell
from lanelens.ir.types import VOID
from lanelens.ir.values import Operand
from lanelens.lanes.graph.build import build
from lanelens.lanes.graph.nodes import Kind, LaneGraph
from lanelens.lanes.graph.rewrites.claims import Claims
from lanelens.lanes.graph.rewrites.draft import Draft
from lanelens.lanes.obstacles import flaw_in
from lanelens.semantics.annotations import Meaning, of_attribute, of_metadata
from lanelens.semantics.calls import CallModel, Header, call_model
from lanelens.semantics.promises import PromiseKind

_MAX_ADDED = 2000
"""Instructions, in one function."""
_MAX_DEPTH = 6
_REPLACEABLE = ("weak", "linkonce", "extern_weak")
_SCOPED = ("!alias.scope", "!noalias")
"""They speak of one activation, and two inlined copies would share them."""
_PROMISES = frozenset(f"!{each.value}" for each in PromiseKind)


def certain_body(scope: Scope, name: str) -> FunctionFacts | None:
    """The function, if it is readable and the linker cannot put another in its place."""
    callee = scope.function(name) if scope.has_body(name) else None
    if callee is None or callee.function.has_errors or callee.function.has_type_conflict:
        return None
    signature = callee.function.signature
    is_certain = not any(each in signature.result_attributes for each in _REPLACEABLE)
    return (
        callee
        if is_certain and callee.function.cfg.is_complete and not signature.variadic
        else None
    )


def inline(draft: Draft, *, keeps_ub: bool, is_values_only: bool) -> None:
    """A level of calls at a time."""
    root, room = draft.original, _MAX_ADDED
    graphs: dict[str, LaneGraph | None] = {}
    declined: set[Call] = set()
    for _ in range(_MAX_DEPTH):
        chosen = []
        for call in draft.calls:
            name = call.callee_name or ""
            if name not in graphs:
                graphs[name] = _callee(root, name)
            if call in declined or (callee := graphs[name]) is None:
                continue
            model, size = call_model(draft.graph.fn, call), len(callee.fn.function.instructions)
            claims = Claims(draft.graph, model, callee, is_values_only=is_values_only)
            if size <= room and _fits(model, callee.fn) and (not keeps_ub or claims.hold()):
                room -= size
                chosen.append((model, callee.fn))
            else:
                declined.add(call)
        for model, fn in chosen:
            _splice(draft, model, fn)
        if not chosen:
            break


def _callee(root: LaneGraph, name: str) -> LaneGraph | None:
    """Its graph, if its body means in `root` what it means where it stands."""
    callee = certain_body(root.fn.scope, name) if name else None
    if callee is None or len(callee.function.instructions) > _MAX_ADDED:
        return None
    instructions = callee.function.instructions
    if not all(_is_movable(each, name) for each in instructions):
        return None
    if not any(each.opcode == "ret" for each in instructions):
        return None
    if callee.attributes.groups or _setting(callee.attributes) != _setting(root.fn.attributes):
        return None
    must_end = "mustprogress" in callee.attributes or "willreturn" in callee.attributes
    if "mustprogress" in root.fn.attributes and callee.function.cycles.top_level and not must_end:
        return None
    graph = build(callee, root.layout, root.vscale)
    is_modelled = not graph.is_truncated and all(n.op is not Kind.OPAQUE for n in graph.nodes)
    return graph if is_modelled and not flaw_in(graph) else None


def _is_movable(instruction: Instruction, owner: str) -> bool:
    if any(each in instruction.metadata for each in _SCOPED):
        return False
    if not isinstance(instruction, Call):
        return True
    name = instruction.callee_name or ""
    words = ("stack", "address", "frame", "va_", "noalias", "coro", "localescape", "deoptimize")
    knows_frame = name.startswith("@llvm.") and any(each in name for each in words)
    is_plain = instruction.opcode == "call" and "musttail" not in instruction.flags
    return is_plain and name != owner and not knows_frame and not instruction.bundles


def _setting(attributes: Attributes) -> dict[str, str]:
    """The function attributes that bear on what each instruction does."""
    return {
        name: text
        for name, text in attributes.entries.items()
        if not of_attribute(name).may_be_dropped
        or (of_attribute(name) is Meaning.EFFECT and name[0] == '"' and text != "false")
        or name == "vscale_range"
    }


def _fits(model: CallModel, callee: FunctionFacts) -> bool:
    """Whether the call does no more than run the body on these values."""
    call, site = model.call, model.site
    if call.bundles or "musttail" in call.flags or site.function.groups:
        return False
    if call.function_type != callee.function.signature.type or call.flags - {"tail", "notail"}:
        return False
    if any(of_metadata(e) is not Meaning.NOTHING and e not in _PROMISES for e in call.metadata):
        return False
    added = _setting(site.function).items() - _setting(callee.attributes).items()
    if added - {("nobuiltin", "")}:
        return False
    has_plain_parameters = not any(
        _behaviour(e) for h in (site, model.callee) for e in h.parameters
    )
    return has_plain_parameters and _convention(site) == _convention(model.callee)


def _behaviour(attributes: Attributes) -> dict[str, str]:
    return {k: text for k, text in attributes.entries.items() if not of_attribute(k).may_be_dropped}


def _convention(header: Header) -> dict[str, str]:
    return _behaviour(header.result)


def _splice(draft: Draft, model: CallModel, callee: FunctionFacts) -> None:
    call, function = model.call, callee.function

    def renamed(name: str) -> str:
        return name and spell("%", f"{plain(function.name)}.{plain(name)}")

    draft.open(call)
    arguments = [
        draft.passed(operand, model.parameter_promises(at), renamed(function.arguments[at].name))
        for at, operand in enumerate(call.operands)
    ]
    blocks, returns = draft.body_of(function, arguments), list[tuple[Operand, Block]]()
    after = draft.new_block(renamed("%return"))
    for block in blocks:
        instructions, block.instructions, block.name = block.instructions, [], renamed(block.name)
        if blocks[1:]:
            if block is blocks[0]:
                draft.branch([block])
            draft.enter(block)
        for each in instructions:
            if each.opcode == "ret":
                returns += [(operand, block) for operand in each.operands]
                if blocks[1:]:
                    draft.branch([after])
            else:
                if isinstance(each, Call):
                    each.flags -= {"tail"}  # It would now speak of the caller's allocas too.
                draft.add(each, renamed(each.name))
    if blocks[1:]:
        draft.enter(after)
    if call.type is VOID:
        draft.close()
        return
    result = returns[0][0]
    if blocks[1:]:
        result = Operand(call.type, draft.phi(returns), 0, 0)
    draft.close(draft.passed(result, model.result_promises))
