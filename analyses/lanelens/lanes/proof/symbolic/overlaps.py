"""Which accesses of one region cannot touch the same bytes.

Both sides ask the same instance, so that they order the same accesses.
"""

from lanelens.lanes.graph.aa_metadata import NO_METADATA
from lanelens.lanes.proof.facts.facts import Facts
from lanelens.lanes.proof.symbolic.context import NO_ALIASING, Aliasing, Context, Family, Span
from lanelens.lanes.proof.symbolic.hoisted import HoistedChecks
from lanelens.lanes.proof.terms.operations import PROVENANCE_BITS
from lanelens.lanes.proof.terms.sets import UB
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, Term
from lanelens.semantics.integers import Add, ICmp, Sub
from lanelens.semantics.operations import signed

MISSING_METADATA = "that accesses whose alias metadata differs, and is not shown, do not alias"
PARALLEL = "that the rounds of a loop with 'llvm.loop.parallel_accesses' are independent"
NO_WRAP = "that the range which an overlap check bounds does not wrap around the address space"

_MAX_MISSES = 2
_FEW_POINTERS = 2


class Distances:
    """The distances that cannot lie between the origins of two families."""

    def __init__(self, facts: Facts, distance: Term | None, stride: int) -> None:
        """The distance is a multiple of `stride`."""
        self._facts, self._distance, self._stride = facts, distance, stride
        self._arcs: list[tuple[int, int]] = []
        self._misses: set[int] = set()

    def rule_out(self, low: int, high: int) -> bool:
        """Whether it is never from `low` to `high`."""
        if self._stride and low + -low % self._stride > high:
            return True
        return any(first <= low and high <= last for first, last in self._arcs)

    def read_checks(self, distance: Term, bases: int) -> None:
        """The vectorizer's own check is `b - a <u size`. `bases` is the support of the two."""
        terms = self._facts.terms
        for test in terms.conditions_of(ICmp.wide(distance.bits, 1, "ult")):
            size = test.args[1].value
            for kind in (Sub, Add) if size and UB(test.atom) & self._facts.known else ():
                shift = self._constant(terms.of(kind, test.args[0], distance), bases)
                if shift is not None and size:
                    shift = signed(shift, distance.bits)
                    first = -shift if kind is Sub else shift - size + 1
                    self._arcs.append((first, first + size - 1))
                    self._distance = None

    def _constant(self, term: Term, bases: int) -> int | None:
        """An epilogue's start may be written in two ways, if one index was widened."""
        facts, terms = self._facts, self._facts.terms
        leaves = terms.leaves_of(terms.form(Add, term).leaves)
        varies = term.traits & COUNTER or any(facts.support(each) & bases for each in leaves)
        return None if varies else facts.constant(term)

    def learn(self, point: int) -> None:
        """Finds all the impossible distances around one."""
        distance = self._distance
        if distance is None or len(self._misses) >= _MAX_MISSES or point in self._misses:
            return
        if not self.rule_out(point, point):
            least, most = self._facts.bounds(self._facts.terms.plus(distance, -point))
            if least > 0:
                self._arcs.append((point + most + 1 - (1 << distance.bits), point + least - 1))
            else:
                self._misses.add(point)


class Overlaps:
    def __init__(self, context: Context, facts: Facts, entry: Facts | None = None) -> None:
        """In a counted loop, `entry` has what held before it."""
        self._context, self._facts, self._entry = context, facts, entry
        self._hoisted = HoistedChecks(context, entry or facts)
        self._apart: dict[tuple[Aliasing, Aliasing], bool] = {}
        self._distances: dict[tuple[Family, Family], Distances] = {}

    def are_apart(self, a: Aliasing, b: Aliasing) -> bool:
        if a is NO_ALIASING or b is NO_ALIASING:
            return False
        found = self._apart.get((a, b))
        if found is None:
            found = self._apart[a, b] = self._apart[b, a] = self._are_apart(a, b)
        return found

    def _are_apart(self, a: Aliasing, b: Aliasing) -> bool:
        assumptions = self._context.assumptions
        if NO_METADATA not in (a.metadata, b.metadata):
            if a.metadata.excludes(b.metadata):
                return True
            if a.metadata.might_exclude(b.metadata):
                assumptions[MISSING_METADATA] = None
                return True
        if a.span and b.span and a.span is not b.span:
            own = a.span.fields.get(a.metadata.type, a.span)
            other = b.span.fields.get(b.metadata.type, b.span)
            pairs = dict.fromkeys([(a.span, b.span), (own, other)])
            if any(self._miss(*each) for each in pairs):
                return True
        if a.round is not None and b.round is not None and a.round != b.round:
            assumptions[PARALLEL] = None
            return True
        return False

    def _miss(self, a: Span, b: Span) -> bool:
        known, given = (self._entry or self._facts).known, a.apart.get(b)
        if (given is not None and not given & ~known) or self._are_disjoint(a, b):
            a.apart[b] = b.apart[a] = known if given is None else given
            return True
        return False

    def _address(self, pointer: Term) -> Term:
        return self._context.terms.resized(pointer, pointer.bits - PROVENANCE_BITS)

    def _are_disjoint(self, a: Span, b: Span) -> bool:
        context, terms, facts = self._context, self._context.terms, self._entry or self._facts
        if a.start.bits != b.start.bits or not self.are_related(a.base, b.base):
            return False
        first, second = (terms.exact(self._address(each.start)) for each in (a, b))
        overlap = terms.both(
            terms.at_least(terms.of(Sub, terms.of(Add, first, a.length), second), 1),
            terms.at_least(terms.of(Sub, terms.of(Add, second, b.length), first), 1),
        )
        wraps = a.wraps | b.wraps
        tried = (
            (facts.only_of(overlap), facts) if len(context.compared) > _FEW_POINTERS else (facts,)
        )
        if not all(each.may_hold(overlap, wraps) for each in tried):
            if wraps & ~facts.known and all(each.may_hold(overlap) for each in tried):
                context.assumptions[NO_WRAP] = None
            return True
        if context.outer_counters and self._hoisted.keep_apart(a, b):
            context.assumptions[NO_WRAP] = None
            return True
        return False

    def are_related(self, a: Term, b: Term) -> bool:
        """Whether anything can be known of the distance between two base pointers."""
        compared = self._context.compared
        return a is b or (a in compared and b in compared and a.bits == b.bits)

    def distances(self, a: Family, b: Family) -> Distances:
        """Those by which the origin of `a` may lie above that of `b`."""
        found = self._distances.get((a, b))
        if found is None:
            # Addresses wrap, so only a power of two is sure to divide their distance.
            scales = [scale & -scale for scale, _ in (*a.indices, *b.indices)]
            stride, distance = min(scales, default=0) if a.base is b.base else 0, None
            is_whole = a.bits == b.bits == a.origin.bits - PROVENANCE_BITS
            if is_whole and (self._entry or a.base is not b.base):
                distance = self._context.terms.of(Sub, *map(self._address, (a.origin, b.origin)))
                distance = None if distance.traits & (DATA | NONDETERMINISTIC) else distance
            # A search costs much, and in a loop spans have told what bounds can tell.
            is_searched = a.base is b.base if self._entry else self._context.strategy.splits
            found = Distances(self._facts, distance if is_searched else None, stride)
            if distance:
                support = self._facts.support
                found.read_checks(distance, support(a.base) | support(b.base))
            self._distances[a, b] = found
        return found
