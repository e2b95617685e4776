"""What a call may do, as its attributes say (LangRef, "Function Attributes")."""

import re

from lanelens.core.facts import Scope
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import Call
from lanelens.ir.values import Operand
from lanelens.lanes.graph.nodes import Effects

_ANYWHERE = Effects().reads
_NOWHERE: frozenset[str] = frozenset()
_ARGUMENTS = frozenset(["argmem"])
_HIDDEN = frozenset(["inaccessiblemem"])
_LEGACY = {
    "readnone": (_NOWHERE, _NOWHERE),
    "readonly": (_ANYWHERE, _NOWHERE),
    "writeonly": (_NOWHERE, _ANYWHERE),
    "argmemonly": (_ARGUMENTS, _ARGUMENTS),
    "inaccessiblememonly": (_HIDDEN, _HIDDEN),
    "inaccessiblemem_or_argmemonly": (_ARGUMENTS | _HIDDEN,) * 2,
}
_ON_BYTES = r"@llvm\.(lifetime\.(start|end)|mem(cpy|move|set))(\.|$)"
# LLVM gives an intrinsic its attributes whatever the declaration says.
_INTRINSICS = [
    (re.compile(pattern), effects)
    for pattern, effects in [
        (
            r"@llvm\.(sideeffect|pseudoprobe|assume|experimental\.noalias\.scope\.decl)$|"
            r"@llvm\.prefetch(\.|$)",
            Effects(_HIDDEN, _HIDDEN, returns=True),
        ),
        (_ON_BYTES, Effects(_ARGUMENTS, _ARGUMENTS, returns=True)),
        (r"@llvm\.stack(save|restore)(\.|$)", Effects(returns=True)),
        (r"@llvm\.vscale\.", Effects(_NOWHERE, _NOWHERE, returns=True, is_speculatable=True)),
    ]
]


def memory_of(attributes: Attributes) -> tuple[frozenset[str], frozenset[str]]:
    """The kinds of location that may be read, and written."""
    reads = writes = _ANYWHERE
    if (text := attributes.get("memory")) is not None:
        parts = [part.rpartition(":") for part in text.replace(" ", "").split(",")]
        said = {where: how for where, _, how in parts}
        default = said.pop("", "none")
        ways = {where: said.pop(where, default) for where in ("argmem", "inaccessiblemem")}
        ways["other"] = " ".join([default, *said.values()])
        reads = frozenset(where for where, how in ways.items() if "read" in how)
        writes = frozenset(where for where, how in ways.items() if "write" in how)
    for name, (may_read, may_write) in _LEGACY.items():
        if name in attributes:
            reads, writes = reads & may_read, writes & may_write
    return reads, writes


def effects_of(scope: Scope, call: Call) -> Effects:
    if call.opcode != "call" or call.bundles:
        return Effects()
    for pattern, effects in _INTRINSICS:
        if pattern.match(call.callee_name or ""):
            return effects
    here, there = scope.expand(call.attributes), scope.callee_attributes(call)
    said = {*here.entries, *there.entries}
    (reads, writes), (may_read, may_write) = memory_of(here), memory_of(there)
    # Where a convergent call runs matters, so it keeps its place like one that may not return.
    returns = {"willreturn", "nounwind"} <= said and "convergent" not in said
    if any("byval" in each.attributes for each in call.operands):
        return Effects(_ANYWHERE, writes & may_write, returns)
    return Effects(reads & may_read, writes & may_write, returns, "speculatable" in there)


def parameters(scope: Scope, call: Call) -> list[tuple[Operand, dict[str, str]]]:
    """Each argument, with its attributes at the call and in the callee's header."""
    signature = scope.signature(call.callee_name) if call.callee_name else None
    declared = [each.attributes.entries for each in signature.arguments] if signature else []
    return [
        (each, {**each.attributes.entries, **(declared[at] if at < len(declared) else {})})
        for at, each in enumerate(call.operands)
    ]


def captured_by(scope: Scope, call: Call) -> list[Operand]:
    """The arguments through which memory may still be reached once the call has returned."""
    name = call.callee_name or ""
    if re.match(_ON_BYTES, name):
        return []
    signature = scope.signature(name) if name else None
    declared = [each.type for each in signature.arguments] if signature else []
    if declared != [each.type for each in call.operands[: len(declared)]]:
        return list(call.operands)  # The header's attributes are not about these.
    return [
        operand
        for operand, said in parameters(scope, call)
        if "nocapture" not in said and "provenance" in said.get("captures", "provenance")
    ]
