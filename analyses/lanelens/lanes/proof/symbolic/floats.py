"""Floating point under fast-math flags.

A flag that relaxes a result wraps its term, so that it equals nothing else. `src` may pick any
result that its flags allow, so a twin with fewer flags *claims* the wrapper of `src` for its own.
Under `reassoc`, a sum or product is instead a form of `Sums`.
"""

from collections.abc import Hashable
from functools import cached_property, reduce

from lanelens.core.settings import Grant
from lanelens.ir.types import I1, FloatType, Type
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.symbolic.context import Context
from lanelens.lanes.proof.symbolic.sums import Sums, is_converted_count
from lanelens.lanes.proof.terms.operations import CommutativeFlushing, Flushing, Regrouped, Relaxed
from lanelens.lanes.proof.terms.rules import MAX_COUNTS
from lanelens.lanes.proof.terms.sets import NO_POISON, Poison
from lanelens.lanes.proof.terms.terms import Lane, Term
from lanelens.semantics import promises
from lanelens.semantics.fast_math import FastMath, fast_math
from lanelens.semantics.float_intrinsics import FloatExtreme, Fma, FMulAdd, MaxNum, MinNum
from lanelens.semantics.floats import FAdd, FCmp, FMul, FSub, IsFPClass, OnFloats
from lanelens.semantics.formats import INF, NAN, format_of
from lanelens.semantics.integers import Select
from lanelens.semantics.operations import Operation

REASSOCIATED = "that floating-point arithmetic may be reassociated, as its 'reassoc' flags allow"
REORDERED = "that the loop vectorizer may reorder floating point, as a hint or an option allows"
NAN_BITS = "that a NaN's sign and payload do not matter: 'x * 1.0' and its like may alter them"

SUMMING = (FAdd, FSub, FMul, Fma, FMulAdd)
_GRANTED = frozenset(["reassoc", "contract", "nsz"])
_NO_FLAGS: frozenset[str] = frozenset()


class Floats:
    def __init__(self, context: Context, *, may_reorder: bool) -> None:
        self._context, self._terms = context, context.terms
        self.sums = Sums(context)
        self._flushes = context.src.flushes_denormals or context.tgt.flushes_denormals
        self._is_granted = Grant.REASSOCIATE in context.options.grants
        self._regroups_all = context.strategy.reassociates and (self._is_granted or may_reorder)
        self._offers: dict[Term, dict[frozenset[str], Term]] = {}
        self._claims: dict[Term, frozenset[str]] = {}
        self._unclaimed: dict[Term, tuple[frozenset[str], Term]] = {}
        self._classes: dict[tuple[Term, int], Poison] = {}
        self._keeps_nsz = any(
            "nsz" in flags.relaxed and issubclass(kind, FloatExtreme)
            for kind, flags in context.tgt.fast_math
        )
        offered, needed = (
            [
                f
                for kind, f in side.fast_math
                if issubclass(kind, SUMMING) and "reassoc" in f.relaxed
            ]
            for side in (context.src, context.tgt)
        )
        self._needed = FastMath(
            reduce(int.__or__, [each.excluded for each in needed], 0),
            _NO_FLAGS.union(*(each.relaxed for each in needed)),
        )
        self._is_uniform = all(self._within(each) == self._needed for each in offered)

    @cached_property
    def _always_excluded(self) -> int:
        """The classes that every sum and product of `src` makes poison of."""
        found = NAN | INF
        for node in self._context.src.graph.nodes:
            if isinstance(node.detail if node.op is Kind.REDUCE else node.op, SUMMING):
                found &= fast_math(node.flags).excluded
        return found

    def _within(self, flags: FastMath) -> FastMath:
        return FastMath(
            flags.excluded & self._needed.excluded, flags.relaxed & self._needed.relaxed
        )

    def classes(self, term: Term, of: Type, excluded: int) -> Poison:
        """The conditions that a number is a NaN or infinite, as far as those are excluded.

        Where a sum may be regrouped, only its leaves are tested: its parts depend on the order.
        """
        if not excluded or not isinstance(of, FloatType):
            return NO_POISON
        found = self._classes.get((term, excluded))
        if found is None:
            terms, found = self._terms, NO_POISON
            if term.kind is Select and terms.depth < MAX_COUNTS:
                condition, a, b = term.args
                terms.depth += 1
                found = terms.guarded(condition, self.classes(a, of, excluded))
                found |= terms.guarded(terms.negation(condition), self.classes(b, of, excluded))
                terms.depth -= 1
            elif not self._is_summed(term, excluded) and not is_converted_count(term):
                for each in (NAN, INF):
                    if excluded & each:
                        found |= terms.when(terms.apply(IsFPClass.at(of, I1, each), (term,)))
            self._classes[term, excluded] = found
        return found

    def _is_summed(self, term: Term, excluded: int) -> bool:
        if term.kind is Regrouped:
            return not excluded & ~term.op.detail[1].excluded
        return not excluded & ~self._context.partial_sums.get(term, 0)

    def compute(
        self, node: Node, op: Operation, lanes: list[Lane], is_src: bool, is_ghost: bool
    ) -> Lane:
        """A *ghost* computation only names a value: its flags neither make poison nor relax it."""
        terms, flags, poison = self._terms, fast_math(node.flags), NO_POISON
        excluded, args = 0 if is_ghost else flags.excluded, [each.term for each in lanes]
        for arg, lane in zip(node.args, lanes, strict=False):
            poison |= lane.poison | self.operand_classes(lane, arg.type, excluded)
        if self._flushes and isinstance(op, OnFloats) and not op.reads_bits_alone:
            op = (CommutativeFlushing if op.is_commutative else Flushing).at(
                op.source, op.result, op
            )
        relaxed = flags.relaxed
        if node.instruction and (accuracy := node.instruction.metadata.get("!fpmath")):
            scope = (self._context.src if is_src else self._context.tgt).graph.fn.scope
            relaxed |= {f"fpmath {promises.content(scope, accuracy)}"}
        if (total := self._regrouped(op, flags, args, is_src, is_ghost)) is not None:
            return Lane(total, poison)
        if isinstance(op, FloatExtreme):
            op = self._extreme(type(op), node.type, relaxed, is_src)
            return Lane(reduce(lambda a, b: terms.apply(op, (a, b)), args), poison)
        result, rest = args[0], args[1:]
        rows = (
            [(each,) for each in rest] if node.op is Kind.REDUCE else [tuple(rest[: op.arity - 1])]
        )
        for row in rows:
            result = self._applied(op, (result, *row), relaxed, is_src, is_ghost)
            poison |= self.classes(result, node.type, excluded)
        return Lane(result, poison)

    def unfused(self, node: Node, lanes: list[Lane], is_src: bool, is_ghost: bool) -> Lane:
        """`llvm.fmuladd` as a product and a sum."""
        product = self.compute(node, FMul.at(node.type), lanes[:2], is_src, is_ghost)
        return self.compute(node, FAdd.at(node.type), [product, lanes[2]], is_src, is_ghost)

    def operand_classes(self, lane: Lane, of: Type, excluded: int) -> Poison:
        """An extreme is one of its operands, so it adds nothing once they have been tested."""
        term = lane.term
        if excluded and isinstance(term.op, FloatExtreme) and term.form:
            key = term, ~excluded
            if key not in self._classes:
                self._classes[key] = NO_POISON
                for each in self._terms.leaves_of(term.form.leaves):
                    self._classes[key] |= self.classes(each, of, excluded)
            if (
                term.form.constant is None
                or not (term.op.new and term.op.new.class_of(term.form.constant) & excluded)
            ) and not self._terms.beyond(self._classes[key], lane.poison, self._terms.true):
                return NO_POISON
        return self.classes(term, of, excluded)

    def _extreme(
        self, kind: type[Operation], of: Type, relaxed: frozenset[str], is_src: bool
    ) -> Operation:
        may_flip = self._keeps_nsz and not self._context.strategy.is_exact if is_src else True
        return kind.at(of, of, "nsz" if "nsz" in relaxed and may_flip else None)

    def _applied(
        self,
        op: Operation,
        args: tuple[Term, ...],
        relaxed: frozenset[str],
        is_src: bool,
        is_ghost: bool,
    ) -> Term:
        terms = self._terms
        had_altered, term = terms.alters_nan, terms.apply(op, args)
        terms.alters_nan = had_altered if is_src else terms.alters_nan  # `src` may keep a NaN.
        exact = term
        if is_ghost or not isinstance(op.result, FloatType):
            return term
        if type(op) is FMulAdd:
            if is_src and self._context.strategy.is_exact:
                return self._unfused(op, args)
            if is_src:  # It may be fused or not, so either may claim it.
                term = self.relaxed(term, op.result, relaxed, is_src)
                fused = terms.apply(Fma.at(op.source), args)
                for each in (self._unfused(op, args), fused):
                    self._offers.setdefault(each, {}).setdefault(relaxed | {"fmuladd"}, term)
                return term
        return self.relaxed(exact, op.result, relaxed, is_src)

    def _unfused(self, op: Operation, args: tuple[Term, ...]) -> Term:
        product = self._terms.apply(FMul.at(op.source), args[:2])
        return self._terms.apply(FAdd.at(op.source), (product, args[2]))

    def relaxed(self, exact: Term, of: Type, flags: frozenset[str], is_src: bool) -> Term:
        def wrapped(owner: Hashable) -> Term:
            op = Relaxed.at(of, of, (tuple(sorted(flags)), owner))
            return self._terms.plain(op, (exact,)) if flags else exact

        if is_src:
            if self._context.strategy.is_exact:
                return exact
            offers = self._offers.setdefault(exact, {})
            if flags not in offers and (early := self._unclaimed.get(exact)) and early[0] <= flags:
                offers[flags] = early[1]  # `tgt` has worked it out in an earlier region.
            return offers.get(flags) or offers.setdefault(flags, wrapped("src"))
        offers = self._offers.get(exact, {})
        for offered in (flags, *offers):
            term = offers.get(offered)
            if term and flags <= offered:
                claim = flags | {str(exact.number)}
                if term is exact or self._claims.setdefault(term, claim) == claim:
                    return term
        if flags:
            self._unclaimed.setdefault(exact, (flags, wrapped("tgt")))
        return wrapped("tgt")

    def flagged(self, node: Node, lane: Lane, is_src: bool) -> Lane:
        """For a `select`, a PHI or a call, whose fast-math flags speak of the result alone."""
        of, (excluded, relaxed) = node.type, fast_math(node.flags)
        if not isinstance(of.scalar, FloatType):
            return lane
        if not isinstance(of, FloatType):  # A vector that has no lanes.
            atoms = (self._terms.flag(each, lane.term) for each in sorted(relaxed & {"nsz"}))
            poison = self._terms.flag(excluded, lane.term) if excluded else NO_POISON
            return Lane(lane.term, lane.poison | reduce(Poison.__or__, atoms, poison))
        poison = lane.poison | self.operand_classes(lane, of, excluded)
        term, op = lane.term, lane.term.op
        is_free = isinstance(op, FloatExtreme) and op.detail
        is_free = is_free or term in self._context.partial_sums
        is_free = is_free or (term.kind is Regrouped and "nsz" in op.detail[1].relaxed)
        return Lane(term if is_free else self.relaxed(term, of, relaxed & {"nsz"}, is_src), poison)

    def extreme_of(
        self, node: Node, condition: Term, a: Lane, b: Lane, is_src: bool
    ) -> Lane | None:
        """A `select` on a comparison of its arms, where no NaN and no zero's sign counts."""
        test, terms = node.args[0], self._terms
        own, compared = fast_math(node.flags), fast_math(test.flags)
        is_negated = terms.is_negation(condition)
        compare = terms.negation(condition) if is_negated else condition
        if not (self._keeps_nsz and compare.kind is FCmp and compare.op.detail in ("olt", "ole")):
            return None
        allows = "nsz" in own.relaxed | compared.relaxed and isinstance(test.op, FCmp)
        if not (allows and compared.excluded & NAN) or set(compare.args) != {a.term, b.term}:
            return None
        kind = MinNum if (compare.args[0] is a.term) != is_negated else MaxNum
        op = kind.at(node.type, node.type, "nsz")
        return Lane(terms.apply(op, (a.term, b.term)), a.poison | b.poison)

    def _family(self, op: Operation, flags: FastMath, is_src: bool) -> FastMath | None:
        if not self._context.strategy.reassociates or not isinstance(op, SUMMING):
            return None
        if format_of(op.result) is None:
            return None
        if self._regroups_all:
            if not self._is_granted:
                self._context.assumptions[REORDERED] = None
            return FastMath(self._always_excluded, _GRANTED)
        if "reassoc" not in flags.relaxed:
            return None
        self._context.assumptions[REASSOCIATED] = None
        return self._within(flags) if is_src else self._needed if self._is_uniform else flags

    def _regrouped(
        self, op: Operation, flags: FastMath, args: list[Term], is_src: bool, is_ghost: bool
    ) -> Term | None:
        family = self._family(op, flags, is_src)
        if family is None:
            return None
        adding, multiplying = (
            Regrouped.at(op.source, op.source, (k, family)) for k in (FAdd, FMul)
        )
        if isinstance(op, Fma):
            product = self.sums.product(adding, multiplying, args[:2])
            found = product and self.sums.summed(adding, [(product, 1), (args[2], 1)])
        elif isinstance(op, FMul):
            found = self.sums.product(adding, multiplying, args)
        else:
            signs = [1, -1] if isinstance(op, FSub) else [1] * len(args)
            found = self.sums.summed(adding, list(zip(args, signs, strict=True)))
        is_bare = found and found.kind is not Regrouped and found not in self._context.partial_sums
        may_be_zero = found and not (found.value or 0) & op.sign - 1
        if found and is_bare and may_be_zero and not is_ghost and not self._regroups_all:
            if isinstance(op, FAdd | FSub) and self._context.src.has_float_induction:
                return self.sums.unstepped(adding, found)
            return self.relaxed(found, op.result, flags.relaxed & {"nsz"}, is_src)
        return found
