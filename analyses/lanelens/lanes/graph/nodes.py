"""The nodes of a lane graph.

A node's `op` is an `Operation` of `lanelens.semantics`, whose `args` are the operands' lanes, or
else a `Kind`.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import FloatType, IntType, Type
from lanelens.ir.values import Operand, Value
from lanelens.semantics.operations import Operation
from lanelens.semantics.promises import Promise

MAX_LANES = 4096
NO_FLAGS: frozenset[str] = frozenset()


class Kind(Enum):
    """The nodes that are no function on bits. Whatever runs a graph must handle each."""

    ARGUMENT = "argument"
    """`detail` is the `Argument`."""
    CONSTANT = "constant"
    """`detail` is its bits, unsigned; 0 for `null`."""
    GLOBAL = "global"
    """`detail` is its name."""
    EXPRESSION = "expression"
    """`detail` is the text of any other constant."""
    UNDEF = "undef"
    """There is one for each use."""
    POISON = "poison"
    """For a lane that an instruction makes poison, `detail` is the cause."""
    ARBITRARY = "arbitrary"
    """Any value that the target likes. It may be poison if one of `args` is."""
    VECTOR_LENGTH = "get.vector.length"
    """How many of `args[0]` elements a round takes. `detail` is the most that it can."""
    SELECT = "select"
    FREEZE = "freeze"
    BITCAST = "bitcast"
    """Also a copy, of one type, that carries the promises or fast-math flags of a call."""
    PTRTOINT = "ptrtoint"
    PTRTOADDR = "ptrtoaddr"
    INTTOPTR = "inttoptr"
    ADDRSPACECAST = "addrspacecast"
    SLICE = "slice"
    """Of a wider value. `detail` is the lowest bit that is taken."""
    CONCAT = "concat"
    """Of narrower values, the least significant first."""
    REDUCE = "reduce"
    """The start value if there is one, then the lanes. `detail` is the `Operation` between them."""
    EXTRACT = "extract"
    """A variable index, then all lanes."""
    INSERT = "insert"
    """A variable index, the old lane and the new element. `detail` is the number of lanes."""
    GETELEMENTPTR = "getelementptr"
    """The pointer, then the variable indices. `detail` has a `Step` for each index."""
    ALLOCA = "alloca"
    """The count, if it is not constant. `detail` is a `Slot`."""
    LOAD = "load"
    """The pointer, then a variable mask bit if any. `detail` is an `Access`."""
    STORE = "store"
    """The pointer, the value, then a variable mask bit if any. `detail` is an `Access`."""
    PHI = "phi"
    """A lane for each predecessor. `detail` is the predecessors."""
    ASSUME = "assume"
    CHECK = "check"
    """Has no value. Its promises and claims are about `args`."""
    CALL = "call"
    """The callee unless it is named, then all arguments' lanes. `detail` is its `Effects`."""
    OPAQUE = "opaque"
    """An instruction that is not modelled, on all operands' lanes. `detail` is its `Effects`."""
    RESULT = "result"
    """One lane of a `CALL` or `OPAQUE` node that yields several."""
    RET = "ret"
    BR = "br"
    SWITCH = "switch"
    UNREACHABLE = "unreachable"

    __hash__ = object.__hash__  # Enum's own is written in Python, and every node is dispatched.


Op = Kind | Operation
ACCESSES = (Kind.LOAD, Kind.STORE)
WHOLE = (Kind.CALL, Kind.OPAQUE)


def spelling(op: Op) -> str:
    return op.value if isinstance(op, Kind) else op.name


class Node:
    """One scalar operation. Nodes compare by identity, and `number` orders them."""

    __slots__ = (
        "address",
        "args",
        "claims",
        "detail",
        "flags",
        "instruction",
        "lane",
        "number",
        "op",
        "promises",
        "type",
    )

    def __init__(
        self,
        number: int,
        op: Op,
        of: Type,
        args: "Lanes",
        detail: Any,
        instruction: Instruction | None,
        lane: int | None,
        flags: frozenset[str],
    ) -> None:
        self.number = number
        self.op = op
        self.type = of
        self.args = args
        self.detail = detail
        self.instruction = instruction
        """None for arguments and constants."""
        self.lane = lane
        """None where the instruction or argument has no lanes."""
        self.flags = flags
        self.promises: tuple[Promise, ...] = ()
        """About its value; on a `ret` or `check`, about its operands."""
        self.claims: tuple[Hashable, ...] = ()
        """Annotations that may make it UB, in a way that is not modelled."""
        self.address: Address | None = None
        """What a `getelementptr` yields, or the first byte that a `load` or `store` touches."""

    def __repr__(self) -> str:
        return f"<{spelling(self.op)} #{self.number}>"

    @property
    def parents(self) -> "Lanes":
        """The data edges, with chains of `getelementptr` merged."""
        if self.address is None:
            return self.args
        rest = () if self.op is Kind.GETELEMENTPTR else self.args[1:]
        return (self.address.base, *(index for index, _ in self.address.indices), *rest)

    @property
    def mask(self) -> "Node | None":
        """The variable bit that enables this lane of a masked load or store."""
        is_masked = self.op in ACCESSES and len(self.args) > 1 + (self.op is Kind.STORE)
        return self.args[-1] if is_masked else None


Lanes = tuple[Node, ...]


def constant_of(node: Node, depth: int = 4) -> int | None:
    """The bits of a constant, also through the bitcasts that clang puts around one."""
    if node.op is Kind.CONSTANT:
        return int(node.detail)
    is_cast = node.op in (Kind.SLICE, Kind.CONCAT, Kind.BITCAST) and not (
        node.promises or node.flags
    )
    if not depth or not is_cast or not isinstance(node.type, IntType | FloatType):
        return None
    value = 0
    for part in reversed(node.args):
        bits = constant_of(part, depth - 1)
        if bits is None or not isinstance(part.type, IntType | FloatType):
            return None
        value = value << part.type.bits | bits
    return (value >> (node.detail or 0)) % (1 << node.type.bits)


def unpacked(node: Node) -> Node:
    """The lane that a slice takes back out of a `CONCAT`, as in `__m128i`. Poison may differ."""
    while node.op is Kind.SLICE and node.args[0].op is Kind.CONCAT:
        parts, of = node.args[0].args, node.type
        if not isinstance(of, IntType | FloatType) or node.detail % of.bits:
            break
        if any(each.type != of for each in parts):
            break
        node = parts[node.detail // of.bits]
    return node


class Address(NamedTuple):
    """`base`, plus each index (sign-extended) times its scale, plus `offset` bytes."""

    base: Node
    indices: tuple[tuple[Node, int], ...] = ()
    offset: int = 0


class Step(NamedTuple):
    """One index of a `getelementptr`."""

    scale: int
    constant: int | None
    """Signed. None where the index is the next of the node's `args`."""


class Access(NamedTuple):
    offset: int
    """Of this lane, from the pointer operand."""
    size: int
    align: int
    """What the instruction claims of the pointer operand."""


class Slot(NamedTuple):
    ordinal: int
    """Counts the function's allocas."""
    size: int
    """In bytes; of one element if the count is variable."""
    align: int


class Route(NamedTuple):
    """The lane of an operand that a bypassed instruction passes on."""

    operand: int
    lane: int


@dataclass(eq=False, repr=False)
class LaneGraph:
    fn: FunctionFacts
    layout: DataLayout
    vscale: int | None = None
    """With it, scalable vectors have lanes."""
    nodes: list[Node] = field(default_factory=list)
    """All of them, by `number`. Operands come before their users, except those of a `phi`."""
    leaves: list[Node] = field(default_factory=list)
    """Those outside any block: arguments, constants and constant expressions."""
    blocks: dict[Block, list[Node]] = field(default_factory=dict)
    """In reverse post-order, then the unreachable ones."""
    made: dict[Instruction, list[Node]] = field(default_factory=dict)
    """The nodes of each instruction: none if it is bypassed, its lanes for a store."""
    routes: dict[Instruction, tuple[Route | None, ...]] = field(default_factory=dict)
    """For each bypassed instruction, where each lane comes from. None is a poison lane."""
    values: dict[Value | Operand, Lanes] = field(default_factory=dict)
    flaw: Instruction | None = None
    """The first instruction that is unreadable or ill-typed."""
    is_truncated: bool = False
    """Some fixed vector was too long to be split into lanes."""

    def lanes(self, of: Value | Operand) -> Lanes:
        """Of an argument, a result or any operand. Empty for `void`, labels and metadata."""
        values: Mapping[Value | Operand, Lanes] = self.values
        if isinstance(of, Operand) and of not in values:
            return values.get(of.value, ())
        return values.get(of, ())
