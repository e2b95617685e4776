"""The term and the poison of each node that has no effect on memory."""

from collections.abc import Callable, Hashable

from lanelens.ir.types import I1, FloatType, IntType, PointerType, Type
from lanelens.lanes.graph.alias import is_own_object
from lanelens.lanes.graph.nodes import LaneGraph, Node, Promise
from lanelens.lanes.proof.context import Context, Source
from lanelens.lanes.proof.reassociation import REASSOCIATED, Reassociation
from lanelens.lanes.proof.terms import ALWAYS, PROVENANCE_BITS, Lane, Term
from lanelens.lanes.semantics.operations import (
    DIVISIONS,
    INFINITE_CLASSES,
    NAN_CLASSES,
    Meaning,
    broken_by,
    fast_math,
    meaning_of,
    on_bits,
    operation,
)

_PICKS_AN_OPERAND = ("minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum")
_OPAQUE_BITS = 64
_HAS_FLOAT_IDENTITY = ("fadd", "fsub", "fmul", "fdiv")
_NAN_BITS = "that a NaN's sign and payload do not matter: 'x * 1.0' and its like may alter them"


class Values:
    """Evaluates one side. `undefined` is told each set of conditions that would be undefined."""

    def __init__(
        self,
        context: Context,
        graph: LaneGraph,
        undefined: Callable[[Node, int], None],
        *,
        is_scalar: bool,
    ) -> None:
        self.context = context
        self.terms = context.terms
        self.graph = graph
        self.is_scalar = is_scalar
        self.lanes: dict[Node, Lane] = {}
        self.known = 0
        """On the vector side, what the scalar side has ruled out at this point."""
        self._undefined = undefined
        self._sums = Reassociation(self.terms, is_scalar=is_scalar)

    def width(self, of: Type) -> int:
        if isinstance(of, IntType | FloatType):
            return of.bits
        if isinstance(of, PointerType):
            return self.graph.layout.pointer_bits(of.address_space) + PROVENANCE_BITS
        return _OPAQUE_BITS

    def leaf(self, node: Node) -> Lane:
        terms, bits = self.terms, self.width(node.type)
        match node.op:
            case "constant":
                return Lane(terms.constant(bits, node.detail), 0)
            case "poison":
                return Lane(terms.constant(bits, 0), ALWAYS)
            case "undef":
                return Lane(terms.undef(bits), 0)
            case "argument":
                term = terms.symbol(bits, "argument", node.detail.index, node.lane)
                self.context.sources.setdefault(term, Source(node))
                return Lane(term, terms.flag("poison", term))
            case "global":
                return Lane(self._global(node, bits), 0)
        term = terms.symbol(bits, "expression", node.detail, node.lane, node.type)
        if "undef" in node.detail:
            term = terms.plain(on_bits("expression", bits), (term, terms.undef(bits)))
        return Lane(term, 0 if node.detail == "zeroinitializer" else terms.flag("poison", term))

    def _global(self, node: Node, bits: int) -> Term:
        term, context = self.terms.symbol(bits, "global", node.detail), self.context
        context.sources.setdefault(term, Source(node))
        variable, layout = self.graph.fn.scope.variable(node.detail), self.graph.layout
        if variable and is_own_object(variable) and "extern_weak" not in variable.attributes:
            context.extents[term] = layout.alloc_size(variable.value_type) or 0
            stated = variable.attributes.integer("align")
            context.allocate(node, term, stated or layout.abi_align(variable.value_type) or 1)
        return term

    def arithmetic(self, node: Node) -> Lane:
        terms, lanes = self.terms, [self.lanes[each] for each in node.args]
        source = node.args[0].type
        if isinstance(source, PointerType):
            source = IntType(self.width(source) - PROVENANCE_BITS)
            lanes = [Lane(terms.resized(each.term, source.bits), each.poison) for each in lanes]
        meaning = meaning_of(node, source)
        if meaning.excluded or meaning.relaxed:
            return self._fast(node, meaning, lanes)
        poison = 0
        for lane in lanes:
            poison |= lane.poison
        if node.op == "reduce":
            return Lane(self._folded(meaning, lanes)[-1], poison)
        args = tuple([each.term for each in lanes[: meaning.arity]])
        for test in meaning.poison:
            poison |= terms.when(terms.apply(test.op, args))
        if meaning.undefined:
            self._undefined(node, self._traps(node, meaning, lanes))
        return self._accurate(node, Lane(terms.apply(meaning.op, args), poison))

    def _accurate(self, node: Node, lane: Lane) -> Lane:
        may_alter_nan = not self.is_scalar and node.op in _HAS_FLOAT_IDENTITY
        if may_alter_nan and any(self.lanes[each].term is lane.term for each in node.args):
            self.context.assumptions[_NAN_BITS] = None
        if node.instruction and "!fpmath" in node.instruction.metadata:
            return Lane(lane.term, lane.poison | self.terms.licence("fpmath", lane.term))
        return lane

    def _traps(self, node: Node, meaning: Meaning, lanes: list[Lane]) -> int:
        terms, (left, right) = self.terms, lanes[:2]
        traps = 0
        for test in meaning.undefined:
            traps |= terms.when(terms.apply(test.op, (left.term, right.term)))
        if node.op not in DIVISIONS:
            return traps
        if node.op[0] == "s":
            ones = terms.constant(right.term.bits, (1 << right.term.bits) - 1)
            traps |= terms.guarded(terms.compare("eq", right.term, ones), left.poison)
        return traps | right.poison | (ALWAYS if right.term.name == "undef" else 0)

    def _folded(self, meaning: Meaning, lanes: list[Lane]) -> list[Term]:
        """Each partial result of a reduction in lane order."""
        partial = [lanes[0].term]
        for lane in lanes[1:]:
            partial.append(self.terms.apply(meaning.op, (partial[-1], lane.term)))
        return partial

    def _fast(self, node: Node, meaning: Meaning, lanes: list[Lane]) -> Lane:
        name, excluded, relaxed = meaning.op.name, meaning.excluded, meaning.relaxed
        picks = name in _PICKS_AN_OPERAND
        operands = [
            lane.poison
            if picks and name in (arg.op, arg.detail) and fast_math(arg.flags)[0] == excluded
            else lane.poison | self.classes(lane.term, arg.type, excluded)
            for arg, lane in zip(node.args, lanes, strict=True)
        ]
        if self.context.strategy.reassociates and (
            flat := self._sums.flatten(node, meaning, lanes, operands)
        ):
            self.context.assumptions[REASSOCIATED] = None
            term, tree = flat
            poison = tree.poison | self._flagged(term, node.type, tree.excluded, tree.relaxed)
            return self._accurate(node, Lane(term, poison))
        if node.op == "reduce":
            results = self._folded(meaning, lanes)
            results = results[1:] or results
        else:
            results = [
                self.terms.apply(meaning.op, tuple(each.term for each in lanes[: meaning.arity]))
            ]
        poison = 0
        for each in operands:
            poison |= each
        if picks:
            results, excluded = results[-1:], 0
            relaxed = relaxed & {"nsz"} if "imum" in name else frozenset()
        for term in results if name != "fcmp" else ():
            poison |= self._flagged(term, node.type, excluded, relaxed)
        return self._accurate(node, Lane(results[-1], poison))

    def _flagged(self, term: Term, of: Type, excluded: int, relaxed: frozenset[str]) -> int:
        poison = self.classes(term, of, excluded)
        for flag in sorted(relaxed):
            poison |= self.terms.licence(flag, term)
        return poison

    def classes(self, term: Term, of: Type, excluded: int) -> int:
        """The conditions that a number is a NaN or infinite, as far as those are excluded."""
        poison = 0
        for classes in (NAN_CLASSES, INFINITE_CLASSES):
            if excluded & classes and isinstance(of, FloatType):
                test = operation("is.fpclass", of, I1, classes)
                poison |= self.terms.when(self.terms.apply(test, (term,)))
        return poison

    def with_flags(self, node: Node, lane: Lane) -> Lane:
        """For a `select` or `phi`, whose fast-math flags speak of the result alone."""
        if not node.flags:
            return lane
        excluded, relaxed = fast_math(node.flags)
        flagged = self._flagged(lane.term, node.type, excluded, relaxed & {"nsz"})
        return Lane(lane.term, lane.poison | flagged)

    def select(self, node: Node) -> Lane:
        return self.with_flags(node, self._choice(*(self.lanes[each] for each in node.args)))

    def _choice(self, condition: Lane, a: Lane, b: Lane) -> Lane:
        terms, bit = self.terms, condition.term
        poison = condition.poison | (a.poison & b.poison)
        poison |= terms.guarded(bit, a.poison & ~poison) | terms.guarded(
            terms.negation(bit), b.poison & ~poison
        )
        return Lane(terms.of("select", bit, a.term, b.term), poison)

    def element(self, node: Node) -> Lane:
        """An `extract` or `insert` at a variable index."""
        terms, (index, *lanes) = self.terms, [self.lanes[each] for each in node.args]
        bits, result = index.term.bits, lanes[0]
        is_insert = node.op == "insert"
        count = node.detail if is_insert else len(lanes)
        for at, lane in enumerate(lanes[1:], node.lane or 0 if is_insert else 1):
            if at < 1 << bits:
                is_here = terms.compare("eq", index.term, terms.constant(bits, at))
                result = self._choice(Lane(is_here, 0), lane, result)
        poison = result.poison | index.poison
        if count < 1 << bits:
            poison |= terms.when(terms.compare("uge", index.term, terms.constant(bits, count)))
        return Lane(result.term, poison)

    def bits(self, node: Node) -> Lane:
        """An operation that only moves bits, or reads a pointer as a number."""
        terms, lanes = self.terms, [self.lanes[each] for each in node.args]
        (term, poison), width = lanes[0], self.width(node.type)
        if node.op == "slice":
            term = terms.slice(term, node.detail, width)
        elif node.op == "concat":
            term = terms.concat([each.term for each in lanes])
        elif node.op == "ptrtoint":
            term = terms.resized(terms.resized(term, term.bits - PROVENANCE_BITS), width)
        elif node.op != "bitcast":
            about = f"{node.args[0].type} to {node.type}"
            term = terms.apply(on_bits(node.op, term.bits, width, about), (term,))
        for lane in lanes[1:]:
            poison |= lane.poison
        return Lane(term, poison)

    def freeze(self, node: Node) -> Lane:
        """The scalar side may pick any value, so it picks what its twin does."""
        terms, (term, poison) = self.terms, self.lanes[node.args[0]]
        key = "freeze", term, self.context.block
        claimed = self.claim(key, (poison,), is_reusable=False)
        serial: Hashable = ("own", node.number)
        if claimed:
            (poison,), serial = claimed
        else:
            poison &= ~(self.known & ~terms.licences)
        picked = terms.symbol(term.bits, *key, serial)
        if term.is_loose or poison & ALWAYS:
            return Lane(picked, 0)
        is_poison = terms.guard(terms.true, poison) if poison else terms.false
        return Lane(terms.of("select", is_poison, picked, term), 0)

    def claim(
        self, key: Hashable, poison: tuple[int, ...], *, is_reusable: bool
    ) -> tuple[tuple[int, ...], int] | None:
        """The scalar side's operation on the same operands, if these are no more poison."""
        offered = self.context.choices.setdefault(key, [])
        if self.is_scalar:
            same = next((each for each in offered if is_reusable and each[0] == poison), None)
            if same is None:
                offered.append(same := (poison, len(offered)))
            return same
        known = self.known & ~self.terms.licences
        for each in offered:
            if all(self.terms.implies(a, b | known) for a, b in zip(poison, each[0], strict=True)):
                if not is_reusable:
                    offered.remove(each)
                return each
        return None

    def promised(self, node: Node, of: Type, lane: Lane, promise: Promise) -> Lane:
        terms, (term, poison) = self.terms, lane
        if test := broken_by(promise, of):
            return Lane(term, poison | terms.when(terms.apply(test, (term,))))
        if promise.kind == "nonnull":
            return Lane(term, poison | self._is_null(term))
        if promise.kind == "align":
            for power in range(1, min(64, promise.numbers[0].bit_length())):
                poison |= terms.flag("align", 1 << power, term)
            return Lane(term, poison)
        if promise.kind == "unreadable":
            return Lane(term, poison | terms.flag("unreadable", term))
        undefined = self.indefinite(lane)
        if promise.kind == "dereferenceable_or_null":
            undefined |= terms.flag(promise, term)
        if promise.kind == "dereferenceable" and self.is_scalar and self.is_null_invalid(of):
            undefined |= self._is_null(term)
        self._undefined(node, undefined)
        return lane

    def _is_null(self, term: Term) -> int:
        return self.terms.flag("null", term) if term.value is None else ALWAYS

    def is_null_invalid(self, of: Type) -> bool:
        return of == PointerType() and "null_pointer_is_valid" not in self.graph.fn.attributes

    def indefinite(self, lane: Lane) -> int:
        """The conditions under which a lane is poison or `undef`."""
        if lane.term.name == "undef":
            return ALWAYS
        return lane.poison | (self.terms.flag("undef", lane.term) if lane.term.is_loose else 0)
