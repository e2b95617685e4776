"""Whether a function can be marked `convergent` without breaking the functions that call it."""

from lanelens.convergence.operations import operations
from lanelens.core.facts import FunctionFacts
from lanelens.core.world import World
from lanelens.ir.instructions import Call
from lanelens.ir.module import Module


def tokenless_caller(fn: FunctionFacts) -> str | None:
    """A function that uses tokens, or this one itself, with a tokenless call to this one."""
    name = fn.function.name
    others = (fn.scope.function(each) for each in fn.scope.ask(_may_call_with_tokens, name))
    for caller in (fn, *(each for each in others if each and operations(each).has_tokens)):
        for call in caller.instructions(Call):
            if call.callee_name == name and call not in operations(caller).of:
                return caller.function.name
    return None


def _may_call_with_tokens(_: World, module: Module | None, name: str) -> tuple[str, ...]:
    chunks = (module.chunks[index] for index in module.section.chunks) if module else ()
    return tuple(
        definition.name
        for chunk in chunks
        if name[1:] in chunk.text and "convergence" in chunk.text
        for definition in chunk.definitions
        if definition.has_body and definition.name != name
    )
