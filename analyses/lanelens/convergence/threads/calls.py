"""Turns a call that is not inlined into nodes."""

from collections.abc import Callable

from lanelens.convergence.intrinsics import intrinsic
from lanelens.convergence.threads import assembly, folding
from lanelens.convergence.threads.kernel import Node, Op, Site
from lanelens.convergence.threads.meanings import (
    Arithmetic,
    Atomic,
    Id,
    Reading,
    Special,
    Sync,
    Team,
    Wait,
)
from lanelens.convergence.threads.nodes import NodeBuilder
from lanelens.convergence.threads.spellings import reading_of
from lanelens.ir.instructions import Call
from lanelens.ir.types import I32, VOID, IntType, PointerType
from lanelens.ir.values import InlineAsm, Operand
from lanelens.semantics.calls import Location, call_model

_PASSED_THROUGH = ("llvm.expect", "llvm.launder.", "llvm.strip.", "llvm.ssa.copy")
_IDLE = ("llvm.lifetime.", "llvm.dbg.", "llvm.invariant.", "llvm.experimental.noalias")
_LOADS = ("llvm.nvvm.ldg.global", "llvm.nvvm.ldu.global")
_PINNED = ("llvm.is.constant", "llvm.amdgcn.sched.", "llvm.amdgcn.iglp.opt")
"""Convergent only so that no pass moves them."""
_STEPS = {"increment": "add", "decrement": "sub"}


class CallLowering:
    def __init__(
        self, build: NodeBuilder, call: Call, read: Callable[[Operand], Node], token: Node | None
    ) -> None:
        self._build, self._call, self._read, self._token = build, call, read, token
        self._operands = [read(each) for each in call.operands]
        known = intrinsic(call.callee_name)
        self._intrinsic = known.name if known else ""
        self.meanings: list[object] = []

    def lower(self, *, is_convergent: bool) -> Node:
        call, callee = self._call, self._call.callee.value
        if isinstance(callee, InlineAsm):
            readings, is_result = assembly.readings(callee, call.operands)
        else:
            readings, is_result = list(filter(None, [reading_of(call)])), True
        self.meanings += [each.meaning for each in readings]
        nodes = [node for each in readings if (node := self._known(each))]
        if nodes and is_result:
            return nodes[-1]
        if self._intrinsic and (node := self._generic(self._intrinsic)):
            return node
        # Assembly that reads an id may go on to do anything.
        is_read = readings and not all(isinstance(each.meaning, Id) for each in readings)
        if is_convergent and not is_read and not self._intrinsic.startswith(_PINNED):
            # Intrinsics and assembly are instructions of one wave, unless they are barriers.
            is_wide = "barrier" in self._intrinsic and "wave" not in self._intrinsic
            is_function = not self._intrinsic and not isinstance(callee, InlineAsm)
            team = Team.WORKGROUP if is_wide or is_function else Team.SUBGROUP
            wait = Wait.NEVER if self._intrinsic and not is_wide else Wait.UNKNOWN
            self._sync(Sync(team, wait, "call"), {})
        return self._build.add(Op.OPAQUE, self._operands, self._may_write())

    def _may_write(self) -> bool:
        model = call_model(self._build.segment.frame.fn, self._call)
        return bool(model.effects.writes & ~Location.INACCESSIBLE)

    def _known(self, reading: Reading) -> Node | None:
        build, meaning, of = self._build, reading.meaning, self._call.type
        roles = {
            role: build.constant(I32, each) if isinstance(each, int) else self._read(each)
            for role, each in reading.operands.items()
        }
        match meaning:
            case Sync():
                return self._sync(meaning, roles)
            case Id() if isinstance(of, IntType):
                return build.add(Op.QUERY, [roles.get("axis") or build.constant(I32, 0)], meaning)
            case Special.LANES_BELOW_LOW | Special.LANES_BELOW_HIGH if len(roles) == 2:
                first = 32 * (meaning is Special.LANES_BELOW_HIGH)
                return build.add(Op.LANES_BELOW, list(roles.values()), first)
            case Special.DISPATCH_PACKET | Special.IMPLICIT_ARGUMENTS:
                return build.runtime_block(meaning)
            case Arithmetic() if roles and all(each.type == of for each in roles.values()):
                return self._chain(meaning.name.split(), list(roles.values()))
            case Atomic() if "pointer" in roles and isinstance(roles["pointer"].type, PointerType):
                value = build.constant(of, 1) if meaning.name in _STEPS else roles.get("value")
                name = _STEPS.get(meaning.name, meaning.name)
                return (
                    build.atomic(name, [roles["pointer"], value]) if value and of != VOID else None
                )
        return None

    def _chain(self, names: list[str], operands: list[Node]) -> Node | None:
        """Each operation after the first takes the result so far and one more operand."""
        count = len(operands) - len(names) + 1
        node = self._compute(names[0], operands[:count])
        for name, operand in zip(names[1:], operands[count:], strict=False):
            node = node and self._compute(name, [node, operand])
        return node

    def _compute(self, name: str, operands: list[Node]) -> Node | None:
        if not operands:
            return None
        compute = folding.function(name, operands[0].type.scalar, self._call.type.scalar)
        return self._build.add(Op.COMPUTE, operands, compute) if compute else None

    def _sync(self, sync: Sync, roles: dict[str, Node]) -> Node:
        if self._token:
            roles["token"] = self._token
        callee = self._call.callee.value
        name = callee.text if isinstance(callee, InlineAsm) else self._call.callee_name or ""
        if known := intrinsic(name):  # LLVM renames it on reading.
            name = known.replacement or known.name
        return self._build.add(Op.SYNC, list(roles.values()), Site(sync, name, roles))

    def _generic(self, name: str) -> Node | None:
        build, operands = self._build, self._operands
        if name.startswith(_IDLE) or not operands:
            return build.constant(VOID, None) if operands else None
        if name.startswith(_PASSED_THROUGH):
            return operands[0]
        if name == "llvm.assume":
            return build.add(Op.ASSUME, operands[:1])
        if name.startswith(_LOADS):
            return build.load(operands[0], self._call.type)
        if name.startswith(("llvm.memcpy", "llvm.memmove")) and len(operands) == 4:
            return build.add(Op.COPY_BYTES, operands[:3])
        if name in ("llvm.memset", "llvm.memset.inline") and len(operands) == 4:
            return build.add(Op.FILL_BYTES, operands[:3])
        return self._compute(name.removeprefix("llvm."), operands)
