"""What one scalar loop has become: checks, a main loop, epilogues and a remainder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from lanelens.core.facts import FunctionFacts
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block
from lanelens.ir.types import VectorType
from lanelens.lanes.graph import Kind, LaneGraph, Node
from lanelens.lanes.graph.inductions import Sums
from lanelens.lanes.proof.results import LoopPair
from lanelens.lanes.views.loops.checks import Check, Purpose, checks_in
from lanelens.lanes.views.loops.rounds import Loop
from lanelens.lanes.views.scalable import shown_graph
from lanelens.lanes.views.wires import is_vector_code

Item = TypeVar("Item", Block, Node)

_MAX_LISTED = 3
_MAX_BLOCKS = 48
"""Between two loops that belong together."""
_MAX_NODES = 64
"""In the calculation of a start value or a bound."""


@dataclass(eq=False)
class Shape:
    main: Loop
    epilogues: list[Loop] = field(default_factory=list)
    remainder: Loop | None = None
    unrolled: list[Loop] = field(default_factory=list)
    """Further scalar loops, where the remainder has been unrolled."""
    fallback: Loop | None = None
    """A scalar loop that runs only if a check fails."""
    checks: dict[Block, list[Check]] = field(default_factory=dict)
    """By the block that branches on them."""

    @property
    def vector_loops(self) -> list[Loop]:
        return [self.main, *self.epilogues]

    def __str__(self) -> str:
        """Such as `8 lanes × 4, epilogue of 4, 2 overlap checks`."""
        checks = {each.node: each for listed in self.checks.values() for each in listed}
        counts = Counter(each.purpose for each in checks.values())
        parts = [width(self.main)]
        parts += [f"epilogue of {width(e).replace(' lanes', '')}" for e in self.epilogues]
        parts += ["explicit vector length"] * self.main.has_variable_length
        for purpose in (Purpose.OVERLAP, Purpose.STRIDE, Purpose.OVERFLOW, Purpose.OTHER):
            if count := counts[purpose]:
                parts.append(f"{count} {purpose.value} check{'s' * (count > 1)}")
        return ", ".join(parts)


def width(loop: Loop) -> str:
    """Such as `8 lanes × 4`."""
    lanes, vscale = loop.lanes, loop.graph.vscale
    if vscale and loop.is_scalable and lanes % vscale == 0:
        text = f"vscale × {lanes // vscale} lanes"
    elif lanes > 1:
        text = f"{lanes} lanes"
    else:
        return f"{loop.rounds} rounds at a time"
    return text + (f" × {loop.rounds // lanes}" if loop.rounds > lanes else "")


def shapes_of(fn: FunctionFacts) -> list[Shape]:
    """Get it by `fn.derive(shapes_of)`."""
    if len(fn.function.blocks) < 2 or not is_vector_code(fn) or not fn.function.cycles.top_level:
        return []
    return shapes_in(shown_graph(fn))


def shapes_in(graph: LaneGraph, proved: Mapping[Block, int] | None = None) -> list[Shape]:
    """`proved` has the rounds that a pass takes, by header."""
    if graph.flaw or graph.is_truncated or not graph.fn.function.cfg.is_complete:
        return []
    return list(_Finder(graph, proved or {}).shapes())


def summary(graph: LaneGraph, proved: Sequence[LoopPair]) -> str:
    """Such as `for every n: 8 lanes × 4`. Empty unless the proof took several rounds at once."""
    if all(each.rounds == 1 for each in proved):
        return ""
    shapes = shapes_in(graph, {each.tgt: each.rounds for each in proved})
    if not shapes:
        return "for every n"
    texts = Counter(map(str, shapes))
    listed = [text if n == 1 else f"{n} loops of {text}" for text, n in texts.items()]
    rest = f"; and {len(listed) - _MAX_LISTED} more" if listed[_MAX_LISTED:] else ""
    return f"for every n: {'; '.join(listed[:_MAX_LISTED])}{rest}"


def roles(fn: FunctionFacts) -> dict[Block, str]:
    """What each check and each loop's header is there for."""
    found = {}
    for shape in fn.derive(shapes_of):
        for block, checks in shape.checks.items():
            counts = Counter(each.purpose for each in checks)
            found[block] = ", ".join(
                f"{purpose.value} check" if n == 1 else f"{n} {purpose.value} checks"
                for purpose, n in counts.items()
            )
        found[shape.main.cycle.header] = f"main loop: {width(shape.main)}"
        found |= {each.cycle.header: f"epilogue: {width(each)}" for each in shape.epilogues}
        for each in filter(None, [shape.remainder, *shape.unrolled]):
            found[each.cycle.header] = "remainder"
        if shape.fallback:
            found[shape.fallback.cycle.header] = "scalar loop, for when a check fails"
    return found


class _Finder:
    def __init__(self, graph: LaneGraph, proved: Mapping[Block, int]) -> None:
        self._graph, self._sums = graph, Sums(graph)
        self._cfg, self._cycles = graph.fn.function.cfg, graph.fn.function.cycles
        order = {block: at for at, block in enumerate(graph.blocks)}
        cycles = sorted(filter(_is_candidate, self._cycles), key=lambda each: order[each.header])
        self._loops = {c: Loop(graph, self._sums, c, proved.get(c.header, 0)) for c in cycles}

    def shapes(self) -> Iterator[Shape]:
        taken: set[Loop] = set()
        for loop in self._loops.values():
            if loop.rounds > 1 and loop not in taken:
                shape = self._shape(loop)
                taken.update(filter(None, [*shape.epilogues, shape.remainder, shape.fallback]))
                yield shape

    def _shape(self, main: Loop) -> Shape:
        shape, last = Shape(main), main
        while not shape.remainder:
            after = [each for each in self._after(last) if self._resumes(each, last)]
            if not after:
                break
            following = max(after, key=lambda each: each.rounds)
            if following.rounds > 1 and (following.counts_rounds or not last.counts_rounds):
                shape.epilogues.append(last := following)
            else:
                shape.remainder = following
                shape.unrolled = [each for each in after if each is not following]
        self._add_entry_checks(shape)
        self._add_later_checks(shape)
        return shape

    def _reached(
        self, starts: Iterable[Block], level: Cycle | None
    ) -> tuple[list[Block], list[Loop]]:
        """The blocks that follow without passing a loop, and the loops at which they end."""
        blocks, loops = [], []
        for block in _walk(starts, lambda b: self._onward(b, level), _MAX_BLOCKS):
            cycle = self._cycles.innermost(block)
            if cycle is level and not (level and block is level.header):
                blocks.append(block)
            elif cycle in self._loops and cycle and cycle.parent is level:
                loops.append(self._loops[cycle])
        return blocks, loops

    def _onward(self, block: Block, level: Cycle | None) -> list[Block]:
        is_between = self._cycles.innermost(block) is level and not (
            level and block is level.header
        )
        return self._cfg.successors[block] if is_between else []

    def _exits(self, loop: Loop) -> list[Block]:
        successors = (each for block in loop.cycle.blocks() for each in self._cfg.successors[block])
        return [each for each in successors if each not in loop.blocks]

    def _after(self, loop: Loop) -> list[Loop]:
        return self._reached(self._exits(loop), loop.cycle.parent)[1]

    def _bounds(self, loop: Loop) -> list[Node]:
        """What its exit tests compare with, from outside it."""
        exits = [b for b in loop.cycle.blocks() if not loop.blocks >= set(self._cfg.successors[b])]
        tests = [each for block in exits for each in self._graph.blocks[block][-1].args[:1]]
        inside = _walk(tests, lambda n: n.args if loop.holds(n) and n.op is not Kind.PHI else ())
        return [each for each in inside if not loop.holds(each)]

    def _resumes(self, later: Loop, earlier: Loop) -> bool:
        """Whether it is no wider, and an induction of it starts where the other stopped."""
        if later.rounds > earlier.rounds:
            return False
        header = earlier.cycle.header
        bounds = self._bounds(earlier)
        ends = {each for bound in bounds for each in (bound, *bound.args) if each.args}
        for induction in later.inductions.values():
            start = self._sums.of(induction.start)
            is_constant = (
                not start.terms and not ends and self._cfg.dominates(header, later.cycle.header)
            )
            if is_constant and abs(start.constant) >= earlier.rounds:
                return True
            for node in _walk([induction.start], lambda each: each.args):
                if node in ends or earlier.holds(node) or self._tells_apart(node, earlier):
                    return True
        return False

    def _tells_apart(self, phi: Node, loop: Loop) -> bool:
        """Whether it is a PHI whose value shows that the loop has run."""
        if phi.op is not Kind.PHI or not phi.instruction:
            return False
        if self._cycles.innermost(phi.instruction.block) is not loop.cycle.parent:
            return False
        sides: tuple[set[Node], set[Node]] = set(), set()
        for block, value in zip(phi.detail, phi.args, strict=True):
            sides[self._cfg.dominates(loop.cycle.header, block)].add(value)
        return bool(sides[0]) and bool(sides[1] - sides[0])

    def _add_entry_checks(self, shape: Shape) -> None:
        """Branches above the main loop whose other way leads to a loop that does its work."""
        main, level = shape.main, shape.main.cycle.parent
        others = {*shape.epilogues, shape.remainder}
        bounds = set(_walk(self._bounds(main), lambda each: each.args))
        unrelated = set(self._after(main))
        below = main.cycle.header
        for _ in range(_MAX_BLOCKS):
            block = self._cfg.immediate_dominators.get(below)
            if block is None or self._cycles.innermost(block) is not level:
                break
            below = block
            branch, ways = self._graph.blocks[block][-1], self._cfg.successors[block]
            if not _is_choice(branch):
                continue
            reached = [self._reached([each], level)[1] for each in ways]
            if (main in reached[0]) == (main in reached[1]):
                continue
            is_skipped_if = main in reached[1]
            instead = reached[not is_skipped_if]
            checks = list(checks_in(branch.args[0], is_skipped_if, self._sums, bounds))
            scalar = [each for each in instead if each.rounds == 1 and each not in unrelated]
            is_guard = any(each.purpose in (Purpose.OVERLAP, Purpose.STRIDE) for each in checks)
            is_guard = is_guard or len(checks) > 1
            if scalar and is_guard and not shape.remainder:
                shape.fallback = shape.fallback or scalar[0]
            if not {*others, shape.fallback}.isdisjoint(instead):
                shape.checks = {block: checks, **shape.checks}

    def _add_later_checks(self, shape: Shape) -> None:
        """Branches after a vector loop that decide whether another of the loops runs."""
        level, later = shape.main.cycle.parent, {*shape.epilogues, shape.remainder}
        for loop in shape.vector_loops:
            for block in self._reached(self._exits(loop), level)[0]:
                branch = self._graph.blocks[block][-1]
                if _is_choice(branch) and block not in shape.checks:
                    ways = self._cfg.successors[block]
                    taken, other = (later.intersection(self._reached([e], level)[1]) for e in ways)
                    if taken != other:
                        widest = [
                            max((e.rounds for e in s if e), default=0) for s in (taken, other)
                        ]
                        check = Check(Purpose.REMAINDER, branch.args[0], widest[0] < widest[1])
                        shape.checks[block] = [check]


def _is_choice(branch: Node) -> bool:
    return branch.op is Kind.BR and any(each.op is not Kind.CONSTANT for each in branch.args)


def _is_candidate(cycle: Cycle) -> bool:
    """An outer loop has vectors too, around its inner loops, but carries none."""
    phis = (each for each in cycle.header.instructions if each.opcode == "phi")
    carries = any(isinstance(each.type, VectorType) for each in phis)
    return cycle.is_reducible and (not cycle.children or carries)


def _walk(
    starts: Iterable[Item], onward: Callable[[Item], Iterable[Item]], limit: int = _MAX_NODES
) -> list[Item]:
    """Nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for each in islice(found, limit):
        fresh = [other for other in dict.fromkeys(onward(each)) if other not in seen]
        seen.update(fresh)
        found += fresh
    return found
