"""What a call that is not followed does to memory, and to the tile unit."""

import re
from dataclasses import replace

from lanelens.amx.flow.configuration import Configuration
from lanelens.amx.flow.machine import Machine
from lanelens.amx.flow.unit import Unit
from lanelens.amx.flow.values import Pointer, Site
from lanelens.amx.reach import reaches_tiles
from lanelens.ir.instructions import Call
from lanelens.ir.types import PointerType
from lanelens.ir.values import InlineAsm
from lanelens.semantics import library
from lanelens.semantics.calls import Location, call_model

_COMMENT = re.compile(r"(?:#|//).*|/\*.*?\*/")


def may_return(machine: Machine, call: Call) -> bool:
    return not call_model(machine.frame.fn, call).has("noreturn")


def touch_memory(machine: Machine, call: Call) -> None:
    model, escapes = call_model(machine.frame.fn, call), machine.run.escapes
    writes = model.effects.writes & ~Location.INACCESSIBLE
    if not writes and not isinstance(call.type, PointerType) and model.intrinsic:
        return
    escapes.lose(map(machine.read, model.captured()))
    for index, operand in enumerate(call.operands):
        if isinstance(operand.type.scalar, PointerType):
            region = machine.pointer(operand).region
            escapes.add(region.holds)
            if writes and not model.parameter_has(index, "readonly", "readnone"):
                machine.write(Pointer(region, None), None)
    if writes & Location.OTHER:
        machine.state.memory.forget_shared(escapes)


def run_unknown_call(machine: Machine, call: Call) -> None:
    callee, scope, name = call.callee.value, machine.frame.fn.scope, call.callee_name or ""
    is_assembly = isinstance(callee, InlineAsm)
    is_empty = isinstance(callee, InlineAsm) and not _COMMENT.sub("", callee.text).strip()
    if call.operands or not is_empty:
        touch_memory(machine, call)
    has_body = bool(name) and scope.has_body(name)
    if is_empty or (name in library.FUNCTIONS and not has_body):
        return
    unit = machine.state.unit
    machine.state.unit = Unit(reset=unit.reset)
    if machine.run.keeps_configuration and isinstance(unit.configuration, Configuration):
        is_own = has_body and reaches_tiles(scope, scope.source(name) or "")
        if not (is_assembly or is_own or name.startswith("@llvm.")):
            doubt = unit.doubt or Site(machine.frame, call)
            machine.state.unit = replace(
                machine.state.unit, configuration=unit.configuration, doubt=doubt
            )
