"""Whether an incoming value is breakable, which LLVM calls "interesting".

It is if the extracts that breaking adds are likely to fold away. LLVM follows a run of
`insertelement`s within one block, and then looks at the value that the run starts from.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from lanelens.ir.entities import Function
from lanelens.ir.instructions import INVALID, Instruction, Phi
from lanelens.ir.values import Argument, Constant, Unresolved, Value
from lanelens.phi.rewrites import Becomes, Rewrite
from lanelens.phi.slices import Slicing


class Why(Enum):
    CONSTANT = auto()
    ALL_LANES = auto()
    SHUFFLE_OF_CONSTANT = auto()
    SHUFFLE_OF_NEIGHBOUR = auto()
    REWRITTEN = auto()
    """The pass has turned it into inserts or a constant by the time of the vote."""

    MAYBE_REWRITTEN = auto()
    UNREADABLE = auto()

    VARIABLE_INDEX = auto()
    INDEX_OUT_OF_RANGE = auto()
    OTHER_BLOCK = auto()
    CIRCULAR = auto()
    DISTANT_SHUFFLE = auto()
    SUBVECTORS = auto()
    """A broken PHI that is put together from subvectors, which are not inserts."""
    PHI = auto()
    ARGUMENT = auto()
    OPAQUE = auto()


_BREAKABLE = frozenset(
    {Why.CONSTANT, Why.ALL_LANES, Why.SHUFFLE_OF_CONSTANT, Why.SHUFFLE_OF_NEIGHBOUR, Why.REWRITTEN}
)


class Judgement(NamedTuple):
    why: Why
    at: Value
    """Where the walk ended."""
    inserted: int = 0
    """How many different lanes were inserted on the way there."""
    doubt: str = ""
    """For `MAYBE_REWRITTEN`: what it depends on."""

    @property
    def is_breakable(self) -> bool:
        return self.why in _BREAKABLE

    @property
    def is_doubtful(self) -> bool:
        return self.why in (Why.MAYBE_REWRITTEN, Why.UNREADABLE)


class _Run(NamedTuple):
    lanes: int
    """A set of bits, which `Judge._bit` hands out."""
    end: Value
    obstacle: Why | None = None


RewriteOf = Callable[[Value], Rewrite | None]
"""What the pass has made of a value by the time of one vote."""


def is_insert(value: Value) -> bool:
    return isinstance(value, Instruction) and value.opcode == "insertelement"


class Judge:
    """Remembers where runs of inserts fork, since many PHIs may draw on one long run."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._runs: dict[Value, _Run] = {}
        self._positions: dict[int, int] = {}

    def judge(self, value: Value, slicing: Slicing, rewrite_of: RewriteOf) -> Judgement:
        lanes, end, obstacle = self._run(value) if is_insert(value) else _Run(0, value)
        inserted = lanes.bit_count()
        if inserted == slicing.vector.count:
            return Judgement(Why.ALL_LANES, value, inserted)
        if obstacle is Why.OTHER_BLOCK and isinstance(end, Instruction):
            source = end.operands[0].value
            rewrite = rewrite_of(source)
            if rewrite and rewrite.becomes is Becomes.CONSTANT:
                return _rewritten(source, rewrite, inserted)
        if obstacle:
            return Judgement(obstacle, end, inserted)
        if isinstance(end, Instruction) and end.opcode == "shufflevector":
            return _shuffle(end, inserted, rewrite_of)
        rewrite = rewrite_of(end)
        if rewrite is None:
            return Judgement(_as_written(end), end, inserted)
        if rewrite.becomes is Becomes.SLICES and not all(
            lanes & self._bit(lane) for lane in range(slicing.first_scalar)
        ):
            return Judgement(Why.SUBVECTORS, end, inserted)
        return _rewritten(end, rewrite, inserted)

    def _bit(self, lane: int) -> int:
        """Bits go by first sight rather than by lane, as a lane's number may be huge."""
        return 1 << self._positions.setdefault(lane, len(self._positions))

    def _run(self, top: Value) -> _Run:
        path: dict[Value, int] = {}
        value = top
        while (run := self._runs.get(value)) is None:
            if not isinstance(value, Instruction) or not is_insert(value):
                run = _Run(0, value)
                break
            if value in path:  # Only unreachable code can do this.
                circle = set(list(path.values())[list(path).index(value) :])
                run = _Run(sum(map(self._bit, circle)), value, Why.CIRCULAR)
                break
            source, _, index = value.operands
            lane = index.as_unsigned()
            obstacle = _obstacle(value, lane)
            if obstacle or lane is None:
                run = _Run(0, value, obstacle)
                break
            path[value] = lane
            value = source.value
        for insert, lane in reversed(path.items()):
            run = _Run(run.lanes | self._bit(lane), run.end, run.obstacle)
            if len(self._function.uses(insert)) > 1:
                self._runs[insert] = run
        return run


def _obstacle(insert: Instruction, lane: int | None) -> Why | None:
    source = insert.operands[0].value
    if lane is None:
        return Why.VARIABLE_INDEX
    if lane >= (insert.type.fixed_lanes or 0):
        return Why.INDEX_OUT_OF_RANGE
    if isinstance(source, Instruction) and source.block is not insert.block:
        return Why.OTHER_BLOCK
    return None


def _is_unreadable(value: Value) -> bool:
    return isinstance(value, Unresolved) or (
        isinstance(value, Instruction) and value.opcode == INVALID
    )


def _rewritten(value: Value, rewrite: Rewrite, inserted: int) -> Judgement:
    why = Why.MAYBE_REWRITTEN if rewrite.doubt else Why.REWRITTEN
    return Judgement(why, value, inserted, rewrite.doubt)


def _as_written(value: Value) -> Why:
    if isinstance(value, Constant):
        return Why.CONSTANT
    if isinstance(value, Phi):
        return Why.PHI
    if isinstance(value, Argument):
        return Why.ARGUMENT
    return Why.UNREADABLE if _is_unreadable(value) else Why.OPAQUE


def _shuffle(shuffle: Instruction, inserted: int, rewrite_of: RewriteOf) -> Judgement:
    first, second = (operand.value for operand in shuffle.operands[:2])
    if isinstance(second, Constant):
        return Judgement(Why.SHUFFLE_OF_CONSTANT, shuffle, inserted)
    folds = {
        source: rewrite
        for source in (first, second)
        if (rewrite := rewrite_of(source)) and rewrite.becomes is Becomes.CONSTANT
    }
    near = [s for s in (first, second) if isinstance(s, Instruction) and s.block is shuffle.block]
    if second in near or (near and first not in folds):
        return Judgement(Why.SHUFFLE_OF_NEIGHBOUR, shuffle, inserted)
    if second in folds:
        return _rewritten(second, folds[second], inserted)
    if near and folds[first].doubt:
        return _rewritten(first, folds[first], inserted)
    is_unreadable = _is_unreadable(first) or _is_unreadable(second)
    return Judgement(Why.UNREADABLE if is_unreadable else Why.DISTANT_SHUFFLE, shuffle, inserted)
