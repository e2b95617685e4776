"""Proves that each convergent call has the same threads in both functions.

Calls that all threads always run together need nothing more: which of them run, and in what order,
is a matter of each thread's own behaviour. The others must pair up, under equal conditions and in
loops that go round equally often. A uniform condition may be taken case by case.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lanelens.convergence.meetings.numbering import Item, Labels, Numbering
from lanelens.convergence.meetings.predicates import FALSE, TooComplexError
from lanelens.convergence.meetings.terms import Terms
from lanelens.convergence.meetings.uniform import Uniform
from lanelens.convergence.operations import Role
from lanelens.convergence.threads.kernel import Kernel, Node, Op
from lanelens.convergence.threads.slicing import Slice

_MOST_ROUNDS = 8
_MOST_CASES = 32
_MOST_WORK = 150_000
"""In nodes numbered."""
_DEEPEST_LOOP = 50


class Gap(NamedTuple):
    """What stopped the proof."""

    call: Node
    why: str


class Side(NamedTuple):
    part: Slice
    calls: Sequence[Node]
    """The convergent calls that can matter."""

    @property
    def kernel(self) -> Kernel:
        return self.part.kernel


def gap(src: Side, tgt: Side) -> Gap | None:
    """None if it is proved."""
    sides = [(side, Uniform(side.part)) for side in (src, tgt)]
    partial = [
        each for side, uniform in sides for each in side.calls if not uniform.is_for_all(each)
    ]
    if not partial or _texts(src) == _texts(tgt):
        return None
    for side, _ in sides:
        for segment in side.kernel.segments:
            loop, branch = segment.loop, segment.branch
            if (loop and not loop.is_reducible) or (branch and not branch.detail):
                return Gap(
                    partial[-1], "the function has an irreducible cycle or an indirect branch"
                )
            if segment is (loop and loop.header) and len([*segment.loops()]) > _DEEPEST_LOOP:
                return Gap(partial[-1], "its loops are nested too deep")
    try:
        stray = _Proof(sides, {each.detail.callee for each in partial}).stray()
    except TooComplexError:
        return Gap(partial[-1], "its conditions are too many to compare")
    return (
        Gap(stray, "the other function has no such call under the same conditions")
        if stray
        else None
    )


def _texts(side: Side) -> object:
    frames = dict.fromkeys(each.frame.fn for each in side.kernel.segments)
    function = side.kernel.fn.function
    bodies = [fn.function.source(fn.function.body_span) for fn in frames]
    calls = [each.instruction and each.instruction.index for each in side.calls]
    return bodies, calls, [each.name for each in function.arguments]


class _Proof:
    def __init__(self, sides: Sequence[tuple[Side, Uniform]], callees: set[str]) -> None:
        self._sides, self._callees, self._terms = sides, callees, Terms()
        self._cases = self._work = 0

    def stray(self) -> Node | None:
        """A call without a counterpart."""
        terms = self._terms
        src, tgt = self._numbered()
        found = self._unmatched(src, tgt)
        atoms = {each for side in (src, tgt) for each in self._atoms(side)} & terms.uniform
        if found is None or not atoms or self._cases >= _MOST_CASES:
            return found
        atom = min(atoms)
        for value in (True, False):
            self._cases += 1
            terms.assumed[atom] = value
            if found := self.stray():
                break
        del terms.assumed[atom]
        return found

    def _numbered(self) -> list[tuple[Item, ...]]:
        labels: list[Labels] = [{}, {}]
        classes = -1
        for _ in range(_MOST_ROUNDS):
            self._work += sum(
                len(side.kernel.nodes) + len(side.kernel.segments) for side, _ in self._sides
            )
            if self._work > _MOST_WORK:
                break
            rounds = [
                Numbering(side.kernel, self._terms, uniform, self._calls(side), own)
                for (side, uniform), own in zip(self._sides, labels, strict=True)
            ]
            labels = [each.labels for each in rounds]
            before, classes = classes, len({label for each in labels for label in each.values()})
            if classes in (0, before):
                return [each.items for each in rounds]
        raise TooComplexError

    def _calls(self, side: Side) -> set[Node]:
        anchors = (e for e in side.kernel.nodes if e.op is Op.TOKEN and e.detail is Role.ANCHOR)
        return {*anchors, *(each for each in side.calls if each.detail.callee in self._callees)}

    def _atoms(self, items: Sequence[Item]) -> Iterator[int]:
        for item in items:
            yield from self._terms.predicates.atoms(item.predicate)
            yield from self._terms.predicates.atoms(item.again)
            yield from self._atoms(item.inner)

    def _unmatched(self, src: Sequence[Item], tgt: Sequence[Item]) -> Node | None:
        """Two items may change places only if no thread runs both."""
        left = list(src)
        for item in tgt:
            for index, other in enumerate(left):
                if (other.key, other.predicate, other.again) == (
                    item.key,
                    item.predicate,
                    item.again,
                ):
                    if inner := self._unmatched(other.inner, item.inner):
                        return inner
                    del left[index]
                    break
                if self._terms.predicates.both(other.predicate, item.predicate) != FALSE:
                    return item.node
            else:
                return item.node
        return left[0].node if left else None
