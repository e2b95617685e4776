"""The calls that convergence concerns: those that are convergent, and those that carry a token."""

import re
from dataclasses import dataclass, field
from enum import Enum

from lanelens.convergence.intrinsics import intrinsic
from lanelens.core.facts import FunctionFacts, Scope
from lanelens.core.world import World
from lanelens.ir.attributes import Attributes
from lanelens.ir.instructions import Block, Bundle, Call
from lanelens.ir.module import Module
from lanelens.ir.span import Span
from lanelens.ir.types import TOKEN
from lanelens.ir.values import InlineAsm, Operand, Value

BUNDLE_TAG = "convergencectrl"
_GPU_CODE = re.compile(r" (amdgpu|ptx|spir)_\w+ |@llvm\.(amdgcn|nvvm|spv|dx)\.")
_SAYS_CONVERGENT = re.compile(r"; Function Attrs:.* convergent\b")


class Role(Enum):
    """The three intrinsics that define a token."""

    ENTRY = "entry"
    ANCHOR = "anchor"
    LOOP = "loop"

    @property
    def callee(self) -> str:
        return f"@llvm.experimental.convergence.{self.value}"


_ROLES = {role.callee: role for role in Role}


class Reason(Enum):
    """Why a call is convergent."""

    INTRINSIC = "LLVM defines this intrinsic as convergent"
    CALLEE = "its callee has the attribute 'convergent'"
    CALL_SITE = "the call has the attribute 'convergent'"


@dataclass(eq=False, slots=True)
class Operation:
    call: Call
    role: Role | None
    reason: Reason | None
    """None if it is not known to be convergent, and only carries a token."""
    bundles: list[Bundle]
    """Its `convergencectrl` bundles, as written."""
    replacement: str = ""
    """For an obsolete intrinsic, whose bundles LLVM drops."""
    operand: Operand | None = None
    """The token, if there is one bundle that holds one token."""
    token: "Operation | None" = None
    """What defines `operand`, if that is one of the three intrinsics."""
    users: list["Operation"] = field(default_factory=list)

    @property
    def block(self) -> Block:
        return self.call.block

    @property
    def is_controlled(self) -> bool:
        """By its author's intent: the bundle may be malformed."""
        return bool(self.role or (self.bundles and not self.replacement))

    @property
    def parent(self) -> "Operation | None":
        """The token that decides which threads run this together."""
        return None if self.role in (Role.ENTRY, Role.ANCHOR) else self.token

    @property
    def name(self) -> str:
        """How messages speak of it."""
        if self.role and self.call.name:
            return self.call.name
        callee = self.call.callee.value
        if isinstance(callee, InlineAsm):
            return "inline assembly"
        return getattr(callee, "name", "") or "an indirect call"

    @property
    def token_span(self) -> Span:
        return self.operand.span if self.operand else self.call.span


class Operations:
    def __init__(self, fn: FunctionFacts) -> None:
        self.of: dict[Value, Operation] = {}
        """By call, in text order."""
        self.in_block: dict[Block, list[Operation]] = {}
        reasons: dict[str | None, Reason | None] = {}
        for call in fn.instructions(Call):
            if call.opcode == "callbr":  # LLVM's verifier passes over it.
                continue
            name = call.callee_name
            if name not in reasons:
                reasons[name] = callee_reason(fn.scope, name)
            reason = reasons[name]
            if reason is None and "convergent" in fn.scope.expand(call.attributes):
                reason = Reason.CALL_SITE
            bundles = [each for each in call.bundles if each.tag == BUNDLE_TAG]
            if reason or bundles:
                known = intrinsic(name)
                replacement = known.replacement if known else ""
                operation = Operation(call, _ROLES.get(name or ""), reason, bundles, replacement)
                self.of[call] = operation
                self.in_block.setdefault(call.block, []).append(operation)
        self.all = list(self.of.values())
        self.has_tokens = any(each.is_controlled for each in self.all)
        for operation in self.all:
            self._bind(operation)

    def _bind(self, operation: Operation) -> None:
        if len(operation.bundles) != 1 or operation.replacement:
            return
        operands = operation.bundles[0].operands
        if len(operands) == 1 and operands[0].type == TOKEN:
            operation.operand = operands[0]
            source = self.of.get(operands[0].value)
            if source and source.role:
                operation.token = source
                source.users.append(operation)


def operations(fn: FunctionFacts) -> Operations:
    return fn.derive(Operations)


def possibly_convergent(fn: FunctionFacts) -> set[Call]:
    """In a dump of GPU functions alone, the calls whose attributes and callees it does not show."""
    scope, function = fn.scope, fn.function
    if not scope.is_fragment or not (
        scope.ask(_is_said_to_be_convergent, function.name) or _GPU_CODE.search(function.text)
    ):
        return set()
    known = operations(fn).of
    return {e for e in fn.instructions(Call) if e not in known and not intrinsic(e.callee_name)}


def _is_said_to_be_convergent(_: World, module: Module | None, name: str) -> bool:
    """By the comment that LLVM prints above it, which ends the chunk before."""
    site = module.find(name) if module else None
    above = module.chunks[site.chunk_index - 1].text if module and site and site.chunk_index else ""
    return bool(_SAYS_CONVERGENT.match(above.rstrip().rpartition("\n")[2]))


def callee_reason(scope: Scope, name: str | None) -> Reason | None:
    """Why every call to a function is convergent, if it is."""
    if known := intrinsic(name):
        return Reason.INTRINSIC if "convergent" in known.flags else None
    signature = scope.signature(name) if name else None
    is_convergent = signature and "convergent" in scope.expand(signature.attributes)
    return Reason.CALLEE if is_convergent else None


def lacks_convergent(scope: Scope, expanded: Attributes) -> bool:
    """False also if the attribute may lie in a group that is half typed or not shown."""
    return "convergent" not in expanded and not any(
        scope.is_fragment or scope.source(group) is not None for group in expanded.groups
    )
