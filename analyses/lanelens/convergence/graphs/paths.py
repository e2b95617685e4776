"""The threads' paths through the blocks: those that the user gives, or telling ones of our own."""

from collections.abc import Sequence
from functools import cache

from lanelens.convergence.graphs.labels import local_name
from lanelens.convergence.instances import Iterations, advance
from lanelens.convergence.operations import operations
from lanelens.core.analysis import RequestError
from lanelens.core.facts import FunctionFacts
from lanelens.ir.cfg import depth_first
from lanelens.ir.cycles import Cycle
from lanelens.ir.instructions import Block

MAX_THREADS = 64
MAX_STEPS = 300
"""Of one thread."""

_MAX_DEPTH = 8
_TRIPS = (1, 2, 2, 3)
"""How often each default thread goes round a loop. Two agree, to show who does meet after it."""


def given_paths(fn: FunctionFacts, written: Sequence[Sequence[str]]) -> list[list[Block]]:
    function, paths = fn.function, []
    if len(written) > MAX_THREADS:
        raise RequestError(f"{len(written)} paths are too many to draw; give at most {MAX_THREADS}")
    for number, names in enumerate(written, 1):
        path: list[Block] = []
        for name in names:
            block = function.locals.get(local_name(fn, name))
            if not isinstance(block, Block):
                raise RequestError(f"path {number}: {function.name} has no block '{name}'")
            if path and block not in (possible := function.cfg.successors[path[-1]]):
                listed = " or ".join(each.name for each in list(dict.fromkeys(possible))[:8])
                goes = f"goes to {listed}" if possible else "ends the function"
                raise RequestError(f"path {number}: {path[-1].name} {goes}, not to {block.name}")
            path.append(block)
        if path[:1] != function.blocks[:1]:
            raise RequestError(f"path {number} must start at {function.blocks[0].name}")
        paths.append(path)
    return paths


def default_paths(fn: FunctionFacts) -> list[list[Block]]:
    """Threads that leave each loop on different iterations, and take turns at other branches."""
    guide = _Guide(fn)
    paths = [guide.walk(thread) for thread in range(len(_TRIPS))]
    # The last is there for a branch with many ways out, and otherwise only crowds the picture.
    is_needed = not set(paths[-1]).issubset(block for path in paths[:-1] for block in path)
    return paths if is_needed else paths[:-1]


class _Guide:
    def __init__(self, fn: FunctionFacts) -> None:
        self._cfg, self._cycles = fn.function.cfg, fn.function.cycles
        self._entry = fn.function.blocks[0]
        looping = [each for each in operations(fn).in_block if self._cycles.innermost(each)]
        headers = [each.header for each in self._cycles.top_level]
        self._before_loop = depth_first(looping or headers, self._cfg.predecessors.__getitem__)
        self._ways_out = cache(self._find_ways_out)

    def walk(self, thread: int) -> list[Block]:
        path, iterations, turns = [self._entry], Iterations(), 0
        while len(path) <= MAX_STEPS and (targets := self._cfg.successors[path[-1]]):
            iterations = advance(self._cycles, iterations, path[-1])
            wishes = self._wishes(thread, iterations)
            scores = {each: self._score(each, wishes if targets[1:] else []) for each in targets}
            top = max(scores.values())
            best = [each for each, score in scores.items() if score == top]
            block = best[(thread + turns * (thread // 2)) % len(best)]
            turns += len(best) > 1
            if any(c.header is block and not stay and not self._ways_out(c) for c, stay in wishes):
                break  # The loop never ends.
            path.append(block)
        return path

    @staticmethod
    def _wishes(thread: int, iterations: Iterations) -> list[tuple[Cycle, bool]]:
        """For the nearest cycles, from the innermost out, whether to go round again."""
        wishes, trips = [], _TRIPS[thread]
        for depth, (cycle, count) in enumerate(iterations):
            wishes.append((cycle, count < trips))
            # Inner loops run once or twice, and those deeper still once, to keep paths short.
            trips = 1 + (thread + count) % 2 if depth < 2 else 1
        return wishes[::-1][:_MAX_DEPTH]

    def _score(self, block: Block, wishes: list[tuple[Cycle, bool]]) -> list[bool]:
        met = [
            self._cycles.contains(cycle, block) == stay
            or (not stay and block is not cycle.header and block in self._ways_out(cycle))
            for cycle, stay in wishes
        ]
        return [*met, block in self._before_loop]

    def _find_ways_out(self, cycle: Cycle) -> set[Block]:
        """The members from which a thread can leave without passing the header again."""
        members = set(cycle.blocks())
        exiting = [each for each in members if not members.issuperset(self._cfg.successors[each])]

        def earlier(block: Block) -> list[Block]:
            sources = () if block is cycle.header else self._cfg.predecessors[block]
            return [each for each in sources if each in members]

        return set(depth_first(exiting, earlier))
