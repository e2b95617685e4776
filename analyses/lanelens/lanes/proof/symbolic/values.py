"""The term and the poison of each node that has no effect on memory."""

from collections.abc import Callable, Container, Hashable, Mapping

from lanelens.ir.types import FloatType, IntType, PointerType, Type, VectorType
from lanelens.lanes.graph.alias import is_own_object
from lanelens.lanes.graph.nodes import Kind, Node
from lanelens.lanes.proof.symbolic.addresses import getelementptr
from lanelens.lanes.proof.symbolic.context import Source
from lanelens.lanes.proof.symbolic.region import Region
from lanelens.lanes.proof.symbolic.side import Side
from lanelens.lanes.proof.terms.operations import PROVENANCE_BITS, Named, Regrouped, Undef, Unstable
from lanelens.lanes.proof.terms.sets import ALWAYS_POISON, NO_POISON, UB, Poison
from lanelens.lanes.proof.terms.terms import COUNTER, DATA, NONDETERMINISTIC, PROBE, Lane, Term
from lanelens.semantics.float_intrinsics import FMulAdd
from lanelens.semantics.floats import FPToSI, FPToUI, OnFloats
from lanelens.semantics.formats import INF, NAN
from lanelens.semantics.integers import Division, Select
from lanelens.semantics.operations import Operation, conditions
from lanelens.semantics.promises import Promise, PromiseKind

_OPAQUE_BITS = 64


class Overlay(dict[Node, Lane]):
    """Lanes that hide those of another run, and leave them as they are."""

    def __init__(self, below: dict[Node, Lane], own: Mapping[Node, Lane] | None = None) -> None:
        super().__init__(own or {})
        self._below = below

    def __missing__(self, node: Node) -> Lane:
        return self._below[node]

    def __contains__(self, node: object) -> bool:
        return super().__contains__(node) or node in self._below


class Values:
    """On its own it is a *ghost*: it names values, and what would be UB is of no concern."""

    is_ghost = True

    def __init__(self, region: Region, side: Side, lanes: dict[Node, Lane]) -> None:
        self.region, self.side, self.lanes = region, side, lanes
        self.context, self.terms, self.is_src = region.context, region.context.terms, side.is_src
        self.guard = self.terms.true
        """Under which the current block runs."""
        self.widened: dict[Hashable, Term] = {}
        self.made: set[Node] = set()
        """The nodes whose operands still have the lanes that they were made from."""
        self.is_in_round = False
        """It is inside the loop that a counted region begins with."""
        self.round_guard = self.terms.true
        """Under which the current round of `src` runs, where its twin masks lanes off."""
        self.hurried: Container[Node] = ()
        """Nodes of `src` that are neither simplified nor tested. Less poison there is no risk."""
        self._counted = COUNTER if not region.is_bounded else 0

    @property
    def loaded(self) -> int:
        """The traits of a value from memory."""
        return DATA if self.is_in_round or self.region.is_bounded else 0

    def risk(self, node: Node, undefined: UB, guard: Term | None = None) -> None:
        pass

    def is_current(self, node: Node) -> bool:
        """Whether its lane is what its operands' lanes give now."""
        if node in self.made:
            return True
        lanes = self.lanes
        if not all(each in lanes for each in node.args):
            return False
        term, poison = self.compute(node)
        return term is lanes[node].term and not poison & ~lanes[node].poison

    def width(self, of: Type) -> int:
        if isinstance(of, IntType | FloatType):
            return of.bits
        if isinstance(of, PointerType):
            return self.side.graph.layout.pointer_bits(of.address_space) + PROVENANCE_BITS
        return _OPAQUE_BITS

    def simplified(self, term: Term) -> Term:
        """What depends on the round alone is written as the region's facts allow."""
        if self.region.simplifies and term.traits & (self._counted | DATA) == self._counted:
            return self.region.facts.simplified(term)
        return term

    def demanded(self, phi: Node, lane: Lane) -> Lane:
        """Without the bits that no user of the PHI looks at, which a narrowed twin lacks."""
        bits = self.side.demanded_bits.get(phi) if self.context.narrows else None
        if bits is None:
            return lane
        narrow = self.terms.resized(lane.term, bits)
        return Lane(self.terms.resized(narrow, lane.term.bits), lane.poison)

    def give(self, lanes: Mapping[Node, Lane]) -> None:
        self.lanes.update(lanes)
        self.made.update(lanes)

    def cone(
        self,
        root: Node,
        is_known: Callable[[Node], bool],
        through: Mapping[Node, Node] | None = None,
    ) -> Lane:
        """Works a node out from those that are known. One with an effect is a fresh symbol.

        `through` has nodes that are read as others.
        """
        lanes, pending = self.lanes, [root]
        while pending:
            node = pending[-1]
            if node in self.made or is_known(node):
                pending.pop()
                continue
            other = through.get(node) if through else None
            step = Values.compute if isinstance(node.op, Operation) else PURE.get(node.op)
            needed = (other,) if other else node.args if step else ()
            if missing := [e for e in needed if e not in self.made and not is_known(e)]:
                pending += missing
            elif other:
                term, poison = lanes[other]
                self.give({node: Lane(self.terms.resized(term, self.width(node.type)), poison)})
            elif step:
                lanes[node] = step(self, node)
                self.made.add(node)
            else:
                unknown = self.terms.fresh(self.width(node.type), DATA | PROBE)
                self.give({node: Lane(unknown, NO_POISON)})
        return lanes[root]

    def shared(self, node: Node, at: int) -> Lane:
        """An operand of which several lanes may take one use, so that they see one `undef`."""
        lane = self.lanes[node.args[at]]
        if not lane.term.traits & NONDETERMINISTIC or node.lane is None or not node.instruction:
            return lane
        made = self.side.graph.made[node.instruction]
        if sum(node.args[at] in each.args for each in made[:2]) + (len(made) > 2) < 2:
            return lane
        if node.op is not Kind.SLICE and all(
            isinstance(each.type, VectorType)
            for each in node.instruction.operands
            if node.args[at] in self.side.graph.lanes(each)
        ):
            return lane
        return Lane(self.terms.plain(Unstable.wide(lane.term.bits), (lane.term,)), lane.poison)

    def leaf(self, node: Node) -> Lane:
        terms, bits = self.terms, self.width(node.type)
        match node.op:
            case Kind.CONSTANT:
                return Lane(terms.constant(bits, node.detail), NO_POISON)
            case Kind.POISON:
                return Lane(terms.constant(bits, 0), ALWAYS_POISON)
            case Kind.UNDEF:
                choice = self.context.strategy.undef_as if self.is_src else None
                is_open = choice is None or isinstance(node.type, PointerType)
                return Lane(
                    terms.undef(bits) if is_open else terms.constant(bits, choice or 0), NO_POISON
                )
            case Kind.ARGUMENT:
                term = terms.symbol(bits, "argument", node.detail.index, node.lane)
                self.context.sources.setdefault(term, Source(node))
                return Lane(
                    term, NO_POISON if self.context.has_defined_inputs else terms.flag(term)
                )
            case Kind.GLOBAL:
                return Lane(self._global(node, bits), NO_POISON)
        term = terms.symbol(bits, "expression", node.detail, node.lane, node.type)
        if "undef" in node.detail:
            term = terms.plain(Unstable.wide(bits, bits, term.number), (terms.undef(bits),))
        return Lane(term, NO_POISON if node.detail == "zeroinitializer" else terms.flag(term))

    def _global(self, node: Node, bits: int) -> Term:
        term, context, graph = (
            self.terms.symbol(bits, "global", node.detail),
            self.context,
            self.side.graph,
        )
        context.sources.setdefault(term, Source(node))
        variable = graph.fn.scope.variable(node.detail)
        if variable and is_own_object(variable) and "extern_weak" not in variable.attributes:
            align = variable.attributes.integer("align") or graph.layout.abi_align(
                variable.value_type
            )
            context.allocate(
                node, term, graph.layout.alloc_size(variable.value_type) or 0, align or 1
            )
        return term

    def compute(self, node: Node) -> Lane:
        terms, lanes = self.terms, [self.lanes[each] for each in node.args]
        op: Operation = node.op if isinstance(node.op, Operation) else node.detail
        if lanes[0].term.bits != op.width:  # Pointers are compared by their addresses.
            for each in lanes:
                self.context.compare(each.term)
            lanes = [Lane(terms.resized(each.term, op.width), each.poison) for each in lanes]
        args = tuple([each.term for each in lanes])
        if type(op) is FMulAdd and self.is_in_round and self.region.unfuses:
            term, poison = self.region.floats.unfused(node, lanes, self.is_src, self.is_ghost)
        elif isinstance(op, OnFloats):
            term, poison = self.region.floats.compute(node, op, lanes, self.is_src, self.is_ghost)
        else:
            poison = NO_POISON
            for lane in lanes:
                poison |= lane.poison
            if op is not node.op:
                term = args[0]
                for arg in args[1:]:
                    term = terms.apply(op, (term, arg))
                return Lane(term, poison)
            term = terms.apply(op, args[: op.arity])
            if node in self.hurried:
                return Lane(term, poison)
            if term.traits or not self._counted:
                term = self.simplified(term)
        tests, traps = conditions(op, node.flags)
        if self.is_src and args[0].kind is Undef and isinstance(op, FPToSI | FPToUI):
            poison = ALWAYS_POISON  # It may pick a NaN.
        for test, _ in tests:
            poison |= terms.when(self.simplified(terms.apply(test, args[: op.arity])))
        if traps:
            self.risk(node, self._traps(op, lanes))
        return Lane(term, poison)

    def _traps(self, op: Operation, lanes: list[Lane]) -> UB:
        terms, (left, right) = self.terms, lanes[:2]
        if isinstance(op, Division) and right.term.kind is Select and op.bits > 1:
            bit, a, b = right.term.args
            if 1 in (a.value, b.value) and not right.term.traits & NONDETERMINISTIC:
                bit, divisor = (bit, a) if b.value == 1 else (terms.negation(bit), b)
                inner = self._traps(op, [left, Lane(divisor, NO_POISON)])  # The rest is masked off.
                return UB(terms.guarded(bit, Poison(inner)) | right.poison)
        traps = NO_POISON
        for test, _ in op.ub():
            traps |= terms.when(self.simplified(terms.apply(test, (left.term, right.term))))
        if isinstance(op, Division):
            if op.is_signed:
                is_negating = terms.compare("eq", right.term, terms.constant(op.bits, -1))
                traps |= terms.guarded(is_negating, left.poison)
            traps |= right.poison | (ALWAYS_POISON if right.term.kind is Undef else NO_POISON)
        return UB(traps)

    def flagged(self, node: Node, lane: Lane) -> Lane:
        if not node.flags or self.is_ghost:
            return lane
        return self.region.floats.flagged(node, lane, self.is_src)

    def select(self, node: Node) -> Lane:
        condition, a, b = self.shared(node, 0), self.lanes[node.args[1]], self.lanes[node.args[2]]
        if node.args[0].flags and (
            lane := self.region.floats.extreme_of(node, condition.term, a, b, self.is_src)
        ):
            lane = Lane(lane.term, lane.poison | condition.poison)
        else:
            lane = self.choice(condition.term, a, b, condition.poison)
        return self.flagged(node, lane)

    def choice(self, bit: Term, a: Lane, b: Lane, poison: Poison = NO_POISON) -> Lane:
        terms = self.terms
        if bit.value is not None or a == b:
            term, own = b if bit.value == 0 else a
            return Lane(term, own | poison)
        for picks, taken, other in (
            ((bit, a, b), (terms.negation(bit), b, a)) if a.poison or b.poison else ()
        ):
            if other.poison & ALWAYS_POISON and not bit.traits & NONDETERMINISTIC:
                unless = terms.negation(picks)
                terms.leaf(unless)
                return Lane(taken.term, poison | taken.poison | terms.when(unless))
        poison |= a.poison & b.poison
        if a.poison != b.poison:
            poison |= terms.guarded(bit, a.poison & ~poison) | terms.guarded(
                terms.negation(bit), b.poison & ~poison
            )
        is_summed = Regrouped in (a.term.kind, b.term.kind)
        factored = is_summed and self.region.floats.sums.factored(bit, a.term, b.term)
        return Lane(factored or terms.select(bit, a.term, b.term), poison)

    def _below(self, index: Term, count: int) -> Term:
        if count >> index.bits:
            return self.terms.true
        return self.simplified(
            self.terms.compare("ult", index, self.terms.constant(index.bits, count))
        )

    def extract(self, node: Node) -> Lane:
        terms, (index, poison) = self.terms, self.lanes[node.args[0]]
        lanes = [self.lanes[each] for each in node.args[1:]]
        if index.value is not None and index.value < len(lanes):
            return Lane(lanes[index.value].term, lanes[index.value].poison | poison)
        result = lanes[0]
        for at, lane in enumerate(lanes[1:], 1):
            is_here = terms.negation(self._below(index, at))
            if index.traits & NONDETERMINISTIC and not at >> index.bits:
                is_here = terms.compare("eq", index, terms.constant(index.bits, at))
            result = self.choice(is_here, lane, result)
        is_past = terms.negation(self._below(index, len(lanes)))
        return Lane(result.term, result.poison | poison | terms.when(is_past))

    def insert(self, node: Node) -> Lane:
        terms, (index, poison), at = self.terms, self.shared(node, 0), node.lane or 0
        is_here = (
            terms.false
            if at >> index.bits
            else terms.compare("eq", index, terms.constant(index.bits, at))
        )
        poison |= terms.when(terms.negation(self._below(index, node.detail)))
        return self.choice(is_here, self.lanes[node.args[2]], self.lanes[node.args[1]], poison)

    def bits(self, node: Node) -> Lane:
        """An operation that only moves bits, or reads a pointer as a number."""
        terms, lanes = self.terms, [self.lanes[each] for each in node.args]
        (term, poison), width = lanes[0], self.width(node.type)
        match node.op:
            case Kind.SLICE:
                term = terms.slice(
                    term if term.kind is Undef else self.shared(node, 0).term, node.detail, width
                )
            case Kind.CONCAT:
                term = terms.concat([each.term for each in lanes])
            case Kind.PTRTOINT:
                self.context.compare(term)
                term = terms.resized(terms.resized(term, term.bits - PROVENANCE_BITS), width)
            case Kind.BITCAST:
                return self.flagged(node, lanes[0])
            case _:
                about = f"{node.op} {node.args[0].type} to {node.type}"
                term = terms.apply(Named.wide(term.bits, width, about), (term,))
        for lane in lanes[1:]:
            poison |= lane.poison
        return Lane(term, poison)

    def freeze(self, node: Node) -> Lane:
        """For `tgt` it is a guess, which a run then checks."""
        lane = self.lanes[node.args[0]]
        if self.is_src and (lane.poison or lane.term.traits & NONDETERMINISTIC):
            return Lane(self.terms.fresh(lane.term.bits, DATA | PROBE), NO_POISON)
        return lane

    def promised(self, node: Node, of: Type, lane: Lane, promise: Promise) -> Lane:
        terms, (term, poison) = self.terms, lane
        if promise.kind is PromiseKind.NOFPCLASS and self.is_src:  # As `nnan` and `ninf` put it.
            whole = sum(each for each in (NAN, INF) if not each & ~promise.numbers[0])
            poison |= self.region.floats.classes(term, of, whole)
        if test := promise.test(of):
            return Lane(term, poison | terms.when(self.simplified(terms.apply(test, (term,)))))
        match promise.kind:
            case PromiseKind.NONNULL if isinstance(of, PointerType):
                return Lane(term, poison | self.is_null(term))
            case PromiseKind.ALIGN:
                for power in range(1, min(64, promise.numbers[0].bit_length())):
                    poison |= terms.flag("align", 1 << power, term)
                return Lane(term, poison)
        if not promise.kind.makes_ub:  # It is unreadable, or about a vector that has no lanes.
            return Lane(term, poison | terms.flag(promise, term))
        undefined = self.indefinite(lane)
        if promise.kind is PromiseKind.DEREFERENCEABLE_OR_NULL or not isinstance(of, PointerType):
            undefined |= UB(terms.flag(promise, term) if promise.numbers else NO_POISON)
        elif promise.numbers and self.is_src and self.is_null_invalid(of):
            undefined |= UB(self.is_null(term))
        self.risk(node, undefined)
        return lane

    def is_null(self, pointer: Term) -> Poison:
        terms = self.terms
        address = terms.resized(pointer, pointer.bits - PROVENANCE_BITS)
        return terms.when(terms.compare("eq", address, terms.constant(address.bits, 0)))

    def is_null_invalid(self, of: Type) -> bool:
        return of == PointerType() and "null_pointer_is_valid" not in self.side.graph.fn.attributes

    def indefinite(self, lane: Lane) -> UB:
        """The conditions under which a lane is poison or `undef`."""
        term, poison = lane
        if term.traits & NONDETERMINISTIC:
            poison |= ALWAYS_POISON if term.kind is Undef else self.terms.flag("undef", term)
        return UB(poison)


PURE: dict[Hashable, Callable[[Values, Node], Lane]] = {
    **dict.fromkeys(
        [Kind.ARGUMENT, Kind.CONSTANT, Kind.GLOBAL, Kind.UNDEF, Kind.POISON, Kind.EXPRESSION],
        Values.leaf,
    ),
    **dict.fromkeys([Kind.BITCAST, Kind.SLICE, Kind.CONCAT, Kind.ADDRSPACECAST], Values.bits),
    **dict.fromkeys([Kind.PTRTOINT, Kind.PTRTOADDR, Kind.INTTOPTR], Values.bits),
    Kind.REDUCE: Values.compute,
    Kind.EXTRACT: Values.extract,
    Kind.INSERT: Values.insert,
    Kind.SELECT: Values.select,
    Kind.GETELEMENTPTR: getelementptr,
    Kind.FREEZE: Values.freeze,
}
"""A run has its own way with the last."""
