"""The nodes of a lane graph.

| `op` | `args` | `detail` |
|---|---|---|
| `argument` | | the `Argument` |
| `constant` | | its bits, unsigned; 0 for `null` |
| `global` | | its name |
| `expression` | | the text of any other constant |
| `undef` | | one node for each use |
| `poison` | | for a lane that an instruction makes poison, the cause |
| `add`, `fneg`, `zext`, `select`, `freeze` and other opcodes | the operands' lanes | |
| `icmp`, `fcmp` | the operands' lanes | the predicate |
| `smin`, `fma` and other element-wise intrinsics, without `llvm.` | the arguments' lanes | |
| `ftrunc` (`llvm.trunc`), `sadd.overflow` (the bit of `with.overflow`) | the same | |
| `reduce` | the start value if there is one, then the lanes | the `op` that joins them |
| `slice` | a wider value | its lowest bit that is taken |
| `concat` | narrower values, the least significant first | |
| `extract` | a variable index, then all lanes | |
| `insert` | a variable index, the old lane, the new element | the number of lanes |
| `getelementptr` | the pointer, then the variable indices | a `Step` for each index |
| `alloca` | the count, if it is not constant | a `Slot` |
| `load` | the pointer, then a variable mask bit if any | an `Access` |
| `store` | the pointer, the value, then a variable mask bit if any | an `Access` |
| `phi` | a lane for each predecessor | the predecessors |
| `assume` | the condition | |
| `check` | lanes that are passed as `noundef` | |
| `call` | the callee unless it is named, then all arguments' lanes | `Effects` |
| `opaque` | all operands' lanes | `Effects` |
| `result` | a `call` or `opaque` node that yields several lanes | |
| `ret`, `br`, `switch`, `unreachable` | the operands' lanes | |
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lanelens.core.facts import FunctionFacts
from lanelens.ir.instructions import Block, Instruction
from lanelens.ir.layout import DataLayout
from lanelens.ir.types import Type
from lanelens.ir.values import Operand, Value

MAX_LANES = 4096
NO_FLAGS: frozenset[str] = frozenset()


class Promise(NamedTuple):
    """What an attribute or metadata says of a value: `noundef`, `range`, `align` and the like."""

    kind: str
    numbers: tuple[int, ...] = ()


class Node:
    """One scalar operation. Nodes compare by identity, and `number` orders them."""

    __slots__ = (
        "address",
        "args",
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
        op: str,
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
        self.address: Address | None = None
        """What a `getelementptr` yields, or the first byte that a `load` or `store` touches."""

    def __repr__(self) -> str:
        return f"<{self.op} #{self.number}>"

    @property
    def parents(self) -> "Lanes":
        """The data edges, with chains of `getelementptr` merged."""
        if self.address is None:
            return self.args
        rest = () if self.op == "getelementptr" else self.args[1:]
        return (self.address.base, *(index for index, _ in self.address.indices), *rest)

    @property
    def mask(self) -> "Node | None":
        """The variable bit that enables this lane of a masked load or store."""
        plain = {"load": 1, "store": 2}.get(self.op, len(self.args))
        return self.args[plain] if len(self.args) > plain else None


Lanes = tuple[Node, ...]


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


@dataclass(frozen=True, slots=True)
class Effects:
    """What an instruction that is not modelled may do. The defaults are the worst case."""

    reads: frozenset[str] = frozenset(["argmem", "inaccessiblemem", "other"])
    writes: frozenset[str] = frozenset(["argmem", "inaccessiblemem", "other"])
    returns: bool = False
    """It neither unwinds nor runs for ever."""
    is_speculatable: bool = False

    @property
    def is_pure(self) -> bool:
        return self.returns and not self.reads and not self.writes


class Route(NamedTuple):
    """The lane of an operand that a bypassed instruction passes on."""

    operand: int
    lane: int


@dataclass(eq=False, repr=False)
class LaneGraph:
    fn: FunctionFacts
    layout: DataLayout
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
